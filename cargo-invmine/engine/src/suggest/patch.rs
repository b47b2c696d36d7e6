//! A patch is a set of insertions, so every byte of the user's own text stays as it is.

use super::CandidateId;
use anyhow::{Result, ensure};
use invmine_model::{FileId, FunctionId, MutantKey, PlainEdit, SourceFile};
use invmine_system::write_in_checkout;
use std::collections::{BTreeMap, BTreeSet};
use std::{ops::Range, path::Path};

/// Equal insertions of several candidates are made once.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Insertion {
    pub offset: usize,
    /// Orders the insertions at one offset.
    pub rank: usize,
    pub text: String,
}

#[derive(Clone)]
pub struct Candidate {
    pub file: FileId,
    /// The function that it is about.
    pub function: FunctionId,
    /// The code in which an error with no other cause is its fault.
    pub scope: Range<usize>,
    /// The assertion or the test, as a reader is shown it.
    pub code: String,
    /// The name of the test, if it is one.
    pub test: Option<String>,
    pub insertions: Vec<Insertion>,
}

/// A test or an assertion that is verified.
pub struct Suggested {
    pub function: String,
    pub source: SourceFile,
    pub code: String,
    /// The code with all that it needs, for a reader to paste.
    pub snippet: String,
    pub insertions: Vec<Insertion>,
    /// For a test in a file that exists: one insertion that adds it, whichever others are made.
    pub alone: Option<Insertion>,
    /// The mutants that it was seen to catch.
    pub kills: Vec<MutantKey>,
}

#[derive(Default)]
pub struct Patch {
    pub suggestions: Vec<Suggested>,
}

impl Patch {
    /// Writes no file unless every one is still as it was read.
    pub fn apply(&self) -> Result<()> {
        let texts = self.texts();
        for (SourceFile { name, path, text, .. }, _) in &texts {
            let is_same =
                std::fs::read(path).map_or(text.is_empty() && !path.exists(), |bytes| bytes == text.as_bytes());
            ensure!(is_same, "{name} changed since the last run, so nothing is applied; run `cargo invmine` again");
        }
        write_in_checkout(&Vec::from_iter(texts.iter().map(|(source, text)| (&*source.path, &**text))))
    }

    pub fn insertions(&self, path: &Path) -> Vec<Insertion> {
        self.suggestions.iter().filter(|it| it.source.path == path).flat_map(|it| it.insertions.clone()).collect()
    }

    pub fn kills(&self, key: &MutantKey) -> bool {
        self.suggestions.iter().any(|it| it.kills.contains(key))
    }

    /// A suggestion's id in each is its index.
    fn files(&self) -> impl Iterator<Item = (&SourceFile, Patched)> {
        let sources = BTreeMap::from_iter(self.suggestions.iter().map(|it| (&it.source.name, &it.source)));
        sources.into_values().map(|source| {
            let own = self.suggestions.iter().enumerate().filter(|(_, it)| it.source.path == source.path);
            (
                source,
                Patched::new(
                    source,
                    &Vec::from_iter(own.map(|(id, it)| (CandidateId::new(id), &*it.insertions))),
                    None,
                ),
            )
        })
    }

    /// Each file that it changes, with its new text.
    pub fn texts(&self) -> Vec<(&SourceFile, String)> {
        self.files().map(|(source, patched)| (source, patched.text)).collect()
    }

    /// The suggestions that wrote something on one of these lines of the new texts.
    pub fn at_lines(&self, places: &BTreeSet<(String, usize)>) -> Vec<&Suggested> {
        let mut found = BTreeSet::<CandidateId>::new();
        for (source, patched) in self.files() {
            let new = SourceFile::new(String::new(), Default::default(), patched.text.clone());
            for (_, line) in places.iter().filter(|(file, line)| *file == source.name && *line > 0) {
                found.extend(
                    new.lines(*line, *line)
                        .filter(|&at| patched.text.get(at..).is_some_and(|it| it.starts_with("debug_assert")))
                        .flat_map(|at| patched.owners(at)),
                );
            }
        }
        found.into_iter().map(|id| &self.suggestions[id.index()]).collect()
    }
}

pub struct Patched {
    pub text: String,
    /// Each insertion's bytes in the new text, with its offset in the old and its candidates.
    inserted: Vec<(Range<usize>, usize, Vec<CandidateId>)>,
}

impl Patched {
    /// `edit` replaces a range first, as a mutant does; what is inserted inside it goes with it.
    pub fn new(source: &SourceFile, candidates: &[(CandidateId, &[Insertion])], edit: Option<&PlainEdit>) -> Self {
        let mut all: BTreeMap<&Insertion, Vec<CandidateId>> = BTreeMap::new();
        let is_replaced =
            |it: &Insertion| edit.is_some_and(|edit| edit.range.start < it.offset && it.offset < edit.range.end);
        for &(id, insertions) in candidates.iter().filter(|(_, insertions)| !insertions.iter().any(is_replaced)) {
            for insertion in insertions {
                all.entry(insertion).or_default().push(id);
            }
        }
        let ending = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
        let (mut patched, mut copied, mut edit) = (Self { text: String::new(), inserted: Vec::new() }, 0, edit);
        let end = Insertion { offset: source.text.len(), rank: usize::MAX, text: String::new() };
        for (insertion, owners) in all.into_iter().chain([(&end, Vec::new())]) {
            if let Some(PlainEdit { range, to, .. }) = edit.take_if(|edit| edit.range.start < insertion.offset) {
                patched.text += &(source.text[copied..range.start].to_owned() + to);
                copied = range.end;
            }
            patched.text += &source.text[copied..insertion.offset];
            let start = patched.text.len();
            patched.text += &insertion.text.replace('\n', ending);
            patched.inserted.push((start..patched.text.len(), insertion.offset, owners));
            copied = insertion.offset;
        }
        patched
    }

    /// The candidates that wrote the byte at an offset.
    pub fn owners(&self, offset: usize) -> &[CandidateId] {
        self.inserted.iter().find(|(range, ..)| range.contains(&offset)).map_or(&[], |(_, _, owners)| owners)
    }

    /// Where the user's own byte at an offset was, give or take an edit.
    pub fn original(&self, offset: usize) -> usize {
        let before = self.inserted.iter().rfind(|(range, ..)| range.end <= offset);
        before.map_or(offset, |(range, old, _)| old + offset - range.end)
    }
}
