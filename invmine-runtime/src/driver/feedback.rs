//! What the switches and block markers tell a driver: what a sequence reached, compared and infected.

use super::wire::{Answer, Ending, Manner};
use crate::capture::primitive::{Erased, Primitive};
use crate::switch::{self, operator, operator::Operator};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

/// Looking at operands is slow, so a site that a sequence keeps evaluating is looked at only so often.
const WATCHED_HITS: u32 = 48;
const WANTED_HITS: u32 = 2_000;
/// Of each site, so many evaluations go into a detailed answer.
const RECORDED_HITS: u32 = 4;
const PRINTED_BYTES: usize = 16 << 10;

/// The payload that unwinds a sequence which has spent its steps.
pub struct OutOfSteps;

#[derive(Default)]
struct Site {
    hits: AtomicU32,
    /// Whether a mutant of it is still sought.
    is_wanted: AtomicBool,
    differing: AtomicU64,
    /// A bit for each order of magnitude by which the operands differed.
    distances: AtomicU64,
}

#[derive(Default)]
pub struct Feedback {
    blocks: Box<[AtomicU32]>,
    /// The blocks that an answer tells of, in order.
    marked: Mutex<Vec<usize>>,
    sites: Box<[Site]>,
    steps: AtomicU64,
    budget: AtomicU64,
    active_site: AtomicU32,
    alternative: AtomicU32,
    is_watched: AtomicBool,
    is_detailed: AtomicBool,
    has_looked_outside: AtomicBool,
    compared: Mutex<(Vec<[i128; 2]>, Vec<String>)>,
    printed: Mutex<Vec<u8>>,
}

static FEEDBACK: OnceLock<Feedback> = OnceLock::new();

/// The features that earlier sequences of one request have shown: 64 for each block, site and call.
pub struct Novelty(Vec<u64>);

impl Novelty {
    pub fn new(feedback: &Feedback, calls: usize) -> Self {
        Self(vec![0; feedback.blocks.len() + feedback.sites.len() + calls])
    }

    fn add(&mut self, word: usize, bits: u64, answer: &mut Answer) {
        if bits & !self.0[word] != 0 && answer.ending == Ending::Finished && answer.looked_outside.is_none() {
            answer.features.push((word as u32, bits & !self.0[word]));
            self.0[word] |= bits;
        }
    }
}

