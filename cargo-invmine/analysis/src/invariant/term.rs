//! Terms: the values that an invariant speaks of, such as `old(self.items.len())`.

use super::scalar::Scalar;
use invmine_runtime::trace::{Exit, IntKind, Invocation, Parameter, Value};
use std::sync::Arc;

/// One step from a value to a part of it, or to something worked out from it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// A field's usual position, and its name.
    Field(usize, Arc<str>),
    /// What a `Some` or an `Ok` holds.
    Unwrap,
    /// What an `Err` holds.
    UnwrapErr,
    /// The length of a collection or a string.
    Len,
    /// The length less one.
    LastIndex,
    /// The item at an index, less an offset of 0 or 1.
    At(Box<Term>, u8),
    /// The first item.
    First,
    /// The last item.
    Last,
    /// The least item.
    Min,
    /// The greatest item.
    Max,
    /// The sum of items of this type.
    Sum(IntKind),
    /// Every item in turn. A claim with two such terms pairs their items by position.
    Each,
    /// The item after [`Each`](Self::Each).
    Next,
}

/// A parameter or a result, and a path into it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    /// Whether this is read at exit, rather than at entry.
    pub is_output: bool,
    /// The position among the frame's inputs or outputs.
    pub index: usize,
    /// Where the path starts.
    pub root: Arc<Parameter>,
    /// Empty for the root itself.
    pub path: Vec<Step>,
}

/// The values in view at one point of one call, from either kind of trace.
pub trait Values: Copy {
    /// `None` if the term is missing. A quantified term gives its whole list.
    fn read(self, term: &Term) -> Option<Scalar>;

    /// `None` if that is not known.
    fn panicked(self) -> Option<bool> {
        None
    }
}

/// The values of one call in one of invmine's traces.
#[derive(Clone, Copy, Hash)]
pub struct Frame<'a> {
    /// The values at entry.
    pub inputs: &'a [Value],
    /// The values at exit; empty unless it returned.
    pub outputs: &'a [Value],
    /// `None` if its exit was not seen.
    pub panicked: Option<bool>,
}

impl<'a> Frame<'a> {
    /// All that was captured of a call.
    pub fn of(call: &'a Invocation) -> Self {
        let (outputs, panicked) = match &call.exit {
            Exit::Returned(outputs) => (&outputs[..], Some(false)),
            Exit::Panicked => (&[][..], Some(true)),
            Exit::Unseen => (&[][..], None),
        };
        Self { inputs: &call.inputs, outputs, panicked }
    }

    /// An object on its own, for the invariants of its type.
    pub fn of_object(object: &'a Value) -> Self {
        Self { inputs: std::slice::from_ref(object), outputs: &[], panicked: None }
    }

    /// The captured value at a term. The error holds what the term gives where it is no such value.
    pub fn find(self, term: &Term) -> Result<&'a Value, Option<Scalar>> {
        let mut value = if term.is_output { self.outputs } else { self.inputs }.get(term.index).ok_or(None)?;
        for step in &term.path {
            value = match (step, value) {
                (Step::Field(index, _), Value::Tuple(fields)) => fields.get(*index),
                (Step::Field(usual, name), Value::Data(shape, fields)) => {
                    let is_it = |index: &usize| shape.fields.get(*index).is_some_and(|field| **field == **name);
                    [*usual].into_iter().chain(0..fields.len()).find(is_it).map(|index| &fields[index])
                }
                (Step::Unwrap | Step::UnwrapErr, Value::Data(shape, fields)) => {
                    fields.first().filter(|_| (shape.variant == "Err") == (*step == Step::UnwrapErr))
                }
                (Step::Len, Value::Text { len, .. } | Value::Collection { len, .. }) => {
                    return Err(Some(Scalar::Int((*len).into())));
                }
                (Step::At(..) | Step::First | Step::Last, Value::Collection { len, items, .. }) => {
                    items.get(step.position(*len as usize, self)?)
                }
                (Step::Each | Step::Next | Step::Min | Step::Max | Step::Sum(_), Value::Collection { .. }) => {
                    return Err(Scalar::of(value).and_then(|list| step.summarise(list)));
                }
                _ => None,
            }
            .ok_or(None)?;
        }
        Ok(value)
    }
}

