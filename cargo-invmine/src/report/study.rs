//! The table of Pol's figures 14 and 15.

use super::progress::count;
use invmine_analysis::study::Outcome;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Study {
    /// Logs of the correct program, and of mutants that may change its behaviour.
    pub runs: usize,
    pub mutants: usize,
    pub rows: Vec<Row>,
    /// Further runs with no mutant, and how many invmine would call a statistical kill.
    pub unchanged_runs: usize,
    pub false_kills: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    pub algorithm: String,
    /// `None` where it is chosen for each function.
    pub k: Option<usize>,
    pub distance: String,
    /// A percentage of the mutants.
    pub detected: f64,
    pub invariants: usize,
    pub invariants_added: i64,
    pub false_positives: f64,
    pub implications: usize,
    /// `None` where invariants are added and there is no false positive to divide by.
    pub quality: Option<f64>,
}

impl Row {
    pub fn new(algorithm: &str, k: Option<usize>, distance: &str, outcome: &Outcome, invariants_added: i64) -> Self {
        let false_positives = outcome.false_positives();
        let quality = if invariants_added == 0 { 0.0 } else { invariants_added as f64 / false_positives };
        Self {
            algorithm: algorithm.into(),
            k,
            distance: distance.into(),
            detected: outcome.detected() as f64 * 100.0 / outcome.broken_by_mutants.len().max(1) as f64,
            invariants: outcome.invariants,
            invariants_added,
            false_positives,
            implications: outcome.implications,
            quality: quality.is_finite().then_some(quality),
        }
    }
}

impl Study {
    pub fn text(&self) -> String {
        let line = |[algorithm, k, distance, detected, added, wrong, implications, quality]: [&str; 8]| {
            format!(
                "{algorithm:<12}  {k:>4}  {distance:<10}  {detected:>8}  {added:>6}  {wrong:>15}  {implications:>12}  {quality:>7}\n"
            )
        };
        let mut text =
            line(["Algorithm", "k", "Distance", "Detected", "Added", "False positives", "Implications", "Quality"]);
        for row in &self.rows {
            text += &line([
                &row.algorithm,
                &row.k.map_or("auto".into(), |k| k.to_string()),
                &row.distance,
                &format!("{:.1}%", row.detected),
                &row.invariants_added.to_string(),
                &format!("{:.1}", row.false_positives),
                &row.implications.to_string(),
                &row.quality.map_or("∞".into(), |quality| format!("{quality:.2}")),
            ]);
        }
        text += &format!(
            "\nFrom {} of the correct program and {}.\n",
            count(self.runs, "run"),
            count(self.mutants, "mutant")
        );
        text + &format!(
            "Of {} with no change, invmine calls {} a statistical kill.\n",
            count(self.unchanged_runs, "further run"),
            self.false_kills
        )
    }
}
