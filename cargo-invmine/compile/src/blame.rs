//! Maps compiler errors back to the instrumentation that caused them, and steps that down.

use super::{Narrowing, Search, render::Owner, splice::contains};
use anyhow::Result;
use invmine_model::{FileId, Form, FunctionId, MutantId, Plan, Program, Reduction, Rejection, Unit};
use invmine_source::RUNTIME_CRATE;
use regex::Regex;
use std::collections::{BTreeMap, HashSet};
use std::{ops::Range, sync::LazyLock};

const NOT_CONSTANT: &str = "E0015";

/// A span of a diagnostic, traced back through the splices.
pub struct Spot {
    pub file: FileId,
    /// Who wrote its first byte, and its last.
    pub owners: [Option<Owner>; 2],
    /// In the original text.
    pub range: Range<usize>,
}

#[derive(Default)]
pub struct Fault {
    pub code: String,
    pub message: String,
    /// Two copies of a closure have different types, which a plain edit would never compare.
    pub compares_closures: bool,
    pub primary: Option<Spot>,
    pub others: Vec<Spot>,
}

impl Fault {
    /// Whether it lies in text of ours, or names a function whose `const` we removed.
    pub fn is_placed(&self, program: &Program, plan: &Plan) -> bool {
        let owner = self.primary.as_ref().and_then(|spot| spot.owners[0].or(spot.owners[1]));
        matches!(owner, Some(Owner::Mutant(_) | Owner::Copy(_) | Owner::Unit(_)))
            || !self.needed_const(program, plan).is_empty()
    }

    fn needed_const(&self, program: &Program, plan: &Plan) -> Vec<Unit> {
        // A macro's pattern may ask for the keyword.
        let unmatched = scope_of(self, program).filter(|_| self.message.starts_with("no rules expected keyword `fn`"));
        let unmatched = unmatched.map(Unit::Const).filter(|&unit| plan.is_on(program, unit));
        unmatched.map_or_else(|| needed_const(&self.message, program, plan), |unit| vec![unit])
    }
}

/// A function, or `None` for the whole program.
type Scope = Option<FunctionId>;

/// The searches in progress. Each scope has its own, and all advance with each build.
#[derive(Default)]
pub struct Blame {
    searches: BTreeMap<Scope, (Search, String)>,
}

/// The errors remain with all instrumentation left out.
pub struct Unexplained;

impl Blame {
    pub fn muted(&self) -> impl Iterator<Item = Unit> {
        self.searches.values().flat_map(|(search, _)| search.muted()).copied()
    }

    pub fn is_searching(&self) -> bool {
        !self.searches.is_empty()
    }

