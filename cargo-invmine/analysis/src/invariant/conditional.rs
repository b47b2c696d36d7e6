//! Turns clusters of calls into implications (Pol, algorithm 2).
//!
//! A cluster is never used as a condition itself, because it overfits. It only suggests a
//! predicate on the values, and the calls are then split by that predicate.

use super::claim::Claim;
use super::infer::infer;
use super::predicates::{self, Predicate};
use super::table::Table;
use super::templates::{CHANCE, ENOUGH};
use crate::cluster::{self, Clusters, Distance};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A reader can follow a function's few cases, and no more.
const MAX_K: usize = 5;
pub(super) const MAX_VARIANTS: usize = 12;
const CONCLUSIONS_PER_PREMISE: usize = 5;
/// How well a predicate must match a cluster, as a Matthews correlation.
const MIN_CORRELATION: f64 = 0.6;

/// The implications of a function's exit, and the clusters that they came from.
///
/// Every conclusion is validated on calls that it was not learned from, so the best `k` is the
/// one whose conclusions tell the most; of equals, the smallest.
pub fn implications(table: &Table, unconditional: &[Claim], seed: u64) -> (Vec<Claim>, Clusters) {
    let is_common = |predicate: &Predicate| predicate.rows().len() >= ENOUGH;
    let (of_result, mut of_inputs): (Vec<_>, Vec<_>) =
        predicates::all(table).into_iter().filter(is_common).partition(|predicate| predicate.claim.mentions_output());
    if of_result.is_empty() && of_inputs.is_empty() {
        return (Vec::new(), Clusters::of(table, 1, &[], Vec::new()));
    }
    let thresholds = of_result.iter().flat_map(|variant| predicates::thresholds(table, |row| Some(variant.truth[row])));
    of_inputs.extend(thresholds.filter(is_common));
    // Variants are clusters that need no search.
    let mut given = premises(of_result.iter().map(|variant| variant.truth.clone()), &of_inputs);
    given.extend(of_inputs.iter().filter(|predicate| predicate.is_variant()).take(MAX_VARIANTS).chain(&of_result));

    let mut cases = Cases { table, unconditional, conclusions: BTreeMap::new() };
    let mut best = (cases.implications(&given), 1, Vec::new());
    let points = cluster::points(table);
    let search = cluster::Search::new(&points, Distance::Naive, seed);
    for k in 2..=MAX_K {
        let medoids = search.medoids(k);
        let labels: Vec<usize> = points.iter().map(|point| Distance::Naive.nearest(point, &medoids)).collect();
        let clusters = (0..k).map(|wanted| labels.iter().map(|&label| label == wanted).collect());
        let found = cases.implications(&[&given[..], &premises(clusters, &of_inputs)].concat());
        let worth = |claims: &[Claim]| claims.iter().map(|claim| claim.interest().max(1)).sum::<i32>();
        if worth(&found) > worth(&best.0) {
            best = (found, k, labels);
        }
    }
    (best.0, Clusters::of(table, best.1, &best.2, super::cluster_names::of(table, best.1, &best.2)))
}

/// For each cluster, the predicate that best matches it. Algorithm 2 sets a cluster against the
/// rest, so each brings its opposite.
fn premises(clusters: impl Iterator<Item = Vec<bool>>, candidates: &[Predicate]) -> Vec<&Predicate> {
    let matching = clusters.filter_map(|members| {
        let scores = candidates.iter().map(|predicate| (correlation(&members, &predicate.truth), predicate));
        scores.rev().max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score >= MIN_CORRELATION)
    });
    let opposite =
        |of: &Predicate| candidates.iter().find(|other| other.truth.iter().zip(&of.truth).all(|(a, b)| a != b));
    matching.flat_map(|(_, predicate)| [Some(predicate), opposite(predicate)]).flatten().collect()
}

struct Cases<'a> {
    table: &'a Table,
    unconditional: &'a [Claim],
    /// By premise.
    conclusions: BTreeMap<Claim, Vec<Claim>>,
}

impl Cases<'_> {
    fn implications(&mut self, premises: &[&Predicate]) -> Vec<Claim> {
        let mut found = Vec::new();
        for (index, premise) in premises.iter().enumerate() {
            if premises[..index].iter().all(|earlier| earlier.truth != premise.truth) {
                let support = premise.rows().len();
                found.extend(
                    self.under(premise).into_iter().map(|conclusion| (conclusion, Reverse(support), &premise.claim)),
                );
            }
        }
        // Each conclusion is stated once, under the premise that covers the most calls.
        found.sort_by_key(|(conclusion, support, premise)| (conclusion.clone(), *support, premise.mentions_output()));
        found.dedup_by(|a, b| a.0 == b.0);
        found.into_iter().map(|(conclusion, _, premise)| premise.clone().implies(conclusion)).collect()
    }

    fn under(&mut self, predicate: &Predicate) -> Vec<Claim> {
        let (premise, rows) = (&predicate.claim, predicate.rows());
        let mine = || {
            let mut conclusions = infer(self.table, &rows).claims;
            conclusions.retain(|conclusion| {
                (premise.mentions_output() || conclusion.mentions_output())
                    && !conclusion.terms().iter().all(|term| premise.terms().contains(term))
                    && !self.unconditional.contains(conclusion)
                    && owes_to_premise(self.table, conclusion, rows.len())
            });
            conclusions.sort_by_key(|conclusion| Reverse((conclusion.mentions_output(), conclusion.interest())));
            conclusions.truncate(CONCLUSIONS_PER_PREMISE);
            conclusions
        };
        self.conclusions.entry(premise.clone()).or_insert_with(mine).clone()
    }
}

/// Whether the conclusion would hardly hold on so many calls picked at random.
fn owes_to_premise(table: &Table, conclusion: &Claim, support: usize) -> bool {
    let truth: Vec<bool> = table.truth(conclusion).into_iter().flatten().collect();
    let share = truth.iter().filter(|&&holds| holds).count() as f64 / truth.len() as f64;
    let needs_premise = conclusion.terms().iter().any(|term| term.is_optional()) && truth.len() == support;
    needs_premise || share.powi(support as i32) < CHANCE
}

pub(super) fn correlation(a: &[bool], b: &[bool]) -> f64 {
    let mut counts = [0u32; 4];
    for (&a, &b) in a.iter().zip(b) {
        counts[usize::from(a) * 2 + usize::from(b)] += 1;
    }
    let [neither, only_b, only_a, both] = counts.map(f64::from);
    let spread = ((both + only_a) * (both + only_b) * (neither + only_a) * (neither + only_b)).sqrt();
    (both * neither - only_a * only_b) / spread.max(1.0)
}
