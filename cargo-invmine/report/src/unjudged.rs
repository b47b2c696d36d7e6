//! Words why mutants were not judged or not built, and sums those up.

use super::document::{Report, Summary};
use super::mutant::MutantRecord;
use super::text::count;
use invmine_model::{Outcome, Refusal};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The report has the rest.
const LISTED: usize = 5;

/// Such as "reach the server at 127.0.0.1:5432".
pub fn action(refusal: &Refusal) -> String {
    match refusal {
        Refusal::File(path) if path.is_dir() => format!("write in {}", path.display()),
        Refusal::File(path) => format!("change {}", path.display()),
        Refusal::Server(address) => format!("reach the server at {address}"),
        Refusal::Sockets => "use sockets, which the sandbox cannot confine on this system".into(),
        Refusal::Process => "signal a process that it did not start".into(),
        Refusal::SystemCall => "make a system call that the sandbox cannot check".into(),
        Refusal::Unseen => "reach a server, a file or a process outside the sandbox".into(),
    }
}

pub fn remedy(refusal: &Refusal) -> String {
    match refusal {
        Refusal::File(path) => {
            let path = path.to_string_lossy();
            format!("`--allow-write {}` lets mutants do that", shlex::try_quote(&path).unwrap_or(path.clone()))
        }
        Refusal::Server(_) | Refusal::Sockets => "`--allow-network` lets mutants do that".into(),
        Refusal::Process | Refusal::SystemCall => "only `--no-sandbox` lets mutants do that".into(),
        Refusal::Unseen => "`--allow-network` or `--allow-write` may let mutants do that".into(),
    }
}

/// Such as "needs the feature `tls`, which is off".
pub fn needing(features: &[String]) -> String {
    match features {
        [only] => format!("needs the feature `{only}`, which is off"),
        _ => format!("needs the features `{}`, which are off", features.join("`, `")),
    }
}

pub fn turning_on(features: &[String]) -> String {
    format!("pass `--features {}`", features.join(","))
}

/// What `cfg` leaves out: a line for each set of features, and one for the files of the rest.
pub fn left_out(report: &Report) -> Vec<String> {
    let mut by_features = BTreeMap::<_, Vec<_>>::new();
    for mutant in report.mutants().iter().filter(|mutant| mutant.is_left_out) {
        by_features.entry(&mutant.features).or_default().push(&*mutant.file);
    }
    let line = |(features, mut files): (&Vec<String>, Vec<&str>)| {
        let mutants = count(files.len(), "mutant");
        files.dedup();
        let more = if files.len() > LISTED { ", …" } else { "" };
        match &features[..] {
            [] => format!(
                "{mutants} that `cfg` leaves out here, in {}{more}",
                files[..files.len().min(LISTED)].join(", ")
            ),
            _ => format!("{mutants} in code that {}", needing(features)),
        }
    };
    by_features.into_iter().map(line).take(LISTED).collect()
}

/// Those that the project itself asks to skip: a line for each reason.
pub fn skipped(report: &Report) -> Vec<String> {
    let is_asked =
        |it: &&MutantRecord| it.outcome == Some(Outcome::Skipped) && !it.is_left_out && it.unjudged.is_none();
    let mut by_reason = BTreeMap::<&str, usize>::new();
    for note in report.mutants().iter().filter(is_asked).filter_map(|mutant| mutant.notes.first()) {
        *by_reason.entry(note).or_default() += 1;
    }
    by_reason
        .into_iter()
        .take(LISTED)
        .map(|(reason, mutants)| format!("{}: {reason}", count(mutants, "mutant")))
        .collect()
}

pub fn unmutated(summary: &Summary) -> String {
    let all = &summary.unmutated;
    let names = all[..all.len().min(LISTED)].join("`, `");
    match all.len() {
        0 => String::new(),
        more => format!(
            "no test calls `{names}`{}, and the rates do not show that",
            if more > LISTED { " or some more" } else { "" }
        ),
    }
}

pub fn pending(summary: &Summary) -> String {
    match summary.pending {
        0 => String::new(),
        pending => format!("{}; run again to go on from here", count(pending, "mutant")),
    }
}

/// A line for each, the commonest first.
pub fn reasons(report: &Report) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for mutant in report.mutants() {
        if let Some(reason) = &mutant.unjudged {
            by_reason.entry(reason).or_default().push(mutant);
        }
    }
    let mut groups = Vec::from_iter(by_reason);
    groups.sort_by_key(|(_, mutants)| Reverse(mutants.len()));
    let mut lines = Vec::new();
    for (reason, mutants) in groups.iter().take(LISTED) {
        let example = mutants[0];
        let test = example.test.as_ref().map(|test| format!(" in test `{test}`")).unwrap_or_default();
        let (number, remedy) = (count(mutants.len(), "mutant"), example.help.as_deref().unwrap_or_default());
        lines.push(format!("{number}, such as {}{test}: {reason}; {remedy}", example.id.short()));
    }
    let rest: usize = groups.iter().skip(LISTED).map(|(_, mutants)| mutants.len()).sum();
    if rest > 0 {
        lines.push(format!("{} for other reasons, which the report gives", count(rest, "more mutant")));
    }
    lines
}
