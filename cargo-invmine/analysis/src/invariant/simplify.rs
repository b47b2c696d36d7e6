//! Makes a function's claims fewer and easier to read, once all of them are known.

use super::claim::{Claim, Expr, Relation};
use super::scalar::Scalar;
use super::table::Table;
use super::term::{Step, Term};

/// The term whose value the claim gives.
fn defined(claim: &Claim) -> Option<&Term> {
    match claim.conclusion() {
        Claim::Compare(y, Relation::Equal, _) | Claim::Equation(Expr::Term(y), _) => Some(y),
        Claim::OneOf(y, values) if values.len() == 1 => Some(y),
        _ => None,
    }
}

/// Drops each implication about a value that a wider claim gives, such as `x == 0 => result == 0`
/// beside `result == x`.
pub fn without_special_cases(claims: Vec<Claim>, table: &Table) -> Vec<Claim> {
    let applies: Vec<Vec<bool>> =
        claims.iter().map(|claim| table.truth(claim).iter().map(Option::is_some).collect()).collect();
    let is_wider = |wide: usize, narrow: usize| {
        applies[wide] != applies[narrow]
            && applies[wide].iter().zip(&applies[narrow]).all(|(wide, narrow)| *wide || !narrow)
    };
    let is_special_case = |index: usize| {
        let Claim::Implies(_, conclusion) = &claims[index] else { return false };
        let is_given = |term: &&Term| {
            (0..claims.len()).any(|other| defined(&claims[other]) == Some(*term) && is_wider(other, index))
        };
        conclusion.mentions_output() && conclusion.terms().iter().filter(|term| term.is_output).all(is_given)
    };
    (0..claims.len()).filter(|&index| !is_special_case(index)).map(|index| claims[index].clone()).collect()
}

/// The claim that the `Some`, `Ok` or `Err` in a claim's terms is there, if it has just one.
pub fn presence(claim: &Claim, table: &Table) -> Option<Claim> {
    let holders = claim.conclusion().terms().into_iter().flat_map(|term| {
        let steps = term.path.iter().enumerate().filter(|(_, step)| matches!(step, Step::Unwrap | Step::UnwrapErr));
        steps.map(move |(position, _)| (term.start(position), term))
    });
    let holders: Vec<(Term, &Term)> = holders.collect();
    let (holder, payload) = holders.first().filter(|(first, _)| holders.iter().all(|(other, _)| other == first))?;
    let row = table.column(payload)?.values.iter().position(Option::is_some)?;
    let variant: Scalar = table.column(holder)?.values[row].clone()?;
    Some(Claim::OneOf(holder.clone(), vec![variant]))
}

/// Writes `self.capacity` for `old(self.capacity)`, wherever it is always unchanged.
pub fn without_needless_old(claim: &Claim, unchanged: &[&Claim]) -> Claim {
    let newer = |term: &Term| {
        let pair = unchanged.iter().map(|claim| claim.terms()).find(|pair| pair[1] == term);
        Some(pair.map_or(term, |pair| pair[0]).clone())
    };
    claim.map(&newer).filter(|_| !unchanged.contains(&claim)).unwrap_or_else(|| claim.clone())
}

/// Whether a claim says of one object just what a type's claim says of all.
pub fn restates(claim: &Claim, of_type: &Claim) -> bool {
    let (claim, general) = (claim.conclusion(), of_type.terms());
    let split = |term: &Term| {
        let field = general.iter().find(|field| !field.path.is_empty() && term.path.ends_with(&field.path))?;
        Some((term.start(term.path.len() - field.path.len()), (*field).clone()))
    };
    let objects: Vec<Option<Term>> = claim.terms().into_iter().map(|term| Some(split(term)?.0)).collect();
    let is_same = |claim: Claim| match &claim {
        Claim::Compare(y, relation, x) if *of_type == Claim::Compare(x.clone(), relation.mirrored(), y.clone()) => true,
        _ => claim == *of_type,
    };
    objects.iter().all(|object| *object == objects[0]) && claim.map(&|term| Some(split(term)?.1)).is_some_and(is_same)
}
