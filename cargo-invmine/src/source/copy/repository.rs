//! The git repository around a workspace.

use crate::source::normalize;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Repository {
    /// The workspace itself, if it is in no repository, or in one that ignores it.
    pub top: PathBuf,
    /// What git ignores outside the workspace, such as another language's packages.
    pub ignored: HashSet<PathBuf>,
}

/// Where a `.git` that is a file leads, as in a submodule or a linked working tree.
pub fn git_folder(file: &Path) -> Option<PathBuf> {
    let text = std::fs::read_to_string(file).ok()?;
    Some(normalize(&file.with_file_name(text.strip_prefix("gitdir: ")?.trim_end())))
}

impl Repository {
    pub fn around(root: &Path) -> Self {
        // A repository of a whole home or disk is not the project's.
        let is_own =
            |folder: &&Path| folder.parent().is_some() && std::env::home_dir().is_none_or(|home| home != *folder);
        let mut tops = root.ancestors().take_while(is_own).filter(|folder| folder.join(".git").exists());
        let nearest = tops.next().unwrap_or(root);
        let holds_module =
            |top: &&Path| git_folder(&nearest.join(".git")).is_some_and(|it| it.starts_with(top.join(".git/modules")));
        let top = tops.find(holds_module).unwrap_or(nearest).to_owned();

        let arguments = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listed =
            (top != root).then(|| Command::new("git").args(arguments).current_dir(&top).output().ok()).flatten();
        let listed = String::from_utf8_lossy(&listed.map(|output| output.stdout).unwrap_or_default()).into_owned();
        let ignored = Vec::from_iter(listed.split_terminator('\0').map(|name| normalize(&top.join(name))));
        if ignored.iter().any(|path| root.starts_with(path)) {
            return Self { top: root.into(), ignored: HashSet::new() };
        }
        Self { ignored: ignored.into_iter().filter(|path| !path.starts_with(root)).collect(), top }
    }
}
