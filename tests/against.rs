//! `check --against`: what a change does that no test shows.

use crate::support::{Project, Run, text};

const SOURCE: &str = "const RATE: u32 = 10;

pub fn fee(cents: u32) -> u32 {
    if cents > 50_000 {
        return 5_000;
    }
    cents / RATE
}

pub fn label(count: u8) -> String {
    if count == 1 { \"one\".into() } else { count.to_string() }
}

pub fn size(file: &std::fs::File) -> u64 {
    file.metadata().map_or(0, |it| it.len())
}

#[test]
fn charges() {
    assert!(fee(100) < 100);
}
";

fn check(project: &Project) -> Run {
    project.invmine(["check", "--against", "HEAD"])
}

#[test]
fn a_refactoring_passes_and_a_bug_in_it_is_traced_to_its_line() {
    let project = Project::with_lib(SOURCE).committed();
    project.text(["check", "--against", "HEAD"]).exits(0).prints("Nothing that can be called differs");
    project.text(["check", "--against", "absent"]).exits(1).says("cannot compare with `absent`");
    project.edit("src/lib.rs", "cents / RATE", "let fee = cents.div_euclid(RATE);\n    fee");
    project.edit("src/lib.rs", "map_or(0, |it| it.len())", "map(|it| it.len()).unwrap_or(0)");
    project.text(["check", "--against", "HEAD"]).exits(0).prints("not reached: src/lib.rs:15, in `size`");

    project.edit("src/lib.rs", "cents > 50_000", "cents > 50_000 || cents == 31_337");
    let found = &check(&project).exits(2).json()["check"]["differences"];

    let [difference] = &found.as_array().unwrap()[..] else { panic!("{found}") };
    let shown = ["function", "call", "before", "after"].map(|key| text(&difference[key]));
    assert_eq!(shown, ["fee", "fee(31337)", "3133", "5000"]);
    assert_eq!(difference["places"], serde_json::json!([{ "file": "src/lib.rs", "lines": [4, 4] }]));
    assert!(project.read("target/invmine/report.html").contains("fee(31337)"));
    project.write("tests/regression.rs", text(&difference["test"]));
    let test = || Run::of(project.command("cargo").args(["test", "--test=regression"]).output().unwrap());
    test().exits(101).prints("left: 5000");
    project.git(&["checkout", "src/lib.rs"]);
    test().exits(0);
}

#[test]
fn a_new_test_excuses_only_the_change_that_it_pins() {
    let project = Project::with_lib(SOURCE).committed();
    project.edit("src/lib.rs", "RATE: u32 = 10", "RATE: u32 = 20");
    project.edit("src/lib.rs", "\"one\"", "\"a\"");
    project.write("tests/new.rs", "#[test] fn halves() { assert_eq!(subject::fee(100), 5); subject::label(1); }");
    let mut command = project.command(crate::support::BINARY);

    let run = Run::of(command.args(["check", "--against=HEAD"]).env("GITHUB_ACTIONS", "true").output().unwrap());

    let run = run.exits(2).prints("intended, as `halves` shows: fee(").prints("1 difference from `HEAD`");
    run.prints("::error file=src/lib.rs,line=11,title=`label` gives another result");
}

#[test]
fn a_constructor_that_seeds_itself_by_chance_does_not_hide_the_methods() {
    let project = Project::with_lib(
        "use std::hash::{BuildHasher, RandomState};
        pub struct Dice(u64);
        impl Dice {
            pub fn random() -> Self { Self(RandomState::new().hash_one(0)) }
            pub fn seeded(seed: u64) -> Self { Self(seed) }
            pub fn roll(&self, sides: u16) -> u64 { self.0 ^ if sides == 4_321 { 1 } else { 0 } }
        }",
    )
    .committed();
    project.edit("src/lib.rs", "{ 1 }", "{ 2 }");

    let found = &check(&project).exits(2).json()["check"]["differences"][0];

    assert!(text(&found["call"]).contains("Dice::seeded(") && text(&found["call"]).contains("roll(4321)"), "{found}");
}
