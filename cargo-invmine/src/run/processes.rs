//! The real launcher: one process for each run, with a slot of memory that its runtime shares.

use super::{Launcher, Orders, Ran, Rights};
use crate::build::{Fence, Test};
use crate::model::{Case, End, Program};
use crate::source::{Project, WorkingCopy};
use crate::store::{SLOTS_FOLDER, SlotFile, Traces};
use crate::system::{
    Access, Conversation, Finished, Limits, NULL_DEVICE, Output, Outside, Process, Protection, Sandbox,
};
use crate::system::{TEMP_VARIABLES, TempFolder, empty_folder, locked, tail};
use anyhow::{Context, Result, ensure};
use invmine_runtime::switch::slot::Slot;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{fs::File, path::Path, process::Command};

/// The end of a test's output holds its panic.
const OUTPUT_BYTES: u64 = 64 << 10;

pub struct ProcessLauncher {
    copy: Arc<WorkingCopy>,
    sandbox: Sandbox,
    /// Where generated calls run.
    scratch: TempFolder,
    workers: usize,
    idle: Mutex<Vec<Worker>>,
    /// Whether the copy may differ from how a run should find it.
    is_dirty: AtomicBool,
}

/// What one run has to itself.
struct Worker {
    slot: SlotFile,
    temp: TempFolder,
    null: File,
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
        let mut idle = Vec::new();
        for index in 0..workers {
            let (temp, null) = (TempFolder::new()?, File::options().write(true).open(NULL_DEVICE)?);
            idle.push(Worker { slot: SlotFile::create(project, program, &index.to_string())?, temp, null });
        }
        Ok(Self {
            sandbox: fence.around(project, &copy),
            copy,
            scratch: TempFolder::new()?,
            workers,
            idle: idle.into(),
            is_dirty: false.into(),
        })
    }

    fn for_generated_calls(&self, mut command: Command) -> Result<Command> {
        command.env("INVMINE_SLOT", "").envs(TEMP_VARIABLES.map(|name| (name, &self.scratch.0)));
        self.sandbox.confined(command)
    }

    fn with_worker<T>(&self, job: impl FnOnce(&Worker) -> Result<T>) -> Result<T> {
        let worker = locked(&self.idle).pop().context("more tests were started than there are workers")?;
        let done = empty_if_used(&worker.temp.0).and_then(|()| job(&worker));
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

    fn test(&self, test: &Test, orders: &Orders, Rights { is_alone, shares, outside }: Rights) -> Result<Ran> {
        // With no watcher a refusal would go unseen, so the write is let through and looked for afterwards.
        // So is that of a run that learns, since one that is cut short may leave things outside.
        let (is_watched, learns) = (self.sandbox.protection.has_watcher, matches!(outside, Outside::Learn));
        let may_write_copy = is_alone || learns || !is_watched;
        let mut ran = self.with_worker(|worker| {
            let access = Access { temp: &worker.temp.0, may_write_copy, builds: false, outside };
            worker.run(test, orders, &self.sandbox, &access)
        })?;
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
        if self.is_dirty.swap(false, SeqCst) { self.copy.restore().map(drop) } else { Ok(()) }
    }
}

fn empty_if_used(folder: &Path) -> Result<()> {
    let is_empty = std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    if is_empty { Ok(()) } else { empty_folder(folder) }
}

