//! What `suggest` found: a patch, and in words what it has none for.

use super::text::{count, printable};
use super::{document::Report, findings, mutant::MutantRecord, progress::Progress};
use anyhow::Result;
use invmine_engine::suggest::{Patch, Suggested};
use invmine_model::{FileEdit, MutantKey, Program};
use invmine_system::write_output;
use serde::{Deserialize, Serialize};

/// Without a patch they are as much work as any finding, so only the best are repeated.
const SHOWN_IN_WORDS: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Suggestion {
    pub function: String,
    pub file: String,
    pub code: String,
    /// What compiles when it is pasted: a test with its imports, or the whole function that an assertion goes into.
    pub snippet: Option<String>,
    /// The mutants that it was seen to catch.
    pub kills: Vec<MutantKey>,
}

/// Its mutants are those of `wanted` that no suggestion catches.
pub fn report(verified: &Patch, wanted: &[&MutantRecord]) -> Report {
    let (mut suggestions, mut patch) = (Vec::new(), String::new());
    for Suggested { function, source, code, snippet, kills, .. } in &verified.suggestions {
        suggestions.push(Suggestion {
            function: function.clone(),
            file: source.name.clone(),
            code: code.clone(),
            snippet: Some(snippet.clone()),
            kills: kills.clone(),
        });
    }
    for FileEdit { name, before, after, .. } in verified.edits() {
        patch += &diff(&name, &before, &after);
    }
    let left = wanted.iter().filter(|mutant| !suggestions.iter().any(|it| it.kills.contains(&mutant.id)));
    let explained = |mutant: &&MutantRecord| {
        let why = verified.dropped.get(&mutant.id).map(|reason| format!("a test for it was dropped: {reason}"));
        MutantRecord { help: why.or(mutant.help.clone()), ..(*mutant).clone() }
    };
    let mutants = Some(left.map(explained).collect());
    Report { suggestions: Some(suggestions), mutants, patch: Some(patch), ..Report::new() }
}

/// A file with no text `before` is new.
pub fn diff(name: &str, before: &str, after: &str) -> String {
    let mut options = diffy::DiffOptions::new();
    options.set_original_filename(if before.is_empty() { "/dev/null".into() } else { format!("a/{name}") });
    options.set_modified_filename(format!("b/{name}"));
    diffy::PatchFormatter::new().suppress_blank_empty(false).fmt_patch(&options.create_patch(before, after)).to_string()
}

/// A patch must stay as it is when piped, but a terminal must not obey the code in it.
pub fn print_patch(report: &Report) -> Result<()> {
    let (patch, is_shown) =
        (report.patch.clone().unwrap_or_default(), std::io::IsTerminal::is_terminal(&std::io::stdout()));
    let patch = if is_shown { printable(&patch.replace('\r', "")) } else { patch };
    write_output(None, |output| Ok(output.write_all(patch.as_bytes())?))
}

/// Says which tests to write where there is no patch. `wanted` mutants were to be caught.
pub fn explain(report: &Report, program: &Program, wanted: usize, all: bool, is_applied: bool, progress: &Progress) {
    let (findings, limit) = (findings::group(report.mutants()), if all { usize::MAX } else { SHOWN_IN_WORDS });
    progress.print(&super::terminal::Terminal(program).panics(report));
    for line in super::explored::uncalled(report) {
        progress.status("Cannot call", &line);
    }
    for lead @ MutantRecord { id, file, line, help, generated_calls, .. } in
        findings.iter().take(limit).map(|finding| finding.lead)
    {
        let help =
            generated_calls.filter(|&calls| calls > 0).map(super::explored::tried).or(help.clone()).unwrap_or_default();
        progress.status("No patch", &format!("{} {file}:{line}: {}; {help}", id.short(), lead.edit()));
    }
    if let Some(more @ 1..) = findings.len().checked_sub(limit) {
        progress.status("No patch", &format!("for {more} more; `cargo invmine show --all` says what to add"));
    }
    let (suggestions, caught) = (report.suggestions.iter().flatten().count(), wanted - report.mutants().len());
    let mut text = count(suggestions, "suggestion");
    text.extend((wanted > 0).then(|| format!(", for {caught} of {}", count(wanted, "missed mutant"))));
    text.extend((!is_applied && suggestions > 0).then_some("; `--apply` writes the patch"));
    progress.status(if is_applied { "Applied" } else { "Verified" }, &text);
}
