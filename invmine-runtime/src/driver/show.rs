//! Writes a value as the Rust expression that a test would compare it with.
//!
//! A type goes by its whole path, so that the writer of the test can import it.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::{Duration, SystemTime};

/// A project may have a `String` of its own.
pub type Text = String;

/// `Tag` is a type of the driver's own, which lets it implement this for the project's types.
pub trait Show<Tag> {
    /// Unless `is_exact`, the expression need only compare with the value, as `"a"` does with a `String`.
    fn show(&self, output: &mut String, is_exact: bool);

    fn show_borrowed(&self, output: &mut String, _is_exact: bool) {
        output.push('&');
        self.show(output, true);
    }

    /// A slice of them as bytes, if they are.
    fn as_bytes(_items: &[Self]) -> Option<&[u8]>
    where
        Self: Sized,
    {
        None
    }
}

pub fn quoted(text: &str, quote: char, output: &mut String) {
    output.push(quote);
    for character in text.chars() {
        match character {
            '\'' | '"' if character != quote => output.push(character),
            // `\0` before a digit would read as octal.
            '\0' | '\x1b' => _ = write!(output, "\\x{:02x}", character as u8),
            _ => output.extend(character.escape_debug()),
        }
    }
    output.push(quote);
}

pub fn integer(magnitude: u128, is_negative: bool, output: &mut String) {
    output.extend(is_negative.then_some('-'));
    let start = output.len();
    let _ = write!(output, "{magnitude}");
    if magnitude >= 100_000 {
        for at in (start + 1..output.len()).rev().skip(2).step_by(3) {
            output.insert(at, '_');
        }
    }
}

/// Stands before a number that only some targets can hold. Texts have it escaped.
pub const WIDE: char = '\u{1}';
/// More bytes than this are shorter as a text, even with escapes.
const LONGEST_BYTE_LIST: usize = 12;

/// A test must pass where pointers have 32 bits too.
fn note_width(fits_everywhere: bool, output: &mut String) {
    if !fits_everywhere {
        output.push(WIDE);
    }
}

macro_rules! shown {
    ($($($kind:ty),* => |$value:ident, $output:ident| $body:expr;)*) => { $($(
        impl<Tag> Show<Tag> for $kind {
            fn show(&self, $output: &mut String, _: bool) {
                let $value = self;
                let _ = $body;
            }
        }
    )*)* };
}

shown! {
    usize => |value, output| { note_width(u32::try_from(*value).is_ok(), output); integer(*value as u128, false, output) };
    isize => |value, output| {
        note_width(i32::try_from(*value).is_ok(), output);
        integer(value.unsigned_abs() as u128, *value < 0, output)
    };
    u16, u32, u64 => |value, output| integer(*value as u128, false, output);
    u128 => |value, output| integer(*value, false, output);
    i8, i16, i32, i64 => |value, output| integer(value.unsigned_abs() as u128, *value < 0, output);
    i128 => |value, output| integer(value.unsigned_abs(), *value < 0, output);
    bool, () => |value, output| write!(output, "{value:?}");
    char => |value, output| quoted(value.encode_utf8(&mut [0; 4]), '\'', output);
    std::cmp::Ordering => |value, output| write!(output, "std::cmp::Ordering::{value:?}");
    std::io::ErrorKind => |value, output| write!(output, "std::io::ErrorKind::{value:?}");
    Duration => |value, output| duration(*value, output);
    SystemTime => |value, output| {
        let since = value.duration_since(SystemTime::UNIX_EPOCH);
        *output += if since.is_ok() { "std::time::UNIX_EPOCH + " } else { "std::time::UNIX_EPOCH - " };
        duration(since.unwrap_or_else(|before| before.duration()), output)
    };
}

fn duration(value: Duration, output: &mut String) {
    *output += if value.subsec_nanos() == 0 { "std::time::Duration::from_secs(" } else { "std::time::Duration::new(" };
    integer(value.as_secs().into(), false, output);
    if value.subsec_nanos() != 0 {
        *output += ", ";
        integer(value.subsec_nanos().into(), false, output);
    }
    output.push(')');
}

impl<Tag> Show<Tag> for u8 {
    fn show(&self, output: &mut String, _: bool) {
        integer((*self).into(), false, output);
    }

    fn as_bytes(items: &[Self]) -> Option<&[u8]> {
        Some(items)
    }
}

impl<Tag> Show<Tag> for str {
    fn show(&self, output: &mut String, _: bool) {
        quoted(self, '"', output);
    }

    fn show_borrowed(&self, output: &mut String, _: bool) {
        quoted(self, '"', output);
    }
}

impl<Tag> Show<Tag> for String {
    fn show(&self, output: &mut String, is_exact: bool) {
        quoted(self, '"', output);
        output.extend(is_exact.then_some(".to_string()"));
    }

    fn show_borrowed(&self, output: &mut String, is_exact: bool) {
        output.extend(is_exact.then_some('&'));
        Show::<Tag>::show(self, output, is_exact);
    }
}

