//! What a report says of places in the source, for the formats that annotate code.

use super::findings;
use super::model::Report;

pub const LEFT_BASELINE: &str = "left-baseline";
pub const SUSPECT: &str = "suspect";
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
    pub mutant: Option<String>,
}

impl Remark {
    fn on_line(rule: &str, file: &str, line: usize, title: String, details: Vec<String>) -> Self {
        Self { rule: rule.into(), file: file.into(), start: (line, 1), end: None, title, details, mutant: None }
    }
}

/// The findings that the lock does not know, and what left the baseline.
pub fn to_act_on(report: &Report) -> Vec<Remark> {
    let findings = findings::group(report.mutants().iter().filter(|mutant| !mutant.known));
    let of_mutants = findings.iter().map(|finding| {
        let (lead, verdict) = (finding.lead, finding.verdict);
        let (start, end) = match &verdict.region {
            Some(region) => ((region.line, region.column), (region.end_line, region.end_column)),
            None => ((lead.line, lead.column), (lead.end_line, lead.end_column)),
        };
        Remark {
            rule: finding.diagnosis.name(),
            file: lead.file.clone(),
            start,
            end: Some(end),
            title: finding.title(),
            details: [lead.edit()].iter().chain(&verdict.notes).chain(&verdict.help).cloned().collect(),
            mutant: Some(lead.id.clone()),
        }
    });
    let violations = report.check.iter().flat_map(|check| &check.violations);
    let violations =
        violations.map(|it| Remark::on_line(LEFT_BASELINE, &it.file, it.line, it.title(), it.notes().into()));
    of_mutants.chain(violations).collect()
}

pub fn suspects(report: &Report) -> impl Iterator<Item = Remark> {
    report.suspects.iter().flatten().take(SUSPECTS).zip(1..).map(|(suspect, rank)| {
        let title = format!("suspect {rank}: `{}`, with a score of {:.2}", suspect.function, suspect.score);
        Remark::on_line(SUSPECT, &suspect.file, suspect.lines[0], title, suspect.notes.clone())
    })
}
