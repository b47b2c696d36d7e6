//! One lane of a round: it makes sequences, runs them, and runs each mutant on some that infect it.

use super::compose::{Composer, Entry};
use super::contrast::{Sign, is_sound};
use super::laws::{self, Trials};
use super::search::{Search, Target, Trouble};
use super::slow_calls::Timings;
use super::versus::Cause;
use super::{DETAILED, PLAIN, Pair, SEQUENCE_STEPS, WATCHED, job, mutant_job, shrink::length};
use crate::model::{Argument, CallId, Obstacle, Sequence, Step, symbols_of};
use anyhow::Result;
use invmine_model::{Seen, SiteId};
use invmine_runtime::driver::wire::{Answer, Ending, Manner};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A sequence that shows nothing new is run with so many of the mutants that it infects: those least tried.
const MUTANTS_PER_SEQUENCE: usize = 2;
/// Of so many sequences one is new, and not a change of an old one.
const FRESH: u32 = 8;
/// Of so many changes one is to a sequence that was found lately.
const RECENT: u32 = 6;
/// Of so many, one is to a sequence that need not run a changed block.
const UNFOCUSED: u32 = 4;
/// Of so many sequences that are drawn, the cheapest is changed.
const CONTEST: usize = 3;
/// A new sequence is run with every mutant that it infects, unless it costs more than so many usual runs.
const CHEAP: u64 = 8;
/// A call's result may be the argument of a later one, up to this length.
const LONGEST_RESULT: usize = 300;
const KEPT_COMPARISONS: usize = 96;
/// One mutant's crashes in a lane cost a process each.
const CRASHY_TRIES: u64 = 2;

/// A sequence that may be worth keeping.
pub struct Find {
    pub entry: Entry,
    pub features: Vec<(u32, u64)>,
    /// Each aim that it reaches, whether it infects that, and the bit of its drift, or all bits if the mutant fails.
    pub aims: Vec<(usize, bool, u64)>,
    /// The changed blocks that it runs.
    pub marks: Vec<usize>,
}

#[derive(Default)]
pub struct Harvest {
    pub sequences: u64,
    pub runs: u64,
    pub cost: u64,
    pub timings: Timings,
    /// Whether a mutant brought a driver down.
    pub has_crashed: bool,
    /// For each aim, the sequences that reached it and those that were run with it.
    pub counts: Vec<[u64; 2]>,
    pub successes: Vec<u64>,
    pub given: BTreeSet<CallId>,
    pub finds: Vec<Find>,
    /// Each with its aim.
    pub witnesses: Vec<(usize, Sign, Sequence)>,
    pub differences: Vec<(Cause, Sign, Sequence)>,
    /// The sequences that ran a changed block.
    pub arrivals: u64,
    /// What the sequences showed of each changed item.
    pub seen: Seen,
    pub trials: BTreeMap<CallId, Trials>,
    pub troubles: BTreeMap<(Trouble, CallId), (Sequence, Answer)>,
    pub strikes: Vec<(CallId, Option<Obstacle>)>,
}

pub struct Lane<'a, 'd> {
    pub search: &'a Search<'d>,
    pub composer: Composer<'a>,
    pub harvest: Harvest,
}

impl<'a, 'd> Lane<'a, 'd> {
    pub fn new(search: &'a Search<'d>, seed: u64) -> Self {
        let Search { aims, successes, .. } = search;
        let harvest =
            Harvest { counts: vec![[0; 2]; aims.len()], successes: vec![0; successes.len()], ..Harvest::default() };
        Self { search, composer: search.composer(seed), harvest }
    }

