//! The main job, once the tests are traced: a verdict for each mutant.

use crate::judge::{Judge, reuse::KnownVerdicts};
use crate::locate::{probing::Prober, training};
use crate::mining::{Mining, fits_time_limit};
use crate::{
    accept::Acceptance, baseline::Baseline, learn::Learned, lock_secrets, workspace::Traced, workspace::Workspace,
};
use anyhow::Result;
use invmine_calls::explore::Generator;
use invmine_model::{Estimates, Event, Phase, Variables, Verdict};
use invmine_store::{Cache, Lock, TrainedModel};
use invmine_system::{check_stop, time_left};
use std::collections::BTreeSet;

/// What is wanted beside the verdicts.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    pub model: bool,
    /// Invariants, however little time a limit leaves.
    pub statistical_kills: bool,
    /// A lock, to follow this one.
    pub lock: Option<&'a Lock>,
    /// Survivors are held to its invariants too.
    pub known: Option<&'a Lock>,
    /// Their calls add to what the tests show of the invariants.
    pub generators: &'a [Generator],
}

impl Wanted<'_> {
    pub fn is_only_verdicts(&self) -> bool {
        !self.model && self.lock.is_none() && self.generators.is_empty()
    }
}

pub struct Judged {
    pub baseline: Baseline,
    pub verdicts: Vec<Verdict>,
    /// `None` if no mutant is pending.
    pub estimates: Option<Estimates>,
    /// `None` for a change whose mutants are all caught, since a kill needs no invariant.
    pub learned: Option<Learned>,
    /// All that the tests read. `None` if they may depend on more than variables.
    pub variables: Option<Variables>,
    pub model: Option<TrainedModel>,
    pub accepted: Accepted,
}

#[derive(Default)]
pub struct Accepted {
    /// It has no survivors yet.
    pub lock: Lock,
    /// The texts of the earlier lock that may hold a secret.
    pub secrets: BTreeSet<String>,
}

fn plain_judge<'a>(workspace: &'a Workspace, baseline: &'a Baseline) -> Judge<'a> {
    Judge::new(workspace.program, baseline, workspace.request.seed, workspace.request.events)
}

impl Traced<'_> {
    /// With no diagnosis, and no cache. It fails if it is stopped.
    pub fn verdicts(self) -> Result<Vec<Verdict>> {
        let Self { workspace, builder, runner, ref baseline } = self;
        let judge = plain_judge(workspace, baseline);
        let switched = judge.switched(&runner)?;
        let verdicts = judge.rebuilt(runner, &builder, switched)?;
        if verdicts.iter().any(Verdict::is_pending) {
            check_stop()?;
        }
        Ok(verdicts)
    }

    pub fn judge(mut self, cache: &Cache, wanted: Wanted) -> Result<Judged> {
        if plain_judge(self.workspace, &self.baseline).needs_postponed(&self.runner)? {
            self = self.deepen()?;
        }
        let Self { workspace, builder, runner, baseline } = self;
        let program = workspace.program;
        let events = workspace.request.events;
        let mines_on_demand = program.is_for_change && wanted.is_only_verdicts();
        let has_time = wanted.statistical_kills || !wanted.is_only_verdicts() || fits_time_limit(&baseline.tests);
        let mine = || {
            if !has_time {
                return Ok(Learned { is_left_out: true, ..Learned::default() });
            }
            let mut learned = workspace.learn(&baseline, wanted.generators)?;
            if let Some(lock) = wanted.known {
                crate::conformance::adopt_locked(lock, program, &baseline.tests, &mut learned)?;
            }
            events.send(Event::Phase(if mines_on_demand { Phase::Mutants } else { Phase::Training }));
            Ok(learned)
        };
        let mining = Mining::new(&mine);
        if !mines_on_demand {
            if has_time {
                events.send(Event::MinesInvariants);
            }
            mining.learned()?;
        }
        let prober = Prober { program, baseline: &baseline, runner: &runner, events };
        let model = wanted.model.then(|| training::train(&prober)).transpose()?;

        events.send(Event::Phase(Phase::Cache));
        // A test with no secret reads no file that git does not track.
        let reads_untracked = baseline.tests.all.iter().any(|test| test.secret.is_some());
        let tree = if reads_untracked { &workspace.copy.digest } else { &workspace.copy.tracked_digest };
        let known = KnownVerdicts::open(cache, tree, program, &baseline, &mining)?;
        let judge = plain_judge(workspace, &baseline).with_diagnoses(&mining, &known);
        let switched = judge.switched(&runner)?;

        // Accepting runs the tests, which it must do before the rebuilds put a mutant into them.
        let mut accepted = Accepted::default();
        let mut acceptance = None;
        if let Some(old) = wanted.lock {
            let sources = workspace.test_sources();
            let acceptance = acceptance.insert(Acceptance { program, tests: &baseline.tests, sources });
            accepted.secrets = lock_secrets::find(old, program, &baseline.tests, mining.learned()?);
            accepted.lock = acceptance.behaviour(&runner, mining.learned()?, old)?;
        }
        let verdicts = judge.rebuilt(runner, &builder, switched)?;
        let estimates = judge.estimates(&verdicts);
        if let Some(acceptance) = acceptance {
            check_stop()?;
            accepted.lock = acceptance.with_unasserted(accepted.lock, &verdicts)?;
        }
        // A test with no secret has just given these again.
        for result in accepted.lock.functions.values().flat_map(|function| &function.unasserted) {
            accepted.secrets.retain(|text| *text != result.call && *text != result.gives);
        }
        if verdicts.iter().any(|verdict| verdict.outcome().is_missed()) {
            mining.learned()?;
        }
        let variables = known.variables().filter(|_| estimates.is_none() && has_time);
        // Runs under a limit add up, unless the tests may read what is not in the tree.
        if estimates.is_none() && (reads_untracked || time_left().is_none()) {
            cache.end_series()?;
        }
        Ok(Judged { learned: mining.into_learned(), baseline, verdicts, estimates, variables, model, accepted })
    }
}
