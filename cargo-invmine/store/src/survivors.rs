//! Follows the lock's survivors into the code as it now stands.

use super::lock::{Lock, Survivor, Survivors};
use invmine_model::{GENERATION, LOCK_HASH_DIGITS, MACRO_GENERATION, Mutant, Program, text_hash, token_hash};
use std::collections::HashMap;

/// Hashes of a mutant's function: of its body, which a rename keeps, and of its name, which an edit keeps.
fn function_marks(program: &Program, mutant: &Mutant) -> [String; 2] {
    let body = mutant.function.map_or("", |id| &program.source(mutant.file).text[program.functions[id].body.clone()]);
    [token_hash(body.parse().unwrap_or_default()), text_hash(&mutant.item)]
        .map(|hash| hash[..LOCK_HASH_DIGITS / 2].into())
}

impl Survivor {
    /// Notes what it is known by, beside its id.
    pub fn pin(&mut self, program: &Program, mutant: &Mutant) {
        (self.statement, self.function) =
            (Some(mutant.anchor.clone()), Some(function_marks(program, mutant).join("-")));
    }
}

impl Lock {
    pub fn knows_macros(&self) -> bool {
        self.generation >= Some(MACRO_GENERATION)
    }

    /// The survivors that are still accepted, under the ids that they have in `program`, which has every
    /// mutant of the workspace. One whose own statement is edited is not among them.
    pub fn followed(&self, program: &Program) -> Survivors {
        let (mut found, mut strays) = (Survivors::new(), self.survivors.clone());
        let mut by_anchor = HashMap::<&str, Vec<&Mutant>>::new();
        for mutant in &program.mutants {
            let is_it = |survivor: &Survivor| survivor.statement.as_ref().is_none_or(|anchor| *anchor == mutant.anchor);
            if strays.get(&mutant.key).is_some_and(is_it) {
                found.extend(strays.remove_entry(&mutant.key));
            } else {
                by_anchor.entry(&mutant.anchor).or_default().push(mutant);
            }
        }
        let keys = program.function_keys();
        for survivor in strays.into_values() {
            let Some((anchor, function)) = survivor.statement.as_deref().zip(survivor.function.as_deref()) else {
                continue;
            };
            let shared = |mutant: &Mutant| {
                function_marks(program, mutant).iter().zip(function.split('-')).filter(|(a, b)| a == b).count()
            };
            let is_new = |mutant: &Mutant| mutant.function.is_none_or(|id| !self.functions.contains_key(&keys[id]));
            let free = by_anchor.get(anchor).into_iter().flatten().filter(|it| !found.contains_key(&it.key));
            // A function that was there before and has only the same body is another one.
            let is_named = |mutant: &Mutant| function.ends_with(&function_marks(program, mutant)[1]);
            let heirs = free.filter(|it| is_named(it) || (shared(it) > 0 && is_new(it)));
            if let Some(heir) = heirs.rev().max_by_key(|it| shared(it)) {
                found.insert(heir.key.clone(), survivor);
            }
        }
        found
    }

    /// How many of its survivors were in a function of this name, and are not among the `followed`.
    pub fn strays_in(&self, function: &str, followed: &Survivors) -> usize {
        let mark = format!("-{}", &text_hash(function)[..LOCK_HASH_DIGITS / 2]);
        let count = |all: &Survivors| {
            all.values().filter(|it| it.function.as_ref().is_some_and(|it| it.ends_with(&mark))).count()
        };
        count(&self.survivors).saturating_sub(count(followed))
    }

    /// As [`followed`](Self::followed), with the mutants that the lock's release did not make, in code that it does not know to be edited.
    /// `names_operators` unless a run has the default set.
    pub fn excused(&self, program: &Program, names_operators: bool) -> Survivors {
        let (mut known, keys) = (self.followed(program), program.function_keys());
        let first = |it: &Mutant| if names_operators { it.generation } else { it.default_generation };
        for mutant in program.mutants.iter().filter(|it| first(it) > self.generation.unwrap_or(1).min(GENERATION)) {
            let code =
                mutant.function.and_then(|id| Some((&self.functions.get(&keys[id])?.code, program.code_hash(id))));
            if code.is_none_or(|(then, now)| *then == now) {
                known.entry(mutant.key.clone()).or_default();
            }
        }
        known
    }
}
