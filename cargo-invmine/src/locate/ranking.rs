//! Adds up the evidence into one list of suspects.

use super::experiments::Experiment;
use super::observed::{Event, Observed};
use super::output::{Places, Printed};
use super::trained::Model;
use crate::cli::Method;
use crate::mutate::{BlockId, FunctionId};
use crate::report::model::Suspect;
use crate::report::progress::count;
use invmine_analysis::locate::bayes::Failure;
use invmine_analysis::locate::mutants::{self, Effect, Likeness};
use invmine_analysis::locate::{self, Evidence, Source};
use std::collections::BTreeMap;

/// Two failing tests share a cause if one's best function is among this many of the other's.
const SHORTLIST: usize = 5;

/// All that is known of some failing tests. What was not gathered is empty.
pub struct Case<'a> {
    places: Places<'a>,
    failures: Vec<(Failure, u32)>,
    /// For each failure, the functions on its stack.
    stacks: Vec<Vec<FunctionId>>,
    observed: Option<&'a Observed>,
    predictions: Vec<BTreeMap<BlockId, f64>>,
    trained: Vec<Effect>,
    pub experiments: Vec<Experiment>,
    pub changes: BTreeMap<BlockId, (f64, String)>,
}

impl<'a> Case<'a> {
    fn new(
        places: Places<'a>,
        failures: Vec<(Failure, u32)>,
        stacks: Vec<Vec<FunctionId>>,
        model: Option<&Model>,
    ) -> Self {
        let (predictions, trained) =
            model.map(|it| (it.predict(&places, &failures), it.effects(&places, &failures))).unwrap_or_default();
        Self {
            places,
            failures,
            stacks,
            observed: None,
            predictions,
            trained,
            experiments: Vec::new(),
            changes: BTreeMap::new(),
        }
    }

    pub fn of_run(places: Places<'a>, observed: &'a Observed, model: Option<&Model>) -> Self {
        let failures = observed
            .failing
            .iter()
            .map(|it| (places.failure(&it.printed, Some(&it.stack)), it.printed.digest()))
            .collect();
        Self {
            observed: Some(observed),
            ..Self::new(places, failures, observed.failing.iter().map(|it| it.stack.clone()).collect(), model)
        }
    }

    pub fn of_log(places: Places<'a>, printed: &[Printed], model: Option<&Model>) -> Self {
        let stacks: Vec<Vec<FunctionId>> = printed.iter().map(|it| places.stack(it)).collect();
        let failure = |(it, stack): (&Printed, &Vec<FunctionId>)| {
            (places.failure(it, (!it.frames.is_empty()).then_some(stack)), it.digest())
        };
        let failures = printed.iter().zip(&stacks).map(failure).collect();
        Self::new(places, failures, stacks, model)
    }

    /// The likeliest come first.
    pub fn suspects(&self, method: Method) -> Vec<Suspect> {
        let all = Vec::from_iter(0..self.failures.len());
        let shortlist = |&test: &usize| {
            let mut functions = Vec::new();
            for (block, ..) in self.ranked(&[test], method) {
                let function = self.places.program.blocks[block].function;
                functions.extend((functions.len() < SHORTLIST && !functions.contains(&function)).then_some(function));
            }
            functions
        };
        let causes = if method == Method::All {
            locate::causes(&all.iter().map(shortlist).collect::<Vec<_>>())
        } else {
            vec![all]
        };
        let mut suspects = Vec::new();
        for (cause, number) in causes.iter().zip(1..) {
            let ranked = self.ranked(cause, method).into_iter();
            suspects.extend(ranked.map(|(block, evidence, score)| Suspect {
                cause: number,
                evidence,
                score,
                ..self.describe(block, cause)
            }));
        }
        suspects.sort_by(|a, b| {
            b.score.total_cmp(&a.score).then((a.lines[1] - a.lines[0]).cmp(&(b.lines[1] - b.lines[0])))
        });
        suspects
    }

