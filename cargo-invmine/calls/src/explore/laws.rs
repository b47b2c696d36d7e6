//! Decides which laws hold, and which hold so nearly that their failures look like bugs.

use super::compose::Composer;
use super::contrast::is_whole;
use super::search::Search;
use super::shrink::{shrink, size};
use super::values::Values;
use super::{DETAILED, PLAIN, Pair, cost, job, naming, statements::Statements, test_file};
use crate::model::{CallId, Example, Law, Sequence, Standing, TriedLaw};
use anyhow::Result;
use cargo_metadata::Package;
use invmine_runtime::driver::wire::{self, Answer};
use std::collections::BTreeSet;

/// Fewer calls may all have missed the case that breaks it.
const LEAST_SUPPORT: u64 = 100;
/// A law that is merely plausible is suspect if it fails on fewer than one call in so many.
const RARELY: usize = 100;
/// A method that did nothing would have failed its law at least so often.
const CHANCE_FAILURES: u64 = 30;
const SAMPLE: usize = 4_000;
const SHRINK_COST: u64 = 5_000_000;
/// The sequences that are kept of a law that holds, and that its test repeats.
const EXAMPLES: usize = 3;

#[derive(Clone, Default)]
pub struct Trials {
    pub held: u64,
    pub failed: u64,
    /// The first few that it held on, and the smallest that it failed on.
    upholding: Vec<Sequence>,
    breaking: Option<Sequence>,
}

pub fn holds(seen: u64) -> bool {
    seen == wire::hash(b"true")
}

impl Trials {
    pub fn note(&mut self, holds: bool, sequence: impl Fn() -> Sequence) {
        *(if holds { &mut self.held } else { &mut self.failed }) += 1;
        if !holds && self.breaking.is_none() {
            self.breaking = Some(sequence());
        } else if holds && self.upholding.is_empty() {
            self.upholding.push(sequence());
        }
    }

    pub fn add(&mut self, other: Self, size: impl Fn(&Sequence) -> (u64, u64)) {
        (self.held, self.failed) = (self.held + other.held, self.failed + other.failed);
        self.breaking = self.breaking.take().into_iter().chain(other.breaking).min_by_key(&size);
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
        Ok(Example {
            topic: naming::of_law(&api.calls[sequence.0[sequence.0.len() - 1].call]),
            detail: String::new(),
            any_detail: "",
            ..example
        })
    }

    /// On a sample of its own, since the search dwells on a failure once it has one.
    fn fails_rarely(&self, pair: &mut Pair, id: CallId) -> Result<bool> {
        let values = Values { seeds: self.seeds, rng: fastrand::Rng::with_seed(id.raw().into()) };
        let mut composer = Composer { api: self.drivers.api, menu: &self.menu, modest: &self.modest, values };
        let up_to_law = |sequence: Sequence| Some(sequence.up_to(sequence.0.iter().position(|step| step.call == id)?));
        let sample = BTreeSet::from_iter((0..SAMPLE).filter_map(|_| composer.fresh(id)).filter_map(up_to_law));
        let answers = pair.plain.run(&Vec::from_iter(sample.iter().map(job)), PLAIN, &[])?;
        let results = Vec::from_iter(
            answers.iter().filter(|it| is_whole(it)).filter_map(|it| it.seen.last().copied().map(holds)),
        );
        let failed = results.iter().filter(|holds| !**holds).count();
        Ok(failed.max(1) * RARELY <= results.len())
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
        let (api, Trials { held, failed, upholding, breaking }) = (self.drivers.api, &self.trials[&id]);
        let Some((law, standing)) =
            api.calls[id].law.clone().filter(|(law, _)| *held >= LEAST_SUPPORT && self.beats_chance(law, *held))
        else {
            return Ok(None);
        };
        let is_broken = |sequence: &Sequence, answer: &Answer| {
            is_whole(answer)
                && sequence.0.last().is_some_and(|it| it.call == id)
                && answer.seen.last().is_some_and(|seen| !holds(*seen))
        };
        let sequences = match (breaking, standing) {
            (None, _) => upholding.clone(),
            (Some(sequence), Standing::Required | Standing::Plausible)
                if standing == Standing::Required || self.fails_rarely(pair, id)? =>
            {
                let small = shrink(api, &self.barred, sequence.clone(), SHRINK_COST, |all| {
                    let answers = pair.plain.run(&Vec::from_iter(all.iter().map(job)), DETAILED, &[])?;
                    let runs = || all.iter().zip(&answers);
                    Ok((
                        runs().position(|(it, answer)| is_broken(it, answer)),
                        runs().map(|(it, answer)| cost(it, answer)).sum(),
                    ))
                })?;
                if !is_broken(&small, &pair.mutated.run_one(job(&small), DETAILED)?) {
                    return Ok(None);
                }
                vec![small]
            }
            _ => return Ok(None),
        };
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
