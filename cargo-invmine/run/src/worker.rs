//! Runs one test at a time, with a slot of memory that the test's runtime shares.

use super::{Orders, Ran, secrets};
use anyhow::{Result, ensure};
use invmine_compile::Test;
use invmine_model::{Case, End, Refusal, was_read};
use invmine_runtime::switch::slot::{ANY_FILE, Slot, variable_bits};
use invmine_store::{SlotFile, Traces, program_runs};
use invmine_system::{Access, Finished, Forks, NULL_DEVICE, Process, Sandbox, Waiting};
use invmine_system::{TEMP_VARIABLES, TempFolder, empty_folder, tail, used_up_cpu};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::{fs::File, io::Seek, path::Path, path::PathBuf, process::Command, time::SystemTime};

/// The end of a test's output holds its panic.
const OUTPUT_BYTES: u64 = 64 << 10;
/// So many binaries wait for each worker. Each holds two threads and a few descriptors.
const WAITING_BINARIES: usize = 8;

/// What one run has to itself.
pub struct Worker {
    slot: SlotFile,
    pub temp: TempFolder,
    null: File,
    /// Where forks print, if that is wanted.
    log: File,
    /// The one used last comes last. `None` for a binary that cannot be forked.
    waiting: Vec<(Image, Option<Forks>)>,
    most_waiting: usize,
}

/// Where one run takes place.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub sandbox: &'a Sandbox,
    pub access: &'a Access<'a>,
    pub waiting: &'a Waiting,
}

/// What all forks of one process have in common.
#[derive(PartialEq)]
struct Image {
    program: PathBuf,
    arguments: Vec<std::ffi::OsString>,
    stack_bytes: u64,
    prints: bool,
    /// A run that changes the copy may replace the folder that the process stands in.
    resets: usize,
    built: Option<SystemTime>,
}

impl Worker {
    /// One that `is_spare` stands in for a worker whose run is idle. There may be many of those.
    pub fn new(slot: SlotFile, is_spare: bool) -> Result<Self> {
        let most_waiting = if is_spare { 1 } else { WAITING_BINARIES };
        let (temp, null) = (TempFolder::new()?, File::options().write(true).open(NULL_DEVICE)?);
        Ok(Self { log: tempfile::tempfile_in(&temp.0)?, slot, temp, null, waiting: Vec::new(), most_waiting })
    }

    fn trace_folder(&self) -> PathBuf {
        self.slot.path.with_extension("traces")
    }

    fn give(&self, orders: &Orders) -> Result<()> {
        if orders.trace || orders.describes.is_some() {
            empty_folder(&self.trace_folder())?;
        }
        let (slot, header) = (&self.slot, self.slot.header());
        let site = orders.switch.map(|switch| switch.site);
        let settings = [
            (&header.supervisor, std::process::id().into()),
            (&header.active_site, site.map_or(Slot::NO_SITE, |site| self.slot.numbering.sites.of[site].into())),
            (&header.alternative, orders.switch.map_or(0, |switch| switch.alternative as u64)),
            (&header.only_hit, orders.only_hit.unwrap_or(0)),
            (&header.observe, orders.observe.into()),
            (&header.budget, orders.budget.unwrap_or(u64::MAX)),
            (&header.patient, orders.patient.into()),
            (&header.may_spin, orders.may_spin.into()),
            (&header.cpu_seconds, orders.cpu_seconds.unwrap_or(0)),
            (&header.serves, 0),
            (&header.is_read, orders.keeps_output().into()),
            (&header.evaluates, orders.evaluates.into()),
            (&header.trace, orders.trace.into()),
            (&header.describes, orders.describes.map_or(0, |circle| circle as u64)),
            (&header.eager, orders.eager.into()),
            (&header.unthinned_line, orders.unthinned_line.into()),
            (&header.forbids_io, orders.forbids_io.into()),
            (&header.stack_bytes, orders.stack_bytes),
        ];
        let results = [&header.steps, &header.processes, &header.exhausted, &header.had_no_io, &header.trace_failed];
        for (word, value) in settings
            .into_iter()
            .chain(results.into_iter().chain(&header.variables).chain(&header.found.0).map(|result| (result, 0)))
        {
            word.store(value, Relaxed);
        }
        let active = site.map(|site| self.slot.site(site));
        for site in slot.sites().iter().take_while(|_| orders.observe).chain(active) {
            site.clear();
        }
        for reached in slot.blocks() {
            reached.store(0, Relaxed);
        }
        Ok(())
    }

