//! The steps of `suggest`, in their order.

use super::candidates::{self, Candidate, Form};
use super::{Patch, Suggested, trial::Trial, verification};
use crate::exploring::{self, CallSettings, Sought, packages_of};
use crate::generators::{Aim, generators};
use crate::request::Request;
use anyhow::Result;
use cargo_metadata::Package;
use invmine_analysis::invariant::Claim;
use invmine_calls::{api, model::Explored};
use invmine_model::{Event, FileId, FunctionId, Missed, Phase, Program};
use invmine_run::CargoTest;
use invmine_source::{LargeData, WorkingCopy};
use invmine_system::lock_file;
use std::{cell::RefCell, collections::BTreeSet};

pub struct Suggester<'a> {
    pub request: Request<'a>,
    pub program: &'a Program,
    pub calls: CallSettings,
    pub missed: &'a [Missed],
    /// The invariants to write as assertions. `None` if no assertion is wanted, not even for a mutant.
    pub invariants: Option<&'a [(FunctionId, Claim)]>,
    /// The name and file of each function whose laws are to become tests.
    pub functions: &'a [(&'a str, &'a str)],
    /// A compiler's message can only edit a file that exists.
    pub may_add_files: bool,
}

impl Suggester<'_> {
    pub fn run(mut self) -> Result<(Patch, Explored)> {
        let Self { request, program, missed, .. } = self;
        request.protection()?.require()?;
        self.calls.is_enabled = self.calls.is_enabled && exploring::is_possible(request)?;
        let files = missed.iter().map(|mutant| &*program.source(mutant.edit.file).name);
        let packages = if self.calls.is_enabled { packages_of(request.project, files) } else { Vec::new() };
        let sought = missed.iter().map(|mutant| (mutant.key.clone(), mutant.test_function.clone())).collect();
        let mut explored = exploring::explore(request, &packages, &sought, self.calls)?;
        self.add_laws(&mut explored)?;
        request.events.send(Event::Phase(Phase::Proving));
        let mut patch = Patch::default();
        for package in &request.project.members {
            let own = self.for_package(package, &explored)?;
            patch.suggestions.extend(own.suggestions);
            patch.dropped.extend(own.dropped);
        }
        Ok((patch, explored))
    }

    fn add_laws(&self, explored: &mut Explored) -> Result<()> {
        let is_asked = |function: &str| self.functions.iter().any(|(name, _)| *name == function);
        let packages = packages_of(self.request.project, self.functions.iter().map(|(_, file)| *file));
        let generators = generators(self.request, &packages, self.calls, Aim::Laws)?;
        for tried in generators.into_iter().flat_map(|generator| generator.laws) {
            if tried.failures == 0 && tried.law.functions().iter().any(|function| is_asked(function)) {
                explored.examples.entry(tried.package).or_default().extend(tried.examples);
            }
        }
        Ok(())
    }

    fn for_package(&self, package: &Package, explored: &Explored) -> Result<Patch> {
        let &Self { request, program, missed, .. } = self;
        let is_own = |file: FileId| request.project.package_of(&program.source(file).path) == Some(package);
        let traced = Vec::from_iter(missed.iter().filter(|mutant| is_own(mutant.edit.file)));
        let mut asked = self.invariants.map(<[_]>::to_vec);
        asked.iter_mut().for_each(|all| all.retain(|(function, _)| is_own(program.functions[*function].file)));
        let examples = explored.examples.get(&*package.name).map_or(&[][..], Vec::as_slice);
        if traced.is_empty() && examples.is_empty() && asked.as_ref().is_none_or(Vec::is_empty) {
            return Ok(Patch::default());
        }
        let test_modules = &mut api::test_modules(request.project, package);
        test_modules.retain(|module| self.may_add_files || !module.source.text.is_empty());
        let mut candidates = Vec::from_iter(examples.iter().filter_map(|it| Candidate::of_example(it, test_modules)));
        let mut from_traces = candidates::from_traces(program, test_modules, &traced, asked.as_deref());
        // A traced call may depend on the day or the user, which only generated calls are watched for.
        from_traces.retain(|candidate| !self.calls.is_enabled || matches!(candidate.form, Form::Assertion(_)));
        candidates.extend(from_traces);
        loop {
            let verify = |cargo: &CargoTest| {
                let trial =
                    Trial { cargo, program, test_modules, events: request.events, dropped: &RefCell::default() };
                verification::verify(&trial, candidates.clone(), missed, Some(package))
            };
            if candidates.iter().all(|candidate| matches!(candidate.form, Form::Test(_))) {
                return if candidates.is_empty() {
                    Ok(Patch::default())
                } else {
                    request.with_new_tests(program, verify)
                };
            }
            let project = &request.project.with_dependents(&[package]);
            let patch = Request { project, ..request }.with_cargo_test(program, verify)?;
            let broken = patch.at_lines(&self.panics_with(package, &patch)?);
            if broken.is_empty() {
                return Ok(patch);
            }
            for Suggested { function, code, .. } in broken {
                request.events.send(Event::BrokeAssertion(code));
                candidates.retain(
                    |it| !matches!(&it.form, Form::Assertion(own) if own.code == *code && own.function == *function),
                );
            }
        }
    }

    /// The lines at which generated calls panic, once the patch is in.
    fn panics_with(&self, package: &Package, patch: &Patch) -> Result<BTreeSet<(String, usize)>> {
        if !self.calls.is_enabled {
            return Ok(BTreeSet::new());
        }
        let checkout = self.request.project;
        let _lock = lock_file(&checkout.output_folder.join("patched.lock"), || ())?;
        let large_data = LargeData::for_plain_builds(self.request.protection()?, checkout);
        let copy = WorkingCopy::create(checkout, "patched", "patched-build", large_data)?;
        for edit in patch.edits() {
            copy.write(&edit.path, Some(edit.after))?;
        }
        let project = &checkout.in_copy(&copy)?;
        let packages = Vec::from_iter(project.members.iter().filter(|member| member.name == package.name));
        Ok(exploring::explore(Request { project, ..self.request }, &packages, &Sought::new(), self.calls)?.panicked_at)
    }
}
