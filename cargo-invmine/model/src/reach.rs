//! What a run of a test saw of the code.

use super::{BlockId, SiteId};
use invmine_runtime::switch::{operator::Operator, slot::SiteRecord, slot::variable_bits};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// What was seen at one site.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SiteView {
    /// [`Self::COUNTLESS`] if there were too many to count.
    pub hits: u64,
    /// The [`Operator::bit`] of each that would have given another value.
    pub differing: u64,
    /// Whether its operands were no primitives, so that `differing` says nothing.
    pub is_opaque: bool,
    pub was_true: bool,
    pub was_false: bool,
    /// A hash of the values that it gave.
    pub digest: Option<u64>,
    /// The least and greatest value of each operand, as the bits of an `f64`.
    pub ranges: Option<[[u64; 2]; 2]>,
}

impl SiteView {
    pub const COUNTLESS: u64 = u64::MAX;

    /// Whether every evaluation was watched.
    pub fn is_complete(&self) -> bool {
        self.hits <= SiteRecord::WATCHED_HITS
    }

    /// For a run with no mutant: whether it is known that the operator would always have given the same value.
    pub fn agrees_with(&self, operator: Operator) -> bool {
        self.hits <= SiteRecord::COMPARED_HITS && !self.differs_with(operator)
    }

    pub fn differs_with(&self, operator: Operator) -> bool {
        self.differing & operator.bit() != 0
    }

    /// Adds another run's view, to cover all that either saw.
    pub fn widen(&mut self, other: &Self) {
        self.hits = self.hits.max(other.hits);
        self.differing |= other.differing;
        self.is_opaque |= other.is_opaque;
        self.was_true |= other.was_true;
        self.was_false |= other.was_false;
        let span = |a: [u64; 2], b: [u64; 2]| {
            let [a, b] = [a, b].map(|range| range.map(f64::from_bits));
            [a[0].min(b[0]), a[1].max(b[1])].map(f64::to_bits)
        };
        self.ranges = match (self.ranges, other.ranges) {
            (Some(a), Some(b)) => Some([span(a[0], b[0]), span(a[1], b[1])]),
            (a, b) => a.or(b),
        };
    }
}

pub type Blocks = BTreeSet<BlockId>;

/// The variables that were read, as the bits of a Bloom filter.
pub type Variables = BTreeSet<u16>;

pub fn was_read(variables: &Variables, name: &[u8]) -> bool {
    variable_bits(name).iter().all(|bit| variables.contains(bit))
}

/// The code that was run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reach {
    pub sites: BTreeMap<SiteId, SiteView>,
    pub blocks: Blocks,
    pub variables: Variables,
}

impl Reach {
    pub fn widen(&mut self, other: &Self) {
        self.blocks.extend(&other.blocks);
        self.variables.extend(&other.variables);
        for (&site, view) in &other.sites {
            self.sites.entry(site).or_default().widen(view);
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let key = |(site, view): (&SiteId, &SiteView)| (*site, view.hits, view.differing, view.digest);
        self.blocks == other.blocks && self.sites.iter().map(key).eq(other.sites.iter().map(key))
    }
}
