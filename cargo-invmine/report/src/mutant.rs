//! One mutant and its verdict, as the JSON report holds them.

use super::causes::CauseRecord;
use super::explored::{self, WitnessRecord};
use anyhow::{Result, ensure};
use invmine_model::{Equality, Form, Harmless, Literal, Mutant, MutantKey, Outcome, Program, excerpt};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::ops::Not;

/// A shorter start of an id is likelier to be a mistyped name.
pub const SHORTEST_ID: usize = 4;

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct MutantRecord {
    pub id: MutantKey,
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
    /// From `list`: its line in the words of cargo-mutants, which that tool's patterns match.
    pub cargo_mutants_name: Option<String>,
    /// Whether the tests miss it or it is pending, and `invmine.lock` knows that.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub known: bool,
    /// It is skipped by `cfg`, and not by the user.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_left_out: bool,
    /// The features that its code needs, and that are off.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    /// The test that killed it before the change that the run was limited to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_killer: Option<String>,
    /// `list` gives none, and nothing that follows.
    pub outcome: Option<Outcome>,
    /// Why it was not judged. Its outcome is then `skipped`.
    pub unjudged: Option<String>,
    /// The run was stopped before it had a verdict. Its outcome is then `skipped`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub pending: bool,
    pub diagnosis: Option<Diagnosis>,
    /// The id of its finding, which it keeps once it is caught.
    pub finding: Option<MutantKey>,
    /// Its verdict is from a run before the last, which left it out.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_earlier: bool,
    /// The code or the tests have changed since it got its verdict.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_out_of_date: bool,
    /// The test that caught it, or the one that the diagnosis speaks of.
    pub test: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub help: Option<String>,
    #[serde(default, skip_serializing_if = "EvidenceRecord::is_empty")]
    pub evidence: EvidenceRecord,
    pub region: Option<Region>,
    pub cause: Option<CauseRecord>,
    /// Why a missed mutant is not worth a test.
    pub harmless: Option<String>,
    pub harmless_rule: Option<Harmless>,
    /// A generated call that exposes it; or else how many ran it.
    pub witness: Option<WitnessRecord>,
    pub generated_calls: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Diagnosis {
    BrokeInvariant,
    ChangedValue,
    SameResult,
    Unreached,
    Masked,
}

#[skip_serializing_none]
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EvidenceRecord {
    pub call: Option<String>,
    /// The function in `call`.
    pub callee: Option<String>,
    pub invariant: Option<String>,
    pub support: Option<u64>,
    pub value: Option<String>,
    pub before: Option<String>,
    pub after: Option<String>,
    pub untried_input: Option<String>,
    /// Whether `value` is an argument of the call, rather than a result or state after it.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_argument: bool,
    /// Whether the test makes the call itself, and so needs only one more assertion.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_direct: bool,
    /// Whether no test could assert on it: it is private, or in a call that tests do not make themselves.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_hidden: bool,
    /// The test's path, if libtest can run it alone.
    pub test_function: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leads: Vec<CandidateRecord>,
}

impl EvidenceRecord {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A call that an assertion could be about: it breaks an invariant, or a value in it changes.
#[skip_serializing_none]
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CandidateRecord {
    /// Of the function that is called.
    pub file: String,
    pub line: usize,
    /// In full, if they were captured whole.
    pub arguments: Option<Vec<String>>,
    pub invariant: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    pub of_type: bool,
    pub value: Option<String>,
    pub expected: Option<String>,
    /// `arguments`, and `value` with `expected`, as structures.
    pub inputs: Option<Vec<Literal>>,
    pub equals: Option<Equality>,
}

/// A function or branch that no test enters. The position is that of its signature or condition.
#[derive(Clone, Serialize, Deserialize)]
pub struct Region {
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
    pub lines: [usize; 2],
    pub function: String,
    pub is_function: bool,
}

impl MutantRecord {
    /// With no verdict.
    pub fn new(program: &Program, mutant: &Mutant) -> Self {
        let (source, body) = (program.source(mutant.file), if mutant.form == Form::Body { "body " } else { "" });
        let [(line, column), (end_line, end_column)] =
            [mutant.range.start, mutant.range.end].map(|at| source.position(at));
        Self {
            id: mutant.key.clone(),
            file: source.name.clone(),
            line,
            column,
            end_line,
            end_column,
            function: mutant.item.clone(),
            operator: mutant.operator.to_owned(),
            from: program.original_text(mutant).to_owned(),
            to: mutant.to.clone(),
            label: match (&*mutant.to, body) {
                ("", "") => "deleted".into(),
                ("", _) => "body emptied".into(),
                (to, _) => format!("{body}replaced with `{}`", excerpt(to)),
            },
            ..Self::default()
        }
    }

    pub fn pending(program: &Program, mutant: &Mutant) -> Self {
        Self {
            outcome: Some(Outcome::Skipped),
            pending: true,
            help: Some("the run was stopped before it got there; the next run goes on".into()),
            ..Self::new(program, mutant)
        }
    }

    pub fn is_missed(&self) -> bool {
        self.outcome.is_some_and(Outcome::is_missed)
    }

    /// Whether tests run it, and nothing that they could assert on changes.
    pub fn is_unseen_by_tests(&self) -> bool {
        self.evidence.is_hidden || self.diagnosis == Some(Diagnosis::Masked)
    }

    /// Whether it lies in the very function or branch that its cause names.
    pub fn is_at_its_cause(&self) -> bool {
        let own = self.region.as_ref().map(|region| (self.file.clone(), region.line, region.column));
        own.is_some() && self.cause.as_ref().is_some_and(|cause| cause.place == own)
    }

    /// A witness says all that the other notes could.
    pub fn all_notes(&self) -> Vec<String> {
        let others = || self.notes.iter().cloned().chain(self.generated_calls.map(explored::tried)).collect();
        let mut notes: Vec<String> = self.witness.as_ref().map_or_else(others, WitnessRecord::notes);
        if self.is_out_of_date {
            let id = self.finding.as_ref().unwrap_or(&self.id).short();
            notes.push(format!(
                "this verdict is out of date, as the code or the tests have changed; `cargo invmine run {id}` renews it"
            ));
        }
        notes
    }

    pub fn advice(&self) -> Option<String> {
        let suggest = format!("`cargo invmine suggest {}`", self.id.short());
        let is_hard = self.is_unseen_by_tests() || self.diagnosis == Some(Diagnosis::BrokeInvariant);
        match self.help.as_ref().filter(|_| self.harmless.is_none())? {
            _ if self.witness.is_some() => Some(format!("{suggest} writes that as a test")),
            // Only code that is switched can be sought, and a constant is not.
            help if is_hard && self.generated_calls.is_none() && self.test.is_some() => {
                Some(format!("{help}; {suggest} looks for one"))
            }
            help => Some(help.clone()),
        }
    }

    pub fn is_caught(&self) -> bool {
        self.outcome.is_some_and(Outcome::is_kill)
    }

    /// Such as "`<` replaced with `<=`".
    pub fn edit(&self) -> String {
        if self.operator == "BODY" { self.label.clone() } else { format!("`{}` {}", excerpt(&self.from), self.label) }
    }

    /// Such as `src/lib.rs:9:14`.
    pub fn place(&self) -> String {
        format!("{}:{}:{}", self.file, self.line, self.column)
    }
}

/// In the order of a report, whichever shard ran each.
pub fn in_order(mutants: impl IntoIterator<Item = MutantRecord>) -> Vec<MutantRecord> {
    let mut mutants = Vec::from_iter(mutants);
    mutants.sort_by_cached_key(|it| {
        (it.file.clone(), it.line, it.column, it.operator.clone(), it.to.clone(), it.id.clone())
    });
    mutants
}

/// The one mutant whose id starts with `start`, if there is any.
pub fn find_by_id<'a>(mutants: &[&'a MutantRecord], start: &str) -> Result<Option<&'a MutantRecord>> {
    let found = Vec::from_iter(mutants.iter().filter(|it| start.len() >= SHORTEST_ID && it.id.0.starts_with(start)));
    ensure!(found.len() <= 1, "{} mutants have an id that starts with `{start}`; give more of it", found.len());
    Ok(found.first().map(|mutant| **mutant))
}

/// What `--re` matches.
pub const WORDINGS: invmine_source::Wordings = [describe, super::cargo_mutants::describe];

/// The line that `list` prints.
pub fn describe(program: &Program, mutant: &Mutant) -> String {
    let (source, to) = (program.source(mutant.file), excerpt(&mutant.to));
    let ((line, column), from) = (source.position(mutant.range.start), source.excerpt(mutant.range.clone()));
    let change = match mutant.form {
        Form::Body if to.is_empty() => "empty the body of".to_owned(),
        Form::Body => format!("replace with {to} the body of"),
        _ if to.is_empty() => format!("delete {from} in"),
        _ => format!("replace {from} with {to} in"),
    };
    format!("{}:{line}:{column}: {change} {}", source.name, mutant.item)
}
