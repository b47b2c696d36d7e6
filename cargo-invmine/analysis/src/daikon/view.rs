//! A program point as it is mined: its variables, and its own samples or those of its children.

use super::columns;
use super::trace::{Point, Trace, Variable};
use super::value::Cell;
use crate::invariant::infer::{Inferred, infer};
use crate::invariant::table::{Standard, Table};
use crate::invariant::term::Step;
use crate::invariant::{Claim, Scalar, Term, Values};
use invmine_runtime::trace::Parameter;
use std::collections::HashSet;

/// Claims are guessed from this many samples, and from each sample that then breaks one.
const SAMPLE: usize = 500;
/// As many as a bound needs at its extreme.
const COUNTEREXAMPLES: usize = 3;

#[derive(Clone)]
pub struct View<'a> {
    pub trace: &'a Trace,
    pub name: String,
    /// Each with whether it is read at an exit. At an exit, the others are its `orig(…)`.
    pub variables: Vec<(&'a Variable, bool)>,
    pub sources: Vec<Source<'a>>,
}

/// The samples of one leaf.
#[derive(Clone)]
pub struct Source<'a> {
    rows: Vec<&'a [Cell]>,
    /// For each of the view's variables, its place in a row.
    offsets: Vec<Option<usize>>,
}

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    view: &'a View<'a>,
    offsets: &'a [Option<usize>],
    cells: &'a [Cell],
}

impl Sample<'_> {
    #[inline]
    pub fn cell(self, variable: usize) -> Cell {
        self.offsets[variable].map_or(Cell::MISSING, |offset| self.cells[offset])
    }
}

impl Values for Sample<'_> {
    fn read(self, term: &Term) -> Option<Scalar> {
        let ((variable, _), pool) = (self.view.variables[term.index], &self.view.trace.pool);
        let items = || Some(variable.constant.as_ref().or_else(|| pool.pooled(self.cell(term.index)))?.items());
        match term.path.first() {
            Some(Step::Len) => Some(Scalar::Int(items()?.len() as i128)),
            Some(Step::LastIndex) => Some(Scalar::Int(items()?.len() as i128 - 1)),
            Some(at @ Step::At(..)) => {
                let items = items()?;
                at.position(items.len(), self).map_or_else(|instead| instead, |position| Some(items[position].clone()))
            }
            _ => variable.constant.clone().or_else(|| pool.get(self.cell(term.index), &variable.kind)),
        }
    }
}

impl<'a> View<'a> {
    pub fn new(trace: &'a Trace, name: String, variables: Vec<(&'a Variable, bool)>) -> Self {
        Self { trace, name, variables, sources: Vec::new() }
    }

    /// Adds a leaf's samples. `find` gives the leaf's variable for one of ours, and whether it is
    /// the leaf's own rather than its entry's.
    pub fn add(&mut self, leaf: &'a Point, find: impl Fn(&Variable, bool, &Variable, bool) -> bool) {
        let entry = leaf.entry.map_or(&[][..], |entry| &self.trace.points[entry].variables);
        let stored = entry.iter().map(|it| (it, false)).chain(leaf.variables.iter().map(|it| (it, true)));
        let stored: Vec<_> = stored.filter(|(variable, _)| variable.constant.is_none()).collect();
        let offset = |&(ours, is_output): &(&Variable, bool)| {
            stored
                .iter()
                .position(|&(theirs, is_own)| find(ours, is_output, theirs, is_own) && ours.kind == theirs.kind)
        };
        let rows = (0..leaf.samples).map(|row| &leaf.cells[row * stored.len()..][..stored.len()]).collect();
        self.sources.push(Source { rows, offsets: self.variables.iter().map(offset).collect() });
    }

    /// The same point, with only the samples on which `wanted` holds.
    pub fn restricted(&self, name: String, wanted: impl Fn(Sample) -> bool) -> Self {
        let source = |Source { rows, offsets }: &Source<'a>| Source {
            rows: rows.iter().copied().filter(|cells| wanted(Sample { view: self, offsets, cells })).collect(),
            offsets: offsets.clone(),
        };
        let sources = self.sources.iter().map(source).collect();
        Self { sources, ..Self::new(self.trace, name, self.variables.clone()) }
    }

    pub fn len(&self) -> usize {
        self.sources.iter().map(|source| source.rows.len()).sum()
    }

    pub fn samples(&self) -> impl Iterator<Item = Sample<'_>> {
        self.sources
            .iter()
            .flat_map(|Source { rows, offsets }| rows.iter().map(|cells| Sample { view: self, offsets, cells }))
    }

    pub fn term(&self, index: usize) -> Term {
        let (variable, is_output) = self.variables[index];
        let root = Parameter { name: variable.name.clone(), by_reference: false, mutable: false }.into();
        Term { is_output, index, root, path: Vec::new() }
    }

    pub fn find(&self, name: &str, is_output: bool) -> Option<usize> {
        self.variables.iter().position(|(variable, at_exit)| variable.name == name && *at_exit == is_output)
    }

    /// The samples that break a claim. One that repeats the values of the last is passed over.
    pub fn counterexamples<'b>(&'b self, claim: &Claim) -> impl Iterator<Item = Sample<'b>> {
        let indices = |term: &Term| match term.path.first() {
            Some(Step::At(index, _)) => vec![term.index, index.index],
            _ => vec![term.index],
        };
        let variables: Vec<usize> = claim.terms().into_iter().flat_map(indices).collect();
        let is_plain_equality = matches!(claim, Claim::Compare(y, crate::invariant::Relation::Equal, x) if y.path.is_empty() && x.path.is_empty());
        let mut held: Option<Sample> = None;
        self.samples().filter(move |&sample| {
            let repeats = || held.is_some_and(|held| variables.iter().all(|&it| held.cell(it) == sample.cell(it)));
            let is_same =
                || sample.cell(variables[0]) == sample.cell(variables[1]) && sample.cell(variables[0]) != Cell::MISSING;
            if (is_plain_equality && is_same()) || repeats() {
                return false;
            }
            let is_broken = claim.holds(sample) == Some(false);
            held = if is_broken { held } else { Some(sample) };
            is_broken
        })
    }

    /// Claims that hold on every sample.
    pub fn mine(&self) -> Inferred {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut rows = Vec::new();
        for Source { rows: all, offsets } in &self.sources {
            // Each leaf has its share, and a rare one is not lost.
            let share = (SAMPLE * all.len() / self.len().max(1)).max(SAMPLE / self.sources.len());
            let picked = (0..share.min(all.len())).map(|n| if all.len() <= share { n } else { rng.usize(..all.len()) });
            rows.extend(picked.map(|row| (Sample { view: self, offsets, cells: all[row] }, Vec::new())));
        }
        let (columns, mut confirmed) = (columns::of(self), HashSet::new());
        loop {
            let (table, before) = (Table::new(columns.clone(), &rows, Standard::Daikon), rows.len());
            let inferred = infer(&table, &Vec::from_iter(0..before));
            for claim in &inferred.claims {
                // A claim that is guessed again in spite of its counterexamples is not chased for ever.
                if confirmed.insert(claim.clone())
                    && rows[before..].iter().all(|(row, _)| claim.holds(*row) != Some(false))
                {
                    rows.extend(self.counterexamples(claim).take(COUNTEREXAMPLES).map(|row| (row, Vec::new())));
                }
            }
            if rows.len() == before {
                return inferred;
            }
        }
    }
}
