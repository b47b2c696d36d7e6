//! What a probe calls: it decides whether a call is recorded, and pairs its entry and exit.

use super::format::record;
use super::sink::Sink;
use super::writer::{self, Buffer, Settings};
use crate::switch::inlined::{Watch, rarely};
use crate::system;
use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

/// A thread's first calls of a function are all recorded.
pub const WHOLE_CALLS: u32 = 128;
/// After those, about this many are kept each time the count doubles.
const CALLS_PER_DOUBLING: u32 = 32;
/// Even a function that is exempt from thinning is thinned from here on.
pub const UNTHINNED_CALLS: u32 = 500_000;
/// As the line that is exempt from thinning: every function is.
pub const EVERY_LINE: u32 = u32::MAX;
/// From here on few calls are recorded, and the first thread counts those between them in advance.
const HOT_CALLS: u32 = 10_000;
/// How far a hot function looks ahead for its next call to record.
const LOOKAHEAD: u32 = 4096;
const SCRAMBLER: u32 = 0x9e37_79b9;
const COUNTERS: usize = 1024;
/// Among the ids of a call that is one of the [`OPEN_CALLS`].
const ON_THREAD: u64 = 1 << 63;

/// One traced function. The description is `"Name\tOwner\tflags\tinputs\toutputs"`.
pub struct Function {
    description: &'static str,
    file: &'static str,
    line: u32,
    id: AtomicU32,
    calls: AtomicU64,
    /// So many of the first thread's next calls are counted already, and are not to be recorded.
    prepaid: AtomicU32,
    previous: OnceLock<&'static Function>,
}

impl Function {
    pub const fn new(description: &'static str, file: &'static str, line: u32) -> Self {
        let (id, calls, prepaid) = (AtomicU32::new(0), AtomicU64::new(0), AtomicU32::new(0));
        Self { description, file, line, id, calls, prepaid, previous: OnceLock::new() }
    }

    pub(super) fn id_and_calls(&self) -> (u32, u64) {
        let (calls, prepaid) = (self.calls.load(Ordering::Relaxed), self.prepaid.load(Ordering::Relaxed));
        (self.id.load(Ordering::Acquire), calls.saturating_sub(prepaid.into()))
    }

    pub(super) fn previous(&self) -> Option<&'static Self> {
        self.previous.get().copied()
    }

    #[cold]
    fn define(&'static self) -> u32 {
        let mut buffer = writer::lock();
        if self.id.load(Ordering::Acquire) == 0 {
            buffer.functions += 1;
            if let Some(previous) = buffer.last_function.replace(self) {
                let _ = self.previous.set(previous);
            }
            buffer.record(record::FUNCTION, |buffer| {
                buffer.string(self.description);
                buffer.string(self.file);
                buffer.number(self.line.into());
            });
            self.id.store(buffer.functions, Ordering::Release);
        }
        self.id.load(Ordering::Acquire)
    }
}

thread_local! {
    static THREAD: Cell<u32> = const { Cell::new(0) };
    /// The [`Task`](super::task::Task) that is being polled, or 0.
    pub(super) static TASK: Cell<u32> = const { Cell::new(0) };
    /// A panic has just left a task, whose outermost call is dropped next.
    pub(super) static HAS_UNWOUND: Cell<bool> = const { Cell::new(false) };
    /// The recorded calls that are open on the thread itself, and in no task.
    static OPEN_CALLS: Cell<u32> = const { Cell::new(0) };
    static CALLS: [Cell<u32>; COUNTERS] = const { [const { Cell::new(0) }; COUNTERS] };
}

/// Lets the thread's next calls be recorded as its first were.
pub(crate) fn restart_thinning() {
    CALLS.with(|calls| calls.iter().for_each(|count| count.set(0)));
}

static NEXT_CALL: AtomicU32 = AtomicU32::new(0);

/// A call in progress. Dropping it without [`exit`](Self::exit) records a panic or an unseen exit.
pub struct Call {
    pub recorded: bool,
    /// The function's id above its own. With only two fields it is returned in registers, which saves a stall on each call.
    ids: u64,
}

