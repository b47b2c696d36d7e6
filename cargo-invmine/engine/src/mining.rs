//! Mines when the invariants are first asked for, since a kill needs none.

use super::learn::Learned;
use anyhow::Result;
use invmine_run::Suite;
use invmine_store::Traces;
use invmine_system::{locked, time_left};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

/// About how much of the traces one core mines in a second.
const BYTES_PER_SECOND: f64 = 10e6;
/// Mining may take one such part of the time that a limit leaves.
const PARTS: u32 = 4;

/// Whether there is time to mine, and to judge mutants too.
pub fn fits_time_limit(tests: &Suite) -> bool {
    let bytes = || tests.trusted().flat_map(|test| &test.traces).map(Traces::bytes).sum::<u64>();
    let time = || Duration::from_secs_f64(bytes() as f64 / BYTES_PER_SECOND / rayon::current_num_threads() as f64);
    time_left().is_none_or(|left| time() * PARTS <= left)
}

pub struct Mining<'a> {
    mine: &'a (dyn Fn() -> Result<Learned> + Sync),
    learned: OnceLock<Learned>,
    turn: Mutex<()>,
}

impl<'a> Mining<'a> {
    pub fn new(mine: &'a (dyn Fn() -> Result<Learned> + Sync)) -> Self {
        Self { mine, learned: OnceLock::new(), turn: Mutex::default() }
    }

    pub fn learned(&self) -> Result<&Learned> {
        let _turn = locked(&self.turn);
        match self.so_far() {
            Some(learned) => Ok(learned),
            None => (self.mine)().map(|learned| self.learned.get_or_init(|| learned)),
        }
    }

    pub fn is_left_out(&self) -> bool {
        self.so_far().is_some_and(|learned| learned.is_left_out)
    }

    /// `None` if nobody has asked.
    pub fn into_learned(self) -> Option<Learned> {
        self.learned.into_inner()
    }

    /// Likewise.
    pub fn so_far(&self) -> Option<&Learned> {
        self.learned.get()
    }
}
