//! Ends the work early: at an interrupt, or at the time limit.

use super::keeping_nohup;
use anyhow::{Context, Result};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

// Signals belong to the whole process.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static DEADLINE: OnceLock<Instant> = OnceLock::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stopped {
    #[error("interrupted; the next run picks up from here")]
    Interrupt,
    #[error("the time limit is over; the next run picks up from here")]
    TimeLimit,
}

pub(super) fn handle_interrupts() -> Result<()> {
    keeping_nohup(|| ctrlc::set_handler(|| INTERRUPTED.store(true, SeqCst))).context("cannot handle interrupts")
}

/// Only the first call counts.
pub fn stop_after(time: Duration) {
    DEADLINE.get_or_init(|| Instant::now() + time);
}

/// `None` if there is no limit.
pub fn time_left() -> Option<Duration> {
    DEADLINE.get().map(|deadline| deadline.saturating_duration_since(Instant::now()))
}

pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(SeqCst) { Err(Stopped::Interrupt.into()) } else { Ok(()) }
}

/// Fails with [`Stopped`] once the work is to end.
pub fn check_stop() -> Result<()> {
    check_interrupt()?;
    if time_left() == Some(Duration::ZERO) { Err(Stopped::TimeLimit.into()) } else { Ok(()) }
}

/// `None` for work that was stopped.
pub fn unless_stopped<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is::<Stopped>() => Ok(None),
        result => result.map(Some),
    }
}

/// `None` for work that the time limit stopped.
pub fn within_time_limit<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.downcast_ref() == Some(&Stopped::TimeLimit) => Ok(None),
        result => result.map(Some),
    }
}
