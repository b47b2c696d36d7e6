//! What the kernel enforces by itself on the calling thread and all that it starts: Landlock, and fewer capabilities.

use super::super::{Access, Runs, Sandbox};
use super::{files::DEVICES, reads::SYSTEM};
use anyhow::Result;
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Landlock's first version would forbid every move between folders.
const LEAST_VERSION: ABI = ABI::V2;

fn landlock() -> Result<Ruleset> {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    Ok(strict.handle_access(AccessFs::from_write(LEAST_VERSION))?.set_compatibility(CompatLevel::BestEffort))
}

pub fn can_scope_signals() -> bool {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::Signal).is_ok()
}

/// With no `readable`, all is.
fn restrict(rules: Ruleset, writable: &[PathBuf], readable: Option<&[PathBuf]>) -> Result<()> {
    let writing = AccessFs::from_write(ABI::V3);
    let mut rules = rules.handle_access(writing)?;
    if readable.is_some() {
        rules = rules.handle_access(AccessFs::ReadFile)?;
    }
    let rules = rules.create()?.add_rules(path_beneath_rules(writable, writing))?;
    let rules = rules.add_rules(path_beneath_rules(DEVICES, writing))?;
    rules.add_rules(path_beneath_rules(readable.unwrap_or_default(), AccessFs::ReadFile))?.restrict_self()?;
    Ok(())
}

/// Root keeps its rights over files, users and its own processes, and loses those over the machine.
fn drop_capabilities(access: &Access) -> Result<()> {
    const KEPT: CapabilitySet = CapabilitySet::CHOWN
        .union(CapabilitySet::DAC_OVERRIDE)
        .union(CapabilitySet::DAC_READ_SEARCH)
        .union(CapabilitySet::FOWNER)
        .union(CapabilitySet::FSETID)
        .union(CapabilitySet::KILL)
        .union(CapabilitySet::SETUID)
        .union(CapabilitySet::SETGID)
        .union(CapabilitySet::NET_BIND_SERVICE);
    // Without this, root cannot stay root in a namespace.
    let kept = if access.has_own_network { KEPT | CapabilitySet::SETFCAP } else { KEPT };
    Ok(keep_capabilities(kept)?)
}

/// It allocates nothing.
pub fn keep_capabilities(kept: CapabilitySet) -> std::io::Result<()> {
    let mut sets = capabilities(None)?;
    if !kept.contains(sets.permitted) {
        sets.effective &= kept;
        sets.permitted &= kept;
        sets.inheritable &= kept;
        set_capabilities(None, sets)?;
    }
    Ok(())
}

/// A second line of defence, if the kernel has Landlock.
pub fn behind_supervisor(sandbox: &Sandbox, access: &Access) -> Result<()> {
    let Some(allowed_writes) = access.outside.allowed_writes() else { return Ok(()) };
    drop_capabilities(access)?;
    let Ok(rules) = landlock() else { return Ok(()) };
    let mut writable = sandbox.own_folders(access);
    // A test may replace a file that it is allowed to write.
    writable.extend(sandbox.allowed.iter().filter(|path| !path.is_dir()).map(|file| file.with_file_name("")));
    writable.extend(allowed_writes.folders.iter().chain(&sandbox.cargo_home).cloned());
    writable.push("/proc".into());
    restrict(rules.scope(Scope::Signal)?, &writable, None)
}

/// With no supervisor.
pub fn alone(sandbox: &Sandbox, access: &Access, command: &Command) -> Result<()> {
    let mut writable = sandbox.own_folders(access);
    if access.outside.allowed_writes().is_none() {
        writable.extend(sandbox.checkout.iter().flat_map(|checkout| all_but(checkout)));
        writable.extend(sandbox.cargo_home.clone());
        return restrict(landlock()?, &writable, None);
    }
    drop_capabilities(access)?;
    writable.extend(sandbox.cargo_bookkeeping());
    let readable = (access.runs == Runs::GeneratedCalls).then(|| {
        let system = SYSTEM.iter().chain(&DEVICES).map(PathBuf::from);
        Vec::from_iter(system.chain(sandbox.generated_inputs(command)))
    });
    restrict(landlock()?.scope(Scope::Signal)?, &writable, readable.as_deref())
}

/// Landlock can only allow, so this lists whatever lies beside the way to a folder.
fn all_but(folder: &Path) -> Vec<PathBuf> {
    let beside = folder.ancestors().skip(1).flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    beside.filter(|path| !folder.starts_with(path) && !path.is_symlink()).collect()
}
