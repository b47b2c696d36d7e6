//! From the sequences that expose mutants to a few small ones that together expose them all.

use super::contrast::{Parting, Sign, is_whole};
use super::search::Aim;
use super::shrink::{shrink, size};
use super::{DETAILED, Drivers, HANG_STEPS, Pair, WATCHED, cost, job, mutant_job};
use crate::driver::Job;
use crate::model::{Api, Sequence};
use anyhow::Result;
use invmine_model::BlockId;
use invmine_runtime::driver::wire::Answer;
use std::collections::{BTreeMap, BTreeSet};

/// The work that shrinking one sequence may take.
const SHRINK_COST: u64 = 30_000_000;
/// A sequence must give the same so often in each of two processes, or the order of a hash map could pass for fixed.
const REPEATS: usize = 12;
/// So many are shrunk at once, before it is seen which other mutants they expose.
const AT_ONCE: usize = 8;

/// A sequence, with what it gives and what each mutant that it exposes makes of it.
#[derive(Clone)]
pub struct Exposure {
    pub sequence: Sequence,
    pub before: Answer,
    pub kills: BTreeMap<usize, (Parting, Answer)>,
    /// The aims whose sites it runs.
    pub reached: Vec<usize>,
}

impl Exposure {
    pub fn signs(&self) -> Vec<(usize, Sign)> {
        self.kills.iter().map(|(&aim, (parting, _))| (aim, parting.sign)).collect()
    }
}

pub struct Cover<'a> {
    pub drivers: &'a Drivers<'a>,
    pub aims: &'a [Aim],
    pub barred: &'a super::shrink::Barred,
    /// A difference then counts only in a new process.
    pub is_fragile: bool,
    /// No test may run these.
    pub unportable: &'a BTreeSet<BlockId>,
}

