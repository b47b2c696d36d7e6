//! One operation that leaves an integer as it is, swapped for another.

use super::{Context, Harmless, Node, Zone, is_integer};
use syn::{BinOp, Expr};

pub fn zone(node: Node, context: &Context) -> Option<Zone> {
    let Node::Expr(Expr::Binary(operation)) = node else { return None };
    let swapped = match (&operation.op, context.text(&operation.right)) {
        (BinOp::Add(_), "0") => "-",
        (BinOp::Sub(_), "0") => "+",
        (BinOp::Mul(_), "1") => "/",
        (BinOp::Div(_), "1") => "*",
        (BinOp::Shl(_), "0") => ">>",
        (BinOp::Shr(_), "0") => "<<",
        _ => return None,
    };
    let zone = Zone { range: context.source.range(&operation.op), reason: Harmless::Identity, only: Some(swapped) };
    is_integer(&operation.left, context).then_some(zone)
}
