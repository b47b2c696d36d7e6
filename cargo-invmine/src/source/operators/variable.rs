//! SVR (Pol, figure 5) and VAR (Hulette's VariableName): another variable of the same type.
//!
//! Only written types are known, so both draw on parameters, annotated `let`s and `self`'s fields.

use super::{Context, Edit, Node};
use invmine_codegen::syntax;
use syn::Expr;

/// The nearest few are the likely slips.
const MAX_REPLACEMENTS: usize = 3;

/// The nearest other variables or fields with the type of `expr`.
fn peers(expr: &Expr, context: &Context) -> Vec<String> {
    let Some(ty) = context.type_of(expr) else { return Vec::new() };
    let mut seen = vec![context.text(expr).to_owned()];
    let mut found = Vec::new();
    if matches!(expr, Expr::Field(_)) {
        let fields = context.facts.fields.get(context.owner).into_iter().flatten();
        let alike = fields.filter(|(_, other)| *other == ty).map(|(name, _)| format!("self.{name}"));
        found.extend(alike.filter(|name| *name != seen[0]));
    }
    for variable in context.variables.iter().rev() {
        // An inner variable hides an outer one of its name, whatever their types.
        if !seen.contains(&variable.name) && variable.ty.as_deref() == Some(ty) && !variable.is_assigned_later {
            found.push(variable.name.clone());
        }
        seen.push(variable.name.clone());
    }
    found.truncate(MAX_REPLACEMENTS);
    found
}

fn arguments(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Call(call) => call.args.iter().collect(),
        Expr::MethodCall(call) => call.args.iter().collect(),
        _ => Vec::new(),
    }
}

/// A number or boolean that is read as an operand, an argument or an index.
pub fn scalar(node: Node, context: &Context) -> Vec<Edit> {
    let (Node::Expr(expr), Some(parent)) = (node, context.parents.last()) else { return Vec::new() };
    let is_read = context.operation_on(expr).is_some()
        || matches!(parent, Expr::Index(_) | Expr::Range(_) | Expr::Return(_))
        || arguments(parent).iter().any(|argument| std::ptr::eq(*argument, expr));
    if !is_read || !context.type_of(expr).is_some_and(syntax::is_scalar) {
        return Vec::new();
    }
    peers(expr, context).into_iter().map(|peer| context.replace(expr, peer)).collect()
}

/// What SVR leaves: an assigned field, and a receiver or argument that is not a scalar.
pub fn other(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Expr(host) = node else { return Vec::new() };
    let mut uses = arguments(host);
    if let Expr::MethodCall(call) = host {
        uses.push(&call.receiver);
    }
    uses.retain(|expr| !context.type_of(expr).is_some_and(syntax::is_scalar));
    match host {
        Expr::Assign(assignment) if matches!(*assignment.left, Expr::Field(_)) => uses.push(&assignment.left),
        _ => {}
    }
    let edits = |expr| {
        peers(expr, context).into_iter().map(move |peer| context.replace_in(host, context.source.range(expr), peer))
    };
    uses.into_iter().flat_map(edits).collect()
}
