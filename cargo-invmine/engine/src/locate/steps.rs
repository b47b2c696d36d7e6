//! The runs that `locate` makes: first with no mutant, and then with mutants near the suspects.

use super::probing::{self, Probed, Prober};
use super::{Suspect, observed::Observed, ranking::Inquiry, recent, training};
use crate::baseline::{Baseline, Depth};
use crate::learn::{self, Learned};
use crate::{request::Request, workspace::Traced};
use anyhow::Result;
use invmine_model::Program;
use invmine_run::Allowance;
use invmine_source::{OperatorChoice, scan};
use invmine_store::TrainedModel;
use std::time::Duration;

/// A test that takes longer is taken to hang, unless `--timeout` says otherwise.
const TIMEOUT: Duration = Duration::from_secs(30);
/// In the second build, a test that hangs is known, and is not worth a longer wait than this.
const SECOND_TIMEOUT: Allowance = Allowance(10, 3);
/// A passing test with more steps, about a tenth of a second's worth, is not run with mutants.
const HEAVY_STEPS: u64 = 1_000_000;
/// When the project's own tests fail, a plain run gives this long to mutants.
const QUICK_BUDGET: Duration = Duration::from_secs(3);

/// What a build with no mutants shows.
pub struct FirstRun {
    pub observed: Observed,
    pub baseline: Baseline,
    pub learned: Learned,
}

impl FirstRun {
    /// It takes the quick way if the failures then prove to be no doing of the instrumentation.
    pub fn make(mut request: Request, program: &Program) -> Result<Self> {
        request.timeout.get_or_insert(TIMEOUT);
        let workspace = request.instrumented(program)?;
        let mut baseline = workspace.trace(workspace.prepare(false)?, Depth::Traced, &[])?.baseline;
        let failing = baseline.tests.all.iter().filter(|test| test.failure.is_some());
        let cheapest = failing.min_by_key(|test| (test.hangs(), !test.name().target.is_integration()));
        if let Some(test) = cheapest
            && !workspace.fails_plainly(test.name())?
        {
            baseline = workspace.trace(workspace.prepare(false)?, Depth::Full, &[])?.baseline;
        }
        let learned = learn::from_tests(program, &baseline.tests, request.seed, request.events)?;
        let observed = Observed::gather(program, &baseline.tests, &learned)?;
        Ok(Self { observed, baseline, learned })
    }

    /// Runs the failing tests with mutants, and gives the program that has those.
    pub fn probe(&mut self, mut request: Request, budget: Duration, priors: &Priors) -> Result<(Program, Probed)> {
        let Self { observed, baseline, .. } = self;
        let tests = &baseline.tests.all;
        let slowest = tests.iter().filter(|test| !test.hangs()).map(|test| test.elapsed).max().unwrap_or_default();
        let heavy = tests.iter().filter(|test| test.failure.is_none() && test.steps > HEAVY_STEPS);
        let heavy = Vec::from_iter(heavy.map(|test| test.name().clone()));
        request.timeout = Some(SECOND_TIMEOUT.of(slowest));
        // Doctests are slow to build, and are needed again only if nothing else fails.
        request.doctests = observed.failing.iter().all(|failing| failing.name.doctest().is_some());

        let whole = scan(request.project, &OperatorChoice::every());
        let program = probing::near_suspects(&whole, observed, &baseline.outline);
        let workspace = request.instrumented(&program)?;
        let traced = workspace.trace(workspace.prepare(false)?, Depth::Untraced, &heavy)?;
        observed.add_branches(&program, &traced.baseline.tests);
        // A function that a mutant repairs, and that stays first for one more round, is seldom overtaken.
        let mut leader = None;
        let is_settled = |probed: &Probed| {
            let now = priors.inquiry(&program, observed, Some(probed)).repaired_leader();
            std::mem::replace(&mut leader, now) == now && now.is_some()
        };
        let probed = traced.prober().probe(observed, budget, is_settled)?;
        drop(traced);
        drop(workspace);
        Ok((program, probed))
    }
}

/// What is known before any test runs.
pub struct Priors {
    pub model: Option<TrainedModel>,
    pub changes: recent::Changes,
}

impl Priors {
    pub fn inquiry<'a>(
        &'a self,
        program: &'a Program,
        observed: &'a Observed,
        probed: Option<&'a Probed>,
    ) -> Inquiry<'a> {
        let mut inquiry = Inquiry::of_run(program, observed, self.model.as_ref());
        inquiry.probed = probed;
        inquiry.changes = self.changes.clone();
        inquiry
    }
}

impl Traced<'_> {
    fn prober(&self) -> Prober<'_> {
        let events = self.workspace.request.events;
        Prober { program: self.workspace.program, baseline: &self.baseline, runner: &self.runner, events }
    }

    pub fn train(&self) -> Result<TrainedModel> {
        training::train(&self.prober())
    }

    /// For a run whose tests fail, from the mutants that are built already.
    pub fn suspects(&self, learned: &Learned) -> Result<Vec<Suspect>> {
        let project = self.workspace.request.project;
        let program = self.workspace.program;
        let mut observed = Observed::gather(program, &self.baseline.tests, learned)?;
        observed.add_branches(program, &self.baseline.tests);
        let probed = self.prober().probe(&observed, QUICK_BUDGET, |_| false)?;
        let model = TrainedModel::load(&TrainedModel::path(project)).ok();
        let priors = Priors { model, changes: recent::changes(project, program) };
        Ok(priors.inquiry(program, &observed, Some(&probed)).suspects(None))
    }
}
