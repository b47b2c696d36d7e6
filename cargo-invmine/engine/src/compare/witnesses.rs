//! Runs the tests that reach a change on both revisions, and compares the calls that they make.

use super::chance::{Lasting, Likeness};
use super::log::{self, Call, Callee};
use super::pairs::{self, ENDING, Pair, Pairing};
use super::value::Gap;
use anyhow::Result;
use index_vec::IndexVec;
use invmine_compile::Test;
use invmine_model::{
    BlockId, Blocks, Change, ChangeId, Difference, End, Event, Events, FunctionId, Gave, HunkId, Mark,
};
use invmine_model::{NEW, Names, OLD, Program, Seen, Shown, Task, TestId, TestName, Uncompared, Witness, shorten};
use invmine_run::{Orders, Patience, Profile, Ran, Runner, Suite};
use invmine_runtime::describe::{Circle, Stream};
use invmine_source::change::{identities, marks};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A difference must be the very same in so many runs of each revision. The toss of a coin gets that far once in 16,000.
const REPEATS: usize = 8;
const ARGUMENT_WIDTH: usize = 60;

/// One revision, ready to run.
#[derive(Clone)]
pub struct Side<'a> {
    pub program: &'a Program,
    pub runner: &'a Runner<'a>,
    /// Where its copy and its build are.
    pub folders: Vec<String>,
}

pub struct Witnesses<'a> {
    sides: [Side<'a>; 2],
    change: &'a Change,
    marks: [Vec<Mark>; 2],
    identities: [IndexVec<FunctionId, String>; 2],
    reshaped: Names,
    retyped: BTreeSet<String>,
}

/// For each test that another revision has too, the test as it is there.
pub fn counterparts(tests: &Suite, others: &[Test]) -> HashMap<TestId, Test> {
    let key = |name: &TestName| (name.file.clone(), name.target.clone(), name.in_log());
    let mut others = Vec::from_iter(others);
    others.sort_by_key(|test| std::cmp::Reverse(test.name.doctest().map(|(_, line)| line)));
    let mut by_key = HashMap::<_, Vec<&Test>>::new();
    for test in others {
        by_key.entry(key(&test.name)).or_default().push(test);
    }
    let mut own = Vec::from_iter(&tests.all);
    own.sort_by_key(|test| test.name().doctest().map(|(_, line)| line));
    own.into_iter().filter_map(|test| Some((test.id, by_key.get_mut(&key(test.name()))?.pop()?.clone()))).collect()
}

