//! A patch is a set of insertions, so every byte of the user's own text stays as it is.

use anyhow::{Result, ensure};
use invmine_model::{FileEdit, MutantKey, PlainEdit, SourceFile};
use invmine_system::write_in_checkout;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Equal insertions of several candidates are made once.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Insertion {
    pub offset: usize,
    /// Orders the insertions at one offset.
    pub rank: usize,
    pub text: String,
}

/// A test or an assertion, as it stands in its file.
#[derive(Clone)]
pub struct Suggested {
    pub function: String,
    pub source: SourceFile,
    /// The code in which an error with no other cause is its fault.
    pub scope: Range<usize>,
    pub code: String,
    /// The code with all that it needs, for a reader to paste.
    pub snippet: String,
    pub insertions: Vec<Insertion>,
    /// For a test in a file that exists: one insertion that adds it, whichever others are made.
    pub alone: Option<Insertion>,
    /// What tells cargo of its file.
    pub manifest_entry: Option<Box<FileEdit>>,
    /// The mutants that it was seen to catch.
    pub kills: Vec<MutantKey>,
}

#[derive(Default)]
pub struct Patch {
    pub suggestions: Vec<Suggested>,
    /// For each mutant that lost a candidate: why.
    pub dropped: BTreeMap<MutantKey, String>,
}

/// Writes no file unless every one is still as it was read.
pub fn apply(edits: &[FileEdit]) -> Result<()> {
    for FileEdit { name, path, before, .. } in edits {
        let is_same =
            std::fs::read(path).map_or(before.is_empty() && !path.exists(), |bytes| bytes == before.as_bytes());
        ensure!(is_same, "{name} changed since the last run, so nothing is applied; run `cargo invmine` again");
    }
    write_in_checkout(&Vec::from_iter(edits.iter().map(|edit| (&*edit.path, &*edit.after))))
}

impl Patch {
    fn files(&self) -> Vec<(&SourceFile, Patched)> {
        patched_files(self.suggestions.iter().map(|it| &it.source), &self.suggestions, &[])
    }

    pub fn edits(&self) -> Vec<FileEdit> {
        let edit = |(source, patched): (&SourceFile, Patched)| FileEdit {
            name: source.name.clone(),
            path: source.path.clone(),
            before: source.text.clone(),
            after: patched.text,
        };
        let entries = self.suggestions.iter().filter_map(|it| it.manifest_entry.as_deref());
        let entries = BTreeMap::from_iter(entries.map(|entry| (&entry.path, entry.clone())));
        self.files().into_iter().map(edit).chain(entries.into_values()).collect()
    }

    /// The suggestions that wrote an assertion on one of these lines of the new texts.
    pub fn at_lines(&self, places: &BTreeSet<(String, usize)>) -> Vec<&Suggested> {
        let mut found = BTreeSet::new();
        for (source, patched) in self.files() {
            let own = places.iter().filter(|(file, _)| *file == source.name);
            found.extend(own.flat_map(|(_, line)| patched.assertions_on(*line)));
        }
        found.into_iter().map(|index| &self.suggestions[index]).collect()
    }
}

/// Each of the files once, with the suggestions and the edits that belong to it.
pub fn patched_files<'a>(
    sources: impl Iterator<Item = &'a SourceFile>,
    suggestions: &[Suggested],
    edits: &[(&SourceFile, &PlainEdit)],
) -> Vec<(&'a SourceFile, Patched)> {
    let patch = |source: &'a SourceFile| {
        let own = suggestions.iter().enumerate().filter(|(_, it)| it.source.path == source.path);
        let insertions = Vec::from_iter(own.map(|(index, it)| (index, &*it.insertions)));
        let mut edits = Vec::from_iter(edits.iter().filter(|(own, _)| own.path == source.path).map(|(_, edit)| *edit));
        edits.sort_by_key(|edit| edit.range.start);
        (source, Patched::new(source, &insertions, &edits))
    };
    BTreeMap::from_iter(sources.map(|source| (&source.name, source))).into_values().map(patch).collect()
}

pub struct Patched {
    pub text: String,
    /// Each insertion's bytes in the new text, with its offset in the old and the positions of its suggestions.
    inserted: Vec<(Range<usize>, usize, Vec<usize>)>,
}

impl Patched {
    /// The `edits` are in order. Each replaces a range as a mutant does, and what is inserted inside it goes with it.
    pub fn new(source: &SourceFile, suggestions: &[(usize, &[Insertion])], edits: &[&PlainEdit]) -> Self {
        let mut all: BTreeMap<&Insertion, Vec<usize>> = BTreeMap::new();
        let is_replaced =
            |it: &Insertion| edits.iter().any(|edit| edit.range.start < it.offset && it.offset < edit.range.end);
        for &(index, insertions) in suggestions.iter().filter(|(_, insertions)| !insertions.iter().any(is_replaced)) {
            for insertion in insertions {
                all.entry(insertion).or_default().push(index);
            }
        }
        let ending = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut patched = Self { text: String::new(), inserted: Vec::new() };
        let mut copied = 0;
        let mut edits = edits.iter().peekable();
        let end = Insertion { offset: source.text.len(), rank: usize::MAX, text: String::new() };
        for (insertion, owners) in all.into_iter().chain([(&end, Vec::new())]) {
            while let Some(PlainEdit { range, to, .. }) = edits.next_if(|edit| edit.range.start < insertion.offset) {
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

    pub fn all_owners(&self) -> impl Iterator<Item = usize> {
        self.inserted.iter().flat_map(|(.., owners)| owners).copied()
    }

    /// Those that wrote a `debug_assert!` on a line.
    pub fn assertions_on(&self, line: usize) -> Vec<usize> {
        let start: usize = self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let found = self.text[start..].lines().take(1).flat_map(|text| text.match_indices("debug_assert"));
        found.flat_map(|(at, _)| self.owners(start + at)).copied().collect()
    }

    /// Those that wrote the byte at an offset.
    pub fn owners(&self, offset: usize) -> &[usize] {
        self.inserted.iter().find(|(range, ..)| range.contains(&offset)).map_or(&[], |(_, _, owners)| owners)
    }

    /// Where the user's own byte at an offset was, give or take an edit.
    pub fn original(&self, offset: usize) -> usize {
        let before = self.inserted.iter().rfind(|(range, ..)| range.end <= offset);
        before.map_or(offset, |(range, old, _)| old + offset - range.end)
    }
}
