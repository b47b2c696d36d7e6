//! Tries each binding of a template's variables to a log's propositions.

use super::check::{Checker, Verdict};
use super::formula::Formula;
use super::log::Log;
use rayon::prelude::*;

/// Bindings times events.
const MAX_WORK: f64 = 2e10;
const MAX_BINDINGS: f64 = 5e6;

/// Both are inclusive, and apply to the sums over all traces.
#[derive(Clone, Copy)]
pub struct Thresholds {
    /// The least support.
    pub support: u64,
    /// The least confidence, from 0 to 1.
    pub confidence: f32,
}

/// A formula with its variables bound.
#[derive(Clone, Debug)]
pub struct Rule {
    /// For each of the formula's atoms, a proposition.
    pub binding: Vec<usize>,
    /// The places where it could have failed, and did not.
    pub support: u64,
    /// The places where it could have failed.
    pub potential: u64,
    /// Their ratio.
    pub confidence: f32,
    /// The traces that give it any support.
    pub traces: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("it has {0:.0} bindings to try, which is too many for this log; put a \"constant\" in place of a variable")]
pub struct TooManyBindings(f64);

impl Log {
    /// `choices` gives the propositions that each atom may stand for. No two stand for the same.
    pub fn mine(
        &self,
        formula: &Formula,
        choices: &[Vec<usize>],
        thresholds: Thresholds,
    ) -> Result<Vec<Rule>, TooManyBindings> {
        let bindings: f64 = choices.iter().map(|choices| choices.len() as f64).product();
        if bindings > MAX_BINDINGS
            || bindings * self.traces.iter().map(|trace| trace.events as f64).sum::<f64>() > MAX_WORK
        {
            return Err(TooManyBindings(bindings));
        }
        let binding = |mut number: usize| {
            let mut binding = vec![0; choices.len()];
            for (bound, choices) in binding.iter_mut().zip(choices).rev() {
                (*bound, number) = (choices[number % choices.len()], number / choices.len());
            }
            (1..binding.len()).all(|index| !binding[..index].contains(&binding[index])).then_some(binding)
        };
        let checker = Checker::new(formula);
        let numbers = (0..bindings as usize).into_par_iter();
        Ok(numbers.filter_map(|number| self.judge(&checker, binding(number)?, thresholds)).collect())
    }

    fn judge(&self, checker: &Checker, binding: Vec<usize>, thresholds: Thresholds) -> Option<Rule> {
        let (mut total, mut traces) = (Verdict::VACUOUS, 0);
        for trace in &self.traces {
            let columns: Vec<_> = binding.iter().map(|&proposition| trace.column(proposition)).collect();
            let verdict = checker.check(trace.events, |atom, event| columns[atom][event]);
            if !verdict.holds && thresholds.confidence >= 1.0 {
                return None;
            }
            (total, traces) = (total + verdict, traces + usize::from(verdict.support > 0));
        }
        let Verdict { support, potential, .. } = total;
        let is_enough = support >= thresholds.support && total.confidence() >= thresholds.confidence;
        is_enough.then(|| Rule { binding, support, potential, confidence: total.confidence(), traces })
    }
}
