//! Reads the code that a call of a macro is given.
//!
//! An expression is read only where the macro is known to evaluate it. One that is turned into text would seem unreached.

use super::{bodies::Walker, scanner::Scanner};
use crate::macros::{Argument, Salvage, branches, holds_code, name_of, restored};
use crate::operators::Node;
use invmine_model::{MACRO_GENERATION, MacroText};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::ops::Range;
use syn::parse::{ParseStream, Parser};
use syn::{Block, Expr, Item, Macro, Pat, Stmt, Token, punctuated::Punctuated, visit::Visit};

/// Those of std whose arguments every generation reads.
const TRANSPARENT: [&str; 9] = ["vec", "format", "write", "writeln", "print", "println", "eprint", "eprintln", "r#try"];
/// More that take a list of expressions, from std and from crates that many use.
const PLAIN: [&str; 28] = [
    "anyhow",
    "assert",
    "assert_eq",
    "assert_ne",
    "bail",
    "dbg",
    "debug",
    "ensure",
    "error",
    "eyre",
    "format_args",
    "format_err",
    "info",
    "iproduct",
    "izip",
    "join",
    "log",
    "panic",
    "pin",
    "ready",
    "smallvec",
    "todo",
    "trace",
    "try",
    "try_join",
    "unimplemented",
    "unreachable",
    "warn",
];
/// These declare statics whose values are computed at run time.
const LAZY: [&str; 2] = ["lazy_static", "thread_local"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Item,
    /// In an `impl` or a trait.
    Member,
    Code,
}

fn expressions(call: &Macro) -> Option<Vec<Expr>> {
    let listed = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).map(Vec::from_iter);
    let repeated = |_| call.parse_body_with(Punctuated::<Expr, Token![;]>::parse_terminated).map(Vec::from_iter);
    // `width = n` names a format argument.
    let value = |argument| if let Expr::Assign(named) = argument { *named.right } else { argument };
    Some(listed.or_else(repeated).ok()?.into_iter().map(value).collect())
}

/// The value, the pattern and the guard.
fn matching(input: ParseStream) -> syn::Result<(Expr, Pat, Option<Expr>)> {
    let (value, _, pattern) = (input.parse()?, input.parse::<Token![,]>()?, Pat::parse_multi_with_leading_vert(input)?);
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
    input.parse::<TokenStream>().map(|_| (value, pattern, guard))
}

