//! Lets the next command use the doctest binaries of a build that has not changed.
//!
//! A variable may be a secret, so each doctest is stored only as far as it differs from a test binary, which cargo
//! tells of anew each time.

use super::{Launch, Test, doctests::Doctests};
use anyhow::Result;
use invmine_model::{ConditionId, TestName};
use invmine_system::write_atomically;
use serde::{Deserialize, Serialize};
use std::{ffi::OsString, path::Path, time::Duration};

const FILE: &str = "doctests.json";

#[derive(Serialize, Deserialize)]
struct Kept {
    identity: String,
    tests: Vec<KeptTest>,
    compiled: Vec<ConditionId>,
    took: Duration,
}

#[derive(Serialize, Deserialize)]
struct KeptTest {
    name: TestName,
    should_panic: bool,
    launch: Launch,
    unset: Vec<OsString>,
}

fn has(launch: &Launch, name: &OsString) -> bool {
    launch.environment.iter().any(|(own, _)| own == name)
}

pub fn save(folder: &Path, identity: &str, usual: &Launch, doctests: &Doctests) -> Result<()> {
    let kept = |Test { name, should_panic, launch, .. }: &Test| {
        let unset = usual.environment.iter().map(|(name, _)| name.clone()).filter(|name| !has(launch, name)).collect();
        let mut launch = (**launch).clone();
        launch.environment.retain(|variable| !usual.environment.contains(variable));
        KeptTest { name: name.clone(), should_panic: *should_panic, launch, unset }
    };
    let (tests, compiled) = (doctests.tests.iter().map(kept).collect(), doctests.compiled.clone());
    let kept = Kept { identity: identity.into(), tests, compiled, took: doctests.took };
    write_atomically(&folder.join(FILE), &serde_json::to_vec(&kept)?)
}

pub fn load(folder: &Path, identity: &str, usual: &Launch) -> Option<Doctests> {
    let kept: Kept = serde_json::from_slice(&std::fs::read(folder.join(FILE)).ok()?).ok()?;
    let test = |KeptTest { name, should_panic, mut launch, unset }| {
        let shared = usual.environment.iter().filter(|(name, _)| !unset.contains(name) && !has(&launch, name));
        launch.environment.extend(Vec::from_iter(shared.cloned()));
        Test { name, should_panic, launch: launch.into(), ..Test::default() }
    };
    let (tests, compiled) = (kept.tests.into_iter().map(test).collect(), kept.compiled);
    (kept.identity == identity).then(|| Doctests { tests, compiled, took: kept.took, ..Doctests::default() })
}
