//! Works out which replacements of an operator would give another value.

use crate::capture::primitive::Primitive;
use crate::trace::format::IntKind;
use Operator::*;
use std::cmp::Ordering;

/// A binary operator that a switch can swap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
}

type Family = &'static [(Operator, &'static str)];
const ARITHMETIC: Family = &[(Add, "+"), (Sub, "-"), (Mul, "*"), (Div, "/"), (Rem, "%")];
const BITWISE: Family = &[(And, "&"), (Or, "|"), (Xor, "^")];
const SHIFTS: Family = &[(Shl, "<<"), (Shr, ">>")];
const COMPARISONS: Family = &[(Lt, "<"), (Le, "<="), (Gt, ">"), (Ge, ">="), (Eq, "=="), (Ne, "!=")];

impl Operator {
    /// From its symbol, or that of its compound assignment.
    pub fn of(symbol: &str) -> Option<Self> {
        let all = [ARITHMETIC, BITWISE, SHIFTS, COMPARISONS].concat();
        let find = |symbol| all.iter().find(|(_, known)| *known == symbol);
        find(symbol).or_else(|| find(symbol.strip_suffix('=')?)).map(|(operator, _)| *operator)
    }

    /// Stands for it in a set of operators.
    pub fn bit(self) -> u64 {
        1 << self as u8
    }

    fn family(self) -> Family {
        match self {
            Add | Sub | Mul | Div | Rem => ARITHMETIC,
            And | Or | Xor => BITWISE,
            Shl | Shr => SHIFTS,
            Lt | Le | Gt | Ge | Eq | Ne => COMPARISONS,
        }
    }

    /// The set of the others in its family.
    pub fn replacements(self) -> u64 {
        // A family's members are declared together.
        let family = self.family();
        (((1 << family.len()) - 1) << family[0].0 as u8) & !self.bit()
    }

    /// Whether it is true of operands in this order; `None` if it is no comparison.
    pub fn accepts(self, order: Option<Ordering>) -> Option<bool> {
        Some(match self {
            Lt => order.is_some_and(Ordering::is_lt),
            Le => order.is_some_and(Ordering::is_le),
            Gt => order.is_some_and(Ordering::is_gt),
            Ge => order.is_some_and(Ordering::is_ge),
            Eq => order.is_some_and(Ordering::is_eq),
            Ne => !order.is_some_and(Ordering::is_eq),
            _ => return None,
        })
    }

    /// For a comparison: the set of the others that give another value for operands in this order.
    fn differing_in(self, order: Option<Ordering>) -> u64 {
        let accepting = match order {
            Some(Ordering::Less) => Lt.bit() | Le.bit() | Ne.bit(),
            Some(Ordering::Equal) => Le.bit() | Ge.bit() | Eq.bit(),
            Some(Ordering::Greater) => Gt.bit() | Ge.bit() | Ne.bit(),
            None => Ne.bit(),
        };
        if accepting & self.bit() == 0 { accepting } else { self.replacements() & !accepting }
    }
}

/// The operators of the same family that give another value, or `None` if that is not known.
pub fn differing(operator: Operator, left: Primitive, right: Primitive) -> Option<u64> {
    use Primitive::*;
    let family = operator.family();
    // `None` stands for a panic or a wrap, which is taken to differ from everything.
    let mask = |apply: &dyn Fn(Operator) -> Option<i128>| {
        let original = apply(operator);
        let differs = |(other, _): &&(Operator, &str)| original.is_none() || apply(*other) != original;
        Some(family.iter().filter(differs).fold(0, |mask, (other, _)| mask | other.bit()))
    };
    if operator.accepts(None).is_some() {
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
        return Some(operator.differing_in(order));
    }
    macro_rules! floats {
        ($a:ident, $b:ident) => {
            mask(&|other| {
                let results = [(Add, $a + $b), (Sub, $a - $b), (Mul, $a * $b), (Div, $a / $b), (Rem, $a % $b)];
                results.iter().find(|(operator, _)| *operator == other).map(|(_, result)| result.to_bits().into())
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

fn integer(operator: Operator, kind: IntKind, left: i128, right: i128) -> Option<i128> {
    let fits = |value: &i128| kind.range().contains(value);
    let shift = u32::try_from(right).ok().filter(|&by| by < kind.bits());
    let exact = match operator {
        Add => left.checked_add(right),
        Sub => left.checked_sub(right),
        Mul => left.checked_mul(right),
        Div => left.checked_div(right),
        // `MIN % -1` overflows just as `MIN / -1` does.
        Rem => left.checked_div(right).filter(fits).map(|_| left % right),
        And => Some(left & right),
        Or => Some(left | right),
        Xor => Some(left ^ right),
        Shl => shift.filter(|&by| by < 127).and_then(|by| left.checked_mul(1 << by)),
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
                for &(from, symbol) in family {
                    let mask = differing(from, left, right).unwrap();
                    for &(to, other) in family.iter().filter(|(to, _)| *to != from) {
                        let [before, after] = [symbol, other].map(|symbol| on_i8(symbol, a, b));
                        let (same, said_same) = (before.is_some() && before == after, mask & to.bit() == 0);
                        // A shift that loses bits is always taken to differ.
                        assert!(said_same == same || (family == SHIFTS && same), "{a} {symbol}/{other} {b}");
                    }
                }
            }
        }
    }

    #[test]
    fn replacements_are_the_rest_of_the_family() {
        for family in [ARITHMETIC, BITWISE, SHIFTS, COMPARISONS] {
            for &(from, _) in family {
                assert_eq!(from.replacements(), family.iter().filter(|it| it.0 != from).map(|it| it.0.bit()).sum());
            }
        }
    }

    #[test]
    fn floats_differ_by_bits_and_nan_is_unordered() {
        let differs = |from, to, a, b| {
            let [from, to] = [from, to].map(|symbol| Operator::of(symbol).unwrap());
            differing(from, Primitive::F64(a), Primitive::F64(b)).unwrap() & to.bit() != 0
        };
        assert!(differs("+", "-", -0.0, 0.0));
        assert!(!differs("+=", "-=", 1.0, 0.0));
        assert!(!differs("<", ">=", f64::NAN, 1.0));
        assert!(differs("==", "!=", f64::NAN, 1.0));
    }
}
