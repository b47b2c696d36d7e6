//! Makes the sources of traced calls that invariants are mined from and tried on.

use crate::exploring::{self, CallSettings, MOST_TEST_MODULES, unless_impossible};
use crate::{baseline::Depth, request::Request, workspace::Workspace};
use anyhow::Result;
use cargo_metadata::{Package, Target};
use invmine_calls::api::{self, ApiReader, Dependencies, TestModule};
use invmine_calls::driver::{Driver, DriverBuilder, adapted};
use invmine_calls::explore::{Effort, Generator};
use invmine_calls::model::{Api, Seeds};
use invmine_calls::read_seeds;
use invmine_compile::Purpose;
use invmine_model::{Function, Program};
use invmine_source::Project;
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
    let has_programs = packages.iter().any(|package| exploring::programs(package).next().is_some());
    if let Aim::Invariants(program) = aim
        && has_programs
        && !program_runs::are_known(request.project)
    {
        let workspace = request.instrumented(program)?;
        workspace.trace(workspace.prepare(false)?, Depth::Traced, &[])?;
    }
    let is_wanted = |package: &Package| !matches!(aim, Aim::Laws) || invmine_source::library(package).is_some();
    for &package in packages.iter().filter(|package| is_wanted(package)) {
        let project = &Project { packages: vec![package.clone()], ..request.project.clone() };
        let program = &exploring::guided_program(project);
        let workspace = &Request { project, ..request }.for_drivers(program)?;
        let (builder, seeds) = (&workspace.builder(Purpose::Drivers)?, &read_seeds(package, &workspace.copy));
        let mut drivers = DriverBuilder::new(builder, package, request.events)?.with_probes();
        let Some(rustdoc) = &unless_impossible(drivers.rustdoc(), request)? else { continue };
        let dependencies = &Dependencies::new(rustdoc, package);
        let reader = ApiReader { project, package, dependencies, seeds, reshaped: None };
        all.extend(Maker { workspace, reader, drivers, settings, aim, made: Vec::new() }.run()?);
    }
    Ok(all)
}

/// Those of one package: for its library, and for what that does not reach, for its programs and its modules of tests.
struct Maker<'a> {
    workspace: &'a Workspace<'a>,
    reader: ApiReader<'a>,
    drivers: DriverBuilder<'a>,
    settings: CallSettings,
    aim: Aim<'a>,
    made: Vec<Generator>,
}

impl<'a> Maker<'a> {
    fn run(mut self) -> Result<Vec<Generator>> {
        let ApiReader { project, package, .. } = self.reader;
        self.attempt(Self::library)?;
        if matches!(self.aim, Aim::Laws) {
            return Ok(self.made);
        }
        for target in exploring::programs(package) {
            self.attempt(|own| own.program(target))?;
        }
        let mut modules = api::test_modules(project, package);
        modules.retain(|module| !module.is_new() && !module.is_conditional);
        for _ in 0..MOST_TEST_MODULES {
            let worth = |module: &TestModule| {
                self.unreached().filter(|function| module.words.contains_key(&function.short_name)).count()
            };
            modules.sort_by_cached_key(worth);
            let Some(module) = modules.pop().filter(|module| worth(module) > 0) else { break };
            self.attempt(|own| own.tests(&module))?;
        }
        Ok(self.made)
    }

    fn unreached(&self) -> impl Iterator<Item = &'a Function> {
        let program = self.workspace.program;
        let bodies = program.blocks.iter_enumerated().filter(|(_, block)| block.parent.is_none());
        let left = bodies.filter(|(id, _)| !self.made.iter().any(|it| it.blocks.contains(&program.block_place(*id))));
        left.map(|(_, block)| &program.functions[block.function])
    }

    fn attempt(&mut self, job: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        unless_impossible(job(self), self.workspace.request).map(drop)
    }

    fn library(&mut self) -> Result<()> {
        let Some(mut api) = self.reader.library()?.filter(Api::has_functions) else { return Ok(()) };
        exploring::announce(self.workspace, &api);
        api::add_laws(&mut api, api::LAWS);
        let driver = self.drivers.for_library(&api)?;
        self.add(api, driver, self.reader.seeds.clone())
    }

    fn program(&mut self, target: &Target) -> Result<()> {
        let ApiReader { project, package, seeds, .. } = self.reader;
        let known = (seeds, program_runs::load(project));
        let (api, seeds, driver) = exploring::read_program(self.workspace, &mut self.drivers, package, target, known)?;
        self.add(api, driver, seeds)
    }

    fn tests(&mut self, module: &TestModule) -> Result<()> {
        let api = self.reader.test_module(module)?;
        if api.starts.is_empty() {
            return Ok(());
        }
        exploring::announce(self.workspace, &api);
        let driver = self.drivers.for_tests(&api, &module.module())?;
        self.add(api, driver, self.reader.seeds.clone())
    }

    fn add(&mut self, api: Api, driver: Driver, seeds: Seeds) -> Result<()> {
        let Request { seed, events, .. } = self.workspace.request;
        let (program, launcher) = (self.workspace.program, self.workspace.launcher());
        let effort = Effort::new(seed, self.settings.budget, program, &api.origin).for_invariants();
        let effort = if matches!(self.aim, Aim::Challenge) { effort.for_validating() } else { effort };
        let api = adapted(api, &[&driver], launcher)?;
        self.made.push(Generator::new(api, driver, seeds, (self.reader.package, program), effort, launcher, events)?);
        Ok(())
    }
}
