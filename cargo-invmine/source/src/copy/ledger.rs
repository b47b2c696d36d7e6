//! The times that the last copy's files had. Cargo rebuilds by time, so a file that is as it was gets
//! its old time back, and any other is new.

use super::tree::Tree;
use anyhow::Result;
use invmine_system::write_atomically;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A digest of a file's contents or of a folder's names, and its time in the copy.
pub type Dated = (String, SystemTime);

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    #[serde(skip)]
    file: PathBuf,
    /// The workspace's path is compiled into its tests.
    root: PathBuf,
    entries: HashMap<String, Dated>,
    /// The last copy's `Cargo.lock`, for a checkout that has none.
    resolved: Option<String>,
}

impl Ledger {
    /// The file is gone until [`save`](Self::save), so that a run that is killed leaves no false one.
    pub fn take(file: PathBuf, root: &Path) -> Self {
        let last = std::fs::read(&file).ok().filter(|_| std::fs::remove_file(&file).is_ok());
        let last = last.and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok()).filter(|last| last.root == root);
        Self { file, root: root.into(), ..last.unwrap_or_default() }
    }

    pub fn dated(&self, copy: &Path, digest: String) -> Dated {
        let known = self.entries.get(&*copy.to_string_lossy()).filter(|(known, _)| *known == digest);
        known.cloned().unwrap_or((digest, SystemTime::now()))
    }

    /// As [`dated`](Self::dated), but only once: after any other text, cargo may have built that.
    pub fn take_dated(&mut self, copy: &Path, digest: String) -> Dated {
        let dated = self.dated(copy, digest);
        self.entries.remove(&*copy.to_string_lossy());
        dated
    }

    pub fn resolved(&self) -> Option<&str> {
        self.resolved.as_deref()
    }

    pub fn save(&mut self, tree: &Tree, lock: &Path) -> Result<()> {
        // A build script that writes among the sources must run again, since what it wrote is gone.
        let must_rebuild = tree.has_generated_beside(lock);
        let dated = tree.dated().filter(|_| !must_rebuild);
        self.entries = dated.map(|(path, dated)| (path.to_string_lossy().into_owned(), dated)).collect();
        self.resolved = tree.generated(lock).map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        write_atomically(&self.file, &serde_json::to_vec(self)?)
    }
}
