//! The real launcher: a process for each run, in the sandbox.

use super::worker::{Worker, empty_if_used};
use super::{Launcher, Orders, Ran, Rights};
use crate::build::{Fence, Test};
use crate::model::{End, Numbering, Program};
use crate::source::{Project, WorkingCopy};
use crate::store::{SLOTS_FOLDER, SlotFile};
use crate::system::{Access, Conversation, Limits, Output, Outside, Protection, Sandbox};
use crate::system::{TEMP_VARIABLES, TempFolder, empty_folder, locked};
use anyhow::{Context, Result};
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

pub struct ProcessLauncher {
    copy: Arc<WorkingCopy>,
    sandbox: Sandbox,
    /// Where generated calls run.
    scratch: TempFolder,
    workers: usize,
    idle: Mutex<Vec<Worker>>,
    /// Whether the copy may differ from how a run should find it.
    is_dirty: AtomicBool,
    /// How often it had to be put right.
    resets: AtomicUsize,
}

impl ProcessLauncher {
    pub fn new(
        project: &Project,
        program: &Program,
        copy: Arc<WorkingCopy>,
        fence: &Fence,
        workers: usize,
    ) -> Result<Self> {
        empty_folder(&project.output_folder.join(SLOTS_FOLDER))?;
        let (mut idle, numbering) = (Vec::new(), Arc::new(Numbering::spaced(program)));
        for index in 0..workers {
            idle.push(Worker::new(SlotFile::create(project, numbering.clone(), &index.to_string())?)?);
        }
        Ok(Self {
            sandbox: fence.around(project, &copy),
            copy,
            scratch: TempFolder::new()?,
            workers,
            idle: idle.into(),
            is_dirty: false.into(),
            resets: 0.into(),
        })
    }

    fn for_generated_calls(&self, mut command: Command) -> Result<Command> {
        command.env("INVMINE_SLOT", "").envs(TEMP_VARIABLES.map(|name| (name, &self.scratch.0)));
        self.sandbox.confined(command)
    }

    fn with_worker<T>(&self, job: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
        let mut worker = locked(&self.idle).pop().context("more tests were started than there are workers")?;
        let done = empty_if_used(&worker.temp.0).and_then(|()| job(&mut worker));
        locked(&self.idle).push(worker);
        done
    }
}

impl Launcher for ProcessLauncher {
    fn workers(&self) -> usize {
        self.workers
    }

    fn protection(&self) -> Protection {
        self.sandbox.protection
    }

    fn test(
        &self,
        test: &Test,
        orders: &Orders,
        Rights { is_alone, shares, may_fork, outside }: Rights,
    ) -> Result<Ran> {
        // With no watcher a refusal would go unseen, so the write is let through and looked for afterwards.
        // So is that of a run that learns, since one that is cut short may leave things outside.
        let (is_watched, learns) = (self.sandbox.protection.has_watcher, matches!(outside, Outside::Learn));
        let may_write_copy = is_alone || learns || !is_watched;
        let mut ran = self.with_worker(|worker| {
            let temp = worker.temp.0.clone();
            let access = Access { temp: &temp, may_write_copy, builds: false, forks: false, outside };
            let forked = may_fork.then(|| worker.fork(test, orders, &self.sandbox, &access, self.resets.load(SeqCst)));
            forked.transpose()?.flatten().map_or_else(|| worker.run(test, orders, &self.sandbox, &access), Ok)
        })?;
        // What one test may write, any other may read.
        ran.writes.meets_others |= !is_watched || !self.sandbox.allowed.is_empty();
        if !is_watched && (shares || ran.end != End::Passed) {
            ran.writes.in_copy = self.copy.has_changed();
        }
        if ran.writes.in_copy && may_write_copy {
            self.is_dirty.store(true, SeqCst);
            if learns {
                self.copy.adopt_caches();
            }
        }
        // It may have seen what another wrote.
        ran.writes.in_copy |= !is_alone && self.is_dirty.load(SeqCst);
        Ok(ran)
    }

    fn command(&self, command: Command, limits: Limits, outside: Outside) -> Result<Output> {
        self.is_dirty.store(true, SeqCst);
        self.with_worker(|worker| self.sandbox.cargo(command, limits, &worker.temp.0, outside))
    }

    fn converse(&self, mut command: Command) -> Result<Conversation> {
        command.current_dir(&self.scratch.0);
        Conversation::start(self.for_generated_calls(command)?)
    }

    fn confined(&self, command: Command, input: &[u8], limits: Limits) -> Result<Output> {
        crate::system::output_for(self.for_generated_calls(command)?, input, limits)
    }

    fn reset_files(&self) -> Result<()> {
        if self.is_dirty.swap(false, SeqCst) && self.copy.restore()? {
            self.resets.fetch_add(1, SeqCst);
        }
        Ok(())
    }
}
