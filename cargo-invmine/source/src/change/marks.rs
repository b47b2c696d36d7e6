//! Finds the blocks that a change touches in one revision, and the functions whose calls are to be described.

use index_vec::IndexVec;
use invmine_model::{BlockId, Change, FunctionId, Keys, Mark, NEW, Names, OLD, Program, Span};
use invmine_runtime::describe::Circle;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

/// Each costs a run of many generated calls.
const MOST_NEAREST: usize = 8;

/// A function's body starts at its signature.
fn extent(program: &Program, id: BlockId) -> &Range<usize> {
    let block = &program.blocks[id];
    if block.parent.is_some() { &block.range } else { &program.functions[block.function].range }
}

fn blocks_in<'a>(program: &'a Program, span: &'a Span) -> impl Iterator<Item = BlockId> + Clone {
    program.blocks.indices().filter(|&id| span.holds(&program.block_source(id).name, extent(program, id).start))
}

/// For each hunk the innermost block around it, and those that start in it. One that lies in no block has those that use
/// its item.
pub fn marks(change: &Change, side: usize, program: &Program) -> Vec<Mark> {
    let mut marks = BTreeSet::new();
    for (id, hunk) in change.hunks.iter_enumerated() {
        let item = &change.items[hunk.item];
        let Some((whole, span)) = item.spans[side].as_ref().zip(hunk.spans[side].as_ref()) else { continue };
        let own = blocks_in(program, whole);
        let is_around = |block: &BlockId| {
            extent(program, *block).start <= span.bytes.start && span.bytes.end <= extent(program, *block).end
        };
        let around = own.clone().filter(is_around).min_by_key(|&block| extent(program, block).len());
        let mut blocks = Vec::from_iter(around.into_iter().chain(blocks_in(program, span)));
        let is_body = |block: &BlockId| program.blocks[*block].parent.is_none();
        if blocks.is_empty() {
            blocks.extend(own.filter(is_body));
            for user in &item.users[side] {
                let names_it = |block: &BlockId| !program.blocks[*block].names.is_disjoint(&item.used_as);
                let naming = Vec::from_iter(blocks_in(program, user).filter(names_it));
                blocks.extend(if naming.is_empty() {
                    blocks_in(program, user).filter(is_body).collect()
                } else {
                    naming
                });
            }
        }
        marks.extend(blocks.into_iter().map(|block| (block, id)));
    }
    marks.into_iter().collect()
}

/// The largest mutants inside a span, or else the smallest around it. All have a switch, and none is harmless.
/// `None` if only harmless ones are there.
pub fn nearest_mutants(program: &Program, Span { file, bytes, .. }: &Span) -> Option<Keys> {
    let holds = |outer: &Range<usize>, inner: &Range<usize>| outer.start <= inner.start && inner.end <= outer.end;
    let usable = program.mutants.iter().filter(|it| it.has_switch() && it.ruled_out.is_none());
    let own = usable.filter(|it| program.source(it.file).name == *file);
    let mut nearest = Vec::from_iter(own.clone().filter(|it| holds(bytes, &it.range)));
    if nearest.is_empty() {
        let around = own.filter(|it| holds(&it.range, bytes));
        let least = around.clone().map(|it| it.range.len()).min();
        nearest.extend(around.filter(|it| Some(it.range.len()) == least));
    }
    let has_any = !nearest.is_empty();
    nearest.retain(|it| it.harmless.is_none());
    if has_any && nearest.is_empty() {
        return None;
    }
    nearest.sort_by_key(|it| std::cmp::Reverse(it.range.len()));
    Some(nearest.into_iter().take(MOST_NEAREST).map(|it| it.key.clone()).collect())
}

/// For each function a name that is the same in the other revision, if it is there too.
pub fn identities(change: &Change, side: usize, program: &Program) -> IndexVec<FunctionId, String> {
    let mut seen = HashMap::<String, usize>::new();
    let identity = |id: FunctionId| {
        let function = &program.functions[id];
        let holds = |span: &Span| span.holds(&program.source(function.file).name, function.range.start);
        let name = match change.items.position(|item| item.spans[side].as_ref().is_some_and(holds)) {
            Some(item) => format!("{} {}", item.index(), function.short_name),
            None => format!("{} {}", function.title, program.code_hash(id)),
        };
        let count = seen.entry(name.clone()).or_default();
        *count += 1;
        format!("{name} {count}")
    };
    program.functions.indices().map(identity).collect()
}

/// Has the new revision describe the calls of what changed, and of all that may call that.
pub fn describe(change: &Change, old: &Program, new: &mut Program) {
    let marks = marks(change, NEW, new);
    let mut described = BTreeMap::new();
    for &(block, hunk) in &marks {
        let circle = described.entry(new.blocks[block].function).or_insert(Circle::Callers);
        if change.items[change.hunks[hunk].item].is_code() {
            *circle = Circle::Changed;
        }
    }
    let mut called = Names::new();
    loop {
        let known = called.len();
        called.extend(described.keys().map(|&id| new.functions[id].short_name.clone()));
        for (id, _) in new.functions.iter_enumerated().filter(|(_, it)| !it.calls.is_disjoint(&called)) {
            described.entry(id).or_insert(Circle::Callers);
        }
        if called.len() == known {
            break;
        }
    }
    let (earlier, present) = (HashSet::<_>::from_iter(identities(change, OLD, old)), identities(change, NEW, new));
    described.retain(|id, _| earlier.contains(&present[*id]));
    new.described = described;
    new.marked = marks.into_iter().map(|(block, _)| block).collect();
}

/// Has an earlier revision describe what the new one does.
pub fn describe_alike(change: &Change, old: &mut Program, new: &Program) {
    let present = identities(change, NEW, new);
    let circles = HashMap::<_, _>::from_iter(new.described.iter().map(|(id, circle)| (&present[*id], *circle)));
    let earlier = identities(change, OLD, old);
    old.described = earlier.iter_enumerated().filter_map(|(id, name)| Some((id, *circles.get(name)?))).collect();
    old.marked = marks(change, OLD, old).into_iter().map(|(block, _)| block).collect();
}
