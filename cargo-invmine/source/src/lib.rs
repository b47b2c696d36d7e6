//! The user's project: its packages and diffs, working copies of it, and what its source holds.

pub mod change;
mod comparison;
pub mod const_calls;
mod copy;
mod diff;
mod edition_2015;
mod examples;
mod features;
mod filter;
mod harmless;
pub mod macros;
pub mod modules;
pub mod one_line;
mod operators;
mod outline;
mod parse;
mod project;
mod scan;
mod source_items;
mod spelling;
mod suite;
mod test_inputs;
mod test_sources;

pub use {comparison::Comparison, features::default_features};
pub use {copy::*, diff::*, filter::*, outline::*, parse::*, project::*, test_inputs::*, test_sources::*};
pub use {operators::OperatorChoice, scan::RUNTIME_CRATE, scan::scan, scan::scan_text, scan::scan_with};

pub const SETTINGS_FILE: &str = ".cargo/invmine.toml";
pub const MUTANTS_SETTINGS_FILE: &str = ".cargo/mutants.toml";
pub const NEXTEST_SETTINGS_FILE: &str = ".config/nextest.toml";
