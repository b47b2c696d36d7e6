//! The patch that `suggest` showed last. A search may not repeat itself, and `--apply` must write what was read.

use anyhow::Result;
use invmine_model::FileEdit;
use invmine_source::Project;
use invmine_system::write_atomically;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub struct ShownPatch<R> {
    /// A hash of the run that it is for, of what was asked, and of the release.
    pub occasion: String,
    /// A hash of the seed and the budget that were given, if any.
    pub effort: Option<String>,
    pub edits: Vec<FileEdit>,
    pub report: R,
}

fn path(project: &Project) -> PathBuf {
    project.output_folder.join("cache").join("patch.json")
}

impl<R: Serialize + DeserializeOwned> ShownPatch<R> {
    pub fn save(&self, project: &Project) -> Result<()> {
        write_atomically(&path(project), &serde_json::to_vec(self)?)
    }

    /// With no `effort`, that of the patch does not matter.
    pub fn load(project: &Project, occasion: &str, effort: &Option<String>) -> Option<Self> {
        let shown: Self = serde_json::from_slice(&std::fs::read(path(project)).ok()?).ok()?;
        (shown.occasion == occasion && (effort.is_none() || shown.effort == *effort)).then_some(shown)
    }
}