impl Values for Frame<'_> {
    fn read(self, term: &Term) -> Option<Scalar> {
        self.find(term).map_or_else(|derived| derived, Scalar::of)
    }

    fn panicked(self) -> Option<bool> {
        self.panicked
    }
}

impl Step {
    /// The item that this step picks from a list. The error holds what the term gives instead.
    pub fn position(&self, len: usize, values: impl Values) -> Result<usize, Option<Scalar>> {
        let position = match self {
            Self::At(index, offset) => {
                values.read(index).and_then(|index| index.int()).ok_or(None)?.saturating_sub((*offset).into())
            }
            Self::Last => len as i128 - 1,
            _ => 0,
        };
        usize::try_from(position).ok().filter(|&position| position < len).ok_or(Some(Scalar::OutOfBounds))
    }

    fn summarise(&self, list: Scalar) -> Option<Scalar> {
        let Scalar::List(items) = &list else { return None };
        match self {
            Self::Min => Some(items.iter().min().cloned().unwrap_or(Scalar::OutOfBounds)),
            Self::Max => Some(items.iter().max().cloned().unwrap_or(Scalar::OutOfBounds)),
            Self::Sum(_) => items.iter().try_fold(0i128, |sum, item| sum.checked_add(item.int()?)).map(Scalar::Int),
            _ => Some(list),
        }
    }
}

impl Term {
    /// One step further.
    pub fn then(&self, step: Step) -> Self {
        let mut longer = self.clone();
        longer.path.push(step);
        longer
    }

    /// The term of the first `steps` steps.
    pub fn start(&self, steps: usize) -> Self {
        Self { path: self.path[..steps].to_vec(), root: self.root.clone(), ..*self }
    }

    /// The term without its last step.
    pub fn parent(&self) -> Self {
        self.start(self.path.len().saturating_sub(1))
    }

    /// The same term over other variables. `None` if one of them has no counterpart.
    pub fn with_roots(&self, root: &impl Fn(&Self) -> Option<Self>) -> Option<Self> {
        let mut term = root(&self.start(0))?;
        for step in &self.path {
            term.path.push(match step {
                Step::At(index, offset) => Step::At(index.with_roots(root)?.into(), *offset),
                other => other.clone(),
            });
        }
        Some(term)
    }

    /// Whether `self` at entry and `other` at exit name the same place.
    pub fn is_old_of(&self, other: &Self) -> bool {
        !self.is_output && other.is_output && self.root.name == other.root.name && self.path == other.path
    }

    /// Whether it unwraps something, and so may be missing.
    pub fn is_optional(&self) -> bool {
        self.path.iter().any(|step| matches!(step, Step::Unwrap | Step::UnwrapErr))
    }

    /// Whether it stands for each item of a list in turn.
    pub fn is_quantified(&self) -> bool {
        matches!(self.path.last(), Some(Step::Each | Step::Next))
    }

    /// Whether it is worked out from the items of a list.
    pub fn is_derived(&self) -> bool {
        use Step::*;
        self.path.iter().any(|step| matches!(step, At(..) | First | Last | Min | Max | Sum(_)))
    }

    /// The items that a quantified term runs through, given what it reads as.
    pub fn items<'a>(&self, value: &'a Scalar) -> Option<&'a [Scalar]> {
        match self.path.last()? {
            Step::Each => Some(value.items()),
            Step::Next => Some(value.items().get(1..).unwrap_or_default()),
            _ => None,
        }
    }

    /// The named fields on the path. Getters and the positions of wrappers do not count.
    pub fn fields(&self) -> Vec<&str> {
        let names =
            self.path.iter().filter_map(|step| if let Step::Field(_, name) = step { Some(&**name) } else { None });
        names.filter(|name| !name.ends_with(')') && !name.starts_with(|c: char| c.is_ascii_digit())).collect()
    }
}
