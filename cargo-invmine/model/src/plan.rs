//! How much instrumentation each place still carries. It is only ever reduced.

use super::{ConditionId, Form, FunctionId, MutantId, Probe, Program, Reach, SiteId, TestName, TypeId};
use super::{ConstCallId, InitialiserId};
use invmine_codegen::probe::Level;
use invmine_runtime::Operator;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

/// A piece of instrumentation that can be reduced on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Probe(FunctionId),
    /// What describes a function's calls, for a comparison.
    Description(FunctionId),
    /// The markers of a function's blocks.
    Blocks(FunctionId),
    Site(SiteId),
    /// The capture impl of a type.
    Type(TypeId),
    /// The removal of `const` from a function, without which nothing in it can be instrumented.
    Const(FunctionId),
    /// The plain copy of a `const fn`, which lets that be removed though a constant calls it.
    ConstCopy(FunctionId),
    /// Sending such calls to a const copy.
    ConstCall(ConstCallId),
    /// Doing so in a constant, and evaluating it once more at run time.
    Initialiser(InitialiserId),
    /// What asks the compiler, from inside an item in a macro, whether that is built.
    Marker(ConditionId),
    /// Unreachable copies of a function's body, which tell whether its types can be inferred with a mutant.
    Inference(FunctionId),
}

/// Why a mutant is not behind a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rejection {
    Unviable,
    /// Only a build of its own can tell.
    Unswitchable,
}

#[derive(Clone, Default)]
pub struct Plan {
    /// How many steps each unit has taken.
    pub steps: HashMap<Unit, usize>,
    pub rejected: HashMap<MutantId, Rejection>,
    /// Why each function's probe was last reduced.
    pub reasons: BTreeMap<FunctionId, Reduction>,
    /// Units that are left out while a search narrows a fault down.
    pub muted: HashSet<Unit>,
    pub is_optimised: bool,
    pub optimises_dependencies: bool,
    /// Fast paths do not work in a driver, which moves its switch while it runs, and do not pay for one mutant.
    pub forgoes_fast_paths: bool,
    /// The longest that cargo has taken over the test binaries, and over those with the doctests.
    pub longest_build: Duration,
    pub longest_whole_build: Duration,
    /// About what a mutant's own build will take: the least that any has.
    pub shortest_build: Option<Duration>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Reduction {
    CalledInConstant,
    CalledInDoctestConstant,
    /// With the compiler's message.
    DoesNotCompile(String),
    FailsTest(TestName),
}

/// What turns a mutant on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    pub site: SiteId,
    /// From 1, since 0 is the original.
    pub alternative: usize,
    /// The operator that it swaps in, if the site watches its operands.
    pub swap: Option<Operator>,
}

/// What a finished build holds.
#[derive(Clone, Default)]
pub struct Instrumentation {
    pub plan: Plan,
    /// The conditions that `cfg` keeps.
    pub compiled: HashSet<ConditionId>,
    /// For some of the others, the features that would bring them in.
    pub features_off: HashMap<ConditionId, Vec<String>>,
    /// The code that ran inside the build, in macros and build scripts.
    pub run_in_build: Reach,
}

impl Instrumentation {
    /// `None` if the mutant needs a build of its own. A switch does nothing inside the build.
    pub fn switch(&self, program: &Program, mutant: MutantId) -> Option<Switch> {
        self.first_try(program, mutant).filter(|_| program.mutants[mutant].has_switch())
    }

    /// Likewise, or a copy of a function's body. That is good only for a kill, since it holds no probes.
    pub fn first_try(&self, program: &Program, mutant: MutantId) -> Option<Switch> {
        self.plan.first_try(program, mutant).filter(|switch| !self.run_in_build.sites.contains_key(&switch.site))
    }
}

impl Plan {
    pub fn reduce(&mut self, unit: Unit, reason: Reduction) {
        *self.steps.entry(unit).or_default() += 1;
        if let Unit::Probe(function) | Unit::Const(function) = unit {
            self.reasons.insert(function, reason);
        }
    }

    pub fn turn_off(&mut self, program: &Program, unit: Unit, reason: &Reduction) {
        while self.is_on(program, unit) {
            self.reduce(unit, reason.clone());
        }
    }

    pub fn steps(&self, unit: Unit) -> usize {
        if self.muted.contains(&unit) { usize::MAX } else { self.steps.get(&unit).copied().unwrap_or(0) }
    }

    fn can_instrument(&self, program: &Program, function: FunctionId) -> bool {
        program.files[program.functions[function].file].runtime.is_some() && self.steps(Unit::Const(function)) == 0
    }

