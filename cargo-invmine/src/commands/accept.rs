//! `cargo invmine accept`.

use super::pipeline::{Finished, Pipeline};
use super::show::find_by_id;
use super::{Status, publish};
use crate::cli::{AcceptOptions, Format};
use crate::execute::conformance::{self, Baseline};
use crate::execute::learn::Learned;
use crate::execute::session::{Session, Workspace};
use crate::mutate::{self, filter::Filter};
use crate::project::Project;
use crate::report::progress::count;
use crate::report::{files, model::Report};
use crate::store::lock::{self, Lock, Survivor, Unasserted};
use anyhow::{Context, Result};
use invmine_analysis::invariant::{Invariant, Point};
use std::collections::{BTreeMap, BTreeSet};

pub fn accept(options: &AcceptOptions, format: Format) -> Result<Status> {
    let project = Project::open(&options.cargo)?;
    let (old, filter) = (Lock::load(&project)?.unwrap_or_default(), Filter::new(&options.mutants)?);
    let program = mutate::scan(&project, &filter);
    filter.check_matched(program.mutants.len())?;
    let workspace = Workspace::open(&project, &program, options.tests.jobs(), "instrumented")?;
    let pipeline = Pipeline::start(&project, &program, &workspace, &options.tests, options.fresh)?;
    let Some(Finished { session, learned, mut report, .. }) = pipeline.run(false, format)? else {
        return Ok(Status::Broken);
    };
    let mut lock = behaviour(&session, &learned, &old)?;
    add_unasserted(&mut lock, &session, &report)?;
    lock.survivors = survivors(&project, &report, &old, options)?;
    let functions = lock.functions.values().map(|function| function.invariants.len() + function.observed.len());
    let invariants = functions.chain(lock.types.values().map(|of| of.invariants.len())).sum();
    let new = lock.survivors.keys().filter(|id| !old.survivors.contains_key(*id)).count();
    let text = format!(
        "Wrote {}: {}, {}, and {}, {new} of them new.\n",
        lock::FILE_NAME,
        count(invariants, "invariant"),
        count(lock.tests.len(), "test"),
        count(lock.survivors.len(), "known survivor")
    );
    lock.mark_known(&mut report);
    files::save(&report, &project, &program)?;
    lock.save(&project)?;
    publish(&report, format, || text).map(|()| Status::Done)
}

fn behaviour(session: &Session, learned: &Learned, old: &Lock) -> Result<Lock> {
    let (program, sources, mut lock) = (session.program, session.test_sources(), Lock::default());
    for (test, _) in session.trusted_runs() {
        let (key, fingerprint) = sources.identify(&session.bench.tests[test].test.name);
        let known = old.thresholds.get(&key).copied().unwrap_or(0);
        let threshold =
            if old.tests.get(&key) == Some(&fingerprint) { known } else { learned.calibration.threshold(&[test]) };
        lock.thresholds.extend((threshold > 0).then(|| (key.clone(), threshold)));
        lock.tests.insert(key, fingerprint);
    }
    let keys = conformance::keys(program);
    for (signature, _) in learned.calls.sorted() {
        let Some(id) = program.function_of(signature) else { continue };
        lock.functions.entry(keys[id].clone()).or_default().code = program.code_hash(id);
    }

    // Randomised tests give other invariants each time. While no code changes, the lock keeps its own.
    let is_same_code = |(key, function): (&String, &lock::Function)| {
        old.functions.get(key).is_none_or(|known| known.code == function.code)
    };
    let is_unchanged = lock.tests == old.tests && lock.functions.iter().all(is_same_code) && !old.functions.is_empty();
    let Baseline { model: known, .. } = session.baseline(old, learned);
    let model = if is_unchanged { &known } else { &learned.model };
    let refuted = session.refuted_unthinned(model)?;
    let is_kept = |(id, _): &(usize, &Invariant)| !refuted.contains(id) && (is_unchanged || learned.is_credible(*id));
    for (_, invariant) in model.invariants.iter().enumerate().filter(is_kept) {
        let list = match &invariant.point {
            _ if invariant.point.parse(&invariant.text()).is_none() => continue,
            Point::Type(name) if invariant.guaranteed => &mut lock.types.entry(name.clone()).or_default().invariants,
            // A private function's inputs are its callers' to change.
            Point::Exit(signature) if invariant.guaranteed || signature.public => {
                let Some(function) = program.function_of(signature).and_then(|id| lock.functions.get_mut(&keys[id]))
                else {
                    continue;
                };
                if invariant.guaranteed { &mut function.invariants } else { &mut function.observed }
            }
            _ => continue,
        };
        list.insert(invariant.text());
    }
    Ok(lock)
}

