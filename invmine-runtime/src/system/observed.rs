//! Stands in for some of the C library's functions, to see which variables a test reads and whether it looks at files.

use crate::driver::alone::note_look;
use crate::switch::{note_found, note_variable, slot::ANY_FILE};
use std::ffi::{CStr, c_char, c_int, c_long, c_uint, c_void};

const TERMINALS: &[u8] = b"terminfo";
const AT_FDCWD: c_int = -100;
const SYS_STATX: c_long = if cfg!(target_arch = "x86_64") { 332 } else { 291 };

unsafe extern "C" {
    static environ: *const *const c_char;
    fn openat64(folder: c_int, path: *const c_char, flags: c_int, ...) -> c_int;
    fn __read(file: c_int, bytes: *mut u8, len: usize) -> isize;
    fn syscall(number: c_long, ...) -> c_long;
}

// The names are weak, so that they yield to the project's own, or to a C library that is linked statically.
std::arch::global_asm!(
    ".weak getenv, open64, statx, pipe2, read",
    ".set getenv, {}",
    ".set open64, {}",
    ".set statx, {}",
    ".set pipe2, {}",
    ".set read, {}",
    sym variable,
    sym open,
    sym status,
    sym pipe,
    sym read,
);

unsafe extern "C" fn variable(name: *const c_char) -> *const c_char {
    // SAFETY: as for `getenv`, `name` is a string and no thread changes the environment meanwhile.
    // `environ` is null, or lists strings up to a null pointer.
    unsafe {
        let (name, mut entry) = (CStr::from_ptr(name).to_bytes(), environ);
        note_variable(name);
        // The settings of the standard library and of the runtime, such as `RUST_BACKTRACE`, change no result.
        // Each driver has its own temporary folder, so a result that names it is seen to vary.
        if !name.starts_with(b"RUST_") && !name.starts_with(b"TOKIO_") && name != b"TMPDIR" {
            note_look(None);
        }
        while !entry.is_null() && !(*entry).is_null() {
            if let Some([b'=', ..]) = CStr::from_ptr(*entry).to_bytes().strip_prefix(name) {
                note_found(name);
                return (*entry).add(name.len() + 1);
            }
            entry = entry.add(1);
        }
    }
    std::ptr::null()
}

/// # Safety
///
/// The path is a string, or null.
unsafe fn noted(path: *const c_char) -> *const c_char {
    // SAFETY: the caller vouches for it.
    let name = if path.is_null() { &[] } else { unsafe { CStr::from_ptr(path) }.to_bytes() };
    // With no name it is a file that is open already. libtest looks the terminal up before any test.
    // A panic may read this program, for a backtrace.
    if !name.is_empty() && !std::thread::panicking() && !name.windows(TERMINALS.len()).any(|part| part == TERMINALS) {
        note_variable(ANY_FILE.as_bytes());
        note_look(Some(name));
    }
    path
}

unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    const WRITING: c_int = 0b11;
    const TRUNCATING: c_int = 0o1000;
    // SAFETY: the caller's arguments are passed on. `mode` is read only if the flags say that it was given.
    unsafe {
        let opened = openat64(AT_FDCWD, noted(path), flags, mode);
        let verb = if flags & TRUNCATING == 0 { "writes to" } else { "overwrites" };
        if flags & WRITING == 0 { opened } else { super::writes::note_change(opened, verb, path) }
    }
}

/// A driver gives this the name `clock_gettime`. Tests keep the C library's, which is faster.
///
/// # Safety
///
/// `into` has room for a `timespec`.
pub unsafe extern "C" fn time(clock: c_int, into: *mut c_void) -> c_int {
    const REALTIME: c_int = 0;
    const SYS_CLOCK_GETTIME: c_long = if cfg!(target_arch = "x86_64") { 228 } else { 113 };
    if clock == REALTIME {
        crate::driver::feedback::note_outside();
    }
    // SAFETY: the caller's arguments are passed on, to the call that the C library would make.
    unsafe { syscall(SYS_CLOCK_GETTIME, clock, into) as c_int }
}

unsafe extern "C" fn status(
    folder: c_int,
    path: *const c_char,
    flags: c_int,
    mask: c_uint,
    into: *mut c_void,
) -> c_int {
    // SAFETY: the caller's arguments are passed on, to the call that the C library would make.
    unsafe { syscall(SYS_STATX, folder, noted(path), flags, mask, into) as c_int }
}

/// What a child prints comes through one, and what that child reads is not seen here.
unsafe extern "C" fn pipe(ends: *mut c_int, flags: c_int) -> c_int {
    const SYS_PIPE2: c_long = if cfg!(target_arch = "x86_64") { 293 } else { 59 };
    note_variable(ANY_FILE.as_bytes());
    // SAFETY: the caller's arguments are passed on, to the call that the C library would make.
    unsafe { syscall(SYS_PIPE2, ends, flags) as c_int }
}

unsafe extern "C" fn read(file: c_int, bytes: *mut u8, len: usize) -> isize {
    // SAFETY: the caller's arguments are passed on.
    let count = unsafe { __read(file, bytes, len) };
    if file == 0 {
        note_look(None);
        if count > 0 {
            // SAFETY: so many bytes were just written there.
            crate::command::note_input(unsafe { std::slice::from_raw_parts(bytes, count as usize) });
        }
    }
    count
}
