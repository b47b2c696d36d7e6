//! Works out which replacements of an operator would give another value.

use crate::capture::primitive::Primitive;
use crate::trace::format::IntKind;
use std::cmp::Ordering;
use std::ops::Range;

/// An operator's code is its index here.
pub const SYMBOLS: [&str; 16] = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "<", "<=", ">", ">=", "==", "!="];

const ARITHMETIC: Range<u8> = 0..5;
const BITWISE: Range<u8> = 5..8;
const SHIFTS: Range<u8> = 8..10;
const COMPARISONS: Range<u8> = 10..16;

/// The code of an operator or of its compound assignment.
pub fn code(symbol: &str) -> Option<u8> {
    let find = |symbol| SYMBOLS.iter().position(|known| *known == symbol);
    find(symbol).or_else(|| find(symbol.strip_suffix('=')?)).map(|index| index as u8)
}

/// Whether a comparison is true of operands in this order.
pub fn compare(operator: u8, order: Option<Ordering>) -> bool {
    match operator {
        10 => order.is_some_and(Ordering::is_lt),
        11 => order.is_some_and(Ordering::is_le),
        12 => order.is_some_and(Ordering::is_gt),
        13 => order.is_some_and(Ordering::is_ge),
        14 => order.is_some_and(Ordering::is_eq),
        _ => !order.is_some_and(Ordering::is_eq),
    }
}

/// A bit for each operator of the same family that gives another value, or `None` if unknown.
pub fn differing(operator: u8, left: Primitive, right: Primitive) -> Option<u64> {
    use Primitive::*;
    let family = [ARITHMETIC, BITWISE, SHIFTS, COMPARISONS].into_iter().find(|family| family.contains(&operator))?;
    // `None` stands for a panic or a wrap, which is taken to differ from everything.
    let mask = |apply: &dyn Fn(u8) -> Option<i128>| {
        let original = apply(operator);
        let differs = |&other: &u8| original.is_none() || apply(other) != original;
        Some(family.clone().filter(differs).fold(0, |mask, other| mask | 1 << other))
    };
    if family == COMPARISONS {
        let order = match (left, right) {
            (Int(IntKind::U128, left), Int(_, right)) => (left as u128).partial_cmp(&(right as u128)),
            (Int(_, left), Int(_, right)) => left.partial_cmp(&right),
            (F32(left), F32(right)) => left.partial_cmp(&right),
            (F64(left), F64(right)) => left.partial_cmp(&right),
            (Bool(left), Bool(right)) => left.partial_cmp(&right),
            (Char(left), Char(right)) => left.partial_cmp(&right),
            (Str(left), Str(right)) => left.partial_cmp(right),
            _ => return None,
        };
        return mask(&|other| Some(compare(other, order).into()));
    }
    macro_rules! floats {
        ($left:ident, $right:ident) => {
            mask(&|other| {
                let results = [$left + $right, $left - $right, $left * $right, $left / $right, $left % $right];
                results.get(usize::from(other)).map(|result| result.to_bits().into())
            })
        };
    }
    match (left, right) {
        (Int(IntKind::U128, left), Int(_, right)) if left < 0 || right < 0 => None,
        (Int(kind, left), Int(_, right)) => mask(&|other| integer(other, kind, left, right)),
        (Bool(left), Bool(right)) => mask(&|other| integer(other, IntKind::U8, left.into(), right.into())),
        (F32(left), F32(right)) => floats!(left, right),
        (F64(left), F64(right)) => floats!(left, right),
        _ => None,
    }
}

fn integer(operator: u8, kind: IntKind, left: i128, right: i128) -> Option<i128> {
    let fits = |value: &i128| kind.range().contains(value);
    let shift = u32::try_from(right).ok().filter(|&by| by < kind.bits());
    let exact = match operator {
        0 => left.checked_add(right),
        1 => left.checked_sub(right),
        2 => left.checked_mul(right),
        3 => left.checked_div(right),
        // `MIN % -1` overflows just as `MIN / -1` does.
        4 => left.checked_div(right).filter(fits).map(|_| left % right),
        5 => Some(left & right),
        6 => Some(left | right),
        7 => Some(left ^ right),
        8 => shift.filter(|&by| by < 127).and_then(|by| left.checked_mul(1 << by)),
        _ => shift.map(|by| left >> by),
    };
    exact.filter(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_i8(symbol: &str, a: i8, b: i8) -> Option<i8> {
        match symbol {
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" => a.checked_div(b),
            "%" => a.checked_rem(b),
            "&" => Some(a & b),
            "|" => Some(a | b),
            "^" => Some(a ^ b),
            "<<" => a.checked_shl(b as u32),
            ">>" => a.checked_shr(b as u32),
            "<" => Some((a < b).into()),
            "<=" => Some((a <= b).into()),
            ">" => Some((a > b).into()),
            ">=" => Some((a >= b).into()),
            "==" => Some((a == b).into()),
            _ => Some((a != b).into()),
        }
    }

    #[test]
    fn agrees_with_real_arithmetic_on_every_pair_of_bytes() {
        for family in [ARITHMETIC, BITWISE, SHIFTS, COMPARISONS] {
            for (a, b) in (i8::MIN..=i8::MAX).flat_map(|a| (i8::MIN..=i8::MAX).map(move |b| (a, b))) {
                let [left, right] = [a, b].map(|value| Primitive::Int(IntKind::I8, value.into()));
                for from in family.clone() {
                    let mask = differing(from, left, right).unwrap();
                    for to in family.clone().filter(|&to| to != from) {
                        let [before, after] = [from, to].map(|code| on_i8(SYMBOLS[code as usize], a, b));
                        let (same, said_same) = (before.is_some() && before == after, mask >> to & 1 == 0);
                        // A shift that loses bits is always taken to differ.
                        assert!(said_same == same || (family == SHIFTS && same), "{a} {from}/{to} {b}");
                    }
                }
            }
        }
    }

    #[test]
    fn floats_differ_by_bits_and_nan_is_unordered() {
        let differs = |from, to, a, b| {
            differing(code(from).unwrap(), Primitive::F64(a), Primitive::F64(b)).unwrap() >> code(to).unwrap() & 1 == 1
        };
        assert!(differs("+", "-", -0.0, 0.0));
        assert!(!differs("+=", "-=", 1.0, 0.0));
        assert!(!differs("<", ">=", f64::NAN, 1.0));
        assert!(differs("==", "!=", f64::NAN, 1.0));
    }
}
