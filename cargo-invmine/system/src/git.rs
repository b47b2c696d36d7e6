//! Starts git.

use std::{path::Path, process::Command};

/// A hook gets these, and they make git take any folder for the top of the hook's repository.
const OF_HOOKS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"];

/// For the repository around a folder.
pub fn git_command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    for name in OF_HOOKS {
        command.env_remove(name);
    }
    command
}
