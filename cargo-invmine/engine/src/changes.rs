//! `--in-diff` and `--since`: which mutants a change puts in question.

use crate::against::{Revisions, comparison, unaccepted};
use crate::earlier::{Earlier, Tree};
use crate::{baseline::Depth, questioned::TestStates, request::Request};
use anyhow::{Result, bail};
use invmine_model::{
    Event, Evidence, Fact, Inclusion, ItemKind, Mutant, MutantKey, Program, TestName, first_difference,
};
use invmine_run::Suite;
use invmine_source::{Broken, Comparison, Diff, Filter, OperatorChoice, Project, change, default_branch};
use invmine_source::{is_rust, scan, scan_with};
use invmine_store::{Lock, lock::Survivors};
use invmine_system::{side_by_side, time_left, within_time_limit};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

/// Mutants whose verdict from before a change need not hold, each with the test that killed it then.
pub type Questioned = HashMap<MutantKey, Option<TestName>>;

/// The program with the mutants that pass the filter, and that the diff affects. Those that it leaves alone are there
/// too if `rechecks` says so.
pub fn select(
    request: Request,
    filter: &Filter,
    diff: Option<&Diff>,
    rechecks: impl Fn(&Program, &Mutant) -> bool,
) -> Result<(Program, Questioned)> {
    let Request { project, events, .. } = request;
    let present = || filter.scan(project);
    let Some(diff) = diff else {
        let mut program = present()?;
        if time_left().is_some() {
            mark_recent(&mut program, project);
        }
        return Ok((program, Questioned::new()));
    };
    let (program, before) = side_by_side(present, || before(request, diff, filter))?;
    let mut program = program?;
    let questioned = before.and_then(|before| question(request, &mut program, diff, filter, before));
    let questioned = match questioned {
        Err(error) if error.is::<Broken>() => {
            events.send(Event::CannotRewind);
            everything(&program)
        }
        questioned => within_time_limit(questioned)?.unwrap_or_else(|| everything(&program)),
    };
    events.send(Event::Selects { of: program.mutants.len() });
    Ok((narrowed(&program, &questioned, |mutant| rechecks(&program, mutant)), questioned))
}

/// Likewise, where a comparison shows what the edits of functions do, and which tests are not as they were.
pub fn for_review(
    revisions: &Revisions,
    project: &Project,
    mut program: Program,
    known: &Survivors,
) -> Result<Program> {
    let (Revisions { old, diff, change, .. }, comparison) = (revisions, revisions.comparison());
    let mut questioned = edited(&mut program, &old.program, diff, &comparison);
    questioned.extend(unaccepted(project, &old.project)?.into_iter().map(|key| (key, None)));
    let edits_only_functions = change.items.iter().all(|item| item.kind == ItemKind::Function || !item.is_edited());
    let is_compared_whole = edits_only_functions && !comparison.edits_test_code;
    program.edited = match diff.edited_settings().is_some() {
        true => None,
        false if is_compared_whole => Some(Default::default()),
        false => change.altered_names(&program),
    };
    let rechecks = !is_compared_whole || comparison.may_weaken_tests;
    Ok(narrowed(&program, &questioned, |mutant| rechecks && !known.contains_key(&mutant.key)))
}

fn narrowed(program: &Program, questioned: &Questioned, rechecks: impl Fn(&Mutant) -> bool) -> Program {
    let mut chosen = program.with_mutants(|mutant| questioned.contains_key(&mutant.key) || rechecks(mutant));
    for mutant in chosen.mutants.iter_mut().filter(|mutant| !questioned.contains_key(&mutant.key)) {
        mutant.inclusion = Inclusion::Recheck;
    }
    Program { is_for_change: true, ..chosen }
}

/// Marks the mutants in the functions that this branch has edited, as far as git tells.
fn mark_recent(program: &mut Program, project: &Project) {
    let since_branching = default_branch(project).and_then(|branch| Diff::since(&branch, project));
    let Ok(diff) = since_branching.or_else(|_| Diff::against("HEAD", project)) else { return };
    let changed = changed_lines(program, &diff);
    for mutant in &mut program.mutants {
        let source = &program.files[mutant.file].source;
        let range = mutant.function.map_or(&mutant.range, |id| &program.functions[id].range);
        let lines = source.line(range.start)..=source.line(range.end);
        mutant.is_recent = changed[mutant.file.index()].range(lines).next().is_some();
    }
}

/// For each file.
fn changed_lines(program: &Program, diff: &Diff) -> Vec<BTreeSet<usize>> {
    program.files.iter().map(|file| diff.changed_lines(&file.source.path, &file.source.text)).collect()
}

/// The survivors that a lock excuses, by the keys that they have now.
pub fn excused(lock: Option<Lock>, project: &Project, names_operators: bool) -> Survivors {
    let whole = || scan(&project.with_all_members(), &OperatorChoice::every());
    lock.map(|lock| lock.excused(&whole(), names_operators)).unwrap_or_default()
}

fn everything(program: &Program) -> Questioned {
    program.mutants.iter().map(|mutant| (mutant.key.clone(), None)).collect()
}

/// The program from before a change.
enum Before<'a> {
    /// From the checkout, with the earlier texts of its edited files.
    Scanned(Box<Program>),
    Copied(Box<(Tree, Earlier<'a>)>),
}

fn before<'a>(request: Request<'a>, diff: &Diff, filter: &Filter) -> Result<Before<'a>> {
    Ok(match diff.edits_of_source() {
        Some(contents) => Before::Scanned(scan_with(request.project, &filter.operators, contents).into()),
        None => Before::Copied(rewind(request, diff, filter)?),
    })
}

