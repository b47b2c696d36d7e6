//! Generated calls as witnesses: the same sequences run on both revisions of each library and program that changed.

use super::{Revisions, Search, own_tests::NearbyTests};
use crate::exploring::{self, guided_program, with_guides};
use crate::subjects::{announce, read_program, unless_impossible};
use crate::{attribution::Attribution, earlier::Tree};
use crate::{request::Request, workspace::Workspace};
use anyhow::Result;
use cargo_metadata::{Package, Target};
use invmine_calls::api::{self, ApiReader, Dependencies, TestModule};
use invmine_calls::driver::{Driver, DriverBuilder, adapted};
use invmine_calls::explore::{Effort, Revision, Versus};
use invmine_calls::model::{Api, Seeds};
use invmine_calls::read_seeds;
use invmine_compile::Purpose;
use invmine_model::{Change, ChangeId, Event, HunkId, Keys, Mark, NEW, OLD, Origin, Phase, Program};
use invmine_model::{Seen, Shown, TestName};
use invmine_source::{Broken, OperatorChoice, Project, change, scan};
use std::collections::{BTreeMap, BTreeSet};
use std::{path::PathBuf, sync::Arc};

/// Each costs a build of each revision.
const MOST_TEST_MODULES: usize = 2;

/// One revision of a package, with its drivers about to be built.
struct Bench<'a> {
    workspace: &'a Workspace<'a>,
    package: &'a Package,
    drivers: DriverBuilder<'a>,
    marks: Vec<Mark>,
}

/// What both revisions are given to run, and their drivers.
type Subject = (Api, Seeds, [Driver; 2]);

