//! STMT and ARM: a deleted statement, and a deleted match arm.

use super::{Context, Edit, Node, has_let, is_assignment};
use crate::model::Form;
use invmine_codegen::syntax;
use syn::{Expr, Pat, Stmt};

/// Calls that end the program or a borrow, so that the code seldom compiles without them; and
/// calls that only tune capacity.
const KEPT_CALLS: [&str; 9] = [
    "exit",
    "abort",
    "unreachable_unchecked",
    "resume_unwind",
    "panic_any",
    "drop",
    "reserve",
    "reserve_exact",
    "shrink_to_fit",
];

pub fn statement(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Statement(statement @ Stmt::Expr(expr, Some(_))) = node else { return Vec::new() };
    if !is_deletable(expr, context) {
        return Vec::new();
    }
    let range = context.source.range(statement);
    vec![Edit::new(range.clone(), "", range, Form::Statement).default_if(true)]
}

fn is_deletable(expr: &Expr, context: &Context) -> bool {
    let is_optional = |name: &syn::Ident| {
        !KEPT_CALLS.iter().any(|kept| name == kept) && !context.facts.diverging.contains(&name.to_string())
    };
    match expr {
        Expr::Try(inner) => is_deletable(&inner.expr, context),
        Expr::Await(inner) => is_deletable(&inner.base, context),
        Expr::MethodCall(call) => is_optional(&call.method),
        Expr::Call(call) => {
            !matches!(&*call.func, Expr::Path(path) if path.path.segments.last().is_some_and(|last| !is_optional(&last.ident)))
        }
        Expr::Assign(assignment) => {
            !context.variable(&assignment.left).is_some_and(|variable| variable.is_assigned_later)
        }
        Expr::Binary(binary) => is_assignment(&binary.op),
        _ => false,
    }
}

/// Only where a last arm catches everything, since the match must stay exhaustive.
pub fn arm(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Arm { arm, of } = node else { return Vec::new() };
    let Some(last) = of.arms.last().filter(|last| !std::ptr::eq(*last, arm) && last.attrs.is_empty()) else {
        return Vec::new();
    };
    let catches_all = match &last.pat {
        Pat::Ident(binding) => binding.subpat.is_none() && syntax::is_variable(&binding.ident),
        other => matches!(other, Pat::Wild(_)),
    };
    if !catches_all || context.text(&arm.body) == context.text(&last.body) {
        return Vec::new();
    }
    let (host, has_let) = match &arm.pat {
        Pat::Guard(guarded) => (context.source.range(&guarded.guard), has_let(&guarded.guard)),
        plain => (context.source.range(plain).end..context.source.range(plain).end, false),
    };
    vec![Edit::new(context.source.range(arm), "", host, Form::Guard { has_let }).default_if(true)]
}
