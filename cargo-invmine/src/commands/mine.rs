//! `cargo invmine mine`.

use super::{Status, export, publish, traced};
use crate::cli::{Format, MineOptions};
use crate::execute::learn::{self, Runs};
use crate::mutate::filter::Filter;
use crate::project::Project;
use crate::report::model::{Holdout, Report};
use crate::report::{self, assemble, daikon, invariants, progress};
use crate::store::inputs::Inputs;
use anyhow::{Result, ensure};
use invmine_analysis::daikon::Trace;
use invmine_analysis::holdout;
use invmine_analysis::invariant::{Invariant, Places};
use std::collections::BTreeMap;

pub fn mine(options: &MineOptions, format: Format) -> Result<Status> {
    let seed = options.tests.seed;
    let report = match (options.paths.is_empty(), format) {
        (true, Format::Daikon) => {
            return traced::with_runs(&options.cargo, &options.tests, |runs| {
                by_daikon(&converted(runs)?, options, format)
            });
        }
        (true, _) => {
            traced::with_session(&Project::open(&options.cargo)?, &options.tests, &Filter::no_mutants(), |session| {
                let name = |test: usize| session.bench.tests[test].test.name.clone();
                let holdout = options
                    .validate
                    .then(|| validate(&session.trusted_runs(), seed, name, |test| session.partly_run(Some(test))))
                    .transpose()?;
                Ok(Report { holdout, ..assemble::session(session, &session.learn(seed)?) })
            })?
        }
        (false, _) => match Inputs::read(&options.paths)? {
            Inputs::Daikon(trace) => return by_daikon(&trace, options, format),
            Inputs::Own(files) if format == Format::Daikon => {
                return by_daikon(&converted(&traced::as_runs(&files))?, options, format);
            }
            Inputs::Own(files) => {
                let (runs, name) = (traced::as_runs(&files), |file: usize| files[file].files[0].display().to_string());
                let holdout = options.validate.then(|| validate(&runs, seed, name, |_| Places::new())).transpose()?;
                Report { holdout, ..assemble::learned(&learn::learn(&runs, Places::new(), seed)?) }
            }
        },
    };
    publish(&report, format, || invariants::all(&report, options.all))?;
    Ok(Status::Done)
}

/// invmine's own traces, as Daikon would read them.
fn converted(runs: &Runs) -> Result<Trace> {
    let (mut file, mut trace) = (tempfile::tempfile()?, Trace::default());
    export::daikon(runs, &mut file)?;
    std::io::Seek::rewind(&mut file)?;
    trace.read(file)?;
    Ok(trace)
}

fn by_daikon(trace: &Trace, options: &MineOptions, format: Format) -> Result<Status> {
    ensure!(!options.validate, "`--validate` leaves tests out, and Daikon's files name none");
    if trace.unfinished_calls() > 0 {
        progress::status(
            "Ignoring",
            &format!("{} that did not return", progress::count(trace.unfinished_calls(), "call")),
        );
    }
    let listings = trace.mine();
    if format == Format::Daikon {
        report::print(&daikon::text(&listings))?;
    } else {
        let report = daikon::report(listings);
        publish(&report, format, || invariants::all(&report, options.all))?;
    }
    Ok(Status::Done)
}

fn validate(
    runs: &Runs,
    seed: u64,
    name: impl Fn(usize) -> String,
    partly_run_without: impl Fn(&str) -> Places,
) -> Result<Holdout> {
    let mut tests: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for (id, traces) in runs.iter().filter_map(|(id, runs)| Some((*id, runs.first()?))) {
        let own = name(id);
        traces.read(|call| {
            tests.entry(if call.test.is_empty() { own.clone() } else { call.test.to_string() }).or_default().push(call)
        })?;
    }
    let (names, calls): (Vec<String>, Vec<_>) = tests.into_iter().unzip();
    progress::status("Validating", &format!("without each of {} in turn", progress::count(names.len(), "test")));
    let partly_run: Vec<Places> = names.iter().map(|name| partly_run_without(name)).collect();
    let broken = holdout::broken_when_left_out(&calls, &partly_run, seed);
    let breaking = names.iter().zip(broken).filter(|(_, broken)| !broken.is_empty());
    let describe = |invariant: &Invariant| format!("{}: {}", invariant.point.name(), invariant.text());
    Ok(Holdout {
        tests: names.len(),
        breaking: breaking.map(|(name, broken)| (name.clone(), broken.iter().map(describe).collect())).collect(),
    })
}
