//! Small helpers for messages.

use anyhow::Result;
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
