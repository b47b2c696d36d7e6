//! Keeps a program waiting before `main`, and forks it for each generated command line.
//!
//! A request on stdin holds the orders, the folder, the input and the words. Its answer holds the wait status and the output.

use super::forks::{can_fork, dup2, fork, set_argument, waitpid};
use crate::driver::alone::{MOST_WORDS, SECONDS};
use crate::driver::wire::{Reader, Writer, read_frame, write_frame};
use std::ffi::{CString, c_int, c_uint};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};

unsafe extern "C" {
    safe fn alarm(seconds: c_uint) -> c_uint;
    safe fn pipe(ends: &mut [c_int; 2]) -> c_int;
}

fn nameless_file() -> io::Result<File> {
    let path = std::env::temp_dir().join("output");
    let file = File::options().read(true).write(true).create_new(true).open(&path)?;
    std::fs::remove_file(path).map(|()| file)
}

fn take_contents(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    file.set_len(0)?;
    file.rewind().map(|()| bytes)
}

/// Gives a child the run that is asked for, and returns its orders.
///
/// # Safety
///
/// As for [`serve`].
unsafe fn enter(mut request: Reader, output: &[File; 2]) -> io::Result<String> {
    let orders = request.text().to_owned();
    std::env::set_current_dir(request.text())?;
    let mut ends = [0; 2];
    if pipe(&mut ends) != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: both descriptors are new, and nothing else owns them.
    let [input, mut feeder] = ends.map(|end| unsafe { File::from_raw_fd(end) });
    feeder.write_all(request.bytes())?;
    for (standard, file) in (0..).zip([&input, &output[0], &output[1]]) {
        // SAFETY: no `File` owns a standard descriptor.
        unsafe { dup2(file.as_raw_fd(), standard) };
    }
    let words = request.list(|request| CString::new(request.bytes()).unwrap_or_default());
    let words = words.into_iter().take(MOST_WORDS).map(|word| word.into_raw().cast_const());
    for (position, word) in (1..).zip(words.chain([std::ptr::null()])) {
        // SAFETY: `serve` saw that many words, after which stands the null pointer. These are leaked.
        unsafe { set_argument(position, word) };
    }
    Ok(orders)
}

/// Returns `Ok` only in a child, with its orders. A child that outlasts its time ends this process, and so its sandbox.
///
/// # Safety
///
/// It must be called before `main`.
pub unsafe fn serve() -> io::Result<String> {
    if !can_fork(MOST_WORDS) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    // SAFETY: they are open, and never closed through these. Those of `std` would leave their buffers to each child.
    let [mut requests, mut answers] = [0, 1].map(|standard| ManuallyDrop::new(unsafe { File::from_raw_fd(standard) }));
    let output = [nameless_file()?, nameless_file()?];
    // The first answer tells that it is ready.
    let mut answer = Writer::default();
    loop {
        write_frame(&mut *answers, &answer.0)?;
        let request = read_frame(&mut *requests)?;
        // SAFETY: this is the only thread.
        let child = unsafe { fork() };
        if child == 0 {
            // SAFETY: `main` has not begun.
            return unsafe { enter(Reader(&request), &output) };
        }
        let mut status = 0;
        alarm(SECONDS);
        if child < 0 || waitpid(child, &mut status, 0) != child {
            return Err(io::Error::last_os_error());
        }
        alarm(0);
        answer = Writer::default();
        answer.number(status as u64);
        for file in &output {
            answer.bytes(&take_contents(file)?);
        }
    }
}
