//! Writes down, in full, what the functions of a change take, give and do, so that two revisions can be compared.
//!
//! Unlike a trace this runs the project's `Debug` code, and so it has runs of its own.

pub(crate) mod text;

pub use text::{UNKNOWN, debugged, through_debug};

use crate::system;
use crate::trace::{sink::Sink, writer};
use std::cell::{Cell, RefCell};
use std::fmt::{self, Formatter};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::{Instant, SystemTime};
use std::{fs::File, io::Write, pin::pin};

pub const EXTENSION: &str = "calls";
/// A test that would write more has shown enough, and is ended.
const MOST_BYTES: usize = 2 << 20;

/// Each record is its kind, then a call, a number and a length in four bytes each, and then so many bytes.
pub mod record {
    /// The number is the function, and the bytes are the call that it lies in.
    pub const ENTER: u8 = 1;
    /// A name, a zero, and a value.
    pub const INPUT: u8 = 2;
    pub const OUTPUT: u8 = 3;
    pub const RETURN: u8 = 4;
    pub const PANIC: u8 = 5;
    /// The number is a changed block.
    pub const MARK: u8 = 6;
    /// The number is a [`Stream`](super::Stream).
    pub const WROTE: u8 = 7;
    /// What this process writes is seen.
    pub const WATCHES: u8 = 8;
    pub const CUT: u8 = 9;
    /// The `Instant` and the `SystemTime` at which the call began, as `Debug` writes them.
    pub const CLOCKS: u8 = 10;
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stream {
    Output,
    Errors,
    Files,
    /// Sockets and pipes.
    Peers,
    ExitStatus,
}

impl Stream {
    pub const ALL: [Self; 5] = [Self::Output, Self::Errors, Self::Files, Self::Peers, Self::ExitStatus];
}

/// Which functions are described.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Circle {
    Changed = 1,
    /// Those that may call a changed one, too.
    Callers = 2,
}

static LOG: OnceLock<(File, u64)> = OnceLock::new();
static WRITTEN: AtomicUsize = AtomicUsize::new(0);
static LAST_CALL: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// The call that is running, or 0; and whether its function is a changed one.
    static CURRENT: Cell<(u32, bool)> = const { Cell::new((0, false)) };
    /// The marks that are written already for one call.
    static MARKED: RefCell<(u32, Vec<u32>)> = const { RefCell::new((0, Vec::new())) };
}

/// Starts this process's log. `circle` is the number of a [`Circle`].
pub fn open(folder: &str, number: u64, circle: u64) -> std::io::Result<()> {
    let file = File::create(format!("{folder}/{number:07}.{EXTENSION}"))?;
    LOG.get_or_init(|| (file, circle));
    Ok(())
}

/// Not while this thread is describing something already.
pub fn is_on() -> bool {
    LOG.get().is_some() && !writer::is_busy()
}

/// The caller holds the writer's lock.
pub(crate) fn append(kind: u8, call: u32, number: u32, bytes: &[u8]) {
    let Some(mut file) = LOG.get().map(|(file, _)| file) else { return };
    let numbers = [call, number, bytes.len() as u32].map(u32::to_le_bytes);
    let whole = [&[kind], numbers.as_flattened(), bytes].concat();
    let _ = file.write_all(&whole);
    if WRITTEN.fetch_add(whole.len(), Relaxed) > MOST_BYTES && kind != record::CUT {
        append(record::CUT, 0, 0, &[]);
        system::exit_at_once(0);
    }
}

/// Adds a record about the call that is running.
pub fn note(kind: u8, number: u32, bytes: &[u8]) {
    if is_on() {
        let _lock = writer::lock();
        append(kind, CURRENT.get().0, number, bytes);
    }
}

/// A changed block is entered.
pub fn mark(block: u32) {
    let is_new = |marked: &RefCell<(u32, Vec<u32>)>| {
        let Ok(mut marked) = marked.try_borrow_mut() else { return false };
        if marked.0 != CURRENT.get().0 {
            *marked = (CURRENT.get().0, Vec::new());
        }
        let is_new = !marked.1.contains(&block);
        marked.1.extend(is_new.then_some(block));
        is_new
    };
    if is_on() && MARKED.try_with(is_new).unwrap_or(true) {
        note(record::MARK, block, &[]);
    }
}

/// A call in progress. One inside a changed function's is not described: only what that one does counts.
pub struct Described {
    /// 0 if it is not described.
    call: u32,
    is_changed: bool,
}

impl Described {
    pub fn begin(function: u32, circle: Circle) -> Self {
        let is_changed = circle == Circle::Changed;
        if !is_on() || CURRENT.get().1 || LOG.get().is_none_or(|(_, wanted)| circle as u64 > *wanted) {
            return Self { call: 0, is_changed };
        }
        let _lock = writer::lock();
        let call = LAST_CALL.fetch_add(1, Relaxed) + 1;
        append(record::ENTER, call, function, &CURRENT.get().0.to_le_bytes());
        append(record::CLOCKS, call, 0, format!("{:?} {:?}", Instant::now(), SystemTime::now()).as_bytes());
        Self { call, is_changed }
    }

    pub fn is_on(&self) -> bool {
        self.call != 0
    }

    pub fn input(&self, name: &str) -> Sink {
        Sink::describing(text::Text::new(record::INPUT, self.call, name))
    }

    pub fn output(&self, name: &str) -> Sink {
        Sink::describing(text::Text::new(record::OUTPUT, self.call, name))
    }

    pub fn run<Out>(&self, body: impl FnOnce() -> Out) -> Out {
        struct Outer((u32, bool));
        impl Drop for Outer {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _outer = self.is_on().then(|| Outer(CURRENT.replace((self.call, self.is_changed))));
        body()
    }

    /// Other calls run on the thread between two polls.
    pub async fn run_async<Out>(&self, body: impl Future<Output = Out>) -> Out {
        let mut body = pin!(body);
        std::future::poll_fn(|context| self.run(|| body.as_mut().poll(context))).await
    }

    pub fn returned(&self) {
        let _lock = writer::lock();
        append(record::RETURN, self.call, 0, &[]);
    }
}

impl Drop for Described {
    fn drop(&mut self) {
        if self.is_on() && std::thread::panicking() {
            let _lock = writer::lock();
            append(record::PANIC, self.call, 0, &[]);
        }
    }
}

/// What a `fmt` method has written into `used` cannot be read back, so it is made to write that again.
pub fn formatted(sink: &mut Sink, used: &Formatter, format: &dyn Fn(&mut Formatter) -> fmt::Result) {
    struct Again<'a>(&'a dyn Fn(&mut Formatter) -> fmt::Result);
    impl fmt::Debug for Again<'_> {
        fn fmt(&self, output: &mut Formatter) -> fmt::Result {
            self.0(output)
        }
    }
    let mut text = String::new();
    let write = || match used.alternate() {
        true => fmt::write(&mut text, format_args!("{:#?}", Again(format))),
        false => fmt::write(&mut text, format_args!("{:?}", Again(format))),
    };
    let has_options = used.width().is_some() || used.precision().is_some() || used.sign_plus();
    if !has_options && matches!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(write)), Ok(Ok(()))) {
        sink.text(text.len(), text.as_bytes());
    } else {
        sink.opaque();
    }
}
