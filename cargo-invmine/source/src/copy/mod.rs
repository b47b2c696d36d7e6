//! A working copy of the project, which is all that invmine ever edits or runs.
//!
//! It holds the whole repository, at a short path in the system's temporary folder. Around it, links
//! stand for the repository's neighbours, so that `../` finds what it finds in the checkout.

mod fill;
mod ledger;
mod place;
mod repository;
mod tree;

use super::Project;
use anyhow::{Context, Result, ensure};
use cargo_metadata::TargetKind;
use invmine_model::{data_hash, text_hash};
use invmine_system::{Protection, Untracked, locked, remove};
use ledger::Ledger;
use place::Place;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use tree::{Content, Tree};

pub struct WorkingCopy {
    place: Place,
    root: PathBuf,
    /// Where cargo builds it.
    pub build_folder: PathBuf,
    /// Where `cargo test` would have built it, if that is in the repository.
    target_folder: Option<PathBuf>,
    /// The workspace's own files, by their paths in the checkout.
    files: Vec<PathBuf>,
    /// Of all that was copied, but for version control and build output.
    pub digest: String,
    /// Likewise, of the code and of what git tracks.
    pub tracked_digest: String,
    /// By their paths in the copy.
    pub untracked: Arc<Untracked>,
    ledger: Mutex<Ledger>,
    tree: Mutex<Tree>,
}

/// What becomes of large files and folders that git ignores, or that are its history.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LargeData {
    Copied,
    Linked,
}

impl LargeData {
    /// For a copy in which all runs in the sandbox. A supervisor copies a linked file before it is written to.
    pub fn in_sandbox(protection: Protection) -> Self {
        if protection.is_supervised() { Self::Linked } else { Self::Copied }
    }

    /// For a copy that may be built outside the sandbox, where a build script could write through a link.
    pub fn for_plain_builds(protection: Protection, project: &Project) -> Self {
        if project.has_target(TargetKind::CustomBuild) { Self::Copied } else { Self::in_sandbox(protection) }
    }
}

impl WorkingCopy {
    /// Only one copy of each name may exist at a time. `build_folder` is below the output folder.
    pub fn create(project: &Project, name: &str, build_folder: &str, large_data: LargeData) -> Result<Self> {
        let repository = repository::Repository::around(&project.root);
        let place = Place::create(&repository.top, &project.output_folder.join(name))?;
        let mut copy = Self {
            ledger: Ledger::take(project.output_folder.join(format!("{name}.json")), &place.path(&project.root)).into(),
            digest: String::new(),
            tracked_digest: String::new(),
            untracked: Arc::default(),
            target_folder: Some(project.target_folder.clone()).filter(|folder| folder.starts_with(&repository.top)),
            root: project.root.clone(),
            build_folder: project.output_folder.join(build_folder),
            files: Vec::new(),
            tree: Mutex::default(),
            place,
        };
        let linked = fill::fill(&mut copy, project, &repository, large_data)
            .with_context(|| format!("cannot copy the project to {}", copy.place.base.display()))?;
        let mut untracked = repository.untracked(&locked(&copy.tree).copies());
        for original in linked.iter().filter(|path| !fill::is_history(path)) {
            untracked.linked.extend([copy.path(original), dunce::canonicalize(original)?]);
        }
        let is_input = |path: &Path| !fill::is_history(path) && !path.starts_with(&project.target_folder);
        copy.digest = copy.digest_of(is_input);
        copy.tracked_digest = copy.digest_of(|path| is_input(path) && !untracked.all.contains(&copy.path(path)));
        copy.untracked = untracked.into();
        Ok(copy)
    }

    fn digest_of(&self, is_wanted: impl Fn(&Path) -> bool) -> String {
        let tree = locked(&self.tree);
        data_hash(&Vec::from_iter(tree.copied().filter(|(path, _)| is_wanted(path)).map(|file| format!("{file:?}"))))
    }

    /// Where a path of the checkout, or near it, lies in the copy.
    pub fn path(&self, original: &Path) -> PathBuf {
        self.place.path(original)
    }

    /// The path in or near the checkout that a path of the copy stands for.
    pub fn original(&self, copy: &Path) -> Option<PathBuf> {
        self.place.original(copy)
    }

    /// That of the workspace, in the checkout.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The top of the repository, or else of the workspace.
    pub fn checkout(&self) -> &Path {
        self.place.top()
    }

    /// A path of the checkout as the copy has it. `None` for any other, and for what cargo or we write.
    pub fn moved(&self, project: &Project, path: &Path) -> Option<PathBuf> {
        let is_output = [&project.target_folder, &project.output_folder].iter().any(|folder| path.starts_with(folder));
        (path.starts_with(self.checkout()) && !is_output).then(|| self.path(path))
    }

