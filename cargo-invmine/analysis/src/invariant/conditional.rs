//! Turns clusters of calls into implications (Pol, algorithm 2).
//!
//! A cluster is never used as a condition itself, because it overfits. It only suggests a
//! predicate on the values, and the calls are then split by that predicate.

use super::claim::{Claim, Relation};
use super::infer::infer;
use super::table::{Column, Table};
use super::templates::ENOUGH;
use super::term::{Kind, Scalar};
use crate::cluster;
use std::cmp::Reverse;

const CLUSTER_COUNTS: [usize; 3] = [2, 3, 4];
const MAX_PREMISES: usize = 10;
const CONCLUSIONS_PER_PREMISE: usize = 4;
/// How well a predicate must match a cluster, as a Matthews correlation.
const MIN_CORRELATION: f64 = 0.6;

#[derive(Clone)]
struct Predicate {
    claim: Claim,
    truth: Vec<bool>,
}

/// The implications of a function's exit, beyond the `unconditional` claims.
pub fn implications(table: &Table, unconditional: &[Claim], seed: u64) -> Vec<Claim> {
    let mut found: Vec<(usize, Claim, Claim)> = Vec::new();
    for Predicate { claim: premise, truth } in premises(table, seed) {
        let rows: Vec<usize> = (0..truth.len()).filter(|&row| truth[row]).collect();
        let mut conclusions = infer(table, &rows);
        conclusions.retain(|conclusion| {
            (premise.mentions_output() || conclusion.mentions_output())
                && !conclusion.terms().iter().all(|term| premise.terms().contains(term))
                && !unconditional.contains(conclusion)
                && owes_to_premise(table, conclusion, rows.len())
        });
        conclusions.sort_by_key(|conclusion| Reverse((conclusion.mentions_output(), conclusion.interest())));
        conclusions.truncate(CONCLUSIONS_PER_PREMISE);
        found.extend(conclusions.into_iter().map(|conclusion| (rows.len(), premise.clone(), conclusion)));
    }
    // Each conclusion is stated once, under the premise that covers the most calls.
    found.sort_by_key(|(support, premise, conclusion)| {
        (conclusion.clone(), Reverse(*support), premise.mentions_output())
    });
    found.dedup_by(|a, b| a.2 == b.2);
    found.into_iter().map(|(_, premise, conclusion)| Claim::Implies(premise.into(), conclusion.into())).collect()
}

/// Whether the conclusion would hardly hold on so many calls picked at random.
fn owes_to_premise(table: &Table, conclusion: &Claim, support: usize) -> bool {
    let truth: Vec<bool> = table.truth(conclusion).into_iter().flatten().collect();
    let share = truth.iter().filter(|&&holds| holds).count() as f64 / truth.len() as f64;
    let needs_premise = conclusion.terms().iter().any(|term| term.is_optional()) && truth.len() == support;
    needs_premise || share.powi(support as i32) < 0.01
}

fn premises(table: &Table, seed: u64) -> Vec<Predicate> {
    let (of_result, of_inputs): (Vec<_>, Vec<_>) =
        predicates(table).into_iter().partition(|p| p.claim.mentions_output());
    if of_result.is_empty() && of_inputs.is_empty() {
        return Vec::new();
    }
    // The result's variants are clusters that need no search.
    let mut clusters: Vec<Vec<bool>> = of_result.iter().map(|predicate| predicate.truth.clone()).collect();
    let points: Vec<Vec<Option<&Scalar>>> = table
        .all_rows()
        .iter()
        .map(|&row| table.columns.iter().map(|column| column.values[row].as_ref()).collect())
        .collect();
    for labels in cluster::k_medoids(&points, &CLUSTER_COUNTS, |a, b| cluster::naive_distance(a, b), seed) {
        let count = labels.iter().max().map_or(0, |last| last + 1);
        clusters.extend((0..count).map(|wanted| labels.iter().map(|&label| label == wanted).collect()));
    }
    let mut scored: Vec<(f64, &Predicate)> = Vec::new();
    for members in &clusters {
        let scores = of_inputs.iter().map(|predicate| (correlation(members, &predicate.truth), predicate));
        scored.extend(scores.rev().max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score >= MIN_CORRELATION));
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));

    // Algorithm 2 sets a cluster against the rest, so each predicate brings its opposite.
    let opposite =
        |of: &Predicate| of_inputs.iter().find(|other| other.truth.iter().zip(&of.truth).all(|(a, b)| a != b));
    let mut chosen: Vec<Predicate> = Vec::new();
    for predicate in
        scored.iter().flat_map(|&(_, predicate)| [Some(predicate), opposite(predicate)]).flatten().chain(&of_result)
    {
        let has_room = chosen.len() < MAX_PREMISES || predicate.claim.mentions_output();
        if has_room && chosen.iter().all(|known| known.truth != predicate.truth) {
            chosen.push(predicate.clone());
        }
    }
    chosen
}

/// The simple predicates that split the calls, simplest first.
fn predicates(table: &Table) -> Vec<Predicate> {
    let rows = table.all_rows();
    let complete = |column: &&Column| column.values.iter().all(Option::is_some);
    let (inputs, outputs): (Vec<&Column>, Vec<&Column>) =
        table.columns.iter().filter(complete).partition(|c| !c.term.is_output);
    let results = outputs.into_iter().filter(|column| column.term.root.name == "result" && column.term.path.is_empty());
    let mut claims = Vec::new();
    for column in inputs.iter().copied().chain(results) {
        let term = || column.term.clone();
        match column.kind {
            Kind::Bool | Kind::Enum(_) => {
                let values = table.samples([column], &rows).distinct(8);
                claims.extend(values.into_iter().map(|[value]| Claim::OneOf(term(), vec![value.clone()])));
            }
            Kind::Int(_) if !column.term.is_output => {
                claims.push(Claim::OneOf(term(), vec![Scalar::Int(0)]));
                let relations =
                    [Relation::Greater, Relation::Less, Relation::AtLeast, Relation::AtMost, Relation::NotEqual];
                claims.extend(relations.map(|relation| Claim::Bound(term(), relation, Scalar::Int(0))));
            }
            _ => {}
        }
    }
    let numbers: Vec<&Column> =
        inputs.into_iter().filter(|column| matches!(column.kind, Kind::Int(_) | Kind::Float)).collect();
    for (index, y) in numbers.iter().enumerate() {
        for x in numbers[..index].iter().filter(|x| x.is_related_to(y)) {
            let relations = [
                Relation::Equal,
                Relation::Less,
                Relation::Greater,
                Relation::AtLeast,
                Relation::AtMost,
                Relation::NotEqual,
            ];
            claims.extend(relations.map(|relation| Claim::Compare(y.term.clone(), relation, x.term.clone())));
        }
    }
    let evaluated = claims.into_iter().map(|claim| {
        let truth = table.truth(&claim).into_iter().map(|holds| holds == Some(true)).collect();
        Predicate { claim, truth }
    });
    evaluated.filter(|p| p.truth.contains(&false) && p.truth.iter().filter(|&&holds| holds).count() >= ENOUGH).collect()
}

fn correlation(a: &[bool], b: &[bool]) -> f64 {
    let mut counts = [0u32; 4];
    a.iter().zip(b).for_each(|(&a, &b)| counts[usize::from(a) * 2 + usize::from(b)] += 1);
    let [neither, only_b, only_a, both] = counts.map(f64::from);
    let spread = ((both + only_a) * (both + only_b) * (neither + only_a) * (neither + only_b)).sqrt();
    (both * neither - only_a * only_b) / spread.max(1.0)
}