impl Feedback {
    /// # Safety
    ///
    /// No other thread may be running instrumented code.
    pub(super) unsafe fn connect(blocks: usize, sites: usize) -> &'static Self {
        // SAFETY: the caller rules out a race.
        unsafe { switch::watch_every_site() };
        FEEDBACK.get_or_init(|| Self {
            blocks: (0..blocks).map(|_| AtomicU32::new(0)).collect(),
            sites: (0..sites).map(|_| Site::default()).collect(),
            budget: u64::MAX.into(),
            ..Self::default()
        })
    }

    pub(super) fn want(&self, sites: Vec<usize>, blocks: Vec<usize>) {
        self.marked.lock().into_iter().for_each(|mut marked| marked.clone_from(&blocks));
        self.sites.iter().for_each(|site| site.is_wanted.store(false, Relaxed));
        sites.into_iter().for_each(|site| self.sites[site].is_wanted.store(true, Relaxed));
    }

    pub(super) fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    pub(super) fn has_looked_outside(&self) -> bool {
        self.has_looked_outside.load(Relaxed)
    }

    pub(super) fn begin(&self, site: u32, alternative: u32, budget: u64, manner: Manner) {
        if manner.is_watched {
            self.blocks.iter().for_each(|count| count.store(0, Relaxed));
            for site in self.sites.iter().filter(|site| site.hits.load(Relaxed) != 0) {
                site.hits.store(0, Relaxed);
                site.differing.store(0, Relaxed);
                site.distances.store(0, Relaxed);
            }
        }
        self.active_site.store(site, Relaxed);
        self.alternative.store(alternative, Relaxed);
        self.is_watched.store(manner.is_watched, Relaxed);
        self.is_detailed.store(manner.is_detailed, Relaxed);
        self.has_looked_outside.store(false, Relaxed);
        self.steps.store(0, Relaxed);
        self.budget.store(budget, Relaxed);
    }

    pub(super) fn take_printed(&self) -> String {
        let _ = std::io::Write::flush(&mut std::io::stdout());
        let bytes = self.printed.lock().map(|mut printed| std::mem::take(&mut *printed)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Gives the steps that were spent.
    pub(super) fn end(&self) -> u64 {
        self.budget.store(u64::MAX, Relaxed);
        self.steps()
    }

    pub(super) fn report(&self, answer: &mut Answer, known: &mut Novelty, shapes: &[(usize, u32)]) {
        for (block, count) in self.blocks.iter().map(|count| count.load(Relaxed)).enumerate().filter(|it| it.1 != 0) {
            known.add(block, 1 << if count < 4 { count } else { 2 + count.ilog2().min(7) }, answer);
        }
        for marked in self.marked.lock().iter() {
            answer
                .blocks
                .extend(marked.iter().filter(|&&block| self.blocks[block].load(Relaxed) != 0).map(|&it| it as u32));
        }
        for (id, site) in self.sites.iter().enumerate().filter(|(_, site)| site.hits.load(Relaxed) != 0) {
            known.add(self.blocks.len() + id, site.distances.load(Relaxed), answer);
            if site.is_wanted.load(Relaxed) {
                let is_complete = site.hits.load(Relaxed) <= WANTED_HITS;
                answer.sites.push((id as u32, if is_complete { site.differing.load(Relaxed) } else { u64::MAX }));
            }
        }
        for &(call, shape) in shapes {
            known.add(self.blocks.len() + self.sites.len() + call, 1 << shape, answer);
        }
        if let Ok(mut compared) = self.compared.lock() {
            (answer.compared, answer.words) = std::mem::take(&mut *compared);
        }
    }
}

#[inline]
pub fn block(id: u32) {
    let Some(feedback) = FEEDBACK.get() else { return };
    if let Some(count) = feedback.blocks.get(id as usize) {
        count.store(count.load(Relaxed).wrapping_add(1), Relaxed);
    }
    let steps = feedback.steps() + 1;
    feedback.steps.store(steps, Relaxed);
    if steps > feedback.budget.load(Relaxed) {
        run_out(steps / 2 > feedback.budget.load(Relaxed));
    }
}

/// Destructors get as many steps again, since a second panic would abort.
#[cold]
fn run_out(is_far_over: bool) {
    if is_far_over {
        crate::system::exit_at_once(super::STALLED);
    } else if !std::thread::panicking() {
        std::panic::resume_unwind(Box::new(OutOfSteps));
    }
}

/// The alternative that runs at a site, and whether its operands are to be looked at.
#[inline]
pub fn choose(id: u32) -> (u32, bool) {
    let Some(feedback) = FEEDBACK.get() else { return (0, false) };
    let is_active = feedback.active_site.load(Relaxed) == id;
    let alternative = if is_active { feedback.alternative.load(Relaxed) } else { 0 };
    let Some(site) = feedback.sites.get(id as usize).filter(|_| feedback.is_watched.load(Relaxed)) else {
        return (alternative, false);
    };
    let hits = site.hits.load(Relaxed).saturating_add(1);
    site.hits.store(hits, Relaxed);
    (alternative, hits <= if site.is_wanted.load(Relaxed) { WANTED_HITS } else { WATCHED_HITS })
}

pub fn note_operands(id: u32, operator: Operator, left: Erased, right: Erased) {
    let Some((feedback, site)) = FEEDBACK.get().and_then(|it| Some((it, it.sites.get(id as usize)?))) else { return };
    let operands = left.primitive().zip(right.primitive());
    if site.is_wanted.load(Relaxed) {
        let differing = operands.and_then(|(left, right)| operator::differing(operator, left, right));
        site.differing.store(site.differing.load(Relaxed) | differing.unwrap_or(u64::MAX), Relaxed);
    }
    let Some(operands) = operands.filter(|_| operator.accepts(None).is_some()) else { return };
    let is_recorded = feedback.is_detailed.load(Relaxed) && site.hits.load(Relaxed) <= RECORDED_HITS;
    let mut recorded = if is_recorded { feedback.compared.lock().ok() } else { None };
    let [left, right] = match operands {
        (Primitive::Int(_, left), Primitive::Int(_, right)) => [left, right],
        (Primitive::Char(left), Primitive::Char(right)) => [left as i128, right as i128],
        (Primitive::Str(left), Primitive::Str(right)) => {
            recorded.take().iter_mut().for_each(|it| it.1.extend([left.into(), right.into()]));
            let shared = left.bytes().zip(right.bytes()).take_while(|(a, b)| a == b).count();
            [left.len().max(right.len()) as i128, shared as i128]
        }
        (left, right) => [left, right].map(|it| (it.number().unwrap_or(0.0) * 1024.0) as i128),
    };
    recorded.iter_mut().for_each(|it| it.0.push([left, right]));
    let magnitude =
        left.abs_diff(right).checked_ilog2().map_or(0, |bits| 1 + if bits < 8 { bits } else { 6 + bits / 4 });
    let bit = magnitude.min(31) + if left < right { 32 } else { 0 };
    site.distances.store(site.distances.load(Relaxed) | 1 << bit, Relaxed);
}

/// The sequence read a variable, a file or the date, so what it gives may differ on another day or machine.
pub fn note_outside() {
    if let Some(feedback) = FEEDBACK.get() {
        feedback.has_looked_outside.store(true, Relaxed);
    }
}

pub fn note_printed(bytes: &[u8]) {
    if let Some(mut printed) = FEEDBACK.get().and_then(|feedback| feedback.printed.try_lock().ok()) {
        let room = PRINTED_BYTES - printed.len();
        printed.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }
}
