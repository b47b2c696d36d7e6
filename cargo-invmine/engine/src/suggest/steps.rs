//! The steps of `suggest`, in their order.

use super::{Patch, candidates::Proposals, proving::Prover, verification};
use crate::exploring::{self, CallSettings, Sought, packages_of};
use crate::request::Request;
use anyhow::Result;
use cargo_metadata::Package;
use invmine_analysis::invariant::Claim;
use invmine_calls::{api::TestModules, explore::test_file, model::Explored};
use invmine_model::{Event, FunctionId, Missed, Phase, Program};
use invmine_run::CargoTest;
use invmine_source::WorkingCopy;
use invmine_system::lock_file;
use std::collections::BTreeSet;

/// Each costs a build. After exploring, so many of the mutants that it could not reach get a traced call repeated.
const REPEATED_CALLS: usize = 8;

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
        let mut patch = self.repeat_traced_calls(&self.left_to_traces(&explored))?;
        self.add_examples(&explored, &mut patch)?;
        Ok((patch, explored))
    }

    fn add_laws(&self, explored: &mut Explored) -> Result<()> {
        let is_asked = |function: &str| self.functions.iter().any(|(name, _)| *name == function);
        let packages = packages_of(self.request.project, self.functions.iter().map(|(_, file)| *file));
        let generators = exploring::generators(self.request, &packages, self.calls)?;
        for tried in generators.into_iter().flat_map(|generator| generator.laws) {
            if tried.failures == 0 && tried.law.functions().iter().any(|function| is_asked(function)) {
                let examples = tried.examples.into_iter().map(|example| (example, Vec::new()));
                explored.examples.entry(tried.package).or_default().extend(examples);
            }
        }
        Ok(())
    }

    /// The mutants that generated calls did not reach.
    fn left_to_traces(&self, explored: &Explored) -> Vec<Missed> {
        if self.invariants.is_some() {
            return self.missed.to_vec();
        }
        let is_out_of_reach = |mutant: &&Missed| {
            // What no switch holds was not sought, and the new tests may well catch it.
            let was_sought = explored.tries.is_empty() || explored.tries.contains_key(&mutant.key);
            !mutant.leads.is_empty() && was_sought && explored.is_out_of_reach(&mutant.key)
        };
        let limit = if explored.tries.is_empty() { usize::MAX } else { REPEATED_CALLS };
        self.missed.iter().filter(is_out_of_reach).take(limit).cloned().collect()
    }

    /// Unit tests that repeat traced calls; and if asked for, assertions that nothing has broken.
    fn repeat_traced_calls(&self, missed: &[Missed]) -> Result<Patch> {
        let &Self { request, program, invariants, .. } = self;
        let mut proposals = Proposals::new(program, missed, invariants.unwrap_or_default(), invariants.is_some());
        let assertions = proposals.candidates.iter().filter(|candidate| candidate.test.is_none());
        let packages = packages_of(request.project, assertions.map(|candidate| &*program.source(candidate.file).name));
        let project = &request.project.with_dependents(&packages);
        while proposals.is_worth_verifying() {
            let verify = |cargo: &CargoTest| verification::verify(cargo, &proposals, request.events);
            let patch = Request { project, ..request }.with_cargo_test(program, verify)?;
            let broken = patch.at_lines(&self.panics_with(&packages, &patch)?);
            if !proposals.refute(&broken, request.events) {
                return Ok(patch);
            }
        }
        Ok(Patch::default())
    }

    /// The lines at which generated calls panic, once the patch is in.
    fn panics_with(&self, packages: &[&Package], patch: &Patch) -> Result<BTreeSet<(String, usize)>> {
        if !self.calls.is_enabled || packages.is_empty() {
            return Ok(BTreeSet::new());
        }
        let checkout = self.request.project;
        let _lock = lock_file(&checkout.output_folder.join("patched.lock"), || ())?;
        let copy = WorkingCopy::create(checkout, "patched", "patched-build")?;
        for (source, text) in patch.texts() {
            copy.write(&source.path, Some(text))?;
        }
        let project = &checkout.in_copy(&copy)?;
        let is_patched = |member: &&Package| packages.iter().any(|package| package.name == member.name);
        let packages = Vec::from_iter(project.members.iter().filter(is_patched));
        Ok(exploring::explore(Request { project, ..self.request }, &packages, &Sought::new(), self.calls)?.panicked_at)
    }

    fn add_examples(&self, explored: &Explored, patch: &mut Patch) -> Result<()> {
        let &Self { request, program, missed, may_add_files, .. } = self;
        for package in &request.project.members {
            let mut examples = explored.examples.get(&*package.name).cloned().unwrap_or_default();
            examples.retain(|(_, kills)| kills.is_empty() || kills.iter().any(|key| !patch.kills(key)));
            if !examples.is_empty() {
                let paths = examples.iter().flat_map(|(example, _)| test_file::paths(example)).collect();
                let test_modules = &TestModules::find(request.project, package, &paths);
                request.with_new_tests(program, |cargo| {
                    let prover = Prover { cargo, program, test_modules, missed, may_add_files, events: request.events };
                    prover.prove(&examples, patch)
                })?;
            }
        }
        Ok(())
    }
}
