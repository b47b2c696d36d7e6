//! A number in each instrumented file, by which cargo is made to build it again.
//!
//! Code that runs inside the build is seen only if the build runs. So the number is kept only from a build that ran none.

use crate::system::write_atomically;
use anyhow::Result;
use std::path::Path;

const FILE: &str = "stamp";

pub struct Stamp(pub u64);

impl Stamp {
    pub fn take(folder: &Path, is_fresh: bool) -> Self {
        let file = folder.join(FILE);
        let kept = std::fs::read_to_string(&file).ok().filter(|_| std::fs::remove_file(&file).is_ok() && !is_fresh);
        Self(kept.and_then(|text| text.parse().ok()).unwrap_or_else(|| fastrand::u64(..)))
    }

    pub fn keep(&self, folder: &Path) -> Result<()> {
        write_atomically(&folder.join(FILE), self.0.to_string().as_bytes())
    }
}
