//! Asks the compiler whether a function's types can still be inferred once a mutant has dropped some of its code.
//!
//! A switch keeps that code in sight, so `all.push(1)` would go on giving `Vec::new()` its type. The function therefore
//! gets an unreachable copy of its body, with all such mutants in it. If that fails, it gets a copy for each.

use super::{render::Owner, splice::Part};
use invmine_model::{FunctionId, MutantId, Plan, Program, Rejection, Unit};
use invmine_source::one_line::flatten;
use std::{cmp::Reverse, collections::BTreeMap};

/// The mutants behind a switch that drop code, by their function.
pub fn dropping(program: &Program, plan: &Plan) -> BTreeMap<FunctionId, Vec<MutantId>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (id, mutant) in program.mutants.iter_enumerated() {
        if let Some(function) = mutant.function.filter(|_| mutant.drops_code() && plan.switch(program, id).is_some()) {
            found.entry(function).or_default().push(id);
        }
    }
    found
}

/// What goes before the function's body.
pub fn copies(program: &Program, plan: &Plan, function: FunctionId, mutants: &[MutantId]) -> Vec<Part<Owner>> {
    let copy = |owner: Owner, mutants: &[MutantId]| {
        // Each copy of a closure has a type of its own, and `impl Trait` can hide only one.
        let taker = if program.functions[function].output.contains("impl") { "let _ =" } else { "return" };
        let body = flatten(&format!("{{{}}}", edited_body(program, function, mutants)));
        Part::New(owner, format!("if false {{ loop {{}} {taker} {body}; }}"))
    };
    let whole = Owner::Unit(Unit::Inference(function));
    if plan.steps(Unit::Inference(function)) == 0 {
        return vec![copy(whole, mutants)];
    }
    // The first tells whether the body can be copied at all.
    let mut parts = vec![copy(whole, &[])];
    parts.extend(mutants.iter().map(|&id| copy(Owner::Copy(id), &[id])));
    parts
}

/// Of two mutants that overlap, it takes the wider.
fn edited_body(program: &Program, function: FunctionId, mutants: &[MutantId]) -> String {
    let function = &program.functions[function];
    let text = &program.source(function.file).text;
    let mut mutants = Vec::from_iter(mutants.iter().map(|&id| &program.mutants[id]));
    mutants.sort_by_key(|mutant| (mutant.range.start, Reverse(mutant.range.end)));
    let mut body = String::new();
    let mut end = function.body.start;
    for mutant in mutants {
        if mutant.range.start >= end {
            body += &text[end..mutant.range.start];
            body += &mutant.to;
            end = mutant.range.end;
        }
    }
    body + &text[end..function.body.end]
}

/// Once a function's copy has failed: leaves to a build of their own the mutants that can have no copy.
pub fn reject_uncopied(program: &Program, plan: &mut Plan, id: FunctionId) {
    let function = &program.functions[id];
    let is_copyable = plan.is_on(program, Unit::Inference(id));
    let copies = if is_copyable { function.copyable_bytes() / function.range.len() } else { 0 };
    for mutant in dropping(program, plan).remove(&id).into_iter().flatten().skip(copies) {
        plan.rejected.insert(mutant, Rejection::Unswitchable);
    }
}
