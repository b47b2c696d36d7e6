//! The main job, from a program to a report, as `run`, `accept` and `review` share it.

use crate::console::Console;
use anyhow::Result;
use invmine_engine::mutation::{Accepted, Wanted};
use invmine_engine::workspace::{Prepared, Traced, Workspace};
use invmine_engine::{baseline::Depth, learn, request::Request};
use invmine_model::{Event, Events, Phase, Program, data_hash};
use invmine_report::document::{Report, Settings};
use invmine_report::{assemble, files, notices::Notice, suspects, terminal::Terminal};
use invmine_source::Project;
use invmine_store::{Cache, TrainedModel};

/// When the project's own tests fail, a run names so many suspects.
const QUICK_SUSPECTS: usize = 5;

/// A run in which every mutant has its verdict, or is pending.
#[derive(Default)]
pub struct Finished {
    pub report: Report,
    pub model: Option<TrainedModel>,
    pub accepted: Accepted,
}

/// `None` if the project's own tests fail, in which case it prints suspects.
pub fn run(workspace: &Workspace, fresh: bool, wanted: Wanted, console: &Console) -> Result<Option<Finished>> {
    let (prepared, pipeline) = Pipeline::build(workspace, fresh, wanted, console)?;
    if wanted.is_only_verdicts()
        && let Some(report) = pipeline.cache.report()
    {
        console.progress.notice(Notice::ReusesReport);
        prepared.builder.keep_stamp()?;
        return Ok(Some(Finished { report, ..Finished::default() }));
    }
    let is_quick = wanted.is_only_verdicts() && workspace.program.is_for_change;
    let traced = workspace.trace(prepared, if is_quick { Depth::Postponing } else { Depth::Full }, &[])?;
    if traced.baseline.own_failure.is_some() {
        return pipeline.print_suspects(traced).map(|()| None);
    }
    pipeline.judge(traced).map(Some)
}

/// For a run that the time limit stopped before its first mutant.
pub fn all_pending(request: Request, program: &Program) -> Report {
    Report { settings: Some(Settings::new(request, program)), ..assemble::pending(program) }
}

pub struct Pipeline<'a> {
    wanted: Wanted<'a>,
    console: &'a Console,
    cache: Cache,
    settings: Settings,
}

impl<'a> Pipeline<'a> {
    pub fn build(
        workspace: &'a Workspace,
        fresh: bool,
        wanted: Wanted<'a>,
        console: &'a Console,
    ) -> Result<(Prepared<'a>, Self)> {
        workspace.sandbox_settings.protection.require()?;
        let prepared = workspace.prepare(fresh)?;
        let mut settings = Settings::new(workspace.request, workspace.program);
        let cache = workspace.open_cache(
            &prepared,
            &data_hash(&(&settings, wanted.generators.is_empty(), wanted.known)),
            fresh,
        )?;
        settings.add_test_sources(&prepared.outline, &workspace.copy);
        Ok((prepared, Self { wanted, console, cache, settings }))
    }

    pub fn judge(self, traced: Traced) -> Result<Finished> {
        let Workspace { request, program, .. } = traced.workspace;
        let judged = traced.judge(&self.cache, self.wanted)?;
        if let Some(model) = &judged.model {
            save_model(model, request.project, self.console)?;
        }
        self.console.progress.send(Event::Phase(Phase::Report));
        let baseline = &judged.baseline;
        let mut report = match &judged.learned {
            Some(learned) => assemble::finished(program, baseline, learned, &judged.verdicts),
            None => {
                let calls = learn::counted(&baseline.tests.trusted_runs())?;
                assemble::unmined(program, baseline, &calls, &judged.verdicts)
            }
        };
        if let Some(estimates) = judged.estimates {
            report.set_estimates(estimates);
        }
        report.settings = Some(self.settings);
        self.console.progress.explain_reduced_tracing(&report);
        self.cache.keep_finished(&report, &judged.verdicts, judged.variables)?;
        baseline.drop_large_traces(request.project)?;
        Ok(Finished { report, model: judged.model, accepted: judged.accepted })
    }

    /// For a run whose tests fail with no mutant.
    pub fn print_suspects(self, traced: Traced) -> Result<()> {
        let traced = traced.deepen()?;
        let Workspace { request, program, .. } = traced.workspace;
        let learned = &traced.workspace.learn(&traced.baseline, self.wanted.generators)?;
        if self.wanted.model {
            save_model(&traced.train()?, request.project, self.console)?;
        }
        let suspects = suspects::records(program, traced.suspects(learned)?);
        let text = Terminal(program).suspects(&suspects, &[], QUICK_SUSPECTS);
        let mut report = assemble::traced(program, &traced.baseline, learned);
        report.settings = Some(self.settings);
        report.suspects = Some(suspects);
        self.console.progress.explain_reduced_tracing(&report);
        files::save(&report, request.project, program)?;
        self.console.progress.notice(Notice::OwnTestsFail(traced.baseline.own_failure.as_deref().unwrap_or_default()));
        self.console.publish_run(&report, program, || text).map(drop)
    }
}

pub fn save_model(model: &TrainedModel, project: &Project, console: &Console) -> Result<()> {
    model.save(project)?;
    console.progress.notice(Notice::Trained { path: &project.relative(&TrainedModel::path(project)), model });
    Ok(())
}
