//! `check --against`: builds both revisions of each package that a change affects, and compares them.

use super::exploring::{self, Sought, guided_program};
use super::workspace::{Request, Workspace};
use crate::build::{Driver, DriverBuilder, Purpose};
use crate::engine::attribution::Attribution;
use crate::engine::explore::{Effort, Revision, Versus};
use crate::model::{Api, Compared, Event, Events, Hunk, Mark, Origin, Phase, Program, Role, Seeds};
use crate::run::CargoTest;
use crate::source::{Diff, OperatorChoice, Project, WorkingCopy, api, marks, read_seeds, scan};
use crate::system::{TempFolder, lock_file};
use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::Package;
use std::collections::BTreeSet;
use std::{path::Path, time::Duration};

/// A library or a program of the old revision.
struct Subject {
    api: Api,
    seeds: Seeds,
    driver: Driver,
}

pub struct Change<'a> {
    request: Request<'a>,
    budget: Option<Duration>,
    diff: Diff,
    /// Of the whole workspace.
    program: Program,
    touches_tests: bool,
}

/// Also gives the working tree's program, which holds every file that the result names.
pub fn compare(request: Request, revision: &str, budget: Option<Duration>) -> Result<(Compared, Program)> {
    let (project, diff) = (request.project, Diff::against(revision, request.project)?);
    if let Some(path) = &diff.unknown {
        bail!(
            "cannot tell what {} was at `{revision}`; compare with a revision after that change",
            project.relative(path)
        );
    }
    let program = scan(&project.with_all_members(), OperatorChoice::NONE);
    let (hunks, touches_tests) = diff.hunks(&program);
    let (change, mut compared) =
        (Change { request, budget, diff, program, touches_tests }, Compared { hunks, ..Compared::default() });
    let affected = Vec::from_iter(project.packages.iter().filter(|package| change.affects(package, &compared.hunks)));
    if !affected.is_empty() {
        ensure!(exploring::is_possible(request)?, "`--against` needs generated calls");
        let _lock = lock_file(&project.output_folder.join("earlier.lock"), || ())?;
        let copy = WorkingCopy::create(project, "earlier", "earlier-build")?;
        change.diff.before.iter().try_for_each(|(path, bytes)| copy.write(path, bytes.as_deref()))?;
        let earlier = project
            .in_copy(&copy)
            .map_err(|error| anyhow::anyhow!("cannot read the project at `{revision}`: {error:#}"))?;
        for package in affected {
            let Some(old) = earlier.packages.iter().find(|it| it.name == package.name) else { continue };
            change.compare(
                package,
                &Project { packages: vec![old.clone()], ..earlier.clone() },
                revision,
                &mut compared,
            )?;
        }
    }
    let is_measured = compared.scripts > 0 || compared.changed_blocks == 0;
    ensure!(
        is_measured,
        "no call can be made to the changed code, so nothing is compared; leave its package out with `-p`"
    );
    Ok((compared, change.program))
}

