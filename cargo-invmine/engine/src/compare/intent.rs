//! Finds the edits of a change that its tests need, by undoing them.
//!
//! The tests pass with all the other edits undone. So no test shows any difference between that tree and the working tree.

use anyhow::Result;
use invmine_model::{BlockPlace, Change, HunkId, TestName};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;

/// Each costs a build. The edits that are left by then count as stuck.
const MOST_TRIALS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    Hunk(HunkId),
    /// One that the build reads, and that is no source of the product.
    File(PathBuf),
}

pub enum Trial {
    Passes,
    Fails(TestName),
    DoesNotBuild,
}

#[derive(Default)]
pub struct Intent {
    pub undone: Vec<Edit>,
    /// Each with a test that fails without it.
    pub needed: BTreeMap<Edit, TestName>,
    /// The tests do not build without these.
    pub stuck: BTreeSet<Edit>,
    /// The changed blocks that the new and edited tests run.
    pub tested: BTreeSet<BlockPlace>,
}

/// Code apart from declarations, then item from item, and only then the hunks of one item.
fn halves(change: &Change, mut edits: Vec<Edit>) -> [Vec<Edit>; 2] {
    let item = |edit: &Edit| if let Edit::Hunk(hunk) = edit { Some(change.hunks[*hunk].item) } else { None };
    let is_code = |edit: &Edit| item(edit).is_some_and(|item| change.items[item].is_code());
    if edits.iter().any(is_code) && !edits.iter().all(is_code) {
        return <(Vec<_>, _)>::into(edits.into_iter().partition(is_code));
    }
    let borders = (1..edits.len()).filter(|&at| item(&edits[at - 1]) != item(&edits[at]));
    let middle = borders.min_by_key(|at| at.abs_diff(edits.len() / 2)).unwrap_or(edits.len() / 2);
    let second = edits.split_off(middle);
    [edits, second]
}

/// `attempt` builds the working tree with some edits undone, and runs the tests that may need them.
pub fn find(change: &Change, edits: Vec<Edit>, mut attempt: impl FnMut(&[Edit]) -> Result<Trial>) -> Result<Intent> {
    let (mut intent, mut trials) = (Intent::default(), 0);
    let mut groups = VecDeque::from_iter((!edits.is_empty()).then_some(edits));
    while let Some(group) = groups.pop_front() {
        trials += 1;
        let trial = if trials > MOST_TRIALS { None } else { Some(attempt(&[&intent.undone[..], &group].concat())?) };
        match trial {
            Some(Trial::Passes) => intent.undone.extend(group),
            Some(_) if group.len() > 1 => groups.extend(halves(change, group)),
            Some(Trial::Fails(test)) => intent.needed.extend(group.into_iter().zip([test])),
            _ => intent.stuck.extend(group),
        }
    }
    // Such as the uses of a variable that is renamed, which compile only together.
    let is_code = |edit: &&Edit| matches!(edit, Edit::Hunk(hunk) if change.items[change.hunks[*hunk].item].is_code());
    let together = Vec::from_iter(intent.stuck.iter().filter(is_code).cloned());
    if together.len() > 1 && trials <= MOST_TRIALS {
        match attempt(&[&intent.undone[..], &together].concat())? {
            Trial::Passes => intent.undone.extend(together.clone()),
            Trial::Fails(test) => intent.needed.extend(together.iter().map(|edit| (edit.clone(), test.clone()))),
            Trial::DoesNotBuild => return Ok(intent),
        }
        intent.stuck.retain(|edit| !together.contains(edit));
    }
    Ok(intent)
}

#[test]
fn just_the_edits_that_a_test_needs_are_kept() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..200 {
        let edits = Vec::from_iter((0..rng.u8(..12)).map(|it| Edit::File(it.to_string().into())));
        let needed = BTreeSet::from_iter(edits.iter().filter(|_| rng.u8(..4) == 0).cloned());
        let attempt = |undone: &[Edit]| {
            Ok(if undone.iter().any(|it| needed.contains(it)) {
                Trial::Fails(TestName::default())
            } else {
                Trial::Passes
            })
        };

        let intent = find(&Change::default(), edits.clone(), attempt).unwrap();

        assert_eq!(BTreeSet::from_iter(intent.needed.into_keys()), needed);
        assert_eq!(intent.undone.len() + needed.len(), edits.len());
    }
}
