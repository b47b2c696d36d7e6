//! The main job, from a program to a report, as `run` and `accept` share it.

use super::console::Console;
use super::workspace::{Prepared, Request, Workspace};
use crate::engine::locate::{Suspect, observed::Observed, probing::Prober, ranking::Inquiry, recent, training};
use crate::engine::{accept::Acceptance, baseline::Baseline, explore::Generator, judge::Judge, reuse::KnownVerdicts};
use crate::engine::{learn, learn::Learned, lock_secrets, mining::Mining, survey::Depth};
use crate::model::{Event, Events, Fact, Phase, Program, data_hash};
use crate::report::document::{Report, Settings, source_hashes};
use crate::report::{assemble, files, notices::Notice, suspects, terminal::Terminal};
use crate::source::{Input, Project, is_rust};
use crate::store::{Cache, Lock, TrainedModel};
use crate::{build::Builder, run::Runner};
use anyhow::Result;
use std::{collections::BTreeMap, collections::BTreeSet, time::Duration};

/// When the project's own tests fail, a run gives this long to mutants, and names so many suspects.
const QUICK_BUDGET: Duration = Duration::from_secs(3);
const QUICK_SUSPECTS: usize = 5;

/// What is wanted beside the report.
#[derive(Clone, Copy)]
pub enum Extra<'a> {
    Nothing,
    Model,
    /// A lock, to follow this one.
    Lock(&'a Lock),
}

/// A run in which every mutant has its verdict.
#[derive(Default)]
pub struct Judged {
    pub report: Report,
    pub model: Option<TrainedModel>,
    /// It has no survivors yet.
    pub lock: Lock,
    /// The texts of the earlier lock that may hold a secret.
    pub secrets: BTreeSet<String>,
}

fn settings(Request { project, tests, .. }: Request, program: &Program) -> Settings {
    Settings {
        cargo_arguments: project.cargo_arguments.clone(),
        tests: project.tests.clone(),
        error_values: project.error_values.clone(),
        names_operators: program.names_operators,
        doctests: !tests.no_doctests,
        seed: tests.seed,
        sources: source_hashes(program),
        ..Settings::default()
    }
}

/// The instrumented tests, before they have run.
pub struct Built<'w> {
    workspace: &'w Workspace<'w>,
    prepared: Prepared<'w>,
    cache: Cache,
    settings: Settings,
}

/// The tests, once they have run with no mutant.
pub struct Measured<'w> {
    workspace: &'w Workspace<'w>,
    builder: Builder<'w>,
    pub runner: Runner<'w>,
    pub baseline: Baseline,
    cache: Cache,
    settings: Settings,
    wants_only_verdicts: bool,
}

/// All three steps. `None` if the project's own tests fail, in which case it prints suspects.
pub fn judge(workspace: &Workspace, fresh: bool, extra: Extra, generators: &[Generator]) -> Result<Option<Judged>> {
    let built = build(workspace, fresh, !generators.is_empty())?;
    let is_plain = matches!((extra, generators), (Extra::Nothing, []));
    if let Some(report) = is_plain.then(|| built.cache.report()).flatten() {
        workspace.request.console.progress.notice(Notice::ReusesReport);
        built.prepared.builder.keep_stamp()?;
        return Ok(Some(Judged { report, ..Judged::default() }));
    }
    built.measure(is_plain && workspace.program.is_for_change)?.conclude(extra, generators)
}

pub fn build<'w>(workspace: &'w Workspace, fresh: bool, explores: bool) -> Result<Built<'w>> {
    let mut settings = settings(workspace.request, workspace.program);
    workspace.fence.protection.require()?;
    let prepared = workspace.prepare(fresh)?;
    let cache = open_cache(workspace, &prepared, &settings, fresh, explores)?;
    for Input { source, digest, .. } in cache.outline.inputs() {
        if is_rust(&source.path)
            && workspace.copy.files().binary_search(&source.path).is_ok()
            && !settings.sources.contains_key(&source.name)
        {
            settings.test_sources.insert(source.name.clone(), digest.clone());
        }
    }
    Ok(Built { workspace, prepared, cache, settings })
}

impl<'w> Built<'w> {
    /// Where it `wants_only_verdicts`, invariants are mined only once a mutant is missed.
    pub fn measure(self, wants_only_verdicts: bool) -> Result<Measured<'w>> {
        let Self { workspace, prepared, cache, settings } = self;
        let depth = if wants_only_verdicts { Depth::Postponing } else { Depth::Full };
        let (builder, runner, baseline) = workspace.baseline(prepared.with_depth(depth, Vec::new()))?;
        Ok(Measured { workspace, builder, runner, baseline, cache, settings, wants_only_verdicts })
    }
}

