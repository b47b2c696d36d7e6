//! Asks nextest which tests it would run, by its default filter and its flags.

use super::{NEXTEST, Test, cargo_command, instrumented::InstrumentedCopy, instrumented::profile_flag};
use crate::model::{Case, End, Plan};
use anyhow::{Context, Result, ensure};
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
    for Test { launch, name, arguments, listed, .. } in binaries.iter_mut() {
        let program = launch.arguments.last().map_or(&*launch.program, Path::new).file_name();
        let own = listing.rust_suites.values().filter(|it| it.binary_path.file_name() == program);
        let chosen = own.flat_map(|it| &it.testcases).filter(|(_, it)| it.filter_match.status == "matches");
        let paths = listed.insert(chosen.map(|(path, _)| path.clone()).collect());
        if name.case == Case::OwnHarness {
            *arguments = ["--exact".into()].into_iter().chain(paths.iter().cloned()).collect();
        }
    }
    binaries.retain(|binary| binary.listed.as_ref().is_some_and(|paths| !paths.is_empty()));
    Ok(())
}
