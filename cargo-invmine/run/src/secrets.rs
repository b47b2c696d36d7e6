//! Decides whether a run's values may be secrets, and redacts them before anything else sees them.

use super::Ran;
use anyhow::Result;
use invmine_compile::{Test, lists_variables};
use invmine_model::{LEAST_SECRET_NUMBER, Secret, was_read};
use invmine_runtime::switch::slot::{ANY_FILE, Names, PROOF};
use invmine_store::redaction::redact_output;
use invmine_system::may_hold_secret;

/// `found` are the variables that it read and that were set. A supervisor may have `watched` its files and programs.
pub fn find(test: &Test, ran: &Ran, found: &Names, watched: bool) -> Option<Secret> {
    let launches = || test.parts.iter().chain([test]).map(|part| &part.launch);
    let variable = || {
        let mut variables = launches().flat_map(|launch| &launch.environment).chain(&test.variables);
        let read =
            variables.find(|(name, value)| may_hold_secret(name, value) && found.may_contain(name.as_encoded_bytes()));
        read.map(|(name, _)| Secret::Variable(name.to_string_lossy().into_owned()))
    };
    let unseen = || {
        let sees_variables = was_read(&ran.reach.variables, PROOF.as_bytes());
        let sees_files = watched || !was_read(&ran.reach.variables, ANY_FILE.as_bytes());
        (!sees_variables || !sees_files).then_some(Secret::Unseen)
    };
    let listing = || can_list(test, ran).then_some(Secret::AllVariables);
    test.launch.secret.clone().or_else(variable).or(ran.effects.secret.clone()).or_else(unseen).or_else(listing)
}

fn can_list(test: &Test, ran: &Ran) -> bool {
    let own = test.parts.iter().chain([test]).map(|part| &part.launch.program);
    own.chain(&ran.effects.programs).any(|program| lists_variables(program))
}

/// Whether it may depend on a variable that it was not seen to read, so that no verdict of its can be reused.
pub fn may_read_unseen(test: &Test, ran: &Ran) -> bool {
    ran.effects.secret.is_some() || can_list(test, ran) || test.reads_own_variable(&ran.reach.variables)
}

pub fn redact(ran: &mut Ran) -> Result<()> {
    let is_small = |bits: &u64| {
        let number = f64::from_bits(*bits);
        number.abs() < f64::from(LEAST_SECRET_NUMBER) && number.fract() == 0.0
    };
    for view in ran.reach.sites.values_mut() {
        view.ranges.take_if(|ranges| !ranges.as_flattened().iter().all(is_small));
    }
    ran.program_runs.clear();
    ran.output = redact_output(&ran.output);
    ran.traces.redact()
}
