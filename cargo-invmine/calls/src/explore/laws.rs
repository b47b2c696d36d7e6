//! Decides which laws hold, and which hold so nearly that their failures look like bugs.

use super::chance::is_repeatable;
use super::contrast::is_whole;
use super::search::Search;
use super::shrink::{shrink, size};
use super::{DETAILED, Pair, cost, job, naming, statements::Statements, test_file};
use crate::model::{Bug, CallId, Example, Fault, Law, Sequence, Standing, TriedLaw};
use anyhow::Result;
use cargo_metadata::Package;
use invmine_runtime::driver::wire::{self, Answer};
use std::collections::BTreeSet;

/// Fewer calls may all have missed the case that breaks it.
const LEAST_SUPPORT: u64 = 100;
/// A method that did nothing would have failed its law at least so often.
const CHANCE_FAILURES: u64 = 30;
const SHRINK_COST: u64 = 5_000_000;
/// The sequences that are kept of a law that holds, and that its test repeats.
const EXAMPLES: usize = 3;
const COUNTEREXAMPLES: usize = 12;

#[derive(Clone, Default)]
pub struct Trials {
    pub held: u64,
    pub failed: u64,
    /// The first few that it held on.
    upholding: Vec<Sequence>,
    /// The smallest that it failed on, and the first of some lanes, which may have other causes.
    breaking: Vec<Sequence>,
}

pub fn holds(seen: u64) -> bool {
    seen == wire::hash(b"true")
}

impl Trials {
    pub fn note(&mut self, holds: bool, sequence: impl Fn() -> Sequence) {
        *(if holds { &mut self.held } else { &mut self.failed }) += 1;
        if !holds && self.breaking.is_empty() {
            self.breaking.push(sequence());
        } else if holds && self.upholding.is_empty() {
            self.upholding.push(sequence());
        }
    }

    pub fn add(&mut self, other: Self, size: impl Fn(&Sequence) -> (u64, u64)) {
        (self.held, self.failed) = (self.held + other.held, self.failed + other.failed);
        for sequence in other.breaking {
            let is_smallest = self.breaking.first().is_none_or(|smallest| size(&sequence) < size(smallest));
            if is_smallest {
                self.breaking.insert(0, sequence);
            } else if self.breaking.len() < COUNTEREXAMPLES {
                self.breaking.push(sequence);
            }
            self.breaking.truncate(COUNTEREXAMPLES);
        }
        let is_new = |it: &Sequence| !self.upholding.contains(it) && it.0.len() <= 3 && size(it).0 < 80;
        let new = Vec::from_iter(other.upholding.into_iter().filter(is_new));
        self.upholding.extend(new);
        self.upholding.truncate(EXAMPLES);
    }
}

