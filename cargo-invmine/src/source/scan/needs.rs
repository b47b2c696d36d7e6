//! What a branch needs that other branches, in any function, may need too.

use crate::model::Need;
use syn::{BinOp, Expr, Member, Pat, UnOp};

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
