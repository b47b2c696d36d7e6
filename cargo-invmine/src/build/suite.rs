//! The project's tests, each as a command that runs it just as cargo would.

use super::cargo::Toolchain;
use super::shim::Kept;
use crate::process::{self, Limits};
use crate::project::Project;
use anyhow::{Context, Result};
use cargo_metadata::{Artifact, Target};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestKind {
    /// One test of a libtest binary.
    Single,
    /// All the tests of a libtest binary in one process, where they can share state.
    Together,
    /// A binary with a harness of its own.
    Custom,
    Doctest {
        should_panic: bool,
    },
}

#[derive(Clone)]
pub struct Test {
    /// Unique within the project.
    pub name: String,
    pub kind: TestKind,
    pub launch: Arc<Kept>,
    pub arguments: Vec<String>,
    /// The flags that make `cargo test` run the binary.
    pub target_flags: Vec<String>,
}

impl Test {
    /// Whether this is one of the tests that `whole` runs together.
    pub fn is_part_of(&self, whole: &Self) -> bool {
        self.kind == TestKind::Single && Arc::ptr_eq(&self.launch, &whole.launch)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.launch.program);
        command.args(&self.launch.arguments).args(&self.arguments).current_dir(&self.launch.folder);
        command.env_clear().envs(self.launch.environment.iter().map(|(name, value)| (name, value)));
        command
    }
}

impl Kept {
    /// Puts back the runner that the user configured, if any.
    pub fn behind_runner(mut self, toolchain: &Toolchain) -> Self {
        if let Some(runner) = &toolchain.runner {
            let program = std::mem::replace(&mut self.program, runner.path.clone());
            self.arguments.splice(0..0, runner.args.iter().cloned().chain([program.into()]));
        }
        self
    }
}

/// Lists the tests in each binary that cargo was about to run.
pub fn tests(project: &Project, toolchain: &Toolchain, artifacts: &[Artifact], kept: Vec<Kept>) -> Result<Vec<Test>> {
    let is_binary = |artifact: &Artifact, kept: &Kept| {
        artifact.executable.as_ref().is_some_and(|path| path.as_std_path().file_name() == kept.program.file_name())
    };
    let mut binaries: Vec<_> =
        kept.into_iter().filter_map(|kept| Some((artifacts.iter().find(|a| is_binary(a, &kept))?, kept))).collect();
    binaries.sort_by_key(|(artifact, _)| (artifact.target.is_test(), &artifact.target.src_path));
    let mut tests: Vec<(String, Test)> = Vec::new();
    for (artifact, kept) in binaries {
        let source =
            project.packages.iter().flat_map(|package| package.targets.iter().map(move |target| (package, target)));
        let mut original = source.filter(|(package, target)| {
            artifact.manifest_path.ends_with(project.relative(package.manifest_path.as_ref()))
                && target.name == artifact.target.name
                && target.kind == artifact.target.kind
        });
        let label = original
            .next()
            .map_or_else(|| artifact.target.name.clone(), |(_, target)| project.relative(target.src_path.as_ref()));
        let (table, target_flags) = selection(&artifact.target);
        let whole = Test {
            name: label.clone(),
            kind: TestKind::Custom,
            launch: kept.behind_runner(toolchain).into(),
            arguments: Vec::new(),
            target_flags,
        };
        if !has_harness(artifact, table)? {
            tests.push((label, whole));
            continue;
        }
        let (ignored, names) = (list(&whole, &["--ignored"])?, list(&whole, &[])?);
        let names: Vec<String> = names.into_iter().filter(|name| ignored.binary_search(name).is_err()).collect();
        for name in &names {
            let arguments = ["--exact", name, "--test-threads=1"].map(String::from).into();
            tests
                .push((label.clone(), Test { name: name.clone(), kind: TestKind::Single, arguments, ..whole.clone() }));
        }
        if names.len() > 1 {
            let (name, arguments) = (format!("all of {label}"), vec!["--test-threads=1".into()]);
            tests.push((label, Test { name, kind: TestKind::Together, arguments, ..whole }));
        }
    }
    let mut namesakes = std::collections::HashMap::<String, usize>::new();
    tests.iter().for_each(|(_, test)| *namesakes.entry(test.name.clone()).or_default() += 1);
    let unique = |(label, test): (String, Test)| {
        if namesakes[&test.name] > 1 { Test { name: format!("{} ({label})", test.name), ..test } } else { test }
    };
    Ok(tests.into_iter().map(unique).collect())
}

/// The manifest table that declares a target, and the flags that select it.
fn selection(target: &Target) -> (&'static str, Vec<String>) {
    let kinds = [
        ("test", target.is_test()),
        ("bin", target.is_bin()),
        ("example", target.is_example()),
        ("bench", target.is_bench()),
    ];
    match kinds.into_iter().find(|(_, matches)| *matches) {
        Some((kind, _)) => (kind, vec![format!("--{kind}"), target.name.clone()]),
        None => ("lib", vec!["--lib".into()]),
    }
}

/// `cargo metadata` does not tell, so the manifest must.
fn has_harness(artifact: &Artifact, table: &str) -> Result<bool> {
    let text = std::fs::read_to_string(&artifact.manifest_path)?;
    let manifest: toml::Table = text.parse().with_context(|| format!("cannot read {}", artifact.manifest_path))?;
    let declared = match manifest.get(table) {
        Some(toml::Value::Array(targets)) => targets
            .iter()
            .find(|target| target.get("name").and_then(toml::Value::as_str) == Some(&artifact.target.name)),
        lone => lone,
    };
    Ok(declared.and_then(|target| target.get("harness")?.as_bool()).unwrap_or(true))
}

/// The names of a binary's tests, sorted. `cargo test` runs each benchmark once too.
fn list(binary: &Test, flags: &[&str]) -> Result<Vec<String>> {
    let limits = Limits { time: Some(Duration::from_secs(60)), memory: None };
    let output = process::output(binary.command().args(["--list", "--format=terse"]).args(flags), limits)?;
    anyhow::ensure!(
        output.finished.succeeded(),
        "cannot list the tests of {}:\n{}{}",
        binary.name,
        output.stdout,
        output.stderr
    );
    let names = output
        .stdout
        .lines()
        .filter_map(|line| line.strip_suffix(": test").or_else(|| line.strip_suffix(": benchmark")));
    let mut names: Vec<String> = names.map(str::to_owned).collect();
    names.sort();
    Ok(names)
}
