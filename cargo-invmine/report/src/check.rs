//! What `check` found, and what `accept` wrote.

use super::text::{count, printable};
use super::{differences::Against, suspects::SuspectRecord, terminal::Terminal};
use annotate_snippets::{Group, Level};
use invmine_analysis::kill::Violation;
use invmine_engine::conformance::{Conformance, Gone};
use invmine_model::{Breach, TestName, call_text};
use invmine_store::Lock;
use serde::{Deserialize, Serialize};

/// Together they fill about a screen.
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
    pub violations: Vec<ViolationRecord>,
    #[serde(flatten)]
    pub against: Option<Against>,
}

#[derive(Serialize, Deserialize)]
pub struct ViolationRecord {
    pub function: String,
    pub file: String,
    pub line: usize,
    pub at: String,
    pub invariant: String,
    /// For a rule on call order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub words: Option<String>,
    pub test: String,
    pub call: String,
    /// Such as "`self.len` is 0".
    pub values: String,
}

impl ViolationRecord {
    fn new(breach @ Breach { invariant, violation: Violation { function, inputs, .. }, test }: &Breach) -> Self {
        Self {
            function: function.name.clone(),
            file: function.file.clone(),
            line: function.line as usize,
            at: invariant.point.place().into(),
            invariant: invariant.text(),
            words: invariant.rule().and_then(|rule| rule.words()),
            test: test.to_string(),
            call: call_text(&function.name, inputs),
            values: super::breach::values(breach),
        }
    }

    pub fn title(&self) -> String {
        match &self.words {
            Some(words) => format!("`{}` breaks the rule that {words}", self.function),
            None => format!("`{}` breaks `{}`", self.function, self.invariant),
        }
    }

    pub(super) fn text(&self, terminal: &Terminal) -> String {
        let group = Group::with_title(Level::ERROR.primary_title(printable(&self.title())));
        terminal.render(group.elements(terminal.lines(&self.file, [self.line; 2], "")), &self.notes(), None)
    }

    pub fn notes(&self) -> [String; 2] {
        [format!("test `{}` makes the call `{}`", self.test, self.call), self.values.clone()]
    }
}

fn gone(gone: &Gone) -> String {
    match gone {
        Gone::Function(key) => format!("`{key}` is renamed or removed"),
        Gone::Method { invariant, of } => format!("`{invariant}` names a method of `{of}` that is renamed or removed"),
        Gone::Parameter { invariant, of } => format!("`{invariant}` does not fit the signature of `{of}`"),
        Gone::Field { invariant, of } => {
            format!("`{invariant}` applies to no call of `{of}`; was a field renamed or removed?")
        }
    }
}

impl Check {
    pub fn new(found: &Conformance) -> Self {
        Self {
            invariants: found.invariants,
            judged_tests: found.judged_tests,
            unjudged_tests: found.unjudged_tests.iter().map(TestName::to_string).collect(),
            gone: found.gone.iter().map(gone).collect(),
            violations: found.breaches.iter().map(ViolationRecord::new).collect(),
            against: None,
        }
    }

    pub fn text(&self, terminal: &Terminal, suspects: &[SuspectRecord], all: bool) -> String {
        let (limit, mut text) = (|usual: usize| if all { usize::MAX } else { usual }, String::new());
        text.extend(self.violations.iter().take(limit(SHOWN_VIOLATIONS)).map(|it| it.text(terminal)));
        text += &terminal.suspects(suspects, &[], limit(SHOWN_SUSPECTS));
        text.extend(self.gone.iter().take(limit(SHOWN_GONE)).map(|line| format!("not checked: {}\n", printable(line))));
        if self.violations.len() > limit(SHOWN_VIOLATIONS) || self.gone.len() > limit(SHOWN_GONE) {
            text += "`--all` shows the rest.\n";
        }
        let (invariants, tests) = (count(self.invariants, "invariant"), count(self.judged_tests, "unchanged test"));
        let advice = "If that is meant, run `cargo invmine accept`.";
        text += &match self.violations.len() {
            0 => format!("Behaviour is within the baseline: {invariants} held in {tests}.\n"),
            broken => format!("Behaviour left the baseline: {broken} of {invariants} broke in {tests}.\n{advice}\n"),
        };
        let unjudged = self.unjudged_tests.len();
        text.extend((unjudged > 0).then(|| format!("Not judged: {}.\n", count(unjudged, "new or edited test"))));
        text
    }
}

pub fn accepted(lock: &Lock, old: &invmine_store::lock::Survivors) -> String {
    let of_functions = lock.functions.values().map(|function| function.invariants.len() + function.observed.len());
    let invariants = count(of_functions.chain(lock.types.values().map(|it| it.invariants.len())).sum(), "invariant");
    let (tests, survivors) = (count(lock.tests.len(), "test"), count(lock.survivors.len(), "known survivor"));
    let new = lock.survivors.keys().filter(|key| !old.contains_key(key)).count();
    format!("Wrote {}: {invariants}, {tests}, and {survivors}, {new} of them new.\n", invmine_store::lock::FILE_NAME)
}
