//! Cuts a Rust file into its items, each with what it defines and the names that it uses.

use super::parse_source;
use invmine_codegen::{marks, syntax};
use invmine_model::{Names, SourceFile, text_hash};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::{collections::BTreeSet, ops::Range};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, Signature, TraitItem, UseTree, Visibility};

/// Attributes and derives that do the same whatever an item's documentation says.
const IGNORE_DOCS: [&str; 27] = [
    "allow",
    "cfg",
    "cfg_attr",
    "cold",
    "deny",
    "deprecated",
    "derive",
    "doc",
    "expect",
    "ignore",
    "inline",
    "must_use",
    "non_exhaustive",
    "repr",
    "should_panic",
    "test",
    "track_caller",
    "warn",
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "Eq",
    "Hash",
    "Ord",
    "PartialEq",
    "PartialOrd",
];
/// These give an item an effect on code that never names it.
const ACT_EVERYWHERE: [&str; 7] =
    ["ctor", "export_name", "global_allocator", "link_section", "macro_use", "no_mangle", "used"];
const KEYWORDS: [&str; 10] = ["as", "const", "dyn", "for", "impl", "mut", "Self", "self", "unsafe", "where"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    Test,
    /// A constant, a static or a `const fn`.
    Value,
    Macro,
    MacroCall,
    Module,
    /// A `use` with a `*`, or an attribute of the whole file.
    Scope,
    /// It may affect anything.
    Global,
    Other,
}

/// Some tokens, as far as they matter.
#[derive(Default)]
pub struct Code {
    /// Comments and layout do not change it, nor does the file's name.
    pub hash: String,
    pub mentions: Names,
    /// The names that it calls with no path or receiver.
    pub calls: Names,
    /// The names that follow a word such as `fn`.
    pub declares: Names,
    /// Whether it may take a Rust file as data, in which comments do count.
    pub includes_source: bool,
}

pub struct SourceItem {
    pub kind: Kind,
    /// Code that mentions one of these may be affected by it.
    pub names: Names,
    pub code: Code,
    /// For a function: where its signature starts, and all but its body.
    pub signature: Option<(usize, Code)>,
    /// Where a function or a macro lies.
    pub range: Range<usize>,
    pub is_test_code: bool,
    /// The headers of the modules and the `impl` around it.
    pub scope: String,
    /// All of it, with its attributes. For a header or an import it is empty, and lies where its item starts.
    pub extent: Range<usize>,
    /// For an import: a `use` of it alone.
    pub import: Option<String>,
}

impl Code {
    pub fn of(scope: &str, tokens: TokenStream, keeps_docs: bool) -> Self {
        let (mut code, mut text) = (Self::default(), scope.to_owned());
        code.read(tokens, keeps_docs, &mut text);
        Self { hash: text_hash(text), ..code }
    }

    fn read(&mut self, tokens: TokenStream, keeps_docs: bool, text: &mut String) {
        let (trees, mut skipped) = (Vec::from_iter(tokens), 0);
        for (index, tree) in trees.iter().enumerate() {
            skipped = if skipped == 0 && !keeps_docs { doc_length(&trees[index..]) } else { skipped };
            if skipped > 0 {
                skipped -= 1;
                continue;
            }
            match tree {
                TokenTree::Group(group) => {
                    *text += &format!("{:?}", group.delimiter());
                    self.read(group.stream(), keeps_docs, text);
                    *text += ") ";
                    continue;
                }
                TokenTree::Ident(word) => {
                    self.note(word.to_string().trim_start_matches("r#"), &trees[..index], &trees[index + 1..])
                }
                // A format string names variables and constants too.
                TokenTree::Literal(literal) => {
                    let literal = literal.to_string();
                    let inside = literal.split('{').skip(1).filter_map(|rest| rest.split('}').next());
                    self.mentions.extend(inside.flat_map(words));
                }
                TokenTree::Punct(punct) => {
                    *text += &format!(
                        "{:?}",
                        punct.spacing() == proc_macro2::Spacing::Joint
                            && trees.get(index + 1).is_some_and(|it| matches!(it, TokenTree::Punct(_)))
                    )
                }
            }
            *text += &format!("{tree} ");
        }
    }

