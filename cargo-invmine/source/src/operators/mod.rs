//! The mutation operators. Each only proposes edits: walking, skipping, ids and the run-time
//! switch are written once, elsewhere.

mod binary;
mod body;
mod boundary;
mod deletion;
mod guard;
mod method;
mod swap;
#[cfg(test)]
mod tests;
mod unary;
mod value;
mod values;
mod variable;

use super::scan::facts::Facts;
use anyhow::{Result, bail};
use invmine_codegen::syntax;
use invmine_model::{Form, SourceFile, Subject, TypePath};
use std::ops::Range;
use syn::{Arm, BinOp, Block, Expr, ExprBinary, ExprMatch, Signature, Stmt};

pub struct Operator {
    pub name: &'static str,
    pub propose: fn(Node, &Context) -> Vec<Edit>,
}

pub static OPERATORS: &[Operator] = &[
    Operator { name: "AOR", propose: binary::arithmetic },
    Operator { name: "ROR", propose: binary::relational },
    Operator { name: "COR", propose: binary::conditional },
    Operator { name: "SOR", propose: binary::shift },
    Operator { name: "LOR", propose: binary::logical },
    Operator { name: "ASR", propose: binary::assignment },
    Operator { name: "UOI", propose: unary::insertion },
    Operator { name: "UOD", propose: unary::deletion },
    Operator { name: "ABS", propose: unary::absolute },
    Operator { name: "NEG", propose: unary::negation },
    Operator { name: "SVR", propose: variable::scalar },
    Operator { name: "VAR", propose: variable::other },
    Operator { name: "ENUM", propose: variable::variant },
    Operator { name: "ZERO", propose: value::zero },
    Operator { name: "NONE", propose: value::nothing },
    Operator { name: "CALL", propose: method::sibling },
    Operator { name: "BODY", propose: body::replace },
    Operator { name: "STMT", propose: deletion::statement },
    Operator { name: "ARM", propose: deletion::arm },
    Operator { name: "FIELD", propose: deletion::field },
    Operator { name: "GUARD", propose: guard::constant },
    Operator { name: "LIT", propose: boundary::literal },
    Operator { name: "RANGE", propose: boundary::range },
];

/// The operators to run.
pub struct OperatorChoice {
    pub(super) operators: Vec<&'static Operator>,
    /// Rather than only those of the default set.
    pub(super) makes_every_replacement: bool,
    /// The functions and methods whose calls are left alone.
    pub(super) skipped_calls: Vec<String>,
}

impl OperatorChoice {
    /// For commands that only trace.
    pub const NONE: &Self = &Self { operators: Vec::new(), makes_every_replacement: false, skipped_calls: Vec::new() };

    pub fn every() -> Self {
        Self { operators: OPERATORS.iter().collect(), makes_every_replacement: true, skipped_calls: Vec::new() }
    }

    pub fn skipping_calls(self, names: &[String]) -> Self {
        Self { skipped_calls: names.into(), ..self }
    }

    /// A named operator brings all its replacements. With no name, the default set is meant.
    pub fn named(names: &[String]) -> Result<Self> {
        let selects =
            |name: &str, it: &Operator| ["all", it.name].iter().any(|known| name.trim().eq_ignore_ascii_case(known));
        if let Some(unknown) = names.iter().find(|name| !OPERATORS.iter().any(|operator| selects(name, operator))) {
            let known: Vec<&str> = OPERATORS.iter().map(|operator| operator.name).collect();
            bail!("there is no operator `{unknown}`; choose from {}, or `all`", known.join(", "));
        }
        let chosen = OPERATORS.iter().filter(|it| names.is_empty() || names.iter().any(|name| selects(name, it)));
        Ok(Self { operators: chosen.collect(), makes_every_replacement: !names.is_empty(), skipped_calls: Vec::new() })
    }
}

