//! Verifies the explorer's examples with plain builds: each compiles without warnings, passes, and fails under a plain edit.

use super::patch::{Insertion, Patched};
use super::placing::{NewTest, Placed, Placer, alone, test_module_for};
use super::{CandidateId, Patch, Suggested};
use anyhow::{Result, ensure};
use cargo_metadata::diagnostic::DiagnosticLevel;
use invmine_calls::api::{TestModule, TestModules};
use invmine_calls::{explore::test_file::test_name, model::Example};
use invmine_compile::{CargoOutput, outermost_call};
use invmine_model::{End, Event, Events, Missed, MutantKey, PlainEdit, Program, SourceFile, Task};
use invmine_run::CargoTest;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Chance gets so many runs to fail the final tests.
const FINAL_RUNS: usize = 3;
/// A test with more is hard to take in.
const EXAMPLES_PER_TEST: usize = 16;
/// A test is given up if it passes under so many of the edits that it should fail under.
const EDITS_PER_TEST: usize = 2;

pub struct Prover<'a> {
    pub cargo: &'a CargoTest<'a>,
    pub program: &'a Program,
    pub test_modules: &'a TestModules,
    pub missed: &'a [Missed],
    pub may_add_files: bool,
    pub events: &'a dyn Events,
}

type Files<'a> = BTreeMap<&'a Path, (&'a SourceFile, Patched)>;

impl Prover<'_> {
    /// Adds the tests that hold to the patch.
    pub fn prove(&self, examples: &[(Example, Vec<MutantKey>)], patch: &mut Patch) -> Result<()> {
        let is_open = |test_module: &TestModule| {
            (!test_module.is_new() || patch.insertions(&test_module.source.path).is_empty())
                && (self.may_add_files || !test_module.source.text.is_empty())
        };
        let mut tests = Vec::new();
        for (index, it) in examples.iter().enumerate() {
            tests.extend(test_module_for(self.test_modules, &it.0, is_open).map(|test_module| NewTest {
                name: format!("example_{index}"),
                test_module,
                examples: vec![it.clone()],
            }));
        }
        self.events.send(Event::ChecksCandidates(tests.len()));
        self.weed(&mut tests, patch, 1, false)?;
        tests.dedup_by(|worse, better| worse.examples[0].1 == better.examples[0].1 && !worse.examples[0].1.is_empty());
        let mut tests = self.grouped(tests);
        let placed = self.weed(&mut tests, patch, 1, true)?;
        self.events.send(Event::Started(Task::ProvingTests, tests.len()));
        let mut proved = Vec::new();
        for (test, placed) in tests.into_iter().zip(&placed) {
            proved.extend(self.failing_under_edit(test, placed, patch)?);
            self.events.send(Event::Advanced);
        }
        let placed = self.weed(&mut proved, patch, FINAL_RUNS, true)?;
        for (NewTest { name, test_module, examples }, Placed { code, snippet, insertions }) in
            proved.into_iter().zip(placed)
        {
            let test_module = &self.test_modules.all[test_module];
            patch.suggestions.push(Suggested {
                function: examples[0].0.function.clone(),
                source: test_module.source.clone(),
                alone: alone(test_module, &name, &snippet),
                code,
                snippet,
                insertions,
                kills: examples.into_iter().flat_map(|it| it.1).collect(),
            });
        }
        Ok(())
    }

    /// Examples of one topic share a test, with a name that its module does not have yet.
    fn grouped(&self, singles: Vec<NewTest>) -> Vec<NewTest> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for NewTest { test_module, mut examples, .. } in singles {
            let Example { function, topic, conditions, .. } = examples[0].0.clone();
            groups.entry((test_module, function, topic, conditions)).or_default().append(&mut examples);
        }
        let mut tests = Vec::<NewTest>::new();
        for ((test_module, ..), mut all) in groups {
            all.sort_by_cached_key(|(it, _)| (it.detail.clone(), it.lines.len(), it.lines.concat().len()));
            let mut parts = Vec::<Vec<_>>::new();
            // A detail that several share is worth a name of its own.
            let is_common = |detail: &str| {
                !detail.is_empty() && all.iter().filter(|it| it.0.detail == detail).count() >= EXAMPLES_PER_TEST / 4
            };
            let (common, rest): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|it| is_common(&it.0.detail));
            for alike in common.chunk_by(|a, b| a.0.detail == b.0.detail).chain([&rest[..]]) {
                parts.extend(alike.chunks(EXAMPLES_PER_TEST).map(Vec::from));
            }
            for examples in parts {
                let wanted = test_name(&Vec::from_iter(examples.iter().map(|it| &it.0)));
                let is_free = |name: &String| {
                    !self.test_modules.all[test_module].words.contains_key(name)
                        && tests.iter().all(|it| it.name != *name)
                };
                let name =
                    [wanted.clone()].into_iter().chain((2..).map(|number| format!("{wanted}_{number}"))).find(is_free);
                tests.push(NewTest { name: name.unwrap_or(wanted), test_module, examples });
            }
        }
        tests
    }

    /// Writes the files into the copy. A test's id is its index.
    fn write<'f>(
        &'f self,
        tests: &[(usize, &[Insertion])],
        patch: &'f Patch,
        edit: Option<&PlainEdit>,
    ) -> Result<Files<'f>> {
        let edited = edit.map(|edit| self.program.source(edit.file));
        let sources = tests
            .iter()
            .map(|(test_module, _)| &self.test_modules.all[*test_module].source)
            .chain(patch.suggestions.iter().map(|it| &it.source))
            .chain(edited);
        let mut files = Files::new();
        for source in sources {
            let own = tests
                .iter()
                .enumerate()
                .filter(|(_, (test_module, _))| self.test_modules.all[*test_module].source.path == source.path);
            let (earlier, mut all) =
                (patch.insertions(&source.path), Vec::from_iter(own.map(|(id, (_, it))| (CandidateId::new(id), *it))));
            all.push((CandidateId::new(tests.len()), &earlier));
            files.entry(&source.path).or_insert_with(|| {
                (source, Patched::new(source, &all, edit.filter(|_| edited.is_some_and(|it| it.path == source.path))))
            });
        }
        self.cargo.copy.restore()?;
        for source in self
            .program
            .files
            .iter()
            .map(|it| &it.source)
            .chain(self.test_modules.all.iter().map(|it| &it.source))
            .chain(files.values().map(|it| it.0))
        {
            let text = files.get(&*source.path).map_or(&source.text, |(_, patched)| &patched.text);
            self.cargo.copy.write(&source.path, Some(text).filter(|text| !text.is_empty() || source.path.exists()))?;
        }
        Ok(files)
    }

    fn run(&self, tests: &[NewTest]) -> Result<CargoOutput> {
        let targets = BTreeSet::from_iter(tests.iter().map(|it| self.test_modules.all[it.test_module].target.flag()));
        let paths = Vec::from_iter(tests.iter().map(|it| self.path(it)));
        self.cargo.test_exactly(&Vec::from_iter(targets), &paths)
    }

    fn path(&self, test: &NewTest) -> String {
        format!("{}{}", self.test_modules.all[test.test_module].prefix, test.name)
    }

    /// Drops tests until the rest build with no warning, and pass `runs` times.
    fn weed(&self, tests: &mut Vec<NewTest>, patch: &Patch, runs: usize, formats: bool) -> Result<Vec<Placed>> {
        tests.sort_by_key(|test| test.test_module);
        while !tests.is_empty() {
            let mut placed = Vec::new();
            for own in tests.chunk_by(|a, b| a.test_module == b.test_module) {
                let (own, was_formatted) = Placer { test_modules: self.test_modules, copy: self.cargo.copy }
                    .place(&Vec::from_iter(own), formats)?;
                placed.extend(own);
                if runs > 1 && !was_formatted {
                    self.events.send(Event::CannotFormat);
                }
            }
            let files = self.write(
                &Vec::from_iter(tests.iter().zip(&placed).map(|(test, it)| (test.test_module, &*it.insertions))),
                patch,
                None,
            )?;
            let mut faulty = BTreeSet::new();
            for _ in 0..runs {
                if faulty.is_empty() {
                    faulty = self.faulty(tests, &placed, &files)?;
                }
            }
            if faulty.is_empty() {
                return Ok(placed);
            }
            *tests = tests
                .drain(..)
                .enumerate()
                .filter(|(index, _)| !faulty.contains(index))
                .map(|(_, test)| test)
                .collect();
        }
        Ok(Vec::new())
    }

    fn faulty(&self, tests: &[NewTest], placed: &[Placed], files: &Files) -> Result<BTreeSet<usize>> {
        let (output, mut faulty) = (self.run(tests)?, BTreeSet::new());
        let mut blame = |index: usize, reason: &str| {
            self.events.send(Event::DroppedCandidate { code: &placed[index].code, diagnostic: reason });
            faulty.insert(index);
        };
        for diagnostic in output.diagnostics.iter().filter(|it| output.compiled || it.level == DiagnosticLevel::Error) {
            for span in diagnostic.spans.iter().filter(|span| span.is_primary).map(outermost_call) {
                let file = files.values().find(|(source, _)| source.name == span.file_name.replace('\\', "/"));
                let owners = file.map_or(&[][..], |(_, patched)| patched.owners(span.byte_start as usize));
                // A warning in what they share, such as an import, is no one test's fault.
                let owners =
                    owners.iter().filter(|it| it.index() < tests.len() && (owners.len() == 1 || !output.compiled));
                owners.for_each(|owner| blame(owner.index(), &diagnostic.message));
            }
        }
        for (index, test) in tests.iter().enumerate().filter(|_| output.compiled) {
            let has_passed = |output: &CargoOutput| {
                output.stdout.lines().any(|line| line == format!("test {} ... ok", self.path(test)))
            };
            // Another test may have brought the process down.
            if !has_passed(&output)
                && (output.end == End::Passed || !has_passed(&self.run(std::slice::from_ref(test))?))
            {
                blame(index, "it does not pass");
            }
        }
        let doubt = "the new tests fail, and not at any one of them; `--no-explore` does without them";
        ensure!(!faulty.is_empty() || output.end == End::Passed, "{doubt}\n\n{}", output.failure());
        Ok(faulty)
    }

    /// It loses each kill that a plain edit does not bear out. `None` if no edit makes it fail.
    fn failing_under_edit(&self, mut test: NewTest, placed: &Placed, patch: &Patch) -> Result<Option<NewTest>> {
        // A law is written because the user asked for it.
        if test.examples.iter().all(|it| it.1.is_empty()) {
            return Ok(Some(test));
        }
        for _ in 0..EDITS_PER_TEST {
            let Some(kills) =
                test.examples.iter_mut().map(|it| &mut it.1).max_by_key(|it| it.len()).filter(|it| !it.is_empty())
            else {
                break;
            };
            let key = kills[0].clone();
            let edit = self.missed.iter().find(|it| it.key == key).map(|it| &it.edit);
            self.write(&[(test.test_module, &placed.insertions)], patch, edit)?;
            let output = self.run(std::slice::from_ref(&test))?;
            if output.compiled && output.end != End::Passed {
                test.examples.retain(|it| !it.1.is_empty());
                return Ok(Some(test));
            }
            test.examples.iter_mut().for_each(|it| it.1.retain(|other| *other != key));
        }
        self.events.send(Event::DroppedCandidate { code: &placed.code, diagnostic: "it passes under the plain edit" });
        Ok(None)
    }
}
