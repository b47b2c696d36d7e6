//! Finds the constants, statics and `const` blocks that make calls, in test code too.

use super::scanner::Scanner;
use crate::const_calls::calls;
use invmine_codegen::marks;
use invmine_model::Initialiser;
use quote::ToTokens;
use std::ops::Range;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ImplItem, Item, Type};

struct Finder<'s, 'a> {
    scanner: &'s mut Scanner<'a>,
    /// The type of the `impl`.
    owner: Option<Range<usize>>,
}

/// Looks for code that gets probes and switches of its own, which writing the value anew would lose.
#[derive(Default)]
struct InnerCode(bool);

impl Visit<'_> for InnerCode {
    fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {
        self.0 = true;
    }

    fn visit_item(&mut self, item: &Item) {
        self.0 |= !matches!(item, Item::Use(_));
    }
}

pub fn find(scanner: &mut Scanner, file: &syn::File) {
    if scanner.facts.runtime.is_some() {
        Finder { scanner, owner: None }.under(&file.attrs, |finder| visit::visit_file(finder, file));
    }
}

impl Finder<'_, '_> {
    fn under(&mut self, attributes: &[Attribute], visit: impl FnOnce(&mut Self)) {
        let outer = self.scanner.here.cfgs.clone();
        self.scanner.here.cfgs.extend(marks::cfgs(attributes).map(|cfg| format!("#[{}]", cfg.meta.to_token_stream())));
        visit(self);
        self.scanner.here.cfgs = outer;
    }

    /// `false` if the value has to be looked into instead.
    fn add(&mut self, value: &Expr, ty: Option<&Type>, is_item: bool) -> bool {
        let (source, mut inner) = (self.scanner.source, InnerCode::default());
        inner.visit_expr(value);
        // A block keeps its keyword.
        let value = match value {
            Expr::Const(block) if ty.is_none() => super::bodies::interior(source, &block.block, &block.attrs),
            _ => source.range(value),
        };
        if !inner.0 && !calls(&source.text[value.clone()]).is_empty() {
            let (file, condition, ty) = (self.scanner.file, self.scanner.condition(), ty.map(|ty| source.range(ty)));
            let owner = self.owner.clone();
            self.scanner.program.initialisers.push(Initialiser { file, value, ty, owner, is_item, condition });
        }
        !inner.0
    }
}

impl<'ast> Visit<'ast> for Finder<'_, '_> {
    fn visit_item(&mut self, item: &'ast Item) {
        let (attributes, constant, owner) = match item {
            Item::Const(it) => (&it.attrs, Some((&it.expr, &it.ty)), None),
            Item::Static(it) => (&it.attrs, Some((&it.expr, &it.ty)), None),
            Item::Impl(it) => (&it.attrs, None, Some(self.scanner.source.range(&it.self_ty))),
            Item::Fn(syn::ItemFn { attrs, .. }) | Item::Mod(syn::ItemMod { attrs, .. }) => (attrs, None, None),
            _ => return,
        };
        let outer = std::mem::replace(&mut self.owner, owner);
        self.under(attributes, |this| {
            if !constant.is_some_and(|(value, ty)| this.add(value, Some(ty), true)) {
                visit::visit_item(this, item);
            }
        });
        self.owner = outer;
    }

    fn visit_impl_item(&mut self, item: &'ast ImplItem) {
        match item {
            ImplItem::Const(it) => self.under(&it.attrs, |this| _ = this.add(&it.expr, Some(&it.ty), false)),
            ImplItem::Fn(it) => self.under(&it.attrs, |this| this.visit_block(&it.block)),
            _ => {}
        }
    }

    fn visit_expr(&mut self, expr: &'ast Expr) {
        if !(matches!(expr, Expr::Const(_)) && self.add(expr, None, false)) {
            visit::visit_expr(self, expr);
        }
    }
}
