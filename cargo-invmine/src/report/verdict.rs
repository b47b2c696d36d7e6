//! What became of one mutant, and the evidence. This is part of the JSON report.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Killed,
    Hung,
    Statistical,
    Survived,
    Unreached,
    Unviable,
    Skipped,
}

impl Outcome {
    pub const ALL: [Self; 7] =
        [Self::Killed, Self::Hung, Self::Statistical, Self::Survived, Self::Unreached, Self::Unviable, Self::Skipped];

    pub fn is_kill(self) -> bool {
        matches!(self, Self::Killed | Self::Hung)
    }

    pub fn is_missed(self) -> bool {
        matches!(self, Self::Statistical | Self::Survived | Self::Unreached)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// The most useful first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Diagnosis {
    BrokeInvariant,
    ChangedValue,
    SameResult,
    Unreached,
    Masked,
}

impl Diagnosis {
    /// As JSON spells it.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
    /// The test that caught it, or the one that the diagnosis speaks of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    #[serde(default, skip_serializing_if = "Evidence::is_empty")]
    pub evidence: Evidence,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<Region>,
}

impl Verdict {
    pub fn new(outcome: Outcome) -> Self {
        Self {
            outcome,
            diagnosis: None,
            test: None,
            notes: Vec::new(),
            help: None,
            evidence: Evidence::default(),
            region: None,
        }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invariant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub support: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untried_input: Option<String>,
    /// Whether `value` is an argument of the call, rather than a result or state after it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_argument: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leads: Vec<Lead>,
}

/// A call that an assertion could be about: it breaks an invariant, or a value in it changes.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lead {
    /// Of the function that is called.
    pub file: String,
    pub line: usize,
    /// In full, if they were captured whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invariant: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub of_type: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
}

impl Evidence {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A function or branch that no test enters. The position is that of its signature or condition.
#[derive(Clone, Serialize, Deserialize)]
pub struct Region {
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
    pub lines: [usize; 2],
    pub function: String,
    pub is_function: bool,
}
