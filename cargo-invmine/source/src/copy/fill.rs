//! Decides what of the checkout is copied, what is linked, and what is left out.

use super::repository::{Repository, git_folder};
use super::tree::{Content, Tree};
use super::{LargeData, Ledger, Place, WorkingCopy};
use crate::{Project, normalize};
use anyhow::{Context, Result};
use invmine_model::text_hash;
use invmine_system::{check_stop, locked};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// A cache or ignored data with more entries or bytes than this is linked. Test data is seldom so large.
const CACHE_ENTRIES: usize = 1000;
const CACHE_BYTES: u64 = 32 << 20;
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

struct Filler<'a> {
    project: &'a Project,
    repository: &'a Repository,
    place: &'a Place,
    ledger: &'a Ledger,
    tree: &'a mut Tree,
    files: &'a mut Vec<PathBuf>,
    large_data: LargeData,
    linked: Vec<PathBuf>,
}

/// Gives the large data that it has linked.
pub fn fill(
    copy: &mut WorkingCopy,
    project: &Project,
    repository: &Repository,
    large_data: LargeData,
) -> Result<Vec<PathBuf>> {
    let scratch = copy.scratch_folders();
    let WorkingCopy { place, ledger, tree, files, target_folder, .. } = copy;
    let ledger = &*locked(ledger);
    let mut filler =
        Filler { project, repository, place, ledger, tree: &mut locked(tree), files, large_data, linked: Vec::new() };
    filler.neighbours()?;
    filler.add(&repository.top, &place.path(&repository.top))?;
    // Under `cargo test` these exist, whether or not they do now.
    for folder in Vec::from_iter(target_folder.iter().flat_map(|it| it.ancestors())).into_iter().rev() {
        if !filler.tree.has(&place.path(folder)) {
            filler.tree.put(&place.path(folder), Content::Folder)?;
        }
    }
    let lock = place.path(&project.root.join("Cargo.lock"));
    if let Some(resolved) = ledger.resolved().filter(|_| !filler.tree.has(&lock)) {
        filler.tree.put(&lock, Content::Generated(resolved.into()))?;
    }
    for folder in scratch {
        filler.tree.hold_empty(&folder)?;
    }
    filler.files.sort();
    Ok(filler.linked)
}

fn is_version_control(path: &Path) -> bool {
    VERSION_CONTROL.iter().any(|name| path.ends_with(name))
}

pub fn is_history(path: &Path) -> bool {
    path.ancestors().any(is_version_control)
}

fn is_large(path: &Path) -> bool {
    let entries = Vec::from_iter(WalkDir::new(path).into_iter().flatten().take(CACHE_ENTRIES));
    entries.len() == CACHE_ENTRIES
        || entries.iter().flat_map(|it| it.metadata()).map(|it| it.len()).sum::<u64>() > CACHE_BYTES
}

fn entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

