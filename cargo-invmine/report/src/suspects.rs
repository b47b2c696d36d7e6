//! The likely places of a fault, as JSON and text.

use super::text::{BOLD, count, printable};
use super::{breach, document::Report, failures::FailureRecord, mutant::MutantRecord, terminal::Terminal};
use annotate_snippets::{Group, Level};
use invmine_analysis::locate::{self, Source};
use invmine_engine::locate::{Clue, Suspect};
use invmine_model::{Program, excerpt};
use invmine_store::block_key;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::collections::BTreeSet;

/// So many failing tests are named, before "and 3 more".
const NAMED_TESTS: usize = 2;

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SuspectRecord {
    pub function: String,
    pub file: String,
    pub lines: [usize; 2],
    /// Those of them that the evidence points at, the likeliest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suspect_lines: Vec<usize>,
    pub score: f64,
    pub failing_tests: Vec<String>,
    pub passing_tests: usize,
    pub notes: Vec<String>,
    /// Which group of failing tests it would explain, from 1.
    pub cause: usize,
    /// What each kind of evidence gave it, before they were scaled and added.
    pub evidence: locate::Evidence,
    /// A mutant that makes those tests pass, and breaks no other.
    pub fix: Option<MutantRecord>,
}

pub fn records(program: &Program, suspects: Vec<Suspect>) -> Vec<SuspectRecord> {
    let record =
        |Suspect { block, lines, score, cause, evidence, failing_tests, passing_tests, clues, fix }| SuspectRecord {
            function: program.functions[program.blocks[block].function].name.clone(),
            file: program.block_source(block).name.clone(),
            lines: program.block_lines(block),
            suspect_lines: lines,
            notes: clues.iter().flat_map(|clue| notes(program, clue)).collect(),
            fix: fix.map(|fix| MutantRecord::new(program, &fix)),
            score,
            failing_tests,
            passing_tests,
            cause,
            evidence,
        };
    suspects.into_iter().map(record).collect()
}

fn notes(program: &Program, clue: &Clue) -> Vec<String> {
    vec![match clue {
        Clue::Broke(broken) => return breach::notes(broken).into(),
        Clue::OnStack { test, message } => format!("it is on the stack when `{test}` fails: {message}"),
        Clue::BranchOfFailingTests(id) => {
            let (line, when) = (program.block_lines(*id)[0], block_key(program, *id));
            format!("only failing tests enter the branch on line {line}, where {when}")
        }
        Clue::GivesWrongValue { part } => format!("it is the first to give `{}`", excerpt(part)),
        Clue::ForcedBranch { line, hit, hits, test } => {
            let when = if *hits > 1 { format!(", only on evaluation {hit} of {hits}") } else { String::new() };
            format!("`{test}` passes if the branch on line {line} goes the other way{when}")
        }
        Clue::NeighbourPasses { input, test } => {
            let (old, new) = (excerpt(program.original_text(input)), excerpt(&input.to));
            format!("with `{new}` for `{old}`, `{test}` does not fail so, and branches otherwise only in this function")
        }
        Clue::Uncommitted => "it has changes that are not committed".into(),
        Clue::ChangedAfter { revision } => format!("it changed after `{revision}`"),
        Clue::EditedSinceLock => "it was edited after the baseline was accepted".into(),
        Clue::TrainedAlike { mutants } => {
            format!("in training, {} here failed no tests but these", count(*mutants, "mutant"))
        }
        Clue::NearMiss { mutant, test, passes, others_broken } => {
            let (mutant, change) =
                (MutantRecord::new(program, mutant), if *passes { "passes" } else { "fails in another way" });
            let broken = match others_broken {
                0 => "no other test breaks",
                1 => "another test breaks",
                many => &format!("about {many} other tests break"),
            };
            format!("with {} on line {}, `{test}` {change}, and {broken}", mutant.edit(), mutant.line)
        }
    }]
}

/// What `locate` prints. `report` is `None` if no test fails.
pub fn located(program: &Program, report: Option<&Report>, is_from_log: bool, limit: usize) -> String {
    let failures = report.and_then(|report| report.failures.as_deref()).unwrap_or_default();
    match report.and_then(|report| report.suspects.as_deref()) {
        None => "No test fails, so there is no fault to locate.\n".into(),
        Some([]) if is_from_log => {
            "Nothing in the log points into the project's code; run `cargo invmine locate` on the failing tree.\n"
                .into()
        }
        Some([]) => "Nothing points into the project's code, so look in the tests themselves.\n".into(),
        Some(suspects) => Terminal(program).suspects(suspects, failures, limit),
    }
}

impl Terminal<'_> {
    /// For each cause, the best block of each of its likeliest functions.
    pub fn suspects(&self, suspects: &[SuspectRecord], failures: &[FailureRecord], limit: usize) -> String {
        let (causes, mut text) = (suspects.iter().map(|suspect| suspect.cause).max().unwrap_or(0), String::new());
        for cause in 1..=causes {
            let (own, mut seen) = (suspects.iter().filter(|suspect| suspect.cause == cause), BTreeSet::new());
            if causes > 1 {
                let tests = BTreeSet::from_iter(own.clone().flat_map(|suspect| &suspect.failing_tests));
                text +=
                    &format!("{BOLD}Cause {cause} of {causes}{BOLD:#}: {}\n\n", printable(&some_of(tests.into_iter())));
            }
            text.extend(failures.iter().filter(|it| it.cause == cause).map(|failure| self.failure(failure)));
            let shown = own.filter(|suspect| seen.insert((&suspect.function, &suspect.file))).take(limit);
            text.extend(shown.zip(1..).map(|(suspect, rank)| self.suspect(suspect, rank)));
        }
        text
    }

    fn suspect(&self, suspect: &SuspectRecord, rank: usize) -> String {
        let SuspectRecord { function, file, lines, score, failing_tests, passing_tests, notes, fix, .. } = suspect;
        let reach = match suspect.evidence.contains_key(&Source::Spectrum) {
            true => {
                format!("run by {}, and by {}", some_of(failing_tests.iter()), count(*passing_tests, "passing test"))
            }
            false => format!("{} to explain", count(failing_tests.len(), "failure")),
        };
        let title = format!("`{}`, with a score of {score:.2}", printable(function));
        let title = Level::WARNING.with_name(Some(format!("suspect {rank}"))).primary_title(title);
        let help = |it: &MutantRecord| {
            format!("a possible fix: with {} at {}, these tests pass and no other fails", it.edit(), it.place())
        };
        let (first, others) =
            suspect.suspect_lines.split_first().map_or((*lines, &[][..]), |(line, others)| ([*line; 2], others));
        let others = others.iter().filter_map(|&line| self.lines(file, [line; 2], "or here"));
        let group = Group::with_title(title).elements(self.lines(file, first, &reach)).elements(others);
        self.render(group, notes, fix.as_ref().map(help).as_deref())
    }
}

/// Such as "`a`, `b` and 3 more".
fn some_of<'t>(names: impl ExactSizeIterator<Item = &'t String>) -> String {
    let more = names.len().saturating_sub(NAMED_TESTS);
    let listed = Vec::from_iter(names.take(NAMED_TESTS).map(|name| format!("`{name}`"))).join(", ");
    if more > 0 { format!("{listed} and {more} more") } else { listed }
}
