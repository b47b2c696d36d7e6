//! The project's own tests as witnesses: on the earlier revision, and with the edits undone that they do not need.

use super::Revisions;
use crate::baseline::Baseline;
use crate::compare::intent::{self, Edit, Intent, Trial};
use crate::compare::{Side, Witnesses, counterparts};
use crate::{earlier::Tree, workspace::Traced, workspace::Workspace};
use anyhow::Result;
use invmine_compile::{Purpose, Test};
use invmine_model::{
    BlockId, Case, Change, ConditionId, End, Event, Fact, Instrumentation, NEW, Names, Phase, Plan, Program, Seen,
};
use invmine_model::{TestId, TestName, Uncompared, first_difference, was_read};
use invmine_run::{Orders, Patience, Profile, Runner, list_tests};
use invmine_runtime::switch::slot::ANY_FILE;
use invmine_source::change::{self, Files};
use invmine_source::{Broken, OperatorChoice, Outline, is_rust};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

pub struct Witnessed {
    pub(super) seen: Seen,
    /// The working tree with the edits undone that no test needs, the change from that, and what the tests show of it.
    pub(super) unneeded: Option<(Tree, Change, Seen)>,
    pub(super) intent: Option<Intent>,
    pub(super) build: Instrumentation,
    /// The conditions that `cfg` kept in the earlier revision, if that was built.
    pub(super) compiled_then: Option<HashSet<ConditionId>>,
    pub(super) inputs: Vec<PathBuf>,
    pub(super) nearby: NearbyTests,
    /// The functions and constants whose tests are not as they were. `None` stands for all.
    less_tested: Option<Names>,
}

/// The tests whose set-up may lead generated calls to a change.
#[derive(Default)]
pub(super) struct NearbyTests {
    pub run_change: Vec<TestName>,
    /// Those that run any code in its files.
    pub run_files: Vec<TestName>,
}

impl Witnessed {
    /// The mutants of code whose tests are not as they were must be judged again too.
    pub fn widen_affected(&self, baseline: &mut Baseline) {
        let both = baseline.affected.as_ref().zip(self.less_tested.as_ref());
        baseline.affected = both.map(|(by_edits, by_tests)| by_edits | by_tests);
    }
}

/// The tests of another revision, ready to run.
struct Other<'a> {
    side: Side<'a>,
    all: &'a [Test],
    /// By the ids that they have in the working tree.
    counterparts: HashMap<TestId, Test>,
    outline: Outline,
    compiled: &'a HashSet<ConditionId>,
    /// Whether it is built as the working tree is.
    is_built_alike: bool,
}

fn side<'a>(workspace: &'a Workspace, runner: &'a Runner<'a>) -> Side<'a> {
    let folders = [workspace.copy.build_folder.clone(), workspace.copy.path(&workspace.request.project.root)];
    Side { program: workspace.program, runner, folders: folders.map(|it| it.to_string_lossy().into_owned()).into() }
}

fn is_usable(test: &Profile) -> bool {
    test.always_passes() && !test.is_repeat && test.need.is_none()
}

impl Traced<'_> {
    fn compare(&self, other: &Other, change: &Change, tests: &[&Profile]) -> Result<(Seen, BTreeSet<TestId>)> {
        let both =
            Vec::from_iter(tests.iter().filter_map(|&test| Some((test, other.counterparts.get(&test.id)?.clone()))));
        let witnesses = Witnesses::new([other.side.clone(), side(self.workspace, &self.runner)], change);
        witnesses.run(&both, self.workspace.request.events)
    }
}

