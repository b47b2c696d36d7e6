//! Reads the rules of a `macro_rules!`. What is found there is instrumented once, for all its expansions.

use super::{bodies::Walker, macro_calls::Position, scanner::Scanner};
use crate::macros::{declared, holds_code, rules, template};
use invmine_codegen::marks;
use invmine_model::{Entrance, Function, MacroText};
use proc_macro2::Group;
use syn::{Block, Expr, ItemMacro, Stmt, UnOp, ext::IdentExt, parse::Parser};

/// Whether it computes a value of its own, around which braces change nothing. Others may be places, types or patterns.
fn is_computation(expr: &Expr) -> bool {
    match expr {
        Expr::Paren(inner) => is_computation(&inner.expr),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Not(_)),
        Expr::Block(it) => !it.block.stmts.is_empty(),
        Expr::Binary(_) | Expr::Cast(_) | Expr::If(_) | Expr::Match(_) | Expr::Unsafe(_) => true,
        Expr::ForLoop(_) | Expr::Loop(_) | Expr::While(_) => true,
        _ => false,
    }
}

impl Scanner<'_> {
    pub fn macro_rules(&mut self, definition: &ItemMacro, name: &syn::Ident) {
        let (name, range) = (name.unraw().to_string(), self.source.range(definition));
        if self.here.own_macro.is_some() {
            // Its variables cannot be told from those of the rule that it stands in.
            if holds_code(definition.mac.tokens.clone()) {
                self.leave_out(&name, range);
            }
            return;
        }
        let is_exported = marks::has(&definition.attrs, &["macro_export"]);
        self.program.exported_macros.extend(is_exported.then(|| MacroText {
            name: name.clone(),
            file: self.file,
            range,
        }));
        self.here.item.clear();
        self.enter_macro(&name);
        // That no test expands an exported macro is a gap in the tests. Any other is not built, as under `cfg`.
        (self.here.may_be_dropped, self.here.takes_no_items) = (!is_exported, false);
        (self.here.own_macro, self.here.is_constant) = (Some(name.clone()), false);
        for [pattern, body] in rules(&definition.mac) {
            let (tokens, gaps) = template(self.source, &declared(pattern.stream()), body.stream());
            let outer = (std::mem::replace(&mut self.gaps, gaps), self.here.clone());
            match Block::parse_within.parse2(tokens.clone()) {
                Ok(statements) => self.rule(&name, &body, statements, is_exported),
                Err(_) if self.salvage(tokens, Position::Item) => {}
                Err(_) => self.leave_out(&name, self.source.range(&body)),
            }
            (self.gaps, self.here) = outer;
        }
    }

    fn rule(&mut self, name: &str, group: &Group, statements: Vec<Stmt>, is_public: bool) {
        let range = self.source.range(group);
        let body = range.start + 1..range.end - 1;
        // Whether a marker can stand before it with no braces; `None` if none can.
        let takes_statement = match &statements[..] {
            all if all.iter().all(|it| matches!(it, Stmt::Item(_) | Stmt::Macro(_))) => None,
            [Stmt::Expr(expr, None)] => {
                (is_computation(expr) && self.gaps.is_balanced(&self.source.range(expr))).then_some(false)
            }
            [Stmt::Expr(..)] => None,
            _ => Some(true),
        };
        let Some(takes_statement) = takes_statement else { return self.statements(statements, Position::Code) };
        let (item, line) = (self.here.item.clone(), self.source.line(range.start));
        let function = Function {
            file: self.file,
            name: item.clone(),
            short_name: name.into(),
            title: item.clone(),
            path_in_file: item,
            is_in_macro: true,
            is_public,
            line,
            range: range.clone(),
            body: body.clone(),
            condition: self.condition(),
            ..Function::default()
        };
        self.here.function = Some(self.program.functions.push(function));
        Walker::new(self).in_block(body, takes_statement, range.start..range.start + 1, Entrance::Call, |walker| {
            walker.scanner.statements(statements, Position::Code)
        });
    }
}
