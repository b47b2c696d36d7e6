//! Walks the code inside an item: finds its blocks, tracks its variables, and offers each node
//! to the operators.

use super::{chains::LongChain, facts::type_text, macro_calls::Position, needs, scanner::Scanner};
use crate::macros::name_of;
use crate::operators::{Node, Variable};
use invmine_codegen::syntax;
use invmine_model::{Entrance, Need, SourceFile};
use proc_macro2::TokenStream;
use quote::ToTokens;
use std::ops::Range;
use syn::parse::{ParseStream, Parser};
use syn::visit::{self, Visit};
use syn::{Arm, AttrStyle, Attribute, Block, Expr, ExprIf, FieldValue};
use syn::{Item, Local, Macro, Pat, PatType, Stmt};

pub struct Walker<'s, 'a, 'ast> {
    pub scanner: &'s mut Scanner<'a>,
    parents: Vec<&'ast Expr>,
}

/// The text between a block's braces, after any inner attributes.
pub fn interior(source: &SourceFile, block: &Block, attributes: &[Attribute]) -> Range<usize> {
    let braces = source.range(&block.brace_token.span.join());
    let inner = attributes.iter().filter(|attribute| matches!(attribute.style, AttrStyle::Inner(_)));
    let start = match (inner.count(), block.stmts.first()) {
        (0, _) => braces.start + 1,
        // An inner doc comment runs to the end of its line, so nothing may follow it there.
        (_, Some(first)) => source.range(first).start,
        (_, None) => braces.end - 1,
    };
    start..braces.end - 1
}

/// In a macro's rule, a variable may stand for it.
pub fn is_written_out(source: &SourceFile, block: &Block) -> bool {
    source.text_of(&block.brace_token.span.join()).starts_with('{')
}

/// The name of what a statement or expression calls last.
fn called(expr: &Expr) -> Option<&syn::Ident> {
    match expr {
        Expr::Try(inner) => called(&inner.expr),
        Expr::Await(inner) => called(&inner.base),
        Expr::MethodCall(call) => Some(&call.method),
        Expr::Call(call) if let Expr::Path(path) = &*call.func => path.path.segments.last().map(|last| &last.ident),
        _ => None,
    }
}

fn leading_attributes(source: &SourceFile, node: &impl ToTokens) -> Vec<Attribute> {
    if !source.text_of(node).starts_with(['#', '/']) {
        return Vec::new();
    }
    let parser = |input: ParseStream| Ok((Attribute::parse_outer(input)?, input.parse::<TokenStream>()?).0);
    parser.parse2(node.to_token_stream()).unwrap_or_default()
}

/// Those of an argument or of an element of an array or tuple, which `cfg` may leave out.
fn own_attributes(expr: &Expr) -> &[Attribute] {
    macro_rules! of {
        ($($kind:ident)*) => { match expr { $(Expr::$kind(inner) => &inner.attrs,)* _ => &[] } };
    }
    of!(Array Block Call Closure Field If Index Lit Macro Match MethodCall Paren Path Reference Struct Try Tuple Unary)
}

impl<'s, 'a, 'ast> Walker<'s, 'a, 'ast> {
    pub fn new(scanner: &'s mut Scanner<'a>) -> Self {
        Self { scanner, parents: Vec::new() }
    }

    pub fn function_body(&mut self, block: &'ast Block) {
        if let Some(Stmt::Expr(tail, None)) = block.stmts.last() {
            self.scanner.propose(Node::Returned(tail), &[]);
        }
        self.visit_block(block);
    }

    pub fn in_block(
        &mut self,
        range: Range<usize>,
        braced: bool,
        header: Range<usize>,
        entrance: Entrance,
        walk: impl FnOnce(&mut Self),
    ) {
        let parent = self.scanner.here.block;
        let takes_marker = !self.scanner.here.is_constant && self.scanner.gaps.is_balanced(&range);
        if let Some(function) = self.scanner.here.function.filter(|_| takes_marker) {
            let (needs, needs_more, is_fixed_by_build, names) = Default::default();
            let block = invmine_model::Block {
                function,
                parent,
                condition: self.scanner.condition(),
                range,
                braced,
                header,
                entrance,
                needs,
                needs_more,
                is_fixed_by_build,
                names,
            };
            self.scanner.here.block = Some(self.scanner.program.blocks.push(block));
        }
        walk(self);
        self.scanner.here.block = parent;
    }

