//! The flags that choose packages, features and tests, as cargo's do.

use super::extra_arguments::Extra;
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use invmine_model::TestChoice;
use invmine_source::{NEXTEST_SETTINGS_FILE, Project, Selection, cargo_program};
use std::{path::PathBuf, process::Command};

/// Where a project may give nextest a default filter.

#[derive(Args)]
#[command(next_help_heading = "As in cargo")]
pub struct CargoOptions {
    /// The packages to mutate and test
    #[arg(short, long, value_name = "SPEC")]
    pub package: Vec<String>,
    /// Every package in the workspace
    #[arg(long)]
    pub workspace: bool,
    /// A package to leave out
    #[arg(long, value_name = "SPEC")]
    pub exclude_package: Vec<String>,
    #[command(flatten)]
    build: BuildOptions,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    /// Take the settings from this file of cargo-mutants'
    #[arg(long, value_name = "FILE", hide = true)]
    config: Option<PathBuf>,
    /// Read no file of settings
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
    #[command(flatten)]
    suite: SuiteOptions,
}

#[derive(Args)]
pub struct BuildOptions {
    /// Features to turn on, separated by commas or spaces
    #[arg(long, value_name = "FEATURES")]
    pub features: Vec<String>,
    /// Turn every feature on
    #[arg(long)]
    all_features: bool,
    /// Leave the `default` feature off
    #[arg(long)]
    no_default_features: bool,
    /// The profile to build with
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Build with the `release` profile
    #[arg(long, conflicts_with = "profile")]
    release: bool,
    /// The system to build for
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Require Cargo.lock to be up to date
    #[arg(long)]
    locked: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Choosing tests")]
struct SuiteOptions {
    #[command(flatten)]
    targets: TargetOptions,
    /// A word for the test binaries, as is each after `--`: `-- --skip slow`
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    test_args: Vec<String>,
    /// Run the tests of every package against each mutant
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", conflicts_with = "test_package")]
    test_workspace: Option<bool>,
    /// Run the tests of these packages, and not of the mutated ones
    #[arg(long, value_name = "SPEC", value_delimiter = ',')]
    test_package: Vec<String>,
    /// With `nextest`, only the tests that its default filter keeps, and no doctests
    #[arg(long, value_name = "TOOL", value_enum)]
    test_tool: Option<TestTool>,
    /// A word for `cargo test` or nextest, as in cargo-mutants
    #[arg(short = 'C', long, value_name = "ARG", allow_hyphen_values = true)]
    cargo_arg: Vec<String>,
    #[arg(long, allow_hyphen_values = true, hide = true)]
    cargo_test_arg: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum TestTool {
    Cargo,
    Nextest,
}

#[derive(Args)]
pub struct TargetOptions {
    /// The library's unit tests
    #[arg(long)]
    lib: bool,
    /// The unit tests of every program
    #[arg(long)]
    bins: bool,
    /// The unit tests of this program
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    /// All unit and integration tests
    #[arg(long)]
    tests: bool,
    /// This integration test
    #[arg(long, value_name = "NAME")]
    test: Vec<String>,
    /// The tests in examples
    #[arg(long)]
    examples: bool,
    /// Each benchmark, once
    #[arg(long)]
    benches: bool,
    /// All of the above
    #[arg(long)]
    all_targets: bool,
    /// Only the doctests
    #[arg(long, conflicts_with_all = TargetOptions::OTHERS)]
    doc: bool,
}

pub fn flags(switches: &[(&str, bool)], values: &[(&str, &[String])]) -> Vec<String> {
    let valued = values.iter().flat_map(|(flag, values)| values.iter().map(move |value| format!("{flag}={value}")));
    switches.iter().filter(|(_, on)| *on).map(|(flag, _)| (*flag).to_owned()).chain(valued).collect()
}

impl BuildOptions {
    pub fn flags(&self) -> Vec<String> {
        let switches = [
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--release", self.release),
            ("--locked", self.locked),
            ("--offline", self.offline),
        ];
        let (profile, target) = (self.profile.as_slice(), self.target.as_slice());
        flags(&switches, &[("--features", &self.features), ("--profile", profile), ("--target", target)])
    }
}

impl TargetOptions {
    /// The ids of all but `--doc`.
    pub const OTHERS: [&str; 8] = ["lib", "bins", "bin", "tests", "test", "examples", "benches", "all_targets"];

