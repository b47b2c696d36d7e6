//! The part of a lock that concerns some of a workspace's packages.
//!
//! A function or type with a namesake has a longer key. The lock has the keys of the whole workspace.

use super::lock::Lock;
use invmine_model::{FunctionId, Program};
use std::collections::{BTreeMap, HashMap, HashSet};

/// For each function or type of the chosen packages, its key among those and its key in the workspace.
type Renaming = BTreeMap<String, String>;

pub struct LockPart {
    functions: Renaming,
    types: Renaming,
    /// The keys of all that the workspace has.
    everywhere: HashSet<String>,
}

impl LockPart {
    /// It holds the functions of `chosen` that are `wanted`, and their types.
    pub fn new(chosen: &Program, workspace: &Program, wanted: impl Fn(FunctionId) -> bool) -> Self {
        let (own_keys, keys) = (chosen.function_keys(), workspace.function_keys());
        let place = |program: &Program, id: FunctionId| {
            (program.source(program.functions[id].file).path.clone(), program.functions[id].range.start)
        };
        let ids = HashMap::<_, _>::from_iter(workspace.functions.indices().map(|id| (place(workspace, id), id)));
        let (mut functions, mut types) = (Renaming::new(), Renaming::new());
        for (own, id) in chosen
            .functions
            .indices()
            .filter(|&id| wanted(id))
            .filter_map(|own| Some((own, *ids.get(&place(chosen, own))?)))
        {
            functions.insert(own_keys[own].clone(), keys[id].clone());
            types.insert(chosen.functions[own].owner_key.clone(), workspace.functions[id].owner_key.clone());
        }
        let everywhere = keys.into_iter().chain(workspace.functions.iter().map(|it| it.owner_key.clone())).collect();
        Self { functions, types, everywhere }
    }

    /// The lock with only this part and what no package has, under the keys of the chosen packages.
    pub fn of(&self, lock: &Lock) -> Lock {
        Lock {
            functions: self.take(&lock.functions, &self.functions),
            types: self.take(&lock.types, &self.types),
            ..lock.clone()
        }
    }

    fn take<T: Clone>(&self, all: &BTreeMap<String, T>, renaming: &Renaming) -> BTreeMap<String, T> {
        let mut taken = all.clone();
        taken.retain(|key, _| !self.everywhere.contains(key));
        taken.extend(renaming.iter().filter_map(|(own, key)| Some((own.clone(), all.get(key)?.clone()))));
        taken
    }

    /// Puts this part of `new` into `old`, and leaves the rest of that as it is.
    pub fn replace(&self, old: &mut Lock, mut new: Lock) {
        fn put<T>(
            all: &mut BTreeMap<String, T>,
            new: &mut BTreeMap<String, T>,
            renaming: &Renaming,
            everywhere: &HashSet<String>,
        ) {
            all.retain(|key, _| everywhere.contains(key));
            for (own, key) in renaming {
                all.remove(key);
                all.extend(new.remove(own).map(|entry| (key.clone(), entry)));
            }
        }
        put(&mut old.functions, &mut new.functions, &self.functions, &self.everywhere);
        put(&mut old.types, &mut new.types, &self.types, &self.everywhere);
    }
}
