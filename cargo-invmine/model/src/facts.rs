//! What every verdict depends on.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fact {
    Release,
    Compiler,
    Configuration,
    Dependencies,
    Features,
    BuildScripts,
    /// Those of invmine's that decide what a test may do.
    Flags,
    /// Something in this file or variable that any code may depend on.
    Input(String),
}

/// A hash of each.
pub type Facts = BTreeMap<Fact, String>;

pub fn first_difference(old: &Facts, new: &Facts) -> Option<Fact> {
    old.keys().chain(new.keys()).filter(|fact| old.get(fact) != new.get(fact)).min().cloned()
}

/// Why verdicts of an earlier run are made again.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Changed(Fact),
    Edited,
    /// Its test opens files, or varies.
    Unrepeatable,
}
