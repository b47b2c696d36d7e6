//! Where a command's time goes, for `--timings`.

use crate::system::locked;
use serde::{Deserialize, Serialize};
use std::sync::Mutex;
use std::time::Instant;

#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub phase: String,
    pub seconds: f64,
}

/// When each phase began. Empty unless timings are wanted.
static STARTS: Mutex<Vec<(&'static str, Instant)>> = Mutex::new(Vec::new());

pub fn start() {
    locked(&STARTS).push(("scan", Instant::now()));
}

/// Ends the phase before it.
pub fn enter(phase: &'static str) {
    let mut starts = locked(&STARTS);
    if !starts.is_empty() {
        starts.push((phase, Instant::now()));
    }
}

/// The total of each phase so far, in the order in which they first began.
pub fn totals() -> Vec<Timing> {
    let (starts, mut totals) = (locked(&STARTS), Vec::<Timing>::new());
    let ends = starts.iter().skip(1).map(|(_, next)| *next).chain([Instant::now()]);
    for ((phase, start), end) in starts.iter().zip(ends) {
        let seconds = (end - *start).as_secs_f64();
        match totals.iter_mut().find(|total| total.phase == *phase) {
            Some(total) => total.seconds += seconds,
            None => totals.push(Timing { phase: (*phase).to_owned(), seconds }),
        }
    }
    totals
}

pub fn print() {
    let totals = totals();
    let all: f64 = totals.iter().map(|total| total.seconds).sum();
    for Timing { phase, seconds } in totals.into_iter().filter(|total| total.seconds >= 0.005) {
        anstream::eprintln!("{phase:>18} {seconds:7.2} s {:4.0}%", seconds / all * 100.0);
    }
}
