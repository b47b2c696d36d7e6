//! The reports that a command leaves in the output folder.

use super::{document::Report, html, progress::Progress};
use anyhow::Result;
use invmine_model::Program;
use invmine_source::{OperatorChoice, Project, scan};
use invmine_store::REPORT_FILE;
use invmine_system::write_atomically;

/// Writes the report as JSON and as a page. Gives the page's path, as users see it.
pub fn save(report: &Report, project: &Project, program: &Program) -> Result<String> {
    write_atomically(&project.output_folder.join(REPORT_FILE), report.to_json()?.as_bytes())?;
    save_page(report, project, program)
}

fn save_page(report: &Report, project: &Project, program: &Program) -> Result<String> {
    let folder = project.root.file_name().unwrap_or_default().to_string_lossy();
    let name = if let [only] = &project.packages[..] { only.name.as_str() } else { &folder };
    let page = project.output_folder.join(html::FILE_NAME);
    write_atomically(&page, html::render(name, report, program)?.as_bytes())?;
    Ok(project.relative(&page))
}

/// Adds a command's result to the reports of the last run. If the source has changed since, the
/// result gets the page to itself, and the JSON stays as it is.
pub fn amend(project: &Project, add: impl FnOnce(&mut Report)) -> Result<()> {
    let program = scan(project, OperatorChoice::NONE);
    let last = Report::load_or_empty(project);
    let is_current = last.settings.is_some() && last.changed_files(&program).is_empty();
    let write = if is_current { save } else { save_page };
    let mut report = if is_current { last } else { Report::new() };
    add(&mut report);
    write(&report, project, &program).map(drop)
}

/// The bugs of the last command that looked for any. `accept` finds them here, whatever has run since.
const BUGS_FILE: &str = "bugs.json";

pub fn save_bugs(report: &Report, project: &Project) -> Result<()> {
    let bugs = report.bugs.iter().chain(&report.dismissed_bugs).flatten().cloned().collect();
    let own = Report { bugs: Some(bugs), ..Report::new() };
    write_atomically(&project.output_folder.join(BUGS_FILE), own.to_json()?.as_bytes())
}

pub fn load_bugs(project: &Project) -> Result<Vec<super::bugs::BugRecord>> {
    let path = project.output_folder.join(BUGS_FILE);
    Ok(path.exists().then(|| Report::read(&path)).transpose()?.and_then(|report| report.bugs).unwrap_or_default())
}

/// A machine with no browser is no reason to fail a run.
pub fn open(project: &Project, progress: &Progress) {
    let page = project.output_folder.join(html::FILE_NAME);
    progress.status("Opening", &project.relative(&page));
    let opened =
        std::env::var("BROWSER").map_or_else(|_| open::that_detached(&page), |it| open::with_detached(&page, it));
    if let Err(error) = opened {
        progress.warn(&format!("cannot open {}: {error}; set BROWSER, or open it yourself", page.display()));
    }
}