impl<Tag> Show<Tag> for Cow<'_, str> {
    fn show(&self, output: &mut String, is_exact: bool) {
        quoted(self, '"', output);
        output.extend(is_exact.then_some(".into()"));
    }
}

impl<Tag, T: Show<Tag> + ?Sized> Show<Tag> for &T {
    fn show(&self, output: &mut String, is_exact: bool) {
        (**self).show_borrowed(output, is_exact);
    }
}

impl<Tag, T: Show<Tag>> Show<Tag> for &mut T {
    fn show(&self, output: &mut String, _: bool) {
        *output += "&mut ";
        (**self).show(output, true);
    }
}

fn items<Tag, T: Show<Tag>>(items: &[T], output: &mut String, is_exact: bool) {
    output.push('[');
    for (index, item) in items.iter().enumerate() {
        output.extend((index > 0).then_some(", "));
        item.show(output, is_exact);
    }
    output.push(']');
}

fn as_text<Tag, T: Show<Tag>>(items: &[T]) -> Option<&[u8]> {
    let is_text =
        |bytes: &[u8]| !bytes.is_empty() && bytes.iter().all(|it| matches!(it, b'\t' | b'\n' | b'\r' | 32..127));
    T::as_bytes(items).filter(|bytes| is_text(bytes) || bytes.len() > LONGEST_BYTE_LIST)
}

impl<Tag, T: Show<Tag>> Show<Tag> for [T] {
    fn show(&self, output: &mut String, is_exact: bool) {
        match as_text(self) {
            Some(bytes) => _ = write!(output, "b\"{}\"", bytes.escape_ascii()),
            None => items(self, output, is_exact),
        }
    }

    fn show_borrowed(&self, output: &mut String, is_exact: bool) {
        output.extend(is_exact.then_some('&'));
        self.show(output, is_exact);
        output.extend(is_exact.then_some("[..]"));
    }
}

impl<Tag, T: Show<Tag>, const N: usize> Show<Tag> for [T; N] {
    fn show(&self, output: &mut String, is_exact: bool) {
        items(self, output, is_exact);
    }
}

impl<Tag, T: Show<Tag>> Show<Tag> for Vec<T> {
    fn show(&self, output: &mut String, is_exact: bool) {
        let is_text = as_text(self).is_some();
        output.extend((is_exact && !is_text).then_some("vec!"));
        self[..].show(output, is_exact);
        output.extend((is_exact && is_text).then_some(".to_vec()"));
    }
}

impl<Tag, T: Show<Tag>> Show<Tag> for std::ops::Range<T> {
    fn show(&self, output: &mut String, _: bool) {
        fields(output, &[("", &self.start), ("..", &self.end)], "");
    }
}

/// Each value after its text, and then the end.
pub fn fields<Tag>(output: &mut String, fields: &[(&str, &dyn Show<Tag>)], end: &str) {
    for (before, value) in fields {
        *output += before;
        (**value).show(output, true);
    }
    *output += end;
}

impl<Tag, T: Show<Tag>> Show<Tag> for Option<T> {
    fn show(&self, output: &mut String, _: bool) {
        match self {
            Some(value) => fields(output, &[("Some(", value)], ")"),
            None => *output += "None",
        }
    }
}

impl<Tag, T: Show<Tag>, E: Show<Tag>> Show<Tag> for Result<T, E> {
    fn show(&self, output: &mut String, _: bool) {
        match self {
            Ok(value) => fields(output, &[("Ok(", value)], ")"),
            Err(error) => fields(output, &[("Err(", error)], ")"),
        }
    }
}

macro_rules! tuples {
    ($(($($kind:ident $index:tt),*))*) => { $(
        impl<Tag, First: Show<Tag>, $($kind: Show<Tag>),*> Show<Tag> for (First, $($kind),*) {
            fn show(&self, output: &mut String, _: bool) {
                fields(output, &[("(", &self.0), $((", ", &self.$index)),*], ")");
            }
        }
    )* };
}
tuples!((A 1) (A 1, B 2) (A 1, B 2, C 3));

#[test]
fn values_read_as_the_expressions_that_compare_with_them() {
    fn shown(value: impl Show<()>) -> String {
        let mut output = String::new();
        value.show(&mut output, false);
        output
    }
    assert_eq!(shown(vec![String::from("a'\0")]), r#"["a'\x00"]"#);
    assert_eq!(shown(Some((&-1_234_567, String::new()))), r#"Some((&-1_234_567, "".to_string()))"#);
    assert_eq!(shown(Ok::<_, ()>(&[100_000, 99_999][..])), "Ok(&[100_000, 99999][..])");
    assert_eq!([shown(b"a\n".to_vec()), shown(vec![0u8])], [r#"b"a\n""#, "[0]"]);
    assert_eq!(shown(Some((b"a".to_vec(), &b"b"[..]))), r#"Some((b"a".to_vec(), &b"b"[..]))"#);
}
