//! Runs a test with no mutant, to tell a mutant's doing from chance.

use anyhow::Result;
use invmine_model::End;
use invmine_run::LIGHT_STEPS;
use invmine_run::{Patience, Profile, Runner};
use std::{ops::RangeInclusive, time::Duration};

/// A quick test is rerun for about this long, within the bounds below. A slow one gets the least.
const RERUN_TIME: Duration = Duration::from_secs(1);
/// The passes that a test needs before its kills stand. One that varies or shares has more ways to be flaky.
const STEADY_PASSES: RangeInclusive<usize> = 3..=8;
const DOUBTFUL_PASSES: RangeInclusive<usize> = 4..=24;
const CHANCY_PASSES: RangeInclusive<usize> = 10..=36;
/// The runs with a mutant that a test gets, if chance has a part in it.
const CHANCY_RUNS: RangeInclusive<usize> = 8..=48;
/// It must fail this often, and so much more often than without the mutant that luck would do as
/// much only with this probability. Three failures in a row after nine passes are just enough.
const LEAST_FAILURES: usize = 3;
const SIGNIFICANCE: f64 = 0.005;
/// A test that has wavered may fail by itself, and each mutant then gives luck another try.
const LEAST_FAILURES_AFTER_WAVERING: usize = 5;
/// So many failures in a row are as telling after so few passes, and cost less where a heavy test fails early.
const STREAK: usize = 24;
const STREAK_PASSES: usize = 2;

fn affordable(test: &Profile, bounds: RangeInclusive<usize>) -> usize {
    ((RERUN_TIME.as_millis() / test.elapsed.as_millis().max(1)) as usize).clamp(*bounds.start(), *bounds.end())
}

fn needed_passes(test: &Profile) -> usize {
    match (test.is_chancy(), test.shares) {
        (true, _) => affordable(test, CHANCY_PASSES),
        (false, true) => affordable(test, DOUBTFUL_PASSES),
        (false, false) => affordable(test, STEADY_PASSES),
    }
}

/// One run with no mutant.
fn passes(runner: &Runner, test: &Profile) -> Result<bool> {
    let passes = runner.run_alone(test, &runner.orders(test, None, Patience::Long))?.end == End::Passed;
    if passes {
        test.count_control();
    }
    Ok(passes)
}

/// Whether it has passed often enough already.
pub fn is_proven(test: &Profile) -> bool {
    test.passes() >= needed_passes(test)
}

/// Whether a test keeps passing with no mutant.
pub fn is_steady(runner: &Runner, test: &Profile) -> Result<bool> {
    // What it shares may have changed since it last passed.
    let mut is_steady = !test.shares || passes(runner, test)?;
    while is_steady && !is_proven(test) {
        is_steady = passes(runner, test)?;
    }
    Ok(is_steady)
}

/// Whether it may have convicted by a streak, in which case it need not be proven.
pub fn takes_streaks(test: &Profile) -> bool {
    let is_heavy_and_chancy = test.steps > LIGHT_STEPS && (test.varies || test.is_postponed);
    is_heavy_and_chancy && test.can_be_cut() && !test.has_wavered() && !is_proven(test)
}

/// Streaks are tried until they have cost as much as proving the test would.
fn pays_to_try_streak(test: &Profile, one_failure: Duration) -> bool {
    let missing = needed_passes(test).saturating_sub(test.passes().max(STREAK_PASSES));
    takes_streaks(test) && one_failure * (STREAK * test.count_streak()) as u32 <= test.elapsed * missing as u32
}

/// One pass must be a control, since the baseline's runs have other limits and rights.
fn bears_out_streak(runner: &Runner, test: &Profile) -> Result<bool> {
    while test.passes() < STREAK_PASSES || !test.has_passed_control() {
        if !passes(runner, test)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The probability that all failures fall among the runs with the mutant, if the mutant makes no
/// difference: Fisher's exact test, for controls that all passed.
fn luck(failures: usize, runs: usize, controls: usize) -> f64 {
    (0..failures).map(|index| (runs - index) as f64 / (runs + controls - index) as f64).product()
}

/// Whether a test that has failed once with a mutant convicts it. `fails` runs it with the mutant again,
/// and tells how long it took to fail. With no runner for `controls`, the caller must see to [`is_steady`] later.
pub fn convicts(
    test: &Profile,
    controls: Option<&Runner>,
    mut fails: impl FnMut() -> Result<Option<Duration>>,
) -> Result<bool> {
    let holds = |check: &dyn Fn(&Runner) -> Result<bool>| -> Result<bool> {
        if !test.is_flaky() && !controls.map_or(Ok(true), check)? {
            test.mark_flaky();
        }
        Ok(!test.is_flaky())
    };
    let mut again = fails()?;
    if controls.is_some() && again.is_some_and(|took| pays_to_try_streak(test, took)) {
        // A streak that breaks counts as one failure and one pass.
        again = (2..STREAK).try_fold(again, |last, _| last.map_or(Ok(None), |_| fails()))?;
        if again.is_some() {
            return holds(&|runner| bears_out_streak(runner, test));
        }
    }
    let (mut runs, mut failures) = (2, 1 + usize::from(again.is_some()));
    if failures < runs {
        test.mark_wavered();
    } else if !test.is_chancy() {
        // An earlier mutant may have left a server or a port in a state that one run clears away.
        return holds(&|runner| Ok(!test.shares || passes(runner, test)? || passes(runner, test)?));
    }
    while runs < affordable(test, CHANCY_RUNS) {
        // Each run that the mutant gets away with calls for one more control.
        let is_trusted = |runner: &Runner| {
            Ok((is_proven(test) || is_steady(runner, test)?) && (failures == runs || passes(runner, test)?))
        };
        if !holds(&is_trusted)? {
            break;
        }
        (runs, failures) = (runs + 1, failures + usize::from(fails()?.is_some()));
        let least = if failures < runs || test.has_wavered() { LEAST_FAILURES_AFTER_WAVERING } else { LEAST_FAILURES };
        if failures >= least && luck(failures, runs, test.passes().max(needed_passes(test))) <= SIGNIFICANCE {
            return Ok(true);
        }
    }
    Ok(false)
}

#[test]
fn luck_is_the_share_of_arrangements() {
    for (runs, controls) in [(3, 9), (5, 4), (8, 2)] {
        for failures in 1..=runs {
            let all = (0u32..1 << (runs + controls)).filter(|bits| bits.count_ones() as usize == failures);
            let share = all.clone().filter(|bits| *bits < 1 << runs).count() as f64 / all.count() as f64;
            assert!((luck(failures, runs, controls) - share).abs() < 1e-12, "{failures} of {runs}, and {controls}");
        }
    }
}

#[test]
fn a_streak_is_significant() {
    assert!(luck(STREAK, STREAK, STREAK_PASSES) <= SIGNIFICANCE);
}