    fn branch(&mut self, block: &'ast Block, attributes: &[Attribute], header: Range<usize>, entrance: Entrance) {
        if is_written_out(self.scanner.source, block) {
            let range = interior(self.scanner.source, block, attributes);
            self.in_block(range, true, header, entrance, |this| this.visit_block(block));
        }
    }

    fn in_call(&mut self, expr: Option<&Expr>, walk: impl FnOnce(&mut Self)) {
        let skipped =
            self.scanner.choice.skipped_calls.iter().find(|&name| expr.and_then(called).is_some_and(|it| it == name));
        let Some(name) = skipped else { return walk(self) };
        let outer = self.scanner.here.skipped_call.replace(name.clone());
        walk(self);
        self.scanner.here.skipped_call = outer;
    }

    /// Whether a macro's caller gives one of the operators around it, so that its operands are not known.
    fn has_unknown_grouping(&self, expr: &Expr) -> bool {
        let chain = self.parents.iter().rev().take_while(|parent| matches!(parent, Expr::Binary(_)));
        matches!(expr, Expr::Binary(_))
            && self.scanner.gaps.has_unknown_operator(|| self.range(chain.last().copied().unwrap_or(expr)))
    }

    pub fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let len = self.scanner.variables.len();
        walk(self);
        self.scanner.variables.truncate(len);
    }

    fn with_attributes(&mut self, attributes: &[Attribute], walk: impl FnOnce(&mut Self)) {
        if attributes.is_empty() {
            walk(self);
        } else if let Some(outer) = self.scanner.enter(attributes) {
            walk(self);
            self.scanner.here = outer;
        }
    }

    fn range(&self, node: &impl ToTokens) -> Range<usize> {
        self.scanner.source.range(node)
    }

    /// The header of a branch, and what makes a test take it or pass it by.
    fn outcomes(&self, condition: &Expr) -> (Range<usize>, [Entrance; 2]) {
        let entrance = |matches| match condition {
            Expr::Let(it) => Entrance::Pattern { value: self.range(&it.expr), pattern: self.range(&it.pat), matches },
            _ => Entrance::Condition(matches),
        };
        (self.range(condition), [true, false].map(entrance))
    }

    /// For the first block that `walk` finds.
    fn needing(&mut self, needs: Vec<Need>, condition: Option<&Expr>, walk: impl FnOnce(&mut Self)) {
        let first = self.scanner.program.blocks.next_idx();
        walk(self);
        if let Some(block) = self.scanner.program.blocks.get_mut(first) {
            (block.needs, block.needs_more) = (needs, matches!(condition, Some(Expr::Binary(_))));
            block.is_fixed_by_build = condition.is_some_and(needs::is_fixed_by_build);
        }
    }

    fn walk_if(&mut self, branch: &'ast ExprIf) {
        let (header, [taken, passed]) = self.outcomes(&branch.cond);
        let [to_take, to_pass] =
            [true, false].map(|truth| needs::of_condition(&branch.cond, truth, self.scanner.here.owner.name()));
        let condition = Some(&*branch.cond);
        self.scoped(|this| {
            this.visit_expr(&branch.cond);
            this.needing(to_take, condition, |this| this.branch(&branch.then_branch, &[], header.clone(), taken));
        });
        self.needing(to_pass, condition, |this| match branch.else_branch.as_ref().map(|(_, it)| &**it) {
            Some(Expr::Block(otherwise)) => this.branch(&otherwise.block, &[], header, passed),
            Some(next) => this.in_block(this.range(next), false, header, passed, |this| this.visit_expr(next)),
            None => {}
        });
    }

    fn walk_arm(&mut self, scrutinee: &Expr, arm: &'ast Arm) {
        let (header, value) = (self.range(&arm.pat), self.range(scrutinee));
        let entrance = match &arm.pat {
            Pat::Wild(_) => Entrance::LastArm { value, binding: None },
            Pat::Ident(it) if it.subpat.is_none() && it.ident.to_string().starts_with(char::is_lowercase) => {
                Entrance::LastArm { value, binding: Some(header.clone()) }
            }
            _ => Entrance::Pattern { value, pattern: header.clone(), matches: true },
        };
        self.scoped(|this| {
            this.visit_pat(&arm.pat);
            this.needing(needs::of_pattern(&arm.pat, this.scanner.here.owner.name()), None, |this| match &*arm.body {
                Expr::Block(body) if body.attrs.is_empty() => this.branch(&body.block, &[], header, entrance),
                body => this.in_block(this.range(body), false, header, entrance, |this| this.visit_expr(body)),
            });
        });
    }

    fn note_enclosure(&mut self, node: &impl ToTokens) {
        if let Some(function) = self.scanner.here.function {
            let range = self.range(node);
            self.scanner.program.functions[function].enclosures.push(range);
        }
    }

    fn walk_children(&mut self, expr: &'ast Expr) {
        if matches!(expr, Expr::Closure(_) | Expr::Async(_) | Expr::Const(_)) {
            self.note_enclosure(expr);
        }
        match expr {
            Expr::If(branch) => self.walk_if(branch),
            Expr::While(repeat) => self.scoped(|this| {
                let (header, [taken, _]) = this.outcomes(&repeat.cond);
                this.visit_expr(&repeat.cond);
                this.branch(&repeat.body, &repeat.attrs, header, taken);
            }),
            Expr::ForLoop(repeat) => self.scoped(|this| {
                this.visit_expr(&repeat.expr);
                this.visit_pat(&repeat.pat);
                this.branch(&repeat.body, &repeat.attrs, this.range(&repeat.expr), Entrance::Item);
            }),
            Expr::Loop(repeat) => {
                self.branch(&repeat.body, &repeat.attrs, self.range(&repeat.loop_token), Entrance::Loop)
            }
            Expr::Match(choice) => {
                self.visit_expr(&choice.expr);
                for arm in &choice.arms {
                    self.with_attributes(&arm.attrs, |this| {
                        this.scanner.propose(Node::Arm { arm, of: choice }, &this.parents);
                        this.walk_arm(&choice.expr, arm);
                    });
                }
            }
            Expr::Let(binding) => {
                self.visit_expr(&binding.expr);
                self.visit_pat(&binding.pat);
            }
            Expr::Closure(_) | Expr::Const(_) | Expr::Unsafe(_) => self.scoped(|this| {
                let here = &mut this.scanner.here;
                let outer = (here.is_constant, here.is_unsafe);
                match expr {
                    Expr::Unsafe(_) => here.is_unsafe = true,
                    _ => here.is_constant = matches!(expr, Expr::Const(_)),
                }
                match expr {
                    // A change to its body is not compared unless it is called.
                    Expr::Closure(it) if this.scanner.facts.is_compared => {
                        let (body, header) = (this.range(&it.body), this.range(expr).start..this.range(&it.body).start);
                        this.in_block(body, false, header, Entrance::Closure, |this| visit::visit_expr(this, expr))
                    }
                    _ => visit::visit_expr(this, expr),
                }
                (this.scanner.here.is_constant, this.scanner.here.is_unsafe) = outer;
            }),
            // The length is part of a type.
            Expr::Repeat(repeat) => self.visit_expr(&repeat.expr),
            Expr::Path(path) => self.note_call(path.path.segments.last().map(|last| &last.ident)),
            Expr::MethodCall(call) => {
                self.note_call(Some(&call.method));
                visit::visit_expr(self, expr);
            }
            Expr::Return(exit) => {
                if let Some(value) = &exit.expr {
                    self.scanner.propose(Node::Returned(value), &self.parents);
                    self.visit_expr(value);
                }
            }
            _ => visit::visit_expr(self, expr),
        }
    }

    fn note_call(&mut self, name: Option<&syn::Ident>) {
        if let (Some(function), Some(name)) = (self.scanner.here.function, name.map(ToString::to_string)) {
            let is_method = matches!(self.parents.last(), Some(Expr::MethodCall(_)));
            if is_method || self.scanner.variables.iter().all(|variable| variable.name != name) {
                if let Some(block) = self.scanner.here.block {
                    self.scanner.program.blocks[block].names.insert(name.clone());
                }
                self.scanner.program.functions[function].calls.insert(name);
            }
        }
    }
}

