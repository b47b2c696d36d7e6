//! The explorer: it generates calls, and finds those on which mutants behave differently.
//!
//! `search` finds such sequences, `cover` shrinks them and chooses few, and `examples` writes each as Rust.

mod bugs;
mod chance;
mod compose;
mod contrast;
mod cover;
mod examples;
mod failures;
mod generator;
mod joining;
mod lane;
mod laws;
mod literals;
mod menu;
mod naming;
mod reuse;
mod search;
mod sensitivity;
mod shrink;
mod slow_calls;
mod statements;
mod statics;
pub mod test_file;
#[cfg(test)]
mod tests;
mod values;
mod vary;
mod versus;

pub use versus::{Revision, Versus};
pub use {bugs::failures_of, compose::Entry, generator::Generator};

use crate::Corpus;
use crate::driver::{Driver, DriverBuilder};
use crate::driver::{Job, Session};
use crate::model::{Api, Example, Explored, Seeds, Sequence};
use anyhow::{Context, Result};
use cargo_metadata::Package;
use cover::Cover;
use index_vec::IndexVec;
use invmine_model::{BlockId, Event, Events, Function, FunctionId, Keys, MutantKey, Origin, Phase, Program, Switch};
use invmine_run::Launcher;
use invmine_runtime::driver::wire::{Answer, Ending, Manner};
use invmine_system::locked;
use search::Search;
use std::{collections::BTreeSet, sync::Mutex, time::Duration};

const PLAIN: Manner = Manner { is_watched: false, is_detailed: false, is_careful: false, is_traced: false };
const WATCHED: Manner = Manner { is_watched: true, ..PLAIN };
const DETAILED: Manner = Manner { is_detailed: true, ..PLAIN };

/// A sequence that takes more is too slow to search with.
const SEQUENCE_STEPS: u64 = 300_000;
/// A sequence that outlasts this is taken to hang, as a small test would be.
const HANG_STEPS: u64 = 30_000_000;
/// In steps, what it costs to make a call, to allocate, to replace a driver, and to wait in vain.
const CALL_COST: u64 = 150;
const ALLOCATION_COST: u64 = 40;
const RESTART_COST: u64 = 400_000;
const WAITING_COST: u64 = 10_000_000;

/// The effort for each pair of a library's blocks, since paths grow faster than code; and the least and the most in all.
const COST_PER_PAIR: u64 = 200_000;
const TOTAL_COST: [u64; 2] = [50_000_000, 5_000_000_000];
/// A program needs a process for each sequence, which leaves it 2,000 to 10,000 runs.
const PROGRAM_COST: [u64; 2] = [400_000_000, 2_000_000_000];
const CHANGE_COST: u64 = 3_000_000_000;
const LEAST_CHANGE_COST: u64 = 150_000_000;
const UNWATCHED_CHANGE_COST: u64 = 1_000_000_000;
const VALIDATING: u32 = 10;
/// Several modules of tests may be searched, so each gets one such part.
const MODULE_SHARE: u64 = 4;
/// Their set-up may start a server, however small the crate is.
const LEAST_MODULE_COST: u64 = 400_000_000;
/// Code that spends no steps can be slow, so the clock ends a search that the count of steps would not.
const LONGEST_SEARCH: Duration = Duration::from_secs(40);

#[derive(Clone, Copy)]
pub struct Effort {
    pub seed: u64,
    /// If given, it counts in place of the steps.
    pub time: Option<Duration>,
    cost: u64,
    longest: Duration,
    /// Each step counts for so many, once every changed block has been reached and the change is well tried.
    haste: u64,
}

impl Effort {
    pub fn new(seed: u64, time: Option<Duration>, program: &Program, origin: &Origin) -> Self {
        let cost =
            (program.blocks.len() as u64).pow(2).saturating_mul(COST_PER_PAIR).clamp(TOTAL_COST[0], TOTAL_COST[1]);
        let cost = match origin {
            Origin::Library => cost,
            Origin::Program { .. } => cost.clamp(PROGRAM_COST[0], PROGRAM_COST[1]),
            Origin::Tests(_) => (cost / MODULE_SHARE).max(LEAST_MODULE_COST),
        };
        Self { seed, time, cost, longest: LONGEST_SEARCH, haste: 1 }
    }

