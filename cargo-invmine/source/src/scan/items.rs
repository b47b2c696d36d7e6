//! Walks a file's items, and prepares the probes of its functions and types.

use super::bodies::{self, Walker};
use super::facts::{Facts, type_text};
use super::scanner::{Scanner, Surroundings};
use super::{OWNER_MARK, macro_calls::Position, types::child};
use crate::{
    OperatorChoice, harmless, macros::restored, modules::Module, one_line, operators::Node, spelling::spelled,
};
use invmine_codegen::probe::{Level, Subject};
use invmine_codegen::{data::Capture, description::Description, marks, syntax};
use invmine_model::{
    DESCRIBED_MARK, DataType, Entrance, Function, Inside, MACRO_GENERATION, Probe, ProbeLimit, Program, TypePath,
};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use std::ops::Range;
use syn::{Attribute, Block, Expr, Ident, ImplItem, Item};
use syn::{Safety, Signature, TraitItem, Visibility, ext::IdentExt, visit::Visit};

pub fn scan(module: &Module, facts: &Facts, choice: &OperatorChoice, program: &mut Program) {
    let first = program.mutants.len();
    let mut scanner = Scanner::new(module, facts, choice, program);
    if module.lineage.path.len() == 1 {
        // Its marker shows that the crate was built, even if `cfg` leaves out all that is in it.
        scanner.condition();
    }
    scanner.apply_skips(&module.lineage.attributes);
    scanner.within(&module.syntax.attrs, |scanner| scanner.items(&module.syntax.items));
    super::initialisers::find(&mut scanner, &module.syntax);
    let warnings = scanner.skips.warnings(&choice.operators).into_iter();
    let (zones, in_macros) = (scanner.harmless, scanner.in_macros);
    harmless::mark(&module.source, &module.syntax, zones, &mut program.mutants.raw[first..]);
    program.warnings.extend(warnings.map(|warning| (module.source.name.clone(), warning)));
    super::anchors::add(&module.source, &module.syntax, &in_macros, &mut program.mutants.raw[first..]);
}

