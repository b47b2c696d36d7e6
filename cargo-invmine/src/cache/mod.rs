//! What earlier runs found, for as long as it must still hold.
//!
//! The cache has a folder for each *context*: all that any verdict may depend on. Within one
//! context, only the bodies of functions and tests differ, and each verdict names those that it needs.

mod lessons;
mod outline;
mod surroundings;
mod verdicts;

pub use verdicts::Verdicts;

use crate::build::Builder;
use crate::execute::learn::Learned;
use crate::execute::session::{Session, Workspace};
use crate::mutate::Program;
use crate::project::Project;
use crate::report::model::{Report, Settings};
use crate::store;
use anyhow::Result;
use lessons::Lessons;
use outline::Outline;
use serde::{Serialize, de::DeserializeOwned};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
/// So many contexts are kept, for those who switch between branches or features.
const CONTEXTS: usize = 4;
const LESSONS: &str = "build.json";
const REPORT: &str = "report.json";

pub struct Cache {
    folder: PathBuf,
    outline: Outline,
    /// Changes with any byte of source, and with the choice of mutants.
    exact: String,
}

fn hash(value: &impl Serialize) -> String {
    blake3::hash(&serde_json::to_vec(value).unwrap_or_default()).to_hex()[..16].to_owned()
}

/// A file that is missing or damaged only means more work.
fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

impl Cache {
    pub fn open(
        project: &Project,
        program: &Program,
        workspace: &Workspace,
        builder: &mut Builder,
        settings: &Settings,
        fresh: bool,
    ) -> Result<Self> {
        let outline = Outline::read(project, program, &workspace.mirror.files());
        let surroundings = surroundings::describe(project, workspace, &builder.plain, &outline.literals)?;
        let context = hash(&(FORMAT, surroundings, &outline.shared, settings.doctests));
        let all = project.output_folder().join("cache");
        let folder = all.join(context);
        if fresh {
            store::empty_folder(&folder)?;
        }
        store::write_atomically(&folder.join("used"), b"")?;
        prune(&all)?;
        read::<Lessons>(&folder.join(LESSONS)).unwrap_or_default().teach(builder, program, &outline);
        let mutants: Vec<&str> = program.mutants.iter().map(|mutant| &*mutant.id).collect();
        Ok(Self { exact: hash(&(&outline.exact, settings, mutants)), folder, outline })
    }

    /// The report of a run that had the very same inputs.
    pub fn report(&self) -> Option<Report> {
        let (exact, report): (String, Report) = read(&self.folder.join(REPORT))?;
        (exact == self.exact).then_some(report)
    }

    pub fn keep(&self, report: &Report) -> Result<()> {
        store::write_atomically(&self.folder.join(REPORT), &serde_json::to_vec(&(&self.exact, report))?)
    }

    pub fn verdicts(&self, session: &Session, learned: &Learned) -> Result<Verdicts> {
        let lessons = Lessons::of(&session.builder, session.program, &self.outline);
        store::write_atomically(&self.folder.join(LESSONS), &serde_json::to_vec(&lessons)?)?;
        let mut verdicts = Verdicts::open(self.folder.join("verdicts.jsonl"), &self.outline, session, learned)?;
        let (_, last): (String, Report) = read(&self.folder.join(REPORT)).unwrap_or_default();
        let caught = last.mutants().iter().filter(|mutant| mutant.is_caught());
        verdicts.steady = caught.filter_map(|mutant| mutant.verdict.as_ref()?.test.clone()).collect();
        Ok(verdicts)
    }
}

fn prune(all: &Path) -> Result<()> {
    let mut folders: Vec<PathBuf> = std::fs::read_dir(all)?.flatten().map(|entry| entry.path()).collect();
    folders.retain(|folder| folder.is_dir());
    folders.sort_by_cached_key(|folder| folder.join("used").metadata().and_then(|file| file.modified()).ok());
    Ok(folders.iter().rev().skip(CONTEXTS).try_for_each(std::fs::remove_dir_all)?)
}
