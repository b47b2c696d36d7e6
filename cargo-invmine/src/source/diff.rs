//! A unified diff of the project: the lines that it changes, and the files as they were.

use super::{Project, normalize};
use crate::system::{read_input, read_text};
use anyhow::{Context, Result, anyhow, ensure};
use diffy::patch_set::{FileOperation, FilePatch, ParseOptions, PatchSet};
use diffy::{Line, Patch};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Far more than any change that people review.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Diff {
    /// By file, as reports name it. A deletion marks the lines on both sides of it.
    pub lines: BTreeMap<String, BTreeSet<usize>>,
    /// The earlier text of each file that changed; `None` if it is new.
    pub before: BTreeMap<PathBuf, Option<String>>,
}

impl Diff {
    /// From a file, or from stdin for `-`.
    pub fn read(path: &Path, project: &Project) -> Result<Self> {
        let read = || Self::parse(&read_input(path, MAX_BYTES)?, project);
        read().map_err(|error| anyhow!("cannot use the diff {}: {error:#}\nmake it with `git diff`", path.display()))
    }

    /// The working tree against the commit at which it left `revision`.
    pub fn since(revision: &str, project: &Project) -> Result<Self> {
        let git = |arguments: &[&str]| -> Result<String> {
            let output = Command::new("git").args(arguments).current_dir(&project.root).output();
            let output = output.context("cannot run git")?;
            let reason = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "{}", reason.lines().next().unwrap_or("they share no commit"));
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let advice = || format!("cannot compare with `{revision}`; in CI, fetch the whole history");
        let base = git(&["merge-base", "--end-of-options", revision, "HEAD"]).with_context(advice)?;
        let options =
            ["--relative", "--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/"];
        let mut diff = Self::parse(&git(&[&["diff"], &options[..], &[base.trim()]].concat())?, project)?;
        for name in git(&["ls-files", "--others", "--exclude-standard", "-z", "--", "*.rs"])?.split_terminator('\0') {
            let lines = std::fs::read_to_string(project.root.join(name)).map_or(0, |text| text.lines().count());
            diff.lines.insert(name.to_owned(), (1..=lines).collect());
            diff.before.insert(project.root.join(name), None);
        }
        Ok(diff)
    }

    fn parse(text: &str, project: &Project) -> Result<Self> {
        let (text, mut diff) = (text.replace("\r\n", "\n").replace('\u{feff}', ""), Self::default());
        let is_gits = text.lines().any(|line| line.starts_with("diff --git "));
        let options = if is_gits { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
        if !text.trim().is_empty() {
            PatchSet::parse(&text, options).try_for_each(|file| diff.add(&file?, project))?;
        }
        Ok(diff)
    }

    fn add(&mut self, file: &FilePatch<str>, project: &Project) -> Result<()> {
        let (old, new) = match file.operation() {
            FileOperation::Create(new) | FileOperation::Copy { to: new, .. } => (None, Some(new)),
            FileOperation::Delete(old) => (Some(old), None),
            FileOperation::Modify { modified, .. } => (Some(modified), Some(modified)),
            FileOperation::Rename { from, to } => (Some(from), Some(to)),
        };
        let is_rust = [old, new].into_iter().flatten().any(|name| name.ends_with(".rs"));
        let [old, new] = [old, new].map(|name| name.map(|name| locate(name, project)));
        let is_inside = [&old, &new].into_iter().flatten().all(|path| path.starts_with(&project.root));
        let Some(patch) = file.patch().as_text().filter(|_| is_inside) else { return Ok(()) };
        let now = new.as_deref().map_or(Ok(String::new()), read_text).map(|text| text.replace("\r\n", "\n"));
        let earlier = now.and_then(|now| {
            if let Some(new) = &new {
                self.lines.insert(project.relative(new), changed_lines(patch, &now)?);
            }
            Ok(diffy::apply(&now, &patch.reverse())?)
        });
        match earlier {
            Ok(earlier) => {
                self.before.extend(new.map(|new| (new, None)));
                self.before.extend(old.map(|old| (old, Some(earlier))));
            }
            Err(error) if is_rust => {
                let path = new.or(old).unwrap_or_default();
                return Err(error.context(format!("it does not lead to {} as that now stands", path.display())));
            }
            Err(_) => {}
        }
        Ok(())
    }
}

/// A name may start with git's `a/` or `b/`, and at the workspace or at a repository around it.
fn locate(name: &str, project: &Project) -> PathBuf {
    let names = [name, name.split_once('/').map_or(name, |(_, rest)| rest)];
    let bases = project.root.ancestors().filter(|folder| *folder == project.root || folder.join(".git").exists());
    let choices: Vec<PathBuf> = bases.flat_map(|base| names.map(|name| normalize(&base.join(name)))).collect();
    let in_existing_folder = choices.iter().find(|path| path.parent().is_some_and(Path::is_dir));
    let existing = choices.iter().find(|path| path.is_file()).or(in_existing_folder);
    existing.unwrap_or(&choices[1]).clone()
}

fn changed_lines(patch: &Patch<str>, now: &str) -> Result<BTreeSet<usize>> {
    let (source, mut changed) = (now.lines().collect::<Vec<_>>(), BTreeSet::new());
    for hunk in patch.hunks() {
        let mut number = hunk.new_range().start() + usize::from(hunk.new_range().is_empty());
        for (index, line) in hunk.lines().iter().enumerate() {
            let (Line::Context(text) | Line::Insert(text)) = line else {
                let next = hunk.lines()[index..].iter().find(|line| !matches!(line, Line::Delete(_)));
                if !matches!(next, Some(Line::Insert(_))) {
                    changed.extend([number.saturating_sub(1), number]);
                }
                continue;
            };
            let found = number.checked_sub(1).and_then(|index| source.get(index));
            ensure!(found.is_some_and(|found| found.trim_end() == text.trim_end()), "line {number} differs");
            changed.extend(matches!(line, Line::Insert(_)).then_some(number));
            number += 1;
        }
    }
    Ok(changed)
}
