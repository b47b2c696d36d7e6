//! Finds the calls that change what later sequences give. A test that made one would disturb the tests after it.

use super::chance::REPEATS;
use super::menu::Menu;
use super::search::Search;
use super::{PLAIN, job};
use crate::driver::Session;
use crate::model::{CallId, Obstacle, Sequence};
use anyhow::Result;
use invmine_system::locked;

/// Of the sequences that the search has kept, the cheapest are looked at.
const SAMPLE: usize = 200;
/// Of those whose results differ by their order, so many are followed up.
const VICTIMS: usize = 3;

/// What each gives, in a new process.
fn results<'s>(session: &mut Session, sequences: impl IntoIterator<Item = &'s Sequence>) -> Result<Vec<Vec<u64>>> {
    session.restart();
    let answers = session.run(&Vec::from_iter(sequences.into_iter().map(job)), PLAIN, &[])?;
    Ok(answers.into_iter().map(|answer| answer.seen).collect())
}

/// The calls after which a sequence gives something else each time.
fn culprits(session: &mut Session, sample: &[&Sequence], victim: &Sequence) -> Result<Vec<CallId>> {
    let alone = results(session, [victim; REPEATS])?;
    let mut found = Vec::new();
    for &suspect in sample.iter().filter(|_| alone.iter().all(|seen| *seen == alone[0])) {
        let mut disturbs = |first: &Sequence| {
            let after = results(session, [first].into_iter().chain([victim; REPEATS]))?;
            anyhow::Ok(after[1..].iter().all(|seen| *seen != alone[0]))
        };
        if suspect.0.iter().any(|step| found.contains(&step.call)) || !disturbs(suspect)? {
            continue;
        }
        for (last, step) in suspect.0.iter().enumerate() {
            if disturbs(&suspect.up_to(last))? {
                found.push(step.call);
                break;
            }
        }
    }
    Ok(found)
}

impl Search<'_> {
    pub(super) fn bar_changes_of_statics(&mut self) -> Result<()> {
        // Each run of a program is a process of its own, and a comparison's test stands alone.
        if self.drivers.api.is_program() || self.versus.is_some() {
            return Ok(());
        }
        let mut entries = Vec::from_iter(self.corpus.iter().map(|(entry, _)| entry.clone()));
        entries.sort_by_key(|entry| entry.cost);
        let sample = Vec::from_iter(entries.iter().take(SAMPLE).map(|entry| &entry.sequence));
        let found = self.drivers.map([()], |pair, ()| {
            let forwards = results(&mut pair.plain, sample.iter().copied())?;
            let backwards = results(&mut pair.plain, sample.iter().rev().copied())?;
            let differing = sample.iter().zip(forwards.iter().zip(backwards.iter().rev())).filter(|(_, (a, b))| a != b);
            differing
                .take(VICTIMS)
                .map(|(victim, _)| culprits(&mut pair.plain, &sample, victim))
                .collect::<Result<Vec<_>>>()
        })?;
        let mut found = found.concat().concat();
        found.retain(|call| self.barred.get(call) != Some(&Obstacle::ChangesStatic));
        if found.is_empty() {
            return Ok(());
        }
        // Those that seemed to vary may only have read what these changed.
        self.barred.retain(|_, obstacle| *obstacle != Obstacle::Varies);
        self.strikes.clear();
        self.barred.extend(found.iter().map(|&call| (call, Obstacle::ChangesStatic)));
        self.menu = Menu::new(self.drivers.api, &self.barred);
        for aim in &mut self.aims {
            aim.witnesses.retain(|(_, witness)| witness.0.iter().all(|step| !found.contains(&step.call)));
        }
        for pair in locked(&self.drivers.idle).iter_mut() {
            pair.plain.restart();
            pair.mutated.restart();
        }
        Ok(())
    }
}
