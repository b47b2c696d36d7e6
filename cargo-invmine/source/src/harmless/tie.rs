//! `<` for `<=`, where both branches do the same for equal integers, as in `if a < b { a } else { b }`.

use super::{Context, Harmless, Node, Zone, is_integer, is_plain};
use syn::{BinOp, Block, Expr, ExprBinary, Stmt};

/// What a branch comes to, if the operands are equal.
#[derive(PartialEq)]
enum Effect {
    Nothing,
    Operand,
    Zero,
}

pub fn zone(node: Node, context: &Context) -> Option<Zone> {
    let Node::Expr(Expr::If(branch)) = node else { return None };
    let Expr::Binary(comparison @ ExprBinary { left, right, op, .. }) = &*branch.cond else { return None };
    let swapped = match op {
        BinOp::Lt(_) => "<=",
        BinOp::Le(_) => "<",
        BinOp::Gt(_) => ">=",
        BinOp::Ge(_) => ">",
        _ => return None,
    };
    let otherwise = match branch.else_branch.as_ref().map(|(_, otherwise)| &**otherwise) {
        Some(Expr::Block(otherwise)) => effect(&otherwise.block, comparison, context)?,
        Some(_) => return None,
        None => Effect::Nothing,
    };
    let is_tie = is_plain(&branch.cond)
        && (is_integer(left, context) || is_integer(right, context))
        && effect(&branch.then_branch, comparison, context)? == otherwise;
    is_tie.then(|| Zone { range: context.source.range(op), reason: Harmless::Tie, only: Some(swapped) })
}

fn effect(block: &Block, comparison: &ExprBinary, context: &Context) -> Option<Effect> {
    let [Stmt::Expr(expr, _)] = &block.stmts[..] else { return None };
    let operands = [&comparison.left, &comparison.right].map(|it| context.text(it));
    let is_operand = |it: &Expr| operands.contains(&context.text(it));
    let operand = if operands.contains(&"0") { Effect::Zero } else { Effect::Operand };
    match expr {
        _ if is_operand(expr) => Some(operand),
        Expr::Assign(it) if is_operand(&it.left) && is_operand(&it.right) => Some(Effect::Nothing),
        Expr::Binary(it) if matches!(it.op, BinOp::Sub(_)) && is_operand(&it.left) && is_operand(&it.right) => {
            Some(Effect::Zero)
        }
        Expr::Unary(it) if matches!(it.op, syn::UnOp::Neg(_)) && is_operand(&it.expr) => {
            Some(operand).filter(|it| *it == Effect::Zero)
        }
        _ => (context.text(expr) == "0").then_some(Effect::Zero),
    }
}
