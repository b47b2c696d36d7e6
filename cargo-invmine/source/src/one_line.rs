//! Puts code on one line, so that inserting it moves no line number.

use proc_macro2::{Group, Literal, TokenStream, TokenTree};
use syn::Lit;

pub fn flatten(code: &str) -> String {
    if !code.contains('\n') {
        return code.to_owned();
    }
    code.replace("\r\n", "\n").parse().map_or_else(|_| code.replace(['\r', '\n'], " "), tokens)
}

pub fn tokens(stream: TokenStream) -> String {
    let text = stream.to_string();
    if text.contains('\n') { escape_newlines(stream).to_string() } else { text }
}

fn escape_newlines(stream: TokenStream) -> TokenStream {
    let escape = |tree| match tree {
        TokenTree::Group(group) => Group::new(group.delimiter(), escape_newlines(group.stream())).into(),
        TokenTree::Literal(literal) if literal.to_string().contains('\n') => {
            TokenTree::Literal(match Lit::new(literal.clone()) {
                Lit::Str(text) => Literal::string(&text.value()),
                Lit::ByteStr(bytes) => Literal::byte_string(&bytes.value()),
                Lit::CStr(text) => Literal::c_string(&text.value()),
                _ => literal,
            })
        }
        other => other,
    };
    stream.into_iter().map(escape).collect()
}

#[test]
fn comments_go_and_strings_keep_their_value() {
    assert_eq!(flatten("f( // why\r\n r\"a\r\nb\", \"c \\\r\n   d\")"), r#"f ("a\nb" , "c d")"#);
}
