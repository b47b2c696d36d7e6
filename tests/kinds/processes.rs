//! Tests that start processes, share things, or do not do the same twice.

use super::{check, check_all_traced};
use crate::support::{Project, manifest, text};

#[test]
fn tests_that_run_themselves_or_an_example() {
    let project = Project::with_lib(
        r#"pub fn status(n: i32) -> i32 { n + 3 } //~ + - killed
        pub fn shown(n: i32) -> i32 { n * 3 } //~ * + killed
        #[test] #[ignore] fn child() { std::process::exit(status(4)) }
        #[test] fn parent() {
            let mut child = std::process::Command::new(std::env::current_exe().unwrap());
            assert_eq!(child.args(["child", "--ignored"]).env_clear().status().unwrap().code(), Some(7));
        }"#,
    )
    .file("examples/show.rs", "fn main() { print!(\"{}\", subject::shown(4)) }")
    .file(
        "tests/outer.rs",
        r#"#[test] fn example() {
            let path = std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples").join("show");
            assert_eq!(std::process::Command::new(path).output().unwrap().stdout, b"12");
        }"#,
    );

    check_all_traced(&project);
}

#[test]
fn custom_harnesses_and_tested_examples() {
    let targets = "[[test]]\nname = \"own\"\nharness = false\n[[example]]\nname = \"demo\"\ntest = true";
    let project = Project::with_lib(
        "pub fn a(n: u8) -> u8 { n + 1 } //~ + - killed
        pub fn b(n: u8) -> u8 { n / 2 } //~ / * killed
        pub fn c(n: u8) -> u8 { n % 2 } //~ % / killed",
    )
    .file("Cargo.toml", manifest("2021", targets))
    .file(
        "tests/own.rs",
        "fn main() { assert_eq!(std::env::args().len(), 1); std::process::exit((subject::a(1) != 2).into()) }",
    )
    .file(
        "tests/result.rs",
        "#[test] fn returns() -> Result<(), u8> { if subject::c(9) == 1 { Ok(()) } else { Err(0) } }",
    )
    .file("examples/demo.rs", "fn main() {} #[test] fn halves() { assert_eq!(subject::b(8), 4); }");

    check_all_traced(&project);
}

#[test]
fn tests_that_share_a_file_or_a_port_give_no_false_kill() {
    let test = |name: &str| {
        format!(
            r#"#[test] fn {name}() {{
                let folder = std::path::PathBuf::from(std::env::var("OUTSIDE").unwrap());
                let port: u16 = std::fs::read_to_string(folder.join("port")).unwrap().parse().unwrap();
                let _listener = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
                std::fs::File::create_new(folder.join("busy")).unwrap();
                std::fs::write("scratch.txt", "{name}").unwrap();
                std::thread::sleep(std::time::Duration::from_millis(30));
                subject::{name}(7);
                assert_eq!(std::fs::read_to_string("scratch.txt").unwrap(), "{name}");
                std::fs::remove_file(folder.join("busy")).unwrap();
            }}"#
        )
    };
    let project = Project::with_lib(
        "pub fn a(n: i32) -> i32 { n * 2 + 1 } //~ + - missed
        pub fn b(n: i32) -> i32 { n * 2 + 1 } //~ + - missed",
    )
    .file("tests/a.rs", test("a"))
    .file("tests/b.rs", test("b"))
    .allowing_outside();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    project.write("../outside/port", port.to_string());

    assert_eq!(check(&project, &["-j", "4"]).json()["summary"]["kill_rate"], 0.0);
}

#[test]
fn what_a_killed_mutant_leaves_behind_kills_no_other() {
    let project = Project::with_lib(
        r#"pub fn a(n: i32) -> i32 { n + 1 } //~ + - killed
        pub fn b(n: i32) -> i32 { n * 2 } //~ * + missed
        #[test] fn works() {
            std::fs::create_dir("work").unwrap();
            std::fs::create_dir(std::env::temp_dir().join("invmine-leftover")).unwrap();
            let right = (b(4), a(1)).1 == 2;
            if right { std::fs::remove_dir("work").unwrap(); std::fs::remove_dir(std::env::temp_dir().join("invmine-leftover")).unwrap(); }
            assert!(right);
        }"#,
    );

    check(&project, &[]);
}

