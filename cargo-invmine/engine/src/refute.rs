//! Mines invariants from generated calls too, and then aims such calls at every invariant, to break it.

use super::learn::{self, Learned};
use anyhow::Result;
use invmine_analysis::history::Linker;
use invmine_analysis::invariant::{InvariantId, Model, Sampler};
use invmine_calls::explore::{Entry, Generator};
use invmine_calls::model::Sequence;
use invmine_model::{BlockId, Event, Events, Program, Task, call_text};
use invmine_run::{Launcher, Suite};
use invmine_runtime::trace::call::WHOLE_CALLS;
use std::collections::{BTreeMap, HashSet};
use std::{sync::Arc, time::Instant};

/// Each counts as a test, so that a claim must hold up without any one of them.
const LANES: u64 = 10;
const SAMPLED_SEQUENCES: usize = 300;
const AIMED_SEQUENCES: usize = 150;
/// Half of the sequences are changes of those that put the least tried invariants to the test: so many of each.
const WEAKEST: usize = 40;
const KEPT_SEQUENCES: usize = 3;

/// What generated calls made of one invariant.
#[derive(Default)]
struct Attack {
    held: u64,
    /// The latest sequences that it spoke of.
    sequences: Vec<Sequence>,
    /// The shortest call that broke it, or the methods in the order that did.
    broken_by: Option<String>,
}

impl Attack {
    fn add(&mut self, other: Self) {
        self.held += other.held;
        self.sequences.splice(0..0, other.sequences);
        self.sequences.truncate(KEPT_SEQUENCES);
        self.broken_by = self.broken_by.take().into_iter().chain(other.broken_by).min_by_key(String::len);
    }

    fn note(&mut self, holds: bool, sequence: &Sequence, text: impl FnOnce() -> String) {
        self.held += u64::from(holds);
        self.sequences.extend(self.sequences.is_empty().then(|| sequence.clone()));
        if !holds && self.broken_by.is_none() {
            self.broken_by = Some(text());
        }
    }
}

type Attacks = BTreeMap<InvariantId, Attack>;

pub struct Refuter<'a> {
    pub program: &'a Program,
    pub tests: &'a Suite,
    pub launcher: &'a dyn Launcher,
    pub events: &'a dyn Events,
}

