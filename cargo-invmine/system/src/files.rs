//! Reads and writes files safely.

use super::{TICK, check_interrupt, try_lock};
use anyhow::{Context, Result};
use std::fs::{self, File};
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

/// Replaces files of the user's, keeping their permissions and any link that leads to them. Every new
/// text is on the disk before the first file is replaced, so a failure to write one changes none.
pub fn write_in_checkout(files: &[(&Path, &str)]) -> Result<()> {
    let mut staged = Vec::new();
    for (path, text) in files {
        let real = dunce::canonicalize(path).unwrap_or(path.to_path_buf());
        let stage = || -> Result<_> {
            let mut file = tempfile::Builder::new().make_in(create_parent(&real)?, |it| File::create_new(it))?;
            file.write_all(text.as_bytes())?;
            path.metadata().map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
            Ok(file)
        };
        staged
            .push((stage().with_context(|| format!("cannot write {}, so no file was changed", path.display()))?, real));
    }
    let mut changed = String::new();
    for (file, path) in staged {
        file.persist(&path).with_context(|| format!("cannot replace {}{changed}", path.display()))?;
        changed += &format!(", though {} was changed", path.display());
    }
    Ok(())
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

/// Removes whatever is there, even if a test has taken the right to write from its folders. It follows no link.
pub fn remove(path: &Path) -> std::io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            unlock(path)?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
        // On Windows, a link to a folder is removed as a folder.
        Ok(_) => fs::remove_file(path).or_else(|error| fs::remove_dir(path).map_err(|_| error)),
    }
}

pub fn empty_folder(path: &Path) -> Result<()> {
    let clear = || fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()));
    // A sandbox that is still in use knows the folder, and would not know a new one of that name.
    if path.symlink_metadata().is_ok_and(|it| it.is_dir()) && clear().is_ok() {
        return Ok(());
    }
    remove(path).and_then(|()| fs::create_dir_all(path)).with_context(|| format!("cannot empty {}", path.display()))
}

/// A temporary folder, at its real path.
pub struct TempFolder(pub std::path::PathBuf);

impl TempFolder {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot create a temporary folder; is TMPDIR right?")?.keep();
        Ok(Self(dunce::canonicalize(folder)?))
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        let _ = remove(&self.0);
    }
}

/// Keeps other processes out until the file is dropped, or this one ends in any way.
pub fn lock_file(path: &Path, on_wait: impl FnOnce()) -> Result<File> {
    create_parent(path)?;
    let file = File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
    let is_ours = || try_lock(&file).with_context(|| format!("cannot lock {}", path.display()));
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
use super::unlock;
