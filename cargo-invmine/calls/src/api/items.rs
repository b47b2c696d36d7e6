//! A library's items by module: what each name means there, and the path by which other crates know it.

use index_vec::IndexVec;
use invmine_codegen::marks;
use invmine_model::SourceFile;
use invmine_source::{macros::Macros, modules::Module};
use proc_macro2::TokenTree;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use syn::{Attribute, Item, UseTree, Visibility, ext::IdentExt};

index_vec::define_index_type! { pub struct ItemId = u32; }

/// Imports seldom lead through more modules, unless they go round in a circle.
const MAX_HOPS: usize = 8;

/// Macros that call each other can make any number.
const MOST_ITEMS: usize = 20_000;

/// The names of the modules from the crate's root down.
pub type ModulePath = Vec<String>;

pub struct Declared<'a> {
    pub item: Item,
    pub module: ModulePath,
    pub source: &'a SourceFile,
    /// The `cfg` attributes on it and its modules.
    pub conditions: Vec<String>,
    /// The shortest, from `crate`.
    pub public_path: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Meaning {
    Module(ModulePath),
    Item(ItemId),
    /// Of another crate. `core` and `alloc` are called `std`.
    Foreign(Vec<String>),
}

enum Binding {
    Own(Meaning),
    Import(Vec<String>),
}

#[derive(Default)]
pub struct Scope {
    /// Each with whether it is public.
    names: Vec<(String, Binding, bool)>,
    globs: Vec<(Vec<String>, bool)>,
}

#[derive(Default)]
pub struct Items<'a> {
    pub all: IndexVec<ItemId, Declared<'a>>,
    scopes: BTreeMap<ModulePath, Scope>,
    macros: Macros,
    /// How many expansions are under way.
    depth: usize,
}

/// Whether users are meant to call it.
pub fn is_offered(attributes: &[Attribute]) -> bool {
    let is_hidden = |meta: syn::Meta| matches!(meta, syn::Meta::List(it) if it.path.is_ident("doc") && it.tokens.to_string() == "hidden");
    !attributes.iter().flat_map(marks::metas).any(is_hidden) && !marks::has(attributes, &["deprecated"])
}

pub fn is_public(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_)) && is_offered(attributes)
}

pub fn conditions(attributes: &[Attribute]) -> impl Iterator<Item = String> {
    marks::cfgs(attributes).map(|it| quote::ToTokens::to_token_stream(it).to_string())
}

pub fn header(item: &Item) -> (&[Attribute], Option<(&Visibility, &syn::Ident)>) {
    match item {
        Item::Fn(it) => (&it.attrs, Some((&it.vis, &it.sig.ident))),
        Item::Struct(it) => (&it.attrs, Some((&it.vis, &it.ident))),
        Item::Enum(it) => (&it.attrs, Some((&it.vis, &it.ident))),
        Item::Type(it) => (&it.attrs, Some((&it.vis, &it.ident))),
        Item::Trait(it) => (&it.attrs, Some((&it.vis, &it.ident))),
        Item::Const(it) => (&it.attrs, Some((&it.vis, &it.ident))),
        Item::Mod(it) => (&it.attrs, Some((&it.vis, &it.ident))),
        Item::Impl(it) => (&it.attrs, None),
        Item::Use(it) => (&it.attrs, None),
        Item::Macro(it) => (&it.attrs, None),
        _ => (&[], None),
    }
}

impl Scope {
    /// The names that these items import.
    pub fn of_imports(items: &[Item]) -> Self {
        let mut scope = Self::default();
        for item in items {
            if let Item::Use(import) = item {
                scope.import(&import.tree, Vec::new(), false);
            }
        }
        scope
    }

    pub fn may_bind(&self, name: &str) -> bool {
        !self.globs.is_empty() || self.names.iter().any(|(own, ..)| own == name)
    }

