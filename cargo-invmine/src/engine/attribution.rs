//! Holds each difference to plain builds of both revisions, finds the hunks that cause it, and asks whether a test needs those.

use crate::build::{CargoOutput, with_targets};
use crate::model::{Compared, Difference, End, Event, Events, Hunk, Program, Task, visit_words};
use crate::run::CargoTest;
use crate::source::{Diff, is_rust};
use anyhow::{Result, bail};
use cargo_metadata::Package;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Each costs a build. A difference that runs more is put down to all of them.
const SINGLE_HUNKS: usize = 8;

pub struct Attribution<'a> {
    pub cargo: &'a CargoTest<'a>,
    pub package: &'a Package,
    pub program: &'a Program,
    pub diff: &'a Diff,
    /// If not, no test can need the change.
    pub touches_tests: bool,
    pub events: &'a dyn Events,
}

#[derive(Clone, Copy)]
enum Tree<'a> {
    Old,
    /// The working tree, with these undone.
    Without(&'a [&'a Hunk]),
}

fn target(index: usize) -> String {
    format!("invmine_difference_{index}")
}

impl Attribution<'_> {
    fn test_file(&self, index: usize) -> PathBuf {
        self.package.manifest_path.as_std_path().with_file_name(target(index) + ".rs")
    }

    fn write(&self, tree: Tree, tests: &[&str]) -> Result<()> {
        let (copy, manifest) = (self.cargo.copy, self.package.manifest_path.as_std_path());
        copy.restore()?;
        let text = |path: &std::path::Path| match (tree, self.program.files.iter().find(|it| it.source.path == path)) {
            (Tree::Old, _) if self.diff.before.contains_key(path) => self.diff.before[path].clone(),
            (Tree::Without(hunks), Some(file)) if hunks.iter().any(|it| it.path == path) => {
                Some(self.diff.undoing(&file.source, hunks).into())
            }
            _ => std::fs::read(path).ok(),
        };
        for path in self.diff.before.keys().map(PathBuf::as_path).chain([manifest]) {
            copy.write(path, text(path))?;
        }
        for (index, test) in tests.iter().enumerate() {
            copy.write(&self.test_file(index), Some(test))?;
        }
        // A test of the project's own may read the manifest.
        if tests.is_empty() {
            return Ok(());
        }
        let names = Vec::from_iter((0..tests.len()).map(target));
        let targets = Vec::from_iter(names.iter().map(|name| ("test", &**name, true, self.package.edition.as_str())));
        copy.write(
            manifest,
            Some(with_targets(&String::from_utf8_lossy(&text(manifest).unwrap_or_default()), &targets)?),
        )
    }

    fn run(&self, index: usize) -> Result<CargoOutput> {
        self.cargo.test_exactly(&[format!("--test={}", target(index))], &[])
    }

    /// Leaves one difference for each cause, and none that its test does not bear out.
    pub fn settle(&self, mut found: Vec<Difference>, compared: &mut Compared) -> Result<()> {
        let texts = Vec::from_iter(found.iter().map(|it| it.test.clone()));
        let (tests, mut open) =
            (&Vec::from_iter(texts.iter().map(String::as_str)), BTreeSet::from_iter(0..found.len()));
        self.events.send(Event::Started(Task::TracingDifferences, found.len()));
        let mut unbuilt = None;
        for (tree, must_pass) in [(Tree::Old, true), (Tree::Without(&[]), false)] {
            self.write(tree, tests)?;
            for index in open.clone() {
                let output = self.run(index)?;
                if !output.compiled || (output.end == End::Passed) != must_pass {
                    self.events.send(Event::DroppedCandidate { code: tests[index], diagnostic: &output.failure() });
                    unbuilt = unbuilt.or((!output.compiled).then(|| (index, output.failure())));
                    open.remove(&index);
                }
            }
        }
        if let (Some((index, failure)), true) = (unbuilt, open.is_empty()) {
            bail!(
                "`{}` gives another result, but its test does not compile; please report this\n\n{failure}",
                found[index].witness.call
            );
        }

        let proved = open.clone();
        for suspects in suspects(&found, &compared.hunks) {
            let may_explain =
                |index: &&usize| suspects.len() > 1 || runs(&found[**index], &compared.hunks, suspects[0]);
            let (tried, hunks) = (
                Vec::from_iter(open.iter().filter(may_explain).copied()),
                Vec::from_iter(suspects.iter().map(|&it| &compared.hunks[it])),
            );
            let mut explained = Vec::new();
            for index in tried {
                self.write(Tree::Without(&hunks), tests)?;
                match self.run(index)? {
                    output if !output.compiled => break,
                    output => explained.extend((output.end == End::Passed).then_some(index)),
                }
            }
            let pinned_by = if explained.is_empty() { None } else { self.failing_test(&hunks)? };
            for index in explained {
                open.remove(&index);
                let Difference { hunks, is_cause_known, pinned_by: own, .. } = &mut found[index];
                (*is_cause_known, *own) = (suspects.len() == 1 || suspects == *hunks, pinned_by.clone());
                *hunks = if *is_cause_known || hunks.is_empty() { suspects.clone() } else { hunks.clone() };
            }
        }
        for index in open {
            found[index].pinned_by = self.test_that_names(&found[index]);
        }
        for (_, difference) in found.into_iter().enumerate().filter(|(index, _)| proved.contains(index)) {
            self.events.send(Event::Advanced);
            // A change that an earlier difference is put down to is likely the cause of this one too.
            let is_within =
                |it: &Difference| it.is_cause_known && it.hunks.iter().all(|hunk| difference.hunks.contains(hunk));
            let is_alike = |it: &&mut Difference| {
                (it.hunks == difference.hunks || is_within(it)) && it.pinned_by == difference.pinned_by
            };
            match compared.differences.iter_mut().find(is_alike) {
                Some(first)
                    if first.example.function == difference.example.function
                        || first.likewise.contains(&difference.example.function) => {}
                Some(first) => first.likewise.push(difference.example.function),
                None => compared.differences.push(difference),
            }
        }
        Ok(())
    }

    /// One of the project's own that fails, twice over, once these hunks are undone.
    fn failing_test(&self, hunks: &[&Hunk]) -> Result<Option<String>> {
        let mut failed = None;
        for _ in (0..2).filter(|_| self.touches_tests) {
            self.write(Tree::Without(hunks), &[])?;
            let output = if self.cargo.build()?.compiled {
                self.cargo.test(&[])?
            } else {
                return Ok(None);
            };
            if output.end == End::Passed {
                return Ok(None);
            }
            failed = Some(output.failed_tests().next().unwrap_or("cargo test").to_owned());
        }
        Ok(failed)
    }

    /// Where the change cannot be undone under the new tests, an edited test file that names the function must do.
    fn test_that_names(&self, difference: &Difference) -> Option<String> {
        let name = crate::model::code::last_name(&difference.example.function);
        let count = |text: &str| {
            let (file, mut count) = (syn::parse_file(text).ok()?, 0);
            for item in &file.items {
                let mut words = Vec::new();
                visit_words(quote::ToTokens::to_token_stream(item), &mut |word| words.push(word));
                count +=
                    if words.iter().any(|it| it == "test") { words.iter().filter(|it| *it == name).count() } else { 0 };
            }
            Some(count)
        };
        let has_more = |(path, before): &(&PathBuf, &Option<Vec<u8>>)| {
            let now = std::fs::read_to_string(path).ok().and_then(|text| count(&text));
            is_rust(path)
                && now.unwrap_or(0)
                    > count(&String::from_utf8_lossy(before.as_deref().unwrap_or_default())).unwrap_or(0)
        };
        self.diff.before.iter().find(has_more).map(|(path, _)| self.cargo.project.relative(path))
    }
}

/// No call is seen to run a constant or a macro, so any may.
fn runs(difference: &Difference, hunks: &[Hunk], hunk: usize) -> bool {
    difference.hunks.contains(&hunk) || !hunks[hunk].is_in_function
}

/// The sets of hunks to undo, the smallest first.
fn suspects(found: &[Difference], hunks: &[Hunk]) -> Vec<Vec<usize>> {
    let mut singles = Vec::from_iter((0..hunks.len()).filter(|&hunk| found.iter().any(|it| runs(it, hunks, hunk))));
    singles.sort_by_key(|hunk| {
        found.iter().filter(|it| it.hunks.contains(hunk)).map(|it| it.hunks.len()).min().unwrap_or(usize::MAX)
    });
    let mut all = Vec::from_iter(singles.into_iter().take(SINGLE_HUNKS).map(|hunk| vec![hunk]));
    let mut wholes = Vec::from_iter(found.iter().map(|it| it.hunks.clone()).chain([(0..hunks.len()).collect()]));
    wholes.sort_by_key(Vec::len);
    for whole in wholes {
        all.extend((!whole.is_empty() && !all.contains(&whole)).then_some(whole));
    }
    all
}
