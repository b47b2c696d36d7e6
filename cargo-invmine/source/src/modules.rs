//! Follows a package's module tree to the files that are not test code.

use super::{Project, is_product, normalize, parse::source_from, parse_source, read_source};
use cargo_metadata::Package;
use invmine_codegen::{marks, syntax};
use invmine_model::{ScanWarning, SourceFile};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ExprLit, ItemFn, ItemMacro, ItemMod, Lit, LitStr, Meta, ext::IdentExt, parse::Parser};

pub struct Module {
    pub source: SourceFile,
    pub syntax: syn::File,
    pub tokens: TokenStream,
    pub lineage: Lineage,
}

/// The `mod` items that lead to a place.
#[derive(Clone, Default)]
pub struct Lineage {
    /// The crate's name, and theirs.
    pub path: Vec<String>,
    pub attributes: Vec<Attribute>,
    /// The first [`GENERATION`](invmine_model::GENERATION) that follows them, if that is not the first of all.
    pub generation: u32,
}

/// Remembers the files already found, since two packages may share one.
#[derive(Default)]
pub struct Finder {
    /// What to take for the contents of these files, by their real paths.
    contents: HashMap<PathBuf, Vec<u8>>,
    seen: HashSet<PathBuf>,
    pub unreadable: Vec<(String, ScanWarning)>,
}

/// A file to read, and the folder in which its child modules lie.
struct Pending {
    path: PathBuf,
    folder: PathBuf,
    lineage: Lineage,
}

impl Pending {
    /// A file that keeps its children beside it, as `lib.rs` and `mod.rs` do.
    fn owner_of_folder(path: PathBuf, lineage: Lineage) -> Self {
        Self { folder: path.parent().unwrap_or(&path).to_owned(), path, lineage }
    }
}

impl Finder {
    pub fn with_contents(contents: HashMap<PathBuf, Vec<u8>>) -> Self {
        Self { contents, ..Self::default() }
    }

    pub fn modules(&mut self, project: &Project, package: &Package) -> Vec<Module> {
        let mut pending = Vec::new();
        for root in package.targets.iter().filter(|target| is_product(target)) {
            let required = root.required_features.iter().map(|name| syn::parse_quote!(#[cfg(feature = #name)]));
            let path = vec![root.name.replace('-', "_")];
            let lineage = Lineage { path, attributes: required.collect(), ..Lineage::default() };
            pending.push(Pending::owner_of_folder(root.src_path.clone().into(), lineage));
        }
        let (mut modules, real_root) = (Vec::new(), dunce::canonicalize(&project.root).unwrap_or_default());
        while let Some(Pending { path, folder, mut lineage }) = pending.pop() {
            // A module that `cfg` leaves out need not exist.
            let Ok(real) = dunce::canonicalize(&path) else { continue };
            if !self.seen.insert(real.clone()) {
                continue;
            }
            let name = project.relative(&normalize(&path));
            let home =
                real.strip_prefix(&real_root).map_or_else(|_| normalize(&path), |inside| project.root.join(inside));
            let read = match self.contents.get(&real) {
                Some(bytes) => source_from(name.clone(), &real, bytes),
                None => read_source(name.clone(), &real),
            };
            match read.and_then(|source| Ok((parse_source(&source)?, source))) {
                Ok(((syntax, _), _)) if marks::is_test_code(&syntax.attrs) => {}
                Ok(((syntax, tokens), mut source)) => {
                    source.path = home;
                    lineage.attributes.extend(marks::cfgs(&syntax.attrs).cloned());
                    let beside = path.parent().unwrap_or(&path);
                    let mut children =
                        Children { beside, folder, inline: false, lineage: lineage.clone(), found: &mut pending };
                    children.visit_file(&syntax);
                    modules.push(Module { source, syntax, tokens, lineage });
                }
                Err(error) => self.unreadable.push((name, ScanWarning::Unreadable { error: error.to_string() })),
            }
        }
        modules.sort_by(|a, b| a.source.name.cmp(&b.source.name));
        modules
    }
}

struct Children<'a> {
    /// The folder of the file itself.
    beside: &'a Path,
    folder: PathBuf,
    inline: bool,
    lineage: Lineage,
    found: &'a mut Vec<Pending>,
}

impl Children<'_> {
    /// Where a `#[path]` starts from.
    fn base(&self) -> &Path {
        if self.inline { &self.folder } else { self.beside }
    }