impl Measured<'_> {
    /// `None` if the project's own tests fail, in which case it prints suspects.
    pub fn conclude(self, extra: Extra, generators: &[Generator]) -> Result<Option<Judged>> {
        let Self { workspace, builder, mut runner, mut baseline, cache, settings, wants_only_verdicts } = self;
        let Workspace { request: Request { project, console, .. }, program, .. } = workspace;
        let events = &console.progress;
        let judge = Judge { program, baseline: &baseline, mining: None, known: None, events };
        if wants_only_verdicts && (baseline.own_failure.is_some() || judge.needs_postponed(&runner)?) {
            runner = workspace.deepen(runner, &mut baseline)?;
        }
        let baseline = &baseline;
        let mine = || {
            let learned = workspace.learn(baseline, generators);
            events.send(Event::Phase(if wants_only_verdicts { Phase::Mutants } else { Phase::Training }));
            learned
        };
        let mining = &Mining::new(&mine);
        if !wants_only_verdicts {
            events.send(Event::MinesInvariants);
            mining.learned()?;
        }
        let prober = Prober { program, baseline, runner: &runner, events };
        let model = matches!(extra, Extra::Model).then(|| training::train(&prober)).transpose()?;
        if let Some(model) = &model {
            save_model(model, project, console)?;
        }
        if let Some(failure) = &baseline.own_failure {
            let learned = mining.learned()?;
            let suspects = suspects::records(program, locate_quickly(project, &prober, learned)?);
            let (text, suspects) = (Terminal(program).suspects(&suspects, &[], QUICK_SUSPECTS), Some(suspects));
            let report = Report { settings: Some(settings), suspects, ..assemble::traced(program, baseline, learned) };
            events.steps_down(&report);
            files::save(&report, project, program)?;
            events.notice(Notice::OwnTestsFail(failure));
            return console.publish_run(&report, program, || text).map(|_| None);
        }

        events.send(Event::Phase(Phase::Cache));
        let known = KnownVerdicts::open(&cache, program, baseline, mining)?;
        let judge = Judge { program, baseline, mining: Some(mining), known: Some(&known), events };
        let switched = judge.switched(&runner)?;
        // Accepting runs the tests, which it must do before the rebuilds put a mutant into them.
        let (mut accepted, mut secrets) = (None, BTreeSet::new());
        if let Extra::Lock(old) = extra {
            secrets = lock_secrets::find(old, program, &baseline.tests, mining.learned()?);
            let acceptance = Acceptance { program, tests: &baseline.tests, sources: workspace.test_sources() };
            accepted = Some((acceptance.behaviour(&runner, mining.learned()?, old)?, acceptance));
        }
        let verdicts = judge.rebuilt(runner, &builder, switched)?;

        let has_missed = verdicts.iter().any(|verdict| verdict.outcome().is_missed());
        let learned = if has_missed { Some(mining.learned()?) } else { mining.so_far() };
        events.send(Event::Phase(Phase::Report));
        let report = match learned {
            Some(learned) => assemble::finished(program, baseline, learned, &verdicts),
            None => assemble::unmined(program, baseline, &learn::counted(&baseline.tests.trusted_runs())?, &verdicts),
        };
        let report = Report { settings: Some(settings), ..report };
        events.steps_down(&report);
        cache.keep_finished(&report, &verdicts, known.variables())?;
        let lock = accepted.map(|(lock, acceptance)| acceptance.with_unasserted(lock, &verdicts)).transpose()?;
        let lock = lock.unwrap_or_default();
        // A test with no secret has just given these again.
        for result in lock.functions.values().flat_map(|function| &function.unasserted) {
            secrets.retain(|text| *text != result.call && *text != result.gives);
        }
        Ok(Some(Judged { report, model, lock, secrets }))
    }
}

fn open_cache(
    workspace: &Workspace,
    prepared: &Prepared,
    settings: &Settings,
    fresh: bool,
    explores: bool,
) -> Result<Cache> {
    let (Request { project, tests, .. }, mut facts) = (workspace.request, prepared.facts.clone());
    let allowed = Vec::from_iter(workspace.fence.allowed.iter().map(|path| project.relative(path)));
    facts.insert(
        Fact::Flags,
        data_hash(&(settings.doctests, tests.sandbox.no_sandbox, tests.sandbox.allow_network, allowed)),
    );
    facts.insert(Fact::Release, data_hash(&(env!("CARGO_PKG_VERSION"), std::env::current_exe()?.metadata()?.len())));
    // A manifest can switch a test off, and change no source.
    let manifests = project.members.iter().map(|it| std::fs::read(workspace.copy.path(it.manifest_path.as_ref())).ok());
    let Program { mutants, edited, .. } = workspace.program;
    let mutants = BTreeMap::from_iter(mutants.iter().map(|mutant| (&mutant.key, mutant.inclusion)));
    let settings = data_hash(&(settings, mutants, edited, project.is_compared, Vec::from_iter(manifests), explores));
    Cache::open(
        &project.output_folder.join("cache"),
        &project.context(),
        &settings,
        prepared.outline.clone(),
        facts,
        fresh,
    )
}

pub fn save_model(model: &TrainedModel, project: &Project, console: &Console) -> Result<()> {
    model.save(project)?;
    console.progress.notice(Notice::Trained { path: &project.relative(&TrainedModel::path(project)), model });
    Ok(())
}

/// From the mutants that are built already.
fn locate_quickly(project: &Project, prober: &Prober, learned: &Learned) -> Result<Vec<Suspect>> {
    let (program, tests) = (prober.program, &prober.baseline.tests);
    let mut observed = Observed::gather(program, tests, learned)?;
    observed.add_branches(program, tests);
    let probed = prober.probe(&observed, QUICK_BUDGET, |_| false)?;
    let mut inquiry =
        Inquiry::of_run(program, &observed, TrainedModel::load(&TrainedModel::path(project)).ok().as_ref());
    (inquiry.probed, inquiry.changes) = (Some(&probed), recent::changes(project, program));
    Ok(inquiry.suspects(None))
}
