//! `cargo invmine run`.

use super::{Status, publish};
use crate::cli::{Format, RunOptions};
use crate::execute::campaign::Campaign;
use crate::execute::session::{Session, Workspace};
use crate::mutate::{self, Program, filter::Filter};
use crate::project::{Project, mirror};
use crate::report::model::{self, Report, Settings, Summary};
use crate::report::terminal::Terminal;
use crate::report::{assemble, html, progress};
use crate::store::{self, journal::Journal};
use anyhow::Result;
use std::time::Instant;

const QUICK_SUSPECTS: usize = 5;

pub fn run(options: &RunOptions, format: Format) -> Result<Status> {
    let (started, filter) = (Instant::now(), Filter::new(&options.mutants)?);
    let project = Project::open(&options.cargo)?;
    let program = mutate::scan(&project, &filter);
    filter.check_matched(program.mutants.len())?;
    let workspace = Workspace::open(&project, &program, options.tests.jobs(), "instrumented")?;
    let mut session = Session::prepare(&project, &program, &workspace, &options.tests)?;
    progress::status("Mining", "invariants");
    let learned = session.learn(options.tests.seed)?;
    let settings = Settings {
        cargo_arguments: project.cargo_arguments.clone(),
        doctests: !options.tests.no_doctests,
        seed: options.tests.seed,
        sources: assemble::source_hashes(&program),
    };

    if let Some(failure) = &session.own_failure {
        let suspects = session.suspects(&learned)?;
        let text = Terminal::new(&program).suspects(&suspects, QUICK_SUSPECTS);
        let report =
            Report { settings: Some(settings), suspects: Some(suspects), ..assemble::session(&session, &learned) };
        save(&report, &project, &program)?;
        progress::error(&format!("the project's own tests fail, so no mutant was run\n\n{failure}\n"));
        publish(&report, format, || text)?;
        return Ok(Status::Broken);
    }

    let journal =
        Journal::open(project.output_folder().join("unfinished.jsonl"), inputs(&settings, &session, &workspace)?)?;
    let verdicts = Campaign { session: &mut session, learned: &learned, journal: &journal }.run()?;
    let mutants = Some(assemble::mutants(&program, verdicts.into_iter().map(Some)));
    let mut report = Report { settings: Some(settings), mutants, ..assemble::session(&session, &learned) };
    let summary = assemble::summary(&session, &report);
    let (text, failed_gates) =
        (Terminal::new(&program).run(&report, &summary, options.all), failed_gates(options, &summary));
    report.summary = Some(summary);
    save(&report, &project, &program)?;
    journal.finish()?;
    let page = project.relative(&project.output_folder().join("report.html"));
    progress::status(
        "Finished",
        &format!("in {:.1} s; the whole report is in {page}\n", started.elapsed().as_secs_f64()),
    );
    publish(&report, format, || text)?;
    failed_gates.iter().for_each(|gate| progress::error(gate));
    Ok(if failed_gates.is_empty() { Status::Done } else { Status::GateFailed })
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

fn failed_gates(options: &RunOptions, summary: &Summary) -> Vec<String> {
    let gates = [
        ("kill", options.min_kill_rate, summary.killed()),
        ("detection", options.min_detection_rate, summary.detected()),
    ];
    let failed = gates.into_iter().filter_map(|(name, least, count)| {
        let least = least?;
        // The allowance keeps a float's error from asking for one mutant too many.
        let needed = (least * summary.judged() as f64 / 100.0 - 1e-9).ceil() as usize;
        let lacking = progress::count(needed.checked_sub(count).filter(|&lacking| lacking > 0)?, "more mutant");
        Some(format!(
            "the {name} rate is {:.1}%, below `--min-{name}-rate {least}`; the tests must catch {lacking}",
            summary.rate(count)
        ))
    });
    failed.collect()
}
