//! Labels the report of each shard, and joins those of one run.

use super::document::{Interval, Report, Summary};
use super::mutant::in_order;
use anyhow::{Context, Result, bail, ensure};
use invmine_model::{Program, Shard, text_hash};
use invmine_source::{Project, is_rust};
use invmine_store::TrainedModel;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// A larger count is a slip, or a damaged report.
pub const MAX_SHARDS: usize = 10_000;
/// More missing shards than this are a mistake of another kind.
const LISTED: usize = 20;

/// What a shard's report holds for `merge`.
#[derive(Serialize, Deserialize)]
pub struct ShardLabel {
    #[serde(flatten)]
    shard: Shard,
    /// Hashes of what all shards of one run have in common, by what an error calls each.
    common: BTreeMap<String, String>,
    /// The number of mutants in all shards.
    mutants: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    model: Option<TrainedModel>,
}

impl ShardLabel {
    /// `whole` has the mutants of all shards, and `source` is a [`source_hash`].
    pub fn new(shard: Shard, whole: &Program, source: String, compiler: &str, model: Option<TrainedModel>) -> Self {
        let common = [
            ("choice of mutants", text_hash(String::from_iter(whole.mutants.iter().map(|mutant| &*mutant.key.0)))),
            ("source", source),
            ("compiler", text_hash(compiler)),
            ("release of invmine", env!("CARGO_PKG_VERSION").to_owned()),
            ("`--train` flag", model.is_some().to_string()),
        ];
        let common = common.map(|(name, value)| (name.into(), value)).into();
        Self { shard, common, mutants: whole.mutants.len(), model }
    }
}

pub fn source_hash(project: &Project, files: &[PathBuf]) -> String {
    let sources = files.iter().filter(|path| is_rust(path) || path.ends_with("Cargo.toml"));
    let read = |path: &PathBuf| project.relative(path) + &std::fs::read_to_string(path).unwrap_or_default();
    text_hash(String::from_iter(sources.map(read)))
}

/// Takes each report's label off, and refuses all but every shard of one run, once.
fn check(shards: &mut [(String, Report)]) -> Result<Vec<ShardLabel>> {
    let unlabel = |(name, report): &mut (String, Report)| {
        let label = report.shard.take().filter(|_| report.summary.is_some());
        label.with_context(|| format!("{name} is not a finished shard; pass what `cargo invmine --shard K/N` reported"))
    };
    let labels: Vec<ShardLabel> = shards.iter_mut().map(unlabel).collect::<Result<_>>()?;
    let (first, (first_name, first_report)) = labels.first().zip(shards.first()).context("there is no shard")?;
    let mut seen = BTreeMap::new();
    for (label, (name, report)) in labels.iter().zip(&*shards) {
        let Shard { index, count } = label.shard;
        let differing = label.common.iter().rev().find(|(what, value)| first.common.get(*what) != Some(value));
        let differing = (differing.map(|(what, _)| &**what))
            .or((count != first.shard.count).then_some("number of shards"))
            .or((report.settings != first_report.settings).then_some("set of flags"));
        if let Some(what) = differing {
            bail!("{name} and {first_name} do not match: each had its own {what}; run every shard alike");
        }
        ensure!(index < count && count <= MAX_SHARDS, "{name} is damaged: it is shard {index}/{count}; run it again");
        if let Some(other) = seen.insert(index, name) {
            bail!("shard {index}/{count} is repeated, in {other} and {name}; pass each shard once");
        }
    }
    let missing = (0..first.shard.count).filter(|index| !seen.contains_key(index));
    let missing: Vec<String> = missing.take(LISTED).map(|index| format!("{index}/{}", first.shard.count)).collect();
    ensure!(missing.is_empty(), "missing shards: {}; run them, and pass their reports too", missing.join(", "));
    let ids = BTreeSet::from_iter(shards.iter().flat_map(|(_, report)| report.mutants()).map(|mutant| &mutant.id));
    let (found, all) = (ids.len(), first.mutants);
    ensure!(found == all, "the shards hold {found} of the {all} mutants, so a report is damaged; run them again");
    Ok(labels)
}

/// The mean of the shards' intervals, which is wider than it need be. `rate` gives a shard's, and what it has caught.
fn joined(shards: &[&Summary], rate: impl Fn(&Summary) -> (Option<Interval>, usize)) -> Option<Interval> {
    let size = |shard: &Summary| (shard.judged() + shard.pending) as f64;
    let all: f64 = shards.iter().map(|shard| size(shard)).sum();
    let share = |end: fn(Interval) -> f64| {
        let caught = |shard: &&Summary| match rate(shard) {
            (Some(estimate), _) => end(estimate) / 100.0 * size(shard),
            (None, caught) => caught as f64,
        };
        shards.iter().map(caught).sum::<f64>() / all
    };
    (all > 0.0).then(|| Interval::of_shares([share(|it| it.low), share(|it| it.high)]))
}

/// One report from the named reports of all shards, and their trained models.
pub fn join(mut shards: Vec<(String, Report)>) -> Result<(Report, Vec<TrainedModel>)> {
    let mut parts: Vec<_> = check(&mut shards)?.into_iter().zip(shards).collect();
    parts.sort_by_key(|(label, _)| label.shard.index);
    let (labels, mut reports): (Vec<ShardLabel>, Vec<Report>) =
        parts.into_iter().map(|(label, (_, it))| (label, it)).unzip();
    // A shard of a change has invariants only if one of its mutants is missed.
    reports.sort_by_key(|report| !report.mutants().iter().any(|mutant| mutant.is_missed()));
    let summaries = Vec::from_iter(reports.iter().flat_map(|report| &report.summary));
    let estimate = joined(&summaries, |summary| (summary.estimate, summary.killed()));
    let detection_estimate = joined(&summaries, |summary| (summary.detection_estimate, summary.detected()));
    let mut reports = reports.into_iter();
    let mut whole = reports.next().unwrap_or_default();
    let (mut mutants, mut summary) =
        (whole.mutants.take().unwrap_or_default(), whole.summary.take().unwrap_or_default());
    for part in reports {
        mutants.extend(part.mutants.into_iter().flatten());
        whole.warnings.extend(part.warnings);
        summary.flaky_tests.extend(part.summary.into_iter().flat_map(|summary| summary.flaky_tests));
    }
    for list in [&mut whole.warnings, &mut summary.flaky_tests] {
        list.sort();
        list.dedup();
    }
    let mutants = in_order(mutants);
    let summary = Some(Summary { estimate, detection_estimate, ..summary }.with_outcomes(&mutants));
    let report = Report { mutants: Some(mutants), summary, timings: Vec::new(), ..whole };
    Ok((report, labels.into_iter().filter_map(|label| label.model).collect()))
}