impl Change<'_> {
    /// Whether anything changed that its build may read.
    fn affects(&self, package: &Package, hunks: &[Hunk]) -> bool {
        let project = self.request.project;
        let is_inert = |path: &Path| {
            let is_for_tests = |owner: &Package| {
                ["tests", "benches", "examples"]
                    .iter()
                    .any(|it| path.starts_with(owner.manifest_path.with_file_name(it)))
            };
            let is_scanned = self.program.files.iter().any(|file| file.source.path == path);
            is_scanned || path.ends_with("invmine.lock") || project.package_of(path).is_some_and(is_for_tests)
        };
        let changed = hunks.iter().map(|hunk| &hunk.path).chain(self.diff.before.keys().filter(|path| !is_inert(path)));
        changed.into_iter().any(|path| {
            match project.package_of(path).filter(|_| path.parent() != Some(&project.root)) {
                Some(owner) => project.dependents(&[owner]).contains(&package.name.as_str()),
                None => true,
            }
        })
    }

    fn old_subjects(&self, earlier: &Project, program: &Program, folder: &Path) -> Result<Vec<Subject>> {
        let (package, events) = (&earlier.packages[0], &self.request.console.progress);
        let workspace = &Request { project: earlier, ..self.request }.instrumented(program)?;
        let (builder, seeds) = (&workspace.builder(Purpose::Drivers)?, read_seeds(package, &workspace.copy));
        let (mut drivers, mut subjects) = (DriverBuilder::new(builder, package, events)?, Vec::new());
        if let Some(api) =
            api::read_api(earlier, package).filter(|api| api.calls.iter().any(|it| it.role == Role::Function))
        {
            exploring::announce(workspace, &api);
            subjects.push(Subject {
                driver: drivers.for_library(&api)?.set_aside(&folder.join("lib"))?,
                api,
                seeds: seeds.clone(),
            });
        }
        for target in exploring::programs(package) {
            let (api, seeds, driver) = exploring::read_program(workspace, &mut drivers, package, target, &seeds)?;
            subjects.push(Subject { driver: driver.set_aside(&folder.join("bin"))?, api, seeds });
        }
        Ok(subjects)
    }

    fn compare(&self, package: &Package, earlier: &Project, revision: &str, compared: &mut Compared) -> Result<()> {
        let (project, events) = (
            &Project { packages: vec![package.clone()], ..self.request.project.clone() },
            &self.request.console.progress,
        );
        let ([old, new], folder) =
            (&[earlier, project].map(|it| guided_program(it, &Sought::new())), TempFolder::new()?);
        let old_marks = &marks(old, new, &compared.hunks, |hunk| hunk.old.clone());
        let new_marks = &marks(new, old, &compared.hunks, |hunk| hunk.new.clone());
        let is_in_functions = compared.hunks.iter().all(|hunk| hunk.is_in_function || hunk.old.is_empty());
        events.send(Event::BuildsRevision(revision));
        // Its faults are not the working tree's, so they must not end in that exit status.
        let subjects = self
            .old_subjects(earlier, old, &folder.0)
            .map_err(|error| anyhow::anyhow!("cannot build `{revision}`: {error:#}"))?;
        let (mut found, mut reached) = (Compared::default(), BTreeSet::new());
        {
            let workspace = &Request { project, ..self.request }.instrumented(new)?;
            let (builder, literals) = (&workspace.builder(Purpose::Drivers)?, read_seeds(package, &workspace.copy));
            let mut drivers = DriverBuilder::new(builder, package, events)?;
            for Subject { api, seeds, driver } in &subjects {
                let Some(theirs) = &new_driver(workspace, &mut drivers, package, api)? else { continue };
                let revisions = [
                    Revision { program: old, driver, marks: old_marks },
                    Revision { program: new, driver: theirs, marks: new_marks },
                ];
                let (seeds, effort) = (
                    &seeds.joined(&literals),
                    Effort::new(self.request.tests.seed, self.budget, new, &api.origin).for_change(is_in_functions),
                );
                reached.extend(Versus { api, revisions }.run(
                    workspace.launcher(),
                    seeds,
                    effort,
                    package.edition.as_str(),
                    &mut found,
                    events,
                )?);
            }
        }
        compared.scripts += found.scripts;
        add_unreached(new, new_marks, &reached, compared);
        if found.differences.is_empty() {
            return Ok(());
        }
        events.send(Event::Phase(Phase::Proving));
        let Self { diff, program, touches_tests, .. } = self;
        let settle = |cargo: &CargoTest| {
            Attribution { cargo, package, program, diff, touches_tests: *touches_tests, events }
                .settle(found.differences, compared)
        };
        if *touches_tests {
            self.request.with_cargo_test(program, settle)
        } else {
            self.request.with_new_tests(program, settle)
        }
    }
}

/// `None` if the change removes that library or program.
fn new_driver(
    workspace: &Workspace,
    drivers: &mut DriverBuilder,
    package: &Package,
    api: &Api,
) -> Result<Option<Driver>> {
    exploring::announce(workspace, api);
    match &api.origin {
        Origin::Program { name, .. } => {
            exploring::programs(package).find(|it| it.name == *name).map(|it| drivers.for_program(it))
        }
        _ => api::library(package).map(|_| drivers.for_library(api)),
    }
    .transpose()
    .context("cannot make the old revision's calls on the new one")
}

/// A block inside one that was not reached goes without saying.
fn add_unreached(program: &Program, marks: &[Mark], reached: &BTreeSet<Mark>, compared: &mut Compared) {
    let changed = BTreeSet::from_iter(marks.iter().map(|(block, _)| *block));
    let missed =
        BTreeSet::from_iter(changed.iter().copied().filter(|block| reached.iter().all(|(other, _)| other != block)));
    compared.changed_blocks += changed.len();
    for &block in &missed {
        if !std::iter::successors(program.blocks[block].parent, |it| program.blocks[*it].parent)
            .any(|it| missed.contains(&it))
        {
            let function = program.functions[program.blocks[block].function].title.clone();
            compared.unreached.push((program.block_source(block).name.clone(), program.block_lines(block), function));
        }
    }
}
