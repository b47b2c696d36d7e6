//! End-to-end tests: each runs the real binary on a real project.

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod against;
mod attribute;
mod awkward;
mod baseline;
#[cfg(unix)]
mod browser;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod bugs;
mod cache;
mod cargo_mutants;
mod changes;
mod choosing_tests;
mod commands;
mod daikon;
mod diagnoses;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod editor;
mod edits;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod every_kind;
mod examples;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod explore;
mod filters;
mod findings;
mod formats;
mod gates;
mod interruptions;
mod invariants;
mod isolation;
mod kinds;
mod layers;
mod locate;
mod lock;
#[cfg(unix)]
mod manual;
mod output;
#[cfg(unix)]
mod page;
mod protocols;
mod recheck;
mod released;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod review;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod sandbox;
mod secrets;
#[cfg(target_os = "linux")]
mod services;
mod shards;
#[cfg(target_os = "linux")]
mod slurm;
mod snapshots;
mod suggest;
mod support;
mod time_limit;
mod true_verdicts;
mod verdicts;
mod work;
