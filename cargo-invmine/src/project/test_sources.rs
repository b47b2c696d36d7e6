//! Fingerprints of the tests' source, which tell whether a test has changed.
//!
//! A test's fingerprint covers its own tokens and those of each piece of test code that it names,
//! however indirectly. Comments, layout and position do not count.

use super::Project;
use super::source::SourceFile;
use crate::mutate::Program;
use invmine_codegen::{marks, syntax};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::rc::Rc;
use syn::{Attribute, Item};

/// An item of test code.
struct Piece {
    hash: String,
    mentions: BTreeSet<String>,
    /// Its file and the modules around it, as words.
    place: BTreeSet<String>,
}

#[derive(Default)]
pub struct TestSources {
    /// By the name that each defines. A macro call goes under every name in it.
    pieces: BTreeMap<String, Vec<Rc<Piece>>>,
    files: HashMap<String, SourceFile>,
}

/// A hash that comments, layout and trailing commas do not change.
pub fn token_hash(tokens: TokenStream) -> String {
    let mut hasher = blake3::Hasher::new();
    words(tokens, &mut |word| _ = hasher.update(word.as_bytes()).update(b" "));
    hasher.finalize().to_hex()[..12].to_owned()
}

fn words(tokens: TokenStream, visit: &mut impl FnMut(String)) {
    let mut trees = tokens.into_iter().peekable();
    while let Some(tree) = trees.next() {
        let is_doc = |next: &TokenTree| next.to_string().starts_with("[doc");
        match tree {
            TokenTree::Group(group) => {
                visit(format!("{:?}", group.delimiter()));
                words(group.stream(), visit);
                visit(")".into());
            }
            TokenTree::Punct(punct) if punct.as_char() == '#' && trees.next_if(is_doc).is_some() => {}
            TokenTree::Punct(punct) if punct.as_char() == ',' && trees.peek().is_none() => {}
            other => visit(other.to_string()),
        }
    }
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

/// The file and line in a name such as `src/lib.rs - Queue::push (line 12)`.
pub fn doctest_place(name: &str) -> Option<(&str, usize)> {
    let line = name.rsplit_once("(line ")?.1.split(')').next()?.parse().ok()?;
    Some((name.split(" - ").next()?, line))
}

impl TestSources {
    pub fn read(project: &Project, program: &Program, files: &[PathBuf]) -> Self {
        let mut sources = Self::default();
        for path in
            files.iter().filter(|path| path.extension().is_some_and(|extension| extension == "rs" || extension == "md"))
        {
            let Ok(source) = SourceFile::read(project.relative(path), path) else { continue };
            let is_product = program.files.iter().any(|file| file.source.path == *path);
            if let Some((file, _)) = source.name.ends_with(".rs").then(|| source.parse().ok()).flatten() {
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
                words(item.to_token_stream(), &mut |word| {
                    mentions.extend(word.starts_with(|c: char| c.is_alphabetic() || c == '_').then_some(word))
                });
                let names =
                    name.map_or_else(|| mentions.iter().map(|word| format!("!{word}")).collect(), |name| vec![name]);
                let piece = Rc::new(Piece { hash: token_hash(item.to_token_stream()), mentions, place: place.clone() });
                names.into_iter().for_each(|name| self.pieces.entry(name).or_default().push(piece.clone()));
            }
        }
    }

    /// Whether all of `older`'s test code and examples are still here, unchanged.
    pub fn keeps_all_of(&self, older: &Self) -> bool {
        let all = |sources: &Self| -> BTreeSet<String> {
            let lines = sources.files.values().flat_map(|file| file.text.lines().map(move |line| (file, line.trim())));
            let documentation = lines.filter(|(file, line)| {
                file.name.ends_with(".md") || line.starts_with("///") || line.starts_with("//!")
            });
            let pieces = sources.pieces.values().flatten().map(|piece| piece.hash.clone());
            pieces.chain(documentation.map(|(_, line)| line.to_owned())).collect()
        };
        all(older).is_subset(&all(self))
    }

    /// Whether a test of `older` is still here, unchanged.
    pub fn has(&self, older: &Self, test: &str) -> bool {
        let Some((file, line)) = doctest_place(test) else { return self.identify(test) == older.identify(test) };
        let fences = self
            .files
            .get(file)
            .into_iter()
            .flat_map(|source| source.text.lines().zip(1..))
            .filter(|(text, _)| text.contains("```"));
        let example = older.example(file, line);
        fences.map(|(_, line)| self.example(file, line)).any(|other| other == example)
    }

    /// A name for the test that stays when lines move, and the fingerprint of its source.
    pub fn identify(&self, test: &str) -> (String, String) {
        let hash = |text: String| blake3::hash(text.as_bytes()).to_hex()[..12].to_owned();
        if let Some(((file, line), (name, _))) = doctest_place(test).zip(test.rsplit_once(" (line ")) {
            let hash = hash(self.example(file, line));
            // An item may have several examples, which only their text tells apart.
            return (format!("{name} ({})", &hash[..6]), hash);
        }
        let (path, file) = test.split_once(" (").map_or((test, ""), |(path, file)| (path, file.trim_end_matches(')')));
        let mut pending = self.definitions(path, file);
        let mut hashes = BTreeSet::new();
        while let Some(piece) = pending.pop() {
            if hashes.insert(&*piece.hash) {
                pending.extend(
                    piece
                        .mentions
                        .iter()
                        .filter_map(|name| self.pieces.get(name))
                        .flatten()
                        .filter(|other| !other.is_test())
                        .map(|other| &**other),
                );
            }
        }
        (test.to_owned(), hash(hashes.into_iter().collect()))
    }

    /// The pieces that may define a test. A whole binary, or a test whose name a macro makes up,
    /// may depend on any.
    fn definitions(&self, path: &str, file: &str) -> Vec<&Piece> {
        let (modules, name) = path.rsplit_once("::").unwrap_or(("", path));
        let named = [name.to_owned(), format!("!{name}")]
            .into_iter()
            .chain(modules.rsplit("::").flat_map(|module| [module.to_owned(), format!("!{module}")]));
        let found: Vec<&Piece> = named
            .filter_map(|name| self.pieces.get(&name))
            .next()
            .into_iter()
            .flatten()
            .map(|piece| &**piece)
            .collect();
        let closeness = |piece: &&Piece| {
            modules.split("::").chain(file.split(['/', '.'])).filter(|word| piece.place.contains(*word)).count()
        };
        match found.iter().map(closeness).max() {
            Some(best) => found.into_iter().filter(|piece| closeness(piece) == best).collect(),
            None => self.pieces.values().flatten().map(|piece| &**piece).collect(),
        }
    }

    /// The code of the doctest whose fence opens on a line.
    fn example(&self, file: &str, line: usize) -> String {
        let lines = self.files.get(file).into_iter().flat_map(|source| source.text.lines()).skip(line);
        let code = lines.map(|line| line.trim().trim_start_matches(['/', '!']));
        code.take_while(|line| !line.contains("```")).take(500).flat_map(str::split_whitespace).collect()
    }
}

impl Piece {
    /// Tests do not call each other, so a mere namesake of a variable or function is no helper.
    fn is_test(&self) -> bool {
        self.mentions.contains("test") && !self.mentions.contains("cfg") && !self.mentions.contains("macro_rules")
    }
}
