//! The loop of a generated driver: it reads sequences of calls, runs each, and tells what it saw.

pub mod alone;
pub mod feedback;
mod heap;
mod machine;
pub mod show;
mod waiting;
pub mod wire;

pub use std::any::TypeId;
pub use {heap::Heap, machine::Machine, show::Show};

use crate::system;
use crate::trace::{call, writer};
use feedback::{Feedback, Novelty, OutOfSteps};
use std::panic::{self, AssertUnwindSafe};
use std::pin::{Pin, pin};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Waker};
use std::{io::Write, time::Duration};
use wire::{Answer, Ending, Manner, Panic, Reader};

/// Makes one call. It gives `None` if an earlier call gave no value for it to use.
pub enum Call {
    Plain(fn(&mut Machine) -> Made),
    Async(fn(&mut Machine) -> Pending<'_>),
}

// A driver uses these names, since a project may have its own `Option` or `Box`.
pub type Made = Option<()>;
pub type Pending<'a> = Pin<Box<dyn Future<Output = Made> + 'a>>;
pub const MADE: Made = Some(());

pub fn boxed<'a>(call: impl Future<Output = Made> + 'a) -> Pending<'a> {
    Box::pin(call)
}

/// Stands for a call that does not compile.
pub fn absent(_: &mut Machine) -> Made {
    None
}

/// Runs a future to its end, on a new runtime of the kind that the project uses.
pub type Executor = fn(Pin<&mut dyn Future<Output = ()>>);

/// For a sequence with no async call, which never waits.
pub fn poll_once(future: Pin<&mut dyn Future<Output = ()>>) {
    let _ = future.poll(&mut Context::from_waker(Waker::noop()));
}

/// What a driver exits with when a sequence neither ends nor spends steps.
pub const STALLED: i32 = 103;
const STALL_TICK: Duration = Duration::from_millis(10);
/// A busy machine can hold up any sequence for a while.
const STALL_TICKS: u32 = 200;
/// Four times a test's, since switches make frames larger.
const STACK_BYTES: usize = 8 << 20;

/// The number of the running sequence, or 0 between two requests.
static RUNNING: AtomicU64 = AtomicU64::new(0);
static TICKS: AtomicU64 = AtomicU64::new(0);
static LAST_PANIC: Mutex<Option<Panic>> = Mutex::new(None);

/// Answers requests until its input ends.
pub fn serve(calls: &'static [Call], executor: Executor, blocks: usize, sites: usize) -> ! {
    // SAFETY: this is the first thing that `main` does, so no other thread runs instrumented code.
    let feedback = unsafe { Feedback::connect(blocks, sites) };
    let Ok(pipes) = system::take_standard_streams() else { system::exit_at_once(1) };
    panic::set_hook(Box::new(note_panic));
    let work = move || system::exit_at_once(answer_all((calls, executor), feedback, pipes).is_err().into());
    if std::thread::Builder::new().stack_size(STACK_BYTES).spawn::<_, ()>(work).is_err() {
        system::exit_at_once(1);
    }
    let (mut last, mut ticks) = ((0, 0), 0);
    while ticks < STALL_TICKS {
        std::thread::sleep(STALL_TICK);
        TICKS.fetch_add(1, Relaxed);
        waiting::wake_if_overdue();
        let now = (RUNNING.load(Relaxed), feedback.steps() >> 16);
        (last, ticks) = (now, if now == last && now.0 != 0 { ticks + 1 } else { 0 });
    }
    system::exit_at_once(STALLED)
}

fn note_panic(panic: &panic::PanicHookInfo) {
    let payload = panic.payload();
    let message = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    let (file, line) = panic.location().map_or(("", 0), |at| (at.file(), at.line()));
    if let Ok(mut last) = LAST_PANIC.lock() {
        *last = Some(Panic { message: message.unwrap_or_default().into(), file: file.into(), line });
    }
}