impl Call {
    const UNRECORDED: Self = Self { recorded: false, ids: 0 };

    #[inline(never)]
    pub fn begin(function: &'static Function) -> Self {
        Self::begin_inlined(function)
    }

    #[inline(always)]
    pub fn begin_inlined(function: &'static Function) -> Self {
        match (function.prepaid.load(Ordering::Relaxed), writer::settings()) {
            (_, None) => Self::UNRECORDED,
            (prepaid @ 1.., _) if THREAD.get() == 1 => {
                function.prepaid.store(prepaid - 1, Ordering::Relaxed);
                Self::UNRECORDED
            }
            (_, Some(settings)) => Self::count(function, settings),
        }
    }

    #[inline(never)]
    fn count(function: &'static Function, settings: &Settings) -> Self {
        if writer::is_busy() {
            return Self::UNRECORDED;
        }
        let id = match function.id.load(Ordering::Acquire) {
            0 => function.define(),
            id => id,
        };
        let is_exempt =
            |ordinal| [function.line, EVERY_LINE].contains(&settings.unthinned_line) && ordinal < UNTHINNED_CALLS;
        let (ordinal, ahead) = CALLS.with(|calls| {
            let count = &calls[id as usize % COUNTERS];
            let ordinal = count.get();
            // A driver restarts its counts for each script.
            let is_hot = ordinal >= HOT_CALLS && THREAD.get() == 1 && !is_exempt(ordinal) && writer::has_file();
            let ahead = if is_hot { unsampled_after(ordinal) } else { 0 };
            count.set(ordinal.saturating_add(1 + ahead));
            (ordinal, ahead)
        });
        function.calls.fetch_add(1 + u64::from(ahead), Ordering::Relaxed);
        if ahead > 0 {
            function.prepaid.store(ahead, Ordering::Relaxed);
        }
        if !(is_sampled(ordinal) || is_exempt(ordinal)) {
            return Self::UNRECORDED;
        }
        let is_on_thread = TASK.get() == 0;
        OPEN_CALLS.set(OPEN_CALLS.get() + u32::from(is_on_thread));
        let ids = u64::from(id) << 32 | u64::from(NEXT_CALL.fetch_add(1, Ordering::Relaxed));
        Self { recorded: true, ids: if is_on_thread { ids | ON_THREAD } else { ids } }
    }

    /// For an `async fn`. If no other call is running, it gets a new number that stands in for its thread's.
    pub(super) fn start_task(&mut self) -> Option<u32> {
        (self.ids & ON_THREAD != 0 && OPEN_CALLS.get() == 1).then(|| {
            self.leave_thread();
            define_thread(&mut writer::lock())
        })
    }

    /// A future that waits is dropped from outside its task.
    fn is_running(&self) -> bool {
        self.ids & ON_THREAD != 0 || TASK.get() != 0 || HAS_UNWOUND.replace(false)
    }

    fn leave_thread(&mut self) {
        OPEN_CALLS.set(OPEN_CALLS.get().saturating_sub(u32::from(self.ids & ON_THREAD != 0)));
        self.ids &= !ON_THREAD;
    }

    pub fn entry(&self) -> Sink {
        self.enter(None)
    }

    /// For a method that borrows its object.
    #[inline]
    pub fn entry_on<T: ?Sized>(&self, object: &T) -> Sink {
        self.enter(Some((&raw const *object).cast::<u8>().addr()))
    }

    #[inline(never)]
    fn enter(&self, address: Option<usize>) -> Sink {
        let mut buffer = writer::lock();
        let place = address.map_or(0, |address| buffer.places.number(address));
        if TASK.get() == 0 && THREAD.get() == 0 {
            THREAD.set(define_thread(&mut buffer));
        }
        let thread = if TASK.get() == 0 { THREAD.get() } else { TASK.get() };
        buffer.begin(record::ENTRY);
        for number in [self.ids as u32, thread, ((self.ids & !ON_THREAD) >> 32) as u32, place] {
            buffer.number(number.into());
        }
        Sink::new(buffer)
    }