impl<'a> Witnesses<'a> {
    pub fn new(sides: [Side<'a>; 2], change: &'a Change) -> Self {
        let programs = sides.each_ref().map(|side| side.program);
        let identities = [OLD, NEW].map(|side| identities(change, side, programs[side]));
        let outputs = |side: usize| identities[side].iter().zip(programs[side].functions.iter().map(|it| &it.output));
        let former = HashMap::<_, _>::from_iter(outputs(OLD));
        let retyped = outputs(NEW).filter(|(identity, now)| former.get(identity).is_some_and(|then| then != now));
        let retyped = retyped.map(|(identity, _)| identity.clone()).collect();
        let marks = [OLD, NEW].map(|side| marks(change, side, programs[side]));
        Self { sides, change, marks, identities, reshaped: change.reshaped(), retyped }
    }

    /// Each test comes with its counterpart. Also gives those that fail on the old revision.
    pub fn run(&self, tests: &[(&Profile, Test)], events: &dyn Events) -> Result<(Seen, BTreeSet<TestId>)> {
        let (mut seen, mut failing) = (Seen::default(), BTreeSet::new());
        let mut wanted = Vec::from_iter(tests);
        for circle in [Circle::Changed, Circle::Callers] {
            events.send(Event::Started(Task::Comparing, wanted.len()));
            let found = self.sides[NEW].runner.launcher.map(wanted.clone(), |(test, old)| {
                self.compare(test, old, circle).inspect(|_| events.send(Event::Advanced))
            })?;
            let judged =
                BTreeSet::from_iter(self.change.items.indices().filter(|&item| seen.has_judged(item, self.change)));
            for ((test, _), (mut own, fails)) in wanted.iter().zip(found) {
                own.tallies.retain(|item, _| !judged.contains(item));
                failing.extend(fails.then_some(test.id));
                seen.absorb(own);
            }
            // What cannot be seen of a function may be seen of one that calls it.
            let is_open =
                |item: &ChangeId| self.change.items[*item].is_edited() && !seen.has_judged(*item, self.change);
            wanted.retain(|(test, _)| self.items(NEW, &test.reach.blocks).iter().any(is_open));
        }
        Ok((seen, failing))
    }

    fn hunks(&self, side: usize, blocks: &Blocks) -> BTreeSet<HunkId> {
        self.marks[side].iter().filter(|(block, _)| blocks.contains(block)).map(|(_, hunk)| *hunk).collect()
    }

    fn items(&self, side: usize, blocks: &Blocks) -> BTreeSet<ChangeId> {
        self.change.items_of(self.hunks(side, blocks))
    }

    fn describe(&self, side: usize, test: &Profile, circle: Circle) -> Result<(Ran, Vec<Call>)> {
        let Side { runner, folders, .. } = &self.sides[side];
        let orders =
            Orders { budget: None, output: true, describes: Some(circle), ..runner.orders(test, None, Patience::Long) };
        let ran = runner.run_alone(test, &orders)?;
        let calls = log::read(&ran.described, folders);
        Ok((ran, calls))
    }

    /// Also tells whether the test fails on the old revision.
    fn compare(&self, test: &Profile, old: &Test, circle: Circle) -> Result<(Seen, bool)> {
        let profiles = [old, &test.test].map(|own| test.for_other_revision(own.clone()));
        let pairing = Pairing {
            program: self.sides[NEW].program,
            identities: &self.identities,
            reshaped: &self.reshaped,
            retyped: &self.retyped,
        };
        let both =
            || anyhow::Ok([self.describe(OLD, &profiles[OLD], circle)?, self.describe(NEW, &profiles[NEW], circle)?]);
        let [(then, old_calls), (now, new_calls)] = both()?;
        let mut seen = Seen::default();
        if now.end != End::Passed || then.effects.refused.is_some() {
            for item in self.items(NEW, &test.reach.blocks) {
                seen.tally(item).add_obstacle(Uncompared::NoUsableTest);
            }
            return Ok((seen, false));
        }
        let runs = [&old_calls[..], &new_calls];
        let pairs = pairing.pairs(runs);
        let (mut lasting, mut fails) = (Lasting::new(&pairs), then.end != End::Passed);
        for repeat in 1..REPEATS {
            let differs = pairs.iter().any(|pair| matches!(lasting.likeness(pair), Likeness::Differs(_)));
            if !differs && (repeat > 1 || (lasting.is_empty() && !fails)) {
                break;
            }
            let [(then, old_calls), (_, new_calls)] = both()?;
            lasting.confirm(&pairing.pairs([&old_calls, &new_calls]));
            fails &= then.end != End::Passed;
        }
        let is_secret = test.secret.is_some() || then.secret.is_some() || now.secret.is_some();
        self.add(&mut seen, runs, &pairs, &lasting, (test.name(), is_secret));
        Ok((seen, fails))
    }

    /// A changed block counts for the innermost call around it whose effects were seen.
    fn add(&self, seen: &mut Seen, runs: [&[Call]; 2], pairs: &[Pair], lasting: &Lasting, test: (&TestName, bool)) {
        for side in [OLD, NEW] {
            let blocks = runs[side].iter().flat_map(|call| &call.own_blocks);
            let known = blocks.filter(|block| self.sides[side].program.marked.contains(block));
            seen.reached[side].extend(known.map(|&block| self.sides[side].program.block_place(block)));
        }
        let by_call = BTreeMap::from_iter(pairs.iter().map(|pair| (pair.calls[NEW], pair)));
        let mut open = Vec::from_iter(runs[NEW].iter().map(|call| call.own_blocks.clone()));
        let mut of_processes = None;
        for (at, call) in runs[NEW].iter().enumerate().rev() {
            let blocks = std::mem::take(&mut open[at]);
            let found = by_call.get(&at).map(|pair| (&runs[OLD][pair.calls[OLD]], lasting.likeness(pair)));
            let obstacle = match found {
                Some((old, Likeness::Differs(gap))) if call.parent.is_none() => {
                    of_processes = Some(self.difference([old, call], gap, test));
                    continue;
                }
                Some((old, Likeness::Differs(gap))) if !call.blocks.is_empty() || !old.blocks.is_empty() => {
                    let difference = self.difference([old, call], gap, test);
                    if seen
                        .differences
                        .iter()
                        .all(|it| !it.hunks.is_subset(&difference.hunks) || it.blocks != difference.blocks)
                    {
                        seen.differences.push(difference);
                    }
                    continue;
                }
                // A test need not print or write what it was given.
                _ if call.callee == Callee::Test => Uncompared::unseen_effects(),
                Some((old, Likeness::Same)) => {
                    for item in self.items(NEW, &blocks).intersection(&self.items(OLD, &old.blocks)) {
                        seen.tally(*item).test_calls += 1;
                    }
                    continue;
                }
                Some((_, Likeness::Unknown(obstacle))) => obstacle,
                _ => Uncompared::OtherArguments,
            };
            for item in self.items(NEW, &blocks) {
                seen.tally(item).add_obstacle(obstacle.clone());
            }
            call.parent.inspect(|&parent| open[parent].extend(blocks));
        }
        if seen.differences.is_empty() {
            seen.differences.extend(of_processes);
        }
    }

    fn difference(&self, both @ [old, new]: [&Call; 2], gap: &Gap, (test, is_secret): (&TestName, bool)) -> Difference {
        let program = self.sides[NEW].program;
        let hunks = &self.hunks(OLD, &old.blocks) | &self.hunks(NEW, &new.blocks);
        let (function, call) = match new.callee {
            Callee::Function(id) if let Some(function) = program.functions.get(id) => {
                let arguments = new.inputs.iter().map(|(_, value)| shorten(&value.text(), ARGUMENT_WIDTH));
                (function.title.clone(), format!("{}({})", function.name, Vec::from_iter(arguments).join(", ")))
            }
            callee => {
                let first = hunks.first().map(|&hunk| self.change.items[self.change.hunks[hunk].item].title.clone());
                let call = if callee == Callee::Test { "the test itself" } else { "a run of the program" };
                (first.unwrap_or_else(|| test.to_string()), call.into())
            }
        };
        let stream = Stream::ALL.into_iter().find(|&stream| gap.place.starts_with(pairs::stream_name(stream)));
        let [before, after] = [OLD, NEW].map(|side| match (stream, &*gap.place, gap.values[side].clone()) {
            (Some(stream), ..) => {
                let text = both[side].wrote.get(&stream).cloned().unwrap_or_default();
                Gave::Value(format!("{}: {text:?}", pairs::stream_name(stream)))
            }
            (_, "result" | ENDING, value) => Gave::Value(value),
            (_, place, value) => Gave::Value(format!("{place} is {value}")),
        });
        let is_marked = |block: &&BlockId| program.marked.contains(block);
        Difference {
            function,
            sign: Shown::InTest {
                witness: (!is_secret).then_some(Witness { call, before, after }),
                test: test.clone(),
            },
            is_cause_known: false,
            hunks,
            blocks: new.blocks.iter().filter(is_marked).map(|&block| program.block_place(block)).collect(),
            likewise: Vec::new(),
        }
    }
}