fn answer_all(
    calls: (&[Call], Executor),
    feedback: &Feedback,
    [mut input, mut output]: [std::fs::File; 2],
) -> std::io::Result<()> {
    let (mut machine, mut sequences, mut answers) = (Machine::default(), 0, Vec::new());
    wire::write_frame(&mut output, &[])?;
    loop {
        // Calls may keep the texts in it for ever, so it is never freed. The caller replaces a driver that grows.
        let mut request = Reader(wire::read_frame(&mut input)?.leak());
        let (manner, mut novelty) = (Manner::read(&mut request), Novelty::new(feedback, calls.0.len()));
        let [sites, blocks] = std::array::from_fn(|_| request.list(|it| it.number() as usize));
        feedback.want(sites, blocks);
        while !request.0.is_empty() {
            sequences += 1;
            RUNNING.store(sequences, Relaxed);
            let answer = run(calls, feedback, &mut machine, Reader(request.bytes()), manner, &mut novelty);
            RUNNING.store(0, Relaxed);
            wire::write_frame(&mut answers, &answer.to_bytes())?;
            if manner.is_careful || request.0.is_empty() {
                output.write_all(&std::mem::take(&mut answers))?;
            }
        }
    }
}

fn run(
    (calls, executor): (&[Call], Executor),
    feedback: &Feedback,
    machine: &mut Machine,
    mut sequence: Reader<'static>,
    manner: Manner,
    novelty: &mut Novelty,
) -> Answer {
    let (site, alternative, budget) = (sequence.number() as u32, sequence.number() as u32, sequence.number());
    // Only an async sequence has any.
    let patience = Duration::from_millis(sequence.number());
    let (mut answer, mut shapes) = (Answer::default(), Vec::new());
    if manner.is_traced {
        call::restart_thinning();
        writer::keep_in_memory();
    }
    feedback.begin(site, alternative, budget, manner);
    let allocations = heap::begin();
    let ticks = TICKS.load(Relaxed);
    let steps = async {
        loop {
            machine.drop_variables(sequence.bytes());
            if sequence.0.is_empty() {
                break;
            }
            let call = sequence.number() as usize;
            machine.begin(sequence.number() as usize, sequence.bytes());
            let made = match calls[call] {
                Call::Plain(call) => call(machine),
                Call::Async(call) => call(machine).await,
            };
            answer.seen.push(if made.is_some() { wire::hash(machine.seen.as_bytes()) } else { Answer::SKIPPED });
            answer.texts.extend(manner.is_detailed.then(|| machine.seen.clone()));
            heap::count_text(machine.seen.len());
            shapes.push((call, machine.shape()));
            if feedback.has_looked_outside() {
                answer.looked_outside.get_or_insert(answer.seen.len() - 1);
            }
        }
        machine.held.clear();
    };
    let ended = panic::catch_unwind(AssertUnwindSafe(|| {
        let mut has_ended = true;
        if patience.is_zero() {
            poll_once(pin!(steps));
        } else {
            executor(pin!(async { has_ended = waiting::within(patience, pin!(steps)).await }));
        }
        has_ended
    }));
    (answer.steps, answer.allocations, answer.held_bytes) = (feedback.end(), heap::end() - allocations, heap::held());
    answer.ticks = TICKS.load(Relaxed) - ticks;
    answer.printed = feedback.take_printed();
    let panic = LAST_PANIC.lock().ok().and_then(|mut last| last.take());
    if !matches!(ended, Ok(true)) {
        // A panic may have left them in no state to be dropped.
        machine.forget_variables();
        answer.texts.extend(manner.is_detailed.then(|| machine.seen.clone()));
        answer.looked_outside = answer.looked_outside.or(feedback.has_looked_outside().then_some(answer.seen.len()));
        (answer.ending, answer.panic) = match ended {
            Ok(_) => (Ending::Waited, None),
            Err(payload) if payload.is::<OutOfSteps>() => (Ending::OutOfSteps, None),
            Err(_) => (Ending::Panicked, panic),
        };
        if !patience.is_zero() {
            heap::count_lost_sockets();
        }
    }
    answer.trace = manner.is_traced.then(writer::take_from_memory).unwrap_or_default();
    if manner.is_watched {
        feedback.report(&mut answer, novelty, &shapes);
    }
    answer
}
