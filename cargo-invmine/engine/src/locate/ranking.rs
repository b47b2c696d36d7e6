//! Adds up the evidence into one list of suspects.

use super::forced_branches::ForcedBranch;
use super::observed::{Failing, Observed, Sighting};
use super::output::{FailurePlaces, PlacedFailure, Printed};
use super::{Clue, Story, Suspect, prediction::Prediction, probing::FailureChange, probing::Probed, recent::Changes};
use invmine_analysis::locate::mutants::{self, Likeness};
use invmine_analysis::locate::{self, Evidence, Source};
use invmine_model::{Block, BlockId, Function, FunctionId, Mutant, Program};
use invmine_store::TrainedModel;
use std::collections::BTreeMap;

type Effect = mutants::Effect<BlockId>;

/// Two failing tests share a cause if one's best function is among this many of the other's.
const SHORTLIST: usize = 5;
const SUSPECT_LINES: usize = 3;
/// What is left of the score of code that gave nothing to the failure. A value may have got there through code that is not traced.
const IDLE_SHARE: f64 = 0.25;

/// All that is known of some failing tests. What was not gathered is empty.
pub struct Inquiry<'a> {
    program: &'a Program,
    failures: Vec<PlacedFailure>,
    observed: Option<&'a Observed>,
    trained: Prediction,
    pub probed: Option<&'a Probed>,
    pub changes: Changes,
}

impl<'a> Inquiry<'a> {
    fn new(places: &FailurePlaces<'a>, failures: Vec<PlacedFailure>, model: Option<&TrainedModel>) -> Self {
        let trained = model.map(|model| Prediction::new(model, places, &failures)).unwrap_or_default();
        Self { program: places.program, failures, observed: None, trained, probed: None, changes: Changes::new() }
    }

    pub fn of_run(program: &'a Program, observed: &'a Observed, model: Option<&TrainedModel>) -> Self {
        let places = FailurePlaces::new(program);
        let failures = observed.failing.iter().map(|it| places.place(&it.printed, Some(it.stack.clone())));
        Self { observed: Some(observed), ..Self::new(&places, failures.collect(), model) }
    }

    pub fn of_log(program: &'a Program, printed: &[Printed], model: Option<&TrainedModel>) -> Self {
        let places = FailurePlaces::new(program);
        let failures = printed.iter().map(|it| places.place(it, (!it.frames.is_empty()).then(|| places.stack(it))));
        Self::new(&places, failures.collect(), model)
    }

    fn failure_changes(&self) -> &[FailureChange] {
        self.probed.map_or(&[], |probed| &probed.failure_changes)
    }

    fn forced_branches(&self, test: usize) -> &[ForcedBranch] {
        self.probed.and_then(|probed| probed.forced_branches.get(&test)).map_or(&[], Vec::as_slice)
    }

    fn neighbour(&self, test: usize, block: BlockId) -> Option<&(f64, Mutant)> {
        self.probed?.neighbours.get(&test)?.nearest.get(&block)
    }

    /// The likeliest function, if one of its mutants repairs every failing test and breaks no other.
    pub fn repaired_leader(&self) -> Option<FunctionId> {
        let all = Vec::from_iter(0..self.failures.len());
        let leader = self.program.blocks[self.ranked(&all, None).first()?.0].function;
        self.failure_changes().iter().any(|it| it.mutant.function == Some(leader) && it.repairs(&all)).then_some(leader)
    }

    /// That of the first test of each cause.
    pub fn stories(&self, only: Option<Source>) -> Vec<Story> {
        let story = |(tests, cause): (Vec<usize>, usize)| {
            let Failing { name, printed, call, origin, .. } = self.observed?.failing.get(*tests.first()?)?;
            let smaller = self.probed.and_then(|it| it.neighbours.get(&tests[0])?.smallest.clone());
            Some(Story {
                test: name.clone(),
                printed: printed.clone(),
                cause,
                call: call.clone(),
                origin: origin.clone(),
                smaller,
            })
        };
        self.causes(only).into_iter().zip(1..).filter_map(story).collect()
    }

    fn causes(&self, only: Option<Source>) -> Vec<Vec<usize>> {
        let all = Vec::from_iter(0..self.failures.len());
        let shortlist = |&test: &usize| {
            let mut functions = Vec::new();
            for (block, ..) in self.ranked(&[test], only) {
                let function = self.program.blocks[block].function;
                functions.extend((functions.len() < SHORTLIST && !functions.contains(&function)).then_some(function));
            }
            functions
        };
        if only.is_none() { locate::causes(&Vec::from_iter(all.iter().map(shortlist))) } else { vec![all] }
    }

