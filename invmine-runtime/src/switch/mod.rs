//! The mutant switch and the step budget.
//!
//! The generic functions are compiled unoptimised with the user's crate, so each only forwards
//! to an optimised one here.

pub mod inlined;
pub mod operator;
pub mod order;
pub mod slot;

use crate::capture::primitive::{Erased, Primitive};
use crate::{driver::feedback, system};
use operator::Operator;
use slot::{SiteRecord, Slot};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

struct Run {
    slot: Slot,
    active_site: u64,
    alternative: u32,
    only_hit: u64,
    observe: bool,
    budget: u64,
}

static RUN: OnceLock<Run> = OnceLock::new();

/// The sites that need a closer look: the first, and how many. A plain static, because an atomic's
/// methods are slow where they are not optimised.
static mut WATCHED: (u32, u32) = (0, 0);

/// # Safety
///
/// No other thread may be running instrumented code, as none is before `main`.
pub unsafe fn connect(slot: Slot) {
    let header = slot.header();
    let watched =
        if header.observe.load(Relaxed) != 0 { (0, u32::MAX) } else { (header.active_site.load(Relaxed) as u32, 1) };
    // SAFETY: the caller rules out a race.
    unsafe {
        WATCHED = watched;
        inlined::connect(slot, watched);
    }
    let _ = RUN.set(Run {
        slot,
        active_site: header.active_site.load(Relaxed),
        alternative: header.alternative.load(Relaxed) as u32,
        only_hit: header.only_hit.load(Relaxed),
        observe: header.observe.load(Relaxed) != 0,
        budget: header.budget.load(Relaxed),
    });
}

/// For a driver, which joins no run. Its [`feedback`] then gets every block and site.
///
/// # Safety
///
/// As for [`connect`].
pub(crate) unsafe fn watch_every_site() {
    // SAFETY: the caller rules out a race.
    unsafe { WATCHED = (0, u32::MAX) };
}

/// Marks a block as reached, and spends a step.
#[inline(never)]
pub fn block(id: u32) {
    let Some(run) = RUN.get() else { return feedback::block(id) };
    if let Some(reached) = run.slot.blocks.get(id as usize) {
        reached.store(1, Relaxed);
    }
    if increment(&run.slot.header().steps) > run.budget {
        run_out(run.slot);
    }
}

pub fn evaluates_constants() -> bool {
    RUN.get().is_some_and(|run| run.slot.header().evaluates.load(Relaxed) != 0)
}

pub fn note_variable(name: &[u8]) {
    let Some(run) = RUN.get() else { return };
    for bit in slot::variable_bits(name) {
        run.slot.header().variables[usize::from(bit / 64)].fetch_or(1 << (bit % 64), Relaxed);
    }
}

/// What the constructors of libraries find before ours has run.
pub static FOUND_EARLY: slot::Names = slot::Names::empty();

pub fn note_found(variable: &[u8]) {
    RUN.get().map_or(&FOUND_EARLY, |run| &run.slot.header().found).insert(variable);
}

#[cold]
fn run_out(slot: Slot) {
    // libtest's main thread only waits for the test's.
    let own_threads = || if std::thread::current().name() == Some("main") { 1 } else { 2 };
    if slot.header().may_spin.load(Relaxed) != 0 && system::thread_count().is_none_or(|count| count > own_threads()) {
        return slot.header().steps.store(0, Relaxed);
    }
    if slot.header().patient.load(Relaxed) != 0 && std::thread::current().name().is_none() {
        loop {
            std::thread::park();
        }
    }
    slot.header().exhausted.store(1, Relaxed);
    system::exit_at_once(102)
}

/// Which alternative runs at a site; 0 is the original.
#[inline(never)]
pub fn choose(site: u32) -> u32 {
    if is_quiet(site) { 0 } else { choose_and_count(site) }
}

/// The whole cost of a site that is neither active nor observed.
#[inline(always)]
fn is_quiet(site: u32) -> bool {
    // SAFETY: it is written only before any other thread reads it.
    let (first, count) = unsafe { WATCHED };
    site ^ first >= count
}

#[inline(never)]
fn choose_and_count(site: u32) -> u32 {
    let Some((record, alternative)) = watch(site) else { return feedback::choose(site).0 };
    let (hit, only) = (increment(&record.hits), RUN.get().map_or(0, |run| run.only_hit));
    if only == 0 || only == hit { alternative } else { 0 }
}

/// As [`choose`], and notes which other operators would give another value for these operands.
#[inline]
pub fn pick<L: ?Sized, R: ?Sized>(site: u32, operator: Operator, left: &L, right: &R) -> u32 {
    if is_quiet(site) {
        return 0;
    }
    let alternative = choose_and_watch(site);
    if alternative & WATCHING != 0 {
        note_operands(site, operator, Erased::new(left), Erased::new(right));
    }
    alternative & !WATCHING
}

/// Evaluates operands that `&&` and `||` join, whichever of the two each operator is.
pub struct Chain {
    /// That of the operands since the last `||`.
    pub value: bool,
    is_settled: bool,
}

impl Chain {
    #[inline]
    pub fn new(first: bool) -> Self {
        Self { value: first, is_settled: false }
    }

    /// Whether the operand after this operator is evaluated. It then gives the new value.
    #[inline(never)]
    pub fn goes_on(&mut self, is_or: bool) -> bool {
        self.is_settled |= is_or && self.value;
        !self.is_settled && is_or != self.value
    }
}

