//! Puts candidates into a copy, runs plain cargo on it, and tells which of them are at fault.

use super::Suggested;
use super::candidates::{Candidate, Form};
use super::patch::{Patched, patched_files};
use super::placing::{NewTest, Placer};
use anyhow::{Result, ensure};
use cargo_metadata::diagnostic::DiagnosticLevel;
use invmine_calls::api::TestModule;
use invmine_compile::{CargoOutput, outermost_call};
use invmine_model::{End, Event, Events, Missed, PlainEdit, Program, SourceFile};
use invmine_run::CargoTest;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::{path::Path, sync::LazyLock};

pub struct Trial<'a> {
    pub cargo: &'a CargoTest<'a>,
    pub program: &'a Program,
    pub test_modules: &'a [TestModule],
    pub events: &'a dyn Events,
}

type Files<'a> = Vec<(&'a SourceFile, Patched)>;
/// The reason for each candidate that is at fault, by its position.
type Faults = BTreeMap<usize, String>;

fn tests<'c>(candidates: &'c [Candidate]) -> impl Iterator<Item = (usize, &'c NewTest<'c>)> {
    let all = candidates.iter().enumerate();
    all.filter_map(|(index, it)| if let Form::Test(test) = &it.form { Some((index, test)) } else { None })
}

/// The file that the compiler calls so. `--remap-path-prefix` leaves only the end of a path.
fn file<'f>(files: &'f Files, name: &str) -> Option<&'f Patched> {
    let shared_end = |source: &SourceFile| {
        source.path.iter().rev().zip(Path::new(name).iter().rev()).take_while(|(own, named)| own == named).count()
    };
    let alike = files.iter().filter(|(source, _)| shared_end(source) > 0);
    alike.max_by_key(|(source, _)| (source.name == name, shared_end(source))).map(|(_, patched)| patched)
}

/// The candidates that wrote an assertion at which a test panicked.
fn failed_assertions(output: &CargoOutput, files: &Files) -> Faults {
    static PANIC: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"panicked at ([^\n]+):(\d+):\d+:").expect("a valid pattern"));
    let mut faults = Faults::new();
    for panic in [&output.stdout, &output.stderr].into_iter().flat_map(|text| PANIC.captures_iter(text)) {
        let (_, [name, line]) = panic.extract();
        let authors = file(files, name).zip(line.parse().ok()).map(|(patched, line)| patched.assertions_on(line));
        faults.extend(authors.into_iter().flatten().map(|index| (index, "a test breaks it".into())));
    }
    faults
}

