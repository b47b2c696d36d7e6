//! How the project's tests ran its programs, kept for the commands that generate command lines.

use anyhow::Result;
use invmine_model::ProgramRun;
use invmine_runtime::command::{EXTENSION, LARGEST_INPUT, record};
use invmine_source::Project;
use invmine_system::write_atomically;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// `None` if a word is no text, or the input is too large.
fn parse(mut log: &[u8]) -> Option<ProgramRun> {
    let mut run = ProgramRun::default();
    while let Some(([kind, length @ ..], rest)) = log.split_first_chunk::<5>() {
        let (bytes, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        match *kind {
            record::PROGRAM => run.program = str::from_utf8(bytes).ok()?.into(),
            record::WORD => run.words.push((str::from_utf8(bytes).ok()?.into(), None)),
            record::FILE => run.words.last_mut()?.1 = Some(bytes.into()),
            _ => run.input.extend(bytes),
        }
        log = rest;
    }
    (run.input.len() <= LARGEST_INPUT).then_some(run)
}

/// Reads and removes what a test's programs have noted in a folder of traces.
pub fn take(folder: &Path) -> Result<Vec<ProgramRun>> {
    let mut runs = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == EXTENSION) {
            runs.extend(parse(&std::fs::read(&path)?));
            std::fs::remove_file(path)?;
        }
    }
    Ok(runs)
}

fn path(project: &Project) -> PathBuf {
    project.output_folder.join("corpus").join("programs.json")
}

/// Whether any tests have been traced.
pub fn are_known(project: &Project) -> bool {
    path(project).exists()
}

/// With none, those of an earlier run stay, since this one may have chosen other tests.
pub fn save<'a>(project: &Project, runs: impl Iterator<Item = &'a ProgramRun>) -> Result<()> {
    let runs = BTreeSet::from_iter(runs);
    if runs.is_empty() && are_known(project) {
        Ok(())
    } else {
        write_atomically(&path(project), &serde_json::to_vec(&runs)?)
    }
}

/// They only help a search, so a file that cannot be read counts as none.
pub fn load(project: &Project) -> Vec<ProgramRun> {
    std::fs::read(path(project)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}
