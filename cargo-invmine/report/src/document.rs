//! The JSON report. Fields may be added, but none may be removed or change its meaning.

use super::differences::Against;
use super::explored::{PanicRecord, UncalledRecord};
use super::failures::FailureRecord;
use super::findings::{self, Finding, FindingRecord};
use super::{check::Check, invariants::Holdout, mutant::MutantRecord, progress::Timing, protocols::Protocol};
use super::{laws::LawRecord, rules::RuleRecord, shards::ShardLabel};
use super::{study::StudyTable, suggestions::Suggestion, suspects::SuspectRecord};
use anyhow::{Context, Result};
use invmine_engine::request::Request;
use invmine_model::{Estimates, Harmless, Inclusion, Keys, Outcome, Program, TestChoice};
use invmine_source::{Input, Outline, Project, WorkingCopy, is_rust};
use invmine_store::{REPORT_FILE, check_format, lock::Survivors};
use invmine_system::read_input;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

pub const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 2 << 30;

/// A command fills in the parts that it computed.
#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub format: u32,
    pub settings: Option<Settings>,
    pub summary: Option<Summary>,
    pub functions: Option<Vec<FunctionRecord>>,
    pub types: Option<Vec<TypeRecord>>,
    pub mutants: Option<Vec<MutantRecord>>,
    pub suspects: Option<Vec<SuspectRecord>>,
    pub failures: Option<Vec<FailureRecord>>,
    pub protocols: Option<Vec<Protocol>>,
    pub rules: Option<Vec<RuleRecord>>,
    pub laws: Option<Vec<LawRecord>>,
    pub holdout: Option<Holdout>,
    pub study: Option<StudyTable>,
    pub check: Option<Check>,
    pub suggestions: Option<Vec<Suggestion>>,
    /// The suggestions as a unified diff.
    pub patch: Option<String>,
    pub panics: Option<Vec<PanicRecord>>,
    /// The likeliest first.
    pub bugs: Option<Vec<super::bugs::BugRecord>>,
    pub dismissed_bugs: Option<Vec<super::bugs::BugRecord>>,
    pub uncalled: Option<Vec<UncalledRecord>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Which values are left out as possible secrets, and why.
    pub hidden: Option<String>,
    pub shard: Option<ShardLabel>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timings: Vec<Timing>,
}

/// What a later command needs in order to speak of the same run.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub cargo_arguments: Vec<String>,
    #[serde(skip_serializing_if = "TestChoice::is_default")]
    pub tests: TestChoice,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub error_values: Vec<String>,
    /// Whether the operators were named, and so made more than the default set.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub names_operators: bool,
    pub doctests: bool,
    pub seed: u64,
    /// A hash of each source file.
    pub sources: BTreeMap<String, String>,
    /// Likewise, of the other Rust files in the workspace that were built.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub test_sources: BTreeMap<String, String>,
}

impl Settings {
    pub fn new(Request { project, doctests, seed, .. }: Request, program: &Program) -> Self {
        Self {
            cargo_arguments: project.cargo_arguments.clone(),
            tests: project.tests.clone(),
            error_values: project.error_values.clone(),
            names_operators: program.names_operators,
            doctests,
            seed,
            sources: program.source_hashes(),
            ..Self::default()
        }
    }

    /// Notes the other Rust files of the project that the build read.
    pub fn add_test_sources(&mut self, outline: &Outline, copy: &WorkingCopy) {
        for Input { source, digest, .. } in outline.inputs() {
            let is_own = is_rust(&source.path) && copy.files().binary_search(&source.path).is_ok();
            if is_own && !self.sources.contains_key(&source.name) {
                self.test_sources.insert(source.name.clone(), digest.clone());
            }
        }
    }

    /// Gives the project the choices that the run had.
    pub fn restore(&self, project: &mut Project) {
        project.cargo_arguments.clone_from(&self.cargo_arguments);
        (project.tests, project.error_values) = (self.tests.clone(), self.error_values.clone());
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// Percentages, rounded down to a tenth. 100 if no mutant counts. While any is pending, the low ends of the estimates.
    pub kill_rate: f64,
    pub detection_rate: f64,
    pub outcomes: BTreeMap<Outcome, usize>,
    /// Those of the `skipped` that were to be judged, and could not be.
    pub unjudged: usize,
    /// Those of the `skipped` that a time limit or an interrupt left.
    pub pending: usize,
    /// For the kill rate and the detection rate, while any mutant is pending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Interval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detection_estimate: Option<Interval>,
    pub tests: usize,
    pub flaky_tests: Vec<String>,
    /// Functions that the tests call, and how many of those are traced.
    pub called_functions: usize,
    pub traced_functions: usize,
    /// Probes that record less than they might.
    pub stepped_down: usize,
    /// For a whole run: the functions that no test calls, and that have no mutant to show it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmutated: Vec<String>,
    /// The macros whose code is neither traced nor mutated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub out_of_reach: Vec<MacroRecord>,
}

/// Percentages between which a rate lies, with 95% confidence.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const UNKNOWN: Self = Self { low: 0.0, high: 100.0 };

