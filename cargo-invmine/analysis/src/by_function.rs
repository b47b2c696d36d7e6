//! A map from traced functions that is quick enough to consult for every call.

use invmine_runtime::trace::Signature;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Keyed by line first, which nearly always settles the lookup without hashing any name.
pub struct ByFunction<T>(BTreeMap<u32, Vec<(Arc<Signature>, T)>>);

impl<T> Default for ByFunction<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

fn same(a: &Signature, b: &Signature) -> bool {
    a.name == b.name && a.file == b.file && a.inputs.len() == b.inputs.len() && a.outputs.len() == b.outputs.len()
}

impl<T> ByFunction<T> {
    /// `None` for a function with no entry.
    pub fn get(&self, function: &Signature) -> Option<&T> {
        self.0.get(&function.line)?.iter().find(|(known, _)| same(known, function)).map(|(_, value)| value)
    }

    /// Starts a function at the default.
    pub fn entry(&mut self, function: &Arc<Signature>) -> &mut T
    where
        T: Default,
    {
        let on_line = self.0.entry(function.line).or_default();
        let index = on_line.iter().position(|(known, _)| same(known, function)).unwrap_or_else(|| {
            on_line.push((function.clone(), T::default()));
            on_line.len() - 1
        });
        &mut on_line[index].1
    }

    pub(crate) fn into_values(self) -> impl Iterator<Item = T> {
        self.0.into_values().flatten().map(|(_, value)| value)
    }

    /// In order of file and line.
    pub fn sorted(&self) -> Vec<(&Arc<Signature>, &T)> {
        let mut all: Vec<_> = self.0.values().flatten().map(|(function, value)| (function, value)).collect();
        all.sort_by_key(|(function, _)| *function);
        all
    }
}
