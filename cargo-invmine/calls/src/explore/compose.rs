//! Makes new sequences, and changes old ones.

use super::menu::Menu;
use super::values::{Nearby, Values, fit_all};
use crate::model::{Api, Argument, CallId, Hole, Label, Passed, Passing, Role, Row, Scalar, Sequence, Step};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub const LONGEST_SEQUENCE: usize = 20;
/// Below this, an argument is made in the simplest way.
const FREE_DEPTH: usize = 3;
/// The numbers that a call gets once large ones have made it run out of memory or steps.
const MODEST: i128 = 300;

/// A sequence that is worth changing, and what it compared.
#[derive(Default)]
pub struct Entry {
    pub sequence: Sequence,
    pub cost: u64,
    /// It is a command line on which the program fails.
    pub is_rejected: bool,
    pub compared: Vec<[i128; 2]>,
    pub compared_texts: Vec<[Arc<[i64]>; 2]>,
    /// The texts that its calls gave.
    pub results: Vec<Arc<[i64]>>,
}

pub struct Composer<'a> {
    pub api: &'a Api,
    pub menu: &'a Menu,
    pub modest: &'a BTreeSet<CallId>,
    pub values: Values<'a>,
}

fn literals(sequence: &Sequence) -> (Vec<i128>, Vec<Arc<[i64]>>) {
    let (mut scalars, mut sequences) = (Vec::new(), Vec::new());
    for argument in sequence.arguments() {
        match argument {
            Argument::Scalar(value) => scalars.push(*value),
            Argument::Sequence(symbols) => sequences.push(symbols.clone()),
            Argument::Variable(_) => {}
        }
    }
    (scalars, sequences)
}

/// `None` if `old` is not in it. An empty text is found only in an empty one.
fn replaced(symbols: &[i64], old: &[i64], new: &[i64]) -> Option<Vec<i64>> {
    if old.is_empty() {
        return symbols.is_empty().then(|| new.into());
    }
    let at = symbols.windows(old.len()).position(|part| part == old)?;
    Some([&symbols[..at], new, &symbols[at + old.len()..]].concat())
}

