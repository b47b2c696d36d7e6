//! Equal results say nothing of changed code whose effects the calls do not show. Mutants of that code tell which it is.

use super::contrast::{Parting, Sign, is_sound};
use super::search::Search;
use super::versus::Versus;
use super::{PLAIN, Pair, job, mutant_job};
use crate::model::Sequence;
use anyhow::Result;
use invmine_model::{HunkId, Mark, OLD, Seen, Switch, Uncompared};
use invmine_runtime::driver::wire::Ending;
use std::collections::BTreeSet;

/// Most mutants show at once, so the sequences are run in parts of this size.
const PART: usize = 16;

impl Versus<'_> {
    /// Whether some mutant of the earlier revision has one of the sequences show another value.
    /// A panic or a hang would show even where no value does.
    fn shows_any(&self, pair: &mut Pair, switches: &[Switch], sequences: &[&Sequence]) -> Result<bool> {
        for part in sequences.chunks(PART) {
            let jobs = Vec::from_iter(part.iter().map(|sequence| job(sequence)));
            // An earlier mutant may have left the process in a bad state.
            let mut run_anew = || {
                pair.plain.restart();
                pair.plain.run(&jobs, PLAIN, &[])
            };
            let answers = run_anew()?;
            let controls = run_anew()?;
            let mut steady = Vec::new();
            for ((sequence, answer), control) in part.iter().zip(&answers).zip(&controls) {
                if is_sound(answer) && self.parting(sequence, answer, control).is_none() {
                    steady.push((sequence, answer));
                }
            }
            for &switch in switches {
                for (sequence, answer) in &steady {
                    let mutated = pair.plain.run_one(mutant_job(sequence, answer, switch), PLAIN)?;
                    let has_gone_on = |it: Parting| mutated.ending == Ending::Finished || it.sign == Sign::Value;
                    if self.parting(sequence, answer, &mutated).is_some_and(has_gone_on) {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    /// What a sequence calls itself is looked at, so that needs no mutant to vouch for it.
    fn calls_directly(&self, sequence: &Sequence, hunk: HunkId) -> bool {
        let old = &self.revisions[OLD];
        let blocks = old.marks.iter().filter(|mark| mark.1 == hunk).map(|mark| &old.program.blocks[mark.0]);
        let titles = Vec::from_iter(blocks.map(|block| &old.program.functions[block.function].title));
        sequence.0.iter().any(|step| titles.contains(&&self.api.calls[step.call].title()))
    }

    /// The hunks whose old code ran, though no call shows any of its mutants.
    fn unseen_hunks(&self, search: &Search) -> Result<BTreeSet<HunkId>> {
        let old = &self.revisions[OLD];
        let found = search.drivers.map(self.mutants, |pair, (&hunk, keys)| {
            let mutants = old.program.mutants.iter_enumerated().filter(|(_, it)| keys.contains(&it.key));
            let switches =
                Vec::from_iter(mutants.filter_map(|(id, _)| old.driver.instrumentation.switch(old.program, id)));
            let own = old.marks.iter().zip(&search.focus).filter(|(mark, _)| mark.1 == hunk);
            let sequences = BTreeSet::from_iter(own.flat_map(|(_, target)| &target.pool).map(|entry| &entry.sequence));
            if sequences.is_empty() {
                return Ok(None);
            }
            let is_shown = match &switches[..] {
                [] => sequences.iter().any(|sequence| self.calls_directly(sequence, hunk)),
                switches => self.shows_any(pair, switches, &Vec::from_iter(sequences))?,
            };
            Ok((!is_shown).then_some(hunk))
        })?;
        Ok(found.into_iter().flatten().collect())
    }

    /// Takes back the calls of each item of which they showed no hunk. No other hunk makes up for a deleted branch.
    pub(super) fn discount_unseen(&self, search: &Search, seen: &mut Seen) -> Result<()> {
        let unseen_hunks = self.unseen_hunks(search)?;
        let run = self.revisions[OLD].marks.iter().zip(&search.focus).filter(|(_, target)| !target.pool.is_empty());
        let (unseen, shown): (Vec<&Mark>, Vec<&Mark>) =
            run.map(|(mark, _)| mark).partition(|(_, hunk)| unseen_hunks.contains(hunk));
        let shown = self.change.items_of(shown.into_iter().map(|(_, hunk)| *hunk));
        for &(block, hunk) in unseen {
            let item = self.change.hunks[hunk].item;
            if self.change.hunks[hunk].deletes(self.revisions[OLD].program, block) {
                seen.tally(item).add_obstacle(Uncompared::UnseenBranch);
            } else if !shown.contains(&item) {
                seen.tally(item).generated_calls = 0;
                seen.tally(item).add_obstacle(Uncompared::NoVisibleEffect);
            }
        }
        Ok(())
    }
}