    /// All that [`restore`](Self::restore) resets.
    pub fn folders(&self) -> Vec<PathBuf> {
        [self.place.base.clone()].into_iter().chain(self.scratch_folders()).collect()
    }

    /// Each `CARGO_TARGET_TMPDIR`: the host's, and that of any other target.
    fn scratch_folders(&self) -> Vec<PathBuf> {
        let of_targets =
            std::fs::read_dir(&self.build_folder).into_iter().flatten().flatten().map(|it| it.path().join("tmp"));
        [self.build_folder.join("tmp")].into_iter().chain(of_targets.filter(|folder| folder.is_dir())).collect()
    }

    pub fn has_changed(&self) -> bool {
        locked(&self.tree).has_changed()
    }

    /// Undoes all that was done to the copy but our own edits. Tells whether there was anything.
    pub fn restore(&self) -> Result<bool> {
        locked(&self.tree).restore()
    }

    /// Accepts what a build wrote into the copy as part of it, and shows the build in its `target`.
    pub fn adopt_build(&self) -> Result<()> {
        let mut tree = locked(&self.tree);
        for folder in self.scratch_folders() {
            tree.hold_empty(&folder)?;
        }
        tree.adopt_changes()?;
        let Some(target) = &self.target_folder else { return Ok(()) };
        for entry in std::fs::read_dir(&self.build_folder)?.flatten().filter(|entry| entry.path().is_dir()) {
            tree.put(&self.path(target).join(entry.file_name()), Content::Link(entry.path()))?;
        }
        Ok(())
    }

    /// Leaves alone, from now on, what a test's own use of cargo has built. Each run would build it anew.
    pub fn adopt_caches(&self) {
        locked(&self.tree).adopt_caches();
    }

    /// Replaces a file's text in the copy, never through a link. `None` removes it.
    pub fn write(&self, original: &Path, text: Option<impl AsRef<[u8]>>) -> Result<()> {
        let text = text.as_ref().map(AsRef::as_ref);
        let (copy, mut tree) = (self.path(original), locked(&self.tree));
        ensure!(copy.starts_with(&self.place.base), "cannot copy {}, which is on another drive", original.display());
        if text.is_some_and(|text| std::fs::read(&copy).is_ok_and(|present| present == text)) {
            return Ok(());
        }
        let linked =
            Vec::from_iter(original.ancestors().skip(1).take_while(|folder| !tree.is_folder(&self.path(folder))));
        for folder in linked.into_iter().rev() {
            tree.put(&self.path(folder), Content::Folder)?;
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                tree.put(&self.path(&entry.path()), Content::Link(entry.path()))?;
            }
        }
        let written = text.map_or(Ok(()), |text| tree.put(&copy, Content::Edited(text.into())));
        let written = written.and_then(|()| if text.is_none() { tree.take_out(&copy) } else { Ok(()) });
        written.with_context(|| format!("cannot write {}", copy.display()))
    }

    /// As [`write`](Self::write), in a copy that cargo never sees without these texts. One that the last copy
    /// ended with gets its time back, so that cargo does not build it again.
    pub fn write_instrumented(&self, original: &Path, text: &str) -> Result<()> {
        let copy = self.path(original);
        if !locked(&self.tree).is_copied(&copy) {
            return self.write(original, Some(text)).map(|()| locked(&self.tree).date(&copy, text_hash(text)));
        }
        let dated = locked(&self.ledger).take_dated(&copy, text_hash(text));
        let put = |metadata| locked(&self.tree).put_copy(&copy, Content::Edited(text.into()), &metadata, dated);
        copy.metadata().map_err(Into::into).and_then(put).with_context(|| format!("cannot write {}", copy.display()))
    }

    /// The files of the workspace, in order.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Whether the text of any Rust file in the workspace that `is_wanted`, tests included, passes a test.
    pub fn any_source(&self, is_wanted: impl Fn(&Path) -> bool, test: impl Fn(&str) -> bool) -> bool {
        let mut files = self.files.iter().filter(|path| is_rust(path) && is_wanted(path));
        files.any(|path| std::fs::read_to_string(path).is_ok_and(|text| test(&text)))
    }
}

pub fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

impl Drop for WorkingCopy {
    fn drop(&mut self) {
        // Either failure only leaves more work for the next run.
        let _ = locked(&self.ledger).save(&locked(&self.tree), &self.path(&self.root.join("Cargo.lock")));
        let _ = remove(&self.place.base);
    }
}
