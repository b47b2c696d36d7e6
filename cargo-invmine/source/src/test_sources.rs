//! Fingerprints of the tests' source, which tell whether a test has changed.
//!
//! A test's fingerprint covers its own tokens and those of each item of test code that it names,
//! however indirectly. Comments, layout and position do not count.

use super::{OperatorChoice, Project, is_rust, parse_source, read_source, scan};
use invmine_codegen::{marks, syntax};
use invmine_model::{LOCK_HASH_DIGITS, Program, SourceFile, TestName, text_hash, token_hash, visit_words};
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::{path::PathBuf, sync::Arc};
use syn::{Attribute, Item};

/// A fence that is never closed must not make the rest of the file an example.
const MAX_EXAMPLE_LINES: usize = 500;

/// An item of test code.
struct SourceItem {
    hash: String,
    mentions: BTreeSet<String>,
    /// Its file and the modules around it, as words.
    place: BTreeSet<String>,
}

#[derive(Default)]
pub struct TestSources {
    /// By the name that each defines. A macro call goes under every name in it.
    source_items: BTreeMap<String, Vec<Arc<SourceItem>>>,
    files: HashMap<String, SourceFile>,
    /// For a workspace: as a lock of the first generation has them, which depends on the packages that were chosen.
    first_generation: Option<Box<Self>>,
}

/// The name that an item defines, and its attributes.
fn header(item: &Item) -> Option<(Option<String>, &[Attribute])> {
    let (name, attributes) = match item {
        Item::Fn(it) => (Some(it.sig.ident.to_string()), &it.attrs),
        Item::Const(it) => (Some(it.ident.to_string()), &it.attrs),
        Item::Static(it) => (Some(it.ident.to_string()), &it.attrs),
        Item::Struct(it) => (Some(it.ident.to_string()), &it.attrs),
        Item::Enum(it) => (Some(it.ident.to_string()), &it.attrs),
        Item::Trait(it) => (Some(it.ident.to_string()), &it.attrs),
        Item::Impl(it) => (Some(syntax::type_name(&it.self_ty)), &it.attrs),
        Item::Macro(it) => (it.ident.as_ref().map(ToString::to_string), &it.attrs),
        _ => return None,
    };
    Some((name, attributes))
}

impl TestSources {
    pub fn read(project: &Project, program: &Program, files: &[PathBuf]) -> Self {
        let own = Self::read_beside(project, program, files);
        if project.members.len() == 1 {
            return own;
        }
        let whole = scan(&project.with_all_members(), OperatorChoice::NONE);
        Self { first_generation: Some(own.into()), ..Self::read_beside(project, &whole, files) }
    }

    /// The key under which these fingerprints hold the test, if they hold it as it now is.
    pub fn key_in(&self, fingerprints: &BTreeMap<String, String>, test: &TestName) -> Option<String> {
        let mut ways = [self].into_iter().chain(self.first_generation.as_deref()).map(|sources| sources.identify(test));
        ways.find(|(key, fingerprint)| fingerprints.get(key) == Some(fingerprint)).map(|(key, _)| key)
    }

    /// All but the program's files are test code.
    fn read_beside(project: &Project, program: &Program, files: &[PathBuf]) -> Self {
        let mut sources = Self::default();
        for path in files.iter().filter(|path| is_rust(path) || path.extension().is_some_and(|it| it == "md")) {
            let Ok(source) = read_source(project.relative(path), path) else { continue };
            let is_product = program.files.iter().any(|file| file.source.path == *path);
            if let Some((file, _)) = is_rust(path).then(|| parse_source(&source).ok()).flatten() {
                sources.add(&file.items, !is_product, source.name.split(['/', '.']).map(str::to_owned).collect());
            }
            sources.files.insert(source.name.clone(), source);
        }
        sources
    }

