//! Follows the code that no test runs back to its cause, across functions.
//!
//! Calls are matched by name. That only groups and words findings: no verdict rests on it.

use invmine_model::{BlockId, FunctionId, Mutant, Need, Program};
use std::collections::{BTreeMap, HashMap, HashSet};

/// So few functions are as well told one by one.
const SMALLEST_FAMILY: usize = 3;

#[derive(Clone, PartialEq, Eq)]
pub enum Cause<'a> {
    /// The outermost function or branch that is not entered.
    Block(BlockId),
    /// Several branches need it, and none of them is entered.
    Unmet(&'a Need),
    /// No method of the type of this method is called.
    UnusedType(FunctionId),
    /// Small public functions that are not called, and that one test could call side by side.
    Family(&'a [FunctionId]),
}

pub struct Causes<'a> {
    program: &'a Program,
    entered: HashSet<BlockId>,
    /// The first block to name each function or constant that only unentered blocks name.
    only_named_in: HashMap<&'a str, BlockId>,
    unmet: Vec<&'a Need>,
    /// By the key of the type: its first method.
    unused_types: HashMap<&'a str, FunctionId>,
    families: Vec<Vec<FunctionId>>,
}

impl<'a> Causes<'a> {
    /// `is_built` leaves out the functions that `cfg` does.
    pub fn new(program: &'a Program, entered: HashSet<BlockId>, is_built: impl Fn(FunctionId) -> bool) -> Self {
        let blocks = Vec::from_iter(program.blocks.iter_enumerated().filter(|(_, it)| is_built(it.function)));
        let (run, unrun): (Vec<_>, Vec<_>) = blocks.into_iter().partition(|(id, _)| entered.contains(id));

        let mut only_named_in = HashMap::new();
        for (id, block) in unrun.iter().rev() {
            let others = block.names.iter().filter(|name| **name != program.functions[block.function].short_name);
            only_named_in.extend(others.map(|name| (name.as_str(), *id)));
        }
        let (mut declared, bodies) = (HashSet::new(), run.iter().chain(&unrun).filter(|(_, it)| it.parent.is_none()));
        let functions = bodies.map(|(_, body)| &program.functions[body.function].short_name);
        let namesakes = functions.filter(|name| !declared.insert(*name));
        for name in run.iter().flat_map(|(_, block)| &block.names).chain(namesakes) {
            only_named_in.remove(name.as_str());
        }

        let met = HashSet::<_>::from_iter(run.iter().flat_map(|(_, block)| &block.needs));
        let mut waiting = HashMap::<&Need, (usize, bool)>::new();
        for (_, block) in unrun.iter().filter(|(_, it)| it.parent.is_some_and(|parent| entered.contains(&parent))) {
            for need in block.needs.iter().filter(|need| !met.contains(need)) {
                let (blocks, is_enough) = waiting.entry(need).or_default();
                (*blocks, *is_enough) = (*blocks + 1, *is_enough || !block.needs_more);
            }
        }
        let unmet = waiting.into_iter().filter(|(_, (blocks, is_enough))| *blocks > 1 && *is_enough);

        let mut methods = HashMap::<&str, Vec<FunctionId>>::new();
        for (_, body) in unrun.iter().filter(|(_, it)| it.parent.is_none()) {
            methods.entry(&program.functions[body.function].owner_key).or_default().push(body.function);
        }
        for (_, block) in &run {
            methods.remove(&*program.functions[block.function].owner_key);
        }
        let unused = methods.into_iter().filter(|(owner, all)| !owner.is_empty() && all.len() > 1);
        let unused_types = unused.map(|(owner, all)| (owner, all[0])).collect();
        let unmet = unmet.map(|(need, _)| need).collect();
        let mut causes = Self { program, entered, only_named_in, unmet, unused_types, families: Vec::new() };
        let own_causes =
            unrun.iter().filter(|(id, it)| it.parent.is_none() && causes.of_block(*id) == Cause::Block(*id));
        causes.families = families(program, own_causes.map(|(_, body)| body.function));
        causes
    }

    /// Why no test runs a block.
    pub fn of_block(&self, mut block: BlockId) -> Cause<'_> {
        let (program, mut passed) = (self.program, HashSet::new());
        loop {
            let lineage = std::iter::successors(Some(block), |&it| program.blocks[it].parent);
            block = lineage.take_while(|it| !self.entered.contains(it)).last().unwrap_or(block);
            let (own, is_first_visit) = (&program.blocks[block], passed.insert(block));
            let function = &program.functions[own.function];
            if own.parent.is_some() {
                return own.needs.iter().find(|it| self.unmet.contains(it)).map_or(Cause::Block(block), Cause::Unmet);
            }
            match self.only_named_in.get(&*function.short_name) {
                Some(&caller) if is_first_visit => block = caller,
                _ if let Some(family) = self.families.iter().find(|it| it.contains(&own.function)) => {
                    return Cause::Family(family);
                }
                _ => {
                    let unused = self.unused_types.get(&*function.owner_key);
                    return unused.map_or(Cause::Block(block), |&first| Cause::UnusedType(first));
                }
            }
        }
    }

    /// For a mutant in a block that tests enter, or that is in a constant: the unentered code that would have told it apart.
    /// It is `inert` if it never gave another value, or was never evaluated.
    pub fn behind(&self, mutant: &Mutant, is_inert: bool) -> Option<Cause<'_>> {
        let name = mutant.item.rsplit("::").next()?;
        let Some(function) = mutant.function else { return Some(self.of_block(*self.only_named_in.get(name)?)) };
        let setting = name.strip_prefix("set_").or(name.strip_prefix("with_")).unwrap_or(name);
        if let Some(need) = self.unmet.iter().find(|it| matches!(it, Need::Flag { name, .. } if name == setting)) {
            return Some(Cause::Unmet(need));
        }
        let first = mutant.block.filter(|_| is_inert)?;
        let later = self.program.blocks.iter_enumerated().skip(first.index() + 1);
        let mut own = later.take_while(|(_, it)| it.range.start < self.program.functions[function].range.end);
        let (decided, _) = own.find(|(id, it)| {
            it.function == function && it.header.contains(&mutant.range.start) && !self.entered.contains(id)
        })?;
        Some(self.of_block(decided))
    }
}

/// Those with no branch go with the others of their type and file, or with their namesakes in other types, whichever are more.
fn families(program: &Program, uncalled: impl Iterator<Item = FunctionId>) -> Vec<Vec<FunctionId>> {
    let branching =
        HashSet::<_>::from_iter(program.blocks.iter().filter(|it| it.parent.is_some()).map(|it| it.function));
    let worthy = program.mutants.iter().filter(|it| it.harmless.is_none() && it.ruled_out.is_none());
    let worthy = HashSet::<_>::from_iter(worthy.filter_map(|it| it.function));
    let is_small = |id: &FunctionId| program.functions[*id].is_public && worthy.contains(id) && !branching.contains(id);
    let small = Vec::from_iter(uncalled.filter(is_small));
    let kin = |id: &FunctionId| {
        let function = &program.functions[*id];
        [(None, &function.short_name), (Some(function.file), &function.owner_key)]
    };
    let (mut sizes, mut families) = (HashMap::<_, usize>::new(), BTreeMap::<_, Vec<_>>::new());
    for key in small.iter().flat_map(kin) {
        *sizes.entry(key).or_default() += 1;
    }
    for id in &small {
        families.entry(kin(id).into_iter().max_by_key(|key| sizes[key])).or_default().push(*id);
    }
    families.into_values().filter(|family| family.len() >= SMALLEST_FAMILY).collect()
}
