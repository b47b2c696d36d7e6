//! What each path of a copy should hold, and how to make it so again.

use super::ledger::Dated;
use anyhow::{Context, Result, ensure};
use filetime::FileTime;
use invmine_system::{file_digest, remove, symlink, unlock};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata, Permissions};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::WalkDir;

/// Such as `target/tests/trybuild/CACHEDIR.TAG`, from `target/tests`.
const CACHE_DEPTH: usize = 3;

pub enum Content {
    Folder,
    /// From this file of the checkout.
    Copied(PathBuf),
    Edited(Vec<u8>),
    /// By a build.
    Generated(Vec<u8>),
    Link(PathBuf),
    /// Cargo's, from a test. It is left as it is, but for the record of what a mutant has built.
    Cache,
}

struct Entry {
    content: Content,
    permissions: Permissions,
    len: u64,
    /// It is put back too, and so is long past: a change shows however coarse the clock is.
    modified: SystemTime,
    /// If it is as the checkout has it, or instrumented.
    digest: Option<String>,
}

#[derive(Default)]
pub struct Tree {
    /// A folder comes before what is in it.
    entries: BTreeMap<PathBuf, Entry>,
}

impl Entry {
    fn is_intact(&self, path: &Path) -> bool {
        let is_same =
            |now: &Metadata| now.modified().ok() == Some(self.modified) && now.permissions() == self.permissions;
        match &self.content {
            Content::Cache => true,
            Content::Link(target) => path.read_link().is_ok_and(|now| now == *target),
            Content::Folder => path.symlink_metadata().is_ok_and(|now| now.is_dir() && is_same(&now)),
            _ => path.symlink_metadata().is_ok_and(|now| now.is_file() && now.len() == self.len && is_same(&now)),
        }
    }

    /// Sets its mode and time.
    fn finish(&self, path: &Path) -> std::io::Result<()> {
        if !matches!(self.content, Content::Link(_) | Content::Cache) {
            filetime::set_file_mtime(path, FileTime::from_system_time(self.modified))?;
            fs::set_permissions(path, self.permissions.clone())?;
        }
        Ok(())
    }
}

/// What is in a folder stays. Its mode and time are yet to be set.
fn create(path: &Path, content: &Content) -> std::io::Result<()> {
    match content {
        Content::Cache => return Ok(()),
        Content::Folder if path.symlink_metadata().is_ok_and(|now| now.is_dir()) => return unlock(path),
        _ => remove(path)?,
    }
    match content {
        Content::Copied(original) => fs::copy(original, path).and_then(|_| unlock(path)),
        Content::Edited(bytes) | Content::Generated(bytes) => fs::write(path, bytes),
        Content::Link(target) => symlink(target, path),
        Content::Folder | Content::Cache => fs::create_dir_all(path),
    }
}

/// Has cargo build again what it has built since then. A mutant of a macro may have let something compile that should not.
fn forget_builds(cache: &Path, since: SystemTime) -> std::io::Result<()> {
    let is_bulk = |entry: &walkdir::DirEntry| ["deps", "incremental"].iter().any(|name| entry.file_name() == *name);
    let is_record = |path: &Path| path.ancestors().nth(2).is_some_and(|folder| folder.ends_with(".fingerprint"));
    let is_newer = |path: &Path| path.metadata().and_then(|it| it.modified()).is_ok_and(|time| time > since);
    let files = WalkDir::new(cache).into_iter().filter_entry(|entry| !is_bulk(entry)).flatten();
    files.filter(|file| is_record(file.path()) && is_newer(file.path())).try_for_each(|file| remove(file.path()))
}

impl Tree {
    pub fn has(&self, path: &Path) -> bool {
        self.entries.contains_key(path)
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.entries.get(path).is_some_and(|entry| matches!(entry.content, Content::Folder))
    }

