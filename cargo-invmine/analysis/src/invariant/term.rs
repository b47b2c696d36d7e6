//! Terms: the values that an invariant speaks of, such as `old(self.items.len())`.

use crate::fingerprint;
use invmine_runtime::trace::{Collection, Exit, IntKind, Invocation, Parameter, Shape, Value};
use std::cmp::Ordering;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

/// The values in view at one point of one call.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub inputs: &'a [Value],
    pub outputs: &'a [Value],
}

impl<'a> Frame<'a> {
    pub fn of(call: &'a Invocation) -> Self {
        let outputs = if let Exit::Returned(outputs) = &call.exit { &outputs[..] } else { &[] };
        Self { inputs: &call.inputs, outputs }
    }

    /// An object on its own, for the invariants of its type.
    pub fn of_object(object: &'a Value) -> Self {
        Self { inputs: std::slice::from_ref(object), outputs: &[] }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Bool(bool),
    Int(i128),
    /// The bits of an `f64`.
    Float(u64),
    Char(char),
    Text(Box<str>),
    Variant(Arc<Shape>),
    /// The fingerprint of a collection that was captured whole.
    Contents(u64),
}

impl Scalar {
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(b)),
            (Self::Float(a), Self::Float(b)) => f64::from_bits(*a).partial_cmp(&f64::from_bits(*b)),
            _ => (self == other).then_some(Ordering::Equal),
        }
    }

    pub fn int(&self) -> Option<i128> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(*value as f64),
            Self::Float(bits) => Some(f64::from_bits(*bits)),
            _ => None,
        }
    }

    /// Whether code tends to single this value out, whatever the tests happen to pass.
    pub fn is_special(&self) -> bool {
        match self {
            Self::Bool(_) | Self::Variant(_) => true,
            Self::Text(text) => text.is_empty(),
            other => other.number().is_some_and(|number| [-1.0, 0.0, 1.0].contains(&number)),
        }
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(bits) => {
                write!(f, "{}", format!("{:?}", f64::from_bits(*bits)).replace("inf", "f64::INFINITY"))
            }
            Self::Char(value) => write!(f, "{value:?}"),
            Self::Text(value) => write!(f, "{value:?}"),
            Self::Variant(shape) if shape.fields.is_empty() => f.write_str(&shape.path()),
            Self::Variant(shape) if shape.is_positional() => write!(f, "{}(..)", shape.path()),
            Self::Variant(shape) => write!(f, "{} {{ .. }}", shape.path()),
            Self::Contents(_) => f.write_str("[..]"),
        }
    }
}

/// The type of a term. Only terms of one kind are compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    Int(IntKind),
    Float,
    Char,
    Text,
    Enum(String),
    Contents,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Field(usize, Arc<str>),
    /// What a `Some`, `Ok` or `Err` holds.
    Payload(Arc<Shape>),
    Len,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    /// Whether this is read at exit, rather than at entry.
    pub is_output: bool,
    /// The position among the frame's inputs or outputs.
    pub index: usize,
    pub root: Arc<Parameter>,
    pub path: Vec<Step>,
}

impl Term {
    pub fn value(&self, frame: Frame) -> Option<Scalar> {
        let mut value = if self.is_output { frame.outputs } else { frame.inputs }.get(self.index)?;
        for step in &self.path {
            value = match (step, value) {
                (Step::Field(index, _), Value::Tuple(fields)) => fields.get(*index)?,
                (Step::Field(index, name), Value::Data(shape, fields)) if **name == **shape.fields.get(*index)? => {
                    fields.get(*index)?
                }
                (Step::Payload(wanted), Value::Data(shape, fields)) if shape.variant == wanted.variant => {
                    fields.first()?
                }
                (Step::Len, Value::Text { len, .. } | Value::Collection { len, .. }) => {
                    return Some(Scalar::Int((*len).into()));
                }
                _ => return None,
            };
        }
        scalar(value)
    }

    pub fn then(&self, step: Step) -> Self {
        let mut longer = self.clone();
        longer.path.push(step);
        longer
    }

