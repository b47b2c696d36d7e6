//! The places where a package keeps its tests, and the names that are taken there.

use super::{crates::PRELUDE_TYPES, library, modules_of, passages::add_imports};
use crate::model::last_name;
use cargo_metadata::{Package, Target};
use invmine_codegen::marks;
use invmine_model::{FileEdit, SourceFile, TestModulePath, TestTarget};
use invmine_source::{Project, modules::Module, parse_source, read_source};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
use syn::{Item, ItemMod, visit::Visit};

/// What a new test module is called, if the name is free.
const MODULE_NAMES: [&str; 2] = ["tests", "api_tests"];

const TEST_CONDITION: &str = "cfg (test)";
/// Files that declare each other must not be followed for ever.
const DEEPEST: usize = 16;

const PRELUDE_TRAITS: [&str; 5] = ["Iterator", "Default", "From", "Into", "ToString"];

/// How a test in some test module can name an item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    InScope,
    /// Its name is free there.
    Import,
    InFull,
}

/// What a test must know of its package's library.
#[derive(Clone, Default)]
pub struct Library {
    /// As other crates name it.
    pub name: String,
    pub edition: String,
    /// Tests inside it must import what the prelude of `std` has.
    pub is_no_std: bool,
    pub names_std: bool,
}

/// A module that can take new tests.
#[derive(Clone)]
pub struct TestModule {
    /// Its text is empty if the file is new.
    pub source: SourceFile,
    pub target: TestTarget,
    /// The start of its tests' paths, such as `date::tests::`.
    pub prefix: String,
    /// The file that it tests, unless it is an integration test.
    pub tested: Option<String>,
    /// The name of the module to make at `end`, if it is new.
    pub new_module: Option<String>,
    /// What tells cargo of its file, if that is new and cargo does not look for tests.
    pub manifest_entry: Option<Box<FileEdit>>,
    pub is_nested: bool,
    /// It is built only under some `cfg`.
    pub is_conditional: bool,
    pub library: Library,
    /// Where imports go, and whether others stand before them.
    pub imports: (usize, bool),
    /// Where tests go.
    pub end: usize,
    /// How often each name occurs in it.
    pub words: BTreeMap<String, usize>,
    /// The path of each name that it imports; or for one that it declares, nothing.
    names: BTreeMap<String, String>,
    /// The names that its code uses with no path before them, and that no test imports for itself.
    unqualified: BTreeSet<String>,
}

impl TestModule {
    /// Whether it exists, and every build of the tests has it.
    pub fn can_hold_driver(&self) -> bool {
        !self.is_new() && !self.is_conditional
    }

    /// One that is still to be made, at the end of the file that it tests. `path` ends in its name.
    pub fn new_beside(source: &SourceFile, target: TestTarget, path: &[String]) -> Self {
        let new =
            Self { prefix: path.join("::") + "::", new_module: path.last().cloned(), ..empty(source.clone(), target) };
        Self { tested: Some(source.name.clone()), is_nested: true, ..new }
    }

    pub fn is_new(&self) -> bool {
        self.new_module.is_some() || self.source.text.is_empty()
    }

    pub fn module(&self) -> TestModulePath {
        let Self { source, target, prefix, is_nested, .. } = self.clone();
        TestModulePath { file: source.name, path: source.path, target, prefix, is_nested }
    }

    pub fn imports_parent(&self) -> bool {
        self.names.contains_key("super::*")
    }

    /// Whether a glob names the very module of a public item.
    fn imports_all_of(&self, path: &str) -> bool {
        let Some((module, _)) = path.strip_prefix("crate").and_then(|rest| rest.rsplit_once("::")) else {
            return false;
        };
        self.target.is_integration() && self.names.contains_key(&format!("{}{module}::*", self.library.name))
    }

