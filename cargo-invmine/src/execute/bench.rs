//! What is known of each test, and the rules that keep tests from disturbing each other.

use super::worker::{Orders, Ran, Reach, Worker};
use crate::build::suite::Test;
use crate::process::Limits;
use crate::project::mirror::Mirror;
use crate::store::traces::Traces;
use crate::system::locked;
use anyhow::Result;
use invmine_analysis::change::Usual;
use invmine_runtime::trace::Invocation;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};
use std::time::Duration;

/// Probes make frames several times larger, so tests get eight times the usual stack.
const STACK_BYTES: u64 = 16 << 20;
/// A survivor is compared with so many runs of a test that varies.
const USUAL_RUNS: usize = 3;

pub struct Profile {
    pub test: Test,
    /// All that any correct run reached.
    pub reach: Reach,
    pub steps: u64,
    pub elapsed: Duration,
    pub peak_memory: u64,
    pub stack_bytes: u64,
    /// The trace of each correct run: one if the test never varies.
    pub traces: Vec<Traces>,
    pub varies: bool,
    /// Its step count varies too, as when it spins while it waits.
    pub steps_vary: bool,
    /// It opens files or sockets, so another process can get in its way.
    pub shares: bool,
    /// Its calls are also those of tests that run on their own.
    pub is_repeat: bool,
    /// What it printed, if it always fails.
    pub failure: Option<String>,
    flaky: AtomicBool,
    running: Mutex<()>,
    usual: OnceLock<Usual>,
}

/// How long a mutant is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// Enough for nearly every mutant that ends.
    Short,
    /// Running out of this is a hang.
    Long,
}

impl Profile {
    pub fn new(test: Test) -> Self {
        let configured = test.launch.environment.iter().find(|(name, _)| name == "RUST_MIN_STACK");
        let configured = configured.and_then(|(_, bytes)| bytes.to_str()?.parse::<u64>().ok());
        Self {
            test,
            reach: Reach::default(),
            steps: 0,
            elapsed: Duration::ZERO,
            peak_memory: 0,
            stack_bytes: configured.map_or(STACK_BYTES, |bytes| STACK_BYTES.max(bytes.saturating_mul(4))),
            traces: Vec::new(),
            varies: false,
            steps_vary: false,
            shares: true,
            is_repeat: false,
            failure: None,
            flaky: AtomicBool::new(false),
            running: Mutex::new(()),
            usual: OnceLock::new(),
        }
    }

    pub fn is_flaky(&self) -> bool {
        self.flaky.load(SeqCst)
    }

    pub fn mark_flaky(&self) {
        self.flaky.store(true, SeqCst);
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
        } else {
            self.reach.widen(&ran.reach);
            self.steps_vary |= ran.steps != self.steps;
        }
        self.steps = self.steps.max(ran.steps);
        self.elapsed = self.elapsed.max(ran.elapsed);
        self.peak_memory = self.peak_memory.max(ran.peak_memory);
    }
}

pub struct Bench<'a> {
    pub mirror: &'a Mirror,
    pub tests: Vec<Profile>,
    /// Tests that share something were seen to collide, or to change the project's files.
    pub takes_turns: bool,
    /// What one test may use, whatever its baseline.
    pub memory_floor: u64,
    /// Held for reading by each test that shares, and for writing by one that must be alone.
    pub outside_world: RwLock<()>,
}

impl Bench<'_> {
    /// The orders for a run with a mutant.
    pub fn orders(&self, profile: &Profile, patience: Patience) -> Orders {
        let steps = profile.steps;
        let (budget, seconds, factor) = match patience {
            Patience::Short => (Some(steps * 3 + 20_000), 2, 5),
            // The clock judges a test whose steps say nothing.
            Patience::Long if profile.steps_vary => (None, 5, 10),
            // A small test can afford a large factor; a heavy one cannot.
            Patience::Long => (Some((steps * 100 + 1_000_000).min(steps * 3 + 30_000_000)), 10, 20),
        };
        let time = Duration::from_secs(seconds) + profile.elapsed * factor;
        let limits = Limits { time: Some(time), memory: Some(self.memory_floor.max(profile.peak_memory * 4)) };
        Orders {
            budget,
            patient: patience == Patience::Long,
            limits,
            stack_bytes: profile.stack_bytes,
            ..Orders::default()
        }
    }

    pub fn run(&self, worker: &Worker, profile: &Profile, orders: &Orders) -> Result<Ran> {
        if !profile.shares || self.takes_turns {
            return self.run_alone(worker, profile, orders);
        }
        // Two runs of one test would be sure to want the same file or port.
        let _own = locked(&profile.running);
        let _shared = self.outside_world.read().unwrap_or_else(PoisonError::into_inner);
        worker.run(&profile.test, orders)
    }

    /// Runs a test on fresh files, while no other that could disturb it is running.
    pub fn run_alone(&self, worker: &Worker, profile: &Profile, orders: &Orders) -> Result<Ran> {
        if !profile.shares {
            return worker.run(&profile.test, orders);
        }
        let _alone = self.outside_world.write().unwrap_or_else(PoisonError::into_inner);
        self.mirror.restore()?;
        worker.run(&profile.test, orders)
    }
}
