//! What users read. [`model`] is the JSON document, and everything else is printed from it.

pub mod assemble;
pub mod check;
pub mod daikon;
pub mod findings;
pub mod github;
pub mod html;
pub mod invariants;
pub mod model;
pub mod progress;
pub mod protocols;
pub mod rules;
pub mod study;
pub mod terminal;
pub mod text;
pub mod timings;

use crate::mutate::Program;
use crate::project::Project;
use crate::store;
use anyhow::Result;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

/// Prints to stdout. A reader that has gone, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes the report as JSON and as a page, and gives the path of the page.
pub fn save(report: &model::Report, project: &Project, program: &Program) -> Result<PathBuf> {
    let page = project.output_folder().join("report.html");
    store::write_atomically(&project.output_folder().join(model::FILE_NAME), report.to_json()?.as_bytes())?;
    store::write_atomically(&page, html::render(report, program)?.as_bytes()).map(|()| page)
}
