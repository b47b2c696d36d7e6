//! Tells what the code guarantees from what only reflects the tests' inputs.
//!
//! An exact relation over varied values does not hold by luck. A constant, an order or a bound
//! can, so each must also show that something in the code brings it about.

use super::claim::{Claim, Expr, Operator, Relation};
use super::scalar::{Kind, Scalar};
use super::table::{Column, Table};
use super::term::{Step, Term};
use std::collections::BTreeSet;

/// So many different calls make it plain that a short list of results is not the inputs' own.
const MANY_CALLS: usize = 25;
/// How often values must reach a limit, to show that it is one.
const CONTACTS: usize = 3;
/// That `<` is not `<=` shows only if this many calls come within one.
const STRICT_CONTACTS: usize = 10;

pub struct Judge<'a> {
    pub table: &'a Table,
    /// Whether the function has a branch that no test enters.
    pub is_partly_run: bool,
}

impl Judge<'_> {
    pub fn is_guaranteed(&self, claim: &Claim) -> bool {
        let truth = self.table.truth(claim);
        let rows: Vec<usize> = (0..truth.len()).filter(|&row| truth[row].is_some()).collect();
        let premise = if let Claim::Implies(premise, _) = claim { Some(&**premise) } else { None };
        let is_plain = |term: &Term| self.table.column(term).is_some_and(|column| !column.kind.is_collection());
        match claim.conclusion() {
            Claim::Panics => true,
            // A branch that no test enters may change anything that the others leave alone.
            conclusion if conclusion.is_unchanged() => {
                let term = conclusion.terms()[0];
                let is_scalar = is_plain(term) && term.path.last() != Some(&Step::Len);
                !self.is_partly_run || (is_scalar && rows.len() >= MANY_CALLS)
            }
            conclusion @ Claim::Equation(Expr::Apply(_, Operator::Remainder, divisor), _) => {
                !self.is_partly_run && !self.inherits_remainder(conclusion.terms()[0], divisor, &rows)
            }
            Claim::Has(..) => !self.is_partly_run,
            Claim::Equation(..) | Claim::Compare(_, Relation::Equal | Relation::NotEqual, _) => {
                !self.is_partly_run || premise.is_some() || rows.len() >= MANY_CALLS
            }
            conclusion @ Claim::OneOf(term, values) => match premise {
                // A few lengths are those that the inputs led to.
                _ if values.len() > 1 => {
                    !self.is_partly_run
                        && term.fields().is_empty()
                        && term.path.last() != Some(&Step::Len)
                        && rows.len() >= MANY_CALLS
                }
                _ if self.passes_on_a_field(term) => false,
                Some(premise) => self.is_case(premise, conclusion),
                // Few functions are meant to give one result only; many are meant to set a field.
                None => {
                    !self.is_partly_run && !term.path.iter().all(|step| matches!(step, Step::Unwrap | Step::UnwrapErr))
                }
            },
            _ if self.is_partly_run => false,
            Claim::Compare(y, relation, x) => y.is_quantified() || self.is_tight(y, *relation, x, &rows),
            Claim::Bound(term, Relation::AtLeast, bound) if bound.is_special() => self.inputs_go_below(term, bound),
            _ => true,
        }
    }

    /// Whether it is a part of a result that is one of an input's fields. Such a function sets nothing in it.
    fn passes_on_a_field(&self, term: &Term) -> bool {
        let (parts, inputs) = (self.table.columns.iter(), self.table.columns.iter().filter(|it| !it.term.is_output));
        let is_field = |part: &&Column| {
            part.term.root == term.root
                && part.term.path.len() == 1
                && part.values.iter().any(|it| *it != part.values[0])
        };
        let is_source = |input: &Column, part: &Column| {
            input.term.fields().len() == 2 && input.term.path.ends_with(&part.term.path) && input.values == part.values
        };
        term.root.name == "result"
            && parts.filter(is_field).any(|part| inputs.clone().any(|input| is_source(input, part)))
    }

    /// Whether a premise is one that code would branch on: a single value, or just where the
    /// conclusion holds.
    fn is_case(&self, premise: &Claim, conclusion: &Claim) -> bool {
        let is_exact =
            || self.table.truth(premise).iter().zip(self.table.truth(conclusion)).all(|(a, b)| *a == b.or(Some(false)));
        is_exact()
            || (!self.is_partly_run && matches!(premise, Claim::OneOf(..) | Claim::Compare(_, Relation::Equal, _)))
    }

    /// Whether the two come as close as the relation allows, again and again.
    fn is_tight(&self, y: &Term, relation: Relation, x: &Term, rows: &[usize]) -> bool {
        let (Some(y), Some(x)) = (self.table.column(y), self.table.column(x)) else { return false };
        let is_strict = matches!(relation, Relation::Less | Relation::Greater);
        let touches = |&&row: &&usize| match (&y.values[row], &x.values[row]) {
            (Some(Scalar::Int(y)), Some(Scalar::Int(x))) => y.abs_diff(*x) == u128::from(is_strict),
            (y, x) => !is_strict && y == x,
        };
        let needed = if is_strict { STRICT_CONTACTS } else { CONTACTS };
        let larger = if relation == Relation::Less { x } else { y };
        // Nothing unsigned is less than 0, so `<` says that no test made the larger one 0.
        let dodges_zero = is_strict
            && self.table.columns.iter().any(|column| column.term.is_output)
            && matches!(larger.kind, Kind::Int(kind) if !kind.is_signed())
            && !larger.term.is_output
            && !larger.values.contains(&Some(Scalar::Int(0)));
        let contacts: Vec<usize> = rows.iter().filter(touches).copied().collect();
        // `a * b >= b` touches only where `a` is 1, and fails one step further on.
        let is_at_edge_of_tests = |input: &Column| {
            let (least, most) = (ints(input, rows).min(), ints(input, rows).max());
            least > Some(0) && least < most && ints(input, &contacts).max() == least
        };
        contacts.len() >= needed && !dodges_zero && !self.arguments(y).any(is_at_edge_of_tests)
    }

    /// Whether the tests gave an argument several values, all with one remainder.
    fn inherits_remainder(&self, term: &Term, divisor: &Expr, rows: &[usize]) -> bool {
        let (Some(own), Expr::Number(Scalar::Int(divisor))) = (self.table.column(term), divisor) else { return false };
        self.arguments(own).any(|input| {
            let values = BTreeSet::from_iter(ints(input, rows));
            values.len() > 1 && BTreeSet::from_iter(values.iter().map(|it| it.checked_rem_euclid(*divisor))).len() == 1
        })
    }

    /// The function's own parameters that have to do with a value.
    fn arguments(&self, value: &Column) -> impl Iterator<Item = &Column> {
        let is_argument = |column: &&Column| !column.term.is_output && column.term.path.is_empty();
        self.table.columns.iter().filter(is_argument).filter(move |argument| argument.is_related_to(value))
    }

    /// Whether each input that could push a term below its bound was tried below it.
    fn inputs_go_below(&self, term: &Term, bound: &Scalar) -> bool {
        let Some(own) = self.table.column(term) else { return false };
        let could_push = |input: &&Column| {
            let is_unsigned = matches!(input.kind, Kind::Int(kind) if !kind.is_signed());
            !input.term.is_output
                && !input.term.is_derived()
                && input.kind.is_number()
                && input.is_related_to(own)
                && !(is_unsigned && bound.number() <= Some(0.0))
        };
        let goes_below = |input: &Column| {
            input.values.iter().flatten().any(|value| value.number().is_some_and(|it| Some(it) < bound.number()))
        };
        self.table.columns.iter().filter(could_push).all(|input| input.term.is_quantified() || goes_below(input))
    }
}

