//! Gathers the literals of a package's tests, source and docs, as first inputs for generated calls.

use crate::model::{Row, Seeds, symbols_of};
use cargo_metadata::Package;
use invmine_source::{WorkingCopy, is_rust};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::{collections::BTreeSet, sync::Arc};
use syn::Lit;

/// Longer texts are slow to run and to shrink.
const LONGEST_TEXT: usize = 300;
const LONGEST_KEYWORD: usize = 16;
/// A call has seldom more arguments than this; a table of cases has.
const LONGEST_ROW: usize = 6;
const LARGEST_FILE: u64 = 1 << 20;
const DEEPEST: usize = 64;

#[derive(Default)]
struct Found {
    rows: BTreeSet<Row>,
    keywords: BTreeSet<Vec<Arc<[i64]>>>,
    integers: BTreeSet<i128>,
    symbols: BTreeSet<i64>,
    words: BTreeSet<String>,
    type_arguments: BTreeSet<(String, Vec<String>)>,
    test_macros: BTreeSet<String>,
}

pub fn read_seeds(package: &Package, copy: &WorkingCopy) -> Seeds {
    let (folder, mut found) = (package.manifest_path.as_std_path().with_file_name(""), Found::default());
    for path in copy.files().iter().filter(|path| is_rust(path) && path.starts_with(&folder)) {
        if path.metadata().is_ok_and(|it| it.len() <= LARGEST_FILE) {
            found.read(&std::fs::read_to_string(path).unwrap_or_default(), 0);
        }
    }
    let Found { rows, keywords, integers, symbols, words, type_arguments, test_macros } = found;
    Seeds {
        rows: rows.into_iter().collect(),
        keywords: keywords.into_iter().collect(),
        integers: integers.into_iter().collect(),
        symbols: symbols.into_iter().collect(),
        words,
        type_arguments,
        test_macros,
    }
}

impl Found {
    fn read(&mut self, code: &str, depth: usize) {
        self.visit(code.trim_start_matches('\u{feff}').parse().unwrap_or_default(), "", depth);
    }

    /// Notes `tokio::test`, and `Cache<u8, String>`.
    fn note_forms(&mut self, trees: &[TokenTree]) {
        let is_sign = |tree: &TokenTree, sign: char| matches!(tree, TokenTree::Punct(it) if it.as_char() == sign);
        if let [TokenTree::Ident(krate), colon, _, TokenTree::Ident(last), ..] = trees
            && is_sign(colon, ':')
            && last == "test"
        {
            self.test_macros.insert(krate.to_string());
        }
        for (at, _) in trees.iter().enumerate().filter(|(_, tree)| is_sign(tree, '<')) {
            let Some(TokenTree::Ident(name)) = trees[..at].iter().rev().take(3).find(|tree| !is_sign(tree, ':')) else {
                continue;
            };
            if let Some(end) = trees[at..].iter().take(LONGEST_ROW * 2).position(|tree| is_sign(tree, '>')) {
                let list = String::from_iter(trees[at + 1..at + end].iter().map(ToString::to_string));
                self.type_arguments.insert((name.to_string(), list.split(',').map(String::from).collect()));
            }
        }
    }

    /// `name` is the word before the brackets that hold the tokens.
    fn visit(&mut self, tokens: TokenStream, name: &str, depth: usize) {
        let mut word = String::new();
        let mut texts = Vec::new();
        let mut letters = BTreeSet::new();
        let trees = Vec::from_iter(tokens);
        self.note_forms(&trees);
        // Such as the body of a `json!`, which reads as a text of that format.
        if let ([TokenTree::Group(only)], false) = (&trees[..], name.is_empty())
            && only.delimiter() != Delimiter::Parenthesis
        {
            texts.push(symbols_of(&only.to_string().replace(" :", ":").replace(" ,", ",")));
        }
        for tree in trees {
            match tree {
                TokenTree::Ident(it) => {
                    word = it.to_string();
                    self.words.insert(word.clone());
                }
                TokenTree::Group(it) if depth < DEEPEST => self.visit(
                    it.stream(),
                    if it.delimiter() == Delimiter::Parenthesis { &word } else { "" },
                    depth + 1,
                ),
                TokenTree::Literal(it) => match Lit::new(it) {
                    Lit::Str(it) if word == "doc" => self.read(&it.value(), depth + 1),
                    Lit::Str(it) => texts.push(symbols_of(&it.value())),
                    Lit::ByteStr(it) => texts.push(it.value().into_iter().map(i64::from).collect()),
                    Lit::Char(it) => _ = letters.insert(it.value() as i64),
                    Lit::Byte(it) => _ = letters.insert(it.value().into()),
                    Lit::Int(it) => self.integers.extend(it.base10_parse::<i128>()),
                    _ => {}
                },
                _ => {}
            }
        }
        texts.retain(|text: &Arc<[i64]>| text.len() <= LONGEST_TEXT);
        let short = Vec::from_iter(texts.iter().filter(|text| (1..=LONGEST_KEYWORD).contains(&text.len())).cloned());
        self.keywords.extend((short.len() > 1 && name.is_empty()).then_some(short));
        self.keywords.extend((letters.len() > 1).then(|| letters.iter().map(|&letter| [letter].into()).collect()));
        self.symbols.extend(letters);
        self.rows.extend(texts.chunks(LONGEST_ROW).map(|texts| Row { name: name.into(), texts: texts.into() }));
    }
}
