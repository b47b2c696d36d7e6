//! What earlier runs found, for as long as it must still hold.
//!
//! The cache has a folder for each *context*: one choice of packages and features.

use super::{REPORT_FILE, VerdictLog};
use anyhow::Result;
use invmine_model::{Facts, Program, TestName, Variables, Verdict, data_hash, was_read};
use invmine_runtime::switch::slot::PROOF;
use invmine_source::Outline;
use invmine_system::{TEMP_VARIABLES, empty_folder, remove, write_atomically};
use serde::{Serialize, de::DeserializeOwned};
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const FORMAT: &str = "5-";
/// So many contexts are kept, for those who switch between packages or features.
const CONTEXTS: usize = 4;
const STEADY_TESTS: &str = "steady.json";
const SERIES: &str = "series.json";
/// It is rewritten whenever its context is opened.
const LAST_USE: &str = "used";

pub struct Cache {
    folder: PathBuf,
    pub outline: Arc<Outline>,
    facts: Facts,
    /// Changes with any byte of source, and with the choice of mutants.
    exact: String,
}

/// A hash of the present values of the variables that were read. Where that is not seen, of all.
pub fn environment_hash(read: &Variables) -> String {
    let is_read = |name: &OsString| !was_read(read, PROOF.as_bytes()) || was_read(read, name.as_encoded_bytes());
    let variables =
        std::env::vars_os().filter(|(name, _)| is_read(name) && TEMP_VARIABLES.iter().all(|own| name != own));
    data_hash(&BTreeSet::from_iter(variables))
}

impl Cache {
    /// `settings` is a hash of what only a whole report depends on. `fresh` discards what the context holds.
    pub fn open(
        all: &Path,
        context: &str,
        settings: &str,
        outline: Arc<Outline>,
        facts: Facts,
        fresh: bool,
    ) -> Result<Self> {
        let folder = all.join(format!("{FORMAT}{}", data_hash(&context)));
        if fresh {
            empty_folder(&folder)?;
        }
        write_atomically(&folder.join(LAST_USE), b"")?;
        let mut folders: Vec<PathBuf> = std::fs::read_dir(all)?.flatten().map(|entry| entry.path()).collect();
        folders.retain(|folder| folder.is_dir());
        // One of another format would never be read, and CI would go on uploading whatever it holds.
        let is_readable =
            |folder: &PathBuf| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(FORMAT));
        let (mut folders, unreadable): (Vec<_>, Vec<_>) = folders.into_iter().partition(is_readable);
        folders.sort_by_cached_key(|folder| folder.join(LAST_USE).metadata().and_then(|file| file.modified()).ok());
        folders.iter().rev().skip(CONTEXTS).chain(&unreadable).try_for_each(std::fs::remove_dir_all)?;
        Ok(Self { exact: data_hash(&(&outline.exact, settings, Vec::from_iter(&facts))), folder, outline, facts })
    }

    /// A file that is missing or damaged only means more work.
    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.folder.join(name)).ok()?).ok()
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        write_atomically(&self.folder.join(name), &serde_json::to_vec(value)?)
    }

    /// The report of a run that had the very same inputs.
    pub fn report<Report: DeserializeOwned>(&self) -> Option<Report> {
        let (inputs, variables, report): (String, Variables, Report) = self.read(REPORT_FILE)?;
        (inputs == self.inputs(&variables)).then_some(report)
    }

    fn inputs(&self, variables: &Variables) -> String {
        data_hash(&(&self.exact, environment_hash(variables)))
    }

    /// Runs on one tree form a series until one of them ends it. This names the present one, which it may begin.
    pub fn series(&self, tree: &str) -> Result<u64> {
        let tree = data_hash(&(tree, &self.outline.exact, Vec::from_iter(&self.facts)));
        let earlier = self.read::<(String, u64)>(SERIES).filter(|(earlier, _)| *earlier == tree);
        let series = earlier.unwrap_or_else(|| (tree, fastrand::u64(..)));
        self.write(SERIES, &series).map(|()| series.1)
    }

    pub fn end_series(&self) -> Result<()> {
        Ok(remove(&self.folder.join(SERIES))?)
    }

    /// The tests that killed a mutant in a run that finished, and so were tried for flakiness.
    pub fn steady_tests(&self) -> HashSet<TestName> {
        self.read(STEADY_TESTS).unwrap_or_default()
    }

    /// `variables` are all that the tests read; `None` if they may depend on more than that.
    pub fn keep_finished(
        &self,
        report: &impl Serialize,
        verdicts: &[Verdict],
        variables: Option<Variables>,
    ) -> Result<()> {
        self.write(STEADY_TESTS, &HashSet::<_>::from_iter(verdicts.iter().filter_map(Verdict::killer)))?;
        self.write(REPORT_FILE, &variables.map(|variables| (self.inputs(&variables), variables, report)))
    }

    pub fn verdict_log(&self, program: &Program, doctests: Vec<TestName>) -> Result<VerdictLog> {
        VerdictLog::open(self.folder.join("verdicts.jsonl"), program, &self.outline, &self.facts, doctests)
    }
}
