//! `cargo invmine locate`.

use crate::cli::options::{LocateOptions, Method};
use crate::cli::{console::Console, groups::TestOptions, workspace::Request};
use crate::engine::locate::probing::{self, Prober};
use crate::engine::locate::{observed::Observed, output, ranking::Inquiry, recent};
use crate::engine::{handover::Handover, learn};
use crate::model::{Program, Status};
use crate::report::suspects::{self, SuspectRecord};
use crate::report::{assemble, document::Report, files, notices::Notice};
use crate::run::Allowance;
use crate::source::{OperatorChoice, Project, scan};
use crate::store::TrainedModel;
use crate::system::read_input;
use anyhow::{Context, Result, ensure};
use invmine_analysis::locate::Source;
use std::{path::Path, time::Duration};

/// A test that takes longer is taken to hang, unless `--timeout` says otherwise.
const TIMEOUT_SECONDS: u64 = 30;
/// In the second build, a test that hangs is known, and is not worth a longer wait than this.
const SECOND_TIMEOUT: Allowance = Allowance(10, 3);
/// CI services cut a log far shorter.
const MAX_LOG_BYTES: u64 = 256 << 20;

struct Locating<'a> {
    project: &'a Project,
    program: &'a Program,
    model: Option<TrainedModel>,
    options: &'a LocateOptions,
    console: &'a Console,
}

pub fn locate(options: &LocateOptions, console: &Console) -> Result<Status> {
    let project = &options.cargo.project()?;
    let (program, path) =
        (&scan(project, OperatorChoice::NONE), options.model.clone().unwrap_or(TrainedModel::path(project)));
    let is_needed = options.model.is_some() || options.method == Method::Bayes;
    let model = (is_needed || path.exists()).then(|| TrainedModel::load(&path)).transpose()?;
    let locating = Locating { project, program, model, options, console };
    let (report, has_failures) =
        options.from.as_ref().map_or_else(|| locating.by_running(), |log| locating.by_reading(log))?;
    if has_failures {
        files::amend(project, |last| {
            last.suspects.clone_from(&report.suspects);
            last.functions = last.functions.take().or(report.functions.clone());
        })?;
        console.open_if_asked(&options.page, project);
    }
    let found = report.suspects.as_deref().filter(|_| has_failures);
    console.publish(&report, || suspects::located(program, found, options.from.is_some(), options.top))
}

/// Each way gives a report, and tells whether any test fails.
impl Locating<'_> {
    fn by_reading(&self, log: &Path) -> Result<(Report, bool)> {
        let text = read_input(log, MAX_LOG_BYTES).with_context(|| format!("cannot read {}", log.display()))?;
        let (printed, advice) = (output::failures(&text), "paste what `cargo test` or nextest printed");
        let is_test_log = !printed.is_empty() || text.contains("test result: ") || text.contains(" tests run: ");
        ensure!(is_test_log, "{} shows no failed test and no panic; {advice}", log.display());
        if self.model.is_none() && !printed.is_empty() {
            self.console.progress.notice(Notice::NoModel);
        }
        let suspects = Some(self.rank(Inquiry::of_log(self.program, &printed, self.model.as_ref())));
        Ok((Report { suspects, ..Report::new() }, !printed.is_empty()))
    }

    fn by_running(&self) -> Result<(Report, bool)> {
        let (Self { project, program, options, console, .. }, events) = (self, &self.console.progress);
        let tests = &TestOptions { timeout: options.tests.timeout.or(Some(TIMEOUT_SECONDS)), ..options.tests.clone() };
        let (mut observed, report, slowest) = {
            let workspace = Request { project, tests, console }.instrumented(program)?;
            let (_, baseline) = workspace.traced(Handover::Neither)?;
            let learned = learn::from_tests(program, &baseline.tests, tests.seed, events)?;
            let slowest = baseline.tests.all.iter().filter(|test| !test.hangs()).map(|test| test.elapsed).max();
            let observed = Observed::gather(program, &baseline.tests, &learned)?;
            (observed, assemble::traced(program, &baseline, &learned), slowest.unwrap_or_default())
        };
        events.steps_down(&report);
        let (has_failures, mut levers) = (!observed.failing.is_empty(), Vec::new());
        if has_failures && options.budget > 0 && options.method == Method::All {
            // Doctests are slow to build, and are needed again only if nothing else fails.
            let no_doctests = observed.failing.iter().any(|failing| failing.name.doctest().is_none());
            let tests =
                &TestOptions { no_doctests, timeout: Some(SECOND_TIMEOUT.time(slowest).as_secs()), ..tests.clone() };
            let program = &probing::near_suspects(&scan(project, &OperatorChoice::every()), &observed);
            let workspace = Request { project, tests, console }.instrumented(program)?;
            let (runner, baseline) = &workspace.traced(Handover::Neither)?;
            observed.add_branches(program, &baseline.tests);
            levers =
                Prober { program, baseline, runner, events }.levers(&observed, Duration::from_secs(options.budget))?;
        }
        let mut inquiry = Inquiry::of_run(program, &observed, self.model.as_ref());
        inquiry.levers = levers;
        Ok((Report { suspects: Some(self.rank(inquiry)), ..report }, has_failures))
    }

    fn rank(&self, mut inquiry: Inquiry) -> Vec<SuspectRecord> {
        if !self.options.ignore_changes {
            inquiry.changes = recent::changes(self.project, self.program);
        }
        let only = match self.options.method {
            Method::All => None,
            Method::Backtrace => Some(Source::Backtrace),
            Method::Bayes => Some(Source::Bayes),
            Method::Ochiai => Some(Source::Spectrum),
        };
        suspects::records(self.program, inquiry.suspects(only))
    }
}
