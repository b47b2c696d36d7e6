//! Laws across calls, in words.

use super::document::Report;
use super::text::{BOLD, printable, thousands};
use invmine_calls::model::{Law, TriedLaw, last_name};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::collections::{BTreeMap, BTreeSet};

#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
pub struct LawRecord {
    pub text: String,
    pub functions: Vec<String>,
    pub support: u64,
    pub failures: u64,
    /// If it has any: the smallest failing assertion, and a whole file for `tests/` that holds it.
    pub broken_by: Option<String>,
    pub test: Option<String>,
}

fn name(title: &str) -> String {
    title.replace("::display", "::to_string")
}

/// The second of two methods of one type goes by its name alone.
fn beside(title: &str, first: &str) -> String {
    match (name(title).rsplit_once("::"), first.rsplit_once("::")) {
        (Some((owner, own)), Some((same, _))) if owner == same => own.to_owned(),
        _ => name(title),
    }
}

/// That it does not hold.
pub fn denied(law: &Law) -> String {
    match law {
        Law::Undoes([forth, back]) => format!("`{}` does not undo `{}`", name(back), beside(forth, back)),
        Law::Applies([diff, apply]) => {
            format!("`{apply}` does not give the value that `{}` was to reach", beside(diff, apply))
        }
        Law::Idempotent(it) => format!("`{it}` changes its own result"),
        Law::Symmetric(it) => format!("`{it}` gives another result if its arguments change places"),
        Law::Antisymmetric(it) => format!("`{it}` does not turn round when its arguments do"),
        Law::Transitive(it) => format!("`{it}` is not transitive"),
        Law::CloneEquals(it) => format!("`{it}` gives another value"),
        Law::Agree([one, other]) => format!("`{one}` disagrees with `{}`", beside(other, one)),
        Law::LikeStd(it, model) => format!("`{it}` does not do what that of `{}` does", last_name(model)),
        Law::InChunks([it, _]) => format!("`{it}` treats input in two chunks otherwise than the same input whole"),
        Law::TellsApart([it, look]) => format!("`{it}` holds for values that differ in `{}`", beside(look, it)),
        Law::InRange(it) => format!("`{it}` gives a number outside the range that it was given"),
        Law::IsNumber(it) => format!("`{it}` gives NaN"),
        Law::Resets([it, used]) => format!("`{it}` leaves behind a part of what `{}` did", beside(used, it)),
        Law::Repeatable(it) => format!("`{it}` takes `&self`, but a call of it changes a later result"),
        _ => format!("it is not true that {}", words(law)),
    }
}

fn words(law: &Law) -> String {
    match law {
        Law::Undoes([forth, back]) => format!("`{}` undoes `{}`", name(back), beside(forth, back)),
        Law::Idempotent(it) => format!("`{it}` leaves its own result as it is"),
        Law::Symmetric(it) => format!("`{it}` is symmetric"),
        Law::Reflexive(it) => format!("`{it}` has one result for all equal arguments"),
        Law::CloneEquals(it) => format!("`{it}` gives an equal value"),
        Law::CloneLooksAlike([it, look]) => format!("`{it}` keeps what `{}` gives", beside(look, it)),
        Law::Agree([one, other]) => format!("`{one}` agrees with `{}`", beside(other, one)),
        Law::Leaves([it, question], answer) => format!("`{it}` leaves `{}` {answer}", beside(question, it)),
        Law::SomeIf([it, question], answer) => {
            format!("`{it}` gives `Some` just if `{}` was {answer}", beside(question, it))
        }
        Law::Always(it, answer) => format!("`{it}` is always {answer}"),
        Law::Transitive(it) => format!("`{it}` is transitive"),
        Law::Applies([diff, apply]) => format!("`{apply}` gives the value that `{}` was to reach", beside(diff, apply)),
        Law::LikeStd(it, model) => format!("`{it}` does what that of `{}` does", last_name(model)),
        Law::InChunks([it, look]) => {
            format!("`{it}` takes input in chunks as it does whole, by `{}`", beside(look, it))
        }
        Law::TellsApart([it, look]) => format!("`{it}` tells values apart if `{}` does", beside(look, it)),
        Law::InRange(it) => format!("`{it}` stays in the range that it is given"),
        Law::IsNumber(it) => format!("`{it}` never gives NaN"),
        Law::Resets([it, used]) => format!("`{it}` leaves no trace of `{}`", beside(used, it)),
        Law::Repeatable(it) => format!("`{it}` changes no later result"),
        Law::Antisymmetric(it) => format!("`{it}` turns round when its arguments do"),
    }
}

impl LawRecord {
    pub fn new(TriedLaw { law, support, failures, examples, test, .. }: &TriedLaw) -> Self {
        let broken_by = examples.first().filter(|_| *failures > 0).map(|it| it.on_one_line());
        let test = broken_by.as_ref().map(|_| test.clone());
        Self {
            text: words(law),
            functions: law.functions().into(),
            support: *support,
            failures: *failures,
            broken_by,
            test,
        }
    }
}

/// Those that hold nearly always, one for each function.
pub fn likely_bugs(report: &Report) -> String {
    let (mut text, mut seen) = (String::new(), BTreeSet::new());
    for LawRecord { text: law, functions, support, broken_by, .. } in report.laws.iter().flatten() {
        if let Some(code) = broken_by.as_ref().filter(|_| seen.insert(functions.first())) {
            let (law, calls, code) = (printable(law), thousands(*support), printable(code));
            text +=
                &format!("{BOLD}likely bug{BOLD:#}: {law} on {calls} generated calls, but this fails:\n  {code}\n\n");
        }
    }
    text
}

/// Functions that obey one law share a line, with the support of the least tried.
pub fn all(report: &Report) -> String {
    let mut groups = BTreeMap::<&str, (Vec<&str>, u64)>::new();
    for law in report.laws.iter().flatten().filter(|law| law.failures == 0) {
        let (subject, predicate) = law.text.split_once(' ').unwrap_or_default();
        let (subjects, support) = groups.entry(predicate).or_insert((Vec::new(), u64::MAX));
        subjects.push(subject);
        *support = law.support.min(*support);
    }
    let mut text = if groups.is_empty() { String::new() } else { format!("{BOLD}Laws{BOLD:#}\n") };
    for (predicate, (subjects, support)) in &groups {
        let each = if subjects.len() > 1 { "each of " } else { "" };
        text += &printable(&format!("  {each}{} {predicate}  ({})\n", subjects.join(", "), thousands(*support)));
    }
    text + if groups.is_empty() { "" } else { "\n" } + &likely_bugs(report)
}
