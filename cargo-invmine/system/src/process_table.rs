//! The machine's processes, as far as they descend from ours.

use anyhow::Result;
use std::time::{Duration, Instant};
use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// Only a scan of every process finds new descendants, and it is costly on a busy machine.
const SCAN_EVERY: Duration = Duration::from_secs(1);
/// Windows reuses a dead parent's id, so a chain of parents may be a circle.
const MAX_GENERATIONS: usize = 64;
/// About the time that a killed process takes to hand over its children.
const DEATH_DELAY: Duration = Duration::from_millis(5);

pub(super) struct ProcessTable {
    system: System,
    scanned: Option<Instant>,
}

impl ProcessTable {
    pub fn new() -> Result<Self> {
        Ok(Self { system: System::new()?, scanned: None })
    }

    pub fn total_memory(&mut self) -> u64 {
        self.system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        self.system.cgroup_limits().map_or(self.system.total_memory(), |limits| limits.total_memory)
    }

    fn refresh(&mut self, which: ProcessesToUpdate) {
        let facts = ProcessRefreshKind::nothing().without_tasks().with_memory();
        self.system.refresh_processes_specifics(which, true, facts);
    }

    /// The resident memory of a process and its known descendants.
    pub fn memory_of(&mut self, root: u32) -> u64 {
        if self.scanned.is_none_or(|scanned| scanned.elapsed() >= SCAN_EVERY) {
            self.refresh(ProcessesToUpdate::All);
            self.scanned = Some(Instant::now());
        }
        let (root, parent) = (Pid::from_u32(root), |pid: &Pid| self.system.process(*pid)?.parent());
        let descends =
            |pid: &Pid| std::iter::successors(parent(pid), parent).take(MAX_GENERATIONS).any(|it| it == root);
        let family: Vec<Pid> = self.system.processes().keys().copied().filter(descends).chain([root]).collect();
        self.refresh(ProcessesToUpdate::Some(&family));
        family.iter().filter_map(|pid| self.system.process(*pid)).map(|process| process.memory()).sum()
    }

    /// Ends our children, which are by now only those that `adopt_orphans` brought us.
    pub fn end_children(&mut self) {
        loop {
            self.refresh(ProcessesToUpdate::All);
            let ours =
                self.system.processes().values().filter(|it| it.parent() == Some(Pid::from_u32(std::process::id())));
            // Each death may hand us further orphans.
            if ours.filter(|child| child.status() != ProcessStatus::Zombie && child.kill()).count() == 0 {
                return;
            }
            std::thread::sleep(DEATH_DELAY);
        }
    }
}
