//! Hashing less keeps equal values' hashes equal. Only `Borrow` needs them to match another type's.

use super::{Context, Harmless, Node, Zone};
use syn::{Expr, Stmt};

pub fn zone(node: Node, context: &Context) -> Option<Zone> {
    let range = match node {
        _ if !context.implements("Hash") || context.facts.borrowed.contains(context.owner) => return None,
        Node::Body { block, .. } => {
            context.source.range(block.stmts.first()?).start..context.source.range(block.stmts.last()?).end
        }
        // Inside a branch, it may be what makes two forms of one value hash alike.
        Node::Statement(statement @ Stmt::Expr(Expr::MethodCall(call), _))
            if call.method == "hash" && context.parents.is_empty() =>
        {
            context.source.range(statement)
        }
        _ => return None,
    };
    Some(Zone { range, reason: Harmless::HashQuality, only: Some("") })
}
