//! Templates with nothing to fit: a fixed test on one or two values.

use crate::invariant::{Claim, Scalar};
use crate::{invariant::samples::Samples, invariant::table::Column};
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

#[derive(Debug)]
pub struct Property {
    /// The Rust expression, with `$0` and `$1` for the terms, and `$*1` for one as an
    /// operand. It is also the property's identity.
    pub rust: &'static str,
    /// Daikon's text, if Daikon has it on by default.
    pub daikon: Option<&'static str>,
    /// Whether it makes sense for these columns.
    pub fits: fn(&[&Column]) -> bool,
    pub holds: fn(&[&Scalar]) -> bool,
    /// Whether samples that all have it are too many and varied for chance. Daikon asks for one.
    pub weigh: Weigh,
    pub implied_by: &'static [&'static Property],
}

#[derive(Clone, Copy, Debug)]
pub enum Weigh {
    One(fn(Samples<1>) -> bool),
    Two(fn(Samples<2>) -> bool),
}

impl Property {
    pub fn guess<const N: usize>(&'static self, samples: Samples<N>, weigh: fn(Samples<N>) -> bool) -> Option<Claim> {
        let is_found = (self.fits)(&samples.columns)
            && samples.values().all(|values| (self.holds)(&values))
            && samples.justified(|| self.daikon.is_some() && samples.has_distinct(1), || weigh(samples));
        is_found.then(|| Claim::Has(self, samples.terms().into()))
    }
}

impl PartialEq for Property {
    fn eq(&self, other: &Self) -> bool {
        self.rust == other.rust
    }
}

impl Eq for Property {}

impl PartialOrd for Property {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Property {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rust.cmp(other.rust)
    }
}

impl Hash for Property {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.rust.hash(state);
    }
}