impl Worker {
    fn give(&self, orders: &Orders) {
        let (slot, header) = (self.slot.memory, self.slot.memory.header());
        let settings = [
            (&header.supervisor, std::process::id().into()),
            (&header.active_site, orders.switch.map_or(Slot::NO_SITE, |switch| switch.site.raw().into())),
            (&header.alternative, orders.switch.map_or(0, |switch| switch.alternative as u64)),
            (&header.observe, orders.observe.into()),
            (&header.budget, orders.budget.unwrap_or(u64::MAX)),
            (&header.patient, orders.patient.into()),
            (&header.trace, orders.trace.into()),
            (&header.eager, orders.eager.into()),
            (&header.unthinned_line, orders.unthinned_line.into()),
            (&header.seal, orders.seal.into()),
            (&header.stack_bytes, orders.stack_bytes),
        ];
        let results = [&header.steps, &header.processes, &header.exhausted, &header.sealed, &header.trace_failed];
        for (word, value) in
            settings.into_iter().chain(results.into_iter().chain(&header.variables).map(|result| (result, 0)))
        {
            word.store(value, Relaxed);
        }
        let active = orders.switch.map(|switch| &slot.sites[switch.site.index()]);
        for site in slot.sites.iter().take_while(|_| orders.observe).chain(active) {
            site.clear();
        }
        for reached in slot.blocks {
            reached.store(0, Relaxed);
        }
    }

    /// Starts one process, and tells how its test ended.
    fn start(&self, test: &Test, orders: &Orders, log: &File, sandbox: &Sandbox, access: &Access) -> Result<Finished> {
        let mut command = match &test.name.case {
            Case::Function(path) => test.launch.command(&["--exact", path, "--test-threads=1"]),
            Case::AllFunctions => test.launch.command(&["--test-threads=1"]),
            Case::AllBinaries | Case::OwnHarness | Case::Doctest { .. } => test.launch.command(&[]),
        };
        command.env("INVMINE_SLOT", &self.slot.path).envs(TEMP_VARIABLES.map(|name| (name, &self.temp.0)));
        command.env("RUST_MIN_STACK", orders.stack_bytes.to_string());
        let (header, process) =
            (self.slot.memory.header(), Process::new(command, [log.try_clone()?, log.try_clone()?], orders.limits));
        header.group.store(Slot::STARTING, SeqCst);
        let finished = sandbox.run(process, access, |group| header.group.store(group.into(), SeqCst));
        header.group.store(0, SeqCst);
        let finished = finished?;
        let end = match finished.end {
            end if end.ran_out() => end,
            _ if header.exhausted.load(Relaxed) != 0 => End::OutOfSteps,
            end if (end == End::Passed) != test.should_panic => End::Passed,
            _ => End::Failed,
        };
        Ok(Finished { end, ..finished })
    }

    fn run(&self, test: &Test, orders: &Orders, sandbox: &Sandbox, access: &Access) -> Result<Ran> {
        let (header, trace_folder) = (self.slot.memory.header(), self.slot.path.with_extension("traces"));
        if orders.trace {
            empty_if_used(&trace_folder)?;
        }
        let log = (orders.observe || orders.output).then(|| tempfile::tempfile_in(&self.temp.0)).transpose()?;
        self.give(orders);
        let mut whole = Finished::default();
        for part in if test.parts.is_empty() { std::slice::from_ref(test) } else { &test.parts } {
            if whole.end == End::Passed {
                whole.add(self.start(part, orders, log.as_ref().unwrap_or(&self.null), sandbox, access)?);
            }
        }
        let Finished { end, elapsed, peak_memory, writes, .. } = whole;
        let is_traced = header.trace_failed.load(Relaxed) == 0 || orders.seal;
        ensure!(is_traced, "cannot write a trace in {}; is the disk full?", trace_folder.display());

        let traces = if orders.trace { Traces::in_folder(&trace_folder)? } else { Traces::default() };
        let active = orders.switch.map(|switch| switch.site);
        let (steps, sealed) = (header.steps.load(Relaxed), header.sealed.load(Relaxed) != 0);
        let reach = self.slot.reach((!orders.observe).then_some(active.as_slice()));
        let output = log.map(|log| tail(log, OUTPUT_BYTES)).transpose()?.unwrap_or_default();
        let traces = traces.set_aside(&trace_folder.with_file_name(""), active.is_some())?;
        Ok(Ran { end, steps, elapsed, peak_memory, sealed, reach, output, traces, writes })
    }
}
