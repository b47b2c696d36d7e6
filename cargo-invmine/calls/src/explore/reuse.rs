//! An oracle on whole sequences: an object that was used and reset, or only looked at, gives what a new one does.

use super::chance::is_repeatable;
use super::compose::Composer;
use super::contrast::is_whole;
use super::search::Search;
use super::shrink::{shrink, size};
use super::statements::Statements;
use super::{DETAILED, PLAIN, Pair, contrast, cost, job, naming};
use crate::model::{Api, Argument, Bug, CallId, Fault, Hole, Law, Passing, Role, Sequence, Standing, Step};
use anyhow::Result;
use invmine_runtime::driver::wire::Answer;
use std::collections::BTreeMap;

const RESETS: [&str; 2] = ["reset", "clear"];
/// The methods whose effect a reset is to undo. Any other may change a setting, which outlasts that.
const FEEDS: [&str; 9] = ["push", "insert", "put", "extend", "write", "update", "feed", "read", "next"];
const STORAGE: [&str; 6] = ["debug", "cap", "capacity", "inner", "raw", "spare"];
const LANES: u64 = 16;
const LANE_SEQUENCES: usize = 2_000;
/// One such part of the search's cost is spent on this.
const PARTS: u64 = 5;
const SHRINK_COST: u64 = 10_000_000;
/// With fewer trials, it is not known how often an earlier use shows.
const LEAST_TRIALS: u64 = 20;

/// A call that is to leave no trace on its object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Use {
    call: CallId,
    /// It comes next, if the call changes the object.
    reset: Option<CallId>,
}

#[derive(Default)]
struct Tally {
    trials: u64,
    differing: u64,
    smallest: Option<Sequence>,
}

/// For each use, and each later call.
type Tallies = BTreeMap<(Use, CallId), Tally>;

impl Use {
    /// The `lasting` uses are those that mostly show in some later call.
    fn is_meant_to_last(self, api: &Api, lasting: &[Self]) -> bool {
        let call = &api.calls[self.call];
        if self.reset.is_none() {
            // Its type is meant to change behind `&self`.
            return lasting.iter().any(|other| other.reset.is_none() && api.calls[other.call].owner == call.owner);
        }
        let reads_input =
            call.view.shows_a_value() && call.holes.iter().any(|it| matches!(it, Hole::Text | Hole::Bytes));
        !reads_input && !FEEDS.iter().any(|start| call.name.starts_with(start))
    }

    /// The position of its step, if no later step depends on that but through the object.
    fn step_in(self, api: &Api, sequence: &Sequence) -> Option<usize> {
        let at = sequence.0.iter().position(|step| step.call == self.call)?;
        let (step, later) = sequence.0[at..].split_first()?;
        let is_reset = |next: &Step| next.arguments.first() == step.arguments.first() && Some(next.call) == self.reset;
        let mut touched = Vec::from_iter(step.arguments[1..].iter().filter(|it| matches!(it, Argument::Variable(_))));
        let made = Argument::Variable(step.label);
        touched.extend(api.calls[step.call].makes.map(|_| &made));
        let is_alone = later.iter().flat_map(|step| &step.arguments).all(|argument| !touched.contains(&argument));
        let after_reset = later.iter().skip(usize::from(self.reset.is_some()));
        let is_used_again = after_reset.flat_map(|step| &step.arguments).any(|it| Some(it) == step.arguments.first());
        (is_alone && is_used_again && later.first().is_some_and(|next| self.reset.is_none() || is_reset(next)))
            .then_some(at)
    }
}

fn without(sequence: &Sequence, at: usize) -> Sequence {
    let mut shorter = sequence.clone();
    shorter.0.remove(at);
    shorter
}

/// An object may keep its room, and what it has left there.
fn is_compared(api: &Api, step: &Step) -> bool {
    let call = &api.calls[step.call];
    let shows_storage = call.name.split('_').any(|word| STORAGE.contains(&word));
    call.law.is_none() && call.view.shows_a_value() && !shows_storage
}

