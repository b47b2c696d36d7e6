//! Gives every mutant its verdict.

use super::diagnose::Diagnoser;
use super::learn::Learned;
use super::session::Session;
use super::trial::{self, Finding, Trial};
use super::worker::{End, Reach, Worker};

use crate::build::plan::{Rejection, Unit};

use crate::cache::Verdicts;
use crate::mutate::{BlockId, MutantId, RuledOut, SiteId};
use crate::report::model::{Outcome, Verdict};
use crate::report::progress::{self, Bar};
use crate::report::timings;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// Neighbouring mutants go to one worker in this many at a time, and each tries the last killer
/// first. The batches do not depend on the number of workers, so neither does the report.
const BATCH: usize = 12;

pub struct Campaign<'a, 'b> {
    pub session: &'b mut Session<'a>,
    /// `None` if only kills are wanted, and no diagnosis.
    pub learned: Option<&'b Learned>,
    /// The verdicts of earlier runs, to which it adds its own.
    pub known: Option<&'b Verdicts>,
}

impl Campaign<'_, '_> {
    /// One verdict for each mutant of the program.
    pub fn run(&mut self) -> Result<Vec<Verdict>> {
        let program = self.session.program;
        let in_build = Reach::of(self.session.pool.build_slot.1);
        timings::enter("mutants");
        let (mut verdicts, mut switched, mut alone, mut reused) =
            (BTreeMap::new(), Vec::new(), Vec::new(), BTreeSet::new());
        for id in 0..program.mutants.len() {
            if let Some(verdict) = self.settled(id) {
                verdicts.insert(id, verdict);
            } else if let Some(verdict) = self.recall(id, &in_build)? {
                verdicts.insert(id, verdict);
                reused.insert(id);
            } else if self.site(id, &in_build).is_some() {
                switched.push(id)
            } else {
                alone.push(id)
            }
        }
        if !reused.is_empty() {
            progress::status("Reusing", &progress::count(reused.len(), "verdict"));
        }
        let mut checked = BTreeSet::new();
        loop {
            verdicts.extend(self.run_switched(&switched, &in_build)?);
            let is_checked =
                |id, verdict| reused.contains(id) && self.known.is_some_and(|known| known.is_steady(verdict));
            let unchecked =
                verdicts.iter().filter(|(id, verdict)| !is_checked(*id, verdict)).map(|(_, verdict)| verdict);
            let flaky = self.find_flaky(unchecked, &mut checked)?;
            let is_revoked = |verdict: &Verdict| {
                verdict.outcome.is_kill() && verdict.test.as_ref().is_some_and(|test| flaky.contains(test))
            };
            let revoked = verdicts.extract_if(.., |_, verdict| is_revoked(verdict)).map(|(id, _)| id);
            let (again, built): (Vec<_>, Vec<_>) = revoked.partition(|&id| self.site(id, &in_build).is_some());
            alone.extend(built);
            if again.is_empty() {
                break;
            }
            switched = again;
        }
        verdicts.extend(self.run_rebuilt(&alone, &in_build)?);
        Ok(verdicts.into_values().collect())
    }

    /// The site whose switch turns a mutant on. A switch does nothing for code that runs inside the build.
    fn site(&self, id: MutantId, in_build: &Reach) -> Option<SiteId> {
        let (site, _) = self.session.builder.plan.switch(self.session.program, id)?;
        (!in_build.sites.contains_key(&site)).then_some(site)
    }

    /// The tests that run a mutant's code, cheapest first.
    pub(super) fn reaching(&self, id: MutantId, in_build: &Reach) -> Vec<usize> {
        if let Some(site) = self.site(id, in_build) {
            return self.tests(|reach| reach.sites.contains_key(&site));
        }
        let Session { program, builder, .. } = &*self.session;
        let is_marked = |block: &usize| builder.plan.is_on(program, Unit::Blocks(program.blocks[*block].function));
        // What runs inside the build, or where no marker can go, may matter to any test.
        let block = program.mutants[id].block.filter(|block| is_marked(block) && !in_build.blocks.contains(block));
        self.tests(|reach| block.is_none_or(|block| reach.blocks.contains(&block)))
    }

    fn recall(&self, id: MutantId, in_build: &Reach) -> Result<Option<Verdict>> {
        let Some(known) = self.known.filter(|known| known.has(self.session, id)) else { return Ok(None) };
        match known.find(self.session, id, &self.reaching(id, in_build)) {
            // The test that gets nearest may be another by now.
            Some(verdict) if verdict.outcome == Outcome::Unreached => {
                self.verdict(&self.trial_alone(), id, Finding::Passed(Vec::new()), &[]).map(Some)
            }
            found => Ok(found),
        }
    }

    pub(super) fn record(
        &self,
        id: MutantId,
        verdict: &Verdict,
        reaching: &[usize],
        entered: Vec<BlockId>,
    ) -> Result<()> {
        self.known.map_or(Ok(()), |known| known.record(self.session, id, verdict, reaching, entered))
    }

