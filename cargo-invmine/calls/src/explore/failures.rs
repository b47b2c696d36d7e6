//! Picks out the generated calls that fail with no mutant and may be bugs, and shrinks each.

use super::contrast::gave;
use super::search::{Search, Trouble};
use super::shrink::{shrink, size};
use super::{DETAILED, HANG_STEPS, Pair, cost, examples, job, menu::objects};
use crate::driver::Job;
use crate::model::{Api, Bug, Call, Fault, Hole, Obstacle, Passed, Role, Scalar, Sequence, Step, function_at};
use anyhow::Result;
use invmine_model::{Origin, Program};
use invmine_runtime::driver::wire::{Answer, Ending, Panic};
use std::collections::{BTreeMap, BTreeSet};

/// Past these, a maintainer has enough to do.
const MOST_FAILURES: usize = 24;
const SHRINK_COST: u64 = 10_000_000;
/// A panic on one call in so many is no accident.
const OFTEN: usize = 20;

/// The project's file that a panic names.
pub fn own_file<'p>(program: &'p Program, named: &str) -> Option<&'p str> {
    let named = named.replace('\\', "/");
    program.files.iter().map(|file| &*file.source.name).find(|name| named == *name)
}

fn is_at(answer: &Answer, (ending, file, line): &Trouble) -> bool {
    answer.ending == *ending
        && answer.looked_outside.is_none()
        && answer.panic.as_ref().is_none_or(|it| it.file == *file && it.line == *line)
}

/// Of two sequences that fail alike, the one with no large number is likelier to show a bug.
pub fn oddness(api: &Api, sequence: &Sequence) -> (bool, (u64, u64)) {
    (sequence.has_large_number(api), size(api, sequence))
}

fn overflows(answer: &Answer) -> bool {
    answer.panic.as_ref().is_some_and(|panic| panic.message.contains("overflow"))
}

/// A future that panics outside the project wants a runtime, and tokio says so wherever it is called.
fn lacks_runtime(program: &Program, call: &Call, answer: &Answer) -> bool {
    let is_outside = |panic: &Panic| call.is_async && own_file(program, &panic.file).is_none();
    answer.panic.as_ref().is_some_and(|panic| is_outside(panic) || panic.message.contains("runtime"))
}

