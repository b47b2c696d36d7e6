//! Applies the templates to a table, and keeps the general claims that no other implies.

use super::claim::{Claim, Relation};
use super::table::{Column, FOLDS, Samples, Table};
use super::templates::{BINARY, DEFINING, ENUMERATING, Template, UNARY};
use super::term::Term;

/// The general, unconditional claims about these rows.
pub fn infer(table: &Table, rows: &[usize]) -> Vec<Claim> {
    let mut miner = Miner::new(table, rows);
    // What a `Some` holds is spoken of only under the premise that it is there.
    let present = |column: &&Column| !column.term.is_optional() || rows.iter().all(|&row| column.values[row].is_some());
    let columns: Vec<&Column> = table.columns.iter().filter(present).collect();
    // The columns that vary, and that no earlier column determines.
    let mut free: Vec<&Column> = Vec::new();
    for &column in &columns {
        let old = columns.iter().copied().find(|other| other.term.is_old_of(&column.term));
        let related = free.iter().copied().filter(|other| other.is_related_to(column));
        let mut partners = old.into_iter().chain(related.clone());
        if miner.is_implied_length(column)
            || partners.any(|partner| DEFINING.iter().any(|&template| miner.apply(template, [column, partner])))
        {
            continue;
        }
        if !miner.apply(ENUMERATING, [column]) {
            for &template in UNARY {
                miner.apply(template, [column]);
            }
        }
        if table.samples([column], rows).distinct(2).len() == 2 {
            for partner in related {
                for &template in BINARY {
                    miner.apply(template, [column, partner]);
                }
            }
            free.push(column);
        }
    }
    without_transitive_orders(miner.claims)
}

struct Miner<'a> {
    table: &'a Table,
    rows: &'a [usize],
    /// The rows that remain when each fold is left out.
    training_sets: Vec<Vec<usize>>,
    claims: Vec<Claim>,
}

impl<'a> Miner<'a> {
    fn new(table: &'a Table, rows: &'a [usize]) -> Self {
        let used = (0..FOLDS).map(|fold| 1 << fold).filter(|fold| rows.iter().any(|&row| table.folds[row] & fold != 0));
        let without = |fold: u8| rows.iter().copied().filter(|&row| table.folds[row] != fold).collect();
        Self { table, rows, training_sets: used.map(without).collect(), claims: Vec::new() }
    }

    /// Whether the template fits. The claim is kept if it is also general: it is learned again
    /// without each fold, and so holds on calls that it was not learned from. One fold may be
    /// indispensable, since one test often makes most of the calls.
    fn apply<const N: usize>(&mut self, template: Template<N>, columns: [&Column; N]) -> bool {
        let samples = self.table.samples(columns, self.rows);
        let Some(claim) = template(samples) else { return false };
        let relearned = self.training_sets.iter().map(|rows| template(Samples { rows, spread: 1, ..samples }));
        let mut failures = relearned.filter(|again| again.as_ref() != Some(&claim));
        if self.training_sets.len() >= 2 && failures.nth(1).is_none() {
            self.claims.push(claim);
        }
        true
    }

    /// Equal strings or collections have equal lengths.
    fn is_implied_length(&self, column: &Column) -> bool {
        let measures = |whole: &Term| column.term == whole.then(super::term::Step::Len);
        let always_whole = |whole: &Term| {
            let mut columns = self.table.columns.iter().filter(|column| column.term == *whole);
            columns.any(|column| self.rows.iter().all(|&row| column.values[row].is_some()))
        };
        self.claims.iter().any(|claim| match claim {
            Claim::Compare(whole, Relation::Equal, _) | Claim::OneOf(whole, _) => {
                measures(whole) && always_whole(whole)
            }
            _ => false,
        })
    }
}

/// An order claim as (smaller, larger, strict).
fn as_order(claim: &Claim) -> Option<(&Term, &Term, bool)> {
    match claim {
        Claim::Compare(y, relation @ (Relation::Less | Relation::AtMost), x) => {
            Some((y, x, *relation == Relation::Less))
        }
        Claim::Compare(y, relation @ (Relation::Greater | Relation::AtLeast), x) => {
            Some((x, y, *relation == Relation::Greater))
        }
        _ => None,
    }
}

/// Drops `a < c` beside `a < b` and `b <= c`.
fn without_transitive_orders(claims: Vec<Claim>) -> Vec<Claim> {
    let orders: Vec<_> = claims.iter().filter_map(as_order).collect();
    let implied = |(low, high, strict): (&Term, &Term, bool)| {
        orders.iter().filter(|first| first.0 == low).any(|first| {
            orders.iter().any(|second| second.0 == first.1 && second.1 == high && (first.2 || second.2 || !strict))
        })
    };
    claims.iter().filter(|claim| !as_order(claim).is_some_and(implied)).cloned().collect()
}
