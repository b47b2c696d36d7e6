//! A short string on the stack, because the user's allocator may be watching.

use std::fmt::{self, Write};
use std::ops::Deref;

pub struct Text {
    bytes: [u8; 2048],
    len: usize,
}

impl Text {
    /// `None` if the text does not fit.
    pub fn format(arguments: fmt::Arguments) -> Option<Self> {
        let mut text = Self { bytes: [0; 2048], len: 0 };
        text.write_fmt(arguments).ok()?;
        Some(text)
    }
}

impl Write for Text {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let end = self.len + piece.len();
        self.bytes.get_mut(self.len..end).ok_or(fmt::Error)?.copy_from_slice(piece.as_bytes());
        self.len = end;
        Ok(())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        std::str::from_utf8(&self.bytes[..self.len]).unwrap_or_default()
    }
}