    /// Rounded outward to a tenth.
    pub fn of_shares([low, high]: [f64; 2]) -> Self {
        Self { low: (low * 1000.0).floor() / 10.0, high: (high * 1000.0).ceil().min(1000.0) / 10.0 }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MacroRecord {
    pub name: String,
    pub file: String,
    pub lines: [usize; 2],
}

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FunctionRecord {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub calls: u64,
    /// What is traced at entry and at exit, such as `&mut self` and `result`.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// The number of clusters that validation chose; 0 if it was not mined.
    pub clusters: usize,
    pub picture: Option<invmine_analysis::cluster::Picture>,
    /// The most telling first.
    pub invariants: Vec<InvariantRecord>,
    /// Why none of them is guaranteed, if none is.
    pub no_invariant: Option<String>,
    /// Why its probe records less than it might.
    pub stepped_down: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TypeRecord {
    pub name: String,
    pub invariants: Vec<InvariantRecord>,
}

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct InvariantRecord {
    /// `entry`, `exit` or `type`.
    pub at: String,
    pub text: String,
    pub support: u64,
    /// Set if it only reflects the tests' inputs: what no call showed.
    pub never_tried: Option<String>,
    /// A call that generated ones led to, and that does show it.
    pub broken_by: Option<String>,
    /// The value that it says is left alone, if that is all that it says.
    pub unchanged: Option<String>,
}

impl Report {
    pub fn new() -> Self {
        Self { format: FORMAT, ..Self::default() }
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(&self.published())? + "\n")
    }

    /// With the findings, which follow from the mutants and so are never read back.
    pub fn published(&self) -> impl Serialize {
        #[skip_serializing_none]
        #[derive(Serialize)]
        struct Published<'a> {
            #[serde(flatten)]
            report: &'a Report,
            findings: Option<Vec<FindingRecord<'a>>>,
        }
        let records = || findings::group(self.mutants()).iter().map(Finding::record).collect();
        Published {
            report: self,
            findings: (self.summary.is_some() || self.mutants().iter().any(|it| it.finding.is_some())).then(records),
        }
    }

    /// The report of the last run, if there was one.
    pub fn load(project: &Project) -> Result<Option<Self>> {
        let path = project.output_folder.join(REPORT_FILE);
        path.exists().then(|| Self::read(&path)).transpose()
    }

    /// For a command that replaces the last report, and so can do without one that is unreadable.
    pub fn load_or_empty(project: &Project) -> Self {
        Self::load(project).ok().flatten().unwrap_or_default()
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let mut report: Self = serde_json::from_str(&read_input(path, MAX_BYTES)?)?;
            check_format(report.format, FORMAT)?;
            for mutant in report.mutants.iter_mut().flatten() {
                super::upgrade::add_typed_evidence(mutant);
                if mutant.harmless_rule == Some(Harmless::Withdrawn) {
                    mutant.set_apart(None);
                }
            }
            Ok(report)
        };
        read().with_context(|| format!("cannot read the report {}; `cargo invmine` writes it anew", path.display()))
    }

    pub fn mutants(&self) -> &[MutantRecord] {
        self.mutants.as_deref().unwrap_or_default()
    }

    /// Only a whole run can tell.
    pub fn note_unmutated(&mut self) {
        let mutated = HashSet::<_>::from_iter(self.mutants.iter().flatten().map(|it| (&it.file, &it.function)));
        let is_unseen = |it: &&FunctionRecord| {
            it.calls == 0 && it.stepped_down.is_none() && !mutated.contains(&(&it.file, &it.name))
        };
        let unseen = self.functions.iter().flatten().filter(is_unseen);
        let unseen = unseen.filter(|it| it.no_invariant.as_deref() == Some(super::assemble::UNCALLED));
        let names = unseen.map(|it| it.name.clone()).collect();
        self.summary.iter_mut().for_each(|summary| summary.unmutated = Vec::clone(&names));
    }

    pub fn mark_known(&mut self, survivors: &Survivors) {
        for mutant in self.mutants.iter_mut().flatten() {
            mutant.known = (mutant.is_missed() || mutant.pending) && survivors.contains_key(&mutant.id);
        }
    }

    pub fn add_known(&mut self, keys: &Keys) {
        self.mutants.iter_mut().flatten().for_each(|mutant| mutant.known |= keys.contains(&mutant.id));
    }

