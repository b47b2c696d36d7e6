//! STMT, ARM and FIELD: a deleted statement, match arm, or field of a struct.

use super::{Context, Edit, Node, has_let, is_assignment};
use crate::spelling::spelled;
use invmine_codegen::syntax;
use invmine_model::{Form, MACRO_GENERATION, Subject};
use std::collections::BTreeSet;
use syn::{Arm, Expr, Pat, Stmt};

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
    // With the same body, it changes nothing unless an arm between the two takes its values.
    let is_alike = context.text(&arm.body) == context.text(&last.body);
    let mut between = of.arms.iter().rev().skip(1).take_while(|other| !std::ptr::eq(*other, arm));
    let are_apart = |other: &Arm| heads(&arm.pat).zip(heads(&other.pat)).is_some_and(|(a, b)| a.is_disjoint(&b));
    if !catches_all || (is_alike && between.all(are_apart)) {
        return Vec::new();
    }
    let (pattern, host, has_let) = match &arm.pat {
        Pat::Guard(guarded) => (&*guarded.pat, context.source.range(&guarded.guard), has_let(&guarded.guard)),
        plain => (plain, context.source.range(plain).end..context.source.range(plain).end, false),
    };
    let (edit, generation) = (
        Edit::new(context.source.range(arm), "", host, Form::Guard { has_let }),
        if is_alike { MACRO_GENERATION } else { 1 },
    );
    vec![edit.since(generation, Subject::Arm(spelled(pattern)))]
}

/// The variants or literals that a pattern matches, if it names them all.
fn heads(pattern: &Pat) -> Option<BTreeSet<String>> {
    let name = |path: &syn::Path| path.segments.last().map(|last| [last.ident.to_string()].into());
    match pattern {
        Pat::Guard(it) => heads(&it.pat),
        Pat::Or(it) => it.cases.iter().try_fold(BTreeSet::new(), |all, case| Some(&all | &heads(case)?)),
        Pat::Lit(it) => Some([spelled(it)].into()),
        Pat::Ident(it) if !syntax::is_variable(&it.ident) => Some([it.ident.to_string()].into()),
        Pat::Path(it) => name(&it.path),
        Pat::Struct(it) => name(&it.path),
        Pat::TupleStruct(it) => name(&it.path),
        _ => None,
    }
}

/// Only where `..` gives it another value.
pub fn field(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Expr(host @ Expr::Struct(data @ syn::ExprStruct { rest: Some(_), .. })) = node else { return Vec::new() };
    let delete = |field: syn::punctuated::Pair<&syn::FieldValue, _>| {
        let subject = Subject::Field { name: spelled(&field.value().member), of: spelled(&data.path) };
        context.replace_in(host, context.source.range(&field), "").since(MACRO_GENERATION, subject)
    };
    data.fields.pairs().filter(|field| field.value().attrs.is_empty()).map(delete).collect()
}
