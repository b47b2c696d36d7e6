//! What an item's attributes say about tracing and mutating it.

use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, MetaList, Token};

/// An attribute's contents, with any `cfg_attr` unwrapped whatever its condition.
pub fn metas(attribute: &Attribute) -> Vec<Meta> {
    fn unwrap(meta: &Meta) -> Vec<Meta> {
        match meta {
            Meta::List(list) if list.path.is_ident("cfg_attr") => {
                arguments(list).iter().skip(1).flat_map(unwrap).collect()
            }
            other => vec![other.clone()],
        }
    }
    unwrap(&attribute.meta)
}

fn arguments(list: &MetaList) -> Vec<Meta> {
    list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).into_iter().flatten().collect()
}

/// Whether one of the attributes has one of these paths.
pub fn has(attributes: &[Attribute], paths: &[&str]) -> bool {
    attributes.iter().flat_map(metas).any(|meta| is_one_of(&meta, paths))
}

/// Whether an attribute has one of these paths.
pub fn is_one_of(meta: &Meta, paths: &[&str]) -> bool {
    let segments = || meta.path().segments.iter().map(|segment| segment.ident.to_string());
    paths.iter().any(|path| segments().eq(path.split("::")))
}

/// The ways to name `#[trace]`.
pub const TRACE: [&str; 2] = ["invmine_runtime::trace", "trace"];
/// The ways to name `#[skip]`.
pub const SKIP: [&str; 2] = ["invmine_runtime::skip", "skip"];

/// Whether the item is a test, or is built for tests alone.
pub fn is_test_code(attributes: &[Attribute]) -> bool {
    const RUNNERS: [&str; 8] =
        ["test", "bench", "rstest", "test_case", "quickcheck", "proptest", "wasm_bindgen_test", "test_matrix"];
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => arguments(list).iter().any(needs_test),
        _ => metas(attribute).iter().any(|meta| {
            meta.path().segments.last().is_some_and(|last| RUNNERS.iter().any(|runner| last.ident == runner))
        }),
    })
}

fn needs_test(predicate: &Meta) -> bool {
    match predicate {
        Meta::Path(path) => path.is_ident("test") || path.is_ident("doctest"),
        Meta::List(list) if list.path.is_ident("all") => arguments(list).iter().any(needs_test),
        Meta::List(list) if list.path.is_ident("any") => {
            let choices = arguments(list);
            !choices.is_empty() && choices.iter().all(needs_test)
        }
        _ => false,
    }
}

/// The `#[cfg]` attributes among these.
pub fn cfgs(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"))
}
