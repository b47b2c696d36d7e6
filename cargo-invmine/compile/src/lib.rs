//! From a `Program` to test binaries: one build that holds every probe and nearly every mutant.

mod benchmarks;
mod binaries;
mod blame;
mod builder;
mod cargo;
mod const_copies;
mod constant_values;
mod dependencies;
mod doctests;
mod fast_paths;
mod features;
mod incremental;
mod inference;
mod inputs;
mod instrumented;
mod kept_doctests;
mod nextest;
mod original;
mod plain_check;
mod rebuild;
mod render;
mod runtime;
mod rustdoc;
mod sandbox_settings;
mod search;
mod secrets;
pub mod shim;
mod source_map;
mod splice;
mod stamp;
mod statics;
mod toolchain;

pub use {
    binaries::*, blame::Blame, builder::*, cargo::*, original::*, rebuild::*, render::Variant, rustdoc::*,
    sandbox_settings::*, search::*, secrets::lists_variables, statics::Statics, toolchain::*,
};
