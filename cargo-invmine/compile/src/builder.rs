//! Builds the instrumented copy, and reduces whatever instrumentation does not compile.

use super::blame::{self, Blame, Fault};
use super::doctests::Doctests;
use super::instrumented::{InstrumentedCopy, Launches};
use super::{
    CargoOutput, DOCTESTS_FOLDER, Original, SandboxSettings, Test, Toolchain, binaries, dependencies, kept_doctests,
};
use super::{
    benchmarks, features, inputs, nextest, render::Variant, runtime::Runtime, shim, source_map::SourceMap, stamp::Stamp,
};
use anyhow::{Result, ensure};
use cargo_metadata::{Artifact, TargetKind};
use invmine_model::{ConditionId, End, Event, Events, Instrumentation, LeftOut, Phase};
use invmine_model::{Numbering, Plan, Program, Reduction, Unit};
use invmine_source::{Project, WorkingCopy};
use invmine_store::SlotFile;
use invmine_system::time_left;
use std::sync::{Mutex, OnceLock, atomic::Ordering::SeqCst};
use std::{collections::HashSet, time::Duration, time::Instant};

/// About what unoptimised, instrumented code manages.
pub(super) const STEPS_PER_SECOND: u64 = 10_000_000;
/// Heavy tests run last, so only about one mutant in this many gets to one.
const MUTANTS_PER_HEAVY_RUN: u64 = 50;
/// Up to here, starting the process is much of what a test costs.
const LIGHT_STEPS: u64 = 500_000;
/// Roughly the processor's time to optimise a dependency; and the project, as a multiple of its plain build on the clock.
const TIME_PER_CRATE: Duration = Duration::from_secs(3);
pub(super) const OPTIMISING_FACTOR: u32 = 8;

#[derive(Clone, Copy)]
pub struct OptimisingCosts {
    /// Past so many, one test makes it pay for the project's own code.
    pub heavy_steps: u64,
    pub own: Duration,
    pub dependencies: Duration,
}

pub struct Builder<'a> {
    /// It is built only once something fails.
    original: OnceLock<Original>,
    sandbox_settings: &'a SandboxSettings,
    events: &'a dyn Events,
    pub copy: InstrumentedCopy<'a>,
}

/// What a builder is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Tests,
    /// Likewise, with nothing of ours taken from an earlier build.
    FreshTests,
    Drivers,
    /// Tests or drivers of a revision that is known to build, or whose failure is no fault of the working tree's.
    TestsToCompare,
    DriversToCompare,
}

/// One run of cargo over the test binaries.
pub struct Compiled {
    pub plan: Plan,
    map: SourceMap,
    pub(super) output: CargoOutput,
    launches: Launches,
}

/// Its commands hold until the builder's next build, which replaces the binaries.
pub struct Build {
    pub instrumentation: Instrumentation,
    /// The plan that its text was written from.
    pub written_plan: Plan,
    /// Each whole test binary, and each doctest.
    pub tests: Vec<Test>,
    /// Doctests that do not compile.
    pub lost_doctests: Vec<LeftOut>,
    /// Whether the project's own profile optimises its tests.
    is_optimised: bool,
    unoptimised_dependencies: usize,
}

/// The errors remain with all instrumentation left out.
#[derive(Debug, thiserror::Error)]
#[error("the project builds, but not with invmine's runtime linked in; please report this\n\n{output}")]
pub struct Unlinkable {
    pub is_in_doctests: bool,
    output: String,
}