    /// Takes in the errors of one build, which may be none.
    pub fn digest(&mut self, faults: &[Fault], program: &Program, plan: &mut Plan) -> Result<(), Unexplained> {
        let mut at_fault: Vec<(Unit, &Fault)> = Vec::new();
        let mut in_mutants: Vec<(MutantId, &Fault)> = Vec::new();
        let mut unplaced: BTreeMap<Scope, &Fault> = BTreeMap::new();
        for fault in faults {
            let needed_const = fault.needed_const(program, plan);
            match fault.primary.as_ref().and_then(|spot| spot.owners[0].or(spot.owners[1])) {
                Some(Owner::Unit(unit @ Unit::Inference(_))) => at_fault.push((unit, fault)),
                Some(Owner::Copy(mutant)) => _ = plan.rejected.entry(mutant).or_insert(Rejection::Unswitchable),
                _ if !needed_const.is_empty() => at_fault.extend(needed_const.into_iter().map(|unit| (unit, fault))),
                Some(Owner::Mutant(mutant)) => in_mutants.push((mutant, fault)),
                Some(Owner::Unit(unit)) => at_fault.push((unit, fault)),
                Some(Owner::Marker(id)) if program.conditions[id].inside.is_some() => {
                    at_fault.push((Unit::Marker(id), fault))
                }
                _ => drop(unplaced.entry(scope_of(fault, program)).or_insert(fault)),
            }
        }
        let mut stepped = HashSet::new();
        for (unit, fault) in at_fault.into_iter().filter(|(unit, _)| stepped.insert(*unit)) {
            match unit {
                // A macro is called in a constant, where no form of a switch can go.
                Unit::Site(_) if fault.code == NOT_CONSTANT => {
                    plan.turn_off(program, unit, &reason(unit, &fault.message))
                }
                _ => reduce(program, plan, unit, &fault.message),
            }
        }
        // An error in a mutant is its own only if the switch around it compiles.
        let is_sound =
            |mutant: MutantId| program.mutants[mutant].site.is_none_or(|site| !stepped.contains(&Unit::Site(site)));
        for &(mutant, fault) in in_mutants.iter().filter(|(mutant, _)| is_sound(*mutant)) {
            let rejection = plan.rejected.entry(mutant).or_insert(Rejection::Unswitchable);
            // A copy of a whole body may fail for being a copy.
            let is_whole_body =
                program.mutants[mutant].site.is_some_and(|site| program.sites[site].form == Form::Scope);
            // A body's new value has all that it has in a plain edit around it: the type of the result.
            if !is_whole_body && (is_type_error_of_its_own(fault) || program.mutants[mutant].form == Form::Body) {
                *rejection = Rejection::Unviable;
            }
        }
        // What was just put right may have caused other errors near it, so those get another try.
        let mutated = in_mutants.iter().map(|&(mutant, _)| program.mutants[mutant].enclosing);
        let changed: HashSet<Scope> = stepped.iter().map(|unit| unit.function(program)).chain(mutated).collect();
        self.search(&unplaced, &changed, program, plan)
    }

    fn search(
        &mut self,
        unplaced: &BTreeMap<Scope, &Fault>,
        changed: &HashSet<Scope>,
        program: &Program,
        plan: &mut Plan,
    ) -> Result<(), Unexplained> {
        let is_unsettled = |scope: &Scope| if scope.is_some() { changed.contains(scope) } else { !changed.is_empty() };
        let searching: HashSet<Scope> = self.searches.keys().copied().collect();
        let everywhere = searching.contains(&None);
        for scope in searching.iter().filter(|scope| !is_unsettled(scope)) {
            let Some((search, message)) = self.searches.get_mut(scope) else { continue };
            let fault = if everywhere { unplaced.values().next() } else { unplaced.get(scope) };
            match (search.observe(fault.is_some()), fault) {
                (Narrowing::Continue, _) => continue,
                (Narrowing::Culprit(unit), _) => reduce(program, plan, unit, message),
                (Narrowing::Elsewhere, Some(fault)) if !everywhere => {
                    self.searches =
                        [(None, (Search::new(suspects(None, fault, program, plan)), fault.message.clone()))].into();
                    return Ok(());
                }
                (Narrowing::Elsewhere, _) => return Err(Unexplained),
            }
            self.searches.remove(scope);
        }
        for (&scope, fault) in
            unplaced.iter().filter(|(scope, _)| !everywhere && !searching.contains(scope) && !is_unsettled(scope))
        {
            // A search of everything would confuse those of single functions, so it waits for them.
            if scope.is_some() || (unplaced.len() == 1 && searching.is_empty()) {
                self.searches
                    .insert(scope, (Search::new(suspects(scope, fault, program, plan)), fault.message.clone()));
            }
        }
        Ok(())
    }
}

fn reduce(program: &Program, plan: &mut Plan, unit: Unit, message: &str) {
    plan.reduce(unit, reason(unit, message));
    if let Unit::Inference(function) = unit {
        super::inference::reject_uncopied(program, plan, function);
    }
}

fn reason(unit: Unit, message: &str) -> Reduction {
    match unit {
        Unit::Const(_) => Reduction::CalledInConstant,
        _ => Reduction::DoesNotCompile(message.into()),
    }
}

