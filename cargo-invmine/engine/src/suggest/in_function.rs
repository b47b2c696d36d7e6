//! Puts a `debug_assert!` into a function, before its tail and its `return`s.

use super::assertion::{Assertion, Style};
use super::patch::{Insertion, Patched, Suggested};
use super::syntax::Subject;
use invmine_analysis::invariant::{Claim, Term};
use invmine_codegen::syntax;
use std::ops::Range;
use syn::visit::{self, Visit};
use syn::{Expr, FnArg, PatIdent, ReturnType, Stmt, Type};

/// The ranks of what goes at one offset.
mod rank {
    pub const CLOSE_BINDING: usize = 0;
    pub const KEEP_OLD: usize = 1;
    pub const ASSERT: usize = 2;
    pub const OPEN_BINDING: usize = 3;
    pub const RESULT: usize = 4;
}

/// The names that a body binds, and its `return` statements. Closures and items have their own.
#[derive(Default)]
struct Body<'a> {
    bound: Vec<String>,
    returns: Vec<(&'a Stmt, Option<&'a Expr>)>,
}

impl<'a> Visit<'a> for Body<'a> {
    fn visit_pat_ident(&mut self, pattern: &'a PatIdent) {
        self.bound.push(pattern.ident.to_string());
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Expr(Expr::Return(exit), _) => self.returns.push((statement, exit.expr.as_deref())),
            Stmt::Item(_) => {}
            _ => visit::visit_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        if !matches!(expression, Expr::Closure(_) | Expr::Async(_)) {
            visit::visit_expr(self, expression);
        }
    }
}

/// Whether evaluating it changes nothing, as with `Ok(())`.
fn is_inert(expression: &Expr) -> bool {
    match expression {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Tuple(tuple) => tuple.elems.iter().all(is_inert),
        Expr::Call(call) => {
            matches!(&*call.func, Expr::Path(path) if ["Ok", "Err", "Some"].iter().any(|name| path.path.is_ident(name)))
                && call.args.iter().all(is_inert)
        }
        _ => false,
    }
}