    /// A gate must be quick, and no search ends at half of its effort for want of a find.
    /// The number of blocks says nothing of how much an edit to a macro or a table affects.
    pub fn for_change(self, is_in_functions: bool) -> Self {
        let least = if is_in_functions { LEAST_CHANGE_COST } else { UNWATCHED_CHANGE_COST };
        Self { cost: self.cost.clamp(least, CHANGE_COST) * 2, ..self }
    }

    /// For a change that the tests have compared already.
    pub fn quick(self) -> Self {
        Self { haste: 4, ..self.divided(5) }
    }

    /// With one such part of the steps.
    pub fn divided(self, parts: u64) -> Self {
        Self { cost: self.cost / parts, ..self }
    }

    /// A search with no mutant spends a tenth, and so gets twice as much. A time is shared with the refuting.
    pub fn for_invariants(self) -> Self {
        Self { cost: self.cost * 2, time: self.time.map(|time| time / 2), ..self }
    }

    /// A search with no mutant spends a tenth. One for bugs spends it all, within this time.
    pub fn for_bugs(self, longest: Duration) -> Self {
        Self { cost: self.cost * 10, longest, ..self }
    }

    /// To test what a search with this effort left standing.
    pub fn for_validating(self) -> Self {
        let Self { seed, time, cost, longest, haste } = self;
        let (time, longest) = (time.map(|time| time * VALIDATING), longest * VALIDATING);
        Self { seed: !seed, time, cost: cost * u64::from(VALIDATING), longest, haste }
    }

    pub fn is_spent_on_refuting(self, cost: u64, elapsed: Duration) -> bool {
        self.spent(cost, 0, true, elapsed) >= 1.0
    }

    fn is_cut_short(self, elapsed: Duration) -> bool {
        self.time.is_none() && elapsed >= self.longest
    }

    /// As a share. A search also ends when half of its effort has exposed no mutant.
    /// With none in sight, a further tenth looks for panics.
    fn spent(self, cost: u64, last_gain: u64, is_idle: bool, elapsed: Duration) -> f64 {
        match self.time {
            Some(time) if elapsed >= time => 1.0,
            Some(time) => elapsed.div_duration_f64(time),
            None if self.is_cut_short(elapsed) => 1.0,
            None => cost as f64 / self.cost.min(last_gain + self.cost / if is_idle { 10 } else { 2 }) as f64,
        }
    }
}

fn job(sequence: &Sequence) -> Job<'_> {
    Job { sequence, switch: None, budget: SEQUENCE_STEPS }
}

fn mutant_job<'a>(sequence: &'a Sequence, unmutated: &Answer, switch: Switch) -> Job<'a> {
    Job { sequence, switch: Some(switch), budget: unmutated.steps * 8 + 20_000 }
}

fn cost(sequence: &Sequence, answer: &Answer) -> u64 {
    let delay = match answer.ending {
        Ending::Waited | Ending::Stalled => WAITING_COST,
        ending if ending > Ending::OutOfSteps => RESTART_COST,
        _ => 0,
    };
    answer.steps + answer.allocations * ALLOCATION_COST + (sequence.0.len() as u64 + 1) * CALL_COST + delay
}

/// Those of the functions whose results a release of Rust may change.
fn unportable_blocks(program: &Program) -> BTreeSet<BlockId> {
    let hashes =
        |function: &Function| program.source(function.file).text[function.body.clone()].contains("DefaultHasher");
    let is_unportable = IndexVec::<FunctionId, _>::from_iter(program.functions.iter().map(hashes));
    program.blocks.indices().filter(|&block| is_unportable[program.blocks[block].function]).collect()
}

/// Mutants get a process of their own, since they may corrupt it.
struct Pair<'a> {
    plain: Session<'a>,
    mutated: Session<'a>,
}

struct Drivers<'a> {
    api: &'a Api,
    launcher: &'a dyn Launcher,
    idle: Mutex<Vec<Pair<'a>>>,
}

impl<'a> Drivers<'a> {
    fn new(api: &'a Api, launcher: &'a dyn Launcher, driver: &'a Driver) -> Self {
        Self::of(api, launcher, [(driver, BTreeSet::new()), (driver, BTreeSet::new())])
    }