    fn command(&self, test: &Test, orders: &Orders, case: &Case) -> Command {
        let mut command = match case {
            Case::Function(path) => test.command(&["--exact", path, "--test-threads=1"]),
            Case::AllFunctions if !test.is_parallel => test.command(&["--test-threads=1"]),
            Case::AllFunctions | Case::AllBinaries | Case::OwnHarness | Case::Doctest { .. } => test.command(&[]),
        };
        command.env("INVMINE_SLOT", &self.slot.path).envs(TEMP_VARIABLES.map(|name| (name, &self.temp.0)));
        if orders.describes.is_some() {
            command.env("RUST_TEST_NOCAPTURE", "1");
        }
        command.env("RUST_MIN_STACK", orders.stack_bytes.to_string());
        command
    }

    /// How the test ended, from how its process did.
    fn ending(&self, test: &Test, finished: Finished) -> Finished {
        let end = match finished.end {
            end if end.ran_out() => end,
            _ if finished.status.is_some_and(used_up_cpu) => End::OutOfTime,
            _ if self.slot.header().exhausted.load(Relaxed) != 0 => End::OutOfSteps,
            end if (end == End::Passed) != test.should_panic => End::Passed,
            _ => End::Failed,
        };
        Finished { end, ..finished }
    }

    pub fn run(&self, test: &Test, orders: &Orders, Setting { sandbox, access, waiting }: Setting) -> Result<Ran> {
        let log = (orders.keeps_output() || sandbox.hides_refusals(access.outside))
            .then(|| tempfile::tempfile_in(&self.temp.0))
            .transpose()?;
        let (mut whole, group) = (Finished::default(), &self.slot.header().group);
        self.give(orders)?;
        for part in if test.parts.is_empty() { std::slice::from_ref(test) } else { &test.parts } {
            if whole.end == End::Passed {
                let (command, log) = (self.command(part, orders, &part.name.case), log.as_ref().unwrap_or(&self.null));
                let mut process = Process::new(command, [log.try_clone()?, log.try_clone()?], orders.limits);
                process.waiting = waiting.clone();
                group.store(Slot::STARTING, SeqCst);
                let finished = sandbox.run(process, access, |id| group.store(id.into(), SeqCst));
                group.store(0, SeqCst);
                whole.add(self.ending(part, finished?));
            }
        }
        let mut ran = self.collect(whole, orders, log)?;
        if sandbox.shows_refusal(access.outside, ran.end, &ran.output) {
            ran.effects.refused.get_or_insert(Refusal::Unseen);
        }
        self.without_secrets(test, orders, ran, sandbox.protection.is_supervised())
    }

