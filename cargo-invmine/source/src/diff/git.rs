//! Asks git which files differ from a commit, and what they held.

use super::Diff;
use crate::{Project, normalize};
use anyhow::{Context, Result, ensure};
use invmine_system::git_command;
use std::path::Path;

/// The modes that git gives a submodule, a symbolic link, and nothing.
const SUBMODULE: &str = "160000";
const LINK: &str = "120000";
const ABSENT: &str = "000000";

fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let output = git_command(folder).args(arguments).output().context("cannot run git")?;
    let reason = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", reason.lines().next().unwrap_or("they share no commit"));
    Ok(output.stdout)
}

fn git_text(folder: &Path, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&git(folder, arguments)?).into_owned())
}

/// The branch that pull requests go into, as far as the repository tells.
pub fn default_branch(project: &Project) -> Result<String> {
    let ask = |arguments: &[&str]| Some(git_text(&project.root, arguments).ok()?.trim().to_owned());
    let configured = ask(&["config", "init.defaultBranch"]);
    let usual = configured.into_iter().chain(["main".into(), "master".into()]);
    let usual = usual.flat_map(|name| [format!("origin/{name}"), name]);
    let mut names = ask(&["symbolic-ref", "--short", "refs/remotes/origin/HEAD"]).into_iter().chain(usual);
    let found = names.find(|name| ask(&["rev-parse", "--verify", "--end-of-options", name]).is_some());
    found.context("cannot tell the default branch; name the revision to compare with, as in `review origin/main`")
}

/// `query` makes git print the commit.
pub fn against(query: &[&str], project: &Project) -> Result<Diff> {
    let top = normalize(&project.root.join(git_text(&project.root, &["rev-parse", "--show-cdup"])?.trim_end()));
    let (base, mut diff) = (git_text(&top, query)?, Diff::default());
    compare(&top, base.trim(), project, &mut diff)?;
    let folders = project.packages.iter().filter_map(|package| package.manifest_path.as_std_path().parent());
    diff.unknown.extend(folders.filter(|folder| !folder.starts_with(&top)).map(Into::into));
    Ok(diff)
}

fn compare(top: &Path, base: &str, project: &Project, diff: &mut Diff) -> Result<()> {
    let options =
        ["diff", "--raw", "-z", "--no-renames", "--no-abbrev", "--no-relative", "--ignore-submodules=none", base];
    let listed = git_text(top, &options)?;
    let mut fields = listed.split_terminator('\0');
    while let Some((facts, name)) = fields.next().zip(fields.next()) {
        let path = top.join(name);
        match Vec::from_iter(facts.trim_start_matches(':').split(' '))[..] {
            [SUBMODULE, SUBMODULE, old, ..] if compare(&path, old, project, diff).is_ok() => {}
            [SUBMODULE | LINK, ..] | [_, SUBMODULE, ..] => diff.unknown.push(path),
            [ABSENT, ..] => drop(diff.before.insert(path, None)),
            // The filters give it the line endings that a checkout would have.
            _ => drop(diff.before.insert(path, Some(git(top, &["cat-file", "--filters", &format!("{base}:{name}")])?))),
        }
    }
    for name in git_text(top, &["ls-files", "--others", "--exclude-standard", "-z"])?.split_terminator('\0') {
        let path = normalize(&top.join(name));
        if [&project.target_folder, &project.output_folder].iter().any(|folder| path.starts_with(folder)) {
            continue;
        } else if !path.is_dir() {
            diff.before.entry(path).or_default();
        } else if project.packages.iter().any(|package| package.manifest_path.starts_with(&path)) {
            // It is a repository of its own.
            diff.unknown.push(path);
        }
    }
    Ok(())
}
