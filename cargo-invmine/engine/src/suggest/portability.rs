//! Has the new tests pass the project's other checks: with its default features, and under clippy.

use super::candidates::{Candidate, Form};
use super::trial::Trial;
use anyhow::Result;
use cargo_metadata::Package;
use invmine_model::Silent;
use invmine_run::CargoTest;
use invmine_source::{Project, default_features};
use std::cell::RefCell;

fn chooses_features(flag: &str) -> bool {
    ["--features=", "--all-features", "--no-default-features"].iter().any(|start| flag.starts_with(start))
}

/// The package's features that the run turned on, and that a plain `cargo test` leaves off.
fn extra_features<'p>(project: &Project, package: &'p Package) -> Vec<&'p str> {
    let usual = default_features(package);
    project.asked_features(package).into_iter().filter(|name| !usual.contains(name)).collect()
}

/// A test that needs the run's features is put under a `cfg` for them.
pub fn gate_by_features(trial: &Trial, package: &Package, candidates: &mut Vec<Candidate>) -> Result<()> {
    let mut project = trial.cargo.project.clone();
    let extra = Vec::from_iter(extra_features(&project, package).iter().map(|name| format!("feature = {name:?}")));
    project.cargo_arguments.retain(|flag| !chooses_features(flag));
    if project.cargo_arguments == trial.cargo.project.cargo_arguments {
        return Ok(());
    }
    let gate = match &extra[..] {
        [] => None,
        [only] => Some(format!("#[cfg({only})]")),
        all => Some(format!("#[cfg(all({}))]", all.join(", "))),
    };
    let is_gated = |candidate: &Candidate| match &candidate.form {
        Form::Test(test) => test.examples[0].conditions.iter().any(|condition| condition.contains("feature")),
        Form::Assertion(_) => false,
    };
    let mut passing = Vec::from_iter(candidates.iter().filter(|candidate| !is_gated(candidate)).cloned());
    let cargo = &CargoTest { project: &project, ..trial.cargo.clone() };
    Trial { cargo, events: &Silent, dropped: &RefCell::default(), ..*trial }.weed(&mut passing, 1)?;
    candidates.retain_mut(|candidate| {
        let passes = is_gated(candidate) || passing.iter().any(|other| other.form.is_same(&candidate.form));
        if let (false, Form::Test(test), Some(gate)) = (passes, &mut candidate.form, &gate) {
            test.examples[0].conditions.push(gate.clone());
            return true;
        }
        passes
    });
    Ok(())
}

/// A test is right as it is, so it allows each lint that it draws.
pub fn allow_lints(trial: &Trial, candidates: &mut [Candidate]) -> Result<()> {
    let Some(cargo) = &trial.cargo.with_clippy() else { return Ok(()) };
    for (index, lints) in (Trial { cargo, ..*trial }).lints(candidates)? {
        lints.iter().for_each(|lint| _ = candidates[index].allow(lint));
    }
    Ok(())
}
