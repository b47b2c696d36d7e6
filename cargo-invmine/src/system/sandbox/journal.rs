//! Keeps what a run is about to change, and puts it back afterwards.

use crate::system::{file_digest, locked, remove, symlink};
use anyhow::{Context, Result};
use filetime::FileTime;
use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use tempfile::TempPath;

/// Two runs at once would each keep what the other had written.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

enum Before {
    Absent,
    File(TempPath, Metadata),
    Folder(Metadata),
    Link(PathBuf),
    /// A device, a socket or a pipe, which holds nothing.
    Special,
}

#[derive(Default)]
pub struct Journal {
    /// A folder comes before what is in it.
    saved: BTreeMap<PathBuf, Before>,
    turn: Option<MutexGuard<'static, ()>>,
}

impl Journal {
    /// A folder may be about to move, so all that is in it is kept too.
    pub fn save(&mut self, path: &Path) -> Result<()> {
        self.turn.get_or_insert_with(|| locked(&ONE_AT_A_TIME));
        let is_new = |path| matches!(self.saved.get(path), Some(Before::Absent));
        if self.saved.contains_key(path) || path.ancestors().any(is_new) {
            return Ok(());
        }
        let before = match path.symlink_metadata() {
            Err(_) => Before::Absent,
            Ok(metadata) if metadata.is_symlink() => Before::Link(path.read_link()?),
            Ok(metadata) if metadata.is_dir() => {
                for entry in fs::read_dir(path)? {
                    self.save(&entry?.path())?;
                }
                Before::Folder(metadata)
            }
            Ok(metadata) if metadata.is_file() => {
                let mut kept = tempfile::NamedTempFile::new()?;
                std::io::copy(&mut fs::File::open(path)?, &mut kept)?;
                Before::File(kept.into_temp_path(), metadata)
            }
            Ok(_) => Before::Special,
        };
        self.saved.insert(path.to_owned(), before);
        Ok(())
    }

    /// It goes on after a failure, and keeps the saved copy of what it could not put back.
    pub fn undo(self) -> Result<()> {
        let mut result = Ok(());
        for (path, before) in self.saved {
            let mut restored =
                restore(&path, &before).with_context(|| format!("cannot undo a test's change to {}", path.display()));
            if let (Err(_), Before::File(kept, _)) = (&restored, before) {
                restored = restored.context(format!("the file as it was is in {}", kept.keep()?.display()));
            }
            result = result.and(restored);
        }
        result
    }
}

fn restore(path: &Path, before: &Before) -> std::io::Result<()> {
    let now = path.symlink_metadata().ok();
    let metadata = match before {
        Before::Special => return Ok(()),
        Before::Absent => return remove(path),
        Before::Link(target) if path.read_link().is_ok_and(|now| now == *target) => return Ok(()),
        Before::Link(target) => return remove(path).and_then(|()| symlink(target, path)),
        Before::Folder(metadata) if now.as_ref().is_some_and(Metadata::is_dir) => metadata,
        Before::Folder(metadata) => remove(path).and_then(|()| fs::create_dir(path)).map(|()| metadata)?,
        Before::File(kept, metadata) => {
            if !now.as_ref().is_some_and(Metadata::is_file) {
                remove(path)?;
            }
            // It is written in place if it may be, so that its owner and its other names stay.
            if file_digest(path).ok() != Some(file_digest(kept)?) && fs::copy(kept, path).is_err() {
                remove(path)?;
                fs::copy(kept, path)?;
            }
            metadata
        }
    };
    if path.metadata()?.permissions() != metadata.permissions() {
        fs::set_permissions(path, metadata.permissions())?;
    }
    // Only a file's owner may set its time, and the contents are what matters.
    let _ = filetime::set_file_mtime(path, FileTime::from_last_modification_time(metadata));
    Ok(())
}