    fn import(&mut self, tree: &UseTree, mut path: Vec<String>, is_public: bool) {
        let (own, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.unraw().to_string());
                return self.import(&step.tree, path, is_public);
            }
            UseTree::Group(group) => return group.items.iter().for_each(|it| self.import(it, path.clone(), is_public)),
            UseTree::Glob(_) => return self.globs.push((path, is_public)),
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.unraw().to_string())),
        };
        path.extend((own != "self").then(|| own.unraw().to_string()));
        if let Some(name) = alias.or(path.last().cloned()) {
            self.names.push((name, Binding::Import(path), is_public));
        }
    }
}

impl<'a> Items<'a> {
    pub fn new(modules: &'a [Module]) -> Self {
        let mut items = Self { macros: Macros::of(modules), ..Self::default() };
        for Module { source, syntax, lineage, .. } in modules {
            let inherited = Vec::from_iter(conditions(&lineage.attributes).chain(conditions(&syntax.attrs)));
            items.add(&syntax.items, &lineage.path[1..], source, &inherited);
        }
        items.find_public_paths();
        items
    }

    fn add(&mut self, items: &[Item], module: &[String], source: &'a SourceFile, inherited: &[String]) {
        for item in items.iter().filter(|item| !marks::is_test_code(header(item).0)) {
            let ((attributes, named), scope) = (header(item), self.scopes.entry(module.into()).or_default());
            let conditions = Vec::from_iter(inherited.iter().cloned().chain(conditions(attributes)));
            let mut meaning = Meaning::Item(self.all.next_idx());
            match item {
                Item::Use(it) => scope.import(&it.tree, Vec::new(), is_public(&it.vis, attributes)),
                Item::Mod(it) => {
                    let path = [module, &[it.ident.unraw().to_string()]].concat();
                    self.add(it.content.as_ref().map_or(&[], |(_, items)| items), &path, source, &conditions);
                    meaning = Meaning::Module(path);
                }
                Item::Macro(it) if let Some(file) = self.macros.expand(&it.mac) => {
                    self.add_expanded(file, module, source, &conditions)
                }
                // As in `cfg_if!`, the items may be the whole body or those of its branches.
                Item::Macro(it) if it.ident.is_none() => {
                    let branches = it.mac.tokens.clone().into_iter().filter_map(|tree| match tree {
                        TokenTree::Group(group) => syn::parse2::<syn::File>(group.stream()).ok(),
                        _ => None,
                    });
                    for body in it.mac.parse_body::<syn::File>().map_or_else(|_| branches.collect(), |it| vec![it]) {
                        self.add(&body.items, module, source, &conditions);
                    }
                }
                _ => {
                    self.all.push(Declared {
                        item: self.macros.with_methods(item),
                        module: module.into(),
                        source,
                        conditions,
                        public_path: None,
                    });
                }
            }
            if let Some((visibility, name)) = named {
                let named = (name.unraw().to_string(), Binding::Own(meaning), is_public(visibility, attributes));
                self.scopes.entry(module.into()).or_default().names.push(named);
            }
        }
    }

    fn add_expanded(&mut self, file: syn::File, module: &[String], source: &'a SourceFile, conditions: &[String]) {
        self.depth += 1;
        if self.depth <= MAX_HOPS && self.all.len() < MOST_ITEMS {
            self.add(&file.items, module, source, conditions);
        }
        self.depth -= 1;
    }

    /// All that a path may mean in a module: a function and a type or module can share a name.
    pub fn resolve(&self, module: &[String], path: &[String]) -> Vec<Meaning> {
        self.follow(module, path, MAX_HOPS)
    }