    /// Does something to a path, and leaves the folder around it with the mode and time that it should have.
    fn inside<T>(&self, path: &Path, change: impl FnOnce() -> std::io::Result<T>) -> std::io::Result<T> {
        let Some((folder, entry)) = path.parent().and_then(|it| self.entries.get_key_value(it)) else {
            return change();
        };
        let was_intact = entry.is_intact(folder);
        let changed = unlock(folder).and_then(|()| change());
        if was_intact { entry.finish(folder).and(changed) } else { changed }
    }

    /// It keeps the mode of any file that it replaces.
    pub fn put(&mut self, path: &Path, content: Content) -> Result<()> {
        let is_file =
            |content: &Content| matches!(content, Content::Copied(_) | Content::Edited(_) | Content::Generated(_));
        let mode = self
            .entries
            .get(path)
            .filter(|old| is_file(&old.content) && is_file(&content))
            .map(|old| old.permissions.clone());
        if self.is_folder(path) {
            self.take_out(path)?;
        }
        match self.inside(path, || create(path, &content)) {
            // Windows may refuse any link. Only a project that follows this one then fails.
            Err(_) if cfg!(windows) && matches!(content, Content::Link(_)) => {
                self.entries.remove(path);
                return Ok(());
            }
            created => created?,
        }
        let now = path.symlink_metadata()?;
        let entry = Entry {
            content,
            permissions: mode.unwrap_or(now.permissions()),
            len: now.len(),
            modified: now.modified()?,
            digest: None,
        };
        entry.finish(path)?;
        self.entries.insert(path.into(), entry);
        Ok(())
    }

    pub fn put_copy(
        &mut self,
        path: &Path,
        content: Content,
        original: &Metadata,
        (digest, modified): Dated,
    ) -> Result<()> {
        self.inside(path, || create(path, &content))?;
        let len = if let Content::Edited(bytes) = &content { bytes.len() as u64 } else { original.len() };
        let mut entry = Entry { content, permissions: original.permissions(), len, modified, digest: Some(digest) };
        entry.finish(path)?;
        // The file system may hold a coarser time.
        entry.modified = path.metadata()?.modified()?;
        self.entries.insert(path.into(), entry);
        Ok(())
    }

    /// Has an edited file count among the [`dated`](Self::dated).
    pub fn date(&mut self, path: &Path, digest: String) {
        if let Some(entry) = self.entries.get_mut(path).filter(|entry| matches!(entry.content, Content::Edited(_))) {
            entry.digest = Some(digest);
        }
    }

    pub fn take_out(&mut self, path: &Path) -> Result<()> {
        let inside =
            self.entries.range(path.to_owned()..).map(|(other, _)| other).take_while(|other| other.starts_with(path));
        for other in Vec::from_iter(inside.cloned()) {
            self.entries.remove(&other);
        }
        Ok(self.inside(path, || remove(path))?)
    }

    /// Has a folder outside the copy emptied, now and at each reset.
    pub fn hold_empty(&mut self, folder: &Path) -> Result<()> {
        if !self.has(folder) {
            remove(folder).with_context(|| format!("cannot empty {}", folder.display()))?;
            self.put(folder, Content::Folder)?;
        }
        Ok(())
    }

    fn changed(&self) -> impl Iterator<Item = (&PathBuf, &Entry)> {
        self.entries.iter().filter(|(path, entry)| !entry.is_intact(path))
    }

    pub fn has_changed(&self) -> bool {
        self.changed().next().is_some()
    }

