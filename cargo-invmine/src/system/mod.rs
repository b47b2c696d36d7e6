//! Every system call of the subcommand that differs between platforms.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// A panic on another thread is reported there, so poison adds nothing.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A view of the machine's processes and memory.
pub struct Processes(System);

impl Processes {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self(System::new()?))
    }

    pub fn total_memory(&mut self) -> u64 {
        self.0.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        self.0.cgroup_limits().map_or(self.0.total_memory(), |limits| limits.total_memory)
    }

    fn refresh(&mut self) {
        self.0.refresh_processes_specifics(
            ProcessesToUpdate::All,
            true,
            ProcessRefreshKind::nothing().without_tasks().with_memory(),
        );
    }

    /// The resident memory of each of our children, with its descendants.
    pub fn memory_by_child(&mut self) -> HashMap<u32, u64> {
        self.refresh();
        let parent = |pid: &Pid| self.0.process(*pid)?.parent();
        let mut totals = HashMap::new();
        for (&pid, process) in self.0.processes() {
            // Bounded, because Windows reuses a dead parent's id.
            let mut lineage = std::iter::successors(Some(pid), parent).take(64);
            if let Some(child) = lineage.find(|pid| parent(pid) == Some(Pid::from_u32(std::process::id()))) {
                *totals.entry(child.as_u32()).or_default() += process.memory();
            }
        }
        totals
    }

    /// Ends our children, which are by now only those that [`adopt_orphans`] brought us.
    pub fn end_children(&mut self) {
        loop {
            self.refresh();
            let is_ours = |process: &&sysinfo::Process| process.parent() == Some(Pid::from_u32(std::process::id()));
            let living =
                self.0.processes().values().filter(is_ours).filter(|process| process.status() != ProcessStatus::Zombie);
            // Each death may hand us further orphans.
            if living.filter(|process| process.kill()).count() == 0 {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }
}
