//! What earlier runs found, for as long as it must still hold.
//!
//! The cache has a folder for each *context*: all that any verdict may depend on. Within one
//! context, only the bodies of functions and tests differ, and each verdict names those that it needs.

use super::{REPORT_FILE, VerdictLog, build_hints::BuildHints};
use crate::model::{Plan, Program, TestName, Verdict, data_hash};
use crate::source::Outline;
use crate::system::{empty_folder, write_atomically};
use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const FORMAT: u32 = 2;
/// So many contexts are kept, for those who switch between branches or features.
const CONTEXTS: usize = 4;
const HINTS: &str = "build.json";
const STEADY_TESTS: &str = "steady.json";
/// It is rewritten whenever its context is opened.
const LAST_USE: &str = "used";

pub struct Cache {
    folder: PathBuf,
    pub outline: Outline,
    /// Changes with any byte of source, and with the choice of mutants.
    exact: String,
}

impl Cache {
    /// `settings` is a hash of what only a whole report depends on. `fresh` discards what the context holds.
    pub fn open(all: &Path, context: &str, settings: &str, outline: Outline, fresh: bool) -> Result<Self> {
        let folder = all.join(data_hash(&(FORMAT, context, &outline.shared)));
        if fresh {
            empty_folder(&folder)?;
        }
        write_atomically(&folder.join(LAST_USE), b"")?;
        let mut folders: Vec<PathBuf> = std::fs::read_dir(all)?.flatten().map(|entry| entry.path()).collect();
        folders.retain(|folder| folder.is_dir());
        folders.sort_by_cached_key(|folder| folder.join(LAST_USE).metadata().and_then(|file| file.modified()).ok());
        folders.iter().rev().skip(CONTEXTS).try_for_each(std::fs::remove_dir_all)?;
        Ok(Self { exact: data_hash(&(&outline.exact, settings)), folder, outline })
    }

    /// A file that is missing or damaged only means more work.
    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.folder.join(name)).ok()?).ok()
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        write_atomically(&self.folder.join(name), &serde_json::to_vec(value)?)
    }

    /// The plan to try first.
    pub fn plan(&self, program: &Program) -> Plan {
        self.read::<BuildHints>(HINTS).unwrap_or_default().plan(program, &self.outline)
    }

    pub fn keep_plan(&self, plan: &Plan, program: &Program) -> Result<()> {
        self.write(HINTS, &BuildHints::of(plan, program, &self.outline))
    }

    /// The report of a run that had the very same inputs.
    pub fn report<Report: DeserializeOwned>(&self) -> Option<Report> {
        self.read::<(String, Report)>(REPORT_FILE).filter(|(exact, _)| *exact == self.exact).map(|(_, report)| report)
    }

    /// The tests that convicted a mutant in a run that finished, and so were tried for flakiness.
    pub fn steady_tests(&self) -> HashSet<TestName> {
        self.read(STEADY_TESTS).unwrap_or_default()
    }

    pub fn keep_finished(&self, report: &impl Serialize, verdicts: &[Verdict]) -> Result<()> {
        self.write(STEADY_TESTS, &HashSet::<_>::from_iter(verdicts.iter().filter_map(Verdict::killer)))?;
        self.write(REPORT_FILE, &(&self.exact, report))
    }

    pub fn verdict_log(&self, program: &Program, doctests: Vec<TestName>) -> Result<VerdictLog> {
        VerdictLog::open(self.folder.join("verdicts.jsonl"), program, &self.outline, doctests)
    }
}