/// The ways in to a package's code, in the order in which they are tried.
enum Way<'a> {
    Library,
    Program(&'a Target),
    Tests(&'a TestModule),
}

fn library([old, new]: &mut [Bench; 2], reader: &ApiReader) -> Result<Option<Subject>> {
    let Some(api) =
        reader.library()?.filter(|api| api.has_functions() && invmine_source::library(new.package).is_some())
    else {
        return Ok(None);
    };
    announce(new.workspace, &api);
    let (then, now) = rayon::join(|| old.drivers.for_library(&api), || new.drivers.for_library(&api));
    Ok(Some((api, reader.seeds.clone(), [then?, now?])))
}

/// `module` is the working tree's. The calls come from the earlier revision's.
fn tests([old, new]: &mut [Bench; 2], reader: &ApiReader, module: &TestModule) -> Result<Option<Subject>> {
    let is_it = |other: &TestModule| {
        (&other.source.name, &other.prefix) == (&module.source.name, &module.prefix) && !other.is_new()
    };
    let Some(former) = api::test_modules(reader.project, reader.package).into_iter().find(is_it) else {
        return Ok(None);
    };
    let api = Api { origin: Origin::Tests(module.module()), ..reader.test_module(&former)? };
    if api.starts.is_empty() {
        return Ok(None);
    }
    announce(new.workspace, &api);
    let modules = [former.module(), module.module()];
    let (then, now) =
        rayon::join(|| old.drivers.for_tests(&api, &modules[OLD]), || new.drivers.for_tests(&api, &modules[NEW]));
    Ok(Some((api, reader.seeds.clone(), [then?, now?])))
}

/// The modules whose tests come nearest to the change. With none, one that can call private code, at best in a changed file.
fn modules_of(nearby: &NearbyTests, change: &Change, project: &Project, package: &Package) -> Vec<TestModule> {
    let spans = Vec::from_iter(change.items.iter().filter_map(|item| item.spans[NEW].as_ref()));
    let mut ranked = Vec::new();
    for module in api::test_modules(project, package).into_iter().filter(TestModule::can_hold_driver) {
        let is_there =
            |path: &str| path.strip_prefix(&module.prefix).is_some_and(|name| module.words.contains_key(name));
        let is_held = |test: &&TestName| test.target == module.target && test.function().is_some_and(is_there);
        let held = [&nearby.run_change, &nearby.run_files].map(|tests| tests.iter().filter(is_held).count());
        let tests_changed_file = spans.iter().any(|span| module.tested.as_ref() == Some(&span.file));
        if held != [0, 0] || !module.target.is_integration() {
            ranked.push((held, tests_changed_file, module));
        }
    }
    ranked.sort_by_key(|&(held, tests_changed_file, _)| std::cmp::Reverse((held, tests_changed_file)));
    let count = ranked.iter().filter(|(held, ..)| *held != [0, 0]).count().clamp(1, MOST_TEST_MODULES);
    ranked.into_iter().take(count).map(|(.., module)| module).collect()
}

/// For each hunk that the tests have not compared, or not run all of, mutants of its old code.
fn mutants_of_open_hunks(change: &Change, old: &Program, known: &Seen) -> BTreeMap<HunkId, Keys> {
    let is_open = |&(block, hunk): &Mark| {
        let item = change.hunks[hunk].item;
        let is_tested = known.has_judged(item, change) && known.reached[OLD].contains(&old.block_place(block));
        change.items[item].is_edited() && !is_tested
    };
    let open = BTreeSet::from_iter(change::marks(change, OLD, old).into_iter().filter(is_open).map(|(_, hunk)| hunk));
    let mutants = |hunk: HunkId| Some((hunk, change::nearest_mutants(old, change.hunks[hunk].spans[OLD].as_ref()?)?));
    open.into_iter().filter_map(mutants).collect()
}

fn program([old, new]: &mut [Bench; 2], target: &Target, seeds: &Seeds) -> Result<Option<Subject>> {
    let programs = old.workspace.request.project.programs(old.package);
    let Some(former) = programs.into_iter().find(|it| it.name == target.name) else { return Ok(None) };
    // Only the working tree's tests were traced.
    let known = (seeds, invmine_store::program_runs::load(new.workspace.request.project));
    let (api, seeds, mut then) = read_program(old.workspace, &mut old.drivers, old.package, former, known)?;
    announce(new.workspace, &api);
    let now = new.drivers.for_program(target)?;
    // Both are to see the same files.
    Arc::make_mut(&mut then.launch).folder.clone_from(&now.launch.folder);
    Ok(Some((api, seeds, [then, now])))
}

impl Revisions<'_> {
    /// `inputs` are the changed files that the build reads, and `known` is what the tests have shown.
    pub(super) fn through_calls(
        &self,
        other: &Tree,
        change: &Change,
        inputs: &[PathBuf],
        search: Search,
        (known, nearby): (&Seen, &NearbyTests),
    ) -> Result<Seen> {
        let (project, mut seen) = (self.request.project, Seen::default());
        for package in &project.packages {
            let holds = |path: &PathBuf| project.package_of(path).is_some_and(|owner| owner.id == package.id);
            let is_own = |id: &ChangeId| {
                let span = change.items[*id].spans[NEW].as_ref().or(change.items[*id].spans[OLD].as_ref());
                span.is_some_and(|span| holds(&invmine_source::normalize(&project.root.join(&span.file))))
            };
            let items = Vec::from_iter(change.items.indices().filter(is_own));
            let has_inputs = inputs.iter().any(|path| {
                holds(path) || (path.parent() == Some(&project.root) && invmine_source::steers_build(path))
            });
            let is_affected = has_inputs || items.iter().any(|&id| change.items[id].may_alter_calls());
            let Some(former) = other.project.packages.iter().find(|it| it.name == package.name && is_affected) else {
                continue;
            };
            if !exploring::is_possible(self.request)? {
                break;
            }
            self.earlier.switch_to(&other.files)?;
            let edited = Vec::from_iter(
                items.into_iter().filter(|&id| change.items[id].is_code() && change.items[id].is_edited()),
            );
            let search =
                Search { is_quick: search.is_quick && edited.iter().all(|&id| known.has_judged(id, change)), ..search };
            let only =
                |project: &Project, package: &Package| Project { packages: vec![package.clone()], ..project.clone() };
            let mut own = match self.search(
                [&only(&other.project, former), &only(project, package)],
                change,
                (&edited, has_inputs),
                search,
                (known, nearby),
            ) {
                // The working tree has built already.
                Err(error) if error.is::<Broken>() => self.unbuilt(),
                found => found?,
            };
            self.prove(package, other, change, &mut own)?;
            seen.absorb(own);
        }
        Ok(seen)
    }

    /// Each way is tried only for what those before it leave open.
    fn search(
        &self,
        projects: [&Project; 2],
        change: &Change,
        (edited, has_inputs): (&[ChangeId], bool),
        search: Search,
        (known, nearby): (&Seen, &NearbyTests),
    ) -> Result<Seen> {
        let (events, mut seen) = (self.request.events, Seen::default());
        let with_all_mutants = &scan(projects[OLD], &OperatorChoice::every());
        let mutants = &mutants_of_open_hunks(change, with_all_mutants, known);
        let old = &with_guides(with_all_mutants, |key| mutants.values().any(|keys| keys.contains(key)));
        let new = &guided_program(projects[NEW]);
        let then = &self.request.quietly_in(projects[OLD]).for_drivers(old)?;
        let now = &Request { project: projects[NEW], ..self.request }.for_drivers(new)?;
        let builders = [then.builder(Purpose::DriversToCompare)?, now.builder(Purpose::DriversToCompare)?];
        let bench = |side: usize| {
            let (workspace, package) = ([then, now][side], &projects[side].packages[0]);
            let drivers = DriverBuilder::new(&builders[side], package, workspace.request.events)?;
            anyhow::Ok(Bench { workspace, package, drivers, marks: change::marks(change, side, workspace.program) })
        };
        let (mut benches, package) = ([bench(OLD)?, bench(NEW)?], &projects[NEW].packages[0]);
        let literals = read_seeds(benches[OLD].package, &then.copy).joined(&read_seeds(package, &now.copy));
        let is_in_functions =
            !has_inputs && edited.iter().all(|&id| change.items[id].kind == invmine_model::ItemKind::Function);
        let folder = projects[NEW].in_repository(&projects[NEW].relative(package.manifest_path.as_ref()));
        let folder = folder.trim_end_matches("Cargo.toml");

        let rustdoc = benches[OLD].drivers.rustdoc();
        if rustdoc.is_err() {
            builders[OLD].original()?;
        }
        let Some(rustdoc) = &unless_impossible(rustdoc, self.request)? else { return Ok(seen) };
        let former = benches[OLD].package;
        let dependencies = &Dependencies::new(rustdoc, former);
        let reshaped = &change.reshaped();
        let reader = &ApiReader {
            project: projects[OLD],
            package: former,
            dependencies,
            seeds: &literals,
            reshaped: Some(reshaped),
        };
        let modules = if search.is_quick { Vec::new() } else { modules_of(nearby, change, projects[NEW], package) };
        let mut ways = vec![Way::Library];
        ways.extend(modules.iter().map(Way::Tests));
        // Callers of a library's code come before its programs. With no library, the programs are the public way in.
        let place = if invmine_source::library(package).is_some() { ways.len() } else { 0 };
        ways.splice(place..place, projects[NEW].programs(package).into_iter().map(Way::Program));
        for way in ways {
            let subject = match way {
                Way::Library => library(&mut benches, reader),
                Way::Program(target) => program(&mut benches, target, &literals),
                Way::Tests(module) => tests(&mut benches, reader, module),
            };
            if subject.is_err() {
                builders[OLD].original()?;
            }
            let Some((api, seeds, drivers)) = unless_impossible(subject, self.request)?.flatten() else { continue };
            let Some(api) = &unless_impossible(adapted(api, &drivers.each_ref(), now.launcher()), self.request)? else {
                continue;
            };
            let revisions = [OLD, NEW].map(|side| Revision {
                program: [old, new][side],
                driver: &drivers[side],
                marks: &benches[side].marks,
            });
            let effort = Effort::new(self.request.seed, search.budget, new, &api.origin).for_change(is_in_functions);
            // A program gets few runs as it is, since each is a process.
            let is_quick = search.is_quick && !api.is_program() && (api.origin != Origin::Library || is_in_functions);
            let effort = if is_quick { effort.quick() } else { effort };
            let found = Versus { api, revisions, change, mutants, package, folder: folder.into() }.run(
                now.launcher(),
                &seeds,
                effort,
                events,
            );
            seen.absorb(unless_impossible(found, self.request)?.unwrap_or_default());
            let is_judged = !edited.is_empty() && edited.iter().all(|&id| seen.has_judged(id, change));
            // A difference that one of the tests passes over still needs a test that shows it.
            // And a program has had too few runs to have the last word.
            let is_open = seen.differences.is_empty() && (!known.differences.is_empty() || api.is_program());
            if is_judged && !is_open {
                break;
            }
        }
        Ok(seen)
    }

    fn prove(&self, package: &Package, other: &Tree, change: &Change, seen: &mut Seen) -> Result<()> {
        if !seen.differences.iter().any(|it| matches!(it.sign, Shown::Generated { test: Some(_), .. })) {
            return Ok(());
        }
        let (events, found) = (self.request.events, std::mem::take(&mut seen.differences));
        events.send(Event::Phase(Phase::Proving));
        let program = &self.new.with_mutants(|_| false);
        self.request.with_new_tests(program, |cargo| {
            Attribution {
                cargo,
                package,
                program,
                other: &other.files,
                other_flags: &other.project.cargo_arguments,
                change,
                events,
            }
            .settle(found, seen)
        })
    }
}
