//! The trained model: every failure of every mutant, labelled with the mutant's block.

use super::check_format;
use anyhow::{Context, Result, ensure};
use invmine_analysis::locate::bayes::Failure;
use invmine_model::{BlockId, Entrance, MutantKey, Program};
use invmine_source::Project;
use invmine_system::write_atomically;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{collections::HashMap, ops::Range};

pub const MODEL_FORMAT: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TrainedModel {
    format: u32,
    /// Each distinct failure, once.
    pub failures: Vec<Failure>,
    pub mutants: Vec<Example>,
    #[serde(skip)]
    positions: HashMap<Failure, usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Example {
    pub id: MutantKey,
    pub function: String,
    /// Its [`block_key`].
    pub block: String,
    /// A position among the model's failures, and the digest of the message.
    pub failures: Vec<(usize, u32)>,
}

/// What makes a test enter a block, such as "`len == 0` is true". Stored models know the block by
/// these very words, so they are part of the format.
pub fn block_key(program: &Program, id: BlockId) -> String {
    let (block, code) = (&program.blocks[id], |range: &Range<usize>| program.block_source(id).excerpt(range.clone()));
    match &block.entrance {
        Entrance::Closure => {
            format!("the closure `{}` is called", program.block_source(id).excerpt(block.header.clone()))
        }
        Entrance::Call => format!("`{}` is called", program.functions[block.function].title),
        Entrance::Condition(truth) => format!("`{}` is {truth}", code(&block.header)),
        Entrance::Pattern { value, pattern, matches } => {
            format!("`{}` {} `{}`", code(value), if *matches { "matches" } else { "does not match" }, code(pattern))
        }
        Entrance::LastArm { value, binding: Some(name) } => format!("`{}` matches `{}`", code(value), code(name)),
        Entrance::LastArm { value, .. } => format!("`{}` matches no earlier arm", code(value)),
        Entrance::Item => format!("`{}` is not empty", code(&block.header)),
        Entrance::Loop => "this loop starts".into(),
    }
}

impl TrainedModel {
    pub fn new() -> Self {
        Self { format: MODEL_FORMAT, ..Self::default() }
    }

    pub fn path(project: &Project) -> PathBuf {
        project.output_folder.join("model.json")
    }

    pub fn load(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let model: Self = serde_json::from_slice(&std::fs::read(path)?)?;
            check_format(model.format, MODEL_FORMAT)?;
            let mut positions = model.mutants.iter().flat_map(|example| &example.failures);
            ensure!(positions.all(|(at, _)| *at < model.failures.len()), "it is damaged");
            Ok(model)
        };
        read()
            .with_context(|| format!("cannot read the model {}, which `cargo invmine --train` writes", path.display()))
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        write_atomically(&Self::path(project), &serde_json::to_vec(self)?)
    }

    /// One model from those of several shards.
    pub fn join(parts: Vec<Self>) -> Self {
        let mut whole = Self::new();
        for Self { failures, mutants, .. } in parts {
            for mut example in mutants {
                let own = std::mem::take(&mut example.failures).into_iter();
                whole.add(example, own.filter_map(|(at, digest)| Some((failures.get(at)?.clone(), digest))).collect());
            }
        }
        whole
    }

    pub fn add(&mut self, mut example: Example, failures: Vec<(Failure, u32)>) {
        for (failure, digest) in failures {
            let position = *self.positions.entry(failure).or_insert_with_key(|failure| {
                self.failures.push(failure.clone());
                self.failures.len() - 1
            });
            example.failures.push((position, digest));
        }
        self.mutants.push(example);
    }
}
