//! `--in-diff` and `--since`: which mutants a change puts in question.

use super::{groups::ChoiceOptions, workspace::Request};
use crate::engine::judge::Judge;
use crate::model::{Keys, Mutant, Plan, Program};
use crate::report::{mutant, notices::Notice};
use crate::run::Suite;
use crate::source::{Broken, Diff, Filter, TestSources, WorkingCopy, scan};
use crate::system::lock_file;
use anyhow::{Result, bail};
use std::collections::BTreeSet;

/// The program with the mutants that pass the filter, and that the diff affects.
pub fn select(request: Request, filter: &Filter, choice: &ChoiceOptions) -> Result<Program> {
    let Request { project, console, .. } = request;
    let (diff, program) = (choice.diff(project)?, filter.scan(project, mutant::describe)?);
    let Some(diff) = diff else { return Ok(program) };
    let killed = match killed_by_changed_tests(request, &program, &diff, filter) {
        Err(error) if error.is::<Broken>() => {
            console.progress.notice(Notice::CannotRewind);
            program.keys()
        }
        killed => killed?,
    };
    console.progress.notice(Notice::Selects { of: program.mutants.len() });
    Ok(program.with_mutants(|Mutant { key, file, range, .. }| {
        let (source, changed) = (program.source(*file), diff.lines.get(&program.source(*file).name));
        let lines = source.line(range.start)..=source.line(range.end);
        killed.contains(key) || changed.is_some_and(|changed| changed.range(lines).next().is_some())
    }))
}

/// Undoes the diff in a copy, and runs there the tests that it changes or deletes.
fn killed_by_changed_tests(request: Request, program: &Program, diff: &Diff, filter: &Filter) -> Result<Keys> {
    let Request { project, console, .. } = request;
    let _lock = lock_file(&project.output_folder.join("earlier.lock"), || ())?;
    let copy = WorkingCopy::create(project, "earlier", "earlier-build")?;
    let now = TestSources::read(project, program, copy.files());
    let mut files: BTreeSet<_> = copy.files().iter().map(|path| copy.path(path)).collect();
    for (path, text) in &diff.before {
        files.remove(&copy.path(path));
        copy.write(path, text.as_deref())?;
        files.extend(text.as_ref().map(|_| copy.path(path)));
    }
    let (earlier, wanted) = (project.in_copy(&copy)?, program.keys());
    let program = scan(&earlier, &filter.operators).with_mutants(|mutant| wanted.contains(&mutant.key));
    let then = TestSources::read(&earlier, &program, &Vec::from_iter(files));
    if now.keeps_all_of(&then) {
        return Ok(Keys::new());
    }
    console.progress.notice(Notice::Rewinds);
    let workspace = Request { project: &earlier, ..request }.instrumented(&program)?;
    let builder = workspace.builder()?;
    let (runner, mut baseline) = workspace.baseline(&builder, Plan::default())?;
    if let Some(failure) = baseline.own_failure {
        bail!(Broken(failure));
    }
    baseline.tests =
        Suite::new(baseline.tests.all.into_iter().filter(|it| !it.is_repeat && !now.has(&then, it.name())));
    let judge = Judge { program: &program, baseline: &baseline, learned: None, known: None, events: &console.progress };
    let switched = judge.switched(&runner)?;
    let judged = program.mutants.iter().zip(judge.rebuilt(runner, &builder, switched)?);
    Ok(judged.filter(|(_, verdict)| verdict.outcome().is_kill()).map(|(mutant, _)| mutant.key.clone()).collect())
}