impl Cover<'_> {
    /// Gives every shrunk sequence, and the few that are chosen, each with only the kills that it is needed for.
    pub fn find(&self) -> Result<(Vec<Exposure>, Vec<Exposure>)> {
        // Those that took longest to expose have sequences that expose many others.
        let mut pending = Vec::from_iter((0..self.aims.len()).filter(|&aim| !self.aims[aim].witnesses.is_empty()));
        pending.sort_by_key(|&aim| (self.aims[aim].witnesses[0].0, std::cmp::Reverse(self.aims[aim].tried)));
        let (exposed, mut all) = (pending.clone(), Vec::<Exposure>::new());
        while !pending.is_empty() {
            let batch = Vec::from_iter(pending.drain(..AT_ONCE.min(pending.len())));
            all.extend(self.drivers.map(batch, |pair, aim| self.shrunk(pair, aim, &exposed))?.into_iter().flatten());
            pending.retain(|aim| {
                !all.iter().any(|it| {
                    it.kills.get(aim).is_some_and(|(parting, _)| parting.sign <= self.aims[*aim].witnesses[0].0)
                })
            });
        }
        let tight = self.drivers.map(choose(self.drivers.api, &all), |pair, it| self.tightened(pair, it))?;
        let chosen = self.joined(tight)?;
        let finish = |pair: &mut Pair, it| {
            self.tightened(pair, it).and_then(|it| self.confirmed(it, pair)).and_then(|it| self.observed(pair, it))
        };
        let mut chosen = self.drivers.map(chosen, finish)?;
        chosen.retain(|it| !it.kills.is_empty());
        all.iter_mut().for_each(|it| it.kills.retain(|_, (parting, _)| parting.sign != Sign::Weak));
        Ok((all, chosen))
    }

    /// The smallest sequence found that exposes all these mutants.
    fn shrink(&self, pair: &mut Pair, sequence: Sequence, needed: &[(usize, Sign)]) -> Result<Sequence> {
        let api = self.drivers.api;
        shrink(api, self.barred, sequence, SHRINK_COST, |candidates| {
            let answers = pair.plain.run(&Vec::from_iter(candidates.iter().map(job)), DETAILED, &[])?;
            let mut spent = candidates.iter().zip(&answers).map(|(sequence, answer)| cost(sequence, answer)).sum();
            let mut left = Vec::from_iter((0..candidates.len()).filter(|&index| is_whole(&answers[index])));
            for &(aim, sign) in needed {
                let switch = self.aims[aim].switch;
                let jobs =
                    Vec::from_iter(left.iter().map(|&index| mutant_job(&candidates[index], &answers[index], switch)));
                let mut outcomes = pair.mutated.run(&jobs, DETAILED, &[])?.into_iter();
                left.retain(|&index| {
                    let outcome = outcomes.next().unwrap_or_default();
                    spent += cost(&candidates[index], &outcome);
                    self.aims[aim]
                        .parting(api, &candidates[index], &answers[index], &outcome)
                        .is_some_and(|it| it.sign <= sign)
                });
            }
            for index in left {
                let (sequence, before) = (&candidates[index], &answers[index]);
                let jobs = needed
                    .iter()
                    .filter(|_| self.is_fragile)
                    .map(|&(aim, _)| mutant_job(sequence, before, self.aims[aim].switch));
                let outcomes =
                    if self.is_fragile { pair.mutated.run_apart(&Vec::from_iter(jobs), DETAILED)? } else { Vec::new() };
                let is_shown = |((aim, sign), after): (&(usize, Sign), &Answer)| {
                    self.aims[*aim].parting(api, sequence, before, after).is_some_and(|it| it.sign <= *sign)
                };
                if needed.iter().zip(&outcomes).all(is_shown) {
                    return Ok((Some(index), spent));
                }
            }
            Ok((None, spent))
        })
    }

    fn shrunk(&self, pair: &mut Pair, aim: usize, exposed: &[usize]) -> Result<Option<Exposure>> {
        for (sign, sequence) in &self.aims[aim].witnesses {
            let sequence = self.shrink(pair, sequence.clone(), &[(aim, *sign)])?;
            let wanted = exposed.iter().map(|&it| (it, if it == aim { *sign } else { self.aims[it].witnesses[0].0 }));
            let found = self.exposure(pair, sequence, &Vec::from_iter(wanted))?;
            if found.as_ref().is_some_and(|it| it.kills.contains_key(&aim)) {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Runs a sequence in new processes, with no mutant and with each of these, of which it must give as good a sign.
    pub fn exposure(&self, pair: &mut Pair, sequence: Sequence, aims: &[(usize, Sign)]) -> Result<Option<Exposure>> {
        let (mut controls, is_program) = (Vec::new(), self.drivers.api.is_program());
        let repeats = if is_program { REPEATS / 4 } else { REPEATS };
        for session in [&mut pair.plain, &mut pair.mutated] {
            session.restart();
            controls.extend(session.run(&vec![job(&sequence); repeats], DETAILED, &[])?);
        }
        let Some(before) = controls
            .pop()
            .filter(|last| is_whole(last) && controls.iter().all(|it| is_whole(it) && it.texts == last.texts))
        else {
            return Ok(None);
        };
        let sites = Vec::from_iter(self.aims.iter().map(|aim| aim.switch.site));
        let watched = pair.plain.run(&[job(&sequence)], WATCHED, &sites)?.remove(0);
        if watched.blocks.iter().any(|&block| self.unportable.contains(&BlockId::from_raw(block))) {
            return Ok(None);
        }
        let reached =
            (0..sites.len()).filter(|&aim| watched.sites.iter().any(|(site, _)| *site == sites[aim].raw())).collect();
        let jobs = Vec::from_iter(aims.iter().map(|&(aim, _)| mutant_job(&sequence, &before, self.aims[aim].switch)));
        let outcomes = if self.is_fragile {
            pair.mutated.run_apart(&jobs, DETAILED)?
        } else {
            pair.mutated.run(&jobs, DETAILED, &[])?
        };
        let mut kills = BTreeMap::new();
        for (&(aim, sign), outcome) in aims.iter().zip(outcomes) {
            let found =
                self.aims[aim].parting(self.drivers.api, &sequence, &before, &outcome).filter(|it| it.sign <= sign);
            kills.extend(found.map(|parting| (aim, (parting, outcome))));
        }
        Ok(Some(Exposure { sequence, before, kills, reached }))
    }

    /// Shrinks it for the kills that it is needed for.
    fn tightened(&self, pair: &mut Pair, old: Exposure) -> Result<Exposure> {
        let sequence = self.shrink(pair, old.sequence.clone(), &old.signs())?;
        let new = self.exposure(pair, sequence, &old.signs())?;
        Ok(new.filter(|new| new.kills.len() == old.kills.len()).unwrap_or(old))
    }

    /// Without the mutants that end after all, given a new process and more steps.
    fn confirmed(&self, mut exposure: Exposure, pair: &mut Pair) -> Result<Exposure> {
        for (aim, _) in exposure.signs().into_iter().filter(|(_, sign)| *sign == Sign::Weak) {
            pair.mutated.restart();
            let outcome = pair.mutated.run_one(
                Job { budget: HANG_STEPS, switch: Some(self.aims[aim].switch), sequence: &exposure.sequence },
                DETAILED,
            )?;
            match self.aims[aim].parting(self.drivers.api, &exposure.sequence, &exposure.before, &outcome) {
                Some(again) => exposure.kills.insert(aim, (again, outcome)),
                None => exposure.kills.remove(&aim),
            };
        }
        Ok(exposure)
    }
}

/// Takes the most kills for each line first, and then drops what later choices have made needless.
fn choose(api: &Api, all: &[Exposure]) -> Vec<Exposure> {
    let (mut chosen, mut covered) = (Vec::<&Exposure>::new(), BTreeSet::new());
    let gain =
        |it: &Exposure, covered: &BTreeSet<usize>| it.kills.keys().filter(|aim| !covered.contains(aim)).count() as u64;
    while let Some(best) = all.iter().filter(|it| gain(it, &covered) > 0).max_by_key(|it| {
        let length = size(api, &it.sequence).0 + it.before.texts.last().map_or(0, String::len) as u64 / 4;
        (gain(it, &covered) << 16) / (length + 20)
    }) {
        covered.extend(best.kills.keys());
        chosen.push(best);
    }
    for index in (0..chosen.len()).rev() {
        let is_elsewhere =
            |aim| chosen.iter().enumerate().any(|(other, it)| other != index && it.kills.contains_key(aim));
        if chosen[index].kills.keys().all(is_elsewhere) {
            chosen.remove(index);
        }
    }
    covered.clear();
    let own_part = |it: &Exposure| {
        let mut part = it.clone();
        part.kills.retain(|aim, _| covered.insert(*aim));
        part
    };
    chosen.into_iter().map(own_part).collect()
}
