//! What a command was told to work on, and how.

use anyhow::{Context, Result};
use invmine_compile::SandboxSettings;
use invmine_model::{Events, Silent};
use invmine_source::Project;
use invmine_system::Protection;
use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

/// Far longer than any test that people wait for.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub project: &'a Project,
    pub events: &'a dyn Events,
    pub jobs: Option<NonZeroUsize>,
    pub doctests: bool,
    pub seed: u64,
    /// How long one test may take with no mutant.
    pub timeout: Option<Duration>,
    pub no_sandbox: bool,
    pub allow_network: bool,
    pub allow_write: &'a [PathBuf],
}

impl<'a> Request<'a> {
    /// For work in another revision, whose progress would read as that of the working tree.
    pub fn quietly_in(self, project: &'a Project) -> Self {
        Self { project, events: &Silent, ..self }
    }

    pub fn workers(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    pub fn test_timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    pub fn sandbox_settings(&self) -> Result<SandboxSettings> {
        let real = |path: &PathBuf| {
            dunce::canonicalize(path)
                .with_context(|| format!("cannot allow writes to {}; create it first", path.display()))
        };
        let allowed = self.allow_write.iter().map(real).collect::<Result<_>>()?;
        Ok(SandboxSettings { protection: self.protection()?, allows_network: self.allow_network, allowed })
    }

    pub fn protection(&self) -> Result<Protection> {
        if self.no_sandbox { Ok(Protection::Off) } else { Protection::proved() }
    }
}