impl Search<'_> {
    /// A sequence of the corpus, with a use of its first object right after that is made.
    fn with_use(&self, composer: &mut Composer) -> Option<(Use, Sequence)> {
        let api = self.drivers.api;
        let [entry, other] = [composer.values.pick(&self.corpus)?, composer.values.pick(&self.corpus)?].map(|it| &it.0);
        let mut sequence = composer.changed(entry, other)?;
        let is_method = |step: &&Step| api.calls[step.call].receiver().is_some() && api.calls[step.call].law.is_none();
        let used = (*composer.values.pick(&Vec::from_iter(sequence.0.iter().filter(is_method)))?).clone();
        let receiver = api.calls[used.call].receiver().filter(|it| it.by != Passing::Value)?;
        let Argument::Variable(label) = used.arguments[0] else { return None };
        let at = 1 + sequence.0.iter().rposition(|step| step.label == label && api.calls[step.call].makes.is_some())?;
        let takers =
            self.menu.takers[receiver.object].iter().copied().filter(|&id| api.calls[id].role == Role::Function);
        let mut own = Use { call: used.call, reset: None };
        if receiver.by == Passing::Exclusive {
            let is_reset = |id: &CallId| RESETS.contains(&&*api.calls[*id].name) && api.calls[*id].holes.len() == 1;
            own.reset = Some(takers.filter(is_reset).find(|&id| id != used.call)?);
            sequence.0.insert(at, Step { call: own.reset?, arguments: vec![Argument::Variable(label)], label: 0 });
        }
        composer.try_insert(&mut sequence, at, used.call, Some(label));
        // Input that gets far leaves the most behind.
        let donor = composer.values.pick(&self.corpus)?.0.sequence.0.iter().find(|step| step.call == used.call);
        let inserted = own.step_in(api, &sequence).filter(|_| sequence.is_valid(api))?;
        for (index, argument) in donor.into_iter().flat_map(|step| step.arguments.iter().enumerate()) {
            if !matches!(api.calls[used.call].holes[index], Hole::Object(_)) {
                sequence.0[inserted].arguments[index] = argument.clone();
            }
        }
        Some((own, sequence))
    }

    fn try_uses(&self, pair: &mut Pair, lane: u64) -> Result<Tallies> {
        let api = self.drivers.api;
        let mut composer = self.composer(lane);
        let mut tallies = Tallies::new();
        let mut spent = 0;
        for _ in 0..LANE_SEQUENCES {
            let Some((own, used)) = self.with_use(&mut composer) else { continue };
            let Some(at) = own.step_in(api, &used) else { continue };
            let answers = pair.plain.run(&[job(&used), job(&without(&used, at))], PLAIN, &[])?;
            spent += answers.iter().map(|answer| self.prices.cost(&used, answer)).sum::<u64>();
            if spent > self.cost / (PARTS * LANES) {
                break;
            } else if !answers.iter().all(is_whole) {
                continue;
            }
            for step in (at + 1..used.0.len()).filter(|&step| is_compared(api, &used.0[step])) {
                let differs = answers[0].seen[step] != answers[1].seen[step - 1];
                let smallest = differs.then(|| used.up_to(step));
                let tally = Tally { trials: 1, differing: differs.into(), smallest };
                tallies.entry((own, used.0[step].call)).or_default().add(api, tally);
            }
        }
        Ok(tallies)
    }

    pub(super) fn bugs_of_reuse(&self) -> Result<Vec<Bug>> {
        let api = self.drivers.api;
        let mut tallies = Tallies::new();
        for (key, tally) in self.drivers.map(0..LANES, |pair, lane| self.try_uses(pair, lane))?.into_iter().flatten() {
            tallies.entry(key).or_default().add(api, tally);
        }
        let is_usual = |tally: &Tally| tally.trials > 1 && !Standing::Expected.excuses(tally.differing, tally.trials);
        let lasting = Vec::from_iter(tallies.iter().filter(|(_, tally)| is_usual(tally)).map(|((own, _), _)| *own));
        let mut smallest = BTreeMap::<Use, Tally>::new();
        for ((own, _), tally) in tallies.into_iter().filter(|((own, _), _)| !own.is_meant_to_last(api, &lasting)) {
            smallest.entry(own).or_default().add(api, tally);
        }
        smallest.retain(|_, tally| tally.trials >= LEAST_TRIALS);
        let suspects = smallest.into_iter().filter_map(|(own, tally)| Some((own, tally.smallest?)));
        let bugs = self.drivers.map(suspects, |pair, (own, sequence)| self.bug_of_reuse(pair, own, sequence))?;
        Ok(bugs.into_iter().flatten().collect())
    }

    /// The answers with the use and without, if their last steps differ.
    fn contrast(&self, pair: &mut Pair, own: Use, used: &Sequence) -> Result<Option<Vec<Answer>>> {
        let api = self.drivers.api;
        let ends_in_a_look = used.0.last().is_some_and(|step| is_compared(api, step));
        let Some(at) = own.step_in(api, used).filter(|_| ends_in_a_look) else { return Ok(None) };
        let answers = pair.plain.run(&[job(used), job(&without(used, at))], DETAILED, &[])?;
        Ok((answers.iter().all(is_whole) && answers[0].seen.last() != answers[1].seen.last()).then_some(answers))
    }

    fn bug_of_reuse(&self, pair: &mut Pair, own: Use, sequence: Sequence) -> Result<Option<Bug>> {
        let api = self.drivers.api;
        let sequence = shrink(api, &self.barred, sequence, SHRINK_COST, |candidates| {
            let spent = candidates.iter().map(|it| cost(it, &Answer::default()) * 2).sum();
            for (index, candidate) in candidates.iter().enumerate() {
                if self.contrast(pair, own, candidate)?.is_some() {
                    return Ok((Some(index), spent));
                }
            }
            Ok((None, spent))
        })?;
        let Some((at, answers)) = own.step_in(api, &sequence).zip(self.contrast(pair, own, &sequence)?) else {
            return Ok(None);
        };
        if !is_repeatable(pair, &sequence)? || !is_repeatable(pair, &without(&sequence, at))? {
            return Ok(None);
        }
        let last = sequence.0.len() - 1;
        let mut wanted = answers[0].clone();
        wanted.texts[last].clone_from(&answers[1].texts[last - 1]);
        let call = &api.calls[own.reset.unwrap_or(own.call)];
        let law = match own.reset {
            Some(_) => Law::Resets([call.title(), api.calls[own.call].title()]),
            None => Law::Repeatable(call.title()),
        };
        let statements = Statements::new(api, &sequence, &wanted).asserting([].into_iter(), &[]);
        let example = naming::of_law(call, &law, statements);
        let sides = [&answers[0], &wanted]
            .map(|answer| contrast::value(&api.calls[sequence.0[last].call].view, &answer.texts[last]));
        let bug = Bug::new(api, call, Fault::Breaks(law, Standing::Expected), sequence, example);
        Ok(Some(Bug { sides: Some(sides), ..bug }))
    }
}

impl Tally {
    fn add(&mut self, api: &Api, other: Self) {
        self.trials += other.trials;
        self.differing += other.differing;
        self.smallest = self.smallest.take().into_iter().chain(other.smallest).min_by_key(|it| size(api, it));
    }
}
