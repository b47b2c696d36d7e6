//! Sets the explorer to work on each library, as `suggest` and `run --explore` share it.

use super::{groups::ExploreOptions, workspace::Request};
use crate::engine::explore::{Effort, Explorer};
use crate::model::{Event, Events, Explored, Form, Keys, Mutant, Operation, Phase, Program, Role, data_hash};
use crate::report::{document::source_hashes, notices::Notice};
use crate::run::DoesNotStart;
use crate::source::{OperatorChoice, Project, api, read_seeds, scan};
use crate::store::Corpus;
use crate::system::Protection;
use anyhow::Result;
use cargo_metadata::Package;
use std::{collections::HashSet, time::Duration};

/// Whether generated calls may run here. If not, it says why.
pub fn is_possible(request: Request) -> bool {
    let is_possible = request.tests.sandbox.no_sandbox || Protection::available().can_confine;
    if !is_possible {
        request.console.progress.notice(Notice::CannotConfine);
    }
    is_possible
}

/// The sought mutants, and one of each comparison, whose site then tells the search what it compares.
fn guided_program(project: &Project, sought: &Keys) -> Program {
    let (all, mut guided) = (scan(project, &OperatorChoice::every()), HashSet::new());
    let is_equality = |operator: &str| ["==", "!="].contains(&operator);
    let can_guide = |it: &Mutant| {
        matches!(it.form, Form::Operands { kind: Operation::Comparison, .. })
            && is_equality(all.original_text(it)) == is_equality(&it.to)
    };
    all.with_mutants(|it| sought.contains(&it.key) || (can_guide(it) && guided.insert((it.file, it.range.start))))
}

/// Looks for calls that expose the `sought` mutants, and for those that fail with no mutant.
pub fn explore(request: Request, packages: &[&Package], sought: &Keys, options: &ExploreOptions) -> Result<Explored> {
    let (mut explored, events) = (Explored::default(), &request.console.progress);
    for &package in packages {
        let project = &Project { packages: vec![package.clone()], ..request.project.clone() };
        let Some(api) = &api::read_api(project, package) else { continue };
        let functions = api.calls.iter().filter(|call| call.role == Role::Function).map(|call| call.title());
        let functions = HashSet::<String>::from_iter(functions).len();
        if functions == 0 {
            explored.uncalled.extend(api.uncalled.iter().cloned());
            continue;
        }
        let program = &guided_program(project, sought);
        let workspace = Request { project, ..request }.instrumented(program)?;
        let builder = &workspace.builder()?;
        events.send(Event::Phase(Phase::DriverBuild));
        events.send(Event::BuildsDriver { library: &api.name, functions });
        let (seed, time) = (request.tests.seed, options.budget.map(Duration::from_secs));
        let corpus =
            Corpus::open(project, api, time.is_none().then(|| data_hash(&(seed, sought, source_hashes(program)))));
        let explorer = Explorer { package, api, program, builder, launcher: workspace.launcher(), events };
        match explorer.run(
            sought,
            &read_seeds(package, &workspace.copy),
            corpus,
            Effort::new(seed, time, program),
            &mut explored,
        ) {
            Err(error) if error.is::<DoesNotStart>() => events.notice(Notice::DriverDoesNotStart(&api.name)),
            done => done?,
        }
    }
    Ok(explored)
}

/// The packages that hold these files, which are named as reports name them.
pub fn packages_of<'p, 'f>(project: &'p Project, files: impl Iterator<Item = &'f str>) -> Vec<&'p Package> {
    let mut packages = Vec::from_iter(
        files.filter_map(|file| project.package_of(&crate::source::normalize(&project.root.join(file)))),
    );
    packages.sort_by_key(|package| &package.manifest_path);
    packages.dedup_by_key(|package| &package.id);
    packages
}
