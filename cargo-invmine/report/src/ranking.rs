//! How much a missed mutant matters: the likelier a caller is to suffer from such a bug, the more.

use super::mutant::{Diagnosis, MutantRecord};

/// A call is known that gives a caller another result.
const SHOWN_TO_A_CALLER: f64 = 1.0;
/// Any bug at all would pass there, but the code may be hard to reach.
const NEVER_RUN: f64 = 0.7;
/// A boundary that no test meets often makes no difference.
const INPUT_NEVER_TRIED: f64 = 0.45;
/// Something private changed, and on the tests' inputs all still came out right.
const CHANGED_INSIDE: f64 = 0.2;
const NO_EFFECT_SEEN: f64 = 0.12;
/// A bug has little room there, or no caller to harm.
const GETTER_OR_DEAD: f64 = 0.05;
/// No test could run it here.
const NEEDS_OTHER_BUILD: f64 = 0.03;

/// The wording of messages matters less than what is computed.
const WORDING_METHODS: [&str; 5] = ["::fmt", "::description", "::source", "::cause", "::expecting"];
const ONLY_WORDING: f64 = 0.45;
/// For a mutant that so many generated calls ran with no difference.
const MANY_CALLS: u64 = 1_000;
const LIKELY_EQUIVALENT: f64 = 0.3;

fn weight(mutant @ MutantRecord { evidence, .. }: &MutantRecord) -> f64 {
    let mut weight = match mutant.diagnosis {
        _ if mutant.cause.as_ref().is_some_and(|cause| cause.is_minor) => GETTER_OR_DEAD,
        _ if mutant.witness.is_some() => SHOWN_TO_A_CALLER,
        _ if mutant.cause.as_ref().is_some_and(|cause| cause.needs_other_build) => NEEDS_OTHER_BUILD,
        _ if mutant.cause.is_some() => NEVER_RUN,
        Some(Diagnosis::BrokeInvariant | Diagnosis::ChangedValue) if !evidence.is_hidden => SHOWN_TO_A_CALLER,
        Some(Diagnosis::BrokeInvariant | Diagnosis::ChangedValue) if !evidence.is_argument => CHANGED_INSIDE,
        Some(Diagnosis::Unreached) => NEVER_RUN,
        Some(Diagnosis::SameResult) => INPUT_NEVER_TRIED,
        _ => NO_EFFECT_SEEN,
    };
    if WORDING_METHODS.iter().any(|name| mutant.function.ends_with(name)) {
        weight *= ONLY_WORDING;
    }
    if mutant.generated_calls >= Some(MANY_CALLS) {
        weight *= LIKELY_EQUIVALENT;
    }
    weight
}

/// What is left of a finding's worth for each better one in its function, so that the first screen covers several.
pub const REPEATED: f64 = 0.6;

/// Four mutants that one test would catch are worth twice as much as one.
pub fn worth<'a>(mutants: impl IntoIterator<Item = &'a MutantRecord>) -> f64 {
    mutants.into_iter().map(|mutant| weight(mutant).powi(2)).sum::<f64>().sqrt()
}
