//! `cargo invmine suggest`.

use super::show::{LastRun, find_by_id};
use super::{Status, publish};
use crate::build::bare::Bare;
use crate::cli::{Format, SuggestOptions};
use crate::execute::session::Workspace;
use crate::mutate::Program;
use crate::report::model::{Mutant, Report, Suggestion};
use crate::report::progress::{self, count};
use crate::report::terminal::SHORT_ID;
use crate::report::{files, findings, text::printable};
use crate::store;
use crate::suggest::candidates::Proposer;
use crate::suggest::trial::{self, Trial};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;

/// Randomised tests get this many chances to refute the final patch.
const FINAL_RUNS: usize = 3;
const SHOWN_IN_WORDS: usize = 10;

pub fn suggest(options: &SuggestOptions, format: Format) -> Result<Status> {
    let LastRun { project, program, report, doctests } = LastRun::load(options.manifest_path.clone())?;
    let (mutants, mut proposer) = (chosen(&report, options)?, Proposer::new(&program, &report));
    let proposed: Vec<Vec<usize>> = mutants.iter().map(|mutant| proposer.for_mutant(mutant)).collect();
    let mut asked = Vec::new();
    for name in &options.invariants {
        let named =
            report.functions.iter().flatten().filter(|it| it.name == *name || it.name.ends_with(&format!("::{name}")));
        ensure!(
            named.clone().next().is_some(),
            "the last run has no function `{name}`; `cargo invmine mine` lists them"
        );
        named.for_each(|function| asked.extend(proposer.for_function(function)));
    }
    let (candidates, mut killers, mut texts) = (proposer.candidates, vec![BTreeSet::new(); mutants.len()], Vec::new());
    let mut kept = BTreeSet::new();
    if !candidates.is_empty() {
        let workspace = Workspace::open(&project, &program, 1, "verify")?;
        let bare = Bare::calibrate(&project, &workspace, doctests)?;
        let mut trial = Trial::new(&bare, &program, &candidates)?;
        progress::status("Checking", &format!("{} on the code as it stands", count(candidates.len(), "candidate")));
        trial.weed(1)?;
        killers = trial.all_killers(&mutants, &proposed)?;
        let best = trial::cover(&killers, &candidates);
        trial.alive.retain(|id| best.contains(id) || asked.contains(id));
        trial.weed(FINAL_RUNS)?;
        texts.extend(trial.files(None).into_iter().map(|(file, patched)| (file, patched.text)));
        kept = trial.alive;
    }

    let suggestion = |&id: &usize| Suggestion {
        function: candidates[id].function.clone(),
        file: program.source(candidates[id].file).name.clone(),
        code: candidates[id].code.clone(),
        kills: mutants
            .iter()
            .zip(&killers)
            .filter(|(_, killers)| killers.contains(&id))
            .map(|(mutant, _)| mutant.id.clone())
            .collect(),
    };
    let left: Vec<&Mutant> = mutants
        .iter()
        .zip(&killers)
        .filter(|(_, killers)| killers.is_disjoint(&kept))
        .map(|(mutant, _)| *mutant)
        .collect();
    let patch: String = texts.iter().map(|(file, text)| diff(&program, *file, text)).collect();
    if options.apply {
        apply(&program, &texts)?;
    }
    let (suggestions, unpatched) =
        (Some(kept.iter().map(suggestion).collect()), Some(left.iter().map(|&mutant| mutant.clone()).collect()));
    // A patch must stay as it is when piped, but a terminal must not obey the code in it.
    let shown = if std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        printable(&patch.replace('\r', ""))
    } else {
        patch.clone()
    };
    let result = Report { suggestions, mutants: unpatched, patch: Some(patch), ..Report::new() };
    if !options.apply && !kept.is_empty() {
        files::amend(&project, |report| report.suggestions.clone_from(&result.suggestions))?;
    }
    match format {
        Format::Text => store::write_output(None, |output| Ok(output.write_all(shown.as_bytes())?))?,
        _ => publish(&result, format, String::new)?,
    }
    explain(&left, kept.len(), mutants.len(), options);
    Ok(Status::Done)
}

fn chosen<'a>(report: &'a Report, options: &SuggestOptions) -> Result<Vec<&'a Mutant>> {
    if options.ids.is_empty() {
        return Ok(report
            .mutants()
            .iter()
            .filter(|mutant| mutant.is_missed() && options.invariants.is_empty())
            .collect());
    }
    let find = |id: &String| {
        let mutant = find_by_id(report.mutants(), id)?
            .with_context(|| format!("the last run has no mutant `{id}`; `cargo invmine list` shows them"))?;
        ensure!(mutant.is_missed(), "the tests do not miss mutant `{id}`, so it needs no suggestion");
        Ok(mutant)
    };
    options.ids.iter().map(find).collect()
}

fn diff(program: &Program, file: usize, text: &str) -> String {
    let (source, mut options) = (program.source(file), diffy::DiffOptions::new());
    options.set_original_filename(format!("a/{}", source.name)).set_modified_filename(format!("b/{}", source.name));
    diffy::PatchFormatter::new()
        .suppress_blank_empty(false)
        .fmt_patch(&options.create_patch(&source.text, text))
        .to_string()
}

/// Writes no file unless every one is still as it was read.
fn apply(program: &Program, texts: &[(usize, String)]) -> Result<()> {
    for source in texts.iter().map(|(file, _)| program.source(*file)) {
        let is_same = std::fs::read(&source.path).is_ok_and(|bytes| bytes == source.text.as_bytes());
        ensure!(
            is_same,
            "{} changed since the last run, so nothing is applied; run `cargo invmine` again",
            source.name
        );
    }
    texts.iter().try_for_each(|(file, text)| store::write_in_checkout(&program.source(*file).path, text))
}

/// Says which tests to write where there is no patch.
fn explain(left: &[&Mutant], suggestions: usize, mutants: usize, options: &SuggestOptions) {
    let findings = findings::group(left.iter().copied());
    for finding in findings.iter().take(if options.ids.is_empty() { SHOWN_IN_WORDS } else { usize::MAX }) {
        let (lead, help) = (finding.lead, finding.verdict.help.as_deref().unwrap_or_default());
        progress::status(
            "No patch",
            &format!("{} {}:{}: {}; {help}", &lead.id[..SHORT_ID], lead.file, lead.line, lead.edit()),
        );
    }
    if options.ids.is_empty() && findings.len() > SHOWN_IN_WORDS {
        progress::status(
            "No patch",
            &format!("for {} more; `cargo invmine show --all` says what to add", findings.len() - SHOWN_IN_WORDS),
        );
    }
    let kills = if mutants > 0 {
        format!(", for {} of {}", mutants - left.len(), count(mutants, "missed mutant"))
    } else {
        String::new()
    };
    let next = if options.apply || suggestions == 0 { "" } else { "; `--apply` writes the patch" };
    progress::status(
        if options.apply { "Applied" } else { "Verified" },
        &format!("{}{kills}{next}", count(suggestions, "suggestion")),
    );
}
