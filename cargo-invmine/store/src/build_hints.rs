//! What it took several builds to find out, so that the next command needs only one.

use anyhow::Result;
use index_vec::IndexVec;
use invmine_model::{FunctionId, MutantId, MutantKey, Plan, Program, Reduction, Rejection, Unit};
use invmine_source::Outline;
use invmine_system::write_atomically;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

#[derive(Default, Serialize, Deserialize)]
pub struct BuildHints {
    /// The fewest mutants for which optimising was found to pay.
    optimised_for: Option<usize>,
    /// Likewise with the dependencies.
    all_optimised_for: Option<usize>,
    /// A hash of the facts under which they were found.
    facts: String,
    /// By the function's key.
    functions: HashMap<String, Hint>,
    /// The [`loose_units`] that were reduced.
    others: BTreeSet<String>,
}

/// What did not compile in one function.
#[derive(Default, Serialize, Deserialize)]
struct Hint {
    /// Hashes of its own source, and of that with all that it names.
    own_code: String,
    code: String,
    /// The reductions of each of its [`units`].
    steps: [usize; 5],
    reason: Option<Reduction>,
    /// The reductions of each site, by its first mutant.
    sites: HashMap<MutantKey, usize>,
    rejected: HashMap<MutantKey, Rejection>,
}

fn units(function: FunctionId) -> [Unit; 5] {
    [Unit::Probe, Unit::Blocks, Unit::Const, Unit::ConstCopy, Unit::Inference].map(|unit| unit(function))
}

/// Those in no function, each with a name that outlives edits. Stepping one down needlessly only costs time.
fn loose_units(program: &Program) -> impl Iterator<Item = (Unit, String)> {
    let initialisers = program.initialisers.iter_enumerated().map(|(id, it)| {
        let source = program.source(it.file);
        (Unit::Initialiser(id), format!("{} {}", source.name, invmine_model::text_hash(&source.text[it.value.clone()])))
    });
    initialisers.chain(program.const_calls.iter_enumerated().map(|(id, it)| (Unit::ConstCall(id), it.spelling.clone())))
}

fn is_enough(program: &Program, mutants: Option<usize>) -> bool {
    mutants.is_some_and(|mutants| program.mutants.len() * 2 >= mutants)
}

impl BuildHints {
    /// A file that is missing or damaged only means more work.
    pub fn load(path: &Path) -> Self {
        std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    /// Adds what a plan shows. What is known of mutants that it does not hold stays.
    pub fn save(mut self, path: &Path, plan: &Plan, program: &Program, outline: &Outline, facts: &str) -> Result<()> {
        let (keys, mut functions) = (program.function_keys(), IndexVec::<FunctionId, Hint>::new());
        for (id, code) in outline.functions.iter_enumerated() {
            let known = self.functions.remove(&keys[id]).filter(|hint| hint.code == *code && self.facts == facts);
            let (steps, reason) = (units(id).map(|unit| plan.steps(unit)), plan.reasons.get(&id).cloned());
            functions.push(Hint { code: code.clone(), steps, reason, ..known.unwrap_or_default() });
        }
        let key = |mutant: MutantId| program.mutants[mutant].key.clone();
        for (id, site) in program.sites.iter_enumerated() {
            let Some(hint) = site.function.map(|function| &mut functions[function]) else { continue };
            let steps = plan.steps(Unit::Site(id));
            hint.sites.extend((steps > 0).then(|| (key(site.mutants[0]), steps)));
            hint.rejected.extend(site.mutants.iter().filter_map(|&it| Some((key(it), *plan.rejected.get(&it)?))));
        }
        let tells = |(_, hint): &(_, Hint)| hint.steps != [0; 5] || !hint.sites.is_empty() || !hint.rejected.is_empty();
        let functions = functions.into_iter_enumerated().filter(tells);
        let functions =
            functions.map(|(id, hint)| (keys[id].clone(), Hint { own_code: program.code_hash(id), ..hint }));
        let fewest =
            |is_on: bool, known| (is_on && !is_enough(program, known)).then_some(program.mutants.len()).or(known);
        let others = loose_units(program).filter(|(unit, _)| plan.steps(*unit) > 0).map(|(_, name)| name).collect();
        let optimised_for = fewest(plan.is_optimised, self.optimised_for);
        let all_optimised_for = fewest(plan.optimises_dependencies, self.all_optimised_for);
        let hints =
            Self { optimised_for, all_optimised_for, facts: facts.into(), functions: functions.collect(), others };
        write_atomically(path, &serde_json::to_vec(&hints)?)
    }

    /// The plan to build first. Only a build tells what each function rests on, and so which hints [hold](Self::proved).
    pub fn likely(&self, program: &Program) -> Plan {
        self.plan(program, |id, hint| hint.own_code == program.code_hash(id))
    }

    /// It holds only what is known of the functions that have not changed.
    pub fn proved(&self, program: &Program, outline: &Outline, facts: &str) -> Plan {
        self.plan(program, |id, hint| hint.code == outline.functions[id] && self.facts == facts)
    }

    fn plan(&self, program: &Program, holds: impl Fn(FunctionId, &Hint) -> bool) -> Plan {
        let [is_optimised, optimises_dependencies] =
            [self.optimised_for, self.all_optimised_for].map(|mutants| is_enough(program, mutants));
        let mut plan = Plan { is_optimised, optimises_dependencies, ..Plan::default() };
        let keys = program.function_keys();
        let hints = keys.iter_enumerated().map(|(id, key)| self.functions.get(key).filter(|hint| holds(id, hint)));
        let hints = IndexVec::<FunctionId, _>::from_iter(hints);
        for (id, hint) in hints.iter_enumerated().filter_map(|(id, hint)| Some((id, (*hint)?))) {
            plan.steps.extend(units(id).into_iter().zip(hint.steps).filter(|(_, steps)| *steps > 0));
            plan.reasons.extend(hint.reason.clone().map(|reason| (id, reason)));
        }
        let key = |mutant: MutantId| &program.mutants[mutant].key;
        for (id, site) in program.sites.iter_enumerated() {
            let Some(hint) = site.function.and_then(|function| hints[function]) else { continue };
            plan.steps.extend(hint.sites.get(key(site.mutants[0])).map(|&steps| (Unit::Site(id), steps)));
            plan.rejected.extend(site.mutants.iter().filter_map(|&it| Some((it, *hint.rejected.get(key(it))?))));
        }
        plan.steps
            .extend(loose_units(program).filter(|(_, name)| self.others.contains(name)).map(|(unit, _)| (unit, 1)));
        plan
    }
}
