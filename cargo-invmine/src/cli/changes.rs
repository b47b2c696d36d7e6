//! `--in-diff` and `--since`: which mutants a change puts in question.

use super::{cargo_options::NEXTEST_SETTINGS, groups::ChoiceOptions, mutants_toml, settings, workspace::Request};
use crate::engine::{handover::Handover, judge::Judge, questioned::TestStates};
use crate::model::{Evidence, Fact, FunctionId, Mutant, MutantKey, Program, TestName, first_difference};
use crate::report::{mutant, notices::Notice};
use crate::run::Suite;
use crate::source::{Broken, Comparison, Diff, Filter, OperatorChoice, Project, WorkingCopy, is_rust};
use crate::source::{scan, scan_with};
use crate::store::{Lock, lock::Survivors};
use crate::system::{lock_file, side_by_side};
use anyhow::{Result, bail};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// These choose mutants and tests, and the earlier tree is judged by the present ones.
const SETTINGS: [&str; 3] = [settings::FILE, mutants_toml::FILE, NEXTEST_SETTINGS];

/// Mutants whose verdict from before a change need not hold, each with the test that killed it then.
pub type Questioned = HashMap<MutantKey, Option<TestName>>;

/// The program with the mutants that pass the filter, and that the diff affects.
pub fn select(request: Request, filter: &Filter, choice: &ChoiceOptions) -> Result<(Program, Questioned)> {
    let Request { project, console, .. } = request;
    let present = || filter.scan(project, mutant::WORDINGS);
    let Some(diff) = choice.diff(project)? else { return Ok((present()?, Questioned::new())) };
    let (program, before) = side_by_side(present, || before(request, &diff, filter))?;
    let program = program?;
    let questioned = |before: Option<Before>| {
        before.map_or_else(|| Ok(everything(&program)), |before| question(request, &program, &diff, filter, before))
    };
    let questioned = match before.and_then(questioned) {
        Err(error) if error.is::<Broken>() => {
            console.progress.notice(Notice::CannotRewind);
            everything(&program)
        }
        questioned => questioned?,
    };
    console.progress.notice(Notice::Selects { of: program.mutants.len() });
    let lock = Lock::load(project)?;
    let is_edited = lock.as_ref().map(|lock| edited_since(lock, &program));
    let is_spare = |mutant: &Mutant| is_edited.as_ref().is_some_and(|is_edited| is_edited(mutant));
    let chosen = program.with_spares(|mutant| questioned.contains_key(&mutant.key), is_spare);
    Ok((Program { is_for_change: true, ..chosen }, questioned))
}

/// Tells the mutants of functions that are new or edited since the lock was written. `check` and a run on a change
/// both build these in, and so as a rule have one build.
pub fn edited_since(lock: &Lock, program: &Program) -> impl Fn(&Mutant) -> bool + use<> {
    // The lock lacks a function that no test calls, but has its mutants.
    let accepted =
        program.mutants.iter().filter(|it| lock.survivors.contains_key(&it.key)).filter_map(|it| it.function);
    let (accepted, keys) = (HashSet::<_>::from_iter(accepted), program.function_keys());
    let is_edited = |id: &FunctionId| {
        lock.functions.get(&keys[*id]).map_or(!accepted.contains(id), |it| it.code != program.code_hash(*id))
    };
    let edited = HashSet::<_>::from_iter(program.functions.indices().filter(is_edited));
    move |mutant| mutant.function.is_some_and(|function| edited.contains(&function))
}

/// The survivors that a lock excuses, by the keys that they have now.
pub fn excused(lock: Option<Lock>, project: &Project, names_operators: bool) -> Survivors {
    let whole = || scan(&project.with_all_members(), &OperatorChoice::every());
    lock.map(|lock| lock.excused(&whole(), names_operators)).unwrap_or_default()
}

fn everything(program: &Program) -> Questioned {
    program.mutants.iter().map(|mutant| (mutant.key.clone(), None)).collect()
}

/// The tree from before a change. Its fields are dropped in this order.
struct Rewound {
    earlier: Project,
    then: Program,
    copy: WorkingCopy,
    _lock: std::fs::File,
}

/// The program from before a change.
enum Before {
    /// From the checkout, with the earlier texts of its edited files.
    Scanned(Box<Program>),
    Copied(Box<Rewound>),
}

