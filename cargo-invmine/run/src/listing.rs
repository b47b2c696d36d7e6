//! Asks each test binary which tests it holds.

use super::Launcher;
use anyhow::{Result, ensure};
use invmine_compile::{Build, Test};
use invmine_model::{Case, End, TestName};
use invmine_system::{Limits, Output, Outside};
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

/// Listing runs no test, so only a constructor that hangs takes this long.
const TIMEOUT: Duration = Duration::from_secs(60);
const IGNORED: &str = "--ignored";
const WITH_IGNORED: &str = "--include-ignored";

/// Each binary's tests, then the whole binary if it has several.
pub fn list_tests(launcher: &dyn Launcher, build: &Build) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for whole in &build.tests {
        if whole.name.case != Case::AllFunctions {
            tests.push(whole.clone());
            continue;
        }
        let takes_ignored = whole.arguments.iter().any(|it| it == IGNORED || it == WITH_IGNORED);
        let paths = match &whole.listed {
            Some(tests) => tests.keys().cloned().collect(),
            None if takes_ignored => list(launcher, whole, None)?,
            None => &list(launcher, whole, None)? - &list(launcher, whole, Some(IGNORED))?,
        };
        let runs_whole = paths.len() > 1 && whole.listed.is_none();
        let arguments = Vec::from_iter((takes_ignored || whole.listed.is_some()).then(|| WITH_IGNORED.to_owned()));
        let single = Test { arguments, listed: None, ..whole.clone() };
        for path in paths {
            let variables = whole.listed.as_ref().map(|tests| tests[&path].clone()).unwrap_or_default();
            let name = TestName { case: Case::Function(path), ..whole.name.clone() };
            tests.push(Test { name, variables, ..single.clone() });
        }
        tests.extend(runs_whole.then(|| whole.clone()));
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
    let command = binary.command(&[&["--list", "--format=terse"], flag.as_slice()].concat());
    let Output { end, stdout, stderr, .. } =
        launcher.command(command, Limits { time: Some(TIMEOUT), memory: None }, Outside::Open)?;
    ensure!(end == End::Passed, "cannot list the tests of {}:\n{stdout}{stderr}", binary.name.file);
    let paths = stdout.lines().filter_map(|line| line.strip_suffix(": test").or(line.strip_suffix(": benchmark")));
    Ok(paths.map(str::to_owned).collect())
}
