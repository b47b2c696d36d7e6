//! What is done about a run that only waits: its core goes to another run, and a deadlock ends it.

use super::{Core, TICK, sleepers::Sleepers};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// There may be dozens of idle runs, so each is looked at only once in so many ticks.
const IDLE_TICKS: u32 = 4;

#[derive(Clone, Default)]
pub struct Waiting {
    /// Only a test has one, and only a test is looked at.
    pub core: Option<Arc<Core>>,
    /// Whether other runs may start while it waits.
    pub may_overlap: bool,
    /// How long all its threads must have slept before a deadlock is looked for. With `None`, none is.
    pub deadlock_after: Option<Duration>,
    /// So much of its unbroken sleep does not count against its time, if it passes.
    pub free_sleep: Duration,
}

/// Follows one run from tick to tick.
pub(super) struct Sleep<'a> {
    waiting: &'a Waiting,
    /// When its threads were first seen with this count of switches.
    unbroken: Option<(u64, Instant)>,
    ticks_to_skip: u32,
    /// Whether a thread was seen at this tick to have been awake since the last look.
    pub has_woken: bool,
    /// About how long it has slept in all.
    pub total: Duration,
    /// The part of that in which no thread woke, as one that polls would.
    pub total_unbroken: Duration,
}

impl<'a> Sleep<'a> {
    pub fn new(waiting: &'a Waiting) -> Self {
        Self {
            waiting,
            unbroken: None,
            ticks_to_skip: 0,
            has_woken: true,
            total: Duration::ZERO,
            total_unbroken: Duration::ZERO,
        }
    }

    /// Looks at the process. Tells whether only something outside it could wake it within its `limit`.
    pub fn outlasts(&mut self, process: u32, limit: Option<Duration>) -> bool {
        let Waiting { core: Some(core), may_overlap, deadlock_after, free_sleep } = self.waiting else { return false };
        if self.ticks_to_skip > 0 {
            self.total += TICK;
            self.ticks_to_skip -= 1;
            self.has_woken = false;
            return false;
        }
        let sleepers = Sleepers::of(process);
        self.has_woken =
            sleepers.as_ref().is_none_or(|now| self.unbroken.is_none_or(|(then, _)| now.switches() != then));
        core.set_idle(*may_overlap && sleepers.is_some());
        let Some(sleepers) = sleepers else { return false };
        self.total += TICK;
        if !self.has_woken {
            self.total_unbroken += TICK * IDLE_TICKS;
        }
        self.ticks_to_skip = IDLE_TICKS - 1;
        self.unbroken.take_if(|(switches, _)| *switches != sleepers.switches());
        let (switches, since) = *self.unbroken.get_or_insert((sleepers.switches(), Instant::now()));
        deadlock_after.is_some_and(|time| since.elapsed() >= time)
            && limit.is_some_and(|limit| sleepers.have_no_timer_within(limit + *free_sleep))
            // A timer that was due just now may have woken one while the others were read.
            && Sleepers::of(process).is_some_and(|now| now.switches() == switches)
    }
}
