//! Verifies candidates with plain builds: each compiles without warnings, passes, and kills.

use super::patch::{Candidate, Patch, Patched, Suggested};
use super::{CandidateId, candidates::Proposals};
use anyhow::{Result, ensure};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use index_vec::IndexVec;
use invmine_compile::{CargoOutput, outermost_call};
use invmine_model::{End, Event, Events, FileId, Missed, PlainEdit, Program, SourceFile, Task};
use invmine_run::CargoTest;
use invmine_source::normalize;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::{cmp::Reverse, sync::LazyLock};

/// Randomised tests get this many chances to refute the final patch.
const FINAL_RUNS: usize = 3;
/// In the column of a panic.
const TAB_WIDTH: usize = 4;

type Candidates = BTreeSet<CandidateId>;
type Files = BTreeMap<FileId, Patched>;

struct Verification<'a> {
    cargo: &'a CargoTest<'a>,
    program: &'a Program,
    candidates: &'a IndexVec<CandidateId, Candidate>,
    events: &'a dyn Events,
    /// What the project draws without any patch.
    own_warnings: BTreeSet<String>,
    /// The candidates that are still in.
    alive: Candidates,
}

pub fn verify(cargo: &CargoTest, proposals: &Proposals, events: &dyn Events) -> Result<Patch> {
    let Proposals { program, missed, .. } = *proposals;
    let (candidates, alive) = (&proposals.candidates, proposals.standing().collect());
    let own_warnings = cargo.build()?.diagnostics.into_iter().map(|warning| warning.message).collect();
    let mut verification = Verification { cargo, program, candidates, events, own_warnings, alive };
    events.send(Event::ChecksCandidates(candidates.len()));
    verification.weed(1)?;
    let killers = verification.all_killers(missed, &proposals.for_mutants)?;
    let best = cover(&killers, candidates);
    verification.alive.retain(|id| best.contains(id) || proposals.asked.contains(id));
    verification.weed(FINAL_RUNS)?;
    let kills = |id: &CandidateId| {
        missed.iter().zip(&killers).filter(|(_, its)| its.contains(id)).map(|(it, _)| it.key.clone()).collect()
    };
    let suggested = |id: &CandidateId| {
        let Candidate { file, function, code, insertions, test, .. } = candidates[*id].clone();
        let (source, range) = (program.source(file), &program.functions[function].range);
        let patched = Patched::new(source, &[(*id, &insertions)], None).text;
        let start = source.lines(source.line(range.start), source.line(range.start)).start;
        let whole_function = || patched[start..range.end + patched.len() - source.text.len()].replace('\r', "");
        Suggested {
            function: program.functions[function].name.clone(),
            source: source.clone(),
            alone: test.as_ref().and_then(|name| super::new_test::alone(name, &insertions)),
            snippet: test.map_or_else(whole_function, |_| code.clone()),
            code,
            insertions,
            kills: kills(id),
        }
    };
    Ok(Patch { suggestions: verification.alive.iter().map(suggested).collect() })
}

