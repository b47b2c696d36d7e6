//! Ranks the places where a fault may be, from which tests reach them and what they break.

/// What the tests showed about one block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    /// Failing tests that ran it.
    pub failing: usize,
    /// Passing tests that ran it.
    pub passing: usize,
    /// Failing tests that broke an invariant of its function, which every passing test kept.
    pub breaking: usize,
}

/// A broken invariant may be a mere symptom, so it separates blocks that coverage rates alike
/// and cannot outweigh it.
const INVARIANT_WEIGHT: f64 = 0.2;

impl Evidence {
    /// From 0 to 1: the Ochiai coefficient, raised by broken invariants.
    pub fn score(self, all_failing: usize) -> f64 {
        if self.failing == 0 {
            return 0.0;
        }
        let ochiai = self.failing as f64 / ((all_failing * (self.failing + self.passing)) as f64).sqrt();
        let breaking = self.breaking.min(self.failing) as f64 / self.failing as f64;
        ochiai * (1.0 - INVARIANT_WEIGHT + INVARIANT_WEIGHT * breaking)
    }
}

#[test]
fn blocks_that_only_failing_tests_reach_come_first() {
    let score = |failing, passing, breaking| Evidence { failing, passing, breaking }.score(2);
    assert_eq!([score(2, 0, 2), score(2, 0, 0), score(2, 6, 0), score(0, 3, 0)], [1.0, 0.8, 0.4, 0.0]);
}