impl Composer<'_> {
    /// A call with its arguments, and some calls on what it makes.
    pub fn fresh(&mut self, call: CallId) -> Option<Sequence> {
        let mut sequence = Sequence::default();
        self.insert(&mut sequence, 0, call, None, 0)?;
        for _ in 1..self.values.count(6) {
            let end = sequence.0.len();
            self.use_variable(&mut sequence, end);
        }
        self.finished(sequence)
    }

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
                17 | 22 => {
                    sequence.0.remove(at);
                    sequence = sequence.repaired(self.api);
                }
                18 | 21 => {
                    let (step, place) = (sequence.0[at].clone(), self.values.rng.usize(at..=length));
                    let first = step
                        .arguments
                        .first()
                        .and_then(|it| if let Argument::Variable(label) = it { Some(*label) } else { None });
                    if self.api.calls[step.call].makes.is_none() && self.values.one_in(2) {
                        sequence.0.insert(place, step);
                    } else {
                        self.try_insert(&mut sequence, place, step.call, first);
                    }
                }
                _ => self.change_variable(&mut sequence, other),
            }
        }
        self.finished(sequence).filter(|sequence| *sequence != entry.sequence)
    }

    /// It builds nothing that it does not use, and ends by looking at the buffers that it has filled.
    fn finished(&mut self, mut sequence: Sequence) -> Option<Sequence> {
        let calls = &self.api.calls;
        let is_buffer_reader =
            |call: CallId| calls[call].role == Role::Reader && calls[call].owner.is_empty() && !calls[call].is_excerpt;
        sequence.0.retain(|step| !is_buffer_reader(step.call));
        for at in (0..sequence.0.len().checked_sub(1)?).rev() {
            let (call, made) = (&calls[sequence.0[at].call], Argument::Variable(sequence.0[at].label));
            let is_used = sequence.0[at + 1..].iter().any(|later| later.arguments.contains(&made));
            if call.role == Role::Builder && call.makes.is_some() && !is_used {
                sequence.0.remove(at);
            }
        }
        for variable in sequence.borrows_after(self.api, sequence.0.len())?.live {
            let readers =
                Vec::from_iter(self.menu.takers[variable.object].iter().filter(|&&call| is_buffer_reader(call)));
            let read = |&&call| Step { call, arguments: vec![Argument::Variable(variable.label)], label: 0 };
            sequence.0.extend(self.values.pick(&readers).map(read));
        }
        for step in sequence.0.iter_mut().filter(|step| self.modest.contains(&step.call)) {
            for (argument, hole) in step.arguments.iter_mut().zip(&self.api.calls[step.call].holes) {
                if let (Argument::Scalar(value), Hole::Scalar(kind @ Scalar::Integer(_))) = (argument, hole) {
                    *value = kind.fitted(*value % MODEST);
                }
            }
        }
        let is_usable =
            sequence.0.len() <= LONGEST_SEQUENCE && sequence.0.iter().all(|step| self.menu.depths[step.call].is_some());
        (is_usable && sequence.is_valid(self.api)).then_some(sequence)
    }

    pub fn try_insert(&mut self, sequence: &mut Sequence, at: usize, call: CallId, given: Option<Label>) {
        let mut longer = sequence.clone();
        if self.insert(&mut longer, at, call, given, 0).is_some() && longer.is_valid(self.api) {
            *sequence = longer;
        }
    }

    fn use_variable(&mut self, sequence: &mut Sequence, at: usize) {
        let live = sequence.borrows_after(self.api, at).map(|it| it.live).unwrap_or_default();
        let Some(variable) = (if self.values.one_in(2) { live.last() } else { self.values.pick(&live) }) else {
            return;
        };
        if let Some(&call) = self.values.pick(&self.menu.takers[variable.object]) {
            self.try_insert(sequence, at, call, Some(variable.label));
        }
    }

    /// Puts a call at `at`, after any that its arguments need. Gives the place after it.
    fn insert(
        &mut self,
        sequence: &mut Sequence,
        mut at: usize,
        id: CallId,
        mut given: Option<Label>,
        depth: usize,
    ) -> Option<usize> {
        let (call, mut arguments) = (&self.api.calls[id], Vec::new());
        let (mut row, (scalars, mut sequences)) =
            (self.row(id).into_iter().flat_map(|row| &row.texts), literals(sequence));
        for &hole in &call.holes {
            let nearby = Nearby { scalars: &scalars, sequences: &sequences, ..Nearby::default() };
            let argument = match hole {
                Hole::Scalar(kind) => Argument::Scalar(self.values.scalar(kind, nearby)),
                Hole::Object(passed) => {
                    let mut fit = sequence.borrows_after(self.api, at)?.live;
                    fit.retain(|it| it.can_be(&passed) && !arguments.contains(&Argument::Variable(it.label)));
                    let wanted = given.take_if(|label| fit.iter().any(|it| it.label == *label));
                    let reuses = !self.values.one_in(if passed.by == Passing::Value { 2 } else { 6 });
                    let reused = wanted.or(self.values.pick(&fit).map(|it| it.label).filter(|_| reuses));
                    let label;
                    (at, label) = match reused {
                        Some(label) => (at, label),
                        None => {
                            // Functions of two values care most about what the two share.
                            let source = if self.values.one_in(3) { &sequence.0[..at] } else { &[] };
                            let source = Sequence(source.into());
                            self.copy_or_make(sequence, at, &passed, &source, depth + 1)?
                        }
                    };
                    Argument::Variable(label)
                }
                _ => Argument::Sequence(
                    row.next().map_or_else(|| self.values.sequence(hole, nearby), |text| fit_all(hole, text)),
                ),
            };
            sequences.extend(if let Argument::Sequence(symbols) = &argument { Some(symbols.clone()) } else { None });
            arguments.push(argument);
            if let (Hole::Scalar(Scalar::Integer(crate::model::Integer { is_end: true, .. })), Some(ends)) =
                (hole, arguments.last_chunk_mut::<2>())
            {
                ends.sort();
            }
        }
        // With all its literals changed at once, little of a test's set-up makes sense.
        if call.is_excerpt && !self.values.one_in(4) {
            let tried = self.api.starts.iter().filter_map(|start| start.0.first().filter(|step| step.call == id));
            arguments = self.values.pick(&Vec::from_iter(tried)).map_or(arguments, |step| step.arguments.clone());
        }
        let label = match (call.makes, arguments.first()) {
            (Some(made), Some(&Argument::Variable(label))) if made.is_successor => label,
            (Some(_), _) => sequence.free_label(),
            (None, _) => 0,
        };
        (sequence.0.len() < LONGEST_SEQUENCE)
            .then(|| sequence.0.insert(at, Step { call: id, arguments, label }))
            .map(|()| at + 1)
    }

    /// Puts the steps for a value at `at`: a copy of one of `source`, if that has one. Gives the place after them, and its variable.
    fn copy_or_make(
        &mut self,
        sequence: &mut Sequence,
        at: usize,
        passed: &Passed,
        source: &Sequence,
        depth: usize,
    ) -> Option<(usize, Label)> {
        if let Some(copied) = self.copy_value(sequence, at, passed, source) {
            return Some(copied);
        }
        let makers = &self.menu.makers[passed.object];
        let simplest = self.menu.depths[*makers.first()?];
        let is_free = depth < FREE_DEPTH && self.values.one_in(3);
        let is_fit = |id: &&CallId| {
            let is_usable = self.api.calls[**id].makes.is_some_and(|made| passed.by.is_allowed_by(made.lent));
            (is_free || self.menu.depths[**id] == simplest) && is_usable
        };
        let maker = **self.values.pick(&Vec::from_iter(makers.iter().filter(is_fit)))?;
        let end = self.insert(sequence, at, maker, None, depth)?;
        Some((end, sequence.0[end - 1].label))
    }

    /// Texts that the source passes together, at best to a function of this name.
    fn row<'s>(&mut self, id: CallId) -> Option<&'s Row>
    where
        Self: 's,
    {
        let (call, rows) = (&self.api.calls[id], &self.values.seeds.rows);
        (call.holes.iter().any(|hole| matches!(hole, Hole::Text | Hole::Bytes)) && !self.values.one_in(3))
            .then_some(())?;
        let own =
            &rows[rows.partition_point(|row| row.name < call.name)..rows.partition_point(|row| row.name <= call.name)];
        self.values.pick(own).filter(|_| self.values.one_in(2)).or_else(|| self.values.pick(rows))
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
            let start = if self.values.one_in(2) { index } else { 0 };
            for (_, argument) in all
                .iter_mut()
                .skip(start)
                .skip_while(|it| *it.0 != Hole::Scalar(kind))
                .take_while(|it| *it.0 == Hole::Scalar(kind))
                .take(self.values.count(LONGEST_SEQUENCE).max(4))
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

    fn copy_value(
        &mut self,
        sequence: &mut Sequence,
        at: usize,
        passed: &Passed,
        source: &Sequence,
    ) -> Option<(usize, Label)> {
        let mut fit = source.borrows_after(self.api, source.0.len())?.live;
        fit.retain(|variable| variable.can_be(passed));
        let chosen = self.values.pick(&fit)?.label;
        let mut steps = source.leading_to(self.api, chosen);
        (sequence.0.len() + steps.len() <= LONGEST_SEQUENCE).then_some(())?;
        let mut free = (1..).filter(|label| sequence.0.iter().all(|step| step.label != *label));
        let mut labels = BTreeMap::new();
        let mut rename = |label: &mut Label| *label = *labels.entry(*label).or_insert_with(|| free.next().unwrap_or(0));
        for step in &mut steps {
            for argument in &mut step.arguments {
                if let Argument::Variable(label) = argument {
                    rename(label);
                }
            }
            if self.api.calls[step.call].makes.is_some() {
                rename(&mut step.label);
            }
        }
        let end = at + steps.len();
        sequence.0.splice(at..at, steps);
        Some((end, *labels.get(&chosen)?))
    }
}
