use super::Text;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};

const RLIMIT_CPU: c_int = 0;
const RLIMIT_DATA: c_int = 2;
const RLIMIT_STACK: c_int = 3;
const RLIMIT_NOFILE: c_int = if cfg!(any(target_os = "linux", target_os = "android")) { 7 } else { 8 };

// `rlim_t` and `off_t` have 64 bits even where a `long` has 32, as on musl, except with these C libraries.
#[cfg(all(any(target_env = "gnu", target_env = "uclibc", target_os = "android"), target_pointer_width = "32"))]
use {core::primitive::i32 as Offset, core::primitive::u32 as Amount};
#[cfg(not(all(
    any(target_env = "gnu", target_env = "uclibc", target_os = "android"),
    target_pointer_width = "32"
)))]
use {core::primitive::i64 as Offset, core::primitive::u64 as Amount};

type Hook = extern "C" fn();

#[repr(C)]
struct Limit {
    soft: Amount,
    hard: Amount,
}

unsafe extern "C" {
    fn getenv(name: *const c_char) -> *const c_char;
    fn mmap(at: *mut c_void, len: usize, protection: c_int, flags: c_int, fd: c_int, offset: Offset) -> *mut c_void;
    fn munmap(at: *mut c_void, len: usize) -> c_int;
    safe fn getrlimit(resource: c_int, limit: &mut Limit) -> c_int;
    safe fn setrlimit(resource: c_int, limit: &Limit) -> c_int;
    safe fn pthread_atfork(before: Option<Hook>, in_parent: Option<Hook>, in_child: Option<Hook>) -> c_int;
    fn dup2(from: c_int, to: c_int) -> c_int;
    safe fn getpgrp() -> c_int;
    #[cfg(target_os = "linux")]
    fn prctl(option: c_int, ...) -> c_int;
}

pub fn variable(name: &CStr) -> Option<Text> {
    // SAFETY: `name` ends in a NUL. This runs before `main`, so nothing changes the environment
    // while the value, a C string unless null, is copied.
    let value = unsafe { getenv(name.as_ptr()).as_ref().map(|start| CStr::from_ptr(start)) }?;
    Text::format(format_args!("{}", value.to_str().ok()?))
}

/// Maps a file, shared and writable.
pub fn map(file: &File, len: usize) -> Option<*mut u8> {
    const READ_WRITE: c_int = 3;
    const SHARED: c_int = 1;
    // SAFETY: the kernel chooses the address, so no existing memory is affected.
    let start = unsafe { mmap(std::ptr::null_mut(), len, READ_WRITE, SHARED, file.as_raw_fd(), 0) };
    (start as isize != -1).then_some(start.cast())
}

/// # Safety
///
/// It is a whole mapping from [`map`], which nothing uses again.
pub unsafe fn unmap(start: *mut c_void, len: usize) {
    // SAFETY: the caller vouches for it.
    unsafe { munmap(start, len) };
}

pub fn in_forked_child(hook: Hook) {
    pthread_atfork(None, None, Some(hook));
}

pub fn is_in_group(group: u64) -> bool {
    getpgrp() as u64 == group
}

pub fn is_child_of(process: u64) -> bool {
    u64::from(std::os::unix::process::parent_id()) == process
}

pub fn die_with_parent() {
    #[cfg(target_os = "linux")]
    // SAFETY: PR_SET_PDEATHSIG (1) takes one integer, here SIGKILL.
    unsafe {
        prctl(1, 9 as std::ffi::c_ulong);
    }
}

/// Probes enlarge stack frames, so the main thread needs more room than it would without them.
pub fn raise_stack_limit(bytes: u64) {
    change_limit(RLIMIT_STACK, |limit| {
        limit.soft.max(Amount::try_from(bytes as usize).unwrap_or(Amount::MAX)).min(limit.hard)
    });
}

/// Past it the process gets `SIGXCPU`. 0 sets no limit.
pub fn limit_cpu(seconds: u64) {
    if let Ok(seconds @ 1..) = Amount::try_from(seconds as usize) {
        change_limit(RLIMIT_CPU, |limit| seconds.min(limit.soft));
    }
}

pub fn limit_memory(bytes: u32) {
    change_limit(RLIMIT_DATA, |limit| limit.soft.min(bytes as Amount));
}

/// From now on, opening a file, pipe or socket fails.
pub fn forbid_new_descriptors() -> bool {
    change_limit(RLIMIT_NOFILE, |_| 0)
}

fn change_limit(resource: c_int, soft: impl FnOnce(&Limit) -> Amount) -> bool {
    let mut limit = Limit { soft: 0, hard: 0 };
    getrlimit(resource, &mut limit) == 0 && setrlimit(resource, &Limit { soft: soft(&limit), ..limit }) == 0
}

/// Linux gives an unnamed thread the first 15 bytes of its creator's name.
pub fn inherited_thread_name(buffer: &mut [u8; 16]) -> &str {
    #[cfg(target_os = "linux")]
    // SAFETY: PR_GET_NAME (16) writes at most 16 bytes.
    unsafe {
        prctl(16, buffer.as_mut_ptr());
    }
    let name = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    name.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// Gives stdin and stdout, and leaves stderr in their place for all other code.
pub fn take_standard_streams() -> std::io::Result<[File; 2]> {
    let taken = [std::io::stdin().as_fd().try_clone_to_owned()?, std::io::stdout().as_fd().try_clone_to_owned()?];
    for stream in [0, 1] {
        // SAFETY: the descriptor stays open, which is all that its users rely on.
        unsafe { dup2(2, stream) };
    }
    Ok(taken.map(File::from))
}
