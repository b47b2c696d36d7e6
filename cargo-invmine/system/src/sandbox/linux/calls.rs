//! The system calls by which a run could reach outside, and what their arguments mean.

use libc::c_long;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// Opens for writing, and perhaps makes the file.
    Write { may_make: bool },
    /// Fails if the path exists.
    Make,
    /// Sets the length, mode, owner, times or attributes of what a path leads to.
    Alter,
    /// Likewise of the entry itself, even if that is a link.
    AlterEntry,
    /// Removes the entry, or moves it away.
    Remove,
    /// Moves something onto the path.
    Replace,
}

/// Which arguments of a call name a file.
#[derive(Clone, Copy)]
pub enum Name {
    Path(usize),
    /// A descriptor, and after it a path that may be null or empty.
    At(usize),
    Descriptor,
}

#[derive(Clone, Copy)]
pub enum Call {
    /// With the argument that holds its flags.
    Open(Name, usize),
    /// `openat2`, whose flags are behind a pointer.
    OpenHow,
    Change(Change, Name),
    /// It alters the entry itself if this argument has `AT_SYMLINK_NOFOLLOW`.
    AlterAt(usize),
    Move(Name, Name),
    Link(Name, Name),
    Execute(Name),
    Socket,
    Lock,
    Bind,
    Listen,
    Connect,
    /// `setsockopt`, which may give the socket a time limit.
    SetOption,
    SendTo,
    SendMessage,
    SendMessages,
    /// `kill`, whose target may be a group.
    Kill,
    /// It signals the process or thread that its first argument names.
    Signal,
    SignalByDescriptor,
    /// It changes the process that this argument names; 0 is the caller.
    Steer(usize),
    SetGroup,
    NewSession,
    /// It changes the whole machine, or does what the others do unseen.
    System,
}

pub const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

/// `SO_RCVTIMEO` and `SO_SNDTIMEO`, each with its old and its new number.
pub const TIME_LIMITS: [i32; 4] = [20, 21, 66, 67];

/// New calls have one number on every architecture.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;

pub static CALLS: LazyLock<Vec<(c_long, Call)>> = LazyLock::new(|| {
    use {self::Change::*, Call::*, Name::*, libc::*};
    let mut calls = Vec::new();
    let mut add = |numbers: &[c_long], call| calls.extend(numbers.iter().map(|&number| (number, call)));
    add(&[SYS_openat], Open(At(0), 2));
    add(&[SYS_openat2], OpenHow);
    add(&[SYS_mkdirat, SYS_mknodat], Change(Make, At(0)));
    add(&[SYS_symlinkat], Change(Make, At(1)));
    add(&[SYS_unlinkat], Change(Remove, At(0)));
    add(&[SYS_lsetxattr, SYS_lremovexattr], Change(AlterEntry, Path(0)));
    add(&[SYS_fchmodat, FILE_SETATTR], Change(Alter, At(0)));
    add(&[SYS_truncate, SYS_setxattr, SYS_removexattr], Change(Alter, Path(0)));
    add(&[SYS_fchmod, SYS_fchown, SYS_fsetxattr, SYS_fremovexattr], Change(Alter, Descriptor));
    add(&[SETXATTRAT, REMOVEXATTRAT], AlterAt(2));
    add(&[FCHMODAT2, SYS_utimensat], AlterAt(3));
    add(&[SYS_fchownat], AlterAt(4));
    add(&[SYS_renameat2], Move(At(0), At(2)));
    add(&[SYS_linkat], Link(At(0), At(2)));
    add(&[SYS_execve], Execute(Path(0)));
    add(&[SYS_execveat], Execute(At(0)));
    add(&[SYS_socket], Socket);
    add(&[SYS_flock], Lock);
    add(&[SYS_bind], Bind);
    add(&[SYS_listen], Listen);
    add(&[SYS_connect], Connect);
    add(&[SYS_setsockopt], SetOption);
    add(&[SYS_sendto], SendTo);
    add(&[SYS_sendmsg], SendMessage);
    add(&[SYS_sendmmsg], SendMessages);
    add(&[SYS_kill], Kill);
    add(&[SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo], Signal);
    add(&[SYS_pidfd_send_signal, SYS_pidfd_getfd], SignalByDescriptor);
    add(&[SYS_prlimit64, SYS_process_vm_writev, SYS_sched_setaffinity], Steer(0));
    add(&[SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr], Steer(0));
    add(&[SYS_ptrace, SYS_setpriority, SYS_ioprio_set], Steer(1));
    add(&[SYS_setpgid], SetGroup);
    add(&[SYS_setsid], NewSession);
    add(&[SYS_io_uring_setup, SYS_open_by_handle_at, SYS_setns, SYS_bpf, SYS_add_key, SYS_keyctl], System);
    add(&[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl], System);
    add(&[SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open, SYS_mq_unlink], System);
    add(&[SYS_mount, SYS_umount2, SYS_move_mount, SYS_mount_setattr, SYS_pivot_root, SYS_chroot], System);
    add(&[SYS_reboot, SYS_swapon, SYS_swapoff, SYS_sethostname, SYS_setdomainname], System);
    add(&[SYS_settimeofday, SYS_clock_settime, SYS_init_module, SYS_finit_module, SYS_delete_module], System);
    #[cfg(target_arch = "aarch64")]
    add(&[/* renameat */ 38], Move(At(0), At(2)));
    #[cfg(target_arch = "x86_64")]
    {
        add(&[SYS_open], Open(Path(0), 1));
        add(&[SYS_creat], Change(Write { may_make: true }, Path(0)));
        add(&[SYS_mkdir, SYS_mknod], Change(Make, Path(0)));
        add(&[SYS_symlink], Change(Make, Path(1)));
        add(&[SYS_unlink, SYS_rmdir], Change(Remove, Path(0)));
        add(&[SYS_lchown], Change(AlterEntry, Path(0)));
        add(&[SYS_chmod, SYS_chown, SYS_utime, SYS_utimes], Change(Alter, Path(0)));
        add(&[SYS_futimesat], Change(Alter, At(0)));
        add(&[SYS_rename], Move(Path(0), Path(1)));
        add(&[SYS_renameat], Move(At(0), At(2)));
        add(&[SYS_link], Link(Path(0), Path(1)));
    }
    calls
});

impl Call {
    /// An argument, and its bits of which one must be set for the call to reach outside. `None` if it always may.
    pub fn condition(self) -> Option<(usize, i32)> {
        match self {
            Self::Open(_, flags) => Some((flags, WRITING)),
            // Each name of a time limit has one of these, and the common options have neither.
            Self::SetOption => Some((2, 16 | 64)),
            // The length of its address.
            Self::SendTo => Some((5, -1)),
            Self::Steer(process) => Some((process, -1)),
            _ => None,
        }
    }
}
