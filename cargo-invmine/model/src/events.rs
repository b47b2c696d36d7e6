//! What the steps tell of their progress.

use super::{Doubt, Fact, Mutant, Origin, Program, Secret, Shard, TestName};
use invmine_analysis::invariant::Invariant;
use std::{collections::BTreeMap, time::Duration};

/// Takes events from any thread.
pub trait Events: Sync {
    fn send(&self, event: Event);
}

/// Drops every event.
pub struct Silent;

impl Events for Silent {
    fn send(&self, _: Event) {}
}

/// A `Phase` ends the one before it. `Started` gives the parts of a task, and `Advanced` follows each.
pub enum Event<'a> {
    Phase(Phase),
    Started(Task<'a>, usize),
    Advanced,
    /// About how long the mutants will take, and the time that a limit leaves.
    Expects {
        time: Duration,
        left: Option<Duration>,
    },
    /// About how long what follows the next task will take.
    ExpectsAfterwards(Duration),
    Survives(&'a Program, &'a Mutant),
    WaitsForOtherRun {
        on_slurm: bool,
    },
    LeavesOutMembers(&'a [&'a str]),
    Selects {
        of: usize,
    },
    Rewinds,
    CannotRewind,
    CannotUndo(&'a str),
    ChangesEverything(&'a Fact),
    CannotConfine,
    BuildHoldsSecret(&'a Secret),
    DriverDoesNotStart(&'a str),
    DriverDoesNotBuild {
        name: &'a str,
        failure: &'a str,
    },
    BuildsOriginal,
    BuildsRevision(&'a str),
    UndoesEdits(usize),
    JudgesEarlier(usize),
    TestsOriginal,
    SkipsOutsideTests(usize),
    BuildsInstrumented(&'a Program),
    BuildEnded {
        elapsed: Duration,
        errors: usize,
    },
    TracesTests(usize),
    TracedTests(Duration),
    Optimises {
        heavy: Option<&'a TestName>,
        with_dependencies: bool,
    },
    AdjustsFor(&'a TestName),
    RunsInOrderFor(&'a TestName),
    MinesInvariants,
    CorrectRunBreaks(&'a Invariant),
    ReusesVerdicts(usize),
    DoubtsVerdicts(&'a BTreeMap<Doubt, usize>),
    BuildsDriver {
        name: &'a str,
        origin: &'a Origin,
        calls: usize,
    },
    Explored {
        sequences: u64,
        runs: u64,
        elapsed: Duration,
        is_cut_short: bool,
    },
    CannotFormat,
    ChecksCandidates(usize),
    DroppedCandidate {
        code: &'a str,
        diagnostic: &'a str,
    },
    BrokeAssertion(&'a str),
    ValidatesTests(usize),
    StudiesSettings(usize),
    Submitted {
        shards: usize,
        job: &'a str,
    },
    WaitsForShards {
        done: usize,
        count: usize,
        running: usize,
        queued: usize,
    },
    LostShard(Shard),
    Cancelled {
        jobs: &'a str,
        failure: Option<anyhow::Error>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    OriginalBuild,
    Cache,
    InstrumentedBuild,
    Tracing,
    Mining,
    Training,
    Mutants,
    Rebuilds,
    DriverBuild,
    Search,
    Shrinking,
    Comparing,
    Proving,
    Report,
}

#[derive(Clone, Copy)]
pub enum Task<'a> {
    /// With the name of what is called. Its parts are shares of the effort.
    Exploring(&'a str),
    ProvingTests,
    TracingDifferences,
    Refuting,
    Judging,
    Rebuilding,
    Timing,
    Comparing,
    Training,
    Probing,
    Studying,
    TestingCandidates,
    Verifying,
}