    pub fn flags(&self) -> Vec<String> {
        let switches = [
            ("--lib", self.lib),
            ("--bins", self.bins),
            ("--tests", self.tests),
            ("--examples", self.examples),
            ("--benches", self.benches),
            ("--all-targets", self.all_targets),
            ("--doc", self.doc),
        ];
        flags(&switches, &[("--bin", &self.bin), ("--test", &self.test)])
    }
}

/// Cargo refuses a second one of most flags.
fn add_new(flags: &mut Vec<String>, more: Vec<String>) {
    let name = |flag: &str| match flag.split('=').next().unwrap_or_default() {
        "--profile" | "--release" => "--profile".to_owned(),
        "--target" => "--target".to_owned(),
        _ => flag.to_owned(),
    };
    let given = Vec::from_iter(flags.iter().map(|flag| name(flag)));
    flags.extend(more.into_iter().filter(|flag| !given.contains(&name(flag))));
}

impl CargoOptions {
    pub fn names_packages(&self) -> bool {
        !self.package.is_empty() || !self.exclude_package.is_empty()
    }

    pub fn project(&self) -> Result<Project> {
        let SuiteOptions { test_tool, cargo_arg, cargo_test_arg, .. } = &self.suite;
        let extra = Extra::read(&[&cargo_arg[..], cargo_test_arg].concat(), *test_tool == Some(TestTool::Nextest))?;
        let mut cargo_arguments = flags(&[("--workspace", self.workspace)], &[("--package", &self.package)]);
        cargo_arguments.extend(self.build.flags());
        add_new(&mut cargo_arguments, extra.for_cargo());
        let project = Project::open(Selection {
            manifest_path: self.manifest_path.clone(),
            is_whole_workspace: self.workspace,
            packages: self.package.clone(),
            excluded: self.exclude_package.clone(),
            cargo_arguments,
        })?;
        Ok(Project { tests: self.tests(&project, &extra)?, ..project })
    }

    fn tests(&self, project: &Project, extra: &Extra) -> Result<TestChoice> {
        let SuiteOptions { targets, test_args, test_workspace, test_package, test_tool, .. } = &self.suite;
        let mut tested = match &test_package[..] {
            _ if *test_workspace == Some(true) || extra.workspace => project.members.iter().collect(),
            [] => project.packages.iter().collect(),
            specs => project.members_named(specs)?,
        };
        tested.extend(project.members_named(&extra.package)?);
        let excluded = project.members_named(&[&self.exclude_package[..], &extra.exclude].concat())?;
        tested.retain(|package| !excluded.contains(package));
        tested.sort_by_key(|package| &package.manifest_path);
        tested.dedup();
        ensure!(!tested.is_empty() || excluded.is_empty(), "every package to test is excluded; exclude fewer");
        let are_mutated = tested.iter().copied().eq(&project.packages);
        let packages = tested.iter().filter(|_| !are_mutated).map(|package| package.name.to_string()).collect();

        let (mut targets, arguments) = (targets.flags(), [&test_args[..], &extra.names, &extra.for_harness].concat());
        add_new(&mut targets, extra.targets.flags());
        let (wants_nextest, nextest) = (*test_tool == Some(TestTool::Nextest), extra.for_nextest());
        let has_filter = wants_nextest && (!nextest.is_empty() || project.root.join(NEXTEST_SETTINGS_FILE).exists());
        let uses_nextest = wants_nextest && has_nextest();
        let advice = "install it, or pass `--test-tool cargo`";
        ensure!(uses_nextest || !has_filter, "only nextest can tell which tests it would run; {advice}");
        // Neither nextest nor `cargo test NAME` runs doctests.
        if targets.is_empty() && (wants_nextest && !uses_nextest || !extra.names.is_empty()) {
            targets.push("--tests".into());
        }
        Ok(TestChoice { packages, targets, arguments, nextest: uses_nextest.then_some(nextest) })
    }
}

fn has_nextest() -> bool {
    Command::new(cargo_program()).args(["nextest", "--version"]).output().is_ok_and(|output| output.status.success())
}
