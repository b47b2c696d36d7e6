//! The git repository around a workspace.

use crate::normalize;
use invmine_system::{Untracked, git_command, is_code};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

pub struct Repository {
    /// The workspace itself, if it is in no repository, or in one that ignores it.
    pub top: PathBuf,
    /// What git ignores, such as another language's packages. A folder stands for all in it.
    pub ignored: HashSet<PathBuf>,
}

/// Where a `.git` that is a file leads, as in a submodule or a linked working tree.
pub fn git_folder(file: &Path) -> Option<PathBuf> {
    let text = std::fs::read_to_string(file).ok()?;
    Some(normalize(&file.with_file_name(text.strip_prefix("gitdir: ")?.trim_end())))
}

/// The files that `git ls-files` names. There are none outside a repository.
fn listed(top: &Path, flags: &[&str]) -> Vec<PathBuf> {
    let output = git_command(top).args(["ls-files", "-z"]).args(flags).output();
    let names = String::from_utf8_lossy(&output.map(|output| output.stdout).unwrap_or_default()).into_owned();
    names.split_terminator('\0').map(|name| normalize(&top.join(name))).collect()
}

const IGNORED: [&str; 4] = ["--others", "--ignored", "--exclude-standard", "--directory"];

impl Repository {
    /// `copies` has each file's path in the copy, by its original.
    pub fn untracked(&self, copies: &BTreeMap<&Path, &Path>) -> Untracked {
        let tracked = HashSet::<_>::from_iter(listed(&self.top, &["--recurse-submodules"]));
        let others = Vec::from_iter(copies.iter().filter(|(path, _)| !is_code(path) && !tracked.contains(**path)));
        let mut untracked = Untracked::default();
        for (original, &copy) in others {
            let is_dotenv = original.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
            let is_for_cargo = original.with_file_name("").ends_with(".cargo") || original.ends_with(".gitignore");
            if is_dotenv || (!is_for_cargo && original.ancestors().any(|path| self.ignored.contains(path))) {
                untracked.ignored.insert(copy.into());
            }
            untracked.all.insert(copy.into());
        }
        untracked
    }

    pub fn around(root: &Path) -> Self {
        // A repository of a whole home or disk is not the project's.
        let is_own =
            |folder: &&Path| folder.parent().is_some() && std::env::home_dir().is_none_or(|home| home != *folder);
        let mut tops = root.ancestors().take_while(is_own).filter(|folder| folder.join(".git").exists());
        let nearest = tops.next().unwrap_or(root);
        let holds_module =
            |top: &&Path| git_folder(&nearest.join(".git")).is_some_and(|it| it.starts_with(top.join(".git/modules")));
        let top = tops.find(holds_module).unwrap_or(nearest).to_owned();

        let ignored = if top.join(".git").exists() { listed(&top, &IGNORED) } else { Vec::new() };
        if ignored.iter().any(|path| root.starts_with(path)) {
            return Self { top: root.into(), ignored: HashSet::new() };
        }
        Self { ignored: ignored.into_iter().collect(), top }
    }
}
