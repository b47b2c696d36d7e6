//! What must be known about a whole package before any of its files is scanned.

use super::types::{Types, child};
use crate::{Project, RUNTIME_CRATE, macros::Macros, modules::Module};
use cargo_metadata::{Edition, Package};
use invmine_codegen::{marks, syntax};
use invmine_model::TypePath;
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
use syn::visit::{self, Visit};
use syn::{Attribute, DeriveInput, FnArg, ImplItem, Item, ItemImpl, ReturnType, Signature, Type};

#[derive(Default)]
pub struct Facts {
    /// The path of the runtime, or `None` where it cannot be linked.
    pub runtime: Option<String>,
    /// Bare `#[trace]` and `#[skip]` are ours only if the package depends on the runtime.
    uses_runtime: bool,
    /// Whether anything is marked `#[trace]`, so that the rest is not traced.
    pub has_marks: bool,
    /// Functions that never return.
    pub diverging: BTreeSet<String>,
    pub types: Types,
    /// Types that implement `Default`.
    pub defaults: BTreeSet<TypePath>,
    /// For each type, its methods' names and signatures.
    pub methods: BTreeMap<TypePath, BTreeMap<String, String>>,
    /// How many methods have each name, such as `Version::fmt`.
    pub namesakes: BTreeMap<String, usize>,
    /// For each struct, its fields' names and types.
    pub fields: BTreeMap<TypePath, BTreeMap<String, String>>,
    /// For each struct's name, the words in the types of its fields.
    parts: BTreeMap<String, BTreeSet<String>>,
    /// For each enum, its variants' names and fields.
    pub variants: BTreeMap<TypePath, Vec<(String, String)>>,
    /// Types that implement `Borrow`, and those whose `Display` uses a `Debug`.
    pub borrowed: BTreeSet<TypePath>,
    pub displayed_by_debug: BTreeSet<TypePath>,
    pub macros: Macros,
    pub reads_macros: bool,
    pub is_compared: bool,
    /// Whether a macro may implement `Default` for some type.
    pub may_hide_defaults: bool,
    pub is_no_std: bool,
    pub error_values: Vec<String>,
    /// Whether it depends on a crate for logging.
    pub has_logger: bool,
    /// Whether anything calls a method `capacity`.
    pub reads_capacity: bool,
    /// The one that is being visited.
    module: Vec<String>,
}

impl Facts {
    pub fn gather(project: &Project, package: &Package, modules: &[Module]) -> Self {
        let has_word = |word: &str| {
            let mut candidates = modules.iter().filter(|module| module.source.text.contains(word));
            candidates.any(|module| syntax::mentions(module.tokens.clone(), &|ident| ident == word))
        };
        let root = if package.edition != Edition::E2015 && has_word("no_implicit_prelude") { "::" } else { "" };
        let facts = Self {
            // The runtime needs std, which a program for bare metal cannot link.
            runtime: (!(has_word("panic_handler") && has_word("no_main"))).then(|| format!("{root}{RUNTIME_CRATE}")),
            uses_runtime: package.dependencies.iter().any(|dependency| dependency.name == "invmine-runtime"),
            has_logger: package.dependencies.iter().any(|it| ["log", "tracing", "defmt", "slog"].contains(&&*it.name)),
            reads_macros: project.reads_macros,
            is_compared: project.is_compared,
            is_no_std: has_word("no_std"),
            error_values: project.error_values.clone(),
            ..Self::default()
        };
        facts.with_items_of(modules)
    }

    pub fn with_items_of(mut self, modules: &[Module]) -> Self {
        (self.types, self.macros) = (Types::of(modules), Macros::of(modules));
        for module in modules {
            self.module.clone_from(&module.lineage.path);
            self.visit_file(&module.syntax);
        }
        self
    }

