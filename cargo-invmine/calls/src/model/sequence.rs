//! A sequence: a few calls that a user could write.

use super::{Api, CallId, Hole, Integer, Passed, Passing, Scalar};
use invmine_runtime::driver::wire::VARIABLES;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The number of a variable. It stays the same when steps come and go.
pub type Label = u8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Argument {
    /// A float's bits, a character's code, or 0 and 1 for a `bool`.
    Scalar(i128),
    /// The characters of a text, or the items of a list.
    Sequence(Arc<[i64]>),
    Variable(Label),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Step {
    pub call: CallId,
    pub arguments: Vec<Argument>,
    /// The variable for what it makes, if it makes anything.
    pub label: Label,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Sequence(pub Vec<Step>);

pub fn text_of(symbols: &[i64]) -> String {
    symbols.iter().map(|&symbol| character(symbol.into())).collect()
}

pub fn symbols_of(text: &str) -> Arc<[i64]> {
    text.chars().map(|character| character as i64).collect()
}

pub fn character(code: i128) -> char {
    u32::try_from(code).ok().and_then(char::from_u32).unwrap_or('?')
}

impl Scalar {
    /// An item of a list as a scalar. Floats are held there in quarters.
    pub fn of_item(self, item: i64) -> i128 {
        match self {
            Self::Float(_) => (item as f64 / 4.0).to_bits().into(),
            _ => self.fitted(item.into()),
        }
    }

    /// The nearest value that it can have.
    pub fn fitted(self, value: i128) -> i128 {
        match self {
            Self::Bool => value & 1,
            Self::Char => u32::from(character(value)).into(),
            Self::Float(_) => value,
            // A test must compile where pointers have 32 bits, and `MAX` does.
            Self::Integer(Integer { name: "usize" | "isize", most, .. }) if (1 << 31..most - 1).contains(&value) => {
                most
            }
            Self::Integer(Integer { name: "isize", least, .. }) if value < -(1 << 31) => least,
            Self::Integer(Integer { least, most, .. }) => value.clamp(least, most),
        }
    }
}

/// A live variable, with a bit for each that it borrows from.
#[derive(Clone, Copy)]
pub struct Variable {
    pub label: Label,
    pub object: super::ObjectId,
    pub lent: Option<Passing>,
    shared: u64,
    exclusive: u64,
}

impl Passing {
    /// Whether a value can be passed so, if it is `lent` in some way or else owned.
    pub fn is_allowed_by(self, lent: Option<Self>) -> bool {
        lent.is_none_or(|lent| self == lent || self == Self::Shared)
    }
}

impl Variable {
    pub fn can_be(&self, passed: &Passed) -> bool {
        self.object == passed.object && passed.by.is_allowed_by(self.lent)
    }
}

/// Follows a sequence as the borrow checker would: a borrow ends when its lender is next used.
#[derive(Clone, Default)]
pub struct Borrows {
    pub live: Vec<Variable>,
}

impl Borrows {
    /// Takes a step, and gives the variables that must be dropped before it. `None` if it would not compile.
    pub fn step(&mut self, api: &Api, step: &Step) -> Option<Vec<Label>> {
        let (call, mut used, mut read, mut changed) = (&api.calls[step.call], Vec::new(), 0u64, 0u64);
        for (index, (hole, argument)) in call.holes.iter().zip(&step.arguments).enumerate() {
            match (hole, argument) {
                (Hole::Object(passed), &Argument::Variable(label)) => {
                    used.push((passed, *self.live.iter().find(|it| it.label == label && it.can_be(passed))?));
                    ((read | changed) & 1 << label == 0).then_some(())?;
                    *(if passed.by == Passing::Shared { &mut read } else { &mut changed }) |= 1 << label;
                }
                (Hole::Scalar(Scalar::Integer(Integer { is_end: true, .. })), _) => {
                    (step.arguments[index - 1] <= *argument).then_some(())?
                }
                _ => {}
            }
        }
        let is_ended = |it: &Variable| it.exclusive & (read | changed) != 0 || it.shared & changed != 0;
        used.iter().all(|(_, variable)| !is_ended(variable)).then_some(())?;
        let dropped = Self { live: self.live.extract_if(.., |it| is_ended(it)).collect() }.end();
        self.live.retain(|it| !used.iter().any(|(passed, own)| passed.by == Passing::Value && own.label == it.label));

        let lent = |is_wanted: &dyn Fn(&Passed, &Variable) -> bool| {
            let (mut shared, mut exclusive) = (0, 0);
            for (passed, variable) in used.iter().filter(|(passed, variable)| is_wanted(passed, variable)) {
                shared |= variable.shared | u64::from(passed.by == Passing::Shared) << variable.label;
                exclusive |= variable.exclusive | u64::from(passed.by == Passing::Exclusive) << variable.label;
            }
            (shared, exclusive)
        };
        for keeper in self.live.iter_mut().filter(|it| (read | changed) & 1 << it.label != 0) {
            let (shared, exclusive) = lent(&|passed, variable| passed.is_kept && variable.label != keeper.label);
            (keeper.shared, keeper.exclusive) = (keeper.shared | shared, keeper.exclusive | exclusive);
        }
        if let Some(made) = call.makes {
            (usize::from(step.label) < VARIABLES && self.live.iter().all(|it| it.label != step.label)).then_some(())?;
            let (shared, exclusive) = lent(&|_, _| made.borrows);
            self.live.push(Variable { label: step.label, object: made.object, lent: made.lent, shared, exclusive });
        }
        Some(dropped)
    }

    /// The live variables, each before those that it borrows from.
    pub fn end(mut self) -> Vec<Label> {
        self.live.sort_by_key(|it| (it.shared | it.exclusive).count_ones());
        self.live.iter().rev().map(|it| it.label).collect()
    }
}

impl Sequence {
    /// The variables after its first steps. `None` if those would not compile.
    pub fn borrows_after(&self, api: &Api, steps: usize) -> Option<Borrows> {
        let mut borrows = Borrows::default();
        self.0[..steps].iter().try_for_each(|step| borrows.step(api, step).map(drop)).map(|()| borrows)
    }

    pub fn is_valid(&self, api: &Api) -> bool {
        !self.0.is_empty() && self.borrows_after(api, self.0.len()).is_some()
    }

    /// Without the steps that would not compile, as after one that they depend on is gone.
    pub fn repaired(mut self, api: &Api) -> Self {
        let mut borrows = Borrows::default();
        self.0.retain(|step| {
            let mut next = borrows.clone();
            next.step(api, step).map(|_| borrows = next).is_some()
        });
        self
    }

    /// The steps that make and change a variable, and those that they need.
    pub fn leading_to(&self, api: &Api, label: Label) -> Vec<Step> {
        let mut needed = vec![Argument::Variable(label)];
        let mut steps = Vec::new();
        for step in self.0.iter().rev() {
            let call = &api.calls[step.call];
            let is_changed = |(hole, argument): (&Hole, &Argument)| {
                matches!(hole, Hole::Object(Passed { by: Passing::Exclusive, .. })) && needed.contains(argument)
            };
            let changes_one = call.holes.iter().zip(&step.arguments).any(is_changed);
            let made = call.makes.map(|_| Argument::Variable(step.label)).filter(|made| needed.contains(made));
            if changes_one || made.is_some() {
                needed.retain(|variable| Some(variable) != made.as_ref());
                needed.extend(step.arguments.iter().filter(|it| matches!(it, Argument::Variable(_))).cloned());
                steps.push(step.clone());
            }
        }
        steps.reverse();
        steps
    }

    pub fn free_label(&self) -> Label {
        let taken = self.0.iter().fold(0u64, |taken, step| taken | 1 << (step.label % VARIABLES as u8));
        taken.trailing_ones() as Label
    }

    pub fn up_to(&self, last: usize) -> Self {
        Self(self.0.iter().take(last + 1).cloned().collect())
    }

    pub fn arguments(&self) -> impl Iterator<Item = &Argument> + Clone {
        self.0.iter().flat_map(|step| &step.arguments)
    }
}
