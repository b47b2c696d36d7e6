//! What users read. [`model`] is the JSON document, and everything else is printed from it.

pub mod assemble;
pub mod check;
pub mod daikon;
pub mod files;
pub mod findings;
pub mod github;
mod html;
pub mod invariants;
pub mod model;
pub mod progress;
pub mod protocols;
mod remarks;
pub mod rules;
pub mod sarif;
pub mod stryker;
pub mod study;
pub mod terminal;
pub mod text;
pub mod timings;
mod verdict;

use anyhow::Result;
use std::io::{ErrorKind, Write};

/// Prints to stdout. A reader that has gone, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
