//! Judges the mutants that no switch can hold, each in a build of its own.

use super::attempt::{Attempt, Tried};
use super::judge::{Judge, Verdicts};
use crate::build::{Builder, ConstantValue, Rebuilder, Rebuilt};
use crate::model::{Blocks, Event, Evidence, MutantId, Phase, Task, Verdict};
use crate::run::{Profile, Runner};
use anyhow::Result;
use std::collections::HashMap;

impl Judge<'_> {
    /// Gives every verdict. It uses the runner up, since the binaries then hold the last mutant.
    pub fn rebuilt(&self, mut runner: Runner, builder: &Builder, mut verdicts: Verdicts) -> Result<Vec<Verdict>> {
        let open = Vec::from_iter(verdicts.indices().filter(|&id| verdicts[id].is_none()));
        self.events.send(Event::Phase(Phase::Rebuilds));
        self.events.send(Event::Started(Task::Rebuilding, open.len()));
        let heaviest = self.baseline.tests.all.iter().map(|test| test.steps).max().unwrap_or(0);
        let rebuilder = Rebuilder::new(builder, &self.baseline.instrumentation.plan, heaviest);
        let (values, mut twins) = (rebuilder.constant_values(&open)?, HashMap::new());
        for id in open {
            let (key, reaching) = (self.program.mutants[id].constant.zip(values.get(&id)), self.reaching(id));
            let (verdict, entered) = match (key, key.and_then(|key| twins.get(&key))) {
                (_, Some(twin)) => Clone::clone(twin),
                (Some((_, ConstantValue::Unviable)), _) => untested(Evidence::Unviable),
                (Some((_, ConstantValue::Same)), _) if !reaching.is_empty() => untested(Evidence::SameConstant),
                _ => self.rebuild(&mut runner, &rebuilder, id)?,
            };
            self.known.map_or(Ok(()), |known| known.record(id, &verdict, &reaching, &entered))?;
            twins.extend(key.map(|key| (key, (verdict.clone(), entered))));
            verdicts[id] = Some(verdict);
            self.events.send(Event::Advanced);
        }
        Ok(verdicts.into_iter().flatten().collect())
    }

    fn rebuild(&self, runner: &mut Runner, rebuilder: &Rebuilder, id: MutantId) -> Result<Grounded> {
        let reaching = &self.reaching(id);
        match rebuilder.build(id)? {
            Rebuilt::Built(()) => {}
            Rebuilt::Failed => return Ok(untested(Evidence::Unviable)),
            Rebuilt::RanOut => return Ok(untested(Evidence::BuildRanOut)),
        }
        let (doctests, others): (Vec<&Profile>, Vec<_>) = reaching.iter().partition(|it| it.name().doctest().is_some());
        let mut attempt = Attempt::new(runner, None);
        let mut tried = attempt.try_tests(&others)?;
        // Doctests are slow to build, so only a mutant that the others miss gets to them.
        if let (Tried::Passed(passed), false) = (&mut tried, doctests.is_empty()) {
            let entered = attempt.entered;
            runner.rebuilt_doctests = match rebuilder.doctests(self.baseline.lost_doctests.len())? {
                Rebuilt::Built(tests) => tests,
                Rebuilt::Failed => return Ok(untested(Evidence::DoctestDoesNotCompile)),
                Rebuilt::RanOut => return Ok(untested(Evidence::BuildRanOut)),
            };
            attempt = Attempt { runner, switch: None, entered };
            match attempt.try_tests(&doctests)? {
                Tried::Passed(more) => passed.extend(more),
                caught => tried = caught,
            }
        }
        Ok((self.verdict(&attempt, id, tried, reaching)?, attempt.entered.take()))
    }
}

/// A verdict, and the blocks that it rests on.
type Grounded = (Verdict, Blocks);

fn untested(evidence: Evidence) -> Grounded {
    (Verdict::new(evidence), Blocks::new())
}
