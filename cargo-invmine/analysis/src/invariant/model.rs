//! The invariants of a whole program: mining them, and checking calls against them.

use super::claim::Claim;
use super::conditional::implications;
use super::infer::infer;
use super::sampler::{Calls, Sampler, distinct_rows};
use super::table::Table;
use super::term::Frame;
use crate::by_function::ByFunction;
use invmine_runtime::trace::{Exit, Invocation, Signature, Value};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Where an invariant holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Point {
    Entry(Arc<Signature>),
    Exit(Arc<Signature>),
    /// Before and after each public method of the type.
    Type(String),
}

#[derive(Clone, Debug)]
pub struct Invariant {
    pub point: Point,
    pub claim: Claim,
    /// The calls that it was confirmed on.
    pub support: u64,
    /// Whether a correct run broke it after all.
    pub refuted: bool,
}

impl Invariant {
    pub fn text(&self) -> String {
        self.claim.text(matches!(self.point, Point::Exit(_)))
    }

    /// Whether it only describes the values that the tests pass in.
    pub fn describes_inputs(&self) -> bool {
        matches!(self.point, Point::Entry(_)) && self.claim.terms().len() == 1
    }
}

/// An index into [`Model::invariants`].
pub type InvariantId = usize;

#[derive(Default)]
struct Checks {
    own: Vec<InvariantId>,
    of_type: Vec<InvariantId>,
}

#[derive(Default)]
pub struct Model {
    /// Each point's invariants are together, the most telling first.
    pub invariants: Vec<Invariant>,
    checks: ByFunction<Checks>,
}

type Function<'a> = (&'a Arc<Signature>, &'a Calls);

impl Model {
    /// Guesses from a sample. Pass every call to [`confirm`](Self::confirm) afterwards.
    pub fn mine(sampler: &Sampler, seed: u64) -> Self {
        let functions = sampler.functions.sorted();
        let mut model = Self::default();
        let types: Vec<_> = methods_by_type(&functions)
            .into_par_iter()
            .map(|(name, methods)| (name, of_type(&methods), methods))
            .collect();
        for (name, claims, methods) in types {
            let ids = model.add(&Point::Type(name.to_owned()), claims);
            methods.iter().for_each(|(method, _)| model.checks.entry(method).of_type.clone_from(&ids));
        }
        let mined: Vec<_> = functions.par_iter().map(|&function| of_function(function, seed)).collect();
        for ((function, _), [entry, exit]) in functions.into_iter().zip(mined) {
            for (point, mut claims) in [(Point::Exit(function.clone()), exit), (Point::Entry(function.clone()), entry)]
            {
                let of_type = model.checks.entry(function).of_type.clone();
                claims.retain(|claim| !of_type.iter().any(|&id| restates(claim, &model.invariants[id].claim)));
                let ids = model.add(&point, claims);
                model.checks.entry(function).own.extend(ids);
            }
        }
        model
    }

    fn add(&mut self, point: &Point, mut claims: Vec<Claim>) -> Vec<InvariantId> {
        claims.sort_by_key(|claim| Reverse(claim.interest()));
        let first = self.invariants.len();
        self.invariants.extend(claims.into_iter().map(|claim| Invariant {
            point: point.clone(),
            claim,
            support: 0,
            refuted: false,
        }));
        (first..self.invariants.len()).collect()
    }

    /// Reports, for each invariant that applies to the call, whether it holds and on what.
    pub fn check<'a>(&self, call: &'a Invocation, mut report: impl FnMut(InvariantId, bool, Frame<'a>)) {
        let Some(checks) = self.checks.get(&call.function) else { return };
        let of_type =
            objects(call).flat_map(|object| checks.of_type.iter().map(move |&id| (id, Frame::of_object(object))));
        for (id, frame) in checks.own.iter().map(|&id| (id, Frame::of(call))).chain(of_type) {
            let invariant = &self.invariants[id];
            if let Some(holds) = invariant.claim.holds(frame).filter(|_| !invariant.refuted) {
                report(id, holds, frame);
            }
        }
    }

