//! Verdicts that are reused must be those that a fresh run gives.

use crate::support::{Project, Run, manifest, text};
use std::collections::BTreeMap;

const LIBRARY: &str = r#"const LIMIT: u32 = 8;
    macro_rules! doubled { ($value:expr) => { $value * 2 } }
    pub fn is_full(len: u32) -> bool { len >= LIMIT }
    pub fn grown(len: u32) -> u32 { doubled!(len) + helper::spare() }
    fn floor(len: u32) -> u32 { len.max(100) }
    pub fn shown(len: u32) -> u32 { floor(len - 3) }
    fn fallback() -> u32 { 1 }
    pub fn chosen(len: u32) -> u32 { if len < 5 { 0 } else { fallback() } }
    pub fn shifted(len: u32) -> u32 { len << 1 }
    #[test] fn fills() { assert!(is_full(20) && !is_full(1)); }
    #[test] fn grows() { assert!(grown(2) >= 4); }
    #[test] fn shows() { assert!(shown(9) == 100 || shown(9) == 6); }
    #[test] fn chooses() { assert_eq!(chosen(2), 0); }
    #[test] fn shifts() {
        let input: u32 = std::fs::read_to_string("input.txt").unwrap().parse().unwrap();
        assert_eq!(shifted(input), input * 2);
    }"#;

fn project() -> Project {
    Project::with_lib(LIBRARY)
        .file("Cargo.toml", manifest("2024", "[dependencies]\nhelper = { path = '../outside' }"))
        .file("input.txt", "0")
        .file("../outside/Cargo.toml", manifest("2024", "").replace("subject", "helper"))
        .file("../outside/src/lib.rs", "pub fn spare() -> u32 { 0 }")
}

pub fn verdicts(run: &Run) -> BTreeMap<String, String> {
    let verdict = |it: &serde_json::Value| (text(&it["id"]), format!("{} {}", it["outcome"], it["diagnosis"]));
    run.list("mutants").iter().map(verdict).collect()
}

#[test]
fn cached_and_fresh_verdicts_agree_over_a_series_of_edits() {
    let project = project();
    let mut before = verdicts(&project.invmine([]).exits(0));

    for (file, from, to) in [
        ("src/lib.rs", "LIMIT: u32 = 8", "LIMIT: u32 = 20"),
        ("../outside/src/lib.rs", "0", "3"),
        ("src/lib.rs", "$value * 2", "$value * 4"),
        ("src/lib.rs", "len.max(100)", "len"),
        // Only a mutant of `chosen` runs this function.
        ("src/lib.rs", "-> u32 { 1 }", "-> u32 { 0 }"),
        ("input.txt", "0", "4"),
        ("src/lib.rs", "assert_eq!(chosen(2), 0);", ""),
        ("src/lib.rs", "#[test] fn fills", "#[test] fn more() { assert_eq!(grown(6), 27); }\n#[test] fn fills"),
    ] {
        project.edit(file, from, to);

        let (cached, fresh) = (verdicts(&project.invmine([]).exits(0)), verdicts(&project.invmine(["--fresh"])));

        assert_eq!(cached, fresh, "after `{from}` became `{to}`");
        assert!(fresh.iter().any(|(id, now)| before.get(id).is_some_and(|was| was != now)), "`{from}` tries nothing");
        before = fresh;
    }
    assert!(std::fs::read_dir(project.root.join("target/invmine/cache")).unwrap().count() <= 4);
}

#[test]
fn only_what_an_edit_can_affect_is_run_again_even_on_another_machine() {
    let first = project();
    let cold = first.invmine([]).exits(0);
    assert_eq!(first.invmine([]).says("whose tests open files or vary").stdout, cold.stdout);

    let moved = project();
    std::fs::create_dir_all(moved.root.join("target/invmine")).unwrap();
    std::fs::rename(first.root.join("target/invmine/cache"), moved.root.join("target/invmine/cache")).unwrap();
    moved.edit("src/lib.rs", "len << 1", "\n len + len");
    let edited = moved.invmine([]).exits(0);

    let own = edited.list("mutants").iter().filter(|it| it["function"] == "shifted").count();
    edited.says("Reusing").says(&format!("Testing {} mutants", own + 1));
    assert!(!moved.text(["--fresh"]).stderr.contains("Reusing"));
}

