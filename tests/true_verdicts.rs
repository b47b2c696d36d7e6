//! Cases in which a verdict, or a gate, could easily be wrong.

use crate::support::{BINARY, Project, Run, manifest, text};

#[test]
fn a_mutant_that_is_only_slower_is_not_hung() {
    let source = "pub fn rounds(is_quick: bool) -> u64 { if is_quick { 10 } else { 3_000_000 } }
        pub fn idle() {}
        #[test] fn ends() { for _ in 0..rounds(true) { idle() } }";

    let run = Project::with_lib(source).invmine(["-F", "is_quick"]).exits(0);

    assert!(!run.list("mutants").is_empty());
    assert!(run.list("mutants").iter().all(|mutant| mutant["outcome"] == "survived"), "{}", run.stdout);
}

#[test]
fn the_gate_on_a_change_sees_an_edit_that_hides_another_functions_result() {
    let source = "fn tax(cents: u32) -> u32 { cents / 5 }
pub fn total(cents: u32, most: u32) -> u32 { (cents + tax(cents)).min(most) }
pub fn checkout(cents: u32) -> u32 { total(cents, 1000) }
#[test] fn adds_tax() { assert_eq!(checkout(100), 120); }";
    let project = Project::with_lib(source);
    project.writing(&["accept", "--no-explore"]).exits(0);
    let project = project.committed();
    project.edit("src/lib.rs", "1000", "120");

    project.text(["--since", "HEAD", "--deny-new-survivors"]).exits(2).says("in tax");
}

#[test]
fn the_gate_on_a_change_sees_a_shorter_table_and_a_weaker_equality() {
    let source = "pub const CASES: &[(u8, bool)] = &[(3, true), (4, false)];
pub fn is_small(n: u8) -> bool { n < 4 }
#[derive(Debug, PartialEq)]
pub struct Size(pub u8, pub u8);
pub fn size(n: u8) -> Size { Size(n, n + 3) }
#[test] fn cases() { CASES.iter().for_each(|&(n, small)| assert_eq!(is_small(n), small)); }
#[test] fn sizes() { assert_eq!(size(1), Size(1, 4)); assert_ne!(Size(1, 4), Size(2, 4)); }\n";
    let project = Project::with_lib(source);
    project.writing(&["accept", "--no-explore"]).exits(0);
    let project = project.committed();
    let weaker =
        "impl PartialEq for Size { fn eq(&self, other: &Self) -> bool { self.0 == other.0 } }\n#[derive(Debug)]";
    for (old, new, function) in
        [(", (4, false)", "", "in is_small"), ("#[derive(Debug, PartialEq)]", weaker, "in size")]
    {
        project.write("src/lib.rs", source.replace(old, new));
        project.text(["--since", "HEAD", "--deny-new-survivors"]).exits(2).says(function);
    }
}

#[test]
fn a_mutant_whose_only_test_is_left_out_is_not_judged() {
    let source = r#"pub fn next(n: u8) -> u8 { n + 1 }
        #[test] fn plain() {
            assert!(std::env::var_os("INVMINE_SLOT").is_none());
            assert_eq!(next(1), 2);
        }"#;

    let run = Project::with_lib(source).invmine(["--min-kill-rate", "0"]).exits(1);

    assert!(text(&run.mutant("+", "-")["unjudged"]).contains("plain"), "{}", run.stdout);
}