    /// Only the compiler knows what a glob brings in, so a name that the module uses is taken to mean the project's item.
    pub fn naming(&self, path: &str) -> Naming {
        let name = last_name(path);
        let root = |path: &str| match path.split("::").next().unwrap_or_default() {
            first if ["super", "self", &*self.library.name].contains(&first) => "crate".to_owned(),
            "core" | "alloc" => "std".into(),
            first => first.into(),
        };
        let has_glob_of_it = self.names.keys().any(|glob| glob.ends_with('*') && root(glob) == root(path));
        match self.names.get(if name == "*" { path } else { name }) {
            // It is a helper that an earlier patch added.
            Some(own) if own.is_empty() && name == path => Naming::InScope,
            Some(own) if root(own) == root(path) && last_name(own) == name => Naming::InScope,
            Some(_) => Naming::InFull,
            None if root(path) != "std" && (PRELUDE_TYPES.contains(&name) || PRELUDE_TRAITS.contains(&name)) => {
                Naming::InFull
            }
            None if self.unqualified.contains(name) => {
                if has_glob_of_it {
                    Naming::InScope
                } else {
                    Naming::InFull
                }
            }
            None if self.imports_all_of(path) => Naming::InScope,
            None => Naming::Import,
        }
    }
}

/// The names that start a path, a call or a type. A variable is in none of those.
fn add_unqualified(tokens: TokenStream, names: &mut BTreeSet<String>) {
    let trees = Vec::from_iter(tokens);
    let is_sign = |tree: Option<&TokenTree>, signs: &str| matches!(tree, Some(TokenTree::Punct(it)) if signs.contains(it.as_char()));
    for (at, tree) in trees.iter().enumerate() {
        let before = |count: usize| trees.get(at.wrapping_sub(count));
        match tree {
            TokenTree::Group(group) => add_unqualified(group.stream(), names),
            TokenTree::Ident(_) if is_sign(before(1), ".") || (is_sign(before(1), ":") && is_sign(before(2), ":")) => {}
            TokenTree::Ident(word) => {
                let name = word.to_string();
                if name.starts_with(char::is_uppercase) || matches!(trees.get(at + 1), Some(TokenTree::Group(_))) {
                    names.insert(name);
                }
            }
            _ => {}
        }
    }
}

/// All that is imported anywhere in some items.
struct InnerImports(BTreeMap<String, String>);

impl Visit<'_> for InnerImports {
    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        add_imports(&import.tree, "", &mut self.0);
    }
}

fn declared_name(item: &Item) -> Option<&syn::Ident> {
    match item {
        Item::Fn(own) => Some(&own.sig.ident),
        Item::Struct(own) => Some(&own.ident),
        Item::Enum(own) => Some(&own.ident),
        Item::Type(own) => Some(&own.ident),
        Item::Trait(own) => Some(&own.ident),
        Item::Const(own) => Some(&own.ident),
        Item::Mod(own) => Some(&own.ident),
        _ => None,
    }
}

fn inner_modules(file: &syn::File) -> impl Iterator<Item = &ItemMod> {
    file.items.iter().filter_map(|item| if let Item::Mod(inner) = item { Some(inner) } else { None })
}

fn conditions(module: &ItemMod) -> impl Iterator<Item = String> {
    marks::cfgs(&module.attrs).map(|it| it.meta.to_token_stream().to_string())
}

struct Reader<'a> {
    project: &'a Project,
}

pub fn test_modules(project: &Project, package: &Package) -> Vec<TestModule> {
    let modules = modules_of(project, package, library(package));
    let name = library(package).map_or(&*package.name, |it| &it.name).replace('-', "_");
    let reader = Reader { project };
    let manifest = manifest_of(package);
    let mut all = Vec::new();
    for target in package.targets.iter().filter(|it| it.test && project.builds(package, it)) {
        if target.is_test() {
            all.extend(reader.integration_test(target, &manifest));
        } else if target.is_bin() {
            let own = TestTarget::Named { kind: "bin".into(), name: target.name.clone() };
            all.extend(modules_of(project, package, Some(target)).iter().flat_map(|it| reader.unit_tests(it, &own)));
        } else if library(package) == Some(target) {
            all.extend(modules.iter().flat_map(|module| reader.unit_tests(module, &TestTarget::Lib)));
        }
    }
    all.extend(new_file(project, package));
    // A new test should be among those that the user runs.
    if all.iter().any(|test_module| project.runs(&test_module.target)) {
        all.retain(|test_module| project.runs(&test_module.target));
    }
    let root = modules.iter().find(|module| module.lineage.path.len() == 1).map(|module| &module.syntax);
    let is_no_std = root.is_some_and(|root| marks::has(&root.attrs, &["no_std"]));
    let names_std =
        root.is_some_and(|root| root.items.iter().any(|it| matches!(it, Item::ExternCrate(it) if it.ident == "std")));
    let library = Library { name, edition: package.edition.as_str().into(), is_no_std, names_std };
    all.into_iter().map(|test_module| TestModule { library: library.clone(), ..test_module }).collect()
}

