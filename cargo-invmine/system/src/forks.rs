//! A test binary that waits in one sandbox, and forks for each run. The runtime has the other side.

use super::background::Background;
use super::process::{Finished, Limits, Process, TICK, watch};
use super::{Runs, Sandbox, Waiting, exit_status};
use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process_group};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::{fs::File, os::fd::OwnedFd, path::Path};

/// A binary that takes longer to load is started for each run.
const START_TICKS: usize = 200;

pub struct Forks {
    socket: UnixStream,
    /// A run that is refused something ends it, and is made again in a sandbox of its own.
    binary: Background,
}

impl Forks {
    /// `None` if the binary does not answer, as behind a runner.
    pub fn start(
        command: Command,
        output: &File,
        sandbox: &Sandbox,
        temp: &Path,
        may_write_copy: bool,
    ) -> Result<Option<Self>> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(TICK))?;
        let mut process = Process::new(command, [output.try_clone()?, output.try_clone()?], Limits::default());
        process.input = OwnedFd::from(theirs).into();
        // A failure closes the socket, and shows again when the test is started plainly.
        let forks = Self { socket, binary: Background::start(process, sandbox, Runs::Test, temp, may_write_copy) };
        let first = (0..START_TICKS).find_map(|_| forks.answer().transpose());
        Ok(matches!(first, Some(Ok(_))).then_some(forks))
    }

    /// `None` if there is none within a tick.
    fn answer(&self) -> io::Result<Option<ExitStatus>> {
        let mut status = [0; size_of::<i32>()];
        match (&self.socket).read_exact(&mut status) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            read => read.map(|()| Some(exit_status(i32::from_ne_bytes(status)))),
        }
    }

    /// Runs one test, whose process tells its id in `group`. After `None`, the run says nothing and this is of no more use.
    pub fn run(&self, test: &str, limits: Limits, waiting: &Waiting, group: &AtomicU64) -> Option<Finished> {
        (&self.socket).write_all(&[&(test.len() as u32).to_ne_bytes(), test.as_bytes()].concat()).ok()?;
        let id = || group.load(SeqCst) as u32;
        let finished = watch(|| self.answer(), id, limits, waiting, &self.binary.flags);
        let mut has_ended = finished.as_ref().is_ok_and(|it| it.status.is_some());
        while !has_ended {
            // It fails only if the test has ended meanwhile.
            Pid::from_raw(id() as i32).map(|group| kill_process_group(group, Signal::KILL));
            has_ended = self.answer().ok()?.is_some();
        }
        finished.ok().filter(|_| !self.binary.flags.abandoned.load(SeqCst))
    }
}

impl Drop for Forks {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
    }
}
