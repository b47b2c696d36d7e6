//! Invariants as text.

use super::model::{Function, Holdout, Invariant, Report};
use super::progress::count;
use super::text::{BOLD, printable, thousands};

/// How many of a function's guaranteed invariants are shown, and how many of its untried inputs.
pub const HANDFUL: [usize; 2] = [6, 2];

/// The guaranteed invariants, then those that reflect the tests' inputs.
fn shown(invariants: &[Invariant], every_one: bool) -> impl Iterator<Item = &Invariant> {
    [false, true].into_iter().zip(HANDFUL).flat_map(move |(of_inputs, limit)| {
        let of_kind = invariants.iter().filter(move |invariant| invariant.never_tried.is_some() == of_inputs);
        of_kind.take(if every_one { usize::MAX } else { limit })
    })
}

fn lines(invariants: &[Invariant], every_one: bool) -> String {
    let line = |invariant: &Invariant| {
        let text = match &invariant.never_tried {
            Some(input) if invariant.at == "entry" => format!("never tried: {input}"),
            Some(outcome) => format!("never tried: an input that gives {outcome}"),
            None => format!("{:<5}  {}", invariant.at, invariant.text),
        };
        format!("  {}  ({})\n", printable(&text), thousands(invariant.support))
    };
    shown(invariants, every_one).map(line).collect()
}

pub fn function(function: &Function, every_one: bool) -> String {
    let Function { name, file, line, calls, invariants, .. } = function;
    let place = if file.is_empty() { String::new() } else { format!("{}:{line}, ", printable(file)) };
    format!(
        "{BOLD}{}{BOLD:#}  {place}{}\n{}\n",
        printable(name),
        count(*calls as usize, "call"),
        lines(invariants, every_one)
    )
}

pub fn all(report: &Report, every_one: bool) -> String {
    let (types, functions) =
        (report.types.as_deref().unwrap_or_default(), report.functions.as_deref().unwrap_or_default());
    let mut text: String = types
        .iter()
        .map(|of| format!("{BOLD}{}{BOLD:#}\n{}\n", printable(&of.name), lines(&of.invariants, every_one)))
        .collect();
    text.extend(functions.iter().filter(|of| !of.invariants.is_empty()).map(|of| function(of, every_one)));
    let lists = || types.iter().map(|of| &of.invariants).chain(functions.iter().map(|of| &of.invariants));
    let (total, untried) = (lists().flatten().count(), lists().flatten().filter(|it| it.never_tried.is_some()).count());
    let traced = count(functions.iter().filter(|function| function.calls > 0).count(), "traced function");
    let untried_inputs =
        if untried > 0 { format!(" and {} never tried", count(untried, "input")) } else { String::new() };
    text += &match total {
        0 => format!("No invariant is justified in {traced}: that takes more calls, with more varied values.\n"),
        _ => format!(
            "{}{untried_inputs} in {traced}; in brackets, the traced calls behind each.\n",
            count(total - untried, "invariant")
        ),
    };
    let hidden = total - lists().map(|list| shown(list, every_one).count()).sum::<usize>();
    text.extend((hidden > 0).then(|| format!("`--all` shows the other {hidden}.\n")));
    text + &report.holdout.as_ref().map(holdout).unwrap_or_default()
}

fn holdout(Holdout { tests, breaking }: &Holdout) -> String {
    let lines =
        breaking.iter().flat_map(|(test, broken)| broken.iter().map(move |it| format!("  `{test}` breaks {it}\n")));
    let share = breaking.len() as f64 * 100.0 / (*tests).max(1) as f64;
    format!(
        "\nLeft out of the mining in turn, {} of {} ({share:.1}%) break an invariant.\n{}",
        breaking.len(),
        count(*tests, "test"),
        printable(&lines.collect::<String>())
    )
}
