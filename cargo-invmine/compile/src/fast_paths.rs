//! How optimised code calls the runtime, so that a function with nothing to switch or record runs nearly as it stands.

use super::splice::contains;
use invmine_codegen::probe::WATCH;
use invmine_model::{FunctionId, Numbering, Plan, Probe, Program, SiteId};
use std::collections::{BTreeSet, HashMap};

/// With fewer mutants, a gate would lose more in its build than it gains in its runs.
const LARGE_CHANGE: usize = 100;

pub fn pay(program: &Program, plan: &Plan) -> bool {
    let is_gate = program.is_for_change || program.mutants.is_empty();
    plan.is_optimised && !plan.forgoes_fast_paths && (!is_gate || program.mutants.len() >= LARGE_CHANGE)
}

pub struct FastPaths<'a> {
    program: &'a Program,
    numbering: &'a Numbering,
    is_on: bool,
    /// For each function with a split probe, the sites that can ask its variable.
    own_sites: HashMap<FunctionId, BTreeSet<SiteId>>,
}

impl<'a> FastPaths<'a> {
    pub fn of(program: &'a Program, plan: &Plan, numbering: &'a Numbering) -> Self {
        let is_on = pay(program, plan);
        let is_split = |id: &FunctionId| is_on && plan.probe(program, *id).is_some_and(|it| it.split_open.is_some());
        let split = program.functions.indices().filter(is_split);
        let mut own_sites = HashMap::from_iter(split.map(|id| (id, BTreeSet::new())));
        for (id, site) in program.sites.iter_enumerated() {
            let Some((function, own)) = site.function.and_then(|it| Some((it, own_sites.get_mut(&it)?))) else {
                continue;
            };
            let is_enclosed = program.functions[function].enclosures.iter().any(|it| contains(it, &site.range));
            own.extend((!is_enclosed && contains(&program.functions[function].body, &site.range)).then_some(id));
        }
        Self { program, numbering, is_on, own_sites }
    }

    /// The text before a function's body.
    pub fn open(&self, function: FunctionId, probe: &Probe, runtime: &str) -> String {
        let Some((open, sites)) = probe.split_open.as_ref().zip(self.own_sites.get(&function)) else {
            return probe.open.clone();
        };
        let numbers = &self.numbering.sites.of;
        let range = sites.first().zip(sites.last()).map_or(0..0, |(&first, &last)| numbers[first]..numbers[last] + 1);
        format!("let {WATCH} = {runtime}::inlined::Watch::over({}, {}); {open}", range.start, range.len())
    }

    /// What goes before `block`.
    pub fn module(&self, runtime: &str) -> String {
        format!("{runtime}::{}", if self.is_on { "inlined::" } else { "" })
    }

    /// What goes before `choose`, `pick` and `seen`.
    pub fn switch(&self, site: SiteId, runtime: &str) -> String {
        let own = self.program.sites[site].function.and_then(|function| self.own_sites.get(&function));
        if own.is_some_and(|own| own.contains(&site)) { format!("{WATCH}.") } else { self.module(runtime) }
    }
}
