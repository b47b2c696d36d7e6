//! Weighs mutants by how closely their effect on the tests matches the fault's.

use super::ochiai;

/// How a mutant bears on one failing test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// It makes the test pass; in training, it failed the test with the very same message.
    Exact,
    /// The same assertion fails, with its two sides closer together.
    Closer,
    /// The test fails at the same place.
    SamePlace,
    /// The test fails in another place.
    Elsewhere,
}

impl Likeness {
    /// 0 for the most telling.
    pub fn rank(self) -> usize {
        [Self::Exact, Self::Closer, Self::SamePlace, Self::Elsewhere].iter().take_while(|&&it| it != self).count()
    }
}

/// What one mutant does to the tests.
#[derive(Clone, Debug)]
pub struct Effect<Block> {
    /// Where the mutant is.
    pub block: Block,
    /// The failing tests that it bears on.
    pub failing: Vec<(usize, Likeness)>,
    /// How many passing tests it breaks, which may be an estimate.
    pub broken: f64,
}

/// A weight for each mutant, given the failing tests of one cause.
///
/// It is the squared Ochiai coefficient of the tests that the mutant affects, divided by the number
/// of mutants that are at least as alike. So a rare likeness counts for much and a common one for
/// little, with no constant to choose.
pub fn weights<Block>(effects: &[Effect<Block>], cause: &[usize]) -> Vec<f64> {
    let of_cause = |effect: &Effect<Block>| {
        effect.failing.iter().filter(|(test, _)| cause.contains(test)).map(|it| it.1.rank()).collect::<Vec<_>>()
    };
    let mut ranked: Vec<usize> = effects.iter().filter_map(|effect| of_cause(effect).into_iter().min()).collect();
    ranked.sort();
    let weight = |effect: &Effect<Block>| {
        let own = of_cause(effect);
        let rarity = own.iter().map(|rank| 1.0 / ranked.partition_point(|other| other <= rank) as f64).sum::<f64>();
        ochiai(own.len() as f64, effect.broken, cause.len()).powi(2) * rarity / own.len().max(1) as f64
    };
    effects.iter().map(weight).collect()
}

#[test]
fn one_clean_repair_outweighs_many_mutants_that_only_disturb() {
    let effect = |likeness, broken| Effect { block: 0, failing: vec![(0, likeness)], broken };
    let effects = [vec![effect(Likeness::Exact, 0.0)], vec![effect(Likeness::SamePlace, 1.0); 49]].concat();
    let weights = weights(&effects, &[0]);
    assert_eq!(weights[0], 1.0);
    assert!((weights[1..].iter().sum::<f64>() - 0.49).abs() < 1e-9);
}
