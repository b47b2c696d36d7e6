//! What invmine learns from traces. Nothing here touches a process, a file or cargo.

#![warn(missing_docs)]

pub mod by_function;
pub mod change;
pub mod cluster;
pub mod daikon;
pub mod estimate;
pub mod history;
pub mod holdout;
pub mod invariant;
pub mod kill;
pub mod locate;
pub mod protocol;
pub mod study;
pub mod temporal;
#[cfg(test)]
mod testing;

use std::hash::{DefaultHasher, Hash, Hasher};

index_vec::define_index_type! {
    /// A test of the project, or a trace file that stands for one.
    pub struct TestId = u32;
    DEFAULT = TestId::new(0);
}

/// Whether a type goes by a name: its key in full, or the last part of that.
pub fn is_type_named(key: &str, name: &str) -> bool {
    key.strip_suffix(name).is_some_and(|module| module.is_empty() || module.ends_with("::"))
}

/// A hash for use within one process. It may change between Rust releases, so is never stored.
pub fn fingerprint(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
