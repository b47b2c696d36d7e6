//! Runs child processes under limits, and sees to it that none outlives us.

use super::{forbid_core_dumps, in_own_group, locked, process_table::ProcessTable, tail};
use crate::model::End;
use anyhow::{Context, Result, ensure};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};
use wait_timeout::ChildExt;

/// How often limits and interrupts are looked at. Most tests end within one, and are never measured.
pub const TICK: Duration = Duration::from_millis(50);
/// Cargo's JSON must be read whole; of other output, the end is enough.
const STDOUT_BYTES: u64 = 256 << 20;
const STDERR_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub time: Option<Duration>,
    pub memory: Option<u64>,
}

#[derive(Default)]
pub struct Finished {
    pub end: End,
    pub elapsed: Duration,
    /// As sampled, so 0 for a short run.
    pub peak_memory: u64,
}

// Signals and children belong to the whole process.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static TABLE: Mutex<Option<ProcessTable>> = Mutex::new(None);

/// From its start, an interrupt stops every child. When it is dropped, it ends those that are left.
pub struct Supervisor {
    pub total_memory: u64,
}

impl Supervisor {
    pub fn start() -> Result<Self> {
        let mut table = locked(&TABLE);
        if table.is_none() {
            ctrlc::set_handler(|| INTERRUPTED.store(true, SeqCst)).context("cannot handle interrupts")?;
            forbid_core_dumps();
        }
        Ok(Self { total_memory: table.insert(ProcessTable::new()?).total_memory() })
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        locked(&TABLE).as_mut().map(ProcessTable::end_children);
    }
}

pub fn check_interrupt() -> Result<()> {
    ensure!(!INTERRUPTED.load(SeqCst), "interrupted; the next run picks up from here");
    Ok(())
}

/// Runs a command to its end. Its output must not go to a pipe, which a stray child could hold
/// open. `started` gets the id of the process, which is also that of its group.
pub fn run_process(mut command: Command, limits: Limits, started: impl FnOnce(u32)) -> Result<Finished> {
    check_interrupt()?;
    let name = command.stdin(Stdio::null()).get_program().to_owned();
    let mut group = in_own_group(command).spawn().with_context(|| format!("cannot run {}", name.display()))?;
    started(group.id());
    // SAFETY: the leader is only waited for. It keeps its status, which the group's `wait` asks it for.
    let finished = unsafe { group.try_inner_child_mut() }.map(|leader| watch(leader, limits));
    // It fails only if the group is empty. Waiting frees the files and ports of what was left in it.
    let _ = group.start_kill();
    group.wait()?;
    // A child that the interrupt reached says nothing about its test.
    check_interrupt()?;
    finished.context("a process group has no leader")?
}

fn watch(leader: &mut std::process::Child, limits: Limits) -> Result<Finished> {
    let (start, mut peak_memory) = (Instant::now(), 0);
    let end = loop {
        if let Some(status) = leader.wait_timeout(TICK)? {
            break if status.success() { End::Passed } else { End::Failed };
        }
        check_interrupt()?;
        if limits.memory.is_some() {
            peak_memory = locked(&TABLE).as_mut().map_or(0, |table| table.memory_of(leader.id())).max(peak_memory);
        }
        if limits.memory.is_some_and(|limit| peak_memory > limit) {
            break End::OutOfMemory;
        } else if limits.time.is_some_and(|limit| start.elapsed() > limit) {
            break End::OutOfTime;
        }
    };
    Ok(Finished { end, elapsed: start.elapsed(), peak_memory })
}

/// What a command printed, or the end of it.
#[derive(Default)]
pub struct Output {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
}

pub fn output(mut command: Command, limits: Limits) -> Result<Output> {
    let scratch = || tempfile::tempfile().context("cannot create a temporary file");
    let (stdout, stderr) = (scratch()?, scratch()?);
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let end = run_process(command, limits, drop)?.end;
    Ok(Output { end, stdout: tail(stdout, STDOUT_BYTES)?, stderr: tail(stderr, STDERR_BYTES)? })
}
