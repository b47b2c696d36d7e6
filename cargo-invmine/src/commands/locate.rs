//! `cargo invmine locate`.

use super::{Status, publish};
use crate::cli::{Format, LocateOptions, Method, TestOptions};
use crate::execute::learn::Learned;
use crate::execute::session::{Session, Workspace};
use crate::locate::experiments::{self, Experiment};
use crate::locate::observed::Observed;
use crate::locate::output::{self, Places};
use crate::locate::ranking::Case;
use crate::locate::{recent, trained::Model};
use crate::mutate::{self, Program, filter::Filter};
use crate::project::Project;
use crate::project::test_sources::doctest_place;
use crate::report::model::{Report, Suspect};
use crate::report::terminal::Terminal;
use crate::report::{assemble, files, progress};
use crate::store;
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::time::Duration;

/// A test that takes longer is taken to hang, unless `--timeout` says otherwise.
const TIMEOUT_SECONDS: u64 = 30;
/// The time that a plain run gives to mutants, when the project's tests fail.
const QUICK_BUDGET: Duration = Duration::from_secs(3);
/// About as many as can be built and run in the default budget.
const MAX_MUTANTS: usize = 3000;
const MAX_LOG_BYTES: u64 = 256 << 20;

pub fn locate(options: &LocateOptions, format: Format) -> Result<Status> {
    let project = Project::open(&options.cargo)?;
    let program = mutate::scan(&project, &Filter::no_mutants());
    let path = Model::path(&project, options.model.as_deref());
    let is_needed = options.model.is_some() || options.method == Method::Bayes;
    let model = (is_needed || path.exists()).then(|| Model::load(&path)).transpose()?;
    let (report, has_failures) = match &options.from {
        Some(log) => from_log(log, &project, &program, model.as_ref(), options)?,
        None => from_tests(&project, &program, model.as_ref(), options)?,
    };
    let text = match report.suspects.as_deref().unwrap_or_default() {
        _ if !has_failures => "No test fails, so there is no fault to locate.\n".to_owned(),
        [] if options.from.is_some() => {
            "Nothing in the log points into the project's code; run `cargo invmine locate` on the failing tree.\n"
                .to_owned()
        }
        [] => "Nothing points into the project's code, so look in the tests themselves.\n".to_owned(),
        suspects => Terminal::new(&program).suspects(suspects, options.top),
    };
    if has_failures {
        files::amend(&project, |last| {
            last.suspects.clone_from(&report.suspects);
            last.functions = last.functions.take().or(report.functions.clone());
        })?;
        options.page.open.then(|| files::open(&project));
    }
    publish(&report, format, || text)?;
    Ok(Status::Done)
}

fn from_log(
    log: &Path,
    project: &Project,
    program: &Program,
    model: Option<&Model>,
    options: &LocateOptions,
) -> Result<(Report, bool)> {
    let text = store::read_input(log, MAX_LOG_BYTES).with_context(|| format!("cannot read {}", log.display()))?;
    let printed = output::failures(&text);
    let is_test_log = text.contains("test result: ") || text.contains(" tests run: ");
    ensure!(
        is_test_log || !printed.is_empty(),
        "{} shows no failed test and no panic; paste what `cargo test` or nextest printed",
        log.display()
    );
    if model.is_none() && !printed.is_empty() {
        progress::warn("there is no trained model, so only backtraces are used; `cargo invmine --train` makes one");
    }
    let mut case = Case::of_log(Places::new(program), &printed, model);
    if !options.ignore_changes && !printed.is_empty() {
        case.changes = recent::changes(project, program);
    }
    Ok((Report { suspects: Some(case.suspects(options.method)), ..Report::new() }, !printed.is_empty()))
}

fn from_tests(
    project: &Project,
    program: &Program,
    model: Option<&Model>,
    options: &LocateOptions,
) -> Result<(Report, bool)> {
    let tests = TestOptions { timeout: options.tests.timeout.or(Some(TIMEOUT_SECONDS)), ..options.tests };
    let (mut observed, report, slowest) = {
        let workspace = Workspace::open(project, program, tests.jobs(), "instrumented")?;
        let session = Session::prepare(project, program, &workspace, &tests)?;
        let learned = session.learn(tests.seed)?;
        let slowest =
            session.bench.tests.iter().filter(|it| !it.is_hung()).map(|it| it.elapsed.as_secs()).max().unwrap_or(0);
        (Observed::gather(&session, &learned)?, assemble::session(&session, &learned), slowest)
    };
    let has_failures = !observed.failing.is_empty();
    let experiments = if has_failures && options.budget > 0 && options.method == Method::All {
        // Doctests are slow to build, and are needed again only if nothing else fails.
        let no_doctests = observed.failing.iter().any(|failing| doctest_place(&failing.name).is_none());
        probe(
            project,
            &mut observed,
            &TestOptions { no_doctests, timeout: Some(slowest * 10 + 3), ..tests },
            options.budget,
        )?
    } else {
        Vec::new()
    };
    let mut case = Case::of_run(Places::new(program), &observed, model);
    case.experiments = experiments;
    if !options.ignore_changes {
        case.changes = recent::changes(project, program);
    }
    Ok((Report { suspects: Some(case.suspects(options.method)), ..report }, has_failures))
}

/// Builds again, with every operator's mutants in the likeliest blocks, and runs those.
fn probe(project: &Project, observed: &mut Observed, tests: &TestOptions, seconds: u64) -> Result<Vec<Experiment>> {
    let (filter, spectrum) =
        (Filter::every_operator(), observed.spectrum(&Vec::from_iter(0..observed.failing.len()), false));
    let everything = mutate::scan(project, &filter).mutants.into_iter().filter(|mutant| mutant.site.is_some());
    let mut near: Vec<(f64, String)> =
        everything.filter_map(|mutant| Some((*spectrum.get(&mutant.block?)?, mutant.id))).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let program = mutate::scan(project, &filter.only(near.into_iter().take(MAX_MUTANTS).map(|(_, id)| id).collect()));
    let workspace = Workspace::open(project, &program, tests.jobs(), "instrumented")?;
    let session = Session::prepare(project, &program, &workspace, tests)?;
    observed.add_branches(&session);
    experiments::run(&session, observed, Duration::from_secs(seconds))
}

/// The list for a plain run whose tests fail, from the mutants that are built already.
pub fn quickly(session: &Session, learned: &Learned) -> Result<Vec<Suspect>> {
    let mut observed = Observed::gather(session, learned)?;
    observed.add_branches(session);
    let model = Model::load(&Model::path(session.project, None)).ok();
    let mut case = Case::of_run(Places::new(session.program), &observed, model.as_ref());
    case.experiments = experiments::run(session, &observed, QUICK_BUDGET)?;
    case.changes = recent::changes(session.project, session.program);
    Ok(case.suspects(Method::All))
}