impl Scanner<'_> {
    pub fn macro_call(&mut self, call: &Macro, position: Position) {
        let (name, path) = (name_of(call), &call.path.segments);
        let is_of_std =
            path.len() == 1 || (path.len() == 2 && ["std", "core", "alloc"].iter().any(|it| path[0].ident == it));
        if TRANSPARENT.contains(&&*name) && is_of_std && position == Position::Code && self.expressions(call) {
            return;
        }
        // A `debug_assert!` is a test of its own.
        if self.facts.reads_macros && !name.starts_with("debug_assert") {
            let outer = self.here.clone();
            self.enter_macro(&name);
            if !self.arguments(call, &name, position) {
                self.leave_out(&name, self.source.range(call));
            }
            self.here = outer;
        }
    }

    pub fn enter_macro(&mut self, name: &str) {
        (self.here.generation, self.here.is_in_macro) = (MACRO_GENERATION, true);
        self.here.item_path += &format!("{name}!");
        if self.here.item.is_empty() {
            self.here.item = format!("{}!", restored(name));
        }
    }

    pub fn leave_out(&mut self, name: &str, range: Range<usize>) {
        if !self.here.skip_mutants {
            self.program.out_of_reach.push(MacroText { name: restored(name), file: self.file, range });
        }
    }

    /// `false` if some code is left unread.
    fn arguments(&mut self, call: &Macro, name: &str, position: Position) -> bool {
        if let Some(branches) = branches(call) {
            return branches.into_iter().fold(true, |is_read, (cfg, code)| {
                let Some(outer) = self.enter(&[cfg]) else { return is_read };
                let is_own_read = self.branch(code, position);
                self.here = outer;
                is_read && is_own_read
            });
        }
        let may_declare = position != Position::Code || self.here.function.is_none();
        let is_read = match name {
            _ if self.facts.macros.has(name) => {
                self.facts.macros.arguments(call).is_some_and(|all| self.own(all, position))
            }
            "matches" | "assert_matches" => self.matching(call),
            _ if LAZY.contains(&name) => self.lazy_statics(call),
            _ => (PLAIN.contains(&name) || TRANSPARENT.contains(&name)) && self.expressions(call),
        };
        match is_read {
            true => true,
            false if may_declare && !name.contains("quote") => self.salvage(call.tokens.clone(), position),
            false => !holds_code(call.tokens.clone()),
        }
    }

    fn expressions(&mut self, call: &Macro) -> bool {
        expressions(call).inspect(|all| all.iter().for_each(|it| Walker::new(self).visit_expr(it))).is_some()
    }

    fn matching(&mut self, call: &Macro) -> bool {
        let Ok((value, pattern, guard)) = call.parse_body_with(matching) else { return false };
        Walker::new(self).visit_expr(&value);
        Walker::new(self).scoped(|walker| {
            walker.visit_pat(&pattern);
            if let Some(guard) = &guard {
                walker.scanner.propose(Node::Guard(guard), &[]);
                walker.visit_expr(guard);
            }
        });
        true
    }

    fn branch(&mut self, code: TokenStream, position: Position) -> bool {
        let Ok(statements) = Block::parse_within.parse2(code.clone()) else { return self.salvage(code, position) };
        self.statements(statements, position);
        true
    }

    pub fn statements(&mut self, statements: Vec<Stmt>, position: Position) {
        let known = self.variables.len();
        for statement in &statements {
            match statement {
                Stmt::Item(item) => self.item_at(item, position),
                Stmt::Macro(it) if position != Position::Code => {
                    self.within(&it.attrs, |this| this.macro_call(&it.mac, position))
                }
                _ => Walker::new(self).visit_stmt(statement),
            }
        }
        self.variables.truncate(known);
        self.in_macros.extend(statements);
    }

    /// `false`, with nothing read, if the macro takes code as bare tokens or makes text of it.
    fn own(&mut self, arguments: Vec<Argument>, position: Position) -> bool {
        let is_opaque = |it: &&Argument| it.is_quoted || it.kind == "tt" || it.kind == "stmt";
        if holds_code(arguments.iter().filter(is_opaque).map(|it| it.tokens.clone()).collect()) {
            return false;
        }
        for Argument { kind, tokens, .. } in arguments.into_iter().filter(|it| !it.is_quoted) {
            match &*kind {
                "item" => self.unknown_items(Vec::from_iter(syn::parse2(tokens)), position),
                "expr" | "expr_2021" | "block" if let Ok(value) = syn::parse2::<Expr>(tokens.clone()) => {
                    Walker::new(self).visit_expr(&value);
                    self.in_macros.push(Stmt::Expr(value, None));
                }
                _ => {}
            }
        }
        true
    }

    fn lazy_statics(&mut self, call: &Macro) -> bool {
        let is_ref = |tree: &TokenTree| matches!(tree, TokenTree::Ident(word) if word == "ref");
        let mut tokens = TokenStream::from_iter(call.tokens.clone().into_iter().filter(|tree| !is_ref(tree)));
        tokens.extend((!tokens.to_string().ends_with(';')).then(|| <Token![;]>::default().into_token_stream()));
        let Ok(file) = syn::parse2::<syn::File>(tokens) else { return false };
        for item in file.items {
            let Item::Static(it) = item else { continue };
            self.within(&it.attrs, |this| {
                this.name_item(&it.ident);
                (this.here.function, this.here.block, this.here.is_constant) = (None, None, false);
                Walker::new(this).visit_expr(&it.expr);
            });
            self.in_macros.push(Stmt::Expr(*it.expr, None));
        }
        true
    }

    pub fn salvage(&mut self, tokens: TokenStream, position: Position) -> bool {
        let salvage = Salvage::of(tokens);
        let is_read = !salvage.leaves_code();
        self.unknown_items(salvage.items, position);
        is_read
    }

    /// The macro may put conditions on them, and may take no more items than it is given.
    fn unknown_items(&mut self, items: Vec<Item>, position: Position) {
        (self.here.may_be_dropped, self.here.takes_no_items) = (true, true);
        self.statements(items.into_iter().map(Stmt::Item).collect(), position);
    }
}
