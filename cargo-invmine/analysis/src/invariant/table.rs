//! The samples of one program point, with a column for each term.

use super::claim::Claim;
use super::term::{self, Frame, Kind, Scalar, Term};
use invmine_runtime::trace::Parameter;
use std::collections::HashMap;
use std::sync::Arc;

/// Pairs are quadratic in this, so deeply nested terms are dropped first.
const MAX_COLUMNS: usize = 48;
/// Rows are dealt into this many folds, each of which is left out of the mining in turn.
pub const FOLDS: usize = 5;

pub struct Column {
    pub term: Term,
    pub kind: Kind,
    pub values: Vec<Option<Scalar>>,
}

/// One distinct call, and the tests that made it.
pub struct Row<'a> {
    pub frame: Frame<'a>,
    pub tests: Vec<usize>,
}

pub struct Table {
    /// Inputs come before outputs.
    pub columns: Vec<Column>,
    /// For each row, a bit for each fold that it is in.
    pub folds: Vec<u8>,
    /// Whether the folds are tests, rather than the calls of a single test.
    pub folds_are_tests: bool,
}

impl Table {
    pub fn new(inputs: &[Parameter], outputs: &[Parameter], rows: &[Row]) -> Self {
        let mut tests: Vec<usize> = rows.iter().flat_map(|row| &row.tests).copied().collect();
        tests.sort_unstable();
        tests.dedup();
        let fold_of = |test: &usize| 1 << (tests.partition_point(|other| other < test) % FOLDS);
        let folds = rows.iter().enumerate().map(|(index, row)| match tests.len() {
            0 | 1 => 1 << (index % FOLDS),
            _ => row.tests.iter().map(fold_of).fold(0, |all, fold| all | fold),
        });
        let columns = terms(inputs, outputs, rows).into_iter().map(|(term, kind)| {
            let values = rows.iter().map(|row| term.value(row.frame)).collect();
            Column { term, kind, values }
        });
        Self { columns: columns.collect(), folds: folds.collect(), folds_are_tests: tests.len() > 1 }
    }

    pub fn samples<'a, const N: usize>(&'a self, columns: [&'a Column; N], rows: &'a [usize]) -> Samples<'a, N> {
        Samples { table: self, columns, rows, spread: 2 }
    }

    pub fn all_rows(&self) -> Vec<usize> {
        (0..self.folds.len()).collect()
    }

    /// For each row, whether an unconditional claim holds; `None` where it does not apply.
    pub fn truth(&self, claim: &Claim) -> Vec<Option<bool>> {
        let find = |term: &Term| self.columns.iter().find(|column| column.term == *term);
        let columns: Vec<&Column> = claim.terms().into_iter().filter_map(find).collect();
        let at = |row: usize| match columns[..] {
            [x] => Some(claim.accepts(&[x.values[row].as_ref()?])),
            [y, x] => Some(claim.accepts(&[y.values[row].as_ref()?, x.values[row].as_ref()?])),
            _ => None,
        };
        (0..self.folds.len()).map(at).collect()
    }
}

fn terms(inputs: &[Parameter], outputs: &[Parameter], rows: &[Row]) -> Vec<(Term, Kind)> {
    let mut terms: Vec<(Term, Kind)> = Vec::new();
    for (is_output, parameters) in [(false, inputs), (true, outputs)] {
        for (index, parameter) in parameters.iter().enumerate() {
            let mut root = Term { is_output, index, root: Arc::new(parameter.clone()), path: Vec::new() };
            // A generic function's term may be of several kinds, and then has none.
            let mut kinds: HashMap<Term, Option<Kind>> = HashMap::new();
            for value in
                rows.iter().filter_map(|row| if is_output { row.frame.outputs } else { row.frame.inputs }.get(index))
            {
                term::discover(&mut root, value, &mut |term, kind| match (kinds.get_mut(term), kind) {
                    (None, kind) => drop(kinds.insert(term.clone(), Some(kind))),
                    (Some(Some(Kind::Int(_))), Kind::Int(_)) => {}
                    (Some(known), kind) => drop(known.take_if(|known| *known != kind)),
                });
            }
            terms.extend(kinds.into_iter().filter_map(|(term, kind)| Some((term, kind?))));
        }
    }
    terms.sort_by_cached_key(|(term, _)| (term.fields().len(), term.path.clone(), term.index, term.is_output));
    terms.truncate(MAX_COLUMNS);
    // The first of equal terms speaks for the others, so it should be the simplest.
    terms.sort_by_cached_key(|(term, _)| (term.is_output, term.index, term.path.len(), term.path.clone()));
    terms
}

impl Column {
    /// Whether a relation between the two could mean something: they have one type, and are
    /// siblings, namesakes, or both near the surface.
    pub fn is_related_to(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.term.fields(), other.term.fields());
        let siblings = self.term.root.name == other.term.root.name
            && ours.split_last().map(|(_, parents)| parents) == theirs.split_last().map(|(_, parents)| parents);
        let across_objects = !ours.is_empty() && !theirs.is_empty() && self.term.root.name != other.term.root.name;
        let near_surface = ours.len() <= 1 && theirs.len() <= 1 && !across_objects;
        self.kind == other.kind && (siblings || near_surface || (ours.last() == theirs.last() && !ours.is_empty()))
    }
}

/// Some rows of `N` columns: what a template sees.
#[derive(Clone, Copy)]
pub struct Samples<'a, const N: usize> {
    pub table: &'a Table,
    pub columns: [&'a Column; N],
    pub rows: &'a [usize],
    /// How many folds a value must occur in, to count as recurring.
    pub spread: u32,
}

impl<'a, const N: usize> Samples<'a, N> {
    /// The rows in which every column has a value, each with its folds.
    pub fn with_folds(self) -> impl Iterator<Item = ([&'a Scalar; N], u8)> {
        self.rows.iter().filter_map(move |&row| {
            let mut values = [&Scalar::Bool(false); N];
            for (value, column) in values.iter_mut().zip(self.columns) {
                *value = column.values[row].as_ref()?;
            }
            Some((values, self.table.folds[row]))
        })
    }

    pub fn values(self) -> impl Iterator<Item = [&'a Scalar; N]> {
        self.with_folds().map(|(values, _)| values)
    }

    /// Up to `limit` different samples.
    pub fn distinct(self, limit: usize) -> Vec<[&'a Scalar; N]> {
        let mut found = Vec::new();
        for values in self.values() {
            if found.len() == limit {
                break;
            } else if !found.contains(&values) {
                found.push(values);
            }
        }
        found
    }

    pub fn terms(self) -> [Term; N] {
        self.columns.map(|column| column.term.clone())
    }
}

impl Samples<'_, 1> {
    /// In how many rows the term has this value; 0 if they lie in too few folds.
    pub fn recurrences(self, value: &Scalar) -> usize {
        let matching = self.with_folds().filter(|([x], _)| *x == value);
        let (rows, folds) = matching.fold((0, 0u8), |(rows, all), (_, folds)| (rows + 1, all | folds));
        if folds.count_ones() >= self.spread { rows } else { 0 }
    }
}
