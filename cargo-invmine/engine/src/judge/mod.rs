//! Gives a verdict to every mutant that needs no build of its own.

mod attempt;
mod controls;
mod diagnose;
mod order;
mod rebuilds;
pub mod reuse;
mod slow;

use self::attempt::{Attempt, Tried};
use self::diagnose::{Diagnoser, unreached};
use self::reuse::KnownVerdicts;
use crate::baseline::{Baseline, constants::Evaluation};
use crate::mining::Mining;
use anyhow::Result;
use index_vec::IndexVec;
use invmine_model::{
    BlockId, Doubt, End, Event, Events, Evidence, Inclusion, Instrumentation, MutantId, Outcome, Phase,
};
use invmine_model::{Program, Rejection, RuledOut, Skip, Switch, Task, TestId, TestName, Unit, Verdict};
use invmine_run::{Allowance, Profile, Runner, Stability};
use invmine_system::{locked, time_left, unless_stopped};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

/// So many neighbouring mutants take turns, and each tries the killers of those before it first. The batches do not
/// depend on the number of workers, so neither does the report.
const BATCH: usize = 12;
/// A small change has few mutants, most in one function, and all workers should get some.
const LEAST_BATCHES: usize = 8;
/// A neighbour's killer goes first only if it costs no more than this, beside the cheapest test.
const AFFORDABLE: Allowance = Allowance(10, 100_000);

pub struct Judge<'a> {
    pub program: &'a Program,
    pub baseline: &'a Baseline,
    /// `None` if only kills are wanted, and no diagnosis.
    mining: Option<&'a Mining<'a>>,
    /// The verdicts of earlier runs, to which it adds its own.
    known: Option<&'a KnownVerdicts<'a>>,
    pub events: &'a dyn Events,
    seed: u64,
    /// The mutants that have had their turn behind a switch, whether or not that decided them.
    tried: Mutex<HashSet<MutantId>>,
}

/// `None` for a mutant that is still to be judged.
pub type Verdicts = IndexVec<MutantId, Option<Verdict>>;

/// The verdict of a mutant that no test in the sandbox catches, if one outside might.
fn needs_outside(switch: Option<Switch>, reaching: &[&Profile]) -> Option<Verdict> {
    let mut depending = reaching.iter().filter(|test| switch.is_none_or(|switch| test.depends_on(switch)));
    depending.find_map(|test| Some(Verdict::from_test(test.name(), Evidence::TestNeeds(test.need.clone()?))))
}

impl<'a> Judge<'a> {
    /// One that gives no diagnosis, and uses no cache. The `seed` is for the order of the mutants.
    pub fn new(program: &'a Program, baseline: &'a Baseline, seed: u64, events: &'a dyn Events) -> Self {
        Self { program, baseline, mining: None, known: None, events, seed, tried: Mutex::default() }
    }

    pub fn with_diagnoses(self, mining: &'a Mining<'a>, known: &'a KnownVerdicts<'a>) -> Self {
        Self { mining: Some(mining), known: Some(known), ..self }
    }

    /// If the run is stopped, it gives the verdicts so far.
    pub fn switched(&self, runner: &Runner) -> Result<Verdicts> {
        self.events.send(Event::Phase(Phase::Mutants));
        let mut verdicts = self.without_runs();
        let open = self.in_order(verdicts.indices().filter(|&id| verdicts[id].is_none()));
        let (mut switched, rebuilt): (Vec<_>, Vec<_>) = open.iter().partition(|&&id| self.first_try(id).is_some());
        let builds = self.baseline.instrumentation.plan.shortest_build.unwrap_or_default() * rebuilt.len() as u32;
        let time = self.time_of_runs(&open, runner.launcher.workers()) + builds;
        self.events.send(Event::Expects { time, left: time_left() });
        self.events.send(Event::ExpectsAfterwards(builds));

        // A run that did not finish may not have got to the controls of its killers.
        let mut unchecked = HashSet::from_iter(verdicts.iter().flatten().filter_map(|it| self.in_need_of_controls(it)));
        unchecked.retain(|name| self.known.is_some_and(|known| !known.steady.contains(*name)));
        loop {
            let deterministic = Vec::from_iter(self.baseline.tests.all.iter().filter(|test| test.is_deterministic()));
            let checked = self.find_flaky(runner, &std::mem::take(&mut unchecked));
            let judged = unless_stopped(checked.and_then(|_| self.run_all(runner, &switched, &mut verdicts)))?;
            // While a test seemed deterministic, two failures were enough.
            let doubted = deterministic.into_iter().filter(|test| !test.is_deterministic());
            let flaky = self.baseline.tests.all.iter().filter(|test| test.is_flaky());
            let doubted = HashSet::<_>::from_iter(doubted.chain(flaky).map(Profile::name));
            let mut lost = Vec::new();
            for (id, verdict) in verdicts.iter_mut_enumerated() {
                if verdict.take_if(|verdict| verdict.killer().is_some_and(|test| doubted.contains(test))).is_some() {
                    lost.push(id);
                }
            }
            switched = self.in_order(lost.into_iter().filter(|&id| self.first_try(id).is_some()));
            if switched.is_empty() || judged.is_none() {
                self.events.send(Event::ExpectsAfterwards(Duration::ZERO));
                return Ok(verdicts);
            }
        }
    }

