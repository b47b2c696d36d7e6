//! A working copy of the project, which is all that invmine ever edits or runs.
//!
//! The copy lies at the workspace's whole path below a folder of ours. Around it, symlinks stand
//! for the workspace's neighbours, so that `../` finds what it finds in the checkout.

use super::Project;
use crate::system::{file_digest, locked, symlink};
use anyhow::{Context, Result};
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::{fs, io, sync::Mutex, time::SystemTime};
use walkdir::WalkDir;

/// Linked rather than copied.
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

type Stamp = (u64, Option<SystemTime>);

pub struct WorkingCopy {
    base: PathBuf,
    root: PathBuf,
    target_folder: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Files that hold our text instead of the checkout's, by their path in the copy.
    edited: HashMap<PathBuf, String>,
    /// Each file as we left it, so that a test's changes show without reading anything.
    stamps: HashMap<PathBuf, Stamp>,
    /// The links to what lies outside the copy.
    links: Vec<PathBuf>,
    /// The links that the checkout itself holds.
    own_links: HashSet<PathBuf>,
    /// Linked folders that were turned into real ones, to hold an edited file.
    opened: HashSet<PathBuf>,
    /// What the build added or changed, which is part of the project from then on.
    generated: HashSet<PathBuf>,
    is_adopting: bool,
    changes: usize,
}

impl State {
    fn is_generated(&mut self, copy: &Path) -> bool {
        if self.is_adopting {
            self.generated.insert(copy.to_owned());
        }
        self.generated.contains(copy)
    }
}

fn stamp(metadata: &fs::Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path).or_else(|_| fs::remove_dir(path)),
        Err(_) => Ok(()),
    }
}

