//! The sandbox on Linux. It needs no namespaces and no privilege, so it works in a container.
//!
//! seccomp and Landlock bind one thread and all that it starts. So each run gets a thread of its own, and the thread
//! that waits for that one is its supervisor.

mod caller;
mod calls;
mod files;
mod filter;
mod listener;
mod network;
mod paths;
mod processes;
mod reads;
mod restriction;
mod sockets;
mod supervisor;

use super::{Access, Protection, Sandbox};
use crate::process::{Finished, Process, run_process};
use anyhow::{Context, Result};
use listener::Listener;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::{panic::resume_unwind, process::ExitStatus, sync::mpsc, thread};
use supervisor::Supervisor;

pub const CANDIDATES: &[Protection] = &[Protection::Supervised, Protection::Unsupervised];
pub const REQUIREMENT: &str =
    "it takes x86-64 or ARM64, and seccomp with a supervisor (Linux 5.5) or with Landlock (5.19)";

const CANNOT_ENTER: &str = "cannot enter the sandbox";

pub fn run(sandbox: &Sandbox, process: Process, access: &Access, started: impl FnOnce(u32) + Send) -> Result<Finished> {
    if sandbox.protection.is_supervised() {
        supervised(sandbox, process, access, started)
    } else {
        unsupervised(sandbox, process, access, started)
    }
}

fn supervised(
    sandbox: &Sandbox,
    mut process: Process,
    access: &Access,
    started: impl FnOnce(u32) + Send,
) -> Result<Finished> {
    if access.has_own_network {
        network::isolate(&mut process.command);
    }
    let (ended, running) = std::io::pipe()?;
    let (hand_over, handed) = mpsc::channel();
    let mut supervisor = Supervisor::new(sandbox, access, process.flags.clone());
    let confined = move || {
        let _running = running;
        restriction::behind_supervisor(sandbox, access).context(CANNOT_ENTER)?;
        hand_over.send(Listener::install(access.watches_reads).context(CANNOT_ENTER)?)?;
        run_process(process, started)
    };
    let (finished, served) = thread::scope(|scope| {
        let confined = scope.spawn(confined);
        let serve = |listener: Listener| listener.serve(&ended, |caller, attempt| supervisor.answer(caller, attempt));
        let served = handed.recv().map_or(Ok(()), serve);
        (confined.join().unwrap_or_else(|panic| resume_unwind(panic)), served)
    });
    let effects = supervisor.finish();
    served.context("cannot supervise a run")?;
    Ok(Finished { effects, ..finished? })
}

/// For a kernel that has no supervisor to spare, as under WSL with mirrored networking.
fn unsupervised(
    sandbox: &Sandbox,
    mut process: Process,
    access: &Access,
    started: impl FnOnce(u32) + Send,
) -> Result<Finished> {
    if access.outside.allowed_writes().is_some() {
        // Only the child takes the filter, since our thread must still be able to end it.
        let filter = filter::unsupervised(access.runs, sandbox.allows_network, restriction::can_scope_signals())?;
        // SAFETY: the closure only makes system calls.
        unsafe { process.command.pre_exec(move || filter::install(&filter, 0).map(drop)) };
    }
    let confined = move || {
        restriction::alone(sandbox, access, &process.command).context(CANNOT_ENTER)?;
        run_process(process, started)
    };
    thread::scope(|scope| scope.spawn(confined).join()).unwrap_or_else(|panic| resume_unwind(panic))
}

pub fn was_refused(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGSYS)
}
