//! Expands the project's own `macro_rules!` where they stand for items, since stable rustc will not show its work.
//! A wrong expansion costs nothing: the compiler judges each call that comes of it.

use crate::source::modules::Module;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeMap;
use syn::parse::{ParseStream, Parser, discouraged::Speculative};
use syn::{ImplItem, Item, ItemMacro, visit::Visit};

/// An expansion with more tokens at its top is given up.
const MOST_TOKENS: usize = 20_000;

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

fn is(tree: &TokenTree, signs: &str) -> bool {
    matches!(tree, TokenTree::Punct(it) if signs.contains(it.as_char()))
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
        "expr" | "literal" => input.parse::<syn::Expr>()?.into_token_stream(),
        "path" => input.parse::<syn::Path>()?.into_token_stream(),
        "meta" => input.parse::<syn::Meta>()?.into_token_stream(),
        "vis" => input.parse::<syn::Visibility>()?.into_token_stream(),
        "item" => input.parse::<Item>()?.into_token_stream(),
        "lifetime" => input.parse::<syn::Lifetime>()?.into_token_stream(),
        "ident" => input.call(<syn::Ident as syn::ext::IdentExt>::parse_any)?.into_token_stream(),
        "pat" => syn::Pat::parse_multi(input)?.into_token_stream(),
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

fn fill(body: &[Piece], bindings: &Bindings) -> Option<TokenStream> {
    let mut output = Vec::<TokenTree>::new();
    for piece in body {
        match piece {
            Piece::Token(tree) => output.push(tree.clone()),
            Piece::Group(delimiter, inner) => output.push(Group::new(*delimiter, fill(inner, bindings)?).into()),
            Piece::Variable(name, _) => {
                let Bound::One(tokens) = bindings.get(name)? else { return None };
                output.extend(tokens.clone());
            }
            Piece::Repeated(inner, separator) => {
                let rounds = names(inner)
                    .into_iter()
                    .find_map(|name| if let Bound::Many(it) = bindings.get(name)? { Some(it) } else { None })?;
                for (index, own) in rounds.iter().enumerate() {
                    output.extend(separator.iter().filter(|_| index > 0).cloned());
                    output.extend(fill(inner, &bindings.clone().into_iter().chain(own.clone()).collect())?);
                }
            }
        }
        (output.len() <= MOST_TOKENS).then_some(())?;
    }
    Some(output.into_iter().collect())
}

impl Visit<'_> for Macros {
    fn visit_item_macro(&mut self, item: &ItemMacro) {
        let groups = item
            .mac
            .tokens
            .clone()
            .into_iter()
            .filter_map(|it| if let TokenTree::Group(group) = it { Some(group.stream()) } else { None });
        let rules = Vec::from_iter(groups)
            .chunks_exact(2)
            .map(|rule| [pieces(rule[0].clone(), true), pieces(rule[1].clone(), false)])
            .collect();
        self.0.extend(item.ident.as_ref().map(|name| (name.to_string(), rules)));
    }
}

impl Macros {
    pub fn of(modules: &[Module]) -> Self {
        let mut macros = Self::default();
        modules.iter().for_each(|module| macros.visit_file(&module.syntax));
        macros
    }

    fn tokens(&self, call: &syn::Macro) -> Option<TokenStream> {
        self.0.get(&super::context::last_of(&call.path))?.iter().find_map(|[pattern, body]| {
            let mut bindings = Bindings::new();
            (|input: ParseStream| bind(input, pattern, &mut bindings)).parse2(call.tokens.clone()).ok()?;
            fill(body, &bindings)
        })
    }

    pub fn expand(&self, call: &syn::Macro) -> Option<syn::File> {
        syn::parse2(self.tokens(call)?).ok()
    }

    /// An `impl` block with the methods that the macros in it make.
    pub fn with_methods(&self, item: &Item) -> Item {
        let Item::Impl(mut block) = item.clone() else { return item.clone() };
        let made = |item: &ImplItem| {
            let ImplItem::Macro(call) = item else { return None };
            let (tokens, attributes) = (self.tokens(&call.mac)?, &call.attrs);
            syn::parse2::<syn::ItemImpl>(quote::quote!(impl Own { #(#attributes)* #tokens })).ok()
        };
        block.items =
            block.items.iter().flat_map(|item| made(item).map_or(vec![item.clone()], |it| it.items)).collect();
        Item::Impl(block)
    }
}

#[test]
fn the_functions_that_macros_make_can_be_called() {
    let api = super::api_of_text(
        "macro_rules! units { ($($name:ident: $ty:ty = $size:expr),* $(,)?) => { $(pub fn $name(n: $ty) -> $ty { n * $size })* } }
         macro_rules! getter { (@none) => {}; ($name:ident) => { pub fn $name(&self) -> u8 { 0 } } }
         macro_rules! endless { () => { endless!(); } }
         units!(kilo: u32 = 10 * 100, mega: u64 = 1 << 20,);
         endless!();
         pub struct Pair;
         impl Pair { getter!(@none); getter!(left); }",
    );
    let titles = Vec::from_iter(api.calls.iter().map(|call| call.title()).filter(|title| !title.is_empty()));
    assert_eq!(titles, ["kilo", "mega", "Pair::left"]);
}
