//! Applies the templates to a table, and keeps the claims that no other implies.

use super::claim::{Claim, Relation};
use super::implied;
use super::samples::Samples;
use super::scalar::{Kind, Scalar};
use super::table::{FOLDS, Standard, Table};
use super::templates::{BINARY, DEFINING, ENUMERATING, EQUAL, PROPERTIES, TERNARY, UNARY, Weigh};
use super::term::{Step, Term};
use std::collections::HashMap;

/// Triples are cubic in this.
const MAX_TERNARY_COLUMNS: usize = 24;

/// The unconditional claims about some rows.
#[derive(Default)]
pub struct Inferred {
    pub claims: Vec<Claim>,
    /// The equality sets: for a term, the equal one that speaks for it.
    leaders: HashMap<Term, Term>,
}

impl Inferred {
    /// The term in which the claims speak of this one.
    pub fn leader(&self, term: &Term) -> Term {
        let own = |term: Term| self.leaders.get(&term).cloned().unwrap_or(term);
        term.path.iter().fold(own(term.start(0)), |before, step| match step {
            Step::At(index, offset) => own(before.then(Step::At(self.leader(index).into(), *offset))),
            _ => own(before.then(step.clone())),
        })
    }

    /// Whether this is one of the claims, up to equal terms and the order of operands.
    pub fn states(&self, claim: &Claim) -> bool {
        match claim.map(&|term| Some(self.leader(term))) {
            Some(Claim::Compare(y, relation, x)) => {
                (y == x && relation == Relation::Equal)
                    || self.claims.contains(&Claim::Compare(y.clone(), relation, x.clone()))
                    || self.claims.contains(&Claim::Compare(x, relation.mirrored(), y))
            }
            other => other.is_some_and(|claim| self.claims.contains(&claim)),
        }
    }
}

pub fn infer(table: &Table, rows: &[usize]) -> Inferred {
    let mut miner = Miner::new(table, rows);
    for column in 0..table.columns.len() {
        if miner.is_usable(column) && !miner.is_determined(column) {
            miner.describe(column);
        }
    }
    Inferred { claims: implied::prune(miner.found.claims, table), ..miner.found }
}

struct Miner<'a> {
    table: &'a Table,
    rows: &'a [usize],
    is_general: bool,
    /// The rows that remain when each fold is left out.
    training_sets: Vec<Vec<usize>>,
    /// The columns that no earlier one determines, and whether each varies.
    free: Vec<(usize, bool)>,
    found: Inferred,
}

impl<'a> Miner<'a> {
    fn new(table: &'a Table, rows: &'a [usize]) -> Self {
        let is_general = table.standard == Standard::General;
        let is_used = |fold: &u8| is_general && rows.iter().any(|&row| table.folds[row] & fold != 0);
        let without = |fold: u8| rows.iter().copied().filter(|&row| table.folds[row] != fold).collect();
        let training_sets = (0..FOLDS).map(|fold| 1 << fold).filter(is_used).map(without).collect();
        Self { table, rows, is_general, training_sets, free: Vec::new(), found: Inferred::default() }
    }

