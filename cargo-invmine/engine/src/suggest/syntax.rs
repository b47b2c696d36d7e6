//! The syntax trees that suggestions are fitted to.

use index_vec::IndexVec;
use invmine_codegen::marks;
use invmine_model::{FileId, Function, FunctionId, Program, SourceFile};
use invmine_source::parse_source;
use syn::visit::{self, Visit};
use syn::{Block, Fields, ImplItemFn, Item, ItemFn, ItemImpl, Signature, TraitItemFn};

pub struct Trees<'a> {
    pub program: &'a Program,
    files: IndexVec<FileId, Option<syn::File>>,
}

/// The first lines of a file show how it is indented.
const INDENT_SAMPLE: usize = 400;

/// A function, and what is around it.
#[derive(Clone)]
pub struct Subject<'a> {
    pub function: &'a Function,
    pub source: &'a SourceFile,
    pub signature: &'a Signature,
    pub body: &'a Block,
    pub implementation: Option<&'a ItemImpl>,
    /// The modules around it in its file.
    pub modules: Vec<String>,
}

struct Finder<'a> {
    program: &'a Program,
    id: FunctionId,
    implementation: Option<&'a ItemImpl>,
    modules: Vec<String>,
    found: Option<Subject<'a>>,
}

impl<'a> Finder<'a> {
    fn consider(&mut self, signature: &'a Signature, body: &'a Block) {
        let function = &self.program.functions[self.id];
        let source = self.program.source(function.file);
        if source.range(body).end == function.range.end {
            let implementation = self.implementation;
            self.found =
                Some(Subject { function, source, signature, body, implementation, modules: self.modules.clone() });
        }
    }
}

impl<'a> Visit<'a> for Finder<'a> {
    fn visit_item(&mut self, item: &'a Item) {
        let outer = (self.implementation, self.modules.clone());
        self.implementation = if let Item::Impl(implementation) = item { Some(implementation) } else { None };
        if let Item::Mod(module) = item {
            self.modules.push(module.ident.to_string());
        }
        visit::visit_item(self, item);
        (self.implementation, self.modules) = outer;
    }

    fn visit_item_fn(&mut self, function: &'a ItemFn) {
        self.consider(&function.sig, &function.block);
        visit::visit_item_fn(self, function);
    }

    fn visit_impl_item_fn(&mut self, function: &'a ImplItemFn) {
        self.consider(&function.sig, &function.block);
        visit::visit_impl_item_fn(self, function);
    }

    fn visit_trait_item_fn(&mut self, function: &'a TraitItemFn) {
        if let Some(body) = &function.default {
            self.consider(&function.sig, body);
        }
    }
}

impl<'a> Trees<'a> {
    pub fn parse(program: &'a Program) -> Self {
        Self { program, files: program.files.iter().map(|file| Some(parse_source(&file.source).ok()?.0)).collect() }
    }

    pub fn subject(&self, id: FunctionId) -> Option<Subject<'_>> {
        let file = self.files[self.program.functions[id].file].as_ref()?;
        let mut finder = Finder { program: self.program, id, implementation: None, modules: Vec::new(), found: None };
        finder.visit_file(file);
        finder.found
    }

    /// The fields of a struct or a variant. A traced value has no module, so its `names` tell namesakes apart.
    pub fn fields(&self, path: &[String], names: &[String]) -> Option<&Fields> {
        let mut pending = Vec::from_iter(self.files.iter().flatten().flat_map(|file| &file.items).rev());
        while let Some(item) = pending.pop() {
            let fields = match (item, path) {
                (Item::Struct(it), [name]) if it.ident == name => Some(&it.fields),
                (Item::Enum(it), [name, variant]) if it.ident == name => {
                    it.variants.iter().find(|it| it.ident == variant).map(|variant| &variant.fields)
                }
                (Item::Mod(it), _) if !marks::is_test_code(&it.attrs) => {
                    pending.extend(it.content.iter().flat_map(|(_, items)| items).rev());
                    None
                }
                _ => None,
            };
            if fields.is_some_and(|all| names.iter().all(|name| all.iter().any(|it| is_named(it, name)))) {
                return fields;
            }
        }
        None
    }
}

pub fn is_named(field: &syn::Field, name: &str) -> bool {
    field.ident.as_ref().is_some_and(|own| own == name)
}

impl Subject<'_> {
    /// The space before the code on the line of an offset.
    pub fn indent_at(&self, offset: usize) -> &str {
        let line = self.source.line(offset);
        let text = &self.source.text[self.source.lines(line, line)];
        &text[..text.len() - text.trim_start().len()]
    }

    /// One level of the file's indentation.
    pub fn indent_unit(&self) -> &str {
        let indented = self.source.text.lines().filter(|line| !line.trim_start().starts_with(['*', '/']));
        let indents = indented.map(|line| &line[..line.len() - line.trim_start().len()]);
        let indents = indents.take(INDENT_SAMPLE).filter(|indent| indent.starts_with('\t') || indent.len() >= 2);
        indents.min_by_key(|indent| indent.len()).unwrap_or("    ")
    }
}
