//! A child process that answers on its stdout what it is asked on its stdin.

use super::{NULL_DEVICE, check_interrupt};
use anyhow::{Context, Result};
use std::io::BufReader;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};

/// Room for the answers to one request, so that few reads take them all.
const BUFFER_BYTES: usize = 64 << 10;

pub struct Conversation {
    child: Child,
    pub input: ChildStdin,
    pub output: BufReader<ChildStdout>,
}

impl Conversation {
    /// The child must end by itself if it stalls, or if its input is closed.
    pub fn start(mut command: Command) -> Result<Self> {
        check_interrupt()?;
        let null = std::fs::File::options().read(true).write(true).open(NULL_DEVICE)?;
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(null).spawn();
        let mut child = started.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("a child has no pipes")?;
        Ok(Self { child, input, output: BufReader::with_capacity(BUFFER_BYTES, output) })
    }

    /// How it ended, once it has stopped answering.
    pub fn end(mut self) -> Result<ExitStatus> {
        // A process that is already exiting keeps its own status.
        let _ = self.child.kill();
        let status = self.child.wait()?;
        check_interrupt().map(|()| status)
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
