//! Choosing packages, features, files, names and operators.

use crate::support::{Project, Run, manifest, text};

fn two_modules() -> Project {
    Project::with_lib("mod area; mod text;")
        .file("src/area.rs", "pub fn square(a: u8) -> u8 { a * a }\npub fn double(a: u8) -> u8 { a + a }")
        .file("src/text/mod.rs", "pub fn is_short(text: &str) -> bool { text.len() < 3 }")
}

fn functions(run: &Run) -> Vec<String> {
    let mut names: Vec<String> = run.list("mutants").iter().map(|mutant| text(&mutant["function"])).collect();
    names.dedup();
    names
}

#[test]
fn files_and_names_are_kept_and_excluded() {
    let project = two_modules();

    assert_eq!(functions(&project.invmine(["list", "-f", "area.rs"])), ["square", "double"]);
    assert_eq!(functions(&project.invmine(["list", "-f", "src/text"])), ["is_short"]);
    assert_eq!(functions(&project.invmine(["list", "-e", "src/a*.rs"])), ["is_short"]);
    assert_eq!(functions(&project.invmine(["list", "-F", "square|short", "-E", "short"])), ["square"]);
    assert_eq!(functions(&project.invmine(["-F", "double"])), ["double"]);
}

#[test]
fn a_filter_that_matches_nothing_is_an_error() {
    let project = two_modules();

    project.text(["-f", "aera.rs"]).exits(1).says("`--file aera.rs` matches no mutant");
    project.text(["list", "-E", "nothing"]).exits(0).says("`--exclude-re nothing` matches no mutant");
    project.text(["-f", "area.rs", "-F", "is_short"]).exits(1).says("no mutant passes all the filters");
    project.text(["-F", "("]).exits(1).says("is not a regular expression");
    project.text(["--operators", "XYZ"]).exits(1).says("choose from AOR");
    project.text(["-p", "other"]).exits(1).says("the workspace has: subject");
}

#[test]
fn a_named_operator_brings_every_replacement() {
    let run = two_modules().invmine(["list", "--operators", "ROR"]);

    let replacements: Vec<String> = run.list("mutants").iter().map(|mutant| text(&mutant["to"])).collect();
    assert_eq!(replacements, ["false", "true", "!=", "<=", "==", ">", ">="]);
}

#[test]
fn test_code_and_skipped_items_are_not_mutated() {
    let project = Project::with_lib(
        "pub fn kept(a: u8) -> u8 { a + 1 }
         #[cfg_attr(any(), mutants::skip)] pub fn skipped(a: u8) -> u8 { a + 1 }
         #[cfg(test)] fn helper(a: u8) -> u8 { a + 1 }
         #[cfg(all(test, unix))] mod tests;
         #[test] fn test() { assert_eq!(helper(1) + 1, 3); }",
    )
    .file("src/tests.rs", "fn helper(a: u8) -> u8 { a + 1 }")
    .file("tests/outer.rs", "fn helper(a: u8) -> u8 { a + 1 }");

    assert_eq!(functions(&project.invmine(["list"])), ["kept"]);
}

#[test]
fn features_decide_what_is_built() {
    let project = Project::with_lib(
        r#"#[cfg(feature = "extra")] pub fn f(a: u8) -> u8 { a + 1 }
        #[cfg(feature = "extra")] #[test] fn t() { assert_eq!(f(1), 2); }"#,
    )
    .file("Cargo.toml", manifest("2024", "[features]\nextra = []"));

    assert_eq!(project.invmine([]).outcome("+", "-"), "skipped");
    assert_eq!(project.invmine(["--features", "extra"]).outcome("+", "-"), "killed");
}

#[test]
fn packages_are_chosen_as_in_cargo() {
    let package = |name: &str| format!("[package]\nname = \"{name}\"\nedition = \"2021\"");
    let project = Project::empty()
        .file("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\"]\ndefault-members = [\"a\"]\nresolver = \"2\"")
        .file("a/Cargo.toml", package("a"))
        .file("b/Cargo.toml", package("b"))
        .file("a/src/lib.rs", "pub fn in_a(x: u8) -> u8 { x + 1 }")
        .file("b/src/lib.rs", "pub fn in_b(x: u8) -> u8 { x + 1 }");

    assert_eq!(functions(&project.invmine(["list"])), ["in_a"]);
    assert_eq!(functions(&project.invmine(["list", "--workspace"])), ["in_a", "in_b"]);
    assert_eq!(functions(&project.invmine(["list", "--manifest-path", "b/Cargo.toml"])), ["in_b"]);
    assert_eq!(project.invmine(["-p", "b"]).mutant("+", "-")["file"], "b/src/lib.rs");
}
