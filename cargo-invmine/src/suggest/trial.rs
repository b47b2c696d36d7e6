//! Verifies candidates with plain builds: each compiles without warnings, passes, and kills.

use super::patch::{Candidate, Patched};
use crate::build::bare::Bare;
use crate::build::cargo::CargoOutput;
use crate::mutate::{FileId, Program};
use crate::project::source::SourceFile;
use crate::report::model::Mutant;
use crate::report::progress::{self, Bar};
use anyhow::{Result, bail};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

pub struct Trial<'a> {
    bare: &'a Bare<'a>,
    program: &'a Program,
    candidates: &'a [Candidate],
    /// What the project draws without any patch.
    own_warnings: BTreeSet<String>,
    /// The candidates that are still in.
    pub alive: BTreeSet<usize>,
}

type Files = BTreeMap<FileId, Patched>;

impl<'a> Trial<'a> {
    pub fn new(bare: &'a Bare<'a>, program: &'a Program, candidates: &'a [Candidate]) -> Result<Self> {
        let own_warnings = bare.build()?.diagnostics.into_iter().map(|warning| warning.message).collect();
        Ok(Self { bare, program, candidates, own_warnings, alive: (0..candidates.len()).collect() })
    }

    /// The files that the live candidates and the mutant change.
    pub fn files(&self, mutant: Option<&Mutant>) -> Files {
        let patch = |(id, file): (FileId, &crate::mutate::File)| {
            let own: Vec<_> =
                self.alive.iter().map(|&it| (it, &self.candidates[it])).filter(|(_, it)| it.file == id).collect();
            let edit = mutant
                .filter(|mutant| mutant.file == file.source.name)
                .map(|mutant| (mutant.range(&file.source), &*mutant.to));
            (!own.is_empty() || edit.is_some()).then(|| (id, Patched::new(&file.source, own.into_iter(), edit)))
        };
        self.program.files.iter().enumerate().filter_map(patch).collect()
    }

    fn write(&self, mutant: Option<&Mutant>) -> Result<Files> {
        let (files, mirror) = (self.files(mutant), &self.bare.workspace.mirror);
        mirror.restore()?;
        for (id, file) in self.program.files.iter().enumerate() {
            mirror
                .replace(&file.source.path, Some(files.get(&id).map_or(&file.source.text, |patched| &patched.text)))?;
        }
        Ok(files)
    }

    /// Drops candidates until the rest build with no new warning, and every test passes `runs` times.
    pub fn weed(&mut self, runs: usize) -> Result<()> {
        let mut passes = 0;
        while passes < runs && !self.alive.is_empty() {
            let files = self.write(None)?;
            let built = self.bare.build()?;
            let is_new =
                |it: &&Diagnostic| it.level == DiagnosticLevel::Error || !self.own_warnings.contains(&it.message);
            let mut faulty = self.blame_diagnostics(built.diagnostics.iter().filter(is_new), &files);
            if faulty.is_empty() {
                let output = if built.compiled { self.bare.test(&["--no-fail-fast"])? } else { built };
                passes += usize::from(output.succeeded);
                faulty = self.blame_failures(&output, &files);
                if faulty.is_empty() && !output.succeeded {
                    bail!(
                        "the tests fail with the suggestions in, and not at any of them; is one flaky?\n\n{}",
                        output.failure()
                    );
                }
            }
            self.alive.retain(|id| !faulty.contains(id));
        }
        Ok(())
    }

    /// For each mutant, the live candidates that fail with it in. `proposed` are those that each
    /// suggested, best first. One assertion can hide another, so at first each gets only its best.
    pub fn all_killers(&mut self, mutants: &[&Mutant], proposed: &[Vec<usize>]) -> Result<Vec<BTreeSet<usize>>> {
        let sound = self.alive.clone();
        let own = |index: usize| proposed[index].iter().copied().filter(|id| sound.contains(id));
        let is_test = |id: &usize| self.candidates[*id].test.is_some();
        let best = |index| own(index).filter(is_test).chain(own(index).find(|id| !is_test(id)));
        let mut open: Vec<usize> = (0..mutants.len()).filter(|&index| own(index).next().is_some()).collect();
        let mut killers = vec![BTreeSet::new(); mutants.len()];
        for round in [open.iter().copied().flat_map(best).collect(), sound.clone()] {
            self.alive = round;
            let bar = (!open.is_empty()).then(|| Bar::new("Testing", open.len(), "mutant", " against them"));
            for &index in &open {
                killers[index] = self.killers(mutants[index], &proposed[index])?;
                bar.iter().for_each(Bar::advance);
            }
            open.retain(|&index| killers[index].is_empty() && own(index).any(|id| !self.alive.contains(&id)));
        }
        Ok(killers)
    }

