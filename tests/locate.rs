//! `locate`, with and without training.

use crate::support::{Project, Run, text};

const SHOP: &str = "pub fn discount(total: u32) -> u32 {
    if total >= 100 { total / 10 } else { 0 }
}
pub fn postage(weight: u32) -> u32 {
    5 + weight * 2
}
pub fn price(total: u32, weight: u32) -> u32 {
    total - discount(total) + postage(weight)
}
pub fn initial(name: &str) -> char {
    name.chars().nth(0).unwrap()
}
#[test] fn small() { assert_eq!(price(50, 0), 55); }
#[test] fn large() { assert_eq!(price(200, 3), 191); }
#[test] fn at_the_limit() { assert_eq!(price(100, 1), 97); }
#[test] fn names() { assert_eq!(initial(\"a\"), 'a'); }
";

fn best(run: &Run, cause: usize) -> serde_json::Value {
    run.list("suspects").into_iter().find(|suspect| suspect["cause"] == cause).unwrap()
}

#[test]
fn two_faults_get_two_lists_and_each_its_fix() {
    let project = Project::with_lib(SHOP);
    project.text(["locate"]).exits(0).prints("No test fails");
    project.edit("src/lib.rs", ">= 100", "> 100");
    project.edit("src/lib.rs", "nth(0)", "nth(1)");

    let run = project.invmine(["locate"]).exits(0);

    let (first, second) = (best(&run, 1), best(&run, 2));
    assert_eq!(
        [&first["function"], &first["failing_tests"][0], &first["fix"]["to"]],
        ["discount", "at_the_limit", ">="]
    );
    assert_eq!([&second["function"], &second["fix"]["to"]], ["initial", "0"]);
    assert!(
        text(&second["notes"][0]).contains("on the stack when `names` fails: called `Option::unwrap()`"),
        "{second}"
    );
}

#[test]
fn a_model_answers_from_a_log_after_edits_and_exports_as_arff() {
    let project = Project::with_lib(SHOP);
    project.text(["export", "--format", "arff"]).exits(1).says("cargo invmine --train");
    project.text(["--train"]).exits(0).says("Trained target/invmine/model.json");
    project.write("src/lib.rs", format!("pub fn added() {{}}\n\n{}", SHOP.replace("weight * 2", "weight * 3")));
    let log = Run::of(project.command("cargo").args(["test", "--", "--color=always"]).output().unwrap()).stdout;
    let path = project.outside().join("ci.log");
    std::fs::write(&path, log.lines().map(|line| format!("2026-01-02T03:04:05.678Z {line}\r\n")).collect::<String>())
        .unwrap();

    let run = project.invmine(["locate", "--from", path.to_str().unwrap()]).exits(0);

    assert_eq!((&best(&run, 1)["function"], &best(&run, 1)["lines"]), (&"postage".into(), &serde_json::json!([6, 8])));
    assert!(!run.stderr.contains("Building"));
    project
        .text(["export", "--format", "arff"])
        .exits(0)
        .prints("@attribute block {")
        .prints(",'large','attempt to subtract with overflow',");
    project.text(["locate", "--from", "Cargo.toml"]).exits(1).says("Cargo.toml shows no failed test");
}

#[test]
fn training_on_a_faulty_program_leaves_its_own_failure_out() {
    let project = Project::with_lib(&SHOP.replace("nth(0).unwrap()", "nth(1 + 1).unwrap()"));

    project.text(["--train"]).exits(4).says("Trained");

    let rows = project.text(["export", "--format", "arff"]).exits(0).stdout;
    assert!(rows.contains(",'large',") && !rows.contains("Option::unwrap()"), "{rows}");
}

#[test]
fn an_edit_in_git_tips_the_balance_unless_it_is_ignored() {
    let source = "pub fn first(n: u8) -> u8 {\n    n\n}\npub fn second(n: u8) -> u8 {\n    n\n}\n#[test] fn both() { assert!(second(first(1)) == 1); }";
    let project = Project::with_lib(source).committed();
    project.write("src/lib.rs", source.replacen("    n\n", "    n.pow(0) << 1\n", 1));

    let top = |arguments: &[&str]| {
        best(&project.run(&[&["locate", "--budget", "0", "--format", "json"], arguments].concat()), 1)["function"]
            .clone()
    };

    assert_eq!([top(&[]), top(&["--ignore-changes"])], ["first", "second"]);
}

#[test]
fn hangs_aborts_and_doctests_are_failures() {
    let project = Project::with_lib(
        "pub fn spin(mut n: u8) -> u8 { while n != 0 { n = n.wrapping_sub(2) } n }
         pub fn stop(n: u8) { if n > 1 { std::process::abort() } }
         /// ```
         /// assert_eq!(subject::twice(3), 6);
         /// ```
         pub fn twice(n: u8) -> u8 { n + 2 }
         #[test] fn odd() { spin(3); }
         #[test] fn even() { spin(4); stop(0) }
         #[test] fn large() { stop(2) }",
    );

    let run = project.invmine(["locate", "--timeout", "2", "--budget", "0"]).exits(0);

    let mut found = [1, 2, 3].map(|cause| text(&best(&run, cause)["function"]));
    found.sort();
    assert_eq!(found, ["spin", "stop", "twice"]);
}

