//! What `std` asks of an iterator: that all its methods tell of the same items.

use super::Functions;
use super::draft::{Draft, applied, collected};
use crate::api::ty::integer;
use crate::code;
use crate::model::{Call, Code, Hole, Integer, Law, ObjectId, Passing, Scalar, Standing};

const MOST_SKIPPED: i128 = 8;
/// Of the functions that give one type of iterator.
const MAKERS: usize = 3;

pub fn laws(functions: &Functions) -> Vec<Call> {
    let mut laws = Vec::new();
    for object in functions.api.objects.indices().filter(|&object| functions.implements(object, "Iterator")) {
        let method = |name: &str| functions.methods(object).find(|call| call.name == name);
        laws.extend(method("size_hint").map(|call| size_hint(call, object)));
        laws.extend(
            method("len").filter(|_| functions.implements(object, "ExactSizeIterator")).map(|it| len(it, object)),
        );
        for maker in functions.pure().filter(|call| functions.iterator_of(call) == Some(object)).take(MAKERS) {
            laws.extend(method("next_back").map(|call| both_ends(call, maker)));
            laws.extend(
                ["nth", "nth_back", "last", "count"].into_iter().filter_map(method).map(|it| shortcut(it, maker)),
            );
        }
    }
    laws
}

fn position(draft: &mut Draft) -> Code {
    let small = integer("usize").map(|any| Integer { most: MOST_SKIPPED, ..any });
    small.map(|small| draft.argument(Hole::Scalar(Scalar::Integer(small)))).unwrap_or_default()
}

fn agrees_with_next(call: &Call) -> Law {
    Law::Agree([call.title(), format!("{}::next", call.owner)])
}

fn size_hint(call: &Call, object: ObjectId) -> Call {
    let mut draft = Draft::about(&[call]);
    let iterator = draft.variable(object, Passing::Value);
    draft.bind("(least, most)", iterator.then(".size_hint()"));
    // `collect` would ask for room for as many as the hint says.
    let count = draft.bind_items("rest", &iterator.then(".filter(|_| true)")).then(".len()");
    let bounded = code![&count, ".max(least).min(most.unwrap_or(usize::MAX))"];
    draft.finish(agrees_with_next(call), Standing::Required, bounded.binary(" == ", count))
}

fn len(call: &Call, object: ObjectId) -> Call {
    let mut draft = Draft::about(&[call]);
    let iterator = draft.variable(object, Passing::Value);
    let told = draft.bind("told", iterator.then(".len()"));
    let count = draft.bind_items("rest", &iterator.then(".filter(|_| true)")).then(".len()");
    draft.finish(agrees_with_next(call), Standing::Required, told.binary(" == ", count))
}

/// Some items are taken from the front, and the rest from the back.
fn both_ends(next_back: &Call, maker: &Call) -> Call {
    let mut draft = Draft::about(&[next_back, maker]);
    let iterator = applied(maker, &draft.arguments(&maker.holes));
    let skipped = position(&mut draft);
    let forward = draft.bind_items("forward", &iterator);
    let rest = draft.bind("mut rest", iterator);
    let taken = draft.bind("taken", rest.then(".by_ref()").method("take", [skipped]).then(".fold(0, |n, _| n + 1)"));
    let backward = draft.bind("mut backward", collected(&rest.then(".rev()")));
    draft.statement(backward.then(".reverse()"));
    let condition = backward.binary(" == ", code!["&", forward, "[", taken, "..]"]);
    draft.finish(agrees_with_next(next_back), Standing::Required, condition)
}

/// A method that the type has in place of the one that `std` builds on `next`.
fn shortcut(call: &Call, maker: &Call) -> Call {
    let mut draft = Draft::about(&[call, maker]);
    let iterator = applied(maker, &draft.arguments(&maker.holes));
    let skipped = Vec::from_iter(call.holes[1..].iter().map(|_| position(&mut draft)));
    let forward = draft.bind_items("forward", &iterator);
    let [own, usual] = [iterator, forward.then(".into_iter()")].map(|items| items.method(&call.name, skipped.clone()));
    draft.finish(agrees_with_next(call), Standing::Required, own.binary(" == ", usual))
}