    pub fn is_on(&self, program: &Program, unit: Unit) -> bool {
        match unit {
            Unit::Probe(function) => self.probe(program, function).is_some(),
            Unit::Description(function) => self.description(program, function).is_some(),
            Unit::Blocks(function) => self.can_instrument(program, function) && self.steps(unit) == 0,
            Unit::Site(site) => self.form(program, site).is_some(),
            Unit::Inference(function) => {
                self.can_instrument(program, function) && self.steps(unit) < 2 && !program.functions[function].is_rule()
            }
            Unit::Type(_) | Unit::ConstCall(_) | Unit::Initialiser(_) | Unit::Marker(_) => self.steps(unit) == 0,
            Unit::ConstCopy(function) => program.functions[function].const_copy.is_some() && self.steps(unit) == 0,
            Unit::Const(function) => {
                !program.functions[function].const_marks.is_empty() && self.can_instrument(program, function)
            }
        }
    }

    pub fn probe<'p>(&self, program: &'p Program, function: FunctionId) -> Option<&'p Probe> {
        let probe = program.functions[function].probes.get(self.steps(Unit::Probe(function)))?;
        (probe.level != Level::None && self.can_instrument(program, function)).then_some(probe)
    }

    pub fn description<'p>(&self, program: &'p Program, function: FunctionId) -> Option<&'p (String, String)> {
        let is_wanted = program.described.contains_key(&function) && self.can_instrument(program, function);
        program.functions[function].descriptions.get(self.steps(Unit::Description(function))).filter(|_| is_wanted)
    }

    /// How a site's switch is written now, if it still has one.
    pub fn form(&self, program: &Program, id: SiteId) -> Option<Form> {
        let site = &program.sites[id];
        let possible = program.files[site.file].runtime.is_some()
            && site.function.is_none_or(|function| self.can_instrument(program, function))
            && site.mutants.iter().any(|mutant| !self.rejected.contains_key(mutant));
        match (self.steps(Unit::Site(id)), &site.form) {
            (0, form) if possible => Some(form.clone()),
            (1, Form::Operands { .. }) if possible => Some(Form::Copies { scalar: true }),
            _ => None,
        }
    }

    pub fn switch(&self, program: &Program, mutant: MutantId) -> Option<Switch> {
        self.first_try(program, mutant).filter(|_| program.mutants[mutant].has_switch())
    }

    fn first_try(&self, program: &Program, mutant: MutantId) -> Option<Switch> {
        let site = program.mutants[mutant].site.filter(|_| !self.rejected.contains_key(&mutant))?;
        let is_swap = matches!(self.form(program, site)?, Form::Operands { .. });
        let alternative = program.sites[site].mutants.iter().position(|&other| other == mutant)? + 1;
        Some(Switch { site, alternative, swap: Operator::of(&program.mutants[mutant].to).filter(|_| is_swap) })
    }

    /// Every unit that is on, probes first.
    pub fn units(&self, program: &Program) -> Vec<Unit> {
        let of_functions = |unit: fn(FunctionId) -> Unit| program.functions.indices().map(unit);
        let mut all = Vec::from_iter(of_functions(Unit::Description).chain(of_functions(Unit::Probe)));
        all.extend(program.types.indices().map(Unit::Type).chain(program.sites.indices().map(Unit::Site)));
        all.extend(of_functions(Unit::Blocks).chain(of_functions(Unit::Const)));
        all.extend(of_functions(Unit::ConstCopy).chain(program.initialisers.indices().map(Unit::Initialiser)));
        all.extend(program.const_calls.indices().map(Unit::ConstCall).chain(of_functions(Unit::Inference)));
        all.extend(
            program.conditions.indices().filter(|&id| program.conditions[id].inside.is_some()).map(Unit::Marker),
        );
        all.into_iter().filter(|&unit| self.is_on(program, unit)).collect()
    }
}

impl Unit {
    pub fn function(self, program: &Program) -> Option<FunctionId> {
        match self {
            Self::Probe(function) | Self::Blocks(function) | Self::Const(function) | Self::ConstCopy(function) => {
                Some(function)
            }
            Self::Description(function) | Self::Inference(function) => Some(function),
            Self::Site(site) => program.sites[site].function,
            Self::Type(_) | Self::ConstCall(_) | Self::Initialiser(_) | Self::Marker(_) => None,
        }
    }

    /// Whether no test runs what it adds.
    pub fn never_runs(self) -> bool {
        matches!(
            self,
            Self::ConstCopy(_) | Self::ConstCall(_) | Self::Initialiser(_) | Self::Marker(_) | Self::Inference(_)
        )
    }
}
