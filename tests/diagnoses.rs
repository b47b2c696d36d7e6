//! What the user is told of each mutant that the tests miss.

use crate::support::{Project, text};

#[test]
fn an_untested_boundary_names_the_missing_input() {
    let project = Project::with_lib(
        "pub fn is_full(len: u32) -> bool { len >= 8 }
         #[test] fn far_from_the_limit() { assert!(is_full(20) && !is_full(1)); }",
    );

    let mutant = project.invmine([]).mutant(">=", ">");

    assert_eq!((&mutant["line"], &mutant["column"]), (&1.into(), &40.into()));
    assert_eq!(mutant["diagnosis"], "same-result");
    assert_eq!(mutant["evidence"]["untried_input"], "`len == 8`");
    project
        .text([])
        .prints("--> src/lib.rs:1:40")
        .prints("^^ replaced with `>`")
        .prints("`len` is always from 1 to 20");
}

#[test]
fn an_unasserted_value_is_shown_before_and_after() {
    let project = Project::with_lib(
        "pub struct Size { pub width: u32, pub area: u32 }
         pub fn size(width: u32, height: u32) -> Size { Size { width, area: width * height } }
         #[test] fn keeps_the_width() { assert_eq!(size(3, 4).width, 3); }",
    );

    let mutant = project.invmine([]).mutant("*", "+");

    assert_eq!((&mutant["diagnosis"], &mutant["test"]), (&"changed-value".into(), &"keeps_the_width".into()));
    let evidence = ["call", "value", "before", "after"].map(|key| &mutant["evidence"][key]);
    assert_eq!(evidence, ["size(3, 4)", "result.area", "12", "7"]);
}

#[test]
fn a_broken_invariant_is_a_statistical_kill() {
    let project = Project::with_lib(
        "#[derive(Default)] pub struct Log { last: u32, count: u32 }
         impl Log { pub fn add(&mut self, x: u32) { self.last = x; self.count += 1; } }
         #[test] fn keeps_the_last() {
             let mut log = Log::default();
             for x in 0..40 { log.add(x * 7 % 11 + 1); assert_eq!(log.last, x * 7 % 11 + 1); }
         }",
    );

    let run = project.invmine([]);

    let mutant = run.mutant("+=", "*=");
    assert_eq!((&mutant["outcome"], &mutant["diagnosis"]), (&"statistical".into(), &"broke-invariant".into()));
    assert_eq!(mutant["evidence"]["invariant"], "self.count == old(self.count) + 1");
    assert_eq!(mutant["evidence"]["support"], 40);
    let summary = &run.json()["summary"];
    assert_eq!(summary["detection_rate"], 100.0);
    assert!(summary["kill_rate"].as_f64() < Some(100.0));
}

#[test]
fn a_value_that_leads_nowhere_is_masked() {
    let project = Project::with_lib(
        "pub fn filled(n: usize) -> Vec<u8> { let mut all = Vec::with_capacity(n * 2); all.resize(n, 1); all }
         #[test] fn fills() { assert_eq!(filled(3), [1; 3]); }",
    );

    assert_eq!(project.invmine([]).mutant("*", "+")["diagnosis"], "masked");
}

#[test]
fn unreached_code_is_one_finding_with_the_branch_that_leads_to_it() {
    let project = Project::with_lib(
        "pub fn price(n: u32) -> u32 { if n > 99 { bulk(n) } else { n } }
         fn bulk(n: u32) -> u32 { n * 9 / 10 + 1 }
         #[test] fn few() { assert_eq!(price(2), 2); }",
    );

    let run = project.text([]).prints("no test runs `price` where `n > 99` is true");

    assert_eq!(run.stdout.matches("--> src/lib.rs:2:").count(), 1);
    run.prints("the tests miss 10 mutants for this reason, in `bulk`, `price`");
}

