//! Makes the sources of traced calls that invariants are mined from and tried on.

use crate::exploring::{self, CallSettings, guided_program};
use crate::subjects::{MOST_TEST_MODULES, Subject, Subjects, unless_impossible, with_subjects};
use crate::{baseline::Depth, request::Request};
use anyhow::Result;
use cargo_metadata::Package;
use invmine_calls::api::{self, TestModule};
use invmine_calls::explore::{Effort, Generator};
use invmine_calls::model::Api;
use invmine_model::{Function, Program};
use invmine_store::program_runs;

/// What they are for.
#[derive(Clone, Copy)]
pub enum Aim<'a> {
    /// Only a library has any.
    Laws,
    /// With the program that the tests are to be traced in.
    Invariants(&'a Program),
    /// To break what the others left standing, with another seed and far more effort.
    Challenge,
}

/// None if the user or the system rules them out.
pub fn generators(request: Request, packages: &[&Package], settings: CallSettings, aim: Aim) -> Result<Vec<Generator>> {
    let mut all = Vec::new();
    if !settings.is_enabled || packages.is_empty() || !exploring::is_possible(request)? {
        return Ok(all);
    }
    // A program's command lines start from those of its tests.
    let has_programs = packages.iter().any(|package| !request.project.programs(package).is_empty());
    if let Aim::Invariants(program) = aim
        && has_programs
        && !program_runs::are_known(request.project)
    {
        let workspace = request.instrumented(program)?;
        workspace.trace(workspace.prepare(false)?, Depth::Traced, &[])?;
    }
    let is_wanted = |package: &Package| !matches!(aim, Aim::Laws) || invmine_source::library(package).is_some();
    for &package in packages.iter().filter(|package| is_wanted(package)) {
        with_subjects(request, package, guided_program, true, |subjects| {
            all.extend(Maker { subjects, settings, aim, made: Vec::new() }.run()?);
            Ok(())
        })?;
    }
    Ok(all)
}

/// Those of one package: for its library, and for what that does not reach, for its programs and its modules of tests.
struct Maker<'a> {
    subjects: Subjects<'a>,
    settings: CallSettings,
    aim: Aim<'a>,
    made: Vec<Generator>,
}

impl<'a> Maker<'a> {
    fn run(mut self) -> Result<Vec<Generator>> {
        self.attempt(library_with_laws)?;
        if matches!(self.aim, Aim::Laws) {
            return Ok(self.made);
        }
        for target in self.subjects.programs() {
            self.attempt(|subjects| subjects.program(target).map(Some))?;
        }
        let mut modules = self.subjects.test_modules();
        for _ in 0..MOST_TEST_MODULES {
            let worth = |module: &TestModule| {
                self.unreached().filter(|function| module.words.contains_key(&function.short_name)).count()
            };
            modules.sort_by_cached_key(worth);
            let Some(module) = modules.pop().filter(|module| worth(module) > 0) else { break };
            self.attempt(|subjects| subjects.tests(&module))?;
        }
        Ok(self.made)
    }

    fn unreached(&self) -> impl Iterator<Item = &'a Function> {
        let program = self.subjects.workspace.program;
        let bodies = program.blocks.iter_enumerated().filter(|(_, block)| block.parent.is_none());
        let left = bodies.filter(|(id, _)| !self.made.iter().any(|it| it.blocks.contains(&program.block_place(*id))));
        left.map(|(_, block)| &program.functions[block.function])
    }

    fn attempt(&mut self, build: impl FnOnce(&mut Subjects) -> Result<Option<Subject>>) -> Result<()> {
        let made = build(&mut self.subjects).and_then(|built| built.map(|it| self.generator(it)).transpose());
        self.made.extend(unless_impossible(made, self.subjects.workspace.request)?.flatten());
        Ok(())
    }

    fn generator(&self, Subject { api, driver, seeds }: Subject) -> Result<Generator> {
        let Subjects { workspace, reader, .. } = &self.subjects;
        let Request { seed, events, .. } = workspace.request;
        let effort = Effort::new(seed, self.settings.budget, workspace.program, &api.origin).for_invariants();
        let effort = if matches!(self.aim, Aim::Challenge) { effort.for_validating() } else { effort };
        Generator::new(api, driver, seeds, (reader.package, workspace.program), effort, workspace.launcher(), events)
    }
}

fn library_with_laws(subjects: &mut Subjects) -> Result<Option<Subject>> {
    let api = subjects.reader.library()?.filter(Api::has_functions);
    api.map(|api| subjects.library(api, api::LAWS)).transpose()
}
