//! A run may touch only what it made. Each test makes the files, servers and processes that must stay as they are.

mod files;
mod processes;
mod servers;
#[cfg(target_os = "linux")]
mod systems;

use crate::support::{Run, text};

/// Why the only mutant that makes this edit was not judged, and what would allow it.
#[track_caller]
fn unjudged(run: &Run, from: &str, to: &str) -> String {
    let mutant = run.mutant(from, to);
    assert_eq!(mutant["outcome"], "skipped", "{mutant}");
    format!("{}; {}", text(&mutant["unjudged"]), text(&mutant["help"]))
}