    /// One that a function declares is known only by its name.
    pub fn declared(&self, module: &[String], name: &syn::Ident) -> TypePath {
        self.types.path_of(module, &syn::parse_quote!(#name))
    }

    /// Whether a struct seems to hold a cell or a lock, at any depth. A wrong answer only changes how much is traced.
    pub fn has_cell(&self, name: &str) -> bool {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![name]);
        while let Some(next) = pending.pop() {
            let parts = self.parts.get(next).into_iter().flatten();
            pending.extend(parts.map(String::as_str).filter(|part| seen.insert(*part)));
        }
        let is_cell =
            |word: &&str| word.starts_with("Atomic") || ["Cell", "Lock", "Mutex"].iter().any(|end| word.ends_with(end));
        seen.iter().any(is_cell)
    }

    /// Those of [`marks::TRACE`] or [`marks::SKIP`] that mean invmine in this package.
    pub fn ours<'a>(&self, paths: &'a [&'a str; 2]) -> &'a [&'a str] {
        &paths[..if self.uses_runtime { 2 } else { 1 }]
    }

    fn note_default(&mut self, input: &DeriveInput) {
        let derives = input.attrs.iter().flat_map(marks::metas).filter(|meta| meta.path().is_ident("derive"));
        if derives.into_iter().any(|meta| syntax::mentions(meta.to_token_stream(), &|name| name == "Default")) {
            self.defaults.insert(self.declared(&self.module, &input.ident));
        }
    }
}

pub fn type_text(ty: &Type) -> String {
    ty.to_token_stream().to_string()
}

impl Visit<'_> for Facts {
    fn visit_attribute(&mut self, attribute: &Attribute) {
        self.has_marks |= marks::has(std::slice::from_ref(attribute), self.ours(&marks::TRACE));
    }

    fn visit_signature(&mut self, signature: &Signature) {
        if matches!(&signature.output, ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_))) {
            self.diverging.insert(signature.ident.to_string());
        }
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.reads_capacity |= call.method == "capacity";
        visit::visit_expr_method_call(self, call);
    }

    fn visit_macro(&mut self, invocation: &syn::Macro) {
        self.reads_capacity |= syntax::mentions(invocation.tokens.clone(), &|name| name == "capacity");
        let words = invocation.tokens.to_string();
        self.may_hide_defaults |= words.contains("Default for");
    }

    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) if marks::is_test_code(&module.attrs) => return,
            Item::Mod(module) => {
                self.module = child(&self.module, &module.ident);
                visit::visit_item_mod(self, module);
                return drop(self.module.pop());
            }
            Item::Struct(data) => {
                let named =
                    data.fields.iter().filter_map(|it| Some((it.ident.as_ref()?.to_string(), type_text(&it.ty))));
                self.fields.insert(self.declared(&self.module, &data.ident), named.collect());
                let types = String::from_iter(data.fields.iter().map(|it| type_text(&it.ty) + " "));
                self.parts.entry(data.ident.to_string()).or_default().extend(types.split(' ').map(String::from));
                self.note_default(&data.clone().into());
            }
            Item::Enum(data) => {
                let variants =
                    data.variants.iter().map(|it| (it.ident.to_string(), it.fields.to_token_stream().to_string()));
                self.variants.insert(self.declared(&self.module, &data.ident), variants.collect());
                self.note_default(&data.clone().into());
            }
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_item_impl(&mut self, block: &ItemImpl) {
        let owner = self.types.path_of(&self.module, &block.self_ty);
        let uses_debug = || ["Debug", "?}"].iter().any(|sign| block.to_token_stream().to_string().contains(sign));
        match block.trait_.as_ref().and_then(|(path, _)| path.segments.last()).map(|last| &last.ident) {
            Some(name) if name == "Default" => _ = self.defaults.insert(owner.clone()),
            Some(name) if name == "Borrow" => _ = self.borrowed.insert(owner.clone()),
            Some(name) if name == "Display" && uses_debug() => _ = self.displayed_by_debug.insert(owner.clone()),
            _ => {}
        }
        for item in &block.items {
            let ImplItem::Fn(method) = item else { continue };
            *self.namesakes.entry(format!("{}::{}", owner.name(), method.sig.ident)).or_default() += 1;
            if block.trait_.is_none() {
                let inputs = method.sig.inputs.iter().map(|input| match input {
                    FnArg::Receiver(receiver) => receiver.to_token_stream().to_string(),
                    FnArg::Typed(parameter) => type_text(&parameter.ty),
                });
                let shape = format!("{:?}{}", inputs.collect::<Vec<_>>(), method.sig.output.to_token_stream());
                self.methods.entry(owner.clone()).or_default().insert(method.sig.ident.to_string(), shape);
            }
        }
        visit::visit_item_impl(self, block);
    }
}