    pub fn exit(mut self) -> Sink {
        self.finish(record::RETURN)
    }

    #[cold]
    #[inline(never)]
    fn abandon(&mut self) {
        self.finish(if std::thread::panicking() && self.is_running() { record::PANIC } else { record::LEAVE });
    }

    fn finish(&mut self, kind: u8) -> Sink {
        self.recorded = false;
        self.leave_thread();
        let mut buffer = writer::lock();
        buffer.begin(kind);
        buffer.number((self.ids as u32).into());
        Sink::new(buffer)
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if self.recorded {
            self.abandon();
        }
    }
}

/// Scrambles the ordinal, so that the sample does not fall in step with a loop.
fn is_sampled(ordinal: u32) -> bool {
    ordinal < WHOLE_CALLS || (ordinal.wrapping_mul(SCRAMBLER) <= sampled_up_to(ordinal) && ordinal != u32::MAX)
}

/// It only falls as the ordinal grows.
fn sampled_up_to(ordinal: u32) -> u32 {
    u32::MAX >> (ordinal.ilog2() - CALLS_PER_DOUBLING.ilog2())
}

/// At least so many of the next calls are not sampled.
fn unsampled_after(ordinal: u32) -> u32 {
    let limit = sampled_up_to(ordinal);
    (1..LOOKAHEAD).take_while(|&ahead| ordinal.wrapping_add(ahead).wrapping_mul(SCRAMBLER) > limit).count() as u32
}

fn define_thread(buffer: &mut Buffer) -> u32 {
    buffer.threads += 1;
    let named = matches!(writer::settings(), Some(Settings { name_threads: true, .. }));
    let (thread, mut scratch) = (named.then(std::thread::current), [0; 16]);
    buffer.record(record::THREAD, |buffer| {
        buffer.string(thread.as_ref().and_then(|thread| thread.name()).unwrap_or(""));
        buffer.string(if named { system::inherited_thread_name(&mut scratch) } else { "" });
    });
    buffer.threads
}

/// Stands in for a result, so that an `async` block knows its type before its first `return`.
pub fn never<T>() -> T {
    unreachable!()
}

macro_rules! runners {
    ($($name:ident($($argument:ident: $kind:ident),*);)*) => {$(
        /// Calls a function's body as a closure. `FnOnce` lets it return a borrow of what it
        /// captured, and real parameters keep the order in which arguments are dropped.
        #[allow(clippy::too_many_arguments)]
        #[inline]
        pub fn $name<$($kind,)* Out>($($argument: $kind,)* body: impl FnOnce($($kind),*) -> Out) -> Out {
            body($($argument),*)
        }

        impl Watch {
            /// Likewise. A call that is watched takes a copy of the body that lies out of the way.
            #[allow(clippy::too_many_arguments)]
            #[inline(always)]
            pub fn $name<$($kind,)* Out>(self, $($argument: $kind,)* body: impl FnOnce(Self, $($kind),*) -> Out) -> Out {
                if self.0 { rarely(move || body(Self(true), $($argument),*)) } else { body(Self(false), $($argument),*) }
            }
        }
    )*};
}

runners! {
    run0();
    run1(a: A);
    run2(a: A, b: B);
    run3(a: A, b: B, c: C);
    run4(a: A, b: B, c: C, d: D);
    run5(a: A, b: B, c: C, d: D, e: E);
    run6(a: A, b: B, c: C, d: D, e: E, f: F);
    run7(a: A, b: B, c: C, d: D, e: E, f: F, g: G);
    run8(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H);
    run9(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I);
    run10(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J);
}

#[test]
fn looking_ahead_passes_over_no_sampled_call_and_nearly_all_others() {
    let (mut ordinal, mut visited) = (HOT_CALLS, Vec::new());
    while ordinal < 1_000_000 {
        visited.push(ordinal);
        ordinal += 1 + unsampled_after(ordinal);
    }
    assert!((HOT_CALLS..1_000_000).filter(|&it| is_sampled(it)).all(|it| visited.contains(&it)));
    assert!(visited.len() < 1000, "{}", visited.len());
}
