//! Outcomes, rates, gates and exit codes.

use crate::support::{Project, manifest, text};

const BOUNDARY: &str = "pub fn is_full(len: u32) -> bool { len >= 8 }
    #[test] fn far_from_the_limit() { assert!(is_full(20) && !is_full(1)); }";

#[test]
fn every_outcome_is_reached_and_counted_as_documented() {
    let project = Project::with_lib(
        r#"pub fn sum(n: u32) -> u32 { let (mut i, mut sum) = (0, 0); while i != n { i += 1; sum |= i; } sum }
        pub fn small(n: u32) -> bool { n < 100 }
        pub fn unused(a: u8) -> u8 { a << 1 }
        pub fn join(a: String) -> String { a + "!" }
        #[cfg(any())] pub fn absent(a: bool, b: bool) -> bool { a && b }
        #[test] fn works() { assert_eq!(sum(3), 3); assert!(small(1)); assert_eq!(join("a".into()), "a!"); }"#,
    );

    let run = project.invmine([]).exits(0);

    assert_eq!(run.outcome("!=", "=="), "killed");
    assert_eq!(run.outcome("+=", "*="), "hung");
    assert_eq!(run.outcome("<", "<="), "survived");
    assert_eq!(run.outcome("<<", ">>"), "unreached");
    assert_eq!(run.outcome("+", "-"), "unviable");
    assert_eq!(run.outcome("&&", "||"), "skipped");
    let with =
        |outcomes: &[&str]| run.list("mutants").iter().filter(|m| outcomes.iter().any(|o| m["outcome"] == *o)).count();
    let rate = 100.0 * with(&["killed", "hung"]) as f64 / with(&["killed", "hung", "survived", "unreached"]) as f64;
    assert_eq!(run.json()["summary"]["kill_rate"], (rate * 10.0).floor() / 10.0);
    assert_eq!(project.read("target/invmine/report.json"), run.stdout);
}

#[test]
fn survivors_fail_only_a_gate() {
    let project = Project::with_lib(BOUNDARY);

    project.text([]).exits(0).prints("75.0% (3 of 4 fail a test)");
    project.text(["--min-kill-rate", "75"]).exits(0);
    project.text(["--min-kill-rate", "75.1"]).exits(2).says("the tests must catch 1 more mutant");
    project.text(["--min-detection-rate", "100"]).exits(2).says("the detection rate is 75.0%");
}

#[test]
fn bad_usage_is_not_a_failed_gate() {
    let project = Project::with_lib(BOUNDARY);

    project.text(["--min-kill-rate", "101"]).exits(1).says("from 0 to 100");
    project.text(["--no-such-flag"]).exits(1);
    project.text(["--manifest-path", "nowhere/Cargo.toml"]).exits(1).says("nowhere/Cargo.toml");
    project.text(["--help"]).exits(0).prints("--min-kill-rate");
    Project::empty().text([]).exits(1).says("run this in a Cargo project");
}

#[test]
fn unit_integration_and_doc_tests_all_count() {
    let project = Project::with_lib(
        "/// ```\n/// assert_eq!(subject::a(3), 5);\n/// ```\npub fn a(x: u8) -> u8 { x + 2 }
        pub fn b(x: u8) -> u8 { x / 2 }
        pub fn c(x: u8) -> u8 { x % 2 }
        #[test] fn unit() { assert_eq!(c(9), 1); }",
    )
    .file("tests/outer.rs", "#[test] fn integration() { assert_eq!(subject::b(8), 4); }");

    let run = project.invmine([]);

    assert_eq!(run.mutant("+", "-")["test"], "src/lib.rs - a (line 1)");
    assert_eq!(run.mutant("/", "*")["test"], "integration");
    assert_eq!(run.mutant("%", "/")["test"], "unit");
    assert_eq!(project.invmine(["--no-doctests"]).outcome("+", "-"), "unreached");
}