#[test]
fn methods_of_one_name_are_told_apart_by_their_trait() {
    let project = Project::with_lib(
        r#"use std::fmt::{self, Display, Formatter, LowerHex};
        pub struct Id(u8);
        impl Display for Id { fn fmt(&self, f: &mut Formatter) -> fmt::Result { write!(f, "{}", self.0) } }
        impl LowerHex for Id { fn fmt(&self, f: &mut Formatter) -> fmt::Result { write!(f, "Id") } }
        #[test] fn shows() { assert_eq!(Id(1).to_string(), "1"); }"#,
    );

    project.text([]).prints("no test calls `<Id as LowerHex>::fmt`").prints("it runs `<Id as Display>::fmt`");
}

#[test]
fn a_long_report_is_cut_and_says_how_to_see_the_rest() {
    let functions: String = (0..40).map(|n| format!("fn f{n}(a: u8) -> u8 {{ a + {n} }}\n")).collect();
    let project = Project::with_lib(&functions);

    let run = project.text([]).prints("of 40 findings. `cargo invmine show --all` prints the rest.");

    assert!(run.stdout.lines().count() < 150);
    assert_eq!(project.text(["show", "--all"]).stdout.matches("no test calls `").count(), 40);
}

#[test]
fn traced_text_stays_text() {
    let project = Project::with_lib(
        "pub fn len(text: &str) -> usize { text.len() + 1 } // <script>alert(1)</script> \u{1b}[2J
         #[test] fn runs() { len(\"<img src=x>\\u{1b}[31m\"); }",
    );

    let run = project.text([]).prints("<img src=x>");

    assert!(!run.stdout.contains('\u{1b}'));
    let page = project.read("target/invmine/report.html");
    assert!(page.contains("img src=x") && !page.contains("<img") && !page.contains("<script>alert"));
    assert!(text(&project.invmine([]).mutant("+", "-")["evidence"]["call"]).contains("<img src=x>"));
}

#[test]
fn a_boundary_that_a_very_long_test_never_meets_is_an_input_never_tried() {
    let project = Project::with_lib(
        "pub fn is_late(second: u64) -> bool { second >= 1_000_000 }
         #[test] fn all_day() { assert!((0..86_400).all(|second| !is_late(second))); }",
    );

    let mutant = project.invmine(["--operators", "ROR"]).mutant(">=", ">");

    assert_eq!(mutant["diagnosis"], "same-result");
    assert_eq!(mutant["evidence"]["untried_input"], "`second == 1_000_000`");
}

#[test]
fn code_that_a_varying_test_ran_only_once_is_not_said_to_give_the_same_result() {
    let project = Project::with_lib(
        r#"pub fn step(n: u32, rare: bool) -> u32 { if rare { n - 1 } else { n } }
         #[test] fn first_run_only() {
             let mark = std::path::Path::new(&std::env::var("OUTSIDE").unwrap()).join("mark");
             step(4, std::fs::File::create_new(mark).is_ok());
         }"#,
    )
    .allowing_outside();

    let mutant = project.invmine(["--operators", "AOR"]).mutant("-", "+");

    assert_eq!(mutant["notes"][0], "test `first_run_only` varies, and only some of its runs could notice this");
}

#[test]
fn an_arm_that_binds_any_value_is_told_by_the_arms_before_it() {
    let project = Project::with_lib(
        "pub fn fee(items: u32) -> u32 { match items { 0 => 0, other => other + 3 } }
         #[test] fn none() { assert_eq!(fee(0), 0); }",
    );

    project.text([]).prints("no test runs `fee` where `items` matches no earlier arm");
}

#[test]
fn a_neighbour_of_the_same_name_is_called_another() {
    let project = Project::with_lib(
        "pub trait Next { fn next(self) -> Self; }
         macro_rules! by_one { ($t:ty) => { impl Next for $t { fn next(self) -> Self { self + 1 } } } }
         macro_rules! by_two { ($t:ty) => { impl Next for $t { fn next(self) -> Self { self + 2 } } } }
         by_one!(u8);
         by_two!(u16);
         #[test] fn small() { assert_eq!(1u8.next(), 2); }",
    );

    project.text([]).prints("it runs another `$t::next`");
}
