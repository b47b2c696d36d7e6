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

pub fn size(child: &mut std::process::Child) -> u32 {
    child.wait().map_or(0, |it| it.success().into())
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
    project.text(["check", "--against", "HEAD"]).exits(0).prints("no function that is built here was edited");
    project.text(["check", "--against", "absent"]).exits(1).says("cannot compare with `absent`");
    project.edit("src/lib.rs", "cents / RATE", "let fee = cents.div_euclid(RATE);\n    fee");
    project.edit("src/lib.rs", "map_or(0, |it| it.success().into())", "map(|it| it.success().into()).unwrap_or(0)");
    project
        .text(["check", "--against", "HEAD"])
        .exits(1)
        .prints("`fee` is the same in 1 call in tests, and ")
        .says("`size`: no test");
    project
        .text(["check", "--against", "HEAD", "--allow-unjudged"])
        .exits(0)
        .prints("Not reached  src/lib.rs:15, in `size`");

    project.edit("src/lib.rs", "cents > 50_000", "cents > 50_000 || cents == 31_337");
    let found = &check(&project).exits(2).json()["check"]["differences"];

    let [difference] = &found.as_array().unwrap()[..] else { panic!("{found}") };
    let shown = ["function", "call", "before", "after"].map(|key| text(&difference[key]));
    assert_eq!(shown, ["fee", "fee(31337)", "3133", "5000"]);
    assert_eq!(difference["places"], serde_json::json!([{ "file": "src/lib.rs", "lines": [4, 4] }]));
    assert!(project.read("target/invmine/report.html").contains("fee(31337)"));
    assert!(text(&difference["test"]).contains("fee(31337), 3133"));
    project.write("target/patch", text(&difference["patch"]));
    project.git(&["apply", "target/patch"]);
    let test = || Run::of(project.command("cargo").args(["test", "--test=*"]).output().unwrap());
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

    let run = Run::of(
        command.args(["check", "--against=HEAD", "--budget=0"]).env("GITHUB_ACTIONS", "true").output().unwrap(),
    );

    let run = run.exits(2).prints("`fee` differs, as test `halves` shows").prints("1 from `HEAD`");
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

#[test]
#[cfg(target_os = "linux")]
fn maps_output_hidden_enums_and_a_panic_that_is_gone_all_count() {
    let source = r#"pub fn counts(n: u8) -> std::collections::HashMap<u8, u8> { [(n, 1), (0, 0)].into() }
pub fn show(cents: u8) { println!("{}", cents / 100); }
#[derive(Debug)] #[non_exhaustive] pub enum Size { #[non_exhaustive] Small, #[non_exhaustive] Large }
pub fn size(n: u8) -> Size { if n > 9 { Size::Large } else { Size::Small } }
pub fn withdraw(balance: u8, amount: u8) -> u8 { assert!(amount <= balance, "overdrawn"); balance.wrapping_sub(amount) }
pub fn fits(text: &str) -> bool { text.len() <= 6_553_600 }"#;
    let project = Project::with_lib(source).committed();
    let edits = [
        ("(n, 1)", "(n, 2)"),
        ("/ 100", "/ 10"),
        ("n > 9", "n > 8"),
        ("assert!(amount <= balance, \"overdrawn\");", ""),
        ("6_553_600", "655_360"),
    ];
    edits.iter().for_each(|(old, new)| project.edit("src/lib.rs", old, new));

    let found = &check(&project).exits(2).json()["check"];

    let about = |name: &str| {
        found["differences"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["function"] == name)
            .unwrap_or_else(|| panic!("{name}: {found}"))
    };
    assert!(text(&about("counts")["test"]).contains("#[test]"));
    assert!(text(&about("show")["after"]).starts_with("prints"));
    assert_eq!(about("size")["call"], "size(9)");
    assert!(text(&about("withdraw")["test"]).contains("#[should_panic]"));
    assert!(text(&found["uncompared"][0]["reason"]).contains("limit"), "{found}");
}
