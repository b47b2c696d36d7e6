//! Which missed mutants make a finding, and in what order.

use crate::support::{Project, Run, text};
use serde_json::Value;

/// Each finding's title, with the functions of its mutants.
fn findings(run: &Run) -> Vec<(String, Vec<String>)> {
    let mutants = run.list("mutants");
    let function = |id: &Value| text(&mutants.iter().find(|it| it["id"] == *id).unwrap()["function"]);
    let summary = |finding: &Value| {
        let mut functions = Vec::from_iter(finding["mutants"].as_array().unwrap().iter().map(function));
        functions.sort();
        functions.dedup();
        (text(&finding["title"]), functions)
    };
    run.list("findings").iter().map(summary).collect()
}

#[test]
fn a_harmless_mutant_keeps_its_outcome_and_fails_no_gate() {
    let project = Project::with_lib(
        "pub fn rest(n: u8) -> u8 { 9 - n }
         #[test] fn subtracts() { assert_eq!(rest(2), 7); }",
    )
    .file(".cargo/invmine.toml", "operators = ['AOR']");
    project.writing(&["accept", "--no-explore"]).exits(0);
    let filled = "pub fn filled(n: usize) -> Vec<u8> { let mut all = Vec::with_capacity(n * 2); all.resize(n, 1); all }
                  #[test] fn fills() { assert_eq!(filled(3), [1; 3]); }";
    project.write("src/lib.rs", project.read("src/lib.rs") + filled);

    let run = project.invmine(["--deny-new-survivors"]).exits(0);

    let mutant = run.mutant("*", "+");
    assert_eq!([&mutant["outcome"], &mutant["harmless"]], ["survived", "it only sets a capacity"]);
    assert!(findings(&run).is_empty() && run.json()["summary"]["kill_rate"].as_f64() < Some(100.0));
    assert!(!project.text([]).exits(0).prints("Harmless  6 of those").stdout.contains("capacity"));
    project.text(["show", "--all"]).prints("harmless: it only sets a capacity");

    // The same sum, once a caller can see it.
    project.edit(
        "src/lib.rs",
        "let mut all = Vec::with_capacity(n * 2);",
        "let room = n * 2; let mut all = Vec::with_capacity(room); all.resize(room, 1);",
    );
    assert!(project.invmine(["--deny-new-survivors"]).exits(2).mutant("*", "+")["harmless"].is_null());
}

#[test]
fn one_cause_is_one_finding_and_what_a_caller_sees_comes_first() {
    let project = Project::with_lib(
        r#"pub struct Printer { pub show_color: bool, calls: u32 }
        impl Printer {
            pub fn byte(&mut self, byte: u8) -> String {
                self.calls += 1;
                if self.show_color { format!("{}{byte}", shade(byte)) } else { byte.to_string() }
            }
            pub fn border(&self, width: usize) -> usize {
                let mut total = width;
                if self.show_color { total += width * 5; }
                total
            }
        }
        fn shade(byte: u8) -> u8 { byte / 8 + 30 }
        pub fn area(width: u32, height: u32) -> u32 { width * height }
        #[test] fn plain() {
            let mut printer = Printer { show_color: false, calls: 0 };
            assert_eq!((printer.byte(7).as_str(), printer.border(2)), ("7", 2));
            area(4, 3);
        }"#,
    );

    let found = findings(&project.invmine([]).exits(0));

    let titles = Vec::from_iter(found.iter().map(|(title, _)| title.as_str()));
    assert_eq!(titles[..2], ["No test turns `show_color` on", "No test checks `result` after this call of `area`"]);
    assert!(["Printer::border", "shade"].iter().all(|name| found[0].1.contains(&name.to_string())), "{found:?}");
    assert_eq!(found.last().unwrap().1, ["Printer::byte"], "a private counter comes last: {found:?}");
}

#[test]
fn short_circuits_twin_branches_and_small_uncalled_functions_get_titles_that_say_what_to_test() {
    let project = Project::with_lib(
        "pub enum Step { Move { far: bool }, Line(bool) }
         pub fn length(step: Step, n: u8) -> u8 {
             match step {
                 Step::Move { far } => if !far { n + 2 } else { 4 },
                 Step::Line(far) => if !far { n + 6 } else { 7 },
             }
         }
         pub fn is_open(hour: u8, late: u8) -> bool { hour < 9 || late > 3 }
         pub fn kilo(n: u32) -> u32 { n * 1000 }
         pub fn kibi(n: u32) -> u32 { n * 1024 }
         pub fn dozen(n: u32) -> u32 { n * 12 }
         #[test] fn runs() {
             assert_eq!([length(Step::Move { far: true }, 5), length(Step::Line(true), 5), length(Step::Line(false), 5)], [4, 7, 11]);
             assert!(is_open(1, 0));
         }",
    );

    let titles = Vec::from_iter(findings(&project.invmine([]).exits(0)).into_iter().map(|(title, _)| title));

    for title in [
        "No test runs `length` where `step` is a `Step::Move` and `far` is false",
        "No test calls `kilo`, `kibi` or `dozen`",
        "No test runs `is_open` where `hour < 9` is false",
    ] {
        assert!(titles.iter().any(|it| it == title), "{titles:#?}");
    }
}

#[test]
fn a_branch_for_another_build_comes_last_and_asks_for_no_input() {
    let project = Project::with_lib(
        "pub fn room(n: usize) -> usize { if size_of::<usize>() < 2 { return n * 3 + 1 - n / 2; } n }
         pub fn pad(n: usize) -> usize { if cfg!(feature = \"wide\") || usize::BITS == 8 { return n * 2 + 1; } n }
         pub fn fee(n: usize) -> usize { if !cfg!(feature = \"wide\") && n > 9 { return n + 1; } n }
         #[test] fn runs() { assert_eq!([room(1), pad(1), fee(1)], [1, 1, 1]); }",
    );

    let run = project.invmine(["--operators", "AOR"]);

    assert_eq!(Vec::from_iter(findings(&run).into_iter().flat_map(|it| it.1)), ["fee", "room", "pad"]);
    for mutant in run.list("mutants") {
        let is_fixed = mutant["function"] != "fee";
        assert_eq!(mutant["cause"]["needs_other_build"] == true, is_fixed);
        assert_eq!(text(&mutant["cause"]["help"]).contains("test such a build too"), is_fixed);
    }
}

#[test]
fn advice_names_no_call_of_another_thread() {
    let project = Project::with_lib(
        "fn fee(n: u8) -> u8 { if n > 9 { n - 9 } else { 0 } }
         pub fn tick() {}
         pub fn bill(n: u8) -> u8 { let fee = fee(n); std::thread::spawn(tick).join().unwrap(); fee }
         #[test] fn bills() { assert_eq!(bill(1), 0); }",
    );

    project.text(["--operators=AOR"]).exits(0).prints("test a call like `bill(1)` in which `n > 9` is true");
}

#[test]
fn a_program_that_no_test_runs_needs_a_run_and_no_call_of_main() {
    let main = "fn main() { println!(\"{}\", std::env::args().count() + 1); } #[test] fn builds() {}";
    let project = Project::empty().file("Cargo.toml", crate::support::manifest("2024", "")).file("src/main.rs", main);

    let run = project.invmine([]).exits(0);

    assert_eq!(run.mutant("+", "-")["help"], "add a test in which the program is run");
}
