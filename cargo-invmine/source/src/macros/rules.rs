//! Matches calls of the project's own `macro_rules!`, since stable rustc will not show its work.
//! A wrong guess costs little: the compiler judges all that comes of it.

use super::{is, name_of};
use crate::modules::Module;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeMap;
use syn::parse::{ParseStream, Parser, discouraged::Speculative};
use syn::{Item, ItemMacro, visit::Visit};

/// The patterns and the bodies of each macro's rules.
#[derive(Default)]
pub struct Macros(BTreeMap<String, Vec<[Vec<Piece>; 2]>>);

enum Piece {
    Token(TokenTree),
    Group(Delimiter, Vec<Piece>),
    /// In a pattern, with its kind.
    Variable(String, Option<String>),
    Repeated(Vec<Piece>, Vec<TokenTree>),
}

#[derive(Clone)]
enum Bound {
    One(TokenStream),
    Many(Vec<Bindings>),
}

type Bindings = BTreeMap<String, Bound>;

/// A variable of a rule: its kind such as `expr`, and how many repetitions are around it.
pub type Declared = BTreeMap<String, (String, usize)>;

/// What a call gives one variable of its rule.
pub struct Argument {
    pub kind: String,
    pub tokens: TokenStream,
    /// Whether the rule makes text of it.
    pub is_quoted: bool,
}

/// The pattern and the body of each rule.
pub fn rules(definition: &syn::Macro) -> Vec<[Group; 2]> {
    let groups = definition
        .tokens
        .clone()
        .into_iter()
        .filter_map(|it| if let TokenTree::Group(it) = it { Some(it) } else { None });
    Vec::from_iter(groups).as_chunks().0.into()
}

pub fn declared(pattern: TokenStream) -> Declared {
    fn add(pieces: &[Piece], depth: usize, all: &mut Declared) {
        for piece in pieces {
            match piece {
                Piece::Variable(name, kind) => _ = all.insert(name.clone(), (kind.clone().unwrap_or_default(), depth)),
                Piece::Group(_, inner) => add(inner, depth, all),
                Piece::Repeated(inner, _) => add(inner, depth + 1, all),
                Piece::Token(_) => {}
            }
        }
    }
    let mut all = Declared::new();
    add(&pieces(pattern, true), 0, &mut all);
    all
}

fn is_word(piece: &Piece, words: &[&str]) -> bool {
    matches!(piece, Piece::Token(TokenTree::Ident(word)) if words.iter().any(|it| word == it))
}

/// Whether any run of pieces, at any depth, starts as `is_it` asks.
fn has(pieces: &[Piece], is_it: &impl Fn(&[Piece]) -> bool) -> bool {
    (0..pieces.len()).any(|at| match &pieces[at] {
        _ if is_it(&pieces[at..]) => true,
        Piece::Group(_, inner) | Piece::Repeated(inner, _) => has(inner, is_it),
        _ => false,
    })
}

fn add_arguments(pattern: &[Piece], body: &[Piece], bindings: &Bindings, all: &mut Vec<Argument>) {
    for piece in pattern {
        match piece {
            Piece::Variable(name, kind) if let Some(Bound::One(tokens)) = bindings.get(name) => {
                let quotes = |run: &[Piece]| {
                    matches!(run, [word, _, Piece::Group(_, inner), ..]
                        if is_word(word, &["stringify", "quote", "quote_spanned", "parse_quote"]) && names(inner).contains(&name))
                };
                all.push(Argument {
                    kind: kind.clone().unwrap_or_default(),
                    tokens: tokens.clone(),
                    is_quoted: has(body, &quotes),
                });
            }
            Piece::Group(_, inner) => add_arguments(inner, body, bindings, all),
            Piece::Repeated(inner, _)
                if let Some(Bound::Many(rounds)) = names(inner).first().and_then(|it| bindings.get(*it)) =>
            {
                rounds.iter().for_each(|round| add_arguments(inner, body, round, all));
            }
            _ => {}
        }
    }
}

fn pieces(tokens: TokenStream, is_pattern: bool) -> Vec<Piece> {
    let (mut tokens, mut all) = (tokens.into_iter().peekable(), Vec::new());
    while let Some(tree) = tokens.next() {
        let named = tokens.next_if(|next| is(&tree, "$") && matches!(next, TokenTree::Ident(_) | TokenTree::Group(_)));
        all.push(match (tree, named) {
            (_, Some(TokenTree::Group(group))) => Piece::Repeated(
                pieces(group.stream(), is_pattern),
                tokens.by_ref().take_while(|it| !is(it, "*+?")).collect(),
            ),
            (_, Some(name)) if name.to_string() == "crate" => Piece::Token(name),
            (_, Some(name)) => {
                Piece::Variable(name.to_string(), is_pattern.then(|| tokens.nth(1)).flatten().map(|it| it.to_string()))
            }
            (TokenTree::Group(group), _) => Piece::Group(group.delimiter(), pieces(group.stream(), is_pattern)),
            (other, _) => Piece::Token(other),
        });
    }
    all
}

