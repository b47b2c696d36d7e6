//! Builds that hold mutants as plain edits. They replace the binaries that hold the switches.

use super::builder::{OPTIMISING_FACTOR, STEPS_PER_SECOND};
use super::{Builder, CargoOutput, Test, instrumented::InstrumentedCopy};
use super::{constant_values, render::Variant};
use anyhow::{Result, ensure};
use invmine_model::{ConstantKind, MutantId, Plan, Refusal, Unit};
use invmine_system::Limits;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A mutant in a macro or a constant can hang the compiler. Past these, a build is running away.
const COMPILER_MEMORY: u64 = 12 << 30;
const TIME_FACTOR: u32 = 5;
const TIME_MARGIN: Duration = Duration::from_secs(20);
/// A test that would take longer than this is worth optimising for, however slow the first build was.
const UNOPTIMISED_SECONDS: u64 = 5;
/// Evaluating constants takes up to this many builds, and so pays only for more mutants than this.
const EVALUATIONS: usize = 3;

pub struct Rebuilder<'a> {
    copy: &'a InstrumentedCopy<'a>,
    plan: Plan,
    /// That of the build in which the tests were timed.
    baseline: &'a Plan,
    limits: Limits,
}

pub enum Rebuilt<T> {
    Built(T),
    Failed,
    RanOut,
    /// It failed once the sandbox had refused it this.
    Refused(Refusal),
}

/// What a mutant makes of a constant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ConstantValue {
    Unviable,
    Same,
    /// Equal for two mutants of one constant exactly if their values are.
    Other(String),
}

impl<'a> Rebuilder<'a> {
    pub fn new(builder: &'a Builder, baseline: &'a Plan, heaviest_test_steps: u64) -> Self {
        // For one mutant, optimising pays only if a test would take longer than the build.
        let seconds = baseline.longest_build.as_secs().clamp(1, UNOPTIMISED_SECONDS);
        let is_optimised = baseline.is_optimised && heaviest_test_steps > STEPS_PER_SECOND * seconds;
        let plan = Plan { is_optimised, forgoes_fast_paths: true, ..baseline.clone() };
        let time = Some(plan.longest_whole_build * TIME_FACTOR + TIME_MARGIN);
        Self { copy: &builder.copy, plan, baseline, limits: Limits { time, memory: Some(COMPILER_MEMORY) } }
    }

    /// From now on, optimises as the build did in which the tests were timed. `false` if it does so already.
    pub fn match_baseline(&mut self) -> bool {
        std::mem::replace(&mut self.plan.is_optimised, self.baseline.is_optimised) != self.baseline.is_optimised
    }

    pub fn is_optimised(&self) -> bool {
        self.plan.is_optimised
    }

    /// The test binaries keep their commands.
    pub fn build(&self, mutants: &[MutantId]) -> Result<Rebuilt<()>> {
        let output = self.build_variant(Variant::Edited(mutants))?;
        output.check_explained(self.copy.project)?;
        Ok(rebuilt(&output, output.certain_panics(self.copy.files).is_empty(), ()))
    }

    /// With no instrumentation but the switches of these mutants, or else the one as a plain edit.
    /// `heaviest_steps` are those of the heaviest test that runs any of them.
    pub fn build_bare(&mut self, mutants: &[MutantId], has_switches: bool, heaviest_steps: u64) -> Result<bool> {
        let program = self.copy.program;
        let is_wanted = |site| mutants.iter().any(|&id| program.mutants[id].site == Some(site));
        let is_muted = |unit: &Unit| match *unit {
            Unit::Site(site) => !is_wanted(site),
            Unit::Inference(_) => true,
            unit => matches!(unit, Unit::Probe(_) | Unit::Description(_) | Unit::Blocks(_) | Unit::Type(_)),
        };
        self.plan.muted = self.baseline.units(program).into_iter().filter(is_muted).collect();
        // Optimised, each of them needs a second less to show that it hangs.
        let pays = Duration::from_secs(mutants.len() as u64) > self.baseline.longest_build * OPTIMISING_FACTOR;
        // A heavy test's time holds only for code as quick as that which it was measured on.
        let is_needed = self.baseline.is_optimised && heaviest_steps > STEPS_PER_SECOND;
        self.plan.is_optimised = is_needed || pays;
        Ok(self.build_variant(if has_switches { Variant::Switches } else { Variant::Edited(mutants) })?.compiled)
    }