impl<'ast> Visit<'ast> for Walker<'_, '_, 'ast> {
    fn visit_expr(&mut self, expr: &'ast Expr) {
        self.with_attributes(own_attributes(expr), |this| {
            this.in_call(Some(expr), |this| {
                let chains = this.scanner.chains.len();
                this.scanner.chains.extend(LongChain::at(this.scanner.source, expr, this.parents.last().copied()));
                // A switch around an attribute would move it.
                if own_attributes(expr).is_empty() && !this.has_unknown_grouping(expr) {
                    this.scanner.propose(Node::Expr(expr), &this.parents);
                }
                this.parents.push(expr);
                this.walk_children(expr);
                this.parents.pop();
                this.scanner.chains.truncate(chains);
            })
        });
    }

    fn visit_block(&mut self, block: &'ast Block) {
        self.scoped(|this| visit::visit_block(this, block));
    }

    fn visit_stmt(&mut self, statement: &'ast Stmt) {
        if let Stmt::Item(item) = statement {
            return self.visit_item(item);
        }
        let attributes = leading_attributes(self.scanner.source, statement);
        self.with_attributes(&attributes, |this| {
            if attributes.is_empty() {
                let expr = if let Stmt::Expr(expr, _) = statement { Some(expr) } else { None };
                this.in_call(expr, |this| this.scanner.propose(Node::Statement(statement), &this.parents));
            }
            visit::visit_stmt(this, statement);
        });
    }

    fn visit_local(&mut self, local: &'ast Local) {
        if let Some(init) = &local.init {
            self.visit_expr(&init.expr);
            if let Some((_, otherwise)) = &init.diverge
                && let Expr::Block(otherwise) = &**otherwise
            {
                let (pattern, value) = (self.range(&local.pat), self.range(&init.expr));
                let entrance = Entrance::Pattern { value, pattern: pattern.clone(), matches: false };
                self.branch(&otherwise.block, &[], pattern, entrance);
            }
        }
        let known = self.scanner.variables.len();
        self.visit_pat(&local.pat);
        for variable in &mut self.scanner.variables[known..] {
            variable.is_assigned_later = local.init.is_none();
        }
    }

    fn visit_field_value(&mut self, field: &'ast FieldValue) {
        // In `Point { x }` there is no room for anything but the name.
        if field.colon_token.is_some() {
            self.with_attributes(&field.attrs, |this| this.visit_expr(&field.expr));
        }
    }

    fn visit_pat(&mut self, pattern: &'ast Pat) {
        match pattern {
            Pat::Type(typed) => self.visit_pat_type(typed),
            Pat::Guard(guarded) => {
                self.visit_pat(&guarded.pat);
                self.scanner.propose(Node::Guard(&guarded.guard), &self.parents);
                self.visit_expr(&guarded.guard);
            }
            _ => {
                let names = syntax::bindings(pattern).into_iter().map(|name| name.to_string());
                self.scanner.variables.extend(names.map(|name| Variable { name, ty: None, is_assigned_later: false }));
            }
        }
    }

    fn visit_pat_type(&mut self, typed: &'ast PatType) {
        self.visit_pat(&typed.pat);
        if let (Pat::Ident(binding), Some(variable)) = (&*typed.pat, self.scanner.variables.last_mut())
            && binding.by_ref.is_none()
            && binding.ident == variable.name
        {
            variable.ty = Some(type_text(&typed.ty));
        }
    }

    fn visit_macro(&mut self, invocation: &'ast Macro) {
        if self.scanner.facts.reads_macros && self.scanner.facts.macros.has(&name_of(invocation)) {
            self.note_call(invocation.path.segments.last().map(|last| &last.ident));
        }
        self.note_enclosure(invocation);
        self.scanner.macro_call(invocation, Position::Code);
    }

    fn visit_item(&mut self, item: &'ast Item) {
        self.note_enclosure(item);
        self.scanner.item(item);
    }

    fn visit_type(&mut self, _: &'ast syn::Type) {}
    fn visit_generic_argument(&mut self, _: &'ast syn::GenericArgument) {}
    fn visit_attribute(&mut self, _: &'ast Attribute) {}
}