#[test]
fn the_story_leads_from_the_assertion_to_the_line() {
    let project = Project::with_lib(
        "pub fn width(text: &str) -> usize {
            text.len()
        }
        pub fn offset(row: usize, skip: usize) -> usize {
            let start = row * 16;
            let end = start + 16;
            if end > 4096 { return 0; }
            start - skip
        }
        pub fn line(row: usize, skip: usize) -> (usize, usize) { (row, offset(row, skip)) }
        #[test] fn first() { assert_eq!([line(0, 0), line(3, 0)], [(0, 0), (3, 48)]); }
        #[test] fn skipping() {
            assert_eq!(width(\"abcde\"), 5);
            assert_eq!(line(2, 7), (2, 39));
        }",
    );

    let run = project.invmine(["locate"]).exits(0).says("So far");

    let (failure, first) = (&run.list("failures")[0], best(&run, 1));
    assert_eq!([&failure["code"], &failure["origin"]], ["assert_eq!(line(2, 7), (2, 39));", "offset(2, 7) -> 25"]);
    assert_eq!(
        (&first["function"], &first["suspect_lines"][0], &first["fix"]["to"]),
        (&"offset".into(), &8.into(), &"+".into())
    );
    // Only the failing test calls it, but what it gives goes nowhere.
    assert_eq!(run.list("suspects").last().unwrap()["function"], "width");
}

#[test]
fn other_inputs_and_one_forced_branch_find_a_missing_case() {
    let project = Project::with_lib(
        "macro_rules! quoting { ($name:ident) => {
            pub fn $name(text: &str) -> String {
                let mut quoted = String::new();
                for letter in text.chars() {
                    if letter == '$' { quoted.push('^'); }
                    quoted.push(letter);
                }
                quoted
            }
        } }
        quoting!(quote);
        pub fn initials(text: &str) -> String { text.split(' ').map(|word| &word[..1]).collect() }
        #[test] fn plain() { assert_eq!((quote(\"a$\"), initials(\"a b\")), (\"a^$\".into(), \"ab\".into())); }
        #[test] fn tilde() { assert_eq!(quote(\"a~b\"), \"a^~b\"); }
        #[test] fn accents() { initials(\"some good old école\"); }",
    );

    let run = project.text(["locate", "--top=1"]).exits(0);

    run.prints("`tilde` passes if the branch on line 5 goes the other way, only on evaluation 2 of 3")
        .prints("it fails alike with `\"old école\"` for `\"some good old école\"`");
}

#[test]
fn a_branch_is_forced_in_optimised_code_after_many_evaluations() {
    let source = "pub fn weight(is_rare: bool) -> u32 {
            if is_rare { 2 } else { 1 }
        }
        #[test] fn ends() { for n in 1..=60_000 { assert!((weight(n == 7) == 2) == (n == 7 || n == 60_000)); } }";
    let project = Project::with_lib(&format!("{source}\n{}", crate::support::HEAVY_TEST));

    let run = project.text(["locate", "--top=1"]).exits(0).says("Optimising the build");

    run.prints("only on evaluation 60000 of 60000");
}

#[test]
fn a_helper_that_only_the_failing_test_runs_comes_before_its_caller() {
    let project = Project::with_lib(
        "fn surcharge() -> u32 { 8 }
         pub fn postage(weight: u32) -> u32 { if weight > 20 { return surcharge(); } 5 }
         #[test] fn light() { assert_eq!(postage(1), 5); }
         #[test] fn heavy() { assert_eq!(postage(30), 9); }",
    );

    assert_eq!(best(&project.invmine(["locate"]).exits(0), 1)["function"], "surcharge");
}

#[test]
fn a_future_that_waits_is_not_on_the_stack() {
    let project = Project::with_lib(
        "pub async fn wait() { std::future::pending::<()>().await }
         pub fn initial(name: &str) -> char { name.chars().nth(1).unwrap() }
         #[test] fn names() {
             let mut waiting = std::pin::pin!(wait());
             let _ = waiting.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
             assert_eq!(initial(\"a\"), 'a');
         }",
    );

    let suspects = project.invmine(["locate"]).exits(0).list("suspects");

    let on_the_stack = suspects.iter().filter(|suspect| suspect["notes"].to_string().contains("on the stack"));
    assert_eq!(Vec::from_iter(on_the_stack.map(|suspect| text(&suspect["function"]))), ["initial"]);
}