fn rewind<'a>(request: Request<'a>, diff: &Diff, filter: &Filter) -> Result<Box<(Tree, Earlier<'a>)>> {
    let earlier = Earlier::open(request)?;
    Ok((earlier.read(diff.before.clone(), &filter.operators)?, earlier).into())
}

/// Marks the mutants whose own code a diff edits. Gives those, and the ones in functions that it affects.
fn edited(program: &mut Program, then: &Program, diff: &Diff, comparison: &Comparison) -> Questioned {
    let lines = changed_lines(program, diff);
    let identity = |it: &Mutant| (it.key.clone(), it.anchor.clone(), it.ruled_out.is_some());
    let (unedited, affected) =
        (HashSet::<_>::from_iter(then.mutants.iter().map(identity)), comparison.affected_functions(program));
    for mutant in &mut program.mutants {
        let source = &program.files[mutant.file].source;
        let own_lines = source.line(mutant.range.start)..=source.line(mutant.range.end);
        if lines[mutant.file.index()].range(own_lines).next().is_some() || !unedited.contains(&identity(mutant)) {
            mutant.inclusion = Inclusion::Edited;
        }
    }
    let is_affected =
        |it: &&Mutant| it.inclusion == Inclusion::Edited || it.function.is_some_and(|id| affected.contains(&id));
    program.mutants.iter().filter(is_affected).map(|mutant| (mutant.key.clone(), None)).collect()
}

fn question(
    request: Request,
    program: &mut Program,
    diff: &Diff,
    filter: &Filter,
    before: Before,
) -> Result<Questioned> {
    let Request { project, events, .. } = request;
    let (then, unaccepted) = match &before {
        Before::Scanned(then) => (&**then, HashSet::new()),
        Before::Copied(it) => (&it.0.program, unaccepted(project, &it.0.project)?),
    };
    let comparison = comparison(project, diff, [then, program]);
    let mut questioned = edited(program, then, diff, &comparison);
    questioned.extend(unaccepted.into_iter().map(|key| (key, None)));
    program.edited = change::between([then, program]).altered_names(program);
    if let Some(path) = diff.unknown_input(project, program.files.iter().map(|file| &file.source)) {
        events.send(Event::CannotUndo(&project.relative(path)));
        return Ok(everything(program));
    } else if let Some(path) = diff.edited_settings() {
        events.send(Event::ChangesEverything(&Fact::Input(project.relative(path))));
        return Ok(everything(program));
    } else if comparison.may_weaken_tests {
        events.send(Event::Rewinds);
        let rewound = match before {
            Before::Scanned(_) => rewind(request, diff, filter)?,
            Before::Copied(rewound) => rewound,
        };
        let (wanted, Tree { project: earlier, program: then, .. }) = (program.keys(), &rewound.0);
        if !earlier.packages.is_empty() {
            let then = then.with_mutants(|mutant| wanted.contains(&mutant.key));
            questioned.extend(killed_by_changed_tests(request, program, earlier, &then, &comparison.other_files)?);
        }
    }
    Ok(questioned)
}

/// Runs the tests of both trees, and then the earlier mutants against those that are not as they were.
fn killed_by_changed_tests(
    request: Request,
    program: &Program,
    earlier: &Project,
    then: &Program,
    other_files: &[PathBuf],
) -> Result<Questioned> {
    let events = request.events;
    let (now, mut facts, changes_files) = {
        let unmutated = program.with_mutants(|_| false);
        let workspace = request.instrumented(&unmutated)?;
        let prepared = workspace.prepare(false)?;
        let (outline, facts) = (prepared.outline.clone(), prepared.facts.clone());
        let is_compiled = |path: &PathBuf| {
            is_rust(path) && (!path.exists() || outline.inputs().iter().any(|it| it.source.path == *path))
        };
        let baseline = workspace.trace(prepared, Depth::Full, &[])?.baseline;
        (
            TestStates::of(request.project, &unmutated, &outline, &baseline.tests),
            facts,
            !other_files.iter().all(is_compiled),
        )
    };
    let workspace = Request { project: earlier, ..request }.instrumented(then)?;
    let prepared = workspace.prepare(false)?;
    let (outline, mut earlier_facts) = (prepared.outline.clone(), prepared.facts.clone());
    // A file that only moved is the same input.
    let contents = [&facts, &earlier_facts].map(|all| HashSet::<_>::from_iter(all.values().cloned()));
    for (all, others) in [&mut earlier_facts, &mut facts].into_iter().zip(&contents) {
        all.retain(|fact, hash| !matches!(fact, Fact::Input(_)) || !others.contains(hash));
    }
    if let Some(fact) = first_difference(&earlier_facts, &facts) {
        events.send(Event::ChangesEverything(&fact));
        return Ok(everything(program));
    }
    let mut traced = workspace.trace(prepared, Depth::Full, &[])?;
    if let Some(failure) = traced.baseline.own_failure {
        bail!(Broken(failure));
    }
    let states = TestStates::of(earlier, then, &outline, &traced.baseline.tests);
    let tests = traced.baseline.tests.all.into_iter();
    let altered = tests.filter(|test| !now.keeps(&states, test.id) || (test.may_read_files() && changes_files));
    traced.baseline.tests = Suite::new(altered);
    let judged = then.mutants.iter().zip(traced.verdicts()?);
    let was_left_out =
        |mutant: &Mutant, evidence: &Evidence| matches!(evidence, Evidence::Skipped(_)) && mutant.ruled_out.is_none();
    let judged = judged.filter(|(mutant, verdict)| {
        verdict.outcome().is_kill() || verdict.is_unjudged() || was_left_out(mutant, &verdict.evidence)
    });
    Ok(judged.map(|(mutant, verdict)| (mutant.key.clone(), verdict.killer().cloned())).collect())
}
