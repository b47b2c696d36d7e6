//! Runs one test in one process, through a slot of memory shared with its runtime.

use crate::build::suite::{Test, TestKind};
use crate::mutate::{BlockId, Program, SiteId};
use crate::process::{self, Ending, Limits};
use crate::store::{self, traces::Traces};
use crate::system::locked;
use anyhow::{Context, Result, ensure};
use invmine_runtime::switch::slot::{SiteRecord, Slot};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

pub const SLOTS_FOLDER: &str = "slots";
const OUTPUT_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, Default)]
pub struct Orders {
    /// The site, and which of its alternatives to run.
    pub switch: Option<(SiteId, usize)>,
    /// Record every site and block, and keep the test's output.
    pub observe: bool,
    /// Keep the test's output, even if it is not observed.
    pub output: bool,
    pub trace: bool,
    /// Write the trace at once, so that a crash loses none of it.
    pub eager: bool,
    pub unthinned_line: u32,
    /// Let the test open no file or socket.
    pub seal: bool,
    pub budget: Option<u64>,
    /// Let a background thread run out of steps without ending the test.
    pub patient: bool,
    pub limits: Limits,
    pub stack_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Passed,
    Failed,
    OutOfSteps,
    OutOfTime,
    OutOfMemory,
}

/// What one run saw at a site.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SiteView {
    pub hits: u64,
    pub differing: u64,
    pub flags: u64,
    pub digest: u64,
    /// The least and greatest of the left operand, then of the right.
    pub ranges: Option<[f64; 4]>,
}

impl SiteView {
    fn of(record: &SiteRecord) -> Self {
        let flags = record.flags.load(Relaxed);
        Self {
            hits: record.hits.load(Relaxed),
            differing: record.differing.load(Relaxed),
            flags,
            digest: record.digest.load(Relaxed),
            ranges: (flags & SiteRecord::HAS_RANGES != 0)
                .then(|| record.ranges.each_ref().map(|bits| f64::from_bits(bits.load(Relaxed)))),
        }
    }

    /// Whether every evaluation was watched.
    pub fn is_complete(&self) -> bool {
        self.hits <= SiteRecord::WATCHED_HITS
    }

    /// Adds another run's view, to cover all that either saw.
    pub fn widen(&mut self, other: &Self) {
        self.hits = self.hits.max(other.hits);
        self.differing |= other.differing;
        self.flags |= other.flags;
        self.ranges = match (self.ranges, other.ranges) {
            (Some(a), Some(b)) => Some([a[0].min(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].max(b[3])]),
            (a, b) => a.or(b),
        };
    }
}

/// The code that was run.
#[derive(Clone, Default)]
pub struct Reach {
    pub sites: BTreeMap<SiteId, SiteView>,
    pub blocks: BTreeSet<BlockId>,
}

impl Reach {
    pub fn of(slot: Slot) -> Self {
        let sites = slot.sites.iter().enumerate().filter(|(_, record)| record.hits.load(Relaxed) > 0);
        let blocks = slot.blocks.iter().enumerate().filter(|(_, reached)| reached.load(Relaxed) != 0);
        Self {
            sites: sites.map(|(id, record)| (id, SiteView::of(record))).collect(),
            blocks: blocks.map(|(id, _)| id).collect(),
        }
    }

    pub fn widen(&mut self, other: &Self) {
        self.blocks.extend(&other.blocks);
        other.sites.iter().for_each(|(&site, view)| self.sites.entry(site).or_default().widen(view));
    }

    /// Ranges are left out, because a NaN is not equal to itself.
    pub fn is_same(&self, other: &Self) -> bool {
        let key = |(site, view): (&SiteId, &SiteView)| (*site, view.hits, view.differing, view.digest);
        self.blocks == other.blocks && self.sites.iter().map(key).eq(other.sites.iter().map(key))
    }
}

pub struct Ran {
    pub end: End,
    pub steps: u64,
    pub elapsed: Duration,
    pub peak_memory: u64,
    /// Whether the order to seal took effect.
    pub sealed: bool,
    /// Everything if it was observed; otherwise the active site alone.
    pub reach: Reach,
    pub output: String,
    /// Valid until the worker's next run.
    pub traces: Traces,
}

pub struct Worker {
    slot: Slot,
    path: PathBuf,
    temp: tempfile::TempDir,
}

fn create_slot(path: &Path, program: &Program) -> Result<Slot> {
    // Written out in full, so that a full disk shows here and not as a crash in a test.
    store::write_atomically(path, &Slot::blank(program.sites.len(), program.blocks.len()))?;
    path.to_str().and_then(Slot::open).with_context(|| format!("cannot map {} into memory", path.display()))
}

fn empty_if_used(folder: &Path) -> Result<()> {
    if std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) {
        Ok(())
    } else {
        store::empty_folder(folder)
    }
}

