//! Progress, warnings and timings, on stderr.

use super::text::{printable, thousands};
use crate::system::locked;
use anstream::eprintln;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const GREEN: anstyle::Style = anstyle::AnsiColor::Green.on_default().bold();
const YELLOW: anstyle::Style = anstyle::AnsiColor::Yellow.on_default().bold();
const RED: anstyle::Style = anstyle::AnsiColor::Red.on_default().bold();
/// Where there is no terminal for a bar: often enough to show life, and no flood in a log.
const PLAIN_LINE_EVERY: Duration = Duration::from_secs(10);
/// A shorter phase would print as 0.00 s.
const LEAST_SECONDS: f64 = 0.005;

#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub phase: String,
    pub seconds: f64,
}

pub struct Progress {
    is_quiet: bool,
    is_verbose: bool,
    is_timed: bool,
    /// The bar of the task under way, and when a line last stood in for it.
    bar: Mutex<Option<(ProgressBar, Instant)>>,
    /// When each phase began.
    pub(super) phases: Mutex<Vec<(&'static str, Instant)>>,
}

pub fn error(text: &str) {
    eprintln!("{RED}error{RED:#}: {}", printable(&text.replace("\r\n", "\n")));
}

impl Progress {
    pub fn new(is_quiet: bool, is_verbose: bool, is_timed: bool) -> Self {
        let phases = Mutex::new(vec![("scan", Instant::now())]);
        Self { is_quiet: is_quiet && !is_verbose, is_verbose, is_timed, bar: Mutex::default(), phases }
    }

    pub(super) fn status(&self, verb: &str, text: &str) {
        if !self.is_quiet {
            eprintln!("{GREEN}{verb:>12}{GREEN:#} {}", printable(text));
        }
    }

    /// The text is safe for a terminal already.
    pub(super) fn print(&self, text: &str) {
        if !self.is_quiet {
            anstream::eprint!("{text}");
        }
    }

    pub(super) fn detail(&self, text: &str) {
        if self.is_verbose {
            eprintln!("{:>12} {}", "", printable(text));
        }
    }

    pub fn warn(&self, text: &str) {
        if !self.is_quiet {
            eprintln!("{YELLOW}warning{YELLOW:#}: {}", printable(text));
        }
    }

    pub(super) fn start_bar(&self, verb: &'static str, total: usize) {
        let style = ProgressStyle::with_template("{prefix:>12} [{bar:30}] {human_pos}/{human_len}, {eta} left");
        let bar = if self.is_quiet { ProgressBar::hidden() } else { ProgressBar::new(total as u64) };
        let bar = bar.with_style(style.expect("a valid template").progress_chars("=> ")).with_prefix(verb);
        *locked(&self.bar) = Some((bar, Instant::now()));
    }

    pub(super) fn advance(&self) {
        let Some((bar, last_line)) = &mut *locked(&self.bar) else { return };
        bar.inc(1);
        if Some(bar.position()) == bar.length() {
            bar.finish_and_clear();
        } else if bar.is_hidden() && last_line.elapsed() >= PLAIN_LINE_EVERY {
            *last_line = Instant::now();
            let [done, total] = [bar.position(), bar.length().unwrap_or(0)].map(thousands);
            self.status(&bar.prefix(), &format!("{done} of {total} done, about {} left", HumanDuration(bar.eta())));
        }
    }

    /// The total of each phase so far, in the order in which they first began.
    pub fn timings(&self) -> Vec<Timing> {
        let (phases, mut totals) = (locked(&self.phases), Vec::<Timing>::new());
        let ends = phases.iter().skip(1).map(|(_, next)| *next).chain([Instant::now()]);
        for (&(phase, start), end) in phases.iter().zip(ends).filter(|_| self.is_timed) {
            match totals.iter_mut().find(|total| total.phase == phase) {
                Some(total) => total.seconds += (end - start).as_secs_f64(),
                None => totals.push(Timing { phase: phase.into(), seconds: (end - start).as_secs_f64() }),
            }
        }
        totals
    }

    pub fn print_timings(&self) {
        let totals = self.timings();
        let all: f64 = totals.iter().map(|total| total.seconds).sum();
        for Timing { phase, seconds } in totals.into_iter().filter(|total| total.seconds >= LEAST_SECONDS) {
            eprintln!("{phase:>18} {seconds:7.2} s {:4.0}%", seconds / all * 100.0);
        }
    }
}
