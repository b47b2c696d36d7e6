//! Progress, warnings and timings, on stderr.

use super::text::{printable, thousands};
use anstream::eprintln;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use invmine_system::locked;
use serde::{Deserialize, Serialize};
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

const GREEN: anstyle::Style = anstyle::AnsiColor::Green.on_default().bold();
const YELLOW: anstyle::Style = anstyle::AnsiColor::Yellow.on_default().bold();
const RED: anstyle::Style = anstyle::AnsiColor::Red.on_default().bold();
/// Where there is no terminal for a bar: often enough to show life, and no flood in a log.
const PLAIN_LINE_EVERY: Duration = Duration::from_secs(10);
/// A task that lasts longer shows what it has found so far, for up to so many functions.
const PREVIEW_AFTER: Duration = Duration::from_secs(20);
const PREVIEWS: usize = 10;
/// A shorter phase would print as 0.00 s.
const LEAST_SECONDS: f64 = 0.005;

#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub phase: String,
    pub seconds: f64,
}

struct Underway {
    bar: ProgressBar,
    /// When a line last stood in for the bar.
    last_line: Instant,
    /// When its first step ended. That one may include a build, and so tells nothing of the pace.
    first_step: Option<Instant>,
}

pub struct Progress {
    is_quiet: bool,
    is_verbose: bool,
    is_timed: bool,
    task: Mutex<Option<Underway>>,
    /// The time that will be left when the task is done.
    pub(super) afterwards: Mutex<Duration>,
    /// For the first functions with a survivor, its line until that is shown.
    previews: Mutex<Vec<(String, Option<String>)>>,
    /// When each phase began.
    pub(super) phases: Mutex<Vec<(&'static str, Instant)>>,
    pub(super) warned_of_sandbox: Once,
}

pub fn error(text: &str) {
    eprintln!("{RED}error{RED:#}: {}", printable(&text.replace("\r\n", "\n")));
}

impl Progress {
    pub fn new(is_quiet: bool, is_verbose: bool, is_timed: bool) -> Self {
        let phases = Mutex::new(vec![("scan", Instant::now())]);
        let (task, afterwards, previews) = Default::default();
        Self {
            is_quiet: is_quiet && !is_verbose,
            is_verbose,
            is_timed,
            task,
            afterwards,
            previews,
            phases,
            warned_of_sandbox: Once::new(),
        }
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
        let style = ProgressStyle::with_template("{prefix:>12} [{bar:30}] {human_pos}/{human_len}{msg}");
        let bar = if self.is_quiet { ProgressBar::hidden() } else { ProgressBar::new(total as u64) };
        let bar = bar.with_style(style.expect("a valid template").progress_chars("=> ")).with_prefix(verb);
        *locked(&self.task) = Some(Underway { bar, last_line: Instant::now(), first_step: None });
    }

    pub(super) fn preview(&self, function: &str, line: impl FnOnce() -> String) {
        let mut previews = locked(&self.previews);
        if previews.len() < PREVIEWS && previews.iter().all(|(known, _)| known != function) {
            previews.push((function.into(), Some(line())));
        }
    }

    pub(super) fn advance(&self) {
        let Some(Underway { bar, last_line, first_step }) = &mut *locked(&self.task) else { return };
        bar.inc(1);
        let (done, total) = (bar.position(), bar.length().unwrap_or(0));
        if done >= total {
            locked(&self.previews).iter_mut().for_each(|(_, line)| *line = None);
            return bar.finish_and_clear();
        }
        for (_, line) in locked(&self.previews).iter_mut().filter(|_| bar.elapsed() >= PREVIEW_AFTER) {
            line.take().inspect(|line| bar.suspend(|| self.status("Missed", line)));
        }
        let since_first = first_step.get_or_insert_with(Instant::now).elapsed();
        let Some(pace) = since_first.checked_div(done as u32 - 1) else { return };
        let left = HumanDuration(pace * (total - done) as u32 + *locked(&self.afterwards));
        bar.set_message(format!(", {left} left"));
        if bar.is_hidden() && last_line.elapsed() >= PLAIN_LINE_EVERY {
            *last_line = Instant::now();
            self.status(&bar.prefix(), &format!("{} of {} done, about {left} left", thousands(done), thousands(total)));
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
