//! Values as a `.dtrace` file writes them.

use crate::invariant::{Kind, Scalar};
use std::collections::HashMap;

/// An integer that fits in 63 bits, or else a position in the [`Pool`]. The lowest bit tells which.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell(i64);

impl Cell {
    pub const MISSING: Self = Self(-1);
}

/// Floats, strings and arrays. Each distinct text is parsed and kept once.
#[derive(Default)]
pub struct Pool {
    values: Vec<Scalar>,
    cells: HashMap<Kind, foldhash::HashMap<Box<[u8]>, Cell>>,
}

impl Pool {
    /// `None` if the text is no value of the kind.
    #[inline]
    pub fn read(&mut self, text: &[u8], kind: &Kind) -> Option<Cell> {
        if matches!(kind, Kind::Int(_) | Kind::Bool | Kind::Address)
            && let Some(small) = integer(text).and_then(|value| value.checked_mul(2))
        {
            return Some(Cell(small));
        } else if is_missing(text) {
            return Some(Cell::MISSING);
        } else if let Some(&cell) = self.cells.get(kind).and_then(|cells| cells.get(text)) {
            return Some(cell);
        }
        let cell = parse(text, kind)?.map_or(Cell::MISSING, |value| self.add(value));
        self.cells.entry(kind.clone()).or_default().insert(text.into(), cell);
        Some(cell)
    }

    pub fn add(&mut self, value: Scalar) -> Cell {
        self.values.push(value);
        Cell(self.values.len() as i64 * 2 - 1)
    }

    #[inline]
    pub fn get(&self, Cell(bits): Cell, kind: &Kind) -> Option<Scalar> {
        if bits & 1 == 0 { Some(of_integer(bits >> 1, kind)) } else { self.pooled(Cell(bits)).cloned() }
    }

    #[inline]
    pub fn pooled(&self, Cell(bits): Cell) -> Option<&Scalar> {
        self.values.get((bits >> 1) as usize).filter(|_| bits & 1 == 1)
    }
}

fn is_missing(text: &[u8]) -> bool {
    matches!(text, b"nonsensical" | b"uninit" | b"missing")
}

#[inline]
fn of_integer(value: i64, kind: &Kind) -> Scalar {
    match kind {
        Kind::Bool => Scalar::Bool(value != 0),
        Kind::Address => Scalar::Address(value as u64),
        _ => Scalar::Int(value.into()),
    }
}

/// An unsigned value beyond 63 bits wraps round.
#[inline]
pub fn integer(text: &[u8]) -> Option<i64> {
    let digits = |digits: &[u8], radix: u32| {
        let push = |value: u64, &digit| {
            value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
        };
        digits.iter().try_fold(0, push).filter(|_| !digits.is_empty()).map(|value| value as i64)
    };
    match text {
        b"null" | b"false" => Some(0),
        b"true" => Some(1),
        [b'0', b'x' | b'X', rest @ ..] => digits(rest, 16),
        [b'-', rest @ ..] => digits(rest, 10).map(i64::wrapping_neg),
        _ => digits(text, 10),
    }
}

/// `None` if the text is no value of the kind, and `Some(None)` if the value is missing.
pub fn parse(text: &[u8], kind: &Kind) -> Option<Option<Scalar>> {
    Some(Some(match (kind, text) {
        _ if is_missing(text) => return Some(None),
        (Kind::List(_), b"null") => return Some(None),
        (Kind::List(_), [b'[', items @ .., b']']) => {
            let items: Vec<Option<Scalar>> =
                words(items).map(|item| parse(item, kind.item())).collect::<Option<_>>()?;
            return Some(items.into_iter().collect::<Option<_>>().map(Scalar::List));
        }
        (Kind::List(_), _) => return None,
        (Kind::Text, b"null") => Scalar::NULL,
        (Kind::Text, [b'"', inside @ .., b'"'] | inside) => Scalar::Text(unescape(inside).into()),
        (Kind::Float, _) => Scalar::float(str::from_utf8(text).ok()?.parse().ok()?),
        _ => of_integer(integer(text)?, kind),
    }))
}

/// Splits at spaces outside quotes.
fn words(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let (mut is_quoted, mut is_escaped) = (false, false);
        let end = rest.iter().position(|&byte| {
            is_quoted ^= byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            byte.is_ascii_whitespace() && !is_quoted
        });
        rest.split_off(..end.unwrap_or(rest.len())).filter(|word| !word.is_empty())
    })
}

fn unescape(text: &[u8]) -> String {
    let (text, mut plain) = (String::from_utf8_lossy(text), String::new());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        plain.push(match (character == '\\').then(|| characters.next()).flatten() {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            escaped => escaped.unwrap_or(character),
        });
    }
    plain
}

pub fn quote(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t"))
}
