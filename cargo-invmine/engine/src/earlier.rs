//! A copy of the checkout that can be made any other revision. It has an output folder of its own, so that its builds stay.

use crate::request::Request;
use anyhow::Result;
use invmine_model::Program;
use invmine_source::{BUILD_FOLDER, LargeData, OperatorChoice, Project, WorkingCopy, change::Files, scan};
use invmine_system::{lock_file, locked};
use std::{collections::BTreeSet, path::PathBuf, sync::Mutex};

const FOLDER: &str = "earlier";

/// Its fields are dropped in this order.
pub struct Earlier<'a> {
    checkout: &'a Project,
    pub copy: WorkingCopy,
    /// The files in which the copy has differed from the checkout.
    written: Mutex<BTreeSet<PathBuf>>,
    _lock: std::fs::File,
}

/// A revision. Its project can be built only while the copy [is that revision](Earlier::switch_to).
pub struct Tree {
    pub files: Files,
    pub project: Project,
    pub program: Program,
}

impl<'a> Earlier<'a> {
    pub fn open(request: Request<'a>) -> Result<Self> {
        let checkout = request.project;
        let large_data = LargeData::for_plain_builds(request.protection()?, checkout);
        let _lock = lock_file(&checkout.output_folder.join("earlier.lock"), || ())?;
        let copy = WorkingCopy::create(checkout, FOLDER, "earlier-build", large_data)?;
        Ok(Self { checkout, copy, written: Mutex::default(), _lock })
    }

    pub fn switch_to(&self, files: &Files) -> Result<()> {
        let mut written = locked(&self.written);
        written.extend(files.keys().cloned());
        let text = |path: &PathBuf| files.get(path).cloned().unwrap_or_else(|| std::fs::read(path).ok());
        written.iter().try_for_each(|path| self.copy.write(path, text(path)))
    }

    /// Switches to a revision, and reads it. One from before the project began has no package.
    pub fn read(&self, files: Files, operators: &OperatorChoice) -> Result<Tree> {
        self.switch_to(&files)?;
        let project = match files.get(&self.checkout.manifest) {
            Some(None) => Project { packages: Vec::new(), ..self.checkout.clone() },
            _ => self.checkout.in_copy(&self.copy)?,
        };
        let output = &self.checkout.output_folder;
        let project =
            Project { output_folder: output.join(FOLDER), reused_build: output.join(BUILD_FOLDER), ..project };
        Ok(Tree { files, program: scan(&project, operators), project })
    }
}