    /// Counts a correct call for or against each invariant.
    pub fn confirm(&self, call: &Invocation, tally: &mut Tally) {
        tally.0.resize(self.invariants.len(), (0, false));
        self.check(call, |id, holds, _| tally.0[id] = (tally.0[id].0 + u64::from(holds), tally.0[id].1 || !holds));
    }

    /// Drops what the tally refutes. It adds to the support only if `counts`.
    pub fn settle(&mut self, tally: &Tally, counts: bool) {
        for (invariant, &(support, refuted)) in self.invariants.iter_mut().zip(&tally.0) {
            invariant.support += if counts { support } else { 0 };
            invariant.refuted |= refuted;
        }
    }
}

/// For each invariant: the calls that it held on, and whether any broke it.
#[derive(Default)]
pub struct Tally(Vec<(u64, bool)>);

/// The objects of the function's own type that the call takes as `self`, leaves or returns.
fn objects(call: &Invocation) -> impl Iterator<Item = &Value> {
    let (function, frame) = (&call.function, Frame::of(call));
    let values = function.inputs.iter().zip(frame.inputs).chain(function.outputs.iter().zip(frame.outputs));
    let own =
        values.filter(|(parameter, _)| parameter.name == "self" || parameter.name == "result").map(|(_, value)| value);
    own.filter(|value| matches!(value, Value::Data(shape, _) if shape.type_name == function.owner))
}

/// Private methods may see an object half-way through a change, so they count only where a type
/// has no others. Types of one name in different files are kept apart.
fn methods_by_type<'a>(functions: &[Function<'a>]) -> Vec<(&'a str, Vec<Function<'a>>)> {
    let mut types: BTreeMap<_, Vec<Function>> = BTreeMap::new();
    for &(function, calls) in functions {
        if let Some(Value::Data(shape, _)) = calls.iter().find_map(|(_, call)| objects(call).next()) {
            let fields = shape.variant.is_empty().then_some(&shape.fields);
            types.entry((function.owner.as_str(), fields)).or_default().push((function, calls));
        }
    }
    for methods in types.values_mut().filter(|methods| methods.iter().any(|(method, _)| method.public)) {
        methods.retain(|(method, _)| method.public);
    }
    types.into_iter().filter(|(_, methods)| methods.len() > 1).map(|((name, _), methods)| (name, methods)).collect()
}

fn of_type(methods: &[Function]) -> Vec<Claim> {
    let calls = methods.iter().flat_map(|(_, calls)| calls.iter());
    let rows =
        distinct_rows(calls.flat_map(|(test, call)| objects(call).map(move |object| (test, Frame::of_object(object)))));
    let table = Table::new(&["self".into()], &[], &rows);
    let mut claims = infer(&table, &table.all_rows());
    // A field that never varies says how the tests build the object, not what the type is.
    claims.retain(|claim| !matches!(claim, Claim::OneOf(..)));
    claims
}

fn of_function((function, calls): Function, seed: u64) -> [Vec<Claim>; 2] {
    let entries = distinct_rows(calls.iter().map(|(test, call)| (test, Frame { inputs: &call.inputs, outputs: &[] })));
    let table = Table::new(&function.inputs, &[], &entries);
    let entry = infer(&table, &table.all_rows());

    let returned =
        calls.iter().filter(|(_, call)| matches!(call.exit, Exit::Returned(_)) && !function.outputs.is_empty());
    let table = Table::new(
        &function.inputs,
        &function.outputs,
        &distinct_rows(returned.map(|(test, call)| (test, Frame::of(call)))),
    );
    let mut exit = infer(&table, &table.all_rows());
    exit.extend(implications(&table, &exit, seed));
    exit.retain(Claim::mentions_output);
    [entry, exit]
}

/// Whether a function's claim says of one object just what its type's claim says of all.
fn restates(claim: &Claim, of_type: &Claim) -> bool {
    if let Claim::Implies(_, conclusion) = claim {
        return restates(conclusion, of_type);
    }
    let terms = claim.terms();
    let of_one_object = terms.iter().all(|term| (term.is_output, term.index) == (terms[0].is_output, terms[0].index));
    of_one_object && claim.text(false).replace("result", "self") == of_type.text(false)
}