    fn ranked(&self, cause: &[usize], method: Method) -> Vec<(BlockId, Evidence, f64)> {
        let mut blocks = self.evidence(cause, method == Method::All);
        let only = match method {
            Method::All => None,
            Method::Backtrace => Some(Source::Backtrace),
            Method::Bayes => Some(Source::Bayes),
            Method::Ochiai => Some(Source::Spectrum),
        };
        blocks.values_mut().for_each(|evidence| {
            evidence.retain(|source, value| *value > 0.0 && only.is_none_or(|only| only == *source))
        });
        let (blocks, evidence): (Vec<BlockId>, Vec<Evidence>) =
            blocks.into_iter().filter(|(_, evidence)| !evidence.is_empty()).unzip();
        let scores = locate::combine(&evidence);
        let mut ranked: Vec<_> = blocks
            .into_iter()
            .zip(evidence)
            .zip(scores)
            .map(|((block, evidence), score)| (block, evidence, score))
            .collect();
        ranked.sort_by(|a, b| b.2.total_cmp(&a.2));
        ranked
    }

    fn evidence(&self, cause: &[usize], with_branches: bool) -> BTreeMap<BlockId, Evidence> {
        let program = self.places.program;
        let effects: Vec<Effect> = self.experiments.iter().map(|it| it.effect.clone()).collect();
        let weighed =
            |effects: &[Effect]| self.pooled(effects.iter().map(|it| it.block).zip(mutants::weights(effects, cause)));
        let mut bayes = BTreeMap::<BlockId, f64>::new();
        for (&block, probability) in cause.iter().filter_map(|&test| self.predictions.get(test)).flatten() {
            *bayes.entry(block).or_default() += probability / cause.len() as f64;
        }
        let spectrum = self.observed.map(|observed| observed.spectrum(cause, with_branches));
        let (live, trained) = (weighed(&effects), weighed(&self.trained));
        // A log does not say what ran, so there any block may be at fault.
        let is_candidate = |block: &BlockId| spectrum.as_ref().is_none_or(|spectrum| spectrum.contains_key(block));
        let of_block = |block: BlockId| {
            let (function, value) = (program.blocks[block].function, |values: &BTreeMap<BlockId, f64>| {
                values.get(&block).copied().unwrap_or(0.0)
            });
            let mean = |of_test: &dyn Fn(usize) -> Option<f64>| {
                cause.iter().filter_map(|&test| of_test(test)).sum::<f64>() / cause.len() as f64
            };
            let failing = |test: usize| self.observed.map(|observed| &observed.failing[test]);
            let is_on_stack = |test: usize| {
                self.stacks[test].iter().position(|&it| it == function).filter(|_| self.is_at_frame(block, test))
            };
            Evidence::from([
                (Source::Spectrum, spectrum.as_ref().map_or(0.0, value)),
                (Source::Mutants, value(&live)),
                (Source::Training, value(&trained)),
                (Source::Changes, self.changes.get(&block).map_or(0.0, |(weight, _)| *weight)),
                (Source::Bayes, value(&bayes)),
                (Source::Backtrace, mean(&|test| is_on_stack(test).map(|depth| 1.0 / (depth + 1) as f64))),
                (Source::Invariants, mean(&|test| failing(test)?.broken.contains_key(&function).then_some(1.0))),
                (Source::CallOrder, mean(&|test| failing(test)?.order.get(&function).copied())),
            ])
        };
        (0..program.blocks.len()).filter(is_candidate).map(|block| (block, of_block(block))).collect()
    }

    /// Whether a block of a function on the stack was running. Only the innermost frame has a line.
    fn is_at_frame(&self, block: BlockId, test: usize) -> bool {
        let program = self.places.program;
        let function = program.blocks[block].function;
        let offset = self.failures[test]
            .0
            .place
            .strip_prefix(&self.places.keys[function])
            .and_then(|rest| rest.strip_prefix('+')?.parse::<usize>().ok());
        let [first, last] = program.block_lines(block);
        offset.map_or(program.blocks[block].parent.is_none(), |offset| {
            (first..=last).contains(&(program.functions[function].line + offset))
        })
    }

    /// A fault is seldom the very edit of a mutant, but is often near one. So a function's blocks
    /// pool their weights: its heaviest gets the whole sum, and no other less than half.
    fn pooled(&self, weights: impl Iterator<Item = (BlockId, f64)>) -> BTreeMap<BlockId, f64> {
        let blocks = &self.places.program.blocks;
        let (mut own, mut of_function) = (BTreeMap::<BlockId, f64>::new(), BTreeMap::<FunctionId, (f64, f64)>::new());
        weights
            .filter(|(_, weight)| *weight > 0.0)
            .for_each(|(block, weight)| *own.entry(block).or_default() += weight);
        for (&block, &weight) in &own {
            let (sum, most) = of_function.entry(blocks[block].function).or_default();
            (*sum, *most) = (*sum + weight, most.max(weight));
        }
        let share = |block: BlockId| {
            let (sum, most) = of_function.get(&blocks[block].function)?;
            Some((block, sum * (1.0 + own.get(&block).unwrap_or(&0.0) / most) / 2.0))
        };
        (0..blocks.len()).filter_map(share).collect()
    }

