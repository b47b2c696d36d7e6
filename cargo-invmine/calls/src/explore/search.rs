//! The search: rounds of sequences, each round in lanes that start from the same knowledge.
//!
//! A lane depends only on that and on its seed, and lanes are merged in order. So the number of cores changes no result.

use super::lane::{Harvest, Lane};
use super::laws::Trials;
use super::menu::Menu;
use super::slow_calls::Prices;
use super::versus::{Cause, Versus};
use super::{Drivers, Effort, shrink::size};
use super::{
    PLAIN, Pair,
    compose::{Composer, Entry},
    contrast::{Parting, Sign, parting},
    failures::oddness,
    job,
    values::Values,
};
use crate::model::{Api, CallId, Obstacle, Seeds, Sequence};
use anyhow::Result;
use invmine_model::{BlockId, Event, Events, Origin, Program, Seen, SiteId, Switch, Task};
use invmine_runtime::driver::wire::{Answer, Ending};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::{sync::Arc, time::Instant};

const LANES: u64 = 16;
/// The work of one lane in a round: enough to hide the wait between rounds.
const LANE_COST: u64 = 400_000;
const LANE_SEQUENCES: [u64; 2] = [8, 256];
/// The sequences that are kept to get nearer to one mutant.
const POOL: usize = 24;
/// Likewise, for one changed block.
const FOCUS: usize = 200;
/// The first so many features of a block tell how often it was entered.
const COUNTS: usize = 10;
/// Of the blocks that lie so near to one, at most so many that were entered count as beside it.
const FARTHEST: usize = 64;
const NEIGHBOURS: usize = 8;
/// A change is well tried once so many sequences have run it.
const ARRIVALS: u64 = 4_000;
/// Each may prove unrepeatable, or shrink badly.
const WITNESSES: usize = 3;
/// After so many panics, no better sign of a mutant is waited for. A crash or a hang counts for several.
const POOR_SIGNS: u32 = 120;
const WEAK_WEIGHT: u32 = 6;
/// A program gets few runs, and most changes to a command line that it rejects are rejected too.
const REJECTED_WEIGHT: f64 = 0.125;
/// So many sequences must go wrong in a call before it is held back.
const STRIKES: u32 = 3;
const WAITS: u32 = 20;
/// So many sequences are drawn for a sample. They are run in parts, until they have cost this much.
const SAMPLE: usize = 4_000;
const SAMPLE_PARTS: usize = 20;
const SAMPLE_COST: u64 = 30_000_000;
/// The parts of the progress bar.
const PARTS: u64 = 100;

/// A block that the search is steered to.
#[derive(Clone, Default)]
pub struct Target {
    /// As the word of its features.
    pub block: usize,
    pub pool: Vec<Arc<Entry>>,
}

/// What is known of one mutant.
pub struct Aim {
    pub switch: Switch,
    /// It is in a function called `fmt`.
    is_in_format: bool,
    pub reached: u64,
    pub tried: u64,
    /// With the sequences that infect it or, until there is one, that reach it.
    pub target: Target,
    pub is_infected: bool,
    /// A bit for each amount by which it was seen to change a sequence's steps.
    pub drifts: u64,
    /// The best first.
    pub witnesses: Vec<(Sign, Sequence)>,
    poor_signs: u32,
}

impl Aim {
    pub fn parting(&self, api: &Api, sequence: &Sequence, before: &Answer, after: &Answer) -> Option<Parting> {
        parting(api, sequence, [before, after], self.is_in_format)
    }

    pub fn is_open(&self) -> bool {
        self.witnesses.first().is_none_or(|(sign, _)| *sign != Sign::Value) && self.poor_signs < POOR_SIGNS
    }
}

/// Where a sequence went wrong with no mutant: the place of a panic, or else the call.
pub type Trouble = (Ending, String, u32);

