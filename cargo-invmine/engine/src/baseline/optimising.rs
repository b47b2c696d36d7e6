//! Decides, from one run of each test, whether an optimised build will save more than it costs.

use invmine_compile::OptimisingCosts;
use invmine_model::{Program, TestName};
use invmine_run::Profile;
use std::time::Duration;

/// A test is run for about one in so many of the mutants that it reaches, since most die sooner.
const MUTANTS_PER_RUN: u32 = 10;
/// Optimising saves about half of a test's time between these. Below it starts up, and above it may only wait.
const COMPUTING: [Duration; 2] = [Duration::from_millis(3), Duration::from_millis(100)];

/// The survey stopped, so that it can be made again on an optimised build.
#[derive(Debug, thiserror::Error)]
#[error("the tests compute for long")]
pub struct PaysToOptimise {
    /// One that is reason enough, for the project's own code.
    pub heavy_test: Option<TestName>,
    pub with_dependencies: bool,
}

pub fn decide(
    program: &Program,
    costs: OptimisingCosts,
    tests: &[Profile],
    heavy_test: Option<TestName>,
) -> Option<PaysToOptimise> {
    let saved = |test: &Profile| {
        let mutants: usize = test.reach.sites.keys().map(|&site| program.sites[site].mutants.len()).sum();
        (test.elapsed.clamp(COMPUTING[0], COMPUTING[1]) - COMPUTING[0]) / 2 * mutants as u32 / MUTANTS_PER_RUN
    };
    let own = if heavy_test.is_some() { Duration::ZERO } else { costs.own };
    let pays = tests.iter().map(saved).sum::<Duration>() > own + costs.dependencies;
    let with_dependencies = pays && !costs.dependencies.is_zero();
    (pays || heavy_test.is_some()).then_some(PaysToOptimise { heavy_test, with_dependencies })
}
