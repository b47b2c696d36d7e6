//! What `std` asks of `Eq`, `Hash`, `Ord` and `Clone`, and convention of `is_empty`.

use super::draft::{Draft, applied, equal};
use super::{Functions, shared};
use crate::code;
use crate::model::{Call, Code, Law, ObjectId, Standing, View};

/// A clone with no `==` is looked at through so many of its methods.
const LOOKS: usize = 2;
const FIRST: &Code = &Code::Argument(0);
const SECOND: &Code = &Code::Argument(1);
const THIRD: &Code = &Code::Argument(2);

pub fn laws(functions: &Functions) -> Vec<Call> {
    let kinds = [of_equality, of_order, of_clone, of_length];
    functions.api.objects.indices().flat_map(|object| kinds.map(|laws| laws(functions, object))).flatten().collect()
}

/// It takes as many objects as its condition names.
fn law(law: Law, standing: Standing, about: &[&Call], object: ObjectId, condition: Code) -> Call {
    let mut draft = Draft::about(about);
    for _ in [FIRST, SECOND, THIRD].iter().filter(|argument| condition.nodes().contains(argument)) {
        draft.argument(shared(object));
    }
    draft.finish(law, standing, condition)
}

fn agrees(call: &Call, other: &str) -> Law {
    Law::Agree([call.title(), format!("{}::{other}", call.owner)])
}

fn of_equality(functions: &Functions, object: ObjectId) -> Vec<Call> {
    let Some(eq) = functions.method(object, "eq", 2) else { return Vec::new() };
    let required = |own: Law, condition: Code| law(own, Standing::Required, &[eq], object, condition);
    let is_symmetric = FIRST.binary(" == ", SECOND).binary(" == ", SECOND.binary(" == ", FIRST));
    let mut laws = vec![required(Law::Symmetric(eq.title()), is_symmetric)];
    if functions.implements(object, "Hash") {
        let hasher = "&std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default()";
        let hash = |value: &Code| code!["std::hash::BuildHasher::hash_one(", hasher, ", &", value, ")"];
        let hash_alike = hash(FIRST).binary(" == ", hash(SECOND));
        laws.push(required(agrees(eq, "hash"), code![FIRST.binary(" != ", SECOND), " || ", hash_alike]));
    }
    laws
}

fn of_order(functions: &Functions, object: ObjectId) -> Vec<Call> {
    let Some(cmp) = functions.method(object, "cmp", 2) else { return Vec::new() };
    let required = |own: Law, condition: Code| law(own, Standing::Required, &[cmp], object, condition);
    let order = |left: &Code, right: &Code| code!["Ord::cmp(&", left, ", &", right, ")"];
    let forward = order(FIRST, SECOND);
    let is_no_chain = forward.binary(" != ", order(SECOND, THIRD));
    let is_transitive = code![is_no_chain, " || ", forward.binary(" == ", order(FIRST, THIRD))];
    let mut laws = vec![
        required(Law::Antisymmetric(cmp.title()), forward.binary(" == ", order(SECOND, FIRST).then(".reverse()"))),
        required(agrees(cmp, "eq"), forward.then(".is_eq()").binary(" == ", FIRST.binary(" == ", SECOND))),
        required(Law::Transitive(cmp.title()), is_transitive),
    ];
    if functions.method(object, "partial_cmp", 2).is_some() {
        let partial = FIRST.method("partial_cmp", [SECOND.prefixed("&")]);
        laws.push(required(agrees(cmp, "partial_cmp"), partial.binary(" == ", code!["Some(", forward, ")"])));
    }
    laws
}

fn of_clone(functions: &Functions, object: ObjectId) -> Vec<Call> {
    let Some(clone) = functions.method(object, "clone", 1) else { return Vec::new() };
    let copy = FIRST.then(".clone()");
    if functions.method(object, "eq", 2).is_some() {
        // Without `Eq` a value may differ from itself, as a float that is not a number does.
        let standing = if functions.implements(object, "Eq") { Standing::Required } else { Standing::Incidental };
        return vec![law(Law::CloneEquals(clone.title()), standing, &[clone], object, copy.binary(" == ", FIRST))];
    }
    let looks_alike = |look: &Call| {
        let condition = equal(look, applied(look, std::slice::from_ref(&copy)), look.code.clone())?;
        let own = Law::CloneLooksAlike([clone.title(), look.title()]);
        Some(law(own, Standing::Incidental, &[clone, look], object, condition))
    };
    functions.getters(object).filter(|look| look.view == View::Literal).take(LOOKS).filter_map(looks_alike).collect()
}

fn of_length(functions: &Functions, object: ObjectId) -> Vec<Call> {
    let (Some(is_empty), Some(_)) = (functions.method(object, "is_empty", 1), functions.method(object, "len", 1))
    else {
        return Vec::new();
    };
    let condition = FIRST.then(".is_empty()").binary(" == ", code!["matches!(", FIRST.then(".len()"), ", 0)"]);
    vec![law(agrees(is_empty, "len"), Standing::Expected, &[is_empty], object, condition)]
}
