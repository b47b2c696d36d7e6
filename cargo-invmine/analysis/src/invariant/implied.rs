//! Drops the claims that follow from others, or from how their terms are derived.

use super::claim::{Claim, Relation};
use super::table::{Standard, Table};
use super::term::{Step, Term};

/// Whether the claim makes a constant of the string or list that `term` is worked out from.
pub fn fixes(claim: &Claim, term: &Term, table: &Table, rows: &[usize]) -> bool {
    let Claim::OneOf(whole, _) = claim else { return false };
    term.path.last() == Some(&Step::Len)
        && term.parent() == *whole
        && table.column(whole).is_some_and(|column| rows.iter().all(|&row| column.values[row].is_some()))
}

pub fn prune(claims: Vec<Claim>, table: &Table) -> Vec<Claim> {
    let orders: Vec<Order> = claims.iter().filter_map(Order::of).collect();
    let is_general = table.standard == Standard::General;
    let is_implied = |claim: &Claim| {
        let order = Order::of(claim);
        is_by_derivation(claim)
            || follows_from_every_item(claim, &claims)
            || is_member_by_position(claim, &claims)
            || order.as_ref().is_some_and(|order| order.is_weaker_than_a_twin(&orders))
            || is_unequal_by_order(claim, &orders)
            || (is_general && order.is_some_and(|order| order.is_transitive(&orders) || order.is_of_a_part(&claims)))
            || (is_general && follows_from_a_stronger_property(claim, &claims))
    };
    claims.iter().filter(|claim| !is_implied(claim)).cloned().collect()
}

/// The list that a term is an item of.
fn list_of(term: &Term) -> Option<Term> {
    matches!(term.path.last()?, Step::At(..) | Step::First | Step::Last | Step::Min | Step::Max).then(|| term.parent())
}

/// Such as `a.contains(&a[i])`, and `a.len() > a.len() - 1`.
fn is_by_derivation(claim: &Claim) -> bool {
    let terms = claim.terms();
    let is_last_index = |term: &Term| term.path.last() == Some(&Step::LastIndex);
    match (claim, &terms[..]) {
        (Claim::Has(..), [list, item]) => list_of(item).as_ref() == Some(list),
        (Claim::Equation(..), _) => terms.iter().any(|term| is_last_index(term)),
        (Claim::Compare(..), [y, x]) => measured(y).0 == measured(x).0,
        _ => false,
    }
}

/// Such as `a[i] >= 0`, where every item of `a` is.
fn follows_from_every_item(claim: &Claim, claims: &[Claim]) -> bool {
    claim.terms().len() == 1
        && claim.map(&|term| Some(list_of(term)?.then(Step::Each))).is_some_and(|general| claims.contains(&general))
}

/// Such as `a.contains(&x)` beside `x == a[i]`.
fn is_member_by_position(claim: &Claim, claims: &[Claim]) -> bool {
    let (Claim::Has(..), [list, member]) = (claim, &claim.terms()[..]) else { return false };
    let is_item = |term: &Term, other: &Term| term == *member && list_of(other).as_ref() == Some(list);
    claims.iter().any(|other| matches!(other, Claim::Compare(y, Relation::Equal, x) if is_item(y, x) || is_item(x, y)))
}

/// Such as `a.contains(b)` beside `a.starts_with(b)`. Stronger properties are found first.
fn follows_from_a_stronger_property(claim: &Claim, claims: &[Claim]) -> bool {
    let Claim::Has(property, terms) = claim else { return false };
    claims.iter().any(|other| match other {
        Claim::Has(stronger, same) => same == terms && property.implied_by.contains(stronger),
        // A list that is strictly sorted has no duplicates.
        Claim::Compare(each, Relation::Less | Relation::Greater, next) => {
            next.path.last() == Some(&Step::Next) && terms[..] == [each.parent()]
        }
        _ => false,
    })
}

/// A term as a length and what is taken off it, so that `len` and `len - 1` compare.
fn measured(term: &Term) -> (Term, i32) {
    match term.path.last() {
        Some(Step::LastIndex) => (term.parent().then(Step::Len), 1),
        _ => (term.clone(), 0),
    }
}

/// `low + gap <= high`.
struct Order {
    low: Term,
    high: Term,
    gap: i32,
    is_strict: bool,
}

impl Order {
    fn of(claim: &Claim) -> Option<Self> {
        let Claim::Compare(y, relation, x) = claim else { return None };
        let (low, high) = match relation {
            Relation::Less | Relation::AtMost => (y, x),
            Relation::Greater | Relation::AtLeast => (x, y),
            _ => return None,
        };
        let ((low, below), (high, above)) = (measured(low), measured(high));
        let is_strict = matches!(relation, Relation::Less | Relation::Greater);
        Some(Self { low, high, gap: i32::from(is_strict) + above - below, is_strict })
    }

    /// Of two that say the same, `i <= len - 1` is kept and `i < len` is dropped.
    fn is_weaker_than_a_twin(&self, orders: &[Self]) -> bool {
        let mut twins = orders.iter().filter(|twin| twin.low == self.low && twin.high == self.high);
        twins.any(|twin| (twin.gap, !twin.is_strict) > (self.gap, !self.is_strict))
    }

