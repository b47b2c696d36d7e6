//! Builds the instrumented copy, and steps down whatever does not compile.

use super::blame::{self, Blame};
use super::{
    Fence, Original, Test, Toolchain, binaries, instrumented::InstrumentedCopy, render::Variant, runtime::Runtime,
};
use crate::model::{End, Event, Events, Instrumentation, LeftOut, Plan, Program, Rejection, StepDown, Unit};
use crate::source::{Project, WorkingCopy};
use crate::store::SlotFile;
use anyhow::{Result, ensure};
use cargo_metadata::TargetKind;
use std::{collections::HashSet, sync::Mutex, time::Instant};

/// About what unoptimised, instrumented code manages.
pub(super) const STEPS_PER_SECOND: u64 = 10_000_000;
/// Heavy tests run last, so only about one mutant in this many gets to one.
const MUTANTS_PER_HEAVY_RUN: u64 = 50;
/// Up to here, starting the process is much of what a test costs.
const LIGHT_STEPS: u64 = 500_000;

pub struct Builder<'a> {
    pub original: Original<'a>,
    pub(super) copy: InstrumentedCopy<'a>,
}

/// Its commands hold until the builder's next build, which replaces the binaries.
pub struct Build {
    pub instrumentation: Instrumentation,
    /// Each whole test binary, and each doctest.
    pub tests: Vec<Test>,
    /// Doctests that do not compile.
    pub lost_doctests: Vec<LeftOut>,
}

/// The errors remain with all instrumentation left out.
#[derive(Debug, thiserror::Error)]
#[error("the project builds, but not with invmine's runtime linked in; please report this\n\n{output}")]
pub struct Unlinkable {
    pub is_in_doctests: bool,
    output: String,
}

impl<'a> Builder<'a> {
    /// Builds the project as it stands, and meanwhile the runtime.
    pub fn new(
        project: &'a Project,
        program: &'a Program,
        toolchain: &'a Toolchain,
        files: &'a WorkingCopy,
        fence: &'a Fence,
    ) -> Result<Self> {
        let runtime =
            Runtime::unpack(&project.output_folder, &toolchain.version, project.has_target(TargetKind::DyLib))?;
        let compile = || runtime.compile(&toolchain.rustc, toolchain.target.as_deref());
        let (original, compiled) = rayon::join(|| Original::build(project, fence), compile);
        let (original, _) = (original?, compiled?);
        let reads_backtraces = |text: &str| text.contains("Backtrace::") || text.contains("backtrace::");
        let runner = toolchain.runner.clone().map_or_else(|| original.runner(), Ok)?;
        let copy = InstrumentedCopy {
            project,
            program,
            toolchain,
            files,
            runtime,
            runner: runner
                .into_iter()
                .map(|word| files.moved(project, word.as_ref()).map_or(word, Into::into))
                .collect(),
            sandbox: fence.around(project, files),
            grants: Mutex::default(),
            slot: SlotFile::create(project, program, "build")?.observing(),
            keeps_debug_information: files.any_source(|path| project.is_in_packages(path), reads_backtraces),
            builds_examples: original.builds_examples,
            stamp: fastrand::u64(..),
        };
        Ok(Self { original, copy })
    }

    /// The steps past which one test makes optimising pay. Only mutants run it often enough for that.
    pub fn heavy_steps(&self, plan: &Plan) -> Option<u64> {
        let mutants = self.copy.program.mutants.len() as u64;
        let steps = plan.longest_build.as_secs().max(1) * STEPS_PER_SECOND / (mutants / MUTANTS_PER_HEAVY_RUN).max(1);
        (mutants > 0 && !plan.is_optimised && !self.original.is_optimised).then_some(steps.max(LIGHT_STEPS))
    }

    /// Starts from `plan`, with `muted` left out of this build alone.
    pub fn build(&self, mut plan: Plan, muted: &[Unit], with_doctests: bool, events: &dyn Events) -> Result<Build> {
        let (copy, program, mut blame) = (&self.copy, self.copy.program, Blame::default());
        loop {
            plan.muted = muted.iter().copied().chain(blame.muted()).collect();
            copy.files.restore()?;
            let (map, started) = (copy.write(&plan, Variant::Switches)?, Instant::now());
            let (output, launches) = copy.tests(&plan, &[], None)?;
            plan.longest_build = plan.longest_build.max(started.elapsed());
            let is_ready = output.compiled && !blame.is_searching();
            let docs = (is_ready && with_doctests).then(|| copy.doctests(&plan, None)).transpose()?;
            plan.longest_whole_build = plan.longest_whole_build.max(started.elapsed());

            let last = docs.as_ref().map_or(&output, |(output, _)| output);
            let faults = map.faults(last);
            events.send(Event::BuildEnded { elapsed: started.elapsed(), errors: faults.len() });
            plan.muted = muted.iter().copied().collect();
            if !faults.is_empty() || blame.is_searching() {
                let digested = blame.digest(&faults, program, &mut plan);
                ensure!(digested.is_ok(), Unlinkable { is_in_doctests: docs.is_some(), output: last.failure() });
                continue;
            }
            let compiled =
                HashSet::from_iter([&output, last].into_iter().flat_map(|output| map.compiled_conditions(output)));
            let doctests = docs.map(|(_, doctests)| doctests).unwrap_or_default();
            let needed = HashSet::<Unit>::from_iter(blame::needed_const(&doctests.errors, program, &plan));
            for &unit in &needed {
                plan.step_down(unit, StepDown::CalledInDoctestConstant);
            }
            if !needed.is_empty() {
                continue;
            }

            let refused = output.certain_panics(copy.files).into_iter().filter_map(|lint| map.mutant_at(lint));
            plan.rejected.extend(refused.map(|(mutant, _)| (mutant, Rejection::Unviable)));
            plan.muted.clear();
            ensure!(output.end == End::Passed, "cargo could not hand over the test binaries:\n{}", output.failure());
            let is_seen = !compiled.is_empty() || program.conditions.is_empty() || output.artifacts.is_empty();
            ensure!(
                is_seen,
                "the compiler reported none of the project's code as built; does `cfg`, or a wrapper around rustc, hide it?"
            );
            copy.files.adopt_build()?;
            let mut tests = binaries::identify(copy, &output.artifacts, launches)?;
            tests.extend(doctests.tests);
            let instrumentation = Instrumentation { plan, compiled, run_in_build: copy.slot.reach(None) };
            return Ok(Build { instrumentation, tests, lost_doctests: doctests.lost });
        }
    }

    /// Puts the last build's programs back, where a run of the original has put its own.
    pub fn relink(&self, plan: &Plan) -> Result<()> {
        self.copy.tests(plan, &["--no-run"], None)?;
        self.copy.files.restore().map(drop)
    }
}
