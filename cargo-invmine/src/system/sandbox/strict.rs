//! The strict sandbox on Linux: a seccomp filter that lists what a generated call may ask of the kernel.
//!
//! It may compute, use threads and read. Anything else ends the process, so that the attempt is seen.

use super::seccomp::{WRITING, check_architecture, instruction, load};
use libc::{BPF_JEQ, BPF_JMP, BPF_JSET, BPF_RET, c_long, seccomp_data, sock_filter};
use std::{io, mem::offset_of, os::unix::process::CommandExt, process::Command};

/// The address space of a process that makes generated calls, in case its allocator is not ours.
const DATA_BYTES: libc::rlim_t = 768 << 20;

fn harmless() -> Vec<c_long> {
    use libc::*;
    #[rustfmt::skip]
    let calls = [
        SYS_read, SYS_write, SYS_futex, SYS_mmap, SYS_munmap, SYS_brk, SYS_mremap, SYS_mprotect, SYS_madvise,
        SYS_readv, SYS_writev, SYS_pread64, SYS_lseek, SYS_close, SYS_dup, SYS_dup3, SYS_fcntl, SYS_pipe2,
        SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2, SYS_readlinkat,
        SYS_getdents64, SYS_getcwd, SYS_chdir, SYS_ppoll, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_eventfd2,
        SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_nanosleep, SYS_gettimeofday, SYS_getrandom,
        SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall,
        SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity, SYS_membarrier,
        SYS_getpid, SYS_getppid, SYS_getpgid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
        SYS_uname, SYS_sysinfo, SYS_getrusage, SYS_prctl, SYS_exit, SYS_exit_group,
        // The program itself must start. Its runtime forbids this from then on.
        SYS_execve,
    ];
    #[cfg(target_arch = "x86_64")]
    let calls = [
        &calls[..],
        &[
            SYS_arch_prctl,
            SYS_access,
            SYS_stat,
            SYS_lstat,
            SYS_readlink,
            SYS_poll,
            SYS_dup2,
            SYS_getpgrp,
            SYS_getrlimit,
        ],
    ]
    .concat();
    Vec::from_iter(calls)
}

fn filter() -> Option<Vec<sock_filter>> {
    let give = |verdict: u32| instruction(BPF_RET, verdict, 0, 0);
    let (allow, kill) = (give(libc::SECCOMP_RET_ALLOW), give(libc::SECCOMP_RET_KILL_PROCESS));
    let fail = |error: i32| vec![give(libc::SECCOMP_RET_ERRNO | error as u32)];
    let if_any = |argument: usize, bits: i32, then, otherwise| {
        let word = load(offset_of!(seccomp_data, args) + argument * size_of::<u64>());
        vec![word, instruction(BPF_JMP | BPF_JSET, bits as u32, 0, 1), then, otherwise]
    };
    let mut rules = Vec::from_iter(harmless().into_iter().map(|call| (call, vec![allow])));
    rules.extend([
        (libc::SYS_openat, if_any(2, WRITING, kill, allow)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_open, if_any(1, WRITING, kill, allow)),
        (libc::SYS_clone, if_any(0, libc::CLONE_THREAD, allow, kill)),
        // Only on its own process.
        (libc::SYS_prlimit64, if_any(0, -1, kill, allow)),
        // Its flags are behind a pointer, so the C library is made to use `clone`.
        (libc::SYS_clone3, fail(libc::ENOSYS)),
        (libc::SYS_ioctl, fail(libc::ENOTTY)),
        // `abort` tries these on itself, and then crashes in another way.
        (libc::SYS_tgkill, fail(libc::EPERM)),
        (libc::SYS_tkill, fail(libc::EPERM)),
    ]);
    let mut program = check_architecture(kill)?;
    for (call, body) in rules {
        program.push(instruction(BPF_JMP | BPF_JEQ, call as u32, 0, body.len() as u8));
        program.extend(body);
    }
    program.push(kill);
    Some(program)
}

/// It allocates nothing, so it may run between `fork` and `exec`.
fn install(program: &[sock_filter]) -> io::Result<()> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    rustix::thread::set_no_new_privs(true)?;
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW);
    // SAFETY: the program outlives the call, and the kernel only copies it.
    let status = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &program) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// It binds the calling thread, with a filter that allows everything.
pub fn probe() -> bool {
    filter().is_some() && install(&[instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0)]).is_ok()
}

pub fn confine(mut command: Command) -> io::Result<Command> {
    let program = filter().ok_or(io::ErrorKind::Unsupported)?;
    let enter = move || {
        let limit = Some(DATA_BYTES as _);
        // A stricter limit may be in force already.
        let _ = rustix::process::setrlimit(
            rustix::process::Resource::Data,
            rustix::process::Rlimit { current: limit, maximum: limit },
        );
        install(&program)
    };
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(enter) };
    Ok(command)
}

pub fn was_refused(status: std::process::ExitStatus) -> bool {
    std::os::unix::process::ExitStatusExt::signal(&status) == Some(libc::SIGSYS)
}
