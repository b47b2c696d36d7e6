//! Splits the Rust source into what each function owns, what each test owns, and what all share.

use super::{Project, is_rust, parse_source};
use crate::model::{Case, FunctionId, Program, SourceFile, TestName, TestTarget, data_hash};
use index_vec::IndexVec;
use proc_macro2::TokenStream;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{ops::Range, sync::LazyLock};
use syn::{Item, ItemFn, ItemMod, Visibility};

/// What a body may hold that acts even if the body never runs.
static ACTS_AT_A_DISTANCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(impl|macro_export|no_mangle|export_name|link_section)\b").expect("a valid pattern")
});
/// A longer string names no file or variable.
const MAX_NAME: usize = 500;
static LITERAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""([\w./ -]+)""#).expect("a valid pattern"));

/// Each value is a hash that comments and layout do not change, unless it says otherwise.
#[derive(Default)]
pub struct Outline {
    /// Constants, macros, types, signatures, documentation and test helpers, by file.
    pub shared: Vec<(String, String)>,
    pub functions: IndexVec<FunctionId, String>,
    /// The test functions of each name.
    tests: BTreeMap<String, Vec<String>>,
    /// The rest of each integration test's main file, by the target's name.
    binaries: BTreeMap<String, Vec<String>>,
    /// Of each file's very bytes.
    pub exact: Vec<String>,
    /// The strings that could name a file or a variable, and a folder that each was found in.
    pub literals: BTreeSet<(String, PathBuf)>,
}

fn code_hash(code: &str) -> String {
    code.parse::<TokenStream>().map_or_else(|_| data_hash(&code), |tokens| data_hash(&tokens.to_string()))
}

fn without(text: &str, mut holes: Vec<Range<usize>>) -> String {
    holes.sort_by_key(|hole| hole.start);
    let (mut kept, mut from) = (String::new(), 0);
    for hole in holes {
        kept += &text[from..hole.start.max(from)];
        from = from.max(hole.end);
    }
    (kept + &text[from..]).trim_start_matches('\u{feff}').to_owned()
}

/// The test functions that nothing else can call.
fn own_tests<'a>(items: &'a [Item], text: &str) -> Vec<&'a ItemFn> {
    let is_own = |test: &ItemFn| {
        test.attrs.iter().any(|it| it.path().segments.last().is_some_and(|last| last.ident == "test"))
            && matches!(test.vis, Visibility::Inherited)
            && memchr::memmem::find_iter(text.as_bytes(), &format!("{}()", test.sig.ident))
                .filter(|&at| !text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == '.'))
                .all(|at| text[..at].ends_with("fn "))
    };
    let of_item = |item: &'a Item| match item {
        Item::Fn(test) if is_own(test) => vec![test],
        Item::Mod(ItemMod { content: Some((_, inner)), .. }) => own_tests(inner, text),
        _ => Vec::new(),
    };
    items.iter().flat_map(of_item).collect()
}

impl Outline {
    pub fn read(project: &Project, program: &Program, files: &[PathBuf]) -> Self {
        let mut bodies = BTreeMap::<&Path, Vec<Range<usize>>>::new();
        let mut outline = Self::default();
        for function in &program.functions {
            let source = program.source(function.file);
            let is_local = !ACTS_AT_A_DISTANCE.is_match(&source.text[function.body.clone()]);
            bodies.entry(&source.path).or_default().extend(is_local.then(|| function.body.clone()));
            outline.functions.push(code_hash(&source.text[function.range.clone()]));
        }
        outline.shared.push((String::new(), data_hash(&Vec::from_iter(program.functions.iter().map(|it| &it.name)))));

        let paths = files.iter().chain(program.files.iter().map(|file| &file.source.path));
        let paths: BTreeSet<&PathBuf> = paths.filter(|path| is_rust(path)).collect();
        let read = |path: &PathBuf| {
            let text = String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned();
            SourceFile::new(project.relative(path), path.clone(), text)
        };
        let sources: Vec<SourceFile> = paths.into_iter().map(read).collect();
        for source in &sources {
            let rest = outline.add(source, bodies.remove(&*source.path).unwrap_or_default());
            let stem = source.path.file_stem().unwrap_or_default().to_string_lossy();
            let is_module = || {
                let mentions = [format!("mod {stem};"), format!("{stem}.rs\"")];
                sources.iter().any(|other| mentions.iter().any(|mention| other.text.contains(mention)))
            };
            match project.targets().find(|target| target.is_test() && target.src_path == source.path) {
                Some(target) if !is_module() => outline.binaries.entry(target.name.clone()).or_default().push(rest),
                _ => outline.shared.push((source.name.clone(), rest)),
            }
        }
        outline
    }

    /// Takes the tests out of a file, and gives the hash of what is left.
    fn add(&mut self, source: &SourceFile, mut holes: Vec<Range<usize>>) -> String {
        self.exact.push(data_hash(&(&source.name, &source.text)));
        let folder = source.path.parent().unwrap_or(&source.path);
        let names = LITERAL.captures_iter(&source.text).filter(|found| found[1].len() <= MAX_NAME);
        self.literals.extend(names.map(|found| (found[1].to_owned(), folder.to_owned())));
        let parsed = source.text.contains("test").then(|| parse_source(source).ok()).flatten();
        for test in parsed.iter().flat_map(|(file, _)| own_tests(&file.items, &source.text)) {
            let name = test.sig.ident.to_string().trim_start_matches("r#").to_owned();
            self.tests.entry(name).or_default().push(data_hash(&(&source.name, code_hash(source.text_of(test)))));
            holes.push(source.range(test));
        }
        code_hash(&without(&source.text, holes))
    }

    /// All of a test's source that is not shared.
    pub fn of_test(&self, test: &TestName) -> String {
        let binary = if let TestTarget::Named { name, .. } = &test.target { self.binaries.get(name) } else { None };
        match &test.case {
            Case::Doctest { .. } => String::new(),
            Case::Function(path) => {
                // A macro may turn a test function into a module of tests.
                let named = path.split("::").filter_map(|name| self.tests.get(name.trim_start_matches("r#")));
                data_hash(&(test, binary, Vec::from_iter(named)))
            }
            Case::AllBinaries => data_hash(&self.exact),
            Case::AllFunctions | Case::OwnHarness => data_hash(&(test, binary, &self.tests)),
        }
    }
}
