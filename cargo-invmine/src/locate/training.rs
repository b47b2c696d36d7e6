//! `run --train`: records every failure of every mutant (Hulette, chapters 3 and 5).

use super::experiments::outcome;
use super::observed;
use super::output::{Places, Printed};
use super::trained::{Example, Model};
use crate::execute::bench::Patience;
use crate::execute::session::Session;
use crate::execute::trial::Trial;
use crate::execute::worker::{End, Orders, Worker};
use crate::mutate::{FunctionId, MutantId};
use crate::report::progress::Bar;
use crate::system::locked;
use anyhow::Result;
use invmine_analysis::locate::bayes::Failure;
use std::collections::HashMap;
use std::sync::Mutex;

/// A test, and the place of a panic in it.
type Crash = (usize, Option<(String, usize)>);

struct Trainer<'a, 'b> {
    session: &'b Session<'a>,
    places: Places<'a>,
    /// The stack takes a traced run to learn, and is much the same for each mutant.
    stacks: Mutex<HashMap<Crash, Vec<FunctionId>>>,
}

pub fn train(session: &Session) -> Result<Model> {
    let program = session.program;
    let trainer = Trainer { session, places: Places::new(program), stacks: Mutex::default() };
    let is_run = |&id: &MutantId| (0..session.bench.tests.len()).any(|test| session.may_notice(id, test));
    let mutants: Vec<MutantId> = (0..program.mutants.len()).filter(is_run).collect();
    let bar = Bar::new("Training", mutants.len(), "mutant", ", each against every test that runs it");
    let found = session
        .pool
        .map(mutants, |worker, id| trainer.failures(worker, id).inspect(|_| bar.advance()).map(|it| (id, it)))?;
    let mut model = Model::new();
    for (id, failures) in found.into_iter().filter(|(_, failures)| !failures.is_empty()) {
        let Some(block) = program.mutants[id].block.map(|block| &program.blocks[block]) else { continue };
        let (function, block) = (trainer.places.keys[block.function].clone(), block.entered_when.clone());
        model.add(Example { id: program.mutants[id].id.clone(), function, block, failures: Vec::new() }, failures);
    }
    Ok(model)
}

impl Trainer<'_, '_> {
    /// Each with the digest of its message. Those that the program has without the mutant are left out.
    fn failures(&self, worker: &Worker, id: MutantId) -> Result<Vec<(Failure, u32)>> {
        let mut failures = Vec::new();
        for (test, profile) in self.session.bench.tests.iter().enumerate() {
            if profile.is_flaky() || profile.is_repeat || !self.session.may_notice(id, test) {
                continue;
            }
            let Some((end, printed)) = outcome(self.session, worker, id, profile)? else { continue };
            if profile.printed().is_none_or(|own| own.place != printed.place || own.message != printed.message) {
                let stack = if end == End::Failed { Some(self.stack(worker, id, test, &printed)?) } else { None };
                failures.push((self.places.failure(&printed, stack.as_deref()), printed.digest()));
            }
            // Every further test would wait as long.
            if matches!(end, End::OutOfTime | End::OutOfMemory) {
                break;
            }
        }
        Ok(failures)
    }

    fn stack(&self, worker: &Worker, id: MutantId, test: usize, printed: &Printed) -> Result<Vec<FunctionId>> {
        let (Session { program, bench, builder, .. }, crash) = (self.session, (test, printed.place.clone()));
        if let Some(stack) = locked(&self.stacks).get(&crash) {
            return Ok(stack.clone());
        }
        let trial = Trial { bench, worker, switch: builder.plan.switch(program, id) };
        let ran = bench.run(
            worker,
            &bench.tests[test],
            &Orders { trace: true, ..trial.orders(&bench.tests[test], Patience::Short) },
        )?;
        let mut stack = [self.places.stack(printed), observed::calls(program, &ran.traces)?.1].concat();
        stack.dedup();
        locked(&self.stacks).insert(crash, stack.clone());
        Ok(stack)
    }
}
