//! Hulette's Naive Bayes: from the details of a failure to the block of the fault.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

/// The frames that count, from the innermost.
pub const FRAMES: usize = 3;
/// The test, the kind of panic, its place, and the frames.
pub const FEATURES: usize = 3 + FRAMES;

/// How one test failed. Nothing in it names a line of the project's code but from its function's first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    /// The test that failed.
    pub test: String,
    /// Such as "attempt to add with overflow", or "hang".
    pub kind: String,
    /// Where it panicked, such as `Queue::push+3`.
    pub place: String,
    /// The project's functions that were running, innermost first. `None` if that is not known.
    pub frames: Option<Vec<String>>,
}

impl Failure {
    /// `None` for what is not known, and "NA" for a frame that the stack is too short to have.
    pub fn features(&self) -> [Option<&str>; FEATURES] {
        std::array::from_fn(|index| match [&self.test, &self.kind, &self.place].get(index) {
            Some(text) => Some(text.as_str()).filter(|text| !text.is_empty()),
            None => Some(self.frames.as_ref()?.get(index - 3).map_or("NA", String::as_str)),
        })
    }
}

/// Counts of each feature's values, for each label.
pub struct Classifier<'a, Label> {
    failures: BTreeMap<Label, f64>,
    counts: HashMap<(Label, usize, &'a str), f64>,
    values: [HashSet<&'a str>; FEATURES],
}

impl<'a, Label: Copy + Ord + Hash> Classifier<'a, Label> {
    /// Counts failures, each labelled with the block of the mutant that caused it.
    pub fn learn(examples: impl Iterator<Item = (Label, &'a Failure)>) -> Self {
        let mut all = Self { failures: BTreeMap::new(), counts: HashMap::new(), values: Default::default() };
        for (label, failure) in examples {
            *all.failures.entry(label).or_default() += 1.0;
            for (value, feature) in failure.features().into_iter().zip(0..).filter_map(|(it, at)| Some((it?, at))) {
                *all.counts.entry((label, feature, value)).or_default() += 1.0;
                all.values[feature].insert(value);
            }
        }
        all
    }

    /// The probability of each label, with Laplace's smoothing. A value never seen says nothing,
    /// and a failure with no value seen gives no label.
    pub fn predict(&self, failure: &Failure) -> BTreeMap<Label, f64> {
        let features = failure.features().into_iter().enumerate();
        let known: Vec<(usize, &str)> =
            features.filter_map(|(index, value)| Some((index, *self.values[index].get(value?)?))).collect();
        let joint = |(&label, &total): (&Label, &f64)| {
            let likelihood = |&(feature, value): &(usize, &str)| {
                (self.counts.get(&(label, feature, value)).unwrap_or(&0.0) + 1.0)
                    / (total + self.values[feature].len() as f64)
            };
            (label, total * known.iter().map(likelihood).product::<f64>())
        };
        let joint: BTreeMap<Label, f64> = self.failures.iter().filter(|_| !known.is_empty()).map(joint).collect();
        let sum: f64 = joint.values().sum();
        joint.into_iter().map(|(label, value)| (label, value / sum)).collect()
    }
}

#[test]
fn the_posterior_is_that_of_a_calculation_by_hand() {
    let failure = |test: &str, kind: &str| Failure { test: test.into(), kind: kind.into(), ..Failure::default() };
    let examples = [(0, failure("a", "x")), (0, failure("a", "y")), (0, failure("b", "y")), (1, failure("b", "x"))];
    let classifier = Classifier::learn(examples.iter().map(|(label, failure)| (*label, failure)));
    // 3 * 2/5 * 2/5 against 1 * 2/3 * 2/3.
    assert!((classifier.predict(&failure("b", "x"))[&0] - 0.48 / (0.48 + 4.0 / 9.0)).abs() < 1e-12);
    assert!(classifier.predict(&failure("new", "new")).is_empty());
}
