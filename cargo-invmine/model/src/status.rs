//! How a process ends: ours, and one that we start.

use serde::{Deserialize, Serialize};
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Error = 1,
    GateFailed = 2,
    /// The unmutated project does not build or pass.
    Broken = 4,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    #[default]
    Passed,
    Failed,
    OutOfSteps,
    OutOfTime,
    OutOfMemory,
}

impl End {
    pub fn ran_out(self) -> bool {
        !matches!(self, Self::Passed | Self::Failed)
    }
}
