//! Makes new sequences, and the steps that a call's arguments need.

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

pub fn literals(sequence: &Sequence) -> (Vec<i128>, Vec<Arc<[i64]>>) {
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

    /// It builds nothing that it does not use, and ends by looking at the buffers that it has filled.
    pub fn finished(&mut self, mut sequence: Sequence) -> Option<Sequence> {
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

    /// If its last call changes an object, a getter may follow, without which nothing would show that change.
    pub fn look_after(&mut self, sequence: &mut Sequence) {
        let calls = &self.api.calls;
        if let Some(last) = sequence.0.last().filter(|step| calls[step.call].changes_receiver())
            && let (Some(Passed { object, .. }), Argument::Variable(label)) =
                (calls[last.call].receiver(), &last.arguments[0])
            && self.values.one_in(2)
        {
            let getters =
                Vec::from_iter(self.menu.takers[object].iter().filter(|&&id| calls[id].only_looks_at(object)));
            let (label, end) = (*label, sequence.0.len());
            if let Some(&&getter) = self.values.pick(&getters) {
                self.try_insert(sequence, end, getter, Some(label));
            }
        }
    }

    pub fn try_insert(&mut self, sequence: &mut Sequence, at: usize, call: CallId, given: Option<Label>) {
        let mut longer = sequence.clone();
        if self.insert(&mut longer, at, call, given, 0).is_some() && longer.is_valid(self.api) {
            *sequence = longer;
        }
    }

    pub fn use_variable(&mut self, sequence: &mut Sequence, at: usize) {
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
    pub fn copy_or_make(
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
