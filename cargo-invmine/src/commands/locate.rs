//! `cargo invmine locate`.

use crate::console::Console;
use crate::options::{LocateOptions, Method};
use anyhow::{Context, Result, ensure};
use invmine_analysis::locate::Source;
use invmine_engine::locate::{output, ranking::Inquiry, recent, steps::FirstRun, steps::Priors};
use invmine_model::{Program, Status};
use invmine_report::{assemble, document::Report, failures::FailureRecord, files, notices::Notice, suspects};
use invmine_source::{OperatorChoice, Project, scan};
use invmine_store::TrainedModel;
use invmine_system::read_input;
use std::{path::Path, time::Duration};

/// CI services cut a log far shorter.
const MAX_LOG_BYTES: u64 = 256 << 20;

struct Locating<'a> {
    project: &'a Project,
    program: &'a Program,
    priors: Priors,
    options: &'a LocateOptions,
    console: &'a Console,
}

pub fn locate(options: &LocateOptions, console: &Console) -> Result<Status> {
    let project = &options.cargo.project()?;
    let (program, path) =
        (&scan(project, OperatorChoice::NONE), options.model.clone().unwrap_or(TrainedModel::path(project)));
    let is_needed = options.model.is_some() || options.method == Method::Bayes;
    let model = (is_needed || path.exists()).then(|| TrainedModel::load(&path)).transpose()?;
    let changes = if options.ignore_changes { Default::default() } else { recent::changes(project, program) };
    let locating = Locating { project, program, priors: Priors { model, changes }, options, console };
    let (report, has_failures) =
        options.from.as_ref().map_or_else(|| locating.by_running(), |log| locating.by_reading(log))?;
    if has_failures {
        files::amend(project, |last| {
            last.suspects.clone_from(&report.suspects);
            last.failures.clone_from(&report.failures);
            last.functions = last.functions.take().or(report.functions.clone());
        })?;
        console.open_if_asked(&options.page, project);
    }
    let found = has_failures.then_some(&report);
    console.publish(&report, || suspects::located(program, found, options.from.is_some(), options.top))
}

/// Each way gives a report, and tells whether any test fails.
impl Locating<'_> {
    fn by_reading(&self, log: &Path) -> Result<(Report, bool)> {
        let text = read_input(log, MAX_LOG_BYTES).with_context(|| format!("cannot read {}", log.display()))?;
        let (printed, advice) = (output::failures(&text), "paste what `cargo test` or nextest printed");
        let is_test_log = !printed.is_empty() || text.contains("test result: ") || text.contains(" tests run: ");
        ensure!(is_test_log, "{} shows no failed test and no panic; {advice}", log.display());
        if self.priors.model.is_none() && !printed.is_empty() {
            self.console.progress.notice(Notice::NoModel);
        }
        let mut inquiry = Inquiry::of_log(self.program, &printed, self.priors.model.as_ref());
        inquiry.changes = self.priors.changes.clone();
        Ok((self.conclude(&inquiry, self.program, Report::new()), !printed.is_empty()))
    }

    fn by_running(&self) -> Result<(Report, bool)> {
        let &Self { project, program, options, console, ref priors } = self;
        let request = options.tests.request(project, console);
        let mut run = FirstRun::make(request, program)?;
        let report = assemble::traced(program, &run.baseline, &run.learned);
        console.progress.explain_reduced_tracing(&report);
        let has_failures = !run.observed.failing.is_empty();
        let mut runs_mutants = has_failures && options.budget > 0 && options.method == Method::All;
        if runs_mutants && let Err(gap) = request.protection()?.require() {
            console.progress.warn(&gap.to_string());
            runs_mutants = false;
        }
        let first = priors.inquiry(program, &run.observed, None);
        if !runs_mutants {
            return Ok((self.conclude(&first, program, report), has_failures));
        }
        console.progress.notice(Notice::FirstSuspects(&suspects::records(program, first.suspects(None))));
        let (mutated, probed) = &run.probe(request, Duration::from_secs(options.budget), priors)?;
        Ok((self.conclude(&priors.inquiry(mutated, &run.observed, Some(probed)), mutated, report), true))
    }

    fn conclude(&self, inquiry: &Inquiry, program: &Program, report: Report) -> Report {
        let only = match self.options.method {
            Method::All => None,
            Method::Backtrace => Some(Source::Backtrace),
            Method::Bayes => Some(Source::Bayes),
            Method::Ochiai => Some(Source::Spectrum),
        };
        let failures =
            Vec::from_iter(inquiry.stories(only).into_iter().map(|it| FailureRecord::new(self.project, program, it)));
        let suspects = Some(suspects::records(program, inquiry.suspects(only)));
        Report { suspects, failures: Some(failures).filter(|all| !all.is_empty()), ..report }
    }
}