    /// Whether `self` at entry and `other` at exit name the same place.
    pub fn is_old_of(&self, other: &Self) -> bool {
        !self.is_output && other.is_output && self.root.name == other.root.name && self.path == other.path
    }

    pub fn is_optional(&self) -> bool {
        self.path.iter().any(|step| matches!(step, Step::Payload(_)))
    }

    /// The named fields on the path. Getters and the positions of wrappers do not count.
    pub fn fields(&self) -> Vec<&str> {
        let names =
            self.path.iter().filter_map(|step| if let Step::Field(_, name) = step { Some(&**name) } else { None });
        names.filter(|name| !name.ends_with(')') && !name.starts_with(|c: char| c.is_ascii_digit())).collect()
    }

    /// The Rust expression. At exit, what the function may have changed is wrapped in `old(…)`.
    pub fn text(&self, at_exit: bool) -> String {
        let mut text = self.root.name.clone();
        for step in &self.path {
            text += &match step {
                Step::Field(_, name) => format!(".{name}"),
                Step::Payload(shape) if shape.variant == "Err" => ".unwrap_err()".into(),
                Step::Payload(_) => ".unwrap()".into(),
                Step::Len => ".len()".into(),
            };
        }
        if at_exit && !self.is_output && self.root.mutable { format!("old({text})") } else { text }
    }

    /// As [`text`](Self::text), for use beside an operator: a reference is dereferenced.
    pub fn operand(&self, at_exit: bool) -> String {
        match self.text(at_exit) {
            text if !self.path.is_empty() || !self.root.by_reference => text,
            text if text.starts_with("old(") => text.replacen('(', "(*", 1),
            text => format!("*{text}"),
        }
    }
}

fn scalar(value: &Value) -> Option<Scalar> {
    Some(match value {
        Value::Bool(value) => Scalar::Bool(*value),
        Value::Char(value) => Scalar::Char(*value),
        Value::Int(IntKind::U128, ..0) => return None,
        Value::Int(_, value) => Scalar::Int(*value),
        Value::F32(bits) => Scalar::Float(f64::from(f32::from_bits(*bits)).to_bits()),
        Value::F64(bits) => Scalar::Float(*bits),
        Value::Text { start, .. } if value.is_whole() => Scalar::Text(start.clone()),
        Value::Data(shape, _) if !shape.variant.is_empty() => Scalar::Variant(shape.clone()),
        Value::Collection { .. } if value.is_whole() => Scalar::Contents(fingerprint(value)),
        _ => return None,
    })
}

/// Reports each term that can be read from `value`, which `term` names.
pub fn discover(term: &mut Term, value: &Value, found: &mut impl FnMut(&Term, Kind)) {
    let mut descend = |step, inner: &Value, found: &mut _| {
        term.path.push(step);
        discover(term, inner, found);
        term.path.pop();
    };
    let kind = match value {
        Value::Opaque => return,
        Value::Bool(_) => Kind::Bool,
        Value::Char(_) => Kind::Char,
        Value::Int(kind, _) => Kind::Int(*kind),
        Value::F32(_) | Value::F64(_) => Kind::Float,
        Value::Text { .. } => Kind::Text,
        Value::Collection { .. } => Kind::Contents,
        Value::Tuple(fields) => {
            let steps = (0..).map(|index: usize| Step::Field(index, index.to_string().into()));
            return steps.zip(fields).for_each(|(step, field)| descend(step, field, found));
        }
        Value::Data(shape, fields) if shape.variant.is_empty() => {
            let steps = shape.fields.iter().enumerate().map(|(index, name)| Step::Field(index, name.as_str().into()));
            return steps.zip(fields).for_each(|(step, field)| descend(step, field, found));
        }
        Value::Data(shape, fields) => {
            if let ("Option" | "Result", [payload]) = (shape.type_name.as_str(), &fields[..]) {
                descend(Step::Payload(shape.clone()), payload, found);
            }
            Kind::Enum(shape.type_name.clone())
        }
    };
    found(term, kind);
    if matches!(value, Value::Text { .. })
        || matches!(value, Value::Collection { kind, .. } if *kind != Collection::Array)
    {
        found(&term.then(Step::Len), Kind::Int(IntKind::Usize));
    }
}