    fn add(&mut self, items: &[Item], is_test_code: bool, place: BTreeSet<String>) {
        for item in items {
            if let Item::Mod(module @ syn::ItemMod { content: Some((_, inner)), .. }) = item {
                let place = place.iter().cloned().chain([module.ident.to_string()]).collect();
                self.add(inner, is_test_code || marks::is_test_code(&module.attrs), place);
            } else if let Some((name, _)) =
                header(item).filter(|(_, attributes)| is_test_code || marks::is_test_code(attributes))
            {
                let mut mentions = BTreeSet::new();
                visit_words(item.to_token_stream(), &mut |word| {
                    mentions.extend(word.starts_with(|c: char| c.is_alphabetic() || c == '_').then_some(word))
                });
                let names =
                    name.map_or_else(|| mentions.iter().map(|word| format!("!{word}")).collect(), |name| vec![name]);
                let source_item =
                    Arc::new(SourceItem { hash: token_hash(item.to_token_stream()), mentions, place: place.clone() });
                for name in names {
                    self.source_items.entry(name).or_default().push(source_item.clone());
                }
            }
        }
    }

    /// The test's key in the lock, which stays when lines move, and the fingerprint of its source.
    pub fn identify(&self, test: &TestName) -> (String, String) {
        let hash = |text: String| text_hash(text)[..LOCK_HASH_DIGITS].to_owned();
        if let Some((file, line)) = test.doctest() {
            let hash = hash(self.example(file, line));
            // An item may have several examples, which only their text tells apart.
            return (format!("{} ({})", test.in_log(), &hash[..LOCK_HASH_DIGITS / 2]), hash);
        }
        // Another member may have a test of this name, whether or not it is run now.
        let test = &TestName { has_namesake: test.has_namesake || self.first_generation.is_some(), ..test.clone() };
        let (mut pending, mut hashes) = (self.definitions(test), BTreeSet::new());
        while let Some(source_item) = pending.pop() {
            if hashes.insert(&*source_item.hash) {
                let named = source_item.mentions.iter().filter_map(|name| self.source_items.get(name)).flatten();
                pending.extend(named.filter(|other| !other.is_test()).map(Arc::as_ref));
            }
        }
        (test.to_string(), hash(hashes.into_iter().collect()))
    }

    /// The items that may define a test. A whole binary, or a test whose name a macro makes up,
    /// may depend on any.
    fn definitions(&self, test: &TestName) -> Vec<&SourceItem> {
        let (path, file) = (test.function().unwrap_or_default(), if test.has_namesake { &*test.file } else { "" });
        let modules = path.rsplit_once("::").map_or("", |(modules, _)| modules);
        let named = path
            .rsplit("::")
            .find_map(|name| self.source_items.get(name).or(self.source_items.get(&format!("!{name}"))));
        let found: Vec<&SourceItem> = named.into_iter().flatten().map(Arc::as_ref).collect();
        let closeness = |source_item: &&SourceItem| {
            modules.split("::").chain(file.split(['/', '.'])).filter(|word| source_item.place.contains(*word)).count()
        };
        match found.iter().map(closeness).max() {
            Some(best) => found.into_iter().filter(|source_item| closeness(source_item) == best).collect(),
            None => self.source_items.values().flatten().map(|source_item| &**source_item).collect(),
        }
    }

    /// The code of the doctest whose fence opens on a line.
    fn example(&self, file: &str, line: usize) -> String {
        let lines = self.files.get(file).into_iter().flat_map(|source| source.text.lines()).skip(line);
        let code = lines.map(|line| line.trim().trim_start_matches(['/', '!']));
        code.take_while(|line| !line.contains("```")).take(MAX_EXAMPLE_LINES).flat_map(str::split_whitespace).collect()
    }
}

impl SourceItem {
    /// Tests do not call each other, so a mere namesake of a variable or function is no helper.
    fn is_test(&self) -> bool {
        self.mentions.contains("test") && !self.mentions.contains("cfg") && !self.mentions.contains("macro_rules")
    }
}
