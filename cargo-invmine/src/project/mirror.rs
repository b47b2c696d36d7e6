//! A working copy of the project, which is all that invmine ever edits or runs.
//!
//! The copy lies at the workspace's whole path below a folder of ours. Around it, symlinks stand
//! for the workspace's neighbours, so that `../` finds what it finds in the checkout.

use super::Project;
use crate::system;
use anyhow::{Context, Result};
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

/// Linked rather than copied.
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

type Stamp = (u64, Option<SystemTime>);

pub struct Mirror {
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

fn remove(path: &Path) -> std::io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path).or_else(|_| fs::remove_dir(path)),
        Err(_) => Ok(()),
    }
}

fn names(folder: &Path) -> std::io::Result<Vec<OsString>> {
    let mut names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

impl Mirror {
    pub fn create(project: &Project, name: &str) -> Result<Self> {
        let mirror = Self {
            base: project.output_folder().join(name),
            root: project.root.clone(),
            target_folder: project.target_folder.clone(),
            state: Mutex::default(),
        };
        let mut state = system::locked(&mirror.state);
        let mut chain: Vec<&Path> = mirror.root.ancestors().collect();
        chain.reverse();
        for pair in chain.windows(2) {
            let linked = mirror.link_neighbours(pair[0], pair[1].file_name(), &mut state);
            linked.with_context(|| format!("cannot prepare {}", mirror.base.display()))?;
        }
        drop(state);
        mirror.restore()?;
        Ok(mirror)
    }

    /// Where a path of the checkout, or near it, lies in the copy.
    pub fn path(&self, original: &Path) -> PathBuf {
        let parts = original.components().filter(|part| matches!(part, Component::Normal(_)));
        self.base.join(parts.collect::<PathBuf>())
    }

    /// Makes the copy equal to the checkout plus our edits. Tells whether it was not.
    pub fn restore(&self) -> Result<bool> {
        let mut state = system::locked(&self.state);
        state.changes = 0;
        self.sync_folder(&self.root, &self.path(&self.root), &mut state)?;
        Ok(state.changes > 0)
    }

    /// Accepts what build scripts wrote into the copy, so that [`restore`](Self::restore) keeps it.
    pub fn adopt_generated(&self) -> Result<()> {
        system::locked(&self.state).is_adopting = true;
        let restored = self.restore();
        system::locked(&self.state).is_adopting = false;
        restored.map(drop)
    }

    /// Replaces a file's text in the copy, never through a link.
    pub fn write(&self, original: &Path, text: &str) -> Result<()> {
        let (copy, mut state) = (self.path(original), system::locked(&self.state));
        if state.edited.get(&copy).is_some_and(|known| known == text) {
            return Ok(());
        }
        let mut folders: Vec<&Path> = original.ancestors().skip(1).collect();
        folders.reverse();
        for folder in folders.into_iter().filter(|folder| self.path(folder).is_symlink()) {
            state.opened.insert(self.path(folder));
            self.link_neighbours(folder, None, &mut state)?;
        }
        remove(&copy)
            .and_then(|()| fs::write(&copy, text))
            .with_context(|| format!("cannot write {}", copy.display()))?;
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
        let (root, state) = (self.path(&self.root), system::locked(&self.state));
        let mut files: Vec<_> =
            state.stamps.keys().filter_map(|copy| Some(self.root.join(copy.strip_prefix(&root).ok()?))).collect();
        files.sort();
        files
    }

    /// The symbolic links in the checkout, which may lead out of it.
    pub fn links(&self) -> Vec<PathBuf> {
        system::locked(&self.state).own_links.iter().cloned().collect()
    }

    /// The path in or near the checkout that a path of the copy stands for.
    pub fn original(&self, copy: &Path) -> Option<PathBuf> {
        Some(self.root.ancestors().last()?.join(copy.strip_prefix(&self.base).ok()?))
    }

    /// The text of every Rust file in the checkout, tests included.
    pub fn rust_sources(&self) -> impl Iterator<Item = String> {
        self.rust_sources_where(|_| true)
    }

    pub fn rust_sources_where(&self, is_wanted: impl Fn(&Path) -> bool) -> impl Iterator<Item = String> {
        let files = self
            .files()
            .into_iter()
            .filter(move |path| path.extension().is_some_and(|it| it == "rs") && is_wanted(path));
        files.filter_map(|path| fs::read_to_string(path).ok())
    }

    /// Makes `folder` a real folder in the copy, with a link for each entry but `except`.
    fn link_neighbours(
        &self,
        folder: &Path,
        except: Option<&std::ffi::OsStr>,
        state: &mut State,
    ) -> std::io::Result<()> {
        let copy = self.path(folder);
        if copy.is_symlink() {
            remove(&copy)?;
        }
        fs::create_dir_all(&copy)?;
        let is_other = |name: &OsString| Some(name.as_os_str()) != except;
        names(&copy)?.into_iter().filter(is_other).try_for_each(|name| remove(&copy.join(name)))?;
        // Without the right to list or link, only a project that reaches outside its root fails.
        for name in names(folder).unwrap_or_default().into_iter().filter(is_other) {
            if system::symlink(&folder.join(&name), &copy.join(&name)).is_ok() {
                state.links.push(copy.join(name));
            }
        }
        Ok(())
    }

    fn sync_folder(&self, folder: &Path, copy: &Path, state: &mut State) -> Result<()> {
        if !copy.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            state.changes += 1;
            remove(copy)
                .and_then(|()| fs::create_dir(copy))
                .with_context(|| format!("cannot create {}", copy.display()))?;
        }
        let mut wanted = names(folder).with_context(|| format!("cannot list {}", folder.display()))?;
        wanted
            .retain(|name| folder.join(name) != self.target_folder && !folder.join(name).join("CACHEDIR.TAG").exists());
        for name in names(copy)? {
            // Cargo writes a lock file where the checkout has none, and a test may run cargo.
            let is_cargos =
                (name == "Cargo.lock" && folder == self.root) || copy.join(&name).join("CACHEDIR.TAG").exists();
            if wanted.binary_search(&name).is_err() && !is_cargos && !state.is_generated(&copy.join(&name)) {
                state.changes += 1;
                remove(&copy.join(name))?;
            }
        }
        for name in wanted {
            let (original, copy) = (folder.join(&name), copy.join(&name));
            let Ok(metadata) = original.symlink_metadata() else { continue };
            if metadata.is_dir() && !VERSION_CONTROL.iter().any(|known| name == *known) {
                self.sync_folder(&original, &copy, state)?;
            } else {
                self.sync_entry(&original, &metadata, &copy, state)
                    .with_context(|| format!("cannot copy {}", original.display()))?;
            }
        }
        Ok(())
    }

    fn sync_entry(
        &self,
        original: &Path,
        metadata: &fs::Metadata,
        copy: &Path,
        state: &mut State,
    ) -> std::io::Result<()> {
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
        } else if present.is_some_and(|present| present.len() == metadata.len()) && digest(original)? == digest(copy)? {
            // Left alone, so that cargo's cache holds.
            state.stamps.insert(copy.to_owned(), stamp(&copy.metadata()?));
            return Ok(());
        } else {
            remove(copy)?;
            std::io::copy(&mut fs::File::open(original)?, &mut fs::File::create(copy)?)?;
            fs::set_permissions(copy, metadata.permissions())?;
        }
        state.changes += 1;
        state.stamps.insert(copy.to_owned(), stamp(&copy.metadata()?));
        Ok(())
    }

    fn sync_link(&self, original: &Path, copy: &Path, state: &mut State) -> std::io::Result<()> {
        state.own_links.extend(original.is_symlink().then(|| original.to_owned()));
        let target = match fs::read_link(original) {
            Ok(target) if target.starts_with(&self.root) => self.path(&target),
            Ok(target) => target,
            Err(_) => original.to_owned(),
        };
        if fs::read_link(copy).ok().as_ref() != Some(&target) {
            state.changes += 1;
            remove(copy)?;
            system::symlink(&target, copy)?;
        }
        Ok(())
    }
}

pub fn digest(path: &Path) -> std::io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(fs::File::open(path)?)?.finalize())
}

/// The links lead all over the machine, so they are not left for other tools to follow.
impl Drop for Mirror {
    fn drop(&mut self) {
        for link in system::locked(&self.state).links.iter().filter(|link| link.is_symlink()) {
            let _ = remove(link);
        }
    }
}