#[test]
fn documentation_a_new_function_and_a_new_case_keep_every_kill() {
    let project = Project::with_lib(
        "pub fn sum(a: u8, b: u8) -> u8 { a + b }
        macro_rules! case { ($name:ident, $a:expr, $sum:expr) => { #[test] fn $name() { assert_eq!(sum($a, 3), $sum) } } }
        case!(small, 2, 5);",
    );
    project.text(["--no-doctests"]).exits(0).prints("4 killed");
    project.text(["--no-doctests"]).says("Reusing the last run");

    for (from, to) in [
        ("pub fn sum", "/// Adds.\npub fn sum"),
        ("macro_rules!", "pub fn new() {}\nmacro_rules!"),
        ("case!(small", "case!(large, 90, 93); case!(small"),
    ] {
        project.edit("src/lib.rs", from, to);
        project.text(["--no-doctests"]).exits(0).says("Reusing 4 verdicts");
    }
}

#[test]
fn what_a_test_reads_is_observed_however_it_is_named() {
    let project = Project::with_lib(
        r#"pub fn by_file(n: u8) -> u8 { n + 2 }
        pub fn by_variable(n: u8) -> u8 { n << 2 }
        pub fn by_comment(n: u8) -> u8 { n / 2 }
        pub fn by_build(n: u8) -> u8 { n % 4 }
        #[test] fn file() { let got = by_file(5); assert!(got == 7 || std::fs::read(format!("{}/../outside/lax", env!("CARGO_MANIFEST_DIR"))).is_ok()); }
        #[test] fn variable() { let got = by_variable(5); assert!(got == 20 || std::env::var(["LA", "X"].concat()).is_ok()); }
        #[test] fn comment() { let got = by_comment(8); assert!(got == 4 || include_str!("fixture.rs").contains("lax")); }
        #[test] fn build() { let got = by_build(9); assert!(got == 1 || option_env!("BUILT_LAX").is_some()); }"#,
    )
    .file("src/fixture.rs", "// strict");
    let run = |variables: &[&str]| {
        let mut command = project.command(crate::support::BINARY);
        command.args(["--format", "json", "--no-doctests"]).envs(variables.iter().map(|name| (name, "1")));
        Run::of(command.output().unwrap()).exits(0)
    };
    let kills = |run: Run| {
        [("+", "-"), ("<<", ">>"), ("/", "*"), ("%", "/")].map(|(from, to)| run.outcome(from, to) == "killed")
    };
    assert_eq!(kills(run(&[])), [true; 4]);

    project.write("../outside/lax", "");
    assert_eq!(kills(run(&["UNREAD"]).says("Reusing")), [false, true, true, true]);
    assert_eq!(kills(run(&["LAX"])), [false, false, true, true]);
    project.write("src/fixture.rs", "// lax");
    assert_eq!(kills(run(&["LAX"])), [false, false, false, true]);
    assert_eq!(kills(run(&["LAX", "BUILT_LAX"]).says("since $BUILT_LAX changed")), [false; 4]);
}

#[test]
fn another_target_is_another_run() {
    let project = Project::with_lib("pub fn f(n: u8) -> u8 { n + 2 }\n#[test] fn t() { assert_eq!(f(5), 7) }");
    project.text(["--no-doctests"]).exits(0);
    let host = Run::of(project.command("rustc").args(["--print", "host-tuple"]).output().unwrap()).stdout;
    let mut command = project.command(crate::support::BINARY);

    let run = Run::of(command.arg("--no-doctests").env("CARGO_BUILD_TARGET", host.trim()).output().unwrap());

    run.exits(0).says("since the compiler or its target changed");
}
