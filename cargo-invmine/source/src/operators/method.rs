//! CALL, Hulette's MethodCall: another method of the same object, with the same signature.

use super::{Context, Edit, Node};
use syn::Expr;

/// Methods of the standard library that are easily taken for each other.
const OPPOSITES: [[&str; 2]; 18] = [
    ["min", "max"],
    ["any", "all"],
    ["first", "last"],
    ["front", "back"],
    ["is_some", "is_none"],
    ["is_ok", "is_err"],
    ["starts_with", "ends_with"],
    ["strip_prefix", "strip_suffix"],
    ["trim_start", "trim_end"],
    ["push_front", "push_back"],
    ["pop_front", "pop_back"],
    ["checked_add", "checked_sub"],
    ["saturating_add", "saturating_sub"],
    ["wrapping_add", "wrapping_sub"],
    ["rotate_left", "rotate_right"],
    ["floor", "ceil"],
    ["to_lowercase", "to_uppercase"],
    ["leading_zeros", "trailing_zeros"],
];
/// A type of many like getters would otherwise drown the other mutants.
const MAX_OWN_METHODS: usize = 2;

pub fn sibling(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Expr(expr @ Expr::MethodCall(call)) = node else { return Vec::new() };
    let name = call.method.to_string();
    let own = context.facts.methods.get(context.owner).filter(|_| context.text(&call.receiver) == "self");
    let others: Vec<&str> = match own.and_then(|methods| Some((methods, methods.get(&name)?))) {
        Some((methods, signature)) => {
            let alike = methods.iter().filter(|(_, other)| *other == signature).map(|(other, _)| other.as_str());
            // Calling the function that we are in would only recurse for ever.
            let is_other =
                |other: &&str| *other != name && context.item != format!("{}::{other}", context.owner.name());
            alike.filter(is_other).take(MAX_OWN_METHODS).collect()
        }
        None => {
            let pair = OPPOSITES.iter().find(|pair| pair.contains(&name.as_str()));
            pair.into_iter().flatten().copied().filter(|other| *other != name).collect()
        }
    };
    others.into_iter().map(|other| context.replace_in(expr, context.source.range(&call.method), other)).collect()
}
