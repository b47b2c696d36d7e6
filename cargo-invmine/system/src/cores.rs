//! Keeps as many runs at work as there are cores. A run that only waits holds none.

use super::locked;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

/// Each still holds memory, threads and descriptors.
pub const MOST_IDLE_RUNS: usize = 62;

pub struct Cores {
    count: usize,
    runs: Mutex<Runs>,
    freed: Condvar,
}

#[derive(Default)]
struct Runs {
    busy: usize,
    idle: usize,
}

/// One run's share. It is given up when this is dropped.
pub struct Core {
    cores: Arc<Cores>,
    is_idle: Mutex<bool>,
}

impl Cores {
    pub fn new(count: usize) -> Arc<Self> {
        Arc::new(Self { count, runs: Mutex::default(), freed: Condvar::new() })
    }

    /// Waits until one is free.
    pub fn take(self: &Arc<Self>) -> Arc<Core> {
        let is_full = |runs: &mut Runs| runs.busy >= self.count || runs.busy + runs.idle >= self.count + MOST_IDLE_RUNS;
        let waited = self.freed.wait_while(locked(&self.runs), is_full);
        waited.unwrap_or_else(PoisonError::into_inner).busy += 1;
        Arc::new(Core { cores: self.clone(), is_idle: false.into() })
    }

    pub fn idle_runs(&self) -> usize {
        locked(&self.runs).idle
    }
}

impl Core {
    /// A run that wakes cannot be held up, so more may then be at work than there are cores.
    pub(super) fn set_idle(&self, is_idle: bool) {
        if std::mem::replace(&mut *locked(&self.is_idle), is_idle) == is_idle {
            return;
        }
        let mut runs = locked(&self.cores.runs);
        if is_idle {
            runs.busy -= 1;
            runs.idle += 1;
            self.cores.freed.notify_one();
        } else {
            runs.busy += 1;
            runs.idle -= 1;
        }
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        self.set_idle(false);
        locked(&self.cores.runs).busy -= 1;
        self.cores.freed.notify_one();
    }
}
