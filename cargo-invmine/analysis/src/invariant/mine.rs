//! Mines one function or one type from its sample of calls.

use super::claim::Claim;
use super::conditional::implications;
use super::guarantee::{Judge, explains_away};
use super::infer::infer;
use super::sampler::{Calls, distinct_rows};
use super::table::{Standard, Table};
use super::term::Frame;
use super::{discover, panics, simplify};
use crate::cluster::Clusters;
use invmine_runtime::trace::{Exit, Invocation, Parameter, Signature, Value};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Claims, and whether each is guaranteed.
pub type Found = Vec<(Claim, bool)>;
pub type Function<'a> = (&'a Arc<Signature>, &'a Calls);

pub struct Mined {
    pub entry: Found,
    pub exit: Found,
    pub clusters: Clusters,
}

/// The objects of the function's own type that the call takes as `self`, leaves or returns.
pub fn objects(call: &Invocation) -> impl Iterator<Item = &Value> {
    let (function, frame) = (&call.function, Frame::of(call));
    let values = function.inputs.iter().zip(frame.inputs).chain(function.outputs.iter().zip(frame.outputs));
    let own =
        values.filter(|(parameter, _)| parameter.name == "self" || parameter.name == "result").map(|(_, value)| value);
    own.filter(
        |value| matches!(value, Value::Data(shape, _) if crate::is_type_named(&function.owner, &shape.type_name)),
    )
}

/// Private methods may see an object half-way through a change, so they count only where a type
/// has no others. Types of one name in different files are kept apart.
pub fn methods_by_type<'a>(functions: &[Function<'a>]) -> Vec<(&'a str, Vec<Function<'a>>)> {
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

pub fn tabulate<'a>(
    [inputs, outputs]: [&[Parameter]; 2],
    frames: impl Iterator<Item = (usize, Frame<'a>)>,
    standard: Standard,
) -> Table {
    let rows = distinct_rows(frames);
    let frames: Vec<Frame> = rows.iter().map(|(frame, _)| *frame).collect();
    Table::new(discover::with_derived(inputs, outputs, &frames), &rows, standard)
}

pub fn of_type(methods: &[Function]) -> Found {
    let calls = methods.iter().flat_map(|(_, calls)| calls.iter());
    let frames = calls.flat_map(|(test, call)| objects(call).map(move |object| (test, Frame::of_object(object))));
    let table = tabulate([&["self".into()], &[]], frames, Standard::General);
    let judge = Judge { table: &table, is_partly_run: false };
    // A field that never varies says how the tests build the object, not what the type is.
    let claims = infer(&table, &table.all_rows()).claims.into_iter().filter(|claim| !matches!(claim, Claim::OneOf(..)));
    claims.map(|claim| (claim.clone(), matches!(claim, Claim::Bound(..)) || judge.is_guaranteed(&claim))).collect()
}

pub fn of_function((function, calls): Function, is_partly_run: bool, seed: u64) -> Mined {
    let entries = calls.iter().map(|(test, call)| (test, Frame { outputs: &[], ..Frame::of(call) }));
    let table = tabulate([&function.inputs, &[]], entries, Standard::General);
    // Callers choose the inputs, so the function itself guarantees nothing about them.
    let entry: Found = infer(&table, &table.all_rows()).claims.into_iter().map(|claim| (claim, false)).collect();
    let panics = panics::conditions(&table).into_iter().map(|claim| (claim, true));

    let returned =
        calls.iter().filter(|(_, call)| matches!(call.exit, Exit::Returned(_)) && !function.outputs.is_empty());
    let frames = returned.map(|(test, call)| (test, Frame::of(call)));
    let table = tabulate([&function.inputs, &function.outputs], frames, Standard::General);
    let mut claims = infer(&table, &table.all_rows()).claims;
    let (conditional, clusters) = implications(&table, &claims, seed);
    claims.extend(conditional);
    claims.retain(Claim::mentions_output);
    let mut exit = judged(&simplify::without_special_cases(claims, &table), &Judge { table: &table, is_partly_run });
    for (claim, guaranteed) in &mut exit {
        *guaranteed &= !entry.iter().any(|(of_inputs, _)| explains_away(of_inputs, claim));
    }
    Mined { entry, exit: panics.chain(exit).collect(), clusters }
}

fn judged(claims: &[Claim], judge: &Judge) -> Found {
    let unchanged: Vec<&Claim> =
        claims.iter().filter(|claim| claim.is_unchanged() && judge.is_guaranteed(claim)).collect();
    let under_same_premise = |claim: &Claim, conclusion: Claim| match claim {
        Claim::Implies(premise, _) => (**premise).clone().implies(conclusion),
        _ => conclusion,
    };
    let mut found = Found::new();
    for claim in claims {
        // A claim that unwraps something is safe only where that is sure to be there.
        let doubt = simplify::presence(claim, judge.table).filter(|presence| {
            let sure = under_same_premise(claim, presence.clone());
            let is_premise = sure == presence.clone().implies(presence.clone());
            !(is_premise || claims.contains(&sure) && judge.is_guaranteed(&sure))
        });
        let safe = doubt.map_or_else(|| claim.clone(), |presence| presence.implies(claim.conclusion().clone()));
        if !judge.table.truth(&safe).contains(&Some(false)) {
            found.push((simplify::without_needless_old(&safe, &unchanged), judge.is_guaranteed(&safe)));
        }
    }
    found
}
