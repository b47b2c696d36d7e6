//! `cargo invmine study`.

use super::{Status, publish, traced};
use crate::cli::{Format, StudyOptions};
use crate::execute::experiment::Experiment;
use crate::execute::session::Session;
use crate::mutate::filter::Filter;
use crate::project::Project;
use crate::report::model::Report;
use crate::report::study::{Row, Study};
use crate::report::{files, progress};
use crate::system::locked;
use anyhow::{Result, ensure};
use invmine_analysis::cluster::Distance;
use invmine_analysis::invariant::Claim;
use invmine_analysis::study::{Logs, Outcome, Setting};
use std::sync::Mutex;

pub fn study(options: &StudyOptions, format: Format) -> Result<Status> {
    let filter = Filter::new(&options.mutants)?;
    let project = Project::open(&options.cargo)?;
    let study = traced::with_session(&project, &options.tests, &filter, |session| {
        filter.check_matched(session.program.mutants.len())?;
        measure(session, options)
    })?;
    files::amend(&project, |report| report.study = Some(study.clone()))?;
    options.page.open.then(|| files::open(&project));
    let text = study.text();
    publish(&Report { study: Some(study), ..Report::new() }, format, || text)?;
    Ok(Status::Done)
}

fn measure(session: &Session, options: &StudyOptions) -> Result<Study> {
    let (program, seed, runs) = (session.program, options.tests.seed, usize::from(options.runs));
    let learned = session.learn(seed)?;
    let experiment = Experiment { session, learned: &learned };
    let is_reached = |mutant: &usize| {
        let site = session.builder.plan.switch(program, *mutant);
        site.is_some_and(|(site, _)| session.bench.tests.iter().any(|test| test.reach.sites.contains_key(&site)))
    };
    let mutants = fastrand::Rng::with_seed(seed)
        .choose_multiple((0..program.mutants.len()).filter(is_reached), options.sample.get());
    let subjects: Vec<_> = std::iter::repeat_n(None, runs).chain(mutants.into_iter().map(Some)).collect();
    let (logs, sizes) = (Mutex::new(Logs::default()), [runs, subjects.len() - runs]);
    let (broken, is_changed): (Vec<usize>, Vec<bool>) = experiment
        .logs(subjects, |index, log| {
            let mut logs = locked(&logs);
            log.calls.into_iter().for_each(|call| logs.add(index, call));
            (log.violations.0.len(), log.is_changed)
        })?
        .into_iter()
        .unzip();
    let changed = is_changed[runs..].iter().filter(|&&changed| changed).count();
    ensure!(changed > 0, "no mutant changes what the tests run, so there is nothing to detect; add a test first");

    let distances = [None].into_iter().chain(Distance::ALL.map(Some));
    let ks = [1].into_iter().chain(options.clusters.iter().map(|&k| usize::from(k)).filter(|&k| k > 1));
    let settings: Vec<Setting> =
        distances.flat_map(|distance| ks.clone().map(move |k| Setting { distance, k })).collect();
    progress::status("Studying", &progress::count(settings.len(), "setting"));
    let outcomes = locked(&logs).study(&settings, sizes, seed);
    let row = |algorithm: &str, k, distance: &str, outcome: &Outcome, added| {
        let counted = outcome.broken_by_mutants.iter().zip(&is_changed[runs..]).filter(|(_, changed)| **changed);
        let outcome = Outcome { broken_by_mutants: counted.map(|(broken, _)| *broken).collect(), ..outcome.clone() };
        Row::new(algorithm, k, distance, &outcome, added)
    };
    let mut rows = Vec::new();
    for (Setting { distance, k }, outcome) in settings.into_iter().zip(&outcomes) {
        let (algorithm, distance) = distance.map_or(("random split", "-"), |distance| ("k-medoids", distance.name()));
        rows.push(row(
            algorithm,
            Some(k),
            distance,
            outcome,
            outcome.invariants as i64 - outcomes[0].invariants as i64,
        ));
    }
    let used = learned.model.invariants.iter().filter(|invariant| invariant.guaranteed && !invariant.refuted);
    let implications = used.clone().filter(|invariant| matches!(invariant.claim, Claim::Implies(..))).count();
    let own = Outcome {
        invariants: used.count(),
        implications,
        broken_by_correct: broken[1..runs].into(),
        broken_by_mutants: broken[runs..].into(),
    };
    rows.push(row("invmine", None, Distance::Naive.name(), &own, implications as i64));
    Ok(Study {
        runs,
        mutants: changed,
        rows,
        unchanged_runs: options.controls,
        false_kills: experiment.false_kills(options.controls)?,
    })
}
