//! Reruns a test that failed with a mutant, to tell the mutant's doing from chance.
//!
//! A *control* is a run with no mutant, and a test that fails one is flaky and loses all its kills. A deterministic
//! test confirms a kill by failing again. Any other is rerun, with the mutant and without, until chance alone would
//! put all its failures among the runs with the mutant less often than [`ERROR_RATE`].

use anyhow::Result;
use invmine_model::{End, Switch};
use invmine_run::{Patience, Profile, Ran, Runner, Stability};
use invmine_system::locked;
use std::time::Duration;

const ERROR_RATE: f64 = 0.001;
/// A deterministic test's kills stand once it has passed as many controls as fit into this time, within the bounds.
const RERUN_TIME: Duration = Duration::from_secs(1);
const LEAST_CONTROLS: usize = 3;
const AMPLE_CONTROLS: usize = 8;
/// A mutant has survived once it has passed so many reruns for each of those controls.
const PASSES_PER_CONTROL: usize = 3;
/// After so many passes with no mutant, two failures in a row are enough. One never is.
const MOST_PASSES: usize = 44;

fn needed_controls(test: &Profile) -> usize {
    let fitting = RERUN_TIME.as_millis() / test.elapsed.as_millis().max(1);
    (fitting as usize).clamp(LEAST_CONTROLS, AMPLE_CONTROLS)
}

fn passes_control(runner: &Runner, test: &Profile) -> Result<bool> {
    let passes = runner.run_alone(test, &runner.orders(test, None, Patience::Long))?.end == End::Passed;
    locked(&test.reruns).controls += usize::from(passes);
    Ok(passes)
}

pub fn has_enough_controls(test: &Profile) -> bool {
    locked(&test.reruns).controls >= needed_controls(test)
}

/// Whether a test keeps passing with no mutant.
pub fn is_steady(runner: &Runner, test: &Profile) -> Result<bool> {
    // What it opens may have changed since it last passed.
    let missing = needed_controls(test).saturating_sub(locked(&test.reruns).controls).max(test.does_io().into());
    if test.can_sleep_beside_itself() {
        return Ok(!runner.launcher.map(0..missing, |_| passes_control(runner, test))?.contains(&false));
    }
    for _ in 0..missing {
        if !passes_control(runner, test)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// For a test that sleeps for long: makes at once the runs that a kill mostly takes, and gives those with the mutant.
pub fn rerun_ahead(runner: &Runner, test: &Profile, switch: Option<Switch>) -> Result<Vec<Ran>> {
    /// With ample controls, these are enough for the error rate.
    const RERUNS: usize = 4;
    if !test.can_sleep_beside_itself() {
        return Ok(Vec::new());
    }
    let (reruns, controls) =
        if test.is_deterministic() { (1, needed_controls(test)) } else { (RERUNS, AMPLE_CONTROLS) };
    // A built-in mutant cannot be switched off.
    let controls = if switch.is_some() { controls.saturating_sub(locked(&test.reruns).controls) } else { 0 };
    let runs = runner.launcher.map(0..reruns + controls, |index| {
        if index < reruns {
            return runner.run_alone(test, &runner.orders(test, switch, Patience::Long)).map(Some);
        } else if !passes_control(runner, test)? {
            test.mark(Stability::Flaky);
        }
        Ok(None)
    })?;
    Ok(runs.into_iter().flatten().collect())
}

/// Gives a test that has caught a mutant the controls that confirming did not. If it fails one, it is flaky.
pub fn check_catch(runner: &Runner, test: &Profile, end: End) -> Result<()> {
    let needs_controls = end.ran_out() || (test.is_deterministic() && !has_enough_controls(test));
    if needs_controls && !is_steady(runner, test)? {
        test.mark(Stability::Flaky);
    }
    Ok(())
}

/// The probability that all failures fall among the runs with the mutant, if the mutant makes no
/// difference: Fisher's exact test, for controls that all passed.
fn luck(failures: usize, runs: usize, controls: usize) -> f64 {
    (0..failures).map(|index| (runs - index) as f64 / (runs + controls - index) as f64).product()
}

/// Whether the mutant is why a test has just failed. `fails` reruns it with the mutant. With no `runner` for controls,
/// the caller must see to [`is_steady`] later.
pub fn confirms_kill(test: &Profile, runner: Option<&Runner>, mut fails: impl FnMut() -> Result<bool>) -> Result<bool> {
    let control = || runner.map_or(Ok(true), |runner| passes_control(runner, test));
    let mut runs = 2;
    let mut failures = 1 + usize::from(fails()?);
    if failures < runs {
        test.mark(Stability::Unknown);
    } else if test.is_deterministic() {
        // An earlier mutant may have left a server or a port in a state that one run clears away.
        if test.does_io() && !control()? && !control()? {
            test.mark(Stability::Flaky);
        }
        return Ok(!test.is_flaky());
    }
    let mut coin = fastrand::Rng::with_seed(0);
    while !test.is_flaky() && runs - failures < needed_controls(test) * PASSES_PER_CONTROL {
        let reruns = *locked(&test.reruns);
        let controls = if runner.is_some() { reruns.controls } else { needed_controls(test) };
        let passes = (test.traces.len() + controls).min(MOST_PASSES);
        // A control serves every later mutant too, so those get as much time as the reruns with mutants have taken.
        // There must be one, since the baseline's runs have other limits and rights.
        let is_behind = passes < MOST_PASSES && test.elapsed * (controls as u32) < reruns.with_mutants;
        // Once the mutant has passed, the test may be flaky. In a fixed order, one that fails in a cycle could hide that.
        let is_due = failures < runs && coin.bool();
        if controls > 0 && luck(failures, runs, passes) <= ERROR_RATE {
            return Ok(true);
        } else if (controls == 0 || is_behind || is_due) && runner.is_some() {
            if !control()? {
                test.mark(Stability::Flaky);
            }
        } else {
            runs += 1;
            failures += usize::from(fails()?);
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
