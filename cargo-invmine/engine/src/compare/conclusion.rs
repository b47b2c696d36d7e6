//! Says of each changed function whether it is the same, differs, or was not compared; and which differences are intended.

use super::intent::{Edit, Intent};
use invmine_model::{
    BlockId, Change, ChangeId, ChangedItem, Compared, ConditionId, Difference, Entrance, HunkId, Instrumentation,
};
use invmine_model::{
    Likeness, Mark, Mutant, NEW, OLD, Placed, Program, Seen, Shown, Span, Tally, TestName, Uncompared, Unit,
};
use invmine_source::change::marks;
use std::collections::{BTreeMap, BTreeSet, HashSet};

pub struct Evidence<'a> {
    pub change: &'a Change,
    /// With their mutants.
    pub programs: [&'a Program; 2],
    /// That of the working tree's tests.
    pub build: &'a Instrumentation,
    /// The conditions that `cfg` kept in the earlier revision, if that was built.
    pub compiled_then: Option<HashSet<ConditionId>>,
    /// Against the earlier revision.
    pub seen: Seen,
    /// Against the working tree with the edits undone that no test needs.
    pub unneeded: Seen,
    /// `None` if no test is new or edited, or fails on the earlier revision.
    pub intent: Option<Intent>,
}

enum Excuse {
    None,
    Test(TestName),
    /// It cannot be told whether a test shows it.
    Unknown,
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

impl Evidence<'_> {
    pub fn conclude(mut self) -> Compared {
        let mut marks = marks(self.change, NEW, self.programs[NEW]);
        marks.retain(|(_, hunk)| self.change.items[self.change.hunks[*hunk].item].is_code());
        let mut differences = Vec::new();
        for difference in std::mem::take(&mut self.unneeded.differences) {
            differences.push(self.placed(difference, None));
        }
        self.seen.absorb(std::mem::take(&mut self.unneeded));
        for difference in std::mem::take(&mut self.seen.differences) {
            match self.excuse(&difference, &marks) {
                Excuse::None => differences.push(self.placed(difference, None)),
                Excuse::Test(test) => differences.push(self.placed(difference, Some(test))),
                Excuse::Unknown => self.change.items_of(difference.hunks).into_iter().for_each(|item| {
                    self.seen.tally(item).add_obstacle(Uncompared::CannotUndo);
                }),
            }
        }
        for (hunk, sign) in self.needed_hunks().chain(self.deleted_branches()) {
            let item = self.change.hunks[hunk].item;
            let test = if let Shown::Needed(test) = &sign { Some(test.clone()) } else { None };
            let is_about_it = |it: &Placed| {
                it.pinned_by.is_some() == test.is_some()
                    && self.change.items_of(it.difference.hunks.clone()).contains(&item)
            };
            if !differences.iter().any(is_about_it) {
                let (function, hunks) = (self.change.items[item].title.clone(), [hunk].into());
                let (blocks, likewise) = Default::default();
                let difference = Difference { function, sign, hunks, is_cause_known: true, blocks, likewise };
                differences.push(self.placed(difference, test));
            }
        }
        let items =
            self.change.items.indices().filter_map(|item| Some((item, self.likeness(item, &differences, &marks)?)));
        Compared {
            change: self.change.clone(),
            items: items.collect(),
            differences: one_for_each_cause(differences),
            unreached: self.unreached(&marks),
            changed_blocks: BTreeSet::from_iter(marks.iter().map(|(block, _)| block)).len(),
            sequences: self.seen.sequences,
            is_stopped: false,
        }
    }

    fn placed(&self, difference: Difference, pinned_by: Option<TestName>) -> Placed {
        let mut hunks = Vec::from_iter(difference.hunks.iter().map(|&hunk| &self.change.hunks[hunk]));
        hunks.sort_by_key(|hunk| !self.change.items[hunk.item].is_edited());
        let mut places = Vec::from_iter(hunks.iter().filter_map(|hunk| hunk.spans[NEW].clone()));
        places.dedup_by(|a, b| (&a.file, a.lines) == (&b.file, b.lines));
        Placed { difference, places, pinned_by }
    }

    /// A test shows a difference if it needs an edit that the call runs, and runs all that the call does of those edits.
    fn excuse(&self, difference: &Difference, marks: &[Mark]) -> Excuse {
        let Some(intent) = &self.intent else { return Excuse::None };
        let mut edits = Vec::from_iter(difference.hunks.iter().map(|&hunk| Edit::Hunk(hunk)));
        if edits.iter().all(|edit| intent.undone.contains(edit)) && !edits.is_empty() {
            return Excuse::None;
        } else if edits.is_empty() {
            edits.extend(intent.needed.keys().filter(|edit| matches!(edit, Edit::File(_))).cloned());
        }
        let is_untested = |&(block, hunk): &Mark| {
            let place = self.programs[NEW].block_place(block);
            !intent.undone.contains(&Edit::Hunk(hunk))
                && difference.blocks.contains(&place)
                && !intent.tested.contains(&place)
        };
        match edits.iter().find_map(|edit| intent.needed.get(edit)) {
            _ if marks.iter().any(is_untested) => Excuse::None,
            Some(test) => Excuse::Test(test.clone()),
            None if edits.iter().any(|edit| intent.stuck.contains(edit)) => Excuse::Unknown,
            None if edits.is_empty() || edits.iter().any(|edit| intent.undone.contains(edit)) => Excuse::None,
            None => Excuse::Unknown,
        }
    }

