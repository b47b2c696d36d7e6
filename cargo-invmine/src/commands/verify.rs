//! `cargo invmine verify`: checks verdicts with none of the machinery that made them.

use super::Status;
use super::show::{changed_files, find_by_id};
use crate::build::{cargo, shim};
use crate::cli::{CargoOptions, Format, VerifyOptions};
use crate::execute::session::Workspace;
use crate::mutate::{self, Program, filter::Filter};
use crate::process::{Ending, Limits};
use crate::project::{Broken, Project};
use crate::report::model::{FORMAT, Mutant, Outcome, Report};
use crate::report::progress::{self, Bar};
use crate::report::{self, text::printable};
use crate::system;
use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use std::time::{Duration, Instant};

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
    let mut project = Project::open(&CargoOptions::whole_workspace(options.manifest_path.clone()))?;
    let program = mutate::scan(&project, &Filter::no_mutants());
    let report = Report::load(&project.output_folder())?.filter(|report| report.summary.is_some());
    let report = report.context("there is no finished run to verify; run `cargo invmine` first")?;
    if let Some(file) = changed_files(&report, &program).first() {
        bail!("{file} changed since the last run; run `cargo invmine` again first");
    }
    let (chosen, settings) =
        (choose(&report, &options)?, report.settings.as_ref().context("the report has no settings")?);
    project.cargo_arguments.clone_from(&settings.cargo_arguments);
    let workspace = Workspace::open(&project, &program, 1, "verify")?;
    let mut judge = Judge {
        project: &project,
        program: &program,
        workspace: &workspace,
        doctests: settings.doctests,
        limits: Limits::default(),
    };
    judge.calibrate()?;

    let (mut checked, bar) = (Vec::new(), Bar::new("Verifying", chosen.len(), "mutant", ", each as a plain edit"));
    for (mutant, outcome) in chosen {
        let cargo_test = judge.try_edit(mutant)?;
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

struct Judge<'a> {
    project: &'a Project,
    program: &'a Program,
    workspace: &'a Workspace,
    doctests: bool,
    limits: Limits,
}

impl Judge<'_> {
    fn cargo(&self, build_only: bool) -> Result<cargo::CargoOutput> {
        let mut command = cargo::test_command(self.project, &self.workspace.mirror, "verify-build");
        // As in a run, an unused variable or the like does not make an edit unviable.
        command.env("RUSTC_WORKSPACE_WRAPPER", self.workspace.toolchain.shim(shim::LENIENT_RUSTC));
        command.args((build_only || !self.doctests).then_some("--tests")).args(build_only.then_some("--no-run"));
        cargo::run(
            &mut command,
            if build_only {
                Limits { time: self.limits.time.map(|time| time * 10), memory: None }
            } else {
                self.limits
            },
        )
    }

    /// Checks that the tests pass with no edit, and sets the limits from how long they take.
    fn calibrate(&mut self) -> Result<()> {
        progress::status("Testing", "the project as it stands");
        self.cargo(true)?;
        system::adopt_orphans();
        let (started, output) = (Instant::now(), self.cargo(false)?);
        if !output.succeeded {
            return Err(Broken(format!("the project's own tests fail\n\n{}", output.failure())).into());
        }
        self.limits = Limits {
            time: Some(started.elapsed() * 3 + Duration::from_secs(10)),
            memory: Some(self.workspace.supervisor.total_memory / 4),
        };
        Ok(())
    }

    fn try_edit(&self, mutant: &Mutant) -> Result<Plainly> {
        let source = self.program.files.iter().map(|file| &file.source).find(|source| source.name == mutant.file);
        let source = source.with_context(|| format!("{} is not part of the project", mutant.file))?;
        let start = source.offset(mutant.line, mutant.column);
        let rest = source.text[start..]
            .strip_prefix(&mutant.from)
            .with_context(|| format!("mutant {} does not fit {}", mutant.id, mutant.file))?;
        let mirror = &self.workspace.mirror;
        mirror.restore()?;
        mirror.write(&source.path, &[&source.text[..start], &mutant.to, rest].concat())?;
        let built = self.cargo(true)?;
        let is_refused = !built.compiled || !built.certain_panics(mirror).is_empty();
        let plainly = if matches!(built.ending, Ending::Exited(_)) && is_refused {
            Plainly::DoesNotCompile
        } else if built.compiled && self.cargo(false)?.succeeded {
            Plainly::Passes
        } else {
            Plainly::Fails
        };
        mirror.write(&source.path, &source.text)?;
        Ok(plainly)
    }
}
