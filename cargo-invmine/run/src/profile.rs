//! What is known of each test from its runs with no mutant.

use super::Ran;
use anyhow::Result;
use index_vec::IndexVec;
use invmine_analysis::change::Usual;
use invmine_compile::Test;
use invmine_model::{End, ProgramRun, Reach, Refusal, Secret, SiteView, Switch, TestId, TestName, was_read};
use invmine_runtime::{switch::slot::ANY_FILE, trace::Invocation};
use invmine_store::Traces;
use invmine_system::{AllowedWrites, Effects, locked};
use std::sync::{Mutex, OnceLock};
use std::{collections::HashMap, time::Duration};

/// Probes make frames several times larger, so tests get eight times the usual stack, or four
/// times what the user set.
const STACK_BYTES: u64 = 16 << 20;
const STACK_FACTOR: u64 = 4;
/// A survivor is compared with so many runs of a test that varies: enough to see what differs anyway.
const USUAL_RUNS: usize = 3;
/// Well clear of the round times that tests sleep for.
pub const LONG_WAIT: Duration = Duration::from_millis(750);
/// One to learn, one to filter and one to calibrate, and one to spare.
pub const FEWEST_VARYING_RUNS: usize = 4;

/// How far a test repeats itself. What is learned later only ever moves it down this list.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stability {
    #[default]
    Deterministic,
    /// It has run only once; or it seemed deterministic, and then both failed and passed with one mutant.
    Unknown,
    ValuesVary,
    /// As when it spins while it waits.
    StepsVary,
    /// It sometimes fails with no mutant.
    Flaky,
}

/// What a test does outside its own memory.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Io {
    None,
    /// It takes no lock, writes only in its own temporary folder, and reaches only its own servers, on ports that no other run can want.
    Private,
    /// Another process may get in its way.
    #[default]
    Shared,
    /// It changes the project's files.
    WritesProject,
}

impl Io {
    pub fn of(effects: &Effects) -> Self {
        match effects {
            Effects { in_copy: true, .. } => Self::WritesProject,
            Effects { meets_others: true, .. } => Self::Shared,
            _ => Self::Private,
        }
    }
}

/// Which ports a test listens on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ports {
    /// None, or those that the system picks.
    #[default]
    Any,
    /// Some that it names, on the machine's network.
    Fixed,
    /// Likewise, on a network that each of its runs has to itself.
    Own,
}

/// The runs that a test has had, to confirm its failures.
#[derive(Clone, Copy, Default)]
pub struct Reruns {
    /// Those with no mutant. It has passed them all.
    pub controls: usize,
    /// The time that those with a mutant took.
    pub with_mutants: Duration,
}

#[derive(Default)]
pub struct Profile {
    /// Set by [`Suite::new`].
    pub id: TestId,
    pub test: Test,
    /// All that any correct run reached.
    pub reach: Reach,
    pub steps: u64,
    pub elapsed: Duration,
    /// The part of that in which it only waits.
    pub asleep: Duration,
    pub peak_memory: u64,
    pub stack_bytes: u64,
    /// The trace of each correct run: one if the test never varies.
    pub traces: Vec<Traces>,
    pub program_runs: Vec<ProgramRun>,
    pub io: Io,
    pub ports: Ports,
    /// Those of its first run that held instrumented code.
    pub processes: u64,
    pub allowed_writes: AllowedWrites,
    /// It needs more than the sandbox gives, and so runs with no mutant.
    pub need: Option<Refusal>,
    /// Why its values are redacted, if they are.
    pub secret: Option<Secret>,
    /// Its calls are also those of tests that run on their own.
    pub is_repeat: bool,
    /// How it ended and what it printed, if it always fails.
    pub failure: Option<(End, String)>,
    /// Any run may change this, and every worker must then know it at once.
    pub stability: Mutex<Stability>,
    pub reruns: Mutex<Reruns>,
    pub(super) running: Mutex<()>,
    usual: OnceLock<Usual>,
}

impl Profile {
    pub fn new(test: Test) -> Self {
        let configured = test.launch.environment.iter().find(|(name, _)| name == "RUST_MIN_STACK");
        let configured = configured.and_then(|(_, bytes)| bytes.to_str()?.parse::<u64>().ok());
        let stack_bytes = STACK_BYTES.max(configured.unwrap_or(0).saturating_mul(STACK_FACTOR));
        Self { test, stack_bytes, ..Self::default() }
    }

    /// For the same test in another revision, with this one's limits and rights.
    pub fn for_other_revision(&self, test: Test) -> Self {
        let &Self { elapsed, peak_memory, stack_bytes, io, ports, .. } = self;
        let allowed_writes = self.allowed_writes.clone();
        Self { elapsed, peak_memory, stack_bytes, io: io.max(Io::Private), ports, allowed_writes, ..Self::new(test) }
    }

    pub fn name(&self) -> &TestName {
        &self.test.name
    }

    pub fn stability(&self) -> Stability {
        *locked(&self.stability)
    }

    pub fn mark(&self, found: Stability) {
        let mut stability = locked(&self.stability);
        *stability = found.max(*stability);
    }

    pub fn is_deterministic(&self) -> bool {
        self.stability() == Stability::Deterministic
    }

    /// Whether its correct runs were seen to differ.
    pub fn varies(&self) -> bool {
        matches!(self.stability(), Stability::ValuesVary | Stability::StepsVary)
    }

