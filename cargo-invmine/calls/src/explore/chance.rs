//! Finds the call that makes a sequence's results vary. A seeded generator is repeatable, though `new` may seed it by the clock.

use super::contrast::is_whole;
use super::lane::Lane;
use super::{DETAILED, Pair, RESTART_COST, job, menu::objects};
use crate::model::{Argument, CallId, Obstacle, Sequence, Step};
use anyhow::Result;

/// A sequence must give the same so often, or the order of a hash map could pass for a difference.
pub(super) const REPEATS: usize = 8;
const OTHER_MAKERS: usize = 2;

/// The step that made the first variable of this one, and so on back.
fn origin(sequence: &Sequence, step: usize, makes: impl Fn(CallId) -> bool) -> usize {
    let label =
        sequence.0[step].arguments.iter().find_map(|it| if let Argument::Variable(it) = it { Some(*it) } else { None });
    let maker = sequence.0[..step].iter().rposition(|it| Some(it.label) == label && makes(it.call));
    maker.map_or(step, |maker| origin(sequence, maker, makes))
}

pub(super) fn is_repeatable(pair: &mut Pair, sequence: &Sequence) -> Result<bool> {
    let first = pair.plain.run_one(job(sequence), DETAILED)?;
    pair.plain.restart();
    let again = pair.plain.run(&vec![job(sequence); REPEATS], DETAILED, &[])?;
    Ok(is_whole(&first) && first.looked_outside.is_none() && again.iter().all(|it| it.seen == first.seen))
}

impl Lane<'_, '_> {
    /// Strikes the call that makes the result at `step` vary.
    pub(super) fn strike_chance(&mut self, pair: &mut Pair, sequence: &Sequence, step: usize) -> Result<()> {
        let call = self.source_of_chance(pair, sequence, step)?;
        self.harvest.strikes.push((call, Some(Obstacle::Varies)));
        Ok(())
    }

    /// The call at `step`, whose result varies; or else a constructor with no argument, if another one ends that.
    fn source_of_chance(&mut self, pair: &mut Pair, sequence: &Sequence, step: usize) -> Result<CallId> {
        let (api, root) = (
            self.search.drivers.api,
            origin(sequence, step, |call| self.search.drivers.api.calls[call].makes.is_some()),
        );
        let Step { call: suspect, label, ref arguments } = sequence.0[root];
        let Some(made) = api.calls[suspect].makes.filter(|_| root < step && arguments.is_empty()) else {
            return Ok(sequence.0[step].call);
        };
        if self.harvest.strikes.contains(&(suspect, Some(Obstacle::Varies))) {
            return Ok(suspect);
        }
        let takes_literals = |id: &&CallId| !api.calls[**id].holes.is_empty() && objects(api, **id).next().is_none();
        for &maker in self.search.menu.makers[made.object].iter().filter(takes_literals).take(OTHER_MAKERS) {
            let Some(other) = self.composer.fresh(maker).and_then(|it| it.0.into_iter().find(|it| it.call == maker))
            else {
                continue;
            };
            let mut trial = sequence.up_to(step);
            trial.0[root] = Step { label, ..other };
            self.harvest.cost += RESTART_COST;
            if trial.is_valid(api) && is_repeatable(pair, &trial)? {
                return Ok(suspect);
            }
        }
        Ok(sequence.0[step].call)
    }
}
