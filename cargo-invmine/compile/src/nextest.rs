//! Asks nextest which tests it would run, by its default filter and its flags, and with which variables.

use super::{
    Environment, Launch, NEXTEST, Test, cargo_command, instrumented::InstrumentedCopy, instrumented::profile_flag,
};
use anyhow::{Context, Result, ensure};
use invmine_model::{Case, End, Plan};
use invmine_system::TEMP_VARIABLES;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Listing {
    rust_suites: BTreeMap<String, Binary>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Binary {
    binary_path: PathBuf,
    testcases: BTreeMap<String, Listed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Listed {
    filter_match: Match,
}

#[derive(Deserialize)]
struct Match {
    status: String,
}

/// Leaves each binary those of its tests that nextest would run.
pub fn choose(copy: &InstrumentedCopy, plan: &Plan, flags: &[String], binaries: &mut Vec<Test>) -> Result<()> {
    let ours = Vec::from_iter(["--message-format=json"].into_iter().chain(profile_flag(plan)));
    let arguments = [flags, &copy.project.suite_flags(false, &ours)].concat();
    let (mut command, runner) =
        (cargo_command(copy.project, copy.files, &[NEXTEST, "list"], &arguments), &copy.toolchain.runner_variable);
    // It lists by running each binary, which our runner would not do.
    match std::env::var_os(runner) {
        Some(own) => command.env(runner, own),
        None => command.env_remove(runner),
    };
    let (output, _) = copy.with_shims(command, plan, None, None)?;
    ensure!(output.end == End::Passed, "nextest cannot list the tests:\n{}", output.failure());
    let listing: Listing = serde_json::from_str(&output.stdout).context("cannot read nextest's list of tests")?;
    let arguments = [flags, &copy.project.suite_flags(false, profile_flag(plan).as_slice())].concat();
    let command = cargo_command(copy.project, copy.files, &[NEXTEST, "run"], &arguments);
    // Our runner notes how each test would be started, and runs none.
    let (_, started) = copy.with_shims(command, plan, None, None)?;
    for Test { launch, name, arguments, variables, listed, .. } in binaries.iter_mut() {
        let program = launch.arguments.last().map_or(&*launch.program, Path::new).file_name();
        let own = listing.rust_suites.values().filter(|it| it.binary_path.file_name() == program);
        let chosen = own.flat_map(|it| &it.testcases).filter(|(_, it)| it.filter_match.status == "matches");
        let with_variables = |path: &String| {
            let is_it = |it: &&Launch| it.program.file_name() == program && it.arguments.contains(&path.into());
            (path.clone(), added(started.values().find(is_it), launch))
        };
        let paths = listed.insert(chosen.map(|(path, _)| with_variables(path)).collect());
        if name.case == Case::OwnHarness {
            *arguments = ["--exact".into()].into_iter().chain(paths.keys().cloned()).collect();
            *variables = paths.values().next().cloned().unwrap_or_default();
        }
    }
    binaries.retain(|binary| binary.listed.as_ref().is_some_and(|paths| !paths.is_empty()));
    Ok(())
}

/// The variables that nextest set, and cargo did not. Behind another target's runner it starts no test of ours.
fn added(by_nextest: Option<&Launch>, by_cargo: &Launch) -> Environment {
    let promised = [("NEXTEST", "1"), ("NEXTEST_EXECUTION_MODE", "process-per-test")];
    let promised = Environment::from_iter(promised.map(|(name, value)| (name.into(), value.into())));
    let mut variables = by_nextest.map_or(promised, |launch| launch.environment.clone());
    // Each build has a temporary folder of its own, and so has each run.
    variables.retain(|it| !by_cargo.environment.contains(it) && TEMP_VARIABLES.iter().all(|name| it.0 != *name));
    variables
}