#[test]
fn a_flaky_test_is_named_and_kills_nothing() {
    // It fails on every `period`th run, which is late enough to pass the baseline, or not.
    for period in [2, 7] {
        let project = Project::with_lib(&format!(
            r#"pub fn loose(n: i32) -> i32 {{ n * 2 + n / 3 - n % 5 }}
            pub fn tight(n: i32) -> i32 {{ n << 1 }}
            #[test] fn steady() {{ assert_eq!(tight(2), 4); }}
            #[test] fn shaky() {{
                use std::io::Write;
                let path = std::env::var("OUTSIDE").unwrap() + "/runs";
                let mut runs = std::fs::File::options().append(true).create(true).open(path).unwrap();
                runs.write_all(b".").unwrap();
                loose(7);
                assert_ne!(runs.metadata().unwrap().len() % {period}, 0);
            }}"#
        ))
        .allowing_outside();

        let run = project.invmine([]).exits(0).says("test `shaky` is flaky");

        assert_eq!(run.json()["summary"]["flaky_tests"], serde_json::json!(["shaky"]));
        for mutant in run.list("mutants") {
            assert_eq!(text(&mutant["outcome"]) == "killed", mutant["function"] == "tight", "{mutant}");
        }
    }
}

#[test]
fn tests_that_depend_on_their_order_or_on_chance() {
    let project = Project::with_lib(
        r#"use std::{hash::*, sync::atomic::{AtomicU8, Ordering::SeqCst}};
        static LEVEL: AtomicU8 = AtomicU8::new(0);
        pub fn set(n: u8) { LEVEL.store(n + 2, SeqCst) } //~ + - killed
        pub fn pick(n: u64) -> u64 { if n & 1 == 0 { n >> 1 } else { n } } //~ >> << killed
        pub fn mix(n: u64) -> u64 { n ^ 5 } //~ ^ | missed
        #[test] fn a_sets() { set(3) }
        #[test] fn b_reads() { let started = std::time::Instant::now(); while LEVEL.load(SeqCst) != 5 { assert!(started.elapsed().as_millis() < 200) } }
        #[test] fn random() { for _ in 0..60 { let n = RandomState::new().hash_one(0) >> 8; mix(n); assert!(pick(n) <= n); } }"#,
    );

    check_all_traced(&project);
}

#[test]
fn mutants_that_run_away_outside_the_projects_code() {
    let project = Project::with_lib(
        r#"use std::{sync::mpsc, thread, time::Duration};
        pub fn count(n: u64) -> usize { (0..n.wrapping_sub(4 - 1)).map(std::hint::black_box).count() } //~ - + hung
        pub fn fill(n: usize) -> usize { std::iter::repeat_with(|| vec![1u8; 1 << 20]).take(!0 >> n).filter(|_| true).collect::<Vec<_>>().len() }
        pub fn worker(mut left: u8) -> u8 {
            let (sender, receiver) = mpsc::channel();
            thread::spawn(move || { while left != 0 { left /= 2; } sender.send(left) }); //~ /= *= killed
            receiver.recv_timeout(Duration::from_secs(3)).unwrap()
        }
        pub fn caught(mut n: u8) { let _ = std::panic::catch_unwind(move || while n < 3 { n += 1; }); } //~ += *= hung
        #[test] fn counts() { assert_eq!(count(4), 1); }
        // A slower test gets more time, so that memory runs out first even where pages come slowly.
        #[test] fn fills() { thread::sleep(Duration::from_secs(1)); assert_eq!(fill(usize::BITS as usize - 1), 1); }
        #[test] fn works() { assert_eq!(worker(1), 0); }
        #[test] fn catches() { caught(0); }"#,
    );

    let run = check(&project, &["-F", "replace (- with \\+|>> with|/= with|\\+= with \\*=)"]);

    assert_eq!(run.mutant(">>", "<<")["notes"][0], "the test ran out of memory");
}
