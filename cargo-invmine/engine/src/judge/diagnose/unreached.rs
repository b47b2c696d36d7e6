//! No test runs the mutant: finds the test that gets closest.

use invmine_model::{BlockId, Evidence, Form, Function, FunctionId, MutantId, Program, SiteId, Verdict};
use invmine_run::Profile;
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
        Some((id, block)) if block.parent.is_some() => {
            let arriving = tests.all.iter().filter(|test| gets_to(program, test, id));
            let test = arriving.min_by_key(|test| (test.is_repeat, test.steps)).map(|test| test.name().clone());
            return Verdict { test, ..Verdict::new(Evidence::BranchNotEntered(id)) };
        }
        Some((body, block)) => {
            let near = near(program, block.function).into_iter().find(|&(body, _)| cheapest_test(body).is_some());
            let evidence =
                Evidence::NotCalled { body, near: near.map(|(it, calls)| (program.blocks[it].function, calls)) };
            (evidence, near.map(|(body, _)| body))
        }
    };
    Verdict { test: entered.and_then(cheapest_test), ..Verdict::new(evidence) }
}

/// Whether a test was seen to run the condition of a branch, or to go on to what follows that in the block around it.
fn gets_to(program: &Program, test: &Profile, id: BlockId) -> bool {
    let block = &program.blocks[id];
    let Some(parent) = block.parent.filter(|parent| test.reach.blocks.contains(parent)) else { return false };
    let is_site_there = |site: &SiteId| {
        let site = &program.sites[*site];
        program.mutants[site.mutants[0]].block == Some(parent)
            && site.range.start >= block.header.start
            && site.form != Form::Body
    };
    let is_block_there = |other: &BlockId| {
        program.blocks[*other].parent == Some(parent) && program.blocks[*other].range.start >= block.header.start
    };
    test.reach.sites.keys().any(is_site_there) || test.reach.blocks.iter().any(is_block_there)
}

/// The bodies of a function's callers and neighbours, nearest first, and whether each is a caller.
fn near(program: &Program, id: FunctionId) -> Vec<(BlockId, bool)> {
    let (target, function) =
        (&program.functions[id], |body: BlockId| &program.functions[program.blocks[body].function]);
    // Calls are matched by name, which means nothing for a name as common as `new` or `fmt`.
    let is_unique = program.functions.iter().filter(|other| other.short_name == target.short_name).count() == 1;
    let bodies = program.blocks.indices().filter(|&block| program.blocks[block].parent.is_none());
    // Another crate's type may have a method of that name.
    let is_meant = |caller: &Function| target.owner.0.is_empty() || caller.file == target.file;
    let is_caller = |caller: &Function| is_unique && is_meant(caller) && caller.calls.contains(&target.short_name);
    let mut near = Vec::from_iter(bodies.map(|body| (body, is_caller(function(body)))));
    near.retain(|&(body, is_caller)| is_caller || function(body).file == target.file);
    near.sort_by_key(|&(body, is_caller)| {
        (!is_caller, function(body).owner != target.owner, function(body).line.abs_diff(target.line))
    });
    near
}
