//! `cargo invmine mine`.

use crate::{Format, console::Console, options::MineOptions};
use anyhow::{Result, ensure};
use invmine_analysis::{daikon::Trace, invariant::Places};
use invmine_engine::generators::{Aim, generators};
use invmine_engine::{baseline::Baseline, learn};
use invmine_model::{Status, TestId};
use invmine_report::invariants::{self, Challenge, Holdout};
use invmine_report::{assemble, daikon, document::Report, notices::Notice, text::print};
use invmine_source::{OperatorChoice, scan};
use invmine_store::Inputs;

pub fn mine(options: &MineOptions, console: &Console) -> Result<Status> {
    let (seed, events, as_daikon) = (options.traced.tests.seed, &console.progress, console.format == Format::Daikon);
    let report = match (!options.paths.is_empty()).then(|| Inputs::read(&options.paths)).transpose()? {
        Some(Inputs::Daikon(trace)) => return by_daikon(&trace, options, console),
        Some(Inputs::Own(files)) if as_daikon => {
            return by_daikon(&daikon::converted(&learn::file_runs(&files))?, options, console);
        }
        None if as_daikon => {
            let trace = options.traced.with_tests(console, &|_, _, it| daikon::converted(&it.tests.trusted_runs()))?;
            return by_daikon(&trace, options, console);
        }
        Some(Inputs::Own(files)) => {
            let (runs, name) =
                (learn::file_runs(&files), |file: TestId| files[file.index()].files[0].display().to_string());
            let held_out = options.validate.then(|| learn::hold_out(&runs, name, |_| Places::new(), seed, events));
            let holdout = held_out.transpose()?.map(Holdout::new);
            Report { holdout, ..assemble::mined(&learn::learn(&runs, Places::new(), seed, events)?) }
        }
        None => {
            let project = &options.traced.cargo.project()?;
            let request = options.traced.tests.request(project, console);
            let packages = &Vec::from_iter(&request.project.packages)[..];
            let (program, settings) = (&scan(project, OperatorChoice::NONE), options.exploring.settings());
            let miners = &generators(request, packages, settings, Aim::Invariants(program))?;
            let is_challenged = options.validate && !miners.is_empty();
            let challengers =
                &generators(request, if is_challenged { packages } else { &[] }, settings, Aim::Challenge)?;
            request.with_traces(program, &|workspace, _, baseline @ Baseline { tests, .. }| {
                let name = |test: TestId| tests.all[test].name().to_string();
                let without =
                    |left_out: &str| learn::partly_run(program, tests.trusted().filter(|it| name(it.id) != left_out));
                let held_out =
                    options.validate.then(|| learn::hold_out(&tests.trusted_runs(), name, without, seed, events));
                let (mut holdout, learned) =
                    (held_out.transpose()?.map(Holdout::new), workspace.learn(baseline, miners)?);
                if let Some(holdout) = holdout.as_mut().filter(|_| !challengers.is_empty()) {
                    let broken = workspace.refuter(baseline).challenge(challengers, &learned.model)?;
                    holdout.generated = Some(Challenge::new(&learned.model, broken));
                }
                Ok(Report { holdout, ..assemble::traced(program, baseline, &learned) })
            })?
        }
    };
    events.explain_reduced_tracing(&report);
    console.publish(&report, || invariants::all(&report, options.all))
}

fn by_daikon(trace: &Trace, options: &MineOptions, console: &Console) -> Result<Status> {
    ensure!(!options.validate, "`--validate` leaves tests out, and Daikon's files name none");
    console.progress.notice(Notice::UnfinishedCalls(trace.unfinished_calls()));
    if console.format == Format::Daikon {
        return print(&daikon::text(&trace.mine())).map(|()| Status::Done);
    }
    let report = daikon::report(trace.mine());
    console.publish(&report, || invariants::all(&report, options.all))
}