impl Refuter<'_> {
    pub fn run(&self, generators: &[Generator], learned: &mut Learned) -> Result<()> {
        let Some(first) = generators.first() else { return Ok(()) };
        let of_tests = learned.model.invariants.next_idx();
        self.mine(generators, first.effort.seed, learned)?;
        for (id, Attack { held, broken_by, .. }) in self.attack(generators, &learned.model)? {
            let invariant = &mut learned.model.invariants[id];
            // What the tests alone uphold is an input that they never try.
            invariant.refuted |= broken_by.is_some() && (id >= of_tests || invariant.rule().is_some());
            invariant.guaranteed &= broken_by.is_none();
            invariant.support += if invariant.guaranteed { held } else { 0 };
            learned.broken_by.extend(broken_by.map(|call| (id, call)));
        }
        learned.laws.extend(generators.iter().flat_map(|generator| &generator.laws).cloned());
        Ok(())
    }

    /// The guaranteed invariants that these break, each with a call that does. The model stays as it is.
    pub fn challenge(&self, generators: &[Generator], model: &Model) -> Result<BTreeMap<InvariantId, String>> {
        let mut attacks = self.attack(generators, model)?;
        attacks.retain(|id, _| model.invariants[*id].guaranteed && !model.invariants[*id].refuted);
        Ok(attacks.into_iter().filter_map(|(id, attack)| Some((id, attack.broken_by?))).collect())
    }

    fn seed(generator: &Generator, round: u64, lane: u64) -> u64 {
        generator.effort.seed ^ (round * LANES + lane + 1).wrapping_mul(0xd1b5_4a32_d192_ed03)
    }

    /// Adds what generated calls show to be guaranteed, if no run of a test breaks it.
    fn mine(&self, generators: &[Generator], seed: u64, learned: &mut Learned) -> Result<()> {
        let mut sampler = Sampler::default();
        for generator @ Generator { corpus, .. } in generators {
            let samples = self.launcher.map(0..LANES, |lane| {
                let given = Vec::from_iter(corpus.iter().skip(lane as usize).step_by(LANES as usize).cloned());
                let seed = Self::seed(generator, 0, lane);
                let (traced, _) = generator.trace(self.launcher, &given, corpus, SAMPLED_SEQUENCES, seed)?;
                let mut own = Sampler::default();
                traced.into_iter().flat_map(|(_, calls)| calls).for_each(|call| own.add(lane as usize, call));
                Ok(own)
            })?;
            samples.into_iter().for_each(|own| sampler.absorb(own, |lane| lane));
        }
        let is_generated = |id: &BlockId| {
            let place = self.program.block_place(*id);
            generators.iter().any(|generator| generator.blocks.contains(&place))
        };
        let generated = Vec::from_iter(self.program.blocks.indices().filter(is_generated));
        let entered: HashSet<_> = self.tests.trusted().flat_map(|test| &test.reach.blocks).chain(&generated).collect();
        sampler.partly_run = learn::with_other_blocks(self.program, &entered);

        sampler.functions().for_each(|function| _ = learned.generated.entry(function));
        learned.adopt(Model::mine(&sampler, seed), self.tests)
    }

    fn lane(
        &self,
        generator: &Generator,
        model: &Model,
        parents: &[Arc<Entry>],
        given: &[Arc<Entry>],
        seed: u64,
    ) -> Result<(Attacks, u64)> {
        let ((traced, cost), mut attacks) =
            (generator.trace(self.launcher, given, parents, AIMED_SEQUENCES, seed)?, Attacks::new());
        let has_rules = model.invariants.iter().any(|it| it.rule().is_some() && !it.refuted);
        for (sequence, calls) in &traced {
            let mut linker = Linker::new(WHOLE_CALLS, false);
            for call in calls {
                let text = || call_text(&call.function.name, &call.inputs);
                model.check(call, |id, holds, _| attacks.entry(id).or_default().note(holds, sequence, text));
                if has_rules {
                    linker.add(call);
                }
            }
            model.check_order(&linker.finish(), |id, holds, _| {
                attacks.entry(id).or_default().note(holds, sequence, String::new)
            });
        }
        Ok((attacks, cost))
    }

    fn attack(&self, generators: &[Generator], model: &Model) -> Result<Attacks> {
        let (mut all, guaranteed) = (Attacks::new(), model.invariants.iter().filter(|it| it.guaranteed).count());
        self.events.send(Event::Started(Task::Refuting, guaranteed));
        for generator in generators {
            self.attack_with(generator, model)?.into_iter().for_each(|(id, it)| all.entry(id).or_default().add(it));
        }
        (0..guaranteed).for_each(|_| self.events.send(Event::Advanced));
        Ok(all)
    }

    fn attack_with(&self, generator: &Generator, model: &Model) -> Result<Attacks> {
        let (started, mut spent, mut all) = (Instant::now(), 0, Attacks::new());
        for round in 1.. {
            let mut weakest = Vec::from_iter(
                all.iter().filter(|(id, it)| model.invariants[**id].guaranteed && it.broken_by.is_none()),
            );
            weakest.sort_by_key(|(_, attack)| attack.held);
            let aimed = weakest.iter().take(WEAKEST).flat_map(|(_, attack)| &attack.sequences);
            let aimed = Vec::from_iter(
                aimed.map(|sequence| Arc::new(Entry { sequence: sequence.clone(), ..Entry::default() })),
            );
            let lanes = self.launcher.map(0..LANES, |lane| {
                let given = generator.corpus.iter().skip(lane as usize).step_by(LANES as usize).filter(|_| round == 1);
                let parents = if lane % 2 == 0 || aimed.is_empty() { &generator.corpus } else { &aimed };
                self.lane(
                    generator,
                    model,
                    parents,
                    &Vec::from_iter(given.cloned()),
                    Self::seed(generator, round, lane),
                )
            })?;
            for (attacks, cost) in lanes {
                spent += cost;
                attacks.into_iter().for_each(|(id, attack)| all.entry(id).or_default().add(attack));
            }
            if generator.effort.is_spent_on_refuting(spent, started.elapsed()) {
                break;
            }
        }
        Ok(all)
    }
}
