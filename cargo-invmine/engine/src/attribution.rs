//! Holds the test of each generated difference to plain builds of both revisions, and finds the hunk that causes it.

use anyhow::Result;
use cargo_metadata::Package;
use invmine_calls::api::{finds_tests, test_entry, with_item};
use invmine_calls::driver::with_targets;
use invmine_compile::CargoOutput;
use invmine_model::{
    Change, Difference, End, Event, Events, FileEdit, HunkId, Program, Seen, Shown, Task, TestModulePath, TestText,
    Uncompared,
};
use invmine_run::CargoTest;
use invmine_source::Project;
use invmine_source::change::{Files, undoing};
use invmine_system::read_text;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// Each costs a build. A difference that none of them explains is put down to all that it runs.
const SINGLE_HUNKS: usize = 8;

pub struct Attribution<'a> {
    pub cargo: &'a CargoTest<'a>,
    pub package: &'a Package,
    /// That of the working tree.
    pub program: &'a Program,
    /// The other revision, and the change from that.
    pub other: &'a Files,
    /// The flags for cargo that it understands.
    pub other_flags: &'a [String],
    pub change: &'a Change,
    pub events: &'a dyn Events,
}

/// By the positions of their differences.
type Tests = BTreeMap<usize, (TestText, Option<TestModulePath>)>;

fn target(index: usize) -> String {
    format!("invmine_difference_{index}")
}

impl Attribution<'_> {
    fn test_file(&self, index: usize) -> PathBuf {
        self.package.manifest_path.as_std_path().with_file_name(target(index) + ".rs")
    }

    /// Makes the copy the working tree, but for these `files`.
    fn write(&self, files: &Files, tests: &Tests) -> Result<()> {
        let (copy, manifest) = (self.cargo.copy, self.package.manifest_path.as_std_path());
        copy.restore()?;
        let text = |path: &std::path::Path| files.get(path).cloned().unwrap_or_else(|| std::fs::read(path).ok());
        let undoable = undoing(self.change, self.program, &Vec::from_iter(self.change.hunks.indices()));
        for path in self.other.keys().chain(undoable.keys()).filter(|path| *path != manifest) {
            copy.write(path, text(path))?;
        }
        let tests = BTreeMap::from_iter(tests.iter().filter(|(_, (_, module))| module.is_none()));
        for (&&index, (test, _)) in &tests {
            copy.write(&self.test_file(index), Some(&test.text))?;
        }
        let names = Vec::from_iter(tests.keys().map(|&&index| target(index)));
        let targets = Vec::from_iter(names.iter().map(|name| ("test", &**name, true, self.package.edition.as_str())));
        let own = text(manifest).unwrap_or_default();
        copy.write(manifest, Some(with_targets(&String::from_utf8_lossy(&own), &targets)?))
    }

    fn run(cargo: &CargoTest, tests: &Tests, index: usize) -> Result<CargoOutput> {
        let (test, Some(module)) = &tests[&index] else {
            return cargo.test_exactly(&[format!("--test={}", target(index))], &[]);
        };
        let before = read_text(&cargo.copy.path(&module.path))?;
        cargo.copy.write(&module.path, Some(with_item(module, &before, &test.text)))?;
        let output = cargo.test_exactly(&[module.target.flag()], &[module.prefix.clone() + &test.name]);
        cargo.copy.write(&module.path, Some(before)).and(output)
    }

    /// What a patch must change to add a test, beside making its file.
    fn edit_for(&self, test: &TestText, module: Option<&TestModulePath>) -> Result<Option<Box<FileEdit>>> {
        let project = self.cargo.project;
        let edit = match module {
            Some(module) => {
                let before = read_text(&module.path)?;
                let after = with_item(module, &before, &test.text);
                Some(FileEdit { name: project.relative(&module.path), path: module.path.clone(), before, after })
            }
            None if finds_tests(self.package) => None,
            None => test_entry(project, self.package, &test.name),
        };
        Ok(edit.map(|edit| FileEdit { name: project.in_repository(&edit.name), ..edit }.into()))
    }

    /// Adds the differences to `seen`. One whose test does not compile stays without it.
    pub fn settle(&self, mut found: Vec<Difference>, seen: &mut Seen) -> Result<()> {
        let test_of = |(index, it): (usize, &mut Difference)| match &mut it.sign {
            Shown::Generated { test, module, .. } => Some((index, (test.take()?, module.clone()))),
            _ => None,
        };
        let tests = Tests::from_iter(found.iter_mut().enumerate().filter_map(test_of));
        self.events.send(Event::Started(Task::TracingDifferences, found.len()));
        let (mut proved, mut refuted) = (BTreeSet::from_iter(tests.keys().copied()), BTreeSet::new());
        let project = &Project { cargo_arguments: self.other_flags.into(), ..self.cargo.project.clone() };
        let earlier = &CargoTest { project, ..self.cargo.clone() };
        for (files, cargo, must_pass) in [(self.other, earlier, true), (&Files::new(), self.cargo, false)] {
            self.write(files, &tests)?;
            for index in proved.clone() {
                let output = Self::run(cargo, &tests, index)?;
                if !output.compiled || (output.end == End::Passed) != must_pass {
                    self.events
                        .send(Event::DroppedCandidate { code: &tests[&index].0.text, diagnostic: &output.failure() });
                    refuted.extend(output.compiled.then_some(index));
                    proved.remove(&index);
                }
            }
        }
        self.find_causes(&mut found, &tests, proved.clone())?;
        for (index, mut difference) in found.into_iter().enumerate() {
            self.events.send(Event::Advanced);
            let Shown::Generated { witness, test, module, edit, .. } = &mut difference.sign else { continue };
            *test = tests.get(&index).filter(|_| proved.contains(&index)).map(|(test, _)| test.clone());
            *edit = test.as_ref().map_or(Ok(None), |test| self.edit_for(test, module.as_ref()))?;
            if !refuted.contains(&index) {
                seen.differences.push(difference);
                continue;
            }
            for item in self.change.items_of(difference.hunks) {
                seen.tally(item).add_obstacle(Uncompared::Unconfirmed(witness.call.clone()));
            }
        }
        Ok(())
    }

    /// Undoes one hunk at a time, first those of the differences that run fewest.
    fn find_causes(&self, found: &mut [Difference], tests: &Tests, mut open: BTreeSet<usize>) -> Result<()> {
        let mut suspects = Vec::<HunkId>::from_iter(self.change.hunks.indices());
        let fewest = |hunk: &HunkId| {
            open.iter().map(|&it| &found[it].hunks).filter(|it| it.contains(hunk)).map(BTreeSet::len).min()
        };
        suspects.retain(|hunk| self.change.hunks[*hunk].old_text.is_some() && fewest(hunk).is_some());
        suspects.sort_by_key(fewest);
        for hunk in suspects.into_iter().take(SINGLE_HUNKS) {
            let files = undoing(self.change, self.program, &[hunk]);
            for index in Vec::from_iter(open.iter().copied().filter(|&index| found[index].hunks.contains(&hunk))) {
                self.write(&files, tests)?;
                let output = Self::run(self.cargo, tests, index)?;
                if !output.compiled {
                    break;
                } else if output.end == End::Passed {
                    open.remove(&index);
                    found[index].hunks = [hunk].into();
                    found[index].is_cause_known = true;
                }
            }
        }
        Ok(())
    }
}
