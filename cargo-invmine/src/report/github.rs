//! Annotations and a job summary, when run in GitHub Actions.

use super::remarks::{self, Remark};
use super::{document::Report, text::printable};
use crate::source::Project;
use anstream::adapter::strip_str;
use anyhow::{Context, Result};
use std::{io::Write, path::Path};

/// GitHub shows ten annotations of a level for each step.
const ANNOTATIONS: usize = 10;
/// A job summary may hold 1 MB, and is read at a glance.
const ROWS: usize = 50;

pub fn publish(report: &Report, project: &Project, stdout_is_text: bool) -> Result<()> {
    if std::env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return Ok(());
    }
    // Annotations name files from the top of the repository.
    let repository = std::env::var_os("GITHUB_WORKSPACE").unwrap_or_default();
    let folder =
        project.root.strip_prefix(&repository).ok().filter(|_| !repository.is_empty()).unwrap_or(Path::new(""));
    let (remarks, level) = (remarks::to_act_on(report), if report.check.is_some() { "error" } else { "warning" });
    let mut annotations = String::new();
    for Remark { file, start: (line, _), title, details, .. } in remarks.iter().take(ANNOTATIONS) {
        let (file, title) = (property(&folder.join(file).to_string_lossy().replace('\\', "/")), property(title));
        annotations += &format!("::{level} file={file},line={line},title={title}::{}\n", data(&details.join("\n")));
    }
    // The runner reads both streams, and stdout may hold a document.
    if stdout_is_text {
        super::text::print(&annotations)?
    } else {
        anstream::eprint!("{annotations}")
    }
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY") else { return Ok(()) };
    let file = std::fs::File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(summary(report, &remarks).as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn summary(report: &Report, remarks: &[Remark]) -> String {
    let mut text = "## invmine\n\n".to_owned();
    let figures =
        report.summary.iter().map(|summary| strip_str(&super::terminal::summary(report, summary)).to_string());
    text.extend(figures.map(|figures| format!("```text\n{figures}```\n\n")));
    text += if remarks.is_empty() {
        "Nothing new to act on.\n"
    } else {
        "| Where | Finding | Details |\n| --- | --- | --- |\n"
    };
    for Remark { file, start: (line, _), title, details, .. } in remarks.iter().take(ROWS) {
        let details: Vec<String> = details.iter().map(|line| markdown(line)).collect();
        text += &format!("| {}:{line} | {} | {} |\n", markdown(file), markdown(title), details.join("<br>"));
    }
    text.extend((remarks.len() > ROWS).then(|| format!("\nThe report has {} more.\n", remarks.len() - ROWS)));
    text + "\n"
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// Every sign that Markdown or HTML could act on becomes a character reference. Backticks become
/// `<code>`, which keeps the references working.
fn markdown(text: &str) -> String {
    let escape = |c: char| {
        if c.is_control() || "\\*_[]<>&|~!#$@:".contains(c) { format!("&#{};", u32::from(c)) } else { c.into() }
    };
    let parts = text.split('`').map(|part| part.chars().map(escape).collect::<String>());
    parts.enumerate().map(|(index, part)| if index % 2 == 1 { format!("<code>{part}</code>") } else { part }).collect()
}

#[test]
fn users_text_stays_text() {
    assert_eq!(property("a,b::c\n::error::50%"), "a%2Cb%3A%3Ac%0A%3A%3Aerror%3A%3A50%25");
    assert_eq!(markdown("`a || <b>`\n[x]"), "<code>a &#124;&#124; &#60;b&#62;</code>&#10;&#91;x&#93;");
}
