//! Notes how a test started one of the project's programs, since generated command lines begin from that.

use std::fs::File;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const EXTENSION: &str = "command";
/// The output on a larger input is too long for a test to pin.
pub const LARGEST_INPUT: usize = 4_096;

/// Each record is one of these, a length of four bytes, and so many bytes.
pub mod record {
    pub const PROGRAM: u8 = b'p';
    pub const WORD: u8 = b'w';
    /// What the file holds that the last word names.
    pub const FILE: u8 = b'f';
    pub const INPUT: u8 = b'i';
}

static LOG: OnceLock<File> = OnceLock::new();
static INPUT_BYTES: AtomicUsize = AtomicUsize::new(0);

fn note(mut log: &File, kind: u8, bytes: &[u8]) -> io::Result<()> {
    log.write_all(&[kind])?;
    log.write_all(&(bytes.len() as u32).to_le_bytes())?;
    log.write_all(bytes)
}

pub fn open(folder: &str, ordinal: u64) -> io::Result<()> {
    let log = File::create(format!("{folder}/{ordinal}.{EXTENSION}"))?;
    note(&log, record::PROGRAM, std::env::current_exe()?.file_stem().unwrap_or_default().as_encoded_bytes())?;
    for word in std::env::args_os().skip(1) {
        note(&log, record::WORD, word.as_encoded_bytes())?;
        if std::fs::metadata(&word).is_ok_and(|file| file.is_file() && file.len() <= LARGEST_INPUT as u64) {
            note(&log, record::FILE, &std::fs::read(&word)?)?;
        }
    }
    let _ = LOG.set(log);
    Ok(())
}

pub fn note_input(bytes: &[u8]) {
    if let Some(log) = LOG.get().filter(|_| INPUT_BYTES.fetch_add(bytes.len(), Relaxed) <= LARGEST_INPUT) {
        let _ = note(log, record::INPUT, &bytes[..bytes.len().min(LARGEST_INPUT + 1)]);
    }
}