    /// With the aim that it was made for, if any.
    fn compose(&mut self) -> Option<(Sequence, Option<usize>)> {
        let (Search { corpus, aims, open, menu, successes, focus, .. }, values) =
            (self.search, &mut self.composer.values);
        if corpus.is_empty() || values.one_in(FRESH) {
            let call = [*values.pick(&menu.calls)?, *values.pick(&menu.calls)?]
                .into_iter()
                .min_by_key(|it| successes[it.index()])?;
            return Some((self.composer.fresh(call)?, None));
        }
        let (total, recent) = (corpus.last()?.1, &corpus[corpus.len() - values.count(corpus.len())..]);
        let mut by_weight = || {
            let at = values.rng.f64() * total;
            corpus.get(corpus.partition_point(|(_, sum)| *sum < at)).map(|it| &it.0)
        };
        let (usual, other) = (by_weight()?, by_weight()?);
        let drawn = [values.pick(open), values.pick(open)].into_iter().flatten().copied();
        let aim = drawn.min_by_key(|&aim| aims[aim].tried).filter(|_| values.one_in(2));
        let entry = if let Some(aim) = aim {
            match &aims[aim].target {
                Target { pool, block } if pool.is_empty() => self.search.beside(*block, values).unwrap_or(usual),
                Target { pool, .. } => (0..CONTEST).filter_map(|_| values.pick(pool)).min_by_key(|it| it.cost)?,
            }
        } else if let Some(Target { pool, block }) = values.pick(focus).filter(|_| !values.one_in(UNFOCUSED)) {
            // Much of a changed block's pool is there for what it does elsewhere, and the cheapest do least with it.
            if pool.is_empty() || values.one_in(2) {
                self.search.beside(*block, values).unwrap_or(usual)
            } else {
                values.pick(pool)?
            }
        } else if values.one_in(RECENT) {
            (0..CONTEST).filter_map(|_| values.pick(recent)).map(|it| &it.0).min_by_key(|it| it.cost)?
        } else {
            usual
        };
        Some((self.composer.changed(entry, other)?, aim))
    }

    /// A slow call is made the less often, the more it outweighs the usual run.
    fn can_afford(&mut self, sequence: &Sequence) -> bool {
        let surcharge = self.search.prices.surcharge(sequence);
        surcharge == 0 || self.composer.values.rng.u64(..surcharge) <= self.search.cost / self.search.runs.max(1)
    }

