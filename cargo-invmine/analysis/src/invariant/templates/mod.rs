//! The forms that an invariant can take. A template guesses a claim from the samples, and
//! gives it only if they all agree and chance does not explain that.
//!
//! A new template is a file here, and a line in one of the lists.

mod bound;
mod distinct;
mod divides;
mod equal;
mod finite;
mod float_line;
mod linear;
mod member;
mod modulus;
mod non_zero;
mod one_of;
mod order;
mod plane;
mod power_of_two;
mod property;
mod sorted;
mod square;
mod subsequence;

use super::claim::Claim;
use super::samples::Samples;
pub use property::{Property, Weigh};

/// A fair coin lands one way this often in a row less than once in a hundred tries.
pub const ENOUGH: usize = 7;
/// A claim is justified if chance would give it less often than this.
pub const CHANCE: f64 = 0.01;
/// The different samples that Daikon asks of most claims.
const VARIED: usize = 5;
/// Any two points lie on a line, so two more must confirm it.
const ON_A_LINE: usize = 4;
/// More different samples than this settle no further doubt.
const WEIGHED: usize = 64;

pub type Template<const N: usize> = fn(Samples<N>) -> Option<Claim>;

pub const EQUAL: Template<2> = equal::guess;
/// Each fixes `y`, the first column, given `x`.
pub const DEFINING: &[Template<2>] = &[linear::guess, float_line::guess, square::guess];
/// Lists a term's values, which leaves nothing for [`UNARY`] to add.
pub const ENUMERATING: Template<1> = one_of::guess;
pub const UNARY: &[Template<1>] = &[bound::lower, bound::upper, non_zero::guess, modulus::guess, sorted::guess];
pub const BINARY: &[Template<2>] = &[order::guess, divides::guess];
pub const TERNARY: &[Template<3>] = &[plane::guess];
pub static PROPERTIES: &[&Property] = &[
    &power_of_two::POWER_OF_TWO,
    &finite::FINITE,
    &distinct::DISTINCT,
    &member::MEMBER,
    &subsequence::REVERSE,
    &subsequence::PREFIX,
    &subsequence::SUFFIX,
    &subsequence::WINDOW,
    &subsequence::TEXT_PREFIX,
    &subsequence::TEXT_SUFFIX,
    &subsequence::SUBSTRING,
];