fn ints(column: &Column, rows: &[usize]) -> impl Iterator<Item = i128> {
    rows.iter().filter_map(|&row| column.values[row].as_ref()?.int())
}

/// Whether a claim about a function's exit may be no more than an echo of this one about its inputs:
/// a field gets the one value that an argument always had, or an input that was always at least the field.
pub fn explains_away(of_inputs: &Claim, of_exit: &Claim) -> bool {
    let is_argument = |term: &Term| term.root.name != "self" && term.path.is_empty();
    match (of_inputs, of_exit) {
        (Claim::OneOf(input, given), Claim::OneOf(_, got)) => is_argument(input) && given == got,
        (Claim::Compare(a, relation, b), Claim::Compare(new, Relation::Equal, source))
            if *relation != Relation::NotEqual =>
        {
            [(a, b), (b, a)].iter().any(|(old, other)| old.is_old_of(new) && *other == source)
        }
        _ => false,
    }
}

/// Whether a bound on a field only repeats what callers pass in, as this claim about a result shows.
pub fn is_passed_in(of_type: &Claim, of_function: &Claim) -> bool {
    matches!((of_type, of_function), (Claim::Bound(field, ..), Claim::Compare(result, Relation::Equal, input))
        if result.root.name == "result" && result.path == field.path && input.path.is_empty())
}

#[cfg(test)]
mod tests {
    use crate::testing::{call, data, int, list, mine, size};
    use invmine_runtime::trace::Invocation;