    /// Such as `b.len() <= a.len()` beside `a.ends_with(b)`.
    fn is_of_a_part(&self, claims: &[Claim]) -> bool {
        let is_part =
            |terms: &[Term]| terms.iter().map(|term| term.then(Step::Len)).eq([self.high.clone(), self.low.clone()]);
        self.gap == 0 && claims.iter().any(|claim| matches!(claim, Claim::Has(_, terms) if is_part(terms)))
    }

    /// Such as `a < c` beside `a < b` and `b <= c`.
    fn is_transitive(&self, orders: &[Self]) -> bool {
        orders.iter().filter(|first| first.low == self.low).any(|first| {
            let mut seconds = orders.iter().filter(|second| second.low == first.high && second.high == self.high);
            !first.high.is_quantified() && seconds.any(|second| first.gap + second.gap >= self.gap)
        })
    }
}

/// Such as `i != len` beside `i <= len - 1`.
fn is_unequal_by_order(claim: &Claim, orders: &[Order]) -> bool {
    let Claim::Compare(y, Relation::NotEqual, x) = claim else { return false };
    let ((y, off_y), (x, off_x)) = (measured(y), measured(x));
    orders.iter().any(|order| {
        (order.low == y && order.high == x && order.gap > off_x - off_y)
            || (order.low == x && order.high == y && order.gap > off_y - off_x)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::invariant::{Frame, Scope};
    use crate::testing::seeded;
    use proptest::prelude::*;

    fn parse(text: &str) -> Claim {
        Scope { inputs: &["a", "b", "&v", "&w"].map(Into::into), outputs: &[], at_exit: false }.parse(text).unwrap()
    }

    fn pruned_by(standard: Standard, claims: &[Claim]) -> Vec<Claim> {
        prune(claims.to_vec(), &Table::new(Vec::new(), &[] as &[(Frame, Vec<usize>)], standard))
    }

    #[test]
    fn of_two_claims_the_one_that_follows_is_dropped() {
        let pruned = |claims: &[Claim]| pruned_by(Standard::General, claims);
        for [stronger, weaker] in [
            ["v.iter().all(|a| *a >= 0)", "v[b] >= 0"],
            ["a == v[b]", "v.contains(&a)"],
            ["v[0] == a", "v.contains(&a)"],
            ["v.starts_with(&w[..])", "w.len() <= v.len()"],
            ["a < b", "a != b"],
            ["a > b", "a != b"],
        ] {
            assert_eq!(pruned(&[weaker, stronger].map(parse)), [parse(stronger)], "{weaker}");
        }
        for both in [
            ["w.iter().all(|a| *a >= 0)", "v[b] >= 0"],
            ["a == w[b]", "v.contains(&a)"],
            ["b == v[0]", "v.contains(&a)"],
            ["v.starts_with(&w[..])", "w.len() < v.len()"],
            ["a <= b", "a != b"],
            ["a >= b", "a != b"],
        ] {
            assert_eq!(pruned(&both.map(parse)).len(), 2, "{both:?}");
        }
        assert_eq!(pruned(&["a < v.len()", "a < b", "b <= v.len()"].map(parse)), ["a < b", "b <= v.len()"].map(parse));
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn no_order_is_dropped_that_the_rest_do_not_imply(
            seen in prop::collection::vec([0..5usize, 0..5, 1..5], 2..5),
            standard in prop::sample::select(&[Standard::Daikon, Standard::General][..]),
        ) {
            let [a, b, len] = ["a > 0", "b > 0", "v.len() > 0"].map(|text| parse(text).terms()[0].clone());
            let terms = [a, b, len.clone(), len.parent().then(Step::LastIndex)];
            let holds = |claim: &Claim, [a, b, len]: [usize; 3]| {
                let value = |term| [a, b, len, len - 1][terms.iter().position(|it| it == term).unwrap()];
                matches!(claim, Claim::Compare(y, relation, x) if relation.accepts(Some(value(y).cmp(&value(x)))))
            };
            let strongest = |(y, x): (&Term, &Term)| {
                let relations = [0, 2, 4, 3, 5, 1].map(|index| Claim::Compare(y.clone(), Relation::ALL[index], x.clone()));
                relations.into_iter().find(|claim| seen.iter().all(|&values| holds(claim, values)))
            };
            // Only Daikon derives `len - 1`.
            let count = if standard == Standard::Daikon { 4 } else { 3 };
            let pairs = (0..count).flat_map(|y| (0..y).map(move |x| (y, x))).map(|(y, x)| (&terms[y], &terms[x]));
            let claims: Vec<Claim> = pairs.filter_map(strongest).collect();
            let kept = pruned_by(standard, &claims);
            for values in (0..125).map(|n| [n % 5, n / 5 % 5, n / 25 + 1]) {
                let all = |claims: &[Claim]| claims.iter().all(|claim| holds(claim, values));
                prop_assert_eq!(all(&kept), all(&claims), "{:?}", values);
            }
        }
    }
}
