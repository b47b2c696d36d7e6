//! What is done about a run that only waits: its core goes to another run, and a deadlock ends it.

use super::{Core, sleepers::Sleepers};
use std::sync::Arc;
use std::time::{Duration, Instant};

#[derive(Clone, Default)]
pub struct Waiting {
    /// Set if other runs may start while it waits.
    pub core: Option<Arc<Core>>,
    /// How long all its threads must have slept before a deadlock is looked for. With `None`, none is.
    pub deadlock_after: Option<Duration>,
}

/// Follows one run from tick to tick.
pub(super) struct Sleep<'a> {
    waiting: &'a Waiting,
    /// When its threads were first seen with this count of switches.
    unbroken: Option<(u64, Instant)>,
}

impl<'a> Sleep<'a> {
    pub fn new(waiting: &'a Waiting) -> Self {
        Self { waiting, unbroken: None }
    }

    /// Looks at the process. Tells whether only something outside it could wake it within its `limit`.
    pub fn outlasts(&mut self, process: u32, limit: Option<Duration>) -> bool {
        let Waiting { core, deadlock_after } = self.waiting;
        if core.is_none() && deadlock_after.is_none() {
            return false;
        }
        let sleepers = Sleepers::of(process);
        if let Some(core) = core {
            core.set_idle(sleepers.is_some());
        }
        let Some(sleepers) = sleepers else { return false };
        self.unbroken.take_if(|(switches, _)| *switches != sleepers.switches());
        let (switches, since) = *self.unbroken.get_or_insert((sleepers.switches(), Instant::now()));
        deadlock_after.is_some_and(|time| since.elapsed() >= time)
            && limit.is_some_and(|limit| sleepers.have_no_timer_within(limit))
            // A timer that was due just now may have woken one while the others were read.
            && Sleepers::of(process).is_some_and(|now| now.switches() == switches)
    }
}
