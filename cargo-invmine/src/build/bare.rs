//! Plain edits and plain `cargo test` on a copy, with none of the instrumentation.

use super::cargo::{self, CargoOutput};
use super::shim;
use crate::execute::session::Workspace;
use crate::process::Limits;
use crate::project::{Broken, Project};
use crate::report::progress;
use crate::system;
use anyhow::Result;
use std::time::{Duration, Instant};

pub struct Bare<'a> {
    pub project: &'a Project,
    pub workspace: &'a Workspace,
    doctests: bool,
    limits: Limits,
}

impl<'a> Bare<'a> {
    /// Checks that the tests pass with no edit, and sets the limits from how long they take.
    pub fn calibrate(project: &'a Project, workspace: &'a Workspace, doctests: bool) -> Result<Self> {
        progress::status("Testing", "the project as it stands");
        let mut bare = Self { project, workspace, doctests, limits: Limits::default() };
        bare.build()?;
        system::adopt_orphans();
        let (started, output) = (Instant::now(), bare.test(&[])?);
        if !output.succeeded {
            return Err(Broken(format!("the project's own tests fail\n\n{}", output.failure())).into());
        }
        let time = Some(started.elapsed() * 3 + Duration::from_secs(10));
        bare.limits = Limits { time, memory: Some(workspace.supervisor.total_memory / 4) };
        Ok(bare)
    }

    fn cargo(&self, arguments: &[&str], limits: Limits) -> Result<CargoOutput> {
        let mut command = cargo::test_command(self.project, &self.workspace.mirror, "verify-build");
        // As in a run, an unused variable or the like does not make an edit unviable.
        command.env("RUSTC_WORKSPACE_WRAPPER", self.workspace.toolchain.shim(shim::LENIENT_RUSTC));
        cargo::run(command.env("RUST_BACKTRACE", "0").args(arguments), limits)
    }

    pub fn build(&self) -> Result<CargoOutput> {
        self.cargo(&["--tests", "--no-run"], Limits { time: self.limits.time.map(|time| time * 10), memory: None })
    }

    /// Runs every test, doctests too if the run had them.
    pub fn test(&self, arguments: &[&str]) -> Result<CargoOutput> {
        self.cargo(&[if self.doctests { &[][..] } else { &["--tests"] }, arguments].concat(), self.limits)
    }

    /// Runs the unit and integration tests whose names hold one of these.
    pub fn test_named(&self, names: &[&str]) -> Result<CargoOutput> {
        self.cargo(&[&["--tests", "--no-fail-fast", "--"], names].concat(), self.limits)
    }
}
