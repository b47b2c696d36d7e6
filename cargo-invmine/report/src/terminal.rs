//! The report as text, in the style of rustc's diagnostics.

use super::document::{FunctionRecord, Interval, Report, Summary};
use super::findings::{self, Finding};
use super::mutant::{Diagnosis, MutantRecord, describe};
use super::text::{BOLD, count, json_name, printable, thousands};
use super::unjudged;
use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use invmine_model::{Keys, Mutant, Outcome, Program};

/// A run shows so many findings, unless only a few more are left.
const SHOWN: usize = 10;
const FEW_MORE: usize = 2;

pub struct Terminal<'a>(pub &'a Program);

/// `None` if the file is not at hand.
type Quoted<'a> = Option<Snippet<'a, Annotation<'a>>>;

impl<'a> Terminal<'a> {
    fn snippet(&self, file: &str, start: (usize, usize), end: (usize, usize), label: &str) -> Quoted<'a> {
        let source = self.0.source_named(file)?;
        let lines = source.lines(start.0, end.0);
        let span = source.offset(start.0, start.1) - lines.start..source.offset(end.0, end.1) - lines.start;
        let snippet = Snippet::source(&source.text[lines]).line_start(start.0).path(&source.name);
        Some(snippet.annotation(AnnotationKind::Primary.span(span).label(printable(label))))
    }

    pub(super) fn lines(&self, file: &str, [first, last]: [usize; 2], label: &str) -> Quoted<'a> {
        let source = self.0.source_named(file)?;
        let indent = source.text[source.lines(first, first)].chars().take_while(|c| c.is_whitespace()).count();
        self.snippet(file, (first, indent + 1), (last, usize::MAX), label)
    }

    fn mutant_snippet(&self, it: &MutantRecord) -> Quoted<'a> {
        self.snippet(&it.file, (it.line, it.column), (it.end_line, it.end_column), &it.label)
    }

    pub(super) fn render(&self, group: Group, notes: &[String], help: Option<&str>) -> String {
        let group = group.elements(notes.iter().map(|note| Level::NOTE.message(printable(note))));
        Renderer::styled().render(&[group.elements(help.map(|help| Level::HELP.message(printable(help))))]) + "\n\n"
    }

    pub fn finding(&self, finding: &Finding) -> String {
        let (lead, mut notes) = (finding.lead, finding.lead.all_notes());
        if let Some((file, line, _)) = lead.cause.as_ref().and_then(|it| it.place.as_ref())
            && (file, *line) != (&lead.file, lead.region.as_ref().map_or(lead.line, |region| region.line))
        {
            notes = vec![format!("the cause is at {file}:{line}")];
        }
        notes.extend(finding.extent());
        let snippet = if let Some(region) = &lead.region {
            let label = match region.lines {
                _ if region.is_function => "no test calls this".to_owned(),
                [first, last] if first == last => format!("never leads to line {first}"),
                [first, last] => format!("never leads to lines {first} to {last}"),
            };
            self.snippet(&lead.file, (region.line, region.column), (region.end_line, region.end_column), &label)
        } else {
            self.mutant_snippet(lead)
        };
        if snippet.is_none() {
            notes.insert(0, format!("{}: {}", lead.place(), lead.edit()));
        }
        let title = Level::WARNING.primary_title(printable(&finding.title())).id(finding.id().short());
        self.render(Group::with_title(title).elements(snippet), &notes, finding.help().as_deref())
    }

    /// One mutant, whatever became of it.
    pub fn mutant(&self, mutant: &MutantRecord) -> String {
        let (level, title) = match (mutant.outcome, findings::group([mutant]).pop(), &mutant.test) {
            (None, ..) => (Level::NOTE, format!("a {} mutant, with no verdict yet", mutant.operator)),
            _ if let Some(reason) = &mutant.harmless => (Level::NOTE, format!("harmless: {reason}")),
            _ if mutant.pending => (Level::NOTE, "this mutant is pending".into()),
            _ if mutant.unjudged.is_some() => (Level::WARNING, "this mutant was not judged".into()),
            (Some(Outcome::Unreached), ..) => (Level::WARNING, "no test runs this mutant".into()),
            (_, Some(finding), _) => (Level::WARNING, finding.title()),
            (.., Some(test)) => (Level::NOTE, format!("test `{test}` catches this mutant")),
            (Some(outcome), ..) => (Level::NOTE, format!("this mutant is {}", json_name(outcome))),
        };
        let title = level.primary_title(printable(&title)).id(&mutant.id.0);
        let help = mutant.outcome.map_or(Some("`cargo invmine` runs it".into()), |_| mutant.advice());
        self.render(
            Group::with_title(title).elements(self.mutant_snippet(mutant)),
            &mutant.all_notes(),
            help.as_deref(),
        )
    }

    /// All that is known of the functions of one name.
    pub fn functions(&self, functions: &[FunctionRecord], mutants: &[MutantRecord]) -> String {
        let mut text: String = functions.iter().map(|function| super::invariants::function(function, true)).collect();
        for finding in findings::group(mutants) {
            match finding.lead.region {
                Some(_) => text += &self.finding(&finding),
                None => text.extend(finding.mutants().map(|mutant| self.mutant(mutant))),
            }
        }
        text += &super::harmless::list(mutants);
        let caught = mutants.iter().filter(|mutant| mutant.is_caught()).count();
        text + &format!("Tests catch {caught} of its {}.\n", count(mutants.len(), "mutant"))
    }

    /// For `run ID`: what is left of the mutants of each id, and how many are caught.
    pub fn recheck(&self, named: &[(&String, Keys)], report: &Report) -> String {
        let mut text = String::from_iter(findings::group(report.mutants()).iter().map(|finding| self.finding(finding)));
        let is_unexplained = |it: &&MutantRecord| !it.is_caught() && (it.diagnosis.is_none() || it.harmless.is_some());
        text.extend(report.mutants().iter().filter(is_unexplained).map(|mutant| self.mutant(mutant)));
        for (id, keys) in named {
            let own = Vec::from_iter(report.mutants().iter().filter(|mutant| keys.contains(&mutant.id)));
            let caught = own.iter().filter(|mutant| mutant.is_caught()).count();
            text += &format!("{}: {caught} of {} caught", printable(id), own.len());
            text.extend(
                (own.len() < keys.len()).then(|| format!(", and {} gone from the code", keys.len() - own.len())),
            );
            text.push('\n');
        }
        text
    }

    pub fn list(&self) -> String {
        let mut mutants = Vec::from_iter(&self.0.mutants);
        mutants.sort_by_key(|mutant| (mutant.file, mutant.range.start));
        let line = |it: &Mutant| format!("{}  {}\n", it.key.short(), printable(&describe(self.0, it)));
        mutants.into_iter().map(line).collect()
    }

    pub fn run(&self, report: &Report, all: bool) -> String {
        let findings = findings::group(report.mutants().iter().filter(|mutant| all || !mutant.known));
        let shown = if all || findings.len() <= SHOWN + FEW_MORE { &findings } else { &findings[..SHOWN] };
        let mut text = self.panics(report) + &super::laws::likely_bugs(report);
        text.extend(shown.iter().map(|finding| self.finding(finding)));
        text.extend(all.then(|| super::harmless::list(report.mutants())));
        text.extend(report.summary.iter().map(|summary| self::summary(report, summary)));
        text.extend(
            super::explored::uncalled(report)
                .iter()
                .map(|line| format!("{BOLD}{:>14}{BOLD:#}  {}\n", "Cannot call", printable(line))),
        );
        let known = report.mutants().iter().filter(|mutant| mutant.known && !mutant.pending).count();
        if known > 0 && !all {
            text +=
                &format!("\nNot shown: {} that invmine.lock knows; `--all` shows them.\n", count(known, "survivor"));
        }
        if shown.len() < findings.len() {
            let (shown, all) = (shown.len(), count(findings.len(), "finding"));
            text += &format!("\nShown: the first {shown} of {all}. `cargo invmine show --all` prints the rest.\n");
        }
        text
    }
}

