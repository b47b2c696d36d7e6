//! The bugs that generated calls show in the code as it stands.

use super::terminal::{Terminal, table};
use super::text::{count, printable};
use super::{document::Report, explored, laws};
use annotate_snippets::{Group, Level};
use invmine_calls::model::{Bug, Code, Explored, Fault};
use invmine_model::shorten;
use invmine_model::{Gave, Program, data_hash};
use invmine_store::lock::{self, Dismissals};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// Without `--all`.
const SHOWN: usize = 5;
const ID_DIGITS: usize = 16;
const SHORT_ID_DIGITS: usize = 8;
const VALUE_WIDTH: usize = 200;

#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
pub struct BugRecord {
    pub id: String,
    pub title: String,
    pub function: String,
    pub package: String,
    /// Where it panics, or else where the function is declared.
    pub file: String,
    pub line: usize,
    /// The statements of `test`.
    pub call: String,
    /// Of a panic.
    pub message: Option<String>,
    /// Two values that should have been equal.
    pub sides: Option<[String; 2]>,
    pub test: String,
}

impl BugRecord {
    fn new(bug: &Bug, program: &Program) -> Self {
        let function = bug.function.replace("::display", "::fmt");
        let (file, line) = bug.place.clone().unwrap_or(bug.declaration.clone());
        let (title, message) = match &bug.fault {
            Fault::Fails(Gave::Panic(message)) => (format!("`{function}` panics"), Some(message.clone())),
            Fault::Fails(gave) => (format!("`{function}` {}", explored::words(gave)), None),
            Fault::Breaks(law, _) => (laws::denied(law), None),
        };
        // The search may come to one panic by several ways, and lines move.
        let source = program.source_named(&file).filter(|_| bug.place.is_some());
        let cause = source.map_or(&*title, |source| source.text[source.lines(line, line)].trim());
        Self {
            id: data_hash(&(&file, cause, bug.field()))[..ID_DIGITS].into(),
            package: bug.package.clone(),
            call: bug.call.clone(),
            message: message.filter(|text| !text.is_empty()),
            sides: bug.sides.clone().map(|sides| sides.map(|side| Code::shown(&side).readable())),
            test: bug.test.clone(),
            title,
            function,
            file,
            line,
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.message.iter().map(|message| shorten(message, VALUE_WIDTH)));
        if let Some([left, right]) = &self.sides {
            let [left, right] = super::text::contrasted([left, right], VALUE_WIDTH);
            notes.push(format!(" left: {left}\nright: {right}"));
        }
        notes
    }

    pub(super) fn text(&self, terminal: &Terminal) -> String {
        let id = &self.id[..SHORT_ID_DIGITS.min(self.id.len())];
        let title = Level::ERROR.with_name(Some("bug")).primary_title(printable(&self.title)).id(id);
        let snippet = terminal.lines(&self.file, [self.line; 2], "");
        let mut notes = self.notes();
        notes.push(format!("this test fails:\n{}", self.test.trim_end()));
        let help = format!("if that is meant, run `cargo invmine accept {id} --reason TEXT`");
        terminal.render(Group::with_title(title).elements(snippet), &notes, Some(&help))
    }
}

/// Those that the lock dismisses are set apart.
pub fn add(report: &mut Report, bugs: &[Bug], program: &Program, dismissals: &Dismissals) {
    let records = bugs.iter().map(|bug| BugRecord::new(bug, program));
    let (dismissed, open): (Vec<_>, _) = records.partition(|record| dismissals.contains_key(&record.id));
    report.bugs = Some(open);
    report.dismissed_bugs = Some(dismissed).filter(|all| !all.is_empty());
}

/// How many there are, if any were looked for.
pub(super) fn tally(report: &Report) -> String {
    let found = match report.bugs.as_deref() {
        None => return String::new(),
        Some([]) => "none found".into(),
        Some(bugs) => format!("{} found", bugs.len()),
    };
    match &report.dismissed_bugs {
        Some(dismissed) => format!("{found}, beside {} that {} dismisses", dismissed.len(), lock::FILE_NAME),
        None => found,
    }
}

pub fn text(terminal: &Terminal, report: &Report, explored: &Explored, all: bool) -> String {
    let bugs = report.bugs.as_deref().unwrap_or_default();
    let shown = if all { bugs } else { &bugs[..SHOWN.min(bugs.len())] };
    let mut text = String::from_iter(shown.iter().map(|bug| bug.text(terminal)));
    text += &table(&[
        ("Called", count(explored.called.len(), "function")),
        ("Cannot call", printable(&explored::uncalled(report).join("\n"))),
        ("Bugs", tally(report)),
    ]);
    if shown.len() < bugs.len() {
        text += &format!("\nShown: the likeliest {SHOWN}. `--all` prints the rest.\n");
    }
    text
}

pub fn dismissed(bugs: usize) -> String {
    format!("Wrote {}: {} dismissed.\n", lock::FILE_NAME, count(bugs, "report"))
}
