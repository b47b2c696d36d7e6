//! The samples of one program point, with a column for each term.

use super::claim::{Claim, MAX_TERMS};
use super::scalar::{Kind, Scalar};
use super::term::{Term, Values};
use arrayvec::ArrayVec;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// Rows are dealt into this many folds, each of which is left out of the mining in turn.
pub const FOLDS: usize = 5;

/// What a claim must meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standard {
    /// Daikon's default templates and justification tests.
    Daikon,
    /// Every template, under stricter tests, and only what is learned again without each fold.
    General,
}

/// What one of Daikon's declarations says of a term.
#[derive(Clone, Debug)]
pub struct Declared {
    /// Terms are compared if these match, or if either is negative.
    pub comparability: i64,
    /// The type in the source language. Empty matches any.
    pub type_name: Arc<str>,
    pub non_null: bool,
    pub is_class_name: bool,
    pub limits: RangeInclusive<i128>,
}

#[derive(Clone)]
pub struct Column {
    pub term: Term,
    pub kind: Kind,
    pub declared: Option<Declared>,
    pub values: Vec<Option<Scalar>>,
}

impl Column {
    pub fn new(term: Term, kind: Kind) -> Self {
        Self { term, kind, declared: None, values: Vec::new() }
    }

    /// Whether a relation between the two, or their items, could mean something. They have one
    /// type, and are declared comparable, or else are siblings, namesakes, or both near the surface.
    pub fn is_related_to(&self, other: &Self) -> bool {
        if self.kind.item() != other.kind.item() {
            return false;
        }
        if let (Some(a), Some(b)) = (&self.declared, &other.declared) {
            return (a.comparability == b.comparability || a.comparability < 0 || b.comparability < 0)
                && (a.type_name == b.type_name || a.type_name.is_empty() || b.type_name.is_empty());
        }
        is_near(&self.term, &other.term)
    }
}

pub fn is_near(a: &Term, b: &Term) -> bool {
    let (ours, theirs, same_root) = (a.fields(), b.fields(), a.root.name == b.root.name);
    let siblings = same_root && ours.split_last().map(|(_, up)| up) == theirs.split_last().map(|(_, up)| up);
    let across_objects = !ours.is_empty() && !theirs.is_empty() && !same_root;
    let near_surface = ours.len() <= 1 && theirs.len() <= 1 && !across_objects;
    siblings || near_surface || (ours.last() == theirs.last() && !ours.is_empty())
}

pub struct Table {
    /// Of equal terms, the first speaks for the others.
    pub columns: Vec<Column>,
    pub standard: Standard,
    pub panicked: Vec<Option<bool>>,
    /// For each pair of columns, whether they are related.
    related: Vec<bool>,
    /// For each row, the tests that made the call.
    pub tests: Vec<Vec<usize>>,
    /// For each row, a bit for each fold that it is in.
    pub folds: Vec<u8>,
    /// Whether the folds are tests, rather than the calls of a single test.
    pub folds_are_tests: bool,
}

impl Table {
    /// Each row is a call's values and the tests that made it.
    pub fn new(mut columns: Vec<Column>, rows: &[(impl Values, Vec<usize>)], standard: Standard) -> Self {
        for column in &mut columns {
            column.values = rows.iter().map(|(values, _)| values.read(&column.term)).collect();
        }
        let tests: Vec<usize> = BTreeSet::from_iter(rows.iter().flat_map(|row| &row.1).copied()).into_iter().collect();
        let fold_of = |test: &usize| 1 << (tests.partition_point(|other| other < test) % FOLDS);
        let folds = rows.iter().enumerate().map(|(index, (_, own))| match tests.len() {
            0 | 1 => 1 << (index % FOLDS),
            _ => own.iter().map(fold_of).fold(0, |all, fold| all | fold),
        });
        Self {
            related: columns.iter().flat_map(|a| columns.iter().map(|b| a.is_related_to(b))).collect(),
            columns,
            standard,
            panicked: rows.iter().map(|(values, _)| values.panicked()).collect(),
            tests: rows.iter().map(|(_, tests)| tests.clone()).collect(),
            folds: folds.collect(),
            folds_are_tests: tests.len() > 1,
        }
    }

    pub fn are_related(&self, a: usize, b: usize) -> bool {
        self.related[a * self.columns.len() + b]
    }

    pub fn all_rows(&self) -> Vec<usize> {
        (0..self.folds.len()).collect()
    }

    /// The column that holds a term's values. A list's holds those of its items too.
    pub fn column(&self, term: &Term) -> Option<&Column> {
        let own = if term.is_quantified() { &term.parent() } else { term };
        self.columns.iter().find(|column| column.term == *own)
    }

    /// For a row, whether the claim holds; `None` where it does not apply.
    pub fn judge<'a>(&'a self, claim: &'a Claim) -> Box<dyn Fn(usize) -> Option<bool> + 'a> {
        match claim {
            Claim::Implies(premise, conclusion) => {
                let (premise, conclusion) = (self.judge(premise), self.judge(conclusion));
                Box::new(move |row| conclusion(premise(row)?.then_some(row)?))
            }
            Claim::Panics => Box::new(|row| self.panicked[row]),
            _ => {
                let columns: Vec<Option<&Column>> = claim.terms().into_iter().map(|term| self.column(term)).collect();
                Box::new(move |row| {
                    let values = columns.iter().map(|column| (*column)?.values[row].as_ref());
                    Some(claim.accepts(&values.collect::<Option<ArrayVec<_, MAX_TERMS>>>()?))
                })
            }
        }
    }

    pub fn truth(&self, claim: &Claim) -> Vec<Option<bool>> {
        (0..self.folds.len()).map(self.judge(claim)).collect()
    }
}
