//! Writes one value as `Debug` would, whether or not its type has that.

use crate::capture::Capture;
use crate::trace::sink::Sink;
use std::fmt::{self, Debug, Write};
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Stands for what could not be read. `Debug` escapes it in any text.
pub const UNKNOWN: char = '\u{1}';
const MOST_BYTES: usize = 256 << 10;
/// Shared pointers may lead in a circle.
const MOST_DEPTH: usize = 48;

pub struct Text {
    record: (u8, u32),
    output: String,
    open: Vec<Open>,
}

struct Open {
    closing: &'static str,
    /// The names of the fields that are still to come.
    fields: std::str::SplitTerminator<'static, char>,
    is_empty: bool,
}

impl Text {
    pub fn new(kind: u8, call: u32, name: &str) -> Self {
        Self { record: (kind, call), output: format!("{name}\0"), open: Vec::new() }
    }

    pub fn has_room(&self) -> bool {
        self.output.len() < MOST_BYTES && self.open.len() < MOST_DEPTH
    }

    /// Writes what goes before a value. `false` if there is no room for it.
    pub fn start(&mut self) -> bool {
        if let Some(open) = self.open.last_mut() {
            self.output += if std::mem::take(&mut open.is_empty) { "" } else { ", " };
            self.output.extend(open.fields.next().into_iter().flat_map(|name| [name, ": "]));
        }
        let has_room = self.has_room();
        self.output.extend((!has_room).then_some(UNKNOWN));
        has_room
    }

    pub fn unknown(&mut self) {
        if self.start() {
            self.output.push(UNKNOWN);
        }
    }

    /// It follows [`start`](Self::start).
    pub fn debug(&mut self, value: &dyn Debug) {
        if !matches!(catch_unwind(AssertUnwindSafe(|| write!(self, "{value:?}"))), Ok(Ok(()))) {
            self.output.push(UNKNOWN);
        }
    }

    pub fn open(&mut self, [opening, closing]: [&'static str; 2], fields: &'static str) {
        self.output += opening;
        self.open.push(Open { closing, fields: fields.split_terminator(','), is_empty: true });
    }

    /// From `"Type Variant field,field"`.
    pub fn open_data(&mut self, layout: &'static str) {
        let mut parts = layout.split(' ');
        let [name, variant, fields] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        self.output += if variant.is_empty() { name } else { variant };
        match fields.chars().next() {
            None => self.open(["", ""], ""),
            Some('0') => self.open(["(", ")"], ""),
            Some(_) => self.open([" { ", " }"], fields),
        }
    }

    pub fn close(&mut self) {
        self.output += self.open.pop().map_or("", |open| open.closing);
    }

    pub fn finish(&self) {
        super::append(self.record.0, self.record.1, 0, self.output.as_bytes());
    }
}

impl Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.output.len() + text.len() > MOST_BYTES {
            return Err(fmt::Error);
        }
        self.output += text;
        Ok(())
    }
}

/// `debugged(&value).write(sink)` describes a value by its `Debug`, unless it can be captured whole.
/// It tells whether it has written anything, and resolves by auto-deref as [`look`](crate::look) does.
pub fn debugged<T: ?Sized>(value: &T) -> Capturable<'_, T> {
    Capturable(through_debug(value))
}

/// Likewise, even if it can be captured.
pub fn through_debug<T: ?Sized>(value: &T) -> Debuggable<'_, T> {
    Debuggable(value)
}

pub struct Capturable<'a, T: ?Sized>(Debuggable<'a, T>);
pub struct Debuggable<'a, T: ?Sized>(&'a T);
pub struct Neither;

impl<T: Capture + ?Sized> Capturable<'_, T> {
    pub fn write(&self, _: &mut Sink) -> bool {
        false
    }
}

impl<T: Debug + ?Sized> Debuggable<'_, T> {
    pub fn write(&self, sink: &mut Sink) -> bool {
        sink.debug(&self.0)
    }
}

impl Neither {
    pub fn write(&self, _: &mut Sink) -> bool {
        false
    }
}

impl<'a, T: ?Sized> Deref for Capturable<'a, T> {
    type Target = Debuggable<'a, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T: ?Sized> Deref for Debuggable<'_, T> {
    type Target = Neither;

    fn deref(&self) -> &Neither {
        &Neither
    }
}