/// `None` if the change may affect anything.
fn before(request: Request, diff: &Diff, filter: &Filter) -> Result<Option<Before>> {
    let Request { project, console, .. } = request;
    if let Some(path) = &diff.unknown {
        console.progress.notice(Notice::CannotUndo(&project.relative(path)));
        return Ok(None);
    }
    if let Some(path) = diff.before.keys().find(|path| SETTINGS.iter().any(|name| path.ends_with(name))) {
        console.progress.notice(Notice::ChangesEverything(&Fact::Input(project.relative(path))));
        return Ok(None);
    }
    Ok(Some(match diff.edits_of_source() {
        Some(contents) => Before::Scanned(scan_with(project, &filter.operators, contents).into()),
        None => Before::Copied(rewind(project, diff, filter)?),
    }))
}

fn rewind(project: &Project, diff: &Diff, filter: &Filter) -> Result<Box<Rewound>> {
    let _lock = lock_file(&project.output_folder.join("earlier.lock"), || ())?;
    let copy = WorkingCopy::create(project, "earlier", "earlier-build")?;
    for (path, bytes) in &diff.before {
        copy.write(path, bytes.as_deref())?;
    }
    let earlier = project.in_copy(&copy)?;
    Ok(Rewound { then: scan(&earlier, &filter.operators), earlier, copy, _lock }.into())
}

fn question(request: Request, program: &Program, diff: &Diff, filter: &Filter, before: Before) -> Result<Questioned> {
    let Request { project, console, .. } = request;
    let (then, copy, unaccepted) = match &before {
        Before::Scanned(then) => (&**then, None, HashSet::new()),
        Before::Copied(it) => (&it.then, Some(&it.copy), unaccepted(project, &it.earlier)?),
    };
    let is_in = |program: &Program, path: &Path| program.files.iter().any(|file| file.source.path == path);
    let others = (project.packages.len() < project.members.len())
        .then(|| scan(&project.with_all_members(), OperatorChoice::NONE));
    let was_product = |path: &Path| is_in(then, &copy.map_or_else(|| path.into(), |copy| copy.path(path)));
    let is_product = |path: &Path| is_in(others.as_ref().unwrap_or(program), path) || was_product(path);
    let comparison = Comparison::of(diff, |path| is_product(path) && !project.is_test_helper(path));

    let lines =
        Vec::from_iter(program.files.iter().map(|file| diff.changed_lines(&file.source.path, &file.source.text)));
    let identity = |it: &Mutant| (it.key.clone(), it.anchor.clone(), it.ruled_out.is_some());
    let (unedited, affected) =
        (HashSet::<_>::from_iter(then.mutants.iter().map(identity)), comparison.affected_functions(program));
    let is_edited = |mutant: &&Mutant| {
        let source = program.source(mutant.file);
        let is_on_changed_line = lines[mutant.file.index()]
            .range(source.line(mutant.range.start)..=source.line(mutant.range.end))
            .next()
            .is_some();
        is_on_changed_line
            || !unedited.contains(&identity(mutant))
            || mutant.function.is_some_and(|id| affected.contains(&id))
            || unaccepted.contains(&mutant.key)
    };
    let mut questioned =
        Questioned::from_iter(program.mutants.iter().filter(is_edited).map(|it| (it.key.clone(), None)));
    if comparison.may_weaken_tests {
        console.progress.notice(Notice::Rewinds);
        let rewound = match before {
            Before::Scanned(_) => rewind(project, diff, filter)?,
            Before::Copied(rewound) => rewound,
        };
        let (wanted, earlier) = (program.keys(), &rewound.earlier);
        let then = rewound.then.with_mutants(|mutant| wanted.contains(&mutant.key));
        questioned.extend(killed_by_changed_tests(request, program, earlier, &then, &comparison.other_files)?);
    }
    Ok(questioned)
}

/// The survivors that the change takes out of the lock.
fn unaccepted(project: &Project, earlier: &Project) -> Result<HashSet<MutantKey>> {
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
        let (.., baseline) = workspace.baseline(prepared, Handover::Neither)?;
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
    let (builder, runner, mut baseline) = workspace.baseline(prepared, Handover::Neither)?;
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
