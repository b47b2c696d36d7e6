//! Runs a failing test with near variants of its inputs. One that passes differs from it in little but the fault.
//!
//! The test's own assertions judge a variant. Where the project's code panicked, so does the absence of that panic.

use super::observed::{Sighting, sightings};
use super::output::{FailurePlaces, Printed};
use super::probing::{Prober, Target};
use anyhow::Result;
use invmine_model::{BlockId, End, Mutant};
use invmine_run::Orders;
use invmine_source::INPUT;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

#[derive(Default)]
pub struct Neighbours {
    /// For each block that a passing variant goes without, or branches otherwise in: the nearest such variant, and one
    /// over the number of functions in which that differs.
    pub nearest: BTreeMap<BlockId, (f64, Mutant)>,
    /// The shortest variant that panics in the same place and way.
    pub smallest: Option<Mutant>,
}

impl Prober<'_> {
    pub(super) fn neighbours(&self, (_, test, before): &Target, deadline: Instant) -> Result<Neighbours> {
        let (program, places) = (self.program, FailurePlaces::new(self.program));
        let inputs = program.mutants.indices().filter(|&id| program.mutants[id].operator == INPUT);
        let inputs = inputs.filter_map(|id| self.switch(id)).filter(|&(_, switch)| test.may_notice(switch));
        let runs = self.runner.launcher.map(Vec::from_iter(inputs), |(id, switch)| {
            if Instant::now() > deadline {
                return Ok(None);
            }
            let ran = self.runner.run(test, &Orders { observe: true, ..self.orders(switch, test) })?;
            let printed = (ran.end != End::Passed).then(|| Printed::of_test(test.name(), ran.end, &ran.output));
            Ok(Some((&program.mutants[id], printed, sightings(program, &ran.reach))))
        })?;
        let runs = Vec::from_iter(runs.into_iter().flatten());
        let is_panic = |printed: &Printed| !places.stack(printed).is_empty();
        let is_alike = |printed: &Option<Printed>| {
            is_panic(before)
                && printed.as_ref().is_some_and(|it| it.place == before.place && it.kind() == before.kind())
        };
        let passes = |printed: &Option<Printed>| {
            printed.as_ref().is_none_or(|it| is_panic(before) && it.place.is_some() && !is_panic(it))
        };

        let (mut found, mut needed) = (Neighbours::default(), sightings(program, &test.reach));
        let saved = |it: &Mutant| it.range.len().saturating_sub(it.to.len());
        for (mutant, _, seen) in runs.iter().filter(|it| is_alike(&it.1)) {
            needed.retain(|sighting| seen.contains(sighting));
            if saved(mutant) > found.smallest.as_ref().map_or(0, saved) {
                found.smallest = Some((*mutant).clone());
            }
        }
        for (mutant, _, seen) in runs.iter().filter(|it| passes(&it.1)) {
            let lacking: Vec<&(BlockId, Sighting)> = needed.difference(seen).collect();
            let nearness =
                1.0 / BTreeSet::from_iter(lacking.iter().map(|it| program.blocks[it.0].function)).len() as f64;
            for &(block, _) in lacking {
                if found.nearest.get(&block).is_none_or(|(best, _)| *best < nearness) {
                    found.nearest.insert(block, (nearness, (*mutant).clone()));
                }
            }
        }
        Ok(found)
    }
}
