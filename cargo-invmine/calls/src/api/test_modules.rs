//! The places where a package keeps its tests, and what each name means there.

use super::items::{Items, Meaning, Scope, header};
use super::{library, modules_of};
use crate::model::last_name;
use cargo_metadata::{Package, Target};
use invmine_codegen::marks;
use invmine_model::{SourceFile, TestModulePath, TestTarget};
use invmine_source::{Project, modules::Module, parse_source, read_source};
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
use syn::Item;

/// What a new test module is called, if the name is free.
const MODULE_NAMES: [&str; 2] = ["tests", "api_tests"];

const PRELUDE: [&str; 10] =
    ["Result", "Option", "String", "Vec", "Box", "Iterator", "Default", "From", "Into", "ToString"];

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
    pub is_nested: bool,
    /// It is built only under some `cfg`.
    pub is_conditional: bool,
    /// It has `use super::*`.
    pub imports_parent: bool,
    pub library: Library,
    /// Where imports go, and whether others stand before them.
    pub imports: (usize, bool),
    /// Where tests go.
    pub end: usize,
    /// How often each name occurs in it.
    pub words: BTreeMap<String, usize>,
    /// For the paths that the new tests name.
    namings: BTreeMap<String, Naming>,
}

impl TestModule {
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

    pub fn naming(&self, path: &str) -> Naming {
        let usual = if path == "super::*" && self.imports_parent { Naming::InScope } else { Naming::Import };
        self.namings.get(path).copied().unwrap_or(usual)
    }
}

struct Reader<'a> {
    project: &'a Project,
    items: &'a Items<'a>,
    /// The paths that the new tests name.
    paths: &'a BTreeSet<String>,
}

