//! What the engine may ask of whatever starts the user's code.

use anyhow::Result;
use invmine_compile::Test;
use invmine_model::{End, ProgramRun, Reach, Secret, Switch};
use invmine_runtime::describe::Circle;
use invmine_store::Traces;
use invmine_system::{Conversation, Effects, Limits, Output, Outside, Protection};
use std::{path::Path, process::Command, time::Duration};

pub trait Launcher: Sync {
    /// How many runs may be at work at once.
    fn workers(&self) -> usize;
    /// How many more are under way, and only wait.
    fn idle_runs(&self) -> usize {
        0
    }
    fn protection(&self) -> Protection;
    /// Runs an instrumented test once.
    fn test(&self, test: &Test, orders: &Orders, rights: Rights) -> Result<Ran>;
    /// Runs what takes no orders, such as plain `cargo test`.
    fn command(&self, command: Command, limits: Limits, outside: Outside) -> Result<Output>;
    /// Starts a driver of generated calls.
    fn converse(&self, command: Command) -> Result<Conversation>;
    /// Runs other generated code, which may write only in `temp`.
    fn confined(&self, command: Command, input: &[u8], limits: Limits, temp: &Path) -> Result<Output>;
    /// Undoes what runs did to the project's files.
    fn reset_files(&self) -> Result<()>;
}

/// What one run may change.
#[derive(Clone, Copy)]
pub struct Rights<'a> {
    /// Only a run that is alone may change the copy.
    pub is_alone: bool,
    /// Whether it is known to open files. If not, only a failure makes its writes worth looking for.
    pub does_io: bool,
    /// Whether a fork of a waiting process will do.
    pub may_fork: bool,
    /// Whether other runs may start in its place while it waits.
    pub may_overlap: bool,
    pub has_own_network: bool,
    pub outside: Outside<'a>,
}

#[derive(Clone, Copy, Default)]
pub struct Orders {
    pub switch: Option<Switch>,
    /// The one evaluation of its site that the switch is for, from 1.
    pub only_hit: Option<u64>,
    /// Record every site, and keep the test's output.
    pub observe: bool,
    /// Keep the test's output, even if it is not observed.
    pub output: bool,
    /// Compute the constants that call const copies first.
    pub evaluates: bool,
    pub trace: bool,
    /// Describe the calls of these functions in full.
    pub describes: Option<Circle>,
    /// Write the trace at once, so that a crash loses none of it.
    pub eager: bool,
    /// Record every call of the function on this line.
    pub unthinned_line: u32,
    /// Let the test open no file or socket.
    pub forbids_io: bool,
    /// Vouches that it holds no mutant, not even one that is built in. Only such a run ever leaves the sandbox.
    pub is_original: bool,
    /// Let an original do what `cargo test` would let it, to see what that is.
    pub learn: bool,
    /// Treat its values as secrets, whatever it reads.
    pub redact: bool,
    /// In steps.
    pub budget: Option<u64>,
    /// On Unix. Unlike the clock, it is the same on a busy machine.
    pub cpu_seconds: Option<u64>,
    /// Let a background thread run out of steps without ending the test.
    pub patient: bool,
    /// Lift the budget while there is another thread, for which the test may be spinning.
    pub may_spin: bool,
    pub limits: Limits,
    /// After a sleep this long, it runs out of time at once if nothing can wake it within its limit.
    pub deadlock_after: Option<Duration>,
    /// How long it may sleep past its limit, if that holds up no other run.
    pub free_sleep: Duration,
    pub stack_bytes: u64,
}

impl Orders {
    pub fn keeps_output(&self) -> bool {
        self.observe || self.output
    }

    /// Whether anyone will look at the run's values.
    pub fn shows_values(&self) -> bool {
        self.trace || self.keeps_output()
    }
}

#[derive(Clone, Default)]
pub struct Ran {
    pub end: End,
    pub steps: u64,
    /// Those that held instrumented code.
    pub processes: u64,
    pub elapsed: Duration,
    pub asleep: Duration,
    pub peak_memory: u64,
    /// Whether the ban on I/O took effect.
    pub had_no_io: bool,
    /// Unless the run was observed, it holds no site but the switch's.
    pub reach: Reach,
    pub output: String,
    pub traces: Traces,
    pub effects: Effects,
    /// How it ran the project's programs, if it was traced and has no secret.
    pub program_runs: Vec<ProgramRun>,
    /// If it was to describe calls: the log of each process, and its output. Neither is redacted, and neither is stored.
    pub described: (Vec<Vec<u8>>, String),
    /// If there is one, its traces, output and operands are redacted.
    pub secret: Option<Secret>,
}