    /// The verdicts that the source, the build or an earlier run gives.
    fn without_runs(&self) -> Verdicts {
        let mut verdicts = Verdicts::new();
        let mut doubts = BTreeMap::new();
        let mut reused = 0;
        for id in self.program.mutants.indices() {
            let mut verdict = self.settled(id).map(Verdict::new);
            match verdict.is_none().then(|| self.recall(id)).flatten() {
                Some(Ok(recalled)) => {
                    verdict = Some(recalled);
                    reused += 1;
                    locked(&self.tried).insert(id);
                }
                Some(Err(doubt)) => *doubts.entry(doubt).or_default() += 1,
                None => {}
            }
            verdicts.push(verdict);
        }
        self.events.send(Event::ReusesVerdicts(reused));
        self.events.send(Event::DoubtsVerdicts(&doubts));
        verdicts
    }

    /// The killer of a verdict, unless it had its controls as the kill was confirmed.
    fn in_need_of_controls(&self, verdict: &Verdict) -> Option<&'a TestName> {
        let test = self.baseline.tests.named(verdict.killer()?)?;
        (test.is_deterministic() || verdict.outcome() == Outcome::Hung).then_some(test.name())
    }

    /// Whether a postponed test reaches a mutant that no test kills quickly.
    pub fn needs_postponed(&self, runner: &Runner) -> Result<bool> {
        let is_needed = AtomicBool::new(false);
        runner.launcher.map(self.program.mutants.indices(), |id| {
            let (postponed, mut tests): (Vec<_>, _) =
                self.reaching(id).into_iter().partition(|it| it.stability() == Stability::Unknown);
            if postponed.is_empty() || self.settled(id).is_some() || is_needed.load(SeqCst) {
                return Ok(());
            }
            let is_killed = match self.switch(id).filter(|_| !self.is_in_constants(id)) {
                Some(switch) => {
                    tests.retain(|test| test.may_notice(switch));
                    let attempt = Attempt::new(runner, Some(switch));
                    attempt.seems_killed(&tests)? || attempt.seems_killed_early(&postponed)?
                }
                None => false,
            };
            is_needed.fetch_or(!is_killed, SeqCst);
            Ok(())
        })?;
        Ok(is_needed.into_inner())
    }

    fn switch(&self, id: MutantId) -> Option<Switch> {
        self.first_try(id).filter(|_| self.program.mutants[id].has_switch())
    }

    fn first_try(&self, id: MutantId) -> Option<Switch> {
        let is_seen = !self.has_const_copy(id) || self.baseline.constants.is_some();
        self.baseline.instrumentation.first_try(self.program, id).filter(|_| is_seen)
    }

    fn has_const_copy(&self, id: MutantId) -> bool {
        self.program.mutants[id].function.is_some_and(|function| self.program.functions[function].const_copy.is_some())
    }

    /// Whether a constant may run the mutant, which its switch then leaves as it was.
    fn is_in_constants(&self, id: MutantId) -> bool {
        let known = self.baseline.constants.as_ref().zip(self.switch(id));
        self.has_const_copy(id) && known.is_none_or(|(constants, switch)| constants.run(switch))
    }

    /// `None` for code that runs inside the build, or where no marker can go. That may matter to any test.
    fn marked_block(&self, id: MutantId) -> Option<BlockId> {
        let Instrumentation { plan, run_in_build, .. } = &self.baseline.instrumentation;
        let is_marked = |block: &BlockId| plan.is_on(self.program, Unit::Blocks(self.program.blocks[*block].function));
        self.program.mutants[id].block.filter(|block| is_marked(block) && !run_in_build.blocks.contains(block))
    }

    /// The tests that run a mutant's code, cheapest first.
    fn reaching(&self, id: MutantId) -> Vec<&'a Profile> {
        let block = self.marked_block(id);
        let (switch, mut tests) = (self.switch(id), Vec::from_iter(&self.baseline.tests.all));
        let is_in_constants = self.is_in_constants(id);
        tests.retain(|Profile { reach, .. }| match switch {
            _ if is_in_constants => true,
            Some(switch) => reach.sites.contains_key(&switch.site),
            None => block.is_none_or(|block| reach.blocks.contains(&block)),
        });
        tests.sort_by_key(|test| (test.is_repeat, test.does_io(), test.seconds_of_waiting(), test.steps));
        tests
    }

    /// For a mutant that needs no run.
    fn settled(&self, id: MutantId) -> Option<Evidence> {
        let (mutant, build) = (&self.program.mutants[id], &self.baseline.instrumentation);
        match (&mutant.ruled_out, build.plan.rejected.get(&id)) {
            (Some(RuledOut::Skipped(skip)), _) => Some(Evidence::Skipped(skip.clone())),
            _ if mutant.inclusion == Inclusion::Recheck && !self.may_be_affected(id) => {
                Some(Evidence::Skipped(Skip::Unaffected))
            }
            _ if let Some(features) = build.features_off.get(&mutant.condition).cloned() => {
                let is_edited = mutant.inclusion == Inclusion::Edited;
                Some(if is_edited {
                    Evidence::NeedsFeatures(features)
                } else {
                    Evidence::Skipped(Skip::Features(features))
                })
            }
            _ if !build.compiled.contains(&mutant.condition) => Some(Evidence::Skipped(Skip::Cfg)),
            (Some(RuledOut::Unviable), _) | (_, Some(Rejection::Unviable)) => Some(Evidence::Unviable),
            _ => None,
        }
    }

    /// For a mutant that a change leaves alone: whether its function may now be run or checked in another way.
    fn may_be_affected(&self, id: MutantId) -> bool {
        let mutant = &self.program.mutants[id];
        self.baseline.affected.as_ref().is_none_or(|names| names.contains(mutant.short_item()))
            || (mutant.function.is_some() && self.reaching(id).is_empty())
    }

    /// The verdict of a mutant that the tests miss, if one that is left out might not.
    fn needs_left_out(&self, id: MutantId) -> Option<Verdict> {
        let name = self.program.mutants[id].short_item();
        let (test, _) = self.baseline.left_out.iter().find(|(_, used)| used.contains(name))?;
        Some(Verdict::new(Evidence::TestLeftOut(test.clone())))
    }

    fn recall(&self, id: MutantId) -> Option<Result<Verdict, Doubt>> {
        let found = self.known?.find(id, || self.reaching(id))?;
        if found.as_ref().is_ok_and(|it| it.outcome().is_missed()) && self.needs_left_out(id).is_some() {
            return None;
        }
        // The test that gets nearest may be another by now.
        Some(found.map(|it| {
            if it.outcome() == Outcome::Unreached { unreached(self.program, &self.baseline.tests, id) } else { it }
        }))
    }

    /// The flaky tests, once those named have been rerun.
    fn find_flaky(&self, runner: &Runner, names: &HashSet<&TestName>) -> Result<HashSet<&'a TestName>> {
        let tests = self.baseline.tests.all.iter();
        runner.launcher.map(tests.clone().filter(|test| names.contains(test.name())), |test| {
            Ok((!controls::is_steady(runner, test)?).then(|| test.mark(Stability::Flaky)))
        })?;
        Ok(tests.filter(|test| test.is_flaky()).map(Profile::name).collect())
    }

    /// Judges the mutants in their order. What is done stays in `verdicts`, even after an error.
    fn run_all(&self, runner: &Runner, mutants: &[MutantId], verdicts: &mut Verdicts) -> Result<()> {
        self.events.send(Event::Started(Task::Judging, mutants.len()));
        let size =
            if self.program.is_for_change { mutants.len().div_ceil(LEAST_BATCHES).clamp(1, BATCH) } else { BATCH };
        let mut by_place = mutants.to_vec();
        by_place.sort();
        let neighbours =
            by_place.chunk_by(|&a, &b| self.program.mutants[a].function == self.program.mutants[b].function);
        let batches = Vec::from_iter(neighbours.flat_map(|mutants| mutants.chunks(size)));
        let batch_of = batches.iter().enumerate().flat_map(|(index, batch)| batch.iter().map(move |&id| (id, index)));
        let batch_of = HashMap::<_, _>::from_iter(batch_of);
        let killers = Vec::from_iter(batches.iter().map(|_| Mutex::default()));
        let verdicts = Mutex::new(verdicts);
        runner.launcher.map_in_groups(mutants.iter().map(|id| (batch_of[id], *id)), |id| {
            let verdict = self.run_one(Attempt::new(runner, self.first_try(id)), id, &killers[batch_of[&id]])?;
            if verdict.as_ref().is_some_and(|it| it.outcome() == Outcome::Survived) && self.mining.is_some() {
                self.events.send(Event::Survives(self.program, &self.program.mutants[id]));
            }
            self.events.send(Event::Advanced);
            locked(&self.tried).insert(id);
            locked(&verdicts)[id] = verdict;
            Ok(())
        })?;
        Ok(())
    }

    /// `killers` are those of its neighbours, the latest first. `None` if only a build can tell.
    fn run_one(&self, attempt: Attempt, id: MutantId, killers: &Mutex<Vec<TestId>>) -> Result<Option<Verdict>> {
        let (runner, reaching) = (attempt.runner, self.reaching(id));
        let mut tests = reaching.clone();
        tests.retain(|test| attempt.switch.is_some_and(|switch| test.may_notice(switch)));
        let is_in_constants = self.is_in_constants(id);
        if let Some((constants, switch)) =
            self.baseline.constants.as_ref().zip(attempt.switch).filter(|_| is_in_constants)
        {
            match constants.evaluate(self.program, runner, switch)? {
                Evaluation::Ends => self.keep_blind_to_constants(id, &mut tests),
                Evaluation::Panics => return self.recorded(id, Verdict::new(Evidence::Unviable), &reaching, &attempt),
                Evaluation::Unknown => return Ok(None),
            }
        }
        let most_steps = AFFORDABLE.steps(tests.first().map_or(0, |cheapest| cheapest.steps));
        let earlier_killers = locked(killers).clone();
        tests.sort_by_key(|test| {
            earlier_killers.iter().position(|&it| it == test.id && test.steps <= most_steps).unwrap_or(usize::MAX)
        });
        let hint = self.known.and_then(|known| known.hint(id));
        tests.sort_by_key(|test| (test.stability() == Stability::Unknown, Some(test.id) != hint));
        let tried = attempt.try_tests(&tests)?;
        if let Tried::Caught(test, end) = tried {
            if end == End::Failed {
                locked(killers).insert(0, test.id);
            }
            controls::check_catch(runner, test, end)?;
        }
        if (is_in_constants || self.switch(id).is_none()) && matches!(tried, Tried::Passed(_)) {
            return Ok(None);
        }
        self.recorded(id, self.verdict(&attempt, id, tried, &reaching)?, &reaching, &attempt)
    }

    /// Only a test that names no constant which the mutant may change does with the switch what it would with an edit.
    fn keep_blind_to_constants(&self, id: MutantId, tests: &mut Vec<&Profile>) {
        let dependents =
            self.known.zip(self.program.mutants[id].function).and_then(|(it, id)| it.outline.dependents(id));
        tests.retain(|test| {
            let functions = test.reach.blocks.iter().map(|&block| self.program.blocks[block].function).collect();
            dependents.as_ref().is_some_and(|it| !it.include(test.name(), &functions))
        });
    }

    fn recorded(
        &self,
        id: MutantId,
        verdict: Verdict,
        reaching: &[&Profile],
        attempt: &Attempt,
    ) -> Result<Option<Verdict>> {
        if let Some(known) = self.known.filter(|_| !reaching.is_empty()) {
            known.record(id, &verdict, reaching, &attempt.entered.borrow())?;
        }
        Ok(Some(verdict))
    }

    pub fn verdict(&self, attempt: &Attempt, id: MutantId, tried: Tried, reaching: &[&Profile]) -> Result<Verdict> {
        let verdict = match (tried, self.mining) {
            (Tried::Caught(test, End::Failed), _) => Verdict::from_test(test.name(), Evidence::TestFailed),
            (Tried::Caught(test, end), _) => Verdict::from_test(test.name(), Evidence::TestRanOut(end)),
            _ if let Some(unjudged) = attempt.hindered.take().or_else(|| needs_outside(attempt.switch, reaching)) => {
                return Ok(unjudged);
            }
            _ if let Some(unjudged) = self.needs_left_out(id) => return Ok(unjudged),
            (_, None) => Verdict::new(Evidence::Undiagnosed),
            _ if reaching.is_empty() => unreached(self.program, &self.baseline.tests, id),
            (Tried::Passed(passed), Some(mining)) => {
                let (tests, learned) = (&self.baseline.tests, mining.learned()?);
                Diagnoser { tests, learned, attempt, passed: &passed }.diagnose(reaching)?
            }
        };
        Ok(Verdict { refused: attempt.refused.take(), ..verdict })
    }
}