    /// A branch of a block that all the tests of a cause enter, and no passing test does.
    fn failing_branch(&self, block: BlockId, cause: &[usize]) -> Option<BlockId> {
        let (observed, blocks) = (self.observed?, &self.places.program.blocks);
        let is_passed = |block| observed.passing.contains_key(&(block, Event::Enters));
        let is_failed =
            |block| cause.iter().all(|&test| observed.failing[test].events.contains(&(block, Event::Enters)));
        let mut branches = (0..blocks.len()).filter(|&branch| blocks[branch].parent == Some(block) && is_passed(block));
        branches.find(|&branch| is_failed(branch) && !is_passed(branch))
    }

    fn describe(&self, block: BlockId, cause: &[usize]) -> Suspect {
        let (program, event) = (self.places.program, (block, Event::Enters));
        let (function, mut notes) = (program.blocks[block].function, Vec::new());
        let running = cause
            .iter()
            .filter(|&&test| self.observed.is_none_or(|observed| observed.failing[test].events.contains(&event)));
        let name = |&test: &usize| {
            self.observed.map_or(&self.failures[test].0.test, |observed| &observed.failing[test].name).clone()
        };
        let crashed = cause.iter().find(|&&test| self.stacks[test].contains(&function));
        notes
            .extend(crashed.map(|test| {
                format!("it is on the stack when `{}` fails: {}", name(test), self.failures[*test].0.kind)
            }));
        notes.extend(
            cause
                .iter()
                .find_map(|&test| self.observed?.failing[test].broken.get(&function))
                .into_iter()
                .flatten()
                .cloned(),
        );
        notes.extend(self.failing_branch(block, cause).map(|branch| {
            let (line, when) = (program.block_lines(branch)[0], &program.blocks[branch].entered_when);
            format!("only failing tests enter the branch on line {line}, where {when}")
        }));
        notes.extend(self.changes.get(&block).map(|(_, when)| when.clone()));
        let is_relevant =
            |effect: &Effect| effect.block == block && effect.failing.iter().any(|(test, _)| cause.contains(test));
        let alone = self.trained.iter().filter(|effect| is_relevant(effect) && effect.broken == 0.0).count();
        notes.extend(
            (alone > 0).then(|| format!("in training, {} here failed no tests but these", count(alone, "mutant"))),
        );
        let local = || self.experiments.iter().filter(|it| is_relevant(&it.effect));
        // Of several repairs, the smallest edit is the likeliest to be meant.
        let fix = local().filter(|it| it.repairs(cause)).min_by_key(|it| it.mutant.from.len() + it.mutant.to.len());
        let closest = local().min_by(|a, b| {
            (a.effect.failing[0].1, a.effect.broken)
                .partial_cmp(&(b.effect.failing[0].1, b.effect.broken))
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        notes.extend(closest.filter(|_| fix.is_none()).map(|Experiment { effect, mutant }| {
            let (test, likeness) = effect.failing[0];
            let change = if likeness == Likeness::Exact { "passes" } else { "fails in another way" };
            let broken = match effect.broken.round() as usize {
                0 => "no other test breaks".to_owned(),
                1 => "another test breaks".to_owned(),
                many => format!("about {many} other tests break"),
            };
            format!("with {} on line {}, `{}` {change}, and {broken}", mutant.edit(), mutant.line, name(&test))
        }));
        Suspect {
            function: program.functions[function].name.clone(),
            file: program.block_source(block).name.clone(),
            lines: program.block_lines(block),
            failing_tests: running.map(name).collect(),
            passing_tests: self.observed.and_then(|observed| observed.passing.get(&event).copied()).unwrap_or(0),
            notes,
            fix: fix.map(|it| it.mutant.clone()),
            ..Suspect::default()
        }
    }
}
