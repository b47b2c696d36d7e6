//! Small helpers for messages.

pub const BOLD: anstyle::Style = anstyle::Style::new().bold();

/// At most `limit` characters.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().count() <= limit { text.to_owned() } else { text.chars().take(limit - 1).chain(['…']).collect() }
}

/// Source code as one short line.
pub fn code(text: &str) -> String {
    let mut line = String::new();
    for part in text.lines().map(str::trim).filter(|part| !part.starts_with("//")) {
        line += if line.is_empty() || part.starts_with(['.', ')']) || line.ends_with('(') { "" } else { " " };
        line += part;
    }
    shorten(&line, 70)
}

/// Makes control characters visible, so that a user's text cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let is_harmless = |c: char| !c.is_control() || c == '\n' || c == '\t';
    text.chars().map(|c| if is_harmless(c) { c.to_string() } else { c.escape_default().to_string() }).collect()
}

pub fn thousands(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

#[test]
fn code_is_joined_shortened_and_made_harmless() {
    assert_eq!(code("f(\r\n    a, // why\n).g()\n    .h()"), "f(a, // why).g().h()");
    assert_eq!(shorten("größer", 4), "grö…");
    assert_eq!(printable("a\u{1b}[2Jb"), "a\\u{1b}[2Jb");
}
