//! The steps, against a launcher that follows a script and starts no process.

mod cache;
mod judging;
mod sparing;
mod suggestions;

use super::{baseline::Baseline, judge::Judge, judge::reuse::KnownVerdicts, learn::Learned, mining::Mining};
use anyhow::Result;
use invmine_compile::Test;
use invmine_model::*;
use invmine_run::{Io, Launcher, Orders, Profile, Ran, Rights, Runner, Stability, Suite};
use invmine_source::{Input, Outline, Project, scan_text};
use invmine_store::Cache;
use invmine_system::{Limits, Output, Outside, Protection, locked};
use std::{process::Command, sync::Mutex, time::Duration};

/// One run, as a script sees it.
struct Run<'a> {
    test: &'a str,
    /// The mutant's replacement; empty if none is on.
    mutant: &'a str,
    /// How often this test has run with this mutant before.
    earlier: usize,
    is_patient: bool,
    is_alone: bool,
}

struct Scripted<'a> {
    program: &'a Program,
    script: &'a (dyn Fn(Run) -> End + Sync),
    /// Each run's test and mutant.
    runs: Mutex<Vec<(String, String)>>,
    /// The blocks that every run with a mutant enters.
    entered: &'a Reach,
}

impl Launcher for Scripted<'_> {
    fn workers(&self) -> usize {
        1
    }

    fn protection(&self) -> Protection {
        Protection::default()
    }

    fn test(&self, test: &Test, orders: &Orders, Rights { is_alone, .. }: Rights) -> Result<Ran> {
        let mutant = orders.switch.map(|it| self.program.sites[it.site].mutants[it.alternative - 1]);
        let run = (test.name.to_string(), mutant.map_or(String::new(), |id| self.program.mutants[id].to.clone()));
        let earlier = locked(&self.runs).iter().filter(|other| **other == run).count();
        let end = (self.script)(Run { test: &run.0, mutant: &run.1, earlier, is_patient: orders.patient, is_alone });
        locked(&self.runs).push(run);
        Ok(Ran { end, elapsed: Duration::from_millis(1), reach: self.entered.clone(), ..Ran::default() })
    }

    fn command(&self, command: Command, _: Limits, _: Outside) -> Result<Output> {
        panic!("judging ran {command:?}")
    }

    fn converse(&self, _: Command) -> Result<invmine_system::Conversation> {
        panic!("calls were generated")
    }

    fn confined(&self, _: Command, _: &[u8], _: Limits, _: &std::path::Path) -> Result<Output> {
        panic!("calls were generated")
    }

    fn reset_files(&self) -> Result<()> {
        Ok(())
    }
}

/// A library of one file, in a folder of its own.
struct Subject {
    project: Project,
    program: Program,
    _folder: tempfile::TempDir,
}

impl Subject {
    fn new(operators: &str, text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (root, target_folder) = (folder.path().join("subject"), folder.path().join("target"));
        std::fs::create_dir(&root).unwrap();
        let (manifest, output_folder) = (root.join("Cargo.toml"), target_folder.join("invmine"));
        let project = Project {
            here: root.clone(),
            root,
            manifest,
            reused_build: target_folder.clone(),
            target_folder,
            output_folder,
            packages: vec![],
            members: vec![],
            cargo_arguments: vec![],
            tests: Default::default(),
            error_values: vec![],
            reads_macros: true,
            is_compared: false,
        };
        let mut subject = Self { project, program: Program::default(), _folder: folder };
        subject.rewrite(operators, text);
        subject
    }

    fn rewrite(&mut self, operators: &str, text: &str) {
        let path = self.project.root.join("lib.rs");
        std::fs::write(&path, text).unwrap();
        self.program = scan_text(&path, text, operators);
        // One swap for each operator keeps the scripts short.
        self.program.mutants.retain(|it| it.default_generation < 3);
        self.program.group_sites();
    }

    /// All the blocks and sites of these functions.
    fn reach(&self, functions: &[&str]) -> Reach {
        let Program { blocks, sites, .. } = &self.program;
        let is_run = |id: FunctionId| functions.contains(&&*self.program.functions[id].name);
        let sites = sites.indices().filter(|&id| sites[id].function.is_some_and(is_run));
        Reach {
            sites: sites.map(|id| (id, SiteView { hits: 1, differing: u64::MAX, ..SiteView::default() })).collect(),
            variables: Variables::new(),
            blocks: blocks.indices().filter(|&id| is_run(blocks[id].function)).collect(),
        }
    }

    /// A test that repeats itself and does no I/O.
    fn test(&self, name: &str, steps: u64, functions: &[&str]) -> Profile {
        let case = Case::Function(name.into());
        let name = TestName { file: "lib.rs".into(), target: TestTarget::Lib, case, has_namesake: false };
        let mut profile = Profile::new(Test { name, ..Test::default() });
        (profile.steps, profile.reach, profile.io) = (steps, self.reach(functions), Io::None);
        profile
    }

    /// Judges every mutant, with the cache of the earlier calls. `entered` are the functions that mutants lead to.
    fn judge_entering(&self, entered: &[&str], tests: Vec<Profile>, script: impl Fn(Run) -> End + Sync) -> Judged {
        let Self { project, program, .. } = self;
        let baseline = &Baseline {
            tests: Suite::new(tests),
            instrumentation: Instrumentation { compiled: program.conditions.indices().collect(), ..Default::default() },
            compiling_plan: Plan::default(),
            own_failure: None,
            left_out: Vec::new(),
            outline: Default::default(),
            facts: Default::default(),
            lost_doctests: 0,
            affected: None,
            constants: None,
        };
        let source = program.files[0].source.clone();
        let input = Input { digest: text_hash(&source.text), source, targets: [None].into() };
        let (mining, outline) = (Mining::new(&|| Ok(Learned::default())), Outline::new(program, vec![input]));
        let cache = Cache::open(&project.output_folder, "", "", outline.into(), Facts::new(), false).unwrap();
        let known = KnownVerdicts::open(&cache, "", program, baseline, &mining).unwrap();
        let launcher = Scripted { program, script: &script, runs: Mutex::default(), entered: &self.reach(entered) };
        let judge = Judge::new(program, baseline, 0, &Silent).with_diagnoses(&mining, &known);
        let verdicts = Vec::from_iter(judge.switched(&Runner::new(&launcher, 0)).unwrap().into_iter().flatten());
        cache.keep_finished(&(), &verdicts, None).and_then(|()| cache.end_series()).unwrap();
        Judged { verdicts, runs: launcher.runs.into_inner().unwrap() }
    }

    fn judge(&self, tests: Vec<Profile>, script: impl Fn(Run) -> End + Sync) -> Judged {
        self.judge_entering(&[], tests, script)
    }
}

struct Judged {
    verdicts: Vec<Verdict>,
    runs: Vec<(String, String)>,
}

impl Judged {
    /// Each outcome, with its killer.
    fn outcomes(&self) -> Vec<(Outcome, Option<&str>)> {
        self.verdicts.iter().map(|it| (it.outcome(), it.killer().and_then(TestName::function))).collect()
    }

    /// The tests that ran with a mutant, in order.
    fn tests_run_with(&self, mutant: &str) -> Vec<&str> {
        self.runs.iter().filter(|(_, other)| other == mutant).map(|(test, _)| &**test).collect()
    }
}

/// Its one mutant replaces `+` with `-`.
fn sum() -> Subject {
    Subject::new("", "fn sum(a: W, b: W) -> W { a + b } fn other() {}")
}

fn fails_if(condition: bool) -> End {
    if condition { End::Failed } else { End::Passed }
}
