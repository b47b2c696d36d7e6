//! Call protocols (Chen et al.): a Markov chain with final probabilities, and the class interface
//! model that is left of it without its rare behaviour.

mod interface;
#[cfg(test)]
mod tests;

pub use interface::{Factors, Interface, Misuse};

use crate::history::{Event, History};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Only counts are kept, so chains add up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Chain {
    /// How many objects it was learned from.
    pub histories: u64,
    /// By name.
    pub methods: BTreeMap<String, Counts>,
}

/// What was seen of one method.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Over all objects.
    pub calls: u64,
    /// The histories that start with it, and that end with it.
    pub first: u64,
    /// The histories that end with it.
    pub last: u64,
    /// How often each method comes next.
    pub next: BTreeMap<String, u64>,
}

impl Chain {
    /// Learns each history in turn.
    pub fn of(histories: &[History]) -> Self {
        let mut chain = Self::default();
        for history in histories.iter() {
            chain.learn(&Vec::from_iter(history.events.iter().map(Event::name)));
        }
        chain
    }

    /// One method alone has none.
    pub fn has_order(&self) -> bool {
        self.methods.len() > 1
    }

    /// Algorithm 1, for the calls of one object.
    pub fn learn(&mut self, history: &[&str]) {
        self.histories += u64::from(!history.is_empty());
        for (position, &method) in history.iter().enumerate() {
            let counts = self.methods.entry(method.into()).or_default();
            counts.calls += 1;
            counts.first += u64::from(position == 0);
            match history.get(position + 1) {
                Some(&next) => *counts.next.entry(next.into()).or_default() += 1,
                None => counts.last += 1,
            }
        }
    }

    /// As if the other's histories had been learned here too.
    pub fn add(&mut self, other: &Self) {
        self.histories = self.histories.saturating_add(other.histories);
        for (method, theirs) in &other.methods {
            let ours = self.methods.entry(method.clone()).or_default();
            let pairs =
                [(&mut ours.calls, theirs.calls), (&mut ours.first, theirs.first), (&mut ours.last, theirs.last)];
            for (ours, theirs) in pairs {
                *ours = ours.saturating_add(theirs);
            }
            for (next, &count) in &theirs.next {
                let total = ours.next.entry(next.clone()).or_default();
                *total = total.saturating_add(count);
            }
        }
    }

    /// The probability that a history starts with the method.
    pub fn initial(&self, method: &str) -> f64 {
        self.methods.get(method).map_or(0.0, |counts| counts.first as f64 / self.histories as f64)
    }

    /// The probability that one ends with it.
    pub fn r#final(&self, method: &str) -> f64 {
        self.methods.get(method).map_or(0.0, |counts| counts.last as f64 / self.histories as f64)
    }

    /// Each transition that was seen, with its probability.
    pub fn transitions(&self) -> impl Iterator<Item = (&str, &str, f64)> {
        self.methods.iter().flat_map(|(from, counts)| {
            counts.next.iter().map(move |(to, &count)| (&**from, &**to, count as f64 / counts.calls as f64))
        })
    }
}
