//! Reads and writes files safely.

use super::{TICK, check_interrupt};
use anyhow::{Context, Result};
use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

/// No file that a person edits is larger.
const MAX_TEXT_BYTES: u64 = 64 << 20;

fn create_parent(path: &Path) -> Result<&Path> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// A reader sees the old contents or the new, never a part.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<()> {
    replace(path, |file| Ok(file.write_all(contents)?))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let folder = create_parent(path)?;
    let written = || -> Result<()> {
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        write(&mut file)?;
        Ok(file.persist(path).map(drop)?)
    };
    written().with_context(|| format!("cannot write {}", path.display()))
}

/// Replaces a file of the user's, keeping its permissions and any link that leads to it.
pub fn write_in_checkout(path: &Path, text: &str) -> Result<()> {
    let (real, permissions) =
        (dunce::canonicalize(path).unwrap_or(path.to_owned()), path.metadata().map(|file| file.permissions()));
    write_atomically(&real, text.as_bytes())?;
    Ok(permissions.map_or(Ok(()), |permissions| fs::set_permissions(real, permissions))?)
}

/// A text file that a user may have saved, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    read_input(path, MAX_TEXT_BYTES)
}

/// As [`read_text`], with `-` for stdin.
pub fn read_input(path: &Path, limit: u64) -> Result<String> {
    if path == "-" { decode(std::io::stdin(), limit) } else { decode(File::open(path)?, limit) }
}

/// UTF-8, or UTF-16 where a byte order mark announces it.
pub fn decode(input: impl Read, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    input.take(limit + 1).read_to_end(&mut bytes)?;
    anyhow::ensure!(bytes.len() as u64 <= limit, "it is larger than {} MB", limit >> 20);
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Writes to the file that the user named, packed if its name ends in `.gz`, or else to stdout.
pub fn write_output(path: Option<&Path>, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    match path {
        Some(path) if path.extension().is_some_and(|extension| extension == "gz") => replace(path, |file| {
            let mut packer = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
            write(&mut packer)?;
            Ok(packer.try_finish()?)
        }),
        Some(path) => replace(path, write),
        None => write(&mut std::io::stdout().lock()).or_else(|error| match error.downcast_ref::<std::io::Error>() {
            // A reader that has gone, as `head` does, is no error.
            Some(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            _ => Err(error),
        }),
    }
}

pub fn empty_folder(path: &Path) -> Result<()> {
    let cleared = if path.exists() { fs::remove_dir_all(path) } else { Ok(()) };
    cleared.and_then(|()| fs::create_dir_all(path)).with_context(|| format!("cannot empty {}", path.display()))
}

/// Held until the file is dropped, or the process ends in any way.
pub fn lock_file(path: &Path, on_wait: impl FnOnce()) -> Result<File> {
    create_parent(path)?;
    let file = File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
    let is_ours = || match file.try_lock() {
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        tried => Ok(tried.is_ok()),
    };
    if !is_ours()? {
        on_wait();
        while !is_ours()? {
            check_interrupt()?;
            std::thread::sleep(TICK);
        }
    }
    Ok(file)
}

/// The last `limit` bytes of a file.
pub fn tail(mut file: File, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(limit)))?;
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn file_digest(path: &Path) -> std::io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize())
}
