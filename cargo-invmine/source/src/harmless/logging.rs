//! Code that only decides what is logged. Printing is not logging: it may be all that a program is for.

use super::{Context, Harmless, Node, Zone, invoked, is_macro, is_plain};
use syn::{Block, Expr, Macro, ReturnType, Stmt};

const LOGGING: [&str; 7] = ["trace", "debug", "info", "warn", "error", "log", "event"];
const ASKING: [&str; 2] = ["log_enabled", "enabled"];

pub fn zone(node: Node, context: &Context) -> Option<Zone> {
    let range = match node {
        _ if !context.facts.has_logger => return None,
        _ if let Some(it) = invoked(node) => logs(it, context).then(|| context.source.range(it))?,
        Node::Expr(expr) if expression(expr, context) == Some(true) => context.source.range(expr),
        Node::Body { signature, block: body, range, .. } if matches!(signature.output, ReturnType::Default) => {
            (block(body, context) == Some(true)).then(|| range.clone())?
        }
        _ => return None,
    };
    Some(Zone::all(range, Harmless::Logging))
}

fn logs(invocation: &Macro, context: &Context) -> bool {
    is_macro(invocation, &LOGGING, context)
}

fn block(block: &Block, context: &Context) -> Option<bool> {
    any(block.stmts.iter().map(|statement| match statement {
        Stmt::Macro(it) => logs(&it.mac, context).then_some(true),
        Stmt::Expr(it, _) => expression(it, context),
        _ => None,
    }))
}

/// Whether it logs; `None` if it may do anything else.
fn expression(expr: &Expr, context: &Context) -> Option<bool> {
    match expr {
        Expr::Macro(it) => logs(&it.mac, context).then_some(true),
        Expr::Block(it) => block(&it.block, context),
        Expr::Tuple(it) if it.elems.is_empty() => Some(false),
        Expr::If(it) if is_question(&it.cond, context) => {
            let otherwise = it.else_branch.iter().map(|(_, otherwise)| expression(otherwise, context));
            any(otherwise.chain([block(&it.then_branch, context)]))
        }
        _ => None,
    }
}

fn is_question(condition: &Expr, context: &Context) -> bool {
    is_plain(condition) || matches!(condition, Expr::Macro(it) if is_macro(&it.mac, &ASKING, context))
}

fn any(mut parts: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    parts.try_fold(false, |logs, part| Some(part? || logs))
}