fn integration(name: &str) -> TestTarget {
    TestTarget::Named { kind: "test".into(), name: name.into() }
}

fn manifest_of(package: &Package) -> toml::Table {
    std::fs::read_to_string(&package.manifest_path).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// Whether cargo finds a new file in `tests/` by itself.
pub fn finds_tests(package: &Package) -> bool {
    let manifest = manifest_of(package);
    let asked = manifest.get("package").and_then(|it| it.get("autotests")?.as_bool());
    asked.unwrap_or(package.edition.as_str() != "2015" || !manifest.contains_key("test"))
}

/// The text of a module's file, with an item after the module's last.
pub fn with_item(module: &TestModulePath, text: &str, item: &str) -> String {
    let source = SourceFile::new(String::new(), module.path.clone(), text.into());
    let last = parse_source(&source).ok().and_then(|(file, _)| Some(source.range(module.items(&file)?.last()?).end));
    let (before, after) = text.split_at(last.unwrap_or(text.len()));
    let indent = if module.is_nested { "    " } else { "" };
    let lines = item.lines().map(|line| format!("\n{}", format!("{indent}{line}").trim_end()));
    let added = "\n".to_owned() + &String::from_iter(lines);
    [before, &if text.contains("\r\n") { added.replace('\n', "\r\n") } else { added }, after].concat()
}

fn new_file(project: &Project, package: &Package) -> Option<TestModule> {
    let file = |name: &str| package.manifest_path.as_std_path().with_file_name("tests").join(format!("{name}.rs"));
    let names = if library(package).is_some() { ["api", "public_api"] } else { ["cli", "command_line"] };
    let free = names.into_iter().find(|name| !file(name).exists() && !file(name).with_extension("").exists())?;
    let source = SourceFile::new(project.relative(&file(free)), file(free), String::new());
    let manifest_entry = if finds_tests(package) { None } else { Some(test_entry(project, package, free)?.into()) };
    Some(TestModule { manifest_entry, ..empty(source, integration(free)) })
}

/// Names a new file of `tests/` in the manifest. `None` if it has a test of that name.
pub fn test_entry(project: &Project, package: &Package, name: &str) -> Option<FileEdit> {
    package.targets.iter().all(|target| !target.is_test() || target.name != name).then_some(())?;
    let path = package.manifest_path.as_std_path();
    let before = std::fs::read_to_string(path).ok()?;
    let entry = format!("\n[[test]]\nname = \"{name}\"\n");
    let after = before.clone() + &if before.contains("\r\n") { entry.replace('\n', "\r\n") } else { entry };
    Some(FileEdit { name: project.relative(path), path: path.into(), before, after })
}

fn empty(source: SourceFile, target: TestTarget) -> TestModule {
    let end = source.text.trim_end().len();
    let (prefix, words, names, unqualified) = Default::default();
    TestModule {
        source,
        target,
        prefix,
        tested: None,
        new_module: None,
        manifest_entry: None,
        is_nested: false,
        is_conditional: false,
        library: Library::default(),
        imports: (end, false),
        end,
        words,
        names,
        unqualified,
    }
}

impl Reader<'_> {
    fn read(&self, path: &std::path::Path) -> Option<(syn::File, SourceFile)> {
        let source = read_source(self.project.relative(path), path).ok()?;
        Some((parse_source(&source).ok()?.0, source))
    }

    fn integration_test(&self, target: &Target, manifest: &toml::Table) -> Vec<TestModule> {
        let declared = manifest.get("test").and_then(toml::Value::as_array).into_iter().flatten();
        let has_own_main = declared
            .filter(|it| it.get("name").and_then(toml::Value::as_str) == Some(&target.name))
            .any(|it| it.get("harness").is_some());
        let is_plain = |file: &syn::File| {
            marks::cfgs(&file.attrs).next().is_none() && !marks::has(&file.attrs, &["no_std"]) && !has_own_main
        };
        let found = self.read(target.src_path.as_ref()).filter(|(file, _)| is_plain(file));
        found.map(|(file, source)| self.in_file(&source, &file, &[], &integration(&target.name))).unwrap_or_default()
    }

    /// A file of tests, and the modules of tests that it declares.
    fn in_file(&self, source: &SourceFile, file: &syn::File, path: &[String], target: &TestTarget) -> Vec<TestModule> {
        let inner = inner_modules(file).filter(|inner| conditions(inner).all(|it| it == TEST_CONDITION));
        let declared = inner.flat_map(|inner| self.declared(source, inner, path, target));
        let own = self.test_module(source, &file.items, path, target.clone());
        own.into_iter().chain(declared.filter(|module| module.words.contains_key("test"))).collect()
    }

    /// `outer` is the path of the module that declares it.
    fn declared(&self, source: &SourceFile, inner: &ItemMod, outer: &[String], target: &TestTarget) -> Vec<TestModule> {
        let name = inner.ident.to_string();
        let path = [outer, std::slice::from_ref(&name)].concat();
        if let Some((_, items)) = &inner.content {
            let module = self.test_module(source, items, &path, target.clone());
            return Vec::from_iter(module.map(|it| TestModule { is_nested: true, ..it }));
        }
        let folders = [source.path.with_extension(""), source.path.with_file_name("")];
        let files = folders.iter().flat_map(|it| [it.join(format!("{name}.rs")), it.join(&name).join("mod.rs")]);
        let found = files.filter(|file| *file != source.path).find_map(|file| self.read(&file));
        let plain = found.filter(|(file, _)| outer.len() < DEEPEST && marks::cfgs(&file.attrs).next().is_none());
        plain.map(|(file, source)| self.in_file(&source, &file, &path, target)).unwrap_or_default()
    }

    /// The test modules of a file, and a new one.
    fn unit_tests(&self, module: &Module, target: &TestTarget) -> Vec<TestModule> {
        let (Module { source, syntax, lineage, .. }, mut all) = (module, Vec::new());
        let path = |name: &str| [&lineage.path[1..], &[name.to_owned()]].concat();
        for inner in inner_modules(syntax).filter(|inner| conditions(inner).eq([TEST_CONDITION])) {
            all.extend(self.declared(source, inner, &lineage.path[1..], target));
        }
        let free = MODULE_NAMES.into_iter().find(|name| inner_modules(syntax).all(|it| it.ident != name));
        all.extend(free.map(|name| TestModule::new_beside(source, target.clone(), &path(name))));
        let is_conditional = marks::cfgs(&lineage.attributes).next().is_some();
        all.into_iter()
            .map(|test_module| TestModule { tested: Some(source.name.clone()), is_conditional, ..test_module })
            .collect()
    }

    /// `None` if it has no item to put tests after.
    fn test_module(
        &self,
        source: &SourceFile,
        items: &[Item],
        module: &[String],
        target: TestTarget,
    ) -> Option<TestModule> {
        // A comment after an item stays beside it.
        let after = |item: &Item| {
            let end = source.range(item).end;
            let line_end = source.lines(source.line(end), source.line(end)).end;
            if source.text[end..line_end].trim_start().starts_with("//") { line_end } else { end }
        };
        let mut test_module = TestModule { end: after(items.last()?), ..empty(source.clone(), target) };
        let is_import = |item: &&Item| {
            matches!(item, Item::Use(_) | Item::ExternCrate(_) | Item::Mod(syn::ItemMod { content: None, .. }))
        };
        test_module.imports = items
            .iter()
            .take_while(is_import)
            .last()
            .map_or((source.range(&items[0]).start, false), |it| (after(it), true));
        test_module.prefix = module.iter().map(|name| format!("{name}::")).collect();
        for item in items {
            invmine_model::visit_words(item.to_token_stream(), &mut |word| {
                *test_module.words.entry(word).or_default() += 1
            });
        }
        let mut everywhere = InnerImports(BTreeMap::new());
        for item in items {
            everywhere.visit_item(item);
            test_module.names.extend(declared_name(item).map(|name| (name.to_string(), String::new())));
            match item {
                Item::Use(import) => add_imports(&import.tree, "", &mut test_module.names),
                Item::Mod(_) => {}
                _ => add_unqualified(item.to_token_stream(), &mut test_module.unqualified),
            }
        }
        test_module.unqualified.retain(|name| !everywhere.0.contains_key(name));
        Some(test_module)
    }
}