/// Passes on the value of a site's expression, and adds it to the site's digest.
#[inline]
pub fn seen<T>(site: u32, value: T) -> T {
    if !is_quiet(site) && is_watched(site) {
        note_value(site, Erased::new(&value));
    }
    value
}

const WATCHING: u32 = 1 << 31;

#[inline(never)]
fn choose_and_watch(site: u32) -> u32 {
    let Some((record, alternative)) = watch(site) else {
        let (alternative, is_watched) = feedback::choose(site);
        return if is_watched { alternative | WATCHING } else { alternative };
    };
    let hits = increment(&record.hits);
    let is_open = || RUN.get().is_some_and(|run| run.observe) && !has(&record.flags, SiteRecord::ALL_DIFFER);
    let is_watched = hits <= SiteRecord::COMPARED_HITS && (hits <= SiteRecord::WATCHED_HITS || is_open());
    if is_watched { alternative | WATCHING } else { alternative }
}

#[inline(never)]
fn is_watched(site: u32) -> bool {
    watch(site).is_some_and(|(record, _)| record.hits.load(Relaxed) <= SiteRecord::WATCHED_HITS)
}

#[inline(always)]
fn watch(site: u32) -> Option<(&'static SiteRecord, u32)> {
    let run = RUN.get()?;
    let active = run.active_site == u64::from(site);
    if !active && !run.observe {
        return None;
    }
    Some((run.slot.sites.get(site as usize)?, if active { run.alternative } else { 0 }))
}

/// Racing threads may lose a count, which costs less than a locked add on every step.
#[inline(always)]
fn increment(counter: &AtomicU64) -> u64 {
    let count = counter.load(Relaxed) + 1;
    counter.store(count, Relaxed);
    count
}

#[inline(always)]
fn has(word: &AtomicU64, bits: u64) -> bool {
    word.load(Relaxed) & bits == bits
}

/// Tells whether any of the bits is new. Nearly always none is, which spares a locked write.
#[inline(always)]
fn set(word: &AtomicU64, bits: u64) -> bool {
    !has(word, bits) && word.fetch_or(bits, Relaxed) & bits != bits
}

#[inline(never)]
fn note_operands(site: u32, operator: Operator, left: Erased, right: Erased) {
    let Some((record, _)) = watch(site) else { return feedback::note_operands(site, operator, left, right) };
    let operands = left.read(true).zip(right.read(true));
    if operands.is_none() || !has(&record.flags, SiteRecord::ALL_DIFFER) {
        let differing = operands.and_then(|(left, right)| operator::differing(operator, left, right));
        set(&record.differing, differing.unwrap_or(u64::MAX));
        if differing.is_none() {
            set(&record.flags, SiteRecord::OPAQUE);
        }
        if has(&record.differing, operator.replacements()) {
            set(&record.flags, SiteRecord::ALL_DIFFER);
        }
    }
    let operands = operands.filter(|_| record.hits.load(Relaxed) <= SiteRecord::WATCHED_HITS);
    let Some((left, right)) = operands.and_then(|(left, right)| left.number().zip(right.number())) else {
        return;
    };
    let first = set(&record.flags, SiteRecord::HAS_RANGES);
    for (range, value) in record.ranges.chunks(2).zip([left, right]) {
        if first || value < f64::from_bits(range[0].load(Relaxed)) {
            range[0].store(value.to_bits(), Relaxed);
        }
        if first || value > f64::from_bits(range[1].load(Relaxed)) {
            range[1].store(value.to_bits(), Relaxed);
        }
    }
}

#[inline(never)]
fn note_value(site: u32, value: Erased) {
    let Some(((record, _), value)) = watch(site).zip(value.read(true)) else { return };
    let (bits, truth) = match value {
        Primitive::Bool(true) => (1, SiteRecord::WAS_TRUE),
        Primitive::Bool(false) => (0, SiteRecord::WAS_FALSE),
        Primitive::Int(_, value) => (value as u64 ^ ((value >> 64) as u64).rotate_left(29), 0),
        Primitive::F32(value) => (value.to_bits().into(), 0),
        Primitive::F64(value) => (value.to_bits(), 0),
        Primitive::Char(value) => (value.into(), 0),
        Primitive::Str(_) => return,
    };
    let digest = (record.digest.load(Relaxed).rotate_left(23) ^ bits).wrapping_add(1);
    record.digest.store(digest.wrapping_mul(0x9e37_79b9_7f4a_7c15), Relaxed);
    set(&record.flags, SiteRecord::HAS_DIGEST | truth);
}

#[test]
fn a_chain_evaluates_what_the_language_does() {
    for bits in 0..1 << 9 {
        let [a, b, c, d, e, joins @ ..] = std::array::from_fn::<_, 9, _>(|index| bits >> index & 1 == 1);
        let (operands, mut evaluated, mut expected) = ([a, b, c, d, e], vec![0], Vec::new());
        let mut chain = Chain::new(a);
        for (index, is_or) in (1..).zip(joins) {
            if chain.goes_on(is_or) {
                evaluated.push(index);
                chain.value = operands[index];
            }
        }
        let mut conjunctions = [0, 1, 2, 3, 4].chunk_by(|_, &next| !joins[next - 1]);
        let value =
            conjunctions.any(|all| all.iter().inspect(|&&index| expected.push(index)).all(|&index| operands[index]));
        assert_eq!((chain.value, evaluated), (value, expected), "{bits:b}");
    }
}
