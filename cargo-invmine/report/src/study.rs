//! The table of Pol's figures 14 and 15.

use super::text::count;
use invmine_analysis::cluster::Distance;
use invmine_analysis::study::{Outcome, Setting};
use invmine_engine::study::Studied;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct StudyTable {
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
    /// `unclustered` invariants are found with k = 1.
    fn new(setting: Option<Setting>, outcome: &Outcome, unclustered: usize) -> Self {
        let (algorithm, distance) = match setting.map(|setting| setting.distance) {
            None => ("invmine", "naive"),
            Some(None) => ("random split", "-"),
            Some(Some(Distance::Naive)) => ("k-medoids", "naive"),
            Some(Some(Distance::SemiNaive)) => ("k-medoids", "semi-naive"),
            Some(Some(Distance::Sum)) => ("k-medoids", "sum"),
        };
        let (Outcome { invariants, implications, .. }, false_positives) = (outcome, outcome.false_positives());
        let added = if setting.is_some() { *invariants as i64 - unclustered as i64 } else { *implications as i64 };
        Self {
            algorithm: algorithm.into(),
            k: setting.map(|setting| setting.k),
            distance: distance.into(),
            detected: outcome.detected() as f64 * 100.0 / outcome.broken_by_mutants.len().max(1) as f64,
            invariants: *invariants,
            invariants_added: added,
            false_positives,
            implications: *implications,
            quality: Some(if added == 0 { 0.0 } else { added as f64 / false_positives }).filter(|it| it.is_finite()),
        }
    }
}

impl StudyTable {
    pub fn new(outcomes: &[Studied], runs: usize, unchanged_runs: usize, false_kills: usize) -> Self {
        let (_, first) = &outcomes[0];
        let rows = outcomes.iter().map(|(setting, outcome)| Row::new(*setting, outcome, first.invariants)).collect();
        Self { runs, mutants: first.broken_by_mutants.len(), rows, unchanged_runs, false_kills }
    }

    pub fn text(&self) -> String {
        let mut text =
            "Algorithm        k  Distance    Detected   Added  False positives  Implications  Quality\n".to_owned();
        for row @ Row { algorithm, distance, detected, invariants_added, false_positives, implications, .. } in
            &self.rows
        {
            let k = row.k.map_or("auto".into(), |k| k.to_string());
            let quality = row.quality.map_or("∞".into(), |quality| format!("{quality:.2}"));
            text += &format!("{algorithm:<12}  {k:>4}  {distance:<10}  {detected:>7.1}%  {invariants_added:>6}  ");
            text += &format!("{false_positives:>15.1}  {implications:>12}  {quality:>7}\n");
        }
        let (runs, mutants) = (count(self.runs, "run"), count(self.mutants, "mutant"));
        let (further, wrong) = (count(self.unchanged_runs, "further run"), self.false_kills);
        text += &format!("\nFrom {runs} of the correct program and {mutants}.\n");
        text + &format!("Of {further} with no change, invmine calls {wrong} a statistical kill.\n")
    }
}
