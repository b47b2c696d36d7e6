//! Prints code with the spaces that cargo-mutants gives it, since users' patterns are written against those.

use proc_macro2::{Delimiter, TokenTree};
use quote::ToTokens;

fn is_word(tree: &TokenTree) -> bool {
    matches!(tree, TokenTree::Ident(_) | TokenTree::Literal(_))
}

fn needs_space(text: &str, last: &TokenTree, next: &TokenTree) -> bool {
    let ends_with = |ends: &[&str]| matches!(last, TokenTree::Punct(_)) && ends.iter().any(|end| text.ends_with(end));
    match next {
        _ if ends_with(&["->", ",", ";"]) => true,
        TokenTree::Punct(sign) if is_word(last) => !",;<>:.!".contains(sign.as_char()),
        TokenTree::Punct(sign) => sign.as_char() == '|' && !ends_with(&["|"]),
        TokenTree::Group(_) => false,
        _ => is_word(last) || ends_with(&["=", "=>", "|"]),
    }
}

pub fn spelled(code: &impl ToTokens) -> String {
    let (mut text, mut last) = (String::new(), None);
    for tree in code.to_token_stream() {
        text.extend(last.filter(|last| needs_space(&text, last, &tree)).map(|_| ' '));
        text += &match &tree {
            TokenTree::Group(group) => match (group.delimiter(), spelled(&group.stream())) {
                (Delimiter::Parenthesis, inner) => format!("({inner})"),
                (Delimiter::Bracket, inner) => format!("[{inner}]"),
                (Delimiter::Brace, inner) => format!("{{{inner}}}"),
                (Delimiter::None, inner) => inner,
            },
            other => other.to_string(),
        };
        last = Some(tree);
    }
    super::macros::restored(&text)
}

#[test]
fn spaces_fall_where_cargo_mutants_puts_them() {
    for text in [
        "-> Result<&'a[u8], Box<dyn Error +Send>>",
        "Some(1 | 2) | None",
        "-> impl Iterator<Item =(u8, &str)>",
        "b'a'..= b'z'",
    ] {
        assert_eq!(spelled(&text.replace(' ', "  ").parse::<proc_macro2::TokenStream>().unwrap()), text);
    }
}
