//! No test runs the mutant: finds the test that gets closest, and what it would have to do.

use super::Diagnoser;
use crate::mutate::{BlockId, FunctionId};
use crate::report::model::{Diagnosis, Outcome, Region, Verdict};

impl Diagnoser<'_> {
    pub(super) fn unreached(&self) -> Verdict {
        let (program, tests) = (self.program, &self.trial.bench.tests);
        let verdict = Verdict { diagnosis: Some(Diagnosis::Unreached), ..Verdict::new(Outcome::Unreached) };
        let lineage = std::iter::successors(self.mutant.block, |&block| program.blocks[block].parent);
        let outermost = lineage.take_while(|&block| self.cheapest_test(block).is_none()).last();
        let Some(block) = outermost.map(|block| &program.blocks[block]) else {
            // Its block runs, but an early exit or a short circuit comes first.
            let test =
                self.mutant.block.and_then(|block| self.cheapest_test(block)).map(|test| self.name(test).to_owned());
            let near =
                test.iter().map(|test| format!("test `{test}` enters the block around it, but never gets this far"));
            let help = format!("add a test that makes `{}` evaluate this", self.mutant.item);
            return Verdict { notes: near.collect(), test, help: Some(help), ..verdict };
        };

        let source = program.source(self.mutant.file);
        let ((line, column), (end_line, end_column)) =
            (source.position(block.header.start), source.position(block.header.end));
        let lines = [source.line(block.range.start), source.line(block.range.end)];
        let (function, is_function) = (program.functions[block.function].title.clone(), block.parent.is_none());
        let region = Some(Region { line, column, end_line, end_column, lines, function, is_function });
        let help = Some(format!("add a test in which {}", block.entered_when));
        let (test, note) = match block.parent.and_then(|parent| self.cheapest_test(parent)) {
            Some(test) => (Some(test), format!("test `{}` gets as far as this branch", self.name(test))),
            None if tests.is_empty() => (None, "the project has no tests".to_owned()),
            None => match self.nearest_to(block.function) {
                Some((test, other, true)) => (
                    Some(test),
                    format!("the nearest test is `{}`: it runs `{other}`, which may call this", self.name(test)),
                ),
                Some((test, other, false)) => {
                    (Some(test), format!("the nearest test is `{}`: it runs `{other}`, beside this", self.name(test)))
                }
                None => (None, "no test runs anything in this file".to_owned()),
            },
        };
        Verdict { test: test.map(|test| self.name(test).to_owned()), notes: vec![note], help, region, ..verdict }
    }

    fn cheapest_test(&self, block: BlockId) -> Option<usize> {
        let tests = &self.trial.bench.tests;
        (0..tests.len())
            .filter(|&test| tests[test].reach.blocks.contains(&block))
            .min_by_key(|&test| (tests[test].is_repeat, tests[test].steps))
    }

    /// A test, the function that it runs, and whether that is a caller rather than a neighbour.
    fn nearest_to(&self, id: FunctionId) -> Option<(usize, &str, bool)> {
        let (program, target) = (self.program, &self.program.functions[id]);
        // Calls are matched by name, which means nothing for a name as common as `new` or `fmt`.
        let is_unique = program.functions.iter().filter(|other| other.short_name() == target.short_name()).count() == 1;
        let bodies = program.blocks.iter().enumerate().filter(|(_, block)| block.parent.is_none());
        let mut near: Vec<_> = bodies
            .map(|(block, body)| (block, &program.functions[body.function]))
            .map(|(block, other)| (block, other, is_unique && other.calls.contains(target.short_name())))
            .filter(|(_, other, is_caller)| *is_caller || other.file == target.file)
            .collect();
        near.sort_by_key(|(_, other, is_caller)| {
            (!is_caller, other.owner() != target.owner(), other.line.abs_diff(target.line))
        });
        near.into_iter()
            .find_map(|(block, other, is_caller)| Some((self.cheapest_test(block)?, other.title.as_str(), is_caller)))
    }
}