fn names(folder: &Path) -> io::Result<Vec<OsString>> {
    let mut names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

impl WorkingCopy {
    pub fn create(project: &Project, name: &str) -> Result<Self> {
        let Project { root, target_folder, output_folder, .. } = project.clone();
        let copy = Self { base: output_folder.join(name), root, target_folder, state: Mutex::default() };
        let mut state = locked(&copy.state);
        let mut chain: Vec<&Path> = copy.root.ancestors().collect();
        chain.reverse();
        for pair in chain.windows(2) {
            let linked = copy.link_neighbours(pair[0], pair[1].file_name(), &mut state);
            linked.with_context(|| format!("cannot prepare {}", copy.base.display()))?;
        }
        drop(state);
        copy.restore()?;
        Ok(copy)
    }

    /// Where a path of the checkout, or near it, lies in the copy.
    pub fn path(&self, original: &Path) -> PathBuf {
        let parts = original.components().filter(|part| matches!(part, Component::Normal(_)));
        self.base.join(parts.collect::<PathBuf>())
    }

    /// Makes the copy equal to the checkout plus our edits. Tells whether it was not.
    pub fn restore(&self) -> Result<bool> {
        let mut state = locked(&self.state);
        state.changes = 0;
        let is_build_output = |path: &Path| path == self.target_folder || path.join("CACHEDIR.TAG").exists();
        let entries = WalkDir::new(&self.root).into_iter();
        let mut entries = entries.filter_entry(|entry| entry.depth() == 0 || !is_build_output(entry.path()));
        while let Some(entry) = entries.next() {
            let entry = entry.with_context(|| format!("cannot list {}", self.root.display()))?;
            let (original, is_folder) = (entry.path(), entry.depth() == 0 || entry.file_type().is_dir());
            let is_linked = entry.depth() > 0 && VERSION_CONTROL.iter().any(|known| entry.file_name() == *known);
            let synced = if is_folder && !is_linked {
                self.sync_folder(original, is_build_output, &mut state)
            } else {
                self.sync_entry(original, &mut state)
            };
            synced.with_context(|| format!("cannot copy {}", original.display()))?;
            if is_folder && is_linked {
                entries.skip_current_dir();
            }
        }
        Ok(state.changes > 0)
    }

    /// Accepts what build scripts wrote into the copy, so that [`restore`](Self::restore) keeps it.
    pub fn adopt_generated(&self) -> Result<()> {
        locked(&self.state).is_adopting = true;
        let restored = self.restore();
        locked(&self.state).is_adopting = false;
        restored.map(drop)
    }

    /// Replaces a file's text in the copy, never through a link.
    pub fn write(&self, original: &Path, text: &str) -> Result<()> {
        let (copy, mut state) = (self.path(original), locked(&self.state));
        if state.edited.get(&copy).is_some_and(|known| known == text) {
            return Ok(());
        }
        let mut folders: Vec<&Path> = original.ancestors().skip(1).collect();
        folders.reverse();
        for folder in folders.into_iter().filter(|folder| self.path(folder).is_symlink()) {
            state.opened.insert(self.path(folder));
            self.link_neighbours(folder, None, &mut state)?;
        }
        let written = remove(&copy).and_then(|()| fs::write(&copy, text));
        written.with_context(|| format!("cannot write {}", copy.display()))?;
        state.stamps.insert(copy.clone(), stamp(&copy.metadata()?));
        state.edited.insert(copy, text.to_owned());
        Ok(())
    }

    /// As [`write`](Self::write), for a file that the checkout may lack. `None` removes it.
    pub fn replace(&self, original: &Path, text: Option<&str>) -> Result<()> {
        let copy = self.path(original);
        match text {
            None => Ok(remove(&copy)?),
            Some(text) if fs::read(&copy).is_ok_and(|present| present == text.as_bytes()) => Ok(()),
            Some(text) => {
                fs::create_dir_all(copy.parent().unwrap_or(&copy))?;
                self.write(original, text)
            }
        }
    }

    /// The files of the checkout that were copied, in order.
    pub fn files(&self) -> Vec<PathBuf> {
        let (root, state) = (self.path(&self.root), locked(&self.state));
        let mut files: Vec<_> =
            state.stamps.keys().filter_map(|copy| Some(self.root.join(copy.strip_prefix(&root).ok()?))).collect();
        files.sort();
        files
    }

    /// The symbolic links in the checkout, which may lead out of it.
    pub fn links(&self) -> Vec<PathBuf> {
        locked(&self.state).own_links.iter().cloned().collect()
    }

    /// The path in or near the checkout that a path of the copy stands for.
    pub fn original(&self, copy: &Path) -> Option<PathBuf> {
        Some(self.root.ancestors().last()?.join(copy.strip_prefix(&self.base).ok()?))
    }

    /// Whether the text of any Rust file in the checkout that `is_wanted`, tests included, passes a test.
    pub fn any_source(&self, is_wanted: impl Fn(&Path) -> bool, test: impl Fn(&str) -> bool) -> bool {
        let mut files = self.files().into_iter().filter(|path| is_rust(path) && is_wanted(path));
        files.any(|path| fs::read_to_string(path).is_ok_and(|text| test(&text)))
    }

    /// Makes `folder` a real folder in the copy, with a link for each entry but `except`.
    fn link_neighbours(&self, folder: &Path, except: Option<&OsStr>, state: &mut State) -> io::Result<()> {
        let copy = self.path(folder);
        if copy.is_symlink() {
            remove(&copy)?;
        }
        fs::create_dir_all(&copy)?;
        let is_other = |name: &OsString| Some(name.as_os_str()) != except;
        names(&copy)?.into_iter().filter(is_other).try_for_each(|name| remove(&copy.join(name)))?;
        // Without the right to list or link, only a project that reaches outside its root fails.
        for name in names(folder).unwrap_or_default().into_iter().filter(is_other) {
            if symlink(&folder.join(&name), &copy.join(&name)).is_ok() {
                state.links.push(copy.join(name));
            }
        }
        Ok(())
    }

    /// Makes the folder, and takes out of it what the checkout lacks.
    fn sync_folder(&self, folder: &Path, is_left_out: impl Fn(&Path) -> bool, state: &mut State) -> io::Result<()> {
        let copy = self.path(folder);
        if !copy.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            state.changes += 1;
            remove(&copy).and_then(|()| fs::create_dir(&copy))?;
        }
        let wanted = names(folder)?;
        for name in names(&copy)? {
            let (original, copy) = (folder.join(&name), copy.join(&name));
            if wanted.binary_search(&name).is_ok() && !is_left_out(&original) {
                continue;
            }
            // Cargo writes a lock file where the checkout has none, and a test may run cargo.
            let is_cargos = original == self.root.join("Cargo.lock") || copy.join("CACHEDIR.TAG").exists();
            if !is_cargos && !state.is_generated(&copy) {
                state.changes += 1;
                remove(&copy)?;
            }
        }
        Ok(())
    }

    fn sync_entry(&self, original: &Path, state: &mut State) -> io::Result<()> {
        let (copy, Ok(metadata)) = (&*self.path(original), original.symlink_metadata()) else { return Ok(()) };
        let present = copy.symlink_metadata().ok().filter(fs::Metadata::is_file);
        let untouched = present.as_ref().is_some_and(|present| state.stamps.get(copy) == Some(&stamp(present)));
        let is_cargos = present.is_some() && state.stamps.contains_key(copy) && copy.ends_with("Cargo.lock");
        if untouched || is_cargos || state.opened.contains(copy) || (present.is_some() && state.is_generated(copy)) {
            return Ok(());
        }
        if let Some(text) = state.edited.get(copy) {
            remove(copy)?;
            fs::write(copy, text)?;
        } else if !metadata.is_file() {
            return self.sync_link(original, copy, state);
        } else if present.is_some_and(|present| present.len() == metadata.len())
            && file_digest(original)? == file_digest(copy)?
        {
            // Left alone, so that cargo's cache holds.
            state.stamps.insert(copy.to_owned(), stamp(&copy.metadata()?));
            return Ok(());
        } else {
            remove(copy)?;
            io::copy(&mut fs::File::open(original)?, &mut fs::File::create(copy)?)?;
            fs::set_permissions(copy, metadata.permissions())?;
        }
        state.changes += 1;
        state.stamps.insert(copy.to_owned(), stamp(&copy.metadata()?));
        Ok(())
    }

    fn sync_link(&self, original: &Path, copy: &Path, state: &mut State) -> io::Result<()> {
        state.own_links.extend(original.is_symlink().then(|| original.to_owned()));
        let target = match fs::read_link(original) {
            Ok(target) if target.starts_with(&self.root) => self.path(&target),
            Ok(target) => target,
            Err(_) => original.to_owned(),
        };
        if fs::read_link(copy).ok().as_ref() != Some(&target) {
            state.changes += 1;
            remove(copy)?;
            symlink(&target, copy)?;
        }
        Ok(())
    }
}

pub fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

/// The links lead all over the machine, so they are not left for other tools to follow.
impl Drop for WorkingCopy {
    fn drop(&mut self) {
        for link in locked(&self.state).links.iter().filter(|link| link.is_symlink()) {
            let _ = remove(link);
        }
    }
}