impl Filler<'_> {
    fn neighbours(&mut self) -> Result<()> {
        let Place { base, folders } = self.place;
        let cargo_home = self.project.cargo_home();
        for (original, copy) in folders[1..].iter().rev() {
            self.tree.put(copy, Content::Folder)?;
            // Cargo finds these anyway, and would add their lists to themselves.
            let is_read_twice = |path: &Path| {
                Some(path) == cargo_home.as_deref() || (path.ends_with(".cargo") && base.starts_with(original))
            };
            // Without the right to list, only a project that reaches this far fails.
            for path in entries(original).unwrap_or_default().into_iter().filter(|it| !is_read_twice(it) && it != base)
            {
                let (link, is_on_the_way) =
                    (copy.join(path.file_name().unwrap_or_default()), self.place.top().starts_with(&path));
                if path != self.place.top() {
                    self.tree.put(&link, Content::Link(if is_on_the_way { self.place.path(&path) } else { path }))?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, original: &Path, copy: &Path) -> Result<()> {
        check_stop()?;
        self.add_entry(original, copy).with_context(|| format!("cannot copy {}", original.display()))?;
        if self.tree.is_folder(copy) && original.is_dir() && !is_object_store(original) {
            for path in entries(original)? {
                self.add(&path, &copy.join(path.file_name().unwrap_or_default()))?;
            }
        }
        Ok(())
    }

    fn add_entry(&mut self, original: &Path, copy: &Path) -> Result<()> {
        let (Project { root, target_folder, output_folder, .. }, top) = (self.project, self.place.top());
        let (Ok(metadata), false) = (
            if original == top { original.metadata() } else { original.symlink_metadata() },
            original == output_folder,
        ) else {
            return Ok(());
        };
        let is_own =
            original.strip_prefix(root).is_ok_and(|it| !is_history(it)) && !original.starts_with(target_folder);
        let is_cache = original.parent() == Some(target_folder) || original.join("CACHEDIR.TAG").exists();
        let is_needed = root.starts_with(original) || target_folder.starts_with(original);
        let is_ignored = self.repository.ignored.contains(original);
        let is_linked = (is_ignored && !original.starts_with(root)) || (is_cache && is_large(original));
        let is_data = is_ignored || (original.parent().is_some_and(is_version_control) && !leads_git(original));
        // Cargo's and our own change all the while, and would make every cached verdict look stale.
        let is_build_output = original.join(".rustc_info.json").exists() || crate::is_work_folder(original);
        let content = match original.read_link() {
            Ok(target) if metadata.is_symlink() => {
                Content::Link(if target.starts_with(top) { self.place.path(&target) } else { target })
            }
            _ if (is_linked || is_build_output) && !is_needed => Content::Link(original.into()),
            _ if is_data && !is_needed && self.large_data == LargeData::Linked && is_large(original) => {
                self.linked.push(original.into());
                Content::Link(original.into())
            }
            _ if is_object_store(original) => return self.borrow_objects(original, copy),
            _ if original.ends_with(".git/lfs") => Content::Link(original.into()),
            _ if metadata.is_dir()
                && let Ok(paths) = entries(original) =>
            {
                let names = paths.iter().flat_map(|path| path.file_name()).flat_map(|name| name.as_encoded_bytes());
                let digest = text_hash(Vec::from_iter(names.copied()));
                return self.tree.put_copy(copy, Content::Folder, &metadata, self.ledger.dated(copy, digest));
            }
            _ if original.ends_with(".git")
                && let Some(folder) = git_folder(original) =>
            {
                self.git_file(&folder)?
            }
            _ if metadata.is_file()
                && let Ok(digest) = invmine_system::file_digest(original) =>
            {
                self.files.extend(is_own.then(|| original.to_owned()));
                let dated = self.ledger.dated(copy, digest.to_string());
                return self.tree.put_copy(copy, Content::Copied(original.into()), &metadata, dated);
            }
            // A socket, or what we may not read.
            _ => Content::Link(original.into()),
        };
        self.tree.put(copy, content)
    }

    /// As `git clone --shared` does: git reads the checkout's objects, and writes new ones to the copy.
    fn borrow_objects(&mut self, original: &Path, copy: &Path) -> Result<()> {
        for folder in [copy, &copy.join("info"), &copy.join("pack")] {
            self.tree.put(folder, Content::Folder)?;
        }
        self.tree.put(&copy.join("info/alternates"), Content::Edited(format!("{}\n", original.display()).into()))
    }

    /// A `.git` file that leads to a copy of the folder that the original leads to.
    fn git_file(&mut self, folder: &Path) -> Result<Content> {
        let common = std::fs::read_to_string(folder.join("commondir")).unwrap_or_default();
        let (common, mut copy) = (normalize(&folder.join(common.trim_end())), self.place.path(folder));
        if !folder.starts_with(self.place.top()) {
            let own = self.place.base.join(format!(".git-{}", text_hash(common.as_os_str().as_encoded_bytes())));
            copy = own.join(folder.strip_prefix(&common)?);
            self.add(&common, &own)?;
        }
        Ok(Content::Edited(format!("gitdir: {}\n", copy.display()).into()))
    }
}

/// Whether git would find its way from there back to the checkout, or has another way to share it.
fn leads_git(path: &Path) -> bool {
    is_object_store(path) || path.ends_with(".git/modules") || path.ends_with(".git/worktrees")
}

fn is_object_store(path: &Path) -> bool {
    let is_in_git = path.iter().any(|name| name.as_encoded_bytes().ends_with(b".git"));
    path.ends_with("objects") && is_in_git && path.with_file_name("HEAD").is_file() && path.join("pack").is_dir()
}
