//! Finds the terms in a Rust function's captured values, and derives more from its lists.

use super::scalar::Kind;
use super::table::{Column, is_near};
use super::term::{Frame, Step, Term};
use invmine_runtime::trace::{Collection, IntKind, Parameter, Value};
use std::collections::HashMap;
use std::sync::Arc;

/// Pairs are quadratic in these, so deeply nested terms are dropped first.
const MAX_PLAIN: usize = 48;
const MAX_DERIVED: usize = 48;

/// The terms that name a captured value or its length. Inputs come before outputs.
pub fn plain(inputs: &[Parameter], outputs: &[Parameter], frames: &[Frame]) -> Vec<Column> {
    let roots = [(false, inputs), (true, outputs)].into_iter().flat_map(|(is_output, parameters)| {
        let root =
            move |(index, root): (_, &Parameter)| Term { is_output, index, root: Arc::new(root.clone()), path: vec![] };
        parameters.iter().enumerate().map(root)
    });
    let mut columns: Vec<Column> = roots.flat_map(|root| inside(root, frames)).collect();
    columns
        .sort_by_cached_key(|Column { term, .. }| (term.fields().len(), term.path.clone(), term.index, term.is_output));
    columns.truncate(MAX_PLAIN);
    columns.sort_by_cached_key(|Column { term, .. }| (term.is_output, term.index, term.path.len(), term.path.clone()));
    columns
}

/// As [`plain`], with the items of each list, and what can be worked out from them.
pub fn with_derived(inputs: &[Parameter], outputs: &[Parameter], frames: &[Frame]) -> Vec<Column> {
    let mut columns = plain(inputs, outputs, frames);
    let (mut derived, mut quantified) = (Vec::new(), Vec::new());
    for list in columns.iter().filter(|column| column.kind.is_collection()) {
        let (term, item) = (&list.term, list.kind.item());
        quantified.extend((!item.is_collection()).then(|| Column::new(term.then(Step::Each), item.clone())));
        if let Kind::Int(kind) = item {
            derived.extend(
                [Step::Min, Step::Max, Step::Sum(*kind)].map(|step| Column::new(term.then(step), item.clone())),
            );
        }
        let indices = columns.iter().filter(|index| {
            index.kind == Kind::Int(IntKind::Usize)
                && index.term.path.last() != Some(&Step::Len)
                && (term.is_output || !index.term.is_output)
                && is_near(term, &index.term)
        });
        let at = indices.flat_map(|index| [0, 1].map(|offset| Step::At(index.term.clone().into(), offset)));
        for step in [Step::First, Step::Last].into_iter().chain(at).filter(|_| matches!(list.kind, Kind::List(_))) {
            let item = term.then(step);
            let mut found = inside(item.clone(), frames);
            found.retain(|inner| {
                !inner.kind.is_collection()
                    && inner.term.path[item.path.len()..].iter().all(|step| *step == Step::Unwrap)
            });
            derived.extend(found);
        }
    }
    derived.sort_by_cached_key(|Column { term, .. }| (term.fields().len(), term.path.len()));
    derived.truncate(MAX_DERIVED);
    columns.extend(quantified.into_iter().chain(derived));
    columns.sort_by_key(|column| column.term.is_output);
    columns
}

/// The terms at and below `root`.
fn inside(mut root: Term, frames: &[Frame]) -> Vec<Column> {
    // A generic function's term may be of several kinds, and then has none.
    let mut kinds: HashMap<Term, Option<Kind>> = HashMap::new();
    for frame in frames {
        let Ok(value) = frame.find(&root) else { continue };
        walk(&mut root, value, &mut |term, kind| match kinds.get_mut(term) {
            None => drop(kinds.insert(term.clone(), Some(kind))),
            Some(known) => *known = known.take().and_then(|known| common(known, kind)),
        });
    }
    let mut columns: Vec<Column> =
        kinds.into_iter().filter_map(|(term, kind)| Some(Column::new(term, kind?))).collect();
    columns.sort_by(|a, b| a.term.cmp(&b.term));
    columns
}

fn common(known: Kind, found: Kind) -> Option<Kind> {
    match (known, found) {
        (Kind::List(None), kind @ Kind::List(_)) | (Kind::Set(None), kind @ Kind::Set(_)) => Some(kind),
        (kind @ Kind::List(_), Kind::List(_)) | (kind @ Kind::Set(_), Kind::Set(_)) => Some(kind),
        (kind @ Kind::Int(_), Kind::Int(_)) => Some(kind),
        (known, found) => (known == found).then_some(known),
    }
}

fn plain_kind(value: &Value) -> Option<Kind> {
    Some(match value {
        Value::Bool(_) => Kind::Bool,
        Value::Char(_) => Kind::Char,
        Value::Int(kind, _) => Kind::Int(*kind),
        Value::F32(_) | Value::F64(_) => Kind::Float,
        Value::Text { .. } => Kind::Text,
        _ => return None,
    })
}

/// Reports each term that can be read from `value`, which `term` names.
fn walk(term: &mut Term, value: &Value, found: &mut impl FnMut(&Term, Kind)) {
    let mut descend = |step, inner: &Value, found: &mut _| {
        term.path.push(step);
        walk(term, inner, found);
        term.path.pop();
    };
    let kind = match value {
        Value::Collection { kind: Collection::List | Collection::Array, items, .. } => {
            Kind::List(items.first().and_then(plain_kind).map(Box::new))
        }
        Value::Collection { items, .. } => Kind::Set(items.first().and_then(plain_kind).map(Box::new)),
        Value::Tuple(fields) => {
            let steps = (0..).map(|index: usize| Step::Field(index, index.to_string().into()));
            return steps.zip(fields).for_each(|(step, field)| descend(step, field, found));
        }
        Value::Data(shape, fields) if shape.variant.is_empty() => {
            let steps = shape.fields.iter().enumerate().map(|(index, name)| Step::Field(index, name.as_str().into()));
            return steps.zip(fields).for_each(|(step, field)| descend(step, field, found));
        }
        Value::Data(shape, fields) => {
            if let ("Option" | "Result", [payload]) = (shape.type_name.as_str(), &fields[..]) {
                descend(if shape.variant == "Err" { Step::UnwrapErr } else { Step::Unwrap }, payload, found);
            }
            Kind::Enum(shape.type_name.clone())
        }
        other => match plain_kind(other) {
            Some(kind) => kind,
            None => return,
        },
    };
    found(term, kind);
    if matches!(value, Value::Text { .. })
        || matches!(value, Value::Collection { kind, .. } if *kind != Collection::Array)
    {
        found(&term.then(Step::Len), Kind::Int(IntKind::Usize));
    }
}
