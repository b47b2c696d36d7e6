//! Looks for bugs in each library and program, for `bugs` and `review`.

use crate::exploring::guided_program;
use crate::subjects::{announce, read_program};
use crate::{request::Request, workspace::Workspace};
use anyhow::{Result, ensure};
use cargo_metadata::Package;
use invmine_calls::api::{self, ApiReader, Dependencies};
use invmine_calls::driver::{Driver, DriverBuilder, adapted};
use invmine_calls::explore::{Effort, Explorer};
use invmine_calls::model::{Api, Explored, Seeds};
use invmine_calls::read_seeds;
use invmine_compile::{Builder, Purpose};
use invmine_model::{BlockId, BlockPlace, Program};
use invmine_source::{Project, library};
use invmine_store::program_runs;
use std::{collections::BTreeSet, time::Duration};

/// All searches together end by then, whatever steps they have left. The rest of a minute is for shrinking and proving.
const LONGEST_SEARCH: Duration = Duration::from_secs(30);
/// A search for what a change brings in has one such part of the steps and of that time.
const CHANGE_PARTS: u32 = 5;

#[derive(Clone, Copy)]
pub struct Hunt<'a> {
    pub request: Request<'a>,
    /// For all searches together.
    pub budget: Option<Duration>,
    /// If given, only the calls that run one of these blocks count.
    pub changed: Option<&'a BTreeSet<BlockPlace>>,
}

impl Hunt<'_> {
    /// The likeliest bugs come first.
    pub fn run(self) -> Result<Explored> {
        let protection = self.request.protection()?;
        protection.require()?;
        ensure!(
            protection.allows_generated_calls(),
            "generated calls cannot be confined here; `--no-sandbox` runs them as they are"
        );
        let mut found = Explored::default();
        for package in &self.request.project.packages {
            self.in_package(package, &mut found)?;
        }
        found.bugs.sort_by_key(|bug| bug.doubt);
        Ok(found)
    }

    /// Its share of the effort.
    fn effort(self, api: &Api, program: &Program) -> Effort {
        let project = self.request.project;
        let subjects = |package: &Package| usize::from(library(package).is_some()) + project.programs(package).len();
        let subjects = project.packages.iter().map(subjects).sum::<usize>() as u32;
        let parts = if self.changed.is_some() { CHANGE_PARTS } else { 1 };
        let effort = Effort::new(self.request.seed, self.budget.map(|time| time / subjects), program, &api.origin);
        effort.for_bugs(LONGEST_SEARCH / subjects / parts).divided(parts.into())
    }

    fn in_package(self, package: &Package, found: &mut Explored) -> Result<()> {
        let project = &Project { packages: vec![package.clone()], ..self.request.project.clone() };
        let program = &guided_program(project);
        let is_changed = |block: &_| self.changed.is_some_and(|places| places.contains(&program.block_place(*block)));
        let changed = &BTreeSet::from_iter(program.blocks.indices().filter(is_changed));
        if self.changed.is_some() && changed.is_empty() {
            return Ok(());
        }
        let workspace = &Request { project, ..self.request }.for_drivers(program)?;
        let builder = &workspace.builder(Purpose::DriversToCompare)?;
        let searched = self.search(workspace, builder, changed, found);
        // The project may not build as it stands.
        searched.or_else(|error| builder.original().and(Err(error)))
    }

    fn search(
        self,
        workspace: &Workspace,
        builder: &Builder,
        changed: &BTreeSet<BlockId>,
        found: &mut Explored,
    ) -> Result<()> {
        let Workspace { request: Request { project, events, .. }, program, .. } = *workspace;
        let package = &project.packages[0];
        let mut drivers = DriverBuilder::new(builder, package, events)?;
        let launcher = workspace.launcher();
        let mut search = |api: Api, driver: &Driver, seeds: &Seeds, builder: &DriverBuilder| {
            let api = &adapted(api, &[driver], launcher)?;
            let explorer = Explorer { package, api, program, builder, driver, launcher, events };
            explorer.find_bugs(seeds, self.effort(api, program), changed, found)
        };

        let seeds = &read_seeds(package, &workspace.copy);
        if library(package).is_some() {
            let rustdoc = &drivers.rustdoc()?;
            let dependencies = &Dependencies::new(rustdoc, package);
            let mut api =
                ApiReader { project, package, dependencies, seeds, reshaped: None }.library()?.unwrap_or_default();
            announce(workspace, &api);
            api::add_laws(&mut api, api::ORACLES);
            let driver = drivers.for_library(&api)?;
            search(api, &driver, seeds, &drivers)?;
        }
        // A run of a program does not tell which blocks it entered.
        for target in project.programs(package).into_iter().filter(|_| self.changed.is_none()) {
            let (api, seeds, driver) =
                read_program(workspace, &mut drivers, package, target, (seeds, program_runs::load(project)))?;
            search(api, &driver, &seeds, &drivers)?;
        }
        Ok(())
    }
}
