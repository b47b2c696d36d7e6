//! What `suggest` starts from: calls that it can write, and what to assert of them.

use super::{FileId, FunctionId, MutantKey};
use invmine_analysis::invariant::Claim;
use invmine_runtime::trace::Value;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A traced value, as far as source code can spell it. Reports store it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Literal {
    /// It is opaque, cut off, or no finite number.
    Unknown,
    Bool(bool),
    Char(char),
    /// Numbers are digits, since JSON cannot hold them all.
    Integer(String),
    Float(String),
    Text(String),
    List(Vec<Literal>),
    Tuple(Vec<Literal>),
    /// A struct or a variant. `names` is empty if its fields have none.
    Data {
        path: Vec<String>,
        names: Vec<String>,
        fields: Vec<Literal>,
    },
}

impl Literal {
    pub fn of(value: &Value) -> Self {
        let all = |values: &[Value]| values.iter().map(Self::of).collect();
        match value {
            Value::Bool(truth) => Self::Bool(*truth),
            Value::Char(character) => Self::Char(*character),
            Value::Int(..) => Self::Integer(value.to_string()),
            Value::F32(bits) if f32::from_bits(*bits).is_finite() => Self::Float(value.to_string()),
            Value::F64(bits) if f64::from_bits(*bits).is_finite() => Self::Float(value.to_string()),
            Value::Text { start, .. } if value.is_whole() => Self::Text(start.to_string()),
            Value::Collection { items, .. } if value.is_whole() => Self::List(all(items)),
            Value::Tuple(fields) => Self::Tuple(all(fields)),
            Value::Data(shape, fields) => {
                let names = if shape.has_named_fields() { shape.fields.clone() } else { Vec::new() };
                Self::Data { path: shape.segments(), names, fields: all(fields) }
            }
            _ => Self::Unknown,
        }
    }
}

/// After a call, the parameter or result `root`, followed by `steps` such as `.len`, has a value.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Equality {
    pub root: String,
    pub steps: String,
    pub value: Literal,
}

#[derive(Clone)]
pub enum Expectation {
    Holds(Claim),
    Equals(Equality),
}

/// A call that an assertion could be about.
#[derive(Clone)]
pub struct CandidateAssertion {
    pub function: FunctionId,
    /// `None` unless they were captured whole.
    pub arguments: Option<Vec<Literal>>,
    pub expectation: Expectation,
}

/// A mutant as a change to the text, with no switch.
#[derive(Clone)]
pub struct PlainEdit {
    pub file: FileId,
    pub range: Range<usize>,
    pub to: String,
}

/// A mutant that the tests miss.
#[derive(Clone)]
pub struct Missed {
    pub key: MutantKey,
    pub edit: PlainEdit,
    /// The path of the test that shows its effect, if libtest can run that alone.
    pub test_function: Option<String>,
    pub leads: Vec<CandidateAssertion>,
}
