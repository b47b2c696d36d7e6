//! The exit statuses.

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
