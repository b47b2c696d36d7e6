//! Threads on which source can be parsed.

use std::{io, panic::resume_unwind, thread};

/// Parsing and walking recurse as deeply as the source nests.
const STACK_BYTES: usize = 512 << 20;

/// Does the first job on a new thread, and the second meanwhile on this one.
pub fn side_by_side<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> io::Result<(A, B)> {
    thread::scope(|scope| {
        let first = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, first)?;
        let second = second();
        Ok((first.join().unwrap_or_else(|panic| resume_unwind(panic)), second))
    })
}
