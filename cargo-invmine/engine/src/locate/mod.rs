//! Where the fault may be, when tests fail.
//!
//! `output` reads how tests failed, and `ranking` adds up the evidence that the others gather.

mod flow;
mod forced_branches;
mod neighbours;
pub mod observed;
pub mod output;
mod prediction;
pub mod probing;
pub mod ranking;
pub mod recent;
pub mod steps;
pub mod training;

use invmine_model::{BlockId, Breach, Mutant, TestName};
use invmine_runtime::trace::Invocation;

/// A block that may be at fault.
pub struct Suspect {
    pub block: BlockId,
    /// Those of its lines that the evidence points at, the likeliest first.
    pub lines: Vec<usize>,
    pub score: f64,
    /// Which group of failing tests it would explain, from 1.
    pub cause: usize,
    pub evidence: invmine_analysis::locate::Evidence,
    /// A log gives no more of a test than its printed name.
    pub failing_tests: Vec<String>,
    pub passing_tests: usize,
    pub clues: Vec<Clue>,
    /// A mutant that makes those tests pass, and breaks no other.
    pub fix: Option<Mutant>,
}

impl Suspect {
    pub fn new(block: BlockId) -> Self {
        let (lines, evidence, failing_tests, clues) = Default::default();
        Self { block, lines, score: 0.0, cause: 1, evidence, failing_tests, passing_tests: 0, clues, fix: None }
    }
}

/// How one test came to fail.
pub struct Story {
    pub printed: output::Printed,
    pub test: TestName,
    pub cause: usize,
    /// Its last call that has to do with the failure.
    pub call: Option<Invocation>,
    /// The call that first gave a part of the wrong value, with that part; or else the one that panicked.
    pub origin: Option<(Invocation, Option<String>)>,
    /// A shorter literal with which it fails alike.
    pub smaller: Option<Mutant>,
}

pub enum Clue {
    OnStack { test: String, message: String },
    Broke(Breach),
    BranchOfFailingTests(BlockId),
    Uncommitted,
    ChangedAfter { revision: &'static str },
    EditedSinceLock,
    GivesWrongValue { part: String },
    ForcedBranch { line: usize, hit: u64, hits: u64, test: String },
    NeighbourPasses { input: Mutant, test: String },
    TrainedAlike { mutants: usize },
    NearMiss { mutant: Mutant, test: String, passes: bool, others_broken: usize },
}
