//! Runs the same scripts on two revisions, steered to the blocks that changed, and finds where they part.
//!
//! A pair's plain driver is the old revision, and its mutated one the new.

use super::chance::REPEATS;
use super::compose::Entry;
use super::contrast::{Parting, Sign, is_sound, is_whole, parting};
use super::cover::Exposure;
use super::lane::{Find, Harvest, Lane};
use super::search::Search;
use super::shrink::{Barred, shrink, size};
use super::{DETAILED, Drivers, Effort, HANG_STEPS, Pair, WATCHED, cost, examples, job, test_file};
use crate::build::Driver;
use crate::model::{Api, Compared, Difference, Event, Events, Mark, Obstacle, Phase, Program, Script, Seeds};
use crate::run::{Job, Launcher};
use anyhow::Result;
use invmine_runtime::driver::wire::{Answer, Manner};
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
}

/// The hunks that a script runs, and the function that it ends in.
pub type Cause = (Vec<usize>, String);

fn new_job<'s>(script: &'s Script, old: &Answer) -> Job<'s> {
    Job { budget: old.steps * 8 + 20_000, ..job(script) }
}

impl Versus<'_> {
    pub fn marks(&self) -> impl Iterator<Item = (usize, &Mark)> {
        (0..2).flat_map(|side| self.revisions[side].marks.iter().map(move |mark| (side, mark)))
    }

    /// The positions among [`marks`](Self::marks) of those that ran.
    fn reached(&self, answers: [&Answer; 2]) -> Vec<usize> {
        let has_run = |(_, (side, (block, _))): &(usize, (usize, &Mark))| {
            answers[*side].blocks.binary_search(&block.raw()).is_ok()
        };
        self.marks().enumerate().filter(has_run).map(|(index, _)| index).collect()
    }

    fn parting(&self, script: &Script, old: &Answer, new: &Answer) -> Option<Parting> {
        let changes_format = self.marks().any(|(side, (block, _))| {
            let program = self.revisions[side].program;
            program.functions[program.blocks[*block].function].short_name == "fmt"
        });
        parting(self.api, script, [old, new], changes_format)
    }

    /// The number of words of features that one side's driver has.
    fn words(&self, side: usize) -> u32 {
        (self.revisions[side].program.blocks.len() + self.revisions[side].program.sites.len() + self.api.calls.len())
            as u32
    }

    /// Those of both sides; and for the last call, each changed block that it leads to and how far the two drift apart.
    fn features(&self, script: &Script, [old, new]: [&Answer; 2], reached: &[usize]) -> Vec<(u32, u64)> {
        let own = self.words(0) + self.words(1) + 2 * script.0[script.0.len() - 1].call.raw();
        let drift = old
            .steps
            .abs_diff(new.steps)
            .checked_ilog2()
            .map_or(0, |bits| 1 << (bits.min(31) + 32 * u32::from(new.steps < old.steps)));
        let marks = reached.iter().fold(0, |bits, mark| bits | 1 << (mark % 64));
        let theirs = new.features.iter().map(|&(word, bits)| (word + self.words(0), bits));
        old.features.iter().copied().chain(theirs).chain([(own, marks), (own + 1, drift)]).collect()
    }

    /// Runs it again and again in new processes. `Err` names a call whose result varies.
    fn exposure(&self, pair: &mut Pair, script: &Script) -> Result<Result<Option<(Exposure, Cause)>, usize>> {
        let (mut sides, manner) = (Vec::new(), Manner { is_detailed: true, ..WATCHED });
        for (session, budget) in [(&mut pair.plain, job(script).budget), (&mut pair.mutated, HANG_STEPS)] {
            session.restart();
            let first = session.run_one(Job { budget, ..job(script) }, manner)?;
            let again = session.run(&vec![job(script); if is_sound(&first) { REPEATS } else { 0 }], DETAILED, &[])?;
            let differs =
                |step: &usize| again.iter().any(|it| it.seen.get(*step).is_some_and(|seen| *seen != first.seen[*step]));
            if let Some(step) = first.looked_outside.or((0..first.seen.len()).find(differs)) {
                return Ok(Err(step.min(script.0.len() - 1)));
            }
            sides.push(first);
        }
        let (new, old) = (sides.remove(1), sides.remove(0));
        let Some(parting) = is_sound(&old).then(|| self.parting(script, &old, &new)).flatten() else {
            return Ok(Ok(None));
        };
        let all = Vec::from_iter(self.marks());
        let hunks = BTreeSet::from_iter(self.reached([&old, &new]).into_iter().map(|mark| all[mark].1.1));
        let cause = (hunks.into_iter().collect(), self.api.calls[script.0[parting.step].call].title());
        Ok(Ok(Some((Exposure { script: script.clone(), before: old, kills: [(0, (parting, new))].into() }, cause))))
    }

    fn shrunk(
        &self,
        pair: &mut Pair,
        barred: &Barred,
        sign: Sign,
        script: &Script,
    ) -> Result<Option<(Exposure, Cause)>> {
        let small = shrink(self.api, barred, script.clone(), SHRINK_COST, |candidates| {
            let olds = pair.plain.run(&Vec::from_iter(candidates.iter().map(job)), DETAILED, &[])?;
            let mut spent = candidates.iter().zip(&olds).map(|(script, old)| cost(script, old)).sum();
            for (index, (script, old)) in candidates.iter().zip(&olds).enumerate().filter(|(_, (_, old))| is_whole(old))
            {
                let new = pair.mutated.run_one(new_job(script, old), DETAILED)?;
                spent += cost(script, &new);
                if self.parting(script, old, &new).is_some_and(|it| it.sign <= sign) {
                    return Ok((Some(index), spent));
                }
            }
            Ok((None, spent))
        })?;
        // A difference that was confirmed must not be lost, whatever shrinking makes of it.
        for script in [&small, script] {
            if let Ok(Some(found)) = self.exposure(pair, script)?
                && is_whole(&found.0.before)
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Adds what it finds to `compared`, and gives the marks of the new revision that ran.
    pub fn run(
        &self,
        launcher: &dyn Launcher,
        seeds: &Seeds,
        effort: Effort,
        edition: &str,
        compared: &mut Compared,
        events: &dyn Events,
    ) -> Result<Vec<Mark>> {
        let (api, [old, new]) = (self.api, &self.revisions);
        let rejected = old.driver.rejected.iter().chain(&new.driver.rejected);
        let barred = rejected.map(|(&call, error)| (call, Obstacle::DoesNotCompile(error.clone()))).collect();
        let drivers = Drivers::of(api, launcher, [(old.driver, old.marks), (new.driver, new.marks)]);
        events.send(Event::Phase(Phase::Search));
        let mut search = Search::new(&drivers, seeds, barred, old.program, &[]).comparing(self);
        search.run(&api.starts, effort, events)?;
        compared.scripts += search.scripts;

        events.send(Event::Phase(Phase::Shrinking));
        let mut found = Vec::from_iter(&search.differences);
        found.sort_by_cached_key(|((hunks, _), (sign, script))| (hunks.len(), *sign, size(api, script)));
        let shrunk = drivers.map(spread(found, |it| it.0.0.clone(), MOST_SHRUNK), |pair, (_, (sign, script))| {
            self.shrunk(pair, &search.barred, *sign, script)
        })?;
        let mut shrunk = Vec::from_iter(shrunk.into_iter().flatten());
        shrunk.sort_by_cached_key(|(it, _)| (it.kills[&0].0.sign == Sign::Weak, size(api, &it.script)));
        let mut seen = BTreeSet::new();
        shrunk.retain(|(_, cause)| seen.insert(cause.clone()));
        for (exposure, (hunks, _)) in spread(shrunk, |it| it.1.0.clone(), MOST_DIFFERENCES) {
            let (example, witness) =
                (examples::asserting(api, &exposure, &[]).remove(0), examples::witness(api, &exposure, 0));
            let test = test_file::standalone(&example, &api.name, edition);
            compared.differences.push(Difference {
                example,
                witness,
                test,
                hunks,
                is_cause_known: false,
                pinned_by: None,
                likewise: Vec::new(),
            });
        }
        let reached = self.marks().zip(&search.focus).filter(|((side, _), pool)| *side == 1 && !pool.is_empty());
        Ok(reached.map(|((_, mark), _)| *mark).collect())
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
        scripts: &[&Script],
        olds: &[Answer],
    ) -> Result<Harvest> {
        let mut sound = Vec::new();
        for (&script, old) in scripts.iter().zip(olds) {
            if self.accepts(pair, script, old)? {
                sound.push((script, old));
            }
        }
        let news =
            pair.mutated.run(&Vec::from_iter(sound.iter().map(|(script, old)| new_job(script, old))), WATCHED, &[])?;
        self.charge(sound.iter().map(|it| it.0).zip(&news));
        let mut parted = Vec::new();
        for (&(script, old), new) in sound.iter().zip(&news) {
            let marks = versus.reached([old, new]);
            let features = versus.features(script, [old, new], &marks);
            let is_first = marks.iter().any(|&mark| self.search.focus[mark].is_empty());
            if is_first || self.search.novelty(&features, cost(script, old)).contains(&true) {
                let entry = self.entry_of_both(pair, script, old)?;
                self.harvest.finds.push(Find { entry, features, aims: Vec::new(), marks });
            }
            parted.extend(versus.parting(script, old, new).map(|it| (it.sign, script.up_to(it.step))));
        }
        parted.sort_by_cached_key(|(sign, script)| (*sign, size(versus.api, script)));
        for (_, script) in spread(parted, |(_, script)| script.0[script.0.len() - 1].call, CONFIRMED) {
            self.harvest.cost += super::RESTART_COST;
            match versus.exposure(pair, &script)? {
                Ok(found) => {
                    self.harvest.differences.extend(found.map(|(it, cause)| (cause, it.kills[&0].0.sign, script)))
                }
                Err(step) => self.strike_chance(pair, &script, step)?,
            }
        }
        Ok(self.harvest)
    }

    /// With the operands that either revision compares.
    fn entry_of_both(&mut self, pair: &mut Pair, script: &Script, old: &Answer) -> Result<Entry> {
        let manner = Manner { is_detailed: true, ..WATCHED };
        let (mut both, new) =
            (pair.plain.run_one(job(script), manner)?, pair.mutated.run_one(new_job(script, old), manner)?);
        both.compared.extend(new.compared);
        both.words.extend(new.words);
        Ok(self.entry(script, old, both))
    }
}