/// The functions that an error such as "cannot call non-const function `a::B::<T>::c`" may mean.
pub fn needed_const(message: &str, program: &Program, plan: &Plan) -> Vec<Unit> {
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"cannot call non-const [a-z ]+`([^`]+)`").expect("a valid pattern"));
    let mut needed = Vec::new();
    for call in CALL.captures_iter(message) {
        let words: Vec<&str> = call[1].split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        if call[1].contains(RUNTIME_CRATE) || call[1].contains("invmine_runtime") {
            continue;
        }
        let stripped = program.functions.indices().filter(|&id| plan.is_on(program, Unit::Const(id)));
        let mut named =
            Vec::from_iter(stripped.clone().filter(|&id| words.contains(&&*program.functions[id].short_name)));
        if named.is_empty() {
            // A macro's caller may have named it.
            named.extend(stripped.filter(|&id| program.functions[id].short_name.starts_with('$')));
        }
        let in_full =
            named.iter().filter(|&&id| program.functions[id].name.split("::").all(|part| words.contains(&part)));
        let in_full: Vec<FunctionId> = in_full.copied().collect();
        needed.extend(if in_full.is_empty() { named } else { in_full }.into_iter().map(Unit::Const));
    }
    needed
}

/// What is in the exported macros that the errors of doctests mention, since those have no spans to go by.
pub fn in_mentioned_macros(errors: &str, program: &Program, plan: &Plan) -> Vec<Unit> {
    let mentioned =
        Vec::from_iter(program.exported_macros.iter().filter(|it| errors.contains(&format!("{}`", it.name))));
    let is_inside = |unit: &Unit| {
        let (file, at) = match (*unit, unit.function(program)) {
            (Unit::Site(id), _) => (program.sites[id].file, program.sites[id].range.start),
            (Unit::Type(id), _) => (program.types[id].file, program.types[id].end),
            (_, Some(id)) => (program.functions[id].file, program.functions[id].body.start),
            _ => return false,
        };
        mentioned.iter().any(|it| it.file == file && it.range.contains(&at))
    };
    if mentioned.is_empty() { Vec::new() } else { plan.units(program).into_iter().filter(is_inside).collect() }
}

/// Whether the plain edit would fail in the same way.
fn is_type_error_of_its_own(fault: &Fault) -> bool {
    const MISSING_IMPL_OR_NAME: [&str; 13] = [
        "E0061", "E0271", "E0277", "E0368", "E0369", "E0425", "E0433", "E0599", "E0600", "E0603", "E0624", "E0689",
        "E0790",
    ];
    MISSING_IMPL_OR_NAME.contains(&fault.code.as_str())
        || (fault.message == "mismatched types" && !fault.compares_closures)
}

fn scope_of(fault: &Fault, program: &Program) -> Scope {
    let spot = fault.primary.as_ref()?;
    let functions = program.functions.iter_enumerated();
    let around = functions.filter(|(_, it)| it.file == spot.file && it.range.contains(&spot.range.start));
    around.min_by_key(|(_, function)| function.range.len()).map(|(id, _)| id)
}

/// The units in a scope, nearest to the error first.
fn suspects(scope: Scope, fault: &Fault, program: &Program, plan: &Plan) -> Vec<Unit> {
    let spots = || fault.primary.iter().chain(&fault.others);
    let distance = |unit: &Unit| match *unit {
        _ if spots().any(|spot| spot.owners.contains(&Some(Owner::Unit(*unit)))) => (0, 0),
        Unit::Site(id) => {
            let site = &program.sites[id];
            let near = spots().filter(|spot| spot.file == site.file);
            let touches =
                near.clone().any(|spot| contains(&site.range, &spot.range) || contains(&spot.range, &site.range));
            let gap = near.map(|spot| spot.range.start.abs_diff(site.range.end)).min().unwrap_or(usize::MAX);
            if touches && !matches!(site.form, Form::Body | Form::Scope) { (1, site.range.len()) } else { (3, gap) }
        }
        Unit::Description(_) => (2, 0),
        Unit::Probe(_) => (2, 1),
        Unit::ConstCopy(_) | Unit::Initialiser(_) => (2, if scope.is_none() { 0 } else { 2 }),
        _ => (4, 0),
    };
    let mut units = plan.units(program);
    units.retain(|unit| scope.is_none() || unit.function(program) == scope);
    units.sort_by_cached_key(distance);
    units
}
