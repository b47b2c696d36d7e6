//! Every system call of the runtime. On Unix, none of them allocates while a test is traced.

#[cfg(all(feature = "record", target_os = "linux", target_env = "gnu"))]
pub mod forks;
#[cfg(all(invmine_injected, target_os = "linux", target_env = "gnu"))]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub mod observed;
#[cfg(all(feature = "record", not(invmine_idle), target_os = "linux", target_env = "gnu"))]
pub mod program_forks;
mod text;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
#[cfg(all(invmine_injected, target_os = "linux", target_env = "gnu"))]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub mod writes;

pub use text::Text;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> i32;
    safe fn _exit(status: i32) -> !;
}

pub fn at_exit(callback: extern "C" fn()) {
    atexit(callback);
}

/// Ends the process with no unwinding and no exit handlers, which user code could intercept.
pub fn exit_at_once(status: i32) -> ! {
    _exit(status)
}

/// `None` where the system does not tell.
pub fn thread_count() -> Option<u64> {
    #[cfg(target_os = "linux")]
    // A folder has a link for itself, for its parent, and for each folder in it.
    return std::os::unix::fs::MetadataExt::nlink(&std::fs::metadata("/proc/self/task").ok()?).checked_sub(2);
    #[cfg(not(target_os = "linux"))]
    None
}
