//! `cargo invmine suggest`.

use crate::cli::exploring::{self, Sought, packages_of};
use crate::cli::last_run::{LastRun, is_named};
use crate::cli::{Format, console::Console, groups::TestOptions, options::SuggestOptions, workspace::Request};
use crate::engine::explore::test_file;
use crate::engine::suggest::candidates::Proposals;
use crate::engine::suggest::{Patch, proving::Prover, verification};
use crate::model::{Event, Events, Explored, FunctionId, Missed, Phase, Program, SourceFile, Status};
use crate::report::mutant::{MutantRecord, find_by_id};
use crate::report::{document::Report, explored, files, recall, suggestions, text::print};
use crate::run::CargoTest;
use crate::source::{Project, WorkingCopy, api::Homes};
use crate::system::{lock_file, write_in_checkout};
use anyhow::{Context, Result, ensure};
use invmine_analysis::invariant::Claim;
use std::collections::BTreeSet;

/// Each costs a build. After exploring, so many of the mutants that it could not reach get a traced call repeated.
const REPEATED_CALLS: usize = 8;

pub fn suggest(options: &SuggestOptions, console: &Console) -> Result<Status> {
    let last = &LastRun::load(options.manifest_path.clone(), &options.sandbox)?;
    let (result, patch) = propose(last, options, console)?;
    match console.format {
        _ if console.prints_messages => _ = console.publish_with(&last.report, &patch, String::new)?,
        Format::Text => suggestions::print_patch(&result)?,
        _ => print(&result.to_json()?)?,
    }
    let (wanted, are_named) = (chosen(&last.report, options)?.len(), !options.ids.is_empty());
    suggestions::explain(&result, &last.program, wanted, are_named, options.apply, &console.progress);
    Ok(Status::Done)
}

/// Finds and verifies the patch, and applies it if that is asked for.
pub fn propose(last: &LastRun, options: &SuggestOptions, console: &Console) -> Result<(Report, Patch)> {
    let LastRun { project, program, report, tests } = last;
    let seed = options.seed.or(report.settings.as_ref().map(|settings| settings.seed)).unwrap_or_default();
    let asserts = options.invariants.is_some();
    // New tests can change no doctest.
    let tests = &TestOptions { seed, jobs: options.jobs, no_doctests: tests.no_doctests || !asserts, ..tests.clone() };
    let (request, wanted, mut asked) = (Request { project, tests, console }, chosen(report, options)?, Vec::new());
    let missed: Vec<_> = wanted.iter().map(|mutant| recall::missed(program, report, mutant)).collect::<Result<_>>()?;
    for name in options.invariants.iter().flatten() {
        let named = Vec::from_iter(report.functions.iter().flatten().filter(|function| is_named(&function.name, name)));
        ensure!(!named.is_empty(), "the last run has no function `{name}`; `cargo invmine mine` lists them");
        asked.extend(named.into_iter().flat_map(|function| recall::claims(program, function)));
    }

    tests.sandbox.protection()?.require()?;
    let explores = !options.explore.no_explore && exploring::is_possible(request)?;
    let packages = packages_of(project, wanted.iter().map(|mutant| &*mutant.file).filter(|_| explores));
    let sought = missed.iter().map(|it| (it.key.clone(), it.test_function.clone())).collect();
    let mut explored = exploring::explore(request, &packages, &sought, &options.explore)?;
    add_laws(request, report, options, &mut explored)?;
    console.progress.send(Event::Phase(Phase::Proving));
    let is_out_of_reach = |it: &&Missed| {
        // What no switch holds was not sought, and the new tests may well catch it.
        let was_sought = explored.tries.is_empty() || explored.tries.contains_key(&it.key);
        !it.leads.is_empty() && was_sought && explored.is_out_of_reach(&it.key)
    };
    let limit = if explored.tries.is_empty() || asserts { usize::MAX } else { REPEATED_CALLS };
    let repeated = Vec::from_iter(missed.iter().filter(|it| asserts || is_out_of_reach(it)).take(limit).cloned());
    let mut patch = from_traces(request, program, &repeated, &asked, explores, options)?;
    add_examples(request, program, &missed, &explored, &mut patch)?;

    let mut result = suggestions::report(&patch, &wanted);
    explored::add(&mut result, &explored);
    if options.apply {
        apply(&patch)?;
    } else if !patch.suggestions.is_empty() || !explored.tries.is_empty() {
        files::amend(project, |report| {
            report.suggestions.clone_from(&result.suggestions);
            explored::add(report, &explored);
        })?;
    }
    Ok((result, patch))
}

