//! Carries accepted survivors through a rewrite that behaves the same.

use invmine_model::{Change, ChangeId, Compared, Form, Function, Keys, Likeness, Mutant, NEW, OLD, Program};
use invmine_store::Lock;
use petgraph::unionfind::UnionFind;
use std::collections::BTreeMap;

/// For each item a number, which an edited function shares with the helpers that it gained or lost.
fn groups(change: &Change) -> Vec<usize> {
    let mut sets = UnionFind::new(change.items.len());
    for (id, helper) in change.items.iter_enumerated().filter(|(_, item)| item.is_code() && !item.is_edited()) {
        let side = usize::from(helper.spans[NEW].is_some());
        for (user, _) in change
            .items
            .iter_enumerated()
            .filter(|(_, it)| it.is_code() && !it.mentions[side].is_disjoint(&helper.names))
        {
            sets.union(id.index(), user.index());
        }
    }
    sets.into_labeling()
}

/// The changed item that a mutant of one revision lies in.
pub fn item_of(change: &Change, side: usize, program: &Program, mutant: &Mutant) -> Option<ChangeId> {
    let file = &program.source(mutant.file).name;
    change.items.position(|item| item.spans[side].as_ref().is_some_and(|span| span.holds(file, mutant.range.start)))
}

/// Those of the `missed` that a lock accepts, or that take the place of ones that it does.
pub fn carried(compared: &Compared, programs: [&Program; 2], lock: &Lock, missed: &Keys) -> Keys {
    let accepted = programs.map(|program| lock.followed(program));
    let (change, groups) = (&compared.change, groups(&compared.change));
    let mut by_group = BTreeMap::<usize, [Vec<&Mutant>; 2]>::new();
    for side in [OLD, NEW] {
        let survives = |it: &&Mutant| accepted[side].contains_key(&it.key) || (side == NEW && missed.contains(&it.key));
        for mutant in programs[side].mutants.iter().filter(survives).filter(|it| it.harmless.is_none()) {
            let Some(item) = item_of(change, side, programs[side], mutant) else { continue };
            by_group.entry(groups[item.index()]).or_default()[side].push(mutant);
        }
    }
    let mut carried = Keys::from_iter(accepted[NEW].keys().cloned());
    for (group, [then, now]) in by_group {
        let members = Vec::from_iter(change.items.iter_enumerated().filter(|(id, _)| groups[id.index()] == group));
        let edited = Vec::from_iter(members.iter().filter(|(_, item)| item.is_edited()));
        let is_same = !edited.is_empty()
            && edited.iter().all(|(id, _)| matches!(compared.items.get(id), Some((Likeness::Same, _))));
        // A new helper can be emptied, and its call deleted, just where the code that it took over was unchecked.
        let is_of_extraction = |mutant: &Mutant| {
            let mut names =
                members.iter().filter(|(_, item)| item.spans[OLD].is_none()).flat_map(|(_, item)| &item.names);
            names.any(|name| match mutant.form {
                Form::Body => mutant.short_item() == name,
                _ => programs[NEW].original_text(mutant).contains(&format!("{name}(")),
            })
        };
        // The lock may be older than a rewrite that has passed already.
        let is_edited = |it: &&Function| {
            let file = &programs[OLD].source(it.file).name;
            edited.iter().flat_map(|(_, item)| &item.spans[OLD]).any(|span| span.holds(file, it.range.start))
        };
        let strays: usize =
            programs[OLD].functions.iter().filter(is_edited).map(|it| lock.strays_in(&it.name, &accepted[OLD])).sum();
        let allowed = then.len() + strays;
        if is_same && allowed > 0 && now.iter().filter(|mutant| !is_of_extraction(mutant)).count() <= allowed {
            carried.extend(now.iter().map(|mutant| mutant.key.clone()));
        }
    }
    &carried & missed
}
