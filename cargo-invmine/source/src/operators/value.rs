//! ZERO and NONE: Hulette's ExprToZero, and his AssignNull, PassNull and ReturnNull.

use super::swap::{COMPARISON, precedence, symbol};
use super::{Context, Edit, Node};
use invmine_codegen::syntax;
use syn::Expr;

pub fn zero(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Expr(expr) = node else { return Vec::new() };
    let is_numeric = match expr {
        Expr::Binary(binary) => precedence(&symbol(&binary.op)) > COMPARISON,
        Expr::MethodCall(call) => ["len", "count"].iter().any(|name| call.method == name),
        _ => false,
    };
    if is_numeric { vec![context.replace(expr, if is_float(expr, context) { "0.0" } else { "0" })] } else { Vec::new() }
}

fn is_float(expr: &Expr, context: &Context) -> bool {
    match expr {
        Expr::Binary(binary) => is_float(&binary.left, context) || is_float(&binary.right, context),
        Expr::Paren(inner) => is_float(&inner.expr, context),
        Expr::Lit(literal) => matches!(literal.lit, syn::Lit::Float(_)),
        Expr::Cast(cast) => ["f32", "f64"].contains(&syntax::type_name(&cast.ty).as_str()),
        _ => matches!(context.type_of(expr), Some("f32" | "f64")),
    }
}

pub fn nothing(node: Node, context: &Context) -> Vec<Edit> {
    let is_some = |expr: &Expr| matches!(expr, Expr::Call(call) if context.text(&call.func) == "Some");
    let (host, values): (&Expr, Vec<&Expr>) = match node {
        Node::Returned(value) => (value, vec![value]),
        Node::Expr(host @ Expr::Assign(assignment)) => (host, vec![&assignment.right]),
        // Most arguments have no default, so only those that plainly do are tried.
        Node::Expr(
            host @ (Expr::Call(syn::ExprCall { args, .. }) | Expr::MethodCall(syn::ExprMethodCall { args, .. })),
        ) => (host, args.iter().filter(|value| is_some(value) || context.type_of(value).is_some()).collect()),
        _ => return Vec::new(),
    };
    let replace = |value: &Expr| {
        let is_plain =
            matches!(value, Expr::Call(_) | Expr::MethodCall(_) | Expr::Path(_) | Expr::Field(_) | Expr::Binary(_));
        let is_empty = context.text(value) == "None" || context.text(value).ends_with("default()");
        let to = if is_some(value) { "None" } else { "Default::default()" };
        (is_plain && !is_empty).then(|| context.replace_in(host, context.source.range(value), to))
    };
    values.into_iter().filter_map(replace).collect()
}
