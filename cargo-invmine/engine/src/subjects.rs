//! Reads what generated calls can be made to in one package, and builds a driver for each part of it.

use crate::exploring::{announce, read_program, unless_impossible};
use crate::{request::Request, workspace::Workspace};
use anyhow::Result;
use cargo_metadata::{Package, Target};
use invmine_calls::api::{self, ApiReader, Dependencies, Oracle, TestModule};
use invmine_calls::driver::{Driver, DriverBuilder, adapted};
use invmine_calls::model::{Api, Seeds};
use invmine_calls::read_seeds;
use invmine_compile::Purpose;
use invmine_model::Program;
use invmine_source::Project;
use invmine_store::program_runs;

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

    /// Those that exist, and that every build of the tests has.
    pub fn test_modules(&self) -> Vec<TestModule> {
        let mut modules = api::test_modules(self.reader.project, self.reader.package);
        modules.retain(|module| !module.is_new() && !module.is_conditional);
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
