//! `cargo invmine verify`: checks verdicts with none of the machinery that made them.

use super::Status;
use super::show::{LastRun, find_by_id};
use crate::build::bare::Bare;
use crate::cli::{Format, VerifyOptions};
use crate::execute::session::Workspace;
use crate::mutate::Program;
use crate::process::Ending;
use crate::report::model::{FORMAT, Mutant, Outcome, Report};
use crate::report::progress::{self, Bar};
use crate::report::{self, text::printable};
use anyhow::{Context, Result, ensure};
use serde::Serialize;

/// What `cargo test` does with one plain edit.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Plainly {
    Fails,
    Passes,
    DoesNotCompile,
}

#[derive(Serialize)]
struct Checked<'a> {
    #[serde(flatten)]
    mutant: &'a Mutant,
    cargo_test: Plainly,
    agrees: bool,
}

pub fn verify(options: VerifyOptions, format: Format) -> Result<Status> {
    let LastRun { project, program, report, doctests } = LastRun::load(options.manifest_path.clone())?;
    let chosen = choose(&report, &options)?;
    let workspace = Workspace::open(&project, &program, 1, "verify")?;
    let bare = Bare::calibrate(&project, &workspace, doctests)?;

    let (mut checked, bar) = (Vec::new(), Bar::new("Verifying", chosen.len(), "mutant", ", each as a plain edit"));
    for (mutant, outcome) in chosen {
        let cargo_test = try_edit(&bare, &program, mutant)?;
        let expected = [
            (outcome.is_kill(), Plainly::Fails),
            (outcome.is_missed(), Plainly::Passes),
            (outcome == Outcome::Unviable, Plainly::DoesNotCompile),
        ];
        checked.push(Checked { mutant, cargo_test, agrees: expected.contains(&(true, cargo_test)) });
        bar.advance();
    }
    drop(bar);
    report::print(&match format {
        Format::Json => {
            serde_json::to_string_pretty(&serde_json::json!({ "format": FORMAT, "mutants": checked }))? + "\n"
        }
        _ => describe(&checked),
    })?;
    Ok(if checked.iter().all(|each| each.agrees) { Status::Done } else { Status::GateFailed })
}

fn choose<'a>(report: &'a Report, options: &VerifyOptions) -> Result<Vec<(&'a Mutant, Outcome)>> {
    let judged = |mutant: &'a Mutant| {
        Some((mutant, mutant.verdict.as_ref()?.outcome)).filter(|(_, outcome)| *outcome != Outcome::Skipped)
    };
    if options.ids.is_empty() {
        let all: Vec<_> = report.mutants().iter().filter_map(judged).collect();
        ensure!(!all.is_empty(), "the last run judged no mutant, so there is nothing to verify");
        let size = options.sample.get().min(all.len());
        return Ok(fastrand::Rng::with_seed(options.seed).choose_multiple(all, size));
    }
    let find = |id: &String| {
        find_by_id(report.mutants(), id)?
            .and_then(judged)
            .with_context(|| format!("the last run judged no mutant `{id}`"))
    };
    options.ids.iter().map(find).collect()
}

fn describe(checked: &[Checked]) -> String {
    let line = |Checked { mutant, cargo_test, .. }: &Checked| {
        let plainly = ["fails", "passes", "does not compile"][*cargo_test as usize];
        let outcome = mutant.verdict.as_ref().map(|verdict| verdict.outcome.name()).unwrap_or_default();
        printable(&format!(
            "{} {}:{}:{} {}: invmine says {outcome}, but `cargo test` {plainly}\n",
            mutant.id, mutant.file, mutant.line, mutant.column, mutant.label
        ))
    };
    let differing: Vec<String> = checked.iter().filter(|each| !each.agrees).map(line).collect();
    format!(
        "{}{} checked against `cargo test`: {} differ\n",
        differing.concat(),
        progress::count(checked.len(), "verdict"),
        differing.len()
    )
}

fn try_edit(bare: &Bare, program: &Program, mutant: &Mutant) -> Result<Plainly> {
    let source =
        program.source_named(&mutant.file).with_context(|| format!("{} is not part of the project", mutant.file))?;
    let (range, mirror) = (mutant.range(source), &bare.workspace.mirror);
    ensure!(source.text.get(range.clone()) == Some(&mutant.from), "mutant {} does not fit {}", mutant.id, mutant.file);
    mirror.restore()?;
    mirror.write(&source.path, &[&source.text[..range.start], &mutant.to, &source.text[range.end..]].concat())?;
    let built = bare.build()?;
    let is_refused = !built.compiled || !built.certain_panics(mirror).is_empty();
    let plainly = if matches!(built.ending, Ending::Exited(_)) && is_refused {
        Plainly::DoesNotCompile
    } else if built.compiled && bare.test(&[])?.succeeded {
        Plainly::Passes
    } else {
        Plainly::Fails
    };
    mirror.write(&source.path, &source.text)?;
    Ok(plainly)
}
