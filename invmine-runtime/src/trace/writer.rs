//! The process's trace file, and the static buffer in front of it.

use super::call::Function;
use super::format::{EXTENSION, MAGIC, VERSION, record};
use super::places::Places;
use crate::system::{self, Text};
use std::cell::{Cell, UnsafeCell};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

/// Large enough that writes are rare.
const CAPACITY: usize = 1 << 16;
/// A record's length is stored in two bytes, and the sink keeps well below this.
const MAX_RECORD: usize = 1 << 15;
const MAX_STRING: usize = 4096;

#[derive(Clone, Copy)]
pub struct Settings {
    /// Write each record at once, so that a crash loses nothing.
    pub eager: bool,
    pub name_threads: bool,
    /// Functions that start on this line keep every call.
    pub unthinned_line: u32,
}

/// With no file, the trace is kept in memory.
static OUTPUT: OnceLock<(Option<File>, Settings, u32)> = OnceLock::new();
static KEPT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

#[inline]
pub fn settings() -> Option<&'static Settings> {
    OUTPUT.get().map(|(_, settings, _)| settings)
}

pub(super) fn has_file() -> bool {
    OUTPUT.get().is_some_and(|(file, ..)| file.is_some())
}

/// Starts this process's trace, in a new file in `folder`.
pub fn open(folder: &str, number: u64, test: Option<&str>, settings: Settings) -> io::Result<()> {
    let mut attempt = 0;
    let mut file = loop {
        let path = Text::format(format_args!("{folder}/{number:07}-{attempt}.{EXTENSION}"));
        match File::create_new(&*path.ok_or(ErrorKind::InvalidInput)?) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
            opened => break opened?,
        }
    };
    file.write_all(MAGIC)?;
    file.write_all(&[VERSION])?;
    let _ = OUTPUT.set((Some(file), settings, std::process::id()));
    if let Some(test) = test {
        lock().record(record::TEST, |buffer| buffer.string(test));
    }
    system::at_exit(finish);
    system::in_forked_child(release);
    Ok(())
}

/// Starts this process's trace, unless it has one. It is for a driver, which may write no file.
pub(crate) fn keep_in_memory() {
    let settings = Settings { eager: false, name_threads: false, unthinned_line: 0 };
    if OUTPUT.set((None, settings, std::process::id())).is_ok() {
        KEPT.lock().into_iter().for_each(|mut kept| *kept = [MAGIC, &[VERSION]].concat());
    }
}

/// What was traced since the last call.
pub(crate) fn take_from_memory() -> Vec<u8> {
    lock().flush();
    KEPT.lock().map(|mut kept| std::mem::take(&mut *kept)).unwrap_or_default()
}

/// The thread that held the lock is not in the child. What it had half written is never flushed there.
extern "C" fn release() {
    if !is_busy() {
        SHARED.locked.store(false, Ordering::Release);
        lock().flush();
    }
}

extern "C" fn finish() {
    if is_busy() {
        return;
    }
    let mut buffer = lock();
    let mut next = buffer.last_function;
    while let Some(function) = next {
        let (id, calls) = function.id_and_calls();
        buffer.record(record::COUNT, |buffer| {
            buffer.number(id.into());
            buffer.number(calls.into());
        });
        next = function.previous();
    }
    buffer.flush();
}

pub struct Buffer {
    bytes: [u8; CAPACITY],
    len: usize,
    record_start: usize,
    pub functions: u32,
    pub layouts: u32,
    pub threads: u32,
    pub(super) places: Places,
    pub last_function: Option<&'static Function>,
}

impl Buffer {
    pub fn begin(&mut self, kind: u8) {
        if self.len + MAX_RECORD > CAPACITY {
            self.flush();
        }
        self.record_start = self.len;
        self.raw(&[kind, 0, 0]);
    }

    pub fn end(&mut self) {
        let len = (self.record_len() - 3) as u16;
        self.bytes[self.record_start + 1..][..2].copy_from_slice(&len.to_le_bytes());
        if settings().is_some_and(|settings| settings.eager) {
            self.flush();
        }
    }

    pub fn record(&mut self, kind: u8, fill: impl FnOnce(&mut Self)) {
        self.begin(kind);
        fill(self);
        self.end();
    }

    pub fn record_len(&self) -> usize {
        self.len - self.record_start
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        if let Some(room) = self.bytes.get_mut(self.len..self.len + bytes.len()) {
            room.copy_from_slice(bytes);
            self.len += bytes.len();
        }
    }

    /// Unsigned LEB128.
    pub fn number(&mut self, mut value: u128) {
        while value >= 0x80 {
            self.raw(&[value as u8 | 0x80]);
            value >>= 7;
        }
        self.raw(&[value as u8]);
    }

    pub fn string(&mut self, text: &str) {
        let bytes = &text.as_bytes()[..text.len().min(MAX_STRING)];
        self.number(bytes.len() as u128);
        self.raw(bytes);
    }

    fn flush(&mut self) {
        // A forked child would repeat its parent's records and ids.
        if let Some((file, ..)) = OUTPUT.get().filter(|(.., process)| *process == std::process::id()) {
            match file.as_ref() {
                // A test must not fail because its trace was cut short.
                Some(mut file) => _ = file.write_all(&self.bytes[..self.len]),
                None => KEPT.lock().into_iter().for_each(|mut kept| kept.extend_from_slice(&self.bytes[..self.len])),
            }
        }
        (self.len, self.record_start) = (0, 0);
    }
}

/// A spin lock, because a `Mutex` allocates on some systems.
struct Shared {
    locked: AtomicBool,
    buffer: UnsafeCell<Buffer>,
}

// SAFETY: the buffer is reached only through `Locked`, of which one exists at a time.
unsafe impl Sync for Shared {}

static SHARED: Shared = Shared {
    locked: AtomicBool::new(false),
    buffer: UnsafeCell::new(Buffer {
        bytes: [0; CAPACITY],
        len: 0,
        record_start: 0,
        functions: 0,
        layouts: 0,
        threads: 0,
        places: Places::EMPTY,
        last_function: None,
    }),
};

thread_local! {
    static BUSY: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside the runtime, as it is when a signal handler calls a probe.
pub fn is_busy() -> bool {
    BUSY.get()
}

pub struct Locked(());

pub fn lock() -> Locked {
    BUSY.set(true);
    while SHARED.locked.swap(true, Ordering::Acquire) {
        std::thread::yield_now();
    }
    Locked(())
}

impl Deref for Locked {
    type Target = Buffer;

    fn deref(&self) -> &Buffer {
        // SAFETY: `self` holds the lock.
        unsafe { &*SHARED.buffer.get() }
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut Buffer {
        // SAFETY: `self` holds the lock, and is borrowed uniquely.
        unsafe { &mut *SHARED.buffer.get() }
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        SHARED.locked.store(false, Ordering::Release);
        BUSY.set(false);
    }
}
