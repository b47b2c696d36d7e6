//! A change to the product's code, and what comparing its two revisions shows.

use super::{BlockId, FileEdit, Function, Names, Program, Refusal, TestModulePath, TestName, TestText, Witness};
use index_vec::IndexVec;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The positions of the two revisions, wherever there is one thing for each.
pub const OLD: usize = 0;
pub const NEW: usize = 1;

index_vec::define_index_type! { pub struct ChangeId = u32; }
index_vec::define_index_type! { pub struct HunkId = u32; }

#[derive(Clone, PartialEq, Eq)]
pub struct Span {
    pub file: String,
    pub bytes: Range<usize>,
    /// The first and the last, from 1.
    pub lines: [usize; 2],
}

impl Span {
    pub fn holds(&self, file: &str, offset: usize) -> bool {
        self.file == file && self.bytes.contains(&offset)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ItemKind {
    Function,
    /// A constant, a static or a macro. It is compared through the code that uses it.
    Value,
    Import,
    /// A type, or anything else that no call can be seen to run.
    Other,
}

/// An item that is edited, added or removed.
#[derive(Clone)]
pub struct ChangedItem {
    pub title: String,
    pub kind: ItemKind,
    pub spans: [Option<Span>; 2],
    /// What it defines, and what it uses.
    pub names: Names,
    pub mentions: [Names; 2],
    /// The code that uses it, and the names by which that does.
    pub users: [Vec<Span>; 2],
    pub used_as: Names,
    /// For one that is removed: its text, and where it could be put back.
    pub restoration: Option<(String, Span)>,
    /// All that changed in it is the value of a number, or whether a comparison includes its limit.
    pub changes_only_a_limit: bool,
}

impl ChangedItem {
    pub fn is_edited(&self) -> bool {
        self.spans.iter().all(Option::is_some)
    }

    pub fn is_code(&self) -> bool {
        matches!(self.kind, ItemKind::Function | ItemKind::Value)
    }

    /// Whether a call that was possible before may now do something else. A method of a trait is called unnamed.
    pub fn may_alter_calls(&self) -> bool {
        self.is_edited() || (self.kind == ItemKind::Function && self.names.len() > 1)
    }
}

/// Neighbouring tokens that changed, or a whole item that came or went.
#[derive(Clone)]
pub struct Hunk {
    pub item: ChangeId,
    pub spans: [Option<Span>; 2],
    /// `None` if it cannot be undone by itself.
    pub old_text: Option<String>,
}

impl Hunk {
    /// Whether it takes out a block of the `old` revision, and puts nothing in its place.
    pub fn deletes(&self, old: &Program, block: BlockId) -> bool {
        let [Some(then), Some(now)] = &self.spans else { return false };
        now.bytes.is_empty() && then.holds(&old.block_source(block).name, old.blocks[block].range.start)
    }
}

#[derive(Clone, Default)]
pub struct Change {
    pub items: IndexVec<ChangeId, ChangedItem>,
    pub hunks: IndexVec<HunkId, Hunk>,
}

/// A block that a hunk changes.
pub type Mark = (BlockId, HunkId);

/// A block's file and bytes.
pub type BlockPlace = (String, usize, usize);

#[derive(Clone)]
pub struct Difference {
    pub function: String,
    pub sign: Shown,
    /// Those that the call runs; or if `is_cause_known`, those without which it gives what it did.
    pub hunks: BTreeSet<HunkId>,
    pub is_cause_known: bool,
    /// The changed blocks of the new revision that the call runs.
    pub blocks: BTreeSet<BlockPlace>,
    /// The other functions that differ for the same cause.
    pub likewise: Vec<String>,
}

/// What shows a difference.
#[derive(Clone)]
pub enum Shown {
    /// `test` passes before the change and fails after it. It is a file for `tests/` in this folder, or else it goes
    /// into `module`. Adding it may take an `edit` to that module, or to the manifest.
    Generated {
        witness: Witness,
        test: Option<TestText>,
        folder: String,
        module: Option<TestModulePath>,
        edit: Option<Box<FileEdit>>,
    },
    /// A call in one of the project's tests. Without a witness, its values may be secrets.
    InTest { witness: Option<Witness>, test: TestName },
    /// A branch is gone that nothing ran, with this condition.
    DeletedBranch(String),
    /// This test fails without the change.
    Needed(TestName),
}

/// Why a changed item was not compared. A later one says more, and takes the place of an earlier.
#[derive(Clone)]
pub enum Uncompared {
    /// The time limit came first.
    Stopped,
    NotRun,
    OldDoesNotBuild,
    /// The tests that run it are new, flaky, or fail while their calls are described.
    NoUsableTest,
    TestNeeds(Refusal),
    /// Only the compiler runs it, as a part of a macro or a build script.
    RunsInBuild,
    /// Such as a `const fn` that a doctest calls in a constant.
    NotInstrumented,
    /// The tests do not call it as they did.
    OtherArguments,
    /// Calls ran it, but this effect of theirs could not be read. `function` is the one they called, if it is known.
    Unseen {
        function: Option<String>,
        effect: String,
    },
    /// Calls ran it, but this effect of theirs is another in each run.
    Varies(String),
    /// Generated calls ran it, but would give the same with any of its mutants.
    NoVisibleEffect,
    /// Calls ran it, and were still under way when their tests ended.
    NeverEnds,
    /// It has lost a branch that only generated calls took, and none of them showed what that did.
    UnseenBranch,
    /// Calls gave the same, though none can have come near the limit that it changes.
    LimitNotMet,
    /// This call differs, but its test does not bear that out in a plain build.
    Unconfirmed(String),
    /// It differs, but its edit cannot be undone under the new tests to see whether they show that.
    CannotUndo,
    NeedsFeatures(Vec<String>),
}

impl Uncompared {
    pub fn unseen_effects() -> Self {
        Self::Unseen { function: None, effect: "its effects".into() }
    }

    fn rank(&self) -> usize {
        match self {
            Self::NotRun => 0,
            Self::OldDoesNotBuild | Self::NoUsableTest | Self::RunsInBuild | Self::NotInstrumented => 1,
            Self::TestNeeds(_) | Self::OtherArguments | Self::Unseen { .. } | Self::Varies(_) => 2,
            Self::NoVisibleEffect | Self::NeverEnds => 2,
            _ => 3,
        }
    }

    /// Whether it stands even if other calls compared the item.
    pub fn is_final(&self) -> bool {
        self.rank() == 3
    }
}

/// What is known of one changed item.
#[derive(Clone, Default)]
pub struct Tally {
    /// The calls that ran a changed block of it on both revisions, and whose effects were seen.
    pub test_calls: u64,
    pub generated_calls: u64,
    pub obstacle: Option<Uncompared>,
}

impl Tally {
    pub fn add_obstacle(&mut self, obstacle: Uncompared) {
        if self.obstacle.as_ref().is_none_or(|known| known.rank() < obstacle.rank()) {
            self.obstacle = Some(obstacle);
        }
    }
}

/// What was seen of the working tree against one other tree.
#[derive(Default)]
pub struct Seen {
    pub tallies: BTreeMap<ChangeId, Tally>,
    pub reached: [BTreeSet<BlockPlace>; 2],
    pub differences: Vec<Difference>,
    pub sequences: u64,
}

impl Seen {
    pub fn tally(&mut self, item: ChangeId) -> &mut Tally {
        self.tallies.entry(item).or_default()
    }

    pub fn absorb(&mut self, other: Self) {
        for (item, theirs) in other.tallies {
            let own = self.tally(item);
            own.test_calls += theirs.test_calls;
            own.generated_calls += theirs.generated_calls;
            theirs.obstacle.into_iter().for_each(|obstacle| own.add_obstacle(obstacle));
        }
        self.reached.iter_mut().zip(other.reached).for_each(|(own, theirs)| own.extend(theirs));
        self.differences.extend(other.differences);
        self.sequences += other.sequences;
    }

    /// Whether some call has shown an item to be the same, or to differ.
    pub fn has_judged(&self, item: ChangeId, change: &Change) -> bool {
        self.tallies.get(&item).is_some_and(|tally| tally.test_calls + tally.generated_calls > 0)
            || self.differences.iter().any(|it| it.hunks.iter().any(|&hunk| change.hunks[hunk].item == item))
    }

    /// What was seen of one change, in the terms of another that leads to the same tree.
    pub fn translated(mut self, from: &Change, to: &Change) -> Self {
        let item = |id: ChangeId| {
            to.items.position(|it| it.spans[NEW].is_some() && it.spans[NEW] == from.items[id].spans[NEW])
        };
        self.tallies = self.tallies.into_iter().filter_map(|(id, tally)| Some((item(id)?, tally))).collect();
        for difference in &mut self.differences {
            let spans =
                Vec::from_iter(difference.hunks.iter().filter_map(|&hunk| from.hunks[hunk].spans[NEW].as_ref()));
            let touches = |own: &Span| {
                spans
                    .iter()
                    .any(|it| it.file == own.file && it.bytes.start <= own.bytes.end && own.bytes.start <= it.bytes.end)
            };
            difference.hunks =
                to.hunks.indices().filter(|&hunk| to.hunks[hunk].spans[NEW].as_ref().is_some_and(touches)).collect();
        }
        self.reached[OLD].clear();
        self
    }
}

impl Change {
    pub fn items_of(&self, hunks: impl IntoIterator<Item = HunkId>) -> BTreeSet<ChangeId> {
        hunks.into_iter().map(|hunk| self.hunks[hunk].item).collect()
    }

    pub fn may_alter_calls(&self) -> bool {
        self.items.iter().any(ChangedItem::may_alter_calls)
    }

    /// The items that may alter calls, and the functions of the new revision that use them. `None` if one has no name.
    pub fn altered_names(&self, new: &Program) -> Option<Names> {
        let mut names = Names::new();
        for item in self.items.iter().filter(|item| item.may_alter_calls()) {
            let spans = Vec::from_iter(item.users[NEW].iter().chain(&item.spans[NEW]));
            let is_there =
                |it: &&Function| spans.iter().any(|span| span.holds(&new.source(it.file).name, it.range.start));
            let own = Names::from_iter(new.functions.iter().filter(is_there).map(|it| it.short_name.clone()));
            let own = if item.kind == ItemKind::Function && item.spans[NEW].is_some() {
                own
            } else {
                &(&own | &item.names) | &item.used_as
            };
            names.extend((!own.is_empty() || item.kind == ItemKind::Import).then_some(own)?);
        }
        Some(names)
    }

    /// The types and variants that are not declared as they were, so that their values may read differently.
    pub fn reshaped(&self) -> Names {
        let types = self.items.iter().filter(|it| it.kind == ItemKind::Other && it.spans[OLD].is_some());
        // A variant that is renamed is among the words that only one side has.
        types.flat_map(|it| &it.names | &(&it.mentions[OLD] ^ &it.mentions[NEW])).collect()
    }
}

pub enum Likeness {
    Same,
    Differs,
    /// It differs only as the tests show.
    Intended,
    Uncompared(Uncompared),
    /// `cfg` leaves it out here, whatever the features.
    NotBuilt,
}

/// A difference, with the changed lines that it names and any test that shows it.
pub struct Placed {
    pub difference: Difference,
    pub places: Vec<Span>,
    pub pinned_by: Option<TestName>,
}

/// The working tree against an earlier revision.
#[derive(Default)]
pub struct Compared {
    pub change: Change,
    /// For each function, constant and macro that is edited, or that is not built.
    pub items: BTreeMap<ChangeId, (Likeness, Tally)>,
    pub differences: Vec<Placed>,
    /// Each changed block that no call ran, with its function.
    pub unreached: Vec<(Span, String)>,
    pub changed_blocks: usize,
    pub sequences: u64,
    /// Whether the time limit ended the comparison.
    pub is_stopped: bool,
}
