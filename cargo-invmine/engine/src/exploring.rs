//! Sets the explorer to work on each package, as `suggest` and `run --explore` share it.

use crate::request::Request;
use crate::subjects::{MOST_TEST_MODULES, Subject, Subjects, unless_impossible, with_subjects};
use anyhow::Result;
use cargo_metadata::{Package, Target};
use invmine_calls::Corpus;
use invmine_calls::api::TestModule;
use invmine_calls::explore::{Effort, Explorer};
use invmine_calls::model::Explored;
use invmine_model::{Event, Form, Keys, Mutant, MutantKey, Operation, Program, data_hash};
use invmine_source::{OperatorChoice, Project, scan};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct CallSettings {
    pub is_enabled: bool,
    /// How long to search. With `None`, the search takes a fixed number of steps.
    pub budget: Option<Duration>,
}

/// Each mutant, with the path of a test that runs it if one is known.
pub type Sought = BTreeMap<MutantKey, Option<String>>;

/// Whether generated calls may run here. If not, it says why.
pub fn is_possible(request: Request) -> Result<bool> {
    let is_possible = request.protection()?.allows_generated_calls();
    if !is_possible {
        request.events.send(Event::CannotConfine);
    }
    Ok(is_possible)
}

/// The program that a search for no mutant runs on.
pub fn guided_program(project: &Project) -> Program {
    with_guides(&scan(project, &OperatorChoice::every()), |_| false)
}

/// The sought mutants, and one of each comparison, whose site then tells the search what it compares.
pub fn with_guides(all: &Program, is_sought: impl Fn(&MutantKey) -> bool) -> Program {
    let mut guided = HashSet::new();
    let is_equality = |operator: &str| ["==", "!="].contains(&operator);
    let can_guide = |it: &Mutant| {
        matches!(it.form, Form::Operands { kind: Operation::Comparison, .. })
            && is_equality(all.original_text(it)) == is_equality(&it.to)
    };
    all.with_mutants(|it| is_sought(&it.key) || (can_guide(it) && guided.insert((it.file, it.range.start))))
}

/// Looks for calls that expose the `sought` mutants, and for those that fail with no mutant.
pub fn explore(request: Request, packages: &[&Package], sought: &Sought, settings: CallSettings) -> Result<Explored> {
    let mut explored = Explored::default();
    for &package in packages {
        let guided =
            |project: &Project| with_guides(&scan(project, &OperatorChoice::every()), |key| sought.contains_key(key));
        with_subjects(request, package, guided, false, |subjects| {
            Tour { subjects, sought, settings, explored: &mut explored }.run()
        })?;
    }
    Ok(explored)
}

/// Explores one package: its library, and for what that does not reach its tests and then its programs.
struct Tour<'a> {
    subjects: Subjects<'a>,
    sought: &'a Sought,
    settings: CallSettings,
    explored: &'a mut Explored,
}

impl<'a> Tour<'a> {
    fn run(mut self) -> Result<()> {
        self.attempt(Self::library)?;
        let beyond_library = Vec::from_iter(self.left().filter(|it| self.explored.is_out_of_reach(&it.key)));
        let is_left = |own: &Self, it: &Mutant| !own.explored.witnesses.contains_key(&it.key);
        let mut test_modules = self.subjects.test_modules();
        for _ in 0..MOST_TEST_MODULES {
            let left = Vec::from_iter(beyond_library.iter().filter(|it| is_left(&self, it)));
            // What its tests set up may lead to the neighbours of what they run, too.
            let worth = |test_module: &TestModule| {
                let files =
                    HashSet::<_>::from_iter(self.left().filter(|it| self.may_run(test_module, it)).map(|it| it.file));
                left.iter().filter(|mutant| files.contains(&mutant.file)).count()
            };
            test_modules.sort_by_cached_key(worth);
            let Some(test_module) = test_modules.pop().filter(|test_module| worth(test_module) > 0) else { break };
            self.attempt(|own| own.tests(&test_module, &left.iter().map(|it| it.key.clone()).collect()))?;
        }
        for target in self.subjects.programs() {
            let keys = Keys::from_iter(beyond_library.iter().filter(|it| is_left(&self, it)).map(|it| it.key.clone()));
            if !keys.is_empty() {
                self.attempt(|own| own.program(target, &keys))?;
            }
        }
        Ok(())
    }

    /// The sought mutants that a switch can hold.
    fn left(&self) -> impl Iterator<Item = &'a Mutant> + use<'a> {
        let sought = self.sought;
        self.subjects.workspace.program.mutants.iter().filter(|it| it.has_switch() && sought.contains_key(&it.key))
    }

    fn may_run(&self, test_module: &TestModule, mutant: &Mutant) -> bool {
        let test = self.sought[&mutant.key].as_ref().and_then(|path| path.strip_prefix(&test_module.prefix));
        let function = mutant.item.rsplit("::").next().filter(|_| test_module.tested.is_some());
        test.into_iter().chain(function).any(|name| test_module.words.contains_key(name))
    }

    fn attempt(&mut self, job: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        unless_impossible(job(self), self.subjects.workspace.request).map(drop)
    }

    fn library(&mut self) -> Result<()> {
        let Some(api) = self.subjects.reader.library()? else { return Ok(()) };
        if !api.has_functions() {
            self.explored.uncalled.extend(api.uncalled);
            return Ok(());
        }
        let subject = self.subjects.library(api, &[])?;
        self.search(subject, &self.sought.keys().cloned().collect())
    }

    fn program(&mut self, target: &Target, keys: &Keys) -> Result<()> {
        let subject = self.subjects.program(target)?;
        self.search(subject, keys)
    }

    fn tests(&mut self, test_module: &TestModule, keys: &Keys) -> Result<()> {
        let Some(subject) = self.subjects.tests(test_module)? else { return Ok(()) };
        self.search(subject, keys)
    }

    fn search(&mut self, subject: Subject, keys: &Keys) -> Result<()> {
        let Subject { api, driver, seeds } = &subject;
        let Subjects { workspace, reader, drivers } = &self.subjects;
        let Request { project, seed, events, .. } = workspace.request;
        let program = workspace.program;
        let time = self.settings.budget;
        let occasion = time.is_none().then(|| data_hash(&(seed, BTreeSet::from_iter(keys), program.source_hashes())));
        let launcher = workspace.launcher();
        let explorer = Explorer { package: reader.package, api, program, builder: drivers, driver, launcher, events };
        let effort = Effort::new(seed, time, program, &api.origin);
        explorer.run(keys, seeds, Corpus::open(project, api, occasion), effort, self.explored)
    }
}

/// The packages that hold these files, which are named as reports name them.
pub fn packages_of<'p, 'f>(project: &'p Project, files: impl Iterator<Item = &'f str>) -> Vec<&'p Package> {
    let mut packages = Vec::from_iter(
        files.filter_map(|file| project.package_of(&invmine_source::normalize(&project.root.join(file)))),
    );
    packages.sort_by_key(|package| &package.manifest_path);
    packages.dedup_by_key(|package| &package.id);
    packages
}