    fn note(&mut self, word: &str, before: &[TokenTree], after: &[TokenTree]) {
        let before =
            before.last().filter(|it| !matches!(it, TokenTree::Group(_))).map(ToString::to_string).unwrap_or_default();
        if ["fn", "struct", "enum", "const", "static", "ref", "type", "for", "impl"].contains(&&*before) {
            self.declares.insert(word.into());
        } else if before != "."
            && matches!(after, [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Parenthesis)
        {
            self.calls.insert(word.into());
        }
        if let ("include_str" | "include_bytes", [_, TokenTree::Group(path), ..]) = (word, after) {
            self.includes_source |=
                !syn::parse2::<syn::LitStr>(path.stream()).is_ok_and(|path| !path.value().ends_with(".rs"));
        }
        self.mentions.insert(word.into());
    }
}

pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).map(Into::into)
}

/// How many of these trees are one doc comment.
fn doc_length(trees: &[TokenTree]) -> usize {
    let is =
        |index: usize, sign: char| matches!(trees.get(index), Some(TokenTree::Punct(punct)) if punct.as_char() == sign);
    let at = 1 + usize::from(is(1, '!'));
    let Some(TokenTree::Group(group)) = trees.get(at).filter(|_| is(0, '#')) else { return 0 };
    match Vec::from_iter(group.stream().into_iter().take(2))[..] {
        [TokenTree::Ident(ref name), TokenTree::Punct(_)] if name == "doc" => at + 1,
        _ => 0,
    }
}

/// Whether a macro may read the item's documentation, as clap's does.
fn reads_docs(attributes: &[Attribute]) -> bool {
    attributes.iter().flat_map(marks::metas).any(|meta| {
        let named = if meta.path().is_ident("derive") { meta.to_token_stream() } else { meta.path().to_token_stream() };
        syntax::mentions(named, &|word| !IGNORE_DOCS.iter().any(|known| word == *known))
    })
}

