//! Annotations and a job summary, when run in GitHub Actions.

use super::remarks::{self, Remark};
use super::{document::Report, markdown, text::printable};
use anyhow::{Context, Result};
use invmine_source::Project;
use std::{io::Write, path::Path};

/// GitHub shows ten annotations of a level for each step.
const ANNOTATIONS: usize = 10;
/// A job summary may hold 1 MB, and is read at a glance.
const ROWS: usize = 50;

pub fn publish(report: &Report, project: &Project, stdout_is_text: bool) -> Result<()> {
    if std::env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return Ok(());
    }
    // Annotations name files from the top of the repository.
    let repository = std::env::var_os("GITHUB_WORKSPACE").unwrap_or_default();
    let folder =
        project.root.strip_prefix(&repository).ok().filter(|_| !repository.is_empty()).unwrap_or(Path::new(""));
    let (remarks, level) = (remarks::to_act_on(report), if report.check.is_some() { "error" } else { "warning" });
    let mut annotations = String::new();
    for Remark { file, start: (line, _), title, details, .. } in remarks.iter().take(ANNOTATIONS) {
        let (file, title) = (property(&folder.join(file).to_string_lossy().replace('\\', "/")), property(title));
        annotations += &format!("::{level} file={file},line={line},title={title}::{}\n", data(&details.join("\n")));
    }
    // The runner reads both streams, and stdout may hold a document.
    if stdout_is_text {
        super::text::print(&annotations)?
    } else {
        anstream::eprint!("{annotations}")
    }
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY") else { return Ok(()) };
    let file = std::fs::File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(markdown::render(report, ROWS).as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[test]
fn users_text_stays_text() {
    assert_eq!(property("a,b::c\n::error::50%"), "a%2Cb%3A%3Ac%0A%3A%3Aerror%3A%3A50%25");
}
