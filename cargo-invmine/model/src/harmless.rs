//! Why a mutant is not worth a test.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Harmless {
    Logging,
    DebugOutput,
    Capacity,
    HashQuality,
    PanicWording,
    /// Both branches do the same where the operands are equal.
    Tie,
    /// Such as `* 1` for `/ 1`.
    Identity,
    SameConstant,
    /// In a stored report: a rule that this release does not have.
    #[serde(other)]
    Withdrawn,
}

impl Harmless {
    /// Whether the reason holds even though a caller can see a difference.
    pub fn allows_a_difference(self) -> bool {
        matches!(self, Self::DebugOutput | Self::HashQuality)
    }
}
