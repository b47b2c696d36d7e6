//! Says which folders the sandbox around a working copy leaves open.

use super::runtime::RUNTIME_FOLDER;
use invmine_source::{Project, WorkingCopy};
use invmine_store::SLOTS_FOLDER;
use invmine_system::{Protection, Sandbox};
use std::path::{Path, PathBuf};

pub(super) const DOCTESTS_FOLDER: &str = "doctests";

/// What the system offers, less what the user turns off.
pub struct SandboxSettings {
    pub protection: Protection,
    pub allows_network: bool,
    /// Real paths, with no link in them.
    pub allowed: Vec<PathBuf>,
}

/// With no link in it, though its end may not exist yet.
fn real(path: &Path) -> PathBuf {
    let resolved = |start: &Path| {
        Some(dunce::canonicalize(start).ok()?.components().chain(path.strip_prefix(start).ok()?.components()).collect())
    };
    path.ancestors().find_map(resolved).unwrap_or(path.into())
}

impl SandboxSettings {
    pub fn around(&self, project: &Project, copy: &WorkingCopy) -> Sandbox {
        let own = |name: &str| real(&project.output_folder.join(name));
        Sandbox {
            protection: self.protection,
            allows_network: self.allows_network,
            slots: Some(own(SLOTS_FOLDER)),
            allowed: self.allowed.clone(),
            copy: copy.folders().iter().map(|folder| real(folder)).collect(),
            build: vec![real(&copy.build_folder), own(DOCTESTS_FOLDER), own(RUNTIME_FOLDER)],
            checkout: Some(real(copy.checkout())),
            cargo_home: project.cargo_home().map(|folder| real(&folder)),
            untracked: copy.untracked.clone(),
        }
    }
}
