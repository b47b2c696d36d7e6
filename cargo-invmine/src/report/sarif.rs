//! The report as SARIF 2.1.0, for code scanning.

use super::document::Report;
use super::remarks::{self, Remark};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const RULES: [(&str, &str, &str); 7] = [
    ("broke-invariant", "warning", "Tests miss a mutant that breaks an invariant"),
    ("changed-value", "warning", "Tests miss a mutant that changes a value"),
    ("same-result", "warning", "No test has an input that tells a mutant from the original"),
    ("unreached", "warning", "No test runs this code"),
    ("masked", "note", "Tests run a mutant, but its effect does not show"),
    (remarks::LEFT_BASELINE, "error", "Behaviour left the baseline in invmine.lock"),
    (remarks::SUSPECT, "note", "This block may make tests fail"),
];

fn result(remark: &Remark) -> Value {
    let Remark { rule, file, start, end, title, details, mutant } = remark;
    let level = RULES.iter().find(|(id, ..)| id == rule).map_or("warning", |(_, level, _)| level);
    // Brackets would make a link, and braces a placeholder (sections 3.11.5 and 3.11.6).
    let text = [title].into_iter().chain(details).map(String::as_str).collect::<Vec<_>>().join("\n");
    let text = text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}");
    let mut region = json!({ "startLine": start.0, "startColumn": start.1 });
    if let Some((line, column)) = *end {
        (region["endLine"], region["endColumn"]) = (line.into(), column.into());
    }
    let uri = utf8_percent_encode(file, ESCAPED_IN_PATHS).to_string();
    let mut result = json!({
        "ruleId": rule,
        "level": level,
        "message": { "text": text },
        "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri, "uriBaseId": "%SRCROOT%" }, "region": region } }],
    });
    if let Some(id) = mutant {
        result["partialFingerprints"] = json!({ "mutant/v1": id });
    }
    result
}

pub fn render(report: &Report) -> String {
    let rules = RULES.map(|(id, level, text)| {
        json!({ "id": id, "shortDescription": { "text": text }, "defaultConfiguration": { "level": level } })
    });
    let remarks = remarks::to_act_on(report).into_iter().chain(remarks::suspects(report));
    let run = json!({
        "tool": { "driver": { "name": "invmine", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "columnKind": "unicodeCodePoints",
        "results": Vec::from_iter(remarks.map(|remark| result(&remark))),
    });
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    format!("{:#}\n", json!({ "$schema": schema, "version": "2.1.0", "runs": [run] }))
}