impl Subject<'_> {
    /// `Ok` if the function returns a `Result`, and otherwise `Some`.
    pub fn success(&self) -> &'static str {
        let is_result =
            matches!(&self.signature.output, ReturnType::Type(_, it) if syntax::type_name(it).contains("Result"));
        if is_result { "Ok" } else { "Some" }
    }

    /// The assertion at the tail alone; then at each `return` too, if there is one.
    pub fn assertions(&self, claim: &Claim) -> Vec<Suggested> {
        let mut body = Body::default();
        body.visit_block(self.body);
        let is_unstable =
            |term: &Term| body.bound.contains(&term.root.name) || self.may_move_or_assign(&term.root.name);
        let style =
            Style { macro_name: "debug_assert", object: "self", success: self.success(), is_unstable: &is_unstable };
        let (Some(assertion), Some(first), Some(last)) =
            (style.assertion(claim), self.body.stmts.first(), self.body.stmts.last())
        else {
            return Vec::new();
        };
        let start = self.source.range(first).start;
        let keep =
            |line: &String| Insertion { offset: start, rank: rank::KEEP_OLD, text: line.clone() + &self.gap(start) };
        let mut insertions: Vec<Insertion> = assertion.before.iter().map(keep).collect();
        insertions.extend(self.at_tail(&assertion, last));
        let code = Vec::from_iter(assertion.after.iter().map(|(_, line)| &**line)).join(" ");
        let mut everywhere = insertions.clone();
        for &(statement, value) in body.returns.iter().filter(|(statement, _)| !std::ptr::eq(*statement, last)) {
            everywhere.extend(self.at_return(&assertion, statement, value));
        }
        let mut ways = vec![insertions, everywhere];
        ways.dedup();
        ways.into_iter().map(|insertions| self.suggested(&code, insertions)).collect()
    }

    fn suggested(&self, code: &str, insertions: Vec<Insertion>) -> Suggested {
        let Self { source, function, .. } = *self;
        let patched = Patched::new(source, &[(0, &insertions)], &[]).text;
        let line = source.line(function.range.start);
        let whole_function = source.lines(line, line).start..function.range.end + patched.len() - source.text.len();
        Suggested {
            manifest_entry: None,
            function: function.name.clone(),
            source: source.clone(),
            scope: source.range(self.body),
            code: code.into(),
            snippet: patched[whole_function].replace('\r', ""),
            insertions,
            alone: None,
            kills: Vec::new(),
        }
    }

    fn may_move_or_assign(&self, name: &str) -> bool {
        self.signature.inputs.iter().any(|input| match input {
            FnArg::Receiver(receiver) => name == "self" && !self.source.text_of(receiver).starts_with('&'),
            FnArg::Typed(parameter) => {
                let is_copied =
                    matches!(*parameter.ty, Type::Reference(_)) || syntax::is_scalar(&syntax::type_name(&parameter.ty));
                syntax::bindings(&parameter.pat).iter().any(|bound| bound == name)
                    && (!is_copied || self.source.text_of(&parameter.pat).starts_with("mut "))
            }
        })
    }

    /// What separates two statements at an offset: a new line, unless others share the line.
    fn gap(&self, offset: usize) -> String {
        let indent = self.indent_at(offset);
        if self.source.position(offset).1 == indent.chars().count() + 1 { format!("\n{indent}") } else { " ".into() }
    }

    fn lines(&self, assertion: &Assertion, gap: &str) -> String {
        let unit = if gap == " " { "" } else { self.indent_unit() };
        assertion.after.iter().map(|(depth, line)| unit.repeat(*depth) + line).collect::<Vec<_>>().join(gap)
    }

    fn before(&self, assertion: &Assertion, offset: usize) -> Vec<Insertion> {
        let gap = self.gap(offset);
        vec![Insertion { offset, rank: rank::ASSERT, text: self.lines(assertion, &gap) + &gap }]
    }

    fn at_tail(&self, assertion: &Assertion, last: &Stmt) -> Vec<Insertion> {
        let Range { start, end } = self.source.range(last);
        let (gap, is_unit) = (self.gap(start), matches!(self.signature.output, ReturnType::Default));
        let at_end = |rank, text: String| Insertion { offset: end, rank, text };
        let mut insertions = vec![at_end(rank::ASSERT, gap.clone() + &self.lines(assertion, &gap))];
        match last {
            Stmt::Expr(Expr::Return(exit), _) => return self.at_return(assertion, last, exit.expr.as_deref()),
            _ if is_unit => insertions.extend(
                (!self.source.text[..end].ends_with([';', '}'])).then(|| at_end(rank::CLOSE_BINDING, ";".into())),
            ),
            Stmt::Expr(tail, None) if is_inert(tail) && !assertion.needs_result => {
                return self.before(assertion, start);
            }
            _ => insertions.extend([
                Insertion { offset: start, rank: rank::OPEN_BINDING, text: self.binding() },
                at_end(rank::CLOSE_BINDING, ";".into()),
                at_end(rank::RESULT, gap + "result"),
            ]),
        }
        insertions
    }

    fn at_return(&self, assertion: &Assertion, statement: &Stmt, value: Option<&Expr>) -> Vec<Insertion> {
        let Some(value) = value.filter(|value| assertion.needs_result || !is_inert(value)) else {
            return self.before(assertion, self.source.range(statement).start);
        };
        let Range { start, end } = self.source.range(value);
        vec![
            Insertion { offset: start, rank: rank::OPEN_BINDING, text: format!("{{ {}", self.binding()) },
            Insertion { offset: end, rank: rank::CLOSE_BINDING, text: ";".into() },
            Insertion { offset: end, rank: rank::ASSERT, text: format!(" {}", self.lines(assertion, " ")) },
            Insertion { offset: end, rank: rank::RESULT, text: " result }".into() },
        ]
    }

    /// The type is written out, since the assertion uses the result before it is returned.
    fn binding(&self) -> String {
        match &self.signature.output {
            ReturnType::Type(_, ty) if !self.source.text_of(ty).contains("impl ") => {
                format!("let result: {} = ", self.source.text_of(ty))
            }
            _ => "let result = ".into(),
        }
    }
}
