//! `--in-diff` and `--since`: which mutants a change puts in question.

use crate::cli::TestOptions;
use crate::execute::campaign::Campaign;
use crate::execute::session::{Session, Workspace};
use crate::mutate::{self, Program, filter::Filter};
use crate::project::diff::Diff;
use crate::project::mirror::Mirror;
use crate::project::test_sources::TestSources;
use crate::project::{Broken, Project};
use crate::report::progress;
use crate::store;
use anyhow::Result;
use std::collections::BTreeSet;

/// The ids of the mutants on changed lines, and of those that a changed or deleted test killed.
pub fn affected(
    project: &Project,
    program: &Program,
    diff: &Diff,
    filter: &Filter,
    tests: &TestOptions,
) -> Result<BTreeSet<String>> {
    let is_changed = |mutant: &&mutate::Mutant| {
        let source = program.source(mutant.file);
        let lines = source.line(mutant.range.start)..=source.line(mutant.range.end);
        diff.lines.get(&source.name).is_some_and(|changed| changed.range(lines).next().is_some())
    };
    let all = || program.mutants.iter().map(|mutant| mutant.id.clone());
    let mut ids: BTreeSet<String> = program.mutants.iter().filter(is_changed).map(|mutant| mutant.id.clone()).collect();
    match killed_by_changed_tests(project, program, diff, filter, tests) {
        Err(error) if error.is::<Broken>() => {
            progress::warn(
                "the diff changes tests, and the project did not build or pass before it, so every mutant is run",
            );
            ids.extend(all());
        }
        killed => ids.extend(killed?),
    }
    Ok(ids)
}

/// Undoes the diff in a copy, and runs there the tests that it changes.
fn killed_by_changed_tests(
    project: &Project,
    program: &Program,
    diff: &Diff,
    filter: &Filter,
    tests: &TestOptions,
) -> Result<Vec<String>> {
    let _lock = store::lock(&project.output_folder().join("earlier.lock"), || ())?;
    let copy = Mirror::create(project, "earlier")?;
    let now = TestSources::read(project, program, &copy.files());
    let mut files: BTreeSet<_> = copy.files().iter().map(|path| copy.path(path)).collect();
    for (path, text) in &diff.before {
        files.remove(&copy.path(path));
        copy.replace(path, text.as_deref())?;
        files.extend(text.as_ref().map(|_| copy.path(path)));
    }
    let earlier = project.in_copy(&copy)?;
    let program = mutate::scan(&earlier, filter);
    let then = TestSources::read(&earlier, &program, &Vec::from_iter(files));
    if now.keeps_all_of(&then) {
        return Ok(Vec::new());
    }
    progress::status("Rewinding", "the diff, to see what the tests that it changes killed");
    let workspace = Workspace::open(&earlier, &program, tests.jobs(), "instrumented")?;
    let mut session = Session::prepare(&earlier, &program, &workspace, tests)?;
    if let Some(failure) = session.own_failure {
        return Err(Broken(failure).into());
    }
    session.bench.tests.retain(|profile| !profile.is_repeat && !now.has(&then, &profile.test.name));
    let verdicts = Campaign { session: &mut session, learned: None, known: None }.run()?;
    let killed = program.mutants.iter().zip(verdicts).filter(|(_, verdict)| verdict.outcome.is_kill());
    Ok(killed.map(|(mutant, _)| mutant.id.clone()).collect())
}
