//! Rules on the changes that a run makes to files.

use super::super::{Access, Effects, Runs, Sandbox, is_in};
use super::caller::Caller;
use super::calls::Change;
use super::paths::{copy_on_write, target};
use super::supervisor::{Objection, Ruling};
use invmine_model::Refusal;
use rustix::io::Errno;
use std::path::{Component, Path, PathBuf};

/// Writing to these changes no file.
pub const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

pub struct Files<'a> {
    sandbox: &'a Sandbox,
    access: &'a Access<'a>,
    /// What it may change even beside other runs.
    free: Vec<PathBuf>,
}

impl<'a> Files<'a> {
    pub fn new(sandbox: &'a Sandbox, access: &'a Access<'a>) -> Self {
        let mut free = sandbox.own_folders(&Access { may_write_copy: false, ..*access });
        free.extend(sandbox.cargo_bookkeeping());
        Self { sandbox, access, free }
    }

    /// Whether a real path holds what this run or invmine made.
    pub fn is_made(&self, path: &Path) -> bool {
        let is_slot = self.sandbox.slots.as_ref().is_some_and(|slots| path.starts_with(slots));
        is_slot
            || path.starts_with(self.access.temp)
            || is_in(path, &self.sandbox.build)
            || self.access.added.contains(path)
    }

    /// Whether a change stays in the run's temporary folder, even if it fails here.
    pub fn is_temporary(&self, change: Change, named: &Path) -> bool {
        let path = target(change, named).unwrap_or(named.into());
        path.starts_with(self.access.temp) && path.components().all(|part| part != Component::ParentDir)
    }

    pub fn is_in_copy(&self, path: &Path) -> bool {
        is_in(path, &self.sandbox.copy)
    }

    pub fn change(&self, caller: &Caller, change: Change, named: &Path, effects: &mut Effects) -> Ruling {
        let Some(path) = target(change, named) else { return Ok(()) };
        let is_to_device = matches!(change, Change::Write { .. }) && is_in(&path, &DEVICES);
        if is_to_device || is_in(&path, &self.free) || path.starts_with(caller.entry("")) {
            return Ok(());
        }
        effects.meets_others = true;
        if self.is_in_copy(&path) {
            return self.enter_copy(effects);
        } else if is_in(&path, &self.sandbox.build) {
            return self.change_build(&path, effects);
        } else if self.is_in_copy(named) {
            // The copy links to its neighbours, and to what is too large to copy.
            self.enter_copy(effects)?;
            let own = [&self.sandbox.copy[..], &self.sandbox.build].concat();
            let is_copied = copy_on_write(named, change, &own).is_ok();
            if is_copied && target(change, named).is_none_or(|path| self.is_in_copy(&path)) {
                return Ok(());
            }
        }
        self.change_outside(change, &path, effects)
    }

    fn enter_copy(&self, effects: &mut Effects) -> Ruling {
        effects.in_copy = true;
        if self.access.may_write_copy { Ok(()) } else { Err(Objection::NotAlone) }
    }

    /// A mutant that damaged the test binaries would decide the verdicts of the rest.
    fn change_build(&self, path: &Path, effects: &mut Effects) -> Ruling {
        let Some(allowed_writes) = self.access.outside.allowed_writes().filter(|_| self.access.runs != Runs::Cargo)
        else {
            effects.allowed_writes.build = true;
            return self.enter_copy(effects);
        };
        if !allowed_writes.build {
            return Err(Objection::Outside(refusal(path)));
        }
        self.enter_copy(effects)?;
        if path.symlink_metadata().is_err() {
            self.access.added.insert(path);
        }
        Ok(())
    }

    fn change_outside(&self, change: Change, path: &Path, effects: &mut Effects) -> Ruling {
        let Access { added, outside, .. } = self.access;
        if added.contains(path) {
            return Ok(());
        }
        fails_anyway(change, path).map_err(Objection::Fails)?;
        let is_below = |folder: &Option<PathBuf>| folder.as_ref().is_some_and(|folder| path.starts_with(folder));
        if is_below(&self.sandbox.cargo_home) && outside.allowed_writes().is_none() {
            // Cargo fetches and unpacks what it lacks, once and for all.
            return Ok(());
        } else if is_below(&self.sandbox.checkout) {
            return Err(Objection::Forbidden(refusal(path)));
        }
        let Some(folder) = path.parent().filter(|_| path.symlink_metadata().is_err()) else {
            return Err(Objection::Outside(refusal(path)));
        };
        match outside.allowed_writes() {
            _ if added.contains(folder) => {}
            None => _ = effects.allowed_writes.folders.insert(folder.into()),
            Some(allowed_writes) if allowed_writes.folders.contains(folder) => {}
            Some(_) => return Err(Objection::Outside(refusal(path))),
        }
        added.insert(path);
        Ok(())
    }

    pub fn rename(&self, caller: &Caller, from: &Path, to: &Path, effects: &mut Effects) -> Ruling {
        if target(Change::Remove, from).is_none() {
            return Ok(());
        }
        match [self.change(caller, Change::Remove, from, effects), self.change(caller, Change::Replace, to, effects)] {
            [_, Err(objection @ Objection::Forbidden(_))] | [Err(objection), _] | [_, Err(objection)] => Err(objection),
            [Ok(()), Ok(())] => {
                let moved = target(Change::Remove, from).zip(target(Change::Replace, to));
                if let Some((from, to)) = moved.filter(|(_, to)| self.access.added.contains(to)) {
                    self.access.added.follow_move(&from, &to);
                }
                Ok(())
            }
        }
    }

    pub fn link(&self, caller: &Caller, from: &Path, to: &Path, effects: &mut Effects) -> Ruling {
        let is_own = |path: &PathBuf| self.is_made(path) || self.is_in_copy(path) || is_in(path, &self.free);
        let sources = [Change::Remove, Change::Alter].map(|change| target(change, from));
        let is_of_descriptor = from.starts_with(caller.entry("fd"));
        if !sources.iter().skip(is_of_descriptor.into()).flatten().all(is_own) {
            // Another name would let it write to the file. Programs copy the file instead, as they do between disks.
            return Err(Objection::Unlinkable);
        }
        self.change(caller, Change::Make, to, effects)
    }
}

/// The name of a new file may hold a secret, and the user can allow only what exists.
fn refusal(path: &Path) -> Refusal {
    Refusal::File(path.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(path).into())
}

/// What the system itself would object to.
fn fails_anyway(change: Change, path: &Path) -> Result<(), Errno> {
    let may_write = |path: &Path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK);
    match change {
        Change::Alter | Change::AlterEntry => Ok(()),
        Change::Write { .. } if path.is_dir() => Err(Errno::ISDIR),
        Change::Write { .. } if path.exists() => may_write(path),
        _ => path.parent().map_or(Err(Errno::BUSY), may_write),
    }
}
