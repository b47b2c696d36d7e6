//! One of the project's own programs, run on a generated command line. It tells at its exit what a driver would.

use super::feedback::{self, Feedback, Novelty};
use super::wire::{Answer, Ending, Manner};
use crate::{system, trace::writer};
use std::fmt::Write as _;
use std::io::Write as _;
use std::{path::PathBuf, sync::OnceLock};

/// Holds the numbers of blocks and of sites.
pub const SIZES: &std::ffi::CStr = c"INVMINE_SIZES";
/// Holds a site, its alternative, a budget, and whether the run is watched, detailed and traced.
pub const ORDERS: &std::ffi::CStr = c"INVMINE_ORDERS";
/// As the orders, it has the program wait and fork. It is then started with as many words as a run may have.
pub const SERVE: &str = "serve";
pub const MOST_WORDS: usize = 64;
/// A program that takes longer waits for something.
pub const SECONDS: u32 = 2;
/// On stderr, it parts what the program wrote from the answer, which is in hexadecimal.
pub const MARK: &str = "\n\u{1}answer:";

static RUN: OnceLock<(&Feedback, Manner, u64)> = OnceLock::new();
/// The temporary folder, and whether the process stands in it.
static TEMP: OnceLock<(PathBuf, bool)> = OnceLock::new();

fn numbers<const COUNT: usize>(text: &str) -> Option<[u64; COUNT]> {
    Vec::from_iter(text.split(' ').filter_map(|word| word.parse().ok())).try_into().ok()
}

/// # Safety
///
/// It must be called before `main`.
unsafe fn orders() -> Option<String> {
    let given = system::variable(ORDERS)?;
    if &*given != SERVE {
        return Some(given.to_string());
    }
    #[cfg(all(feature = "record", target_os = "linux", target_env = "gnu"))]
    // SAFETY: the caller vouches for that.
    if let Ok(orders) = unsafe { system::program_forks::serve() } {
        return Some(orders);
    }
    system::exit_at_once(0)
}

/// # Safety
///
/// It must be called before `main`.
pub unsafe fn join() -> Option<()> {
    // SAFETY: the caller vouches for that.
    let orders = unsafe { orders() };
    let temp = std::env::temp_dir();
    let is_inside = std::env::current_dir().is_ok_and(|folder| folder == temp);
    TEMP.set((temp, is_inside)).ok()?;
    let [blocks, sites] = numbers(&system::variable(SIZES)?)?;
    let [site, alternative, budget, is_watched, is_detailed, is_traced] = numbers(&orders?)?;
    // SAFETY: no other thread runs yet.
    let feedback = unsafe { Feedback::connect(blocks as usize, sites as usize) };
    let [is_watched, is_detailed, is_traced] = [is_watched, is_detailed, is_traced].map(|flag| flag != 0);
    let manner = Manner { is_watched, is_detailed, is_traced, ..Manner::default() };
    if is_traced {
        writer::keep_in_memory();
    }
    std::panic::set_hook(Box::new(super::note_panic));
    system::at_exit(answer);
    feedback.want((0..sites as usize).collect(), (0..blocks as usize).collect());
    feedback.begin(site as u32, alternative as u32, budget, manner);
    RUN.set((feedback, manner, budget)).ok()
}

fn is_temporary(file: &[u8]) -> bool {
    let is_below = |(temp, is_inside): &(PathBuf, bool)| {
        file.starts_with(temp.as_os_str().as_encoded_bytes()) || (*is_inside && !file.starts_with(b"/"))
    };
    TEMP.get().is_some_and(is_below) && !file.windows(2).any(|pair| pair == b"..")
}

/// Its test runs it with no variables, so only a file that its command line does not name can change its result.
pub fn note_look(file: Option<&[u8]>) {
    let is_named = |file: &[u8]| std::env::args_os().any(|word| word.as_encoded_bytes().ends_with(file));
    if !file.is_some_and(is_temporary) && (RUN.get().is_none() || file.is_some_and(|file| !is_named(file))) {
        feedback::note_outside();
    }
}

extern "C" fn answer() {
    let Some(&(feedback, manner, budget)) = RUN.get() else { return };
    let (steps, panic) = (feedback.end(), super::LAST_PANIC.lock().ok().and_then(|mut last| last.take()));
    let ending = match &panic {
        _ if steps > budget => Ending::OutOfSteps,
        Some(_) => Ending::Panicked,
        None => Ending::Finished,
    };
    let looked_outside = feedback.has_looked_outside().then_some(0);
    let mut answer = Answer { ending, panic, steps, looked_outside, ..Answer::default() };
    if manner.is_traced && !writer::is_busy() {
        answer.trace = writer::take_from_memory();
    }
    if manner.is_watched {
        feedback.report(&mut answer, &mut Novelty::new(feedback, 0), &[]);
    }
    let mut text = MARK.to_owned();
    answer.to_bytes().iter().for_each(|byte| _ = write!(text, "{byte:02x}"));
    let _ = std::io::stderr().write_all(text.as_bytes());
}
