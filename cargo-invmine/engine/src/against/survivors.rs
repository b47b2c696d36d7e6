//! Which survivors of the working tree the earlier revision had already.

use super::{Revisions, Search};
use crate::baseline::Depth;
use crate::compare::survivors::{carried, item_of};
use crate::request::Request;
use anyhow::Result;
use invmine_model::{Compared, Event, Keys, Likeness, Mutant, NEW, OLD, Phase, Program, TestChoice};
use invmine_source::{Broken, Diff, OperatorChoice, Project};
use invmine_store::{Lock, lock::Survivor};
use std::collections::HashSet;

/// Those of the `missed` that the lock accepts in another form, in code that was rewritten since and behaves the same.
pub fn accepted_before_rewrite(
    request: Request,
    lock: &Lock,
    operators: &OperatorChoice,
    missed: &Keys,
) -> Result<Keys> {
    if missed.is_empty() || lock.survivors.is_empty() {
        return Ok(Keys::new());
    }
    let project = &Project { is_compared: true, ..request.project.clone() };
    let diff = Diff::since_last_commit_of(&Lock::path(project), project).or_else(|_| Diff::against("HEAD", project));
    let open = |diff| Revisions::open(request.quietly_in(project), "the lock's commit", diff, operators);
    // Where there is nothing to compare with, they stay new.
    let Ok(revisions) = diff.and_then(open) else { return Ok(Keys::new()) };
    let old = &revisions.old.program;
    let accepted = lock.followed(old);
    let is_rewritten = |mutant: &Mutant| item_of(&revisions.change, OLD, old, mutant).is_some();
    let had_survivors = old.mutants.iter().any(|mutant| accepted.contains_key(&mutant.key) && is_rewritten(mutant));
    if !had_survivors || !revisions.rewrites(missed) {
        return Ok(Keys::new());
    }
    let compared = revisions.compare(Search { budget: None, is_quick: true })?;
    Ok(carried(&compared, [old, &revisions.new], lock, missed))
}

impl Revisions<'_> {
    /// Whether any of the `missed` lies in code that the change rewrites.
    fn rewrites(&self, missed: &Keys) -> bool {
        let mut mutants = self.new.mutants.iter().filter(|mutant| missed.contains(&mutant.key));
        self.change.may_alter_calls() && mutants.any(|mutant| item_of(&self.change, NEW, &self.new, mutant).is_some())
    }

    /// Those of the `missed` that the lock or the earlier revision had, in this form or another; unless the change
    /// takes them out of the lock.
    pub fn not_new(&self, mut missed: Keys, lock: Option<&Lock>, compared: &Compared) -> Result<Keys> {
        let unaccepted = super::unaccepted(self.request.project, &self.old.project)?;
        missed.retain(|key| !unaccepted.contains(key));
        let programs = [&self.old.program, &self.new];
        let mut known = lock.map(|lock| carried(compared, programs, lock, &missed)).unwrap_or_default();
        let missed = &(&missed - &known);
        if !missed.is_empty() {
            known.extend(carried(compared, programs, &self.earlier_survivors(compared, missed)?, missed));
        }
        Ok(known)
    }

    /// Judges the earlier mutants that may have become the `missed`, and gives a lock of those that the tests missed then.
    fn earlier_survivors(&self, compared: &Compared, missed: &Keys) -> Result<Lock> {
        let missed = Vec::from_iter(self.new.mutants.iter().filter(|mutant| missed.contains(&mutant.key)));
        let anchors = HashSet::<_>::from_iter(missed.iter().map(|mutant| &mutant.anchor));
        let is_rewritten = self.rewrites(&missed.iter().map(|mutant| mutant.key.clone()).collect());
        let may_be_same =
            |item| compared.items.get(&item).is_none_or(|(likeness, _)| matches!(likeness, Likeness::Same));
        let is_wanted = |mutant: &Mutant| {
            anchors.contains(&mutant.anchor)
                || (is_rewritten && item_of(&self.change, OLD, &self.old.program, mutant).is_some_and(may_be_same))
        };
        let program = &Program { is_for_change: true, ..self.old.program.with_mutants(is_wanted) };
        let mut lock = Lock::default();
        if program.mutants.is_empty() {
            return Ok(lock);
        }
        self.request.events.send(Event::Phase(Phase::Mutants));
        self.request.events.send(Event::JudgesEarlier(program.mutants.len()));
        self.earlier.switch_to(&self.old.files)?;
        // Settings that leave out tests may be a part of the change.
        let tests =
            if self.diff.edited_settings().is_some() { TestChoice::default() } else { self.old.project.tests.clone() };
        let project = &Project { tests, ..self.old.project.clone() };
        let workspace = self.request.quietly_in(project).instrumented(program)?;
        let traced = match workspace.trace_passing(Depth::Full) {
            Err(error) if error.is::<Broken>() => return Ok(lock),
            traced => traced?,
        };
        for (mutant, verdict) in program.mutants.iter().zip(traced.verdicts()?) {
            if verdict.outcome().is_missed() {
                let mut survivor = Survivor::default();
                survivor.pin(program, mutant);
                lock.survivors.insert(mutant.key.clone(), survivor);
            }
        }
        lock.functions = program.function_keys().into_iter().map(|key| (key, Default::default())).collect();
        Ok(lock)
    }
}
