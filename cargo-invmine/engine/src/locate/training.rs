//! `run --train`: records every failure of every mutant (Hulette, chapters 3 and 5).

use super::output::{FailurePlaces, PlacedFailure, Printed};
use super::{observed, probing::Prober};
use anyhow::Result;
use invmine_analysis::locate::bayes::Failure;
use invmine_model::{End, Event, FunctionId, Switch, Task, TestId};
use invmine_run::{Orders, Patience, Profile};
use invmine_store::{Example, TrainedModel, block_key};
use invmine_system::locked;
use std::{collections::HashMap, sync::Mutex};

/// A test, and the place of a panic in it.
type Crash = (TestId, Option<(String, usize)>);

struct Trainer<'a> {
    prober: &'a Prober<'a>,
    places: FailurePlaces<'a>,
    /// The stack takes a traced run to learn, and is much the same for each mutant.
    stacks: Mutex<HashMap<Crash, Vec<FunctionId>>>,
}

pub fn train(prober: &Prober) -> Result<TrainedModel> {
    let Prober { program, baseline, runner, events } = *prober;
    let trainer = Trainer { prober, places: FailurePlaces::new(program), stacks: Mutex::default() };
    let mut mutants = Vec::from_iter(program.mutants.indices().filter_map(|id| prober.switch(id)));
    mutants.retain(|&(_, switch)| baseline.tests.all.iter().any(|test| test.may_notice(switch)));
    events.send(Event::Started(Task::Training, mutants.len()));
    let mut model = TrainedModel::new();
    for (id, failures) in runner.launcher.map(mutants, |(id, switch)| Ok((id, trainer.failures(switch)?)))? {
        let Some(block) = program.mutants[id].block.filter(|_| !failures.is_empty()) else { continue };
        let (id, function) =
            (program.mutants[id].key.clone(), trainer.places.keys[program.blocks[block].function].clone());
        model.add(Example { id, function, block: block_key(program, block), failures: Vec::new() }, failures);
    }
    Ok(model)
}

impl Trainer<'_> {
    /// Each with the digest of its message. Those that the program has without the mutant are left out.
    fn failures(&self, switch: Switch) -> Result<Vec<(Failure, u32)>> {
        let (tests, mut failures) = (self.prober.baseline.tests.all.iter(), Vec::new());
        for test in tests.filter(|test| !test.is_flaky() && !test.is_repeat && test.may_notice(switch)) {
            let Some((end, printed)) = self.prober.failure(switch, test)? else { continue };
            if Printed::of_failing(test).is_none_or(|own| own.place != printed.place || own.message != printed.message)
            {
                let stack = (end == End::Failed).then(|| self.stack(switch, test, &printed)).transpose()?;
                let PlacedFailure { features, digest, .. } = self.places.place(&printed, stack);
                failures.push((features, digest));
            }
            // Every further test would wait as long.
            if matches!(end, End::OutOfTime | End::OutOfMemory) {
                break;
            }
        }
        self.prober.events.send(Event::Advanced);
        Ok(failures)
    }

    fn stack(&self, switch: Switch, test: &Profile, printed: &Printed) -> Result<Vec<FunctionId>> {
        let (runner, crash) = (self.prober.runner, (test.id, printed.place.clone()));
        if let Some(stack) = locked(&self.stacks).get(&crash) {
            return Ok(stack.clone());
        }
        let ran = runner.run(test, &Orders { trace: true, ..runner.orders(test, Some(switch), Patience::Short) })?;
        let mut stack = [self.places.stack(printed), observed::calls(self.prober.program, &ran.traces)?.1].concat();
        stack.dedup();
        locked(&self.stacks).insert(crash, stack.clone());
        Ok(stack)
    }
}