impl Scanner<'_> {
    pub fn within(&mut self, attributes: &[Attribute], scan: impl FnOnce(&mut Self)) {
        if let Some(outer) = self.enter(attributes) {
            scan(self);
            self.here = outer;
        }
    }

    fn items(&mut self, items: &[Item]) {
        for item in items {
            self.item(item);
        }
    }

    /// A macro in an `impl` or a trait gives members of that.
    pub fn item_at(&mut self, item: &Item, position: Position) {
        match (item, position) {
            (Item::Fn(it), Position::Member) => self.function(&it.attrs, &it.vis, &it.sig, &it.block),
            (Item::Const(it), Position::Member) => self.constant(&it.attrs, &it.ident, &it.expr),
            _ => self.item(item),
        }
    }

    pub fn item(&mut self, item: &Item) {
        // An item inside a function sees nothing of that function.
        let variables = std::mem::take(&mut self.variables);
        let (owner, implemented_trait, function, block, constant) = Default::default();
        let nested = Surroundings { owner, implemented_trait, function, block, constant, ..self.here.clone() };
        let outer = std::mem::replace(&mut self.here, nested);
        match item {
            Item::Fn(function) => self.function(&function.attrs, &function.vis, &function.sig, &function.block),
            Item::Const(constant) => {
                self.here.constant = self.scalar_constant(constant, outer.function);
                self.constant(&constant.attrs, &constant.ident, &constant.expr);
            }
            Item::Static(constant) => self.constant(&constant.attrs, &constant.ident, &constant.expr),
            Item::Mod(module) => self.within(&module.attrs, |this| {
                this.here.item_path += &format!("{}::", module.ident);
                this.here.names.push(spelled(&module.ident.unraw()));
                this.here.module = child(&this.here.module, &module.ident);
                this.items(module.content.as_ref().map_or(&[], |(_, items)| items));
            }),
            Item::Impl(block) => self.within(&block.attrs, |this| {
                let implemented = block.trait_.as_ref().map(|(path, _)| path.to_token_stream().to_string());
                this.here.item_path += &format!("<{} as {implemented:?}>::", type_text(&block.self_ty));
                this.here.owner = this.owner_of(&block.self_ty);
                this.here.names.push(match &block.trait_ {
                    Some((path, _)) => format!("<impl {} for {}>", spelled(path), spelled(&block.self_ty)),
                    None => spelled(&block.self_ty),
                });
                this.here.implemented_trait = implemented;
                for item in &block.items {
                    match item {
                        ImplItem::Fn(method) => this.function(&method.attrs, &method.vis, &method.sig, &method.block),
                        ImplItem::Const(it) => this.constant(&it.attrs, &it.ident, &it.expr),
                        ImplItem::Macro(it) => {
                            this.within(&it.attrs, |this| this.macro_call(&it.mac, Position::Member))
                        }
                        _ => {}
                    }
                }
            }),
            Item::Trait(definition) => self.within(&definition.attrs, |this| {
                this.here.owner =
                    TypePath(child(&this.here.module, &definition.ident).iter().map(|it| restored(it)).collect());
                this.here.names.push(spelled(&definition.ident));
                this.here.item_path += &format!("{}::", definition.ident);
                for item in &definition.items {
                    match item {
                        TraitItem::Fn(it) if let Some(body) = &it.default => {
                            this.function(&it.attrs, &definition.vis, &it.sig, body)
                        }
                        TraitItem::Const(it) if let Some((_, value)) = &it.default => {
                            this.late_constant(&it.attrs, &it.ident, value)
                        }
                        TraitItem::Macro(it) => {
                            this.within(&it.attrs, |this| this.macro_call(&it.mac, Position::Member))
                        }
                        _ => {}
                    }
                }
            }),
            Item::Struct(data) => {
                for (index, field) in data.fields.iter().enumerate() {
                    let name = field.ident.as_ref().map(|name| name.unraw().to_string());
                    self.note_member(name.unwrap_or_else(|| format!("{}.{index}", data.ident)), &field.vis);
                }
                self.within(&data.attrs, |this| this.data_type(item, |capture| capture.of_struct(data)))
            }
            Item::Enum(data) => self.within(&data.attrs, |this| {
                this.data_type(item, |capture| capture.of_enum(data));
                this.here.owner = TypePath(vec![spelled(&data.ident.unraw())]);
                this.here.item_path += &format!("{}::", data.ident);
                let mut constants = this.discriminants(data).into_iter();
                for variant in &data.variants {
                    this.here.constant = constants.next().flatten();
                    let Some((_, value)) = &variant.discriminant else { continue };
                    this.late_constant(&variant.attrs, &variant.ident, value);
                }
            }),
            Item::Macro(it) => self.within(&it.attrs, |this| match &it.ident {
                Some(name) if this.facts.reads_macros => this.macro_rules(it, name),
                Some(_) => {}
                None => this.macro_call(&it.mac, Position::Item),
            }),
            _ => {}
        }
        (self.here, self.variables) = (outer, variables);
    }

    /// A type that a macro's caller names is known by that macro.
    fn owner_of(&self, ty: &syn::Type) -> TypePath {
        let path = self.facts.types.path_of(&self.here.module, ty);
        match (&self.here.own_macro, restored(path.name())) {
            (Some(own), name) if name != path.name() => TypePath(vec![format!("{own}!"), name]),
            _ => path,
        }
    }

    fn note_member(&mut self, name: String, visibility: &Visibility) {
        let is_public = self.program.is_public_member.entry(name).or_default();
        *is_public |= matches!(visibility, Visibility::Public(_));
    }

    fn runtime(&self) -> Option<TokenStream> {
        self.facts.runtime.as_ref().filter(|_| !self.here.skip_tracing)?.parse().ok()
    }

    fn data_type(&mut self, item: &Item, generate: impl FnOnce(&Capture) -> TokenStream) {
        let is_fixed = !self.here.takes_no_items && !self.gaps.repeats_in(&self.after_attributes(item));
        if let Some(runtime) = &self.runtime().filter(|_| is_fixed) {
            let capture = Capture { runtime, shallow: self.has_unsafe, describes: self.facts.is_compared };
            let capture = restored(&one_line::tokens(generate(&capture)));
            self.program.types.push(DataType { file: self.file, end: self.source.range(item).end, capture });
        }
    }

    fn after_attributes(&self, data: &Item) -> Range<usize> {
        let (Item::Struct(syn::ItemStruct { ident, .. }) | Item::Enum(syn::ItemEnum { ident, .. })) = data else {
            return 0..0;
        };
        self.source.range(ident).start..self.source.range(data).end
    }

    pub fn name_item(&mut self, name: &Ident) {
        let (owner, name) = (self.here.owner.name(), spelled(&name.unraw()));
        self.here.item = if owner.is_empty() { name.clone() } else { format!("{owner}::{name}") };
        self.here.item_path += &format!("{name}{}::", self.here.cfgs);
    }

    fn title(&self, name: &Ident) -> String {
        let Surroundings { item, owner, implemented_trait, .. } = &self.here;
        match implemented_trait {
            Some(path) if self.facts.namesakes.get(item) > Some(&1) => {
                let compact = path.replace(" :: ", "::").replace(" < ", "<").replace(" >", ">").replace("& ", "&");
                format!("<{} as {compact}>::{name}", owner.name())
            }
            _ => item.clone(),
        }
    }

    fn constant(&mut self, attributes: &[Attribute], name: &Ident, value: &Expr) {
        self.within(attributes, |this| {
            this.name_item(name);
            this.here.is_constant = true;
            this.ask_from(Inside::Value(this.gaps.widened(this.source.range(value))));
            Walker::new(this).visit_expr(value);
        });
    }

    /// One that earlier generations did not mutate.
    fn late_constant(&mut self, attributes: &[Attribute], name: &Ident, value: &Expr) {
        let outer = std::mem::replace(&mut self.here.generation, MACRO_GENERATION);
        self.constant(attributes, name, value);
        self.here.generation = outer;
    }

    fn function(&mut self, attributes: &[Attribute], visibility: &Visibility, signature: &Signature, block: &Block) {
        // A naked function's body must be one `asm` call.
        let is_naked = attributes.iter().any(|it| syntax::mentions(it.meta.to_token_stream(), &|word| word == "naked"));
        let has_body = !is_naked && bodies::is_written_out(self.source, block);
        let Some(outer) = has_body.then(|| self.enter(attributes)).flatten() else { return };
        self.name_item(&signature.ident);
        self.here.names.push(spelled(&signature.ident));
        if signature.inputs.len() == 1 && matches!(signature.output, syn::ReturnType::Type(..)) {
            self.note_member(signature.ident.unraw().to_string(), visibility);
        }
        let body = bodies::interior(self.source, block, attributes);
        self.ask_from(Inside::Body(body.clone()));
        let of_trait = self.here.implemented_trait.is_some();
        let subject = Subject {
            signature,
            attributes,
            owner: self.here.owner.name(),
            owner_key: OWNER_MARK,
            public: of_trait || !matches!(visibility, Visibility::Inherited),
            is_drop: (of_trait || self.here.is_in_macro) && signature.ident == "drop",
            // Unsafe code may free the object before the call ends, as the last owner of a count does.
            has_cell: !self.has_unsafe && self.facts.has_cell(self.here.owner.name()),
        };
        let (header, whole) = (self.source.range(signature), self.source.range(&block.brace_token.span.join()));
        let line = self.source.line(self.source.range(&signature.ident).start);
        let (mut probes, mut limit) = (self.probes(&subject, line), limit(&subject));
        let mut descriptions = self.descriptions(&subject);
        let after_name = self.source.range(&signature.paren_token.span.join()).start;
        let typed_end =
            signature.generics.where_clause.as_ref().map_or(whole.start, |it| self.source.range(&it.where_token).start);
        if self.gaps.repeats_in(&(after_name..typed_end)) {
            probes.iter_mut().for_each(|probe| probe.level = Level::None);
            descriptions.clear();
            limit = Some(ProbeLimit::Repetition);
        }
        let mut const_marks =
            Vec::from_iter(attributes.iter().filter(|it| makes_const(it)).map(|it| self.source.range(it)));
        const_marks.extend(signature.constness.map(|keyword| self.source.range(&keyword)));
        let is_const = !const_marks.is_empty();
        let function = Function {
            file: self.file,
            name: self.here.item.clone(),
            short_name: spelled(&signature.ident.unraw()),
            owner: self.here.owner.clone(),
            owner_key: String::new(),
            title: restored(&self.title(&signature.ident)),
            path_in_file: self.here.names.join("::"),
            output: spelled(&signature.output),
            is_in_macro: self.here.is_in_macro,
            is_async: signature.asyncness.is_some(),
            is_public: subject.public,
            line,
            range: header.start..whole.end,
            body: body.clone(),
            const_marks,
            const_copy: (is_const && self.can_have_const_copy(signature))
                .then(|| visibility.to_token_stream().to_string()),
            condition: self.condition(),
            probes,
            descriptions,
            limit,
            calls: Default::default(),
            enclosures: Vec::new(),
        };
        self.here.function = Some(self.program.functions.push(function));
        self.here.enclosing = self.here.function;
        (self.here.is_constant, self.here.is_unsafe) = (false, matches!(signature.safety, Safety::Unsafe(_)));

        Walker::new(self).in_block(body.clone(), true, header, Entrance::Call, |walker| {
            walker.scanner.propose(Node::Body { signature, is_const, block, range: &body }, &[]);
            for input in &signature.inputs {
                walker.visit_fn_arg(input);
            }
            walker.function_body(block);
        });
        self.variables.clear();
        self.here = outer;
    }

    /// That of a free function goes into a type of the function's name, which any `use` of it brings along.
    fn can_have_const_copy(&self, signature: &Signature) -> bool {
        let name = signature.ident.to_string();
        let is_taken = || {
            let is_primitive =
                syntax::INTEGERS.contains(&&*name) || ["bool", "char", "f32", "f64", "str"].contains(&&*name);
            is_primitive || self.facts.types.has_module(&name)
        };
        !self.here.is_in_macro && self.facts.runtime.is_some() && (!self.here.owner.0.is_empty() || !is_taken())
    }

    fn descriptions(&self, subject: &Subject) -> Vec<(String, String)> {
        let Some(runtime) = &self.runtime().filter(|_| self.facts.is_compared) else { return Vec::new() };
        let implemented = self.here.implemented_trait.as_ref().and_then(|path| path.parse().ok());
        let begin = quote::format_ident!("{DESCRIBED_MARK}").into_token_stream();
        let description = Description { subject, runtime, implemented: implemented.as_ref() };
        description.ways(&begin, &quote!(__invmine_body)).into_iter().map(halves).collect()
    }

    fn probes(&self, subject: &Subject, line: usize) -> Vec<Probe> {
        let wanted = self.here.marked_for_tracing || !self.facts.has_marks;
        let Some(runtime) = self.runtime().filter(|_| wanted) else { return Vec::new() };
        let most = if self.here.no_exit_state { Level::NoExitState } else { Level::Full };
        let (file, line) = (&self.source.name, line as u32);
        let (place, body) = (quote!(#file, #line), quote!(__invmine_body));
        let probe = |(explain_reduced_tracing, level)| {
            let (open, close) = halves(subject.probe(level, &runtime, &place, &body));
            let split =
                (explain_reduced_tracing == 0).then(|| subject.split_probe(level, &runtime, &place, &body)).flatten();
            let renamed = subject.renamed(level).into_iter();
            let renamed = renamed.map(|(parameter, name)| (self.source.range(&parameter.pat), spelled(&name)));
            Probe { level, open, split_open: split.map(|it| halves(it).0), close, renamed: renamed.collect() }
        };
        subject.best_level().within(most).enumerate().map(probe).collect()
    }
}

/// The text before a function's body, and that after it.
fn halves(statements: TokenStream) -> (String, String) {
    let text = restored(&one_line::tokens(statements));
    let (open, close) = text.split_once("__invmine_body").unwrap_or_default();
    (open.to_owned(), close.to_owned())
}

fn limit(subject: &Subject) -> Option<ProbeLimit> {
    match subject.best_level() {
        Level::None => Some(ProbeLimit::Variadic),
        Level::EntryOnly if marks::has(subject.attributes, &["track_caller"]) => Some(ProbeLimit::TrackCaller),
        Level::EntryOnly => Some(ProbeLimit::UnusualSignature),
        _ => None,
    }
}

/// Whether an attribute is there to add `const`, as `#[const_fn]` and `#[rustversion::attr(since(1.46), const)]` are.
fn makes_const(attribute: &Attribute) -> bool {
    let is_built_in =
        ["allow", "cfg", "deny", "expect", "forbid", "warn"].iter().any(|name| attribute.path().is_ident(name));
    let names_const = |word: &Ident| word.to_string().split('_').any(|part| part == "const");
    let is_lint = |word: &Ident| word == "allow" || word == "clippy";
    let mut tokens = attribute.meta.to_token_stream();
    if let Ok(list) = attribute.meta.require_list()
        && list.path.is_ident("cfg_attr")
    {
        // Its condition may have any name.
        tokens = list.tokens.clone().into_iter().skip_while(|token| token.to_string() != ",").collect();
    }
    !is_built_in && syntax::mentions(tokens.clone(), &names_const) && !syntax::mentions(tokens, &is_lint)
}
