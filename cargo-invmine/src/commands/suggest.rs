//! `cargo invmine suggest`.

use crate::last_run::{LastRun, is_named};
use crate::{Format, console::Console, options::SuggestOptions};
use anyhow::{Context, Result, ensure};
use invmine_engine::{request::Request, suggest::Patch, suggest::Suggester, suggest::patch};
use invmine_model::{Status, data_hash};
use invmine_report::earlier::named_by;
use invmine_report::mutant::{MutantRecord, find_by_id};
use invmine_report::{document::Report, explored, files, recall, suggestions, text::print};
use invmine_store::ShownPatch;

pub fn suggest(options: &SuggestOptions, console: &Console) -> Result<Status> {
    let last = &LastRun::load(options.manifest_path.clone(), &options.sandbox)?;
    let wanted = chosen(&last.report, options)?;
    let calls = options.explore.settings();
    let asked = (Vec::from_iter(wanted.iter().map(|mutant| &mutant.id)), &options.invariants, calls.is_enabled);
    let occasion = data_hash(&(env!("CARGO_PKG_VERSION"), last.program.source_hashes(), &last.report.settings, asked));
    let effort = (options.seed.is_some() || calls.budget.is_some()).then(|| data_hash(&(options.seed, calls.budget)));
    let earlier =
        ShownPatch::load(&last.project, &occasion, &effort).filter(|_| options.apply && !console.prints_messages);
    let (shown, patch) = match earlier {
        Some(shown) => (shown, Patch::default()),
        None => {
            let (report, patch) = propose(last, options, console)?;
            (ShownPatch { occasion, effort, edits: patch.edits(), report }, patch)
        }
    };
    if options.apply {
        patch::apply(&shown.edits)?;
    } else if !console.prints_messages {
        shown.save(&last.project)?;
    }
    let result = shown.report;
    match console.format {
        _ if console.prints_messages => _ = console.publish_with(&last.report, &patch, String::new)?,
        Format::Text => suggestions::print_patch(&result)?,
        _ => print(&result.to_json()?)?,
    }
    suggestions::explain(
        &result,
        &last.program,
        wanted.len(),
        !options.ids.is_empty(),
        options.apply,
        &console.progress,
    );
    Ok(Status::Done)
}

/// Finds and verifies the patch.
pub fn propose(last: &LastRun, options: &SuggestOptions, console: &Console) -> Result<(Report, Patch)> {
    let LastRun { project, program, report, tests } = last;
    let seed = options.seed.or(report.settings.as_ref().map(|settings| settings.seed)).unwrap_or_default();
    let wanted = chosen(report, options)?;
    let missed: Vec<_> = wanted.iter().map(|mutant| recall::missed(program, report, mutant)).collect::<Result<_>>()?;
    let mut functions = Vec::new();
    for name in options.invariants.iter().flatten() {
        let named = Vec::from_iter(report.functions.iter().flatten().filter(|function| is_named(&function.name, name)));
        ensure!(!named.is_empty(), "the last run has no function `{name}`; `cargo invmine mine` lists them");
        functions.extend(named);
    }
    let claims = Vec::from_iter(functions.iter().flat_map(|function| recall::claims(program, function)));
    let mut request = Request { seed, jobs: options.jobs, ..tests.request(project, console) };
    // New tests can change no doctest.
    request.doctests &= options.invariants.is_some();
    let suggester = Suggester {
        request,
        program,
        calls: options.explore.settings(),
        missed: &missed,
        invariants: options.invariants.is_some().then_some(&claims),
        functions: &Vec::from_iter(functions.iter().map(|function| (&*function.name, &*function.file))),
        may_add_files: !console.prints_messages,
    };
    let (patch, explored) = suggester.run()?;

    let mut result = suggestions::report(&patch, &wanted);
    explored::add(&mut result, &explored);
    if !options.apply && (!patch.suggestions.is_empty() || !explored.tries.is_empty()) {
        files::amend(project, |report| {
            report.suggestions.clone_from(&result.suggestions);
            explored::add(report, &explored);
        })?;
    }
    Ok((result, patch))
}

fn chosen<'a>(report: &'a Report, options: &SuggestOptions) -> Result<Vec<&'a MutantRecord>> {
    if options.ids.is_empty() && options.invariants.as_ref().is_none_or(Vec::is_empty) {
        return Ok(report.mutants().iter().filter(|mutant| mutant.is_missed() && !mutant.is_earlier).collect());
    }
    let find = |id: &String| {
        let unknown = || format!("the last run has no mutant `{id}`; `cargo invmine list` shows them");
        let own = find_by_id(&Vec::from_iter(report.mutants()), id)?;
        let left = named_by(report.mutants(), id)?.into_iter().find(|mutant| mutant.is_missed());
        let mutant = own.filter(|mutant| mutant.is_missed()).or(left).or(own).with_context(unknown)?;
        ensure!(mutant.is_missed(), "the tests do not miss mutant `{id}`, so it needs no suggestion");
        Ok(mutant)
    };
    options.ids.iter().map(find).collect()
}