    /// Modules that a macro such as `cfg_if!` declares.
    fn search_tokens(&mut self, tokens: TokenStream) {
        let trees: Vec<TokenTree> = tokens.into_iter().collect();
        // Every branch after `if #[cfg(not(test))]` is for tests alone.
        let (mut start, mut is_for_tests) = (0, false);
        for (index, tree) in trees.iter().enumerate() {
            match tree {
                TokenTree::Punct(punct) if punct.as_char() == ';' => {
                    if let Ok(module) = syn::parse2::<ItemMod>(trees[start..=index].iter().cloned().collect()) {
                        self.visit_item_mod(&module);
                    }
                    start = index + 1;
                }
                TokenTree::Group(group) if group.delimiter() == proc_macro2::Delimiter::Brace => {
                    let (header, whole) = (&trees[start..index], trees[start..=index].iter().cloned().collect());
                    let attributes = attributes_in(header);
                    is_for_tests &= matches!(header.first(), Some(TokenTree::Ident(word)) if word == "else");
                    let outer = self.lineage.generation;
                    if syntax::mentions(header.iter().cloned().collect(), &|word| word == "test" || word == "mod") {
                        self.lineage.generation = 2;
                    }
                    if let Ok(module) = syn::parse2::<ItemMod>(whole) {
                        self.visit_item_mod(&module);
                    } else if !is_for_tests && !marks::is_test_code(&attributes) {
                        self.search_tokens(group.stream());
                    }
                    self.lineage.generation = outer;
                    is_for_tests |= marks::cfgs(&attributes)
                        .any(|cfg| cfg.meta.to_token_stream().to_string() == "cfg (not (test))");
                    start = index + 1;
                }
                _ => {}
            }
        }
    }
}

/// Those in the header of a branch, such as `else if #[cfg(unix)]`.
fn attributes_in(header: &[TokenTree]) -> Vec<Attribute> {
    header.windows(2).flat_map(|pair| Attribute::parse_outer.parse2(pair.iter().cloned().collect())).flatten().collect()
}

fn path_attributes(attributes: &[Attribute]) -> Vec<String> {
    let path = |meta| match meta {
        Meta::NameValue(pair) if pair.path.is_ident("path") => match pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(path), .. }) => Some(path.value()),
            _ => None,
        },
        _ => None,
    };
    attributes.iter().flat_map(marks::metas).filter_map(path).collect()
}

impl Visit<'_> for Children<'_> {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        if marks::is_test_code(&module.attrs) {
            return;
        }
        let paths: Vec<PathBuf> = path_attributes(&module.attrs).iter().map(|path| self.base().join(path)).collect();
        let name = module.ident.unraw().to_string();
        let (folder, mut lineage) = (self.folder.join(&name), self.lineage.clone());
        lineage.path.push(name.clone());
        lineage.attributes.extend_from_slice(&module.attrs);
        if module.content.is_some() {
            let folder = paths.into_iter().next().unwrap_or(folder);
            let mut inner = Children { beside: self.beside, folder, inline: true, lineage, found: self.found };
            return visit::visit_item_mod(&mut inner, module);
        }
        if !module.attrs.iter().any(|attribute| attribute.path().is_ident("path")) {
            for path in [self.folder.join(format!("{name}.rs")), folder.join("mod.rs")] {
                self.found.push(Pending { path, folder: folder.clone(), lineage: lineage.clone() });
            }
        }
        self.found.extend(paths.into_iter().map(|path| Pending::owner_of_folder(path, lineage.clone())));
    }

    fn visit_item_fn(&mut self, function: &ItemFn) {
        if !marks::is_test_code(&function.attrs) {
            visit::visit_item_fn(self, function);
        }
    }

    fn visit_item_macro(&mut self, item: &ItemMacro) {
        if item.ident.is_some() || marks::is_test_code(&item.attrs) {
            return;
        }
        match item.mac.parse_body::<LitStr>() {
            Ok(path) if item.mac.path.is_ident("include") => {
                self.found.push(Pending::owner_of_folder(self.beside.join(path.value()), self.lineage.clone()));
            }
            _ => self.search_tokens(item.mac.tokens.clone()),
        }
    }
}
