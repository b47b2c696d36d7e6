//! What a template sees: some rows of one, two or three columns.

use super::scalar::Scalar;
use super::table::{Column, Standard, Table};
use super::term::Term;

#[derive(Clone, Copy)]
pub struct Samples<'a, const N: usize> {
    pub table: &'a Table,
    pub columns: [&'a Column; N],
    pub rows: &'a [usize],
    /// How many folds a value must occur in, to count as recurring.
    pub spread: u32,
}

impl<'a, const N: usize> Samples<'a, N> {
    pub fn new(table: &'a Table, columns: [&'a Column; N], rows: &'a [usize]) -> Self {
        Self { table, columns, rows, spread: 2 }
    }

    /// Applies Daikon's justification test or invmine's own, whichever the table asks for.
    pub fn justified(self, by_daikon: impl FnOnce() -> bool, as_general: impl FnOnce() -> bool) -> bool {
        match self.table.standard {
            Standard::Daikon => by_daikon(),
            Standard::General => as_general(),
        }
    }

    /// The rows in which every column has a value, each with its folds. Lists are left whole.
    pub fn whole(self) -> impl Iterator<Item = ([&'a Scalar; N], u8)> {
        self.rows.iter().filter_map(move |&row| {
            let mut values = [&Scalar::OutOfBounds; N];
            for (value, column) in values.iter_mut().zip(self.columns) {
                *value = column.values[row].as_ref()?;
            }
            Some((values, self.table.folds[row]))
        })
    }

    /// As [`whole`](Self::whole), but a quantified term gives a sample for each item.
    fn with_folds(self) -> impl Iterator<Item = ([&'a Scalar; N], u8)> {
        let quantified = self.columns.map(|column| column.term.is_quantified());
        self.whole().flat_map(move |(values, folds)| {
            let lens = (0..N).filter(|&n| quantified[n]).map(|n| values[n].items().len());
            (0..lens.min().unwrap_or(1)).map(move |at| {
                (std::array::from_fn(|n| if quantified[n] { &values[n].items()[at] } else { values[n] }), folds)
            })
        })
    }

    pub fn values(self) -> impl Iterator<Item = [&'a Scalar; N]> {
        self.with_folds().map(|(values, _)| values)
    }

    /// Whether every column has a value in this many rows.
    pub fn has_rows(self, count: usize) -> bool {
        self.whole().take(count).count() == count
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

    pub fn has_distinct(self, count: usize) -> bool {
        self.distinct(count).len() == count
    }

    /// The same rows of one of the columns.
    pub fn only(self, index: usize) -> Samples<'a, 1> {
        Samples { table: self.table, columns: [self.columns[index]], rows: self.rows, spread: self.spread }
    }

    pub fn terms(self) -> [Term; N] {
        self.columns.map(|column| column.term.clone())
    }
}

impl Samples<'_, 1> {
    /// How many samples have this value; 0 if they lie in too few folds.
    pub fn recurrences(self, value: &Scalar) -> usize {
        let matching = self.with_folds().filter(|([x], _)| *x == value);
        let (rows, folds) = matching.fold((0, 0u8), |(rows, all), (_, folds)| (rows + 1, all | folds));
        if folds.count_ones() >= self.spread { rows } else { 0 }
    }
}

impl Samples<'_, 2> {
    /// Whether both columns are of one kind, and so not a list beside an item.
    pub fn are_alike(self) -> bool {
        self.columns[0].kind == self.columns[1].kind
    }

    /// Daikon's count of different samples: the product of each column's, up to the rows.
    pub fn has_variety(self, count: usize) -> bool {
        self.has_rows(count) && self.only(0).distinct(count).len() * self.only(1).distinct(count).len() >= count
    }
}
