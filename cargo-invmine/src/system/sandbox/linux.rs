//! The fence on Linux. Landlock and seccomp bind one thread and all that it starts, so each run gets
//! a thread of its own, and the thread that waits for it is its watcher.

use super::{Access, Outside, Protection, Sandbox, seccomp::Listener, watcher::Watcher};
use crate::system::process::{Finished, Process, run_process};
use anyhow::{Context, Result};
use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};
use std::path::{Path, PathBuf};
use std::{panic::resume_unwind, sync::mpsc, thread};

pub use super::strict::{confine, was_refused};

/// Writing to these changes no file.
pub(super) const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

pub fn probe() -> Protection {
    let tried = thread::spawn(|| Protection {
        has_fence: restrict(&[]).is_ok(),
        has_watcher: Listener::install().is_ok(),
        can_confine: super::strict::probe(),
    });
    tried.join().unwrap_or_default()
}

/// Landlock's first version would forbid every move between folders, so its second is the least.
fn restrict(open: &[PathBuf]) -> Result<()> {
    let (needed, all) = (AccessFs::from_write(ABI::V2), AccessFs::from_write(ABI::V3));
    let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(needed)?;
    let rules = rules.set_compatibility(CompatLevel::BestEffort).handle_access(all)?.create()?;
    rules.add_rules(path_beneath_rules(open, all))?.restrict_self()?;
    Ok(())
}

/// Landlock can only allow, so this lists whatever lies beside the way to a folder.
fn all_but(folder: &Path) -> Vec<PathBuf> {
    let beside = folder.ancestors().skip(1).flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    beside.filter(|path| !folder.starts_with(path) && !path.is_symlink()).collect()
}

/// `None` if the watcher alone is to judge.
fn open_folders(sandbox: &Sandbox, access: &Access) -> Option<Vec<PathBuf>> {
    let (Protection { has_fence, has_watcher, .. }, mut open) = (sandbox.protection, sandbox.folders(access));
    open.extend(DEVICES.map(PathBuf::from));
    if has_watcher {
        // The watcher lets a process write only to its own part of it.
        open.push("/proc".into());
    } else if access.outside.is_unknown() {
        open.extend(all_but(&sandbox.checkout));
    }
    if let Some(grants) = access.outside.grants() {
        let parents = grants.paths.iter().filter_map(|path| path.parent());
        open.extend(
            std::collections::BTreeSet::from_iter(parents.chain(grants.folders.iter().map(|it| &**it)))
                .into_iter()
                .map(Into::into),
        );
    }
    (has_fence && !(has_watcher && matches!(access.outside, Outside::Learn))).then_some(open)
}

pub fn run(sandbox: &Sandbox, process: Process, access: &Access, started: impl FnOnce(u32) + Send) -> Result<Finished> {
    let ((ended, running), (hand_over, listener)) = (std::io::pipe()?, mpsc::channel());
    let (open, mut watcher) = (open_folders(sandbox, access), Watcher::new(sandbox, access, process.abandoned.clone()));
    let fenced = move || {
        let (_running, advice) = (running, "cannot enter the sandbox; `--no-sandbox` runs without it");
        open.map_or(Ok(()), |open| restrict(&open)).context(advice)?;
        hand_over.send(sandbox.protection.has_watcher.then(Listener::install).transpose().context(advice)?)?;
        run_process(process, started)
    };
    let (finished, served) = thread::scope(|scope| {
        let fenced = scope.spawn(fenced);
        let served =
            listener.recv().ok().flatten().map_or(Ok(()), |it| it.serve(&ended, |attempt| watcher.allows(attempt)));
        (fenced.join().unwrap_or_else(|panic| resume_unwind(panic)), served)
    });
    let writes = watcher.finish()?;
    served.context("cannot watch a test's writes")?;
    Ok(Finished { writes, ..finished? })
}
