//! Undoes a unified diff, or a series of them, on the files as they now stand.

use super::{Diff, plain};
use crate::{Project, is_rust, normalize};
use anyhow::{Context, Result, ensure};
use diffy::patch_set::{FileOperation, FilePatch, ParseOptions, PatchSet};
use diffy::{Line, Patch};
use invmine_system::read_text;
use std::path::{Path, PathBuf};

/// One way to read a diff's names: from which folder, and whether they start with such as `a/`.
#[derive(Clone, Copy)]
struct Reading<'a> {
    base: &'a Path,
    has_prefix: bool,
}

pub fn undo(text: &str, project: &Project) -> Result<Diff> {
    // A shell drops the last line break.
    let text = plain(text) + if text.ends_with('\n') { "" } else { "\n" };
    if text.trim().is_empty() {
        return Ok(Diff::default());
    }
    let is_gits = text.lines().any(|line| line.starts_with("diff --git "));
    let options = if is_gits { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    let files: Vec<_> = PatchSet::parse(&text, options).collect::<Result<_, _>>()?;
    let hunks: usize = files.iter().filter_map(|file| file.patch().as_text()).map(|patch| patch.hunks().len()).sum();
    let headers = text.lines().filter(|line| line.starts_with("@@")).count();
    ensure!(
        hunks == headers && (is_gits || hunks > 0),
        "it is no unified diff, or only {hunks} of its {headers} hunks can be read"
    );

    // Only the reading under which the diff leads to these very files can be right.
    let bases = project.root.ancestors().filter(|folder| folder.join(".git").exists()).chain([&*project.root]);
    let readings = bases.flat_map(|base| [true, false].map(|has_prefix| Reading { base, has_prefix }));
    let (mut diff, mut failures) = readings
        .map(|reading| reading.undo_all(&files))
        .min_by_key(|(_, failures)| (failures.len(), failures.iter().filter(|(path, _)| !path.exists()).count()))
        .context("the project has no folder")?;
    diff.unknown.extend(failures.iter().map(|(path, _)| path.clone()));
    // A file that a build rewrites, such as Cargo.lock, may have moved on.
    failures.retain(|(path, _)| is_rust(path) || !path.exists());
    match failures.pop() {
        Some((path, error)) => Err(error.context(format!("it does not lead to {} as that now stands", path.display()))),
        None => Ok(diff),
    }
}

impl Reading<'_> {
    /// The last change is undone first.
    fn undo_all(self, files: &[FilePatch<str>]) -> (Diff, Vec<(PathBuf, anyhow::Error)>) {
        let (mut diff, mut failures) = (Diff::default(), Vec::new());
        for file in files.iter().rev() {
            let whole = |name: &str| normalize(&self.base.join(name));
            let path =
                |name: &str| whole(name.split_once('/').filter(|_| self.has_prefix).map_or(name, |(_, rest)| rest));
            let (old, new) = match file.operation() {
                FileOperation::Create(new) => (None, Some(path(new))),
                FileOperation::Delete(old) => (Some(path(old)), None),
                FileOperation::Modify { modified, .. } => (Some(path(modified)), Some(path(modified))),
                FileOperation::Copy { to, .. } => (None, Some(whole(to))),
                FileOperation::Rename { from, to } => (Some(whole(from)), Some(whole(to))),
            };
            let name = new.clone().or(old.clone()).unwrap_or_default();
            match file.patch().as_text() {
                Some(patch) => failures.extend(undo_one(patch, old, new, &mut diff).err().map(|error| (name, error))),
                None if old.is_none() => drop(diff.before.insert(name, None)),
                None => diff.unknown.push(name),
            }
        }
        (diff, failures)
    }
}

fn undo_one(patch: &Patch<str>, old: Option<PathBuf>, new: Option<PathBuf>, diff: &mut Diff) -> Result<()> {
    let now = match new.as_ref().map(|path| (path, diff.before.get(path))) {
        Some((_, Some(undone))) => String::from_utf8(undone.clone().context("a later change creates it")?)?,
        Some((path, None)) => plain(&read_text(path)?),
        None => String::new(),
    };
    let lines = Vec::from_iter(now.lines());
    for hunk in patch.hunks() {
        let kept = hunk
            .lines()
            .iter()
            .filter_map(|line| if let Line::Context(text) | Line::Insert(text) = line { Some(text) } else { None });
        for (text, number) in kept.zip(hunk.new_range().start()..) {
            let found = number.checked_sub(1).and_then(|index| lines.get(index));
            ensure!(found.is_some_and(|found| found.trim_end() == text.trim_end()), "line {number} differs");
        }
    }
    let earlier = diffy::apply(&now, &patch.reverse())?;
    diff.before.extend(new.map(|new| (new, None)));
    diff.before.extend(old.map(|old| (old, Some(earlier.into()))));
    Ok(())
}
