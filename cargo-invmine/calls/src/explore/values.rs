//! Draws numbers, texts and lists, and makes small changes to them.

use crate::model::{Hole, Integer, Scalar, Seeds, character};
use fastrand::Rng;
use std::sync::Arc;

/// Longer inputs cost more than they find.
const LONGEST: usize = 320;
/// So many groups of keywords are looked for in a text, and so many of each.
const KEYWORD_TRIES: usize = 4;
const LARGEST_GROUP: usize = 32;
const COMMON: &[u8] = b"abc01 \n.,-_/:A9\t\r\\\"'*+=<>()[]{}";
/// Of each length in UTF-8, in pairs that share their first bytes or their last.
const WIDE: [char; 12] = ['é', 'è', 'ĩ', 'α', 'я', '€', '₭', '中', '🦀', '🦁', '\u{301}', '\u{a0}'];
const FLOATS: [f64; 12] = [0.0, 1.0, -1.0, 0.5, 2.0, 0.1, 1e-3, 1e3, 1e9, -0.0, f64::INFINITY, f64::NAN];

/// What a change may draw on, beside the seeds.
#[derive(Clone, Copy, Default)]
pub struct Nearby<'a> {
    /// The operands that the sequence compared.
    pub compared: &'a [[i128; 2]],
    pub compared_texts: &'a [[Arc<[i64]>; 2]],
    /// The sequence's own scalars and sequences.
    pub scalars: &'a [i128],
    pub sequences: &'a [Arc<[i64]>],
}

pub struct Values<'a> {
    pub seeds: &'a Seeds,
    pub rng: Rng,
}