impl<'a> Builder<'a> {
    pub fn new(
        project: &'a Project,
        program: &'a Program,
        (toolchain, sandbox_settings): (&'a Toolchain, &'a SandboxSettings),
        files: &'a WorkingCopy,
        purpose: Purpose,
        events: &'a dyn Events,
    ) -> Result<Self> {
        let is_shared = project.has_target(TargetKind::DyLib);
        let drives = matches!(purpose, Purpose::Drivers | Purpose::DriversToCompare);
        let reads_backtraces = |text: &str| text.contains("Backtrace::") || text.contains("backtrace::");
        let numbering = if drives { Numbering::dense(program) } else { Numbering::spaced(program) };
        let copy = InstrumentedCopy {
            project,
            program,
            toolchain,
            files,
            runtime: Runtime::unpack(project, &toolchain.version, is_shared, drives)?,
            runner: Vec::new(),
            sandbox: sandbox_settings.around(project, files),
            allowed_writes: Mutex::default(),
            slot: SlotFile::create(project, numbering.into(), "build")?.observing(),
            keeps_debug_information: files.any_source(|path| project.is_in_packages(path), reads_backtraces),
            builds_examples: project.builds_examples().into(),
            stamp: Stamp::take(
                &project.output_folder,
                purpose == Purpose::FreshTests,
                drives && project.keeps_builds_apart(),
            ),
            checks_plainly: matches!(purpose, Purpose::Tests | Purpose::FreshTests),
            wrapper: if drives && project.keeps_builds_apart() { shim::DRIVER_RUSTC } else { shim::RUSTC },
            has_slow_constant: false.into(),
            unused_packages: benchmarks::packages_only_for(project, files),
        };
        dependencies::borrow(project, toolchain, &files.build_folder)?;
        let mut builder = Self { original: OnceLock::new(), sandbox_settings, events, copy };
        // A driver's errors are no fault of the project's. A cache such as sccache works only outside the sandbox.
        if purpose == Purpose::Drivers || toolchain.has_wrapper {
            builder.beside_runtime(|| builder.original().map(drop))?;
        }
        let runner = toolchain.runner.clone().map_or_else(|| builder.original()?.runner(), Ok)?;
        builder.copy.runner =
            runner.into_iter().map(|word| files.moved(project, word.as_ref()).map_or(word, Into::into)).collect();
        Ok(builder)
    }

    /// Does a job while the runtime compiles. What needs the runtime waits for it.
    fn beside_runtime<T: Send>(&self, job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let InstrumentedCopy { runtime, toolchain, .. } = &self.copy;
        let (done, compiled) = rayon::join(job, || runtime.compile(&toolchain.rustc, toolchain.target.as_deref()));
        compiled.and(done)
    }

    /// Fails with [`Broken`](invmine_source::Broken) if the project does not compile as it stands.
    pub fn original(&self) -> Result<&Original> {
        if let Some(original) = self.original.get() {
            return Ok(original);
        }
        self.events.send(Event::Phase(Phase::OriginalBuild));
        self.events.send(Event::BuildsOriginal);
        let original = Original::build(self.copy.project, self.sandbox_settings)?;
        self.copy.builds_examples.store(original.builds_examples, SeqCst);
        self.events.send(Event::Phase(Phase::InstrumentedBuild));
        Ok(self.original.get_or_init(|| original))
    }

    /// `None` if it cannot pay. With no mutants to run a test often, it can only if the caller `is_waited_for`.
    pub fn optimising_costs(&self, build: &Build, is_waited_for: bool) -> Option<OptimisingCosts> {
        let (mutants, plan) = (self.copy.program.mutants.len() as u64, &build.instrumentation.plan);
        let steps = plan.longest_build.as_secs().max(1) * STEPS_PER_SECOND / (mutants / MUTANTS_PER_HEAVY_RUN).max(1);
        let costs = OptimisingCosts {
            heavy_steps: steps.max(LIGHT_STEPS),
            own: plan.longest_build.max(TIME_PER_CRATE) * OPTIMISING_FACTOR,
            dependencies: TIME_PER_CRATE * build.unoptimised_dependencies as u32,
        };
        // It saves half the time of the runs at most, and may well take twice its estimate.
        let fits = time_left().is_none_or(|left| (costs.own + costs.dependencies) * 4 < left);
        ((mutants > 0 || is_waited_for) && fits && !plan.is_optimised && !build.is_optimised).then_some(costs)
    }

