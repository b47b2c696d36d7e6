//! The JSON report. Fields may be added, but none may be removed or change its meaning.

pub use super::verdict::*;

use crate::project::source::SourceFile;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

pub const FORMAT: u32 = 1;
pub const FILE_NAME: &str = "report.json";
const MAX_BYTES: u64 = 2 << 30;

/// A command fills in the parts that it computed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub format: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<Settings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub functions: Option<Vec<Function>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub types: Option<Vec<Type>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mutants: Option<Vec<Mutant>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspects: Option<Vec<Suspect>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocols: Option<Vec<super::protocols::Protocol>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Vec<super::rules::Rule>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holdout: Option<Holdout>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub study: Option<super::study::Study>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<super::check::Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestions: Option<Vec<Suggestion>>,
    /// The suggestions as a unified diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<crate::shard::Label>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timings: Vec<super::timings::Timing>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Suggestion {
    pub function: String,
    pub file: String,
    pub code: String,
    /// The ids of the mutants that it was seen to catch.
    pub kills: Vec<String>,
}

/// What happens when each test is left out of the mining in turn.
#[derive(Serialize, Deserialize)]
pub struct Holdout {
    pub tests: usize,
    /// The tests that then break a guaranteed invariant, and what each breaks.
    pub breaking: BTreeMap<String, Vec<String>>,
}

/// What a later command needs in order to speak of the same run.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub cargo_arguments: Vec<String>,
    pub doctests: bool,
    pub seed: u64,
    /// A hash of each source file.
    pub sources: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// Percentages, rounded down to a tenth. 100 if no mutant counts.
    pub kill_rate: f64,
    pub detection_rate: f64,
    pub outcomes: BTreeMap<Outcome, usize>,
    pub tests: usize,
    pub flaky_tests: Vec<String>,
    /// Functions that the tests call, and how many of those are traced.
    pub called_functions: usize,
    pub traced_functions: usize,
    /// Probes that record less than they might.
    pub stepped_down: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Function {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub calls: u64,
    /// What is traced at entry and at exit, such as `&mut self` and `result`.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// The number of clusters that validation chose; 0 if it was not mined.
    pub clusters: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picture: Option<invmine_analysis::cluster::Picture>,
    /// The most telling first.
    pub invariants: Vec<Invariant>,
    /// Why its probe records less than it might.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stepped_down: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Type {
    pub name: String,
    pub invariants: Vec<Invariant>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Invariant {
    /// `entry`, `exit` or `type`.
    pub at: String,
    pub text: String,
    pub support: u64,
    /// Set if it only reflects the tests' inputs: what no call showed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub never_tried: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Mutant {
    pub id: String,
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    /// Just past the last character.
    pub end_column: usize,
    pub function: String,
    pub operator: String,
    pub from: String,
    pub to: String,
    pub label: String,
    /// Whether the tests miss it, and `invmine.lock` knows that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub known: bool,
    /// `list` gives none.
    #[serde(flatten)]
    pub verdict: Option<Verdict>,
}

impl Mutant {
    /// Its place in a report, whichever shard ran it.
    pub fn order(&self) -> impl Ord {
        (&self.file, self.line, self.column, &self.operator, &self.to, &self.id)
    }

    pub fn is_missed(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.outcome.is_missed())
    }

    pub fn is_caught(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.outcome.is_kill())
    }

    /// Such as "`<` replaced with `<=`".
    pub fn edit(&self) -> String {
        if self.operator == "BODY" {
            self.label.clone()
        } else {
            format!("`{}` {}", super::text::code(&self.from), self.label)
        }
    }

    /// The bytes that it replaces.
    pub fn range(&self, source: &SourceFile) -> Range<usize> {
        let start = source.offset(self.line, self.column);
        start..start + self.from.len()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Suspect {
    pub function: String,
    pub file: String,
    pub lines: [usize; 2],
    pub score: f64,
    pub failing_tests: Vec<String>,
    pub passing_tests: usize,
    pub notes: Vec<String>,
    /// Which group of failing tests it would explain, from 1.
    pub cause: usize,
    /// What each kind of evidence gave it, before they were scaled and added.
    pub evidence: invmine_analysis::locate::Evidence,
    /// A mutant that makes those tests pass, and breaks no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<Mutant>,
}

impl Report {
    pub fn new() -> Self {
        Self { format: FORMAT, ..Self::default() }
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    /// The report of the last run, if there was one.
    pub fn load(output_folder: &Path) -> Result<Option<Self>> {
        let path = output_folder.join(FILE_NAME);
        path.exists().then(|| Self::read(&path)).transpose()
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let report: Self = serde_json::from_str(&crate::store::read_input(path, MAX_BYTES)?)?;
            ensure!(report.format == FORMAT, "it has format {}, and this release reads format {FORMAT}", report.format);
            Ok(report)
        };
        read().with_context(|| format!("cannot read the report {}; `cargo invmine` writes it anew", path.display()))
    }

    pub fn mutants(&self) -> &[Mutant] {
        self.mutants.as_deref().unwrap_or_default()
    }
}

impl Summary {
    /// With the counts and rates of these mutants.
    pub fn with_outcomes(mut self, mutants: &[Mutant]) -> Self {
        self.outcomes = Outcome::ALL.into_iter().map(|outcome| (outcome, 0)).collect();
        for verdict in mutants.iter().filter_map(|mutant| mutant.verdict.as_ref()) {
            *self.outcomes.entry(verdict.outcome).or_default() += 1;
        }
        Self { kill_rate: self.rate(self.killed()), detection_rate: self.rate(self.detected()), ..self }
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
        self.count(|outcome| outcome.is_kill() || outcome == Outcome::Statistical)
    }

    /// Rounded down, so that the figure shown never meets a gate that the run does not.
    pub fn rate(&self, count: usize) -> f64 {
        (count * 1000).checked_div(self.judged()).map_or(100.0, |per_mille| per_mille as f64 / 10.0)
    }
}
