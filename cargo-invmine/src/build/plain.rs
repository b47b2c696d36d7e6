//! The project as it stands, with nothing added: the judge of whose fault a failure is.

use super::cargo::{self, CargoOutput};
use super::suite::{Test, TestKind};
use crate::process::Limits;
use crate::project::mirror::Mirror;
use crate::project::{Broken, Project};
use anyhow::Result;
use std::path::PathBuf;
use std::process::Command;

/// Shared with the instrumented build, so that dependencies are compiled once.
pub const BUILD_FOLDER: &str = "build";

pub struct Plain<'a> {
    project: &'a Project,
    pub mirror: Mirror,
    /// The folders of the packages that are no download, and so may change with no new version.
    pub local_packages: Vec<PathBuf>,
    /// Examples are costly to build, and matter only if a test runs them.
    pub runs_examples: bool,
    /// Whether the project's own profile optimises its tests.
    pub is_optimised: bool,
}

impl<'a> Plain<'a> {
    /// Fails with [`Broken`] if the project does not compile.
    pub fn build(project: &'a Project) -> Result<Self> {
        let runs_examples = project.targets().filter(|target| target.is_test()).any(|target| {
            std::fs::read_to_string(&target.src_path)
                .is_ok_and(|text| text.contains("\"examples") || text.contains("--example"))
        });
        let mut plain = Self {
            project,
            mirror: Mirror::create(project, "plain")?,
            local_packages: Vec::new(),
            is_optimised: false,
            runs_examples,
        };
        let output = plain
            .cargo(|command| command.arg("--no-run").args((!runs_examples).then_some("--tests")), Limits::default())?;
        if !output.succeeded {
            return Err(plain.broken("the project does not build", &output).into());
        }
        let local = output.artifacts.iter().filter(|artifact| artifact.package_id.repr.starts_with("path+"));
        let folders = local.filter_map(|artifact| artifact.manifest_path.as_std_path().parent());
        plain.local_packages =
            folders.map(|folder| plain.mirror.original(folder).unwrap_or(folder.to_owned())).collect();
        plain.is_optimised = output.artifacts.iter().all(|it| !it.profile.test || it.profile.opt_level != "0");
        Ok(plain)
    }

    fn cargo(&self, arguments: impl FnOnce(&mut Command) -> &mut Command, limits: Limits) -> Result<CargoOutput> {
        cargo::run(arguments(&mut cargo::test_command(self.project, &self.mirror, BUILD_FOLDER)), limits)
    }

    pub fn broken(&self, what: &str, output: &CargoOutput) -> Broken {
        Broken(format!("{what}, so there is nothing to mutate\n\n{}", self.failure(output)))
    }

    /// What cargo printed, with the checkout's paths.
    pub fn failure(&self, output: &CargoOutput) -> String {
        let root = &self.project.root;
        output.failure().replace(&*self.mirror.path(root).to_string_lossy(), &root.to_string_lossy())
    }

    /// Runs the doctests, or the whole binary that holds a test, as `cargo test` does.
    ///
    /// This swaps the binaries in the build folder for plain ones, until the next build.
    pub fn run(&self, test: &Test, limits: Limits) -> Result<CargoOutput> {
        self.mirror.restore()?;
        match test.kind {
            TestKind::Doctest { .. } => self.run_doctests(limits),
            _ => self.cargo(|command| command.arg("--no-fail-fast").args(&test.target_flags), limits),
        }
    }

    pub fn run_doctests(&self, limits: Limits) -> Result<CargoOutput> {
        self.cargo(|command| command.args(["--no-fail-fast", "--doc"]), limits)
    }
}
