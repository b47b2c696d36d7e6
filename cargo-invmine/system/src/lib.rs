//! Processes, limits, the sandbox and files. Each call that differs between platforms is in a file named for one.

mod background;
mod conversation;
mod cores;
mod files;
#[cfg_attr(not(target_os = "linux"), path = "no_forks.rs")]
mod forks;
mod git;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod process;
mod process_table;
mod sandbox;
#[cfg_attr(not(target_os = "linux"), path = "no_sleepers.rs")]
mod sleepers;
mod stopping;
mod threads;
mod variables;
mod waiting;

pub use {conversation::*, cores::*, files::*, forks::*, git::*, platform::*, process::*, sandbox::*};
pub use {stopping::*, threads::*, variables::*, waiting::Waiting};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic on another thread is reported there, so poison adds nothing.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
