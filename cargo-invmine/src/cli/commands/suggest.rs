//! `cargo invmine suggest`.

use crate::cli::last_run::{LastRun, is_named};
use crate::cli::{Format, console::Console, options::SuggestOptions, workspace::Request};
use crate::engine::suggest::candidates::Proposals;
use crate::engine::suggest::verification::{self, Verified};
use crate::model::{FileId, Program, SourceFile, Status};
use crate::report::mutant::{MutantRecord, find_by_id};
use crate::report::{document::Report, files, recall, suggestions, text::print};
use crate::run::CargoTest;
use crate::system::write_in_checkout;
use anyhow::{Context, Result, ensure};

pub fn suggest(options: &SuggestOptions, console: &Console) -> Result<Status> {
    let LastRun { project, program, report, ref tests } =
        LastRun::load(options.manifest_path.clone(), &options.sandbox)?;
    let (wanted, mut asked) = (chosen(&report, options)?, Vec::new());
    let missed: Vec<_> =
        wanted.iter().map(|mutant| recall::missed(&program, &report, mutant)).collect::<Result<_>>()?;
    for name in &options.invariants {
        let named = Vec::from_iter(report.functions.iter().flatten().filter(|function| is_named(&function.name, name)));
        ensure!(!named.is_empty(), "the last run has no function `{name}`; `cargo invmine mine` lists them");
        asked.extend(named.into_iter().flat_map(|function| recall::claims(&program, function)));
    }
    let (proposals, mut verified) = (Proposals::new(&program, &missed, &asked), Verified::default());
    if !proposals.candidates.is_empty() {
        let verify = |cargo: &CargoTest| verification::verify(cargo, &proposals, &console.progress);
        verified = Request { project: &project, tests, console }.with_cargo_test(&program, verify)?;
    }

    let result = suggestions::report(&program, &verified, &wanted);
    if options.apply {
        apply(&program, &verified.texts)?;
    } else if !verified.suggestions.is_empty() {
        files::amend(&project, |report| report.suggestions.clone_from(&result.suggestions))?;
    }
    match console.format {
        Format::Text => suggestions::print_patch(&result)?,
        _ => print(&result.to_json()?)?,
    }
    suggestions::explain(&result, wanted.len(), !options.ids.is_empty(), options.apply, &console.progress);
    Ok(Status::Done)
}

fn chosen<'a>(report: &'a Report, options: &SuggestOptions) -> Result<Vec<&'a MutantRecord>> {
    if options.ids.is_empty() && options.invariants.is_empty() {
        return Ok(report.mutants().iter().filter(|mutant| mutant.is_missed()).collect());
    }
    let find = |id: &String| {
        let unknown = || format!("the last run has no mutant `{id}`; `cargo invmine list` shows them");
        let mutant = find_by_id(&Vec::from_iter(report.mutants()), id)?.with_context(unknown)?;
        ensure!(mutant.is_missed(), "the tests do not miss mutant `{id}`, so it needs no suggestion");
        Ok(mutant)
    };
    options.ids.iter().map(find).collect()
}

/// Writes no file unless every one is still as it was read.
fn apply(program: &Program, texts: &[(FileId, String)]) -> Result<()> {
    for SourceFile { name, path, text, .. } in texts.iter().map(|(file, _)| program.source(*file)) {
        let is_same = std::fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes());
        ensure!(is_same, "{name} changed since the last run, so nothing is applied; run `cargo invmine` again");
    }
    write_in_checkout(&Vec::from_iter(texts.iter().map(|(file, text)| (&*program.source(*file).path, &**text))))
}
