//! A journal on disk, with a protocol: open, write, flush, close.

use std::fs::File;
use std::io::{Result, Write};
use std::path::Path;

pub struct Journal {
    file: File,
    entries: usize,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { file: File::create(path)?, entries: 0 })
    }

    pub fn write(&mut self, entry: &str) -> Result<()> {
        self.entries += 1;
        writeln!(self.file, "{entry}")
    }

    /// Makes what was written survive a power cut, which no test can see.
    pub fn flush(&mut self) -> Result<()> {
        self.file.sync_data()
    }

    /// Gives the number of entries.
    pub fn close(self) -> usize {
        self.entries
    }
}

/// Writes a whole journal, and tells how many entries it has.
pub fn save(path: &Path, entries: &[String]) -> Result<usize> {
    let mut journal = Journal::open(path)?;
    for entry in entries {
        journal.write(entry)?;
    }
    journal.flush()?;
    Ok(journal.close())
}
