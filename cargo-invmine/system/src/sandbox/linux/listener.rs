//! Has the kernel stop each call that could reach outside, and ask us (see `seccomp_unotify(2)`).
//!
//! A process could change an argument after we have read it. A mutant is no attacker, and Landlock stands behind this.

use super::caller::{Attempt, Caller};
use super::filter;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: the caller and we take turns on one core, and neither waits for another to wake.
const TAKES_TURNS: libc::c_ulong = 1;

pub struct Listener {
    descriptor: OwnedFd,
    /// The thread of ours that is bound too, as it starts the run and waits for it.
    own_thread: u32,
}

impl Listener {
    /// Binds this thread, and all that it starts. Another thread must then serve.
    pub fn install(watches_reads: bool) -> io::Result<Self> {
        let program = filter::supervised(watches_reads)?;
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // Before Linux 5.19, a signal can interrupt a call that we are looking at.
        let made = filter::install(&program, flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
            .or_else(|_| filter::install(&program, flags))?;
        // SAFETY: the descriptor is new, and nothing else owns it.
        let descriptor = unsafe { OwnedFd::from_raw_fd(made) };
        Ok(Self { descriptor, own_thread: rustix::thread::gettid().as_raw_pid() as u32 })
    }

    /// Answers each call, until `ended` is closed at its other end. Any call after that fails.
    pub fn serve(
        self,
        ended: &impl AsFd,
        mut answer: impl FnMut(&Caller, Attempt) -> Result<(), Errno>,
    ) -> io::Result<()> {
        let descriptor = self.descriptor.as_raw_fd();
        // SAFETY: this request takes its flags by value. Before Linux 6.6 it fails, and each answer takes longer.
        unsafe { libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, TAKES_TURNS) };
        loop {
            let mut waited = [PollFd::new(&self.descriptor, PollFlags::IN), PollFd::new(ended, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut waited, None))?;
            if !waited[1].revents().is_empty() || !waited[0].revents().contains(PollFlags::IN) {
                return Ok(());
            }
            // SAFETY: it holds only integers, and the kernel wants them all zero.
            let mut asked: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: this request writes one `seccomp_notif`.
            if unsafe { libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut asked) } != 0 {
                unless_caller_is_gone()?;
                continue;
            }
            let caller = Caller(&asked);
            let mut attempts = if asked.pid == self.own_thread { Vec::new() } else { caller.attempts() };
            // SAFETY: this request reads one id.
            let is_waiting = || unsafe { libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &asked.id) } == 0;
            // Nothing can be read of a process that has died meanwhile, and its call will not happen.
            attempts.retain(|attempt| !matches!(attempt, Attempt::System) || is_waiting());
            let (error, flags) = match attempts.into_iter().try_for_each(|attempt| answer(&caller, attempt)) {
                Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
                Err(error) => (-error.raw_os_error(), 0),
            };
            let response = libc::seccomp_notif_resp { id: asked.id, val: 0, error, flags };
            // SAFETY: this request reads one `seccomp_notif_resp`.
            if unsafe { libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_SEND, &response) } != 0 {
                // A child that has yet to start its program holds this descriptor too, and would wait for ever.
                let caller = Pid::from_raw(caller.id()).filter(|_| asked.pid != self.own_thread);
                unless_caller_is_gone().inspect_err(|_| _ = caller.map(|id| kill_process(id, Signal::KILL)))?;
            }
        }
    }
}

/// Any other error would leave the call unanswered for ever, as before Linux 5.5, where no call can be let through.
fn unless_caller_is_gone() -> io::Result<()> {
    let error = io::Error::last_os_error();
    if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EINTR)) { Ok(()) } else { Err(error) }
}
