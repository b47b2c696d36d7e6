//! Stands in for the C library's functions that write, to see what a call prints, sends and does to files.

use crate::describe::{self, Stream, record};
use crate::driver::feedback;
use std::ffi::{CStr, c_char, c_int, c_long, c_uint, c_void};
use std::os::{fd::FromRawFd, unix::fs::FileTypeExt};
use std::{fs::File, io::IoSlice, mem::ManuallyDrop};

const AT_FDCWD: c_int = -100;
const SYS_WRITEV: c_long = if cfg!(target_arch = "x86_64") { 20 } else { 66 };

unsafe extern "C" {
    fn __write(file: c_int, bytes: *const u8, len: usize) -> isize;
    fn sendto(socket: c_int, bytes: *const u8, len: usize, flags: c_int, to: *const c_void, to_len: u32) -> isize;
    fn unlinkat(folder: c_int, path: *const c_char, flags: c_int) -> c_int;
    fn mkdirat(folder: c_int, path: *const c_char, mode: c_uint) -> c_int;
    fn renameat(from_folder: c_int, from: *const c_char, to_folder: c_int, to: *const c_char) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
    safe fn on_exit(callback: extern "C" fn(c_int, usize), argument: usize) -> c_int;
}

// The names are weak, so that they yield to the project's own, or to a C library that is linked statically.
std::arch::global_asm!(
    ".weak write, writev, send, unlink, mkdir, rename",
    ".set write, {}",
    ".set writev, {}",
    ".set send, {}",
    ".set unlink, {}",
    ".set mkdir, {}",
    ".set rename, {}",
    sym write,
    sym write_parts,
    sym send,
    sym remove,
    sym make_folder,
    sym rename,
);

/// Notes that this process's writes are seen, and has its exit status noted.
pub fn watch() {
    extern "C" fn note_status(status: c_int, _: usize) {
        describe::note(record::WROTE, Stream::ExitStatus as u32, status.to_string().as_bytes());
    }
    describe::note(record::WATCHES, 0, &[]);
    on_exit(note_status, 0);
}

/// `None` for such as the counter by which a runtime wakes itself.
fn stream_of(descriptor: c_int) -> Option<Stream> {
    // SAFETY: something was just written to it, so it is open; and it is not closed here.
    let kind = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) }).metadata().ok()?.file_type();
    match descriptor {
        1 => Some(Stream::Output),
        2 => Some(Stream::Errors),
        _ if kind.is_socket() || kind.is_fifo() => Some(Stream::Peers),
        _ => kind.is_file().then_some(Stream::Files),
    }
}

/// # Safety
///
/// If `count` is positive, `bytes` points to so many.
unsafe fn noted(descriptor: c_int, bytes: *const u8, count: isize) -> isize {
    if count > 0 {
        // SAFETY: the caller vouches for it.
        let bytes = unsafe { std::slice::from_raw_parts(bytes, count as usize) };
        if descriptor == 1 || descriptor == 2 {
            feedback::note_printed(bytes);
        }
        if let Some(stream) = describe::is_on().then(|| stream_of(descriptor)).flatten() {
            describe::note(record::WROTE, stream as u32, bytes);
        }
    }
    count
}

/// # Safety
///
/// If the call has succeeded, the path is a string.
pub unsafe fn note_change(status: c_int, verb: &str, path: *const c_char) -> c_int {
    if status >= 0 && describe::is_on() {
        // SAFETY: the caller vouches for it.
        let line = format!("\n[{verb} {}]\n", unsafe { CStr::from_ptr(path) }.to_string_lossy());
        describe::note(record::WROTE, Stream::Files as u32, line.as_bytes());
    }
    status
}

unsafe extern "C" fn write(file: c_int, bytes: *const u8, len: usize) -> isize {
    // SAFETY: the caller's arguments are passed on, and the system has read as many bytes as it says.
    unsafe { noted(file, bytes, __write(file, bytes, len)) }
}

unsafe extern "C" fn send(socket: c_int, bytes: *const u8, len: usize, flags: c_int) -> isize {
    // SAFETY: as for `write`.
    unsafe { noted(socket, bytes, sendto(socket, bytes, len, flags, std::ptr::null(), 0)) }
}

unsafe extern "C" fn write_parts(file: c_int, parts: *const IoSlice, count: c_int) -> isize {
    // SAFETY: as for `write`. An `IoSlice` is laid out as an `iovec`, and bytes are left only while parts are.
    unsafe {
        let written = syscall(SYS_WRITEV, file, parts, count) as isize;
        let (mut left, mut part) = (written, parts);
        while left > 0 {
            let bytes: &[u8] = &*part;
            left -= noted(file, bytes.as_ptr(), left.min(bytes.len() as isize));
            part = part.add(1);
        }
        written
    }
}

unsafe extern "C" fn remove(path: *const c_char) -> c_int {
    // SAFETY: the caller's argument is passed on.
    unsafe { note_change(unlinkat(AT_FDCWD, path, 0), "removes", path) }
}

unsafe extern "C" fn make_folder(path: *const c_char, mode: c_uint) -> c_int {
    // SAFETY: the caller's arguments are passed on.
    unsafe { note_change(mkdirat(AT_FDCWD, path, mode), "makes", path) }
}

unsafe extern "C" fn rename(from: *const c_char, to: *const c_char) -> c_int {
    // SAFETY: the caller's arguments are passed on.
    unsafe { note_change(renameat(AT_FDCWD, from, AT_FDCWD, to), "replaces", to) }
}
