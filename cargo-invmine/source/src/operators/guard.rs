//! GUARD: a guard of a pattern that always holds, or never.

use super::{Context, Edit, Node, has_let};
use invmine_model::{MACRO_GENERATION, Subject};

pub fn constant(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Guard(guard) = node else { return Vec::new() };
    let others = ["true", "false"].into_iter().filter(|&to| !has_let(guard) && context.text(guard) != to);
    others.map(|to| context.replace(guard, to).since(MACRO_GENERATION, Subject::Guard)).collect()
}
