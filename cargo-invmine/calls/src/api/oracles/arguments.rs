//! What may hold of a function whose last two arguments have one type.

use super::draft::{Draft, applied, equal};
use super::{Functions, bare};
use crate::model::{Call, Code, Law, Standing, View};

pub fn laws(functions: &Functions) -> Vec<Call> {
    let takes_a_pair = |call: &&Call| {
        let is_of_trait = ["eq", "cmp", "partial_cmp"].contains(&&*call.name);
        call.holes.len() <= 3 && !is_of_trait && matches!(call.holes[..], [.., a, b] if bare(a) == bare(b))
    };
    functions.pure().filter(takes_a_pair).flat_map(|call| [symmetric(call), reflexive(call)]).flatten().collect()
}

/// The call with these two of the arguments in the last two places.
fn with_pair(call: &Call, arguments: &[Code], pair: [usize; 2]) -> Code {
    let (leading, last) = arguments.split_at(arguments.len() - 2);
    applied(call, &[leading, &pair.map(|index| last[index].clone())].concat())
}

fn symmetric(call: &Call) -> Option<Call> {
    let mut draft = Draft::about(&[call]);
    let arguments = draft.arguments(&call.holes);
    let [forward, backward] = [[0, 1], [1, 0]].map(|pair| with_pair(call, &arguments, pair));
    let condition = match call.yields {
        // An error may well name the arguments in their order.
        Some((_, true)) => forward.then(".unwrap()").binary(" == ", backward.then(".unwrap()")),
        _ => equal(call, forward, backward)?,
    };
    let is_measure = matches!(call.view, View::Float(_)) || call.yields.is_some();
    let standing = if is_measure { Standing::Plausible } else { Standing::Incidental };
    Some(draft.finish(Law::Symmetric(call.title()), standing, condition))
}

fn reflexive(call: &Call) -> Option<Call> {
    let mut draft = Draft::about(&[call]);
    let arguments = Some(draft.arguments(&call.holes)).filter(|all| all.len() == 2)?;
    let [first, second] = [[0, 0], [1, 1]].map(|pair| with_pair(call, &arguments, pair));
    Some(draft.finish(Law::Reflexive(call.title()), Standing::Incidental, equal(call, first, second)?))
}
