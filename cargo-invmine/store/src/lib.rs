//! The files that invmine keeps: the lock, the cache, traces and models.

mod build_hints;
mod cache;
mod chains;
mod inputs;
pub mod lock;
mod lock_part;
pub mod program_runs;
pub mod redaction;
mod shown_patch;
mod slot;
mod survivors;
mod traces;
mod trained;
mod verdict_log;

pub use {
    build_hints::*, cache::*, chains::*, inputs::*, lock::Lock, lock_part::*, slot::*, traces::*, trained::*,
    verdict_log::*,
};

pub const REPORT_FILE: &str = "report.json";

/// Refuses a file of another format version.
pub fn check_format(found: u32, known: u32) -> anyhow::Result<()> {
    anyhow::ensure!(found == known, "it has format {found}, and this release reads format {known}");
    Ok(())
}
pub use shown_patch::ShownPatch;