    pub fn is_flaky(&self) -> bool {
        self.stability() == Stability::Flaky
    }

    pub fn waits_long(&self) -> bool {
        self.asleep >= LONG_WAIT
    }

    /// Whether its runs cost little but time, and can all be made at once.
    pub fn can_sleep_beside_itself(&self) -> bool {
        self.waits_long() && !self.may_collide()
    }

    /// It is coarse, so that an order by it is the same in each run.
    pub fn seconds_of_waiting(&self) -> u64 {
        if self.waits_long() { self.elapsed.as_secs() } else { 0 }
    }

    pub fn does_io(&self) -> bool {
        self.io != Io::None
    }

    /// Whether another process can get in its way.
    pub fn may_collide(&self) -> bool {
        self.need.is_some() || self.io >= Io::Shared
    }

    /// A test that gets on without a file passes with I/O forbidden, so only the attempt tells.
    pub fn may_read_files(&self) -> bool {
        self.does_io() || was_read(&self.reach.variables, ANY_FILE.as_bytes())
    }

    /// Whether it does the same whenever its code and its variables are the same.
    pub fn is_repeatable(&self) -> bool {
        !self.may_read_files() && self.is_deterministic()
    }

    /// Whether it changes files that other tests can see.
    pub fn writes(&self) -> bool {
        self.io == Io::WritesProject
            || !self.allowed_writes.folders.is_empty()
            || matches!(self.need, Some(Refusal::File(_)))
    }

    pub fn always_passes(&self) -> bool {
        self.failure.is_none() && !self.is_flaky()
    }

    pub fn hangs(&self) -> bool {
        self.failure.as_ref().is_some_and(|(end, _)| end.ran_out())
    }

    /// Whether it can be run with a mutant, and [depends on](Self::depends_on) this one.
    pub fn may_notice(&self, switch: Switch) -> bool {
        self.need.is_none() && self.depends_on(switch)
    }

    /// Whether it runs a switch, unless a swapped operator gave it the same values in each correct run. Each of
    /// those is then a run that the mutant would have passed, so a few of them settle it for a test that varies too.
    pub fn depends_on(&self, switch: Switch) -> bool {
        let is_same = |view: &SiteView| switch.swap.is_some_and(|operator| view.agrees_with(operator));
        let is_known = self.is_deterministic() || self.traces.len() >= FEWEST_VARYING_RUNS;
        self.reach.sites.get(&switch.site).is_some_and(|view| !(is_known && is_same(view)))
    }

    fn read_usual(&self, mut visit: impl FnMut(usize, Invocation)) -> Result<()> {
        let mut runs = self.traces.iter().take(USUAL_RUNS).enumerate();
        runs.try_for_each(|(run, traces)| traces.read(|call| visit(run, call)).map(drop))
    }

    /// What its correct runs did.
    pub fn usual(&self) -> Result<&Usual> {
        let mut usual = Usual::default();
        if self.usual.get().is_none() {
            self.read_usual(|run, call| usual.add(run, &call))?;
        }
        Ok(self.usual.get_or_init(|| usual))
    }

    /// The calls at these positions of [`usual`](Self::usual).
    pub fn usual_calls(&self, wanted: &[usize]) -> Result<HashMap<usize, Invocation>> {
        let (mut calls, mut positions) = (HashMap::new(), 0..);
        if !wanted.is_empty() {
            self.read_usual(|_, call| calls.extend(positions.next().filter(|at| wanted.contains(at)).zip(Some(call))))?;
        }
        Ok(calls)
    }

    pub fn absorb(&mut self, ran: &Ran) {
        if self.traces.is_empty() && self.steps == 0 {
            self.reach = ran.reach.clone();
            self.processes = ran.processes;
            self.io = Io::of(&ran.effects);
            self.ports = if ran.effects.binds_port { Ports::Fixed } else { Ports::Any };
        } else {
            self.reach.widen(&ran.reach);
            if ran.steps != self.steps {
                self.mark(Stability::StepsVary);
            }
            // Where runs are not watched, each seems to meet others.
            if self.does_io() || ran.effects.in_copy {
                self.io = self.io.max(Io::of(&ran.effects));
            }
        }
        self.secret = self.secret.take().or(ran.secret.clone());
        self.steps = self.steps.max(ran.steps);
        self.elapsed = self.elapsed.max(ran.elapsed);
        self.asleep = self.asleep.max(ran.asleep);
        self.peak_memory = self.peak_memory.max(ran.peak_memory);
    }
}

pub struct Suite {
    pub all: IndexVec<TestId, Profile>,
}

/// A test's id, and the traces of its correct runs. A trace may also name the tests inside it.
pub type TestRuns<'a> = (TestId, &'a [Traces]);

impl Suite {
    pub fn new(profiles: impl IntoIterator<Item = Profile>) -> Self {
        Self { all: profiles.into_iter().enumerate().map(|(id, it)| Profile { id: id.into(), ..it }).collect() }
    }

    pub fn named(&self, name: &TestName) -> Option<&Profile> {
        self.all.iter().find(|profile| profile.name() == name)
    }

    /// The tests to learn from.
    pub fn trusted(&self) -> impl Iterator<Item = &Profile> + Clone {
        self.all.iter().filter(|profile| profile.always_passes() && !profile.is_repeat)
    }

    pub fn trusted_runs(&self) -> Vec<TestRuns<'_>> {
        self.trusted().map(|profile| (profile.id, &profile.traces[..])).collect()
    }
}
