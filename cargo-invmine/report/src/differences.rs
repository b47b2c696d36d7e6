//! What a change does: its differences, and the functions that were and were not compared.

use super::explored::WitnessRecord;
use super::suggestions;
use super::terminal::Terminal;
use super::text::{count, printable};
use super::unjudged;
use annotate_snippets::{Group, Level};
use invmine_model::{ChangedItem, Compared, Likeness, NEW, Placed, Shown, Span, TestText, Uncompared};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

const SHOWN_PLACES: usize = 3;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PlaceRecord {
    pub file: String,
    pub lines: [usize; 2],
}

#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
pub struct DifferenceRecord {
    pub function: String,
    #[serde(flatten)]
    pub witness: WitnessRecord,
    /// A test that holds the old result: as a file for `tests/`, which is empty if none can show it, and as a patch.
    #[serde(default)]
    pub test: String,
    pub patch: Option<String>,
    /// The project's test that makes the call, if it is not generated.
    pub called_by: Option<String>,
    /// The condition of a branch that is deleted, if no call shows the difference.
    pub deleted_branch: Option<String>,
    /// The changed lines that the call runs; or if `is_cause_known`, those that cause it.
    pub places: Vec<PlaceRecord>,
    pub is_cause_known: bool,
    pub likewise: Vec<String>,
    pub pinned_by: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct UnreachedRecord {
    pub function: String,
    #[serde(flatten)]
    pub place: PlaceRecord,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ComparedRecord {
    pub function: String,
    /// Those that gave the same on both revisions.
    pub test_calls: u64,
    pub generated_calls: u64,
    pub differs: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct UncomparedRecord {
    pub function: String,
    pub reason: String,
    #[serde(flatten)]
    pub place: PlaceRecord,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Against {
    pub revision: String,
    pub differences: Vec<DifferenceRecord>,
    /// Those that a test pins.
    pub intended: Vec<DifferenceRecord>,
    #[serde(default)]
    pub compared: Vec<ComparedRecord>,
    #[serde(default)]
    pub uncompared: Vec<UncomparedRecord>,
    /// The changed functions that are for another platform.
    #[serde(default)]
    pub not_built: Vec<String>,
    pub changed_blocks: usize,
    pub unreached: Vec<UnreachedRecord>,
    /// The changed lines of types and imports, which no call can be seen to run.
    pub unwatched: Vec<PlaceRecord>,
    pub scripts: u64,
    /// Whether the time limit ended the comparison.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_stopped: bool,
}

fn place(Span { file, lines, .. }: &Span) -> PlaceRecord {
    PlaceRecord { file: file.clone(), lines: *lines }
}

/// One that adds a file for `tests/`, named for its test.
fn new_file(folder: &str, test: &TestText) -> String {
    let name = format!("{folder}tests/{}.rs", test.name);
    format!("diff --git a/{name} b/{name}\nnew file mode 100644\n{}", suggestions::diff(&name, "", &test.text))
}

fn reason(uncompared: &Uncompared) -> String {
    match uncompared {
        Uncompared::Stopped => "the time limit came first".into(),
        Uncompared::NotRun => "no test and no generated call runs its change; add a test that does".into(),
        Uncompared::OldDoesNotBuild => "the earlier revision does not build".into(),
        Uncompared::NoUsableTest => "no test that runs its change can run on the earlier code too".into(),
        Uncompared::TestNeeds(refusal) => {
            format!("its tests {}; {}", unjudged::action(refusal), unjudged::remedy(refusal))
        }
        Uncompared::RunsInBuild => "only the compiler runs it; add a unit test that calls it".into(),
        Uncompared::NotInstrumented => {
            "it cannot be traced, so no call of it can be seen; `cargo invmine -v` says why".into()
        }
        Uncompared::OtherArguments => "the tests call it with other arguments than before".into(),
        Uncompared::Unseen { function, effect } => {
            let runner = function.as_ref().map_or("calls".into(), |function| format!("`{function}`"));
            format!(
                "{runner} ran the change, but {effect} could not be seen; `Debug` on its types, or a test of a caller, would show that"
            )
        }
        Uncompared::Varies(effect) => format!("calls ran it, but `{effect}` is another in each run"),
        Uncompared::NoVisibleEffect => {
            "generated calls ran its change, but would not notice a bug there; add a test that checks what it does"
                .into()
        }
        Uncompared::UnseenBranch => {
            "it has lost a branch, and no call shows what that did; add a test that takes it".into()
        }
        Uncompared::NeverEnds => {
            "no call of it ends before its test does; add a test that waits for it, or read the change yourself".into()
        }
        Uncompared::LimitNotMet => {
            "it has another number or limit, and no call got to where that matters; add a test there".into()
        }
        Uncompared::Unconfirmed(call) => format!("`{call}` gave another result, but not in a plain build"),
        Uncompared::CannotUndo => {
            "it differs, and the tests do not build without its edit, so they may not show that".into()
        }
        Uncompared::NeedsFeatures(features) => {
            format!("it {}; {}", unjudged::needing(features), unjudged::turning_on(features))
        }
    }
}

impl DifferenceRecord {
    fn new(Placed { difference, places, pinned_by }: &Placed) -> Self {
        let worded =
            |words: [&str; 3]| WitnessRecord { call: words[0].into(), before: words[1].into(), after: words[2].into() };
        let mut record = Self {
            function: difference.function.clone(),
            witness: worded([&difference.function, "(hidden: it may be a secret)", "(hidden)"]),
            test: String::new(),
            patch: None,
            called_by: None,
            deleted_branch: None,
            places: places.iter().map(place).collect(),
            is_cause_known: difference.is_cause_known,
            likewise: difference.likewise.clone(),
            pinned_by: pinned_by.as_ref().map(ToString::to_string),
        };
        match &difference.sign {
            Shown::Generated { witness, test, folder, module, edit } => {
                record.witness = WitnessRecord::new(witness);
                let whole_file = test.as_ref().filter(|_| module.is_none());
                record.test = whole_file.map(|test| test.text.clone()).unwrap_or_default();
                let file = whole_file.into_iter().map(|test| new_file(folder, test));
                let edit = edit.iter().map(|it| {
                    format!("diff --git a/{0} b/{0}\n{1}", it.name, suggestions::diff(&it.name, &it.before, &it.after))
                });
                record.patch = test.as_ref().map(|_| file.chain(edit).collect());
            }
            Shown::InTest { witness, test } => {
                record.witness = witness.as_ref().map_or(record.witness, WitnessRecord::new);
                record.called_by = Some(test.to_string());
            }
            Shown::DeletedBranch(condition) => {
                record.witness = worded([&difference.function, &format!("has a branch for `{condition}`"), "has none"]);
                record.deleted_branch = Some(condition.clone());
            }
            Shown::Needed(test) => record.witness = worded([&format!("test `{test}`"), "fails", "passes"]),
        }
        record
    }

    pub fn title(&self) -> String {
        match self.deleted_branch {
            Some(_) => format!("a branch of `{}` is deleted, and no test shows it", self.function),
            None => format!("`{}` gives another result, and no test shows it", self.function),
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let others = Vec::from_iter(self.likewise.iter().map(|name| format!("`{name}`"))).join(", ");
        let mut notes = match &self.deleted_branch {
            Some(condition) => vec![format!("no test or generated call ever took the branch for `{condition}`")],
            None => self.witness.labelled(["before:", "now:   "]),
        };
        notes.extend(self.called_by.iter().map(|test| format!("test `{test}` makes that call, and passes either way")));
        notes.extend((!others.is_empty()).then(|| format!("likewise: {others}")));
        notes
    }

    pub(super) fn text(&self, terminal: &Terminal) -> String {
        let label = match self.deleted_branch {
            Some(_) => "it was here",
            None if self.is_cause_known => "undoing this gives the old result",
            None => "this change may cause it",
        };
        let snippets = self.places.iter().take(SHOWN_PLACES).filter_map(|it| terminal.lines(&it.file, it.lines, label));
        let holding = Some(&self.test).filter(|test| !test.is_empty()).or(self.patch.as_ref());
        let holding = holding.map(|test| format!("; this one holds the old:\n{}", test.trim_end()));
        let help = format!("if that is meant, pin the new result in a test{}", holding.unwrap_or_default());
        let title = Level::ERROR.primary_title(printable(&self.title()));
        terminal.render(Group::with_title(title).elements(snippets), &self.notes(), Some(&help))
    }
}

impl ComparedRecord {
    pub fn line(&self) -> String {
        let (calls, generated) =
            (count(self.test_calls as usize, "call"), count(self.generated_calls as usize, "generated call"));
        let by = match (self.test_calls, self.generated_calls) {
            (0, 0) => return format!("`{}` differs", self.function),
            (_, 0) => format!("{calls} in tests, and no generated call"),
            (0, _) => format!("{generated}, and no call in a test"),
            _ => format!("{calls} in tests, and {generated}"),
        };
        format!("`{}` {} the same in {by}", self.function, if self.differs { "differs, though it is" } else { "is" })
    }
}

impl UncomparedRecord {
    pub fn title(&self) -> String {
        format!("`{}` is changed, and was not compared", self.function)
    }
}

impl Against {
    pub fn new(revision: &str, found: &Compared) -> Self {
        let (intended, differences) =
            found.differences.iter().map(DifferenceRecord::new).partition(|it| it.pinned_by.is_some());
        let (mut compared, mut uncompared, mut not_built) = (Vec::new(), Vec::new(), Vec::new());
        for (&id, (likeness, tally)) in &found.items {
            let ChangedItem { title, spans, .. } = &found.change.items[id];
            match likeness {
                Likeness::NotBuilt => not_built.push(title.clone()),
                Likeness::Uncompared(why) => {
                    let first = found
                        .change
                        .hunks
                        .iter()
                        .filter(|hunk| hunk.item == id)
                        .find_map(|hunk| hunk.spans[NEW].as_ref());
                    let place = first.or(spans[NEW].as_ref()).map(place).unwrap_or_default();
                    uncompared.push(UncomparedRecord { function: title.clone(), reason: reason(why), place });
                }
                _ => compared.push(ComparedRecord {
                    function: title.clone(),
                    test_calls: tally.test_calls,
                    generated_calls: tally.generated_calls,
                    differs: !matches!(likeness, Likeness::Same),
                }),
            }
        }
        let unreached = found
            .unreached
            .iter()
            .map(|(span, function)| UnreachedRecord { function: function.clone(), place: place(span) });
        let declarations = found
            .change
            .hunks
            .iter()
            .filter(|hunk| hunk.old_text.is_some() && !found.change.items[hunk.item].is_code());
        Self {
            revision: revision.into(),
            differences,
            intended,
            compared,
            uncompared,
            not_built,
            changed_blocks: found.changed_blocks,
            unreached: unreached.collect(),
            unwatched: declarations.filter_map(|hunk| hunk.spans[NEW].as_ref().map(place)).collect(),
            scripts: found.sequences,
            is_stopped: found.is_stopped,
        }
    }
}
