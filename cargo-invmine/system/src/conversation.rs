//! A driver of generated calls, which answers on its stdout what it is asked on its stdin.

use super::background::Background;
use super::process::{Finished, Limits, Process};
use super::{NULL_DEVICE, Runs, Sandbox, TEMP_VARIABLES, TempFolder, check_stop};
use anyhow::Result;
use std::io::{BufReader, PipeReader, PipeWriter};
use std::{path::PathBuf, process::Command, process::Stdio};

/// Room for the answers to one request, so that few reads take them all.
const BUFFER_BYTES: usize = 64 << 10;

/// Its fields are dropped in this order, so the child finds its input closed before it is waited for.
pub struct Conversation {
    pub input: PipeWriter,
    pub output: BufReader<PipeReader>,
    /// The only folder in which it may write.
    pub temp: PathBuf,
    child: Background,
    _folder: TempFolder,
}

impl Conversation {
    /// The child must end by itself if it stalls, or if its input is closed.
    pub fn start(mut command: Command, sandbox: &Sandbox) -> Result<Self> {
        check_stop()?;
        // It may not write where it stands, since its tests will stand in the checkout.
        let _folder = TempFolder::new()?;
        let temp = &_folder.0.join("temp");
        std::fs::create_dir(temp)?;
        command.current_dir(&_folder.0).envs(TEMP_VARIABLES.map(|name| (name, temp)));
        let null = std::fs::File::options().read(true).write(true).open(NULL_DEVICE)?;
        let (their_input, input) = std::io::pipe()?;
        let (output, their_output) = std::io::pipe()?;
        let mut process = Process::new(command, [Stdio::from(their_output), null.into()], Limits::default());
        process.input = their_input.into();
        let child = Background::start(process, sandbox, Runs::GeneratedCalls, temp, false);
        Ok(Self { input, output: BufReader::with_capacity(BUFFER_BYTES, output), temp: temp.clone(), child, _folder })
    }

    /// How it ended, once it has stopped answering.
    pub fn end(mut self) -> Result<Finished> {
        self.child.end()
    }
}
