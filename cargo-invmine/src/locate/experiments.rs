//! Runs mutants near the suspects, to see which change or repair the failing tests.

use super::observed::Observed;
use super::output::Printed;
use crate::execute::bench::{Patience, Profile};
use crate::execute::session::Session;
use crate::execute::trial::Trial;
use crate::execute::worker::{End, Orders, Worker};
use crate::mutate::MutantId;
use crate::report::assemble;
use crate::report::model::Mutant;
use crate::report::progress::Bar;
use anyhow::Result;
use invmine_analysis::locate::mutants::{Effect, Likeness};
use std::time::{Duration, Instant};

/// The passing tests that a mutant breaks are estimated from this many, or from this many failures.
const SAMPLE: usize = 12;
const ENOUGH_BROKEN: usize = 3;
const MAX_FAILING: usize = 8;

pub struct Experiment {
    pub effect: Effect,
    pub mutant: Mutant,
}

impl Experiment {
    /// Whether it makes all these failing tests pass, and breaks no other.
    pub fn repairs(&self, cause: &[usize]) -> bool {
        self.effect.broken == 0.0 && cause.iter().all(|&test| self.effect.failing.contains(&(test, Likeness::Exact)))
    }
}

/// The likeliest blocks come first, and no mutant is started once the time is up.
pub fn run(session: &Session, observed: &Observed, time: Duration) -> Result<Vec<Experiment>> {
    let (program, tests, deadline) = (session.program, &session.bench.tests, Instant::now() + time);
    let find = |(index, failing): (usize, &super::observed::Failing)| {
        let test = tests.iter().position(|profile| profile.test.name == failing.name)?;
        Some((index, test, tests[test].printed()?))
    };
    let failing: Vec<(usize, usize, Printed)> = observed.failing.iter().enumerate().filter_map(find).collect();
    let spectrum = observed.spectrum(&Vec::from_iter(0..observed.failing.len()), true);
    let suspicion = |id: MutantId| Some((*spectrum.get(&program.mutants[id].block?)?, id));
    let is_live = |&id: &MutantId| failing.iter().any(|(_, test, _)| session.may_notice(id, *test));
    let mut mutants: Vec<(f64, MutantId)> = (0..program.mutants.len()).filter(is_live).filter_map(suspicion).collect();
    mutants.sort_by(|a, b| b.0.total_cmp(&a.0));
    let bar = Bar::new("Probing", mutants.len(), "mutant", " that the failing tests run");
    let experiments = session.pool.map(mutants, |worker, (_, id)| {
        let effect = (Instant::now() < deadline).then(|| effect(session, worker, id, &failing)).transpose()?.flatten();
        bar.advance();
        Ok(effect.map(|effect| Experiment { effect, mutant: assemble::mutant(program, &program.mutants[id], None) }))
    })?;
    Ok(experiments.into_iter().flatten().collect())
}

/// One quick run of a test with a mutant. `None` if it passes.
pub fn outcome(session: &Session, worker: &Worker, id: MutantId, profile: &Profile) -> Result<Option<(End, Printed)>> {
    let trial = Trial { bench: &session.bench, worker, switch: session.builder.plan.switch(session.program, id) };
    let mut orders = Orders { output: true, ..trial.orders(profile, Patience::Short) };
    if profile.failure.is_some() {
        // A failing test stops early, or not at all, so its own steps are no measure.
        let longest =
            session.bench.tests.iter().filter(|other| !other.is_hung()).map(|other| other.steps).max().unwrap_or(0);
        orders.budget = Some(if profile.is_hung() { longest } else { longest.min(profile.steps * 100) } * 3 + 200_000);
        orders.limits.time = orders.limits.time.filter(|_| !profile.is_hung()).or(Some(Duration::from_secs(2)));
    }
    let ran = session.bench.run(worker, profile, &orders)?;
    Ok((ran.end != End::Passed)
        .then(|| (ran.end, Printed::of_test(&profile.test.name, &ran.output, ran.end != End::Failed))))
}

fn effect(
    session: &Session,
    worker: &Worker,
    id: MutantId,
    failing: &[(usize, usize, Printed)],
) -> Result<Option<Effect>> {
    let (tests, mut affected) = (&session.bench.tests, Vec::new());
    let reaching: Vec<_> = failing.iter().filter(|(_, test, _)| session.may_notice(id, *test)).collect();
    for (position, (index, test, before)) in reaching.iter().enumerate() {
        // Past the first few, only a mutant that has repaired every one is worth following.
        if position >= MAX_FAILING
            && (affected.len() < position || affected.iter().any(|(_, it)| *it != Likeness::Exact))
        {
            break;
        }
        let likeness = match outcome(session, worker, id, &tests[*test])? {
            None => Likeness::Exact,
            Some((End::OutOfTime | End::OutOfMemory, _)) => return Ok(None),
            Some((_, after)) if after.place == before.place && after.message == before.message => continue,
            Some((_, after)) if after.place != before.place => Likeness::Elsewhere,
            Some((_, after)) if after.gap().is_some() && after.gap() < before.gap() => Likeness::Closer,
            Some(_) => Likeness::SamePlace,
        };
        affected.push((*index, likeness));
    }
    let Some(block) = session.program.mutants[id].block.filter(|_| !affected.is_empty()) else { return Ok(None) };
    let mut passing: Vec<usize> =
        session.trusted_runs().into_iter().map(|(test, _)| test).filter(|&test| session.may_notice(id, test)).collect();
    fastrand::Rng::with_seed(id as u64).shuffle(&mut passing);
    let (is_repair, mut tried, mut broken) = (affected.iter().all(|(_, likeness)| *likeness == Likeness::Exact), 0, 0);
    while tried < passing.len() && broken < ENOUGH_BROKEN && (tried < SAMPLE || (is_repair && broken == 0)) {
        broken += usize::from(outcome(session, worker, id, &tests[passing[tried]])?.is_some());
        tried += 1;
    }
    Ok(Some(Effect { block, failing: affected, broken: (broken * passing.len()) as f64 / tried.max(1) as f64 }))
}
