//! What invmine learns from traces. Nothing here touches a process, a file or cargo.

pub mod by_function;
pub mod change;
pub mod cluster;
pub mod daikon;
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

/// A hash for use within one process. It may change between Rust releases, so is never stored.
pub fn fingerprint(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
