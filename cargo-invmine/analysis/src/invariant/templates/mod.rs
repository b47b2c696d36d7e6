//! The forms that an invariant can take. A template guesses a claim from the samples, and
//! gives it only if they all agree and chance does not explain that.

mod bound;
mod equal;
mod linear;
mod non_zero;
mod one_of;
mod order;

use super::claim::Claim;
use super::table::Samples;

/// A fair coin lands one way this often in a row less than once in a hundred tries.
pub const ENOUGH: usize = 7;

pub type Template<const N: usize> = fn(Samples<N>) -> Option<Claim>;

/// Each fixes `y`, the first column, given `x`. Nothing else is then said of `y`.
pub const DEFINING: &[Template<2>] = &[equal::guess, linear::guess];
/// Lists a term's values, which leaves nothing for [`UNARY`] to add.
pub const ENUMERATING: Template<1> = one_of::guess;
pub const UNARY: &[Template<1>] = &[bound::lower, bound::upper, non_zero::guess];
pub const BINARY: &[Template<2>] = &[order::guess];