    pub fn charge<'s>(&mut self, sequences: impl Iterator<Item = (&'s Sequence, &'s Answer)>) {
        for (sequence, answer) in sequences {
            let cost = self.search.prices.cost(sequence, answer);
            self.harvest.runs += 1;
            self.harvest.cost += cost;
            self.harvest.timings.note(sequence, cost, answer.ticks);
        }
    }

    pub fn run(mut self, pair: &mut Pair, given: &[Sequence], count: usize) -> Result<Harvest> {
        let mut sequences = Vec::from_iter(given.iter().map(|sequence| (sequence.clone(), None)));
        sequences.extend(
            (0..count * 3)
                .filter_map(|_| self.compose().filter(|(sequence, _)| self.can_afford(sequence)))
                .take(count - given.len()),
        );
        let (search, api) = (self.search, self.search.drivers.api);
        // A test's set-up is slow, which leaves too few sequences for chance to add a getter.
        if search.versus.is_some() && api.module().is_some() {
            sequences[given.len()..].iter_mut().for_each(|(sequence, _)| self.composer.look_after(sequence));
        }
        // A driver tells each feature only of the first sequence that has it.
        sequences[given.len()..].sort_by_cached_key(|(sequence, _)| length(sequence));
        let wanted = Vec::from_iter(search.open_at.keys().copied());
        let answers =
            pair.plain.run(&Vec::from_iter(sequences.iter().map(|(sequence, _)| job(sequence))), WATCHED, &wanted)?;
        // A lane that makes no sequence must still bring the search nearer to its end.
        (self.harvest.sequences, self.harvest.cost) = (sequences.len() as u64, count as u64);
        self.charge(sequences.iter().map(|(sequence, _)| sequence).zip(&answers));

        // A `LazyLock` looks only once in each process, and would then pass for a constant.
        if answers.iter().any(|answer| answer.looked_outside.is_some()) {
            pair.plain.restart();
        }

        if let Some(versus) = search.versus {
            return self.compare(pair, versus, &Vec::from_iter(sequences.iter().map(|it| &it.0)), &answers);
        }
        let (mut finds, mut trials) = (BTreeMap::new(), Vec::new());
        for (index, ((sequence, made_for), answer)) in sequences.iter().zip(&answers).enumerate() {
            if !self.accepts(pair, sequence, answer)? {
                continue;
            }
            let [is_new, is_cheaper] = search.novelty(&answer.features, search.prices.cost(sequence, answer));
            let reached = self.reached(answer);
            if is_new
                || is_cheaper
                || reached.iter().any(|&(aim, is_infected)| {
                    search.aims[aim].target.pool.is_empty() || (is_infected && !search.aims[aim].is_infected)
                })
            {
                finds.insert(index, Vec::from_iter(reached.iter().map(|&(aim, is_infected)| (aim, is_infected, 0))));
            }
            let is_cheap = search.prices.cost(sequence, answer) <= CHEAP * search.cost / search.runs.max(1);
            let chosen = self.choose(&reached, *made_for, (is_new && is_cheap) || index < given.len());
            trials.extend(chosen.into_iter().map(|aim| (index, aim)));
        }

        let jobs = Vec::from_iter(
            trials
                .iter()
                .map(|&(index, aim)| mutant_job(&sequences[index].0, &answers[index], search.aims[aim].switch)),
        );
        let outcomes = pair.mutated.run(&jobs, PLAIN, &[])?;
        self.charge(jobs.iter().map(|job| job.sequence).zip(&outcomes));
        self.harvest.has_crashed = outcomes.iter().any(|outcome| outcome.ending == Ending::Crashed);
        let mut parted = BTreeMap::new();
        for (&(index, aim), outcome) in trials.iter().zip(&outcomes) {
            let (sequence, answer) = (&sequences[index].0, &answers[index]);
            let drift = outcome.steps.abs_diff(answer.steps).checked_ilog2();
            let drift = drift.map_or(0, |bits| 1 << (bits.min(31) + 32 * u32::from(outcome.steps < answer.steps)));
            if let Some(parting) = search.aims[aim].parting(api, sequence, answer, outcome) {
                let candidate = (parting.sign, answer.steps, index);
                finds.entry(index).or_default().extend((parting.sign != Sign::Value).then_some((aim, true, u64::MAX)));
                parted.entry(aim).and_modify(|best| *best = candidate.min(*best)).or_insert(candidate);
            } else if drift & !search.aims[aim].drifts != 0 {
                finds.entry(index).or_default().push((aim, true, drift));
            }
        }
        for (aim, (.., index)) in parted {
            self.confirm(pair, aim, &sequences[index].0)?;
        }
        if search.is_fragile || self.harvest.has_crashed {
            pair.mutated.restart();
        }
        let kept = Vec::from_iter(finds.keys().map(|&index| job(&sequences[index].0)));
        let details = pair.plain.run(&kept, Manner { is_detailed: true, ..WATCHED }, &[])?;
        for ((index, aims), detail) in finds.into_iter().zip(details) {
            let entry = self.entry(&sequences[index].0, &answers[index], detail);
            let marks = (0..search.focus.len()).filter(|_| !answers[index].blocks.is_empty()).collect();
            self.harvest.finds.push(Find { entry, features: answers[index].features.clone(), aims, marks });
        }
        Ok(self.harvest)
    }

    /// Counts an unmutated run for or against its calls, and tells whether it is sound.
    pub fn accepts(&mut self, pair: &mut Pair, sequence: &Sequence, answer: &Answer) -> Result<bool> {
        if !is_sound(answer) {
            return self.note_trouble(pair, sequence, answer).map(|()| false);
        }
        for (at, (step, &seen)) in
            sequence.0.iter().zip(&answer.seen).enumerate().filter(|it| *it.1.1 != Answer::SKIPPED)
        {
            self.harvest.successes[step.call.index()] += 1;
            let is_used = |later: &Step| later.arguments.contains(&Argument::Variable(step.label));
            if !self.search.given.contains(&step.call)
                && sequence
                    .0
                    .iter()
                    .zip(&answer.seen)
                    .skip(at + 1)
                    .any(|(later, seen)| is_used(later) && *seen != Answer::SKIPPED)
            {
                self.harvest.given.insert(step.call);
            }
            if self.search.drivers.api.calls[step.call].law.is_some() && !answer.seen[..at].contains(&Answer::SKIPPED) {
                self.harvest.trials.entry(step.call).or_default().note(laws::holds(seen), || sequence.up_to(at));
            }
        }
        Ok(true)
    }

    /// The open aims at the sites that ran, each with whether it would have given another value.
    fn reached(&mut self, answer: &Answer) -> Vec<(usize, bool)> {
        let mut reached = Vec::new();
        for &(site, differing) in &answer.sites {
            for &aim in self.search.open_at.get(&SiteId::from_raw(site)).into_iter().flatten() {
                self.harvest.counts[aim][0] += 1;
                reached.push((
                    aim,
                    self.search.aims[aim].switch.swap.is_none_or(|operator| differing & operator.bit() != 0),
                ));
            }
        }
        reached
    }

    fn choose(&mut self, reached: &[(usize, bool)], made_for: Option<usize>, takes_all: bool) -> Vec<usize> {
        let (aims, counts) = (&self.search.aims, &mut self.harvest.counts);
        let may_run = |aim: usize| {
            aims[aim].witnesses.first().is_none_or(|it| it.0 != Sign::Weak) || counts[aim][1] < CRASHY_TRIES
        };
        let mut chosen =
            Vec::from_iter(reached.iter().filter(|&&(aim, is_infected)| is_infected && may_run(aim)).map(|it| it.0));
        if !takes_all && chosen.len() > MUTANTS_PER_SEQUENCE {
            chosen.select_nth_unstable_by_key(MUTANTS_PER_SEQUENCE, |&aim| {
                (Some(aim) != made_for, aims[aim].tried + counts[aim][1] * 16, aim)
            });
            chosen.truncate(MUTANTS_PER_SEQUENCE);
        }
        chosen.iter().for_each(|&aim| counts[aim][1] += 1);
        chosen
    }

    /// A difference counts only if the two processes agree with no mutant.
    fn confirm(&mut self, pair: &mut Pair, aim: usize, sequence: &Sequence) -> Result<()> {
        let (api, before) = (self.search.drivers.api, pair.plain.run_one(job(sequence), DETAILED)?);
        // An earlier mutant may have left that process in a bad state.
        pair.mutated.restart();
        let control = pair.mutated.run_one(job(sequence), DETAILED)?;
        if let Some(step) = (0..before.seen.len()).find(|&step| control.seen.get(step) != Some(&before.seen[step])) {
            self.strike_chance(pair, sequence, step)?;
        } else if control.looked_outside.is_some() {
            // In the other process, a `LazyLock` has had its one look.
            self.note_trouble(pair, sequence, &control)?;
        } else if is_sound(&before) {
            let after = pair.mutated.run_one(mutant_job(sequence, &before, self.search.aims[aim].switch), DETAILED)?;
            let parting = self.search.aims[aim].parting(api, sequence, &before, &after);
            self.harvest.witnesses.extend(parting.map(|it| (aim, it.sign, sequence.up_to(it.step))));
        }
        Ok(())
    }

    pub fn entry(
        &mut self,
        sequence: &Sequence,
        answer: &Answer,
        Answer { mut compared, words, seen, texts, .. }: Answer,
    ) -> Entry {
        compared.sort_unstable();
        compared.dedup();
        self.composer.values.rng.shuffle(&mut compared);
        compared.truncate(KEPT_COMPARISONS);
        let unequal = words.as_chunks::<2>().0.iter().filter(|[left, right]| left != right);
        let mut compared_texts = Vec::from_iter(unequal.map(|pair| pair.each_ref().map(|text| symbols_of(text))));
        self.composer.values.rng.shuffle(&mut compared_texts);
        compared_texts.truncate(KEPT_COMPARISONS);
        let steps =
            sequence.0.iter().zip(&seen).filter(|(_, seen)| **seen != Answer::SKIPPED).map(|(step, _)| step.clone());
        Entry {
            sequence: Sequence(steps.collect()).repaired(self.search.drivers.api),
            cost: self.search.prices.cost(sequence, answer),
            is_rejected: self.search.drivers.api.is_program() && texts.last().is_some_and(|it| it.starts_with('E')),
            compared,
            compared_texts,
            results: texts.iter().filter_map(|text| quoted_in(text)).collect(),
        }
    }

    /// Where the tests offer a real value of another crate's, such as an address, a refusal is not the fault of the call
    /// that takes one: that of a made-up value is its maker's, and a test's server may have ended.
    fn blame_for_refusal(&self, sequence: &Sequence, step: usize) -> (CallId, Obstacle) {
        let api = self.search.drivers.api;
        let is_offered = |earlier: &&Step| {
            let makers = api.calls[earlier.call].makes.filter(|made| !api.objects[made.object].is_own);
            let mut makers = makers.into_iter().flat_map(|made| &self.search.menu.makers[made.object]);
            sequence.0[step].arguments.contains(&Argument::Variable(earlier.label))
                && makers.any(|&maker| api.calls[maker].is_excerpt && api.calls[maker].is_async)
        };
        match sequence.0[..step].iter().rfind(is_offered).map(|earlier| earlier.call) {
            Some(maker) if api.calls[maker].is_excerpt => (sequence.0[step].call, Obstacle::Stalls),
            maker => (maker.unwrap_or(sequence.0[step].call), Obstacle::Refused),
        }
    }

    fn note_trouble(&mut self, pair: &mut Pair, sequence: &Sequence, answer: &Answer) -> Result<()> {
        let mut step = answer.looked_outside.unwrap_or(answer.seen.len()).min(sequence.0.len() - 1);
        if answer.ending > Ending::OutOfSteps {
            // A driver that died has not told how far it got.
            let starts = Vec::from_iter((0..sequence.0.len() - 1).map(|last| sequence.up_to(last)));
            step = starts.len();
            for (last, start) in starts.iter().enumerate() {
                if pair.plain.run_one(job(start), PLAIN)?.ending == answer.ending {
                    step = last;
                    break;
                }
            }
            self.harvest.cost += SEQUENCE_STEPS;
        }
        let call = sequence.0[step].call;
        let strike = match answer.ending {
            _ if answer.looked_outside.is_some() => {
                self.harvest.strikes.push((call, Some(Obstacle::LooksOutside)));
                return Ok(());
            }
            Ending::Refused => {
                let (culprit, obstacle) = self.blame_for_refusal(sequence, step);
                Some((culprit, Some(obstacle)))
            }
            Ending::Stalled | Ending::Waited => Some((call, Some(Obstacle::Stalls))),
            Ending::OutOfSteps | Ending::OutOfMemory => Some((call, None)),
            _ => None,
        };
        self.harvest.strikes.extend(strike);
        let place = answer.panic.as_ref().map_or((String::new(), 0), |it| (it.file.clone(), it.line));
        self.harvest
            .troubles
            .entry(((answer.ending, place.0, place.1), call))
            .or_insert_with(|| (sequence.up_to(step), answer.clone()));
        Ok(())
    }
}

/// The text or the bytes that a call gave, if that is what it gave.
fn quoted_in(shown: &str) -> Option<Arc<[i64]>> {
    let literal = shown.trim_start_matches(|mark: char| mark.is_ascii_uppercase() || mark == '(').trim_end_matches(')');
    match syn::parse_str(Some(literal).filter(|it| it.ends_with('"') && it.len() <= LONGEST_RESULT)?).ok()? {
        syn::Lit::Str(text) => Some(symbols_of(&text.value())),
        syn::Lit::ByteStr(bytes) => Some(bytes.value().into_iter().map(i64::from).collect()),
        _ => None,
    }
}
