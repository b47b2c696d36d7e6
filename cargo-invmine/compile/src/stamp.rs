//! A number in each instrumented file, by which cargo is made to build it again.
//!
//! Code that runs inside the build is seen only if the build runs. So the number is kept only from a build that ran none.

use anyhow::Result;
use invmine_system::write_atomically;
use std::path::{Path, PathBuf};

pub struct Stamp {
    pub number: u64,
    file: PathBuf,
}

impl Stamp {
    /// A build that `drives` generated calls has its own.
    pub fn take(folder: &Path, is_fresh: bool, drives: bool) -> Self {
        let file = folder.join(if drives { "driver-stamp" } else { "stamp" });
        let kept = std::fs::read_to_string(&file).ok().filter(|_| std::fs::remove_file(&file).is_ok() && !is_fresh);
        Self { number: kept.and_then(|text| text.parse().ok()).unwrap_or_else(|| fastrand::u64(..)), file }
    }

    pub fn keep(&self) -> Result<()> {
        write_atomically(&self.file, self.number.to_string().as_bytes())
    }
}