fn fragment(input: ParseStream, kind: &str) -> syn::Result<TokenStream> {
    Ok(match kind {
        "ty" => input.parse::<syn::Type>()?.into_token_stream(),
        "expr" | "expr_2021" | "literal" => input.parse::<syn::Expr>()?.into_token_stream(),
        "path" => input.parse::<syn::Path>()?.into_token_stream(),
        "meta" => input.parse::<syn::Meta>()?.into_token_stream(),
        "vis" => input.parse::<syn::Visibility>()?.into_token_stream(),
        "item" => input.parse::<Item>()?.into_token_stream(),
        "lifetime" => input.parse::<syn::Lifetime>()?.into_token_stream(),
        "ident" => input.call(<syn::Ident as syn::ext::IdentExt>::parse_any)?.into_token_stream(),
        "pat" => syn::Pat::parse_multi(input)?.into_token_stream(),
        "pat_param" => syn::Pat::parse_single(input)?.into_token_stream(),
        "block" => input.parse::<syn::Block>()?.into_token_stream(),
        _ => input.parse::<TokenTree>()?.into(),
    })
}

fn expect(input: ParseStream, wanted: &TokenTree) -> syn::Result<()> {
    if input.parse::<TokenTree>()?.to_string() == wanted.to_string() { Ok(()) } else { Err(input.error("no match")) }
}

fn names(pieces: &[Piece]) -> Vec<&String> {
    pieces
        .iter()
        .flat_map(|piece| match piece {
            Piece::Variable(name, _) => vec![name],
            Piece::Group(_, inner) | Piece::Repeated(inner, _) => names(inner),
            Piece::Token(_) => Vec::new(),
        })
        .collect()
}

fn bind(input: ParseStream, pattern: &[Piece], bindings: &mut Bindings) -> syn::Result<()> {
    for piece in pattern {
        match piece {
            Piece::Token(wanted) => expect(input, wanted)?,
            Piece::Variable(name, kind) => {
                _ = bindings.insert(name.clone(), Bound::One(fragment(input, kind.as_deref().unwrap_or_default())?))
            }
            Piece::Group(delimiter, inner) => match input.parse::<Group>()? {
                group if group.delimiter() == *delimiter => {
                    (|input: ParseStream| bind(input, inner, bindings)).parse2(group.stream())?
                }
                _ => return Err(input.error("no match")),
            },
            Piece::Repeated(inner, separator) => {
                let mut rounds = Vec::new();
                loop {
                    let (ahead, mut own) = (input.fork(), Bindings::new());
                    let between = separator.iter().filter(|_| !rounds.is_empty()).try_for_each(|it| expect(&ahead, it));
                    if between.and_then(|()| bind(&ahead, inner, &mut own)).is_err() || ahead.cursor() == input.cursor()
                    {
                        break;
                    }
                    input.advance_to(&ahead);
                    rounds.push(own);
                }
                bindings.extend(names(inner).into_iter().map(|name| (name.clone(), Bound::Many(rounds.clone()))));
            }
        }
    }
    Ok(())
}

impl Visit<'_> for Macros {
    fn visit_item_macro(&mut self, item: &ItemMacro) {
        let read = |[pattern, body]: [Group; 2]| [pieces(pattern.stream(), true), pieces(body.stream(), false)];
        self.0.extend(
            item.ident.as_ref().map(|name| (name.to_string(), rules(&item.mac).into_iter().map(read).collect())),
        );
    }
}

impl Macros {
    pub fn of(modules: &[Module]) -> Self {
        let mut macros = Self::default();
        modules.iter().for_each(|module| macros.visit_file(&module.syntax));
        macros
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The rules that a call fits, in order.
    fn matching(&self, call: &syn::Macro) -> impl Iterator<Item = (&[Vec<Piece>; 2], Bindings)> {
        self.0.get(&name_of(call)).into_iter().flatten().filter_map(|rule| {
            let mut bindings = Bindings::new();
            (|input: ParseStream| bind(input, &rule[0], &mut bindings)).parse2(call.tokens.clone()).ok()?;
            Some((rule, bindings))
        })
    }

    /// `None` if no rule fits. There are none if the rule makes a test, whose data they are.
    pub fn arguments(&self, call: &syn::Macro) -> Option<Vec<Argument>> {
        let (([pattern, body], bindings), mut all) = (self.matching(call).next()?, Vec::new());
        let is_test = |run: &[Piece]| matches!(run, [Piece::Group(Delimiter::Bracket, it), ..] if it.last().is_some_and(|it| is_word(it, &["test"])));
        if !has(body, &is_test) {
            add_arguments(pattern, body, &bindings, &mut all);
        }
        Some(all)
    }
}
