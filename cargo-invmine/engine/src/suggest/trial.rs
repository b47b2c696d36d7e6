//! Puts candidates into a copy, runs plain cargo on it, and tells which of them are at fault.

use super::Suggested;
use super::candidates::{Candidate, Form};
use super::patch::{Patched, patched_files};
use super::placing::{NewTest, Placer};
use anyhow::{Result, ensure};
use cargo_metadata::diagnostic::{DiagnosticLevel, DiagnosticSpan};
use invmine_calls::{api::TestModule, model::last_name};
use invmine_compile::{CargoOutput, outermost_call};
use invmine_model::{End, Event, Events, Missed, MutantKey, PlainEdit, Program, SourceFile};
use invmine_run::CargoTest;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::{cell::RefCell, path::Path, sync::LazyLock};

const DEPRECATED: &str = "deprecated";

pub struct Trial<'a> {
    pub cargo: &'a CargoTest<'a>,
    pub program: &'a Program,
    pub test_modules: &'a [TestModule],
    pub events: &'a dyn Events,
    /// Why each mutant has lost a candidate.
    pub dropped: &'a RefCell<BTreeMap<MutantKey, String>>,
}

type Files<'a> = Vec<(&'a SourceFile, Patched)>;
/// The reason for each candidate that is at fault, by its position.
type Faults = BTreeMap<usize, String>;

fn tests<'c>(candidates: &'c [Candidate]) -> impl Iterator<Item = (usize, &'c NewTest<'c>)> {
    let all = candidates.iter().enumerate();
    all.filter_map(|(index, it)| if let Form::Test(test) = &it.form { Some((index, test)) } else { None })
}

fn targets(tests: &[&NewTest]) -> Vec<String> {
    BTreeSet::from_iter(tests.iter().map(|test| test.test_module.target.flag())).into_iter().collect()
}

/// The imports that the compiler finds unused, each with the candidates that wrote it.
fn unused_imports<'f>(output: &CargoOutput, files: &'f Files) -> Vec<(&'f str, &'f [usize])> {
    let unused =
        output.diagnostics.iter().filter(|it| it.code.as_ref().is_some_and(|lint| lint.code == "unused_imports"));
    let read = |span: &DiagnosticSpan| {
        let patched = file(files, &span.file_name)?;
        let path = patched.text.get(span.byte_start as usize..span.byte_end as usize)?.trim_end_matches(" as _");
        Some((last_name(path), patched.owners(span.byte_start as usize)))
    };
    unused.flat_map(|diagnostic| &diagnostic.spans).filter_map(read).collect()
}

