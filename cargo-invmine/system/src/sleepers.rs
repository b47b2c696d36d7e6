//! What the threads of a run wait for, as Linux tells in `/proc` (see `proc_pid_syscall(5)` and `proc_pid_fdinfo(5)`).

use rustix::time::{ClockId, clock_gettime};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::{Path, PathBuf};
use std::{fs, time::Duration};

const FOR_EVER: Duration = Duration::MAX;

/// The threads of a run in which all are asleep.
#[derive(Default)]
pub struct Sleepers {
    /// The folder of each.
    threads: Vec<PathBuf>,
    processes: Vec<PathBuf>,
    switches: u64,
    /// No file tells when an `alarm` is due.
    catches_alarms: bool,
}

fn field<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

fn children(thread: &Path) -> Option<Vec<u32>> {
    fs::read_to_string(thread.join("children")).ok()?.split_whitespace().map(|id| id.parse().ok()).collect()
}

impl Sleepers {
    /// `None` if a thread of this process or of a descendant is at work, or if that cannot be told.
    pub fn of(root: u32) -> Option<Self> {
        // Orphans come to our first thread, which starts no process itself. Any of them may be this run's.
        let mut open = children(format!("/proc/self/task/{}", std::process::id()).as_ref())?;
        open.push(root);
        let mut sleepers = Self::default();
        while let Some(id) = open.pop() {
            let process = PathBuf::from(format!("/proc/{id}"));
            let known = sleepers.threads.len();
            for thread in fs::read_dir(process.join("task")).ok()? {
                let thread = thread.ok()?.path();
                open.extend(children(&thread)?);
                sleepers.add(thread)?;
            }
            if sleepers.threads.len() > known {
                sleepers.processes.push(process);
            }
        }
        Some(sleepers).filter(|sleepers| !sleepers.threads.is_empty())
    }

    fn add(&mut self, thread: PathBuf) -> Option<()> {
        let status = fs::read_to_string(thread.join("status")).ok()?;
        match field(&status, "State")?.chars().next()? {
            'S' => self.threads.push(thread),
            'Z' => return Some(()),
            _ => return None,
        }
        self.switches += field(&status, "voluntary_ctxt_switches")?.parse::<u64>().ok()?;
        let caught = u64::from_str_radix(field(&status, "SigCgt")?, 16).ok()?;
        self.catches_alarms |= caught & (1 << (libc::SIGALRM - 1)) != 0;
        Some(())
    }

    /// It changes whenever one of them has been awake.
    pub fn switches(&self) -> u64 {
        self.switches
    }

    /// Whether only another thread could wake any of them for this long. The caller must rule out a peer outside the
    /// run, and a socket with a time limit of its own.
    pub fn have_no_timer_within(&self, time: Duration) -> bool {
        let is_later = |timer: Option<Duration>| timer.is_some_and(|timer| timer > time);
        !self.catches_alarms
            && self.threads.iter().all(|thread| is_later(timeout_of_call(thread)))
            && self.processes.iter().all(|process| is_later(first_timer(process)))
    }
}

/// `None` for a call that may end by itself.
fn timeout_of_call(thread: &Path) -> Option<Duration> {
    let text = fs::read_to_string(thread.join("syscall")).ok()?;
    let mut words = text.split_whitespace();
    let number: libc::c_long = words.next()?.parse().ok()?;
    let arguments: Vec<u64> =
        words.map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()).collect::<Option<_>>()?;
    let &[first, second, third, fourth, _, sixth] = arguments.first_chunk()?;
    let milliseconds = |argument: u64| Some(u64::try_from(argument as i32).map_or(FOR_EVER, Duration::from_millis));
    match number {
        libc::SYS_futex => timeout_of_futex(second as i32, time_at(thread, fourth)?),
        libc::SYS_epoll_pwait => milliseconds(fourth),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait => milliseconds(fourth),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll => milliseconds(third),
        libc::SYS_ppoll => time_at(thread, third),
        libc::SYS_nanosleep => time_at(thread, first),
        libc::SYS_clock_nanosleep if second == 0 => time_at(thread, third),
        libc::SYS_read | libc::SYS_readv | libc::SYS_recvfrom | libc::SYS_recvmsg => Some(FOR_EVER),
        libc::SYS_write | libc::SYS_writev | libc::SYS_accept | libc::SYS_accept4 => Some(FOR_EVER),
        libc::SYS_wait4 | libc::SYS_waitid => Some(FOR_EVER),
        // With an address, it may be waiting for the supervisor.
        libc::SYS_sendto if sixth == 0 => Some(FOR_EVER),
        _ => None,
    }
}

fn timeout_of_futex(operation: i32, time: Duration) -> Option<Duration> {
    let clock = if operation & libc::FUTEX_CLOCK_REALTIME == 0 { ClockId::Monotonic } else { ClockId::Realtime };
    match operation & libc::FUTEX_CMD_MASK {
        libc::FUTEX_WAIT => Some(time),
        libc::FUTEX_WAIT_BITSET => Some(time.saturating_sub(clock_gettime(clock).try_into().ok()?)),
        _ => None,
    }
}

/// Reads a `timespec`. A null pointer stands for no limit.
fn time_at(thread: &Path, address: u64) -> Option<Duration> {
    if address == 0 {
        return Some(FOR_EVER);
    }
    let mut seconds = [0; size_of::<u64>()];
    fs::File::open(thread.join("mem")).ok()?.read_exact_at(&mut seconds, address).ok()?;
    Some(Duration::from_secs(u64::from_ne_bytes(seconds)))
}

/// Of the timers that a process holds. `None` if it holds anything else that may wake it.
fn first_timer(process: &Path) -> Option<Duration> {
    if fs::read(process.join("timers")).is_ok_and(|timers| !timers.is_empty()) {
        return None;
    }
    let mut first = FOR_EVER;
    for entry in fs::read_dir(process.join("fd")).ok()? {
        let descriptor = entry.ok()?.path();
        let target = descriptor.read_link().ok()?;
        let kind = descriptor.metadata().ok()?.file_type();
        match target.to_str()? {
            "anon_inode:[timerfd]" => first = first.min(timer(&process.join("fdinfo").join(descriptor.file_name()?))?),
            "anon_inode:[eventpoll]" | "anon_inode:[eventfd]" | "/dev/null" | "/dev/urandom" => {}
            name if name.starts_with("pipe:") || kind.is_socket() => {}
            name if name.starts_with('/') && (kind.is_file() || kind.is_dir()) => {}
            _ => return None,
        }
    }
    Some(first)
}

fn timer(facts: &Path) -> Option<Duration> {
    match field(&fs::read_to_string(facts).ok()?, "it_value")? {
        "(0, 0)" => Some(FOR_EVER),
        left => left.strip_prefix('(')?.split(',').next()?.parse().ok().map(Duration::from_secs),
    }
}