    /// The plain driver and the mutated one, each with the blocks that it tells of.
    fn of(api: &'a Api, launcher: &'a dyn Launcher, sides: [(&'a Driver, BTreeSet<BlockId>); 2]) -> Self {
        let pair = |_| {
            let [plain, mutated] =
                sides.clone().map(|(driver, marked)| Session::new(launcher, &driver.launch, api, marked));
            Pair { plain, mutated }
        };
        Self { api, launcher, idle: Mutex::new((0..launcher.workers()).map(pair).collect()) }
    }

    /// Does the job for each item on the launcher's pool, each with a pair of drivers.
    fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        job: impl Fn(&mut Pair, T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.launcher.map(items, |item| {
            let mut pair = locked(&self.idle).pop().context("more scripts were started than there are workers")?;
            let done = job(&mut pair, item);
            locked(&self.idle).push(pair);
            done
        })
    }
}

/// Explores one library, program or module of tests.
pub struct Explorer<'a> {
    pub package: &'a Package,
    pub api: &'a Api,
    pub program: &'a Program,
    pub builder: &'a DriverBuilder<'a>,
    pub driver: &'a Driver,
    pub launcher: &'a dyn Launcher,
    pub events: &'a dyn Events,
}

impl Explorer<'_> {
    /// Adds what it finds to `explored`.
    pub fn run(
        &self,
        sought: &Keys,
        seeds: &Seeds,
        corpus: Corpus,
        effort: Effort,
        explored: &mut Explored,
    ) -> Result<()> {
        let Self { api, program, driver, events, .. } = *self;
        let mutants = program.mutants.iter_enumerated().filter(|(_, it)| sought.contains(&it.key));
        let (keys, switches): (Vec<&MutantKey>, Vec<Switch>) =
            mutants.filter_map(|(id, it)| Some((&it.key, driver.instrumentation.switch(program, id)?))).unzip();
        events.send(Event::Phase(Phase::Search));
        let unportable = &unportable_blocks(program);
        let drivers = Drivers::of(api, self.launcher, [(driver, unportable.clone()), (driver, BTreeSet::new())]);
        let mut search = Search::new(&drivers, seeds, program, &switches);
        search.run(&[corpus.sequences(api), api.starts.clone()].concat(), effort, events)?;

        events.send(Event::Phase(Phase::Shrinking));
        let (all, chosen) = Cover {
            drivers: &drivers,
            aims: &search.aims,
            barred: &search.barred,
            is_fragile: search.is_fragile,
            unportable,
        }
        .find()?;
        corpus
            .keep(chosen.iter().map(|it| &it.sequence).chain(search.corpus.iter().map(|(entry, _)| &entry.sequence)))?;
        for (aim, key) in keys.iter().enumerate() {
            let [reached, tried] = explored.tries.entry((*key).clone()).or_default();
            (*reached, *tried) = (*reached + search.aims[aim].reached, *tried + search.aims[aim].tried);
            let exposing = all.iter().chain(&chosen).filter_map(|it| Some((it, it.kills.get(&aim)?.0)));
            let best = exposing
                .min_by_key(|(it, parting)| (parting.sign, shrink::size(api, &it.sequence.up_to(parting.step))));
            explored.witnesses.extend(best.map(|(it, _)| ((*key).clone(), examples::witness(api, it, aim))));
        }
        let written = explored.examples.entry(self.package.name.to_string()).or_default();
        for exposure in &chosen {
            let mut order = Vec::from_iter(&exposure.kills);
            order.sort_by_key(|(_, (parting, _))| parting.sign);
            let hosts = order.iter().filter_map(|(aim, _)| program.sites[switches[**aim].site].function);
            let hosts = Vec::from_iter(hosts.map(|it| &*program.functions[it].name));
            let kills = Vec::from_iter(order.iter().map(|(aim, _)| keys[**aim].clone()));
            let reached = Keys::from_iter(exposure.reached.iter().map(|&aim| keys[aim].clone()));
            let ways = examples::asserting(api, exposure, &hosts);
            written.extend(ways.into_iter().map(|way| Example {
                kills: kills.clone(),
                reached: reached.clone(),
                ..way
            }));
        }
        // A function may be barred for some arguments, after others have given a test.
        let mut called = search.called();
        called.extend(chosen.iter().flat_map(|it| &it.sequence.0).map(|step| api.calls[step.call].title()));
        explored.add_uncalled(api, search.uncalled(program), called);
        // A test may call a private function as no real caller would.
        if !matches!(api.origin, Origin::Tests(_)) {
            for ((_, file, line), _) in search.troubles.keys() {
                explored.panicked_at.extend(failures::own_file(program, file).map(|it| (it.into(), *line as usize)));
            }
            explored.bugs.extend(self.proved(search.failures(program)?)?);
        }
        Ok(())
    }
}
