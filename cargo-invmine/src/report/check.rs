//! What `check` found.

use super::model::Suspect;
use super::progress::count;
use super::terminal::Terminal;
use super::text::printable;
use serde::{Deserialize, Serialize};

const SHOWN_VIOLATIONS: usize = 5;
const SHOWN_SUSPECTS: usize = 3;
const SHOWN_GONE: usize = 10;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    pub invariants: usize,
    pub judged_tests: usize,
    /// New or edited since the lock was written.
    pub unjudged_tests: Vec<String>,
    /// The functions, parameters and fields of the lock that are renamed or removed.
    pub gone: Vec<String>,
    /// The first to happen comes first.
    pub violations: Vec<Violation>,
}

#[derive(Serialize, Deserialize)]
pub struct Violation {
    pub function: String,
    pub file: String,
    pub line: usize,
    pub at: String,
    pub invariant: String,
    pub test: String,
    pub call: String,
    /// Such as "`self.len` is 0".
    pub values: String,
}

impl Violation {
    pub fn title(&self) -> String {
        format!("`{}` breaks `{}`", self.function, self.invariant)
    }

    pub fn notes(&self) -> [String; 2] {
        [format!("test `{}` makes the call `{}`", self.test, self.call), self.values.clone()]
    }
}

impl Check {
    pub fn text(&self, terminal: &Terminal, suspects: &[Suspect], all: bool) -> String {
        let limit = |usual: usize| if all { usize::MAX } else { usual };
        let shown = self.violations.iter().take(limit(SHOWN_VIOLATIONS));
        let mut text: String = shown.map(|it| terminal.error_at(&it.file, it.line, &it.title(), &it.notes())).collect();
        text += &terminal.suspects(suspects, limit(SHOWN_SUSPECTS));
        text.extend(self.gone.iter().take(limit(SHOWN_GONE)).map(|line| format!("not checked: {}\n", printable(line))));
        if self.violations.len() > limit(SHOWN_VIOLATIONS) || self.gone.len() > limit(SHOWN_GONE) {
            text += "`--all` shows the rest.\n";
        }
        let (invariants, tests) = (count(self.invariants, "invariant"), count(self.judged_tests, "unchanged test"));
        text += &match self.violations.len() {
            0 => format!("Behaviour is within the baseline: {invariants} held in {tests}.\n"),
            broken => format!(
                "Behaviour left the baseline: {broken} of {invariants} broke in {tests}.\nIf that is meant, run `cargo invmine accept`.\n"
            ),
        };
        let unjudged = self.unjudged_tests.len();
        text.extend((unjudged > 0).then(|| format!("Not judged: {}.\n", count(unjudged, "new or edited test"))));
        text
    }
}