    /// Takes the last mutant out again.
    pub fn build_control(&self) -> Result<()> {
        let output = self.build_variant(Variant::Values(&[]))?;
        ensure!(output.compiled, "the project built at first, and now does not; run again\n{}", output.failure());
        Ok(())
    }

    fn build_variant(&self, variant: Variant) -> Result<CargoOutput> {
        self.copy.files.restore()?;
        self.copy.write(&self.plan, variant)?;
        let (output, _) = self.copy.tests(&self.plan, &["--no-run"], Some(self.limits))?;
        if output.compiled {
            self.copy.files.adopt_build()?
        }
        Ok(output)
    }

    /// Those of the last build. `lost` do not compile even with no mutant.
    pub fn doctests(&self, lost: usize) -> Result<Rebuilt<Vec<Test>>> {
        let (output, doctests) = self.copy.doctests(&self.plan, Some(self.limits))?;
        self.copy.files.restore()?;
        let is_whole = doctests.lost.len() <= lost;
        let is_explained = is_whole
            || output.end.ran_out()
            || output.effects.refused.is_some()
            || doctests.errors.contains("error")
            || output.errors().next().is_some();
        ensure!(is_explained, "a doctest's build failed with no error in its code; run again\n{}", doctests.errors);
        Ok(rebuilt(&output, is_whole, doctests.tests))
    }

    /// Has the compiler evaluate all mutants of constants at once, so that only one build is needed
    /// for each value. Leaves out a mutant whose value is not known, or depends on `cfg(test)`.
    pub fn constant_values(&self, mutants: &[MutantId]) -> Result<BTreeMap<MutantId, ConstantValue>> {
        let (program, mut open, mut values) = (self.copy.program, mutants.to_vec(), BTreeMap::new());
        let kind = |id: MutantId| program.mutants[id].constant.map(|constant| &program.constants[constant].kind);
        open.retain(|&id| kind(id).is_some());
        open.sort();
        for _ in 0..EVALUATIONS {
            if open.len() <= EVALUATIONS {
                break;
            }
            let map = self.copy.write(&self.plan, Variant::Values(&open))?;
            let (output, _) = self.copy.tests(&self.plan, &["--no-run"], Some(self.limits))?;
            let (mut shown, before) = (BTreeMap::<MutantId, BTreeSet<&str>>::new(), open.len());
            for diagnostic in &output.diagnostics {
                let Some((id, span)) = map.mutant_at(diagnostic) else { continue };
                shown.entry(id).or_default().extend(span.label.as_deref().and_then(constant_values::shown_difference));
                if output.errors().any(|error| error == diagnostic) {
                    open.retain(|&other| other != id);
                    let fails = diagnostic.code.as_ref().is_some_and(|code| constant_values::refuses(&code.code));
                    values.extend(fails.then_some((id, ConstantValue::Unviable)));
                }
            }
            // Only a whole build has seen every configuration.
            for (id, differences) in shown.into_iter().filter(|_| output.compiled) {
                values.extend(match Vec::from_iter(differences)[..] {
                    ["0_u128"] => Some((id, ConstantValue::Same)),
                    [other] => Some((id, ConstantValue::Other(other.to_owned()))),
                    _ => None,
                });
            }
            if open.len() == before {
                break;
            }
            // Only an error tells anything of a discriminant.
            open.retain(|&id| matches!(kind(id), Some(ConstantKind::Scalar { .. })));
        }
        Ok(values)
    }
}

fn rebuilt<T>(output: &CargoOutput, is_sound: bool, built: T) -> Rebuilt<T> {
    match output.compiled && is_sound {
        false if let Some(refusal) = &output.effects.refused => Rebuilt::Refused(refusal.clone()),
        _ if output.end.ran_out() => Rebuilt::RanOut,
        true => Rebuilt::Built(built),
        false => Rebuilt::Failed,
    }
}
