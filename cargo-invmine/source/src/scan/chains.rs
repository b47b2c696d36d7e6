//! Finds the runs of `&&` and `||` that are too long for a switch to hold a copy for each swap.

use invmine_model::SourceFile;
use std::{ops::Range, sync::Arc};
use syn::{BinOp, Expr, ExprBinary};

/// In a shorter one, each swap has a switch around just the operands that it affects, which tells more.
const LEAST_OPERATORS: usize = 16;

pub struct LongChain {
    pub range: Range<usize>,
    /// In the order of the text.
    pub operators: Arc<[Range<usize>]>,
}

fn as_logical(expr: &Expr) -> Option<&ExprBinary> {
    if let Expr::Binary(binary @ ExprBinary { op: BinOp::And(_) | BinOp::Or(_), .. }) = expr {
        Some(binary)
    } else {
        None
    }
}

impl LongChain {
    /// The one that this whole expression is.
    pub fn at(source: &SourceFile, expr: &Expr, parent: Option<&Expr>) -> Option<Self> {
        as_logical(expr).filter(|_| parent.and_then(as_logical).is_none())?;
        let (mut operators, mut pending) = (Vec::new(), vec![expr]);
        while let Some(expr) = pending.pop() {
            if let Some(binary) = as_logical(expr) {
                operators.push(source.range(&binary.op));
                pending.extend([&*binary.left, &*binary.right]);
            } else if let Expr::Let(_) = expr {
                return None;
            }
        }
        operators.sort_by_key(|operator| operator.start);
        (operators.len() >= LEAST_OPERATORS)
            .then(|| Self { range: source.expr_range(expr), operators: operators.into() })
    }
}