    /// The test binaries, from `plan` on.
    pub fn compile(&self, plan: Plan) -> Result<Compiled> {
        self.beside_runtime(|| Ok(self.settle(self.run_cargo(plan)?, &[], false)?.0))
    }

    /// Starts from `plan`, with `muted` left out of this build alone.
    pub fn build(&self, plan: Plan, muted: &[Unit], with_doctests: bool) -> Result<Build> {
        let compiled = self.run_cargo(Plan { muted: muted.iter().copied().collect(), ..plan })?;
        self.finish(self.settle(compiled, muted, with_doctests)?)
    }

    /// Likewise, from what was compiled last.
    pub fn complete(&self, compiled: Compiled, with_doctests: bool) -> Result<Build> {
        self.finish(self.settle(compiled, &[], with_doctests)?)
    }

    fn run_cargo(&self, mut plan: Plan) -> Result<Compiled> {
        self.copy.files.restore()?;
        let (map, started) = (self.copy.write(&plan, Variant::Switches)?, Instant::now());
        let (output, launches) = self.copy.tests(&plan, &[], None)?;
        plan.longest_build = plan.longest_build.max(started.elapsed());
        plan.shortest_build = plan.shortest_build.into_iter().chain([started.elapsed()]).min();
        plan.longest_whole_build = plan.longest_whole_build.max(plan.longest_build);
        self.events.send(Event::BuildEnded { elapsed: started.elapsed(), errors: map.faults(&output).len() });
        Ok(Compiled { plan, map, output, launches })
    }

    /// Steps down until all compiles.
    fn settle(&self, mut compiled: Compiled, muted: &[Unit], with_doctests: bool) -> Result<(Compiled, Doctests)> {
        let (program, mut blame) = (self.copy.program, Blame::default());
        loop {
            let is_ready = compiled.output.compiled && !blame.is_searching();
            let (docs, doctests) = match is_ready && with_doctests {
                true => self.doctests(&mut compiled)?,
                false => Default::default(),
            };
            let (last, mut plan) = (docs.as_ref().unwrap_or(&compiled.output), compiled.plan.clone());
            let faults = compiled.map.faults(last);
            plan.muted = muted.iter().copied().collect();
            let needed = HashSet::<Unit>::from_iter(blame::needed_const(&doctests.errors, program, &plan));
            if compiled.output.fails_plain_check() && self.original.get().is_none() {
                self.original()?;
            } else if self.may_be_own(&faults, &plan, last)? {
                // The plain build may have done what the sandbox does not allow, or shown that the examples are broken.
            } else if !faults.is_empty() || blame.is_searching() {
                let digested = blame.digest(&faults, program, &mut plan);
                ensure!(digested.is_ok(), Unlinkable { is_in_doctests: docs.is_some(), output: last.failure() });
            } else if !needed.is_empty() {
                needed.into_iter().for_each(|unit| plan.reduce(unit, Reduction::CalledInDoctestConstant));
            } else if let in_macros @ [_, ..] = &blame::in_mentioned_macros(&doctests.errors, program, &plan)[..] {
                let reason =
                    Reduction::DoesNotCompile(doctests.errors.trim().lines().next().unwrap_or_default().into());
                in_macros.iter().for_each(|&unit| plan.turn_off(program, unit, &reason));
            } else {
                return Ok((compiled, doctests));
            }
            plan.muted.extend(blame.muted());
            compiled = self.run_cargo(plan)?;
        }
    }

    /// Builds the project as it stands at the first errors that no text of ours explains. Tells whether those may now be gone.
    fn may_be_own(&self, faults: &[Fault], plan: &Plan, output: &CargoOutput) -> Result<bool> {
        let is_unexplained = faults.iter().all(|fault| !fault.is_placed(self.copy.program, plan));
        // That check does not link, and a linker's error has no place.
        let is_ours = output.passes_plain_check() && faults.iter().all(|fault| fault.primary.is_some());
        if faults.is_empty() || !is_unexplained || is_ours || self.original.get().is_some() {
            return Ok(false);
        }
        // It also builds any dependency that was wrongly taken to be for benchmarks alone.
        self.original()?;
        Ok(!self.copy.unused_packages.is_empty() || faults.iter().all(|fault| fault.primary.is_none()))
    }

