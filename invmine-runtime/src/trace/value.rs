//! Captured values, as a reader gives them.

use super::format::{Collection, IntKind};
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

/// A value as far as it was captured.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Value {
    /// Nothing could be read.
    Opaque,
    /// A `bool`.
    Bool(bool),
    /// A `char`.
    Char(char),
    /// A `u128` above `i128::MAX` keeps its bits, and so reads as negative.
    Int(IntKind, i128),
    /// The bits of an `f32`.
    F32(u32),
    /// The bits of an `f64`.
    F64(u64),
    /// A string of `len` bytes, whose end may be missing.
    Text {
        /// The whole string's length, in bytes.
        len: u64,
        /// As much of it as was recorded.
        start: Box<str>,
    },
    /// A collection of `len` items, whose last ones may be missing.
    Collection {
        /// What sort of collection it is.
        kind: Collection,
        /// How many items it has.
        len: u64,
        /// Those that were recorded.
        items: Box<[Value]>,
    },
    /// A tuple's fields.
    Tuple(Box<[Value]>),
    /// A struct or an enum variant, with a value for each field of the shape.
    Data(Arc<Shape>, Box<[Value]>),
}

impl Value {
    /// Whether nothing of it is opaque or cut off.
    pub fn is_whole(&self) -> bool {
        match self {
            Self::Opaque => false,
            Self::Text { len, start } => start.len() as u64 == *len,
            Self::Collection { len, items, .. } => items.len() as u64 == *len && items.iter().all(Self::is_whole),
            Self::Tuple(fields) | Self::Data(_, fields) => fields.iter().all(Self::is_whole),
            _ => true,
        }
    }
}

/// The names of a struct or an enum variant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Shape {
    /// Without its path or its generics.
    pub type_name: String,
    /// Empty for a struct.
    pub variant: String,
    /// Names, positions, or getters such as `get()`.
    pub fields: Vec<String>,
}

impl Shape {
    /// The name as code spells it: `Some`, `Op::Exact`, `Queue`.
    pub fn path(&self) -> String {
        self.segments().join("::")
    }

    /// The parts of its [`path`](Self::path).
    pub fn segments(&self) -> Vec<String> {
        match (self.type_name.as_str(), self.variant.as_str()) {
            (name, "") | ("Option" | "Result", name) => vec![name.into()],
            (type_name, variant) => vec![type_name.into(), variant.into()],
        }
    }

    /// Whether code writes it with braces.
    pub fn has_named_fields(&self) -> bool {
        !self.is_positional() && self.fields != ["get()"]
    }

    /// Whether its fields are numbered, as in a tuple struct.
    pub fn is_positional(&self) -> bool {
        self.fields.first().is_some_and(|field| field.starts_with(|c: char| c.is_ascii_digit()))
    }
}

fn list(f: &mut Formatter, items: impl IntoIterator<Item = impl Display>) -> fmt::Result {
    items.into_iter().enumerate().try_for_each(|(index, item)| write!(f, "{}{item}", if index > 0 { ", " } else { "" }))
}

/// Prints as Rust does, with `_` for what is opaque and `..` for what is missing.
impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Opaque => f.write_str("_"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Char(value) => write!(f, "{value:?}"),
            Self::Int(IntKind::U128, value) => write!(f, "{}", *value as u128),
            Self::Int(_, value) => write!(f, "{value}"),
            Self::F32(bits) => write!(f, "{:?}", f32::from_bits(*bits)),
            Self::F64(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Self::Text { len, start } if start.len() as u64 == *len => write!(f, "{start:?}"),
            Self::Text { len, start } => write!(f, "{start:?}.. ({len} bytes)"),
            Self::Collection { len, items, .. } => {
                f.write_str("[")?;
                let rest = (items.len() as u64 != *len).then(|| format!(".. ({len} items)"));
                list(f, items.iter().map(Self::to_string).chain(rest))?;
                f.write_str("]")
            }
            Self::Tuple(items) => {
                f.write_str("(")?;
                list(f, items)?;
                f.write_str(if items.len() == 1 { ",)" } else { ")" })
            }
            Self::Data(shape, fields) if fields.is_empty() => f.write_str(&shape.path()),
            Self::Data(shape, fields) if !shape.has_named_fields() => {
                write!(f, "{}(", shape.path())?;
                list(f, fields)?;
                f.write_str(")")
            }
            Self::Data(shape, fields) => {
                write!(f, "{} {{ ", shape.path())?;
                list(f, shape.fields.iter().zip(fields).map(|(name, value)| format!("{name}: {value}")))?;
                f.write_str(" }")
            }
        }
    }
}
