//! The seccomp filters, in classic BPF. `seccompiler` cannot write the action that asks a supervisor.

use super::super::Runs;
use super::calls::{CALLS, Call, Change};
use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long, seccomp_data, sock_filter};
use libc::{SECCOMP_RET_ALLOW as ALLOW, SECCOMP_RET_KILL_PROCESS as KILL, SECCOMP_RET_USER_NOTIF as ASK};
use std::{io, mem::offset_of};

/// The numbers from here on are those of the x32 interface.
const FOREIGN_NUMBERS: u32 = 0x4000_0000;

struct Rule {
    number: c_long,
    /// As [`Call::condition`]. Without it the call gets `otherwise`.
    condition: Option<(usize, i32)>,
    action: u32,
    otherwise: u32,
}

impl Rule {
    fn new(number: c_long, condition: Option<(usize, i32)>, action: u32) -> Self {
        Self { number, condition, action, otherwise: ALLOW }
    }
}

const fn fail(error: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | error as u32
}

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`. Both are little-endian, so an argument's low bits come first.
fn architecture() -> io::Result<u32> {
    match std::env::consts::ARCH {
        "x86_64" => Ok(0xc000_003e),
        "aarch64" => Ok(0xc000_00b7),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

pub fn is_native(call: &seccomp_data) -> bool {
    architecture().is_ok_and(|own| call.arch == own) && (call.nr as u32) < FOREIGN_NUMBERS
}

/// A call of another architecture, whose numbers mean other things, gets `foreign`.
fn assemble(rules: impl IntoIterator<Item = Rule>, foreign: u32) -> io::Result<Vec<sock_filter>> {
    // Each has how many to skip if its test holds, and if it does not.
    let instruction = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| instruction(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let give = |action: u32| instruction(BPF_RET, action, 0, 0);
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        instruction(BPF_JMP | BPF_JEQ, architecture()?, 0, 2),
        load(offset_of!(seccomp_data, nr)),
        instruction(BPF_JMP | BPF_JGE, FOREIGN_NUMBERS, 0, 1),
        give(foreign),
    ];
    for Rule { number, condition, action, otherwise } in rules {
        let body = match condition {
            Some((argument, bits)) => vec![
                load(offset_of!(seccomp_data, args) + argument * size_of::<u64>()),
                instruction(BPF_JMP | BPF_JSET, bits as u32, 0, 1),
                give(action),
                give(otherwise),
            ],
            None => vec![give(action)],
        };
        program.push(instruction(BPF_JMP | BPF_JEQ, number as u32, 0, body.len() as u8));
        program.extend(body);
    }
    program.push(give(ALLOW));
    Ok(program)
}

/// Asks the supervisor about each call that could reach outside.
pub fn supervised(watches_reads: bool) -> io::Result<Vec<sock_filter>> {
    let rules = CALLS.iter().filter_map(|&(number, call)| match call {
        Call::Open(..) | Call::Execute(_) if watches_reads => Some(Rule::new(number, None, ASK)),
        Call::Execute(_) => None,
        _ => Some(Rule::new(number, call.condition(), ASK)),
    });
    assemble(rules, ASK)
}

/// Forbids outright what Landlock does not confine. A test is ended by it, so that the refusal is seen.
pub fn unsupervised(runs: Runs, allows_network: bool, signals_are_scoped: bool) -> io::Result<Vec<sock_filter>> {
    let is_generated = runs == Runs::GeneratedCalls;
    let refuse = if runs == Runs::Cargo { fail(libc::EACCES) } else { KILL };
    let action = |number, call| match call {
        Call::Execute(_) | Call::SetGroup | Call::NewSession | Call::SetOption => None,
        // `abort` tries this on itself, and then crashes in another way.
        Call::Signal => (!signals_are_scoped).then_some(fail(libc::EPERM)),
        _ if is_generated => Some(KILL),
        Call::Kill | Call::SignalByDescriptor => (!signals_are_scoped).then_some(refuse),
        Call::Socket | Call::Connect | Call::SendTo => (!allows_network).then_some(refuse),
        Call::Steer(_) | Call::System => Some(refuse),
        _ if number == libc::SYS_truncate => Some(refuse),
        // Copying a file sets its mode, so these succeed, and do nothing.
        Call::Change(Change::Alter | Change::AlterEntry, _) | Call::AlterAt(_) => Some(fail(0)),
        _ => None,
    };
    let rule = |&(number, call): &(c_long, Call)| Some(Rule::new(number, call.condition(), action(number, call)?));
    let mut rules = Vec::from_iter(CALLS.iter().filter_map(rule));
    if is_generated {
        // Its flags are behind a pointer, so the C library is made to use `clone`.
        rules.push(Rule::new(libc::SYS_clone3, None, fail(libc::ENOSYS)));
        rules.push(Rule { otherwise: KILL, ..Rule::new(libc::SYS_clone, Some((0, libc::CLONE_THREAD)), ALLOW) });
        #[cfg(target_arch = "x86_64")]
        rules.extend([libc::SYS_fork, libc::SYS_vfork].map(|number| Rule::new(number, None, KILL)));
    }
    assemble(rules, refuse)
}

/// Binds this thread, and all that it starts. It allocates nothing, so it may run between `fork` and `exec`.
pub fn install(program: &[sock_filter], flags: libc::c_ulong) -> io::Result<i32> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    rustix::thread::set_no_new_privs(true)?;
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the program outlives the call, and the kernel only copies it.
    let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result as i32) }
}
