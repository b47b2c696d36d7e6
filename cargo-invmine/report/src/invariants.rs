//! Invariants as text.

use super::document::{FunctionRecord, InvariantRecord, Report, TypeRecord};
use super::text::{BOLD, count, printable, thousands};
use invmine_analysis::invariant::{Invariant, InvariantId, Model};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many of a function's guaranteed invariants are shown, and how many of its untried inputs.
pub(super) const SHOWN_GUARANTEED: usize = 6;
const SHOWN_UNTRIED: usize = 2;

/// What happens when each test is left out of the mining in turn.
#[derive(Serialize, Deserialize)]
pub struct Holdout {
    pub tests: usize,
    /// The tests that then break a guaranteed invariant, and what each breaks.
    pub breaking: BTreeMap<String, Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generated: Option<Challenge>,
}

/// What a longer search with another seed made of the guaranteed invariants.
#[derive(Serialize, Deserialize)]
pub struct Challenge {
    pub invariants: usize,
    /// Each with a call that breaks it.
    pub broken: BTreeMap<String, String>,
}

/// The guaranteed invariants, then those that reflect the tests' inputs. What is left unchanged gets a line of its own.
fn shown(invariants: &[InvariantRecord], every_one: bool) -> impl Iterator<Item = &InvariantRecord> {
    [(false, SHOWN_GUARANTEED), (true, SHOWN_UNTRIED)].into_iter().flat_map(move |(of_inputs, limit)| {
        let of_kind =
            invariants.iter().filter(move |it| it.never_tried.is_some() == of_inputs && it.unchanged.is_none());
        of_kind.take(if every_one { usize::MAX } else { limit })
    })
}

fn lines(invariants: &[InvariantRecord], every_one: bool) -> String {
    let line = |invariant: &InvariantRecord| {
        let text = match &invariant.never_tried {
            Some(input) if invariant.at == "entry" => format!("never tried: {input}"),
            Some(outcome) => format!("never tried: an input that gives {outcome}"),
            None => format!("{:<5}  {}", invariant.at, invariant.text),
        };
        let call = invariant.broken_by.as_ref().map(|call| format!("      as in {}\n", printable(call)));
        format!("  {}  ({})\n{}", printable(&text), thousands(invariant.support), call.unwrap_or_default())
    };
    let (guaranteed, untried): (Vec<_>, Vec<_>) = shown(invariants, every_one).partition(|it| it.never_tried.is_none());
    let unchanged = unchanged(invariants);
    guaranteed.into_iter().chain(&unchanged).chain(untried).map(line).collect()
}

/// All that a call leaves alone, as one invariant.
fn unchanged(invariants: &[InvariantRecord]) -> Option<InvariantRecord> {
    let all = Vec::from_iter(invariants.iter().filter(|it| it.unchanged.is_some()));
    let terms = Vec::from_iter(all.iter().filter_map(|it| it.unchanged.as_deref())).join(", ");
    let weakest = all.iter().min_by_key(|it| it.support)?;
    Some(InvariantRecord { text: format!("leaves alone: {terms}"), ..(*weakest).clone() })
}

pub fn function(function: &FunctionRecord, every_one: bool) -> String {
    let FunctionRecord { name, file, line, calls, invariants, .. } = function;
    let place = if file.is_empty() { String::new() } else { format!("{}:{line}, ", printable(file)) };
    let (name, calls) = (printable(name), count(*calls as usize, "call"));
    format!("{BOLD}{name}{BOLD:#}  {place}{calls}\n{}\n", lines(invariants, every_one))
}

pub fn all(report: &Report, every_one: bool) -> String {
    let (types, functions, mut text) =
        (report.types.iter().flatten(), report.functions.iter().flatten(), String::new());
    for TypeRecord { name, invariants } in types.clone() {
        text += &format!("{BOLD}{}{BOLD:#}\n{}\n", printable(name), lines(invariants, every_one));
    }
    text.extend(functions.clone().filter(|of| !of.invariants.is_empty()).map(|of| function(of, every_one)));
    text += &super::laws::all(report);
    let lists = || types.clone().map(|of| &of.invariants).chain(functions.clone().map(|of| &of.invariants));
    let (total, untried) = (lists().flatten().count(), lists().flatten().filter(|it| it.never_tried.is_some()).count());
    let traced =
        count(functions.clone().filter(|it| it.calls > 0 || !it.invariants.is_empty()).count(), "traced function");
    let mut found = count(total - untried, "invariant");
    found.extend((untried > 0).then(|| format!(" and {} never tried", count(untried, "input"))));
    text += &match total {
        0 => format!("No invariant is justified in {traced}: that takes more calls, with more varied values.\n"),
        _ => format!("{found} in {traced}; in brackets, the traced calls behind each.\n"),
    };
    let hidden = lists().flatten().filter(|it| it.unchanged.is_none()).count()
        - lists().map(|list| shown(list, every_one).count()).sum::<usize>();
    text.extend((hidden > 0).then(|| format!("`--all` shows the other {hidden}.\n")));
    text + &report.holdout.as_ref().map(Holdout::text).unwrap_or_default()
}

fn describe(invariant: &Invariant) -> String {
    format!("{}: {}", invariant.point.name(), invariant.text())
}

impl Challenge {
    pub fn new(model: &Model, broken: BTreeMap<InvariantId, String>) -> Self {
        let invariants = model.invariants.iter().filter(|it| it.guaranteed && !it.refuted).count();
        let broken = broken.into_iter().map(|(id, call)| (describe(&model.invariants[id]), call)).collect();
        Self { invariants, broken }
    }

    fn text(&self) -> String {
        let (broken, all) = (self.broken.len(), count(self.invariants, "invariant"));
        let mut text = format!("Ten times the exploring, with another seed, breaks {broken} of {all}.\n");
        for (invariant, call) in &self.broken {
            text += &printable(&format!("  {invariant}\n      {call}\n"));
        }
        text
    }
}

impl Holdout {
    pub fn new(broken: Vec<(String, Vec<Invariant>)>) -> Self {
        let breaking = broken.iter().filter(|(_, broken)| !broken.is_empty());
        let breaking = breaking.map(|(test, broken)| (test.clone(), broken.iter().map(describe).collect())).collect();
        Self { tests: broken.len(), breaking, generated: None }
    }

    fn text(&self) -> String {
        let (breaking, tests) = (self.breaking.len(), count(self.tests, "test"));
        let share = breaking as f64 * 100.0 / self.tests.max(1) as f64;
        let mut text =
            format!("\nLeft out of the mining in turn, {breaking} of {tests} ({share:.1}%) break an invariant.\n");
        for (test, broken) in &self.breaking {
            text.extend(broken.iter().map(|invariant| printable(&format!("  `{test}` breaks {invariant}\n"))));
        }
        text + &self.generated.as_ref().map(Challenge::text).unwrap_or_default()
    }
}
