//! What a change does to generated calls.

use super::explored::WitnessRecord;
use super::terminal::Terminal;
use super::text::{count, printable};
use crate::model::{Compared, Difference, Hunk};
use annotate_snippets::{Group, Level};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// Together they fill about a screen.
const SHOWN_PLACES: usize = 3;
const SHOWN_UNREACHED: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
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
    pub test: String,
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
pub struct Against {
    pub revision: String,
    pub differences: Vec<DifferenceRecord>,
    /// Those that a test pins.
    pub intended: Vec<DifferenceRecord>,
    pub changed_blocks: usize,
    pub unreached: Vec<UnreachedRecord>,
    /// Changed lines outside any function, of which it cannot be seen whether a call depends on them.
    pub unwatched: Vec<PlaceRecord>,
    pub scripts: u64,
}

/// Lines that are gone are shown by the one before them.
fn place(Hunk { file, new, .. }: &Hunk) -> PlaceRecord {
    PlaceRecord { file: file.clone(), lines: [new.start.min(new.end - 1).max(1), (new.end - 1).max(1)] }
}

impl DifferenceRecord {
    fn new(difference: &Difference, hunks: &[Hunk]) -> Self {
        let Difference { example, witness, test, hunks: own, is_cause_known, pinned_by, likewise } = difference.clone();
        let places = own.iter().map(|&hunk| place(&hunks[hunk])).collect();
        Self {
            function: example.function,
            witness: WitnessRecord::new(&witness),
            test,
            places,
            is_cause_known,
            likewise,
            pinned_by,
        }
    }

    pub fn title(&self) -> String {
        format!("`{}` gives another result, and no test shows it", self.function)
    }

    pub fn notes(&self) -> Vec<String> {
        let others = Vec::from_iter(self.likewise.iter().map(|name| format!("`{name}`"))).join(", ");
        let mut notes = self.witness.labelled(["before:", "now:   "]);
        notes.extend((!others.is_empty()).then(|| format!("likewise: {others}")));
        notes
    }

    fn text(&self, terminal: &Terminal) -> String {
        let label = if self.is_cause_known { "undoing this gives the old result" } else { "this change may cause it" };
        let snippets = self.places.iter().take(SHOWN_PLACES).filter_map(|it| terminal.lines(&it.file, it.lines, label));
        let help = format!(
            "if that is meant, pin the new result in a test; this one holds the old:\n{}",
            self.test.trim_end()
        );
        terminal.render(
            Group::with_title(Level::ERROR.primary_title(printable(&self.title()))).elements(snippets),
            &self.notes(),
            Some(&help),
        )
    }
}

impl Against {
    pub fn new(revision: &str, compared: &Compared) -> Self {
        let records = compared.differences.iter().map(|it| DifferenceRecord::new(it, &compared.hunks));
        let (intended, differences) = records.partition(|it| it.pinned_by.is_some());
        let unreached = compared
            .unreached
            .iter()
            .cloned()
            .map(|(file, lines, function)| UnreachedRecord { function, place: PlaceRecord { file, lines } });
        Self {
            revision: revision.into(),
            differences,
            intended,
            changed_blocks: compared.changed_blocks,
            unreached: unreached.collect(),
            unwatched: compared.hunks.iter().filter(|it| !it.is_in_function && !it.old.is_empty()).map(place).collect(),
            scripts: compared.scripts,
        }
    }

    pub fn text(&self, terminal: &Terminal, all: bool) -> String {
        let mut text = String::from_iter(self.differences.iter().map(|it| it.text(terminal)));
        let (mut lines, limit) = (Vec::new(), if all { usize::MAX } else { SHOWN_UNREACHED });
        for DifferenceRecord { witness, pinned_by, .. } in &self.intended {
            lines.push(format!("intended, as `{}` shows: {}", pinned_by.as_deref().unwrap_or_default(), witness.call));
        }
        for UnreachedRecord { function, place: PlaceRecord { file, lines: [first, _] } } in
            self.unreached.iter().take(limit)
        {
            lines.push(format!("not reached: {file}:{first}, in `{function}`"));
        }
        let unwatched =
            Vec::from_iter(self.unwatched.iter().take(limit).map(|it| format!("{}:{}", it.file, it.lines[0])));
        if !unwatched.is_empty() && self.differences.is_empty() && self.intended.is_empty() {
            lines.push(format!("outside any function, so not known to be reached: {}", unwatched.join(", ")));
        }
        lines
            .extend((self.unreached.len().max(self.unwatched.len()) > limit).then(|| "`--all` shows the rest.".into()));
        let (revision, scripts) = (&self.revision, count(self.scripts as usize, "generated script"));
        let missed = if self.unreached.is_empty() { "" } else { ", but they do not reach all of the change" };
        lines.push(match self.differences.len() {
            0 if self.scripts == 0 && self.changed_blocks == 0 => {
                format!("Nothing that can be called differs from `{revision}`.")
            }
            0 if self.intended.is_empty() => format!("{scripts} give what they did at `{revision}`{missed}."),
            0 => format!("{scripts} differ from `{revision}` only as the tests intend{missed}."),
            found => format!("{} from `{revision}` that no test shows.", count(found, "difference")),
        });
        text.extend(lines.iter().map(|line| printable(line) + "\n"));
        text
    }
}
