//! Asks each test binary which tests it holds.

use super::Launcher;
use crate::build::{Build, Test};
use crate::model::{Case, End, TestName};
use crate::system::{Limits, Output, Outside};
use anyhow::{Result, ensure};
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

/// Listing runs no test, so only a constructor that hangs takes this long.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Each binary's tests, then the whole binary if it has several.
pub fn list_tests(launcher: &dyn Launcher, build: &Build) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for whole in &build.tests {
        if whole.name.case != Case::AllFunctions {
            tests.push(whole.clone());
            continue;
        }
        let paths = &list(launcher, whole, None)? - &list(launcher, whole, Some("--ignored"))?;
        let has_several = paths.len() > 1;
        for case in paths.into_iter().map(Case::Function).chain(has_several.then_some(Case::AllFunctions)) {
            tests.push(Test { name: TestName { case, ..whole.name.clone() }, ..whole.clone() });
        }
    }
    let mut namesakes = HashMap::<String, usize>::new();
    for test in &tests {
        *namesakes.entry(test.name.in_log()).or_default() += 1;
    }
    for Test { name, .. } in tests.iter_mut().filter(|test| test.name.doctest().is_none()) {
        name.has_namesake = namesakes[&name.in_log()] > 1;
    }
    launcher.reset_files().map(|()| tests)
}

/// `cargo test` runs each benchmark once too.
fn list(launcher: &dyn Launcher, binary: &Test, flag: Option<&str>) -> Result<BTreeSet<String>> {
    let command = binary.launch.command(&[&["--list", "--format=terse"], flag.as_slice()].concat());
    let Output { end, stdout, stderr, .. } =
        launcher.command(command, Limits { time: Some(TIMEOUT), memory: None }, Outside::Learn)?;
    ensure!(end == End::Passed, "cannot list the tests of {}:\n{stdout}{stderr}", binary.name.file);
    let paths = stdout.lines().filter_map(|line| line.strip_suffix(": test").or(line.strip_suffix(": benchmark")));
    Ok(paths.map(str::to_owned).collect())
}
