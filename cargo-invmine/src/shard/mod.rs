//! Splits the mutants between machines, and joins their reports.

pub mod slurm;

use crate::execute::session::Workspace;
use crate::locate::trained::Model;
use crate::mutate::Program;
use crate::project::Project;
use crate::report::model::Report;
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

const MAX_SHARDS: usize = 10_000;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shard {
    /// From 0.
    pub index: usize,
    pub count: usize,
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        match parsed {
            Some((index, count)) if index < count && count <= MAX_SHARDS => Ok(Self { index, count }),
            _ => Err(format!("expected K/N such as 0/4, with K from 0 to N - 1, and N at most {MAX_SHARDS}")),
        }
    }
}

impl Shard {
    /// Each function deals its mutants out in turn, starting with a shard that its name picks. So
    /// every shard gets a like share of costly code, and an edit moves no other function's mutants.
    pub fn of(self, program: &Program) -> BTreeSet<String> {
        let mut turns = HashMap::new();
        let own = program.mutants.iter().filter(|mutant| {
            let file = &program.source(mutant.file).name;
            let turn = turns.entry((file, &mutant.item)).or_insert_with(|| {
                let [a, b, c, ..] = *blake3::hash(format!("{file} {}", mutant.item).as_bytes()).as_bytes();
                u32::from_le_bytes([a, b, c, 0]) as usize
            });
            *turn += 1;
            *turn % self.count == self.index
        });
        own.map(|mutant| mutant.id.clone()).collect()
    }
}

/// What a shard's report holds for `merge`.
#[derive(Serialize, Deserialize)]
pub struct Label {
    #[serde(flatten)]
    shard: Shard,
    /// Hashes of what all shards of one run have in common, by what an error calls each.
    common: BTreeMap<String, String>,
    /// The number of mutants in all shards.
    mutants: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    model: Option<Model>,
}

impl Label {
    pub fn new(shard: Shard, project: &Project, whole: &Program, workspace: &Workspace, model: Option<Model>) -> Self {
        let hash = |text: String| blake3::hash(text.as_bytes()).to_hex()[..16].to_owned();
        let mut files = workspace.mirror.files();
        files.retain(|path| path.extension().is_some_and(|it| it == "rs") || path.ends_with("Cargo.toml"));
        let file =
            |path: &std::path::PathBuf| project.relative(path) + &std::fs::read_to_string(path).unwrap_or_default();
        let common = [
            ("choice of mutants", hash(whole.mutants.iter().map(|mutant| &*mutant.id).collect())),
            ("source", hash(files.iter().map(file).collect())),
            ("compiler", hash(workspace.toolchain.version.clone())),
            ("release of invmine", env!("CARGO_PKG_VERSION").to_owned()),
            ("`--train` flag", model.is_some().to_string()),
        ];
        let common = common.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { shard, common, mutants: whole.mutants.len(), model }
    }
}

/// Takes each report's label off, and refuses all but every shard of one run, once.
fn check(shards: &mut [(String, Report)]) -> Result<Vec<Label>> {
    let unlabel = |(name, report): &mut (String, Report)| {
        let label = report.shard.take().filter(|_| report.summary.is_some());
        label.with_context(|| format!("{name} is not a finished shard; pass what `cargo invmine --shard K/N` reported"))
    };
    let labels: Vec<Label> = shards.iter_mut().map(unlabel).collect::<Result<_>>()?;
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
    let missing: Vec<String> = missing.take(20).map(|index| format!("{index}/{}", first.shard.count)).collect();
    ensure!(missing.is_empty(), "missing shards: {}; run them, and pass their reports too", missing.join(", "));
    let ids: BTreeSet<&str> = shards.iter().flat_map(|(_, report)| report.mutants()).map(|it| &*it.id).collect();
    ensure!(
        ids.len() == first.mutants,
        "the shards hold {} of the {} mutants, so a report is damaged; run them again",
        ids.len(),
        first.mutants
    );
    Ok(labels)
}

/// One report from the named reports of all shards, and their trained models.
pub fn join(mut shards: Vec<(String, Report)>) -> Result<(Report, Vec<Model>)> {
    let mut parts: Vec<_> = check(&mut shards)?.into_iter().zip(shards).collect();
    parts.sort_by_key(|(label, _)| label.shard.index);
    let (labels, reports): (Vec<Label>, Vec<Report>) = parts.into_iter().map(|(label, (_, it))| (label, it)).unzip();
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
    mutants.sort_by(|a, b| a.order().cmp(&b.order()));
    let summary = Some(summary.with_outcomes(&mutants));
    let report = Report { mutants: Some(mutants), summary, timings: Vec::new(), ..whole };
    Ok((report, labels.into_iter().filter_map(|label| label.model).collect()))
}
