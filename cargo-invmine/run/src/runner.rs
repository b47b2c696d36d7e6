//! Runs the tests of one build: gives each its limits, and keeps them from disturbing each other.

use super::{Launcher, Orders, Ports, Profile, Ran, Rights, Stability};
use anyhow::Result;
use invmine_compile::Test;
use invmine_model::Switch;
use invmine_system::{Limits, Outside, locked};
use std::sync::{PoisonError, RwLock};
use std::{borrow::Cow, time::Duration};

/// How long a mutant is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// Enough for nearly every mutant that ends.
    Short,
    /// Running out of this is a hang.
    Long,
}

/// So many times what a test takes with no mutant, plus a margin.
#[derive(Clone, Copy)]
pub struct Allowance(pub u32, pub u64);

impl Allowance {
    pub fn steps(self, usual: u64) -> u64 {
        usual * u64::from(self.0) + self.1
    }

    /// The margin is in seconds.
    pub fn of(self, usual: Duration) -> Duration {
        usual * self.0 + Duration::from_secs(self.1)
    }

    pub fn cpu_time(self, test: &Profile) -> Duration {
        self.of(test.elapsed.saturating_sub(test.asleep))
    }

    /// On the clock. Sleep takes no longer on a busy machine, and so needs less room.
    pub fn time(self, test: &Profile) -> Duration {
        self.cpu_time(test) + test.asleep * SLEEP_FACTOR
    }
}

/// A test with no more steps than this runs out at once.
pub const LIGHT_STEPS: u64 = 100_000;
/// The margin lets a tiny test take another path, or start on a busy machine.
const SHORT_STEPS: Allowance = Allowance(3, 20_000);
pub const SHORT_TIME: Allowance = Allowance(5, 2);
/// The lesser counts: a small test can afford a large factor, and a heavy one cannot.
const LONG_STEPS: [Allowance; 2] = [Allowance(100, 1_000_000), Allowance(3, 30_000_000)];
/// Behind a budget of steps, the clock has only deadlocks to catch.
const LONG_TIME: Allowance = Allowance(20, 10);
/// The clock alone judges a test that may spin while it waits, so every hang waits this long.
const UNCOUNTED_TIME: Allowance = Allowance(10, 5);
const SLEEP_FACTOR: u32 = 3;
/// A mutant may make a test wait out a timeout, often one of 30 s, and then pass.
const FREE_SLEEP: Duration = Duration::from_secs(30);
/// Longer than the system holds back a packet, beside twice what the test takes.
const DEADLOCK_MARGIN: Duration = Duration::from_millis(250);
/// Memory is only sampled, and a vector that grows needs both its old buffer and its new.
const MEMORY_FACTOR: u64 = 4;
/// Any test may use its worker's share of the machine, within these bounds.
const MEMORY_SHARE: [u64; 2] = [256 << 20, 1 << 30];

pub struct Runner<'a> {
    pub launcher: &'a dyn Launcher,
    /// Tests that share something were seen to collide.
    pub takes_turns: bool,
    /// Doctests get new binaries in each rebuild.
    pub rebuilt_doctests: Vec<Test>,
    memory_share: u64,
    /// Held for reading by each test, and for writing by one that must be alone.
    outside_world: RwLock<()>,
}

impl<'a> Runner<'a> {
    pub fn new(launcher: &'a dyn Launcher, total_memory: u64) -> Self {
        let memory_share = (total_memory / (launcher.workers() as u64 + 1)).clamp(MEMORY_SHARE[0], MEMORY_SHARE[1]);
        let (rebuilt_doctests, outside_world) = Default::default();
        Self { launcher, takes_turns: false, rebuilt_doctests, memory_share, outside_world }
    }

