//! LIT and RANGE: a literal, or an end of a range, that is off by one.

use super::swap::{precedence, symbol};
use super::{Context, Edit, Node};
use syn::{Expr, ExprLit, Lit, RangeLimits};

pub fn literal(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Expr(expr @ Expr::Lit(literal)) = node else { return Vec::new() };
    // A table is data, and a borrowed literal must stay a constant.
    let is_data = context.parents.iter().any(|parent| matches!(parent, Expr::Array(_) | Expr::Repeat(_)))
        || matches!(context.parents.last(), Some(Expr::Reference(_) | Expr::Unary(_)))
        || matches!(context.parents.last(), Some(Expr::MethodCall(call)) if std::ptr::eq(&*call.receiver, expr));
    match &literal.lit {
        _ if is_data || context.is_cast() => Vec::new(),
        Lit::Bool(truth) => vec![context.replace(expr, (!truth.value).to_string())],
        Lit::Int(number) if !number.suffix().starts_with('f') => {
            let Ok(value) = number.base10_parse::<u128>() else { return Vec::new() };
            // One more than 127 or 255 may not fit the type.
            let above = value.checked_add(1).filter(|above| *above < 128 || !above.is_power_of_two());
            let neighbours = [value.checked_sub(1), above].into_iter().flatten();
            neighbours.map(|neighbour| context.replace(expr, format!("{neighbour}{}", number.suffix()))).collect()
        }
        _ => Vec::new(),
    }
}

/// For the ranges that a loop runs over or that slice something, which are of integers.
pub fn range(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Expr(Expr::Range(range)) = node else { return Vec::new() };
    let user = context.parents.iter().rev().find(|parent| !matches!(parent, Expr::Paren(_) | Expr::MethodCall(_)));
    if !matches!(user, Some(Expr::ForLoop(_) | Expr::Index(_))) {
        return Vec::new();
    }
    let shifted = |bound: &Expr, sign: char| {
        let to = match bound {
            Expr::Lit(ExprLit { lit: Lit::Char(_), .. }) => return None,
            Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => {
                let moved = number.base10_parse::<u128>().ok()?.checked_add_signed(if sign == '+' { 1 } else { -1 })?;
                format!("{moved}{}", number.suffix())
            }
            Expr::Binary(binary) if precedence(&symbol(&binary.op)) < precedence("+") => {
                format!("({}) {sign} 1", context.text(bound))
            }
            _ => format!("{} {sign} 1", context.text(bound)),
        };
        Some(context.replace(bound, to))
    };
    // Narrowing is the quiet mistake: a range that is too wide tends to panic.
    let is_closed = matches!(range.limits, RangeLimits::Closed(_));
    let start = range.start.as_deref().and_then(|start| shifted(start, '+')).map(|edit| edit.default_if(true));
    let end = |sign, is_default| {
        range.end.as_deref().and_then(|end| shifted(end, sign)).map(|edit| edit.default_if(is_default))
    };
    [start, end('-', true), end('+', false).filter(|_| !is_closed)].into_iter().flatten().collect()
}
