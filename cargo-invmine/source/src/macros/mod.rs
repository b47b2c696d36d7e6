//! What can be read of macros without expanding them in the compiler.

mod branches;
mod rules;
mod salvage;
mod template;

pub use {branches::branches, rules::*, salvage::*, template::*};

use proc_macro2::TokenTree;

fn is(tree: &TokenTree, signs: &str) -> bool {
    matches!(tree, TokenTree::Punct(it) if signs.contains(it.as_char()))
}

/// Whether it can be the last token of an operand, or the first.
fn is_operand(tree: &TokenTree) -> bool {
    match tree {
        TokenTree::Ident(word) => word == "self" || syn::parse2::<syn::Ident>(tree.clone().into()).is_ok(),
        TokenTree::Group(group) => group.delimiter() != proc_macro2::Delimiter::Brace,
        TokenTree::Literal(_) => true,
        TokenTree::Punct(_) => false,
    }
}

pub fn name_of(call: &syn::Macro) -> String {
    call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}