impl Worker {
    fn give(&self, orders: &Orders) {
        let (header, (site, alternative)) = (self.slot.header(), orders.switch.unzip());
        let settings = [
            (&header.supervisor, std::process::id().into()),
            (&header.active_site, site.map_or(Slot::NO_SITE, |site| site as u64)),
            (&header.alternative, alternative.unwrap_or(0) as u64),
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
        settings
            .into_iter()
            .chain(results.map(|result| (result, 0)))
            .for_each(|(word, value)| word.store(value, Relaxed));
        if orders.observe {
            self.slot.sites.iter().for_each(SiteRecord::clear);
            self.slot.blocks.iter().for_each(|reached| reached.store(0, Relaxed));
        }
        site.into_iter().for_each(|site| self.slot.sites[site].clear());
        header.group.store(Slot::STARTING, SeqCst);
    }

    /// Keeps the traces of a run until those of the same test are kept again.
    pub fn keep(&self, test: usize, traces: Traces) -> Result<Traces> {
        let folder = self.path.with_extension("kept");
        std::fs::create_dir_all(&folder)?;
        traces.keep(&folder, &test.to_string())
    }

    /// The blocks that any run has entered since the last call.
    pub fn take_entered(&self) -> Vec<BlockId> {
        let entered = self.slot.blocks.iter().enumerate().filter(|(_, reached)| reached.load(Relaxed) != 0);
        entered.inspect(|(_, reached)| reached.store(0, Relaxed)).map(|(id, _)| id).collect()
    }

    pub fn restore_entered(&self, blocks: &[BlockId]) {
        blocks.iter().for_each(|&block| self.slot.blocks[block].store(1, Relaxed));
    }

    pub fn run(&self, test: &Test, orders: &Orders) -> Result<Ran> {
        let (header, trace_folder) = (self.slot.header(), self.path.with_extension("traces"));
        if orders.trace {
            empty_if_used(&trace_folder)?;
        }
        // A test may have left a folder there that we are not allowed to empty.
        let _ = empty_if_used(self.temp.path());
        let log = (orders.observe || orders.output).then(tempfile::tempfile).transpose()?;
        let sink = || log.as_ref().map_or(Ok(Stdio::null()), |log| log.try_clone().map(Stdio::from));
        let mut command = test.command();
        command.env("INVMINE_SLOT", &self.path).envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, self.temp.path())));
        command.env("RUST_MIN_STACK", orders.stack_bytes.to_string()).stdout(sink()?).stderr(sink()?);

        self.give(orders);
        let finished = process::run(&mut command, orders.limits, |group| header.group.store(group.into(), SeqCst));
        header.group.store(0, SeqCst);
        let finished = finished?;
        let is_traced = header.trace_failed.load(Relaxed) == 0 || orders.seal;
        ensure!(is_traced, "cannot write a trace in {}; is the disk full?", trace_folder.display());

        let should_panic = test.kind == TestKind::Doctest { should_panic: true };
        let end = match finished.ending {
            Ending::OutOfMemory => End::OutOfMemory,
            Ending::OutOfTime => End::OutOfTime,
            _ if header.exhausted.load(Relaxed) != 0 => End::OutOfSteps,
            _ if finished.succeeded() != should_panic => End::Passed,
            _ => End::Failed,
        };
        let active =
            || orders.switch.map(|(site, _)| (site, SiteView::of(&self.slot.sites[site]))).into_iter().collect();
        let traces = if orders.trace { Traces::in_folder(&trace_folder)? } else { Traces::default() };
        Ok(Ran {
            end,
            steps: header.steps.load(Relaxed),
            elapsed: finished.elapsed,
            peak_memory: finished.peak_memory,
            sealed: header.sealed.load(Relaxed) != 0,
            reach: if orders.observe { Reach::of(self.slot) } else { Reach { sites: active(), ..Reach::default() } },
            output: log.map(|log| process::tail(log, OUTPUT_BYTES)).transpose()?.unwrap_or_default(),
            traces: Traces { ends_at_damage: orders.switch.is_some(), ..traces },
        })
    }
}

pub struct Pool {
    workers: Vec<Worker>,
    /// Records the code that runs inside the build, in macros and build scripts.
    pub build_slot: (PathBuf, Slot),
}

impl Pool {
    pub fn new(output_folder: &Path, program: &Program, jobs: usize) -> Result<Self> {
        let folder = output_folder.join(SLOTS_FOLDER);
        store::empty_folder(&folder)?;
        let worker = |index: usize| {
            let path = folder.join(index.to_string());
            Ok(Worker {
                slot: create_slot(&path, program)?,
                path,
                temp: tempfile::tempdir().context("cannot create a temporary folder")?,
            })
        };
        let workers = (0..jobs).map(worker).collect::<Result<_>>()?;
        let build = create_slot(&folder.join("build"), program)?;
        let header = build.header();
        [(&header.observe, 1), (&header.budget, u64::MAX), (&header.active_site, Slot::NO_SITE)]
            .iter()
            .for_each(|(word, value)| word.store(*value, Relaxed));
        Ok(Self { workers, build_slot: (folder.join("build"), build) })
    }

    pub fn jobs(&self) -> usize {
        self.workers.len()
    }

    /// For work that is done while no other is.
    pub fn first(&self) -> &Worker {
        &self.workers[0]
    }

    /// Does the job for each item, on all workers. The results keep the items' order.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        job: impl Fn(&Worker, T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let queue = Mutex::new(items.into_iter().enumerate().collect::<Vec<_>>().into_iter());
        let results = Mutex::new(BTreeMap::new());
        let work = |worker| {
            while let Some((index, item)) = { locked(&queue).next() } {
                let result = process::check_interrupt().and_then(|()| job(worker, item));
                if result.is_err() {
                    *locked(&queue) = Default::default();
                }
                locked(&results).insert(index, result);
            }
        };
        std::thread::scope(|scope| self.workers.iter().for_each(|worker| drop(scope.spawn(|| work(worker)))));
        std::mem::take(&mut *locked(&results)).into_values().collect()
    }
}
