//! What a branch needs that other branches, in any function, may need too.

use invmine_model::Need;
use syn::{BinOp, Expr, GenericArgument, Member, Pat, PathArguments, Type, UnOp};

/// For the condition to have this value.
pub fn of_condition(condition: &Expr, truth: bool, owner: &str) -> Vec<Need> {
    let flag = |name: &syn::Ident| vec![Need::Flag { name: name.to_string(), is_on: truth }];
    match condition {
        Expr::Paren(it) => of_condition(&it.expr, truth, owner),
        Expr::Unary(it) => of_condition(&it.expr, truth != matches!(it.op, UnOp::Not(_)), owner),
        Expr::Path(it) => it.path.get_ident().map(flag).unwrap_or_default(),
        Expr::Field(it) if let Member::Named(name) = &it.member => flag(name),
        Expr::Let(it) if truth => of_pattern(&it.pat, owner),
        Expr::Binary(it) if matches!((it.op, truth), (BinOp::And(_), true) | (BinOp::Or(_), false)) => {
            [&it.left, &it.right].into_iter().flat_map(|side| of_condition(side, truth, owner)).collect()
        }
        _ => Vec::new(),
    }
}

/// A variant with no type before it, such as `Some`, says nothing of the project.
pub fn of_pattern(pattern: &Pat, owner: &str) -> Vec<Need> {
    let path = match pattern {
        Pat::Reference(it) => return of_pattern(&it.pat, owner),
        Pat::Path(it) => &it.path,
        Pat::Struct(it) => &it.path,
        Pat::TupleStruct(it) => &it.path,
        _ => return Vec::new(),
    };
    match &Vec::from_iter(path.segments.iter().map(|it| it.ident.to_string()))[..] {
        [.., ty, variant] => vec![Need::Variant(format!("{}::{variant}", if ty == "Self" { owner } else { ty }))],
        _ => Vec::new(),
    }
}

/// Whether it is made only of literals, `cfg!` and the width of a pointer.
pub fn is_fixed_by_build(condition: &Expr) -> bool {
    let is_word = |name: &syn::Ident| name == "usize" || name == "isize";
    match condition {
        Expr::Lit(_) => true,
        Expr::Paren(it) => is_fixed_by_build(&it.expr),
        Expr::Unary(it) => is_fixed_by_build(&it.expr),
        Expr::Binary(it) => is_fixed_by_build(&it.left) && is_fixed_by_build(&it.right),
        Expr::Macro(it) => it.mac.path.is_ident("cfg"),
        Expr::Path(it) => it.path.segments.len() == 2 && is_word(&it.path.segments[0].ident),
        Expr::Call(call)
            if let Expr::Path(function) = &*call.func
                && let Some(last) = function.path.segments.last().filter(|it| it.ident == "size_of")
                && let PathArguments::AngleBracketed(generics) = &last.arguments
                && let Some(GenericArgument::Type(Type::Path(measured))) = generics.args.first() =>
        {
            measured.path.get_ident().is_some_and(is_word)
        }
        _ => false,
    }
}
