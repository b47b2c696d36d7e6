//! Keeps a test binary waiting before `main`, and forks it for each run. That spares the loader and a new sandbox.
//!
//! Stdin is a socket. It takes the length and the name of a test, and gives that test's wait status.

use std::ffi::{c_char, c_int, c_uint};
use std::io::{Read, Write};
use std::os::{fd::FromRawFd, unix::net::UnixStream};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering::SeqCst};

const SIGKILL: c_int = 9;
const P_PID: c_int = 1;
/// `WEXITED | WNOWAIT`: the child stays a zombie, so its id cannot go to another process.
const ENDED_BUT_KEPT: c_int = 0x4 | 0x0100_0000;
const NAME_BYTES: usize = 4096;

unsafe extern "C" {
    pub(super) fn fork() -> c_int;
    pub(super) fn dup2(from: c_int, to: c_int) -> c_int;
    safe fn setpgid(process: c_int, group: c_int) -> c_int;
    safe fn kill(process: c_int, signal: c_int) -> c_int;
    safe fn waitid(kind: c_int, id: c_uint, facts: &mut [u64; 16], options: c_int) -> c_int;
    pub(super) safe fn waitpid(process: c_int, status: &mut c_int, options: c_int) -> c_int;
}

/// The command line that `main` will read, and its length.
static ARGUMENTS: AtomicPtr<*const c_char> = AtomicPtr::new(std::ptr::null_mut());
static COUNT: AtomicUsize = AtomicUsize::new(0);
static mut NAME: [u8; NAME_BYTES] = [0; NAME_BYTES];

// glibc gives the command line to each initialiser, and runs those with a number first.
#[used]
#[unsafe(link_section = ".init_array.00200")]
static NOTE_ARGUMENTS: extern "C" fn(c_int, *mut *const c_char) = note_arguments;

extern "C" fn note_arguments(count: c_int, arguments: *mut *const c_char) {
    ARGUMENTS.store(arguments, SeqCst);
    COUNT.store(count as usize, SeqCst);
}

/// Whether the command line is known and has so many words, and no library has started a thread that a child would lack.
pub(super) fn can_fork(words: usize) -> bool {
    COUNT.load(SeqCst) > words && super::thread_count() == Some(1)
}

/// A null pointer ends the command line there.
///
/// # Safety
///
/// It must be called before `main`, for a position that the command line has, with a word that is never freed.
pub(super) unsafe fn set_argument(position: usize, word: *const c_char) {
    // SAFETY: the caller vouches for the position, and nothing has read the command line yet.
    unsafe { *ARGUMENTS.load(SeqCst).add(position) = word };
}

/// Returns only in a child, whose command line then names the test to run. `group` holds its id while it runs.
/// `is_read` tells whether anyone reads what it prints.
///
/// # Safety
///
/// It must be called before `main`, with a socket as stdin.
pub unsafe fn serve(group: &AtomicU64, is_read: bool) {
    // SAFETY: the caller vouches for the descriptor, which is never closed through this.
    let mut socket = std::mem::ManuallyDrop::new(unsafe { UnixStream::from_raw_fd(0) });
    let (mut name, mut status) = ([0; NAME_BYTES], 0);
    // The command line ends in `--exact NAME --test-threads=1`.
    let can_fork = can_fork(2);
    if !is_read {
        // The backtrace of a second panic takes longer than most tests.
        std::panic::set_hook(Box::new(|_| ()));
    }
    // The first answer tells that it is ready.
    while can_fork && socket.write_all(&c_int::to_ne_bytes(status)).is_ok() {
        let mut length = [0; size_of::<u32>()];
        let length = socket.read_exact(&mut length).map_or(NAME_BYTES, |()| u32::from_ne_bytes(length) as usize);
        if length >= NAME_BYTES || socket.read_exact(&mut name[..length]).is_err() {
            break;
        }
        name[length] = 0;
        // SAFETY: this is the only thread.
        match unsafe { fork() } {
            ..0 => break,
            0 => {
                setpgid(0, 0);
                group.store(std::process::id().into(), SeqCst);
                // SAFETY: nothing else uses `NAME`, and `main` has not read its arguments, of which this is one.
                // Stdout is the null device, which stdin is for any other run.
                unsafe {
                    NAME = name;
                    set_argument(COUNT.load(SeqCst) - 2, (&raw const NAME).cast());
                    dup2(1, 0);
                }
                return;
            }
            child => {
                waitid(P_PID, child as c_uint, &mut [0; 16], ENDED_BUT_KEPT);
                group.store(0, SeqCst);
                kill(-child, SIGKILL);
                if waitpid(child, &mut status, 0) != child {
                    break;
                }
            }
        }
    }
    super::exit_at_once(0)
}
