//! Finds the call by which a test gets to each function. Advice starts from that, since a test can make it.

use invmine_analysis::by_function::ByFunction;
use invmine_model::call_text;
use invmine_runtime::trace::{Invocation, Signature};
use std::{collections::HashMap, sync::Arc};

/// A call that a test makes itself.
#[derive(Clone)]
pub struct Entry {
    pub function: Arc<Signature>,
    pub call: String,
}

#[derive(Default)]
pub struct Entries {
    by_function: ByFunction<Option<Entry>>,
    /// For each thread, those that were first called inside its outermost call, which is recorded when it ends.
    waiting: HashMap<u32, Vec<Arc<Signature>>>,
}

impl Entries {
    /// Takes the calls of one test in turn. Only the first of each function counts, since later ones may be thinned.
    pub fn add(&mut self, call: &Invocation) {
        if self.by_function.get(&call.function).is_none() {
            self.by_function.entry(&call.function);
            self.waiting.entry(call.place.thread).or_default().push(call.function.clone());
        }
        if call.depth == 0
            && let Some(waiting) = self.waiting.remove(&call.place.thread)
        {
            let entry = Entry { function: call.function.clone(), call: call_text(&call.function.name, &call.inputs) };
            for function in waiting {
                *self.by_function.entry(&function) = Some(entry.clone());
            }
        }
    }

    /// Adds another test's. A public entry is better, then a direct call, and then a short one.
    pub fn absorb(&mut self, other: &Self) {
        for (function, theirs) in other.by_function.sorted() {
            let rank = |it: &Entry| {
                (it.function.name.ends_with("::drop"), !it.function.public, it.function != *function, it.call.len())
            };
            let own = self.by_function.entry(function);
            *own = own.take().into_iter().chain(theirs.clone()).min_by_key(rank);
        }
    }

    /// Each function with its entry.
    pub fn all(&self) -> impl Iterator<Item = (&Arc<Signature>, &Entry)> {
        self.by_function.sorted().into_iter().filter_map(|(function, entry)| Some((function, entry.as_ref()?)))
    }

    /// Whether tests make public calls of it themselves.
    pub fn is_entry(&self, function: &Signature) -> bool {
        function.public && self.by_function.get(function).into_iter().flatten().any(|it| *it.function == *function)
    }
}
