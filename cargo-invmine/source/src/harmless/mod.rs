//! Finds the code whose mutants are not worth a test. Hiding a real hole is far worse than showing a
//! harmless mutant, so each rule gives up at the first doubt.

mod capacity;
mod debug_output;
mod feeding;
mod hashing;
mod identity;
mod logging;
mod panic_wording;
#[cfg(test)]
mod tests;
mod tie;

use super::operators::{Context, Node, is_assignment};
use invmine_codegen::syntax;
use invmine_model::{Harmless, Mutant, SourceFile};
use std::ops::Range;
use syn::{Expr, ExprLit, Lit, Macro, Stmt};

const RULES: [fn(Node, &Context) -> Option<Zone>; 7] =
    [logging::zone, debug_output::zone, capacity::zone, hashing::zone, panic_wording::zone, tie::zone, identity::zone];

/// Methods that `std` has on many types, and that change nothing on any.
const GETTERS: [&str; 16] = [
    "len",
    "is_empty",
    "is_some",
    "is_none",
    "is_ok",
    "is_err",
    "min",
    "max",
    "saturating_add",
    "saturating_sub",
    "saturating_mul",
    "div_ceil",
    "size_hint",
    "elapsed",
    "as_millis",
    "as_secs",
];

/// The mutants inside a range are harmless.
pub struct Zone {
    range: Range<usize>,
    reason: Harmless,
    /// If so, only the mutant that puts this in place of the whole range.
    only: Option<&'static str>,
}

impl Zone {
    fn all(range: Range<usize>, reason: Harmless) -> Self {
        Self { range, reason, only: None }
    }

    fn holds(&self, inner: &Range<usize>) -> bool {
        self.range.start <= inner.start && inner.end <= self.range.end
    }
}

pub fn zones(node: Node, context: &Context) -> Vec<Zone> {
    RULES.iter().filter_map(|rule| rule(node, context)).collect()
}

/// The mutants and zones are all those of one file.
pub fn mark(source: &SourceFile, file: &syn::File, mut zones: Vec<Zone>, mutants: &mut [Mutant]) {
    if zones.is_empty() {
        return;
    }
    feeding::widen(source, file, &mut zones);
    let mut by_start = Vec::from_iter(mutants);
    by_start.sort_by_key(|mutant| mutant.range.start);
    for zone in &zones {
        let first = by_start.partition_point(|mutant| mutant.range.start < zone.range.start);
        for mutant in by_start[first..].iter_mut().take_while(|mutant| mutant.range.start <= zone.range.end) {
            if zone.holds(&mutant.range) && zone.only.is_none_or(|to| mutant.to == to && mutant.range == zone.range) {
                mutant.harmless.get_or_insert(zone.reason);
            }
        }
    }
}

/// Whether evaluating it does nothing but give a value.
fn is_plain(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Field(it) => is_plain(&it.base),
        Expr::Paren(it) => is_plain(&it.expr),
        Expr::Unary(it) => is_plain(&it.expr),
        Expr::Cast(it) => is_plain(&it.expr),
        Expr::Reference(it) => it.mutability.is_none() && is_plain(&it.expr),
        Expr::Binary(it) => !is_assignment(&it.op) && is_plain(&it.left) && is_plain(&it.right),
        // With no argument, `min` and `max` use up an iterator.
        Expr::MethodCall(it) if it.args.is_empty() && (it.method == "min" || it.method == "max") => false,
        Expr::MethodCall(it) => {
            GETTERS.iter().any(|name| it.method == name) && is_plain(&it.receiver) && it.args.iter().all(is_plain)
        }
        _ => false,
    }
}

/// Whether the source shows it to be one. Floats and other types may differ where they compare equal.
fn is_integer(expr: &Expr, context: &Context) -> bool {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => !number.suffix().starts_with('f'),
        Expr::Paren(it) => is_integer(&it.expr, context),
        Expr::Cast(it) => syntax::INTEGERS.contains(&context.source.text_of(&it.ty)),
        Expr::MethodCall(it) => {
            let mut own = context.facts.methods.values().filter_map(|methods| methods.get("len"));
            it.method == "len" && own.all(|signature| signature.ends_with("usize"))
        }
        _ => context.type_of(expr).is_some_and(|ty| syntax::INTEGERS.contains(&ty)),
    }
}

fn invoked(node: Node<'_>) -> Option<&Macro> {
    match node {
        Node::Expr(Expr::Macro(it)) => Some(&it.mac),
        Node::Statement(Stmt::Macro(it)) => Some(&it.mac),
        _ => None,
    }
}

/// Whether it is one of these, and not a macro of the package's own.
fn is_macro(invocation: &Macro, names: &[&str], context: &Context) -> bool {
    let name = invocation.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    names.contains(&&*name) && !context.facts.macros.has(&name)
}
