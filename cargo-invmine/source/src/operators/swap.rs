//! Swaps a binary operator as an edit of the text would, which may regroup its neighbours:
//! `a - b * c` becomes `a - b + c`, not `a - (b + c)`.

use super::{Context, Edit, has_let};
use invmine_codegen::syntax;
use invmine_model::{Form, Operation};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, ExprBinary, ExprCast, ExprParen, ExprUnary};

pub const ASSIGNMENT: usize = 0;
pub const COMPARISON: usize = 3;

pub fn symbol(operator: &BinOp) -> String {
    operator.to_token_stream().to_string()
}

/// Higher binds tighter.
pub fn precedence(symbol: &str) -> usize {
    const LEVELS: [&[&str]; 9] = [
        &["||"],
        &["&&"],
        &["<", "<=", ">", ">=", "==", "!="],
        &["|"],
        &["^"],
        &["&"],
        &["<<", ">>"],
        &["+", "-"],
        &["*", "/", "%"],
    ];
    LEVELS.iter().position(|level| level.contains(&symbol)).map_or(ASSIGNMENT, |level| level + 1)
}

fn level(expr: &Expr) -> Option<usize> {
    if let Expr::Binary(binary) = expr { Some(precedence(&symbol(&binary.op))) } else { None }
}

pub fn swap(expr: &Expr, binary: &ExprBinary, to: &str, context: &Context) -> Edit {
    let (operator, own, new) = (context.source.range(&binary.op), precedence(&symbol(&binary.op)), precedence(to));
    // The outermost of the unbracketed operations that the swap could regroup.
    let same_family = |parent: &&&Expr| {
        level(parent).is_some_and(|level| level != ASSIGNMENT && level.cmp(&COMPARISON) == own.cmp(&COMPARISON))
    };
    let chain = || context.parents.iter().rev().take_while(same_family).last().copied().unwrap_or(expr);
    let (host, form) = match own {
        _ if own != new && regroups(expr, binary, new, context) => (chain(), Form::Copies { scalar: true }),
        ASSIGNMENT if has_effects(&binary.left) => (expr, Form::Copies { scalar: false }),
        ASSIGNMENT => (expr, Form::Operands { operator: operator.clone(), kind: Operation::Assignment }),
        // `&&` and `||` may not evaluate their right side.
        _ if own < COMPARISON => (expr, Form::Copies { scalar: true }),
        // Unsafe code can change the left operand while it is borrowed.
        COMPARISON if context.is_unsafe && has_effects(&binary.right) => (expr, Form::Copies { scalar: true }),
        COMPARISON => (expr, Form::Operands { operator: operator.clone(), kind: Operation::Comparison }),
        // Only in a copy can rustc see that the new operator is certain to panic, and refuse it.
        _ if context.text(&binary.right) == "0" || is_constant(expr, context) => (expr, Form::Copies { scalar: true }),
        _ => (expr, Form::Operands { operator: operator.clone(), kind: Operation::Arithmetic }),
    };
    // After `as usize`, a `<` opens generic arguments. `let` cannot stand beside `||`.
    let opens_generics = ["<", "<<"].contains(&to) && ends_in_cast(&binary.left);
    let parses = !(opens_generics || (own < COMPARISON && has_let(chain())));
    let operands = Some([context.source.expr_range(&binary.left), context.source.expr_range(&binary.right)]);
    Edit { parses, operands, ..Edit::new(operator, to, context.source.expr_range(host), form) }
}

fn regroups(expr: &Expr, binary: &ExprBinary, new: usize, context: &Context) -> bool {
    let escapes_parent = match context.parents.last() {
        Some(parent @ Expr::Binary(outer)) if std::ptr::eq(&*outer.left, expr) => level(parent) > Some(new),
        Some(parent) => level(parent) >= Some(new),
        None => false,
    };
    escapes_parent
        || level(&binary.left).is_some_and(|left| left < new)
        || level(&binary.right).is_some_and(|right| right <= new)
}

pub fn ends_in_cast(expr: &Expr) -> bool {
    match expr {
        Expr::Cast(cast) => syntax::is_scalar(&cast.ty.to_token_stream().to_string()),
        Expr::Binary(binary) => ends_in_cast(&binary.right),
        _ => false,
    }
}

/// A macro's variable may stand for a constant.
fn is_constant(expr: &Expr, context: &Context) -> bool {
    match expr {
        Expr::Path(path) if path.path.get_ident().is_some() && context.text(expr).starts_with('$') => true,
        Expr::Lit(_) => true,
        Expr::Path(path) => path.path.segments.last().is_some_and(|last| !syntax::is_variable(&last.ident)),
        Expr::Binary(binary) => is_constant(&binary.right, context) && is_constant(&binary.left, context),
        Expr::Paren(ExprParen { expr, .. })
        | Expr::Unary(ExprUnary { expr, .. })
        | Expr::Cast(ExprCast { expr, .. }) => is_constant(expr, context),
        _ => false,
    }
}

/// Whether evaluating it may do more than read.
fn has_effects(expr: &Expr) -> bool {
    struct Found(bool);
    impl Visit<'_> for Found {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |=
                matches!(expr, Expr::Call(_) | Expr::MethodCall(_) | Expr::Macro(_) | Expr::Block(_) | Expr::Unsafe(_));
            visit::visit_expr(self, expr);
        }
    }
    let mut found = Found(false);
    found.visit_expr(expr);
    found.0
}