    fn term(&self, column: usize) -> &'a Term {
        &self.table.columns[column].term
    }

    fn values(&self, column: usize) -> impl Iterator<Item = Option<&'a Scalar>> + use<'a> {
        let values = &self.table.columns[column].values;
        self.rows.iter().map(move |&row| values[row].as_ref())
    }

    fn samples<const N: usize>(&self, columns: [usize; N]) -> Samples<'a, N> {
        Samples::new(self.table, columns.map(|column| &self.table.columns[column]), self.rows)
    }

    fn is_usable(&self, column: usize) -> bool {
        let term = self.term(column);
        let leader = self.found.leader(term);
        // The items of a list that equals another, or is a constant, are spoken of there.
        let is_redundant = (leader != *term && self.table.column(&leader).is_some())
            || (self.is_general
                && self.found.claims.iter().any(|claim| implied::fixes(claim, term, self.table, self.rows)));
        // What a `Some` holds is spoken of only under the premise that it is there.
        let must_be_complete = term.is_optional();
        !is_redundant
            && self.values(column).any(|value| value.is_some())
            && self
                .values(column)
                .all(|value| value.map_or(!must_be_complete, |value| !matches!(value, Scalar::OutOfBounds)))
    }

    /// The free columns that this one may be set against.
    fn partners(&self, column: usize) -> Vec<(usize, bool)> {
        let own = self.term(column);
        let is_plausible = |other: &Term| match (own.is_derived(), other.is_derived()) {
            (true, true) if self.is_general => other.is_old_of(own) && matches!(own.path.last(), Some(Step::Sum(_))),
            _ => true,
        };
        let is_partner =
            |&(other, _): &(usize, bool)| self.table.are_related(column, other) && is_plausible(self.term(other));
        self.free.iter().copied().filter(is_partner).collect()
    }

    /// Whether an earlier column fixes this one's value, so that nothing else need be said of it.
    fn is_determined(&mut self, column: usize) -> bool {
        let term = self.term(column);
        let is_same_item = |other: usize| {
            let other_term = self.term(other);
            other_term.is_derived()
                && other_term.start(0) == term.start(0)
                && self.values(other).eq(self.values(column))
        };
        if term.is_quantified() {
            return false;
        } else if self.is_general && term.is_derived() && (0..column).any(is_same_item) {
            return true;
        }
        let old = (0..column).find(|&other| self.is_general && !term.is_derived() && self.term(other).is_old_of(term));
        let partners = self.partners(column).into_iter().filter(|&(_, varies)| varies || !self.is_general);
        let partners: Vec<usize> = old.into_iter().chain(partners.map(|(other, _)| other)).collect();
        for other in partners {
            if self.term(other).is_quantified() {
                continue;
            }
            if self.apply(EQUAL, [column, other]) {
                let is_same = self.is_general
                    || self.values(column).zip(self.values(other)).all(|(a, b)| a.is_some() == b.is_some());
                if is_same {
                    self.found.leaders.insert(term.clone(), self.found.leader(self.term(other)));
                    return true;
                }
            } else if self.is_general && DEFINING.iter().any(|&template| self.apply(template, [column, other])) {
                return true;
            }
        }
        self.is_general && !term.is_derived() && self.relate_to_pairs(column)
    }

    /// Applies the ternary templates, and tells whether one fits.
    fn relate_to_pairs(&mut self, column: usize) -> bool {
        let is_plain_int = |column: usize| {
            let term = self.term(column);
            self.table.columns[column].kind.is_int()
                && !term.is_quantified()
                && !term.is_derived()
                && term.path.last() != Some(&Step::LastIndex)
        };
        if !is_plain_int(column) || !self.samples([column]).has_distinct(2) {
            return false;
        }
        let partners = self.partners(column).into_iter().filter(|&(other, varies)| varies && is_plain_int(other));
        let partners: Vec<usize> = partners.map(|(other, _)| other).take(MAX_TERNARY_COLUMNS).collect();
        let mut fits = false;
        for (position, &second) in partners.iter().enumerate() {
            for &first in partners[..position].iter().filter(|&&first| self.table.are_related(first, second)) {
                fits |= TERNARY.iter().any(|&template| self.apply(template, [column, first, second]));
                if fits && self.is_general {
                    return true;
                }
            }
        }
        fits
    }

    /// Says what there is to say of a column alone, and beside each earlier one.
    fn describe(&mut self, column: usize) {
        let (kind, term) = (&self.table.columns[column].kind, self.term(column));
        let varies = self.samples([column]).has_distinct(2);
        // An item or a total says little unless it equals something, or is a variant.
        let is_minor = |term: &Term| self.is_general && term.is_derived();
        let (is_own_minor, partners) = (is_minor(term), self.partners(column));
        let partners: Vec<_> =
            partners.into_iter().filter(|&(other, _)| !is_own_minor && !is_minor(self.term(other))).collect();
        if (!is_own_minor || matches!(kind, Kind::Enum(_))) && term.path.last() != Some(&Step::LastIndex) {
            let is_listed = self.apply(ENUMERATING, [column]);
            if !is_listed || (!self.is_general && !kind.is_number()) {
                for &template in UNARY.iter() {
                    self.apply(template, [column]);
                }
                self.apply_properties(&[column]);
            }
        }
        for (other, other_varies) in partners {
            let has_list = kind.is_collection() != self.table.columns[other].kind.is_collection();
            if if self.is_general { varies && other_varies } else { varies || other_varies || has_list } {
                self.relate(column, other);
            }
        }
        if !self.is_general {
            self.relate_to_pairs(column);
        }
        self.free.push((column, varies));
    }

    fn relate(&mut self, column: usize, other: usize) {
        let quantified = [column, other].map(|column| self.term(column).is_quantified());
        let pair = if quantified == [false, true] { [other, column] } else { [column, other] };
        let samples = self.samples(pair);
        if quantified == [false; 2] {
            self.apply_properties(&pair);
            self.apply_properties(&[other, column]);
        }
        let is_ragged =
            || quantified == [true; 2] && samples.whole().any(|([a, b], _)| a.items().len() != b.items().len());
        if !samples.are_alike() || is_ragged() || (quantified[0] != quantified[1] && self.apply(EQUAL, pair)) {
            return;
        }
        let may_define = quantified[0] == quantified[1] && (quantified[0] || !self.is_general);
        if !(may_define && DEFINING.iter().any(|&template| self.apply(template, pair))) {
            for &template in BINARY.iter() {
                self.apply(template, pair);
            }
        }
    }

    fn apply_properties(&mut self, columns: &[usize]) {
        for &property in PROPERTIES {
            match (property.weigh, columns) {
                (Weigh::One(weigh), &[x]) => self.apply(|samples| property.guess(samples, weigh), [x]),
                (Weigh::Two(weigh), &[x, y]) => self.apply(|samples| property.guess(samples, weigh), [x, y]),
                _ => false,
            };
        }
    }

    /// Whether the template fits. Under the general standard, the claim is kept only if it is
    /// learned again without each fold, and so holds on calls that it was not learned from. One
    /// fold may be indispensable, since one test often makes most of the calls.
    fn apply<const N: usize>(&mut self, template: impl Fn(Samples<N>) -> Option<Claim>, columns: [usize; N]) -> bool {
        let samples = self.samples(columns);
        let Some(claim) = template(samples) else { return false };
        let relearned = self.training_sets.iter().map(|rows| template(Samples { rows, spread: 1, ..samples }));
        let mut failures = relearned.filter(|again| again.as_ref() != Some(&claim));
        if !self.is_general || (self.training_sets.len() >= 2 && failures.nth(1).is_none()) {
            self.found.claims.push(claim);
        }
        true
    }
}
