//! `--in-diff` and `--since`: which mutants a change puts in question.

use super::earlier::{Earlier, Tree};
use super::{against::Revisions, cargo_options::NEXTEST_SETTINGS, mutants_toml, settings, workspace::Request};
use crate::engine::{judge::Judge, questioned::TestStates};
use crate::model::{Evidence, Fact, Inclusion, ItemKind, Keys, Mutant, MutantKey, Program, TestName, first_difference};
use crate::report::{document::Report, mutant, notices::Notice};
use crate::run::Suite;
use crate::source::{Broken, Comparison, Diff, Filter, OperatorChoice, Project, change, is_rust, scan, scan_with};
use crate::store::{Lock, lock::Survivors};
use crate::system::side_by_side;
use anyhow::{Result, bail};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// These choose mutants and tests, and the earlier tree is judged by the present ones.
const SETTINGS: [&str; 3] = [settings::FILE, mutants_toml::FILE, NEXTEST_SETTINGS];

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
    let Request { project, console, .. } = request;
    let present = || filter.scan(project, mutant::WORDINGS);
    let Some(diff) = diff else { return Ok((present()?, Questioned::new())) };
    let (program, before) = side_by_side(present, || before(project, diff, filter))?;
    let mut program = program?;
    let questioned = before.and_then(|before| question(request, &mut program, diff, filter, before));
    let questioned = match questioned {
        Err(error) if error.is::<Broken>() => {
            console.progress.notice(Notice::CannotRewind);
            everything(&program)
        }
        questioned => questioned?,
    };
    console.progress.notice(Notice::Selects { of: program.mutants.len() });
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
    program.edited = match edits_settings(diff) {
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

/// Takes out the mutants that a change leaves alone, unless they are new survivors.
pub fn drop_rechecked(report: &mut Report, program: &Program) {
    let rechecked = program.mutants.iter().filter(|mutant| mutant.inclusion == Inclusion::Recheck);
    let new = Keys::from_iter(report.new_survivors().map(|mutant| mutant.id.clone()));
    let idle = &Keys::from_iter(rechecked.map(|mutant| mutant.key.clone())) - &new;
    report.mutants.iter_mut().for_each(|mutants| mutants.retain(|mutant| !idle.contains(&mutant.id)));
    report.summary = report.summary.take().map(|summary| summary.with_outcomes(report.mutants()));
}

pub fn edits_settings(diff: &Diff) -> bool {
    diff.before.keys().any(|path| is_setting(path))
}

fn is_setting(path: &Path) -> bool {
    SETTINGS.iter().any(|name| path.ends_with(name))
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

fn before<'a>(project: &'a Project, diff: &Diff, filter: &Filter) -> Result<Before<'a>> {
    Ok(match diff.edits_of_source() {
        Some(contents) => Before::Scanned(scan_with(project, &filter.operators, contents).into()),
        None => Before::Copied(rewind(project, diff, filter)?),
    })
}

fn rewind<'a>(project: &'a Project, diff: &Diff, filter: &Filter) -> Result<Box<(Tree, Earlier<'a>)>> {
    let earlier = Earlier::open(project)?;
    Ok((earlier.read(diff.before.clone(), &filter.operators)?, earlier).into())
}

/// What a diff does to the tests. `programs` are the two revisions'.
pub fn comparison(project: &Project, diff: &Diff, programs: [&Program; 2]) -> Comparison {
    let others = (project.packages.len() < project.members.len())
        .then(|| scan(&project.with_all_members(), OperatorChoice::NONE));
    let is_product = |path: &Path| {
        let is_in = |program: &Program| {
            program.files.iter().any(|it| it.source.path == path || it.source.name == project.relative(path))
        };
        programs.into_iter().chain(&others).any(is_in)
    };
    Comparison::of(diff, |path| is_product(path) && !project.is_test_helper(path))
}