    pub fn orders(&self, profile: &Profile, switch: Option<Switch>, patience: Patience) -> Orders {
        let steps_vary = profile.stability() >= Stability::StepsVary;
        let long_budget = LONG_STEPS.iter().map(|it| it.steps(profile.steps)).min();
        let (budget, time) = match patience {
            Patience::Short => (Some(SHORT_STEPS.steps(profile.steps)), SHORT_TIME),
            Patience::Long if steps_vary => (long_budget.filter(|_| !profile.does_io()), UNCOUNTED_TIME),
            Patience::Long => (long_budget, LONG_TIME),
        };
        let memory = Some(self.memory_share.max(profile.peak_memory * MEMORY_FACTOR));
        let (limits, patient) = (Limits { time: Some(time.time(profile)), memory }, patience == Patience::Long);
        let may_spin = patient && steps_vary;
        let free_sleep = if patient && !profile.is_repeat { FREE_SLEEP } else { Duration::ZERO };
        let deadlock_after = Some(profile.elapsed * 2 + DEADLOCK_MARGIN);
        Orders {
            switch,
            budget,
            patient,
            may_spin,
            limits,
            deadlock_after,
            free_sleep,
            stack_bytes: profile.stack_bytes,
            ..Orders::default()
        }
    }

    /// The test with its doctests, if any, as they were last built.
    fn current<'t>(&'t self, test: &'t Test) -> Cow<'t, Test> {
        if test.parts.is_empty() {
            return Cow::Borrowed(self.rebuilt_doctests.iter().find(|it| it.name == test.name).unwrap_or(test));
        }
        Cow::Owned(Test {
            parts: test.parts.iter().map(|part| self.current(part).into_owned()).collect(),
            ..test.clone()
        })
    }

    /// A run that is alone starts from fresh files, and leaves them fresh.
    fn launch(&self, profile: &Profile, orders: &Orders, is_alone: bool) -> Result<Ran> {
        let reset = || if is_alone { self.launcher.reset_files() } else { Ok(()) };
        let is_open = orders.learn || profile.need.is_some() || !self.launcher.protection().is_enforced();
        let outside =
            if orders.is_original && is_open { Outside::Open } else { Outside::Shut(&profile.allowed_writes) };
        // Forks have the same addresses, which may be all that a test varies by. So they repeat no run.
        let is_any_process_alike = profile.is_deterministic() || !orders.patient;
        let is_alike = is_any_process_alike && !profile.test.reads_own_variable(&profile.reach.variables);
        let may_fork = !profile.does_io() && is_alike && !is_alone;
        // If first runs collide, that is found out, as it is for those on two workers.
        let is_first = orders.is_original && profile.traces.is_empty() && self.launcher.workers() > 1;
        let may_overlap = !is_alone && (is_first || !profile.may_collide());
        let has_own_network = profile.ports == Ports::Own && matches!(outside, Outside::Shut(_));
        let rights = Rights { is_alone, does_io: profile.does_io(), may_fork, may_overlap, has_own_network, outside };
        let orders = Orders { redact: profile.secret.is_some(), ..*orders };
        reset()?;
        let ran = self.launcher.test(&self.current(&profile.test), &orders, rights)?;
        reset().map(|()| ran)
    }

    /// Runs a test beside others, unless it is known or found to change files.
    pub fn run(&self, profile: &Profile, orders: &Orders) -> Result<Ran> {
        if !(profile.writes() || profile.need.is_some() || (profile.may_collide() && self.takes_turns)) {
            // Two runs of one test would be sure to want the same file or port.
            let _own = profile.may_collide().then(|| locked(&profile.running));
            let _shared = self.outside_world.read().unwrap_or_else(PoisonError::into_inner);
            let ran = self.launch(profile, orders, false)?;
            if !ran.effects.in_copy {
                return Ok(ran);
            }
        }
        self.run_exclusively(profile, orders)
    }

    /// Runs a test while no other that could disturb it is running.
    pub fn run_alone(&self, profile: &Profile, orders: &Orders) -> Result<Ran> {
        if !profile.may_collide() {
            let ran = self.run(profile, orders)?;
            if !(profile.does_io() && ran.effects.meets_others) {
                return Ok(ran);
            }
        }
        self.run_exclusively(profile, orders)
    }

    /// Runs a test while no other is running.
    pub fn run_exclusively(&self, profile: &Profile, orders: &Orders) -> Result<Ran> {
        let _alone = self.outside_world.write().unwrap_or_else(PoisonError::into_inner);
        self.launch(profile, orders, true)
    }
}
