//! The reports that a command leaves in the output folder.

use super::model::{self, Report};
use super::{assemble, html, progress};
use crate::mutate::{self, Program, filter::Filter};
use crate::project::Project;
use crate::store;
use anyhow::Result;

/// Writes the report as JSON and as a page. Gives the page's path, as users see it.
pub fn save(report: &Report, project: &Project, program: &Program) -> Result<String> {
    store::write_atomically(&project.output_folder().join(model::FILE_NAME), report.to_json()?.as_bytes())?;
    save_page(report, project, program)
}

fn save_page(report: &Report, project: &Project, program: &Program) -> Result<String> {
    let folder = project.root.file_name().unwrap_or_default().to_string_lossy();
    let name = if let [only] = &project.packages[..] { only.name.as_str() } else { &folder };
    let page = project.output_folder().join(html::FILE_NAME);
    store::write_atomically(&page, html::render(name, report, program)?.as_bytes())?;
    Ok(project.relative(&page))
}

/// Adds a command's result to the reports of the last run. If the source has changed since, the
/// result gets the page to itself, and the JSON stays as it is.
pub fn amend(project: &Project, add: impl FnOnce(&mut Report)) -> Result<()> {
    let program = mutate::scan(project, &Filter::no_mutants());
    let last = Report::load(&project.output_folder()).ok().flatten();
    let last = last.filter(|last| last.settings.is_some() && assemble::changed_files(last, &program).is_empty());
    let write = if last.is_some() { save } else { save_page };
    let mut report = Report { format: model::FORMAT, ..last.unwrap_or_default() };
    add(&mut report);
    write(&report, project, &program).map(drop)
}

/// A machine with no browser is no reason to fail a run.
pub fn open(project: &Project) {
    let page = project.output_folder().join(html::FILE_NAME);
    progress::status("Opening", &project.relative(&page));
    let opened = match std::env::var("BROWSER") {
        Ok(browser) => open::with_detached(&page, browser),
        Err(_) => open::that_detached(&page),
    };
    if let Err(error) = opened {
        progress::warn(&format!("cannot open {}: {error}; set BROWSER, or open it yourself", page.display()));
    }
}
