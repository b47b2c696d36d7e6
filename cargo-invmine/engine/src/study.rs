//! Pol's experiment: compares ways of clustering, on whole traced runs with and without mutants.

use super::baseline::Baseline;
use super::learn::{self, Learned};
use anyhow::{Result, ensure};
use invmine_analysis::study::{Logs, Outcome, Setting};
use invmine_analysis::{cluster::Distance, invariant::Claim, kill::Violations};
use invmine_model::{End, Event, Events, Program, SiteView, Switch, Task};
use invmine_run::{Orders, Patience, Runner};
use invmine_runtime::trace::Invocation;
use invmine_system::locked;
use std::sync::Mutex;

pub struct Study<'a> {
    pub program: &'a Program,
    pub baseline: &'a Baseline,
    pub runner: &'a Runner<'a>,
    pub learned: &'a Learned,
    pub events: &'a dyn Events,
}

/// With no setting, it is of invmine's own way.
pub type Studied = (Option<Setting>, Outcome);

/// One run of every test.
#[derive(Default)]
struct Log {
    calls: Vec<Invocation>,
    /// What it breaks of invmine's own invariants.
    violations: Violations,
    /// Whether a test failed, or the mutant's code ran and may have given another value.
    is_changed: bool,
}

impl Study<'_> {
    /// The outcome of each setting, and last that of invmine's own way. `runs` are of the correct
    /// program, and at most `sample` mutants are drawn. Only those that change something count.
    pub fn compare(&self, clusters: &[u8], runs: usize, sample: usize, seed: u64) -> Result<Vec<Studied>> {
        let switches =
            self.program.mutants.indices().filter_map(|id| self.baseline.instrumentation.plan.switch(self.program, id));
        let is_reached =
            |it: &Switch| self.baseline.tests.all.iter().any(|test| test.reach.sites.contains_key(&it.site));
        let switches = fastrand::Rng::with_seed(seed).choose_multiple(switches.filter(is_reached), sample);
        let (logs, sizes) = (Mutex::new(Logs::default()), [runs, switches.len()]);
        self.events.send(Event::Started(Task::Studying, runs + switches.len()));
        let subjects = std::iter::repeat_n(None, runs).chain(switches.into_iter().map(Some));
        let measured = self.runner.launcher.map(subjects.enumerate(), |(index, switch)| {
            let (log, mut logs) = (self.log(switch)?, locked(&logs));
            for call in log.calls {
                logs.add(index, call);
            }
            self.events.send(Event::Advanced);
            Ok((log.violations.0.len(), log.is_changed))
        })?;
        let (broken, is_changed): (Vec<usize>, Vec<bool>) = measured.into_iter().unzip();
        let advice = "so there is nothing to detect; add a test first";
        ensure!(is_changed[runs..].contains(&true), "no mutant changes what the tests run, {advice}");

        let distances = [None].into_iter().chain(Distance::ALL.map(Some));
        let ks = [1].into_iter().chain(clusters.iter().map(|&k| usize::from(k)).filter(|&k| k > 1));
        let settings = Vec::from_iter(distances.flat_map(|distance| ks.clone().map(move |k| Setting { distance, k })));
        self.events.send(Event::StudiesSettings(settings.len()));
        let mut outcomes = locked(&logs).study(&settings, sizes, seed);
        let used = self.learned.model.invariants.iter().filter(|invariant| invariant.guaranteed && !invariant.refuted);
        outcomes.push(Outcome {
            implications: used.clone().filter(|invariant| matches!(invariant.claim, Claim::Implies(..))).count(),
            invariants: used.count(),
            broken_by_correct: broken[1..runs].into(),
            broken_by_mutants: broken[runs..].into(),
        });
        for outcome in &mut outcomes {
            let mut is_changed = is_changed[runs..].iter();
            outcome.broken_by_mutants.retain(|_| is_changed.next() == Some(&true));
        }
        Ok(settings.into_iter().map(Some).chain([None]).zip(outcomes).collect())
    }

    /// How many of these runs with no mutant would be called a statistical kill.
    pub fn false_kills(&self, runs: usize) -> Result<usize> {
        let (tests, calibration) =
            (Vec::from_iter(self.baseline.tests.trusted().map(|it| it.id)), &self.learned.calibration);
        let convicted = self.runner.launcher.map(0..runs, |_| {
            let first = self.log(None)?.violations;
            Ok(first.0.len() > calibration.threshold(&tests)
                && !calibration.convicting(&tests, &first, &self.log(None)?.violations).is_empty())
        })?;
        Ok(convicted.into_iter().filter(|&convicted| convicted).count())
    }

    fn log(&self, switch: Option<Switch>) -> Result<Log> {
        let (model, swap, mut log) = (&self.learned.model, switch.and_then(|switch| switch.swap), Log::default());
        for test in self.baseline.tests.trusted().filter(|test| test.need.is_none()) {
            let usual = self.runner.orders(test, switch, Patience::Short);
            let ran = self.runner.run(test, &Orders { trace: true, eager: switch.is_some(), ..usual })?;
            let differs = |view: &SiteView| view.hits > 0 && swap.is_none_or(|operator| view.differs_with(operator));
            log.is_changed |= ran.end != End::Passed || ran.reach.sites.values().any(differs);
            let (histories, _) = learn::read_linked(&ran.traces, |call| {
                log.violations.check(model, test.id, &call);
                log.calls.push(call);
            })?;
            log.violations.check_order(model, test.id, &histories);
        }
        Ok(log)
    }
}
