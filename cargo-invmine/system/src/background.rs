//! A process that serves many runs from one sandbox, which a thread of ours holds for it.

use super::process::{Finished, Flags, Process};
use super::{Access, Added, AllowedWrites, Outside, Runs, Sandbox};
use anyhow::{Context, Result};
use std::sync::atomic::Ordering::SeqCst;
use std::{path::Path, sync::Arc, thread::JoinHandle};

pub struct Background {
    /// It is abandoned once it has tried something that the sandbox refuses.
    pub(super) flags: Arc<Flags>,
    keeper: Option<JoinHandle<Result<Finished>>>,
}

impl Background {
    pub fn start(process: Process, sandbox: &Sandbox, runs: Runs, temp: &Path, may_write_copy: bool) -> Self {
        let flags = process.flags.clone();
        let (sandbox, temp) = (sandbox.clone(), temp.to_owned());
        let keeper = std::thread::spawn(move || {
            let (allowed_writes, added) = (AllowedWrites::default(), Added::default());
            let usual = Access::new(runs, &temp, Outside::Shut(&allowed_writes), &added);
            sandbox.run(process, &Access { may_write_copy, ends_at_refusal: true, ..usual }, drop)
        });
        Self { flags, keeper: Some(keeper) }
    }

    /// A process that is already exiting keeps its own status.
    pub fn end(&mut self) -> Result<Finished> {
        self.flags.abandoned.store(true, SeqCst);
        let keeper = self.keeper.take().context("a process was ended twice")?;
        keeper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