impl Other<'_> {
    fn run(&self, test: &Profile, own: &Test) -> Result<invmine_run::Ran> {
        let (runner, profile) = (self.side.runner, test.for_other_revision(own.clone()));
        runner.run_alone(
            &profile,
            &Orders { budget: None, observe: true, ..runner.orders(&profile, None, Patience::Long) },
        )
    }

    /// One that fails, twice over.
    fn trial(&self, tests: &[&Profile]) -> Result<Trial> {
        let failed = self.side.runner.launcher.map(tests, |test| {
            let Some(own) = self.counterparts.get(&test.id) else { return Ok(Some(Trial::DoesNotBuild)) };
            let fails = self.run(test, own)?.end != End::Passed && self.run(test, own)?.end != End::Passed;
            Ok(fails.then(|| Trial::Fails(test.name().clone())))
        })?;
        Ok(failed.into_iter().flatten().next().unwrap_or(Trial::Passes))
    }

    /// What its tests use that the working tree has lost or edited.
    fn used_by_former_tests(&self, Baseline { tests, outline, .. }: &Baseline) -> Result<Option<Names>> {
        let kept = HashSet::<_>::from_iter(
            tests.all.iter().filter(|it| it.always_passes()).map(|it| outline.of_test(it.name())),
        );
        let former = self.all.iter().filter(|test| test.name.case != Case::AllFunctions);
        let slowest = tests.all.iter().max_by_key(|test| test.elapsed);
        let used = self.side.runner.launcher.map(
            former.filter(|it| !kept.contains(&self.outline.of_test(&it.name))),
            |own| {
                let blank = Profile::new(own.clone());
                let ran = self.run(slowest.unwrap_or(&blank), own)?;
                let named = self.outline.named_by(&own.name).filter(|_| ran.end == End::Passed);
                Ok(named.map(|named| &named | &self.side.program.used_by(&ran.reach.blocks)))
            },
        )?;
        Ok(Option::<Vec<_>>::from_iter(used)
            .filter(|_| self.is_built_alike)
            .map(|all| all.into_iter().flatten().collect()))
    }
}