pub fn test_modules(project: &Project, package: &Package, paths: &BTreeSet<String>) -> Vec<TestModule> {
    let modules = modules_of(project, package, library(package));
    let name = library(package).map_or(&*package.name, |it| &it.name).replace('-', "_");
    let mut items = Items::new(&modules);
    items.name_root(&name);
    let reader = Reader { project, items: &items, paths };
    let manifest: toml::Table =
        std::fs::read_to_string(&package.manifest_path).ok().and_then(|it| it.parse().ok()).unwrap_or_default();
    let mut all = Vec::new();
    for target in package.targets.iter().filter(|it| it.test && it.required_features.is_empty()) {
        if target.is_test() {
            all.extend(reader.integration_test(target, &manifest));
        } else if target.is_bin() {
            let own = TestTarget::Named { kind: "bin".into(), name: target.name.clone() };
            all.extend(modules_of(project, package, Some(target)).iter().flat_map(|it| reader.unit_tests(it, &own)));
        } else if library(package) == Some(target) {
            all.extend(modules.iter().flat_map(|module| reader.unit_tests(module, &TestTarget::Lib)));
        }
    }
    all.extend(new_file(project, package, &manifest));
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

/// Cargo finds a new file by itself, unless the manifest lists the tests.
fn new_file(project: &Project, package: &Package, manifest: &toml::Table) -> Option<TestModule> {
    let asked = manifest.get("package").and_then(|it| it.get("autotests")?.as_bool());
    asked.unwrap_or(package.edition.as_str() != "2015" || !manifest.contains_key("test")).then_some(())?;
    let file = |name: &str| package.manifest_path.as_std_path().with_file_name("tests").join(format!("{name}.rs"));
    let names = if library(package).is_some() { ["api", "public_api"] } else { ["cli", "command_line"] };
    let free = names.into_iter().find(|name| !file(name).exists() && !file(name).with_extension("").exists())?;
    Some(empty(SourceFile::new(project.relative(&file(free)), file(free), String::new()), integration(free)))
}

fn empty(source: SourceFile, target: TestTarget) -> TestModule {
    let (end, (prefix, words, namings)) = (source.text.trim_end().len(), Default::default());
    TestModule {
        source,
        target,
        prefix,
        tested: None,
        new_module: None,
        is_nested: false,
        is_conditional: false,
        imports_parent: false,
        library: Library::default(),
        imports: (end, false),
        end,
        words,
        namings,
    }
}

impl Reader<'_> {
    fn read(&self, path: &std::path::Path) -> Option<(syn::File, SourceFile)> {
        let source = read_source(self.project.relative(path), path).ok()?;
        Some((parse_source(&source).ok()?.0, source))
    }

    fn integration_test(&self, target: &Target, manifest: &toml::Table) -> Option<TestModule> {
        let declared = manifest.get("test").and_then(toml::Value::as_array).into_iter().flatten();
        let has_own_main = declared
            .filter(|it| it.get("name").and_then(toml::Value::as_str) == Some(&target.name))
            .any(|it| it.get("harness").is_some());
        let (file, source) = self.read(target.src_path.as_ref())?;
        let is_plain =
            marks::cfgs(&file.attrs).next().is_none() && !marks::has(&file.attrs, &["no_std"]) && !has_own_main;
        self.test_module(&source, &file.items, &[String::new()], integration(&target.name)).filter(|_| is_plain)
    }

    /// The test modules of a file, and a new one.
    fn unit_tests(&self, module: &Module, target: &TestTarget) -> Vec<TestModule> {
        let (Module { source, syntax, lineage, .. }, mut all) = (module, Vec::new());
        let inner = syntax.items.iter().filter_map(|it| if let Item::Mod(inner) = it { Some(inner) } else { None });
        let path = |name: &str| [&lineage.path[1..], &[name.to_owned()]].concat();
        for inner in inner.clone() {
            if !marks::cfgs(&inner.attrs).map(|it| it.meta.to_token_stream().to_string()).eq(["cfg (test)"]) {
                continue;
            }
            let path = path(&inner.ident.to_string());
            let beside = [source.path.with_extension(""), source.path.with_file_name("")];
            all.extend(match &inner.content {
                Some((_, items)) => self
                    .test_module(source, items, &path, target.clone())
                    .map(|it| TestModule { is_nested: true, ..it }),
                None => beside
                    .iter()
                    .find_map(|folder| self.read(&folder.join(format!("{}.rs", inner.ident))))
                    .and_then(|(file, source)| self.test_module(&source, &file.items, &path, target.clone())),
            });
        }
        let free = MODULE_NAMES.into_iter().find(|name| inner.clone().all(|it| it.ident != name));
        all.extend(free.map(|name| TestModule::new_beside(source, target.clone(), &path(name))));
        let is_conditional = marks::cfgs(&lineage.attributes).next().is_some();
        all.into_iter()
            .map(|test_module| TestModule { tested: Some(source.name.clone()), is_conditional, ..test_module })
            .collect()
    }

    /// `None` if it has no item to put tests after. `module` is one empty name outside the library.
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
        test_module.prefix = module.iter().filter(|it| !it.is_empty()).map(|name| format!("{name}::")).collect();
        for item in items {
            invmine_model::visit_words(item.to_token_stream(), &mut |word| {
                *test_module.words.entry(word).or_default() += 1
            });
        }
        test_module.imports_parent = items.iter().any(|item| source.text_of(item) == "use super::*;");
        let scope = Scope::of_imports(items);
        for path in self.paths {
            let name = last_name(path);
            let wanted = self.items.resolve(&[], &Vec::from_iter(path.split("::").map(str::to_owned)));
            let is_it = |meaning: &Meaning| wanted.contains(meaning);
            let is_declared = items.iter().any(|item| header(item).1.is_some_and(|(_, own)| own == name));
            let is_imported = !is_declared && self.items.imported(&scope, module, name).iter().any(is_it);
            let is_helper = is_declared && name == path;
            // An import hides what a glob or the prelude gives that name.
            let may_hide = scope.may_bind(name) || name.starts_with(char::is_lowercase) || PRELUDE.contains(&name);
            let naming = match test_module.words.contains_key(name) {
                _ if is_imported || is_helper => Naming::InScope,
                true if is_declared || may_hide => Naming::InFull,
                _ => Naming::Import,
            };
            test_module.namings.insert(path.clone(), naming);
        }
        Some(test_module)
    }
}
