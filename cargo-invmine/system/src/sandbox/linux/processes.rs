//! Rules on which processes a run may signal: those in the process groups that it made.

use super::supervisor::{Objection, Ruling};
use invmine_model::Refusal;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use std::collections::HashMap;

#[derive(Default)]
pub struct Processes {
    /// Each with the time at which its leader started, since an id may go to another process.
    groups: HashMap<Pid, Option<u64>>,
}

/// In clock ticks since the system started. `None` if there is no such process.
fn start_time(process: Pid) -> Option<u64> {
    /// Counted from the one after the name, which may hold anything.
    const FIELD: usize = 19;
    let status = std::fs::read(format!("/proc/{}/stat", process.as_raw_pid())).ok()?;
    String::from_utf8_lossy(&status).rsplit(')').next()?.split_whitespace().nth(FIELD)?.parse().ok()
}

fn group_exists(group: Pid) -> bool {
    test_kill_process_group(group) != Err(Errno::SRCH)
}

impl Processes {
    /// A group outlives its leader, and until it ends no process gets its id.
    fn owns(&self, group: Pid) -> bool {
        self.groups.get(&group).is_some_and(|&started| start_time(group).is_none_or(|now| Some(now) == started))
    }

    pub fn set_group(&mut self, process: i32, group: i32) -> Ruling {
        let Some(id) = Pid::from_raw(group.max(0)) else { return Ok(()) };
        if process != group {
            return self.signal(-group);
        }
        let is_child_or_caller = self.groups.is_empty() || self.signal(process).is_ok();
        if is_child_or_caller {
            self.groups.retain(|&group, _| group_exists(group) || start_time(group).is_some());
            self.groups.insert(id, start_time(id));
        }
        Ok(())
    }

    /// `target` is as `kill` takes it.
    pub fn signal(&self, target: i32) -> Ruling {
        let refused = Err(Objection::Outside(Refusal::Process));
        let Some(id) = Pid::from_raw(target.saturating_abs()) else {
            // The caller's own group.
            return Ok(());
        };
        let group = match target {
            -1 => return refused,
            ..0 if group_exists(id) => id,
            ..0 => return Err(Objection::Fails(Errno::SRCH)),
            _ => group_of(id)?,
        };
        if self.owns(group) { Ok(()) } else { refused }
    }

    /// Those that left the run's first group too, so that none holds a port or a file for the next run.
    pub fn end_all(&self) {
        for &group in self.groups.keys().filter(|&&group| group_exists(group) && self.owns(group)) {
            // It fails only if they have ended meanwhile.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

fn group_of(process: Pid) -> Result<Pid, Objection> {
    // SAFETY: it takes and gives plain numbers.
    match unsafe { libc::getpgid(process.as_raw_pid()) } {
        ..0 => Err(Objection::Fails(Errno::SRCH)),
        // The group of a kernel thread is 0, and so is one that lies outside our container.
        group => Pid::from_raw(group).ok_or(Objection::Outside(Refusal::Process)),
    }
}