pub struct Search<'a> {
    pub drivers: &'a Drivers<'a>,
    pub seeds: &'a Seeds,
    pub menu: Menu,
    pub barred: BTreeMap<CallId, Obstacle>,
    pub modest: BTreeSet<CallId>,
    /// The sequences that have a feature, each with the sum of the weights up to it.
    pub corpus: Vec<(Arc<Entry>, f64)>,
    /// The cheapest sequence that has each feature.
    features: Vec<Option<Arc<Entry>>>,
    pub aims: Vec<Aim>,
    /// The aims that are still open, and their sites.
    pub open: Vec<usize>,
    pub open_at: BTreeMap<SiteId, Vec<usize>>,
    /// The smallest sequence of each, for each call that it ends in.
    pub troubles: BTreeMap<(Trouble, CallId), (Sequence, Answer)>,
    /// If two revisions are compared: for each of their marks the sequences that run it, and the best sequence of each cause.
    pub versus: Option<&'a Versus<'a>>,
    pub focus: Vec<Target>,
    pub differences: BTreeMap<Cause, (Sign, Sequence)>,
    arrivals: u64,
    pub seen: Seen,
    /// For each call that is a law.
    pub trials: BTreeMap<CallId, Trials>,
    pub sequences: u64,
    pub runs: u64,
    pub cost: u64,
    pub prices: Prices,
    /// Whether mutants can corrupt a driver, as those of `unsafe` code do.
    pub is_fragile: bool,
    /// For each call, how often it ran soundly.
    pub successes: Vec<u64>,
    /// The calls that have given a value to later ones.
    pub given: BTreeSet<CallId>,
    pub strikes: BTreeMap<(CallId, Option<Obstacle>), u32>,
}

fn features(word: u32, bits: u64) -> impl Iterator<Item = usize> {
    let remaining =
        std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1))).take_while(|bits| *bits != 0);
    remaining.map(move |bits| word as usize * 64 + bits.trailing_zeros() as usize)
}

/// Whether a sequence of this cost replaces the one that has a feature.
fn is_cheaper(cost: u64, owner: &Entry) -> bool {
    cost + cost / 4 < owner.cost
}

/// A full pool loses the costlier of two.
fn add_to_pool(pool: &mut Vec<Arc<Entry>>, entry: &Arc<Entry>, room: usize, rng: &mut fastrand::Rng) {
    if pool.len() == room {
        let [a, b] = [rng.usize(..room), rng.usize(..room)];
        pool.swap_remove(if pool[a].cost > pool[b].cost { a } else { b });
    }
    pool.push(entry.clone());
}

impl<'a> Search<'a> {
    pub fn new(drivers: &'a Drivers<'a>, seeds: &'a Seeds, program: &Program, switches: &[Switch]) -> Self {
        let aim = |&switch: &Switch| Aim {
            switch,
            is_in_format: program.sites[switch.site]
                .function
                .is_some_and(|it| program.functions[it].name.ends_with("::fmt")),
            reached: 0,
            tried: 0,
            target: Target {
                block: program.mutants[program.sites[switch.site].mutants[0]].block.map_or(0, BlockId::index),
                pool: Vec::new(),
            },
            is_infected: false,
            drifts: 0,
            witnesses: Vec::new(),
            poor_signs: 0,
        };
        let barred = drivers.api.barred.clone();
        let (modest, corpus, features, open, open_at, troubles, strikes) = Default::default();
        let (menu, aims, successes) =
            (Menu::new(drivers.api, &barred), switches.iter().map(aim).collect(), vec![0; drivers.api.calls.len()]);
        Self {
            drivers,
            seeds,
            menu,
            barred,
            modest,
            corpus,
            features,
            aims,
            open,
            open_at,
            troubles,
            versus: None,
            focus: Vec::new(),
            differences: BTreeMap::new(),
            arrivals: 0,
            seen: Seen::default(),
            trials: BTreeMap::new(),
            sequences: 0,
            runs: 0,
            cost: 0,
            prices: Prices::default(),
            is_fragile: false,
            successes,
            given: BTreeSet::new(),
            strikes,
        }
    }