    /// Runs a test in a fork of its binary. `None` if it takes a plain start.
    pub fn fork(
        &mut self,
        test: &Test,
        orders: &Orders,
        Setting { sandbox, access, waiting }: Setting,
        resets: usize,
    ) -> Result<Option<Ran>> {
        let prints = orders.keeps_output();
        let Some(path) = test.name.function().filter(|_| orders.switch.is_some()) else {
            return Ok(None);
        };
        let (program, arguments) = (test.launch.program.clone(), test.launch.arguments.clone());
        let binary = arguments.last().map_or(&*program, Path::new);
        let built = binary.metadata().and_then(|file| file.modified()).ok();
        let image = Image { program, arguments, stack_bytes: orders.stack_bytes, prints, resets, built };
        let header = self.slot.header();
        let forks = match self.waiting.iter().position(|(other, _)| *other == image) {
            Some(index) => self.waiting.remove(index).1,
            None => {
                self.waiting.drain(..self.waiting.len().saturating_sub(self.most_waiting - 1));
                self.give(&Orders { budget: None, trace: false, ..*orders })?;
                header.serves.store(1, Relaxed);
                // A binary that does not wait must run no test.
                let command = self.command(test, orders, &Case::none());
                Forks::start(
                    command,
                    if prints { &self.log } else { &self.null },
                    sandbox,
                    access.temp,
                    access.may_write_copy,
                )?
            }
        };
        self.give(orders)?;
        if prints {
            self.log.set_len(0).and_then(|()| self.log.rewind())?;
        }
        let finished = forks.as_ref().map(|forks| forks.run(path, orders.limits, waiting, &header.group));
        if let Some(None) = finished {
            drop(forks);
            return empty_folder(access.temp).map(|()| None);
        }
        self.waiting.push((image, forks));
        let log = prints.then(|| self.log.try_clone()).transpose()?;
        let Some(finished) = finished.flatten() else { return Ok(None) };
        let ran = self.collect(self.ending(test, finished), orders, log)?;
        // Only a sandbox of its own tells which files a run reads.
        if orders.shows_values() && was_read(&ran.reach.variables, ANY_FILE.as_bytes()) {
            return empty_folder(access.temp).map(|()| None);
        }
        self.without_secrets(test, orders, ran, false).map(Some)
    }

    fn without_secrets(&self, test: &Test, orders: &Orders, mut ran: Ran, watched: bool) -> Result<Ran> {
        if orders.shows_values() {
            ran.secret = secrets::find(test, &ran, &self.slot.header().found, watched);
            if secrets::may_read_unseen(test, &ran) {
                ran.reach.variables.extend(variable_bits(ANY_FILE.as_bytes()));
            }
        }
        if orders.redact || ran.secret.is_some() {
            secrets::redact(&mut ran)?;
        }
        Ok(ran)
    }

    fn collect(&self, finished: Finished, orders: &Orders, log: Option<File>) -> Result<Ran> {
        let (header, trace_folder) = (self.slot.header(), self.trace_folder());
        let Finished { end, elapsed, asleep, peak_memory, effects, .. } = finished;
        let is_traced = header.trace_failed.load(Relaxed) == 0 || orders.forbids_io;
        ensure!(is_traced, "cannot write a trace in {}; is the disk full?", trace_folder.display());

        let traces = if orders.trace { Traces::in_folder(&trace_folder)? } else { Traces::default() };
        let program_runs = if orders.trace { program_runs::take(&trace_folder)? } else { Vec::new() };
        let active = orders.switch.map(|switch| switch.site);
        let (steps, had_no_io) = (header.steps.load(Relaxed), header.had_no_io.load(Relaxed) != 0);
        let reach = self.slot.reach((!orders.observe).then_some(active.as_slice()));
        let output = log.map(|log| tail(log, OUTPUT_BYTES)).transpose()?.unwrap_or_default();
        let traces = traces.set_aside(&trace_folder.with_file_name(""), active.is_some())?;
        let processes = header.processes.load(Relaxed);
        let described =
            if orders.describes.is_some() { (self.take_logs()?, output.clone()) } else { Default::default() };
        Ok(Ran {
            end,
            steps,
            processes,
            elapsed,
            asleep,
            peak_memory,
            had_no_io,
            reach,
            output,
            traces,
            effects,
            program_runs,
            described,
            secret: None,
        })
    }

    fn take_logs(&self) -> Result<Vec<Vec<u8>>> {
        let mut paths = Vec::from_iter(std::fs::read_dir(self.trace_folder())?.flatten().map(|entry| entry.path()));
        paths.sort();
        let logs = paths.iter().map(std::fs::read).collect::<Result<_, _>>()?;
        empty_folder(&self.trace_folder()).map(|()| logs)
    }
}
