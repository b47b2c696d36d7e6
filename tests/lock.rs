//! What `accept` keeps, and when a gate refuses to judge.

use crate::support::Project;

fn member(name: &str) -> String {
    format!(
        "pub fn step(n: u32) -> u32 {{ n + 2 }}
        pub fn only_{name}(n: u32) -> u32 {{ n * 3 }}
        #[test] fn steps() {{ for n in 0..60 {{ step(n); }} }}
        #[test] fn more() {{ for n in 60..99 {{ step(n); }} }}\n"
    )
}

#[test]
fn accepting_one_package_or_file_leaves_the_rest_as_it_was() {
    let mut project = Project::empty().file("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['a', 'b']");
    for name in ["a", "b"] {
        let manifest = format!("[package]\nname = '{name}'\nedition = '2021'\n[lib]\ndoctest = false");
        project = project.file(format!("{name}/Cargo.toml"), manifest).file(format!("{name}/src/lib.rs"), member(name));
    }
    project.writing(&["accept", "--no-explore", "-p", "a", "--reason", "of a"]).exits(0);
    project.text(["check", "-p", "b"]).exits(1).says("the lock knows none of these functions");

    project.writing(&["accept", "--no-explore", "-p", "b", "--reason", "of b"]).exits(0);

    assert!(["of a", "of b"].iter().all(|reason| project.read("invmine.lock").contains(reason)));
    project.text(["--workspace", "--deny-new-survivors"]).exits(0);
    assert!(!project.text(["check", "-p", "a"]).exits(0).stdout.contains("not checked"));
    project.edit("a/src/lib.rs", "n + 2", "n + 3");
    project.writing(&["accept", "--no-explore", "--workspace", "-f", "b/**"]).exits(0);
    project.text(["check", "-p", "a"]).exits(2);
    project.text(["check", "-p", "b"]).exits(0);
}

#[test]
fn a_survivor_follows_its_function_and_not_an_edit_of_its_statement() {
    let function = "pub fn fee(n: u32) -> u32 {\n    let base = scale(n - 1, 10);\n    base << 1\n}\n";
    let rest =
        "pub mod other;\npub fn scale(n: u32, _: u32) -> u32 { n }\n#[test] fn t() { assert_eq!(scale(4, 0), 4) }\n";
    let project = Project::with_lib(&format!("{function}{rest}")).file("src/other.rs", "use crate::scale;\n");
    project.writing(&["accept", "--no-explore", "--no-doctests", "--reason", "only a guess"]).exits(0);
    let new = || {
        let mutants = project.invmine(["--no-doctests"]).exits(0).list("mutants").into_iter();
        Vec::from_iter(
            mutants
                .filter(|it| it["outcome"] == "unreached" && it["known"] != true && it["operator"] != "BODY")
                .map(|it| it["line"].clone()),
        )
    };

    project.edit("src/lib.rs", function, "");
    project.edit("src/other.rs", ";\n", &format!(";\n{}", function.replace("fee", "price")));
    project.text(["--no-doctests", "--deny-new-survivors"]).exits(0);
    project.writing(&["accept", "--no-explore", "--no-doctests"]).exits(0).prints("0 of them new");
    let lock = project.read("invmine.lock");
    assert_eq!(lock.matches("src/other.rs: price").count(), lock.matches("only a guess").count());

    project.edit("src/other.rs", "10", "99");
    assert!(!new().is_empty() && new().iter().all(|line| line == 3), "{:?}", new());
}

#[test]
fn mutants_that_an_older_release_did_not_make_fail_no_gate() {
    let project = Project::with_lib(
        "macro_rules! either { (if #[$condition:meta] { $item:item }) => { #[$condition] $item } }
        either! { if #[cfg(any(test, not(test)))] { pub mod found; } }
        pub fn one() -> u8 { 1 }
        #[test] fn t() { assert_eq!(one(), 1) }",
    )
    .file("src/found.rs", "pub fn f(a: u8) -> u8 { a + 1 }");

    for (generation, exit) in [("", 0), ("generation = 2", 2)] {
        project.write("invmine.lock", format!("version = 1\n{generation}"));
        project.text(["--no-doctests", "--deny-new-survivors"]).exits(exit);
    }

    let source = "use std::cmp::Ordering;
        pub fn order(a: u8, b: u8) -> Ordering { a.cmp(&b) }
        #[test] fn t() { assert_eq!(order(1, 2), Ordering::Less) }";
    project.write("src/lib.rs", source);
    let gate = || project.text(["--no-doctests", "--deny-new-survivors", "--operators=BODY"]);
    project.write("invmine.lock", "version = 1\ngeneration = 3");
    gate().exits(0);
    project.write("invmine.lock", "version = 1\ngeneration = 4");
    gate().exits(2).says("Ordering::Less");
}

#[test]
fn a_gate_that_measured_nothing_fails() {
    let project = Project::with_lib("#[cfg(any())] pub fn f(a: u8) -> u8 { a + 1 }");
    project.text(["--min-kill-rate", "90"]).exits(1).says("`cfg` leaves out every mutant");

    project.write("src/lib.rs", "pub fn f(a: u8) -> u8 { a + 1 }\n#[test] fn idle() {}");
    project.writing(&["accept", "--no-explore"]).exits(0);
    project.text(["--deny-new-survivors"]).exits(1).says("no test calls any of the project's functions");
    project.text(["check"]).exits(1).says("no test calls a traced function");

    project.write("src/lib.rs", member("a"));
    project.writing(&["accept", "--no-explore"]).exits(0);
    project.edit("src/lib.rs", "step(n);", "step(n + 1);");
    project.text(["check"]).exits(1).says("every test is new or edited");
}

#[test]
fn an_untouched_tree_with_call_rules_draws_no_remark() {
    let project = crate::examples::example("journal");
    project.writing(&["accept", "--no-explore"]).exits(0);

    assert_eq!(project.invmine(["check"]).exits(0).json()["check"]["gone"], serde_json::json!([]));
}

#[test]
fn a_patch_is_refused_after_a_test_is_edited() {
    let project =
        Project::with_lib("pub fn f(a: u8) -> u8 { a + 1 }").file("tests/it.rs", "#[test] fn t() { subject::f(1); }");
    project.text([]).exits(0);

    project.edit("tests/it.rs", "f(1)", "f(2)");

    project.text(["suggest", "--apply"]).exits(1).says("tests/it.rs changed since the last run");
}

#[test]
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn a_plain_run_judges_by_the_invariants_of_the_lock() {
    let project = Project::with_lib("pub fn next(n: u32) -> u32 { n + 1 }\n#[test] fn runs() { next(3); }")
        .file(".cargo/invmine.toml", "operators = ['AOR']");
    assert_eq!(project.invmine([]).exits(0).outcome("+", "-"), "survived");
    project.writing(&["accept"]).exits(0);

    assert_eq!(project.invmine([]).exits(0).outcome("+", "-"), "statistical");
}
