//! Where a command's output goes: its result to stdout, and all else to stderr.

use super::{Format, groups::PageOptions};
use anyhow::Result;
use invmine_engine::suggest::Patch;
use invmine_model::{Program, Status};
use invmine_report::{
    document::Report, files, github, markdown, messages, notices::Notice, progress::Progress, review, sarif, stryker,
    text::print,
};
use invmine_source::Project;
use std::path::PathBuf;

pub struct Console {
    pub format: Format,
    /// In place of any format.
    pub prints_messages: bool,
    pub progress: Progress,
    /// As the command line gives it.
    pub manifest_path: Option<PathBuf>,
}

impl Console {
    /// Prints a report and its warnings. `text` gives it in any format that only some commands have.
    pub fn publish(&self, report: &Report, text: impl FnOnce() -> String) -> Result<Status> {
        self.publish_with(report, &Patch::default(), text)
    }

    /// Likewise, with tests for an editor to offer.
    pub fn publish_with(&self, report: &Report, patch: &Patch, text: impl FnOnce() -> String) -> Result<Status> {
        for warning in &report.warnings {
            self.progress.warn(warning);
        }
        if let Some(hidden) = &report.hidden {
            self.progress.notice(Notice::Hides(hidden));
        }
        print(&match self.format {
            _ if self.prints_messages => {
                messages::render(report, &Project::whole_workspace(self.manifest_path.clone())?, patch)
            }
            Format::Json => report.to_json()?,
            Format::Markdown => markdown::render(report, review::SHOWN),
            Format::Sarif => sarif::render(report, Project::whole_workspace(self.manifest_path.clone()).ok().as_ref()),
            _ => text(),
        })?;
        Ok(Status::Done)
    }

    /// As [`publish`](Self::publish), for the report of a run.
    pub fn publish_run(&self, report: &Report, program: &Program, text: impl FnOnce() -> String) -> Result<Status> {
        let stryker = (self.format == Format::Stryker).then(|| stryker::render(report, program)).transpose()?;
        self.publish(report, || stryker.unwrap_or_else(text))
    }

    pub fn annotate(&self, report: &Report, project: &Project) -> Result<()> {
        github::publish(report, project, self.format == Format::Text && !self.prints_messages)
    }

    pub fn open_if_asked(&self, page: &PageOptions, project: &Project) {
        if page.open {
            files::open(project, &self.progress);
        }
    }
}
