//! The files that a run has added outside its own folders. They are removed after it, so that each run finds the same.

use crate::locked;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

#[derive(Default)]
pub struct Added(Mutex<BTreeSet<PathBuf>>);

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only a supervisor sees what is added"))]
impl Added {
    pub(super) fn insert(&self, path: &Path) {
        locked(&self.0).insert(path.into());
    }

    pub(super) fn contains(&self, path: &Path) -> bool {
        locked(&self.0).contains(path)
    }

    /// Notes the names that the entries of a folder will have once it has moved.
    pub(super) fn follow_move(&self, from: &Path, to: &Path) {
        let inside = walkdir::WalkDir::new(from).follow_root_links(false).into_iter().flatten();
        let moved = inside.filter_map(|entry| {
            Some(to.components().chain(entry.path().strip_prefix(from).ok()?.components()).collect())
        });
        locked(&self.0).extend(moved.collect::<Vec<PathBuf>>());
    }

    /// Leaves them where they are.
    pub(super) fn keep(&self) {
        locked(&self.0).clear();
    }
}

impl Drop for Added {
    fn drop(&mut self) {
        for path in locked(&self.0).iter().rev() {
            // A folder on the way may have become a link, which leads to what is not the run's.
            let is_real = path.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder));
            if is_real {
                // A folder into which someone else has put a file stays.
                let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir(path));
            }
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn only_what_the_run_added_is_removed() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().canonicalize().unwrap().join(name);
    let added = Added::default();
    for name in ["made", "shared", "theirs"] {
        std::fs::create_dir(at(name)).unwrap();
        std::fs::write(at(name).join("file"), "").unwrap();
    }
    added.follow_move(&at("made"), &at("moved"));
    std::fs::rename(at("made"), at("moved")).unwrap();
    std::os::unix::fs::symlink("theirs", at("link")).unwrap();
    for name in ["shared", "link", "link/file"] {
        added.insert(&at(name));
    }

    drop(added);

    let left = ["moved", "link", "shared/file", "theirs/file"].map(|name| at(name).exists());
    assert_eq!(left, [false, false, true, true]);
}
