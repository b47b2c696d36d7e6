//! The syntax trees that suggestions are fitted to.

use crate::mutate::{FileId, FunctionId, Program};
use crate::project::source::SourceFile;
use invmine_codegen::marks;
use syn::visit::{self, Visit};
use syn::{Block, Fields, ImplItemFn, Item, ItemFn, ItemImpl, Signature, TraitItemFn};

pub struct Trees<'a> {
    pub program: &'a Program,
    files: Vec<Option<syn::File>>,
}

/// A function, and what is around it.
#[derive(Clone)]
pub struct Subject<'a> {
    pub file: FileId,
    pub source: &'a SourceFile,
    pub signature: &'a Signature,
    pub body: &'a Block,
    pub implementation: Option<&'a ItemImpl>,
    /// The items of its module.
    pub siblings: &'a [Item],
}

struct Finder<'a> {
    program: &'a Program,
    id: FunctionId,
    implementation: Option<&'a ItemImpl>,
    siblings: &'a [Item],
    found: Option<Subject<'a>>,
}

impl<'a> Finder<'a> {
    fn consider(&mut self, signature: &'a Signature, body: &'a Block) {
        let function = &self.program.functions[self.id];
        let source = self.program.source(function.file);
        if source.range(body).end == function.range.end {
            self.found = Some(Subject {
                file: function.file,
                source,
                signature,
                body,
                implementation: self.implementation,
                siblings: self.siblings,
            });
        }
    }
}

impl<'a> Visit<'a> for Finder<'a> {
    fn visit_item(&mut self, item: &'a Item) {
        let outer = (self.implementation, self.siblings);
        self.implementation = if let Item::Impl(implementation) = item { Some(implementation) } else { None };
        if let Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = item {
            self.siblings = items;
        }
        visit::visit_item(self, item);
        (self.implementation, self.siblings) = outer;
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
        function.default.iter().for_each(|body| self.consider(&function.sig, body));
    }
}

impl<'a> Trees<'a> {
    pub fn parse(program: &'a Program) -> Self {
        Self { program, files: program.files.iter().map(|file| Some(file.source.parse().ok()?.0)).collect() }
    }

    pub fn subject(&self, id: FunctionId) -> Option<Subject<'_>> {
        let file = self.files[self.program.functions[id].file].as_ref()?;
        let mut finder = Finder { program: self.program, id, implementation: None, siblings: &file.items, found: None };
        finder.visit_file(file);
        finder.found
    }

    /// The fields of a struct, or of an enum's variant.
    pub fn fields(&self, type_name: &str, variant: Option<&str>) -> Option<&Fields> {
        fn find<'i>(items: &'i [Item], type_name: &str, variant: Option<&str>) -> Option<&'i Fields> {
            items.iter().find_map(|item| match item {
                Item::Struct(it) if it.ident == type_name => Some(&it.fields),
                Item::Enum(it) if it.ident == type_name => {
                    Some(&it.variants.iter().find(|it| variant.is_some_and(|name| it.ident == name))?.fields)
                }
                Item::Mod(it) if !marks::is_test_code(&it.attrs) => find(&it.content.as_ref()?.1, type_name, variant),
                _ => None,
            })
        }
        self.files.iter().flatten().find_map(|file| find(&file.items, type_name, variant))
    }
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
        indents
            .take(400)
            .filter(|indent| indent.starts_with('\t') || indent.len() >= 2)
            .min_by_key(|indent| indent.len())
            .unwrap_or("    ")
    }
}
