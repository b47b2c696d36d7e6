//! UOI, UOD and ABS (Pol, figure 5), and NEG, Hulette's negated condition.

use super::{Context, Edit, Node, has_let, is_logical, is_signed};
use invmine_model::{MACRO_GENERATION, Subject};
use syn::{Expr, UnOp};

/// A variable or field that is read as a number, and may be signed.
fn signed_operand<'a>(node: Node<'a>, context: &Context) -> Option<&'a Expr> {
    let Node::Expr(expr) = node else { return None };
    let is_place = context.variable(expr).is_some() || matches!(expr, Expr::Field(_));
    let is_number = context.operation_on(expr).is_some_and(|operation| !is_logical(&operation.op));
    (is_place && is_number && context.type_of(expr).is_none_or(is_signed)).then_some(expr)
}

pub fn insertion(node: Node, context: &Context) -> Vec<Edit> {
    let Some(expr) = signed_operand(node, context) else { return Vec::new() };
    ["-", "!"].map(|operator| context.replace(expr, format!("{operator}{}", context.text(expr)))).into()
}

pub fn absolute(node: Node, context: &Context) -> Vec<Edit> {
    let Some(expr) = signed_operand(node, context) else { return Vec::new() };
    ["", "-"].map(|sign| context.replace(expr, format!("{sign}{}.abs()", context.text(expr)))).into()
}

pub fn deletion(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Expr(expr @ Expr::Unary(unary)) = node else { return Vec::new() };
    if matches!(unary.op, UnOp::Deref(_)) {
        return Vec::new();
    }
    let needs_build = context.is_cast() && matches!(*unary.expr, Expr::Lit(_));
    let edit = Edit { range: context.source.range(&unary.op), needs_build, ..context.replace(expr, "") };
    vec![edit.since(if needs_build { MACRO_GENERATION } else { 1 }, Subject::Text)]
}

pub fn negation(node: Node, context: &Context) -> Vec<Edit> {
    let (expr, is_whole_condition) = match (node, context.parents.last()) {
        (Node::Guard(guard), _) => (guard, true),
        (Node::Expr(expr), Some(Expr::If(branch))) if std::ptr::eq(&*branch.cond, expr) => (expr, true),
        (Node::Expr(expr), Some(Expr::While(repeat))) if std::ptr::eq(&*repeat.cond, expr) => (expr, true),
        (Node::Expr(expr), Some(Expr::Binary(operation))) if is_logical(&operation.op) => (expr, false),
        _ => return Vec::new(),
    };
    let to = match expr {
        // Deleting the `!` is the same mutant.
        Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => return Vec::new(),
        _ if has_let(expr) => return Vec::new(),
        Expr::Binary(_) => format!("!({})", context.text(expr)),
        _ => format!("!{}", context.text(expr)),
    };
    // A comparison is negated by its own swaps.
    vec![context.replace(expr, to).default_if(is_whole_condition && !matches!(expr, Expr::Binary(_)))]
}