/// A survivor that changes a value shows that no test asserts it. It is kept if it can be trusted to
/// stay: a plain result of a call that a repeatable, self-contained test makes itself.
fn add_unasserted(lock: &mut Lock, session: &Session, report: &Report) -> Result<()> {
    let (keys, sources) = (conformance::keys(session.program), session.test_sources());
    let verdicts = report.mutants().iter().filter_map(|mutant| mutant.verdict.as_ref());
    let changed: BTreeSet<_> = verdicts
        .filter_map(|it| {
            Some((
                it.test.as_ref()?,
                it.evidence.call.as_ref()?,
                it.evidence.value.as_ref()?,
                it.evidence.before.as_ref()?,
            ))
        })
        .collect();
    for (test, text, value, before) in changed.into_iter().filter(|(_, _, value, _)| value.starts_with("result")) {
        let Some(profile) = session.bench.tests.iter().find(|it| it.test.name == *test && !it.varies && !it.shares)
        else {
            continue;
        };
        let gives = match &**before {
            "true" => value.clone(),
            "false" => format!("!{value}"),
            _ => format!("{value} == {before}"),
        };
        let calls = profile.traces[0].calls()?;
        let Some((call, true)) = conformance::repeat(&calls, text, &gives) else { continue };
        let function = session.program.function_of(&call.function).and_then(|id| lock.functions.get_mut(&keys[id]));
        function.into_iter().for_each(|it| {
            _ = it.unasserted.insert(Unasserted {
                test: sources.identify(test).0,
                call: text.clone(),
                gives: gives.clone(),
            })
        });
    }
    Ok(())
}

/// A known survivor that this run did not judge stays, as long as its code does.
fn survivors(
    project: &Project,
    report: &Report,
    old: &Lock,
    options: &AcceptOptions,
) -> Result<BTreeMap<String, Survivor>> {
    let existing: BTreeSet<String> =
        mutate::scan(project, &Filter::every_operator()).mutants.into_iter().map(|mutant| mutant.id).collect();
    let mut survivors = old.survivors.clone();
    survivors.retain(|id, _| existing.contains(id));
    let missed: Vec<_> = report.mutants().iter().filter(|mutant| mutant.is_missed()).cloned().collect();
    let named = options
        .ids
        .iter()
        .map(|id| Ok(&find_by_id(&missed, id)?.with_context(|| format!("no survivor has the id `{id}`"))?.id));
    let named: BTreeSet<&String> = named.collect::<Result<_>>()?;
    for mutant in report.mutants() {
        if mutant.is_caught() {
            survivors.remove(&mutant.id);
        } else if mutant.is_missed() && (named.is_empty() || named.contains(&mutant.id)) {
            let (text, reason) =
                (format!("{}: {}: {}", mutant.file, mutant.function, mutant.edit()), options.reason.clone());
            let survivor =
                survivors.entry(mutant.id.clone()).or_insert(Survivor { mutant: text, reason: reason.clone() });
            survivor.reason = reason.filter(|_| !named.is_empty()).or(survivor.reason.take());
        }
    }
    Ok(survivors)
}