impl Values<'_> {
    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn pick<'t, T>(&mut self, items: &'t [T]) -> Option<&'t T> {
        self.rng.choice(items)
    }

    /// From 1 to `most`, with small counts far likelier.
    pub fn count(&mut self, most: usize) -> usize {
        let bits = self.rng.u32(..=most.max(1).ilog2() + 1);
        self.rng.usize(1..=(1 << bits).min(most.max(1)))
    }

    fn integer(&mut self, Integer { least, most, .. }: Integer, nearby: Nearby) -> i128 {
        let value = match self.rng.u32(..16) {
            0..5 => self.rng.i128(0..5),
            5..8 => self.pick(nearby.scalars).copied().unwrap_or(1),
            8..10 => self.rng.i128(0..40),
            10 | 11 => self.pick(&self.seeds.integers).map_or(0, |it| it.saturating_add(self.rng.i128(-1..=1))),
            12 => self.pick(nearby.compared).map_or(2, |pair| pair[self.rng.usize(..2)]),
            13 => [least.saturating_add(self.rng.i128(0..2)), most - self.rng.i128(0..2)][self.rng.usize(..2)],
            14 => {
                [2i128, 10][self.rng.usize(..2)].saturating_pow(self.rng.u32(..=most.max(1).ilog2()))
                    - self.rng.i128(0..2)
            }
            _ => self.rng.i128(0..=most) >> self.rng.u32(..=most.max(1).ilog2()),
        };
        if least < 0 && self.one_in(6) { value.saturating_neg() } else { value }
    }

    pub fn scalar(&mut self, kind: Scalar, nearby: Nearby) -> i128 {
        let value = match kind {
            Scalar::Bool => self.rng.i128(0..2),
            Scalar::Char => self.symbol(Hole::Text, nearby).into(),
            Scalar::Integer(integer) => self.integer(integer, nearby),
            Scalar::Float(_) => match self.rng.u32(..4) {
                0 => FLOATS[self.rng.usize(..FLOATS.len())],
                1 => self.pick(&self.seeds.integers).map_or(0.0, |&it| it as f64),
                2 => self.rng.i32(0..=100) as f64 / 100.0,
                _ => self.rng.i32(-40..400) as f64 / 4.0,
            }
            .to_bits()
            .into(),
        };
        kind.fitted(value)
    }

    pub fn changed_scalar(&mut self, kind: Scalar, value: i128, nearby: Nearby) -> i128 {
        if !matches!(kind, Scalar::Integer(_)) {
            return self.scalar(kind, nearby);
        }
        kind.fitted(match (self.rng.u32(..6), self.pick(nearby.compared)) {
            (0, _) => value.saturating_add(self.rng.i128(-2..=2)),
            (1, _) => {
                if self.one_in(2) {
                    value / 2
                } else {
                    value.saturating_mul(2)
                }
            }
            // If an operand follows this value, that makes the two meet.
            (2, Some([left, right])) if self.one_in(2) => value.saturating_add(right.saturating_sub(*left)),
            (2, Some([left, right])) => value.saturating_add(left.saturating_sub(*right)),
            _ => self.scalar(kind, nearby),
        })
    }

    fn symbol(&mut self, hole: Hole, nearby: Nearby) -> i64 {
        let own = self.pick(nearby.sequences).and_then(|it| self.pick(it)).copied();
        let symbol = match (hole, self.rng.u32(..16)) {
            (Hole::List { item: Scalar::Float(_), .. }, _) => self.rng.i64(-8..40),
            (Hole::List { item, .. }, _) => self.scalar(item, nearby).clamp(i64::MIN.into(), i64::MAX.into()) as i64,
            (_, 0..5) if own.is_some() => own.unwrap_or(0),
            (_, 5 | 6) => self.pick(&self.seeds.symbols).copied().unwrap_or(' ' as i64),
            (_, 7) => self.pick(nearby.compared).map_or(0, |pair| pair[self.rng.usize(..2)].clamp(0, 0x10_ffff) as i64),
            (Hole::Bytes, 8..12) => self.rng.i64(0..256),
            (_, 8) => WIDE[self.rng.usize(..WIDE.len())] as i64,
            (_, 9 | 10) => self.rng.i64(32..127),
            (_, 11) => self.rng.i64(48..58),
            (_, 12 | 13) => self.rng.i64(97..101),
            _ => COMMON[self.rng.usize(..COMMON.len())].into(),
        };
        fitted(hole, symbol)
    }

    pub fn seed_text(&mut self) -> Arc<[i64]> {
        self.pick(&self.seeds.rows).and_then(|row| self.pick(&row.texts)).cloned().unwrap_or_default()
    }

    pub fn sequence(&mut self, hole: Hole, nearby: Nearby) -> Arc<[i64]> {
        match (self.rng.u32(..9), self.pick(nearby.sequences)) {
            // A name or a key in one argument is often a word of another.
            (8, Some(other)) => {
                let mut word = other[self.word_in(other)].to_vec();
                if !matches!(hole, Hole::List { .. }) && self.one_in(4) {
                    word.iter_mut().for_each(change_case);
                }
                fit_all(hole, &word)
            }
            (0, Some(other)) => fit_all(hole, other),
            (1 | 2, Some(other)) => self.changed_sequence(hole, other, nearby),
            (3..6, _) if !matches!(hole, Hole::List { .. }) => fit_all(hole, &self.seed_text()),
            (6, _) => {
                // Few symbols make many repeats and near matches.
                let alphabet = Vec::from_iter((0..self.rng.usize(2..5)).map(|_| self.symbol(hole, nearby)));
                (0..self.count(16)).map(|_| alphabet[self.rng.usize(..alphabet.len())]).collect()
            }
            _ => (1..self.count(24)).map(|_| self.symbol(hole, nearby)).collect(),
        }
    }

    fn span(&mut self, length: usize) -> std::ops::Range<usize> {
        let start = self.rng.usize(..length.max(1));
        start..(start + self.count(length - start)).min(length)
    }

    /// A few symbols to put in.
    pub fn piece(&mut self, hole: Hole, nearby: Nearby) -> Vec<i64> {
        let source = match self.rng.u32(..12) {
            0..4 => return vec![self.symbol(hole, nearby)],
            4 => return vec![self.symbol(hole, nearby); self.count(48)],
            5 => return (0..self.count(8)).map(|_| self.symbol(hole, nearby)).collect(),
            6 => {
                // All different, as tables and sets need in order to fill up and collide.
                let (first, stride) = (self.symbol(hole, nearby), 1 << (self.rng.u32(..7) * self.rng.u32(..2)));
                return (0..self.count(64) as i64).map(|it| fitted(hole, first.saturating_add(it * stride))).collect();
            }
            7 => {
                let word = self.pick(nearby.compared_texts.as_flattened()).cloned();
                return fit_all(hole, &word.unwrap_or_else(|| self.seed_text())).to_vec();
            }
            8 => self.seed_text(),
            _ => self.pick(nearby.sequences).cloned().unwrap_or_default(),
        };
        fit_all(hole, &source[self.span(source.len())]).to_vec()
    }

    pub fn changed_sequence(&mut self, hole: Hole, old: &[i64], nearby: Nearby) -> Arc<[i64]> {
        let (mut new, span) = (old.to_vec(), self.span(old.len()));
        let at = [0, old.len(), span.start, span.start, span.start][self.rng.usize(..5)];
        match self.rng.u32(..24) {
            23 if hole != Hole::Bytes || self.one_in(2) => new[span].iter_mut().for_each(change_case),
            18 | 19 => drop(new.splice(self.word_in(old), self.word(hole, nearby))),
            20 => self.add_line(hole, &mut new),
            21 | 22 if hole == Hole::Bytes => self.change_field(&mut new, nearby),
            16.. if self.swap_keyword(hole, &mut new).is_some() => {}
            0..4 => drop(new.splice(at..at, self.piece(hole, nearby))),
            4 | 5 => drop(new.drain(span)),
            6 => drop(new.splice(span, self.piece(hole, nearby))),
            7 | 8 if !span.is_empty() => new[span.start] = self.symbol(hole, nearby),
            9 if !span.is_empty() => {
                new[span.start] = fitted(hole, old[span.start].saturating_add(self.rng.i64(-1..=1)))
            }
            10 => drop(new.splice(span.end..span.end, old[span].repeat(self.count(8)))),
            11 if span.len() > 1 => new[span].rotate_left(1),
            12 => new = if self.one_in(2) { old[span].into() } else { old[..span.start].into() },
            13 => self.meet_comparison(hole, &mut new, nearby),
            _ => self.change_number(&mut new, nearby),
        }
        new.truncate(LONGEST.max(old.len() + LONGEST / 4));
        new.into()
    }

    /// A run of letters and digits, or one other symbol.
    fn word_in(&mut self, symbols: &[i64]) -> std::ops::Range<usize> {
        let is_letter = |at: &usize| character(symbols[*at].into()).is_alphanumeric() || symbols[*at] == '_' as i64;
        let inside = self.rng.usize(..symbols.len().max(1));
        let start = (0..symbols.len().min(inside + 1)).rev().take_while(is_letter).last().unwrap_or(inside);
        let end = (inside..symbols.len()).take_while(is_letter).last().unwrap_or(inside) + 1;
        start..end.min(symbols.len())
    }

    /// Of another argument or of a seed; or a whole seed.
    fn word(&mut self, hole: Hole, nearby: Nearby) -> Vec<i64> {
        let source =
            self.pick(nearby.sequences).filter(|_| self.one_in(2)).cloned().unwrap_or_else(|| self.seed_text());
        let span =
            if source.len() <= LARGEST_GROUP && self.one_in(2) { 0..source.len() } else { self.word_in(&source) };
        fit_all(hole, &source[span]).to_vec()
    }

    /// Puts some whole lines of a seed between two of its own.
    fn add_line(&mut self, hole: Hole, symbols: &mut Vec<i64>) {
        let is_break = |symbol: &i64| *symbol == '\n' as i64;
        let seed = (0..KEYWORD_TRIES)
            .map(|_| self.seed_text())
            .max_by_key(|text| text.iter().any(is_break))
            .unwrap_or_default();
        let lines = Vec::from_iter(seed.split_inclusive(is_break));
        let starts = Vec::from_iter((0..=symbols.len()).filter(|&at| at == 0 || is_break(&symbols[at - 1])));
        let at = starts[self.rng.usize(..starts.len())];
        symbols.splice(at..at, fit_all(hole, &lines[self.span(lines.len())].concat()).iter().copied());
    }

    /// Treats some bytes as a binary number. If it was compared with another, it becomes that; or else it becomes a length.
    fn change_field(&mut self, bytes: &mut Vec<i64>, nearby: Nearby) {
        let width = [2, 4, 4, 8][self.rng.usize(..4)];
        let is_big_endian = !self.one_in(3);
        let encoded = |number: i128| {
            let mut field = Vec::from_iter(number.to_le_bytes()[..width].iter().copied().map(i64::from));
            if is_big_endian {
                field.reverse();
            }
            field
        };
        let side = self.rng.usize(..2);
        let found = self.pick(nearby.compared).and_then(|pair| {
            let old = encoded(pair[side]);
            Some((bytes.windows(width).position(|field| field == old)?, pair[1 - side]))
        });
        let (at, number) = found.unwrap_or_else(|| {
            let at = self.count(bytes.len() + 1) - 1;
            let rest = (bytes.len() - at) as i128;
            (at, [rest, rest - width as i128, self.rng.i128(-1..4)][self.rng.usize(..3)])
        });
        let replaced = if found.is_some() || self.one_in(2) { width.min(bytes.len() - at) } else { 0 };
        bytes.splice(at..at + replaced, encoded(number.saturating_add(self.rng.i128(-1..=1) * self.rng.i128(0..2))));
    }

    /// Replaces a keyword with one that stands beside it in the source. No switch sees what a `match` compares.
    fn swap_keyword(&mut self, hole: Hole, symbols: &mut Vec<i64>) -> Option<()> {
        for _ in 0..KEYWORD_TRIES {
            let group = self.pick(&self.seeds.keywords)?;
            let (start, offset) =
                (self.rng.usize(..group.len()), self.rng.usize(..=symbols.len()) * self.rng.usize(..2));
            let place = |old: &Arc<[i64]>| {
                symbols[offset..]
                    .windows(old.len())
                    .position(|part| *part == **old)
                    .map(|at| offset + at..offset + at + old.len())
            };
            if let Some(span) = group.iter().cycle().skip(start).take(group.len().min(LARGEST_GROUP)).find_map(place) {
                symbols.splice(span, fit_all(hole, self.pick(group)?).iter().copied());
                return Some(());
            }
        }
        None
    }

    /// Where one operand of a comparison is a symbol or the length, makes that the other.
    fn meet_comparison(&mut self, hole: Hole, symbols: &mut Vec<i64>, nearby: Nearby) {
        let Some(&(mut pair)) = self.pick(nearby.compared) else { return };
        pair.rotate_left(self.rng.usize(..2));
        let places = Vec::from_iter((0..symbols.len()).filter(|&at| i128::from(symbols[at]) == pair[0]));
        let wanted = pair[1].saturating_add(self.rng.i128(-1..=1) * self.rng.i128(0..2));
        match self.pick(&places) {
            Some(&at) => symbols[at] = fitted(hole, wanted as i64),
            None if (0..LONGEST as i128).contains(&wanted) => {
                symbols.resize(wanted as usize, symbols.last().copied().unwrap_or(fitted(hole, 97)))
            }
            None => {}
        }
    }

    /// Changes the value of a run of digits.
    fn change_number(&mut self, symbols: &mut Vec<i64>, nearby: Nearby) {
        let is_digit = |at: &usize| (48..58).contains(&symbols[*at]);
        let Some(&inside) = self.pick(&Vec::from_iter((0..symbols.len()).filter(is_digit))) else { return };
        let start = (0..=inside).rev().take_while(is_digit).last().unwrap_or(inside);
        let end = (inside..symbols.len()).take_while(is_digit).last().unwrap_or(inside) + 1;
        let old = symbols[start..end]
            .iter()
            .fold(0i128, |value, digit| value.saturating_mul(10).saturating_add((digit - 48).into()));
        let kind = Scalar::Integer(Integer {
            name: "",
            least: 0,
            most: 1 << 64,
            needs_suffix: false,
            is_end: false,
            is_minor: false,
        });
        let meeting =
            nearby.compared.iter().filter(|pair| pair.contains(&old)).map(|pair| pair[usize::from(pair[0] == old)]);
        let met = self.pick(&Vec::from_iter(meeting)).map(|it| kind.fitted(it.saturating_add(self.rng.i128(-1..=1))));
        let new = met.filter(|_| self.one_in(2)).unwrap_or_else(|| self.changed_scalar(kind, old, nearby));
        let width = if self.one_in(2) { end - start } else { 0 };
        symbols.splice(start..end, format!("{new:0width$}").bytes().map(i64::from));
    }
}

fn change_case(symbol: &mut i64) {
    if u8::try_from(*symbol).is_ok_and(|byte| byte.is_ascii_alphabetic()) {
        *symbol ^= 0x20;
    }
}

fn fitted(hole: Hole, symbol: i64) -> i64 {
    match hole {
        Hole::Bytes => symbol & 0xff,
        Hole::List { item: Scalar::Float(_), .. } => symbol,
        Hole::List { item, .. } => item.fitted(symbol.into()) as i64,
        _ => Scalar::Char.fitted(symbol.into()) as i64,
    }
}

pub fn fit_all(hole: Hole, symbols: &[i64]) -> Arc<[i64]> {
    symbols.iter().map(|&symbol| fitted(hole, symbol)).collect()
}
