//! Invariants as text.

use super::model::{Function, Invariant, Report};
use super::progress::count;
use super::text::{printable, thousands};

const BOLD: anstyle::Style = anstyle::Style::new().bold();
const HANDFUL: usize = 6;

fn lines(invariants: &[Invariant], limit: usize) -> String {
    let line = |invariant: &Invariant| {
        format!("  {:<5}  {}  ({})\n", invariant.at, printable(&invariant.text), thousands(invariant.support))
    };
    invariants.iter().take(limit).map(line).collect()
}

pub fn function(function: &Function, limit: usize) -> String {
    let Function { name, file, line, calls, invariants, .. } = function;
    let (name, file) = (printable(name), printable(file));
    format!("{BOLD}{name}{BOLD:#}  {file}:{line}, {}\n{}\n", count(*calls as usize, "call"), lines(invariants, limit))
}

pub fn all(report: &Report, every_one: bool) -> String {
    let limit = if every_one { usize::MAX } else { HANDFUL };
    let (types, functions) =
        (report.types.as_deref().unwrap_or_default(), report.functions.as_deref().unwrap_or_default());
    let mut text: String = types
        .iter()
        .map(|of| format!("{BOLD}{}{BOLD:#}\n{}\n", printable(&of.name), lines(&of.invariants, limit)))
        .collect();
    text.extend(functions.iter().filter(|of| !of.invariants.is_empty()).map(|of| function(of, limit)));
    let sizes = || types.iter().map(|of| of.invariants.len()).chain(functions.iter().map(|of| of.invariants.len()));
    let (total, hidden) = (sizes().sum(), sizes().map(|size| size.saturating_sub(limit)).sum::<usize>());
    let traced = count(functions.iter().filter(|function| function.calls > 0).count(), "traced function");
    text += &match total {
        0 => format!("No invariant is justified in {traced}: that takes more calls, with more varied values.\n"),
        _ => format!("{} in {traced}; in brackets, the traced calls that each held on.\n", count(total, "invariant")),
    };
    if hidden > 0 {
        text += &format!("`--all` shows the other {hidden}.\n");
    }
    text
}
