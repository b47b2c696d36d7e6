//! Which survivors of the working tree the earlier revision had already.

use super::Revisions;
use crate::cli::changes;
use crate::engine::compare::survivors::{carried, item_of};
use crate::engine::{judge::Judge, survey::Depth};
use crate::model::{Compared, Event, Events, Keys, Likeness, Mutant, NEW, OLD, Phase, Program, TestChoice};
use crate::source::{Broken, Project};
use crate::store::{Lock, lock::Survivor};
use anyhow::Result;
use std::collections::HashSet;

impl Revisions<'_> {
    /// Whether any of the `missed` lies in code that the change rewrites.
    fn rewrites(&self, missed: &Keys) -> bool {
        let mut mutants = self.new.mutants.iter().filter(|mutant| missed.contains(&mutant.key));
        self.change.may_alter_calls() && mutants.any(|mutant| item_of(&self.change, NEW, &self.new, mutant).is_some())
    }

    /// Whether that code also had survivors that a lock accepts.
    pub fn may_have_heirs(&self, lock: &Lock, missed: &Keys) -> bool {
        let (old, accepted) = (&self.old.program, lock.followed(&self.old.program));
        let mut former = old.mutants.iter().filter(|mutant| accepted.contains_key(&mutant.key));
        self.rewrites(missed) && former.any(|mutant| item_of(&self.change, OLD, old, mutant).is_some())
    }

    /// Those of the `missed` that follow from the survivors of a lock.
    pub fn heirs(&self, lock: &Lock, compared: &Compared, missed: &Keys) -> Keys {
        carried(compared, [&self.old.program, &self.new], lock, missed)
    }

    /// Judges the earlier mutants that may have become the `missed`, and gives a lock of those that the tests missed then.
    pub fn earlier_survivors(&self, compared: &Compared, missed: &Keys) -> Result<Lock> {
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
        self.request.console.progress.send(Event::Phase(Phase::Mutants));
        self.request.console.progress.send(Event::JudgesEarlier(program.mutants.len()));
        self.earlier.switch_to(&self.old.files)?;
        // Settings that leave out tests may be a part of the change.
        let tests =
            if changes::edits_settings(&self.diff) { TestChoice::default() } else { self.old.project.tests.clone() };
        let project = &Project { tests, ..self.old.project.clone() };
        let workspace = self.request_for(project).instrumented(program)?;
        let traced = workspace.prepare(false).and_then(|it| workspace.baseline(it.with_depth(Depth::Full, Vec::new())));
        let (builder, runner, baseline) = match traced {
            Ok(traced) if traced.2.own_failure.is_none() => traced,
            Err(error) if !error.is::<Broken>() => return Err(error),
            _ => return Ok(lock),
        };
        let judge = Judge { program, baseline: &baseline, mining: None, known: None, events: &self.quiet.progress };
        let switched = judge.switched(&runner)?;
        for (mutant, verdict) in program.mutants.iter().zip(judge.rebuilt(runner, &builder, switched)?) {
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
