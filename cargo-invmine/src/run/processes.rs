//! The real launcher: one process for each run, with a slot of memory that its runtime shares.

use super::{Launcher, Orders, Ran};
use crate::build::Test;
use crate::model::{Case, End, Program};
use crate::source::{Project, WorkingCopy};
use crate::store::{SLOTS_FOLDER, SlotFile, Traces};
use crate::system::{self, Finished, Limits, Output, empty_folder, locked, run_process, tail};
use anyhow::{Context, Result, ensure};
use invmine_runtime::switch::slot::Slot;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};

/// The end of a test's output holds its panic.
const OUTPUT_BYTES: u64 = 64 << 10;

pub struct ProcessLauncher {
    copy: Arc<WorkingCopy>,
    workers: usize,
    idle: Mutex<Vec<Worker>>,
}

/// What one run has to itself.
struct Worker {
    slot: SlotFile,
    temp: tempfile::TempDir,
}

impl ProcessLauncher {
    pub fn new(project: &Project, program: &Program, copy: Arc<WorkingCopy>, workers: usize) -> Result<Self> {
        empty_folder(&project.output_folder.join(SLOTS_FOLDER))?;
        let mut idle = Vec::new();
        for index in 0..workers {
            let temp = tempfile::tempdir().context("cannot create a temporary folder")?;
            idle.push(Worker { slot: SlotFile::create(project, program, &index.to_string())?, temp });
        }
        Ok(Self { copy, workers, idle: idle.into() })
    }
}

impl Launcher for ProcessLauncher {
    fn workers(&self) -> usize {
        self.workers
    }

    fn test(&self, test: &Test, orders: &Orders) -> Result<Ran> {
        let worker = locked(&self.idle).pop().context("more tests were started than there are workers")?;
        let ran = worker.run(test, orders);
        locked(&self.idle).push(worker);
        ran
    }

    fn command(&self, command: Command, limits: Limits) -> Result<Output> {
        system::output(command, limits)
    }

    fn reset_files(&self) -> Result<bool> {
        self.copy.restore()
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
        for (word, value) in settings.into_iter().chain(results.map(|result| (result, 0))) {
            word.store(value, Relaxed);
        }
        let active = orders.switch.map(|switch| &slot.sites[switch.site.index()]);
        for site in slot.sites.iter().take_while(|_| orders.observe).chain(active) {
            site.clear();
        }
        for reached in slot.blocks {
            reached.store(0, Relaxed);
        }
        header.group.store(Slot::STARTING, SeqCst);
    }

    fn run(&self, test: &Test, orders: &Orders) -> Result<Ran> {
        let (header, trace_folder) = (self.slot.memory.header(), self.slot.path.with_extension("traces"));
        if orders.trace {
            empty_if_used(&trace_folder)?;
        }
        // A test may have left a folder there that we are not allowed to empty.
        let _ = empty_if_used(self.temp.path());
        let log = (orders.observe || orders.output).then(tempfile::tempfile).transpose()?;
        let sink = || log.as_ref().map_or(Ok(Stdio::null()), |log| log.try_clone().map(Stdio::from));
        let mut command = match &test.name.case {
            Case::Function(path) => test.launch.command(&["--exact", path, "--test-threads=1"]),
            Case::AllFunctions => test.launch.command(&["--test-threads=1"]),
            Case::OwnHarness | Case::Doctest { .. } => test.launch.command(&[]),
        };
        command.env("INVMINE_SLOT", &self.slot.path).envs(["TMPDIR", "TMP", "TEMP"].map(|it| (it, self.temp.path())));
        command.env("RUST_MIN_STACK", orders.stack_bytes.to_string()).stdout(sink()?).stderr(sink()?);

        self.give(orders);
        let finished = run_process(command, orders.limits, |group| header.group.store(group.into(), SeqCst));
        header.group.store(0, SeqCst);
        let Finished { end, elapsed, peak_memory } = finished?;
        let is_traced = header.trace_failed.load(Relaxed) == 0 || orders.seal;
        ensure!(is_traced, "cannot write a trace in {}; is the disk full?", trace_folder.display());

        let traces = if orders.trace { Traces::in_folder(&trace_folder)? } else { Traces::default() };
        let active = orders.switch.map(|switch| switch.site);
        let end = match end {
            _ if end.ran_out() => end,
            _ if header.exhausted.load(Relaxed) != 0 => End::OutOfSteps,
            _ if (end == End::Passed) != test.should_panic => End::Passed,
            _ => End::Failed,
        };
        let (steps, sealed) = (header.steps.load(Relaxed), header.sealed.load(Relaxed) != 0);
        let reach = self.slot.reach((!orders.observe).then_some(active.as_slice()));
        let output = log.map(|log| tail(log, OUTPUT_BYTES)).transpose()?.unwrap_or_default();
        let traces = traces.set_aside(&trace_folder.with_file_name(""), active.is_some())?;
        Ok(Ran { end, steps, elapsed, peak_memory, sealed, reach, output, traces })
    }
}