    /// With rustdoc's output, unless they are kept from an earlier command.
    fn doctests(&self, compiled: &mut Compiled) -> Result<(Option<CargoOutput>, Doctests)> {
        let (folder, started) = (self.copy.project.output_folder.join(DOCTESTS_FOLDER), Instant::now());
        let (identity, usual) = (self.identity(&compiled.output), compiled.launches.values().min_by_key(|it| it.turn));
        let kept = usual.and_then(|usual| kept_doctests::load(&folder, &identity, usual));
        let (output, doctests) = match kept {
            Some(doctests) => (None, doctests),
            None => {
                let (output, mut doctests) = self.copy.doctests(&compiled.plan, None)?;
                (doctests.compiled, doctests.took) = (compiled.map.compiled_conditions(&output), started.elapsed());
                if let Some(usual) = usual.filter(|_| output.compiled && doctests.lost.is_empty()) {
                    kept_doctests::save(&folder, &identity, usual, &doctests)?;
                }
                (Some(output), doctests)
            }
        };
        let plan = &mut compiled.plan;
        plan.longest_whole_build = plan.longest_whole_build.max(plan.longest_build + doctests.took);
        Ok((output, doctests))
    }

    fn finish(&self, (Compiled { mut plan, map, output, launches }, doctests): (Compiled, Doctests)) -> Result<Build> {
        let (copy, program) = (&self.copy, self.copy.program);
        let mut compiled =
            HashSet::<ConditionId>::from_iter([map.compiled_conditions(&output), doctests.compiled].concat());
        plan.muted.clear();
        // What could not be asked about is judged.
        compiled.extend(program.conditions.indices().filter(|&id| !plan.is_on(program, Unit::Marker(id))));
        let written_plan = plan.clone();
        plan.rejected.extend(map.unviable(&output, copy.files));
        copy.has_slow_constant.store(output.has_slow_constant(), SeqCst);
        ensure!(output.end == End::Passed, "cargo could not hand over the test binaries:\n{}", output.failure());
        let is_seen = !compiled.is_empty() || program.conditions.is_empty() || output.artifacts.is_empty();
        ensure!(
            is_seen,
            "the compiler reported none of the project's code as built; does `cfg`, or a wrapper around rustc, hide it?"
        );
        copy.files.adopt_build()?;
        self.keep_stamp()?;
        let mut tests = binaries::identify(copy, &output.artifacts, launches)?;
        if let Some(own) = &copy.project.tests.nextest {
            nextest::choose(copy, &written_plan, own, &mut tests)?;
        }
        tests.extend(doctests.tests);
        let features_off = features::off(copy, &output, &compiled)?;
        let is_unoptimised_dependency =
            |it: &&Artifact| it.target.is_lib() && it.profile.opt_level == "0" && !inputs::is_local(&it.package_id);
        Ok(Build {
            instrumentation: Instrumentation { plan, compiled, features_off, run_in_build: copy.slot.reach(None) },
            written_plan,
            tests,
            lost_doctests: doctests.lost,
            is_optimised: output.artifacts.iter().all(|it| !it.profile.test || it.profile.opt_level != "0"),
            unoptimised_dependencies: output.artifacts.iter().filter(is_unoptimised_dependency).count(),
        })
    }

    /// Lets the next command use this build as it is, if none of the project's code has run inside it.
    pub fn keep_stamp(&self) -> Result<()> {
        let InstrumentedCopy { slot, stamp, .. } = &self.copy;
        let ran = slot.reach(None);
        if ran.blocks.is_empty() && ran.sites.is_empty() { stamp.keep() } else { Ok(()) }
    }

    /// Puts the last build's programs back, where a run of the original has put its own.
    pub fn relink(&self, plan: &Plan) -> Result<()> {
        self.copy.tests(plan, &["--no-run"], None)?;
        self.copy.files.restore().map(drop)
    }
}
