//! Decides each change that a run attempts, and notes what it was.

use super::journal::Journal;
use super::seccomp::{Attempt, Change};
use super::{Access, Outside, Sandbox, Writes, platform::DEVICES};
use anyhow::Result;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// These mean something else in each process, so only the kernel can follow them.
const OWN: [&str; 5] = ["/proc/self", "/proc/thread-self", "/dev/fd", "/dev/stdout", "/dev/stderr"];

pub struct Watcher<'a> {
    sandbox: &'a Sandbox,
    access: &'a Access<'a>,
    abandoned: Arc<AtomicBool>,
    writes: Writes,
    /// What this run has made outside the copy.
    made: HashSet<PathBuf>,
    journal: Journal,
}

fn is_in(path: &Path, folders: &[impl AsRef<Path>]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// As `canonicalize`, which asks about each folder on the way. A build changes thousands of files, nearly all by real paths.
fn real_path(path: &Path) -> Option<PathBuf> {
    let has_no_link =
        || openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS).is_ok();
    let is_real = path.components().all(|part| part != Component::ParentDir) && has_no_link();
    if is_real { Some(path.components().collect()) } else { path.canonicalize().ok() }
}

/// The real path that a call would change; `None` if the call must fail anyway.
fn target(change: Change, path: &Path) -> Option<PathBuf> {
    let entry = || Some(real_path(path.parent()?)?.join(path.file_name()?));
    match change {
        Change::Make => entry().filter(|entry| entry.symlink_metadata().is_err()),
        Change::Take => entry().filter(|entry| entry.symlink_metadata().is_ok()),
        Change::Replace => entry(),
        Change::Alter | Change::Write { may_make: false } => real_path(path),
        Change::Write { may_make: true } => real_path(path).or_else(|| match path.read_link() {
            Ok(dangling) => target(Change::Make, &path.with_file_name(dangling)),
            Err(_) => entry(),
        }),
    }
}

impl<'a> Watcher<'a> {
    pub fn new(sandbox: &'a Sandbox, access: &'a Access<'a>, abandoned: Arc<AtomicBool>) -> Self {
        Self {
            sandbox,
            access,
            abandoned,
            writes: Writes::default(),
            made: HashSet::new(),
            journal: Journal::default(),
        }
    }

    pub fn allows(&mut self, attempt: Attempt) -> bool {
        let Attempt::File(change, named) = attempt else {
            self.writes.meets_others = true;
            return true;
        };
        let (Sandbox { slots, allowed, copy, build, checkout, caches, .. }, Access { temp, outside, .. }) =
            (self.sandbox, self.access);
        let Some(path) = target(change, &named).filter(|_| !is_in(&named, &OWN)) else { return true };
        if path.starts_with(temp) || path.starts_with(slots) || is_in(&path, allowed) || is_in(&path, &DEVICES) {
            return true;
        }
        self.writes.meets_others = true;
        let is_lent = matches!(outside, Outside::Lent(_));
        if is_in(&path, copy) || is_in(&path, build) {
            self.writes.in_copy = true;
            if !self.access.may_write_copy {
                // It is to be run again with that right, and might wait for ever without it.
                self.abandoned.store(true, SeqCst);
                return false;
            }
            let is_reset = self.access.builds || is_in(&path, copy) || !is_lent;
            return is_reset || self.journal.save(&path).is_ok();
        }

        let is_new = path.symlink_metadata().is_err();
        let folder = path.parent().filter(|_| is_new);
        if let Outside::Learn = outside {
            self.writes.outside.folders.extend(folder.map(Into::into));
            self.writes.outside.paths.insert(path.clone());
            if !is_in(&path, caches) {
                self.writes.outside.example.get_or_insert(path.clone());
            }
        } else if !self.is_granted(&path, folder) {
            self.writes.refused.get_or_insert(path);
            self.abandoned.fetch_or(self.access.forks, SeqCst);
            return false;
        }
        self.made.extend(is_new.then(|| path.clone()));
        // What the copy links to stands for a part of the checkout.
        let must_be_undone = is_lent || path.starts_with(checkout) || is_in(&named, copy);
        !must_be_undone || is_in(&path, caches) || self.journal.save(&path).is_ok()
    }

    /// `folder` is given if the path is new in it.
    fn is_granted(&self, path: &Path, folder: Option<&Path>) -> bool {
        let is_own = path.ancestors().any(|path| self.made.contains(path));
        let grants = self.access.outside.grants();
        is_own
            || grants
                .is_some_and(|it| it.paths.contains(path) || folder.is_some_and(|folder| it.folders.contains(folder)))
    }

    pub fn finish(self) -> Result<Writes> {
        self.journal.undo().map(|()| self.writes)
    }
}

#[test]
fn a_real_path_is_the_canonical_one() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().canonicalize().unwrap().join(name);
    std::fs::create_dir_all(at("a/b")).unwrap();
    std::fs::write(at("a/file"), "").unwrap();
    for (link, target) in [("link", "a/b"), ("a/last", "file"), ("dangling", "nowhere")] {
        std::os::unix::fs::symlink(target, at(link)).unwrap();
    }
    for name in ["a/b", "a//./b/", "a/b/../file", "link", "link/../file", "a/last", "a/file/", "dangling", "a/none"] {
        assert_eq!(real_path(&at(name)), at(name).canonicalize().ok(), "{name}");
    }
}

#[test]
fn a_lock_or_a_write_elsewhere_is_a_meeting_and_its_own_files_are_not() {
    use super::Protection;
    let folder = tempfile::tempdir().unwrap();
    let [temp, other] = ["temp", "other"].map(|name| folder.path().canonicalize().unwrap().join(name));
    std::fs::create_dir(&temp).unwrap();
    let (protection, unused) = (Protection::available(), temp.join("unused"));
    let (allowed, copy, build, caches) = Default::default();
    let sandbox = Sandbox { protection, slots: unused.clone(), allowed, copy, build, checkout: unused, caches };
    let meets = |script: &str| {
        let mut command = std::process::Command::new("sh");
        command.args(["-ec", script]).arg(&other).current_dir(&temp);
        let output = sandbox.cargo(command, Default::default(), &temp, Outside::Learn).unwrap();
        assert!(output.status.unwrap().success(), "{}", output.stderr);
        output.writes.meets_others
    };

    let met = ["echo >own; cat own", "flock own true", "echo >\"$0\""].map(meets);

    assert_eq!(met, [false, protection.has_watcher, protection.has_watcher]);
}