    /// Takes out the mutants that a change leaves alone, unless they are new survivors or may yet be.
    pub fn drop_rechecked(&mut self, program: &Program) {
        let rechecked = program.mutants.iter().filter(|mutant| mutant.inclusion == Inclusion::Recheck);
        let idle = &Keys::from_iter(rechecked.map(|mutant| mutant.key.clone())) - &self.new_survivor_keys();
        if let Some(mutants) = &mut self.mutants {
            mutants.retain(|mutant| mutant.pending || !idle.contains(&mutant.id));
        }
        self.summary = self.summary.take().map(|summary| summary.with_outcomes(self.mutants()));
    }

    pub fn set_estimates(&mut self, Estimates { kill_rate, detection_rate }: Estimates) {
        let estimate = Some(Interval::of_shares(kill_rate));
        let detection_estimate = Some(Interval::of_shares(detection_rate));
        let summary = self.summary.take().map(|summary| Summary { estimate, detection_estimate, ..summary });
        self.summary = summary.map(|summary| summary.with_outcomes(self.mutants()));
    }

    /// For a run that was stopped before it could tell whether its survivors are new.
    pub fn put_off_new_survivors(&mut self, program: &Program) {
        let new = self.new_survivor_keys();
        let mutants = HashMap::<_, _>::from_iter(program.mutants.iter().map(|mutant| (&mutant.key, mutant)));
        for record in self.mutants.iter_mut().flatten().filter(|record| new.contains(&record.id)) {
            *record = MutantRecord::pending(program, mutants[&record.id]);
        }
        self.summary = self.summary.take().map(|summary| summary.with_outcomes(self.mutants()));
    }

    pub fn new_survivor_keys(&self) -> Keys {
        self.new_survivors().map(|mutant| mutant.id.clone()).collect()
    }

    /// Those that fail a gate.
    pub fn new_survivors(&self) -> impl Iterator<Item = &MutantRecord> {
        self.mutants().iter().filter(|mutant| mutant.is_missed() && !mutant.known && mutant.harmless.is_none())
    }

    pub fn against(&self) -> Option<&Against> {
        self.check.as_ref()?.against.as_ref()
    }

    /// The files that differ from those that it speaks of.
    pub fn changed_files(&self, program: &Program) -> Vec<String> {
        let (now, then) = (program.source_hashes(), self.settings.iter().flat_map(|settings| &settings.sources));
        then.filter(|(file, hash)| now.get(*file) != Some(hash)).map(|(file, _)| file.clone()).collect()
    }

    /// Without the results in files that have changed, and with a warning for each of those.
    pub fn still_true_of(mut self, program: &Program) -> Self {
        let changed = self.changed_files(program);
        self.mutants = self.mutants.map(|all| all.into_iter().filter(|it| !changed.contains(&it.file)).collect());
        self.functions = self.functions.map(|all| all.into_iter().filter(|it| !changed.contains(&it.file)).collect());
        let warnings =
            changed.iter().map(|file| format!("{file} changed since the last run, so its results are left out"));
        Self { warnings: warnings.collect(), ..self }
    }
}

impl Summary {
    /// With the counts and rates of these mutants.
    pub fn with_outcomes(mut self, mutants: &[MutantRecord]) -> Self {
        let count = |outcome| mutants.iter().filter(|mutant| mutant.outcome == Some(outcome)).count();
        self.outcomes = Outcome::ALL.map(|outcome| (outcome, count(outcome))).into();
        self.unjudged = mutants.iter().filter(|mutant| mutant.unjudged.is_some()).count();
        self.pending = mutants.iter().filter(|mutant| mutant.pending).count();
        for estimate in [&mut self.estimate, &mut self.detection_estimate] {
            *estimate = (self.pending > 0).then(|| estimate.unwrap_or(Interval::UNKNOWN));
        }
        self.kill_rate = self.estimate.map_or(self.rate(self.killed()), |estimate| estimate.low);
        self.detection_rate = self.detection_estimate.map_or(self.rate(self.detected()), |estimate| estimate.low);
        self
    }

    pub fn count(&self, wanted: impl Fn(Outcome) -> bool) -> usize {
        self.outcomes.iter().filter(|(outcome, _)| wanted(**outcome)).map(|(_, count)| count).sum()
    }

    /// The mutants that count in the rates.
    pub fn judged(&self) -> usize {
        self.count(|outcome| outcome.is_kill() || outcome.is_missed())
    }

    pub fn killed(&self) -> usize {
        self.count(Outcome::is_kill)
    }

    pub fn detected(&self) -> usize {
        self.count(Outcome::is_detected)
    }

    /// Rounded down, so that the figure shown never meets a gate that the run does not.
    pub fn rate(&self, count: usize) -> f64 {
        (count * 1000).checked_div(self.judged()).map_or(100.0, |per_mille| per_mille as f64 / 10.0)
    }
}
