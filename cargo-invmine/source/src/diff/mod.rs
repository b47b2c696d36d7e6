//! A change to the project: the files as they were, and the lines that differ.

mod git;
mod patch;

pub use git::default_branch;

use super::Project;
use anyhow::{Context, Result, anyhow};
use cargo_metadata::{Package, Target};
use diffy::{DiffOptions, Line};
use invmine_model::SourceFile;
use invmine_system::read_input;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

/// Far more than any change that people review.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Diff {
    /// The earlier contents of each file that changed; `None` if it is new.
    pub before: BTreeMap<PathBuf, Option<Vec<u8>>>,
    /// What changed, and whose earlier state is not known: a submodule, a link or a binary file.
    pub unknown: Vec<PathBuf>,
}

impl Diff {
    /// A file that it edits which chooses mutants or tests.
    pub fn edited_settings(&self) -> Option<&PathBuf> {
        let names = [super::SETTINGS_FILE, super::MUTANTS_SETTINGS_FILE, super::NEXTEST_SETTINGS_FILE];
        self.before.keys().find(|path| names.iter().any(|name| path.ends_with(name)))
    }

    /// From a file, or from stdin for `-`.
    pub fn read(path: &Path, project: &Project) -> Result<Self> {
        let read = || patch::undo(&read_input(path, MAX_BYTES)?, project);
        read().map_err(|error| anyhow!("cannot use the diff {}: {error:#}\nmake it with `git diff`", path.display()))
    }

    /// The working tree against the commit at which it left `revision`.
    pub fn since(revision: &str, project: &Project) -> Result<Self> {
        git::against(&["merge-base", "--end-of-options", revision, "HEAD"], project)
            .with_context(|| format!("cannot compare with `{revision}`; in CI, fetch the whole history"))
    }

    /// The working tree against `revision` itself.
    pub fn against(revision: &str, project: &Project) -> Result<Self> {
        let commit = format!("{revision}^{{commit}}");
        git::against(&["rev-parse", "--verify", "--end-of-options", &commit], project)
            .with_context(|| format!("cannot compare with `{revision}`; in CI, fetch the whole history"))
    }

    /// The working tree against the last commit that changed a file.
    pub fn since_last_commit_of(file: &Path, project: &Project) -> Result<Self> {
        git::against(&["log", "-1", "--format=%H", "--", &file.to_string_lossy()], project)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.before.keys().chain(&self.unknown)
    }

    /// One of the unknown that holds any of these files, or that a build script beside it may read.
    pub fn unknown_input<'s>(
        &self,
        project: &Project,
        sources: impl Iterator<Item = &'s SourceFile> + Clone,
    ) -> Option<&PathBuf> {
        self.unknown.iter().find(|&path| {
            let holds = |source: &SourceFile| {
                source.path.starts_with(path) || super::normalize(&project.root.join(&source.name)).starts_with(path)
            };
            let has_script = |package: &Package| package.targets.iter().any(Target::is_custom_build);
            sources.clone().any(holds)
                || super::steers_build(path)
                || project.members.iter().any(|package| package.manifest_path.starts_with(path))
                || project.package_of(path).is_some_and(has_script)
        })
    }

    /// The earlier contents by real paths, if it only edits Rust files: the packages and targets are then as they were.
    pub fn edits_of_source(&self) -> Option<HashMap<PathBuf, Vec<u8>>> {
        let edit = |(path, before): (&PathBuf, &Option<Vec<u8>>)| {
            let is_plain = super::is_rust(path) && path.symlink_metadata().is_ok_and(|it| it.is_file());
            dunce::canonicalize(path).ok().filter(|_| is_plain).zip(before.clone())
        };
        self.before.iter().map(edit).collect()
    }

    /// The lines of a file's present text that are new, or beside some that are gone.
    pub fn changed_lines(&self, path: &Path, now: &str) -> BTreeSet<usize> {
        let Some(before) = self.before.get(path) else { return BTreeSet::new() };
        let [before, now] = [&*String::from_utf8_lossy(before.as_deref().unwrap_or_default()), now].map(plain);
        let mut changed = BTreeSet::new();
        for hunk in DiffOptions::new().set_context_len(0).create_patch(&before, &now).hunks() {
            let (start, added) =
                (hunk.new_range().start(), hunk.lines().iter().filter(|it| matches!(it, Line::Insert(_))).count());
            changed.extend(start..start + if added == 0 { 2 } else { added });
        }
        changed
    }
}

fn plain(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\u{feff}', "")
}
