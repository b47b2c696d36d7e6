//! SVR (Pol, figure 5) and VAR (Hulette's VariableName): another variable of the same type. ENUM: another variant.
//!
//! Only written types are known, so the first two draw on parameters, annotated `let`s and `self`'s fields.

use super::{Context, Edit, Node};
use invmine_codegen::syntax;
use invmine_model::MACRO_GENERATION;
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

/// A number or boolean that is read.
pub fn scalar(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Expr(expr) = node else { return Vec::new() };
    let generation = match context.parents.last() {
        _ if !context.type_of(expr).is_some_and(syntax::is_scalar) => return Vec::new(),
        _ if context.operation_on(expr).is_some() => 1,
        Some(Expr::Index(_) | Expr::Range(_) | Expr::Return(_)) => 1,
        Some(parent) if arguments(parent).iter().any(|argument| std::ptr::eq(*argument, expr)) => 1,
        Some(Expr::Assign(assignment)) if std::ptr::eq(&*assignment.right, expr) => MACRO_GENERATION,
        None | Some(Expr::Cast(_) | Expr::Struct(_) | Expr::Tuple(_)) => MACRO_GENERATION,
        _ => return Vec::new(),
    };
    peers(expr, context).into_iter().map(|peer| Edit { generation, ..context.replace(expr, peer) }).collect()
}

/// A variant of one of the project's enums, for those of its shape that are declared nearest to it.
pub fn variant(node: Node, context: &Context) -> Vec<Edit> {
    let (host, path) = match node {
        Node::Expr(host @ Expr::Call(call)) if let Expr::Path(path) = &*call.func => (host, &path.path),
        Node::Expr(host @ Expr::Path(path)) => (host, &path.path),
        _ => return Vec::new(),
    };
    let [.., ty, own] = &Vec::from_iter(path.segments.iter().map(|it| &it.ident))[..] else { return Vec::new() };
    let declared = match ty.to_string() {
        name if name == "Self" => context.owner.clone(),
        name if name.starts_with(char::is_uppercase) => context.facts.declared(context.module, ty),
        _ => return Vec::new(),
    };
    let all = context.facts.variants.get(&declared).map_or(&[][..], Vec::as_slice);
    let Some(at) =
        all.iter().position(|(name, fields)| *own == name && fields.is_empty() == matches!(host, Expr::Path(_)))
    else {
        return Vec::new();
    };
    let mut others = Vec::from_iter((0..all.len()).filter(|&other| other != at && all[other].1 == all[at].1));
    others.sort_by_key(|other| other.abs_diff(at));
    let edit = |&other: &usize| Edit {
        generation: MACRO_GENERATION,
        ..context.replace_in(host, context.source.range(own), &all[other].0)
    };
    others.iter().take(MAX_REPLACEMENTS).map(edit).collect()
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
