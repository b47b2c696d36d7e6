//! Walks a file's items, and prepares the probes of its functions and types.

use super::bodies::{self, Walker};
use super::facts::{Facts, type_text};
use super::scanner::{Scanner, Surroundings};
use super::{OWNER_MARK, types::child};
use crate::model::{Constant, DataType, Entrance, Function, Probe, ProbeLimit, Program, TypePath};
use crate::source::{OperatorChoice, harmless, modules::Module, one_line, operators::Node};
use invmine_codegen::probe::{Level, Subject};
use invmine_codegen::{data::Capture, marks, syntax};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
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
    let zones = scanner.harmless;
    harmless::mark(&module.source, &module.syntax, zones, &mut program.mutants.raw[first..]);
    program.warnings.extend(warnings.map(|warning| (module.source.name.clone(), warning)));
    super::anchors::add(&module.source, &module.syntax, &mut program.mutants.raw[first..]);
}

impl Scanner<'_> {
    fn within(&mut self, attributes: &[Attribute], scan: impl FnOnce(&mut Self)) {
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

    pub fn item(&mut self, item: &Item) {
        // An item inside a function sees nothing of that function.
        let variables = std::mem::take(&mut self.variables);
        let (owner, implemented_trait, function, block, constant) = Default::default();
        let nested = Surroundings { owner, implemented_trait, function, block, constant, ..self.here.clone() };
        let outer = std::mem::replace(&mut self.here, nested);
        match item {
            Item::Fn(function) => self.function(&function.attrs, &function.vis, &function.sig, &function.block),
            Item::Const(constant) => {
                let (name, scalar) = (constant.ident.to_string(), self.source.text_of(&constant.ty).to_owned());
                if (syntax::INTEGERS.contains(&&*scalar) || scalar == "bool" || scalar == "char") && name != "_" {
                    let (value, end) = (self.source.range(&constant.expr), self.source.range(item).end);
                    self.here.constant = Some(self.program.constants.push(Constant { name, scalar, value, end }));
                }
                self.constant(&constant.attrs, &constant.ident, &constant.expr);
            }
            Item::Static(constant) => self.constant(&constant.attrs, &constant.ident, &constant.expr),
            Item::Mod(module) => self.within(&module.attrs, |this| {
                this.here.item_path += &format!("{}::", module.ident);
                this.here.module = child(&this.here.module, &module.ident);
                this.items(module.content.as_ref().map_or(&[], |(_, items)| items));
            }),
            Item::Impl(block) => self.within(&block.attrs, |this| {
                let implemented = block.trait_.as_ref().map(|(path, _)| path.to_token_stream().to_string());
                this.here.item_path += &format!("<{} as {implemented:?}>::", type_text(&block.self_ty));
                this.here.owner = this.facts.types.path_of(&this.here.module, &block.self_ty);
                this.here.implemented_trait = implemented;
                for item in &block.items {
                    match item {
                        ImplItem::Fn(method) => this.function(&method.attrs, &method.vis, &method.sig, &method.block),
                        ImplItem::Const(it) => this.constant(&it.attrs, &it.ident, &it.expr),
                        _ => {}
                    }
                }
            }),
            Item::Trait(definition) => self.within(&definition.attrs, |this| {
                this.here.owner = TypePath(child(&this.here.module, &definition.ident));
                this.here.item_path += &format!("{}::", definition.ident);
                for item in &definition.items {
                    if let TraitItem::Fn(method @ syn::TraitItemFn { default: Some(body), .. }) = item {
                        this.function(&method.attrs, &definition.vis, &method.sig, body);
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
            Item::Enum(data) => self.within(&data.attrs, |this| this.data_type(item, |capture| capture.of_enum(data))),
            _ => {}
        }
        (self.here, self.variables) = (outer, variables);
    }

    fn note_member(&mut self, name: String, visibility: &Visibility) {
        let is_public = self.program.is_public_member.entry(name).or_default();
        *is_public |= matches!(visibility, Visibility::Public(_));
    }

    fn runtime(&self) -> Option<TokenStream> {
        self.facts.runtime.as_ref().filter(|_| !self.here.skip_tracing)?.parse().ok()
    }

    fn data_type(&mut self, item: &Item, generate: impl FnOnce(&Capture) -> TokenStream) {
        if let Some(runtime) = &self.runtime() {
            let capture = one_line::tokens(generate(&Capture { runtime, shallow: self.has_unsafe }));
            self.program.types.push(DataType { file: self.file, end: self.source.range(item).end, capture });
        }
    }

    fn name_item(&mut self, name: &Ident) {
        let (owner, name) = (self.here.owner.name(), name.unraw());
        self.here.item = if owner.is_empty() { name.to_string() } else { format!("{owner}::{name}") };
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
            Walker::new(this).visit_expr(value);
        });
    }

    fn function(&mut self, attributes: &[Attribute], visibility: &Visibility, signature: &Signature, block: &Block) {
        // A naked function's body must be one `asm` call.
        let is_naked = attributes.iter().any(|it| syntax::mentions(it.meta.to_token_stream(), &|word| word == "naked"));
        let Some(outer) = (!is_naked).then(|| self.enter(attributes)).flatten() else { return };
        self.name_item(&signature.ident);
        if signature.inputs.len() == 1 && matches!(signature.output, syn::ReturnType::Type(..)) {
            self.note_member(signature.ident.unraw().to_string(), visibility);
        }
        let of_trait = self.here.implemented_trait.is_some();
        let subject = Subject {
            signature,
            attributes,
            owner: self.here.owner.name(),
            owner_key: OWNER_MARK,
            public: of_trait || !matches!(visibility, Visibility::Inherited),
            is_drop: of_trait && signature.ident == "drop",
        };
        let (header, whole) = (self.source.range(signature), self.source.range(&block.brace_token.span.join()));
        let line = self.source.line(self.source.range(&signature.ident).start);
        let body = bodies::interior(self.source, block, attributes);
        let (probes, limit) = (self.probes(&subject, line), limit(&subject));
        let function = Function {
            file: self.file,
            name: self.here.item.clone(),
            short_name: signature.ident.unraw().to_string(),
            owner: self.here.owner.clone(),
            owner_key: String::new(),
            title: self.title(&signature.ident),
            is_public: subject.public,
            line,
            range: header.start..whole.end,
            body: body.clone(),
            const_keyword: signature.constness.map(|keyword| self.source.range(&keyword)),
            twin: self.can_have_twin(signature).then(|| visibility.to_token_stream().to_string()),
            condition: self.condition(),
            probes,
            limit,
            calls: Default::default(),
        };
        self.here.function = Some(self.program.functions.push(function));
        (self.here.is_constant, self.here.is_unsafe) = (false, matches!(signature.safety, Safety::Unsafe(_)));

        Walker::new(self).in_block(body.clone(), true, header, Entrance::Call, |walker| {
            walker.scanner.propose(Node::Body { signature, block, range: &body }, &[]);
            for input in &signature.inputs {
                walker.visit_fn_arg(input);
            }
            walker.function_body(block);
        });
        self.variables.clear();
        self.here = outer;
    }

    /// That of a free function goes into a type of the function's name, which any `use` of it brings along.
    fn can_have_twin(&self, signature: &Signature) -> bool {
        let name = signature.ident.to_string();
        let is_taken = || {
            let is_primitive =
                syntax::INTEGERS.contains(&&*name) || ["bool", "char", "f32", "f64", "str"].contains(&&*name);
            is_primitive || self.facts.types.has_module(&name)
        };
        signature.constness.is_some() && self.facts.runtime.is_some() && (!self.here.owner.0.is_empty() || !is_taken())
    }

    fn probes(&self, subject: &Subject, line: usize) -> Vec<Probe> {
        let wanted = self.here.marked_for_tracing || !self.facts.has_marks;
        let Some(runtime) = self.runtime().filter(|_| wanted) else { return Vec::new() };
        let most = if self.here.no_exit_state { Level::NoExitState } else { Level::Full };
        let (file, line) = (&self.source.name, line as u32);
        let probe = |level| {
            let text = one_line::tokens(subject.probe(level, &runtime, &quote!(#file, #line), &quote!(__invmine_body)));
            let (open, close) = text.split_once("__invmine_body").unwrap_or_default();
            let renamed = subject.renamed(level).into_iter();
            let renamed = renamed.map(|(parameter, name)| (self.source.range(&parameter.pat), name.to_string()));
            Probe { level, open: open.to_owned(), close: close.to_owned(), renamed: renamed.collect() }
        };
        subject.best_level().within(most).map(probe).collect()
    }
}

fn limit(subject: &Subject) -> Option<ProbeLimit> {
    match subject.best_level() {
        Level::None => Some(ProbeLimit::Variadic),
        Level::EntryOnly if marks::has(subject.attributes, &["track_caller"]) => Some(ProbeLimit::TrackCaller),
        Level::EntryOnly => Some(ProbeLimit::UnusualSignature),
        _ => None,
    }
}
