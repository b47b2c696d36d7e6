//! Has the compiler evaluate every mutant of the constants at once, so that only one build is
//! needed for each value, and none for the value that a constant already has.

use super::Builder;
use super::render::{self, Variant};
use crate::mutate::MutantId;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// Evaluating takes up to this many builds.
const ROUNDS: usize = 3;
const EVALUATION_FAILED: &str = "E0080";

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Value {
    Unviable,
    Same,
    /// Equal for two mutants of one constant exactly if their values are.
    Other(String),
}

impl Builder<'_> {
    /// Leaves out a mutant whose value is not known, or depends on `cfg(test)`.
    pub fn constant_values(&mut self, mutants: &[MutantId]) -> Result<BTreeMap<MutantId, Value>> {
        let mut open: Vec<MutantId> = mutants.to_vec();
        open.retain(|&id| self.program.mutants[id].constant.is_some());
        let mut values = BTreeMap::new();
        for _ in 0..ROUNDS {
            if open.len() <= ROUNDS {
                break;
            }
            self.write(Variant::Values(&open))?;
            let output = self.tests(&["--no-run"], self.limits_alone())?.output;
            let mut shown = BTreeMap::<MutantId, BTreeSet<&str>>::new();
            let before = open.len();
            for diagnostic in &output.diagnostics {
                let Some((id, span)) = self.copy.mutant_at(diagnostic) else { continue };
                shown.entry(id).or_default().extend(span.label.as_deref().and_then(render::shown_difference));
                if output.errors().any(|error| error == diagnostic) {
                    open.retain(|&other| other != id);
                    let fails = diagnostic.code.as_ref().is_some_and(|code| code.code == EVALUATION_FAILED);
                    values.extend(fails.then_some((id, Value::Unviable)));
                }
            }
            // Only a whole build has seen every configuration.
            if output.compiled {
                let single = shown.into_iter().filter(|(_, differences)| differences.len() == 1);
                values.extend(single.filter_map(|(id, differences)| match *differences.first()? {
                    "0_u128" => Some((id, Value::Same)),
                    other => Some((id, Value::Other(other.to_owned()))),
                }));
            }
            if open.len() == before {
                break;
            }
        }
        Ok(values)
    }
}
