//! Runs the same sequences on two revisions, steered to the blocks that changed, and finds where they part.
//!
//! A pair's plain driver is the old revision, and its mutated one the new.

use super::chance::REPEATS;
use super::compose::Entry;
use super::contrast::{Parting, Sign, first_other_value, gave, is_sound, parting};
use super::cover::Exposure;
use super::lane::{Find, Harvest, Lane};
use super::search::{Search, Target};
use super::shrink::{Barred, shrink, size};
use super::{DETAILED, Drivers, Effort, HANG_STEPS, Pair, WATCHED, cost, examples, job, test_file};
use crate::model::{Api, Argument, Hole};
use crate::model::{Role, Seeds, Sequence, Step, View};
use crate::{driver::Driver, driver::Job};
use anyhow::Result;
use cargo_metadata::Package;
use invmine_model::{BlockId, Change, ChangeId, Difference, Event, Events, Gave, HunkId, Keys, Mark, NEW, OLD};
use invmine_model::{Phase, Program, Seen, Shown, Uncompared, Witness};
use invmine_run::{Launcher, normalised};
use invmine_runtime::driver::wire::{Answer, Ending, Manner};
use std::collections::{BTreeMap, BTreeSet};

/// Each costs several builds to verify and to trace to its cause.
const MOST_DIFFERENCES: usize = 8;
/// So many are shrunk, to see which are alike.
const MOST_SHRUNK: usize = 24;
const SHRINK_COST: u64 = 20_000_000;
/// Of so many that part in one lane, only the smallest are looked at.
const CONFIRMED: usize = 3;

pub struct Revision<'a> {
    pub program: &'a Program,
    pub driver: &'a Driver,
    pub marks: &'a [Mark],
}

pub struct Versus<'a> {
    pub api: &'a Api,
    /// The old and the new.
    pub revisions: [Revision<'a>; 2],
    pub change: &'a Change,
    /// For each hunk that the tests leave open, mutants of its old code.
    pub mutants: &'a BTreeMap<HunkId, Keys>,
    pub package: &'a Package,
    /// The package's folder, as reports name it.
    pub folder: String,
}

/// The positions of the marks that a sequence runs, and the function that it ends in.
pub type Cause = (Vec<usize>, String);

fn new_job<'s>(sequence: &'s Sequence, old: &Answer) -> Job<'s> {
    Job { budget: old.steps * 8 + 20_000, ..job(sequence) }
}

/// Whether the old revision's answer is one to hold the new to.
fn is_telling(old: &Answer) -> bool {
    matches!(old.ending, Ending::Finished | Ending::Panicked) && old.looked_outside.is_none()
}

fn is_whole(old: &Answer) -> bool {
    is_telling(old) && !old.seen.contains(&Answer::SKIPPED)
}

fn printed(answer: &Answer) -> String {
    normalised(&answer.printed, &[])
}

