//! End-to-end tests: each runs the real binary on a real project.

mod attribute;
mod awkward;
mod commands;
mod daikon;
mod diagnoses;
mod examples;
mod filters;
mod interruptions;
mod invariants;
mod kinds;
mod support;
mod verdicts;