#[test]
fn every_operator_agrees_with_a_plain_edit() {
    let project = Project::with_lib(
        "pub struct Span { low: i32, high: i32, name: Option<u8> }
        impl Span {
            fn width(&self) -> i32 { self.high - self.low * 2 }
            fn end(&self) -> i32 { self.high.max(0) }
            pub fn fold(&mut self, step: i32, tag: u8) -> Option<i32> {
                let mut sum = -step;
                for i in 0..self.width() { if !(i > step || i == 1) { sum += i << 1; } }
                self.name = Some(tag & 3);
                match tag { 0 => None, _ => Some(sum ^ self.end()) }
            }
        }
        #[test] fn folds() { assert_eq!(Span { low: 1, high: 9, name: None }.fold(3, 1), Some(14)); }",
    );

    project.text(["--operators", "all", "--no-doctests"]).exits(0);

    project.text(["verify", "--sample", "40"]).exits(0).prints("40 verdicts checked against `cargo test`: 0 differ");
}

#[test]
fn verify_reports_a_wrong_verdict() {
    let project = Project::with_lib(BOUNDARY);
    project.text([]).exits(0);
    let report = project.read("target/invmine/report.json");
    project.write("target/invmine/report.json", report.replace("\"outcome\": \"survived\"", "\"outcome\": \"killed\""));

    project.text(["verify"]).exits(2).prints("invmine says killed, but `cargo test` passes").prints("1 differ");
}

#[test]
fn a_compile_error_is_shown_as_cargo_shows_it() {
    let project = Project::with_lib("pub fn f(a: u8) -> u16 { a + 1 }");

    project.text([]).exits(4).says("error[E0308]: mismatched types").says("--> src/lib.rs:1:26");
    project.file("Cargo.toml", manifest("1999", "")).text([]).exits(4).says("edition");
}

#[test]
fn failing_tests_get_suspects_instead_of_mutants() {
    let project = Project::with_lib(
        "fn clamp(x: i32) -> i32 {
            if x > 100 {
                return 10;
            }
            x
        }
        pub fn scale(x: i32) -> i32 { clamp(x * 2) }
        #[test] fn small() { assert_eq!(scale(3), 6); }
        #[test] fn large() { assert_eq!(scale(70), 100); }",
    );

    let run = project.invmine([]).exits(4).says("`-- --skip NAME`").says("test large ... FAILED").says("left: 10");

    assert_eq!(run.list("suspects")[0]["function"], "clamp");
    assert!(run.json().get("mutants").is_none());
    project
        .text(["locate"])
        .exits(0)
        .prints("suspect 1: `clamp`")
        .prints("only failing tests enter the branch on line 2");
    project.file("src/lib.rs", BOUNDARY).text(["locate"]).exits(0).prints("No test fails");
}

#[test]
fn a_body_that_alone_names_an_opaque_type_is_replaced_only_by_one_that_names_another() {
    let project = Project::with_lib("pub fn digits(n: u8) -> Option<impl Iterator<Item = u8>> { Some(0..n) }");

    let bodies = project.invmine(["list", "--operators", "BODY"]).list("mutants");

    assert!(!bodies.is_empty() && bodies.iter().all(|mutant| text(&mutant["to"]).starts_with("Some(core::iter::")));
}

#[test]
fn mutants_of_a_constant_are_judged_by_their_values() {
    let project = Project::with_lib(
        "const WORD: usize = 2 * 2;
        const SPARE: usize = WORD - 4;
        const FLAG: i8 = (cfg!(test) as i8) << 1;
        pub fn padding() -> [u8; SPARE] { [0; SPARE] }
        pub fn words(len: usize) -> usize { len / WORD }
        #[test] fn small() { assert!(padding().len() < 8 && FLAG == 2); }",
    );

    let run = project.invmine(["--operators", "AOR,SOR", "-E", "in words"]).exits(0);

    let verdict = |constant: &str, to: &str| {
        let found = run.list("mutants").into_iter().find(|it| it["function"] == constant && it["to"] == to).unwrap();
        (text(&found["outcome"]), found["notes"].to_string().contains("has the same value"))
    };
    assert_eq!(verdict("WORD", "+"), ("survived".into(), true));
    assert_eq!(verdict("WORD", "-"), ("unviable".into(), false));
    assert_eq!(verdict("SPARE", "%"), ("survived".into(), true));
    assert_eq!(verdict("SPARE", "+"), ("killed".into(), false));
    assert_eq!(verdict("SPARE", "/"), ("survived".into(), false));
    assert_eq!(verdict("FLAG", ">>"), ("killed".into(), false));
    project.text(["verify"]).exits(0);
}