impl Search<'_> {
    fn example(&self, pair: &mut Pair, sequence: &Sequence) -> Result<Example> {
        let (api, mut answer) = (self.drivers.api, pair.plain.run_one(job(sequence), DETAILED)?);
        answer.texts.last_mut().into_iter().for_each(|text| *text = "true".into());
        let example = Statements::new(api, sequence, &answer).asserting([].into_iter(), &[]);
        let call = &api.calls[sequence.0[sequence.0.len() - 1].call];
        Ok(call.law.iter().fold(example, |example, (law, _)| naming::of_law(call, law, example)))
    }

    /// Whether it holds so often that its failures stand out.
    fn holds_mostly(&self, pair: &mut Pair, id: CallId, standing: Standing) -> Result<bool> {
        let answers = self.sample(pair, id)?;
        let results = Vec::from_iter(answers.iter().filter(|it| is_whole(it)).filter_map(|it| it.seen.last()));
        let failed = results.iter().filter(|seen| !holds(***seen)).count();
        Ok(standing.excuses(failed.max(1) as u64, results.len() as u64))
    }

    /// Up to so many small sequences that break a law, if that looks like a bug.
    fn counterexamples(&self, pair: &mut Pair, id: CallId, most: usize) -> Result<BTreeSet<Sequence>> {
        let breaking = &self.trials[&id].breaking;
        let is_suspect = match self.drivers.api.calls[id].law {
            Some((_, Standing::Incidental)) | None => false,
            Some((_, Standing::Required)) => true,
            Some((_, standing)) => !breaking.is_empty() && self.holds_mostly(pair, id, standing)?,
        };
        let sequences = breaking.iter().take(if is_suspect { most } else { 0 });
        sequences.filter_map(|sequence| self.counterexample(pair, id, sequence).transpose()).collect()
    }

    /// Shrinks a sequence that breaks a law. `None` if it does not do so each time.
    fn counterexample(&self, pair: &mut Pair, id: CallId, sequence: &Sequence) -> Result<Option<Sequence>> {
        let api = self.drivers.api;
        let is_broken = |sequence: &Sequence, answer: &Answer| {
            is_whole(answer)
                && sequence.0.last().is_some_and(|it| it.call == id)
                && answer.seen.last().is_some_and(|seen| !holds(*seen))
        };
        if !is_repeatable(pair, sequence)? {
            return Ok(None);
        }
        let small = shrink(api, &self.barred, sequence.clone(), SHRINK_COST, |all| {
            let answers = pair.plain.run(&Vec::from_iter(all.iter().map(job)), DETAILED, &[])?;
            let spent = all.iter().zip(&answers).map(|(it, answer)| cost(it, answer)).sum();
            for (index, (candidate, answer)) in all.iter().zip(&answers).enumerate() {
                // The plainest constructor may take its seed from the clock.
                let has_new_call = candidate.0.iter().any(|step| sequence.0.iter().all(|old| old.call != step.call));
                if is_broken(candidate, answer) && (!has_new_call || is_repeatable(pair, candidate)?) {
                    return Ok((Some(index), spent));
                }
            }
            Ok((None, spent))
        })?;
        let is_sure = is_broken(&small, &pair.mutated.run_one(job(&small), DETAILED)?) && is_repeatable(pair, &small)?;
        Ok(is_sure.then_some(small))
    }

    pub(super) fn broken_laws(&self) -> Result<Vec<Bug>> {
        let api = self.drivers.api;
        let bugs = self.drivers.map(self.trials.keys().copied(), |pair, id| {
            let mut bugs = Vec::new();
            for sequence in self.counterexamples(pair, id, COUNTEREXAMPLES)? {
                let example = self.example(pair, &sequence)?;
                let fault = api.calls[id].law.clone().map(|(law, standing)| Fault::Breaks(law, standing));
                bugs.extend(fault.map(|fault| Bug::new(api, &api.calls[id], fault, sequence, example)));
            }
            Ok(bugs)
        })?;
        Ok(bugs.into_iter().flatten().collect())
    }

    /// Whether a law about a question held so often that the question's usual answer cannot explain it.
    fn beats_chance(&self, law: &Law, held: u64) -> bool {
        let would_have_failed = |question: &String, answer: bool| {
            let control = Some(Law::Always(question.clone(), answer));
            let is_control = |id: &CallId| self.drivers.api.calls[*id].law.clone().map(|it| it.0) == control;
            let trials = self.trials.iter().find(|(id, _)| is_control(id)).map(|(_, trials)| trials);
            trials.is_some_and(|it| held * it.failed >= CHANCE_FAILURES * (it.held + it.failed))
        };
        match law {
            Law::Always(..) => false,
            Law::Leaves([_, question], answer) => would_have_failed(question, *answer),
            Law::SomeIf([_, question], _) => would_have_failed(question, true) && would_have_failed(question, false),
            _ => true,
        }
    }

    fn tried(&self, pair: &mut Pair, id: CallId, package: &Package) -> Result<Option<TriedLaw>> {
        let (api, Trials { held, failed, upholding, .. }) = (self.drivers.api, &self.trials[&id]);
        let Some((law, _)) =
            api.calls[id].law.clone().filter(|(law, _)| *held >= LEAST_SUPPORT && self.beats_chance(law, *held))
        else {
            return Ok(None);
        };
        let sequences =
            if *failed == 0 { upholding.clone() } else { Vec::from_iter(self.counterexamples(pair, id, 1)?) };
        if *failed > 0 && sequences.is_empty() {
            return Ok(None);
        }
        let examples: Vec<Example> =
            sequences.iter().map(|sequence| self.example(pair, sequence)).collect::<Result<_>>()?;
        let test = examples
            .first()
            .map(|it| test_file::standalone(it, api, package.edition.as_str()).text)
            .unwrap_or_default();
        Ok(Some(TriedLaw { law, package: package.name.to_string(), support: *held, failures: *failed, examples, test }))
    }

    /// A law of a generic function is given once, broken if any of its instances is.
    pub fn laws(&self, package: &Package) -> Result<Vec<TriedLaw>> {
        let api = self.drivers.api;
        let tried =
            self.drivers.map(self.trials.keys().copied(), |pair, id| Ok((id, self.tried(pair, id, package)?)))?;
        let is_false = |(id, found): &&(CallId, Option<TriedLaw>)| found.is_none() && self.trials[id].failed > 0;
        let mut seen = BTreeSet::from_iter(
            tried.iter().filter(is_false).filter_map(|(id, _)| Some(api.calls[*id].law.clone()?.0)),
        );
        let mut all = Vec::from_iter(tried.into_iter().filter_map(|it| it.1));
        all.sort_by_key(|it| (it.failures == 0, it.law.clone()));
        all.retain(|it| seen.insert(it.law.clone()));
        Ok(all)
    }

    pub fn add_trials(&mut self, trials: impl IntoIterator<Item = (CallId, Trials)>) {
        for (id, found) in trials {
            self.trials.entry(id).or_default().add(found, |sequence| size(self.drivers.api, sequence));
        }
    }
}