impl Search<'_> {
    /// The functions that ran soundly, and may be called in a test.
    pub fn called(&self) -> BTreeSet<String> {
        let calls = self.drivers.api.calls.iter_enumerated();
        calls
            .filter(|(id, _)| self.successes[id.index()] > 0 && !self.barred.contains_key(id))
            .map(|(_, it)| it.title())
            .collect()
    }

    /// The others, each with a reason.
    pub fn uncalled(&self, program: &Program) -> Vec<(String, Obstacle)> {
        let api = self.drivers.api;
        let mut found = BTreeMap::from_iter(self.menu.uncalled(api, &self.barred));
        let is_given =
            |passed: &&Passed| self.menu.makers[passed.object].iter().any(|&maker| self.given.contains(&maker));
        for &id in self
            .menu
            .calls
            .iter()
            .filter(|id| api.calls[**id].role == Role::Function && api.calls[**id].format.is_none())
        {
            let trouble = self.troubles.iter().find(|((_, call), _)| *call == id);
            let obstacle = match (trouble, objects(api, id).find(|passed| !is_given(passed))) {
                (Some((_, (_, answer))), _) if lacks_runtime(program, &api.calls[id], answer) => Obstacle::NeedsRuntime,
                (Some((((Ending::Panicked, ..), _), _)), _) => Obstacle::AlwaysPanics,
                (Some(_), _) => Obstacle::Stalls,
                (None, Some(passed)) => Obstacle::NeverGiven(api.objects[passed.object].spelling.readable()),
                (None, None) => continue,
            };
            found.entry(api.calls[id].title()).or_insert(obstacle);
        }
        found.into_iter().collect()
    }

    /// Whether the last call of a sequence may not end so.
    fn is_unexpected(&self, program: &Program, sequence: &Sequence, answer: &Answer) -> bool {
        let (api, Some(last)) = (self.drivers.api, sequence.0.last()) else { return false };
        let call = &api.calls[last.call];
        match (answer.ending, &answer.panic) {
            // What only builds an argument may reject it.
            _ if call.role != Role::Function => false,
            (Ending::Panicked, Some(panic)) => {
                let file = own_file(program, &panic.file);
                let is_checked = api
                    .preconditions
                    .iter()
                    .any(|(own, lines)| file == Some(own) && lines.contains(&(panic.line as usize)));
                let is_ours = panic.file.ends_with("invmine_driver.rs") || lacks_runtime(program, call, answer);
                // A check in a macro's body is reported at the macro's call, which may lie in no function.
                let is_checked = is_checked
                    || (call.checks
                        && file.is_some_and(|file| function_at(program, file, panic.line as usize).is_none()));
                !(call.may_panic || is_checked || is_ours || (call.may_not_end && overflows(answer)))
            }
            // The numbers in its words may ask for any amount of work.
            (ending, _) if api.origin != Origin::Library => ending == Ending::Panicked,
            (Ending::OutOfSteps, _) => !call.may_not_end,
            (ending, _) => ending == Ending::Crashed,
        }
    }

    /// None has its test yet.
    pub fn failures(&self, program: &Program) -> Result<Vec<Bug>> {
        let (api, mut smallest) = (self.drivers.api, BTreeMap::new());
        for ((trouble, call), (sequence, answer)) in
            self.troubles.iter().filter(|(_, (sequence, answer))| self.is_unexpected(program, sequence, answer))
        {
            // A line of the project's is one bug, whichever call leads there.
            let known = smallest
                .entry((trouble, own_file(program, &trouble.1).is_none().then_some(&api.calls[*call].file)))
                .or_insert((sequence, answer));
            *known = std::cmp::min_by_key(*known, (sequence, answer), |it| oddness(api, it.0));
        }
        let mut all = Vec::from_iter(smallest);
        // A huge number overflows most arithmetic, and must not crowd out the rest.
        all.sort_by_key(|((trouble, _), (sequence, answer))| {
            (overflows(answer) && sequence.has_large_number(api), trouble.0, size(api, sequence))
        });
        all.truncate(MOST_FAILURES);
        let found = self
            .drivers
            .map(all, |pair, ((trouble, _), (sequence, _))| self.failure(pair, program, trouble, sequence))?;
        Ok(found.into_iter().flatten().collect())
    }

    fn failure(
        &self,
        pair: &mut Pair,
        program: &Program,
        trouble: &Trouble,
        sequence: &Sequence,
    ) -> Result<Option<Bug>> {
        let (api, session) = (self.drivers.api, &mut pair.mutated);
        let is_it = |sequence: &Sequence, answer: &Answer| {
            let ends_there = answer.ending == Ending::Crashed || answer.seen.len() + 1 >= sequence.0.len();
            is_at(answer, trouble)
                && ends_there
                && !answer.seen.contains(&Answer::SKIPPED)
                && self.is_unexpected(program, sequence, answer)
        };
        session.restart();
        // Most sequences that run out of steps only need more.
        if session.run_one(Job { budget: HANG_STEPS, ..job(sequence) }, DETAILED)?.ending != trouble.0 {
            return Ok(None);
        }
        let sequence = shrink(api, &self.barred, sequence.clone(), SHRINK_COST, |candidates| {
            let answers = session.run(&Vec::from_iter(candidates.iter().map(job)), DETAILED, &[])?;
            let runs = || candidates.iter().zip(&answers);
            Ok((
                runs().position(|(sequence, answer)| is_it(sequence, answer)),
                runs().map(|(sequence, answer)| cost(sequence, answer)).sum(),
            ))
        })?;
        session.restart();
        let answer = session.run_one(Job { budget: HANG_STEPS, ..job(&sequence) }, DETAILED)?;
        if !is_it(&sequence, &answer) || self.is_misuse(pair, trouble, &sequence, &answer)? {
            return Ok(None);
        }
        let example = examples::failing(api, &sequence, &answer);
        let call = match api.origin {
            Origin::Library => example.on_one_line().replace("let _ = ", "").trim_end_matches(';').into(),
            _ => examples::shown(api, &sequence, &answer),
        };
        let place =
            answer.panic.as_ref().and_then(|it| Some((own_file(program, &it.file)?.to_owned(), it.line as usize)));
        let fault = Fault::Fails(gave(api, &sequence, &answer, 0, true));
        let last = &api.calls[sequence.0[sequence.0.len() - 1].call];
        Ok(Some(Bug { call, place, ..Bug::new(api, last, fault, sequence, example) }))
    }

    /// Whether the smallest sequence that fails asks for what its last call was never meant to do.
    fn is_misuse(&self, pair: &mut Pair, trouble: &Trouble, sequence: &Sequence, answer: &Answer) -> Result<bool> {
        let api = self.drivers.api;
        let last = sequence.0[sequence.0.len() - 1].call;
        let call = &api.calls[last];
        // A function that can give an error should give one for any number.
        let has_errors = call.gives_result() || (call.gives_option && call.yields.is_some());
        let wants_memory = answer.panic.as_ref().is_none_or(|panic| panic.message.contains("capacity"));
        let is_absurd = wants_memory || !has_errors;
        let is_assignment =
            |step: &&Step| api.calls[step.call].role == Role::Builder && api.calls[step.call].changes_receiver();
        let assignments = Sequence(sequence.0.iter().filter(is_assignment).cloned().collect());
        if (if is_absurd { sequence } else { &assignments }).has_large_number(api) || sequence.skips_checks(api) {
            return Ok(true);
        }
        let takes_number = call.holes.iter().any(|hole| matches!(hole, Hole::Scalar(Scalar::Integer(_))));
        // One may be a handle into the other.
        let takes_a_pair = objects(api, last).filter(|it| api.objects[it.object].is_own).count() > 1;
        let is_check = |(file, lines): &(String, std::ops::RangeInclusive<usize>)| {
            trouble.1.replace('\\', "/") == *file && lines.contains(&(trouble.2 as usize))
        };
        let may_be_a_demand = takes_number || takes_a_pair || api.checks.iter().any(is_check);
        if api.is_program() || answer.ending != Ending::Panicked || !may_be_a_demand {
            return Ok(false);
        }
        // As an index that is out of bounds does.
        let sample = self.sample(pair, last)?;
        Ok(sample.iter().filter(|answer| is_at(answer, trouble)).count() * OFTEN > sample.len())
    }
}