fn chosen<'a>(report: &'a Report, options: &SuggestOptions) -> Result<Vec<&'a MutantRecord>> {
    if options.ids.is_empty() && options.invariants.as_ref().is_none_or(Vec::is_empty) {
        return Ok(report.mutants().iter().filter(|mutant| mutant.is_missed()).collect());
    }
    let find = |id: &String| {
        let unknown = || format!("the last run has no mutant `{id}`; `cargo invmine list` shows them");
        let mutant = find_by_id(&Vec::from_iter(report.mutants()), id)?.with_context(unknown)?;
        ensure!(mutant.is_missed(), "the tests do not miss mutant `{id}`, so it needs no suggestion");
        Ok(mutant)
    };
    options.ids.iter().map(find).collect()
}

/// Examples of the laws that hold of the functions that the user names.
fn add_laws(request: Request, report: &Report, options: &SuggestOptions, explored: &mut Explored) -> Result<()> {
    let is_asked = |function: &str| options.invariants.iter().flatten().any(|name| is_named(function, name));
    let files = report.functions.iter().flatten().filter(|it| is_asked(&it.name)).map(|it| &*it.file);
    for generator in exploring::generators(request, &packages_of(request.project, files), &options.explore)? {
        for tried in
            generator.laws.into_iter().filter(|it| it.failures == 0 && it.law.functions().iter().any(|it| is_asked(it)))
        {
            explored
                .examples
                .entry(tried.package)
                .or_default()
                .extend(tried.examples.into_iter().map(|it| (it, Vec::new())));
        }
    }
    Ok(())
}

/// Unit tests that repeat traced calls; and if asked for, assertions that nothing has broken.
fn from_traces(
    request: Request,
    program: &Program,
    missed: &[Missed],
    asked: &[(FunctionId, Claim)],
    explores: bool,
    options: &SuggestOptions,
) -> Result<Patch> {
    let mut proposals = Proposals::new(program, missed, asked, options.invariants.is_some());
    let asserted = proposals.candidates.iter().filter(|it| it.test.is_none()).map(|it| &*program.source(it.file).name);
    let packages = packages_of(request.project, asserted);
    let project = &request.project.with_dependents(&packages);
    while proposals.is_worth_verifying() {
        let verify = |cargo: &CargoTest| verification::verify(cargo, &proposals, &request.console.progress);
        let patch = Request { project, ..request }.with_cargo_test(program, verify)?;
        let panics = if explores && !packages.is_empty() {
            panics_with(request, &packages, &patch, options)?
        } else {
            BTreeSet::new()
        };
        let broken = patch.at_lines(&panics);
        if !proposals.refute(&broken, &request.console.progress) {
            return Ok(patch);
        }
    }
    Ok(Patch::default())
}

/// The lines at which generated calls panic, once the patch is in.
fn panics_with(
    request: Request,
    packages: &[&cargo_metadata::Package],
    patch: &Patch,
    options: &SuggestOptions,
) -> Result<BTreeSet<(String, usize)>> {
    let _lock = lock_file(&request.project.output_folder.join("patched.lock"), || ())?;
    let copy = WorkingCopy::create(request.project, "patched", "patched-build")?;
    for (source, text) in patch.texts() {
        copy.write(&source.path, Some(text))?;
    }
    let project: &Project = &request.project.in_copy(&copy)?;
    let packages = Vec::from_iter(project.members.iter().filter(|it| packages.iter().any(|own| own.name == it.name)));
    Ok(exploring::explore(Request { project, ..request }, &packages, &Sought::new(), &options.explore)?.panicked_at)
}

fn add_examples(
    request: Request,
    program: &Program,
    missed: &[Missed],
    explored: &Explored,
    patch: &mut Patch,
) -> Result<()> {
    for package in &request.project.members {
        let mut examples = explored.examples.get(&*package.name).cloned().unwrap_or_default();
        examples.retain(|(_, kills)| kills.is_empty() || kills.iter().any(|key| !patch.kills(key)));
        if !examples.is_empty() {
            let homes = &Homes::find(
                request.project,
                package,
                &examples.iter().flat_map(|it| test_file::paths(&it.0)).collect(),
            );
            // A compiler's message can only edit a file that exists.
            let (events, may_add_files) = (&request.console.progress, !request.console.prints_messages);
            request.with_new_tests(program, |cargo| {
                Prover { cargo, program, homes, missed, may_add_files, events }.prove(&examples, patch)
            })?;
        }
    }
    Ok(())
}

/// Writes no file unless every one is still as it was read.
fn apply(patch: &Patch) -> Result<()> {
    let texts = patch.texts();
    for (SourceFile { name, path, text, .. }, _) in &texts {
        let is_same = std::fs::read(path).map_or(text.is_empty() && !path.exists(), |bytes| bytes == text.as_bytes());
        ensure!(is_same, "{name} changed since the last run, so nothing is applied; run `cargo invmine` again");
    }
    write_in_checkout(&Vec::from_iter(texts.iter().map(|(source, text)| (&*source.path, &**text))))
}