impl Versus<'_> {
    pub fn marks(&self) -> impl Iterator<Item = (usize, &Mark)> {
        (0..2).flat_map(|side| self.revisions[side].marks.iter().map(move |mark| (side, mark)))
    }

    /// The word of a block's features.
    fn word(&self, side: usize, block: BlockId) -> usize {
        block.index() + side * self.words(OLD) as usize
    }

    pub fn targets(&self) -> Vec<Target> {
        self.marks().map(|(side, (block, _))| Target { block: self.word(side, *block), pool: Vec::new() }).collect()
    }

    /// The words for the bodies of the changed functions.
    pub fn bodies(&self) -> impl Iterator<Item = usize> {
        self.marks().filter_map(|(side, (block, _))| {
            let blocks = &self.revisions[side].program.blocks;
            Some(self.word(side, std::iter::successors(Some(*block), |&inner| blocks[inner].parent).last()?))
        })
    }

    /// The positions among [`marks`](Self::marks) of those that ran.
    fn reached(&self, answers: [&Answer; 2]) -> Vec<usize> {
        let has_run = |(_, (side, (block, _))): &(usize, (usize, &Mark))| {
            answers[*side].blocks.binary_search(&block.raw()).is_ok()
        };
        self.marks().enumerate().filter(has_run).map(|(index, _)| index).collect()
    }

    pub(super) fn parting(&self, sequence: &Sequence, old: &Answer, new: &Answer) -> Option<Parting> {
        let changes_format = self.marks().any(|(side, (block, _))| {
            let program = self.revisions[side].program;
            program.functions[program.blocks[*block].function].short_name == "fmt"
        });
        if old.ending == Ending::Panicked {
            let is_gone = new.ending == Ending::Finished || new.seen.len() > old.seen.len();
            let step = old.seen.len();
            let is_made = step < sequence.0.len() && new.seen.get(step) != Some(&Answer::SKIPPED);
            let sign = if self.api.is_program() { Sign::Untestable } else { Sign::Panic };
            return (is_gone && is_made).then_some(Parting { step, sign });
        }
        let last = sequence.0.len() - 1;
        let untestable = || match new.ending {
            Ending::Finished => first_other_value(self.api, sequence, [old, new], changes_format)
                .or((old.printed != new.printed && printed(old) != printed(new)).then_some(last)),
            _ => Some(new.seen.len().min(last)).filter(|_| !new.seen.is_empty()).or(Some(last)),
        };
        parting(self.api, sequence, [old, new], changes_format)
            .or_else(|| Some(Parting { step: untestable()?, sign: Sign::Untestable }))
    }

    /// Whether all that its calls give and change is looked at.
    fn shows_all(&self, sequence: &Sequence, old: &Answer) -> bool {
        let is_used_after =
            |at: usize, variable: &Argument| sequence.0[at + 1..].iter().any(|it| it.arguments.contains(variable));
        let is_seen = |at: usize| {
            let (step, call) = (&sequence.0[at], &self.api.calls[sequence.0[at].call]);
            let mut objects =
                call.holes.iter().zip(&step.arguments).filter(|(hole, _)| matches!(hole, Hole::Object(_)));
            match call.makes {
                _ if call.role != Role::Function => !call.is_excerpt,
                _ if !call.is_seen || old.seen.get(at) == Some(&Answer::SKIPPED) => false,
                Some(_) => call.view.shows_a_value() || is_used_after(at, &Argument::Variable(step.label)),
                None => call.view != View::Nothing || objects.all(|(_, variable)| is_used_after(at, variable)),
            }
        };
        self.api.is_program() || (0..sequence.0.len()).all(is_seen)
    }

    fn hunks(&self, marks: &[usize], side: Option<usize>) -> BTreeSet<HunkId> {
        let own =
            self.marks().enumerate().filter(|(at, (own, _))| marks.contains(at) && side.is_none_or(|it| it == *own));
        own.map(|(_, (_, (_, hunk)))| *hunk).collect()
    }

    /// Those whose changed code ran on both sides.
    fn items(&self, marks: &[usize]) -> BTreeSet<ChangeId> {
        let [old, new] = [OLD, NEW].map(|side| self.change.items_of(self.hunks(marks, Some(side))));
        &old & &new
    }

    fn difference(
        &self,
        exposure @ Exposure { sequence, before, kills, .. }: &Exposure,
        (marks, function): Cause,
    ) -> Difference {
        let (api, (parting, after)) = (self.api, &kills[&0]);
        let file = |example| test_file::standalone(example, api, self.package.edition.as_str());
        let mut witness = examples::witness(api, exposure, 0);
        let function = if api.is_program() { api.name.clone() } else { function };
        let test = if parting.sign == Sign::Untestable {
            if after.ending == Ending::Finished && after.seen == before.seen {
                let [before, after] = [before, after].map(|answer| Gave::Printed(printed(answer)));
                witness = Witness { before, after, ..witness };
            }
            None
        } else if before.ending == Ending::Panicked {
            witness.after = gave(api, sequence, after, parting.step, false);
            let mut example = examples::failing(api, &sequence.up_to(parting.step), before);
            example.topic = example.topic.replace("does_not_panic", "panics");
            let mut test = file(&example);
            test.text.insert_str(0, "#[should_panic]\n");
            Some(test)
        } else {
            examples::asserting(api, exposure, &[]).iter().find(|way| way.origin == api.origin).map(file)
        };
        let own = self.marks().enumerate().filter(|(at, (side, _))| *side == NEW && marks.contains(at));
        Difference {
            function,
            sign: Shown::Generated {
                witness,
                test,
                folder: self.folder.clone(),
                module: api.module().cloned(),
                edit: None,
            },
            hunks: self.hunks(&marks, None),
            is_cause_known: false,
            blocks: own.map(|(_, (_, (block, _)))| self.revisions[NEW].program.block_place(*block)).collect(),
            likewise: Vec::new(),
        }
    }

    /// The number of words of features that one side's driver has.
    fn words(&self, side: usize) -> u32 {
        (self.revisions[side].program.blocks.len() + self.revisions[side].program.sites.len() + self.api.calls.len())
            as u32
    }

    /// Those of both sides; and for the last call, each changed block that it leads to and how far the two drift apart.
    /// What a change does to an object shows only in what comes after, so the order of such calls counts too.
    fn features(&self, sequence: &Sequence, [old, new]: [&Answer; 2], reached: &[usize]) -> Vec<(u32, u64)> {
        let word = |step: &Step| self.words(OLD) + self.words(NEW) + 3 * step.call.raw();
        let own = word(&sequence.0[sequence.0.len() - 1]);
        let changes_object = |step: &&Step| !reached.is_empty() && self.api.calls[step.call].changes_receiver();
        let changing = Vec::from_iter(sequence.0.iter().filter(changes_object));
        let orders = changing.windows(2).map(|pair| (word(pair[1]) + 2, 1 << (pair[0].call.raw() % 64)));
        let drift = old
            .steps
            .abs_diff(new.steps)
            .checked_ilog2()
            .map_or(0, |bits| 1 << (bits.min(31) + 32 * u32::from(new.steps < old.steps)));
        let marks = reached.iter().fold(0, |bits, mark| bits | 1 << (mark % 64));
        let theirs = new.features.iter().map(|&(word, bits)| (word + self.words(0), bits));
        old.features
            .iter()
            .copied()
            .chain(theirs)
            .chain([(own, marks), (own + 1, drift)])
            .chain(orders.filter(|_| !self.api.is_program()))
            .collect()
    }

    /// Runs it again and again in new processes. `Err` names a call whose result varies.
    fn exposure(&self, pair: &mut Pair, sequence: &Sequence) -> Result<Result<Option<(Exposure, Cause)>, usize>> {
        let (mut sides, manner) = (Vec::new(), Manner { is_detailed: true, ..WATCHED });
        for (session, budget) in [(&mut pair.plain, job(sequence).budget), (&mut pair.mutated, HANG_STEPS)] {
            session.restart();
            let first = session.run_one(Job { budget, ..job(sequence) }, manner)?;
            let again =
                session.run(&vec![job(sequence); if is_telling(&first) { REPEATS } else { 0 }], DETAILED, &[])?;
            let differs =
                |step: &usize| again.iter().any(|it| it.seen.get(*step).is_some_and(|seen| *seen != first.seen[*step]));
            let prints_otherwise = again.iter().any(|it| is_sound(it) && printed(it) != printed(&first));
            let varying = (0..first.seen.len()).find(differs).or(prints_otherwise.then_some(usize::MAX));
            if let Some(step) = first.looked_outside.or(varying) {
                return Ok(Err(step.min(sequence.0.len() - 1)));
            }
            sides.push(first);
        }
        let (new, old) = (sides.remove(1), sides.remove(0));
        let Some(parting) = is_telling(&old).then(|| self.parting(sequence, &old, &new)).flatten() else {
            return Ok(Ok(None));
        };
        // A look at a buffer has no name.
        let titles = sequence.0[..=parting.step].iter().map(|step| self.api.calls[step.call].title());
        let cause = (self.reached([&old, &new]), titles.rev().find(|title| !title.is_empty()).unwrap_or_default());
        Ok(Ok(Some((
            Exposure {
                sequence: sequence.clone(),
                before: old,
                kills: [(0, (parting, new))].into(),
                reached: Vec::new(),
            },
            cause,
        ))))
    }

    fn shrunk(
        &self,
        pair: &mut Pair,
        barred: &Barred,
        sign: Sign,
        sequence: &Sequence,
    ) -> Result<Option<(Exposure, Cause)>> {
        let small = shrink(self.api, barred, sequence.clone(), SHRINK_COST, |candidates| {
            let olds = pair.plain.run(&Vec::from_iter(candidates.iter().map(job)), DETAILED, &[])?;
            let mut spent = candidates.iter().zip(&olds).map(|(sequence, old)| cost(sequence, old)).sum();
            for (index, (sequence, old)) in
                candidates.iter().zip(&olds).enumerate().filter(|(_, (_, old))| is_whole(old))
            {
                let new = pair.mutated.run_one(new_job(sequence, old), DETAILED)?;
                spent += cost(sequence, &new);
                if self.parting(sequence, old, &new).is_some_and(|it| it.sign <= sign) {
                    return Ok((Some(index), spent));
                }
            }
            Ok((None, spent))
        })?;
        // A difference that was confirmed must not be lost, whatever shrinking makes of it.
        for sequence in [&small, sequence] {
            if let Ok(Some(found)) = self.exposure(pair, sequence)?
                && is_whole(&found.0.before)
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Its differences are not proved yet.
    pub fn run(&self, launcher: &dyn Launcher, seeds: &Seeds, effort: Effort, events: &dyn Events) -> Result<Seen> {
        let (api, [old, new]) = (self.api, &self.revisions);
        let sides = [old, new].map(|side| (side.driver, side.marks.iter().map(|(block, _)| *block).collect()));
        let drivers = Drivers::of(api, launcher, sides);
        events.send(Event::Phase(Phase::Search));
        let mut search = Search::new(&drivers, seeds, old.program, &[]).comparing(self);
        search.run(&api.starts, effort, events)?;
        let mut seen = Seen { sequences: search.sequences, ..std::mem::take(&mut search.seen) };

        events.send(Event::Phase(Phase::Shrinking));
        let mut found = Vec::from_iter(&search.differences);
        found.sort_by_cached_key(|((marks, _), (sign, sequence))| (marks.len(), *sign, size(api, sequence)));
        let shrunk = drivers.map(spread(found, |it| it.0.0.clone(), MOST_SHRUNK), |pair, (_, (sign, sequence))| {
            self.shrunk(pair, &search.barred, *sign, sequence)
        })?;
        let mut shrunk = Vec::from_iter(shrunk.into_iter().flatten());
        shrunk.sort_by_cached_key(|(it, _)| (it.kills[&0].0.sign.max(Sign::Panic), size(api, &it.sequence)));
        let mut causes = BTreeSet::new();
        shrunk.retain(|(_, cause)| causes.insert(cause.clone()));
        for (exposure, cause) in spread(shrunk, |it| it.1.0.clone(), MOST_DIFFERENCES) {
            seen.differences.push(self.difference(&exposure, cause));
        }
        for ((side, (block, _)), _) in self.marks().zip(&search.focus).filter(|(_, target)| !target.pool.is_empty()) {
            seen.reached[side].insert(self.revisions[side].program.block_place(*block));
        }
        self.discount_unseen(&search, &mut seen)?;
        Ok(seen)
    }
}

/// Up to `limit`, with the first of each kind before the second of any.
fn spread<T, K: Ord>(items: Vec<T>, kind: impl Fn(&T) -> K, limit: usize) -> Vec<T> {
    let mut counts = BTreeMap::new();
    let mut ranked = Vec::from_iter(
        items.into_iter().map(|it| (*counts.entry(kind(&it)).and_modify(|count| *count += 1).or_insert(0), it)),
    );
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(limit).map(|(_, it)| it).collect()
}

impl Lane<'_, '_> {
    pub(super) fn compare(
        mut self,
        pair: &mut Pair,
        versus: &Versus,
        sequences: &[&Sequence],
        olds: &[Answer],
    ) -> Result<Harvest> {
        let mut sound = Vec::new();
        for (&sequence, old) in sequences.iter().zip(olds) {
            if self.accepts(pair, sequence, old)? || is_telling(old) {
                sound.push((sequence, old));
            }
        }
        let news = pair.mutated.run(
            &Vec::from_iter(sound.iter().map(|(sequence, old)| new_job(sequence, old))),
            WATCHED,
            &[],
        )?;
        self.charge(sound.iter().map(|it| it.0).zip(&news));
        let mut parted = Vec::new();
        for (&(sequence, old), new) in sound.iter().zip(&news) {
            let marks = versus.reached([old, new]);
            self.harvest.arrivals += u64::from(!marks.is_empty());
            let parting = versus.parting(sequence, old, new);
            parted.extend(parting.map(|it| (it.sign, sequence.up_to(it.step))));
            if !is_sound(old) {
                continue;
            }
            for item in versus.items(&marks).into_iter().filter(|_| parting.is_none() && new.looked_outside.is_none()) {
                match versus.shows_all(sequence, old) {
                    true => self.harvest.seen.tally(item).generated_calls += 1,
                    false => self.harvest.seen.tally(item).add_obstacle(Uncompared::unseen_effects()),
                }
            }
            let features = versus.features(sequence, [old, new], &marks);
            let is_first = marks.iter().any(|&mark| self.search.focus[mark].pool.is_empty());
            if is_first || self.search.novelty(&features, self.search.prices.cost(sequence, old)).contains(&true) {
                let entry = self.entry_of_both(pair, sequence, old)?;
                self.harvest.finds.push(Find { entry, features, aims: Vec::new(), marks });
            }
        }
        parted.sort_by_cached_key(|(sign, sequence)| (*sign, size(versus.api, sequence)));
        for (_, sequence) in spread(parted, |(_, sequence)| sequence.0[sequence.0.len() - 1].call, CONFIRMED) {
            self.harvest.cost += super::RESTART_COST;
            match versus.exposure(pair, &sequence)? {
                Ok(found) => {
                    self.harvest.differences.extend(found.map(|(it, cause)| (cause, it.kills[&0].0.sign, sequence)))
                }
                Err(step) => self.strike_chance(pair, &sequence, step)?,
            }
        }
        Ok(self.harvest)
    }

    /// With the operands that either revision compares.
    fn entry_of_both(&mut self, pair: &mut Pair, sequence: &Sequence, old: &Answer) -> Result<Entry> {
        let manner = Manner { is_detailed: true, ..WATCHED };
        let (mut both, new) =
            (pair.plain.run_one(job(sequence), manner)?, pair.mutated.run_one(new_job(sequence, old), manner)?);
        both.compared.extend(new.compared);
        both.words.extend(new.words);
        Ok(self.entry(sequence, old, both))
    }
}
