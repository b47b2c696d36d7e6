//! Processes, limits and files. Every call that differs between platforms is in `unix` or `windows`.

mod files;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod process;
mod process_table;

pub use {files::*, platform::*, process::*};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic on another thread is reported there, so poison adds nothing.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
