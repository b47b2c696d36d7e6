//! Lets one sequence's set-up serve another's calls, so that tests of one object do not each repeat it.

use super::contrast::{Sign, is_whole};
use super::cover::{Cover, Exposure};
use super::{DETAILED, Pair, job, mutant_job};
use crate::model::{Api, Argument, Call, CallId, Hole, Label, ObjectId, Role, Sequence, Step, View};
use anyhow::Result;
use invmine_model::Origin;
use invmine_runtime::driver::wire::Answer;
use std::collections::BTreeMap;

/// A joined sequence must still read as one test.
const LONGEST: usize = 16;
/// The lines that a test costs beside its statements.
const TEST_LINES: usize = 4;

/// The object that its first step makes, if calls can change such a one.
fn subject(api: &Api, sequence: &Sequence) -> Option<ObjectId> {
    let object = api.calls[sequence.0[0].call].makes.filter(|_| api.origin == Origin::Library)?.object;
    let changes = |call: &Call| {
        let is_on_it = matches!(call.holes.first(), Some(Hole::Object(passed)) if passed.object == object);
        is_on_it && call.role == Role::Function && call.changes_receiver()
    };
    api.calls.iter().any(changes).then_some(object)
}

/// The calls that only look at such an object.
fn observers(api: &Api, object: ObjectId) -> Vec<CallId> {
    api.calls.indices().filter(|&id| api.calls[id].only_looks_at(object)).collect()
}

/// `first`, and then these steps of `second` on its object, with each small number changed by `renumber`.
fn appended(api: &Api, first: &Sequence, second: &Sequence, steps: &[usize], renumber: fn(i128) -> i128) -> Sequence {
    let (mut sequence, mut labels) =
        (first.clone(), BTreeMap::<Label, Label>::from([(second.0[0].label, first.0[0].label)]));
    for step in steps.iter().map(|&at| &second.0[at]) {
        let moved = |argument: &Argument| match argument {
            Argument::Variable(label) => {
                Argument::Variable(labels.get(label).copied().unwrap_or(sequence.free_label()))
            }
            Argument::Scalar(value @ 1..=2) => Argument::Scalar(renumber(*value)),
            other => other.clone(),
        };
        let arguments = step.arguments.iter().map(moved).collect();
        let label = if api.calls[step.call].makes.is_some() {
            *labels.entry(step.label).or_insert(sequence.free_label())
        } else {
            0
        };
        sequence.0.push(Step { call: step.call, arguments, label });
    }
    sequence
}

/// `first` with one call of `second` and a look at the object, or with the end of `second`. The shortest come first.
fn extensions(api: &Api, object: ObjectId, first: &Sequence, second: &Sequence) -> Vec<Sequence> {
    let (mut all, mut looks) = (Vec::new(), observers(api, object));
    looks.sort_by_key(|&call| !first.0.iter().any(|step| step.call == call));
    for renumber in [|it| it, |it| 3 - it, |_| 3] as [fn(i128) -> i128; 3] {
        for at in 1..second.0.len() {
            all.push(appended(api, first, second, &Vec::from_iter(at..second.0.len()), renumber));
            let is_needed = |other: &usize| {
                api.calls[second.0[*other].call].role == Role::Builder
                    && second.0[at].arguments.contains(&Argument::Variable(second.0[*other].label))
            };
            let longer = appended(api, first, second, &Vec::from_iter((1..at).filter(is_needed).chain([at])), renumber);
            for &call in looks.iter().filter(|_| api.calls[second.0[at].call].changes_receiver()) {
                all.push(Sequence(
                    [&longer.0[..], &[Step { call, arguments: vec![Argument::Variable(first.0[0].label)], label: 0 }]]
                        .concat(),
                ));
            }
        }
    }
    all.retain(|sequence| sequence.0.len() <= LONGEST && sequence.is_valid(api));
    all.sort_by_key(|sequence| sequence.0.len());
    all
}

