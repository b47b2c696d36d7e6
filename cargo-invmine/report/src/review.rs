//! What `review` and `check --against` print: the findings that matter most, and then what was and was not checked.

use super::differences::{Against, DifferenceRecord};
use super::terminal::{Terminal, table};
use super::text::{count, printable};
use super::{document::Report, findings, unjudged};

/// They fill about a screen.
pub const SHOWN: usize = 7;
/// Of each row of the summary.
const LINES: usize = 5;

pub fn text(terminal: &Terminal, report: &Report, all: bool) -> String {
    let (Some(check), Some(against)) = (&report.check, report.against()) else { return String::new() };
    let mut shown = Vec::from_iter(against.differences.iter().map(|it| it.text(terminal)));
    shown.extend(report.bugs.iter().flatten().map(|it| it.text(terminal)));
    shown.extend(check.violations.iter().map(|it| it.text(terminal)));
    shown.extend(findings::group(report.new_survivors()).iter().map(|it| terminal.finding(it)));
    let hidden = shown.split_off(if all { shown.len() } else { SHOWN.min(shown.len()) }).len();
    let more = if hidden > 0 {
        format!("\nNot shown: {}; `--all` shows them.\n", count(hidden, "more finding"))
    } else {
        String::new()
    };
    shown.concat() + &summary(report, against, all) + &more
}

pub fn summary(report: &Report, against: &Against, all: bool) -> String {
    let lines = |lines: Vec<String>| {
        let limit = if all { usize::MAX } else { LINES };
        let more = (lines.len() > limit).then(|| format!("and {} more", lines.len() - limit));
        printable(&Vec::from_iter(lines.into_iter().take(limit).chain(more)).join("\n"))
    };
    let intended = |DifferenceRecord { function, pinned_by, .. }: &DifferenceRecord| {
        format!("`{function}` differs, as test `{}` shows", pinned_by.as_deref().unwrap_or_default())
    };
    let unreached =
        against.unreached.iter().map(|it| format!("{}:{}, in `{}`", it.place.file, it.place.lines[0], it.function));
    let not_built = against.not_built.iter().map(|name| format!("`{name}`, which `cfg` leaves out here"));
    let differences = match against.differences.len() {
        0 if against.compared.is_empty() && against.uncompared.is_empty() && against.intended.is_empty() => {
            format!("none: no function that is built here was edited since `{}`", against.revision)
        }
        0 => format!("none found from `{}` that no test shows", against.revision),
        found => format!("{found} from `{}` that no test shows", against.revision),
    };
    table(&[
        ("Compared", lines(against.compared.iter().map(|it| it.line()).collect())),
        ("Intended", lines(against.intended.iter().map(intended).collect())),
        (
            "Not compared",
            lines(against.uncompared.iter().map(|it| format!("`{}`: {}", it.function, it.reason)).collect()),
        ),
        ("Not reached", lines(unreached.collect())),
        (
            "Not built",
            lines(
                not_built
                    .chain(unjudged::left_out(report).into_iter().filter(|_| against.not_built.is_empty()))
                    .collect(),
            ),
        ),
        ("Differences", printable(&differences)),
        ("New bugs", super::bugs::tally(report)),
        ("Mutants", mutants(report)),
        ("Not judged", lines(unjudged::reasons(report))),
        ("Pending", report.summary.as_ref().map(unjudged::pending).unwrap_or_default()),
        ("Invariants", invariants(report)),
    ])
}

fn mutants(report: &Report) -> String {
    let Some(summary) = &report.summary else { return String::new() };
    let (new, missed) = (report.new_survivors().count(), summary.judged() - summary.killed());
    match summary.judged() {
        0 => "none of the change was judged".into(),
        judged => format!(
            "the tests catch {} of {judged}; {}, and {} known or harmless",
            summary.killed(),
            count(new, "new survivor"),
            missed - new
        ),
    }
}

fn invariants(report: &Report) -> String {
    let Some(check) = report.check.as_ref().filter(|check| check.invariants > 0) else { return String::new() };
    let tests = count(check.judged_tests, "unchanged test");
    match check.violations.len() {
        0 => format!("{} of the lock held in {tests}", check.invariants),
        broken => {
            format!("{broken} of {} broke in {tests}; if that is meant, run `cargo invmine accept`", check.invariants)
        }
    }
}
