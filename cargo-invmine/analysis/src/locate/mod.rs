//! Ranks the places where a fault may be.
//!
//! Each kind of evidence gives every block a value. They are scaled so that the best block of each
//! has 1, and then added. A kind that seldom points far from the fault counts in full; one that a mere symptom also
//! gives counts less.

pub mod bayes;
pub mod mutants;

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The one weight that is fitted to real bugs.
const SYMPTOM: f64 = 0.5;

/// A kind of evidence against a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// The Ochiai coefficient of the block, or of an outcome of a condition in it.
    Spectrum,
    /// Its mutants change or repair the failing tests, and few others.
    Mutants,
    /// In training, its mutants failed in the same way.
    Training,
    /// It was edited lately.
    Changes,
    /// Naive Bayes predicts it from the failure.
    Bayes,
    /// It is on the stack.
    Backtrace,
    /// Only failing tests break an invariant of its function.
    Invariants,
    /// Only failing tests make its call after another, or make it last.
    CallOrder,
    /// The logarithm of its function's length, since faults come with code.
    Size,
    /// The test passes if one evaluation of a condition in it goes the other way.
    Flips,
    /// A near variant of the test passes, and does not do this.
    Neighbours,
    /// Its function is the first to give the wrong value.
    Origin,
}

impl Source {
    fn weight(self) -> f64 {
        match self {
            Self::Spectrum | Self::Mutants | Self::Training | Self::Changes | Self::Backtrace => 1.0,
            _ => SYMPTOM,
        }
    }

    /// A mutant, branch or variant that alone explains the failure weighs 1. Weak evidence is not scaled up to that.
    fn least_scale(self) -> f64 {
        match self {
            Self::Training | Self::Flips | Self::Neighbours => 1.0,
            // A repair seldom comes alone.
            Self::Mutants => 0.5,
            _ => 0.0,
        }
    }
}

/// What each source says of one block.
pub type Evidence = BTreeMap<Source, f64>;

/// From 0 to 1: how well "runs this" predicts "fails".
pub fn ochiai(failing: f64, passing: f64, all_failing: usize) -> f64 {
    if failing == 0.0 { 0.0 } else { failing / (all_failing as f64 * (failing + passing)).sqrt() }
}

/// A score from 0 to 1 for each block.
pub fn combine(blocks: &[Evidence]) -> Vec<f64> {
    let mut best = Evidence::new();
    for (&source, &value) in blocks.iter().flatten().filter(|(_, value)| **value > 0.0) {
        let best = best.entry(source).or_insert(source.least_scale());
        *best = best.max(value);
    }
    let total: f64 = best.keys().map(|source| source.weight()).sum();
    let score = |evidence: &Evidence| {
        let share =
            |(source, best): (&Source, &f64)| source.weight() * evidence.get(source).unwrap_or(&0.0) / best / total;
        best.iter().map(share).sum::<f64>().abs()
    };
    blocks.iter().map(score).collect()
}

/// Groups failing tests by cause. `suspects` gives each test's own likeliest places, best first.
/// Two tests share a cause if the best place of one is among those of the other.
pub fn causes(suspects: &[Vec<impl PartialEq>]) -> Vec<Vec<usize>> {
    let is_akin = |a: usize, b: usize| suspects[a].first().is_none_or(|best| suspects[b].contains(best));
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for test in 0..suspects.len() {
        let akin =
            groups.extract_if(.., |group| group.iter().any(|&other| is_akin(test, other) || is_akin(other, test)));
        let mut merged: Vec<usize> = akin.flatten().chain([test]).collect();
        merged.sort_unstable();
        groups.push(merged);
    }
    groups.sort_by_key(|group| (std::cmp::Reverse(group.len()), group[0]));
    groups
}

#[test]
fn sources_are_scaled_before_they_are_added() {
    let first = Evidence::from([(Source::Spectrum, 0.2)]);
    let second = Evidence::from([(Source::Spectrum, 0.1), (Source::Bayes, 9.0), (Source::Size, 3.0)]);
    assert_eq!(combine(&[first, second]), [0.5, 0.25 + 0.25 + 0.25]);
    assert_eq!([ochiai(2.0, 0.0, 2), ochiai(2.0, 6.0, 2), ochiai(0.0, 3.0, 2)], [1.0, 0.5, 0.0]);
}

#[test]
fn tests_with_no_likely_place_in_common_have_separate_causes() {
    assert_eq!(causes(&[vec![1, 9], vec![2, 9], vec![3, 1]]), [vec![0, 2], vec![1]]);
}