/// Marks the mutants whose own code a diff edits. Gives those, and the ones in functions that it affects.
fn edited(program: &mut Program, then: &Program, diff: &Diff, comparison: &Comparison) -> Questioned {
    let lines =
        Vec::from_iter(program.files.iter().map(|file| diff.changed_lines(&file.source.path, &file.source.text)));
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
    let Request { project, console, .. } = request;
    let (then, unaccepted) = match &before {
        Before::Scanned(then) => (&**then, HashSet::new()),
        Before::Copied(it) => (&it.0.program, unaccepted(project, &it.0.project)?),
    };
    let comparison = comparison(project, diff, [then, program]);
    let mut questioned = edited(program, then, diff, &comparison);
    questioned.extend(unaccepted.into_iter().map(|key| (key, None)));
    program.edited = change::between([then, program]).altered_names(program);
    if let Some(path) = diff.unknown_input(project, program.files.iter().map(|file| &file.source)) {
        console.progress.notice(Notice::CannotUndo(&project.relative(path)));
        return Ok(everything(program));
    } else if let Some(path) = diff.before.keys().find(|path| is_setting(path)) {
        console.progress.notice(Notice::ChangesEverything(&Fact::Input(project.relative(path))));
        return Ok(everything(program));
    } else if comparison.may_weaken_tests {
        console.progress.notice(Notice::Rewinds);
        let rewound = match before {
            Before::Scanned(_) => rewind(project, diff, filter)?,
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

/// The survivors that the change takes out of the lock.
pub fn unaccepted(project: &Project, earlier: &Project) -> Result<HashSet<MutantKey>> {
    let (now, then) =
        (Lock::load(project)?.unwrap_or_default(), Lock::load(earlier).ok().flatten().unwrap_or_default());
    Ok(then.survivors.into_keys().filter(|key| !now.survivors.contains_key(key)).collect())
}

/// Runs the tests of both trees, and then the earlier mutants against those that are not as they were.
fn killed_by_changed_tests(
    request: Request,
    program: &Program,
    earlier: &Project,
    then: &Program,
    other_files: &[PathBuf],
) -> Result<Questioned> {
    let events = &request.console.progress;
    let (now, mut facts, changes_files) = {
        let unmutated = program.with_mutants(|_| false);
        let workspace = request.instrumented(&unmutated)?;
        let prepared = workspace.prepare(false)?;
        let (outline, facts) = (prepared.outline.clone(), prepared.facts.clone());
        let is_compiled = |path: &PathBuf| {
            is_rust(path) && (!path.exists() || outline.inputs().iter().any(|it| it.source.path == *path))
        };
        let (.., baseline) = workspace.baseline(prepared)?;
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
        events.notice(Notice::ChangesEverything(&fact));
        return Ok(everything(program));
    }
    let (builder, runner, mut baseline) = workspace.baseline(prepared)?;
    if let Some(failure) = baseline.own_failure {
        bail!(Broken(failure));
    }
    let states = TestStates::of(earlier, then, &outline, &baseline.tests);
    baseline.tests = Suite::new(
        baseline
            .tests
            .all
            .into_iter()
            .filter(|it| !now.keeps(&states, it.id) || (it.may_read_files() && changes_files)),
    );
    let judge = Judge { program: then, baseline: &baseline, mining: None, known: None, events };
    let switched = judge.switched(&runner)?;
    let judged = then.mutants.iter().zip(judge.rebuilt(runner, &builder, switched)?);
    let was_left_out =
        |mutant: &Mutant, evidence: &Evidence| matches!(evidence, Evidence::Skipped(_)) && mutant.ruled_out.is_none();
    let judged = judged.filter(|(mutant, verdict)| {
        verdict.outcome().is_kill() || verdict.is_unjudged() || was_left_out(mutant, &verdict.evidence)
    });
    Ok(judged.map(|(mutant, verdict)| (mutant.key.clone(), verdict.killer().cloned())).collect())
}
