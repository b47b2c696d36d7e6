//! How a test came to fail: its assertion, its last call, and where the wrong value began.

use super::{terminal::Terminal, text::printable};
use annotate_snippets::{Group, Level, Origin};
use invmine_engine::locate::Story;
use invmine_model::{Program, VALUE_WIDTH, call_text, excerpt, shorten};
use invmine_runtime::trace::{Exit, Invocation};
use invmine_source::{Project, read_source};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// An assertion is quoted up to its end, or for so many lines.
const QUOTED_LINES: usize = 6;
const MESSAGE_LINES: usize = 4;

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FailureRecord {
    pub test: String,
    /// As in its suspects.
    pub cause: usize,
    pub file: Option<String>,
    pub line: Option<usize>,
    /// The assertion, or whatever else panicked.
    pub code: Option<String>,
    pub message: Vec<String>,
    /// The test's last call that has to do with the failure.
    pub call: Option<String>,
    /// A literal of the test, and a shorter one with which it fails alike.
    pub smaller_input: Option<[String; 2]>,
    /// The call that first gave `wrong_value`; or with none, the one that panicked.
    pub origin: Option<String>,
    pub wrong_value: Option<String>,
}

fn call(call: &Invocation) -> String {
    let has_result = call.function.outputs.first().is_some_and(|it| it.name == "result");
    match (&call.exit, call_text(&call.function.name, &call.inputs)) {
        (Exit::Returned(values), text) if has_result => {
            format!("{text} -> {}", shorten(&values[0].to_string(), VALUE_WIDTH))
        }
        (_, text) => text,
    }
}

/// The statement that starts on a line of one of the project's files.
fn statement(project: &Project, (file, line): &(String, usize)) -> Option<String> {
    let path = Some(project.root.join(file)).filter(|path| path.starts_with(&project.root))?;
    let source = read_source(file.clone(), &path).ok()?;
    let lines = Vec::from_iter(source.text.lines().skip(line.checked_sub(1)?).take(QUOTED_LINES));
    let is_whole = |count: &usize| lines[..*count].join("\n").parse::<proc_macro2::TokenStream>().is_ok();
    let count = (1..=lines.len()).find(is_whole).unwrap_or(lines.len().min(1));
    Some(Vec::from_iter(lines[..count].iter().map(|line| line.trim())).join(" ")).filter(|code| !code.is_empty())
}

impl FailureRecord {
    /// `program` is the one that holds the story's mutant.
    pub fn new(project: &Project, program: &Program, story: Story) -> Self {
        let Story { printed, test, cause, smaller, .. } = &story;
        let (file, line) = printed.place.clone().unzip();
        Self {
            test: test.to_string(),
            cause: *cause,
            file,
            line,
            code: printed.place.as_ref().and_then(|place| statement(project, place)),
            message: printed.message.clone(),
            call: story.call.as_ref().map(call),
            smaller_input: smaller.as_ref().map(|it| [program.original_text(it).into(), it.to.clone()]),
            origin: story.origin.as_ref().map(|(it, _)| call(it)),
            wrong_value: story.origin.and_then(|(_, part)| part),
        }
    }
}

impl Terminal<'_> {
    pub(super) fn failure(&self, failure: &FailureRecord) -> String {
        let FailureRecord { test, file, line, code, message, call, smaller_input, origin, wrong_value, .. } = failure;
        let mut notes = Vec::from_iter(code.iter().map(|code| format!("`{}`", shorten(code, 2 * VALUE_WIDTH))));
        let message = message.iter().take(MESSAGE_LINES).map(|line| shorten(line, 2 * VALUE_WIDTH));
        notes.push(Vec::from_iter(message).join("\n"));
        notes.extend(call.iter().map(|call| format!("the test calls `{call}`")));
        notes.extend(
            smaller_input
                .iter()
                .map(|[old, new]| format!("it fails alike with `{}` for `{}`", excerpt(new), excerpt(old))),
        );
        notes.extend(origin.iter().filter(|&it| Some(it) != call.as_ref()).map(|origin| match wrong_value {
            Some(value) => format!("`{}` first comes from `{origin}`", excerpt(value)),
            None => format!("the panic is in `{origin}`"),
        }));
        let title = Level::ERROR.with_name(Some("failure")).primary_title(format!("test `{}`", printable(test)));
        let place = file.as_ref().zip(*line).map(|(file, line)| Origin::path(printable(file)).line(line));
        self.render(Group::with_title(title).elements(place), &notes, None)
    }
}
