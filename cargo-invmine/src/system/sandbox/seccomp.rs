//! Has the kernel stop each call that would change a file or meet another process, and ask us (see `seccomp_unotify(2)`).
//!
//! A process could change a path after we have read it. A mutant is no attacker, and Landlock stands
//! behind this.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long, seccomp_data, sock_filter};
use rustix::event::{PollFd, PollFlags, poll};
use std::ffi::OsStr;
use std::io::{self, Error};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::{ffi::OsStrExt, fs::FileExt};
use std::{mem::offset_of, path::PathBuf};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// Opens for writing, and perhaps makes the file.
    Write { may_make: bool },
    /// Fails if the path exists.
    Make,
    /// Sets the length, mode, owner, times or attributes of what a path leads to.
    Alter,
    /// Removes, moves, links or alters the entry itself.
    Take,
    /// Moves something onto the path.
    Replace,
}

pub enum Attempt {
    /// The path is absolute, but may hold links.
    File(Change, PathBuf),
    /// A socket, a lock or the like, through which processes can get in each other's way.
    Meeting,
}

/// Which arguments of a call name a file.
#[derive(Clone, Copy)]
enum Name {
    Path(usize),
    /// A descriptor, and after it a path that may be null or empty.
    At(usize),
    Descriptor,
    Socket,
}

#[derive(Clone, Copy)]
enum Call {
    /// With the argument that holds its flags.
    Open(Name, usize),
    /// `openat2`, whose flags are behind a pointer.
    OpenHow,
    One(Change, Name),
    Two([(Change, Name); 2]),
    Meeting,
}

/// New calls have one number on every architecture.
const FCHMODAT2: c_long = 452;
/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: the caller and we take turns on one core, and neither waits for another to wake.
const TAKES_TURNS: libc::c_ulong = 1;
pub const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

fn calls() -> Vec<(c_long, Call)> {
    use {Call::*, Change::*, Name::*, libc::*};
    let mut calls = vec![
        (SYS_openat, Open(At(0), 2)),
        (SYS_openat2, OpenHow),
        (SYS_symlinkat, One(Make, At(1))),
        (SYS_bind, One(Make, Socket)),
        (SYS_renameat2, Two([(Take, At(0)), (Replace, At(2))])),
        (SYS_linkat, Two([(Take, At(0)), (Make, At(2))])),
    ];
    let mut add = |numbers: &[c_long], call| calls.extend(numbers.iter().map(|&number| (number, call)));
    add(&[SYS_mkdirat, SYS_mknodat], One(Make, At(0)));
    add(&[SYS_socket, SYS_flock, SYS_shmget, SYS_semget, SYS_msgget, SYS_mq_open], Meeting);
    add(&[SYS_unlinkat], One(Take, At(0)));
    add(&[SYS_lsetxattr, SYS_lremovexattr], One(Take, Path(0)));
    add(&[SYS_fchmodat, FCHMODAT2, SYS_fchownat, SYS_utimensat], One(Alter, At(0)));
    add(&[SYS_truncate, SYS_setxattr, SYS_removexattr], One(Alter, Path(0)));
    add(&[SYS_fchmod, SYS_fchown, SYS_fsetxattr, SYS_fremovexattr], One(Alter, Descriptor));
    #[cfg(target_arch = "aarch64")]
    add(&[/* renameat */ 38], Two([(Take, At(0)), (Replace, At(2))]));
    #[cfg(target_arch = "x86_64")]
    {
        add(&[SYS_open], Open(Path(0), 1));
        add(&[SYS_creat], One(Write { may_make: true }, Path(0)));
        add(&[SYS_mkdir, SYS_mknod], One(Make, Path(0)));
        add(&[SYS_symlink], One(Make, Path(1)));
        add(&[SYS_unlink, SYS_rmdir, SYS_lchown], One(Take, Path(0)));
        add(&[SYS_chmod, SYS_chown, SYS_utime, SYS_utimes], One(Alter, Path(0)));
        add(&[SYS_futimesat], One(Alter, At(0)));
        add(&[SYS_rename], Two([(Take, Path(0)), (Replace, Path(1))]));
        add(&[SYS_renameat], Two([(Take, At(0)), (Replace, At(2))]));
        add(&[SYS_link], Two([(Take, Path(0)), (Make, Path(1))]));
    }
    calls
}

/// One of classic BPF, with how many to skip if its test holds and if it does not.
pub fn instruction(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}

pub fn load(offset: usize) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0)
}

/// The start of a filter. Calls of another architecture get `foreign`; of the rest, the number is loaded.
pub fn check_architecture(foreign: sock_filter) -> Option<Vec<sock_filter>> {
    // `AUDIT_ARCH_X86_64` and `AUDIT_ARCH_AARCH64`. Both are little-endian, so flags come first in their word.
    let known = [("x86_64", 0xc000_003e), ("aarch64", 0xc000_00b7)];
    let (_, architecture) = known.into_iter().find(|(name, _)| *name == std::env::consts::ARCH)?;
    let is_native = instruction(BPF_JMP | BPF_JEQ, architecture, 1, 0);
    Some(vec![load(offset_of!(seccomp_data, arch)), is_native, foreign, load(offset_of!(seccomp_data, nr))])
}

