//! What rustdoc does not tell of the project's items: the `cfg` that each is under, and what its body does.

use super::declarations::Place;
use invmine_codegen::marks;
use invmine_model::{SourceFile, visit_words};
use invmine_source::{macros::name_of, modules::Module, normalize};
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
use std::{ops::RangeInclusive, path::PathBuf};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, spanned::Spanned};

type Lines = RangeInclusive<usize>;

#[derive(Clone, Default)]
pub struct Body {
    pub lines: Option<Lines>,
    /// As reports name it.
    pub file: String,
    /// As attributes.
    pub conditions: Vec<String>,
    /// Where it panics on purpose.
    pub checks: Vec<Lines>,
    pub words: BTreeSet<String>,
}

/// For each file, the outermost first.
pub struct Bodies(BTreeMap<PathBuf, Vec<(Lines, Body)>>);

impl Bodies {
    pub fn of(modules: &[Module]) -> Self {
        let read = |module: &Module| {
            let mut reader = Reader { source: &module.source, open: Vec::new(), all: Vec::new() };
            let attributes = [&module.lineage.attributes[..], &module.syntax.attrs].concat();
            reader.enter(0..=usize::MAX, &attributes, |reader| reader.visit_file(&module.syntax));
            (normalize(&module.source.path), reader.all)
        };
        Self(modules.iter().map(read).collect())
    }

    /// The lines on which the code panics on purpose, each with its file.
    pub fn checks(&self) -> Vec<(String, Lines)> {
        let bodies = self.0.values().flatten().map(|(_, body)| body);
        bodies.flat_map(|body| body.checks.iter().map(|lines| (body.file.clone(), lines.clone()))).collect()
    }

    /// Of the innermost item there.
    pub fn at(&self, place: &Place) -> Body {
        let all = self.0.get(&normalize(&place.file)).into_iter().flatten();
        all.rev().find(|(lines, _)| lines.contains(&place.line)).map(|(_, body)| body.clone()).unwrap_or_default()
    }
}

struct Reader<'a> {
    source: &'a SourceFile,
    /// The positions of the items around the visitor.
    open: Vec<usize>,
    all: Vec<(Lines, Body)>,
}

impl Reader<'_> {
    fn lines(&self, node: &impl Spanned) -> Lines {
        let range = self.source.range(node);
        self.source.line(range.start)..=self.source.line(range.end)
    }

    fn innermost(&mut self) -> Option<&mut Body> {
        self.open.last().map(|&index| &mut self.all[index].1)
    }

    fn enter(&mut self, lines: Lines, attributes: &[Attribute], visit: impl FnOnce(&mut Self)) {
        let mut conditions = self.innermost().map(|outer| outer.conditions.clone()).unwrap_or_default();
        conditions.extend(marks::cfgs(attributes).map(|cfg| format!("#[{}]", cfg.meta.to_token_stream())));
        self.open.push(self.all.len());
        let body = Body { file: self.source.name.clone(), lines: Some(lines.clone()), conditions, ..Body::default() };
        self.all.push((lines, body));
        visit(self);
        self.open.pop();
    }

    fn add_check(&mut self, node: &impl Spanned) {
        let lines = self.lines(node);
        self.innermost().into_iter().for_each(|body| body.checks.push(lines.clone()));
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &Item) {
        let attributes = match item {
            Item::Fn(own) => &own.attrs,
            Item::Impl(own) => &own.attrs,
            Item::Mod(own) => &own.attrs,
            Item::Trait(own) => &own.attrs,
            Item::Struct(own) => &own.attrs,
            Item::Enum(own) => &own.attrs,
            Item::Macro(own) => &own.attrs,
            _ => return,
        };
        self.enter(self.lines(item), attributes, |reader| visit::visit_item(reader, item));
    }

    fn visit_ident(&mut self, word: &syn::Ident) {
        self.innermost().into_iter().for_each(|body| _ = body.words.insert(word.to_string()));
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        self.enter(self.lines(function), &function.attrs, |reader| visit::visit_impl_item_fn(reader, function));
    }

    fn visit_trait_item_fn(&mut self, function: &syn::TraitItemFn) {
        self.enter(self.lines(function), &function.attrs, |reader| visit::visit_trait_item_fn(reader, function));
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if let Some(body) = self.innermost() {
            visit_words(call.tokens.clone(), &mut |word| _ = body.words.insert(word));
        }
        let name = name_of(call);
        if name.starts_with("assert") || ["panic", "unimplemented", "todo"].contains(&&*name) {
            self.add_check(call);
        }
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        if call.method == "expect" {
            self.add_check(&call.method);
        }
        visit::visit_expr_method_call(self, call);
    }
}