    /// The likeliest come first. With `only`, no other evidence counts.
    pub fn suspects(&self, only: Option<Source>) -> Vec<Suspect> {
        let mut suspects = Vec::new();
        for (tests, cause) in self.causes(only).iter().zip(1..) {
            let mut lines = self.lines(tests);
            for (block, evidence, score) in self.ranked(tests, only) {
                let lines = lines.remove(&block).unwrap_or_default();
                suspects.push(Suspect { cause, lines, evidence, score, ..self.suspect(block, tests) });
            }
        }
        let length = |it: &Suspect| self.program.block_lines(it.block)[1] - self.program.block_lines(it.block)[0];
        suspects.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| length(a).cmp(&length(b))));
        suspects
    }

    fn ranked(&self, cause: &[usize], only: Option<Source>) -> Vec<(BlockId, Evidence, f64)> {
        let mut blocks = self.evidence(cause, only.is_none());
        blocks.retain(|_, evidence| {
            evidence.retain(|source, value| *value > 0.0 && only.is_none_or(|only| only == *source));
            !evidence.is_empty()
        });
        let scores = locate::combine(&Vec::from_iter(blocks.values().cloned()));
        let mut ranked = Vec::from_iter(blocks.into_iter().zip(scores).map(|((block, it), score)| (block, it, score)));
        for (.., score) in ranked.iter_mut().filter(|it| only.is_none() && self.is_idle(it.0, cause)) {
            *score *= IDLE_SHARE;
        }
        ranked.sort_by(|a, b| b.2.total_cmp(&a.2));
        ranked
    }

    /// Whether no value of its function reached the failures, and none of its mutants changed what they compared.
    fn is_idle(&self, block: BlockId, cause: &[usize]) -> bool {
        let function = self.program.blocks[block].function;
        let bears = |it: &FailureChange| {
            it.effect.failing.iter().any(|it| cause.contains(&it.0) && it.1 != Likeness::Elsewhere)
        };
        self.observed.is_some_and(|observed| cause.iter().all(|&test| observed.failing[test].idle.contains(&function)))
            && !self.failure_changes().iter().any(|it| it.mutant.function == Some(function) && bears(it))
    }

    /// For each block, the lines on which mutants, forced branches and panics bear most on a cause.
    fn lines(&self, cause: &[usize]) -> BTreeMap<BlockId, Vec<usize>> {
        let (program, mut weights) = (self.program, BTreeMap::<BlockId, BTreeMap<usize, f64>>::new());
        let effects = Vec::from_iter(self.failure_changes().iter().map(|it| it.effect.clone()));
        let failure_changes = self.failure_changes().iter().map(|it| &it.mutant).zip(mutants::weights(&effects, cause));
        let forced_branches = cause.iter().flat_map(|&test| {
            self.forced_branches(test).iter().map(move |it| (&it.mutant, 1.0 / self.forced_branches(test).len() as f64))
        });
        for (mutant, weight) in failure_changes.chain(forced_branches).filter(|(_, weight)| *weight > 0.0) {
            let line = program.source(mutant.file).line(mutant.range.start);
            mutant
                .block
                .into_iter()
                .for_each(|block| *weights.entry(block).or_default().entry(line).or_default() += weight);
        }
        for &test in cause {
            let Some((function, line)) = self.failures[test].panic else { continue };
            let blocks = program
                .blocks
                .indices()
                .filter(|&id| program.blocks[id].function == function && self.is_at_frame(id, test));
            blocks.for_each(|block| *weights.entry(block).or_default().entry(line).or_default() += 1.0);
        }
        let best = |lines: BTreeMap<usize, f64>| {
            let mut lines = Vec::from_iter(lines);
            lines.sort_by(|a, b| b.1.total_cmp(&a.1));
            lines.iter().take(SUSPECT_LINES).filter(|it| it.1 * 2.0 >= lines[0].1).map(|it| it.0).collect()
        };
        weights.into_iter().map(|(block, lines)| (block, best(lines))).collect()
    }

    fn evidence(&self, cause: &[usize], with_branches: bool) -> BTreeMap<BlockId, Evidence> {
        let program = self.program;
        let effects: Vec<Effect> = self.failure_changes().iter().map(|it| it.effect.clone()).collect();
        let weighed =
            |effects: &[Effect]| self.pooled(effects.iter().map(|it| it.block).zip(mutants::weights(effects, cause)));
        let mut bayes = BTreeMap::<BlockId, f64>::new();
        for (&block, probability) in cause.iter().filter_map(|&test| self.trained.probabilities.get(test)).flatten() {
            *bayes.entry(block).or_default() += probability / cause.len() as f64;
        }
        let spectrum = self.observed.map(|observed| observed.spectrum(cause, with_branches));
        let (live, trained) = (weighed(&effects), weighed(&self.trained.effects));
        let forced_branches = cause.iter().flat_map(|&test| {
            let all = self.forced_branches(test);
            all.iter().filter_map(move |it| Some((it.mutant.block?, 1.0 / (all.len() * cause.len()) as f64)))
        });
        let forced_branches = self.pooled(forced_branches);
        // A log does not say what ran, so there any block may be at fault.
        let is_candidate = |block: &BlockId| spectrum.as_ref().is_none_or(|spectrum| spectrum.contains_key(block));
        let of_block = |block: BlockId| {
            let function = program.blocks[block].function;
            let value = |values: &BTreeMap<BlockId, f64>| values.get(&block).copied().unwrap_or(0.0);
            let mean = |of_test: &dyn Fn(usize) -> Option<f64>| {
                cause.iter().filter_map(|&test| of_test(test)).sum::<f64>() / cause.len() as f64
            };
            let failing = |test: usize| self.observed.map(|observed| &observed.failing[test]);
            let is_on_stack = |test: usize| {
                let depth = self.failures[test].stack.iter().position(|&it| it == function);
                depth.filter(|_| self.is_at_frame(block, test))
            };
            Evidence::from([
                (Source::Spectrum, spectrum.as_ref().map_or(0.0, value)),
                (Source::Mutants, value(&live)),
                (Source::Training, value(&trained)),
                (Source::Changes, self.changes.get(&block).map_or(0.0, |(weight, _)| *weight)),
                (Source::Bayes, value(&bayes)),
                (Source::Backtrace, mean(&|test| is_on_stack(test).map(|depth| 1.0 / (depth + 1) as f64))),
                (Source::Invariants, mean(&|test| failing(test)?.broken.contains_key(&function).then_some(1.0))),
                (Source::Size, spectrum.as_ref().map_or(0.0, |_| (self.lines_inside(function).max(2) as f64).ln())),
                (Source::Flips, value(&forced_branches)),
                (Source::Neighbours, mean(&|test| self.neighbour(test, block).map(|it| it.0))),
                (Source::Origin, mean(&|test| (failing(test)?.maker(program)? == function).then_some(1.0))),
                (Source::CallOrder, mean(&|test| failing(test)?.order.get(&function).copied())),
            ])
        };
        program.blocks.indices().filter(is_candidate).map(|block| (block, of_block(block))).collect()
    }

    fn lines_inside(&self, function: FunctionId) -> usize {
        let Function { file, line, range, .. } = &self.program.functions[function];
        self.program.source(*file).line(range.end).saturating_sub(*line)
    }

    /// Whether a block of a function on the stack was running. Only the innermost frame has a line.
    fn is_at_frame(&self, block: BlockId, test: usize) -> bool {
        let (Block { function, parent, .. }, [first, last]) =
            (&self.program.blocks[block], self.program.block_lines(block));
        let panic = self.failures[test].panic.filter(|(innermost, _)| innermost == function);
        panic.map_or(parent.is_none(), |(_, line)| (first..=last).contains(&line))
    }

    /// A fault is seldom the very edit of a mutant, but is often near one. So a function's blocks
    /// pool their weights: its heaviest gets the whole sum, and no other less than half.
    fn pooled(&self, weights: impl Iterator<Item = (BlockId, f64)>) -> BTreeMap<BlockId, f64> {
        let blocks = &self.program.blocks;
        let (mut own, mut of_function) = (BTreeMap::<BlockId, f64>::new(), BTreeMap::<FunctionId, (f64, f64)>::new());
        for (block, weight) in weights.filter(|(_, weight)| *weight > 0.0) {
            *own.entry(block).or_default() += weight;
        }
        for (&block, &weight) in &own {
            let (sum, most) = of_function.entry(blocks[block].function).or_default();
            (*sum, *most) = (*sum + weight, most.max(weight));
        }
        let share = |block: BlockId| {
            let (sum, most) = of_function.get(&blocks[block].function)?;
            Some((block, sum * (1.0 + own.get(&block).unwrap_or(&0.0) / most) / 2.0))
        };
        blocks.indices().filter_map(share).collect()
    }

    /// A branch of a block that all the tests of a cause enter, and no passing test does.
    fn failing_branch(&self, block: BlockId, cause: &[usize]) -> Option<BlockId> {
        let (observed, blocks) = (self.observed?, &self.program.blocks);
        let is_passed = |block| observed.passing.contains_key(&(block, Sighting::Enters));
        let is_failed =
            |block| cause.iter().all(|&test| observed.failing[test].sightings.contains(&(block, Sighting::Enters)));
        let mut branches = blocks.indices().filter(|&branch| blocks[branch].parent == Some(block) && is_passed(block));
        branches.find(|&branch| is_failed(branch) && !is_passed(branch))
    }

    fn suspect(&self, block: BlockId, cause: &[usize]) -> Suspect {
        let (function, entering, mut clues) =
            (self.program.blocks[block].function, (block, Sighting::Enters), Vec::new());
        let failing = |test: usize| self.observed.map(|observed| &observed.failing[test]);
        let name =
            |test| failing(test).map_or_else(|| self.failures[test].features.test.clone(), |it| it.name.to_string());
        if let Some(&test) = cause.iter().find(|&&test| self.failures[test].stack.contains(&function)) {
            clues.push(Clue::OnStack { test: name(test), message: self.failures[test].headline.clone() });
        }
        clues.extend(cause.iter().find_map(|&test| failing(test)?.broken.get(&function)).cloned().map(Clue::Broke));
        clues.extend(cause.iter().find_map(|&test| {
            let (call, part) = failing(test)?.origin.as_ref()?;
            Some(Clue::GivesWrongValue {
                part: part.clone().filter(|_| self.program.function_of(&call.function) == Some(function))?,
            })
        }));
        clues.extend(cause.iter().find_map(|&test| {
            let ForcedBranch { mutant, hit, hits } =
                self.forced_branches(test).iter().find(|it| it.mutant.block == Some(block))?;
            let line = self.program.source(mutant.file).line(mutant.range.start);
            Some(Clue::ForcedBranch { line, hit: *hit, hits: *hits, test: name(test) })
        }));
        clues.extend(cause.iter().find_map(|&test| {
            let (_, input) = self.neighbour(test, block).filter(|(nearness, _)| *nearness == 1.0)?;
            Some(Clue::NeighbourPasses { input: input.clone(), test: name(test) })
        }));
        clues.extend(self.failing_branch(block, cause).map(Clue::BranchOfFailingTests));
        let changed = self.changes.get(&block).map(|(_, it)| it.map(|revision| Clue::ChangedAfter { revision }));
        clues.extend(changed.map(|clue| clue.unwrap_or(Clue::Uncommitted)));
        let is_relevant = |it: &Effect| it.block == block && it.failing.iter().any(|(test, _)| cause.contains(test));
        let alike = self.trained.effects.iter().filter(|effect| is_relevant(effect) && effect.broken == 0.0).count();
        clues.extend((alike > 0).then_some(Clue::TrainedAlike { mutants: alike }));

        let local = self.failure_changes().iter().filter(|failure_change| is_relevant(&failure_change.effect));
        // Of several repairs, the smallest edit is the likeliest to be meant.
        let fix =
            local.clone().filter(|it| it.repairs(cause)).min_by_key(|it| it.mutant.range.len() + it.mutant.to.len());
        let rank = |failure_change: &FailureChange| failure_change.effect.failing[0].1.rank();
        let closest = local.min_by(|a, b| rank(a).cmp(&rank(b)).then(a.effect.broken.total_cmp(&b.effect.broken)));
        if let Some(FailureChange { effect, mutant }) = closest.filter(|_| fix.is_none()) {
            let ((test, likeness), others_broken) = (effect.failing[0], effect.broken.round() as usize);
            let passes = likeness == Likeness::Exact;
            clues.push(Clue::NearMiss { mutant: mutant.clone(), test: name(test), passes, others_broken });
        }
        let running =
            cause.iter().copied().filter(|&test| failing(test).is_none_or(|it| it.sightings.contains(&entering)));
        let passing_tests = self.observed.and_then(|observed| observed.passing.get(&entering).copied()).unwrap_or(0);
        let (failing_tests, fix) =
            (running.map(name).collect(), fix.map(|failure_change| failure_change.mutant.clone()));
        Suspect { failing_tests, passing_tests, clues, fix, ..Suspect::new(block) }
    }
}
