//! The verdicts of a run in progress, so that the next run can pick up after an interruption.

use crate::report::model::Verdict;
use crate::system::locked;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize, PartialEq)]
struct Header {
    format: u32,
    /// A hash of everything that the verdicts depend on.
    inputs: String,
}

/// One line of JSON for the header, and one for each verdict.
pub struct Journal {
    path: PathBuf,
    file: Mutex<File>,
    pub resumed: HashMap<String, Verdict>,
}

fn line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}

impl Journal {
    /// Keeps what an unfinished run on the same inputs left, up to any torn line.
    pub fn open(path: PathBuf, inputs: String) -> Result<Self> {
        let header = Header { format: FORMAT, inputs };
        let bytes = std::fs::read(&path).unwrap_or_default();
        let mut lines = bytes.split(|&byte| byte == b'\n');
        let is_current =
            lines.next().is_some_and(|first| serde_json::from_slice(first).is_ok_and(|found: Header| found == header));
        let entries =
            lines.take_while(|_| is_current).map_while(|entry| serde_json::from_slice::<(String, Verdict)>(entry).ok());
        let resumed: HashMap<String, Verdict> = entries.collect();
        let text =
            [line(&header)].into_iter().chain(resumed.iter().map(|entry| line(&entry))).collect::<Result<String>>()?;
        super::write_atomically(&path, text.as_bytes())?;
        let file = Mutex::new(File::options().append(true).open(&path)?);
        Ok(Self { path, file, resumed })
    }

    pub fn record(&self, id: &str, verdict: &Verdict) -> Result<()> {
        let written = locked(&self.file).write_all(line(&(id, verdict))?.as_bytes());
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn finish(self) -> Result<()> {
        drop(self.file);
        Ok(std::fs::remove_file(self.path)?)
    }
}
