//! A file that grows by a line of JSON at a time, so that an interruption loses one line at most.

use crate::system::locked;
use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub struct Journal {
    path: PathBuf,
    file: Mutex<File>,
}

fn line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}

/// The first line, and the rest up to any that is torn.
pub fn read<Header: DeserializeOwned, Entry: DeserializeOwned>(path: &Path) -> Option<(Header, Vec<Entry>)> {
    let bytes = std::fs::read(path).ok()?;
    let mut lines = bytes.split(|&byte| byte == b'\n');
    let header = serde_json::from_slice(lines.next()?).ok()?;
    Some((header, lines.map_while(|entry| serde_json::from_slice(entry).ok()).collect()))
}

impl Journal {
    pub fn create(path: PathBuf, header: &impl Serialize, entries: impl Iterator<Item: Serialize>) -> Result<Self> {
        let text = [line(header)].into_iter().chain(entries.map(|entry| line(&entry))).collect::<Result<String>>()?;
        super::write_atomically(&path, text.as_bytes())?;
        Ok(Self { file: Mutex::new(File::options().append(true).open(&path)?), path })
    }

    pub fn append(&self, entry: &impl Serialize) -> Result<()> {
        let written = locked(&self.file).write_all(line(entry)?.as_bytes());
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
