//! Makes small changes to a sequence that is worth varying.

use super::compose::{Composer, Entry, LONGEST_SEQUENCE, literals};
use super::values::{Nearby, fit_all};
use crate::model::{Argument, CallId, Hole, Role, Scalar, Sequence};

/// Numbers of one kind that stand in a row are changed in groups of at least so many.
const ADDRESS_PARTS: usize = 4;

/// `None` if `old` is not in it. An empty text is found only in an empty one.
fn replaced(symbols: &[i64], old: &[i64], new: &[i64]) -> Option<Vec<i64>> {
    if old.is_empty() {
        return symbols.is_empty().then(|| new.into());
    }
    let at = symbols.windows(old.len()).position(|part| part == old)?;
    Some([&symbols[..at], new, &symbols[at + old.len()..]].concat())
}

impl Composer<'_> {
    pub fn changed(&mut self, entry: &Entry, other: &Entry) -> Option<Sequence> {
        let mut sequence = entry.sequence.clone();
        // Some arguments must change all at once.
        if !self.api.is_program() && self.values.one_in(12) {
            let calls = sequence.0.iter().map(|step| step.call).filter(|&it| self.api.calls[it].role == Role::Function);
            let call = *self.values.pick(&Vec::from_iter(calls))?;
            return self.fresh(call);
        }
        for _ in 0..self.values.count(4) {
            let (length, has_variables) =
                (sequence.0.len(), sequence.0.iter().any(|step| self.api.calls[step.call].makes.is_some()));
            let at = self.values.rng.usize(..length.max(1));
            match self.values.rng.u32(..if has_variables { 23 } else { 11 }) {
                _ if length == 0 => return None,
                0 if self.take_argument(&mut sequence, other).is_some() => {}
                0..9 => self.change_literal(&mut sequence, entry),
                9 => self.change_call(&mut sequence, at),
                10 => self.take_literals(&mut sequence, other),
                11..14 => self.use_variable(&mut sequence, at + 1),
                14..17 => self.use_variable(&mut sequence, length),
                17..19 => {
                    sequence.0.remove(at);
                    sequence = sequence.repaired(self.api);
                }
                19..21 => self.repeat_call(&mut sequence, at),
                _ => self.change_variable(&mut sequence, other),
            }
        }
        self.finished(sequence).filter(|sequence| *sequence != entry.sequence)
    }

    /// Makes a step's call again later: as it is, or with new arguments but for the first.
    fn repeat_call(&mut self, sequence: &mut Sequence, at: usize) {
        let step = sequence.0[at].clone();
        let place = self.values.rng.usize(at..=sequence.0.len());
        if self.api.calls[step.call].makes.is_none() && self.values.one_in(2) {
            return sequence.0.insert(place, step);
        }
        let first = if let Some(&Argument::Variable(label)) = step.arguments.first() { Some(label) } else { None };
        self.try_insert(sequence, place, step.call, first);
    }

    fn change_literal(&mut self, sequence: &mut Sequence, entry: &Entry) {
        let (scalars, mut sequences) = literals(sequence);
        let has_several_texts = sequences.len() > 1;
        sequences.extend_from_slice(&entry.results);
        let Entry { compared, compared_texts, .. } = entry;
        let nearby = Nearby { compared, compared_texts, scalars: &scalars, sequences: &sequences };
        let all =
            sequence.0.iter_mut().flat_map(|step| self.api.calls[step.call].holes.iter().zip(&mut step.arguments));
        let mut all = Vec::from_iter(all.filter(|(hole, _)| !matches!(hole, Hole::Object(_))));
        if self.values.one_in(4)
            && let Some(pair) = self.values.pick(compared_texts)
        {
            // Where the code compared a piece of an argument with another text, it is given that text.
            let side = self.values.rng.usize(..2);
            self.values.rng.shuffle(&mut all);
            for (hole, argument) in &mut all {
                if let Argument::Sequence(symbols) = argument
                    && let Some(met) = replaced(symbols, &pair[side], &pair[1 - side])
                {
                    *symbols = fit_all(**hole, &met);
                    return;
                }
            }
        }
        if has_several_texts && self.values.one_in(5) {
            // Functions of two texts care most about what the two share.
            let (piece, place) = (self.values.piece(Hole::Text, nearby), self.values.rng.u32(..4));
            for (&hole, argument) in all {
                if let Argument::Sequence(old) = argument {
                    let at =
                        [0, old.len(), self.values.rng.usize(..=old.len()), old.len() * self.values.rng.usize(..2)]
                            [place as usize];
                    *old = fit_all(hole, &[&old[..at], &piece, &old[at..]].concat());
                }
            }
            return;
        }
        let index = self.values.rng.usize(..all.len().max(1));
        if let Some(&(&Hole::Scalar(kind @ Scalar::Integer(range)), _)) = all.get(index)
            && all.len() > 2
            && self.values.one_in(8)
        {
            // The parts of an address or a date reach its end only together.
            let value = [range.least, range.most, self.values.scalar(kind, nearby)][self.values.rng.usize(..3)];
            let alike_before = all[..index].iter().rev().take_while(|it| *it.0 == Hole::Scalar(kind)).count();
            let start = if self.values.one_in(2) { index - alike_before % ADDRESS_PARTS } else { 0 };
            for (_, argument) in all
                .iter_mut()
                .skip(start)
                .skip_while(|it| *it.0 != Hole::Scalar(kind))
                .take_while(|it| *it.0 == Hole::Scalar(kind))
                .take(self.values.count(LONGEST_SEQUENCE).max(ADDRESS_PARTS))
            {
                **argument = Argument::Scalar(value);
            }
            return;
        }
        match all.get_mut(index) {
            Some((Hole::Scalar(kind), Argument::Scalar(value))) => {
                *value = self.values.changed_scalar(*kind, *value, nearby)
            }
            Some((hole, Argument::Sequence(symbols))) if self.values.one_in(12) => {
                *symbols = self.values.sequence(**hole, nearby)
            }
            Some((hole, Argument::Sequence(symbols))) => {
                *symbols = self.values.changed_sequence(**hole, symbols, nearby)
            }
            _ => {}
        }
    }

    /// Gives the same arguments to another call, or swaps two.
    fn change_call(&mut self, sequence: &mut Sequence, at: usize) {
        let (step, calls) = (&mut sequence.0[at], &self.api.calls);
        let holes = &calls[step.call].holes;
        if holes.len() == 2 && holes[0] == holes[1] && self.values.one_in(2) {
            return step.arguments.swap(0, 1);
        }
        let makes = |id: CallId| calls[id].makes.map(|it| it.object);
        let is_alike = |id: &CallId| {
            calls[*id].takes_like(&calls[step.call]) && (makes(*id).is_none() || makes(*id) == makes(step.call))
        };
        step.call = self.values.pick(&Vec::from_iter(calls.indices().filter(is_alike))).copied().unwrap_or(step.call);
    }

    /// Gives a step a text that the other sequence gives to that call.
    fn take_argument(&mut self, sequence: &mut Sequence, other: &Entry) -> Option<()> {
        let mut choices = Vec::new();
        for (at, own) in sequence.0.iter().enumerate() {
            for theirs in other.sequence.0.iter().filter(|theirs| theirs.call == own.call) {
                let is_new_text = |(index, it): &(usize, &Argument)| {
                    matches!(it, Argument::Sequence(_)) && own.arguments[*index] != **it
                };
                choices.extend(theirs.arguments.iter().enumerate().filter(is_new_text).map(|taken| (at, taken)));
            }
        }
        let &(at, (index, taken)) = self.values.pick(&choices)?;
        sequence.0[at].arguments[index] = taken.clone();
        Some(())
    }

    fn take_literals(&mut self, sequence: &mut Sequence, other: &Entry) {
        let theirs = [&literals(&other.sequence).1[..], &other.results].concat();
        for step in &mut sequence.0 {
            for (&hole, argument) in self.api.calls[step.call].holes.iter().zip(&mut step.arguments) {
                if let (Argument::Sequence(own), Some(taken)) =
                    (argument, self.values.pick(&theirs).filter(|_| self.values.one_in(2)))
                {
                    let [keep, skip] = [own.len(), taken.len()]
                        .map(|length| self.values.rng.usize(..=length) * self.values.rng.usize(..2));
                    *own = fit_all(hole, &[&own[..keep], &taken[skip..]].concat());
                }
            }
        }
    }

    /// Gives a step another object: a new one, a copy of one beside it, or one that the `other` sequence makes.
    fn change_variable(&mut self, sequence: &mut Sequence, other: &Entry) {
        let api = self.api;
        let holes = sequence.0.iter().enumerate().flat_map(|(at, step)| {
            api.calls[step.call].holes.iter().enumerate().filter_map(move |(index, hole)| match hole {
                Hole::Object(passed) if api.calls[step.call].role != Role::Reader => Some((at, index, passed)),
                _ => None,
            })
        });
        let Some(&(at, index, passed)) = self.values.pick(&Vec::from_iter(holes)) else { return };
        let source = match self.values.rng.u32(..3) {
            0 => Sequence::default(),
            1 => Sequence(sequence.0[..at].into()),
            _ => other.sequence.up_to(self.values.rng.usize(..=other.sequence.0.len())),
        };
        let mut changed = sequence.clone();
        if let Some((at, label)) = self.copy_or_make(&mut changed, at, passed, &source, 1) {
            changed.0[at].arguments[index] = Argument::Variable(label);
            *sequence = changed.repaired(api);
        }
    }
}
