//! A library with one function of each kind, and a test that calls none of them.

use std::io::{self, Read, Write};

pub fn fee(cents: u32) -> u32 {
    if cents < 73_219 { 0 } else { cents / 10 }
}

pub fn first_word(text: &str) -> &str {
    text.split(' ').next().unwrap_or(text)
}

pub fn larger<T: Ord>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

pub fn count_where(items: &[u16], test: impl Fn(u16) -> bool) -> usize {
    items.iter().filter(|item| test(**item)).count()
}

pub fn shout(mut from: impl Read, to: &mut impl Write) -> io::Result<()> {
    let mut bytes = Vec::new();
    from.read_to_end(&mut bytes)?;
    to.write_all(&bytes.to_ascii_uppercase())
}

pub async fn half(n: u8) -> u8 {
    n / 2
}

#[derive(Debug, PartialEq)]
pub enum Shape {
    Square { side: u8 },
    Line(u8),
}

pub trait Area {
    fn area(&self) -> u32;
}

impl Area for Shape {
    fn area(&self) -> u32 {
        match *self {
            Shape::Square { side } => u32::from(side) * u32::from(side),
            Shape::Line(_) => 0,
        }
    }
}

#[derive(Default)]
pub struct Countdown {
    left: u8,
}

impl Countdown {
    pub fn from(mut self, start: u8) -> Self {
        self.left = start;
        self
    }
}

impl Iterator for Countdown {
    type Item = u8;

    fn next(&mut self) -> Option<u8> {
        self.left = self.left.checked_sub(1)?;
        Some(self.left)
    }
}

pub fn initial(text: &str) -> &str {
    if text.is_empty() { text } else { &text[..1] }
}

pub fn spin(mut n: u8) -> u8 {
    while n == 7 {
        n = std::hint::black_box(n);
    }
    n
}

/// # Panics
///
/// If there are no parts.
pub fn share(whole: u8, parts: u8) -> u8 {
    whole / parts
}

pub fn checked(level: u8) -> u8 {
    assert!(level != 9, "no such level");
    level
}

/// # Safety
///
/// The pointer is valid.
pub unsafe fn peek(at: *const u8) -> u8 {
    unsafe { *at }
}

pub fn wipe() -> bool {
    std::fs::remove_file("OUTSIDE/kept").is_ok()
}

pub fn start() -> bool {
    let mut command = std::process::Command::new("touch");
    command.arg("OUTSIDE/made");
    command.status().is_ok()
}

pub fn key() -> usize {
    std::fs::read("OUTSIDE/kept").map_or(0, |key| key.len())
}

pub fn listen() -> bool {
    std::net::TcpListener::bind("127.0.0.1:47311").is_ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn builds() {
        assert_eq!(super::Countdown::default().left, 0);
    }
}
