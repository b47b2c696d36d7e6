//! The values that terms take, and their types.

use crate::fingerprint;
use invmine_runtime::trace::{IntKind, Shape, Value};
use std::cmp::Ordering;
use std::sync::Arc;

/// The value of a term.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// An integer of any width.
    Int(i128),
    /// The bits of an `f64`.
    Float(u64),
    /// A character.
    Char(char),
    /// A string that was captured whole.
    Text(Arc<str>),
    /// Which variant an enum has.
    Variant(Arc<Shape>),
    /// A reference in one of Daikon's traces. 0 is null.
    Address(u64),
    /// The items of a collection that was captured whole.
    List(Arc<[Scalar]>),
    /// The fingerprint of a whole collection whose items are not plain values.
    Contents(u64),
    /// An item that is not there. No claim is true of it.
    OutOfBounds,
}

impl Scalar {
    /// Daikon's null reference.
    pub const NULL: Self = Self::Address(0);

    /// Every NaN becomes the same one.
    pub fn float(value: f64) -> Self {
        Self::Float(if value.is_nan() { f64::NAN } else { value }.to_bits())
    }

    /// `None` for a struct or a tuple, and for what was not captured whole.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Data(shape, _) if !shape.variant.is_empty() => Some(Self::Variant(shape.clone())),
            Value::Collection { items, .. } if value.is_whole() => {
                let plain: Option<Arc<[Self]>> = items.iter().map(Self::plain).collect();
                Some(plain.map_or_else(|| Self::Contents(fingerprint(value)), Self::List))
            }
            _ => Self::plain(value),
        }
    }

    fn plain(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Bool(value) => Self::Bool(*value),
            Value::Char(value) => Self::Char(*value),
            Value::Int(IntKind::U128, ..0) => return None,
            Value::Int(_, value) => Self::Int(*value),
            Value::F32(bits) => Self::float(f32::from_bits(*bits).into()),
            Value::F64(bits) => Self::float(f64::from_bits(*bits)),
            Value::Text { start, .. } if value.is_whole() => Self::Text((**start).into()),
            _ => return None,
        })
    }

    /// `None` for values that have no order between them.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(b)),
            (Self::Float(a), Self::Float(b)) => f64::from_bits(*a).partial_cmp(&f64::from_bits(*b)),
            (Self::Char(a), Self::Char(b)) => Some(a.cmp(b)),
            (Self::Text(a), Self::Text(b)) => Some(a.cmp(b)),
            (Self::Variant(a), Self::Variant(b)) => (a.variant == b.variant).then_some(Ordering::Equal),
            (Self::List(a), Self::List(b)) if Arc::ptr_eq(a, b) => Some(Ordering::Equal),
            (Self::List(a), Self::List(b)) => {
                let mut orders = a.iter().zip(&**b).map(|(a, b)| a.compare(b));
                orders.find(|order| *order != Some(Ordering::Equal)).unwrap_or(Some(a.len().cmp(&b.len())))
            }
            _ => (self == other).then_some(Ordering::Equal),
        }
    }

    /// `None` for all but an integer.
    pub fn int(&self) -> Option<i128> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    /// An integer or a float, as a float.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(*value as f64),
            Self::Float(bits) => Some(f64::from_bits(*bits)),
            _ => None,
        }
    }

    /// Empty unless this is a list.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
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

/// The type of a term. Only terms of one kind are compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `bool`.
    Bool,
    /// An integer type.
    Int(IntKind),
    /// `f32` or `f64`.
    Float,
    /// `char`.
    Char,
    /// A string.
    Text,
    /// An enum of this name.
    Enum(String),
    /// A reference in one of Daikon's traces.
    Address,
    /// A collection whose order means something, and the kind of its items if they are plain.
    List(Option<Box<Kind>>),
    /// A collection whose order means nothing, with its items' kind if they are plain.
    Set(Option<Box<Kind>>),
}

impl Kind {
    /// Of any width and sign.
    pub fn is_int(&self) -> bool {
        matches!(self, Self::Int(_))
    }

    /// An integer or a float.
    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Float)
    }

    /// A list or a set.
    pub fn is_collection(&self) -> bool {
        matches!(self, Self::List(_) | Self::Set(_))
    }

    /// The kind of a collection's items; otherwise the kind itself.
    pub fn item(&self) -> &Self {
        match self {
            Self::List(Some(item)) | Self::Set(Some(item)) => item,
            _ => self,
        }
    }
}
