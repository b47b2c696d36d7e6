//! Makes the one build that holds every probe and nearly every mutant.

pub mod bare;
mod blame;
pub mod cargo;
pub mod constants;
mod doctests;
mod instrumented;
pub mod plain;
pub mod plan;
mod render;
pub mod runtime;
pub mod search;
pub mod shim;
mod splice;
pub mod suite;

use crate::mutate::{ConditionId, MutantId, Program};
use crate::process::{Ending, Limits};
use crate::project::Project;
use crate::project::mirror::Mirror;
use crate::report::progress;
use crate::store;
use anyhow::{Result, bail};
use blame::Blame;
use cargo::{CargoOutput, Toolchain};
use doctests::Doctests;
use instrumented::{Instrumented, Round};
use plain::Plain;
use plan::{Plan, Rejection, Unit};
use render::Variant;
use runtime::Runtime;
use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use suite::Test;

/// A rebuild that needs more than this is running away.
const COMPILER_MEMORY: u64 = 12 << 30;
/// About what unoptimised, instrumented code manages.
const STEPS_PER_SECOND: u64 = 10_000_000;
/// Heavy tests run last, so only about one mutant in this many gets to one.
const MUTANTS_PER_HEAVY_RUN: u64 = 50;
/// Up to here, starting the process is much of what a test costs.
const LIGHT_STEPS: u64 = 500_000;

pub struct Builder<'a> {
    program: &'a Program,
    pub plain: Plain<'a>,
    copy: Instrumented<'a>,
    pub plan: Plan,
    /// The first plan that compiled, before any test made it step down further.
    pub compiling_plan: Option<Plan>,
    /// The conditions that `cfg` keeps.
    pub built: HashSet<ConditionId>,
    /// Doctests that compile only without instrumentation, and so are left out.
    pub lost_doctests: Vec<String>,
    /// Differs for each run, so that code which runs inside the build is seen to run.
    stamp: String,
    slowest_round: Duration,
    /// Without the doctests.
    slowest_tests_round: Duration,
}

/// What became of a build with one mutant as a plain edit.
pub enum Alone<T> {
    Built(T),
    Failed,
    Hung,
}

impl<'a> Builder<'a> {
    pub fn new(
        project: &'a Project,
        program: &'a Program,
        toolchain: &'a Toolchain,
        mirror: &'a Mirror,
        slot: PathBuf,
    ) -> Result<Self> {
        let runtime = Runtime::unpack(&project.output_folder(), &toolchain.version)?;
        let (compiled, plain) = std::thread::scope(|scope| {
            let compiling = scope.spawn(|| runtime.compile(&toolchain.rustc, toolchain.target.as_deref()));
            let plain = Plain::build(project);
            (compiling.join(), plain)
        });
        let plain = plain?;
        compiled.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let keeps_debug_information = mirror
            .rust_sources_where(|path| project.is_in_packages(path))
            .any(|text| text.contains("Backtrace::") || text.contains("backtrace::"));
        let copy = Instrumented {
            project,
            toolchain,
            mirror,
            runtime,
            slot,
            keeps_debug_information,
            is_optimised: false,
            files: Vec::new(),
            file_ids: Default::default(),
        };
        let stamp = format!("{:x}", fastrand::u64(..));
        Ok(Self {
            program,
            plain,
            copy,
            plan: Plan::default(),
            compiling_plan: None,
            built: HashSet::new(),
            lost_doctests: Vec::new(),
            stamp,
            slowest_round: Duration::ZERO,
            slowest_tests_round: Duration::ZERO,
        })
    }

    /// The steps past which one test makes optimising pay, until the build is optimised.
    pub fn heavy_steps(&self) -> Option<u64> {
        let runs = (self.program.mutants.len() as u64 / MUTANTS_PER_HEAVY_RUN).max(1);
        let steps = self.slowest_tests_round.as_secs().max(1) * STEPS_PER_SECOND / runs;
        (!self.copy.is_optimised && !self.plain.is_optimised).then_some(steps.max(LIGHT_STEPS))
    }

    pub fn is_optimised(&self) -> bool {
        self.copy.is_optimised
    }

    /// Takes effect with the next build.
    pub fn optimise(&mut self) {
        self.copy.is_optimised = true;
        self.stamp += " optimised";
    }

    /// For builds that each serve one mutant, where optimising pays only for a very heavy test.
    pub fn favour_compiling(&mut self, heaviest_test_steps: u64) {
        self.copy.is_optimised &= heaviest_test_steps > STEPS_PER_SECOND;
    }

    fn write(&mut self, variant: Variant) -> Result<()> {
        self.copy.write(self.program, render::render(self.program, &self.plan, variant, &self.stamp))
    }