    fn follow(&self, module: &[String], path: &[String], hops: usize) -> Vec<Meaning> {
        let Some((first, rest)) = path.split_first() else { return Vec::new() };
        let parent = |module: &[String]| Meaning::Module(module.split_last().map_or(module, |it| it.1).into());
        let mut meanings = match &**first {
            "crate" => vec![Meaning::Module(Vec::new())],
            "self" => vec![Meaning::Module(module.into())],
            "super" => vec![parent(module)],
            "std" | "core" | "alloc" => vec![Meaning::Foreign(vec!["std".into()])],
            _ => self.named(module, first, hops),
        };
        if meanings.is_empty() {
            // In edition 2015, an import starts at the root.
            meanings = if hops < MAX_HOPS { self.named(&[], first, hops) } else { meanings };
            meanings.extend(meanings.is_empty().then(|| Meaning::Foreign(vec![first.clone()])));
        }
        for name in rest {
            let inside = |meaning| match meaning {
                Meaning::Module(module) if name == "super" => vec![parent(&module)],
                Meaning::Module(module) => self.named(&module, name, hops),
                Meaning::Foreign(path) => vec![Meaning::Foreign([path, vec![name.clone()]].concat())],
                Meaning::Item(_) => Vec::new(),
            };
            meanings = meanings.into_iter().flat_map(inside).collect();
        }
        meanings
    }

    fn named(&self, module: &[String], name: &str, hops: usize) -> Vec<Meaning> {
        self.scopes.get(module).map_or_else(Vec::new, |scope| self.named_in(scope, module, name, hops))
    }

    /// What a name means among imports that stand in `module`, or in a test beside it.
    pub fn imported(&self, scope: &Scope, module: &[String], name: &str) -> Vec<Meaning> {
        self.named_in(scope, module, name, MAX_HOPS)
    }

    fn named_in(&self, scope: &Scope, module: &[String], name: &str, hops: usize) -> Vec<Meaning> {
        let mut found = Vec::new();
        for (_, binding, _) in scope.names.iter().filter(|(own, ..)| own == name) {
            match binding {
                Binding::Own(meaning) => found.push(meaning.clone()),
                Binding::Import(path) if hops > 0 && path[0] != name => {
                    found.extend(self.follow(module, path, hops - 1))
                }
                Binding::Import(_) => {}
            }
        }
        for (path, _) in scope.globs.iter().filter(|(path, _)| hops > MAX_HOPS / 2 && path[..] != [name]) {
            // The glob's own path gets fewer hops, or each glob would be tried for each other's path.
            for meaning in self.follow(module, path, MAX_HOPS / 2) {
                if let (Meaning::Module(other), true) = (meaning, found.is_empty()) {
                    found = self.named(&other, name, hops - 1);
                }
            }
        }
        found
    }

    fn find_public_paths(&mut self) {
        let (mut pending, mut seen) = (VecDeque::from([(ModulePath::new(), "crate".to_owned())]), BTreeSet::new());
        while let Some((module, prefix)) = pending.pop_front() {
            let Some(scope) = self.scopes.get(&module).filter(|_| seen.insert(module.clone())) else { continue };
            let mut found = Vec::new();
            for (name, binding, _) in scope.names.iter().filter(|(name, _, is_public)| *is_public && name != "_") {
                let meanings = match binding {
                    Binding::Own(meaning) => vec![meaning.clone()],
                    Binding::Import(path) => self.follow(&module, path, MAX_HOPS - 1),
                };
                let name = if syn::parse_str::<syn::Ident>(name).is_ok() { name.clone() } else { format!("r#{name}") };
                found.extend(meanings.into_iter().map(|meaning| (meaning, format!("{prefix}::{name}"))));
            }
            for (path, _) in scope.globs.iter().filter(|(_, is_public)| *is_public) {
                found.extend(
                    self.follow(&module, path, MAX_HOPS - 1)
                        .into_iter()
                        .filter(|it| matches!(it, Meaning::Module(_)))
                        .map(|it| (it, prefix.clone())),
                );
            }
            for (meaning, path) in found {
                match meaning {
                    Meaning::Module(inner) if path == prefix => pending.push_front((inner, path)),
                    Meaning::Module(inner) => pending.push_back((inner, path)),
                    Meaning::Item(id) => _ = self.all[id].public_path.get_or_insert(path),
                    Meaning::Foreign(_) => {}
                }
            }
        }
    }

    /// Lets paths that start with the library's own name be followed, as those of an integration test do.
    pub fn name_root(&mut self, name: &str) {
        let root = (name.to_owned(), Binding::Own(Meaning::Module(Vec::new())), false);
        self.scopes.entry(vec![String::new()]).or_default().names.push(root);
    }
}
