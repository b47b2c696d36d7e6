//! The one instrumenter: `#[trace]` and `cargo invmine` both get their probes here.

#![warn(missing_docs)]

pub mod attribute;
pub mod data;
pub mod description;
pub mod marks;
pub mod probe;
pub mod syntax;