    /// Whether a claim is guaranteed: if every branch ran, and if one did not.
    #[track_caller]
    fn standing(text: &str, calls: i64, make: impl Fn(i64) -> Invocation) -> [bool; 2] {
        [false, true].map(|is_partly_run| {
            let found = mine(&Vec::from_iter((0..calls).map(&make)), is_partly_run).invariants;
            let texts: Vec<String> = found.iter().map(|invariant| invariant.text()).collect();
            found[texts.iter().position(|it| it == text).unwrap_or_else(|| panic!("{texts:#?}"))].guaranteed
        })
    }

    fn unary(f: impl Fn(i64) -> i64) -> impl Fn(i64) -> Invocation {
        move |n| call("f", &[("x", int(n + 10))], &[("result", int(f(n + 10)))])
    }

    #[test]
    fn an_untried_branch_leaves_only_exact_relations_with_many_calls() {
        assert_eq!(standing("result == x + 1", 25, unary(|x| x + 1)), [true, true]);
        assert_eq!(standing("result == x + 1", 24, unary(|x| x + 1)), [true, false]);
        assert_eq!(standing("result % 4 == 1", 40, unary(|x| x * 7919 % 1000 * 4 + 1)), [true, false]);
        let number = |n| call("f", &[("&mut x", int(n + 10))], &[("&mut x", int(n + 10))]);
        assert_eq!([25, 24].map(|calls| standing("*x == old(*x)", calls, number)), [[true, true], [true, false]]);
        let items = |n: i64| list((0..n % 9).map(|item| item * n));
        let lists = |n| call("f", &[("&mut v", items(n))], &[("&mut v", items(n))]);
        assert_eq!(standing("*v == old(*v)", 60, lists), [true, false]);
    }

    #[test]
    fn a_constant_result_is_put_down_to_the_inputs_and_a_constant_field_is_not() {
        assert_eq!(standing("result == 42", 40, unary(|_| 42)), [false, false]);
        let made = |n| call("f", &[("x", int(n))], &[("result", data("T", "", &[("len", int(0))]))]);
        assert_eq!(standing("result.len == 0", 40, made), [true, false]);
        assert_eq!(standing("matches!(result, 0 | 1 | 2)", 90, unary(|x| x / 3 % 3)), [true, false]);
    }

    #[test]
    fn a_constant_that_a_getter_passes_on_is_not_guaranteed() {
        let inner = |n| data("Inner", "", &[("id", int(n)), ("mode", data("Mode", "", &[("level", int(3))]))]);
        let getter = |n| call("f", &[("&self", data("T", "", &[("inner", inner(n))]))], &[("result", inner(n))]);
        assert_eq!(standing("result.mode.level == 3", 40, getter), [false, false]);
        let maker = |n| call("f", &[("id", int(n))], &[("result", inner(n))]);
        assert_eq!(standing("result.mode.level == 3", 40, maker), [true, false]);
    }

    #[test]
    fn what_an_untried_input_explains_is_not_guaranteed() {
        let state = |value: i64| data("T", "", &[("most", int(value))]);
        let stores = |old: i64, given: i64| {
            call("f", &[("&mut self", state(old)), ("x", int(given))], &[("&mut self", state(given))])
        };
        assert_eq!(
            standing("self.most == x", 90, |n| stores(n, n + n * n % 7)),
            [false, false],
            "it may keep a maximum"
        );
        assert_eq!(standing("self.most == x", 90, |n| stores(n, n - 3 + n * n % 7)), [true, true]);
        assert_eq!(standing("self.most == 5", 90, |n| stores(n, 5)), [false, false], "every test passes 5");
    }

    #[test]
    fn what_a_product_owes_to_the_factors_that_were_tried_is_not_guaranteed() {
        let product = |n: i64| {
            let (a, b) = (n * 7 % 13 + 1, (n * n % 23 + 1) * 4);
            call("f", &[("a", int(a)), ("b", int(b))], &[("result", int(a * b))])
        };
        assert_eq!(standing("result >= b", 200, product), [false, false], "no test tried a == 0");
        assert_eq!(standing("result % 4 == 0", 200, product), [false, false], "b is always a multiple of 4");
        assert_eq!(standing("result % a == 0", 200, product), [true, false]);
    }

    #[test]
    fn an_order_is_guaranteed_only_if_the_values_come_up_against_it() {
        assert_eq!(standing("result <= x", 60, unary(|x| x - x * x % 11)), [true, false]);
        assert_eq!(standing("result < x", 90, unary(|x| x - 1 - x * x % 7)), [true, false]);
        assert_eq!(standing("result < x", 90, unary(|x| x - 2 - x * x % 7)), [false, false]);
        let below = |n: i64| (n as usize + 10, n as usize + 9 - (n * n % 7) as usize);
        let unsigned = |n| call("f", &[("x", size(below(n).0))], &[("result", size(below(n).1))]);
        assert_eq!(standing("result < x", 90, unsigned), [false, false], "no test tried 0");
    }
}
