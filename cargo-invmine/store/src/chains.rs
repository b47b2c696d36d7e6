//! Stored protocols: for each type, the counts of its Markov chain.

use super::check_format;
use anyhow::{Context, Result, ensure};
use invmine_analysis::protocol::Chain;
use invmine_system::{read_text, write_atomically};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::Path};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Chains {
    format: u32,
    pub types: BTreeMap<String, Chain>,
}

impl Default for Chains {
    fn default() -> Self {
        Self { format: FORMAT, types: BTreeMap::new() }
    }
}

impl Chains {
    pub fn load(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let chains: Self = serde_json::from_str(&read_text(path)?)?;
            check_format(chains.format, FORMAT)?;
            let is_closed = |Chain { methods, .. }: &Chain| {
                methods.values().flat_map(|counts| counts.next.keys()).all(|next| methods.contains_key(next))
            };
            ensure!(chains.types.values().all(is_closed), "a transition leads to a method that it does not list");
            Ok(chains)
        };
        read().with_context(|| {
            format!("cannot read {}, which should be what `cargo invmine protocols --store` wrote", path.display())
        })
    }

    pub fn add(&mut self, other: &Self) {
        for (name, chain) in &other.types {
            self.types.entry(name.clone()).or_default().add(chain);
        }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, (serde_json::to_string_pretty(self)? + "\n").as_bytes())
    }
}
