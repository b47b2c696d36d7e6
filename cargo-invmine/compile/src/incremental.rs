//! Frees the space of rustc's incremental caches that later builds have replaced.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// Such as `debug/incremental/plain/CRATE/SESSION`, below a target's folder.
const DEEPEST: usize = 6;

/// rustc removes a crate's earlier session only as it begins the one after next. No build may be under way.
pub fn drop_old_sessions(build_folder: &Path) {
    let is_other = |name: &str| ["deps", "build", "examples", "tmp", ".fingerprint"].contains(&name);
    let mut sessions = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    let walk = WalkDir::new(build_folder).min_depth(1).max_depth(DEEPEST).sort_by_file_name();
    let mut folders =
        walk.into_iter().filter_entry(|it| it.file_type().is_dir() && !it.file_name().to_str().is_some_and(is_other));
    while let Some(Ok(folder)) = folders.next() {
        // Its name goes on with the time.
        if folder.file_name().as_encoded_bytes().starts_with(b"s-")
            && folder.path().iter().any(|it| it == "incremental")
        {
            sessions.entry(folder.path().with_file_name("")).or_default().push(folder.into_path());
            folders.skip_current_dir();
        }
    }
    for old in sessions.values().flat_map(|all| all.iter().rev().skip(1)) {
        // A failure costs only space.
        let _ = std::fs::remove_dir_all(old);
    }
}
