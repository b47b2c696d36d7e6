//! A report in short, as Markdown for a pull request or a job's summary.

use super::remarks::{self, Remark};
use super::{document::Report, review, terminal};
use anstream::adapter::strip_str;

/// With at most so many `rows` of findings.
pub fn render(report: &Report, rows: usize) -> String {
    let (remarks, mut text) = (remarks::to_act_on(report), "## invmine\n\n".to_owned());
    text += if remarks.is_empty() {
        "Nothing new to act on.\n"
    } else {
        "| Where | Finding | Details |\n| --- | --- | --- |\n"
    };
    for Remark { file, start: (line, _), title, details, .. } in remarks.iter().take(rows) {
        let details = Vec::from_iter(details.iter().map(|line| escaped(line))).join("<br>");
        text += &format!("| {}:{line} | {} | {details} |\n", escaped(file), escaped(title));
    }
    text.extend((remarks.len() > rows).then(|| format!("\nThe report has {} more.\n", remarks.len() - rows)));
    let figures = match (report.against(), &report.summary) {
        (Some(against), _) => review::summary(report, against, false),
        (_, Some(summary)) => terminal::summary(report, summary),
        _ => return text + "\n",
    };
    let figures = strip_str(&figures).to_string();
    // No run of backticks in the user's names may end the block.
    let longest = figures.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    text + &format!("\n{fence}text\n{figures}{fence}\n\n")
}

/// Every sign that Markdown or HTML could act on becomes a character reference. Backticks become
/// `<code>`, which keeps the references working.
fn escaped(text: &str) -> String {
    let escape = |c: char| {
        if c.is_control() || "\\*_[]<>&|~!#$@:".contains(c) { format!("&#{};", u32::from(c)) } else { c.into() }
    };
    let parts = text.split('`').map(|part| part.chars().map(escape).collect::<String>());
    parts.enumerate().map(|(index, part)| if index % 2 == 1 { format!("<code>{part}</code>") } else { part }).collect()
}

#[test]
fn users_text_stays_text() {
    assert_eq!(escaped("`a || <b>`\n[x]"), "<code>a &#124;&#124; &#60;b&#62;</code>&#10;&#91;x&#93;");
}
