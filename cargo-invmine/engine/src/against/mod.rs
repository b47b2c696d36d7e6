//! Compares the working tree with an earlier revision, for `review`, `check --against` and the gate on survivors.

mod calls;
mod new_bugs;
mod own_tests;
mod survivors;

pub use {own_tests::Witnessed, survivors::accepted_before_rewrite};

use crate::earlier::{Earlier, Tree};
use crate::{baseline::Baseline, baseline::Depth, compare::Evidence, request::Request};
use anyhow::{Result, anyhow, bail};
use invmine_model::{Change, Compared, Event, Events, Likeness, MutantKey, Program, Uncompared};
use invmine_source::{Comparison, Diff, OperatorChoice, Project, change, is_rust, scan, steers_build};
use invmine_store::Lock;
use invmine_system::{check_stop, side_by_side, unless_stopped};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How hard generated calls look for a difference.
#[derive(Clone, Copy)]
pub struct Search {
    pub budget: Option<Duration>,
    /// Whether it gets only a part of its steps, for a function that the tests have compared already.
    pub is_quick: bool,
}

pub struct Revisions<'a> {
    request: Request<'a>,
    pub diff: Diff,
    earlier: Earlier<'a>,
    pub old: Tree,
    /// With all its mutants.
    pub new: Program,
    pub change: Change,
}

/// The project, with the members that a change affects unless the user has chosen others.
pub fn widened(project: Project, diff: &Diff, names_packages: bool, events: &dyn Events) -> Project {
    let others = project.others_affected_by(diff.paths());
    if !names_packages {
        return project.with_more_packages(&others);
    }
    let names = Vec::from_iter(others.iter().map(|package| package.name.as_str()));
    events.send(Event::LeavesOutMembers(&names));
    project
}

impl<'a> Revisions<'a> {
    /// The request's project must be one that `is_compared`.
    pub fn open(request: Request<'a>, revision: &str, diff: Diff, operators: &OperatorChoice) -> Result<Self> {
        let Request { project, events, .. } = request;
        events.send(Event::BuildsRevision(revision));
        let rewind = || {
            let earlier = Earlier::open(request)?;
            // Its faults are not the working tree's, so they must not end in that exit status.
            let old = earlier.read(diff.before.clone(), operators);
            anyhow::Ok((old.map_err(|error| anyhow!("cannot read the project at `{revision}`: {error:#}"))?, earlier))
        };
        let (mut new, rewound) = side_by_side(|| scan(project, operators), rewind)?;
        if let Some(path) = diff.unknown_input(project, new.files.iter().map(|file| &file.source)) {
            let advice = "fetch its history, or compare with a revision after that change";
            bail!("cannot tell what {} was at `{revision}`; {advice}", project.relative(path));
        }
        let (mut old, earlier) = rewound?;
        let change = change::between([&old.program, &new]);
        change::describe(&change, &old.program, &mut new);
        change::describe_alike(&change, &mut old.program, &new);
        Ok(Self { request, diff, earlier, old, new, change })
    }

    pub fn comparison(&self) -> Comparison {
        comparison(self.request.project, &self.diff, [&self.old.program, &self.new])
    }

    /// The changed files that the product's build may read, beside its source.
    fn changed_inputs(&self, baseline: &Baseline) -> Vec<&PathBuf> {
        let project = self.request.project;
        let is_source = |path: &PathBuf| {
            self.new.files.iter().any(|file| file.source.path == *path)
                || self.old.program.files.iter().any(|file| file.source.path == self.earlier.copy.path(path))
        };
        let is_compiled = |path: &PathBuf| {
            baseline.outline.inputs().iter().any(|input| input.source.path == *path && input.targets.contains(&None))
        };
        let is_for_script = |path: &PathBuf| {
            let targets = project.package_of(path).into_iter().flat_map(|package| &package.targets);
            targets.into_iter().any(|it| it.is_custom_build() && (it.src_path == *path || !is_rust(path)))
        };
        let is_input = |(path, before): &(&PathBuf, &Option<Vec<u8>>)| {
            before.is_some()
                && !is_source(path)
                && !path.ends_with(invmine_store::lock::FILE_NAME)
                && (steers_build(path) || (is_compiled(path) && !is_rust(path)) || is_for_script(path))
        };
        self.diff.before.iter().filter(is_input).map(|(path, _)| path).collect()
    }

    /// Adds generated calls to what the tests have shown. If those are stopped, no function counts as the same.
    pub fn conclude(&self, witnessed: Witnessed, search: Search) -> Result<Compared> {
        let Witnessed { mut seen, mut unneeded, intent, build, compiled_then, inputs, nearby, .. } = witnessed;
        let has_needed_edits = intent.as_ref().is_some_and(|it| !it.needed.is_empty() || !it.stuck.is_empty());
        let mut add_calls = || {
            seen.absorb(self.through_calls(&self.old, &self.change, &inputs, search, (&seen, &nearby))?);
            if let Some((tree, change, own)) = unneeded.as_mut().filter(|_| has_needed_edits) {
                own.absorb(self.through_calls(tree, change, &[], search, (own, &nearby))?);
            }
            Ok(())
        };
        let is_stopped = unless_stopped(add_calls())?.is_none();
        let unneeded = unneeded.map(|(_, change, own)| own.translated(&change, &self.change)).unwrap_or_default();
        let programs = [&self.old.program, &self.new];
        let evidence =
            Evidence { change: &self.change, programs, build: &build, compiled_then, seen, unneeded, intent };
        let mut compared = Compared { is_stopped, ..evidence.conclude() };
        for (likeness, _) in compared.items.values_mut() {
            if is_stopped && matches!(likeness, Likeness::Same | Likeness::Uncompared(_)) {
                *likeness = Likeness::Uncompared(Uncompared::Stopped);
            }
        }
        Ok(compared)
    }

    /// For a comparison that was stopped before the tests had shown anything.
    pub fn stopped(&self) -> Compared {
        let edited = self.change.items.iter_enumerated().filter(|(_, item)| item.is_code() && item.is_edited());
        let items = edited.map(|(id, _)| (id, (Likeness::Uncompared(Uncompared::Stopped), Default::default())));
        Compared { change: self.change.clone(), items: items.collect(), is_stopped: true, ..Compared::default() }
    }

    /// Both steps, with no mutant. Fails unless the project's tests pass.
    pub fn compare(&self, search: Search) -> Result<Compared> {
        let program = &Program { is_for_change: true, ..self.new.with_mutants(|_| false) };
        let witnessed = {
            let workspace = &self.request.instrumented(program)?;
            self.through_tests(&workspace.trace_passing(Depth::Postponing)?)?
        };
        let compared = self.conclude(witnessed, search)?;
        if compared.is_stopped {
            check_stop()?;
        }
        Ok(compared)
    }
}

/// What a diff does to the tests. `programs` are the two revisions'.
pub(crate) fn comparison(project: &Project, diff: &Diff, programs: [&Program; 2]) -> Comparison {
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

/// The survivors that the change takes out of the lock.
pub(crate) fn unaccepted(project: &Project, earlier: &Project) -> Result<HashSet<MutantKey>> {
    let (now, then) =
        (Lock::load(project)?.unwrap_or_default(), Lock::load(earlier).ok().flatten().unwrap_or_default());
    Ok(then.survivors.into_keys().filter(|key| !now.survivors.contains_key(key)).collect())
}
