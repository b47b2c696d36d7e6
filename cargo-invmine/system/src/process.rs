//! Runs child processes under limits, and sees to it that none outlives us.

use super::waiting::{Sleep, Waiting};
use super::{Effects, check_stop, forbid_core_dumps, handle_interrupts, in_own_group, locked};
use super::{process_table::ProcessTable, tail};
use anyhow::{Context, Result};
use invmine_model::End;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use wait_timeout::ChildExt;

/// How often limits and interrupts are looked at. Most tests end within one, and are never measured.
pub const TICK: Duration = Duration::from_millis(50);
/// Cargo's JSON must be read whole; of other output, the end is enough.
const STDOUT_BYTES: u64 = 256 << 20;
const STDERR_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Limits {
    pub time: Option<Duration>,
    pub memory: Option<u64>,
}

#[derive(Default)]
pub struct Finished {
    pub end: End,
    /// `None` if it was stopped.
    pub status: Option<ExitStatus>,
    pub elapsed: Duration,
    /// The part of that in which a test was seen to sleep.
    pub asleep: Duration,
    /// As sampled, so 0 for a short run.
    pub peak_memory: u64,
    pub effects: Effects,
}

impl Finished {
    /// Counts a process that ran after this one as part of the same run.
    pub fn add(&mut self, next: Self) {
        self.end = next.end;
        self.elapsed += next.elapsed;
        self.asleep += next.asleep;
        self.peak_memory = self.peak_memory.max(next.peak_memory);
        self.effects.add(next.effects);
    }
}

pub struct Process {
    pub(super) command: Command,
    pub(super) input: Stdio,
    /// Its stdout and stderr. A stray child could hold a pipe open.
    output: [Stdio; 2],
    limits: Limits,
    pub waiting: Waiting,
    pub(super) flags: Arc<Flags>,
}

/// What a run's supervisor tells the thread that watches it.
#[derive(Default)]
pub(super) struct Flags {
    /// Ends the run early, once nothing can come of it.
    pub abandoned: AtomicBool,
    /// Whether it is known to have no peer outside, and no socket with a time limit.
    pub is_enclosed: AtomicBool,
}

impl Process {
    pub fn new(command: Command, output: [impl Into<Stdio>; 2], limits: Limits) -> Self {
        let output = output.map(Into::into);
        Self { command, input: Stdio::null(), output, limits, waiting: Waiting::default(), flags: Arc::default() }
    }
}

// Children belong to the whole process.
static TABLE: Mutex<Option<ProcessTable>> = Mutex::new(None);
static SUPERVISORS: AtomicUsize = AtomicUsize::new(0);

/// From its start, an interrupt stops every child. When the last one is dropped, it ends those that are left.
pub struct Supervisor {
    pub total_memory: u64,
}

impl Supervisor {
    pub fn start() -> Result<Self> {
        let mut table = locked(&TABLE);
        if table.is_none() {
            handle_interrupts()?;
            forbid_core_dumps();
        }
        let total_memory = table.insert(ProcessTable::new()?).total_memory();
        SUPERVISORS.fetch_add(1, SeqCst);
        Ok(Self { total_memory })
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if SUPERVISORS.fetch_sub(1, SeqCst) == 1 {
            locked(&TABLE).as_mut().map(ProcessTable::end_children);
        }
    }
}

/// Runs a process to its end. `started` gets its id, which is also that of its group.
pub(super) fn run_process(process: Process, started: impl FnOnce(u32)) -> Result<Finished> {
    check_stop()?;
    let Process { mut command, input, output: [stdout, stderr], limits, waiting, flags } = process;
    command.stdout(stdout).stderr(stderr);
    let name = command.stdin(input).get_program().to_owned();
    let mut group = in_own_group(command).spawn().with_context(|| format!("cannot run {}", name.display()))?;
    started(group.id());
    // SAFETY: the leader is only waited for. It keeps its status, which the group's `wait` asks it for.
    let finished = unsafe { group.try_inner_child_mut() }.map(|leader| {
        let id = leader.id();
        watch(|| leader.wait_timeout(TICK), || id, limits, &waiting, &flags)
    });
    // It fails only if the group is empty. Waiting frees the files and ports of what was left in it.
    let _ = group.start_kill();
    group.wait()?;
    // A child that the interrupt reached says nothing about its test.
    check_stop()?;
    finished.context("a process group has no leader")?
}

/// Waits for a process to end or to pass a limit. `wait` gives up after a [`TICK`].
pub(super) fn watch(
    mut wait: impl FnMut() -> std::io::Result<Option<ExitStatus>>,
    id: impl Fn() -> u32,
    limits: Limits,
    waiting: &Waiting,
    flags: &Flags,
) -> Result<Finished> {
    let (start, mut peak_memory, mut status) = (Instant::now(), 0, None);
    let mut sleep = Sleep::new(waiting);
    let is_past = |extra: Duration| limits.time.is_some_and(|limit| start.elapsed() > limit + extra);
    let end = loop {
        status = status.or(wait()?);
        if let Some(status) = status {
            break match status.success() {
                true => End::Passed,
                false if !waiting.free_sleep.is_zero() && is_past(Duration::ZERO) => End::OutOfTime,
                false => End::Failed,
            };
        }
        check_stop()?;
        let is_deadlocked = sleep.outlasts(id(), limits.time) && flags.is_enclosed.load(SeqCst);
        if let Some(id) = limits.memory.map(|_| id()).filter(|&id| id != 0 && sleep.has_woken) {
            peak_memory = locked(&TABLE).as_mut().map_or(0, |table| table.memory_of(id)).max(peak_memory);
        }
        if limits.memory.is_some_and(|limit| peak_memory > limit) {
            break End::OutOfMemory;
        } else if is_deadlocked || is_past(sleep.total_unbroken.min(waiting.free_sleep)) {
            break End::OutOfTime;
        } else if flags.abandoned.load(SeqCst) {
            break End::Failed;
        }
    };
    Ok(Finished {
        end,
        status,
        elapsed: start.elapsed(),
        asleep: sleep.total,
        peak_memory,
        effects: Effects::default(),
    })
}

/// What a command printed, or the end of it.
#[derive(Default)]
pub struct Output {
    pub end: End,
    /// `None` if it was stopped.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
    pub effects: Effects,
}

/// Runs a command outside the sandbox.
pub fn output(command: Command, limits: Limits) -> Result<Output> {
    capture(command, limits, &std::env::temp_dir(), |process| run_process(process, drop))
}

pub(super) fn capture(
    command: Command,
    limits: Limits,
    temp: &Path,
    run: impl FnOnce(Process) -> Result<Finished>,
) -> Result<Output> {
    let scratch = || tempfile::tempfile_in(temp).with_context(|| format!("cannot create a file in {}", temp.display()));
    let (stdout, stderr) = (scratch()?, scratch()?);
    let Finished { end, status, effects, .. } =
        run(Process::new(command, [stdout.try_clone()?, stderr.try_clone()?], limits))?;
    Ok(Output { end, status, stdout: tail(stdout, STDOUT_BYTES)?, stderr: tail(stderr, STDERR_BYTES)?, effects })
}