    fn is_needed(&self, hunk: HunkId) -> bool {
        self.intent.as_ref().is_some_and(|intent| intent.needed.contains_key(&Edit::Hunk(hunk)))
    }

    fn needed_hunks(&self) -> impl Iterator<Item = (HunkId, Shown)> {
        self.intent.iter().flat_map(|intent| &intent.needed).filter_map(|(edit, test)| match edit {
            Edit::Hunk(hunk) => Some((*hunk, Shown::Needed(test.clone()))),
            Edit::File(_) => None,
        })
    }

    /// The branches that are gone, that have not moved elsewhere, and that no call ever took.
    fn deleted_branches(&self) -> impl Iterator<Item = (HunkId, Shown)> {
        let old = self.programs[OLD];
        let [former, present] = [OLD, NEW].map(|side| {
            let source = |span: &Span| self.programs[side].source_named(&span.file);
            let text = |span: &Span| Some(without_spaces(&source(span)?.text[span.bytes.clone()]));
            String::from_iter(self.change.items.iter().filter_map(|item| text(item.spans[side].as_ref()?)))
        });
        // Another branch may always have had the same body. Two such can be joined under both their conditions.
        let has_moved = move |body: &str, condition: &str| {
            let [body, condition] = [body, condition].map(without_spaces);
            let is_kept = |text: &str| present.matches(text).count() >= former.matches(text).count();
            is_kept(&body) || (present.contains(&body) && is_kept(&condition))
        };
        marks(self.change, OLD, old).into_iter().filter_map(move |(id, hunk)| {
            let (block, source) = (&old.blocks[id], old.block_source(id));
            let is_deleted = self.change.hunks[hunk].deletes(old, id)
                && !source.text[block.header.clone()].contains("cfg!")
                && !matches!(block.entrance, Entrance::Call | Entrance::Closure)
                && !has_moved(&source.text[block.range.clone()], &source.text[block.header.clone()]);
            let is_unseen = !self.seen.reached[OLD].contains(&old.block_place(id)) && !self.is_needed(hunk);
            let is_built = match &self.compiled_then {
                Some(compiled) => compiled.contains(&block.condition),
                // No test runs the change. A branch with no `cfg` of its own was built if what was around it is.
                None => {
                    block.parent.is_some_and(|parent| old.blocks[parent].condition == block.condition)
                        && self
                            .conditions(self.change.hunks[hunk].item)
                            .iter()
                            .all(|it| self.build.compiled.contains(it))
                }
            };
            (is_deleted && is_unseen && is_built)
                .then(|| (hunk, Shown::DeletedBranch(source.excerpt(block.header.clone()))))
        })
    }

    fn hunks_of(&self, item: ChangeId) -> impl Iterator<Item = HunkId> {
        self.change.hunks.indices().filter(move |&hunk| self.change.hunks[hunk].item == item)
    }

    /// Those on the lines of an item's hunks.
    fn mutants_at(&self, item: ChangeId) -> Vec<&Mutant> {
        let program = self.programs[NEW];
        let spans = Vec::from_iter(self.hunks_of(item).filter_map(|hunk| self.change.hunks[hunk].spans[NEW].as_ref()));
        let is_there = |mutant: &&Mutant| {
            let source = program.source(mutant.file);
            let holds = |span: &&Span| {
                span.file == source.name && (span.lines[0]..=span.lines[1]).contains(&source.line(mutant.range.start))
            };
            spans.iter().any(holds)
        };
        program.mutants.iter().filter(is_there).collect()
    }

    /// The `cfg` conditions that an item's edited code is under.
    fn conditions(&self, item: ChangeId) -> BTreeSet<ConditionId> {
        let (program, span) = (self.programs[NEW], self.change.items[item].spans[NEW].as_ref());
        let mut found = BTreeSet::from_iter(self.mutants_at(item).iter().map(|mutant| mutant.condition));
        if found.is_empty() {
            let own = program
                .functions
                .iter()
                .filter(|it| span.is_some_and(|span| span.holds(&program.source(it.file).name, it.range.start)));
            found.extend(own.map(|function| function.condition));
        }
        found
    }

