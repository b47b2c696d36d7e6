//! The report in the schema of Stryker's mutation-testing-elements.

use super::{document::Report, mutant::MutantRecord};
use anyhow::{Context, Result};
use invmine_model::{Outcome, Program, SourceFile};
use serde_json::{Map, Value, json};

fn mutant(mutant: &MutantRecord, outcome: Outcome, source: &SourceFile) -> Value {
    // Its viewer indexes JavaScript strings.
    let position = |line, column| {
        let before = &source.text[source.offset(line, 1)..source.offset(line, column)];
        json!({ "line": line, "column": before.encode_utf16().count() + 1 })
    };
    let status = match outcome {
        Outcome::Killed => "Killed",
        Outcome::Hung => "Timeout",
        // Its score is then the kill rate.
        Outcome::Statistical | Outcome::Survived => "Survived",
        Outcome::Unreached => "NoCoverage",
        Outcome::Unviable => "CompileError",
        Outcome::Skipped if mutant.pending => "Pending",
        Outcome::Skipped => "Ignored",
    };
    let killer = mutant.test.iter().filter(|_| mutant.is_caught()).map(|test| format!("test `{test}` catches it"));
    let reason: Vec<String> = killer.chain(mutant.notes.iter().chain(&mutant.help).cloned()).collect();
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
        let missing = || format!("`--format stryker` needs {name} as it was tested; run this in that checkout");
        let source = program.source_named(name).with_context(missing)?;
        let mutants = own.iter().filter_map(|it| Some(mutant(it, it.outcome?, source)));
        let file = json!({ "language": "rust", "source": source.code(), "mutants": Vec::from_iter(mutants) });
        files.insert(name.clone(), file);
    }
    let framework = json!({ "name": "invmine", "version": env!("CARGO_PKG_VERSION") });
    // Stryker's own defaults, at which its viewer changes colour.
    let thresholds = json!({ "high": 80, "low": 60 });
    let report = json!({ "schemaVersion": "2", "thresholds": thresholds, "framework": framework, "files": files });
    Ok(format!("{report:#}\n"))
}
