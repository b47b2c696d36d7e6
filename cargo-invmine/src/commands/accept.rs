//! `cargo invmine accept`.

use crate::pipeline::{self, Finished};
use crate::{console::Console, options::AcceptOptions};
use anyhow::{Context, Result, ensure};
use invmine_engine::generators::{Aim, generators};
use invmine_engine::{mutation::Accepted, mutation::Wanted};
use invmine_model::{GENERATION, Program, Status};
use invmine_report::bugs::{self, BugRecord};
use invmine_report::mutant::SHORTEST_ID;
use invmine_report::{check, document::Report, files, gates, mutant::find_by_id, notices::Notice, unjudged};
use invmine_source::{OperatorChoice, Project, scan};
use invmine_store::lock::{Dismissal, Survivor, Survivors};
use invmine_store::{Lock, LockPart};
use std::collections::{HashMap, HashSet};

pub fn accept(options: &AcceptOptions, console: &Console) -> Result<Status> {
    let mut project = options.mutants.project(&options.cargo)?;
    if let Some(status) = dismiss_bugs(&project, options, console)? {
        return Ok(status);
    }
    let (old, whole) = (Lock::load_or_new(&project)?, scan(&project.with_all_members(), &OperatorChoice::every()));
    let is_filtered = options.mutants.is_partial() && !old.functions.is_empty();
    let is_whole = project.packages.len() == project.members.len();
    let is_renewed = old.functions.is_empty() || (is_whole && !is_filtered && options.ids.is_empty());
    project.reads_macros = is_renewed || old.knows_macros();
    let program = options.mutants.scan(&project)?;
    let request = options.tests.request(&project, console);
    let generators = generators(
        request,
        &Vec::from_iter(&project.packages),
        options.exploring.settings(),
        Aim::Invariants(&program),
    )?;
    let workspace = request.instrumented(&program)?;
    let own_part = LockPart::new(&program, &whole, |_| true).of(&old);
    let wanted = Wanted { lock: Some(&own_part), generators: &generators, ..Wanted::default() };
    let Some(finished) = pipeline::run(&workspace, options.fresh, wanted, console)? else { return Ok(Status::Broken) };
    let Finished { mut report, accepted: Accepted { lock: behaviour, secrets }, .. } = finished;
    gates::check_measured(&report, true, false)?;

    let mut lock = old.clone();
    // The invariants that stay were mined from the tests as the lock has them.
    if !is_filtered {
        lock.tests.retain(|key, _| !is_whole && !behaviour.tests.contains_key(key));
        lock.thresholds.retain(|key, _| lock.tests.contains_key(key));
        lock.tests.extend(behaviour.tests.clone());
        lock.thresholds.extend(behaviour.thresholds.clone());
    }
    let mutated = HashSet::<_>::from_iter(program.mutants.iter().filter_map(|mutant| mutant.function));
    LockPart::new(&program, &whole, |id| !is_filtered || mutated.contains(&id)).replace(&mut lock, behaviour);
    lock.survivors = survivors(&whole, &report, &old, options)?;
    if is_renewed {
        lock.generation = Some(GENERATION);
    }
    lock.forget(&secrets);
    console.progress.notice(Notice::DropsSecrets(old.clone().forget(&secrets)));
    report.warnings.extend(unjudged::reasons(&report).into_iter().map(|reason| format!("not judged: {reason}")));
    let text = check::accepted(&lock, &old.followed(&whole));
    report.mark_known(&lock.survivors);
    report.name_findings(Report::load_or_empty(&project).mutants());
    files::save(&report, &project, &program)?;
    lock.save(&project)?;
    console.publish(&report, || text)
}

/// `None` unless the ids are those of bugs.
fn dismiss_bugs(project: &Project, options: &AcceptOptions, console: &Console) -> Result<Option<Status>> {
    let known = if options.ids.is_empty() { Vec::new() } else { files::load_bugs(project)? };
    let is_meant = |id: &String, bug: &BugRecord| id.len() >= SHORTEST_ID && bug.id.starts_with(id);
    let named = Vec::from_iter(known.iter().filter(|bug| options.ids.iter().any(|id| is_meant(id, bug))));
    if named.is_empty() {
        return Ok(None);
    }
    for id in &options.ids {
        let found = named.iter().filter(|bug| is_meant(id, bug)).count();
        ensure!(
            found == 1,
            "`{id}` is not the id of one bug; give more of it, and accept survivors by a command of their own"
        );
    }
    let reason = options.reason.as_ref().context("say with `--reason TEXT` why that is no bug")?;
    let mut lock = Lock::load_or_new(project)?;
    for bug in &named {
        lock.bugs
            .insert(bug.id.clone(), Dismissal { bug: format!("{}: {}", bug.file, bug.title), reason: reason.clone() });
    }
    lock.save(project)?;
    let report = Report { dismissed_bugs: Some(named.iter().copied().cloned().collect()), ..Report::new() };
    console.publish(&report, || bugs::dismissed(named.len())).map(Some)
}

/// A known survivor that this run did not judge stays, as long as its statement does.
fn survivors(whole: &Program, report: &Report, old: &Lock, options: &AcceptOptions) -> Result<Survivors> {
    let mut survivors = old.followed(whole);
    for caught in report.mutants().iter().filter(|mutant| mutant.is_caught()) {
        survivors.remove(&caught.id);
    }
    let missed = Vec::from_iter(report.mutants().iter().filter(|mutant| mutant.is_missed()));
    let find = |id: &String| find_by_id(&missed, id)?.with_context(|| format!("no survivor has the id `{id}`"));
    let named: Vec<_> = options.ids.iter().map(find).collect::<Result<_>>()?;
    let mutants = HashMap::<_, _>::from_iter(whole.mutants.iter().map(|mutant| (&mutant.key, mutant)));
    for mutant in if named.is_empty() { missed } else { named } {
        let survivor = survivors
            .entry(mutant.id.clone())
            .or_insert(Survivor { reason: options.reason.clone(), ..Survivor::default() });
        survivor.mutant = format!("{}: {}: {}", mutant.file, mutant.function, mutant.edit());
        survivor.reason = options.reason.clone().filter(|_| !options.ids.is_empty()).or(survivor.reason.take());
        mutants.get(&mutant.id).inspect(|mutant| survivor.pin(whole, mutant));
    }
    Ok(survivors)
}
