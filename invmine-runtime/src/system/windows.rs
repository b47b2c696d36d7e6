use super::Text;
use std::ffi::{CStr, c_void};
use std::fs::File;
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::ptr::null;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn CreateFileMappingW(
        file: *mut c_void,
        security: *const c_void,
        protection: u32,
        size_high: u32,
        size_low: u32,
        name: *const u16,
    ) -> *mut c_void;
    fn UnmapViewOfFile(start: *mut c_void) -> i32;
    fn CloseHandle(handle: *mut c_void) -> i32;
    fn SetStdHandle(stream: i32, handle: *mut c_void) -> i32;
    fn MapViewOfFile(mapping: *mut c_void, access: u32, offset_high: u32, offset_low: u32, len: usize) -> *mut c_void;
}

pub fn variable(name: &CStr) -> Option<Text> {
    Text::format(format_args!("{}", std::env::var(name.to_str().ok()?).ok()?))
}

/// Maps a file, shared and writable.
pub fn map(file: &File, len: usize) -> Option<*mut u8> {
    const PAGE_READWRITE: u32 = 4;
    const FILE_MAP_WRITE: u32 = 2;
    // SAFETY: the handle is open, null is allowed for the security and the name, and a failed
    // mapping makes the second call fail too.
    let start = unsafe {
        let mapping = CreateFileMappingW(file.as_raw_handle(), null(), PAGE_READWRITE, 0, 0, null());
        let start = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, len);
        // The view keeps the mapping alive.
        CloseHandle(mapping);
        start
    };
    (!start.is_null()).then_some(start.cast())
}

/// # Safety
///
/// It is a whole mapping from [`map`], which nothing uses again.
pub unsafe fn unmap(start: *mut c_void, _len: usize) {
    // SAFETY: the caller vouches for it.
    unsafe { UnmapViewOfFile(start) };
}

/// Windows has no process group to ask for, so any running test matches.
pub fn is_in_group(group: u64) -> bool {
    group != 0
}

/// Only Unix has work to do for a direct child: here the job object ends it.
pub fn is_child_of(_process: u64) -> bool {
    false
}

pub fn die_with_parent() {}

/// Windows has no `fork`.
pub fn in_forked_child(_hook: extern "C" fn()) {}

/// The main thread's stack is fixed at link time.
pub fn raise_stack_limit(_bytes: u64) {}

pub fn forbid_new_descriptors() -> bool {
    false
}

pub fn inherited_thread_name(_buffer: &mut [u8; 16]) -> &str {
    ""
}

/// Gives stdin and stdout, and leaves stderr in their place for all other code.
pub fn take_standard_streams() -> std::io::Result<[File; 2]> {
    let taken =
        [std::io::stdin().as_handle().try_clone_to_owned()?, std::io::stdout().as_handle().try_clone_to_owned()?];
    // STD_INPUT_HANDLE and STD_OUTPUT_HANDLE.
    for stream in [-10, -11] {
        // SAFETY: the handle stays open for as long as the process lives.
        unsafe { SetStdHandle(stream, std::io::stderr().as_raw_handle()) };
    }
    Ok(taken.map(File::from))
}
