//! Finds what is Rust among the tokens of a macro whose grammar is not known.

use super::{is, is_operand};
use invmine_codegen::marks;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser, discouraged::Speculative};
use syn::{Attribute, Item};

#[derive(Default)]
pub struct Salvage {
    pub items: Vec<Item>,
    rest: TokenStream,
}

impl Salvage {
    pub fn of(tokens: TokenStream) -> Self {
        let mut salvage = Self::default();
        _ = (|input: ParseStream| salvage.add(input)).parse2(tokens);
        salvage
    }

    pub fn leaves_code(&self) -> bool {
        holds_code(self.rest.clone())
    }

    fn add(&mut self, input: ParseStream) -> syn::Result<()> {
        let mut is_test_code = false;
        while !input.is_empty() {
            let ahead = input.fork();
            if let Ok(item) = ahead.parse::<Item>()
                && !matches!(item, Item::Verbatim(_))
            {
                input.advance_to(&ahead);
                self.items.push(item);
                is_test_code = false;
                continue;
            }
            is_test_code |= Attribute::parse_outer(&input.fork()).is_ok_and(|it| marks::is_test_code(&it));
            match input.parse()? {
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    if !std::mem::take(&mut is_test_code) {
                        (|input: ParseStream| self.add(input)).parse2(group.stream())?;
                    }
                }
                tree => self.rest.extend((!is_test_code).then_some(tree)),
            }
        }
        Ok(())
    }
}

/// Whether there seems to be a function, or an operator between two values.
pub fn holds_code(tokens: TokenStream) -> bool {
    let trees = Vec::from_iter(tokens);
    // Types have signs between them too.
    let is_value = |tree: &TokenTree| {
        is_operand(tree) && !matches!(tree, TokenTree::Ident(it) if !invmine_codegen::syntax::is_variable(it))
    };
    (0..trees.len()).any(|at| match &trees[at..] {
        [TokenTree::Group(group), ..] if holds_code(group.stream()) => true,
        [TokenTree::Ident(keyword), TokenTree::Ident(_), ..] if keyword == "fn" => true,
        [left, rest @ ..] if is_operand(left) => {
            let signs = rest.iter().take_while(|it| is(it, "+-*/%&|^<>=!"));
            let sign = String::from_iter(signs.map(ToString::to_string));
            let is_operator = !["", "=", "=>", "->", "<", ">", ">>", "!", "|"].contains(&&*sign);
            is_operator
                && rest.get(sign.len()).is_some_and(|right| is_operand(right) && (is_value(left) || is_value(right)))
        }
        _ => false,
    })
}

#[test]
fn signs_between_types_and_in_patterns_are_no_code() {
    let holds = |text: &str| holds_code(text.parse().unwrap());
    assert!(holds("const A = 1 << 3;") && holds("{ \"n\": a.len() + 1 }") && holds("fn f(x in 0..3)"));
    assert!(!holds("Box<dyn Send + Sync>, a => b, 1 | 2, x = vec![y], fn(u8) -> u8"));
}
