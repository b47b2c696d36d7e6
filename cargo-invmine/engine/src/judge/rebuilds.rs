//! Judges the mutants that no switch can hold, by building them in.

use super::attempt::{Attempt, Tried};
use super::{Judge, Verdicts};
use super::{controls, slow};
use anyhow::{Result, bail};
use invmine_compile::{Builder, ConstantValue, Rebuilder, Rebuilt};
use invmine_model::{End, Event, Evidence, MutantId, Phase, Reach, Task, TestName, Verdict};
use invmine_run::{Profile, Runner};
use invmine_system::{check_stop, unless_stopped};
use std::collections::{HashMap, HashSet};

/// One that does not compile sends all the others to builds of their own.
const MOST_SHARING: usize = 8;
/// So many of the next mutants are asked whether they fit in.
const LOOKED_AT: usize = 100;

impl<'a> Judge<'a> {
    /// Gives the verdict of each mutant, which is pending if the run is stopped first. It uses the runner up, since the
    /// binaries then hold the last mutant.
    pub fn rebuilt(&self, runner: Runner, builder: &Builder, mut verdicts: Verdicts) -> Result<Vec<Verdict>> {
        let rebuilt = self.in_order(verdicts.indices().filter(|&id| verdicts[id].is_none()));
        if unless_stopped(self.finish(runner, builder, &rebuilt, &mut verdicts))?.is_none() {
            for id in rebuilt {
                let killer = verdicts[id].as_ref().and_then(|verdict| self.baseline.tests.named(verdict.killer()?));
                if killer.is_some_and(|test| !controls::has_enough_controls(test)) {
                    verdicts[id] = None;
                }
            }
            for verdict in &mut verdicts {
                verdict.take_if(|verdict| slow::is_untimed(verdict));
            }
        }
        Ok(verdicts.into_iter().map(|verdict| verdict.unwrap_or(Verdict::new(Evidence::Pending))).collect())
    }

    fn finish(&self, mut runner: Runner, builder: &Builder, open: &[MutantId], verdicts: &mut Verdicts) -> Result<()> {
        check_stop()?;
        self.events.send(Event::Phase(Phase::Rebuilds));
        let heaviest = self.baseline.tests.all.iter().map(|test| test.steps).max().unwrap_or(0);
        let mut rebuilder = Rebuilder::new(builder, &self.baseline.instrumentation.plan, heaviest);
        let mut open = open.to_vec();
        while !open.is_empty() {
            self.rebuild_each(&mut runner, &mut rebuilder, &open, verdicts)?;
            let killers = HashSet::from_iter(open.iter().filter_map(|&id| verdicts[id].as_ref()?.killer()));
            let flaky = self.control(&mut runner, &rebuilder, killers)?;
            open.clear();
            for (id, verdict) in verdicts.iter_mut_enumerated() {
                if verdict.take_if(|verdict| verdict.killer().is_some_and(|test| flaky.contains(test))).is_some() {
                    open.push(id);
                }
            }
        }
        self.tell_slow_from_hung(&mut runner, &mut rebuilder, verdicts)
    }