impl Cover<'_> {
    pub fn joined(&self, chosen: Vec<Exposure>) -> Result<Vec<Exposure>> {
        let (api, mut groups) = (self.drivers.api, BTreeMap::<_, Vec<Exposure>>::new());
        for exposure in chosen {
            groups.entry(subject(api, &exposure.sequence)).or_default().push(exposure);
        }
        let joined = self.drivers.map(groups, |pair, (object, mut group)| {
            let Some(object) = object else { return Ok(group) };
            // Those that end by looking at a well-filled object leave the most for others to use.
            group.sort_by_key(|it| {
                (
                    api.calls[it.sequence.0[it.sequence.0.len() - 1].call].changes_receiver(),
                    std::cmp::Reverse(it.sequence.0.len()),
                )
            });
            let mut done = Vec::<Exposure>::new();
            'next: for second in group {
                for first in &mut done {
                    if let Some(both) = self.absorbing(pair, object, first, &second)? {
                        *first = both;
                        continue 'next;
                    }
                }
                done.push(second);
            }
            Ok(done)
        })?;
        Ok(joined.concat())
    }

    /// One whose last call gives nothing gets a look at what it changed, so that its test ends in an assertion.
    pub fn observed(&self, pair: &mut Pair, old: Exposure) -> Result<Exposure> {
        let (api, last) = (self.drivers.api, &old.sequence.0[old.sequence.0.len() - 1]);
        let (View::Nothing, Some(Hole::Object(passed))) =
            (&api.calls[last.call].view, api.calls[last.call].holes.first())
        else {
            return Ok(old);
        };
        let mut looks = observers(api, passed.object);
        looks.retain(|&call| api.calls[call].view == View::Literal);
        looks.sort_by_key(|&call| api.calls[call].name != "len");
        for call in looks {
            let sequence = Sequence(
                [&old.sequence.0[..], &[Step { call, arguments: last.arguments[..1].into(), label: 0 }]].concat(),
            );
            let new = if sequence.is_valid(api) { self.exposure(pair, sequence, &old.signs())? } else { None };
            if let Some(new) = new.filter(|new| new.kills.len() == old.kills.len()) {
                return Ok(new);
            }
        }
        Ok(old)
    }

    /// `first`, extended until it exposes all that `second` does. `None` if that saves no lines.
    fn absorbing(
        &self,
        pair: &mut Pair,
        object: ObjectId,
        first: &Exposure,
        second: &Exposure,
    ) -> Result<Option<Exposure>> {
        let (api, mut sequence, mut left) = (self.drivers.api, first.sequence.clone(), second.signs());
        while !left.is_empty() {
            let (candidates, mut best) = (extensions(api, object, &sequence, &second.sequence), (0, 0, Vec::new()));
            let answers = pair.plain.run(&Vec::from_iter(candidates.iter().map(job)), DETAILED, &[])?;
            for (index, (candidate, before)) in
                candidates.iter().zip(&answers).enumerate().filter(|(_, (_, it))| is_whole(it))
            {
                let jobs =
                    Vec::from_iter(left.iter().map(|&(aim, _)| mutant_job(candidate, before, self.aims[aim].switch)));
                let outcomes = pair.mutated.run(&jobs, DETAILED, &[])?;
                let is_shown = |((aim, sign), after): &(&(usize, Sign), &Answer)| {
                    self.aims[*aim]
                        .parting(api, candidate, before, after)
                        .is_some_and(|it| it.sign <= *sign && it.step + 1 == candidate.0.len())
                };
                let shown = Vec::from_iter(left.iter().zip(&outcomes).filter(is_shown).map(|(it, _)| *it));
                if shown.len() > best.0 {
                    best = (shown.len(), index, shown);
                }
                if best.0 == left.len() {
                    break;
                }
            }
            let (1.., index, shown) = best else { return Ok(None) };
            left.retain(|it| !shown.contains(it));
            sequence = candidates[index].clone();
        }
        let aims = [first.signs(), second.signs()].concat();
        let is_shorter = sequence.0.len() < first.sequence.0.len() + second.sequence.0.len() + TEST_LINES / 2;
        Ok(self.exposure(pair, sequence, &aims)?.filter(|both| is_shorter && both.kills.len() == aims.len()))
    }
}
