//! Keeps the candidates that plain builds bear out: each compiles with no new warning, passes, and fails under a plain edit.

use super::candidates::{Candidate, Form};
use super::placing::grouped;
use super::{Patch, portability, trial::Trial};
use anyhow::Result;
use cargo_metadata::Package;
use invmine_model::{Event, Missed, MutantKey, Task};

/// Chance gets so many runs to fail the final patch.
const FINAL_RUNS: usize = 3;
/// A test is given up if it passes under so many of the edits that it should fail under.
const EDITS_PER_TEST: usize = 2;

/// With a `package`, the tests are also held to its default features and its lints.
pub fn verify(
    trial: &Trial,
    mut candidates: Vec<Candidate>,
    missed: &[Missed],
    package: Option<&Package>,
) -> Result<Patch> {
    trial.events.send(Event::ChecksCandidates(candidates.len()));
    // The ways to write one example stand side by side, the best first.
    trial.weed(&mut candidates, 1)?;
    candidates.dedup_by(|worse, better| worse.kills() == better.kills() && !worse.kills().is_empty());
    let proved = try_guesses(trial, &mut candidates, missed)?;
    candidates.retain(|candidate| candidate.is_asked || !candidate.kills().is_empty());

    let needs_edit = |it: &Candidate| !it.is_asked && !it.kills().iter().any(|key| proved.contains(key));
    let (doubtful, mut kept): (Vec<_>, Vec<_>) = grouped(candidates).into_iter().partition(needs_edit);
    kept.extend(failing_under_edits(trial, doubtful, missed)?);
    kept.sort_by_key(|candidate| if let Form::Test(test) = &candidate.form { Some(test.order) } else { None });
    if let Some(package) = package {
        portability::gate_by_features(trial, package, &mut kept)?;
        portability::allow_lints(trial, &mut kept)?;
    }
    trial.weed(&mut kept, FINAL_RUNS)?;
    Ok(Patch { suggestions: trial.formatted(&kept)?, dropped: trial.dropped.take() })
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
            if trial.catches(&[(candidate, mutant)])?[0] {
                candidate.add_kill(mutant.key.clone());
                caught.push(&mutant.key);
                break;
            }
        }
        trial.events.send(Event::Advanced);
    }
    Ok(caught)
}

/// Each test is tried under the edit of one of its mutants, and loses that kill if it passes.
fn failing_under_edits<'c>(
    trial: &Trial,
    mut open: Vec<Candidate<'c>>,
    missed: &[Missed],
) -> Result<Vec<Candidate<'c>>> {
    trial.events.send(Event::Started(Task::ProvingTests, open.len()));
    let mut proved = Vec::new();
    for _ in 0..EDITS_PER_TEST {
        let mut pending = std::mem::take(&mut open);
        pending.retain(|candidate| !candidate.kills().is_empty());
        while !pending.is_empty() {
            let batch = take_batch(&mut pending, missed);
            let caught =
                trial.catches(&Vec::from_iter(batch.iter().map(|(candidate, mutant)| (candidate, *mutant))))?;
            for ((mut candidate, mutant), is_caught) in batch.into_iter().zip(caught) {
                if is_caught {
                    trial.events.send(Event::Advanced);
                    proved.push(candidate);
                } else if let Form::Test(test) = &mut candidate.form {
                    test.examples.iter_mut().for_each(|example| example.kills.retain(|key| *key != mutant.key));
                    test.examples.retain(|example| !example.kills.is_empty());
                    open.push(candidate);
                }
            }
        }
    }
    Ok(proved)
}

/// Tests that can share a build, each with one of its mutants: none runs the code of another's.
fn take_batch<'c, 'm>(pending: &mut Vec<Candidate<'c>>, missed: &'m [Missed]) -> Vec<(Candidate<'c>, &'m Missed)> {
    let mut batch = Vec::<(Candidate, &Missed)>::new();
    for candidate in std::mem::take(pending) {
        let fits = |mutant: &&Missed| {
            batch.iter().all(|(other, theirs)| {
                let [own, their] = [mutant, theirs].map(|it| &it.edit);
                let overlap =
                    own.file == their.file && own.range.start <= their.range.end && their.range.start <= own.range.end;
                !overlap && !other.reaches(&mutant.key) && !candidate.reaches(&theirs.key)
            })
        };
        let mut mutants =
            candidate.kills().into_iter().filter_map(|key| missed.iter().find(|mutant| mutant.key == *key));
        match mutants.find(fits) {
            Some(mutant) => batch.push((candidate, mutant)),
            None if batch.is_empty() => {}
            None => pending.push(candidate),
        }
    }
    batch
}
