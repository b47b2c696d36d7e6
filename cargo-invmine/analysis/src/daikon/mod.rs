//! Daikon's `.decls` and `.dtrace` files, and the invariants that Daikon would print for them.
//!
//! The templates and the inference are those of [`invariant`](crate::invariant). This module adds
//! what is Daikon's own: its formats, its hierarchy of program points, and its splits.

mod columns;
mod declaration;
pub mod export;
mod lines;
mod listing;
mod notation;
mod read;
#[cfg(test)]
mod tests;
mod trace;
mod value;
mod view;

pub use lines::Malformed;
pub use listing::{Line, Listing};
pub use trace::Trace;
