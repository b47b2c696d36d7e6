//! The report as text, in the style of rustc's diagnostics.

use super::findings::{self, Finding};
use super::model::{Diagnosis, Mutant, Outcome, Report, Summary, Suspect};
use super::progress::count;
use super::text::{BOLD, printable, thousands};
use crate::mutate::Program;
use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use invmine_analysis::locate::Source;
use std::collections::BTreeSet;
use std::fmt::Write;

pub const SHORT_ID: usize = 8;

pub struct Terminal<'a> {
    pub program: &'a Program,
    pub renderer: Renderer,
}

impl<'a> Terminal<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, renderer: Renderer::styled() }
    }

    fn snippet(
        &self,
        file: &str,
        start: (usize, usize),
        end: (usize, usize),
        label: String,
    ) -> Option<Snippet<'a, Annotation<'a>>> {
        let source = self.program.source_named(file)?;
        let lines = source.lines(start.0, end.0);
        let span = source.offset(start.0, start.1) - lines.start..source.offset(end.0, end.1) - lines.start;
        Some(
            Snippet::source(&source.text[lines])
                .line_start(start.0)
                .path(&source.name)
                .annotation(AnnotationKind::Primary.span(span).label(label)),
        )
    }

    fn lines(&self, file: &str, [first, last]: [usize; 2], label: String) -> Option<Snippet<'a, Annotation<'a>>> {
        let source = self.program.source_named(file)?;
        let indent = source.text[source.lines(first, first)].chars().take_while(|c| c.is_whitespace()).count();
        self.snippet(file, (first, indent + 1), (last, usize::MAX), label)
    }

    pub fn error_at(&self, file: &str, line: usize, title: &str, notes: &[String]) -> String {
        let group = Group::with_title(Level::ERROR.primary_title(printable(title)));
        self.render(group.elements(self.lines(file, [line, line], String::new())), notes, None)
    }

    fn mutant_snippet(&self, mutant: &Mutant) -> Option<Snippet<'a, Annotation<'a>>> {
        self.snippet(
            &mutant.file,
            (mutant.line, mutant.column),
            (mutant.end_line, mutant.end_column),
            printable(&mutant.label),
        )
    }

    fn render(&self, group: Group, notes: &[String], help: Option<&String>) -> String {
        let notes = notes.iter().map(|note| Level::NOTE.message(printable(note)));
        self.renderer.render(&[group.elements(notes).elements(help.map(|help| Level::HELP.message(printable(help))))])
            + "\n\n"
    }

    pub fn finding(&self, finding: &Finding) -> String {
        let (lead, verdict) = (finding.lead, finding.verdict);
        let mut notes = verdict.notes.clone();
        let snippet = match &verdict.region {
            Some(region) => {
                let label = match region.lines {
                    _ if region.is_function => "never called".to_owned(),
                    [first, last] if first == last => format!("never leads to line {first}"),
                    [first, last] => format!("never leads to lines {first} to {last}"),
                };
                self.snippet(&lead.file, (region.line, region.column), (region.end_line, region.end_column), label)
            }
            None => {
                let mut lines: Vec<String> = finding.others.iter().map(|other| other.line.to_string()).collect();
                lines.dedup();
                let place = format!(
                    "line{} {}{}",
                    if lines.len() > 1 { "s" } else { "" },
                    lines[..lines.len().min(6)].join(", "),
                    if lines.len() > 6 { ", …" } else { "" }
                );
                notes.extend(
                    (!lines.is_empty())
                        .then(|| format!("likewise {}, on {place}", count(finding.others.len(), "more mutant"))),
                );
                self.mutant_snippet(lead)
            }
        };
        if snippet.is_none() {
            notes.insert(0, format!("{}:{}:{}: {}", lead.file, lead.line, lead.column, lead.edit()));
        }
        let title = Level::WARNING.primary_title(printable(&finding.title())).id(&lead.id[..SHORT_ID]);
        self.render(Group::with_title(title).elements(snippet), &notes, verdict.help.as_ref())
    }

    /// One mutant, whatever became of it.
    pub fn mutant(&self, mutant: &Mutant) -> String {
        let Some(verdict) = &mutant.verdict else {
            let title =
                Level::NOTE.primary_title(format!("a {} mutant, with no verdict yet", mutant.operator)).id(&mutant.id);
            return self.render(
                Group::with_title(title).elements(self.mutant_snippet(mutant)),
                &[],
                Some(&"`cargo invmine` runs it".into()),
            );
        };
        let lone = findings::group([mutant]).pop().filter(|_| verdict.region.is_none());
        let (level, title) = match (lone, &verdict.test) {
            (Some(finding), _) => (Level::WARNING, finding.title()),
            _ if verdict.outcome == Outcome::Unreached => (Level::WARNING, "no test runs this mutant".into()),
            (_, Some(test)) => (Level::NOTE, format!("test `{test}` catches this mutant")),
            _ => (Level::NOTE, format!("this mutant is {}", verdict.outcome.name())),
        };
        let title = level.primary_title(printable(&title)).id(&mutant.id);
        self.render(
            Group::with_title(title).elements(self.mutant_snippet(mutant)),
            &verdict.notes,
            verdict.help.as_ref(),
        )
    }

    /// For each cause, the best block of each of its likeliest functions.
    pub fn suspects(&self, suspects: &[Suspect], limit: usize) -> String {
        let (causes, mut text) = (suspects.iter().map(|suspect| suspect.cause).max().unwrap_or(0), String::new());
        for cause in 1..=causes {
            let own = suspects.iter().filter(|suspect| suspect.cause == cause);
            let tests: BTreeSet<&String> = own.clone().flat_map(|suspect| &suspect.failing_tests).collect();
            if causes > 1 {
                let _ = writeln!(
                    text,
                    "{BOLD}Cause {cause} of {causes}{BOLD:#}: {}\n",
                    printable(&some_of(tests.into_iter()))
                );
            }
            let mut seen = BTreeSet::new();
            let shown = own.filter(|suspect| seen.insert((&suspect.function, &suspect.file))).take(limit);
            text.extend(shown.zip(1..).map(|(suspect, rank)| self.suspect(suspect, rank)));
        }
        text
    }

    fn suspect(&self, suspect: &Suspect, rank: usize) -> String {
        let mut reach = format!("{} to explain", count(suspect.failing_tests.len(), "failure"));
        if suspect.evidence.contains_key(&Source::Spectrum) {
            reach = format!(
                "run by {}, and by {}",
                some_of(suspect.failing_tests.iter()),
                count(suspect.passing_tests, "passing test")
            );
        }
        let title = format!("`{}`, with a score of {:.2}", printable(&suspect.function), suspect.score);
        let title = Level::WARNING.with_name(Some(format!("suspect {rank}"))).primary_title(title);
        let help = suspect.fix.as_ref().map(|fix| {
            format!(
                "a possible fix: with {} at {}:{}:{}, these tests pass and no other fails",
                fix.edit(),
                fix.file,
                fix.line,
                fix.column
            )
        });
        self.render(
            Group::with_title(title).elements(self.lines(&suspect.file, suspect.lines, printable(&reach))),
            &suspect.notes,
            help.as_ref(),
        )
    }

    pub fn run(&self, report: &Report, all: bool) -> String {
        let findings = findings::group(report.mutants().iter().filter(|mutant| all || !mutant.known));
        let shown = if all { findings.iter().collect() } else { findings::best_of_each_kind(&findings) };
        let mut text: String = shown.iter().map(|finding| self.finding(finding)).collect();
        text.extend(report.summary.iter().map(|summary| self::summary(report, summary)));
        let known = report.mutants().iter().filter(|mutant| mutant.known).count();
        if known > 0 && !all {
            let _ = writeln!(
                text,
                "\nNot shown: {} that invmine.lock knows; `--all` shows them.",
                count(known, "survivor")
            );
        }
        if shown.len() < findings.len() {
            let _ = writeln!(
                text,
                "\nShown: the first {} of {}. `cargo invmine show --all` prints the rest.",
                shown.len(),
                count(findings.len(), "finding")
            );
        }
        text
    }
}

