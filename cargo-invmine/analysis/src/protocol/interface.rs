//! Turns a chain into a class interface model (Chen et al., section 5).
//!
//! The paper's proof of connectivity overlooks pruned start and end methods. So those are chosen
//! first, and restored until the model is connected; the threshold is then found by reachability.

use super::Chain;
use std::collections::{BTreeMap, BTreeSet};

/// The threshold factors for start methods, end methods and transitions, each from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Factors(pub [f64; 3]);

impl Default for Factors {
    /// Those that Chen et al. use.
    fn default() -> Self {
        Self([0.2, 0.9, 0.5])
    }
}

/// Every method lies on a path from a start method to an end method.
#[derive(Debug)]
pub struct Interface<'a> {
    /// The methods that may come first.
    pub start: BTreeSet<&'a str>,
    /// Those that may come last.
    pub end: BTreeSet<&'a str>,
    /// Each method, with one that may follow it.
    pub transitions: BTreeSet<(&'a str, &'a str)>,
    /// For start methods, end methods and transitions.
    pub thresholds: [f64; 3],
    /// The highest transition threshold that leaves the model connected.
    pub highest_connected: f64,
}

/// A way in which a history departs from the model.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Misuse<'h> {
    /// It starts with this method.
    Start(&'h str),
    /// The second comes right after the first.
    Transition(&'h str, &'h str),
    /// It ends with this one.
    End(&'h str),
}

impl Chain {
    /// The methods that can be reached from `sources`, forwards or backwards.
    fn reach<'a>(&'a self, sources: &BTreeSet<&'a str>, is_forward: bool, threshold: f64) -> BTreeSet<&'a str> {
        let mut neighbours = BTreeMap::<&str, Vec<&str>>::new();
        for (from, to, _) in self.transitions().filter(|(.., probability)| *probability >= threshold) {
            let (from, to) = if is_forward { (from, to) } else { (to, from) };
            neighbours.entry(from).or_default().push(to);
        }
        let (mut reached, mut pending) = (sources.clone(), Vec::from_iter(sources.iter().copied()));
        while let Some(method) = pending.pop() {
            pending.extend(neighbours.get(method).into_iter().flatten().filter(|&&next| reached.insert(next)));
        }
        reached
    }

    /// Those likely enough, and then the likeliest of the rest that nothing else reaches.
    fn terminals(&self, probability: impl Fn(&str) -> f64, threshold: f64, is_forward: bool) -> BTreeSet<&str> {
        let mut seen: Vec<&str> =
            self.methods.keys().map(String::as_str).filter(|method| probability(method) > 0.0).collect();
        seen.sort_by(|a, b| probability(b).total_cmp(&probability(a)));
        let mut chosen = BTreeSet::new();
        for method in seen {
            if probability(method) >= threshold || !self.reach(&chosen, is_forward, 0.0).contains(method) {
                chosen.insert(method);
            }
        }
        chosen
    }

    /// The chain without its rare behaviour.
    pub fn interface(&self, Factors([of_start, of_end, of_transitions]): Factors) -> Interface<'_> {
        let mean = 1.0 / self.methods.len().max(1) as f64;
        let start = self.terminals(|method| self.initial(method), of_start * mean, true);
        let end = self.terminals(|method| self.r#final(method), of_end * mean, false);
        let is_connected = |threshold: f64| {
            [(&start, true), (&end, false)]
                .iter()
                .all(|(set, way)| self.reach(set, *way, threshold).len() >= self.methods.len())
        };
        let mut candidates: Vec<f64> = self.transitions().map(|(.., probability)| probability).chain([1.0]).collect();
        candidates.sort_by(f64::total_cmp);
        let highest_connected =
            candidates[candidates.partition_point(|&threshold| is_connected(threshold)).saturating_sub(1)];
        let threshold = highest_connected.min(mean) * of_transitions;
        let transitions =
            self.transitions().filter(|(.., probability)| *probability >= threshold).map(|(from, to, _)| (from, to));
        let (transitions, thresholds) = (transitions.collect(), [of_start * mean, of_end * mean, threshold]);
        Interface { transitions, thresholds, highest_connected, start, end }
    }
}

impl Interface<'_> {
    /// Each way in which a history breaks the model, with the position of the call.
    pub fn misuses<'h>(&self, history: &[&'h str]) -> Vec<(usize, Misuse<'h>)> {
        let start = history.first().filter(|first| !self.start.contains(*first)).map(|first| (0, Misuse::Start(first)));
        let pairs = history.windows(2).map(|pair| [pair[0], pair[1]]).zip(1..);
        let rare = pairs.filter(|([from, to], _)| !self.transitions.contains(&(from, to)));
        let end =
            history.last().filter(|last| !self.end.contains(*last)).map(|last| (history.len() - 1, Misuse::End(last)));
        let rare = rare.map(|([from, to], position)| (position, Misuse::Transition(from, to)));
        start.into_iter().chain(rare).chain(end).collect()
    }
}
