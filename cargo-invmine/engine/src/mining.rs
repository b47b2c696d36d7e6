//! Mines when the invariants are first asked for, since a kill needs none.

use super::learn::Learned;
use anyhow::Result;
use invmine_system::locked;
use std::sync::{Mutex, OnceLock};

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

    /// `None` if nobody has asked.
    pub fn into_learned(self) -> Option<Learned> {
        self.learned.into_inner()
    }

    /// Likewise.
    pub fn so_far(&self) -> Option<&Learned> {
        self.learned.get()
    }
}
