//! What became of one mutant, and the evidence.

use super::{BlockId, End, FunctionId, LeftOut, Refusal, SiteView, TestName, shorten};
use invmine_analysis::{change::Difference, invariant::Invariant, kill::Violation};
use invmine_runtime::trace::Value;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Killed,
    Hung,
    Statistical,
    Survived,
    Unreached,
    Unviable,
    Skipped,
}

impl Outcome {
    pub const ALL: [Self; 7] =
        [Self::Killed, Self::Hung, Self::Statistical, Self::Survived, Self::Unreached, Self::Unviable, Self::Skipped];

    pub fn is_kill(self) -> bool {
        matches!(self, Self::Killed | Self::Hung)
    }

    pub fn is_detected(self) -> bool {
        self.is_kill() || self == Self::Statistical
    }

    pub fn is_missed(self) -> bool {
        matches!(self, Self::Statistical | Self::Survived | Self::Unreached)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Verdict {
    pub evidence: Evidence,
    /// The test that caught it, or the one that the evidence comes from.
    pub test: Option<TestName>,
    /// A changed call that a new test could repeat.
    pub repeatable: Option<Box<ChangedCall>>,
    /// What the sandbox kept it from, in a run that passed all the same.
    pub refused: Option<Refusal>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Evidence {
    Skipped(Skip),
    /// Not judged: a test that could catch it needs this.
    TestNeeds(Refusal),
    /// Not judged: its test or its build failed once the sandbox had refused this.
    Refused(Refusal),
    /// Not judged: a test that may run it passes only without instrumentation.
    TestLeftOut(LeftOut),
    /// Not judged: the change is to code that needs these features.
    NeedsFeatures(Vec<String>),
    /// The run was stopped before it had a verdict.
    Pending,
    Unviable,
    TestFailed,
    DoctestDoesNotCompile,
    TestRanOut(End),
    BuildRanOut,
    /// Every test passed, and no reason was asked for.
    Undiagnosed,
    /// The first one to show, and all that detect it. It rests on the whole model, so it is never stored.
    #[serde(skip)]
    BrokeInvariants(Box<Breach>, Vec<Breach>),
    ChangedValue(Box<ChangedCall>),
    /// The expression gave the original's value on so many evaluations.
    SameResult {
        evaluations: u64,
        seen: SiteView,
    },
    SameConstant,
    /// It takes far more steps, but its tests pass.
    OnlySlower,
    OnlyFlakyTestsRunIt,
    /// Only some runs of a randomised test could notice it.
    LeftToChance,
    Masked {
        gave_another_value: bool,
    },
    /// An early exit or a short circuit comes first in its block.
    NotEvaluated,
    BranchNotEntered(BlockId),
    /// `near` is a function that the verdict's test does run, and whether that may call this one.
    NotCalled {
        body: BlockId,
        near: Option<(FunctionId, bool)>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Skip {
    /// With the reason that it gives.
    Comment(String),
    Attribute,
    /// It is in a call of this function.
    Call(String),
    Cfg,
    /// It needs these features, which are off.
    Features(Vec<String>),
    /// The change under review alters no test that runs it.
    Unaffected,
}

impl Verdict {
    pub fn new(evidence: Evidence) -> Self {
        Self { evidence, test: None, repeatable: None, refused: None }
    }

    pub fn from_test(test: &TestName, evidence: Evidence) -> Self {
        Self { evidence, test: Some(test.clone()), repeatable: None, refused: None }
    }

    pub fn outcome(&self) -> Outcome {
        use Evidence::*;
        match self.evidence {
            Skipped(_) | TestNeeds(_) | Refused(_) | TestLeftOut(_) | NeedsFeatures(_) | Pending => Outcome::Skipped,
            Unviable => Outcome::Unviable,
            TestFailed | DoctestDoesNotCompile => Outcome::Killed,
            TestRanOut(_) | BuildRanOut => Outcome::Hung,
            BrokeInvariants(..) => Outcome::Statistical,
            NotEvaluated | BranchNotEntered(_) | NotCalled { .. } => Outcome::Unreached,
            Undiagnosed | ChangedValue(_) | SameResult { .. } | SameConstant => Outcome::Survived,
            OnlyFlakyTestsRunIt | OnlySlower | LeftToChance | Masked { .. } => Outcome::Survived,
        }
    }

    pub fn is_unjudged(&self) -> bool {
        self.outcome() == Outcome::Skipped && !matches!(self.evidence, Evidence::Skipped(_) | Evidence::Pending)
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.evidence, Evidence::Pending)
    }

    pub fn killer(&self) -> Option<&TestName> {
        self.test.as_ref().filter(|_| self.outcome().is_kill())
    }
}

/// The 95% intervals of both rates, as shares, for a run that left mutants pending.
#[derive(Clone, Copy)]
pub struct Estimates {
    pub kill_rate: [f64; 2],
    pub detection_rate: [f64; 2],
}

/// An invariant, and the first call to break it.
#[derive(Clone)]
pub struct Breach {
    pub invariant: Invariant,
    pub violation: Violation,
    pub test: TestName,
}

/// A call of the correct program, and what a mutant changes in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct ChangedCall {
    pub function: String,
    pub file: String,
    pub line: usize,
    pub inputs: Box<[Value]>,
    pub difference: Difference,
    /// Whether an argument differs, rather than a result or state after the call.
    pub is_argument: bool,
    /// Whether the test itself makes the call.
    pub is_direct: bool,
}

/// Such as `Queue::push(Queue { len: 0 }, 7)`. The lock knows a call by this text.
pub fn call_text(function: &str, inputs: &[Value]) -> String {
    /// The arguments share about two lines, and each has room for a name or a number.
    const SHARED_WIDTH: usize = 150;
    const LEAST_WIDTH: usize = 24;
    let width = (SHARED_WIDTH / inputs.len().max(1)).max(LEAST_WIDTH);
    format!("{function}({})", Vec::from_iter(inputs.iter().map(|value| shorten(&value.to_string(), width))).join(", "))
}

/// A changed value is shown, and pinned in the lock, only as far as it fits on a line.
pub const VALUE_WIDTH: usize = 100;
