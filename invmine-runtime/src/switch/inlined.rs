//! The switch and the steps for an optimised build, where a call costs more than the code around it.
//!
//! Each function does what its namesake in the parent module does, and leaves all but the common case to that.

use super::operator::Operator;
use super::slot::{SiteRecord, Slot};
use super::{RUN, WATCHED, has, set, watch};
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

/// Sites beyond so many share entries, and are then never settled.
const SITES: usize = 1 << 16;
const ASK: u8 = u8::MAX;

/// For each site, the alternative that runs there, unless it must be asked for.
static ANSWERS: [AtomicU8; SITES] = [const { AtomicU8::new(0) }; SITES];

static NO_STEPS: AtomicU64 = AtomicU64::new(0);
/// The run's steps, its blocks and its budget.
static mut COUNTED: (&AtomicU64, &[AtomicU8], u64) = (&NO_STEPS, &[], 0);

/// # Safety
///
/// As for [`super::connect`].
pub(super) unsafe fn connect(slot: Slot, (first, count): (u32, u32)) {
    for site in (first as usize..slot.sites.len()).take(count as usize) {
        ANSWERS[site % SITES].store(ASK, Relaxed);
    }
    // SAFETY: the caller rules out a race.
    unsafe { COUNTED = (&slot.header().steps, slot.blocks, slot.header().budget.load(Relaxed)) };
}

#[inline(always)]
pub fn block(id: u32) {
    // SAFETY: it is written only before any other thread reads it.
    let (steps, blocks, budget) = unsafe { COUNTED };
    match (blocks.get(id as usize), steps.load(Relaxed)) {
        (Some(reached), taken) if taken < budget => {
            reached.store(1, Relaxed);
            steps.store(taken + 1, Relaxed);
        }
        _ => rarely(move || super::block(id)),
    }
}

#[cold]
#[inline(never)]
pub(crate) fn rarely<T>(job: impl FnOnce() -> T) -> T {
    job()
}

#[inline(always)]
fn answer(site: u32) -> u8 {
    ANSWERS[site as usize % SITES].load(Relaxed)
}

#[inline(always)]
pub fn choose(site: u32) -> u32 {
    match answer(site) {
        ASK => ask(site),
        alternative => alternative.into(),
    }
}

#[cold]
#[inline(never)]
fn ask(site: u32) -> u32 {
    let alternative = super::choose(site);
    settle(site, false);
    alternative
}

#[inline(always)]
pub fn pick<L: ?Sized, R: ?Sized>(site: u32, operator: Operator, left: &L, right: &R) -> u32 {
    match answer(site) {
        ASK => ask_about(site, operator, left, right),
        alternative => alternative.into(),
    }
}

#[cold]
#[inline(never)]
fn ask_about<L: ?Sized, R: ?Sized>(site: u32, operator: Operator, left: &L, right: &R) -> u32 {
    let alternative = super::pick(site, operator, left, right);
    settle(site, true);
    alternative
}

#[inline(always)]
pub fn seen<T>(site: u32, value: T) -> T {
    if answer(site) == ASK { see(site, value) } else { value }
}

#[cold]
#[inline(never)]
fn see<T>(site: u32, value: T) -> T {
    super::seen(site, value)
}

/// Stops asking once nothing but its count would be recorded of a site.
#[inline(never)]
fn settle(site: u32, has_operands: bool) {
    let Some(((record, alternative), run)) = watch(site).zip(RUN.get()) else { return };
    let is_compared = has_operands && run.observe && !has(&record.flags, SiteRecord::ALL_DIFFER);
    let last = if is_compared { SiteRecord::COMPARED_HITS } else { SiteRecord::WATCHED_HITS };
    if record.hits.load(Relaxed) > last
        && run.only_hit == 0
        && alternative < ASK.into()
        && run.slot.sites.len() <= SITES
    {
        set(&record.flags, SiteRecord::UNCOUNTED);
        ANSWERS[site as usize].store(alternative as u8, Relaxed);
    }
}

#[inline(never)]
fn is_any_open(first: u32, count: u32) -> bool {
    (first..first + count).any(|site| answer(site) != 0)
}

/// Whether a call of a function has anything to switch or record. The function's body is compiled once for each
/// answer, and one of the two then holds little but the original code.
#[derive(Clone, Copy)]
pub struct Watch(pub bool);

impl Watch {
    /// For a function whose own sites are among so many, from `first` on.
    #[inline(always)]
    pub fn over(first: u32, count: u32) -> Self {
        // SAFETY: it is written only before any other thread reads it.
        let (watched, how_many) = unsafe { WATCHED };
        Self(count > 0 && if how_many > 1 { is_any_open(first, count) } else { watched.wrapping_sub(first) < count })
    }

    #[inline(always)]
    pub fn or(self, is_recorded: bool) -> Self {
        Self(self.0 || is_recorded)
    }

    #[inline(always)]
    pub fn choose(self, site: u32) -> u32 {
        if self.0 { choose(site) } else { 0 }
    }

    #[inline(always)]
    pub fn pick<L: ?Sized, R: ?Sized>(self, site: u32, operator: Operator, left: &L, right: &R) -> u32 {
        if self.0 { pick(site, operator, left, right) } else { 0 }
    }

    #[inline(always)]
    pub fn seen<T>(self, site: u32, value: T) -> T {
        if self.0 { seen(site, value) } else { value }
    }
}
