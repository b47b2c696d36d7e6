//! Compares two versions of an item token by token, so that neither layout nor a neighbouring line joins two edits.

use diffy::{DiffOptions, HunkRange};
use invmine_model::{NEW, OLD, SourceFile};
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use std::ops::Range;

pub struct Edit {
    pub bytes: [Range<usize>; 2],
    /// It puts one number for another, or `<=` for `<`.
    pub changes_a_limit: bool,
}

struct Token {
    text: String,
    bytes: Range<usize>,
}

impl Token {
    fn number(&self) -> Option<f64> {
        match syn::parse_str(&self.text).ok()? {
            syn::Lit::Int(number) => number.base10_parse().ok(),
            syn::Lit::Float(number) => number.base10_parse().ok(),
            _ => None,
        }
    }
}

/// The brackets among the tokens whose partners lie outside them.
fn unmatched(tokens: &[Token]) -> Vec<&str> {
    let mut brackets = Vec::new();
    for token in tokens {
        match (brackets.last().copied(), &*token.text) {
            (Some("("), ")") | (Some("["), "]") | (Some("{"), "}") => _ = brackets.pop(),
            (_, bracket @ ("(" | "[" | "{" | ")" | "]" | "}")) => brackets.push(bracket),
            _ => {}
        }
    }
    brackets
}

/// Without documentation, and without the commas that rustfmt adds and removes.
fn flatten(stream: TokenStream, start: usize, tokens: &mut Vec<Token>) {
    let shifted = |span: proc_macro2::Span| span.byte_range().start + start..span.byte_range().end + start;
    let (mut trees, mut is_joined) = (stream.into_iter().peekable(), false);
    while let Some(tree) = trees.next() {
        let is_doc = |next: &TokenTree| next.to_string().starts_with("[doc");
        match (&tree, tokens.last_mut()) {
            (TokenTree::Group(group), _) => {
                let [open, close] = match group.delimiter() {
                    Delimiter::Brace => ["{", "}"],
                    Delimiter::Bracket => ["[", "]"],
                    _ => ["(", ")"],
                };
                tokens.push(Token { text: open.into(), bytes: shifted(group.span_open()) });
                flatten(group.stream(), start, tokens);
                tokens.push(Token { text: close.into(), bytes: shifted(group.span_close()) });
            }
            (TokenTree::Punct(it), _) if it.as_char() == '#' && trees.next_if(is_doc).is_some() => {}
            (TokenTree::Punct(it), _) if it.as_char() == ',' && trees.peek().is_none() => {}
            (TokenTree::Punct(it), Some(last)) if is_joined && it.as_char() != ',' => {
                last.text.push(it.as_char());
                last.bytes.end = shifted(it.span()).end;
            }
            _ => tokens.push(Token { text: tree.to_string().replace("\r\n", "\n"), bytes: shifted(tree.span()) }),
        }
        is_joined = matches!(&tree, TokenTree::Punct(it) if it.spacing() == Spacing::Joint);
    }
}

/// Each leaves the brackets balanced if it alone is undone. `Self` for the name of a method's `owner` is no edit.
pub fn edits(sides: [(&SourceFile, Range<usize>); 2], owner: Option<&String>) -> Vec<Edit> {
    let tokens = sides.each_ref().map(|(source, extent)| {
        let mut tokens = Vec::new();
        flatten(source.text[extent.clone()].parse().unwrap_or_default(), extent.start, &mut tokens);
        tokens.iter_mut().filter(|it| Some(&it.text) == owner).for_each(|it| it.text = "Self".into());
        tokens
    });
    let [old, new] = tokens.each_ref().map(|all| String::from_iter(all.iter().map(|it| format!("{:?}\n", it.text))));
    // A range with no line is given by the line before it.
    let positions = |it: HunkRange| it.start() - usize::from(!it.is_empty())..it.end() - usize::from(!it.is_empty());
    let open = |ranges: &[Range<usize>; 2], side: usize| unmatched(&tokens[side][ranges[side].clone()]);
    let mut joined = Vec::<[Range<usize>; 2]>::new();
    for hunk in DiffOptions::new().set_context_len(0).create_patch(&old, &new).hunks() {
        let ranges = [hunk.old_range(), hunk.new_range()].map(positions);
        match joined.last_mut() {
            Some(last) if open(last, OLD) != open(last, NEW) => {
                *last = [OLD, NEW].map(|side| last[side].start..ranges[side].end)
            }
            _ => joined.push(ranges),
        }
    }
    let edit = |ranges: [Range<usize>; 2]| {
        let bytes = [OLD, NEW].map(|side| match &tokens[side][ranges[side].clone()] {
            [] => {
                let before = ranges[side].start.checked_sub(1).map(|at| tokens[side][at].bytes.end);
                let at = before.unwrap_or(sides[side].1.start);
                at..at
            }
            own => own[0].bytes.start..own[own.len() - 1].bytes.end,
        });
        let changes_a_limit = match [OLD, NEW].map(|side| &tokens[side][ranges[side].clone()]) {
            [[old], [new]] if let Some((old, new)) = old.number().zip(new.number()) => old != new,
            [[old], [new]] => ["<<=", "<=<", ">>=", ">=>"].contains(&&*format!("{}{}", old.text, new.text)),
            _ => false,
        };
        Edit { bytes, changes_a_limit }
    };
    joined.into_iter().map(edit).collect()
}
