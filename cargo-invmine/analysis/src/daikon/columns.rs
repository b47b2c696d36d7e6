//! The terms of one of Daikon's program points: its variables, and those derived from them.

use super::trace::Variable;
use super::value::Cell;
use super::view::View;
use crate::invariant::Kind;
use crate::invariant::table::{Column, Declared};
use crate::invariant::term::Step;
use invmine_runtime::trace::IntKind;

/// Relations between terms are quadratic in this, so further `a[i]` are not derived.
const MAX_SUBSCRIPTS: usize = 400;

pub fn of(view: &View) -> Vec<Column> {
    let shown: Vec<usize> = (0..view.variables.len()).filter(|&index| !is_hidden(view, index)).collect();
    let plain = |&index: &usize| {
        let (variable, is_output) = view.variables[index];
        // Comparability is numbered for each point, so an entry's means nothing at its exit.
        let at_exit =
            view.find(&variable.name, true).filter(|_| !is_output).map_or(variable, |it| view.variables[it].0);
        (at_exit, Column { declared: Some(declared(at_exit)), ..Column::new(view.term(index), variable.kind.clone()) })
    };
    let plain: Vec<(&Variable, Column)> = shown.iter().map(plain).collect();
    let (mut items, mut sizes, mut subscripts) = (Vec::new(), Vec::new(), Vec::new());
    for (variable, list) in plain.iter().filter(|(_, column)| column.kind.is_collection()) {
        let item = |step| Column { term: list.term.then(step), kind: list.kind.item().clone(), ..list.clone() };
        items.push(item(Step::Each));
        // A field of each item, as in `a[].f`, has the size of `a[]`.
        if !variable.name.ends_with("[]") {
            continue;
        }
        let index = |step, least: i128| {
            let (comparability, limits) = (variable.comparability[1], least..=i128::MAX);
            let declared = Some(Declared { comparability, type_name: "int".into(), limits, ..declared(variable) });
            Column { declared, ..Column::new(list.term.then(step), Kind::Int(IntKind::I64)) }
        };
        let size = index(Step::Len, 0);
        let indices = plain.iter().filter(|(_, other)| other.kind.is_int() && other.is_related_to(&size));
        subscripts.extend(
            indices.flat_map(|(_, other)| [0, 1].map(|offset| item(Step::At(other.term.clone().into(), offset)))),
        );
        sizes.extend([size, index(Step::LastIndex, -1)]);
    }
    subscripts.truncate(MAX_SUBSCRIPTS);
    plain.into_iter().map(|(_, column)| column).chain(sizes).chain(items).chain(subscripts).collect()
}

fn declared(variable: &Variable) -> Declared {
    let type_name = match variable.declared_type.trim_end_matches("[]") {
        "byte" | "char" | "short" | "int" | "long" => "int",
        "java.lang.Object" | "Object" => "",
        other => other,
    };
    Declared {
        comparability: variable.comparability[0],
        type_name: type_name.into(),
        non_null: variable.non_null && !variable.kind.is_collection(),
        is_class_name: variable.is_class_name(),
        limits: variable.limits.clone(),
    }
}

/// A caller cannot see a parameter's final value, nor what is reached through one that was
/// assigned to.
fn is_hidden(view: &View, index: usize) -> bool {
    let (variable, is_output) = view.variables[index];
    let enclosing = |&index: &usize| view.find(view.variables[index].0.enclosing.as_ref()?, true);
    let mut lineage = std::iter::successors(Some(index), enclosing).take(view.variables.len()).enumerate();
    let Some((depth, parameter)) = lineage.find(|&(_, it)| is_output && view.variables[it].0.is_parameter) else {
        return false;
    };
    let original = view.find(&view.variables[parameter].0.name, false);
    let is_assigned = |original| {
        view.samples().any(|it| it.cell(parameter) != it.cell(original) && it.cell(original) != Cell::MISSING)
    };
    depth == 0 || (depth == 1 && variable.is_class_name()) || original.is_some_and(is_assigned)
}