/// `None` if the file does not parse.
pub fn source_items(source: &SourceFile, is_test_code: bool) -> Option<Vec<SourceItem>> {
    let (file, _) = parse_source(source).ok()?;
    let is_test_code = is_test_code || marks::is_test_code(&file.attrs);
    let mut cutter = Cutter { source, scope: String::new(), is_test_code, item: 0..0, source_items: Vec::new() };
    let attributes = &file.attrs;
    cutter.add(Kind::Scope, [], &[], quote!(#(#attributes)*));
    cutter.visit_file(&file);
    Some(cutter.source_items)
}

struct Cutter<'a> {
    source: &'a SourceFile,
    /// The headers of the modules and the `impl` around the current place.
    scope: String,
    is_test_code: bool,
    /// The extent of what is being added.
    item: Range<usize>,
    source_items: Vec<SourceItem>,
}

impl Cutter<'_> {
    fn add(
        &mut self,
        kind: Kind,
        names: impl IntoIterator<Item = String>,
        attributes: &[Attribute],
        tokens: TokenStream,
    ) {
        let acts_everywhere = attributes.iter().filter(|it| !it.path().is_ident("doc")).any(|it| {
            syntax::mentions(it.meta.to_token_stream(), &|word| ACT_EVERYWHERE.iter().any(|known| word == *known))
        });
        let scope = if kind == Kind::Scope { "" } else { &self.scope };
        let code = Code::of(scope, tokens, kind == Kind::MacroCall || reads_docs(attributes));
        let names = names.into_iter().map(|name| name.trim_start_matches("r#").to_owned()).collect();
        let (kind, is_test_code) =
            (if acts_everywhere { Kind::Global } else { kind }, self.is_test_code || marks::is_test_code(attributes));
        if !code.mentions.is_empty() {
            let (scope, extent) = (self.scope.clone(), self.item.clone());
            let source_item = SourceItem {
                kind,
                names,
                code,
                signature: None,
                range: 0..0,
                is_test_code,
                scope,
                extent,
                import: None,
            };
            self.source_items.push(source_item);
        }
    }

    /// `also` are the names by which a trait's method is reached without its own.
    fn function(&mut self, attributes: &[Attribute], signature: &Signature, whole: TokenStream, also: &Names) {
        let is_test =
            attributes.iter().any(|it| !it.path().is_ident("cfg") && marks::is_test_code(std::slice::from_ref(it)));
        let kind = if is_test {
            Kind::Test
        } else if signature.constness.is_some() {
            Kind::Value
        } else {
            Kind::Function
        };
        let range = self.source.range(&whole);
        self.item = range.clone();
        self.add(kind, also.iter().cloned().chain([signature.ident.to_string()]), attributes, whole);
        let header = Code::of(&self.scope, quote!(#(#attributes)* #signature), reads_docs(attributes));
        if let Some(source_item) = self.source_items.last_mut() {
            (source_item.signature, source_item.range) = (Some((self.source.range(signature).start, header)), range);
        }
    }

    fn inside(&mut self, attributes: &[Attribute], header: TokenStream, visit: impl FnOnce(&mut Self)) {
        let outer = (self.scope.clone(), self.is_test_code);
        self.scope = Code::of(&self.scope, header, false).hash;
        self.is_test_code |= marks::is_test_code(attributes);
        visit(self);
        (self.scope, self.is_test_code) = outer;
    }

    fn import(&mut self, item: &syn::ItemUse, path: TokenStream, tree: &UseTree) {
        let (attributes, visibility) = (&item.attrs, &item.vis);
        let whole = quote!(#(#attributes)* #visibility #path #tree);
        let first = self.source_items.len();
        match tree {
            UseTree::Path(syn::UsePath { ident, tree, .. }) => self.import(item, quote!(#path #ident ::), tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.import(item, path.clone(), tree)),
            UseTree::Glob(_) if matches!(visibility, Visibility::Inherited) => {
                self.add(Kind::Scope, [], attributes, whole)
            }
            UseTree::Glob(_) => self.add(Kind::Global, [], attributes, whole),
            UseTree::Name(name) if name.ident == "self" => {
                self.add(Kind::Other, words(&path.to_string()).last(), attributes, whole)
            }
            UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { rename: ident, .. }) => {
                self.add(Kind::Other, [ident.to_string()], attributes, whole)
            }
        }
        for source_item in &mut self.source_items[first..] {
            source_item
                .import
                .get_or_insert_with(|| quote!(#(#attributes)* #visibility use #path { #tree };).to_string());
        }
    }

    fn implementation(&mut self, block: &syn::ItemImpl) {
        let header = syn::ItemImpl { items: Vec::new(), ..block.clone() }.into_token_stream();
        let implemented = block.trait_.as_ref().map(|(path, _)| path);
        let self_type = &block.self_ty;
        // A trait is used where its name need not be: by an operator, by `?`, or by a drop.
        let mut also =
            implemented.map(|path| Code::of("", quote!(#path #self_type), false).mentions).unwrap_or_default();
        also.retain(|name| !KEYWORDS.contains(&&**name));
        self.add(Kind::Other, also.clone(), &block.attrs, header.clone());
        let (bounds, first) = (Code::of("", header.clone(), false).mentions, self.source_items.len());
        self.inside(&block.attrs, header, |this| {
            for item in &block.items {
                this.item = this.source.range(item);
                let named = |name: &syn::Ident| also.iter().cloned().chain([name.to_string()]);
                match item {
                    ImplItem::Fn(it) => this.function(&it.attrs, &it.sig, it.to_token_stream(), &also),
                    ImplItem::Const(it) => this.add(Kind::Value, named(&it.ident), &it.attrs, it.to_token_stream()),
                    ImplItem::Type(it) => this.add(Kind::Other, named(&it.ident), &it.attrs, it.to_token_stream()),
                    _ => this.add(Kind::Global, [], &[], item.to_token_stream()),
                }
            }
            visit::visit_item_impl(this, block);
        });
        // `Self` stands for these.
        for source_item in &mut self.source_items[first..] {
            source_item.code.mentions.extend(bounds.iter().cloned());
            source_item.signature.iter_mut().for_each(|(_, header)| header.mentions.extend(bounds.iter().cloned()));
        }
    }

    fn definition(&mut self, definition: &syn::ItemTrait) {
        let (header, also) = (
            syn::ItemTrait { items: Vec::new(), ..definition.clone() }.into_token_stream(),
            Names::from([definition.ident.to_string()]),
        );
        self.add(Kind::Other, also.clone(), &definition.attrs, header.clone());
        self.inside(&definition.attrs, header, |this| {
            for item in &definition.items {
                this.item = this.source.range(item);
                match item {
                    TraitItem::Fn(it) => this.function(&it.attrs, &it.sig, it.to_token_stream(), &also),
                    TraitItem::Const(it) => this.add(
                        Kind::Value,
                        also.iter().cloned().chain([it.ident.to_string()]),
                        &it.attrs,
                        it.to_token_stream(),
                    ),
                    _ => this.add(Kind::Other, also.clone(), &[], item.to_token_stream()),
                }
            }
        });
    }
}

impl Visit<'_> for Cutter<'_> {
    fn visit_item(&mut self, item: &Item) {
        let whole = self.source.range(item);
        let has_parts = matches!(item, Item::Use(_) | Item::Impl(_) | Item::Trait(_) | Item::Mod(_));
        self.item = whole.start..if has_parts { whole.start } else { whole.end };
        let (kind, name, attributes) = match item {
            Item::Use(import) => return self.import(import, TokenStream::new(), &import.tree),
            Item::Impl(block) => return self.implementation(block),
            Item::Trait(definition) => return self.definition(definition),
            Item::Fn(it) => {
                self.function(&it.attrs, &it.sig, it.to_token_stream(), &Names::new());
                return self.inside(&it.attrs, it.sig.ident.to_token_stream(), |this| this.visit_block(&it.block));
            }
            Item::Mod(module @ syn::ItemMod { attrs, ident, .. }) => {
                self.add(Kind::Module, [ident.to_string()], attrs, quote!(#(#attrs)* #ident));
                return self.inside(attrs, quote!(#(#attrs)* #ident), |this| visit::visit_item_mod(this, module));
            }
            Item::Const(it) if it.ident != "_" => (Kind::Value, Some(&it.ident), &it.attrs[..]),
            Item::Static(it) => (Kind::Value, Some(&it.ident), &it.attrs[..]),
            Item::Struct(it) => (Kind::Other, Some(&it.ident), &it.attrs[..]),
            Item::Enum(it) => (Kind::Other, Some(&it.ident), &it.attrs[..]),
            Item::Union(it) => (Kind::Other, Some(&it.ident), &it.attrs[..]),
            Item::Type(it) => (Kind::Other, Some(&it.ident), &it.attrs[..]),
            Item::Macro(it) => {
                (if it.ident.is_some() { Kind::Macro } else { Kind::MacroCall }, it.ident.as_ref(), &it.attrs[..])
            }
            _ => (Kind::Global, None, &[][..]),
        };
        // A variant that is imported with `*` is used without its enum's name.
        let variants =
            if let Item::Enum(it) = item { Vec::from_iter(it.variants.iter().map(|it| &it.ident)) } else { Vec::new() };
        self.add(kind, name.into_iter().chain(variants).map(ToString::to_string), attributes, item.to_token_stream());
        self.source_items
            .last_mut()
            .filter(|_| matches!(item, Item::Macro(_)))
            .into_iter()
            .for_each(|it| it.range = self.source.range(item));
    }
}

/// The positions of the items that use one of the names, at first hand or through what is no function.
pub fn users<'a>(
    source_items: impl Iterator<Item = &'a SourceItem> + Clone,
    mut names: Names,
    is_through: fn(Kind) -> bool,
) -> BTreeSet<usize> {
    let mut found = BTreeSet::new();
    loop {
        let known = names.len();
        for (index, source_item) in source_items.clone().enumerate() {
            if !source_item.code.mentions.is_disjoint(&names) && found.insert(index) && is_through(source_item.kind) {
                names.extend(source_item.names.iter().cloned());
            }
        }
        if names.len() == known {
            return found;
        }
    }
}
