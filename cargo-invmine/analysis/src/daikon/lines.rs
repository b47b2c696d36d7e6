//! Reads numbered lines through one buffer, however long the file is.

use std::io::Read;

/// Large reads keep system calls out of the profile. A longer line is no trace, and must not fill the memory.
const BUFFER_BYTES: usize = 256 << 10;
const MAX_LINE_BYTES: usize = 64 << 20;

/// A fault in one of Daikon's files.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Malformed {
    /// From 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

pub struct Lines<R> {
    input: R,
    buffer: Vec<u8>,
    /// The part of the buffer that is still to be read.
    start: usize,
    end: usize,
    pub number: usize,
}

impl<R: Read> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input, buffer: vec![0; BUFFER_BYTES], start: 0, end: 0, number: 0 }
    }

    pub fn error(&self, cause: impl Into<String>) -> Malformed {
        Malformed { line: self.number, cause: cause.into() }
    }

    /// Takes the next lines if they are exactly `text`, which is `count` whole lines.
    #[inline]
    pub fn skip(&mut self, text: &[u8], count: usize) -> bool {
        let is_next = self.buffer[self.start..self.end].starts_with(text);
        if is_next {
            (self.start, self.number) = (self.start + text.len(), self.number + count);
        }
        is_next
    }

    /// The next line, without the space around it. `None` at the end.
    #[inline]
    pub fn next(&mut self) -> Result<Option<&[u8]>, Malformed> {
        self.number += 1;
        let mut searched = 0;
        let len = loop {
            if let Some(at) = memchr::memchr(b'\n', &self.buffer[self.start + searched..self.end]) {
                break searched + at + 1;
            }
            searched = self.end - self.start;
            match self.fill()? {
                0 if searched == 0 => return Ok(None),
                0 => break searched,
                _ => {}
            }
        };
        let line = &self.buffer[self.start..self.start + len];
        self.start += len;
        Ok(Some(
            if self.number == 1 { line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line) } else { line }.trim_ascii(),
        ))
    }

    /// The next line as text. `None` if it is blank, or at the end.
    pub fn text(&mut self) -> Result<Option<String>, Malformed> {
        Ok(self.next()?.filter(|line| !line.is_empty()).map(|line| String::from_utf8_lossy(line).into_owned()))
    }

    #[cold]
    fn fill(&mut self) -> Result<usize, Malformed> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.end == MAX_LINE_BYTES {
            return Err(self.error(format!("the line is longer than {} MB", MAX_LINE_BYTES >> 20)));
        } else if self.end == self.buffer.len() {
            self.buffer.resize(self.end * 2, 0);
        }
        let read = self.input.read(&mut self.buffer[self.end..]);
        let count = read.map_err(|error| self.error(format!("the file is cut off or damaged here ({error})")))?;
        self.end += count;
        Ok(count)
    }
}
