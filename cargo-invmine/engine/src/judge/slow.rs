//! Tells a mutant that never ends from one that is only slower. A count of steps cannot.

use super::attempt::Attempt;
use super::{Judge, Verdicts};
use anyhow::Result;
use invmine_compile::{Rebuilder, Rebuilt};
use invmine_model::{End, Event, Evidence, MutantId, Reach, Task, Verdict};
use invmine_run::{Allowance, Orders, Patience, Profile, Runner};

/// The processor's time that a test gets, in a build with hardly any instrumentation.
const CPU_TIME: Allowance = Allowance(3, 1);
/// A switch slows a tight loop down where it is not optimised.
const UNOPTIMISED_CPU_TIME: Allowance = Allowance(3, 2);

pub fn is_untimed(verdict: &Verdict) -> bool {
    matches!(verdict.evidence, Evidence::TestRanOut(End::OutOfSteps))
}

impl Judge<'_> {
    /// Runs each mutant that ran out of steps again, against the clock. Those with a switch share one build.
    pub(super) fn tell_slow_from_hung(
        &self,
        runner: &mut Runner,
        rebuilder: &mut Rebuilder,
        verdicts: &mut Verdicts,
    ) -> Result<()> {
        let ran_out = |id: &MutantId| verdicts[*id].as_ref().is_some_and(is_untimed);
        let (switched, edited): (Vec<_>, Vec<_>) =
            verdicts.indices().filter(ran_out).partition(|&id| self.switch(id).is_some());
        self.events.send(Event::Started(Task::Timing, switched.len() + edited.len()));
        for mutants in [&switched[..]].into_iter().chain(edited.chunks(1)).filter(|it| !it.is_empty()) {
            let heaviest = mutants.iter().flat_map(|&id| self.reaching(id)).map(|test| test.steps).max().unwrap_or(0);
            if !rebuilder.build_bare(mutants, self.switch(mutants[0]).is_some(), heaviest)? {
                continue;
            }
            let allowance = if rebuilder.is_optimised() { CPU_TIME } else { UNOPTIMISED_CPU_TIME };
            let hung = |id: MutantId| self.baseline.tests.named(verdicts[id].as_ref()?.killer()?);
            let mut open = Vec::from_iter(mutants.iter().filter_map(|&id| Some((id, hung(id)?, None))));
            // Doctests are slow to build, so they come last.
            for with_doctests in [false, true] {
                let waits = |(id, _, verdict): &(MutantId, &Profile, Option<Verdict>)| {
                    verdict.is_none() && self.reaching(*id).iter().any(|it| it.test.needs_doctests())
                };
                if with_doctests {
                    let built = open.iter().any(waits).then(|| rebuilder.doctests(self.baseline.lost_doctests));
                    let Some(Rebuilt::Built(tests)) = built.transpose()? else { break };
                    runner.rebuilt_doctests = tests;
                }
                let runner = &*runner;
                runner.launcher.map(open.iter_mut().filter(|it| it.2.is_none()), |(id, first, verdict)| {
                    *verdict = self.time(runner, *id, first, allowance, with_doctests)?;
                    verdict.iter().for_each(|_| self.events.send(Event::Advanced));
                    Ok(())
                })?;
            }
            for (id, first, verdict) in open {
                if verdict.is_none() {
                    self.events.send(Event::Advanced);
                }
                let verdict = verdict.or_else(|| self.needs_left_out(id));
                let verdict = verdict.unwrap_or_else(|| Verdict::from_test(first.name(), Evidence::OnlySlower));
                self.known.map_or(Ok(()), |known| known.record(id, &verdict, &self.reaching(id), &Reach::default()))?;
                verdicts[id] = Some(verdict);
            }
        }
        Ok(())
    }

    /// Tries either the doctests or the other tests, starting with the one that ran out. `None` if all pass.
    fn time(
        &self,
        runner: &Runner,
        id: MutantId,
        first: &Profile,
        allowance: Allowance,
        doctests: bool,
    ) -> Result<Option<Verdict>> {
        let mut tests = self.reaching(id);
        tests.retain(|test| test.test.needs_doctests() == doctests && !test.is_flaky() && test.need.is_none());
        tests.sort_by_key(|test| test.id != first.id);
        let attempt = Attempt::new(runner, self.switch(id));
        for test in tests {
            let cpu_seconds = Some(allowance.cpu_time(test).as_secs());
            let orders = Orders { budget: None, cpu_seconds, ..runner.orders(test, attempt.switch, Patience::Long) };
            let ran = attempt.run(test, &orders, true)?;
            let evidence = match (ran.end, ran.effects.refused) {
                (End::Passed, _) => continue,
                (_, Some(refusal)) => Evidence::Refused(refusal),
                (End::Failed, _) => Evidence::TestFailed,
                (end, _) => Evidence::TestRanOut(end),
            };
            return Ok(Some(Verdict::from_test(test.name(), evidence)));
        }
        Ok(None)
    }
}