/// A function's last expression and what follows `return` are offered as `Returned`, and a match arm's
/// guard as `Guard`. Each is offered as an `Expr` too.
#[derive(Clone, Copy)]
pub enum Node<'a> {
    Expr(&'a Expr),
    Returned(&'a Expr),
    Guard(&'a Expr),
    Statement(&'a Stmt),
    Arm { arm: &'a Arm, of: &'a ExprMatch },
    Body { signature: &'a Signature, is_const: bool, block: &'a Block, range: &'a Range<usize> },
}

pub struct Variable {
    pub name: String,
    /// Its type, where the source writes one.
    pub ty: Option<String>,
    /// Declared as `let x;`.
    pub is_assigned_later: bool,
}

/// What an operator may ask about the place of a node.
pub struct Context<'a> {
    pub source: &'a SourceFile,
    pub facts: &'a Facts,
    /// The expressions around the node, innermost last.
    pub parents: &'a [&'a Expr],
    pub variables: &'a [Variable],
    pub module: &'a [String],
    pub owner: &'a TypePath,
    /// Its path, as tokens are printed.
    pub implemented_trait: Option<&'a str>,
    pub item: &'a str,
    pub is_unsafe: bool,
    pub file_has_unsafe: bool,
}

pub struct Edit {
    /// The text that `to` replaces.
    pub range: Range<usize>,
    pub to: String,
    /// The code that the switch encloses.
    pub host: Range<usize>,
    pub form: Form,
    pub subject: Subject,
    /// Whether no switch can hold it.
    pub needs_build: bool,
    pub is_default: bool,
    /// The first generation that makes it, and the first that does by default.
    pub generation: u32,
    pub default_generation: u32,
    /// `false` if the edited text is known not to be Rust.
    pub parses: bool,
    pub operands: Option<[Range<usize>; 2]>,
}

impl Edit {
    fn new(range: Range<usize>, to: impl Into<String>, host: Range<usize>, form: Form) -> Self {
        let (subject, needs_build, is_default, operands) = Default::default();
        let (to, generation, default_generation) = (to.into(), 1, 1);
        Self {
            range,
            to,
            host,
            form,
            subject,
            needs_build,
            is_default,
            generation,
            default_generation,
            parses: true,
            operands,
        }
    }

    /// One of the default set.
    fn since(self, generation: u32, subject: Subject) -> Self {
        Self { generation, subject, is_default: true, ..self }
    }

    fn default_if(self, is_default: bool) -> Self {
        Self { is_default, ..self }
    }
}

impl Context<'_> {
    /// Replaces a whole number or boolean.
    fn replace(&self, expr: &Expr, to: impl Into<String>) -> Edit {
        let range = self.source.expr_range(expr);
        Edit::new(range.clone(), to, range, Form::Copies { scalar: true })
    }

    /// Replaces part of an expression of any type.
    fn replace_in(&self, host: &Expr, part: Range<usize>, to: impl Into<String>) -> Edit {
        Edit::new(part, to, self.source.expr_range(host), Form::Copies { scalar: false })
    }

    pub fn implements(&self, name: &str) -> bool {
        self.implemented_trait.and_then(|path| path.rsplit(' ').next()) == Some(name)
    }

    pub fn text(&self, expr: &Expr) -> &str {
        &self.source.text[self.source.expr_range(expr)]
    }

    fn variable(&self, expr: &Expr) -> Option<&Variable> {
        let Expr::Path(path) = expr else { return None };
        let name = path.path.get_ident()?;
        self.variables.iter().rev().find(|variable| *name == variable.name)
    }

    /// The written type of a variable, or of a field of `self`.
    pub fn type_of(&self, expr: &Expr) -> Option<&str> {
        match expr {
            Expr::Field(field) if self.text(&field.base) == "self" => {
                self.facts.fields.get(self.owner)?.get(self.source.text_of(&field.member)).map(String::as_str)
            }
            _ => self.variable(expr)?.ty.as_deref(),
        }
    }

    /// The operation that reads `expr` as one of its operands.
    fn operation_on(&self, expr: &Expr) -> Option<&ExprBinary> {
        let Expr::Binary(parent) = self.parents.last()? else { return None };
        (std::ptr::eq(&*parent.right, expr) || !is_assignment(&parent.op)).then_some(parent)
    }

    /// A cast lends its type to a bare literal, and could not do so through a switch.
    fn is_cast(&self) -> bool {
        let user = self.parents.iter().rfind(|parent| !matches!(parent, Expr::Paren(_) | Expr::Unary(_)));
        matches!(user, Some(Expr::Cast(_)))
    }
}

pub fn is_assignment(operator: &BinOp) -> bool {
    swap::precedence(&swap::symbol(operator)) == swap::ASSIGNMENT
}

fn is_logical(operator: &BinOp) -> bool {
    matches!(operator, BinOp::And(_) | BinOp::Or(_))
}

/// Whether a condition binds a pattern, so that it is not an expression in its own right.
fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::Let(_) => true,
        Expr::Binary(chain) if is_logical(&chain.op) => has_let(&chain.left) || has_let(&chain.right),
        _ => false,
    }
}

fn is_signed(ty: &str) -> bool {
    syntax::is_scalar(ty) && ty.starts_with(['i', 'f'])
}