impl Trial<'_> {
    /// As they are to stand in the patch.
    pub fn formatted(&self, candidates: &[Candidate]) -> Result<Vec<Suggested>> {
        Placer { copy: self.cargo.copy, events: self.events, formats: true }.place(candidates)
    }

    fn unformatted(&self, candidates: &[Candidate]) -> Result<Vec<Suggested>> {
        Placer { copy: self.cargo.copy, events: self.events, formats: false }.place(candidates)
    }

    /// Gives every file that a candidate or a mutant could change.
    fn write<'f>(&'f self, placed: &'f [Suggested], edit: Option<&PlainEdit>) -> Result<Files<'f>> {
        let product = self.program.files.iter().map(|file| &file.source);
        let sources = product.chain(self.test_modules.iter().map(|module| &module.source));
        let edit = edit.map(|edit| (self.program.source(edit.file), edit));
        let files = patched_files(sources, placed, edit.as_slice());
        self.cargo.copy.restore()?;
        for (source, Patched { text, .. }) in &files {
            self.cargo.copy.write(&source.path, Some(text).filter(|text| !text.is_empty() || source.path.exists()))?;
        }
        Ok(files)
    }

    fn run(&self, tests: &[&NewTest]) -> Result<CargoOutput> {
        let targets = BTreeSet::from_iter(tests.iter().map(|test| test.test_module.target.flag()));
        self.cargo.test_exactly(&Vec::from_iter(targets), &Vec::from_iter(tests.iter().map(|test| test.path())))
    }

    /// Drops candidates until the rest build with no new warning, and pass `runs` times.
    pub fn weed(&self, candidates: &mut Vec<Candidate>, runs: usize) -> Result<()> {
        let mut passes = 0;
        while passes < runs && !candidates.is_empty() {
            let placed = self.unformatted(candidates)?;
            let faults = self.faults(candidates, &placed)?;
            passes += usize::from(faults.is_empty());
            for (&index, diagnostic) in faults.iter().rev() {
                self.events.send(Event::DroppedCandidate { code: &placed[index].code, diagnostic });
                candidates.remove(index);
            }
        }
        Ok(())
    }

    fn faults(&self, candidates: &[Candidate], placed: &[Suggested]) -> Result<Faults> {
        let files = &self.write(placed, None)?;
        let (positions, tests): (Vec<usize>, Vec<&NewTest>) = tests(candidates).unzip();
        // Any test may break an assertion.
        let has_assertions = tests.len() < candidates.len();
        let mut output = if has_assertions { self.cargo.build()? } else { self.run(&tests)? };
        let mut faults = self.blamed_by_compiler(&output, files, placed);
        if faults.is_empty() && output.compiled && has_assertions {
            output = self.cargo.test(&["--no-fail-fast"])?;
            faults = failed_assertions(&output, files);
            faults.keys().for_each(|&index| self.events.send(Event::BrokeAssertion(&placed[index].code)));
        }
        if faults.is_empty() && output.compiled {
            for (index, test) in positions.into_iter().zip(tests) {
                // Another test may have brought the process down.
                if !output.has_passed(&test.path()) && !self.run(&[test])?.has_passed(&test.path()) {
                    faults.insert(index, "it does not pass".into());
                }
            }
        }
        let doubt = "the tests fail with the suggestions in, and not at any of them; is one flaky?";
        ensure!(!faults.is_empty() || output.end == End::Passed, "{doubt}\n\n{}", output.failure());
        Ok(faults)
    }

    /// The candidates that wrote what an error or a new warning points at, or else the assertions around it.
    fn blamed_by_compiler(&self, output: &CargoOutput, files: &Files, placed: &[Suggested]) -> Faults {
        let mut faults = Faults::new();
        for diagnostic in &output.diagnostics {
            let is_error = diagnostic.level == DiagnosticLevel::Error;
            if !is_error && (!output.compiled || self.cargo.own_warnings.contains(&diagnostic.message)) {
                continue;
            }
            let mut authors = Vec::new();
            let mut near = Vec::new();
            for span in diagnostic.spans.iter().map(outermost_call) {
                let Some(patched) = file(files, &span.file_name) else { continue };
                let owners = patched.owners(span.byte_start as usize);
                // A warning in what they share, such as an import, is no one test's fault.
                authors.extend(owners.iter().filter(|_| is_error || owners.len() == 1));
                let offset = patched.original(span.byte_start as usize);
                near.extend(patched.all_owners().filter(|&index| placed[index].scope.contains(&offset)));
            }
            let blamed = if authors.is_empty() { near } else { authors };
            faults.extend(blamed.into_iter().map(|index| (index, diagnostic.message.clone())));
        }
        faults
    }

    /// Whether it fails by itself once the mutant is made as a plain edit.
    pub fn catches(&self, candidate: &Candidate, mutant: &Missed) -> Result<bool> {
        let placed = self.unformatted(std::slice::from_ref(candidate))?;
        let files = &self.write(&placed, Some(&mutant.edit))?;
        let is_caught = match (&candidate.form, &mutant.test_function) {
            (Form::Test(test), _) => self.run(&[test]).map(|output| output.compiled && output.end != End::Passed)?,
            _ if !self.cargo.build()?.compiled => false,
            (_, Some(name)) => !failed_assertions(&self.cargo.test_named(&[name])?, files).is_empty(),
            (_, None) => !failed_assertions(&self.cargo.test(&["--no-fail-fast"])?, files).is_empty(),
        };
        if !is_caught {
            self.events
                .send(Event::DroppedCandidate { code: &placed[0].code, diagnostic: "it passes under the plain edit" });
        }
        Ok(is_caught)
    }
}