    /// The verdict of a mutant that needs no run.
    fn settled(&self, id: MutantId) -> Option<Verdict> {
        let (mutant, builder) = (&self.session.program.mutants[id], &self.session.builder);
        let skipped = |why: &str| Some(Verdict { notes: vec![why.to_owned()], ..Verdict::new(Outcome::Skipped) });
        match (&mutant.ruled_out, builder.plan.rejected.get(&id)) {
            (Some(RuledOut::Skipped(reason)), _) => skipped(reason),
            _ if !builder.built.contains(&mutant.condition) => skipped("`cfg` or the chosen features leave it out"),
            (Some(RuledOut::Unviable), _) | (_, Some(Rejection::Unviable)) => Some(Verdict::new(Outcome::Unviable)),
            _ => None,
        }
    }

    /// The names of the flaky tests, once each test that convicted a mutant has been rerun.
    fn find_flaky<'v>(
        &self,
        verdicts: impl Iterator<Item = &'v Verdict>,
        checked: &mut BTreeSet<String>,
    ) -> Result<BTreeSet<String>> {
        let bench = &self.session.bench;
        let convicting =
            verdicts.filter(|verdict| verdict.outcome.is_kill()).filter_map(|verdict| verdict.test.clone());
        let unchecked: BTreeSet<String> = convicting.filter(|name| checked.insert(name.clone())).collect();
        self.session.pool.map(
            bench.tests.iter().filter(|profile| unchecked.contains(&profile.test.name)),
            |worker, profile| {
                if !trial::is_steady(bench, worker, profile)? {
                    profile.mark_flaky();
                }
                Ok(())
            },
        )?;
        Ok(bench.tests.iter().filter(|profile| profile.is_flaky()).map(|profile| profile.test.name.clone()).collect())
    }

    fn diagnoser<'c>(&'c self, trial: &'c Trial<'c>, mutant: MutantId) -> Option<Diagnoser<'c>> {
        let session = &*self.session;
        let form = trial.switch.and_then(|(site, _)| session.builder.plan.form(session.program, site));
        Some(Diagnoser {
            program: session.program,
            learned: self.learned?,
            trial,
            mutant: &session.program.mutants[mutant],
            form,
        })
    }

    /// The tests that satisfy `wanted`, cheapest first.
    fn tests(&self, wanted: impl Fn(&Reach) -> bool) -> Vec<usize> {
        let tests = &self.session.bench.tests;
        let mut chosen: Vec<usize> = (0..tests.len()).filter(|&test| wanted(&tests[test].reach)).collect();
        chosen.sort_by_key(|&test| (tests[test].is_repeat, tests[test].shares, tests[test].steps));
        chosen
    }

    fn run_switched(&self, mutants: &[MutantId], in_build: &Reach) -> Result<Vec<(MutantId, Verdict)>> {
        let (program, bar) = (self.session.program, Bar::new("Testing", mutants.len(), "mutant", ""));
        let neighbours = mutants.chunk_by(|&a, &b| program.mutants[a].function == program.mutants[b].function);
        let batches =
            self.session.pool.map(neighbours.flat_map(|mutants| mutants.chunks(BATCH)), |worker, batch| {
                let mut killers = Vec::new();
                let judge = |&id: &MutantId| {
                    let reaching = self.reaching(id, in_build);
                    worker.take_entered();
                    let verdict = self.switched(worker, id, &reaching, &mut killers)?;
                    if !reaching.is_empty() {
                        self.record(id, &verdict, &reaching, worker.take_entered())?;
                    }
                    bar.advance();
                    Ok((id, verdict))
                };
                batch.iter().map(judge).collect::<Result<Vec<_>>>()
            })?;
        Ok(batches.into_iter().flatten().collect())
    }

    fn switched(&self, worker: &Worker, id: MutantId, reaching: &[usize], killers: &mut Vec<usize>) -> Result<Verdict> {
        let session = &*self.session;
        let trial = Trial { bench: &session.bench, worker, switch: session.builder.plan.switch(session.program, id) };
        let mut candidates: Vec<usize> =
            reaching.iter().copied().filter(|&test| session.may_notice(id, test)).collect();
        let cheapest = candidates.first().map_or(0, |&test| session.bench.tests[test].steps);
        let is_affordable = |test: usize| session.bench.tests[test].steps <= cheapest * 10 + 100_000;
        candidates.sort_by_key(|&test| {
            killers.iter().position(|&killer| killer == test && is_affordable(test)).unwrap_or(usize::MAX)
        });
        let finding = trial.run(&candidates)?;
        if let Finding::Killed(test) = finding {
            killers.insert(0, test);
        }
        self.verdict(&trial, id, finding, reaching)
    }

    pub(super) fn verdict(&self, trial: &Trial, id: MutantId, finding: Finding, reaching: &[usize]) -> Result<Verdict> {
        let by = |outcome, test: usize| Verdict {
            test: Some(trial.bench.tests[test].test.name.clone()),
            ..Verdict::new(outcome)
        };
        Ok(match finding {
            Finding::Killed(test) => by(Outcome::Killed, test),
            Finding::Hung(test, end) => {
                let lack = if end == End::OutOfMemory { "memory" } else { "steps or time" };
                Verdict { notes: vec![format!("the test ran out of {lack}")], ..by(Outcome::Hung, test) }
            }
            Finding::Passed(passed) => match self.diagnoser(trial, id) {
                Some(diagnoser) => diagnoser.diagnose(reaching, &passed)?,
                None => Verdict::new(Outcome::Survived),
            },
        })
    }
}
