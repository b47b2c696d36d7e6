//! `cargo invmine run`.

use super::{Status, changes, gates, publish};
use crate::cli::{Format, RunOptions, TestOptions};
use crate::execute::campaign::Campaign;
use crate::execute::learn::Learned;
use crate::execute::session::{Session, Workspace};
use crate::locate::{trained::Model, training};
use crate::mutate::{self, Program, filter::Filter};
use crate::project::diff::Diff;
use crate::project::{Project, mirror};
use crate::report::model::{self, Report, Settings};
use crate::report::terminal::Terminal;
use crate::report::{assemble, github, html, progress};
use crate::store::lock::Lock;
use crate::store::{self, journal::Journal};
use anyhow::Result;
use std::time::Instant;

const QUICK_SUSPECTS: usize = 5;

pub fn run(options: &RunOptions, format: Format) -> Result<Status> {
    let filter = Filter::new(&options.mutants)?;
    let project = Project::open(&options.cargo)?;
    if options.gates.deny_new_survivors {
        Lock::require(&project)?;
    }
    let extras = Extras { diff: options.changes.diff(&project)?, train: options.train };
    pipeline(&project, &filter, extras, &options.tests, format, |Finished { session, report, .. }| {
        publish(&report, format, || Terminal::new(session.program).run(&report, options.all))?;
        github::publish(&report, &project, format)?;
        let failed = gates::failed(&options.gates, &report);
        failed.iter().for_each(|gate| progress::error(gate));
        Ok(if failed.is_empty() { Status::Done } else { Status::GateFailed })
    })
}

/// What only `run` asks of the pipeline.
#[derive(Default)]
pub struct Extras {
    diff: Option<Diff>,
    train: bool,
}

/// A run in which every mutant has its verdict.
pub struct Finished<'a> {
    pub session: &'a Session<'a>,
    pub learned: &'a Learned,
    pub report: Report,
}

/// The program with the mutants that pass the filter, and that the diff affects.
pub fn select(project: &Project, filter: &Filter, diff: Option<Diff>, tests: &TestOptions) -> Result<Program> {
    let program = mutate::scan(project, filter);
    filter.check_matched(program.mutants.len())?;
    let Some(diff) = diff else { return Ok(program) };
    let affected = changes::affected(project, &program, &diff, filter, tests)?;
    progress::status("Selecting", &format!("the mutants that the diff affects, of {}", program.mutants.len()));
    Ok(mutate::scan(project, &filter.only(affected)))
}

/// Runs everything, saves the report and hands it on. If the project's own tests fail, it prints
/// suspects instead.
pub fn pipeline(
    project: &Project,
    filter: &Filter,
    Extras { diff, train }: Extras,
    tests: &TestOptions,
    format: Format,
    finish: impl FnOnce(Finished) -> Result<Status>,
) -> Result<Status> {
    let (started, lock) = (Instant::now(), Lock::load(project)?.unwrap_or_default());
    let program = select(project, filter, diff, tests)?;
    let workspace = Workspace::open(project, &program, tests.jobs(), "instrumented")?;
    let mut session = Session::prepare(project, &program, &workspace, tests)?;
    progress::status("Mining", "invariants");
    let learned = session.learn(tests.seed)?;
    let settings = Settings {
        cargo_arguments: project.cargo_arguments.clone(),
        doctests: !tests.no_doctests,
        seed: tests.seed,
        sources: assemble::source_hashes(&program),
    };

    if train {
        let (model, path) = (training::train(&session)?, Model::path(project, None));
        progress::status(
            "Trained",
            &format!("{} on {}", project.relative(&path), progress::count(model.size(), "failure")),
        );
        model.save(&path)?;
    }
    if let Some(failure) = &session.own_failure {
        let suspects = super::locate::quickly(&session, &learned)?;
        let text = Terminal::new(&program).suspects(&suspects, QUICK_SUSPECTS);
        let report =
            Report { settings: Some(settings), suspects: Some(suspects), ..assemble::session(&session, &learned) };
        save(&report, project, &program)?;
        progress::error(&format!("the project's own tests fail, so no mutant was run\n\n{failure}\n"));
        publish(&report, format, || text)?;
        return Ok(Status::Broken);
    }

    let journal =
        Journal::open(project.output_folder().join("unfinished.jsonl"), inputs(&settings, &session, &workspace)?)?;
    let verdicts = Campaign { session: &mut session, learned: Some(&learned), journal: Some(&journal) }.run()?;
    let mut mutants = assemble::mutants(&program, verdicts.into_iter().map(Some));
    mutants.iter_mut().for_each(|mutant| mutant.known = mutant.is_missed() && lock.survivors.contains_key(&mutant.id));
    let mut report =
        Report { settings: Some(settings), mutants: Some(mutants), ..assemble::session(&session, &learned) };
    report.summary = Some(assemble::summary(&session, &report));
    save(&report, project, &program)?;
    journal.finish()?;
    let page = project.relative(&project.output_folder().join("report.html"));
    progress::status(
        "Finished",
        &format!("in {:.1} s; the whole report is in {page}\n", started.elapsed().as_secs_f64()),
    );
    finish(Finished { session: &session, learned: &learned, report })
}

fn save(report: &Report, project: &Project, program: &Program) -> Result<()> {
    store::write_atomically(&project.output_folder().join(model::FILE_NAME), report.to_json()?.as_bytes())?;
    store::write_atomically(&project.output_folder().join("report.html"), html::render(report, program)?.as_bytes())
}

/// A hash of all that a verdict depends on, as far as invmine can see it.
fn inputs(settings: &Settings, session: &Session, workspace: &Workspace) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    let versions = (env!("CARGO_PKG_VERSION"), &workspace.toolchain.version, &session.builder.plain.binaries_stamp);
    hasher.update(&serde_json::to_vec(&(versions, settings))?);
    for path in workspace.mirror.files() {
        hasher.update(path.as_os_str().as_encoded_bytes());
        hasher.update(mirror::digest(&path)?.as_bytes());
    }
    Ok(hasher.finalize().to_hex().to_string())
}
