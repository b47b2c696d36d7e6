//! Starts one of the project's programs: as a fork of one that waits, if the system allows that, and else anew.

use crate::model::CommandLine;
use anyhow::Result;
use invmine_compile::Launch;
use invmine_model::End;
use invmine_run::Launcher;
use invmine_runtime::driver::alone::{MOST_WORDS, ORDERS, SECONDS, SERVE};
use invmine_runtime::driver::wire::{self, Reader, Writer};
use invmine_system::{Conversation, Limits, Output, TempFolder, empty_folder, exit_status};
use std::path::{Path, PathBuf};
use std::time::Duration;

const LIMITS: Limits = Limits { time: Some(Duration::from_secs(SECONDS as u64)), memory: None };

/// What a program prints when it is given these words.
pub fn program_output(launcher: &dyn Launcher, launch: &Launch, words: &[&str]) -> Result<String> {
    let Output { stdout, stderr, .. } = launcher.confined(launch.command(words), &[], LIMITS, &TempFolder::new()?.0)?;
    Ok(stdout + &stderr)
}

/// How the runs of a program start.
enum Way {
    /// The program waits until a run stalls, or the sandbox refuses one something.
    Forked(Conversation),
    Anew(TempFolder),
}

pub struct Starter<'a> {
    launcher: &'a dyn Launcher,
    pub launch: &'a Launch,
    way: Option<Way>,
}

impl<'a> Starter<'a> {
    pub fn new(launcher: &'a dyn Launcher, launch: &'a Launch) -> Self {
        Self { launcher, launch, way: None }
    }

    /// Forks share their addresses, so a result is known to repeat only if it does after this.
    pub fn restart(&mut self) {
        self.way.take_if(|way| matches!(way, Way::Forked(_)));
    }

    fn choose_way(&self) -> Result<Way> {
        // Any other sandbox must be made for the files that one run names.
        if self.launcher.protection().is_supervised() {
            let mut command = self.launch.command(&[""; MOST_WORDS]);
            command.env(ORDERS.to_str()?, SERVE);
            let mut waiting = self.launcher.converse(command)?;
            if wire::read_frame(&mut waiting.output).is_ok() {
                return Ok(Way::Forked(waiting));
            }
        }
        Ok(Way::Anew(TempFolder::new()?))
    }

    fn take_way(&mut self) -> Result<Way> {
        self.way.take().map_or_else(|| self.choose_way(), Ok)
    }

    /// The temporary folder of the next run.
    pub fn empty_folder(&mut self) -> Result<PathBuf> {
        let way = self.take_way()?;
        let folder = match self.way.insert(way) {
            Way::Forked(waiting) => &waiting.temp,
            Way::Anew(temp) => &temp.0,
        };
        empty_folder(folder)?;
        Ok(folder.clone())
    }

    pub fn run(&mut self, orders: &str, folder: &Path, line: &CommandLine) -> Result<Output> {
        match self.take_way()? {
            Way::Forked(waiting) => self.fork(waiting, orders, folder, line),
            Way::Anew(temp) => {
                let mut command = self.launch.command(&Vec::from_iter(line.words.iter().map(String::as_str)));
                command.env(ORDERS.to_str()?, orders).current_dir(folder);
                let output = self.launcher.confined(command, &line.input, LIMITS, &temp.0);
                self.way = Some(Way::Anew(temp));
                output
            }
        }
    }

    fn fork(&mut self, mut waiting: Conversation, orders: &str, folder: &Path, line: &CommandLine) -> Result<Output> {
        let mut request = Writer::default();
        for field in [orders.as_bytes(), folder.as_os_str().as_encoded_bytes(), &line.input] {
            request.bytes(field);
        }
        request.list(&line.words, |request, word| request.bytes(word.as_bytes()));
        let sent = wire::write_frame(&mut waiting.input, &request.0);
        let Ok(frame) = sent.and_then(|()| wire::read_frame(&mut waiting.output)) else {
            return Ok(Output { end: End::Failed, effects: waiting.end()?.effects, ..Output::default() });
        };
        self.way = Some(Way::Forked(waiting));
        let mut answer = Reader(&frame);
        let status = exit_status(answer.number() as i32);
        let [stdout, stderr] = [(); 2].map(|()| String::from_utf8_lossy(answer.bytes()).into_owned());
        let end = if status.success() { End::Passed } else { End::Failed };
        Ok(Output { end, status: Some(status), stdout, stderr, ..Output::default() })
    }
}