impl Verification<'_> {
    /// The files that the live candidates and the edit change.
    fn files(&self, edit: Option<&PlainEdit>) -> Files {
        let alive = self.alive.iter().map(|&id| (id, &self.candidates[id]));
        let changed: BTreeSet<FileId> = alive.clone().map(|(_, it)| it.file).chain(edit.map(|it| it.file)).collect();
        let patch = |file| {
            let own = &Vec::from_iter(
                alive.clone().filter(|(_, candidate)| candidate.file == file).map(|(id, it)| (id, &*it.insertions)),
            );
            (file, Patched::new(self.program.source(file), own, edit.filter(|edit| edit.file == file)))
        };
        changed.into_iter().map(patch).collect()
    }

    fn build(&self, edit: Option<&PlainEdit>) -> Result<(Files, CargoOutput)> {
        let files = self.files(edit);
        self.cargo.copy.restore()?;
        for (id, invmine_model::File { source, .. }) in self.program.files.iter_enumerated() {
            self.cargo.copy.write(&source.path, Some(files.get(&id).map_or(&source.text, |patched| &patched.text)))?;
        }
        Ok((files, self.cargo.build()?))
    }

    /// Drops candidates until the rest build with no new warning, and every test passes `runs` times.
    fn weed(&mut self, runs: usize) -> Result<()> {
        let mut passes = 0;
        while passes < runs && !self.alive.is_empty() {
            let (files, built) = self.build(None)?;
            let is_new =
                |it: &&Diagnostic| it.level == DiagnosticLevel::Error || !self.own_warnings.contains(&it.message);
            let mut faulty =
                Candidates::from_iter(built.diagnostics.iter().filter(is_new).flat_map(|it| self.blame(it, &files)));
            if faulty.is_empty() {
                let output = if built.compiled { self.cargo.test(&["--no-fail-fast"])? } else { built };
                passes += usize::from(output.end == End::Passed);
                for (test, at) in self.panics(&output, &files) {
                    faulty.extend(if at.is_empty() { Vec::from_iter(test) } else { at });
                }
                let doubt = "the tests fail with the suggestions in, and not at any of them; is one flaky?";
                ensure!(!faulty.is_empty() || output.end == End::Passed, "{doubt}\n\n{}", output.failure());
            }
            self.alive.retain(|id| !faulty.contains(id));
        }
        Ok(())
    }

    /// For each mutant, the live candidates that fail with it in. One assertion can hide another,
    /// so at first each mutant gets only its best.
    fn all_killers(&mut self, missed: &[Missed], proposed: &[Vec<CandidateId>]) -> Result<Vec<Candidates>> {
        let sound = self.alive.clone();
        let own = |index: usize| proposed[index].iter().copied().filter(|id| sound.contains(id));
        let is_test = |id: &CandidateId| self.candidates[*id].test.is_some();
        let best = |index| own(index).filter(is_test).chain(own(index).find(|id| !is_test(id)));
        let mut open: Vec<usize> = (0..missed.len()).filter(|&index| own(index).next().is_some()).collect();
        let mut killers = vec![Candidates::new(); missed.len()];
        for round in [open.iter().copied().flat_map(best).collect(), sound.clone()] {
            self.alive = round;
            self.events.send(Event::Started(Task::TestingCandidates, open.len()));
            for &index in &open {
                killers[index] = self.killers(&missed[index], &proposed[index])?;
                self.events.send(Event::Advanced);
            }
            open.retain(|&index| killers[index].is_empty() && own(index).any(|id| !self.alive.contains(&id)));
        }
        Ok(killers)
    }

    fn killers(&self, mutant: &Missed, proposed: &[CandidateId]) -> Result<Candidates> {
        let (files, built) = self.build(Some(&mutant.edit))?;
        let new_tests = self.alive.iter().filter_map(|&id| self.candidates[id].test.as_deref());
        let needs_old_test = proposed.iter().any(|id| self.alive.contains(id) && self.candidates[*id].test.is_none());
        let output = match mutant.test_function.as_deref() {
            _ if !built.compiled => return Ok(Candidates::new()),
            None if needs_old_test => self.cargo.test(&["--no-fail-fast"])?,
            name => self.cargo.test_named(&Vec::from_iter(new_tests.chain(name.filter(|_| needs_old_test))))?,
        };
        // A new test that fails at another candidate's assertion proves neither alone.
        let alone = self.panics(&output, &files).into_iter().filter_map(|(test, at)| match test {
            Some(test) => (at.is_empty() || at.contains(&test)).then_some(test),
            None => at.into_iter().min_by_key(|&id| self.candidates[id].insertions.len()),
        });
        Ok(alone.collect())
    }

    /// The patched file that the compiler calls so.
    fn file<'f>(&self, name: &str, files: &'f Files) -> Option<(FileId, &'f Patched)> {
        let path = normalize(&self.cargo.copy.path(&self.cargo.project.root).join(name));
        let exact = self.program.files.position(|file| self.cargo.copy.path(&file.source.path) == path);
        // `--remap-path-prefix` leaves only the end of a path.
        let shared_end = |id: &FileId| {
            self.program.source(*id).path.iter().rev().zip(path.iter().rev()).take_while(|(a, b)| a == b).count()
        };
        let id = exact.or_else(|| {
            self.program.files.indices().filter(|id| !path.exists() && shared_end(id) > 0).max_by_key(shared_end)
        })?;
        Some((id, files.get(&id)?))
    }

    /// The candidates that wrote what a diagnostic points at, or else those around it.
    fn blame(&self, diagnostic: &Diagnostic, files: &Files) -> Vec<CandidateId> {
        let (mut authors, mut near) = (Vec::new(), Vec::new());
        for span in diagnostic.spans.iter().map(outermost_call) {
            let Some((file, patched)) = self.file(&span.file_name, files) else { continue };
            let is_near =
                |it: &Candidate| it.file == file && it.scope.contains(&patched.original(span.byte_start as usize));
            authors.extend(patched.owners(span.byte_start as usize));
            near.extend(self.alive.iter().filter(|&&id| is_near(&self.candidates[id])));
        }
        let blamed: Vec<CandidateId> = if authors.is_empty() { near } else { authors };
        for &id in &blamed {
            self.events
                .send(Event::DroppedCandidate { code: &self.candidates[id].code, diagnostic: &diagnostic.message });
        }
        blamed
    }

    /// For each panic: the new test that it was in, and the candidates that wrote the code it was at.
    fn panics(&self, output: &CargoOutput, files: &Files) -> Vec<(Option<CandidateId>, Vec<CandidateId>)> {
        static PANIC: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"thread '([^\n]*)' (?:\(\d+\) )?panicked at ([^\n]+):(\d+):(\d+):").expect("a valid pattern")
        });
        let authors = |file: &str, line: &str, column: &str| {
            let ((_, patched), line) = (self.file(file, files)?, line.parse().ok()?);
            let source = SourceFile::new(String::new(), Default::default(), patched.text.clone());
            let tabs = source.text[source.lines(line, line)].bytes().take_while(|&byte| byte == b'\t').count();
            let column = column.parse::<usize>().ok()?.checked_sub((TAB_WIDTH - 1) * tabs).filter(|&it| it > 0)?;
            Some(patched.owners(source.offset(line, column)).to_vec())
        };
        let mut panics = Vec::new();
        for panic in [&output.stdout, &output.stderr].into_iter().flat_map(|text| PANIC.captures_iter(text)) {
            let (_, [thread, file, line, column]) = panic.extract();
            let test = self.alive.iter().find(|&&id| self.candidates[id].test.as_deref() == thread.rsplit("::").next());
            panics.push((test.copied(), authors(file, line, column).unwrap_or_default()));
        }
        panics
    }
}

/// Few candidates that together kill all that any does. Of equals, an assertion beats a test, and
/// the shorter wins.
fn cover(killers: &[Candidates], candidates: &IndexVec<CandidateId, Candidate>) -> Candidates {
    let mut chosen = Candidates::new();
    loop {
        let open = killers.iter().filter(|killers| killers.is_disjoint(&chosen));
        let worth = |id: &&CandidateId| {
            let size: usize = candidates[**id].insertions.iter().map(|insertion| insertion.text.len()).sum();
            (open.clone().filter(|it| it.contains(id)).count(), candidates[**id].test.is_none(), Reverse(size))
        };
        let Some(&best) = open.clone().flatten().max_by_key(worth) else { return chosen };
        chosen.insert(best);
    }
}
