//! Finds variables whose type may rest on a single statement. A switch keeps a deleted statement in
//! sight of the compiler, so only a build of the plain edit tells whether that edit compiles.

use syn::visit::{self, Visit};
use syn::{Expr, Ident, Local, Pat, Stmt};

/// `rest` are the statements after it in its block.
pub fn rests_on_one_use(local: &Local, rest: &[Stmt], has_known_result: bool) -> bool {
    let (Pat::Ident(binding), Some(init)) = (&local.pat, &local.init) else { return false };
    if !leaves_type_open(&init.expr) {
        return false;
    }
    let mut uses = Uses { name: &binding.ident, has_known_result, telling: 0 };
    for statement in rest {
        match statement {
            Stmt::Expr(tail, None) => uses.visit_result(tail),
            _ => uses.visit_stmt(statement),
        }
    }
    uses.telling == 1
}

/// As `Vec::new()`, `vec![]` and `None` do.
fn leaves_type_open(value: &Expr) -> bool {
    match value {
        Expr::Path(it) => it.path.is_ident("None"),
        Expr::Macro(it) => it.mac.tokens.is_empty(),
        Expr::Call(call) if let Expr::Path(function) = &*call.func => {
            let names = &function.path.segments;
            let is_told = names.iter().any(|it| !it.arguments.is_none() || it.ident == "String" || it.ident == "Self");
            let is_empty = call.args.is_empty() || names.last().is_some_and(|it| it.ident == "with_capacity");
            is_empty && !is_told
        }
        _ => false,
    }
}

struct Uses<'a> {
    name: &'a Ident,
    /// Whether the function's signature names the type of its result.
    has_known_result: bool,
    /// Those that can tell the compiler the variable's type.
    telling: usize,
}

impl Uses<'_> {
    fn is_variable(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Path(it) if it.path.is_ident(self.name))
    }

    fn visit_result(&mut self, result: &Expr) {
        if self.has_known_result || !self.is_variable(result) {
            self.visit_expr(result);
        }
    }
}

impl Visit<'_> for Uses<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::MethodCall(call) if self.is_variable(&call.receiver) => {
                self.telling += usize::from(call.args.iter().any(|it| !matches!(it, Expr::Closure(_))));
                call.args.iter().for_each(|it| self.visit_expr(it));
            }
            Expr::ForLoop(repeat) if self.is_variable(&repeat.expr) => self.visit_block(&repeat.body),
            Expr::Return(exit) => exit.expr.iter().for_each(|it| self.visit_result(it)),
            _ if self.is_variable(expr) => self.telling += 1,
            _ => visit::visit_expr(self, expr),
        }
    }
}
