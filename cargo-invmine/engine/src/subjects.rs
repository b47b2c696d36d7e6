//! Reads what generated calls can be made to in one package, and builds a driver for each part of it.

use crate::{request::Request, workspace::Workspace};
use anyhow::Result;
use cargo_metadata::{Package, Target};
use invmine_calls::api::{self, ApiReader, Dependencies, Oracle, TestModule, Usage};
use invmine_calls::driver::{DoesNotBuild, DoesNotStart, Driver, DriverBuilder, HoldsSecret, adapted, program_output};
use invmine_calls::model::{Api, Call, Role, Seeds};
use invmine_calls::read_seeds;
use invmine_compile::{Purpose, Undocumented};
use invmine_model::{Event, Origin, Phase, Program, ProgramRun};
use invmine_source::Project;
use invmine_store::program_runs;
use std::collections::HashSet;

/// Each costs a build.
pub const MOST_TEST_MODULES: usize = 3;

/// A library, a program or a module of tests, ready to be called.
pub struct Subject {
    pub api: Api,
    pub driver: Driver,
    pub seeds: Seeds,
}

pub struct Subjects<'a> {
    pub workspace: &'a Workspace<'a>,
    pub reader: ApiReader<'a>,
    pub drivers: DriverBuilder<'a>,
}

/// Runs `job` on the package as `scan` sees it, unless its API cannot be read.
pub fn with_subjects(
    request: Request,
    package: &Package,
    scan: impl FnOnce(&Project) -> Program,
    has_probes: bool,
    job: impl FnOnce(Subjects) -> Result<()>,
) -> Result<()> {
    let project = &Project { packages: vec![package.clone()], ..request.project.clone() };
    let program = &scan(project);
    let workspace = &Request { project, ..request }.for_drivers(program)?;
    let builder = &workspace.builder(Purpose::Drivers)?;
    let seeds = &read_seeds(package, &workspace.copy);
    let mut drivers = DriverBuilder::new(builder, package, request.events)?;
    if has_probes {
        drivers = drivers.with_probes();
    }
    let Some(rustdoc) = &unless_impossible(drivers.rustdoc(), request)? else { return Ok(()) };
    let dependencies = &Dependencies::new(rustdoc, package);
    let reader = ApiReader { project, package, dependencies, seeds, reshaped: None };
    job(Subjects { workspace, reader, drivers })
}

impl<'a> Subjects<'a> {
    /// `api` is the library's.
    pub fn library(&mut self, mut api: Api, laws: &[Oracle]) -> Result<Subject> {
        announce(self.workspace, &api);
        api::add_laws(&mut api, laws);
        let driver = self.drivers.for_library(&api)?;
        self.subject(api, driver, self.reader.seeds.clone())
    }

    pub fn programs(&self) -> Vec<&'a Target> {
        self.reader.project.programs(self.reader.package)
    }

    pub fn program(&mut self, target: &Target) -> Result<Subject> {
        let ApiReader { project, package, seeds, .. } = self.reader;
        let known = (seeds, program_runs::load(project));
        let (api, seeds, driver) = read_program(self.workspace, &mut self.drivers, package, target, known)?;
        self.subject(api, driver, seeds)
    }

    pub fn test_modules(&self) -> Vec<TestModule> {
        let mut modules = api::test_modules(self.reader.project, self.reader.package);
        modules.retain(TestModule::can_hold_driver);
        modules
    }

    /// `None` if the module offers no call to start from.
    pub fn tests(&mut self, module: &TestModule) -> Result<Option<Subject>> {
        let api = self.reader.test_module(module)?;
        if api.starts.is_empty() {
            return Ok(None);
        }
        announce(self.workspace, &api);
        let driver = self.drivers.for_tests(&api, &module.module())?;
        self.subject(api, driver, self.reader.seeds.clone()).map(Some)
    }

    fn subject(&self, api: Api, driver: Driver, seeds: Seeds) -> Result<Subject> {
        let api = adapted(api, &[&driver], self.workspace.launcher())?;
        Ok(Subject { api, driver, seeds })
    }
}

/// What cannot be built or started gets a warning, since the command can do without it.
pub fn unless_impossible<T>(result: Result<T>, request: Request) -> Result<Option<T>> {
    let Err(error) = result else { return result.map(Some) };
    match (error.downcast_ref(), error.downcast_ref()) {
        _ if let Some(HoldsSecret(secret)) = error.downcast_ref() => {
            request.events.send(Event::BuildHoldsSecret(secret))
        }
        _ if let Some(Undocumented { name, failure }) = error.downcast_ref() => {
            request.events.send(Event::DriverDoesNotBuild { name, failure })
        }
        (Some(DoesNotStart(name)), _) => request.events.send(Event::DriverDoesNotStart(name)),
        (_, Some(DoesNotBuild { name, failure })) => request.events.send(Event::DriverDoesNotBuild { name, failure }),
        _ => return Err(error),
    }
    Ok(None)
}

pub fn announce(workspace: &Workspace, Api { name, origin, calls, .. }: &Api) {
    let is_counted = |call: &&Call| call.role == Role::Function;
    let (calls, events) =
        (HashSet::<_>::from_iter(calls.iter().filter(is_counted).map(Call::title)).len(), workspace.request.events);
    events.send(Event::Phase(Phase::DriverBuild));
    events.send(Event::BuildsDriver { name, origin, calls });
}

/// Builds a program, and asks it for its options.
pub fn read_program(
    workspace: &Workspace,
    drivers: &mut DriverBuilder,
    package: &Package,
    target: &Target,
    (literals, mut runs): (&Seeds, Vec<ProgramRun>),
) -> Result<(Api, Seeds, Driver)> {
    let origin = Origin::Program { name: target.name.clone(), fixtures: Vec::new() };
    announce(workspace, &Api { origin, name: target.name.clone(), ..Api::default() });
    let driver = drivers.for_program(target)?;
    let help = |words: &[&str]| program_output(workspace.launcher(), &driver.launch, &[words, &["--help"]].concat());
    let mut helps = vec![help(&[])?];
    for name in api::subcommands(&helps[0].clone()) {
        helps.push(help(&[name])?);
    }
    let project = workspace.request.project;
    runs.retain(|run| run.program == target.name);
    let (api, seeds) = Usage { project, package, target, copy: &workspace.copy, helps, runs }.read(literals);
    Ok((api, seeds, driver))
}
