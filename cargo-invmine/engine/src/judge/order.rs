//! The order in which mutants are judged, and what a run that stops halfway knows of the rest.
//!
//! Mutants fall into strata, by facts that are known before any of them runs. Each stratum is judged in a random order,
//! so whatever part of it gets done is a fair sample.

use super::Judge;
use invmine_analysis::estimate::{Member, interval};
use invmine_model::{Estimates, Inclusion, MutantId, Outcome, Verdict, data_hash};
use invmine_run::Profile;
use invmine_system::{MOST_IDLE_RUNS, locked};
use std::{collections::BTreeMap, time::Duration};

/// In published crates, about one in so many of the mutants that run has to pass all its tests.
const MUTANTS_PER_SURVIVOR: u32 = 6;
/// Any other takes about so many runs of its cheapest test.
const RUNS_PER_KILL: u32 = 4;

/// The earlier ones are judged first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stratum {
    /// A build replaces the binaries that hold the switches, so these must come last.
    needs_build: bool,
    needs_runs: bool,
    is_recheck: bool,
    is_old: bool,
}

impl Judge<'_> {
    /// The tests that could notice a mutant with a switch.
    fn noticing(&self, id: MutantId) -> Vec<&Profile> {
        let mut tests = self.reaching(id);
        let switch = self.first_try(id);
        tests.retain(|test| switch.is_none_or(|switch| test.may_notice(switch)));
        tests
    }

    fn stratum(&self, id: MutantId) -> Stratum {
        let mutant = &self.program.mutants[id];
        Stratum {
            needs_build: self.first_try(id).is_none(),
            needs_runs: !self.noticing(id).is_empty(),
            is_recheck: mutant.inclusion == Inclusion::Recheck,
            is_old: mutant.inclusion != Inclusion::Edited && !mutant.is_recent,
        }
    }

    /// A mutant keeps its place when others come and go, so that a later run adds to the same sample.
    pub(super) fn in_order(&self, mutants: impl IntoIterator<Item = MutantId>) -> Vec<MutantId> {
        let mut mutants = Vec::from_iter(mutants);
        mutants.sort_by_cached_key(|&id| (self.stratum(id), data_hash(&(self.seed, &self.program.mutants[id].key))));
        mutants
    }

    /// Roughly what these mutants will take, beside their builds.
    pub(super) fn time_of_runs(&self, mutants: &[MutantId], workers: usize) -> Duration {
        let cost = |test: &&Profile| {
            let overlapping = if test.may_collide() { workers } else { workers + MOST_IDLE_RUNS };
            test.elapsed.saturating_sub(test.asleep) / workers as u32 + test.asleep / overlapping as u32
        };
        let mut total = Duration::ZERO;
        let mut longest = Duration::ZERO;
        for &id in mutants {
            let tests = self.noticing(id);
            total += tests.iter().map(cost).min().unwrap_or_default() * RUNS_PER_KILL;
            total += tests.iter().map(cost).sum::<Duration>() / MUTANTS_PER_SURVIVOR;
            longest = longest.max(tests.iter().map(|test| test.elapsed).max().unwrap_or_default() * RUNS_PER_KILL);
        }
        total + longest
    }

    /// `None` if no mutant is pending.
    pub fn estimates(&self, verdicts: &[Verdict]) -> Option<Estimates> {
        verdicts.iter().find(|verdict| verdict.is_pending())?;
        let tried = locked(&self.tried);
        let counted = self.program.mutants.iter_enumerated().filter(|(_, it)| it.inclusion != Inclusion::Recheck);
        let order = self.in_order(counted.map(|(id, _)| id));
        let lacks_invariants = self.mining.is_some_and(|mining| mining.is_left_out());
        let rate = |is_hit: fn(Outcome) -> bool| {
            let mut strata = BTreeMap::<Stratum, Vec<Member>>::new();
            for &id in &order {
                let verdict = &verdicts[id.index()];
                let member = match verdict.outcome() {
                    _ if verdict.is_pending() && tried.contains(&id) => Member::Undecided,
                    _ if verdict.is_pending() => Member::Waiting,
                    Outcome::Skipped | Outcome::Unviable => continue,
                    outcome if is_hit(outcome) => Member::Hit,
                    Outcome::Survived if lacks_invariants && is_hit(Outcome::Statistical) => Member::Undecided,
                    _ => Member::Miss,
                };
                strata.entry(self.stratum(id)).or_default().push(member);
            }
            interval(&Vec::from_iter(strata.into_values()))
        };
        Some(Estimates { kill_rate: rate(Outcome::is_kill), detection_rate: rate(Outcome::is_detected) })
    }
}
