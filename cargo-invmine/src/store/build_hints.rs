//! What it took several builds to find out, so that the next run needs only one.

use crate::model::{FunctionId, MutantId, MutantKey, Plan, Program, Rejection, StepDown, Unit};
use crate::source::Outline;
use index_vec::IndexVec;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct BuildHints {
    is_optimised: bool,
    /// A hash of the facts under which they were found.
    facts: String,
    /// By the function's key.
    functions: HashMap<String, Hint>,
}

/// What did not compile in one function.
#[derive(Default, Serialize, Deserialize)]
struct Hint {
    code: String,
    /// The steps down of each of its [`units`].
    steps: [usize; 3],
    reason: Option<StepDown>,
    /// The steps down of each site, by its first mutant.
    sites: HashMap<MutantKey, usize>,
    rejected: HashMap<MutantKey, Rejection>,
}

fn units(function: FunctionId) -> [Unit; 3] {
    [Unit::Probe(function), Unit::Blocks(function), Unit::Const(function)]
}

impl BuildHints {
    pub fn of(plan: &Plan, program: &Program, outline: &Outline, facts: String) -> Self {
        let mut functions = IndexVec::<FunctionId, Hint>::new();
        for (id, code) in outline.functions.iter_enumerated() {
            let (steps, reason) = (units(id).map(|unit| plan.steps(unit)), plan.reasons.get(&id).cloned());
            functions.push(Hint { code: code.clone(), steps, reason, ..Hint::default() });
        }
        let key = |mutant: MutantId| program.mutants[mutant].key.clone();
        for (id, site) in program.sites.iter_enumerated() {
            let Some(hint) = site.function.map(|function| &mut functions[function]) else { continue };
            let steps = plan.steps(Unit::Site(id));
            hint.sites.extend((steps > 0).then(|| (key(site.mutants[0]), steps)));
            hint.rejected.extend(site.mutants.iter().filter_map(|&it| Some((key(it), *plan.rejected.get(&it)?))));
        }
        Self {
            is_optimised: plan.is_optimised,
            facts,
            functions: program.function_keys().into_iter().zip(functions).collect(),
        }
    }

    /// It holds only what is known of the functions that have not changed.
    pub fn plan(&self, program: &Program, outline: &Outline, facts: String) -> Plan {
        let mut plan = Plan { is_optimised: self.is_optimised, ..Plan::default() };
        let keys = program.function_keys();
        let hint = |id: FunctionId| {
            self.functions.get(&keys[id]).filter(|hint| hint.code == outline.functions[id] && self.facts == facts)
        };
        for (id, hint) in program.functions.indices().filter_map(|id| Some((id, hint(id)?))) {
            plan.steps.extend(units(id).into_iter().zip(hint.steps));
            plan.reasons.extend(hint.reason.clone().map(|reason| (id, reason)));
        }
        let key = |mutant: MutantId| &program.mutants[mutant].key;
        for (id, site) in program.sites.iter_enumerated() {
            let Some(hint) = site.function.and_then(hint) else { continue };
            plan.steps.extend(hint.sites.get(key(site.mutants[0])).map(|&steps| (Unit::Site(id), steps)));
            plan.rejected.extend(site.mutants.iter().filter_map(|&it| Some((it, *hint.rejected.get(key(it))?))));
        }
        plan
    }
}
