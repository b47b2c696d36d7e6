//! What `Debug` prints, which `std` itself does not keep stable.

use super::{Context, Harmless, Node, Zone};

pub fn zone(node: Node, context: &Context) -> Option<Zone> {
    let Node::Body { range, .. } = node else { return None };
    let is_for_debugging = context.implements("Debug") && !context.facts.displayed_by_debug.contains(context.owner);
    is_for_debugging.then(|| Zone::all(range.clone(), Harmless::DebugOutput))
}
