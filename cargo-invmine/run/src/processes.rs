//! The real launcher: a process for each run, in the sandbox.

use super::worker::{Setting, Worker};
use super::{Launcher, Orders, Ran, Rights};
use anyhow::Result;
use invmine_compile::{SandboxSettings, Test};
use invmine_model::{End, Numbering, Program};
use invmine_source::{Project, WorkingCopy};
use invmine_store::{SLOTS_FOLDER, SlotFile};
use invmine_system::{Access, Added, Conversation, Cores, Limits, Output, Outside, Protection, Runs, Sandbox, Waiting};
use invmine_system::{TEMP_VARIABLES, describes_the_build, empty_folder, locked};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{ffi::OsStr, path::Path, process::Command, time::Duration};

pub struct ProcessLauncher {
    copy: Arc<WorkingCopy>,
    sandbox: Sandbox,
    workers: usize,
    cores: Arc<Cores>,
    project: Project,
    numbering: Arc<Numbering>,
    /// Those that no run uses, and how many were ever made.
    free: Mutex<Vec<Worker>>,
    made: AtomicUsize,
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
        sandbox_settings: &SandboxSettings,
        workers: usize,
    ) -> Result<Self> {
        empty_folder(&project.output_folder.join(SLOTS_FOLDER))?;
        Ok(Self {
            sandbox: sandbox_settings.around(project, &copy),
            copy,
            workers,
            cores: Cores::new(workers),
            project: project.clone(),
            numbering: Numbering::spaced(program).into(),
            free: Mutex::default(),
            made: 0.into(),
            is_dirty: false.into(),
            resets: 0.into(),
        })
    }

    /// They see the same few variables for every user.
    fn for_generated_calls(&self, mut command: Command) -> Command {
        // With no sandbox they may run behind a runner, which must be found.
        let is_for_runner = |name: &OsStr| {
            self.sandbox.protection == Protection::Off
                && ["PATH", "HOME", "SystemRoot"].iter().any(|it| name.eq_ignore_ascii_case(it))
        };
        let set = Vec::from_iter(command.get_envs().map(|(name, _)| name.to_owned()));
        for name in set.into_iter().chain(std::env::vars_os().map(|(name, _)| name)) {
            if !describes_the_build(&name) && !is_for_runner(&name) {
                command.env_remove(name);
            }
        }
        command.env("INVMINE_SLOT", "");
        command
    }

    fn new_worker(&self) -> Result<Worker> {
        let number = self.made.fetch_add(1, SeqCst);
        let slot = SlotFile::create(&self.project, self.numbering.clone(), &number.to_string())?;
        Worker::new(slot, number >= self.workers)
    }

    fn with_worker<T>(&self, job: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
        let free = locked(&self.free).pop();
        let mut worker = free.map_or_else(|| self.new_worker(), Ok)?;
        let done = empty_folder(&worker.temp.0).and_then(|()| job(&mut worker));
        locked(&self.free).push(worker);
        done
    }
}

impl Launcher for ProcessLauncher {
    fn workers(&self) -> usize {
        self.workers
    }

    fn idle_runs(&self) -> usize {
        self.cores.idle_runs()
    }

    fn protection(&self) -> Protection {
        self.sandbox.protection
    }

    fn test(
        &self,
        test: &Test,
        orders: &Orders,
        Rights { is_alone, does_io, may_fork, may_overlap, has_own_network, outside }: Rights,
    ) -> Result<Ran> {
        // With no supervisor a refusal would go unseen, so the write is let through and looked for afterwards.
        let is_watched = self.sandbox.protection.is_supervised();
        // So is that of an original, since one that is cut short may leave things where the user allows.
        let may_write_copy = is_alone || orders.is_original || !is_watched;
        let leaves_nothing = self.sandbox.allowed.is_empty() && !self.sandbox.allows_network;
        let may_fork = may_fork && !self.sandbox.hides_refusals(outside);
        let free_sleep = if may_overlap { orders.free_sleep } else { Duration::ZERO };
        let waiting =
            &Waiting { core: Some(self.cores.take()), may_overlap, deadlock_after: orders.deadlock_after, free_sleep };
        let mut ran = self.with_worker(|worker| {
            let (temp, added) = (worker.temp.0.clone(), Added::default());
            let access = Access {
                may_write_copy,
                // An original is then run again outside, and a mutant may get on without what it was refused.
                ends_at_refusal: orders.is_original && leaves_nothing && matches!(outside, Outside::Shut(_)),
                watches_reads: orders.shows_values(),
                has_own_network: has_own_network && !self.sandbox.allows_network,
                ..Access::new(Runs::Test, &temp, outside, &added)
            };
            let setting = Setting { sandbox: &self.sandbox, access: &access, waiting };
            let forked = may_fork.then(|| worker.fork(test, orders, setting, self.resets.load(SeqCst)));
            forked.transpose()?.flatten().map_or_else(|| worker.run(test, orders, setting), Ok)
        })?;
        // What one test may write, any other may read.
        ran.effects.meets_others |= !is_watched || !self.sandbox.allowed.is_empty();
        if !is_watched && (does_io || ran.end != End::Passed) {
            ran.effects.in_copy = self.copy.has_changed();
        }
        if ran.effects.in_copy && may_write_copy {
            self.is_dirty.store(true, SeqCst);
            if orders.is_original {
                self.copy.adopt_caches();
            }
        }
        // It may have seen what another wrote.
        ran.effects.in_copy |= !is_alone && self.is_dirty.load(SeqCst);
        Ok(ran)
    }

    fn command(&self, command: Command, limits: Limits, outside: Outside) -> Result<Output> {
        self.is_dirty.store(true, SeqCst);
        self.with_worker(|worker| self.sandbox.cargo(command, limits, &worker.temp.0, outside))
    }

    fn converse(&self, command: Command) -> Result<Conversation> {
        Conversation::start(self.for_generated_calls(command), &self.sandbox)
    }

    fn confined(&self, command: Command, input: &[u8], limits: Limits, temp: &Path) -> Result<Output> {
        let mut command = self.for_generated_calls(command);
        command.envs(TEMP_VARIABLES.map(|name| (name, temp)));
        self.sandbox.generated(command, input, limits, temp)
    }

    fn reset_files(&self) -> Result<()> {
        if self.is_dirty.swap(false, SeqCst) && self.copy.restore()? {
            self.resets.fetch_add(1, SeqCst);
        }
        Ok(())
    }
}