    fn killers(&self, mutant: &Mutant, proposed: &[usize]) -> Result<BTreeSet<usize>> {
        let files = self.write(Some(mutant))?;
        let built = self.bare.build()?;
        if !built.compiled {
            return Ok(BTreeSet::new());
        }
        let test = mutant.verdict.as_ref().and_then(|verdict| verdict.test.as_deref()).unwrap_or_default();
        let new_tests = self.alive.iter().filter_map(|&id| self.candidates[id].test.as_deref());
        let needs_old_test = proposed.iter().any(|id| self.alive.contains(id) && self.candidates[*id].test.is_none());
        let output = match test.split(" (").next().filter(|name| !name.contains([' ', '/'])) {
            None if needs_old_test => self.bare.test(&["--no-fail-fast"])?,
            name => self.bare.test_named(&new_tests.chain(name.filter(|_| needs_old_test)).collect::<Vec<_>>())?,
        };
        // A new test that fails at another candidate's assertion proves neither alone.
        let alone = self.failures(&output, &files).into_iter().filter_map(|(test, at)| match (test, &at[..]) {
            (Some(test), []) | (None, &[test]) => Some(test),
            (Some(test), at) => at.contains(&test).then_some(test),
            (None, at) => at.iter().copied().min_by_key(|&id| self.candidates[id].insertions.len()),
        });
        Ok(alone.collect())
    }

    fn file(&self, name: &str) -> Option<FileId> {
        let name =
            crate::project::normalize(&self.bare.workspace.mirror.path(&self.bare.project.root).join(Path::new(name)));
        self.program.files.iter().position(|file| self.bare.workspace.mirror.path(&file.source.path) == name)
    }

    fn blame_diagnostics<'d>(
        &self,
        diagnostics: impl Iterator<Item = &'d Diagnostic>,
        files: &Files,
    ) -> BTreeSet<usize> {
        let mut faulty = BTreeSet::new();
        for diagnostic in diagnostics {
            let spans = diagnostic
                .spans
                .iter()
                .filter_map(|span| std::iter::successors(Some(span), |it| Some(&it.expansion.as_ref()?.span)).last());
            let spots: Vec<(FileId, usize)> =
                spans.filter_map(|span| Some((self.file(&span.file_name)?, span.byte_start as usize))).collect();
            let spots = || spots.iter().filter_map(|&(file, offset)| Some((file, files.get(&file)?, offset)));
            let mut blamed: Vec<usize> =
                spots().flat_map(|(_, patched, offset)| patched.owners(offset)).copied().collect();
            if blamed.is_empty() {
                let is_near = |it: &Candidate| {
                    spots()
                        .any(|(file, patched, offset)| it.file == file && it.scope.contains(&patched.original(offset)))
                };
                blamed.extend(self.alive.iter().filter(|&&id| is_near(&self.candidates[id])));
            }
            blamed.iter().for_each(|&id| {
                progress::detail(|| format!("dropped `{}`: {}", self.candidates[id].code, diagnostic.message))
            });
            faulty.extend(blamed);
        }
        faulty
    }

    fn blame_failures(&self, output: &CargoOutput, files: &Files) -> BTreeSet<usize> {
        self.failures(output, files)
            .into_iter()
            .flat_map(|(test, at)| if at.is_empty() { Vec::from_iter(test) } else { at })
            .collect()
    }

    /// For each panic: the new test that it was in, and the candidates that wrote the code it was at.
    fn failures(&self, output: &CargoOutput, files: &Files) -> Vec<(Option<usize>, Vec<usize>)> {
        static PANIC: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"thread '([^\n]*)' (?:\(\d+\) )?panicked at ([^\n]+):(\d+):(\d+):").expect("a valid pattern")
        });
        let found = [&output.stdout, &output.stderr].into_iter().flat_map(|text| PANIC.captures_iter(text));
        let failure = |panic: regex::Captures| {
            let test = self
                .alive
                .iter()
                .copied()
                .find(|&id| self.candidates[id].test.as_deref() == panic[1].rsplit("::").next());
            let at = self.file(&panic[2]).and_then(|file| files.get(&file)).and_then(|patched| {
                let source = SourceFile::new(String::new(), Default::default(), patched.text.clone());
                let (line, column): (usize, usize) = (panic[3].parse().ok()?, panic[4].parse().ok()?);
                // A panic's column counts a tab as four.
                let tabs = source.text[source.lines(line, line)].bytes().take_while(|&byte| byte == b'\t').count();
                Some(
                    patched
                        .owners(source.offset(line, column.checked_sub(3 * tabs).filter(|&column| column > 0)?))
                        .to_vec(),
                )
            });
            (test, at.unwrap_or_default())
        };
        found.map(failure).collect()
    }
}

/// Few candidates that together kill all that any does. Of equals, an assertion beats a test, and
/// the shorter wins.
pub fn cover(killers: &[BTreeSet<usize>], candidates: &[Candidate]) -> BTreeSet<usize> {
    let mut chosen = BTreeSet::new();
    loop {
        let open: Vec<&BTreeSet<usize>> = killers.iter().filter(|killers| killers.is_disjoint(&chosen)).collect();
        let size = |id: usize| candidates[id].insertions.iter().map(|insertion| insertion.text.len()).sum::<usize>();
        let worth = |&id: &usize| {
            (
                open.iter().filter(|it| it.contains(&id)).count(),
                candidates[id].test.is_none(),
                std::cmp::Reverse(size(id)),
            )
        };
        let Some(best) = open.iter().copied().flatten().copied().max_by_key(worth) else { return chosen };
        chosen.insert(best);
    }
}
