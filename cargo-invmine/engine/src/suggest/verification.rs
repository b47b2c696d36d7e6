//! Keeps the candidates that plain builds bear out: each compiles with no new warning, passes, and fails under a plain edit.

use super::candidates::{Candidate, Form};
use super::placing::grouped;
use super::{Suggested, trial::Trial};
use anyhow::Result;
use invmine_model::{Event, Missed, MutantKey, Task};

/// Chance gets so many runs to fail the final patch.
const FINAL_RUNS: usize = 3;
/// A test is given up if it passes under so many of the edits that it should fail under.
const EDITS_PER_TEST: usize = 2;

pub fn verify(trial: &Trial, mut candidates: Vec<Candidate>, missed: &[Missed]) -> Result<Vec<Suggested>> {
    trial.events.send(Event::ChecksCandidates(candidates.len()));
    // The ways to write one example stand side by side, the best first.
    trial.weed(&mut candidates, 1)?;
    candidates.dedup_by(|worse, better| worse.kills() == better.kills() && !worse.kills().is_empty());
    let proved = try_guesses(trial, &mut candidates, missed)?;
    candidates.retain(|candidate| candidate.is_asked || !candidate.kills().is_empty());

    let mut candidates = grouped(candidates);
    trial.weed(&mut candidates, 1)?;
    trial.events.send(Event::Started(Task::ProvingTests, candidates.len()));
    let mut kept = Vec::new();
    for mut candidate in candidates {
        let is_proved = candidate.is_asked || candidate.kills().iter().any(|key| proved.contains(key));
        if is_proved || fails_under_an_edit(trial, &mut candidate, missed)? {
            kept.push(candidate);
        }
        trial.events.send(Event::Advanced);
    }
    trial.weed(&mut kept, FINAL_RUNS)?;
    trial.formatted(&kept)
}

/// Gives each mutant to the first candidate that catches it, and tells which were caught. One that is needed anyway
/// is tried first, and an assertion before a test.
fn try_guesses<'m>(trial: &Trial, candidates: &mut [Candidate], missed: &'m [Missed]) -> Result<Vec<&'m MutantKey>> {
    let is_open = |mutant: &&Missed| {
        candidates.iter().any(|candidate| candidate.guesses.contains(&mutant.key))
            && candidates.iter().all(|candidate| !candidate.kills().contains(&&mutant.key))
    };
    let open = Vec::from_iter(missed.iter().filter(is_open));
    trial.events.send(Event::Started(Task::TestingCandidates, open.len()));
    let mut caught = Vec::new();
    for mutant in open {
        let mut order = Vec::from_iter(candidates.iter_mut().filter(|it| it.guesses.contains(&mutant.key)));
        order.sort_by_key(|it| (it.kills().is_empty() && !it.is_asked, matches!(it.form, Form::Test(_))));
        for candidate in order {
            if trial.catches(candidate, mutant)? {
                candidate.add_kill(mutant.key.clone());
                caught.push(&mutant.key);
                break;
            }
        }
        trial.events.send(Event::Advanced);
    }
    Ok(caught)
}

/// It loses each kill that a plain edit does not bear out.
fn fails_under_an_edit(trial: &Trial, candidate: &mut Candidate, missed: &[Missed]) -> Result<bool> {
    for _ in 0..EDITS_PER_TEST {
        let first = candidate.kills().first().and_then(|&key| missed.iter().find(|mutant| mutant.key == *key));
        let Some(mutant) = first else { break };
        if trial.catches(candidate, mutant)? {
            return Ok(true);
        }
        if let Form::Test(test) = &mut candidate.form {
            test.examples.iter_mut().for_each(|example| example.kills.retain(|key| *key != mutant.key));
            test.examples.retain(|example| !example.kills.is_empty());
        }
    }
    Ok(false)
}
