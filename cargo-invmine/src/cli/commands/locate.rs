//! `cargo invmine locate`.

use crate::cli::options::{LocateOptions, Method};
use crate::cli::{console::Console, groups::TestOptions, workspace::Request};
use crate::engine::locate::probing::{self, Probed, Prober};
use crate::engine::locate::{observed::Observed, output, ranking::Inquiry, recent};
use crate::engine::{learn, survey::Depth};
use crate::model::{Program, Status, TestName};
use crate::report::{assemble, document::Report, failures::FailureRecord, files, notices::Notice, suspects};
use crate::run::Allowance;
use crate::source::{OperatorChoice, Outline, Project, scan};
use crate::store::TrainedModel;
use crate::system::read_input;
use anyhow::{Context, Result, ensure};
use invmine_analysis::locate::Source;
use std::{path::Path, sync::Arc, time::Duration};

/// A test that takes longer is taken to hang, unless `--timeout` says otherwise.
const TIMEOUT_SECONDS: u64 = 30;
/// In the second build, a test that hangs is known, and is not worth a longer wait than this.
const SECOND_TIMEOUT: Allowance = Allowance(10, 3);
/// About a tenth of a second.
const HEAVY_STEPS: u64 = 1_000_000;
/// CI services cut a log far shorter.
const MAX_LOG_BYTES: u64 = 256 << 20;

struct Locating<'a> {
    project: &'a Project,
    program: &'a Program,
    model: Option<TrainedModel>,
    changes: recent::Changes,
    options: &'a LocateOptions,
    console: &'a Console,
}

/// What a build with no mutants shows.
struct Traced {
    observed: Observed,
    report: Report,
    slowest: Duration,
    /// The passing tests that are too slow to run with mutants.
    heavy: Vec<TestName>,
    outline: Arc<Outline>,
    /// Whether the failures are known to be no doing of the instrumentation.
    is_confirmed: bool,
}

pub fn locate(options: &LocateOptions, console: &Console) -> Result<Status> {
    let project = &options.cargo.project()?;
    let (program, path) =
        (&scan(project, OperatorChoice::NONE), options.model.clone().unwrap_or(TrainedModel::path(project)));
    let is_needed = options.model.is_some() || options.method == Method::Bayes;
    let model = (is_needed || path.exists()).then(|| TrainedModel::load(&path)).transpose()?;
    let changes = if options.ignore_changes { Default::default() } else { recent::changes(project, program) };
    let locating = Locating { project, program, model, changes, options, console };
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
        if self.model.is_none() && !printed.is_empty() {
            self.console.progress.notice(Notice::NoModel);
        }
        let mut inquiry = Inquiry::of_log(self.program, &printed, self.model.as_ref());
        inquiry.changes = self.changes.clone();
        Ok((self.conclude(&inquiry, self.program, Report::new()), !printed.is_empty()))
    }

    fn by_running(&self) -> Result<(Report, bool)> {
        let (Self { project, program, options, console, .. }, events) = (self, &self.console.progress);
        let tests = &TestOptions { timeout: options.tests.timeout.or(Some(TIMEOUT_SECONDS)), ..options.tests.clone() };
        let request = Request { project, tests, console };
        let mut traced = self.trace(request, Depth::Traced)?;
        if !traced.is_confirmed {
            traced = self.trace(request, Depth::Full)?;
        }
        let Traced { mut observed, report, slowest, heavy, outline, .. } = traced;
        events.steps_down(&report);
        let has_failures = !observed.failing.is_empty();
        if !has_failures || options.budget == 0 || options.method != Method::All {
            return Ok((self.conclude(&self.inquiry(program, &observed, None), program, report), has_failures));
        }
        if let Err(gap) = tests.sandbox.protection()?.require() {
            events.warn(&gap.to_string());
            return Ok((self.conclude(&self.inquiry(program, &observed, None), program, report), true));
        }
        events.notice(Notice::FirstSuspects(&suspects::records(
            program,
            self.inquiry(program, &observed, None).suspects(None),
        )));

        // Doctests are slow to build, and are needed again only if nothing else fails.
        let no_doctests = observed.failing.iter().any(|failing| failing.name.doctest().is_none());
        let tests =
            &TestOptions { no_doctests, timeout: Some(SECOND_TIMEOUT.time(slowest).as_secs()), ..tests.clone() };
        let program = &probing::near_suspects(&scan(project, &OperatorChoice::every()), &observed, &outline);
        let workspace = Request { tests, ..request }.instrumented(program)?;
        let prepared = workspace.prepare(false)?.with_depth(Depth::Untraced, heavy);
        let (_, runner, baseline) = &workspace.baseline(prepared)?;
        observed.add_branches(program, &baseline.tests);
        // A function that a mutant repairs, and that stays first for one more round, is seldom overtaken.
        let mut leader = None;
        let is_settled = |probed: &Probed| {
            let now = self.inquiry(program, &observed, Some(probed)).repaired_leader();
            std::mem::replace(&mut leader, now) == now && now.is_some()
        };
        let probed = Prober { program, baseline, runner, events }.probe(
            &observed,
            Duration::from_secs(options.budget),
            is_settled,
        )?;
        Ok((self.conclude(&self.inquiry(program, &observed, Some(&probed)), program, report), true))
    }

    /// Unless the depth is full, only the target of one failing test is run with no instrumentation.
    fn trace(&self, request: Request, depth: Depth) -> Result<Traced> {
        let (program, workspace) = (self.program, request.instrumented(self.program)?);
        let prepared = workspace.prepare(false)?.with_depth(depth, Vec::new());
        let outline = prepared.outline.clone();
        let (.., baseline) = workspace.baseline(prepared)?;
        let learned = learn::from_tests(program, &baseline.tests, request.tests.seed, &self.console.progress)?;
        let slowest =
            baseline.tests.all.iter().filter(|test| !test.hangs()).map(|test| test.elapsed).max().unwrap_or_default();
        let observed = Observed::gather(program, &baseline.tests, &learned)?;
        let heavy = baseline.tests.all.iter().filter(|it| it.failure.is_none() && it.steps > HEAVY_STEPS);
        let heavy = heavy.map(|test| test.name().clone()).collect();
        let failing = baseline.tests.all.iter().filter(|test| test.failure.is_some());
        let is_confirmed = match failing.min_by_key(|test| (test.hangs(), !test.name().target.is_integration())) {
            Some(test) if depth != Depth::Full => workspace.fails_plainly(test.name())?,
            _ => true,
        };
        Ok(Traced {
            observed,
            report: assemble::traced(program, &baseline, &learned),
            slowest,
            heavy,
            outline,
            is_confirmed,
        })
    }

    fn inquiry<'i>(&self, program: &'i Program, observed: &'i Observed, probed: Option<&'i Probed>) -> Inquiry<'i> {
        let mut inquiry = Inquiry::of_run(program, observed, self.model.as_ref());
        (inquiry.probed, inquiry.changes) = (probed, self.changes.clone());
        inquiry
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
