//! The trace files of one run of one test: one file for each process.

use super::redaction::redact_trace;
use anyhow::{Context, Result};
use invmine_runtime::trace::{Invocation, Reader, Signature, format};
use invmine_system::write_atomically;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub type CallCounts = Vec<(Arc<Signature>, u64)>;

#[derive(Clone, Default)]
pub struct Traces {
    pub files: Vec<PathBuf>,
    /// A mutant of unsafe code may record values that cannot exist. Its trace ends at the first.
    pub ends_at_damage: bool,
    /// The files that are deleted with the last copy of this.
    _temporary: Arc<[tempfile::TempPath]>,
}

impl From<Vec<PathBuf>> for Traces {
    fn from(files: Vec<PathBuf>) -> Self {
        Self { files, ..Self::default() }
    }
}

impl Traces {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = entries.with_context(|| format!("cannot list {}", folder.display()))?;
        files.retain(|path| path.extension().is_some_and(|extension| extension == format::EXTENSION));
        files.sort();
        Ok(files.into())
    }

    /// Moves the files into a folder, for as long as they are in use.
    pub fn set_aside(self, folder: &Path, ends_at_damage: bool) -> Result<Self> {
        let files = self.keep(folder, &format!("{:x}", fastrand::u64(..)))?.files;
        let _temporary = files.iter().map(tempfile::TempPath::try_from_path).collect::<Result<_, _>>()?;
        Ok(Self { files, ends_at_damage, _temporary })
    }

    /// Moves the files into a folder, with a prefix to their names.
    pub fn keep(self, folder: &Path, prefix: &str) -> Result<Self> {
        let moved = self.files.iter().enumerate().map(|(index, path)| {
            let kept = folder.join(format!("{prefix}-{index}.{}", format::EXTENSION));
            fs::rename(path, &kept).with_context(|| format!("cannot write {}", kept.display())).map(|()| kept)
        });
        Ok(Self { files: moved.collect::<Result<_>>()?, ..self })
    }

    /// Rewrites the files without what could spell a secret.
    pub fn redact(&self) -> Result<()> {
        for path in &self.files {
            write_atomically(path, &redact_trace(&fs::read(path)?))?;
        }
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum()
    }

    pub fn is_copy_of(&self, other: &Self) -> bool {
        let same = |(a, b)| matches!((fs::read(a), fs::read(b)), (Ok(a), Ok(b)) if a == b);
        self.files.len() == other.files.len()
            && self.bytes() == other.bytes()
            && self.files.iter().zip(&other.files).all(same)
    }

    /// Whether both hold the same calls. Their bytes may still differ, by the order of a hash map.
    pub fn agrees_with(&self, other: &Self) -> Result<bool> {
        Ok(self.is_copy_of(other) || (self.bytes() == other.bytes() && self.digest()? == other.digest()?))
    }

    fn digest(&self) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        self.read(|call| call.hash(&mut hasher))?;
        Ok(hasher.finish())
    }

    /// Visits each recorded call, and gives the counts of all calls.
    pub fn read(&self, mut visit: impl FnMut(Invocation)) -> Result<CallCounts> {
        let mut counts = Vec::new();
        for path in &self.files {
            let mut read = || -> std::io::Result<()> {
                let mut reader = Reader::new(BufReader::new(File::open(path)?))?;
                match reader.by_ref().try_for_each(|call| call.map(&mut visit)) {
                    Err(error) if self.ends_at_damage && error.kind() == ErrorKind::InvalidData => {}
                    read => read?,
                }
                counts.extend_from_slice(reader.call_counts());
                Ok(())
            };
            read().with_context(|| {
                format!("cannot read the trace {}; record it again with this release", path.display())
            })?;
        }
        Ok(counts)
    }

    pub fn calls(&self) -> Result<Vec<Invocation>> {
        let mut calls = Vec::new();
        self.read(|call| calls.push(call))?;
        Ok(calls)
    }
}
