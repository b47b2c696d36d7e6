//! How much instrumentation each place still carries. It only ever steps down.

use crate::mutate::{Form, FunctionId, MutantId, Probe, Program, SiteId};
use invmine_codegen::probe::Level;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};

/// A piece of instrumentation that can step down on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Probe(FunctionId),
    /// The markers of a function's blocks.
    Blocks(FunctionId),
    Site(SiteId),
    /// The capture impl of a type.
    Type(usize),
    /// The removal of `const` from a function, without which nothing in it can be instrumented.
    Const(FunctionId),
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
    steps: HashMap<Unit, usize>,
    pub rejected: HashMap<MutantId, Rejection>,
    /// Why each function's probe last stepped down.
    pub reasons: BTreeMap<FunctionId, String>,
    /// Units that are left out while a search narrows a fault down.
    pub muted: HashSet<Unit>,
}

impl Plan {
    pub fn step_down(&mut self, unit: Unit, reason: &str) {
        *self.steps.entry(unit).or_default() += 1;
        if let Unit::Probe(function) | Unit::Const(function) = unit {
            self.reasons.insert(function, reason.to_owned());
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
            Unit::Blocks(function) => self.can_instrument(program, function) && self.steps(unit) == 0,
            Unit::Site(site) => self.form(program, site).is_some(),
            Unit::Type(_) => self.steps(unit) == 0,
            Unit::Const(function) => {
                program.functions[function].const_keyword.is_some() && self.can_instrument(program, function)
            }
        }
    }

    pub fn probe<'p>(&self, program: &'p Program, function: FunctionId) -> Option<&'p Probe> {
        let probe = program.functions[function].probes.get(self.steps(Unit::Probe(function)))?;
        (probe.level > Level::None && self.can_instrument(program, function)).then_some(probe)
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

    /// The site and the alternative that turn a mutant on.
    pub fn switch(&self, program: &Program, mutant: MutantId) -> Option<(SiteId, usize)> {
        let site = program.mutants[mutant].site.filter(|&site| self.form(program, site).is_some())?;
        let position = program.sites[site].mutants.iter().position(|&other| other == mutant)?;
        (!self.rejected.contains_key(&mutant)).then_some((site, position + 1))
    }

    /// Every unit that is on, probes first.
    pub fn units(&self, program: &Program) -> Vec<Unit> {
        let of_functions = |unit: fn(FunctionId) -> Unit| (0..program.functions.len()).map(unit);
        let all = of_functions(Unit::Probe)
            .chain((0..program.types.len()).map(Unit::Type))
            .chain((0..program.sites.len()).map(Unit::Site))
            .chain(of_functions(Unit::Blocks))
            .chain(of_functions(Unit::Const));
        all.filter(|&unit| self.is_on(program, unit)).collect()
    }
}

impl Unit {
    pub fn function(self, program: &Program) -> Option<FunctionId> {
        match self {
            Self::Probe(function) | Self::Blocks(function) | Self::Const(function) => Some(function),
            Self::Site(site) => program.sites[site].function,
            Self::Type(_) => None,
        }
    }
}
