//! Progress and warnings, on stderr.

use super::text::{printable, thousands};
use crate::system::locked;
use anstream::{ColorChoice, eprintln};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

const GREEN: anstyle::Style = anstyle::AnsiColor::Green.on_default().bold();
const YELLOW: anstyle::Style = anstyle::AnsiColor::Yellow.on_default().bold();
const RED: anstyle::Style = anstyle::AnsiColor::Red.on_default().bold();
const PLAIN_LINE_EVERY: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

static VERBOSITY: OnceLock<Verbosity> = OnceLock::new();

pub fn configure(verbosity: Verbosity, color: clap::ColorChoice) {
    VERBOSITY.get_or_init(|| verbosity);
    match color {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => ColorChoice::Never.write_global(),
    }
}

fn is_shown(least: Verbosity) -> bool {
    VERBOSITY.get().copied().unwrap_or(Verbosity::Normal) >= least
}

pub fn status(verb: &str, text: &str) {
    if is_shown(Verbosity::Normal) {
        eprintln!("{GREEN}{verb:>12}{GREEN:#} {}", printable(text));
    }
}

/// Shown only with `-v`.
pub fn detail(text: impl FnOnce() -> String) {
    if is_shown(Verbosity::Verbose) {
        eprintln!("{:>12} {}", "", printable(&text()));
    }
}

pub fn warn(text: &str) {
    if is_shown(Verbosity::Normal) {
        eprintln!("{YELLOW}warning{YELLOW:#}: {}", printable(text));
    }
}

pub fn error(text: &str) {
    eprintln!("{RED}error{RED:#}: {}", printable(&text.replace("\r\n", "\n")));
}

/// Such as "1 test" and "1,200 tests".
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number as u64), if number == 1 { "" } else { "s" })
}

/// A bar on a terminal, and a line now and then elsewhere.
pub struct Bar {
    bar: ProgressBar,
    verb: &'static str,
    last_line: Mutex<Instant>,
}

impl Bar {
    pub fn new(verb: &'static str, total: usize, noun: &str, rest: &str) -> Self {
        if total > 0 {
            status(verb, &format!("{}{rest}", count(total, noun)));
        }
        let style = ProgressStyle::with_template("{prefix:>12} [{bar:30}] {human_pos}/{human_len}, {eta} left");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        Self {
            bar: if is_shown(Verbosity::Normal) { ProgressBar::new(total as u64) } else { ProgressBar::hidden() }
                .with_style(style)
                .with_prefix(verb),
            verb,
            last_line: Mutex::new(Instant::now()),
        }
    }

    pub fn advance(&self) {
        self.bar.inc(1);
        let mut last_line = locked(&self.last_line);
        if self.bar.is_hidden() && last_line.elapsed() >= PLAIN_LINE_EVERY {
            *last_line = Instant::now();
            let (done, total) = (self.bar.position(), self.bar.length().unwrap_or(0));
            status(
                self.verb,
                &format!(
                    "{} of {} done, about {} left",
                    thousands(done),
                    thousands(total),
                    HumanDuration(self.bar.eta())
                ),
            );
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
