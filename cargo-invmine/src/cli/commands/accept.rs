//! `cargo invmine accept`.

use crate::cli::pipeline::{self, Extra, Judged};
use crate::cli::{console::Console, options::AcceptOptions, workspace::Request};
use crate::model::Status;
use crate::report::{check, document::Report, files, mutant::find_by_id};
use crate::source::{OperatorChoice, Project, scan};
use crate::store::Lock;
use crate::store::lock::{Survivor, Survivors};
use anyhow::{Context, Result};

pub fn accept(options: &AcceptOptions, console: &Console) -> Result<Status> {
    let project = options.cargo.project()?;
    let (old, program) = (Lock::load(&project)?.unwrap_or_default(), options.mutants.scan(&project)?);
    let workspace = Request { project: &project, tests: &options.tests, console }.instrumented(&program)?;
    let judged = pipeline::judge(&workspace, options.fresh, Extra::Lock(&old))?;
    let Some(Judged { mut report, mut lock, .. }) = judged else { return Ok(Status::Broken) };
    lock.survivors = survivors(&project, &report, &old, options)?;
    let text = check::accepted(&lock, &old);
    report.mark_known(&lock);
    files::save(&report, &project, &program)?;
    lock.save(&project)?;
    console.publish(&report, || text)
}

/// A known survivor that this run did not judge stays, as long as its code does.
fn survivors(project: &Project, report: &Report, old: &Lock, options: &AcceptOptions) -> Result<Survivors> {
    let (mut existing, mut survivors) = (scan(project, &OperatorChoice::every()).keys(), old.survivors.clone());
    for caught in report.mutants().iter().filter(|mutant| mutant.is_caught()) {
        existing.remove(&caught.id);
    }
    survivors.retain(|key, _| existing.contains(key));
    let missed = Vec::from_iter(report.mutants().iter().filter(|mutant| mutant.is_missed()));
    let find = |id: &String| find_by_id(&missed, id)?.with_context(|| format!("no survivor has the id `{id}`"));
    let named: Vec<_> = options.ids.iter().map(find).collect::<Result<_>>()?;
    for mutant in if named.is_empty() { missed } else { named } {
        let (text, reason) =
            (format!("{}: {}: {}", mutant.file, mutant.function, mutant.edit()), options.reason.clone());
        let survivor = survivors.entry(mutant.id.clone()).or_insert(Survivor { mutant: text, reason: reason.clone() });
        survivor.reason = reason.filter(|_| !options.ids.is_empty()).or(survivor.reason.take());
    }
    Ok(survivors)
}
