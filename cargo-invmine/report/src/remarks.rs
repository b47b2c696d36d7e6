//! What a report says of places in the source, for the formats that annotate code.

use super::findings::{self, Finding};
use super::{document::Report, text::json_name};
use invmine_model::MutantKey;

pub const LEFT_BASELINE: &str = "left-baseline";
pub const DIFFERS: &str = "differs";
pub const UNCOMPARED: &str = "not-compared";
pub const PANICS: &str = "panics";
pub const BUG: &str = "bug";
pub const SUSPECT: &str = "suspect";
/// As many as `locate` prints.
const SUSPECTS: usize = 5;

pub struct Remark {
    /// A diagnosis, or one of the constants above.
    pub rule: String,
    pub file: String,
    /// A line and a column.
    pub start: (usize, usize),
    pub end: Option<(usize, usize)>,
    pub title: String,
    pub details: Vec<String>,
    /// That which it shows comes first.
    pub mutants: Vec<MutantKey>,
}

impl Remark {
    fn on_line(rule: &str, file: &str, line: usize, title: String, details: Vec<String>) -> Self {
        Self { rule: rule.into(), file: file.into(), start: (line, 1), end: None, title, details, mutants: Vec::new() }
    }

    fn of_finding(finding @ Finding { lead, diagnosis, .. }: &Finding) -> Self {
        let (start, end) = match &lead.region {
            Some(region) => ((region.line, region.column), Some((region.end_line, region.end_column))),
            None => ((lead.line, lead.column), Some((lead.end_line, lead.end_column))),
        };
        let (title, details) = (
            finding.title(),
            [lead.edit()].into_iter().chain(lead.all_notes()).chain(finding.extent()).chain(finding.help()).collect(),
        );
        let (rule, file) = (json_name(diagnosis), lead.file.clone());
        Self { rule, file, start, end, title, details, mutants: finding.mutants().map(|it| it.id.clone()).collect() }
    }
}

/// What differs from a revision or left the baseline, the findings that are not known, what was not compared, and generated calls that panic.
pub fn to_act_on(report: &Report) -> Vec<Remark> {
    let findings = findings::group(report.mutants().iter().filter(|mutant| !mutant.known));
    let broken = report.check.iter().flat_map(|check| &check.violations);
    let broken = broken.map(|it| Remark::on_line(LEFT_BASELINE, &it.file, it.line, it.title(), it.notes().into()));
    let differences = report.against().into_iter().flat_map(|it| &it.differences).map(|it| {
        let (file, line) = it.places.first().map_or(("Cargo.toml", 1), |place| (&place.file, place.lines[0]));
        Remark::on_line(DIFFERS, file, line, it.title(), it.notes())
    });
    let panics = report.panics.iter().flatten().filter_map(|it| {
        Some(Remark::on_line(
            PANICS,
            it.file.as_ref()?,
            it.line?,
            it.title(),
            vec![it.call.clone(), it.message.clone()],
        ))
    });
    let uncompared = report.against().into_iter().flat_map(|it| &it.uncompared);
    let uncompared = uncompared
        .map(|it| Remark::on_line(UNCOMPARED, &it.place.file, it.place.lines[0], it.title(), vec![it.reason.clone()]));
    let bugs = report.bugs.iter().flatten().map(|bug| {
        let details = [vec![bug.call.clone()], bug.notes(), vec![format!("its id is {}", bug.id)]].concat();
        Remark::on_line(BUG, &bug.file, bug.line, bug.title.clone(), details)
    });
    differences
        .chain(bugs)
        .chain(broken)
        .chain(findings.iter().map(Remark::of_finding))
        .chain(uncompared)
        .chain(panics)
        .collect()
}

pub fn suspects(report: &Report) -> impl Iterator<Item = Remark> {
    report.suspects.iter().flatten().take(SUSPECTS).zip(1..).map(|(suspect, rank)| {
        let title = format!("suspect {rank}: `{}`, with a score of {:.2}", suspect.function, suspect.score);
        let line = suspect.suspect_lines.first().unwrap_or(&suspect.lines[0]);
        Remark::on_line(SUSPECT, &suspect.file, *line, title, suspect.notes.clone())
    })
}
