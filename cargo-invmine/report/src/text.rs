//! Small helpers for messages.

use anyhow::Result;
use invmine_model::shorten;
use serde::Serialize;
use std::io::{ErrorKind, Write};

pub const BOLD: anstyle::Style = anstyle::Style::new().bold();

/// Prints to stdout. A reader that has gone, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Makes control characters visible, so that a user's text cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let is_harmless = |c: char| !c.is_control() || c == '\n' || c == '\t';
    text.chars().map(|c| if is_harmless(c) { c.to_string() } else { c.escape_default().to_string() }).collect()
}

/// Cuts two values to a width, but never before the first place where they differ.
pub fn contrasted(values: [&str; 2], width: usize) -> [String; 2] {
    let shared = values[0].chars().zip(values[1].chars()).take_while(|(a, b)| a == b).count();
    let is_long = values.iter().any(|value| value.chars().count() > width);
    let skipped = if is_long { shared.saturating_sub(width / 4) } else { 0 };
    values.map(|value| shorten(&String::from_iter("…".chars().take(skipped).chain(value.chars().skip(skipped))), width))
}

pub fn thousands(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Such as "1 test" and "1,200 tests".
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number as u64), if number == 1 { "" } else { "s" })
}

/// A variant with no fields, as JSON spells it.
pub fn json_name(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

#[test]
fn control_characters_are_made_harmless() {
    assert_eq!(printable("a\u{1b}[2Jb"), "a\\u{1b}[2Jb");
}

#[test]
fn a_difference_is_never_cut_off() {
    let [before, after] = ["x", "y"].map(|middle| format!("{}{middle}{}", "é".repeat(50), "z".repeat(50)));
    assert_eq!(contrasted([&before, &after], 8), ["…ééxzzz…", "…ééyzzz…"]);
    assert_eq!(contrasted(["same start", "same stop"], 10), ["same start", "same stop"]);
}
