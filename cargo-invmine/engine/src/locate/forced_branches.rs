//! Forces one evaluation of one condition the other way, and sees whether the failing test then passes
//! (Zhang, Gupta and Gupta's predicate switching). It finds a case that is missing, which no mutant of all evaluations mends.

use super::probing::{Prober, Target};
use anyhow::Result;
use invmine_model::{End, Mutant, SiteView};
use invmine_run::Orders;
use std::{collections::HashSet, time::Instant};

/// Of each condition, so many of the last evaluations are tried.
const LAST_HITS: u64 = 16;

/// A condition that alone decides the failure.
pub struct ForcedBranch {
    /// The one that turns it around.
    pub mutant: Mutant,
    /// Which evaluation, from 1, and of how many.
    pub hit: u64,
    pub hits: u64,
}

impl Prober<'_> {
    pub(super) fn forced_branches(&self, (_, test, _): &Target, deadline: Instant) -> Result<Vec<ForcedBranch>> {
        let program = self.program;
        let conditions = program.blocks.iter().map(|it| (program.functions[it.function].file, it.header.clone()));
        let conditions = HashSet::<_>::from_iter(conditions);
        let turns = |it: &Mutant| match it.operator {
            "NEG" | "UOD" => it.host.clone().is_some_and(|host| conditions.contains(&(it.file, host))),
            other => other == "ARM",
        };
        let switches =
            program.mutants.indices().filter(|&id| turns(&program.mutants[id])).filter_map(|id| self.switch(id));
        let evaluated =
            switches.filter_map(|(id, switch)| Some((id, switch, test.reach.sites.get(&switch.site)?.hits)));
        let forced_branches = self.runner.launcher.map(Vec::from_iter(evaluated), |(id, switch, mut hits)| {
            if hits == SiteView::COUNTLESS && Instant::now() < deadline {
                // A switch that waits for one evaluation counts them all.
                let ran = self.runner.run(test, &Orders { only_hit: Some(hits), ..self.orders(switch, test) })?;
                hits = ran.reach.sites.get(&switch.site).map_or(0, |view| view.hits);
            }
            for hit in (1..=hits).rev().take(LAST_HITS as usize).take_while(|_| Instant::now() < deadline) {
                let orders = Orders { only_hit: Some(hit), ..self.orders(switch, test) };
                if self.runner.run(test, &orders)?.end == End::Passed {
                    return Ok(Some(ForcedBranch { mutant: program.mutants[id].clone(), hit, hits }));
                }
            }
            Ok(None)
        })?;
        Ok(forced_branches.into_iter().flatten().collect())
    }
}
