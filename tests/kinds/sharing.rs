//! Tests that need each other, and tests that fail by chance.

use super::check;
use crate::support::Project;

#[test]
fn binaries_that_need_cargos_order_get_it() {
    let project = Project::with_lib("pub fn double(n: u32) -> u32 { n * 2 } //~ * + killed")
        .file("tests/a.rs", r#"#[test] fn a() { std::fs::write("step", subject::double(3).to_string()).unwrap(); }"#)
        .file("tests/b.rs", r#"#[test] fn b() { assert_eq!(std::fs::read_to_string("step").unwrap(), "6"); }"#);

    check(&project, &[]).says("whole binaries in cargo's order, since `b` needs those before it");
}

#[test]
fn what_a_mutant_leaves_for_a_later_binary_is_seen() {
    let project = Project::with_lib(
        r#"pub fn work(is_tidy: bool) {
            std::fs::write("busy", "").unwrap();
            if !is_tidy { return } //~ ! _ killed
            std::fs::remove_file("busy").unwrap();
        }
        #[test] fn works() { work(true) }"#,
    )
    .file(
        "tests/later.rs",
        r#"#[test] fn is_free() { std::fs::read("Cargo.toml").unwrap(); assert!(std::fs::read("busy").is_err()); }"#,
    );

    check(&project, &[]);
}

#[test]
fn state_is_shared_however_it_is_spelt() {
    let flags = [
        (
            "pub struct Flag(AtomicBool); static BUSY: Flag = Flag(AtomicBool::new(false));",
            "BUSY.0.swap(value, SeqCst)",
        ),
        (
            "use std::env::{set_var as put, var};",
            r#"(var("BUSY").is_ok_and(|it| it == "true"), unsafe { put("BUSY", value.to_string()) }).0"#,
        ),
    ];
    for (items, swap) in flags {
        let project = Project::with_lib(&format!(
            "use std::sync::atomic::{{AtomicBool, Ordering::SeqCst}}; {items}
            fn swap(value: bool) -> bool {{ {swap} }}
            pub fn release(is_done: bool) {{ swap(!is_done); }} //~ ! _ killed
            #[test] fn a() {{ assert!(!swap(true)); release(true); }}
            #[test] fn b() {{ assert!(!swap(true)); release(true); }}"
        ));

        check(&project.file(".cargo/config.toml", "[env]\nRUST_TEST_THREADS = '1'"), &["-F", "release"]);
    }
}

#[test]
fn tests_that_fail_only_together_fail_the_project() {
    let project = Project::with_lib(
        "static USED: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        pub fn is_first() -> bool { !USED.swap(true, std::sync::atomic::Ordering::SeqCst) }
        #[test] fn a() { assert!(is_first()) }
        #[test] fn b() { assert!(is_first()) }",
    );

    project.text([]).exits(4).says("1 passed; 1 failed");
}

#[test]
fn a_mutant_that_is_built_alone_is_not_convicted_by_a_test_that_has_begun_to_fail() {
    let project = Project::with_lib(
        r#"pub const LIMIT: u32 = 9 + 4;
        #[test] fn spoilt() {
            let mark = std::env::var("OUTSIDE").unwrap() + "/mark";
            if LIMIT != 13 { std::fs::write(&mark, "").unwrap() }
            assert!(std::fs::read(mark).is_err() && std::fs::read("Cargo.toml").is_ok());
        }"#,
    )
    .allowing_outside();

    let run = project.invmine(["--no-doctests"]).exits(0).says("test `spoilt` is flaky");

    assert_eq!(run.json()["summary"]["kill_rate"], 0.0);
}

#[test]
fn the_calls_of_a_child_that_is_killed_are_traced_and_a_failing_one_is_located() {
    let project = Project::with_lib("pub fn reply(n: u8) -> u8 { n + 1 } //~ + - killed")
        .file("src/main.rs", r#"fn main() { println!("{}", subject::reply(4)); std::io::stdin().lines().next(); }"#)
        .file(
            "tests/talk.rs",
            r#"use std::{io::*, process::*};
            #[test] fn talks() {
                let mut child = Command::new(env!("CARGO_BIN_EXE_subject")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
                let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
                child.kill().unwrap();
                child.wait().unwrap();
                assert_eq!(line.unwrap().unwrap(), "5");
            }"#,
        );

    assert_eq!(check(&project, &[]).function("reply")["calls"], 1);

    project.edit("src/lib.rs", "n + 1", "n - 1");
    assert_eq!(project.invmine(["locate", "--ignore-changes"]).exits(0).list("suspects")[0]["function"], "reply");
}

#[test]
#[cfg(unix)]
fn a_child_that_is_forked_while_another_thread_is_traced_goes_on() {
    let project = Project::with_lib(
        r#"pub fn sum(all: &[u64]) -> u64 { all.iter().sum::<u64>() + 1 }
        #[test] fn forks() {
            unsafe extern "C" { fn fork() -> i32; fn waitpid(pid: i32, status: &mut i32, flags: i32) -> i32; fn _exit(status: i32) -> !; }
            std::thread::spawn(|| loop { sum(&[7; 16]); });
            for _ in 0..50 {
                let (child, mut status) = (unsafe { fork() }, 0);
                if child == 0 { unsafe { _exit((sum(&[2]) != 3).into()) } }
                unsafe { waitpid(child, &mut status, 0) };
                assert_eq!(status, 0);
            }
        }"#,
    );

    let run = project.invmine(["mine", "--no-explore", "--timeout", "20", "--no-doctests"]).exits(0);

    assert_eq!((run.function("sum").get("stepped_down"), run.json().get("warnings")), (None, None));
}
