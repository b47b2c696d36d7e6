//! The report in the schema of Stryker's mutation-testing-elements.

use super::model::{Mutant, Outcome, Report, Verdict};
use crate::mutate::Program;
use crate::project::source::SourceFile;
use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

fn mutant(mutant: &Mutant, verdict: &Verdict, source: &SourceFile) -> Value {
    // Its viewer indexes JavaScript strings.
    let position = |line, column| {
        let before = &source.text[source.offset(line, 1)..source.offset(line, column)];
        json!({ "line": line, "column": before.encode_utf16().count() + 1 })
    };
    let status = match verdict.outcome {
        Outcome::Killed => "Killed",
        Outcome::Hung => "Timeout",
        // Its score is then the kill rate.
        Outcome::Statistical | Outcome::Survived => "Survived",
        Outcome::Unreached => "NoCoverage",
        Outcome::Unviable => "CompileError",
        Outcome::Skipped => "Ignored",
    };
    let killer = verdict.test.iter().filter(|_| mutant.is_caught()).map(|test| format!("test `{test}` catches it"));
    let reason: Vec<String> = killer.chain(verdict.notes.iter().chain(&verdict.help).cloned()).collect();
    json!({
        "id": mutant.id,
        "mutatorName": mutant.operator,
        "replacement": mutant.to,
        "description": mutant.edit(),
        "location": { "start": position(mutant.line, mutant.column), "end": position(mutant.end_line, mutant.end_column) },
        "status": status,
        "statusReason": reason.join("\n"),
    })
}

pub fn render(report: &Report, program: &Program) -> Result<String> {
    let mut files = Map::new();
    for own in report.mutants().chunk_by(|a, b| a.file == b.file) {
        let name = &own[0].file;
        let source = program.source_named(name);
        let source = source
            .with_context(|| format!("`--format stryker` needs {name} as it was tested; run this in that checkout"))?;
        let mutants = own.iter().filter_map(|it| Some(mutant(it, it.verdict.as_ref()?, source)));
        files.insert(
            name.clone(),
            json!({ "language": "rust", "source": source.code(), "mutants": Vec::from_iter(mutants) }),
        );
    }
    let framework = json!({ "name": "invmine", "version": env!("CARGO_PKG_VERSION") });
    let thresholds = json!({ "high": 80, "low": 60 });
    Ok(format!(
        "{:#}\n",
        json!({ "schemaVersion": "2", "thresholds": thresholds, "framework": framework, "files": files })
    ))
}