/// Such as "3 killed, 1 hung".
fn tally(counts: impl IntoIterator<Item = (usize, impl std::fmt::Display)>) -> String {
    let some = counts.into_iter().filter(|(count, _)| *count > 0);
    Vec::from_iter(some.map(|(count, what)| format!("{} {what}", thousands(count as u64)))).join(", ")
}

pub fn summary(report: &Report, summary: &Summary) -> String {
    let counted = |outcome| {
        let unjudged = if outcome == Outcome::Skipped { summary.unjudged + summary.pending } else { 0 };
        (summary.count(|it| it == outcome).saturating_sub(unjudged), json_name(outcome))
    };
    let undecided = [(summary.unjudged, "not judged".into()), (summary.pending, "pending".into())];
    let outcomes = tally(Outcome::ALL.map(counted).into_iter().chain(undecided));
    let with = |diagnosis| report.mutants().iter().filter(|mutant| mutant.diagnosis == Some(diagnosis)).count();
    let reasons = tally([
        (with(Diagnosis::BrokeInvariant), "broke an invariant"),
        (with(Diagnosis::ChangedValue), "changed a value"),
        (with(Diagnosis::SameResult), "gave the same result"),
        (with(Diagnosis::Unreached), "never ran"),
        (with(Diagnosis::Masked), "had no visible effect"),
    ]);
    let (called, tests) = (count(summary.called_functions, "function"), count(summary.tests, "test"));
    let mut traced = format!("{} of the {called} called by {tests}", summary.traced_functions);
    if summary.stepped_down > 0 {
        traced += &format!("; {} only in part (`-v` says why)", summary.stepped_down);
    }
    let harmless = report.mutants().iter().filter(|mutant| mutant.harmless.is_some()).count();
    let judged = thousands(summary.judged() as u64);
    let rate = |rate: f64, estimate: Option<Interval>, count: usize, what: &str| match estimate {
        Some(Interval { low, high }) => format!("{BOLD}{low:.1}% to {high:.1}%{BOLD:#} {what}, with 95% confidence"),
        None if summary.judged() == 0 => String::new(),
        None => format!("{BOLD}{rate:.1}%{BOLD:#} ({} of {judged} {what})", thousands(count as u64)),
    };
    let lines = count(summary.out_of_reach.iter().map(|it| it.lines[1].saturating_sub(it.lines[0]) + 1).sum(), "line");
    let unread = format!("{lines} in {}, not mutated (`-v` says where)", count(summary.out_of_reach.len(), "macro"));
    let rows = [
        ("Traced", if summary.traced_functions == 0 && summary.pending > 0 { String::new() } else { traced }),
        ("Mutants", if outcomes.is_empty() { "none".into() } else { outcomes }),
        ("Missed", reasons),
        ("Not judged", printable(&unjudged::reasons(report).join("\n"))),
        ("Pending", unjudged::pending(summary)),
        ("Not built", printable(&unjudged::left_out(report).join("\n"))),
        ("Skipped", printable(&unjudged::skipped(report).join("\n"))),
        ("No mutant", printable(&unjudged::unmutated(summary))),
        ("Harmless", tally([(harmless, "of those, not among the findings (`--all` lists them)")])),
        ("Out of reach", if summary.out_of_reach.is_empty() { String::new() } else { unread }),
        ("Kill rate", rate(summary.kill_rate, summary.estimate, summary.killed(), "fail a test")),
        (
            "Detection rate",
            rate(
                summary.detection_rate,
                summary.detection_estimate,
                summary.detected(),
                "fail a test or break an invariant",
            ),
        ),
    ];
    table(&rows)
}

/// Without the rows that are empty.
pub(super) fn table(rows: &[(&str, String)]) -> String {
    let filled = rows.iter().filter(|(_, value)| !value.is_empty());
    let indented = |value: &str| value.replace('\n', &format!("\n{:16}", ""));
    filled.map(|(name, value)| format!("{BOLD}{name:>14}{BOLD:#}  {}\n", indented(value))).collect()
}