fn filter() -> Option<Vec<sock_filter>> {
    let [allow, ask] = [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(|it| instruction(BPF_RET, it, 0, 0));
    let mut program = check_architecture(allow)?;
    for (number, call) in calls() {
        let body = match call {
            Call::Open(_, flags) => {
                let flags = load(offset_of!(seccomp_data, args) + flags * size_of::<u64>());
                vec![flags, instruction(BPF_JMP | BPF_JSET, WRITING as u32, 0, 1), ask, allow]
            }
            _ => vec![ask],
        };
        program.push(instruction(BPF_JMP | BPF_JEQ, number as u32, 0, body.len() as u8));
        program.extend(body);
    }
    program.push(allow);
    Some(program)
}

pub struct Listener(OwnedFd);

impl Listener {
    /// Binds this thread, and all that it starts. It must then change no file unless another thread serves.
    pub fn install() -> io::Result<Self> {
        let mut program = filter().ok_or(io::ErrorKind::Unsupported)?;
        let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
        rustix::thread::set_no_new_privs(true)?;
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // Before Linux 5.19, a signal can interrupt a call that we are looking at.
        for flags in [flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, flags] {
            // SAFETY: the program outlives the call, and the kernel copies it.
            let made = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
            if made >= 0 {
                // SAFETY: the descriptor is new, and nothing else owns it.
                return Ok(Self(unsafe { OwnedFd::from_raw_fd(made as i32) }));
            }
        }
        Err(Error::last_os_error())
    }

    /// Answers each call, until `ended` is closed at its other end.
    pub fn serve(self, ended: &impl AsFd, mut allows: impl FnMut(Attempt) -> bool) -> io::Result<()> {
        let calls = calls();
        // SAFETY: this request takes its flags by value. Before Linux 6.6 it fails, and each answer takes longer.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, TAKES_TURNS) };
        loop {
            let mut waited = [PollFd::new(&self.0, PollFlags::IN), PollFd::new(ended, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut waited, None))?;
            if !waited[1].revents().is_empty() || !waited[0].revents().contains(PollFlags::IN) {
                return Ok(());
            }
            // SAFETY: it holds only integers, and the kernel wants them all zero.
            let mut asked: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: this request writes one `seccomp_notif`. It fails if the caller has died meanwhile.
            if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut asked) } != 0 {
                continue;
            }
            let call = calls.iter().find(|(number, _)| *number == c_long::from(asked.data.nr));
            let attempts = call.and_then(|(_, call)| Caller(&asked).attempts(*call));
            // A call that cannot be read is left to Landlock.
            let (error, flags) = match attempts.unwrap_or_default().into_iter().all(&mut allows) {
                true => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
                false => (-libc::EACCES, 0),
            };
            let answer = libc::seccomp_notif_resp { id: asked.id, val: 0, error, flags };
            // SAFETY: this request reads one `seccomp_notif_resp`. It too fails only if the caller has died.
            unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
        }
    }
}

struct Caller<'a>(&'a libc::seccomp_notif);

impl Caller<'_> {
    /// As much as is there of what an argument points to.
    fn memory(&self, argument: usize, limit: usize) -> Option<Vec<u8>> {
        let (memory, mut bytes) = (std::fs::File::open(format!("/proc/{}/mem", self.0.pid)).ok()?, vec![0; limit]);
        let len = memory.read_at(&mut bytes, self.0.data.args[argument]).ok()?;
        bytes.truncate(len);
        Some(bytes)
    }

    fn path(&self, name: Name) -> Option<PathBuf> {
        let (arguments, text) = (self.0.data.args, |argument| self.memory(argument, libc::PATH_MAX as usize));
        let (base, bytes) = match name {
            Name::Path(argument) => (libc::AT_FDCWD, text(argument)?),
            Name::At(argument) if arguments[argument + 1] != 0 => (arguments[argument] as i32, text(argument + 1)?),
            Name::At(argument) => (arguments[argument] as i32, Vec::new()),
            Name::Descriptor => (arguments[0] as i32, Vec::new()),
            Name::Socket => {
                let address = self.memory(1, (arguments[2] as usize).min(size_of::<libc::sockaddr_un>()))?;
                let path = address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes())?;
                (libc::AT_FDCWD, path.first().is_some_and(|&byte| byte != 0).then(|| path.to_vec())?)
            }
        };
        let path = PathBuf::from(OsStr::from_bytes(bytes.split(|&byte| byte == 0).next()?));
        if path.is_absolute() {
            return Some(path);
        }
        let link = if base == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{base}") };
        let base = std::fs::read_link(format!("/proc/{}/{link}", self.0.pid)).ok()?;
        base.is_absolute().then(|| base.components().chain(path.components()).collect())
    }

    fn open(&self, name: Name, flags: i32) -> Option<Vec<Attempt>> {
        let path = self.path(name).filter(|_| flags & WRITING != 0)?;
        Some(vec![match flags {
            // It makes a file with no name, in the folder.
            _ if flags & libc::O_TMPFILE == libc::O_TMPFILE => Attempt::File(Change::Make, path.join(".unnamed")),
            _ if flags & libc::O_CREAT != 0 && flags & libc::O_EXCL != 0 => Attempt::File(Change::Make, path),
            _ => Attempt::File(Change::Write { may_make: flags & libc::O_CREAT != 0 }, path),
        }])
    }

    fn attempts(&self, call: Call) -> Option<Vec<Attempt>> {
        match call {
            Call::Open(name, flags) => self.open(name, self.0.data.args[flags] as i32),
            Call::OpenHow => {
                self.open(Name::At(0), i32::from_ne_bytes(self.memory(2, size_of::<i32>())?.try_into().ok()?))
            }
            Call::Meeting => Some(vec![Attempt::Meeting]),
            Call::One(change, name) => Some(vec![Attempt::File(change, self.path(name)?)]),
            Call::Two(both) => {
                both.into_iter().map(|(change, name)| Some(Attempt::File(change, self.path(name)?))).collect()
            }
        }
    }
}