    /// Gives the flaky tests, once each killer that is still in doubt has run in a build with no mutant.
    fn control(
        &self,
        runner: &mut Runner,
        rebuilder: &Rebuilder,
        mut killers: HashSet<&TestName>,
    ) -> Result<HashSet<&'a TestName>> {
        let profile = |name: &TestName| self.baseline.tests.named(name);
        killers.retain(|name| profile(name).is_some_and(|test| test.does_io() || !controls::has_enough_controls(test)));
        if !killers.is_empty() {
            rebuilder.build_control()?;
        }
        if killers.iter().filter_map(|name| profile(name)).any(|it| it.test.needs_doctests()) {
            let Rebuilt::Built(tests) = rebuilder.doctests(self.baseline.lost_doctests)? else {
                bail!("the doctests built at first, and now do not; run again")
            };
            runner.rebuilt_doctests = tests;
        }
        self.find_flaky(runner, &killers)
    }

    fn rebuild_each(
        &self,
        runner: &mut Runner,
        rebuilder: &mut Rebuilder,
        open: &[MutantId],
        verdicts: &mut Verdicts,
    ) -> Result<()> {
        self.events.send(Event::Started(Task::Rebuilding, open.len()));
        let (values, mut by_value) = (rebuilder.constant_values(open)?, HashMap::new());
        let mut shared = HashMap::new();
        for (index, &id) in open.iter().enumerate() {
            if !shared.contains_key(&id) {
                let candidates = open[index..].iter().copied().filter(|id| !shared.contains_key(id)).take(LOOKED_AT);
                shared.extend(self.in_one_build(runner, rebuilder, &self.sharing(candidates))?);
            }
            let (key, reaching) = (self.program.mutants[id].constant.zip(values.get(&id)), self.reaching(id));
            let (verdict, entered) = match (key, key.and_then(|key| by_value.get(&key))) {
                (_, Some(same_value)) => Clone::clone(same_value),
                (Some((_, ConstantValue::Unviable)), _) => untested(Evidence::Unviable),
                (Some((_, ConstantValue::Same)), _) if !reaching.is_empty() => untested(Evidence::SameConstant),
                _ if let Some(Some(found)) = shared.remove(&id) => found,
                _ => self.rebuild(runner, rebuilder, id)?,
            };
            self.known.map_or(Ok(()), |known| known.record(id, &verdict, &reaching, &entered))?;
            by_value.extend(key.map(|key| (key, (verdict.clone(), entered))));
            verdicts[id] = Some(verdict);
            self.events.send(Event::Advanced);
        }
        Ok(())
    }

    /// The first of the mutants, and those that can share its build: no test runs the code of two.
    fn sharing(&self, mutants: impl Iterator<Item = MutantId>) -> Vec<MutantId> {
        let mut chosen = Vec::new();
        let mut functions = HashSet::new();
        let mut taken = HashSet::new();
        for id in mutants {
            let mutant = &self.program.mutants[id];
            let tests = self.reaching(id);
            let function = mutant.function.filter(|&function| self.program.functions[function].const_marks.is_empty());
            let fits = function.is_some_and(|function| !functions.contains(&function))
                && self.marked_block(id).is_some()
                && tests.iter().all(|test| !taken.contains(&test.id) && !test.test.needs_doctests());
            if fits {
                functions.extend(function);
                taken.extend(tests.iter().map(|test| test.id));
                chosen.push(id);
            }
            if chosen.is_empty() || chosen.len() == MOST_SHARING {
                break;
            }
        }
        chosen
    }

    /// `None` for each that needs a build of its own after all.
    fn in_one_build(
        &self,
        runner: &Runner,
        rebuilder: &Rebuilder,
        mutants: &[MutantId],
    ) -> Result<Vec<(MutantId, Option<Grounded>)>> {
        if mutants.len() < 2 || !matches!(rebuilder.build(mutants)?, Rebuilt::Built(())) {
            return Ok(mutants.iter().map(|&id| (id, None)).collect());
        }
        runner.launcher.map(mutants, |&id| {
            let reaching = &self.reaching(id);
            let attempt = Attempt::new(runner, None);
            let tried = attempt.try_tests(reaching)?;
            if matches!(tried, Tried::Caught(_, End::OutOfTime)) {
                return Ok((id, None));
            }
            let verdict = self.verdict(&attempt, id, tried, reaching)?;
            let entered = attempt.entered.take();
            // It may have led a test into another's code.
            let mut others = mutants.iter().filter(|&&other| other != id).filter_map(|&other| self.marked_block(other));
            let is_alone = others.all(|block| !entered.blocks.contains(&block));
            Ok((id, is_alone.then_some((verdict, entered))))
        })
    }

    fn rebuild(&self, runner: &mut Runner, rebuilder: &mut Rebuilder, id: MutantId) -> Result<Grounded> {
        let reaching = &self.reaching(id);
        match rebuilder.build(&[id])? {
            Rebuilt::Built(()) => {}
            Rebuilt::Failed => return Ok(untested(Evidence::Unviable)),
            Rebuilt::RanOut => return Ok(untested(Evidence::BuildRanOut)),
            Rebuilt::Refused(refusal) => return Ok(untested(Evidence::Refused(refusal))),
        }
        let (doctests, others): (Vec<&Profile>, Vec<_>) = reaching.iter().partition(|it| it.test.needs_doctests());
        let mut attempt = Attempt::new(runner, None);
        let mut tried = attempt.try_tests(&others)?;
        // Doctests are slow to build, so only a mutant that the others miss gets to them.
        if let (Tried::Passed(passed), false) = (&mut tried, doctests.is_empty()) {
            let Attempt { entered, refused, hindered, .. } = attempt;
            runner.rebuilt_doctests = match rebuilder.doctests(self.baseline.lost_doctests)? {
                Rebuilt::Built(tests) => tests,
                Rebuilt::Failed => return Ok(untested(Evidence::DoctestDoesNotCompile)),
                Rebuilt::RanOut => return Ok(untested(Evidence::BuildRanOut)),
                Rebuilt::Refused(refusal) => return Ok(untested(Evidence::Refused(refusal))),
            };
            attempt = Attempt { entered, refused, hindered, ..Attempt::new(runner, None) };
            match attempt.try_tests(&doctests)? {
                Tried::Passed(more) => passed.extend(more),
                caught => tried = caught,
            }
        }
        // The time limits hold only for code as quick as that which they were measured on.
        if matches!(tried, Tried::Caught(_, End::OutOfTime)) && rebuilder.match_baseline() {
            return self.rebuild(runner, rebuilder, id);
        }
        Ok((self.verdict(&attempt, id, tried, reaching)?, attempt.entered.take()))
    }
}

/// A verdict, and the blocks that it rests on.
type Grounded = (Verdict, Reach);

fn untested(evidence: Evidence) -> Grounded {
    (Verdict::new(evidence), Reach::default())
}
