//! Small questions about syntax.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{Ident, Pat, PatIdent, Type};

/// Whether any identifier, however deeply nested, satisfies `wanted`.
pub fn mentions(tokens: TokenStream, wanted: &impl Fn(&Ident) -> bool) -> bool {
    tokens.into_iter().any(|tree| match tree {
        TokenTree::Ident(ident) => wanted(&ident),
        TokenTree::Group(group) => mentions(group.stream(), wanted),
        _ => false,
    })
}

/// Whether the word `unsafe` is anywhere in them.
pub fn has_unsafe(tokens: TokenStream) -> bool {
    mentions(tokens, &|ident| ident == "unsafe")
}

/// A type's name with no path, generics or reference: `Queue` for `&crate::Queue<T>`.
pub fn type_name(ty: &Type) -> String {
    match ty {
        Type::Path(path) => path.path.segments.last().map(|last| last.ident.unraw().to_string()).unwrap_or_default(),
        Type::Reference(reference) => type_name(&reference.elem),
        Type::Paren(inner) => type_name(&inner.elem),
        Type::Group(inner) => type_name(&inner.elem),
        other => other.to_token_stream().to_string().replace("dyn ", "").split_whitespace().collect(),
    }
}

/// The names of the primitive integer types.
pub const INTEGERS: [&str; 12] =
    ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

/// Whether it names a primitive that is a single value.
pub fn is_scalar(type_name: &str) -> bool {
    INTEGERS.contains(&type_name) || ["f32", "f64", "bool", "char"].contains(&type_name)
}

/// Syntax cannot tell a binding from a constant or unit struct; their case can.
pub fn is_variable(ident: &Ident) -> bool {
    !ident.unraw().to_string().starts_with(char::is_uppercase)
}

/// The variables that a pattern binds, in order.
pub fn bindings(pattern: &Pat) -> Vec<Ident> {
    struct Found(Vec<Ident>);
    impl Visit<'_> for Found {
        fn visit_pat_ident(&mut self, binding: &PatIdent) {
            if is_variable(&binding.ident) && !self.0.contains(&binding.ident) {
                self.0.push(binding.ident.clone());
            }
            visit::visit_pat_ident(self, binding);
        }
    }
    let mut found = Found(Vec::new());
    found.visit_pat(pattern);
    found.0
}
