//! Finds the shortest path by which other crates can name each item.

use super::format::{Crate, Id, Inner};
use crate::model::escaped;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// By the paths at which they are defined. Each starts with `::`, and leaves out the crate's own name.
/// A trait that is exported as `_` gets the glob that imports it.
pub fn exports(krate: &Crate, defined_at: impl Fn(Id) -> Option<String>) -> BTreeMap<String, String> {
    let mut named = BTreeMap::new();
    let mut nameless = BTreeMap::new();
    let mut seen = BTreeSet::new();
    let mut pending = VecDeque::from([(krate.root, String::new())]);
    while let Some((module, prefix)) = pending.pop_front() {
        let Some(Inner::Module { items }) = krate.index.get(&module).map(|item| &item.inner) else { continue };
        if !seen.insert(module) {
            continue;
        }
        for (&id, item) in items.iter().filter_map(|id| Some((id, krate.index.get(id)?))) {
            let (target, name) = match (&item.inner, &item.name) {
                _ if item.visibility != "public" || !item.is_offered() => continue,
                (Inner::Use { id: Some(target), name, is_glob }, _) => (*target, (!is_glob).then_some(name)),
                (Inner::ExternCrate { name, rename }, Some(own)) => {
                    let other = rename.as_ref().filter(|_| name == own).unwrap_or(name);
                    named.insert(other.clone(), format!("{prefix}::{own}"));
                    continue;
                }
                (_, Some(name)) => (id, Some(name)),
                _ => continue,
            };
            let path = name.map_or(prefix.clone(), |name| format!("{prefix}::{}", escaped(name)));
            match (krate.index.get(&target).map(|item| &item.inner), defined_at(target)) {
                (Some(Inner::Module { .. }), _) if name.is_none() => pending.push_front((target, path)),
                (Some(Inner::Module { .. }), _) => pending.push_back((target, path)),
                (Some(Inner::Enum { .. }), _) if name.is_none() => {}
                (_, Some(defined)) if name.is_some_and(|name| name == "_") => {
                    nameless.entry(defined).or_insert(format!("{prefix}::*"));
                }
                (_, Some(defined)) => _ = named.entry(defined).or_insert(path),
                _ => {}
            }
        }
    }
    nameless.extend(named);
    nameless
}
