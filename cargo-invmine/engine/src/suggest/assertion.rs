//! A claim as Rust statements: what to keep before a call, and what to assert after it.

use invmine_analysis::invariant::{Claim, Scalar, Step, Term};
use invmine_runtime::trace::Parameter;

/// Each with its depth of indentation.
type Lines = Vec<(usize, String)>;

pub struct Assertion {
    /// `let` statements.
    pub before: Vec<String>,
    pub after: Lines,
    pub needs_result: bool,
}

/// How the statements are to be written.
pub struct Style<'a> {
    pub macro_name: &'a str,
    /// What stands for `self`.
    pub object: &'a str,
    /// `Some` or `Ok`, for a result that is unwrapped.
    pub success: &'a str,
    /// Whether a parameter may not be as it was by the end.
    pub is_unstable: &'a dyn Fn(&Term) -> bool,
}

fn variable(name: &str, by_reference: bool, path: &[Step]) -> Term {
    let root = Parameter { name: name.into(), by_reference, mutable: false }.into();
    Term { is_output: true, index: 0, root, path: path.into() }
}

impl Style<'_> {
    /// `None` for a claim that no assertion can state.
    pub fn assertion(&self, claim: &Claim) -> Option<Assertion> {
        let before = std::cell::RefCell::new(Vec::new());
        let claim = claim.map(&|term| self.kept(term, &mut before.borrow_mut()));
        let claim = claim.filter(|claim| *claim.conclusion() != Claim::Panics)?;
        let needs_result = claim.terms().iter().any(|term| term.root.name == "result");
        let holder = claim.terms().into_iter().find_map(|term| {
            let position = term.path.iter().position(|step| matches!(step, Step::Unwrap | Step::UnwrapErr))?;
            Some(term.start(position + 1))
        });
        let after = match holder {
            None => self.statements(&claim),
            Some(payload) => self.unwrapping(&claim, &payload)?,
        };
        Some(Assertion { before: before.into_inner(), after, needs_result })
    }

    /// The term as it is named after the call. One that may have changed is kept in a variable.
    fn kept(&self, term: &Term, before: &mut Vec<String>) -> Option<Term> {
        let mut renamed = term.with_roots(&|root| {
            let name = if root.root.name == "self" { self.object } else { &root.root.name };
            Some(variable(name, root.root.by_reference, &[]))
        })?;
        if term.is_output || !(term.root.mutable || (self.is_unstable)(term)) {
            for (step, original) in renamed.path.iter_mut().zip(&term.path) {
                if let (Step::At(index, _), Step::At(own, _)) = (step, original) {
                    **index = self.kept(own, before)?;
                }
            }
            return Some(renamed);
        }
        // An old item may not be there, and an old list would have to be cloned.
        if term.is_derived() || term.is_quantified() || term.is_optional() {
            return None;
        }
        let text = term.text(false);
        let words = Vec::from_iter(text.split(is_separator).filter(|word| !["", "self"].contains(word)));
        let name = format!("old_{}", if words.is_empty() { "self".into() } else { words.join("_") });
        let statement = format!("let {name} = {};", renamed.operand(false));
        before.extend((!before.contains(&statement)).then_some(statement));
        Some(variable(&name, false, &[]))
    }

    fn statements(&self, claim: &Claim) -> Lines {
        let plain = || vec![(0, format!("{}!({});", self.macro_name, claim.text(false)))];
        match (claim, claim.divisor()) {
            (Claim::Implies(premise, conclusion), _) => guarded(premise.text(false), self.statements(conclusion)),
            (_, Some(divisor)) => guarded(format!("{} != 0", divisor.operand(false)), plain()),
            _ => plain(),
        }
    }

    /// `if let` borrows what `unwrap` would consume, and asks for no `Debug`.
    fn unwrapping(&self, claim: &Claim, payload: &Term) -> Option<Lines> {
        let (holder, depth) = (payload.parent(), payload.path.len());
        let tested = match claim {
            Claim::Implies(premise, _) => match &**premise {
                Claim::OneOf(term, values)
                    if *term == holder
                        && let Some(Scalar::Variant(shape)) = values.first() =>
                {
                    Some(shape.path())
                }
                _ => None,
            },
            _ => None,
        };
        let usual = match payload.path.last()? {
            Step::UnwrapErr => "Err",
            _ if holder.root.name == "result" && holder.path.is_empty() => self.success,
            _ => "Some",
        };
        let inner = if tested.is_some() { claim.conclusion() } else { claim }.map(&|term| {
            let is_inside = term.path.len() >= depth && term.start(depth) == *payload;
            Some(if is_inside { variable("inner", true, &term.path[depth..]) } else { term.clone() })
        })?;
        let condition = format!("let {}(inner) = &{}", tested.as_deref().unwrap_or(usual), holder.text(false));
        Some(guarded(condition, self.statements(&inner)))
    }
}

fn guarded(condition: String, body: Lines) -> Lines {
    let body = body.into_iter().map(|(depth, line)| (depth + 1, line));
    [(0, format!("if {condition} {{"))].into_iter().chain(body).chain([(0, "}".into())]).collect()
}

/// Whether it can be no part of a name.
pub fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}
