//! No test runs the mutant: finds the test that gets closest.

use invmine_model::{BlockId, Evidence, FunctionId, MutantId, Program, Verdict};
use invmine_run::Suite;

pub fn unreached(program: &Program, tests: &Suite, mutant: MutantId) -> Verdict {
    let cheapest_test = |block: BlockId| {
        let entering = tests.all.iter().filter(|test| test.reach.blocks.contains(&block));
        entering.min_by_key(|test| (test.is_repeat, test.steps)).map(|test| test.name().clone())
    };
    let own = program.mutants[mutant].block;
    let lineage = std::iter::successors(own, |&block| program.blocks[block].parent);
    let outermost = lineage.take_while(|&block| cheapest_test(block).is_none()).last();
    let (evidence, entered) = match outermost.map(|id| (id, &program.blocks[id])) {
        None => (Evidence::NotEvaluated, own),
        Some((id, block)) if block.parent.is_some() => (Evidence::BranchNotEntered(id), block.parent),
        Some((body, block)) => {
            let near = near(program, block.function).into_iter().find(|&(body, _)| cheapest_test(body).is_some());
            let evidence =
                Evidence::NotCalled { body, near: near.map(|(it, calls)| (program.blocks[it].function, calls)) };
            (evidence, near.map(|(body, _)| body))
        }
    };
    Verdict { test: entered.and_then(cheapest_test), ..Verdict::new(evidence) }
}

/// The bodies of a function's callers and neighbours, nearest first, and whether each is a caller.
fn near(program: &Program, id: FunctionId) -> Vec<(BlockId, bool)> {
    let (target, function) =
        (&program.functions[id], |body: BlockId| &program.functions[program.blocks[body].function]);
    // Calls are matched by name, which means nothing for a name as common as `new` or `fmt`.
    let is_unique = program.functions.iter().filter(|other| other.short_name == target.short_name).count() == 1;
    let bodies = program.blocks.indices().filter(|&block| program.blocks[block].parent.is_none());
    let mut near =
        Vec::from_iter(bodies.map(|body| (body, is_unique && function(body).calls.contains(&target.short_name))));
    near.retain(|&(body, is_caller)| is_caller || function(body).file == target.file);
    near.sort_by_key(|&(body, is_caller)| {
        (!is_caller, function(body).owner != target.owner, function(body).line.abs_diff(target.line))
    });
    near
}
