//! The test binaries, each with a command that runs it just as cargo would.

use super::Statics;
use super::instrumented::{InstrumentedCopy, Launches};
use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Package, Target};
use invmine_model::{Case, Secret, TestName, TestTarget, Variables, was_read};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, ffi::OsString, path::PathBuf, process::Command, sync::Arc, time::Duration};

pub type Environment = Vec<(OsString, OsString)>;

/// How cargo or rustdoc would have run a test binary.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub folder: PathBuf,
    pub environment: Environment,
    /// When cargo got to it, as a time since the epoch.
    pub turn: Duration,
    /// What the build may have put into the binary.
    pub secret: Option<Secret>,
}

#[derive(Clone, Default)]
pub struct Test {
    pub name: TestName,
    pub launch: Arc<Launch>,
    /// For its harness, beside those that name its case.
    pub arguments: Vec<String>,
    /// Those that nextest gives to this test, beside cargo's.
    pub variables: Environment,
    /// For a binary, the tests that nextest would run, each in a process of its own and with those variables.
    pub listed: Option<BTreeMap<String, Environment>>,
    /// A doctest that passes if its process fails.
    pub should_panic: bool,
    /// For a whole binary: whether it runs its tests on as many threads as under `cargo test`, and not on one.
    pub is_parallel: bool,
    /// What its binary holds that one test could leave for the next.
    pub statics: Statics,
    /// What [`Case::AllBinaries`] runs.
    pub parts: Vec<Test>,
}

impl Launch {
    /// Puts back the runner that the user configured, if any.
    pub fn behind_runner(mut self, runner: &[OsString]) -> Arc<Self> {
        if let Some((first, rest)) = runner.split_first() {
            let program = std::mem::replace(&mut self.program, first.into());
            self.arguments.splice(0..0, rest.iter().cloned().chain([program.into()]));
        }
        self.into()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).args(arguments).current_dir(&self.folder);
        // Unlike `env_clear`, this shows to a sandbox that wraps the command.
        for (name, _) in std::env::vars_os() {
            command.env_remove(name);
        }
        command.envs(self.environment.iter().map(|(name, value)| (name, value)));
        command
    }
}

impl Test {
    /// With `last` after its own arguments.
    pub fn command(&self, last: &[&str]) -> Command {
        let arguments = Vec::from_iter(self.arguments.iter().map(String::as_str).chain(last.iter().copied()));
        let mut command = self.launch.command(&arguments);
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn reads_own_variable(&self, read: &Variables) -> bool {
        self.variables.iter().any(|(name, _)| was_read(read, name.as_encoded_bytes()))
    }

    /// Whether this is one of the tests that `whole` runs together.
    pub fn is_part_of(&self, whole: &Self) -> bool {
        let is_in_binary = self.name.function().is_some() && Arc::ptr_eq(&self.launch, &whole.launch);
        is_in_binary || whole.parts.iter().any(|part| Arc::ptr_eq(&self.launch, &part.launch))
    }

    pub fn needs_doctests(&self) -> bool {
        self.name.doctest().is_some() || self.parts.iter().any(Self::needs_doctests)
    }
}

/// One test for each binary that cargo was about to run.
pub(super) fn identify(copy: &InstrumentedCopy, artifacts: &[Artifact], launches: Launches) -> Result<Vec<Test>> {
    let InstrumentedCopy { project, runner, .. } = copy;
    let built = |launch: Launch| {
        let is_it = |it: &&Artifact| {
            it.executable.as_ref().is_some_and(|path| path.as_std_path().file_name() == launch.program.file_name())
        };
        Some((artifacts.iter().find(is_it)?, launch))
    };
    let (mut binaries, mut tests) = (Vec::from_iter(launches.into_values().filter_map(built)), Vec::new());
    let are_recorded = !binaries.is_empty() || !artifacts.iter().any(|it| it.profile.test && it.executable.is_some());
    ensure!(
        are_recorded,
        "cargo did not hand over the test binaries; if an included file sets `build.target`, set CARGO_BUILD_TARGET too"
    );
    binaries.sort_by_key(|(artifact, _)| (artifact.target.is_test(), &artifact.target.src_path));
    for (artifact, launch) in binaries {
        let Target { name, kind, .. } = &artifact.target;
        let is_own = |it: &&Package| artifact.manifest_path.ends_with(project.relative(it.manifest_path.as_ref()));
        let packages = project.tested().into_iter().filter(is_own);
        let declared = packages.flat_map(|package| &package.targets).find(|it| it.name == *name && it.kind == *kind);
        let file = declared.map_or_else(|| name.clone(), |target| project.relative(target.src_path.as_ref()));
        let table =
            kind.iter().map(ToString::to_string).find(|it| ["test", "bin", "example", "bench"].contains(&&**it));
        let case = if has_harness(artifact, table.as_deref())? { Case::AllFunctions } else { Case::OwnHarness };
        let target = table.map_or(TestTarget::Lib, |kind| TestTarget::Named { kind, name: name.clone() });
        if !project.runs(&target) {
            continue;
        }
        let arguments =
            if case == Case::OwnHarness { project.tests.arguments.clone() } else { project.tests.selecting() };
        let name = TestName { file, target, case, has_namesake: false };
        let statics = Statics::of(&launch.program, project);
        tests.push(Test { name, launch: launch.behind_runner(runner), arguments, statics, ..Test::default() });
    }
    Ok(tests)
}

/// `cargo metadata` does not tell, so the manifest must.
fn has_harness(artifact: &Artifact, table: Option<&str>) -> Result<bool> {
    let text = std::fs::read_to_string(&artifact.manifest_path)?;
    let manifest: toml::Table = text.parse().with_context(|| format!("cannot read {}", artifact.manifest_path))?;
    let is_it = |target: &&toml::Value| target.get("name").and_then(toml::Value::as_str) == Some(&artifact.target.name);
    let declared = match manifest.get(table.unwrap_or("lib")) {
        Some(toml::Value::Array(targets)) => targets.iter().find(is_it),
        lone => lone,
    };
    Ok(declared.and_then(|target| target.get("harness")?.as_bool()).unwrap_or(true))
}
