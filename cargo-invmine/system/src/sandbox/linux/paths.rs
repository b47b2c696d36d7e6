//! Finds the file that a path leads to.

use super::super::is_in;
use super::calls::Change;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;
use std::path::{Component, Path, PathBuf};
use std::{fs, io, os::unix::fs::symlink};

/// As `canonicalize`, which asks about each folder on the way. A build changes thousands of files, nearly all by real paths.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    match openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        Ok(_) if path.components().all(|part| part != Component::ParentDir) => Some(path.components().collect()),
        Err(Errno::NOENT) => None,
        _ => path.canonicalize().ok(),
    }
}

/// The real path that a call would change; `None` if the call must fail anyway.
pub fn target(change: Change, path: &Path) -> Option<PathBuf> {
    /// As many as the kernel follows.
    const MOST_LINKS: usize = 40;
    let entry = |path: &Path| match path.file_name() {
        Some(name) => Some(real_path(path.parent()?)?.join(name)),
        None => real_path(path),
    };
    match change {
        Change::Make => entry(path).filter(|entry| entry.symlink_metadata().is_err()),
        Change::Remove | Change::AlterEntry => entry(path).filter(|entry| entry.symlink_metadata().is_ok()),
        Change::Replace => entry(path),
        Change::Alter | Change::Write { may_make: false } => real_path(path),
        Change::Write { may_make: true } => real_path(path).or_else(|| {
            let follow = |link: &PathBuf| entry(&link.with_file_name(link.read_link().ok()?));
            std::iter::successors(entry(path), follow).take(MOST_LINKS).last().filter(|end| !end.is_symlink())
        }),
    }
}

/// Replaces each link on the way to `path` that leads out of `own` by a copy of what it leads to, so that a write stays
/// inside. A folder's copy holds links in turn.
pub fn copy_on_write(path: &Path, change: Change, own: &[PathBuf]) -> io::Result<()> {
    let follows_last = matches!(change, Change::Write { .. } | Change::Alter);
    let mut reached = PathBuf::new();
    let mut parts = path.components().peekable();
    while let Some(part) = parts.next() {
        reached.push(part);
        if parts.peek().is_none() && !follows_last {
            break;
        }
        let Some(real) = real_path(&reached) else { break };
        if reached.is_symlink() && is_in(&reached, own) && !is_in(&real, own) {
            replace_link(&reached, &real)?;
        } else {
            reached = real;
        }
    }
    Ok(())
}

fn replace_link(link: &Path, original: &Path) -> io::Result<()> {
    fs::remove_file(link)?;
    if original.is_file() {
        return fs::copy(original, link).map(drop);
    } else if !original.is_dir() {
        symlink(original, link)?;
        return Err(io::ErrorKind::Unsupported.into());
    }
    fs::create_dir(link)?;
    for entry in fs::read_dir(original)? {
        let entry = entry?;
        symlink(entry.path(), link.join(entry.file_name()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("a/b")).unwrap();
        fs::create_dir(top.join("copy")).unwrap();
        fs::write(top.join("a/file"), "theirs").unwrap();
        let links =
            [("link", "a/b"), ("a/last", "file"), ("dangling", "a/next"), ("a/next", "nowhere"), ("copy/a", "../a")];
        for (link, target) in links {
            symlink(target, top.join(link)).unwrap();
        }
        (folder, top)
    }

    #[test]
    fn a_real_path_is_the_canonical_one() {
        let (_folder, top) = tree();
        for name in ["a/b", "a//./b/", "a/b/../file", "link", "link/../file", "a/last", "a/file/", "dangling", "a/none"]
        {
            assert_eq!(real_path(&top.join(name)), top.join(name).canonicalize().ok(), "{name}");
        }
    }

    #[test]
    fn a_write_through_dangling_links_makes_the_file_at_their_end() {
        let (_folder, top) = tree();
        assert_eq!(target(Change::Write { may_make: true }, &top.join("dangling")), Some(top.join("a/nowhere")));
    }

    #[test]
    fn a_write_through_a_link_of_the_copy_stays_in_the_copy() {
        let (_folder, top) = tree();
        let path = top.join("copy/a/b/../file");

        copy_on_write(&path, Change::Write { may_make: true }, &[top.join("copy")]).unwrap();

        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
        fs::write(&path, "ours").unwrap();
        assert_eq!(fs::read_to_string(top.join("a/file")).unwrap(), "theirs");
    }
}
