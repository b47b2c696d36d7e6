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

pub struct Starter<'a> {
    launcher: &'a dyn Launcher,
    pub launch: &'a Launch,
    /// It ends with a run that stalls, or that the sandbox refuses something.
    waiting: Option<Conversation>,
    /// If the program cannot fork: the folder of its runs.
    temp: Option<TempFolder>,
}

impl<'a> Starter<'a> {
    pub fn new(launcher: &'a dyn Launcher, launch: &'a Launch) -> Self {
        Self { launcher, launch, waiting: None, temp: None }
    }

    /// Forks share their addresses, so a result is known to repeat only if it does after this.
    pub fn restart(&mut self) {
        self.waiting = None;
    }

    fn start_waiting(&self) -> Result<Option<Conversation>> {
        // Any other sandbox must be made for the files that one run names.
        if !self.launcher.protection().is_supervised() {
            return Ok(None);
        }
        let mut command = self.launch.command(&[""; MOST_WORDS]);
        command.env(ORDERS.to_str()?, SERVE);
        let mut waiting = self.launcher.converse(command)?;
        Ok(wire::read_frame(&mut waiting.output).ok().map(|_| waiting))
    }

    /// The temporary folder of the next run.
    pub fn empty_folder(&mut self) -> Result<PathBuf> {
        if self.waiting.is_none() && self.temp.is_none() {
            self.waiting = self.start_waiting()?;
        }
        let folder = match (&self.waiting, &mut self.temp) {
            (Some(waiting), _) => &waiting.temp,
            (None, temp) => &temp.insert(TempFolder::new()?).0,
        };
        empty_folder(folder).map(|()| folder.clone())
    }

    /// It follows [`empty_folder`](Self::empty_folder).
    pub fn run(&mut self, orders: &str, folder: &Path, line: &CommandLine) -> Result<Output> {
        let Some(mut waiting) = self.waiting.take() else {
            let mut command = self.launch.command(&Vec::from_iter(line.words.iter().map(String::as_str)));
            command.env(ORDERS.to_str()?, orders).current_dir(folder);
            let temp = self.temp.as_ref().map_or(folder, |temp| &temp.0);
            return self.launcher.confined(command, &line.input, LIMITS, temp);
        };
        let mut request = Writer::default();
        for field in [orders.as_bytes(), folder.as_os_str().as_encoded_bytes(), &line.input] {
            request.bytes(field);
        }
        request.list(&line.words, |request, word| request.bytes(word.as_bytes()));
        let sent = wire::write_frame(&mut waiting.input, &request.0);
        let Ok(frame) = sent.and_then(|()| wire::read_frame(&mut waiting.output)) else {
            return Ok(Output { end: End::Failed, effects: waiting.end()?.effects, ..Output::default() });
        };
        self.waiting = Some(waiting);
        let mut answer = Reader(&frame);
        let status = exit_status(answer.number() as i32);
        let [stdout, stderr] = [(); 2].map(|()| String::from_utf8_lossy(answer.bytes()).into_owned());
        let end = if status.success() { End::Passed } else { End::Failed };
        Ok(Output { end, status: Some(status), stdout, stderr, ..Output::default() })
    }
}