    /// What a folder holds that it should not.
    fn strangers(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = self.is_folder(folder).then(|| fs::read_dir(folder)).into_iter().flatten().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| !self.has(path)).collect()
    }

    pub fn restore(&self) -> Result<bool> {
        let mut touched = BTreeSet::new();
        for (path, entry) in self.entries.iter().filter(|(_, entry)| matches!(entry.content, Content::Cache)) {
            forget_builds(path, entry.modified).with_context(|| format!("cannot reset {}", path.display()))?;
        }
        for (path, entry) in self.changed() {
            let folder = path.parent().filter(|folder| self.has(folder));
            let reset = || -> std::io::Result<()> {
                folder.map_or(Ok(()), unlock)?;
                create(path, &entry.content)?;
                self.strangers(path).iter().try_for_each(|stranger| remove(stranger))
            };
            reset().with_context(|| format!("cannot reset {}", path.display()))?;
            if let Content::Copied(original) = &entry.content {
                let is_same = Some(file_digest(path)?.to_string()) == entry.digest;
                ensure!(is_same, "{} was edited during the run; run invmine again", original.display());
            }
            touched.extend(folder.into_iter().chain([&**path]));
        }
        for path in touched.iter().rev() {
            self.entries[*path].finish(path).with_context(|| format!("cannot reset {}", path.display()))?;
        }
        Ok(!touched.is_empty())
    }

    pub fn adopt_changes(&mut self) -> Result<()> {
        let changed = Vec::from_iter(self.changed().map(|(path, _)| path.clone()));
        for path in changed.iter().filter(|path| !path.exists()) {
            self.entries.remove(path);
        }
        self.adopt_caches();
        let new = changed.iter().flat_map(|folder| self.strangers(folder));
        let new = Vec::from_iter(
            new.flat_map(|path| WalkDir::new(path).follow_root_links(false)).flatten().map(|it| it.into_path()),
        );
        for path in changed.into_iter().chain(new) {
            let Ok(now) = path.symlink_metadata() else { continue };
            let content = match path.read_link() {
                Ok(target) => Content::Link(target),
                _ if now.is_dir() => Content::Folder,
                _ if now.is_file() => Content::Generated(fs::read(&path)?),
                _ => Content::Cache,
            };
            self.entries.insert(
                path,
                Entry {
                    content,
                    permissions: now.permissions(),
                    len: now.len(),
                    modified: now.modified()?,
                    digest: None,
                },
            );
        }
        Ok(())
    }

    pub fn adopt_caches(&mut self) {
        for entry in self.entries.values_mut().filter(|entry| matches!(entry.content, Content::Cache)) {
            entry.modified = SystemTime::now();
        }
        let is_cargos = |entry: walkdir::DirEntry| entry.file_name() == ".rustc_info.json";
        for path in Vec::from_iter(self.changed().flat_map(|(folder, _)| self.strangers(folder))) {
            if let Ok(now) = path.symlink_metadata()
                && WalkDir::new(&path).max_depth(CACHE_DEPTH).into_iter().flatten().any(is_cargos)
            {
                let (permissions, modified) = (now.permissions(), SystemTime::now());
                self.entries
                    .insert(path, Entry { content: Content::Cache, permissions, len: 0, modified, digest: None });
            }
        }
    }

    /// The files that are as the checkout has them, each with its digest.
    pub fn copied(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.entries.values().filter_map(|entry| match &entry.content {
            Content::Copied(original) => Some((&**original, entry.digest.as_deref()?)),
            _ => None,
        })
    }

    /// Where each of those lies in the checkout, and where in the copy.
    pub fn copies(&self) -> BTreeMap<&Path, &Path> {
        let copies = self.entries.iter().filter_map(|(path, entry)| match &entry.content {
            Content::Copied(original) => Some((&**original, &**path)),
            _ => None,
        });
        copies.collect()
    }

    pub fn is_copied(&self, path: &Path) -> bool {
        self.entries.get(path).is_some_and(|entry| matches!(entry.content, Content::Copied(_)))
    }

    pub fn dated(&self) -> impl Iterator<Item = (&Path, Dated)> {
        self.entries.iter().filter_map(|(path, entry)| Some((&**path, (entry.digest.clone()?, entry.modified))))
    }

    pub fn generated(&self, path: &Path) -> Option<&[u8]> {
        if let Content::Generated(bytes) = &self.entries.get(path)?.content { Some(bytes) } else { None }
    }

    pub fn has_generated_beside(&self, known: &Path) -> bool {
        self.entries.keys().any(|path| path != known && self.generated(path).is_some())
    }
}
