//! AOR, ROR, COR, SOR, LOR and ASR: the binary operators of Pol's figure 5.

use super::swap::{swap, symbol};
use super::{Context, Edit, Node, has_let};
use invmine_model::MACRO_GENERATION;
use syn::{Expr, ExprBinary};

/// The swaps in the default set: each boundary, and one or two that are seldom equivalent.
/// A family of two has only one swap, which is always in it.
const DEFAULT: [&str; 28] = [
    "+ -", "- +", "* +", "* /", "/ *", "% /", "< <=", "< >=", "<= <", "<= >", "> >=", "> <=", ">= >", ">= <", "== !=",
    "!= ==", "& |", "| &", "^ |", "+= -=", "+= *=", "-= +=", "*= +=", "/= *=", "%= /=", "&= |=", "|= &=", "^= |=",
];

/// Those that it has because cargo-mutants tries them.
const LATER: [&str; 16] = [
    "+ *", "- /", "/ %", "% +", "< ==", "< >", "> ==", "> <", "& ^", "| ^", "^ &", "-= /=", "*= /=", "/= %=", "%= +=",
    "^= &=",
];

/// Swaps the operator for each other one of its family, then adds what `more` gives.
fn family(node: Node, context: &Context, members: &[&str], more: impl FnOnce(&ExprBinary) -> Vec<String>) -> Vec<Edit> {
    let Node::Expr(expr @ Expr::Binary(binary)) = node else { return Vec::new() };
    let from = symbol(&binary.op);
    if !members.contains(&from.as_str()) {
        return Vec::new();
    }
    let is_default = |to: &str| members.len() == 2 || DEFAULT.contains(&format!("{from} {to}").as_str());
    let swaps = members.iter().filter(|&&to| to != from).map(|to| match swap(expr, binary, to, context) {
        edit if LATER.contains(&format!("{from} {to}").as_str()) => {
            Edit { default_generation: MACRO_GENERATION, ..edit.default_if(true) }
        }
        edit => edit.default_if(is_default(to)),
    });
    let wholes = if has_let(expr) { Vec::new() } else { more(binary) };
    swaps.chain(wholes.into_iter().map(|to| context.replace(expr, to))).collect()
}

fn operands(binary: &ExprBinary, context: &Context) -> Vec<String> {
    let mut both = vec![context.text(&binary.left).to_owned(), context.text(&binary.right).to_owned()];
    both.dedup();
    both
}

fn constants() -> Vec<String> {
    vec!["true".into(), "false".into()]
}

pub fn arithmetic(node: Node, context: &Context) -> Vec<Edit> {
    family(node, context, &["+", "-", "*", "/", "%"], |binary| operands(binary, context))
}

pub fn relational(node: Node, context: &Context) -> Vec<Edit> {
    family(node, context, &["<", "<=", ">", ">=", "==", "!="], |_| constants())
}

pub fn conditional(node: Node, context: &Context) -> Vec<Edit> {
    family(node, context, &["&&", "||"], |binary| [operands(binary, context), constants()].concat())
}

pub fn shift(node: Node, context: &Context) -> Vec<Edit> {
    family(node, context, &["<<", ">>"], |binary| vec![context.text(&binary.left).to_owned()])
}

pub fn logical(node: Node, context: &Context) -> Vec<Edit> {
    family(node, context, &["&", "|", "^"], |binary| operands(binary, context))
}

pub fn assignment(node: Node, context: &Context) -> Vec<Edit> {
    let families: [&[&str]; 3] = [&["+=", "-=", "*=", "/=", "%="], &["&=", "|=", "^="], &["<<=", ">>="]];
    families.into_iter().flat_map(|members| family(node, context, members, |_| Vec::new())).collect()
}