    pub fn comparing(self, versus: &'a Versus<'a>) -> Self {
        Self { versus: Some(versus), focus: versus.targets(), ..self }
    }

    pub fn composer(&self, seed: u64) -> Composer<'_> {
        let values = Values { seeds: self.seeds, rng: fastrand::Rng::with_seed(seed) };
        Composer { api: self.drivers.api, menu: &self.menu, modest: &self.modest, values }
    }

    /// The answers to new sequences that end in a call. The search's own would mislead, as it dwells on what it finds.
    pub fn sample(&self, pair: &mut Pair, call: CallId) -> Result<Vec<Answer>> {
        let mut composer = self.composer(call.raw().into());
        let up_to_call =
            |sequence: Sequence| Some(sequence.up_to(sequence.0.iter().position(|step| step.call == call)?));
        let sequences = Vec::from_iter(BTreeSet::from_iter(
            (0..SAMPLE).filter_map(|_| composer.fresh(call)).filter_map(up_to_call),
        ));
        let mut answers = Vec::new();
        let mut spent = 0;
        for part in 0..SAMPLE_PARTS {
            let own = Vec::from_iter(sequences.iter().skip(part).step_by(SAMPLE_PARTS));
            let new = pair.plain.run(&Vec::from_iter(own.iter().map(|sequence| job(sequence))), PLAIN, &[])?;
            spent += own.iter().zip(&new).map(|(sequence, answer)| self.prices.cost(sequence, answer)).sum::<u64>();
            answers.extend(own.iter().zip(new).filter(|(own, it)| it.seen.len() + 1 >= own.0.len()).map(|(_, it)| it));
            if spent > SAMPLE_COST {
                break;
            }
        }
        answers.retain(|answer| !answer.seen.contains(&Answer::SKIPPED));
        Ok(answers)
    }

    /// The cheapest sequence for each number of times that one has entered a block.
    fn entering(&self, block: usize) -> impl Iterator<Item = &Arc<Entry>> {
        self.features.iter().skip(block * 64).take(COUNTS).flatten()
    }

    fn has_entered(&self, block: usize) -> bool {
        self.entering(block).next().is_some()
    }

    /// A sequence that runs the code before a block, or else after it. That is the best start for reaching it.
    pub fn beside(&self, block: usize, values: &mut Values) -> Option<&Arc<Entry>> {
        let around =
            (0..FARTHEST).flat_map(|step| [block.checked_sub(step), (step % 2 == 1).then_some(block + step / 2)]);
        let near = around.flatten().filter(|&it| self.has_entered(it)).take(values.count(NEIGHBOURS)).last()?;
        values.pick(&Vec::from_iter(self.entering(near))).copied()
    }

    /// Whether nothing is left in sight.
    fn is_idle(&self) -> bool {
        let is_in_vain =
            self.drivers.api.origin != Origin::Library && self.open.iter().all(|&aim| self.aims[aim].reached == 0);
        // With no library, a program is the only way in.
        let has_library = self.versus.is_some_and(|versus| invmine_source::library(versus.package).is_some());
        let is_detour = self.drivers.api.module().is_some() || (self.drivers.api.is_program() && has_library);
        let is_astray = is_detour && !self.versus.into_iter().flat_map(Versus::bodies).any(|it| self.has_entered(it));
        if self.versus.is_some() {
            !self.differences.is_empty() || is_astray
        } else {
            self.open.is_empty() || is_in_vain
        }
    }

    /// It grows with each find that the search is for.
    fn gains(&self) -> usize {
        let causes = BTreeSet::from_iter(self.differences.keys().flat_map(|(marks, _)| marks));
        let reached = self.focus.iter().filter(|target| !target.pool.is_empty()).count();
        let exposed = self.aims.iter().filter(|aim| !aim.is_open()).count();
        exposed + reached + causes.len() + usize::from(!self.differences.is_empty())
    }

    /// Starts with the sequences that an earlier search kept.
    pub fn run(&mut self, mut kept: &[Sequence], effort: Effort, events: &dyn Events) -> Result<()> {
        let started = Instant::now();
        let mut parts = 0;
        let mut last_gain = 0;
        // A round that bars a call may have spent nearly all on that call, so it is not counted.
        let mut counted = 0;
        events.send(Event::Started(Task::Exploring(&self.drivers.api.name), PARTS as usize));
        for round in 0.. {
            self.open = (0..self.aims.len()).filter(|&aim| self.aims[aim].is_open()).collect();
            self.open_at.clear();
            self.open.iter().for_each(|&aim| self.open_at.entry(self.aims[aim].switch.site).or_default().push(aim));
            let done = if self.menu.calls.is_empty() {
                1.0
            } else if round == 0 {
                // However short the budget, and however busy the machine.
                0.0
            } else {
                effort.spent(counted, last_gain, self.is_idle(), started.elapsed())
            };
            while parts < PARTS.min((done * PARTS as f64) as u64) {
                events.send(Event::Advanced);
                parts += 1;
            }
            if done >= 1.0 {
                events.send(Event::Explored {
                    sequences: self.sequences,
                    runs: self.runs,
                    elapsed: started.elapsed(),
                    is_cut_short: effort.is_cut_short(started.elapsed()),
                });
                break;
            }
            let count =
                (LANE_COST * self.sequences / self.cost.max(1)).clamp(LANE_SEQUENCES[0], LANE_SEQUENCES[1]) as usize;
            let mut lanes = Vec::new();
            for lane in 0..LANES {
                let given;
                (given, kept) = kept.split_at(count.min(kept.len()));
                lanes.push((effort.seed ^ (round * LANES + lane + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15), given));
            }
            let harvests =
                self.drivers.map(lanes, |pair, (seed, given)| Lane::new(self, seed).run(pair, given, count))?;
            let before = self.gains();
            let barred = self.barred.len();
            let cost = harvests.iter().map(|harvest| harvest.cost).sum::<u64>();
            let mut rng = fastrand::Rng::with_seed(round);
            harvests.into_iter().for_each(|harvest| self.merge(harvest, &mut rng));
            self.weigh();
            self.prices.revise();
            if round == 0 {
                self.bar_changes_of_statics()?;
            }
            if self.barred.len() <= barred {
                let is_tried = self.arrivals >= ARRIVALS && self.focus.iter().all(|target| !target.pool.is_empty());
                counted += cost * if is_tried { effort.haste } else { 1 };
            }
            if self.gains() > before {
                last_gain = counted;
            }
        }
        self.bar_changes_of_statics()
    }

    /// Whether a sequence has a feature that none had, and whether it has one for less.
    pub fn novelty(&self, words: &[(u32, u64)], cost: u64) -> [bool; 2] {
        let owners =
            words.iter().flat_map(|&(word, bits)| features(word, bits)).map(|it| self.features.get(it)?.as_ref());
        owners.fold([false; 2], |[is_new, costs_less], owner| {
            [is_new || owner.is_none(), costs_less || owner.is_some_and(|it| is_cheaper(cost, it))]
        })
    }

    /// Drops the sequences that have lost every feature, and gives each of the rest a like share of the time.
    fn weigh(&mut self) {
        let (owners, mut total) = (HashSet::<_>::from_iter(self.features.iter().flatten().map(Arc::as_ptr)), 0.0);
        self.corpus.retain(|(entry, _)| owners.contains(&Arc::as_ptr(entry)));
        for (entry, sum) in &mut self.corpus {
            total += if entry.is_rejected { REJECTED_WEIGHT } else { 1.0 } / entry.cost as f64;
            *sum = total;
        }
    }

    fn merge(&mut self, harvest: Harvest, rng: &mut fastrand::Rng) {
        (self.sequences, self.runs, self.cost) =
            (self.sequences + harvest.sequences, self.runs + harvest.runs, self.cost + harvest.cost);
        for (aim, [reached, tried]) in self.aims.iter_mut().zip(harvest.counts) {
            (aim.reached, aim.tried) = (aim.reached + reached, aim.tried + tried);
        }
        self.given.extend(harvest.given);
        self.prices.absorb(harvest.timings);
        self.is_fragile |= harvest.has_crashed;
        self.successes.iter_mut().zip(harvest.successes).for_each(|(total, count)| *total += count);
        for found in harvest.finds {
            let (entry, mut is_new) = (Arc::new(found.entry), false);
            for (word, bits) in found.features {
                self.features.resize(self.features.len().max((word as usize + 1) * 64), None);
                for feature in features(word, bits) {
                    if self.features[feature].as_ref().is_none_or(|owner| is_cheaper(entry.cost, owner)) {
                        (self.features[feature], is_new) = (Some(entry.clone()), true);
                    }
                }
            }
            for (aim, is_infected, drift) in found.aims {
                let aim = &mut self.aims[aim];
                if is_infected && !std::mem::replace(&mut aim.is_infected, true) {
                    aim.target.pool.clear();
                }
                if is_infected == aim.is_infected
                    && (is_new || drift & !aim.drifts != 0 || drift == u64::MAX || aim.target.pool.len() < POOL / 4)
                {
                    add_to_pool(&mut aim.target.pool, &entry, POOL, rng);
                }
                aim.drifts |= drift % u64::MAX;
            }
            for mark in found.marks {
                if is_new || self.focus[mark].pool.is_empty() {
                    add_to_pool(&mut self.focus[mark].pool, &entry, FOCUS, rng);
                }
            }
            self.corpus.extend(is_new.then_some((entry, 0.0)));
        }
        for (aim, sign, sequence) in harvest.witnesses {
            let aim = &mut self.aims[aim];
            aim.poor_signs += if sign == Sign::Weak { WEAK_WEIGHT } else { 1 };
            aim.witnesses.push((sign, sequence));
            aim.witnesses.sort_by_cached_key(|(sign, sequence)| (*sign, size(self.drivers.api, sequence)));
            aim.witnesses.truncate(WITNESSES);
        }
        self.add_trials(harvest.trials);
        self.arrivals += harvest.arrivals;
        self.seen.absorb(harvest.seen);
        for (cause, sign, sequence) in harvest.differences {
            let known = self.differences.entry(cause).or_insert_with(|| (sign, sequence.clone()));
            if (sign, size(self.drivers.api, &sequence)) < (known.0, size(self.drivers.api, &known.1)) {
                *known = (sign, sequence);
            }
        }
        for (key, found) in harvest.troubles {
            let known = self.troubles.entry(key).or_insert_with(|| found.clone());
            if oddness(self.drivers.api, &found.0) < oddness(self.drivers.api, &known.0) {
                *known = found;
            }
        }
        // A command line goes wrong as a whole, and not in its last word.
        if !self.drivers.api.is_program() {
            harvest.strikes.into_iter().for_each(|(call, obstacle)| self.strike(call, obstacle));
        }
    }

    /// With no obstacle, the call ran out of steps or memory.
    fn strike(&mut self, call: CallId, obstacle: Option<Obstacle>) {
        let count = self.strikes.entry((call, obstacle.clone())).or_default();
        *count += 1;
        match obstacle {
            None if *count >= STRIKES => _ = self.modest.insert(call),
            // What a call may not do even once, it may not do in a test.
            // Another call may be what it waits for.
            Some(Obstacle::Stalls)
                if self.drivers.api.calls[call].is_async && (*count < WAITS || self.successes[call.index()] > 0) => {}
            Some(obstacle) if *count >= STRIKES || matches!(obstacle, Obstacle::Refused | Obstacle::Stalls) => {
                self.barred.insert(call, obstacle);
                self.menu = Menu::new(self.drivers.api, &self.barred);
            }
            _ => {}
        }
    }
}