impl Revisions<'_> {
    /// `None` if it does not build.
    fn with_tests_of<T>(
        &self,
        tree: &Tree,
        present: &Traced,
        with_doctests: bool,
        job: impl FnOnce(Other) -> Result<T>,
    ) -> Result<Option<T>> {
        self.earlier.switch_to(&tree.files)?;
        let mut program = tree.program.with_mutants(|_| false);
        for (_, function) in
            program.functions.iter_mut_enumerated().filter(|(id, _)| !tree.program.described.contains_key(id))
        {
            function.probes.clear();
        }
        let workspace = self.request.quietly_in(&tree.project).instrumented(&program)?;
        let built = workspace.builder(Purpose::TestsToCompare).and_then(|builder| {
            let Plan { is_optimised, optimises_dependencies, .. } = present.baseline.instrumentation.plan;
            let compiled = builder.compile(Plan { is_optimised, optimises_dependencies, ..Plan::default() })?;
            let (outline, facts) = (Outline::new(&program, builder.inputs(&compiled)), builder.facts(&compiled));
            Ok((builder.complete(compiled, with_doctests && tree.project.has_doctests())?, outline, facts))
        });
        let (build, outline, facts) = match built {
            Err(error) if error.is::<Broken>() => return Ok(None),
            built => built?,
        };
        let mut own_facts = present.baseline.facts.clone();
        own_facts.retain(|fact, _| !matches!(fact, Fact::Input(_)));
        let all = &list_tests(workspace.launcher(), &build)?;
        let mut runner = workspace.runner();
        runner.takes_turns = present.runner.takes_turns;
        let (counterparts, is_built_alike) =
            (counterparts(&present.baseline.tests, all), first_difference(&facts, &own_facts).is_none());
        job(Other {
            side: side(&workspace, &runner),
            all,
            counterparts,
            outline,
            compiled: &build.instrumentation.compiled,
            is_built_alike,
        })
        .map(Some)
    }

    pub fn through_tests(&self, present: &Traced) -> Result<Witnessed> {
        let Traced { workspace, baseline, .. } = present;
        workspace.sandbox_settings.protection.require()?;
        self.request.events.send(Event::Phase(Phase::Comparing));
        let marks = change::marks(&self.change, NEW, &self.new);
        let inputs = Vec::from_iter(self.changed_inputs(baseline).into_iter().cloned());
        let comparison = self.comparison();
        let has_other_data = comparison
            .other_files
            .iter()
            .any(|path| !is_rust(path) || baseline.outline.inputs().iter().all(|it| it.source.path != *path));
        let is_watched = workspace.sandbox_settings.protection.is_supervised();
        let reads_other_data =
            |test: &Profile| has_other_data && (!is_watched || was_read(&test.reach.variables, ANY_FILE.as_bytes()));
        let readers = baseline.tests.all.iter().filter(|test| reads_other_data(test));
        let mut witnessed = Witnessed {
            seen: Seen::default(),
            unneeded: None,
            intent: None,
            build: baseline.instrumentation.clone(),
            compiled_then: None,
            inputs: inputs.clone(),
            nearby: NearbyTests::default(),
            less_tested: Some(readers.flat_map(|test| self.new.used_by(&test.reach.blocks)).collect()),
        };

        let runs_in_build = marks.iter().any(|(block, _)| baseline.instrumentation.run_in_build.blocks.contains(block));
        let mut affected = Vec::new();
        for test in baseline.tests.all.iter().filter(|test| !test.is_repeat) {
            let hunks = marks.iter().filter(|(block, _)| test.reach.blocks.contains(block)).map(|(_, hunk)| *hunk);
            let items = self.change.items_of(hunks);
            let is_affected =
                runs_in_build || !inputs.is_empty() || (!items.is_empty() && self.change.may_alter_calls());
            affected.extend((is_affected && is_usable(test)).then_some(test));
            for item in items {
                let obstacle = test.need.clone().map_or(Uncompared::NoUsableTest, Uncompared::TestNeeds);
                witnessed.seen.tally(item).add_obstacle(obstacle);
            }
            let marked = test.reach.blocks.intersection(&self.new.marked);
            witnessed.seen.reached[NEW].extend(marked.map(|&block| self.new.block_place(block)));
        }
        let file = |block: &BlockId| self.new.functions[self.new.blocks[*block].function].file;
        let files = HashSet::<_>::from_iter(marks.iter().map(|(block, _)| file(block)));
        let comes_near =
            |test: &&Profile| is_usable(test) && test.reach.blocks.iter().any(|it| files.contains(&file(it)));
        let near = baseline.tests.all.iter().filter(comes_near);
        witnessed.nearby = NearbyTests {
            run_change: affected.iter().map(|test| test.name().clone()).collect(),
            run_files: near.map(|test| test.name().clone()).collect(),
        };
        let may_weaken = comparison.may_weaken_tests && (comparison.edits_test_code || !inputs.is_empty());
        if self.old.project.packages.is_empty() || (affected.is_empty() && !may_weaken) {
            return Ok(witnessed);
        }

        // Doctests are slow to build, so they are witnesses only where no other test is.
        let is_run_by_others =
            |block: &BlockId| affected.iter().any(|it| !it.test.needs_doctests() && it.reach.blocks.contains(block));
        let has_own_block =
            |it: &&Profile| it.reach.blocks.intersection(&self.new.marked).any(|block| !is_run_by_others(block));
        let with_doctests = self.request.doctests && (comparison.edits_doctests || affected.iter().any(has_own_block));
        affected.retain(|test| with_doctests || !test.test.needs_doctests());

        let mut telling = affected.clone();
        let compared = self.with_tests_of(&self.old, present, with_doctests, |other| {
            let used = if may_weaken { other.used_by_former_tests(baseline)? } else { Some(Names::new()) };
            let is_edited = |test: &Profile| {
                let is_other = |own: &Test| other.outline.of_test(&own.name) != baseline.outline.of_test(test.name());
                other.counterparts.get(&test.id).is_none_or(|own| comparison.edits_test_code && is_other(own))
            };
            let (altered, same): (Vec<_>, Vec<_>) =
                affected.iter().partition(|it| is_edited(it) || reads_other_data(it));
            let (mut seen, mut failing) = present.compare(&other, &self.change, &same)?;
            // Where such a test differs, its own change may be the cause.
            let (mut of_altered, also_failing) = present.compare(&other, &self.change, &altered)?;
            let has_differed = !std::mem::take(&mut of_altered.differences).is_empty();
            seen.absorb(of_altered);
            failing.extend(also_failing);
            telling.retain(|test| {
                failing.contains(&test.id) || is_edited(test) || (has_differed && reads_other_data(test))
            });
            witnessed.compiled_then = Some(other.compiled.clone());
            Ok((seen, used))
        })?;
        let (seen, used) = compared.unwrap_or_else(|| (self.unbuilt(), None));
        witnessed.seen.absorb(seen);
        witnessed.less_tested = witnessed.less_tested.zip(used).map(|(readers, used)| &readers | &used);
        if !telling.is_empty() {
            self.find_intent(present, [&telling, &affected], &mut witnessed)?;
        }
        Ok(witnessed)
    }

    pub(super) fn unbuilt(&self) -> Seen {
        let mut seen = Seen::default();
        self.change.items.indices().for_each(|item| seen.tally(item).add_obstacle(Uncompared::OldDoesNotBuild));
        seen
    }

    /// The working tree with some edits undone, and the change from there.
    fn without(&self, edits: &[Edit]) -> Result<(Tree, Change)> {
        let hunks = edits.iter().filter_map(|edit| if let Edit::Hunk(hunk) = edit { Some(*hunk) } else { None });
        let mut files: Files = change::undoing(&self.change, &self.new, &Vec::from_iter(hunks));
        files
            .extend(self.diff.before.clone().into_iter().filter(|(path, _)| edits.contains(&Edit::File(path.clone()))));
        let mut tree = self.earlier.read(files, OperatorChoice::NONE)?;
        let change = change::between([&tree.program, &self.new]);
        change::describe_alike(&change, &mut tree.program, &self.new);
        Ok((tree, change))
    }

    /// The `telling` tests are those that may need the change.
    fn find_intent(
        &self,
        present: &Traced,
        [telling, affected]: [&[&Profile]; 2],
        witnessed: &mut Witnessed,
    ) -> Result<()> {
        let hunks = self.change.hunks.iter_enumerated().filter(|(_, hunk)| hunk.old_text.is_some());
        let edits =
            Vec::from_iter(hunks.map(|(id, _)| Edit::Hunk(id)).chain(witnessed.inputs.iter().cloned().map(Edit::File)));
        let events = self.request.events;
        events.send(Event::UndoesEdits(edits.len()));
        let has_doctests = |tests: &[&Profile]| tests.iter().any(|it| it.test.needs_doctests());
        let attempt = |undone: &[Edit]| {
            let tree = match self.without(undone) {
                Err(error) if error.is::<Broken>() => return Ok(Trial::DoesNotBuild),
                found => found?.0,
            };
            let trial = self.with_tests_of(&tree, present, has_doctests(telling), |other| other.trial(telling))?;
            Ok(trial.unwrap_or(Trial::DoesNotBuild))
        };
        let mut intent = intent::find(&self.change, edits, attempt)?;
        let program: &Program = &self.new;
        let run = telling.iter().flat_map(|test| test.reach.blocks.intersection(&program.marked));
        intent.tested = run.map(|&block| program.block_place(block)).collect();
        if !intent.undone.is_empty() {
            let (tree, change) = self.without(&intent.undone)?;
            let tests = if intent.needed.is_empty() && intent.stuck.is_empty() { telling } else { affected };
            let compared = self
                .with_tests_of(&tree, present, has_doctests(tests), |other| present.compare(&other, &change, tests))?;
            witnessed.unneeded = Some((tree, change, compared.map(|(seen, _)| seen).unwrap_or_default()));
        }
        witnessed.intent = Some(intent);
        Ok(())
    }
}
