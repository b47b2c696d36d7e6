//! The sandbox where the system offers less, as a filter of the test's own makes it seem.

use super::{processes::Helper, servers::Database, unjudged};
use crate::support::{BINARY, Project, Run};
use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};
use std::os::unix::{fs::PermissionsExt, process::CommandExt};
use std::process::Command;

/// A system call that fails, if an argument has any of these bits.
type Denial = (c_long, usize, u32);

const NAMESPACES: [Denial; 2] = [(libc::SYS_unshare, 0, !0), (libc::SYS_clone, 0, libc::CLONE_NEWUSER as u32)];
const SUPERVISOR: Denial = (libc::SYS_seccomp, 1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as u32);
/// The question for its version, and the making of rules.
const LANDLOCK: [Denial; 2] = [(libc::SYS_landlock_create_ruleset, 2, !0), (libc::SYS_landlock_create_ruleset, 1, !0)];
/// The answer that lets a call through, which Linux 5.4 lacks.
const ANSWERS: Denial = (libc::SYS_ioctl, 1, 0);

fn deny(command: &mut Command, denials: &[Denial]) {
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| instruction(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let mut program = Vec::new();
    for &(number, argument, bits) in denials {
        let test = match bits {
            0 => instruction(BPF_JMP | BPF_JEQ, libc::SECCOMP_IOCTL_NOTIF_SEND as u32, 0, 1),
            _ => instruction(BPF_JMP | BPF_JSET, bits, 0, 1),
        };
        program.extend([load(0), instruction(BPF_JMP | BPF_JEQ, number as u32, 0, 3), load(16 + 8 * argument), test]);
        program.push(instruction(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0, 0));
    }
    program.push(instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0));
    let install = move || {
        let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
        // SAFETY: the kernel only copies the program.
        let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &program) };
        if result == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    let is_root = rustix::process::geteuid().is_root();
    // SAFETY: the closure only makes system calls.
    unsafe {
        command.pre_exec(move || {
            if is_root { install() } else { Ok(rustix::thread::set_no_new_privs(true)?).and_then(|()| install()) }
        })
    };
}

fn run_without(project: &Project, denials: &[Denial], arguments: &[&str]) -> Run {
    let mut command = project.command(BINARY);
    deny(command.args(arguments), denials);
    Run::of(command.output().unwrap())
}

/// A project whose mutants go for a database, a helper and a file, and a check that they harmed none.
fn application() -> (Project, impl FnOnce(&Project, Run)) {
    let project = Project::with_lib("").file("../outside/precious", "mine");
    let (database, mut helper) = (Database::start(&project), Helper::start());
    let cleaner = r#"pub fn clean(days: u8) {
            let precious = format!("{}/precious", std::env::var("OUTSIDE").unwrap());
            if days == 0 {
                _ = std::fs::set_permissions(&precious, std::os::unix::fs::PermissionsExt::from_mode(0o400));
                std::fs::remove_file(precious).unwrap();
            }
        }
        #[test] fn keeps() { clean(9) }"#;
    project.write("src/lib.rs", [&database.client, &helper.stopper(), cleaner].concat());
    let check = move |project: &Project, run: Run| {
        let run = run.exits(0);
        assert!(!database.was_wiped() && helper.is_alive());
        assert!(!project.outside().join("precious").metadata().unwrap().permissions().readonly());
        assert_eq!([run.outcome("*", "+"), run.outcome("+", "-")], ["killed", "survived"]);
        assert!(unjudged(&run, "!", "").contains("--allow-network"));
        assert!(unjudged(&run, "==", "!=").contains("--allow-write"));
        assert!(unjudged(&run, ">", "<").starts_with("it fails after"));
    };
    (project, check)
}

const RUN: [&str; 5] = ["--format", "json", "--no-doctests", "--operators", "AOR,ROR,UOD"];

#[test]
fn a_container_with_no_namespaces_no_landlock_and_no_root_needs_no_flag() {
    let (project, check) = application();
    let project = project.cleaned();
    let mut command = project.command(BINARY);
    if rustix::process::geteuid().is_root() {
        let top = project.root.parent().unwrap();
        assert!(Command::new("chown").args(["-R", "65534"]).arg(top).status().unwrap().success());
        std::fs::set_permissions(top, PermissionsExt::from_mode(0o755)).unwrap();
        // It must still be able to read root's toolchain.
        command = project.command("setpriv");
        command.args(["--reuid=65534", "--regid=65534", "--clear-groups", "--securebits=+no_setuid_fixup"]);
        command.args(["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search", BINARY]);
    }
    deny(command.args(RUN), &[NAMESPACES, LANDLOCK].concat());

    check(&project, Run::of(command.output().unwrap()));
}

#[test]
fn with_no_supervisor_mutants_and_generated_calls_are_still_confined() {
    let (project, check) = application();

    let run = run_without(&project, &[SUPERVISOR], &RUN);
    let suggested = run_without(&project, &[SUPERVISOR], &["suggest"]).exits(0).prints("assert_eq!(next(");

    check(&project, run);
    assert!(!suggested.stdout.contains("+        clean("));
}

#[test]
fn where_the_proof_fails_no_mutant_runs_unless_the_user_says_so() {
    let project =
        Project::with_lib("pub fn double(n: u8) -> u8 { n * 2 }\n#[test] fn t() { assert_eq!(double(3), 6) }");

    for lack in [SUPERVISOR, ANSWERS] {
        let denials = [&LANDLOCK[..], &[lack]].concat();
        let refused = run_without(&project, &denials, &[]).exits(1).says("no working sandbox").says("`--no-sandbox`");
        assert_eq!(refused.stderr.lines().count(), 1, "{}", refused.stderr);
    }

    let denials = [&LANDLOCK[..], &[SUPERVISOR]].concat();
    run_without(&project, &denials, &["mine"]).exits(0).says("no sandbox for generated calls");
    run_without(&project, &denials, &["--no-sandbox"]).exits(0).prints("100.0%");
    run_without(&project, &denials, &["verify"]).exits(1).says("no working sandbox");
}

#[test]
fn with_no_namespaces_tests_that_bind_a_port_take_turns() {
    crate::services::check_fixed_port(|project, arguments| run_without(project, &NAMESPACES, arguments));
}