#[test]
fn a_test_that_builds_with_a_macro_kills_its_mutants() {
    let source = r#"#[proc_macro] pub fn short(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
        if input.to_string().len() < 4 { "" } else { "compile_error!(\"too long\");" }.parse().unwrap()
    }"#;
    let expected = "error: too long\n --> tests/ui/long.rs:1:1\n  |\n1 | subject::short!(long);\n  | ^^^^^^^^^^^^^^^^^^^^^\n  |
  = note: this error originates in the macro `subject::short` (in Nightly builds, run with -Z macro-backtrace for more info)\n";
    let project = Project::with_lib(source)
        .file("Cargo.toml", manifest("2021", "[lib]\nproc-macro = true\n[dev-dependencies]\ntrybuild = '1'"))
        .file("tests/ui.rs", r#"#[test] fn ui() { trybuild::TestCases::new().compile_fail("tests/ui/*.rs"); }"#)
        .file("tests/ui/long.rs", "subject::short!(long);\nfn main() {}\n")
        .file("tests/ui/long.stderr", expected);

    let run = project.invmine(["--operators", "ROR"]).exits(0);

    assert_eq!(["<=", "==", ">=", ">"].map(|to| run.outcome("<", to)), ["killed", "killed", "killed", "survived"]);
    assert_eq!(run.json()["summary"]["flaky_tests"], serde_json::json!([]));
}

#[test]
fn a_verdict_is_not_reused_where_a_test_may_read_any_variable() {
    let source = r#"pub fn next(n: u8) -> u8 { n + 1 }
        #[test] fn exact() { let found = next(1); if std::env::vars().any(|it| it.0 == "STRICT") { assert_eq!(found, 2) } }"#;
    let project = Project::with_lib(source);
    let strict = project.command(BINARY).arg("--format=json").env("STRICT", "1").output().unwrap();
    assert_eq!(Run::of(strict).outcome("+", "-"), "killed");

    assert_eq!(project.invmine([]).outcome("+", "-"), "survived");
}

#[test]
#[ignore = "needs cargo-nextest"]
fn a_test_under_nextest_gets_its_variables() {
    let source = r#"pub fn next(n: u8) -> u8 { n + 1 }
        #[test] fn exact() { assert!(std::env::var_os("NEXTEST_RUN_ID").is_some()); assert_eq!(next(1), 2); }"#;
    assert_eq!(Project::with_lib(source).invmine(["--test-tool", "nextest"]).exits(0).outcome("+", "-"), "killed");
}

#[test]
fn lints_that_a_project_forbids_hide_no_code() {
    let project =
        Project::with_lib("pub fn next(n: u8) -> u8 { n + 1 } #[test] fn exact() { assert_eq!(next(1), 2); }")
            .file("Cargo.toml", manifest("2021", "[lints.rust]\ndeprecated = 'forbid'"));
    assert_eq!(project.invmine([]).exits(0).outcome("+", "-"), "killed");
}

#[test]
fn the_short_flags_of_cargo_mutants_work() {
    let project = Project::empty()
        .file("inner/Cargo.toml", manifest("2021", ""))
        .file("inner/src/lib.rs", "pub fn one() -> u8 { 1 }\npub fn two() -> u8 { 2 }")
        .file("inner/.cargo/mutants.toml", "exclude_re = ['one']")
        .file("other.toml", "exclude_re = ['two']");
    let names = |flags: &[&str]| {
        let listed = project.run(&[&["list", "-d", "inner", "-t", "9", "--colors", "never"], flags].concat()).exits(0);
        ["one", "two"].map(|name| listed.stdout.contains(name))
    };

    assert_eq!(names(&[]), [false, true]);
    assert_eq!(names(&["--config", "other.toml"]), [true, false]);
    assert_eq!(names(&["--no-config"]), [true, true]);
}

#[test]
#[cfg(unix)]
fn a_link_that_no_package_reads_puts_nothing_in_question() {
    let project = Project::with_lib("pub fn one() -> u8 { 1 }\n\n\npub fn two() -> u8 { 2 }\n");
    std::os::unix::fs::symlink("Cargo.toml", project.root.join("link")).unwrap();
    let project = project.committed();
    std::fs::remove_file(project.root.join("link")).unwrap();
    project.edit("src/lib.rs", "{ 2 }", "{ 3 }");

    assert!(!project.text(["list", "--since", "HEAD"]).exits(0).prints("two").stdout.contains("one"));
}
