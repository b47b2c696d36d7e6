//! Where the fault may be, when tests fail.
//!
//! `output` reads how tests failed; `observed`, `probing`, `prediction` and `recent` each gather
//! evidence; `ranking` adds it up.

pub mod observed;
pub mod output;
mod prediction;
pub mod probing;
pub mod ranking;
pub mod recent;
pub mod training;

use crate::model::{BlockId, Breach, Mutant};

/// A block that may be at fault.
pub struct Suspect {
    pub block: BlockId,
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
        let (evidence, failing_tests, clues) = Default::default();
        Self { block, score: 0.0, cause: 1, evidence, failing_tests, passing_tests: 0, clues, fix: None }
    }
}

pub enum Clue {
    OnStack { test: String, message: String },
    Broke(Breach),
    BranchOfFailingTests(BlockId),
    Uncommitted,
    ChangedAfter { revision: &'static str },
    EditedSinceLock,
    TrainedAlike { mutants: usize },
    NearMiss { mutant: Mutant, test: String, passes: bool, others_broken: usize },
}
