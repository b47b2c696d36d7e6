//! End-to-end tests: each runs the real binary on a real project.

mod attribute;
mod awkward;
mod commands;
mod diagnoses;
mod examples;
mod filters;
mod invariants;
mod support;
mod verdicts;