    /// Builds, stepping down whatever does not compile, with `muted` left out. Gives the tests.
    pub fn build(&mut self, muted: &[Unit], with_doctests: bool) -> Result<Vec<Test>> {
        let mut blame = Blame::default();
        loop {
            self.plan.muted = muted.iter().copied().chain(blame.muted()).collect();
            self.copy.mirror.restore()?;
            self.write(Variant::Switches)?;
            let started = Instant::now();
            let round = self.tests(&[], Limits::default())?;
            self.slowest_tests_round = self.slowest_tests_round.max(started.elapsed());
            let compiled = round.output.compiled && !blame.is_searching();
            let docs = if compiled && with_doctests { Some(self.doctests(Limits::default())?) } else { None };
            self.slowest_round = self.slowest_round.max(started.elapsed());
            let last = docs.as_ref().map_or(&round.output, |(output, _)| output);
            let faults = self.copy.faults(last);
            progress::detail(|| {
                format!("a build took {:.1} s and had {} errors", started.elapsed().as_secs_f64(), faults.len())
            });
            if !faults.is_empty() || blame.is_searching() {
                self.plan.muted = muted.iter().copied().collect();
                if blame.digest(&faults, self.program, &mut self.plan).is_err() {
                    return Err(self.unexplained(last, docs.is_some())?);
                }
                continue;
            }
            if let Some((output, doctests)) = &docs
                && !self.accept_doctests(output, doctests)?
            {
                continue;
            }
            self.built.extend([&round.output, last].into_iter().flat_map(|output| self.copy.built_conditions(output)));
            let refused = self.copy.certain_panics(&round.output);
            self.plan.rejected.extend(refused.into_iter().map(|mutant| (mutant, Rejection::Unviable)));
            if !round.output.succeeded {
                bail!("cargo could not hand over the test binaries:\n{}", round.output.failure());
            }
            self.copy.mirror.adopt_generated()?;
            self.compiling_plan.get_or_insert_with(|| self.plan.clone());
            let mut tests = suite::tests(
                self.copy.project,
                self.copy.toolchain,
                &round.output.artifacts,
                round.kept.into_values().collect(),
            )?;
            tests.extend(docs.into_iter().flat_map(|(_, doctests)| doctests.tests));
            return Ok(tests);
        }
    }

    fn unexplained(&self, output: &CargoOutput, in_doctests: bool) -> Result<anyhow::Error> {
        if in_doctests {
            self.check_plain_doctests()?;
        }
        Ok(anyhow::anyhow!(
            "the project builds, but not with invmine's runtime linked in; please report this\n\n{}",
            output.failure()
        ))
    }

    fn tests(&self, flags: &[&str], limits: Limits) -> Result<Round> {
        // No flag builds the examples without also running them as tests, but `--no-run` alone does.
        if self.plain.runs_examples {
            let round = self.copy.cargo(&["--no-run"], None, limits)?;
            if !round.output.compiled {
                return Ok(round);
            }
        }
        self.copy.cargo(&[flags, &["--tests"]].concat(), None, limits)
    }

    fn doctests(&self, limits: Limits) -> Result<(CargoOutput, Doctests)> {
        let folder = self.copy.project.output_folder().join("doctests");
        store::empty_folder(&folder)?;
        let round = self.copy.cargo(&["--doc"], Some(&folder), limits)?;
        let doctests = doctests::identify(&round.output.stdout, round.kept, self.copy.toolchain);
        Ok((round.output, doctests))
    }

    /// `false` if a step down or a plain run calls for another build.
    fn accept_doctests(&mut self, output: &CargoOutput, doctests: &Doctests) -> Result<bool> {
        let needed: HashSet<Unit> =
            blame::needed_const(&doctests.failures.concat(), self.program, &self.plan).into_iter().collect();
        needed
            .iter()
            .for_each(|&unit| self.plan.step_down(unit, "a doctest calls it in a constant, so it must stay `const`"));
        let mut lost: Vec<String> =
            doctests.failures.iter().filter_map(|failure| Some(failure.lines().next()?.to_owned())).collect();
        if !output.succeeded && doctests.tests.is_empty() && lost.is_empty() {
            lost.push("every doctest".into());
        }
        lost.sort();
        if needed.is_empty() && lost != self.lost_doctests {
            self.check_plain_doctests()?;
            self.lost_doctests = lost;
            return Ok(false);
        }
        Ok(needed.is_empty())
    }

    fn check_plain_doctests(&self) -> Result<()> {
        let plain = self.plain.run_doctests(Limits::default())?;
        if plain.succeeded { Ok(()) } else { Err(self.plain.broken("the project's doctests fail", &plain).into()) }
    }

    /// A mutant in a macro or a constant can hang the compiler.
    fn limits_alone(&self) -> Limits {
        Limits { time: Some(self.slowest_round * 5 + Duration::from_secs(20)), memory: Some(COMPILER_MEMORY) }
    }

    /// Rebuilds the test binaries in place, with one mutant as a plain edit.
    pub fn build_alone(&mut self, mutant: MutantId) -> Result<Alone<()>> {
        self.write(Variant::Alone(mutant))?;
        let output = self.tests(&["--no-run"], self.limits_alone())?.output;
        Ok(classify(&output, output.compiled && output.certain_panics(self.copy.mirror).is_empty(), ()))
    }

    /// The doctests of the last [`build_alone`](Self::build_alone).
    pub fn doctests_alone(&self) -> Result<Alone<Vec<Test>>> {
        let (output, doctests) = self.doctests(self.limits_alone())?;
        Ok(classify(&output, output.compiled && doctests.failures.len() <= self.lost_doctests.len(), doctests.tests))
    }
}

fn classify<T>(output: &CargoOutput, compiled: bool, built: T) -> Alone<T> {
    match output.ending {
        Ending::Exited(_) if compiled => Alone::Built(built),
        Ending::Exited(_) => Alone::Failed,
        _ => Alone::Hung,
    }
}
