//! Runs child processes under limits, and sees to it that none outlives us.

use crate::system::{self, Group, Processes, locked};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
#[error("interrupted; the next run picks up from here")]
pub struct Interrupted;

#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub time: Option<Duration>,
    pub memory: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    OutOfTime,
    OutOfMemory,
}

pub struct Finished {
    pub ending: Ending,
    pub elapsed: Duration,
    /// As sampled, so 0 for a short run.
    pub peak_memory: u64,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(status) if status.success())
    }
}

struct Running {
    group: Arc<Group>,
    started: Instant,
    limits: Limits,
    stopped: Option<Ending>,
    peak_memory: u64,
}

static RUNNING: Mutex<BTreeMap<u32, Running>> = Mutex::new(BTreeMap::new());
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// While this lives, limits are enforced and an interrupt stops every child.
pub struct Supervisor {
    processes: Processes,
    pub total_memory: u64,
}

impl Supervisor {
    pub fn start() -> Result<Self> {
        static IS_WATCHING: AtomicBool = AtomicBool::new(false);
        if !IS_WATCHING.swap(true, SeqCst) {
            ctrlc::set_handler(|| INTERRUPTED.store(true, SeqCst)).context("cannot handle interrupts")?;
            system::forbid_core_dumps();
            let mut processes = Processes::new()?;
            std::thread::spawn(move || {
                loop {
                    std::thread::sleep(TICK);
                    enforce_limits(&mut processes);
                }
            });
        }
        let mut own = Processes::new()?;
        Ok(Self { total_memory: own.total_memory(), processes: own })
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.processes.end_children();
    }
}

fn enforce_limits(processes: &mut Processes) {
    let is_worth_measuring = |run: &Running| run.limits.memory.is_some() && run.started.elapsed() >= TICK;
    let measure = locked(&RUNNING).values().any(is_worth_measuring);
    let memory = if measure { processes.memory_by_child() } else { Default::default() };
    for (pid, run) in locked(&RUNNING).iter_mut() {
        run.peak_memory = run.peak_memory.max(memory.get(pid).copied().unwrap_or(0));
        if run.limits.memory.is_some_and(|limit| run.peak_memory > limit) {
            run.stopped = Some(Ending::OutOfMemory);
        } else if run.limits.time.is_some_and(|limit| run.started.elapsed() > limit) {
            run.stopped = Some(Ending::OutOfTime);
        }
        if run.stopped.is_some() || INTERRUPTED.load(SeqCst) {
            run.group.kill();
        }
    }
}

pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(SeqCst) { Err(Interrupted.into()) } else { Ok(()) }
}

/// Runs a command to its end. Its output must not go to a pipe, which a stray child could hold
/// open. `started` gets the id of the process, which is also that of its group.
pub fn run(command: &mut Command, limits: Limits, started: impl FnOnce(u32)) -> Result<Finished> {
    check_interrupt()?;
    let spawned = Group::spawn(command.stdin(Stdio::null()));
    let (mut child, group) = spawned.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let (group, start) = (Arc::new(group), Instant::now());
    started(child.id());
    locked(&RUNNING)
        .insert(child.id(), Running { group: group.clone(), started: start, limits, stopped: None, peak_memory: 0 });
    let status = child.wait();
    let (stopped, peak_memory) =
        locked(&RUNNING).remove(&child.id()).map_or((None, 0), |run| (run.stopped, run.peak_memory));
    let elapsed = start.elapsed();
    group.clear();
    // A child that we killed for an interrupt says nothing about its test.
    check_interrupt()?;
    Ok(Finished { ending: stopped.unwrap_or(Ending::Exited(status?)), elapsed, peak_memory })
}

/// What a command printed, or the end of it.
pub struct Output {
    pub finished: Finished,
    pub stdout: String,
    pub stderr: String,
}

pub fn output(command: &mut Command, limits: Limits) -> Result<Output> {
    let scratch = || tempfile::tempfile().context("cannot create a temporary file");
    let (stdout, stderr) = (scratch()?, scratch()?);
    let finished = run(command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?), limits, drop)?;
    Ok(Output { finished, stdout: tail(stdout, 256 << 20)?, stderr: tail(stderr, 1 << 20)? })
}

/// The last `limit` bytes of a file.
pub fn tail(mut file: std::fs::File, limit: u64) -> Result<String> {
    use std::io::{Read, Seek, SeekFrom};
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(limit)))?;
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