/// Such as "`a`, `b` and 3 more".
fn some_of<'t>(names: impl ExactSizeIterator<Item = &'t String>) -> String {
    let more = names.len().saturating_sub(2);
    let listed = names.take(2).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{listed} and {more} more") } else { listed }
}

pub fn summary(report: &Report, summary: &Summary) -> String {
    let outcomes = summary.outcomes.iter().filter(|(_, count)| **count > 0);
    let outcomes: Vec<String> =
        outcomes.map(|(outcome, &count)| format!("{} {}", thousands(count as u64), outcome.name())).collect();
    let reasons = [
        (Diagnosis::BrokeInvariant, "broke an invariant"),
        (Diagnosis::ChangedValue, "changed a value"),
        (Diagnosis::SameResult, "gave the same result"),
        (Diagnosis::Unreached, "never ran"),
        (Diagnosis::Masked, "masked"),
    ];
    let with = |wanted| {
        report
            .mutants()
            .iter()
            .filter(|mutant| mutant.verdict.as_ref().is_some_and(|v| v.diagnosis == Some(wanted)))
            .count()
    };
    let reasons: Vec<String> = reasons
        .iter()
        .filter(|(kind, _)| with(*kind) > 0)
        .map(|(kind, text)| format!("{} {text}", thousands(with(*kind) as u64)))
        .collect();
    let mut traced = format!(
        "{} of the {} called by {}",
        summary.traced_functions,
        count(summary.called_functions, "function"),
        count(summary.tests, "test")
    );
    if summary.stepped_down > 0 {
        traced += &format!("; {} stepped down (`-v` says why)", count(summary.stepped_down, "probe"));
    }
    let judged = thousands(summary.judged() as u64);
    let rate = |rate: f64, count: usize, what: &str| {
        let text = format!("{BOLD}{rate:.1}%{BOLD:#} ({} of {judged} {what})", thousands(count as u64));
        if summary.judged() == 0 { String::new() } else { text }
    };
    let rows = [
        ("Traced", traced),
        ("Mutants", if outcomes.is_empty() { "none".into() } else { outcomes.join(", ") }),
        ("Missed", reasons.join(", ")),
        ("Kill rate", rate(summary.kill_rate, summary.killed(), "fail a test")),
        ("Detection rate", rate(summary.detection_rate, summary.detected(), "fail a test or break an invariant")),
    ];
    rows.iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("{BOLD}{name:>14}{BOLD:#}  {value}\n"))
        .collect()
}
