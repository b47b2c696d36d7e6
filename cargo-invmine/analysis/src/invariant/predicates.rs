//! The simple tests on a call's values that may serve as premises.

use super::claim::{Claim, Relation};
use super::samples::Samples;
use super::scalar::{Kind, Scalar};
use super::table::{Column, Table};

#[derive(Clone)]
pub struct Predicate {
    pub claim: Claim,
    pub truth: Vec<bool>,
}

impl Predicate {
    pub fn new(table: &Table, claim: Claim) -> Self {
        Self { truth: table.truth(&claim).into_iter().map(|holds| holds == Some(true)).collect(), claim }
    }

    pub fn rows(&self) -> Vec<usize> {
        (0..self.truth.len()).filter(|&row| self.truth[row]).collect()
    }

    /// Whether it picks out a variant or a truth value.
    pub fn is_variant(&self) -> bool {
        matches!(&self.claim, Claim::OneOf(_, values) if values[0].int().is_none())
    }
}

/// Those that split the calls, simplest first. They speak of the inputs, or of the result's variant.
pub fn all(table: &Table) -> Vec<Predicate> {
    use Relation::*;
    let rows = table.all_rows();
    let is_usable = |column: &&Column| {
        let term = &column.term;
        let is_result = term.root.name == "result" && term.path.is_empty() && !column.kind.is_number();
        (is_result || !term.is_output)
            && !term.is_derived()
            && !term.is_quantified()
            && column.values.iter().all(Option::is_some)
    };
    let columns: Vec<&Column> = table.columns.iter().filter(is_usable).collect();
    let mut claims = Vec::new();
    for column in &columns {
        let term = || column.term.clone();
        match column.kind {
            Kind::Bool | Kind::Enum(_) => {
                let mut values = Samples::new(table, [column], &rows).distinct(super::conditional::MAX_VARIANTS);
                values.sort();
                claims.extend(values.into_iter().map(|[value]| Claim::OneOf(term(), vec![value.clone()])));
            }
            Kind::Int(_) | Kind::Float => {
                let zero = if column.kind.is_int() { Scalar::Int(0) } else { Scalar::float(0.0) };
                claims.extend(column.kind.is_int().then(|| Claim::OneOf(term(), vec![zero.clone()])));
                claims.extend(
                    [Greater, Less, AtLeast, AtMost, NotEqual].map(|to| Claim::Bound(term(), to, zero.clone())),
                );
            }
            _ => {}
        }
    }
    let numbers: Vec<&Column> = columns.into_iter().filter(|column| column.kind.is_number()).collect();
    for (index, y) in numbers.iter().enumerate() {
        for x in numbers[..index].iter().filter(|x| x.is_related_to(y)) {
            let relations = [Equal, Less, Greater, AtLeast, AtMost, NotEqual];
            claims.extend(relations.map(|relation| Claim::Compare(y.term.clone(), relation, x.term.clone())));
        }
    }
    let evaluated = claims.into_iter().map(|claim| Predicate::new(table, claim));
    evaluated.filter(|predicate| predicate.truth.contains(&false) && predicate.truth.contains(&true)).collect()
}

/// For each integer input: the bound that picks out just these rows, if there is one and the
/// calls show the values on both sides of it. A row that is `None` may lie on either side.
pub fn thresholds(table: &Table, members: impl Fn(usize) -> Option<bool>) -> Vec<Predicate> {
    let threshold = |column: &Column| {
        let range = |wanted: bool| {
            let values = column.values.iter().zip(0..).filter(|(_, row)| members(*row) == Some(wanted));
            values.map(|(value, _)| value.as_ref()?.int()).try_fold((i128::MAX, i128::MIN), |(least, most), value| {
                value.map(|value| (least.min(value), most.max(value)))
            })
        };
        let ((least, most), (others_least, others_most)) = (range(true)?, range(false)?);
        let above = (least.checked_sub(others_most) == Some(1)).then_some((Relation::AtLeast, least));
        let (relation, bound) =
            above.or((others_least.checked_sub(most) == Some(1)).then_some((Relation::Less, others_least)))?;
        Some(Predicate::new(table, Claim::Bound(column.term.clone(), relation, Scalar::Int(bound))))
    };
    let inputs = table.columns.iter().filter(|column| !column.term.is_output && !column.term.is_derived());
    inputs.filter_map(threshold).collect()
}
