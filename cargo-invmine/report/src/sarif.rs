//! The report as SARIF 2.1.0, for code scanning.

use super::document::Report;
use super::remarks::{self, Remark};
use invmine_source::Project;
use invmine_system::read_text;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// An id, a level, what it means, and what to do.
const RULES: [(&str, &str, &str, &str); 11] = [
    (
        "broke-invariant",
        "warning",
        "Tests miss a mutant that breaks an invariant",
        "Assert the invariant; `cargo invmine suggest --invariants` writes that.",
    ),
    (
        "changed-value",
        "warning",
        "Tests miss a mutant that changes a value",
        "Assert on the value, after the call that the message shows.",
    ),
    (
        "same-result",
        "warning",
        "No test has an input that tells a mutant from the original",
        "Add a test with the input that the message describes.",
    ),
    ("unreached", "warning", "No test runs this code", "Add a test that gets here."),
    (
        "masked",
        "note",
        "Tests run a mutant, but its effect does not show",
        "Test an input for which this code decides the result.",
    ),
    (
        remarks::LEFT_BASELINE,
        "error",
        "Behaviour left the baseline in invmine.lock",
        "Fix the code, or run `cargo invmine accept` if the change is meant.",
    ),
    (
        remarks::SUSPECT,
        "note",
        "This block may make tests fail",
        "Read it first; `cargo invmine locate` gives the evidence.",
    ),
    (
        remarks::DIFFERS,
        "error",
        "A call gives another result, and no test shows it",
        "Fix the code, or pin the new result in a test.",
    ),
    (remarks::UNCOMPARED, "warning", "A changed function was not compared", "Add a test that runs the change."),
    (
        remarks::BUG,
        "error",
        "A generated call shows a bug",
        "Fix the code, or dismiss it with `cargo invmine accept ID`.",
    ),
    (remarks::PANICS, "warning", "A generated call panics", "Fix the code, or say so under `# Panics` if it is meant."),
];

/// The column just past a line's last character.
fn end_of_line(project: &Project, file: &str, line: usize) -> Option<usize> {
    Some(read_text(&project.root.join(file)).ok()?.lines().nth(line.checked_sub(1)?)?.chars().count() + 1)
}

fn result(remark: &Remark, project: Option<&Project>) -> Value {
    let Remark { rule, file, start, end, title, details, mutants } = remark;
    let level = RULES.iter().find(|(id, ..)| id == rule).map_or("warning", |(_, level, ..)| level);
    // Brackets would make a link, and braces a placeholder (sections 3.11.5 and 3.11.6).
    let text = [title].into_iter().chain(details).map(String::as_str).collect::<Vec<_>>().join("\n");
    let text = text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}");
    let end =
        end.unwrap_or_else(|| (start.0, project.and_then(|it| end_of_line(it, file, start.0)).unwrap_or(start.1)));
    let region = json!({ "startLine": start.0, "startColumn": start.1, "endLine": end.0, "endColumn": end.1 });
    let uri =
        utf8_percent_encode(&project.map_or(file.clone(), |it| it.in_repository(file)), ESCAPED_IN_PATHS).to_string();
    let mut result = json!({
        "ruleId": rule,
        "level": level,
        "message": { "text": text },
        "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri, "uriBaseId": "%SRCROOT%" }, "region": region } }],
    });
    if let Some(id) = mutants.first() {
        result["partialFingerprints"] = json!({ "mutant/v1": id });
    }
    result
}

/// With no project, paths are from the workspace's root.
pub fn render(report: &Report, project: Option<&Project>) -> String {
    let rules = RULES.map(|(id, level, text, help)| {
        json!({
            "id": id,
            "shortDescription": { "text": text },
            "fullDescription": { "text": format!("{text}.") },
            "help": { "text": help },
            "defaultConfiguration": { "level": level },
        })
    });
    let remarks = remarks::to_act_on(report).into_iter().chain(remarks::suspects(report));
    let run = json!({
        "tool": { "driver": { "name": "invmine", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "columnKind": "unicodeCodePoints",
        "results": Vec::from_iter(remarks.map(|remark| result(&remark, project))),
    });
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    format!("{:#}\n", json!({ "$schema": schema, "version": "2.1.0", "runs": [run] }))
}
