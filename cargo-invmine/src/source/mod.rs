//! The user's project: its packages and diffs, working copies of it, and what its source holds.

pub mod api;
pub mod change;
mod comparison;
pub mod const_calls;
mod copy;
mod diff;
mod edition_2015;
mod examples;
mod filter;
mod harmless;
mod macros;
mod modules;
pub mod one_line;
mod operators;
mod outline;
mod parse;
mod pieces;
mod project;
mod scan;
mod seeds;
mod spelling;
mod suite;
mod test_inputs;
mod test_sources;

pub use comparison::Comparison;
#[cfg(test)]
pub use scan::tests::scan_text;
pub use {copy::*, diff::*, filter::*, outline::*, parse::*, project::*, test_inputs::*, test_sources::*};
pub use {operators::OperatorChoice, scan::RUNTIME_CRATE, scan::scan, scan::scan_with, seeds::read_seeds};
