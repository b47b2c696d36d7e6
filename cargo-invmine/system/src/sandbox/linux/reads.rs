//! Tells which files may hold a secret: all but those that git tracks, that the run made, or that every system has.

use super::super::{Sandbox, is_in};
use super::files::Files;
use super::paths::real_path;
use invmine_model::Secret;
use std::path::Path;

/// What the loader, the C library and libtest read by themselves.
pub const SYSTEM: [&str; 23] = [
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/share",
    "/nix/store",
    "/proc",
    "/sys",
    "/etc/ld.so.cache",
    "/etc/ld.so.preload",
    "/etc/localtime",
    "/etc/timezone",
    "/etc/terminfo",
    "/etc/os-release",
    "/etc/hosts",
    "/etc/host.conf",
    "/etc/gai.conf",
    "/etc/resolv.conf",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/etc/group",
    "/etc/ssl/certs",
];

pub fn secret_in(named: &Path, sandbox: &Sandbox, files: &Files) -> Option<Secret> {
    let path = real_path(named).filter(|path| path.is_file() && !files.is_made(path) && !sandbox.is_tracked(path))?;
    let is_users = files.is_in_copy(&path) || sandbox.checkout.as_ref().is_some_and(|top| path.starts_with(top));
    if path.starts_with("/proc") && path.ends_with("environ") {
        return Some(Secret::AllVariables);
    }
    let is_system = !is_users && (is_in(&path, &SYSTEM) || is_in(named, &SYSTEM) || is_published(&path, sandbox));
    (!is_system && !is_library(&path)).then_some(Secret::File(path))
}

fn is_published(path: &Path, sandbox: &Sandbox) -> bool {
    let is_of_registry = sandbox.cargo_home.as_ref().is_some_and(|home| path.starts_with(home.join("registry")));
    is_of_registry || path.iter().any(|name| name == "terminfo" || name == ".terminfo")
}

fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".so") || name.contains(".so.")
}

/// A build reads all kinds of things, and only what is kept from git on purpose counts.
pub fn ignored_file(named: &Path, sandbox: &Sandbox) -> Option<Secret> {
    real_path(named).filter(|path| path.is_file() && sandbox.untracked.is_ignored(path)).map(Secret::File)
}