/// Each lint that points at one candidate alone, with that candidate.
fn lints_in<'o>(output: &'o CargoOutput, files: &'o Files) -> impl Iterator<Item = (usize, &'o str)> {
    output.diagnostics.iter().filter_map(|diagnostic| {
        let span = diagnostic.spans.iter().find(|span| span.is_primary).map(outermost_call)?;
        let &[owner] = file(files, &span.file_name)?.owners(span.byte_start as usize) else { return None };
        Some((owner, &*diagnostic.code.as_ref()?.code))
    })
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
    fn write<'f>(&'f self, placed: &'f [Suggested], edits: &[&PlainEdit]) -> Result<Files<'f>> {
        let product = self.program.files.iter().map(|file| &file.source);
        let sources = product.chain(self.test_modules.iter().map(|module| &module.source));
        let edits = Vec::from_iter(edits.iter().map(|&edit| (self.program.source(edit.file), edit)));
        let files = patched_files(sources, placed, &edits);
        self.cargo.copy.restore()?;
        for (source, Patched { text, .. }) in &files {
            self.cargo.copy.write(&source.path, Some(text).filter(|text| !text.is_empty() || source.path.exists()))?;
        }
        for entry in self.test_modules.iter().filter_map(|module| module.manifest_entry.as_ref()) {
            let is_needed = placed.iter().any(|it| it.manifest_entry.is_some());
            self.cargo.copy.write(&entry.path, Some(if is_needed { &entry.after } else { &entry.before }))?;
        }
        Ok(files)
    }

    fn run(&self, tests: &[&NewTest]) -> Result<CargoOutput> {
        self.cargo.test_exactly(&targets(tests), &Vec::from_iter(tests.iter().map(|test| test.path())))
    }

    fn note_dropped(&self, candidate: &Candidate, code: &str, diagnostic: &str) {
        self.events.send(Event::DroppedCandidate { code, diagnostic });
        self.dropped.borrow_mut().extend(candidate.kills().into_iter().map(|key| (key.clone(), diagnostic.into())));
    }

    /// Drops candidates until the rest build with no new warning, and pass `runs` times.
    pub fn weed(&self, candidates: &mut Vec<Candidate>, runs: usize) -> Result<()> {
        let mut passes = 0;
        while passes < runs && !candidates.is_empty() {
            let placed = self.unformatted(candidates)?;
            let files = &self.write(&placed, &[])?;
            let tests = Vec::from_iter(tests(candidates).map(|(_, test)| test));
            // Any test may break an assertion.
            let output = if tests.len() < candidates.len() { self.cargo.build()? } else { self.run(&tests)? };
            let mut is_mended = false;
            for (name, owners) in unused_imports(&output, files) {
                for &owner in owners {
                    is_mended |= candidates[owner].forget_import(name);
                }
            }
            // Only a function of the project's own that its trait has given up draws this.
            for (owner, _) in lints_in(&output, files).filter(|(_, lint)| *lint == DEPRECATED) {
                is_mended |= candidates[owner].allow(DEPRECATED);
            }
            if is_mended {
                continue;
            }
            let faults = self.faults(candidates, &placed, files, output)?;
            passes += usize::from(faults.is_empty());
            for (&index, diagnostic) in faults.iter().rev() {
                self.note_dropped(&candidates.remove(index), &placed[index].code, diagnostic);
            }
        }
        Ok(())
    }

    /// Those of clippy's that each test draws, by its position.
    pub fn lints(&self, candidates: &[Candidate]) -> Result<BTreeMap<usize, BTreeSet<String>>> {
        let tests = Vec::from_iter(tests(candidates).map(|(_, test)| test));
        let mut lints = BTreeMap::<_, BTreeSet<_>>::new();
        if tests.is_empty() {
            return Ok(lints);
        }
        let placed = self.unformatted(candidates)?;
        let files = &self.write(&placed, &[])?;
        let output = self.cargo.build_exactly(&targets(&tests))?;
        for (owner, lint) in lints_in(&output, files).filter(|(_, lint)| lint.starts_with("clippy::")) {
            lints.entry(owner).or_default().insert(lint.to_owned());
        }
        Ok(lints)
    }

    fn faults(
        &self,
        candidates: &[Candidate],
        placed: &[Suggested],
        files: &Files,
        mut output: CargoOutput,
    ) -> Result<Faults> {
        let has_assertions = tests(candidates).count() < candidates.len();
        let mut faults = self.blamed_by_compiler(&output, files, placed);
        if faults.is_empty() && output.compiled && has_assertions {
            output = self.cargo.test(&["--no-fail-fast"])?;
            faults = failed_assertions(&output, files);
            faults.keys().for_each(|&index| self.events.send(Event::BrokeAssertion(&placed[index].code)));
        }
        if faults.is_empty() && output.compiled {
            for (index, test) in tests(candidates) {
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

    /// Whether each fails once all their mutants are made as plain edits. An assertion must come alone.
    pub fn catches(&self, batch: &[(&Candidate, &Missed)]) -> Result<Vec<bool>> {
        let candidates = Vec::from_iter(batch.iter().map(|(candidate, _)| (*candidate).clone()));
        let placed = self.unformatted(&candidates)?;
        let files = &self.write(&placed, &Vec::from_iter(batch.iter().map(|(_, mutant)| &mutant.edit)))?;
        let tests = Vec::from_iter(tests(&candidates).map(|(_, test)| test));
        let mut reason = "it passes under the plain edit";
        let is_caught = match (&tests[..], &batch[0].1.test_function) {
            ([], _) if !self.cargo.build()?.compiled => false,
            ([], Some(name)) => !failed_assertions(&self.cargo.test_named(&[name])?, files).is_empty(),
            ([], None) => !failed_assertions(&self.cargo.test(&["--no-fail-fast"])?, files).is_empty(),
            ([_], _) => {
                let output = self.run(&tests)?;
                if !output.compiled {
                    reason = "it does not compile with the plain edit";
                }
                output.compiled && output.end != End::Passed
            }
            _ => {
                // One edit may break the build, or end the process, for all of them.
                let output = self.run(&tests)?;
                let has_failed = |test: &NewTest| output.failed_tests().any(|name| name == test.path());
                let each =
                    batch.iter().zip(tests).map(|(pair, test)| Ok(has_failed(test) || self.catches(&[*pair])?[0]));
                return each.collect();
            }
        };
        if !is_caught {
            self.note_dropped(&candidates[0], &placed[0].code, reason);
        }
        Ok(vec![is_caught])
    }
}
