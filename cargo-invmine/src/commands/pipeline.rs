//! The main job, from a program to a report, as `run` and `accept` share it.

use super::{locate, publish_run};
use crate::build::Builder;
use crate::cache::Cache;
use crate::cli::{Format, TestOptions};
use crate::execute::campaign::Campaign;
use crate::execute::learn::Learned;
use crate::execute::session::{Session, Workspace};
use crate::locate::{trained::Model, training};
use crate::mutate::Program;
use crate::project::Project;
use crate::report::model::{Report, Settings};
use crate::report::terminal::Terminal;
use crate::report::{assemble, files, progress, timings};
use anyhow::Result;

const QUICK_SUSPECTS: usize = 5;

pub struct Pipeline<'a> {
    project: &'a Project,
    program: &'a Program,
    workspace: &'a Workspace,
    tests: &'a TestOptions,
    builder: Builder<'a>,
    settings: Settings,
    cache: Cache,
}

/// A run in which every mutant has its verdict.
pub struct Finished<'a> {
    pub session: Session<'a>,
    pub learned: Learned,
    pub report: Report,
    pub model: Option<Model>,
}

impl<'a> Pipeline<'a> {
    /// Builds the project as it stands.
    pub fn start(
        project: &'a Project,
        program: &'a Program,
        workspace: &'a Workspace,
        tests: &'a TestOptions,
        fresh: bool,
    ) -> Result<Self> {
        let settings = Settings {
            cargo_arguments: project.cargo_arguments.clone(),
            doctests: !tests.no_doctests,
            seed: tests.seed,
            sources: assemble::source_hashes(program),
        };
        let mut builder = workspace.builder(project, program)?;
        timings::enter("cache");
        let cache = Cache::open(project, program, workspace, &mut builder, &settings, fresh)?;
        Ok(Self { project, program, workspace, tests, builder, settings, cache })
    }

    /// The report of an earlier run, if nothing has changed since.
    pub fn unchanged(&self) -> Option<Report> {
        let note = "the last run, since nothing changed; `--fresh` runs it again";
        self.cache.report().inspect(|_| progress::status("Reusing", note))
    }

    /// `None` if the project's own tests fail, in which case it prints suspects.
    pub fn run(self, train: bool, format: Format) -> Result<Option<Finished<'a>>> {
        let Self { project, program, workspace, tests, builder, settings, cache } = self;
        let mut session = Session::with_builder(project, program, workspace, tests, builder)?;
        progress::status("Mining", "invariants");
        let learned = session.learn(tests.seed)?;
        timings::enter("training");
        let model = train.then(|| training::train(&session)).transpose()?;
        model.iter().try_for_each(|model| model.save(project))?;
        if let Some(failure) = &session.own_failure {
            let suspects = locate::quickly(&session, &learned)?;
            let text = Terminal::new(program).suspects(&suspects, QUICK_SUSPECTS);
            let report =
                Report { settings: Some(settings), suspects: Some(suspects), ..assemble::session(&session, &learned) };
            files::save(&report, project, program)?;
            progress::error(&format!("the project's own tests fail, so no mutant was run\n\n{failure}\n"));
            publish_run(&report, program, format, || text)?;
            return Ok(None);
        }

        timings::enter("cache");
        let known = cache.verdicts(&session, &learned)?;
        let verdicts = Campaign { session: &mut session, learned: Some(&learned), known: Some(&known) }.run()?;
        timings::enter("report");
        let mutants = Some(assemble::mutants(program, verdicts.into_iter().map(Some)));
        let (protocols, rules) = (Some(assemble::protocols(&session, &learned)), Some(assemble::rules(&learned)));
        let mut report =
            Report { settings: Some(settings), mutants, protocols, rules, ..assemble::session(&session, &learned) };
        report.summary = Some(assemble::summary(&session, &report));
        cache.keep(&report)?;
        Ok(Some(Finished { session, learned, report, model }))
    }
}
