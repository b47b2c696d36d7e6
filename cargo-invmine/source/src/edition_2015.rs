//! Rewrites the old syntax that `syn` refuses. Every token keeps its span, and the file on disk
//! is never changed.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, TokenStream, TokenTree};

fn is_word(tree: Option<&TokenTree>, words: &[&str]) -> bool {
    matches!(tree, Some(TokenTree::Ident(ident)) if words.iter().any(|word| ident == word))
}

fn is_punct(tree: Option<&TokenTree>, marks: &str) -> bool {
    matches!(tree, Some(TokenTree::Punct(punct)) if marks.contains(punct.as_char()))
}

fn is_parenthesized(tree: Option<&TokenTree>) -> bool {
    matches!(tree, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis)
}

pub fn modernize(tokens: TokenStream) -> TokenStream {
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    let mut output = Vec::new();
    let mut in_signature = false;
    for (index, tree) in trees.iter().enumerate() {
        let next = trees.get(index + 1);
        match tree {
            TokenTree::Ident(ident) if is_later_keyword(tree, output.last(), next) => {
                output.push(Ident::new_raw(&ident.to_string(), ident.span()).into());
            }
            TokenTree::Ident(_) if is_word(Some(tree), &["Fn", "FnMut", "FnOnce"]) && is_parenthesized(next) => {
                if is_bare_object(&output) {
                    output.push(Ident::new("dyn", tree.span()).into());
                }
                output.push(tree.clone());
            }
            TokenTree::Group(group) => {
                let is_parameters =
                    in_signature && is_parenthesized(Some(tree)) && !is_word(output.last(), &["Fn", "FnMut", "FnOnce"]);
                in_signature &= !is_parameters;
                let inner = modernize(group.stream());
                let mut rewritten =
                    Group::new(group.delimiter(), if is_parameters { name_parameters(inner) } else { inner });
                rewritten.set_span(group.span());
                output.push(rewritten.into());
            }
            _ => {
                in_signature |= is_word(Some(tree), &["fn"]) && matches!(next, Some(TokenTree::Ident(_)));
                output.push(tree.clone());
            }
        }
    }
    output.into_iter().collect()
}

/// Whether a word that became a keyword in 2018 is used as a name here.
fn is_later_keyword(tree: &TokenTree, previous: Option<&TokenTree>, next: Option<&TokenTree>) -> bool {
    let leads_on = matches!(next, Some(TokenTree::Ident(_))) && !is_word(next, &["as", "in"]);
    let starts_bound = matches!(next, Some(TokenTree::Punct(punct)) if punct.spacing() == Spacing::Joint && ":'".contains(punct.as_char()));
    let is_trait_object = leads_on || starts_bound || (is_parenthesized(next) && is_punct(previous, "&<"));
    is_word(Some(tree), &["try", "await"])
        || (is_word(Some(tree), &["async"]) && !is_word(next, &["fn", "move", "unsafe"]))
        || (is_word(Some(tree), &["dyn"]) && !is_trait_object)
}

/// Whether an `Fn(…)` after these tokens is a type, as in `Box<Fn()>`, rather than a bound.
fn is_bare_object(before: &[TokenTree]) -> bool {
    let after_lifetime = before.len() >= 2 && is_punct(before.get(before.len() - 2), "'");
    before.is_empty() || is_punct(before.last(), "<&=") || is_word(before.last(), &["mut", "const"]) || after_lifetime
}

/// Turns `fn f(&self, u32)` into `fn f(&self, _: u32)`.
fn name_parameters(tokens: TokenStream) -> TokenStream {
    let mut parameters: Vec<Vec<TokenTree>> = vec![Vec::new()];
    let mut angles = 0;
    for tree in tokens {
        let Some(current) = parameters.last_mut() else { break };
        angles += i32::from(is_punct(Some(&tree), "<"))
            - i32::from(is_punct(Some(&tree), ">") && !is_punct(current.last(), "-"));
        let ends = angles == 0 && is_punct(Some(&tree), ",");
        current.push(tree);
        if ends {
            parameters.push(Vec::new());
        }
    }
    let named = parameters.into_iter().flat_map(|mut parameter| {
        let colon = |at: usize| is_punct(parameter.get(at), ":");
        let lone_colon = |at: usize| colon(at) && !colon(at - 1) && (!colon(at + 1) || colon(at + 2));
        let has_name =
            (1..parameter.len()).any(lone_colon) || parameter.iter().any(|tree| is_word(Some(tree), &["self"]));
        if let Some(span) =
            parameter.first().filter(|first| !has_name && !is_punct(Some(first), ".")).map(TokenTree::span)
        {
            parameter.splice(0..0, [Ident::new("_", span).into(), Punct::new(':', Spacing::Alone).into()]);
        }
        parameter
    });
    named.collect()
}

#[test]
fn old_syntax_parses() {
    let old = "trait T { fn a<F: Fn(u8)>(&self, u32, ::std::cell::Cell<(u8, u8)>, Result<u8, u8>, x: F); }
        type Callback<'a> = Box<Fn(u8) -> u8 + Send + 'a>;
        fn b(dyn: &T, new: &dyn T, async: &mut FnMut()) { let await = try!(dyn.c(async)); }";
    assert!(syn::parse_str::<syn::File>(old).is_err());
    syn::parse2::<syn::File>(modernize(old.parse().unwrap())).map(drop).unwrap();
}
