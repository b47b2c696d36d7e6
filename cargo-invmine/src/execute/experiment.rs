//! Collects the logs for Pol's experiment: whole traced runs of the tests, with and without mutants.

use super::bench::Patience;
use super::learn::{self, Learned};
use super::session::Session;
use super::trial::Trial;
use super::worker::{End, Orders, Worker};
use crate::mutate::{Form, MutantId};
use crate::report::progress::Bar;
use anyhow::Result;
use invmine_analysis::kill::Violations;
use invmine_runtime::switch::operator;
use invmine_runtime::trace::Invocation;

/// One run of every test.
pub struct Log {
    pub calls: Vec<Invocation>,
    /// What it breaks of invmine's own invariants.
    pub violations: Violations,
    /// Whether a test failed, or the mutant's code ran and may have given another value.
    pub is_changed: bool,
}

pub struct Experiment<'a, 'b> {
    pub session: &'b Session<'a>,
    pub learned: &'b Learned,
}

impl Experiment<'_, '_> {
    fn tests(&self) -> Vec<usize> {
        self.session.trusted_runs().into_iter().map(|(test, _)| test).collect()
    }

    /// A log for each mutant, where `None` is the correct program. They are handed over as they come.
    pub fn logs<T: Send>(
        &self,
        mutants: Vec<Option<MutantId>>,
        take: impl Fn(usize, Log) -> T + Sync,
    ) -> Result<Vec<T>> {
        let bar = Bar::new("Tracing", mutants.len(), "run", "");
        self.session.pool.map(mutants.into_iter().enumerate(), |worker, (index, mutant)| {
            let log = self.log(worker, mutant)?;
            bar.advance();
            Ok(take(index, log))
        })
    }

    /// How many of these runs with no mutant would be called a statistical kill.
    pub fn false_kills(&self, runs: usize) -> Result<usize> {
        let (tests, calibration) = (self.tests(), &self.learned.calibration);
        let convicted = self.session.pool.map(0..runs, |worker, _| {
            let first = self.log(worker, None)?.violations;
            Ok(first.0.len() > calibration.threshold(&tests)
                && !calibration.convicting(&tests, &first, &self.log(worker, None)?.violations).is_empty())
        })?;
        Ok(convicted.into_iter().filter(|&convicted| convicted).count())
    }

    fn log(&self, worker: &Worker, mutant: Option<MutantId>) -> Result<Log> {
        let Session { program, bench, builder, .. } = self.session;
        let trial = Trial { bench, worker, switch: mutant.and_then(|mutant| builder.plan.switch(program, mutant)) };
        let is_swap = trial
            .switch
            .is_some_and(|(site, _)| matches!(builder.plan.form(program, site), Some(Form::Operands { .. })));
        let swap = mutant.filter(|_| is_swap).and_then(|mutant| operator::code(&program.mutants[mutant].to));
        let mut log = Log { calls: Vec::new(), violations: Violations::default(), is_changed: false };
        for test in self.tests() {
            let profile = &bench.tests[test];
            let orders = Orders { trace: true, eager: mutant.is_some(), ..trial.orders(profile, Patience::Short) };
            let ran = bench.run(worker, profile, &orders)?;
            let differs = ran
                .reach
                .sites
                .values()
                .any(|site| site.hits > 0 && swap.is_none_or(|code| site.differing >> code & 1 == 1));
            log.is_changed |= ran.end != End::Passed || differs;
            let (histories, _) = learn::read_linked(&ran.traces, |call| {
                log.violations.check(&self.learned.model, test, &call);
                log.calls.push(call);
            })?;
            log.violations.check_order(&self.learned.model, test, &histories);
        }
        Ok(log)
    }
}