    /// `None` for what needs no comparing.
    fn likeness(&self, id: ChangeId, differences: &[Placed], marks: &[Mark]) -> Option<(Likeness, Tally)> {
        let item = Some(&self.change.items[id]).filter(|item| item.is_code() && item.spans[NEW].is_some())?;
        let (conditions, tally) = (self.conditions(id), self.seen.tallies.get(&id).cloned().unwrap_or_default());
        let differs = |is_pinned: bool| {
            let own = differences.iter().filter(|it| self.change.items_of(it.difference.hunks.clone()).contains(&id));
            own.into_iter().any(|it| it.pinned_by.is_some() == is_pinned)
        };
        let is_compared = tally.test_calls + tally.generated_calls > 0;
        let has_run = is_compared || matches!(tally.obstacle, Some(Uncompared::NoVisibleEffect));
        let runs_in_build = |&(block, hunk): &Mark| {
            self.change.hunks[hunk].item == id && self.build.run_in_build.blocks.contains(&block)
        };
        let is_unmarked = |&(block, hunk): &Mark| {
            let program = self.programs[NEW];
            self.change.hunks[hunk].item == id
                && !self.build.plan.is_on(program, Unit::Blocks(program.blocks[block].function))
        };
        let likeness = match tally.obstacle.clone() {
            _ if let Some(features) = conditions.iter().find_map(|it| self.build.features_off.get(it)) => {
                Likeness::Uncompared(Uncompared::NeedsFeatures(features.clone()))
            }
            _ if !conditions.is_empty() && conditions.iter().all(|it| !self.build.compiled.contains(it)) => {
                Likeness::NotBuilt
            }
            _ if !item.is_edited() => return None,
            _ if differs(false) => Likeness::Differs,
            Some(obstacle) if obstacle.is_final() => Likeness::Uncompared(obstacle),
            _ if differs(true) && (is_compared || self.hunks_of(id).all(|hunk| self.is_needed(hunk))) => {
                Likeness::Intended
            }
            _ if has_run && self.moves_an_unmet_limit(id, item) => Likeness::Uncompared(Uncompared::LimitNotMet),
            _ if is_compared => Likeness::Same,
            _ if marks.iter().any(is_unmarked) => Likeness::Uncompared(Uncompared::NotInstrumented),
            _ if marks.iter().any(runs_in_build) => Likeness::Uncompared(Uncompared::RunsInBuild),
            obstacle => Likeness::Uncompared(obstacle.unwrap_or(Uncompared::NotRun)),
        };
        Some((likeness, tally))
    }

    /// Another number gives another result for some input, unless it is such as a hint of capacity.
    fn moves_an_unmet_limit(&self, id: ChangeId, item: &ChangedItem) -> bool {
        let is_at_hunk = |mutant: &&Mutant| {
            let mut spans = self.hunks_of(id).filter_map(|hunk| self.change.hunks[hunk].spans[NEW].as_ref());
            spans.any(|span| span.bytes == mutant.range)
        };
        item.changes_only_a_limit && !self.mutants_at(id).into_iter().filter(is_at_hunk).any(|it| it.harmless.is_some())
    }

    /// A block inside one that was not reached goes without saying.
    fn unreached(&self, marks: &[Mark]) -> Vec<(Span, String)> {
        let program = self.programs[NEW];
        let is_missed = |block: &BlockId| {
            self.build.compiled.contains(&program.blocks[*block].condition)
                && !self.build.run_in_build.blocks.contains(block)
                && !self.seen.reached[NEW].contains(&program.block_place(*block))
        };
        let edited = marks.iter().filter(|(_, hunk)| self.change.items[self.change.hunks[*hunk].item].is_edited());
        let missed = BTreeSet::from_iter(edited.map(|(block, _)| *block).filter(is_missed));
        let is_outermost = |block: &&BlockId| {
            let mut around = std::iter::successors(program.blocks[**block].parent, |it| program.blocks[*it].parent);
            !around.any(|it| missed.contains(&it))
        };
        let place = |&id: &BlockId| {
            let (file, bytes) = (program.block_source(id).name.clone(), program.blocks[id].range.clone());
            let function = program.functions[program.blocks[id].function].title.clone();
            (Span { file, bytes, lines: program.block_lines(id) }, function)
        };
        missed.iter().filter(is_outermost).map(place).collect()
    }
}

/// Those with a test come first, and then those that run least of the change.
fn one_for_each_cause(mut found: Vec<Placed>) -> Vec<Placed> {
    found.sort_by_key(|Placed { difference, .. }| {
        (
            !matches!(difference.sign, Shown::Generated { test: Some(_), .. }),
            !difference.is_cause_known,
            difference.hunks.len(),
        )
    });
    let mut kept = BTreeMap::<usize, Placed>::new();
    for (index, next) in found.into_iter().enumerate() {
        // An edit that an earlier difference is put down to is likely the cause of this one too.
        let is_alike = |first: &&mut Placed| {
            let (hunks, theirs) = (&first.difference.hunks, &next.difference.hunks);
            first.pinned_by.is_some() == next.pinned_by.is_some()
                && (hunks == theirs || (!hunks.is_empty() && hunks.is_subset(theirs)))
        };
        match kept.values_mut().find(is_alike).map(|first| &mut first.difference) {
            Some(first)
                if first.function == next.difference.function || first.likewise.contains(&next.difference.function) => {
            }
            Some(first) => first.likewise.push(next.difference.function),
            None => drop(kept.insert(index, next)),
        }
    }
    kept.into_values().collect()
}
