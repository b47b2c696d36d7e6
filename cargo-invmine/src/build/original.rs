//! The project as it stands, with nothing added: the judge of whose fault a failure is.

use super::{CargoOutput, cargo_test_command};
use crate::model::End;
use crate::source::{Broken, Project, WorkingCopy};
use crate::system::{self, Limits};
use anyhow::{Result, bail};
use std::{path::PathBuf, process::Command};

/// Shared with the instrumented build, so that dependencies are compiled once.
pub(super) const BUILD_FOLDER: &str = "build";

pub struct Original<'a> {
    pub project: &'a Project,
    pub copy: WorkingCopy,
    /// The folders of the packages that are no download, and so may change with no new version.
    pub local_packages: Vec<PathBuf>,
    /// Examples are costly to build, and matter only if a test runs them.
    pub builds_examples: bool,
    /// Whether the project's own profile optimises its tests.
    pub is_optimised: bool,
}

impl<'a> Original<'a> {
    /// Fails with [`Broken`] if the project does not compile.
    pub(super) fn build(project: &'a Project) -> Result<Self> {
        let mut tests =
            project.targets().filter(|it| it.is_test()).flat_map(|it| std::fs::read_to_string(&it.src_path));
        let builds_examples = tests.any(|text| text.contains("\"examples") || text.contains("--example"));
        let copy = WorkingCopy::create(project, "plain")?;
        let original = Self { project, copy, local_packages: Vec::new(), is_optimised: false, builds_examples };
        let command = original.command(if builds_examples { &["--no-run"] } else { &["--no-run", "--tests"] });
        let output = CargoOutput::read(system::output(command, Limits::default())?)?;
        if let Some(failure) = original.failure(&output) {
            bail!(Broken(format!("the project does not build, so there is nothing to mutate\n\n{failure}")));
        }
        let local = output.artifacts.iter().filter(|artifact| artifact.package_id.repr.starts_with("path+"));
        let folders = local.filter_map(|artifact| artifact.manifest_path.as_std_path().parent());
        let local_packages = folders.map(|folder| original.copy.original(folder).unwrap_or(folder.into())).collect();
        let is_optimised = output.artifacts.iter().all(|it| !it.profile.test || it.profile.opt_level != "0");
        Ok(Self { local_packages, is_optimised, ..original })
    }

    /// `cargo test`. It swaps the project's programs in the build folder for plain ones.
    pub fn command(&self, arguments: &[&str]) -> Command {
        cargo_test_command(self.project, &self.copy, BUILD_FOLDER, arguments)
    }

    /// What cargo printed, with the checkout's paths, unless it succeeded.
    pub fn failure(&self, output: &CargoOutput) -> Option<String> {
        let (root, copy) = (self.project.root.to_string_lossy(), self.copy.path(&self.project.root));
        (output.end != End::Passed).then(|| output.failure().replace(&*copy.to_string_lossy(), &root))
    }
}
