//! Decides which tests must also run together, as under `cargo test`, since one may affect the next.

use invmine_compile::{Build, Statics, Test};
use invmine_model::{Case, TestName};
use invmine_run::Profile;
use std::{sync::Arc, time::Duration};

/// Nearly every dependency has some static, which seldom carries anything from test to test. That
/// doubt is worth a run for each survivor only if the binary takes no longer than this.
const QUICK_BINARY: Duration = Duration::from_millis(250);

/// Whether a binary is run whole, after its tests have run one by one.
pub fn is_worth_running(whole: &Test, profiles: &[Profile]) -> bool {
    let members = Vec::from_iter(profiles.iter().filter(|profile| profile.test.is_part_of(whole)));
    let shares_statics = match whole.statics {
        Statics::Nobody => false,
        Statics::Dependencies => members.iter().map(|it| it.elapsed).sum::<Duration>() <= QUICK_BINARY,
        Statics::Project | Statics::Process => true,
    };
    let may_share = shares_statics || members.iter().any(|it| it.writes());
    members.iter().any(|it| it.failure.is_some()) || (may_share && members.iter().all(|it| !it.is_flaky()))
}

/// Whether a binary's run shows that a mutant lives only in programs which each test starts for itself, and so can leave
/// nothing for the next. Mutated code in the binary, or a server that tests share, would make for fewer processes.
pub fn carries_nothing(whole: &Profile, profiles: &[Profile]) -> bool {
    let mut members = profiles.iter().filter(|profile| profile.test.is_part_of(&whole.test));
    let is_apart = whole.processes > 0 && whole.processes == members.clone().map(|it| it.processes).sum::<u64>();
    let is_clean = |it: &Profile| it.always_passes() && !it.may_collide();
    is_apart && whole.test.statics != Statics::Process && is_clean(whole) && members.all(is_clean)
}

/// Every binary as one test, if a test fails without the others, or one could read what another leaves.
pub fn all_binaries(build: &Build, profiles: &[Profile]) -> Option<Test> {
    let needs_doctests = profiles.iter().any(|it| it.test.needs_doctests() && it.failure.is_some());
    let mut parts = Vec::from_iter(build.tests.iter().filter(|it| needs_doctests || !it.needs_doctests()).cloned());
    // Doctests come last, and rustdoc runs them all at once.
    parts.sort_by_key(|part| (part.needs_doctests(), (!part.needs_doctests()).then_some(part.launch.turn)));
    let has = |part: &Test, is_it: fn(&Profile) -> bool| {
        profiles.iter().any(|it| Arc::ptr_eq(&it.test.launch, &part.launch) && is_it(it))
    };
    if profiles.iter().all(|it| it.failure.is_none()) {
        parts = parts
            .into_iter()
            .skip_while(|part| !has(part, Profile::writes))
            .filter(|part| has(part, |it| it.does_io()))
            .collect();
    }
    let name = TestName { case: Case::AllBinaries, ..TestName::default() };
    // Its environment tells how large a stack the user asks for.
    let launch = Arc::new((*parts.first()?.launch).clone());
    (parts.len() > 1 && parts[0].listed.is_none()).then(|| Test { name, launch, parts, ..Test::default() })
}

/// Tests that pass alone and mostly sleep would take far longer in turn than `cargo test` does.
pub fn in_parallel_if_slow(whole: Test, profiles: &[Profile]) -> Test {
    let mut members = profiles.iter().filter(|profile| profile.test.is_part_of(&whole));
    let is_parallel =
        members.clone().any(Profile::waits_long) && members.all(|it| it.always_passes() && !it.may_collide());
    Test { is_parallel, ..whole }
}

/// The group without the tests that need more than the sandbox gives, so that the others can run with a mutant.
pub fn within_sandbox(mut whole: Test, profiles: &[Profile]) -> Test {
    let members = || profiles.iter().filter(|profile| profile.test.is_part_of(&whole));
    // One that fails alone may be waiting for what those do.
    if members().any(|member| member.failure.is_some()) {
        return whole;
    }
    let outside = members().filter(|member| member.need.is_some()).filter_map(|member| member.name().function());
    let skips = Vec::from_iter(outside.flat_map(|path| ["--skip".to_owned(), path.to_owned()]));
    for part in whole.parts.iter_mut().filter(|part| part.name.case == Case::AllFunctions) {
        part.arguments.extend_from_slice(&skips);
    }
    whole.arguments.extend(skips);
    whole
}
