//! The report as one page that works offline.

use super::model::Report;
use super::terminal::{self, Terminal};
use super::{findings, invariants};
use crate::mutate::Program;
use anstream::adapter::strip_str;
use anyhow::Result;
use askama::Template;

#[derive(Template)]
#[template(path = "report.html")]
struct Page {
    summary: String,
    warnings: Vec<String>,
    suspects: String,
    /// Each finding's place, title and full text.
    findings: Vec<(String, String, String)>,
    invariants: String,
}

pub fn render(report: &Report, program: &Program) -> Result<String> {
    let (terminal, plain) = (Terminal::new(program), |text: String| strip_str(text.trim_end()).to_string());
    let findings = findings::group(report.mutants());
    let page = Page {
        summary: plain(report.summary.as_ref().map(|summary| terminal::summary(report, summary)).unwrap_or_default()),
        warnings: report.warnings.clone(),
        suspects: plain(terminal.suspects(report.suspects.as_deref().unwrap_or_default(), 20)),
        findings: findings
            .iter()
            .map(|each| (format!("{}:{}", each.lead.file, each.lead.line), each.title(), plain(terminal.finding(each))))
            .collect(),
        invariants: plain(invariants::all(report, true)),
    };
    Ok(page.render()?)
}
