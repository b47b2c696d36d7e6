//! The built-in templates, and the few of their rules that are worth reading.

use super::formula::Formula;
use super::log::{Log, Sort};
use super::mine::{Rule, Thresholds, TooManyBindings};
use std::cmp::Reverse;

/// A built-in template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Two calls take turns.
    Alternation,
    /// One thing holds until another does.
    Until,
    /// One is always followed by another.
    Response,
    /// One never comes before another.
    Precedence,
    /// One always holds.
    Always,
}

impl Pattern {
    /// The most telling first.
    pub const ALL: [Self; 5] = [Self::Alternation, Self::Until, Self::Response, Self::Precedence, Self::Always];

    /// The until is weak, since an object's life may end before the second thing happens.
    pub fn formula(self) -> Formula {
        let text = match self {
            Self::Alternation => "G(x -> X(!x U y)) & G(y -> X(!y W x)) & (!y W x)",
            Self::Until => "x W y",
            Self::Response => "G(x -> XF y)",
            Self::Precedence => "!x W y",
            Self::Always => "G x",
        };
        text.parse().expect("a valid formula")
    }

    /// The rule in plain words, for these propositions.
    pub fn words(self, names: &[String]) -> String {
        let (x, y) = (&names[0], names.last().unwrap_or(&names[0]));
        match self {
            Self::Alternation => format!("`{x}` and `{y}` take turns, and each `{x}` gets its `{y}`"),
            Self::Until => format!("`{x}` holds until `{y}` does"),
            Self::Response => format!("`{x}` is always followed by `{y}`"),
            Self::Precedence => format!("`{x}` never comes before the first `{y}`"),
            Self::Always => format!("`{x}` always holds"),
        }
    }

    fn takes(self, sort: Sort, position: usize) -> bool {
        match (self, position) {
            _ if sort == Sort::Unknown => true,
            (Self::Always, _) | (Self::Until, 1) => sort == Sort::State,
            (Self::Until, _) => sort != Sort::Call,
            _ => sort == Sort::Call,
        }
    }
}

impl Log {
    /// The best first. Vacuous rules, and those that others imply, are dropped unless `keeps_all`.
    pub fn builtin(&self, thresholds: Thresholds, keeps_all: bool) -> Result<Vec<(Pattern, Rule)>, TooManyBindings> {
        let mut found = Vec::new();
        for pattern in Pattern::ALL {
            let formula = pattern.formula();
            let choices = |position| {
                (0..self.propositions.len()).filter(|&it| pattern.takes(self.propositions[it].sort, position)).collect()
            };
            let mut rules = self.mine(&formula, &Vec::from_iter((0..formula.atoms.len()).map(choices)), thresholds)?;
            rules.sort_by_key(|rule| Reverse((rule.traces, rule.support)));
            // What one trace of many shows is that trace's own habit.
            let is_telling =
                |rule: &Rule| rule.traces >= self.traces.len().min(2) && !self.is_vacuous(pattern, &rule.binding);
            found.extend(rules.into_iter().filter(|rule| keeps_all || is_telling(rule)).map(|rule| (pattern, rule)));
        }
        let mut kept = vec![true; found.len()];
        // From the last, so that of two that imply each other the better stays.
        for index in (0..found.len()).rev().filter(|_| !keeps_all) {
            kept[index] = false;
            let others = found.iter().zip(&kept).filter(|(_, kept)| **kept);
            let others = others.map(|((pattern, rule), _)| (*pattern, &rule.binding[..]));
            kept[index] = !is_implied(found[index].0, &found[index].1.binding, others);
        }
        Ok(found.into_iter().zip(kept).filter(|(_, kept)| *kept).map(|(rule, _)| rule).collect())
    }

    fn is_vacuous(&self, pattern: Pattern, binding: &[usize]) -> bool {
        let &[x, y] = binding else { return false };
        let columns = |proposition| self.traces.iter().map(move |trace| trace.column(proposition));
        let ever = |proposition, value| columns(proposition).any(|column| column.contains(&Some(value)));
        let is_everywhere = |proposition| !ever(proposition, false);
        let mostly_opens =
            |proposition| columns(proposition).filter(|column| column[0] == Some(true)).count() * 2 > self.traces.len();
        let is_opposite = || columns(x).zip(columns(y)).all(|(a, b)| a.iter().zip(b).all(|(a, b)| *a != b));
        let is_part = |a, b| {
            columns(a).zip(columns(b)).all(|(a, b)| a.iter().zip(b).all(|(a, b)| *a != Some(true) || b == Some(true)))
        };
        !ever(x, true)
            || !ever(y, true)
            || is_everywhere(x)
            || is_everywhere(y)
            || match pattern {
                Pattern::Precedence if is_part(x, y) || is_part(y, x) => true,
                // Whatever opens a trace comes before everything else.
                Pattern::Precedence => {
                    columns(y).all(|column| column[0] == Some(true) || !column.contains(&Some(true)))
                }
                Pattern::Until => mostly_opens(y) || (self.propositions[x].sort != Sort::Result && is_opposite()),
                _ => self.propositions[y].sort == Sort::Call && self.propositions[y].name == "drop",
            }
    }
}

fn is_implied<'a>(
    pattern: Pattern,
    binding: &[usize],
    others: impl Iterator<Item = (Pattern, &'a [usize])> + Clone,
) -> bool {
    let &[x, y] = binding else { return false };
    let alike = others.filter_map(move |(other, binding)| match (other, pattern, binding) {
        (Pattern::Alternation, Pattern::Precedence, &[a, b]) => Some([b, a]),
        (Pattern::Alternation, Pattern::Response, &[a, b]) => Some([a, b]),
        (_, _, &[a, b]) if other == pattern => Some([a, b]),
        _ => None,
    });
    let sequels: Vec<usize> = alike.clone().filter(|[a, _]| *a == x).map(|[_, b]| b).collect();
    match pattern {
        // The one that comes last says the most, and has the most support.
        Pattern::Until => !sequels.is_empty(),
        _ => sequels.contains(&y) || alike.into_iter().any(|[a, b]| b == y && sequels.contains(&a)),
    }
}
