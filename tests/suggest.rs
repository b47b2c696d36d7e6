//! From traced calls too, `suggest` writes only what is verified, and keeps the file as it is.

use crate::examples::quick_queue;
use crate::support::{Project, Run, text};

#[test]
fn applying_turns_the_queues_statistical_kills_and_changed_values_into_kills() {
    let project = quick_queue();
    let before = project.invmine([]).list("mutants");

    project
        .writing(&["suggest", "--apply", "--no-explore", "--invariants"])
        .exits(0)
        .says("add a test in which `Queue::pushed` is called");

    let after = project.invmine([]).exits(0).list("mutants");
    let wanted: Vec<_> =
        before.iter().filter(|it| it["outcome"] == "statistical" || it["evidence"]["before"] == "3").collect();
    assert_eq!(wanted.len(), 4);
    assert!(wanted.iter().all(|old| after.iter().any(|new| new["id"] == old["id"] && new["outcome"] == "killed")));
    let source = project.read("src/lib.rs");
    assert_eq!((source.matches("debug_assert!").count(), source.matches("#[test]").count()), (1, 1), "{source}");
    assert!(source.contains("self.pushed == old_pushed + 1"), "not the invariant that the report names: {source}");
}

#[test]
fn a_patch_keeps_tabs_crlf_and_a_bom_and_git_applies_it() {
    let source = "\u{feff}pub fn größe(text: &str) -> Option<usize> {\r\n\tif text.is_empty() {\r\n\t\treturn None;\r\n\t}\r\n\
                  \tSome(text.len() + 2)\r\n}\r\n\r\n#[test]\r\nfn runs() {\r\n\
                  \t(0..40).for_each(|n| assert_eq!(größe(&\"a\".repeat(n)).is_some(), n > 0));\r\n}\r\n";
    let project = Project::with_lib(source).committed();
    let id = text(&project.invmine(["--operators", "AOR"]).mutant("+", "*")["id"]);

    let patch = project.text(["suggest", &id, "--no-explore", "--invariants"]).exits(0).stdout;

    std::fs::write(project.outside().join("patch"), patch).unwrap();
    project.git(&["apply", "../outside/patch"]);
    let added = "\tlet result: Option<usize> = Some(text.len() + 2);\r\n\tif let Some(inner) = &result {\r\n\
                 \t\tdebug_assert!(*inner == text.len() + 2);\r\n\t}\r\n\tresult\r\n";
    assert_eq!(project.read("src/lib.rs"), source.replace("\tSome(text.len() + 2)\r\n", added));
    project.text(["suggest", "--apply"]).exits(1).says("src/lib.rs changed since the last run");
}

#[test]
fn a_replaced_body_is_caught_by_a_new_test_in_the_existing_module() {
    let project = Project::with_lib(
        "pub enum Unit { Day, Hours(u8) }\npub struct Plan { name: String, units: Vec<Unit> }\n\
         impl Plan {\n    pub fn label(&self) -> String { format!(\"{}:{}\", self.name, self.units.len()) }\n}\n\n\
         #[cfg(test)]\nmod checks {\n    use super::*;\n\n    #[test]\n    \
         fn runs() { Plan { name: \"a\".into(), units: vec![Unit::Day, Unit::Hours(2)] }.label(); }\n}\n",
    );
    project.invmine([]).exits(0);

    let run = project.invmine(["suggest", "--no-explore"]).exits(0);

    let code = text(&run.list("suggestions")[0]["code"]);
    let plan = r#"&Plan { name: String::from("a"), units: vec![Unit::Day, Unit::Hours(2)], };"#;
    assert!(Vec::from_iter(code.split_whitespace()).join(" ").contains(plan), "{code}");
    assert!(code.contains(r#"assert_eq!(result, "a:2");"#) && !text(&run.json()["patch"]).contains("+mod"), "{code}");
}

#[test]
fn an_invariant_that_does_not_compile_is_not_offered() {
    let project = Project::with_lib(
        "pub fn keep<T>(value: T, n: u32) -> (T, u32) {\n    (value, n + 1)\n}\n\
         #[test] fn runs() { for n in 0..40 { keep(n * n, n); } }",
    );
    project.invmine([]).finds("keep", &["result.0 == value", "result.1 == n + 1"]);

    project.writing(&["suggest", "--invariants", "keep", "--apply", "--no-explore"]).exits(0);

    assert_eq!(project.read("src/lib.rs").matches("debug_assert!").count(), 1);
    Run::of(project.command("cargo").arg("test").output().unwrap()).exits(0);
    project.text(["suggest", "--invariants", "absent"]).exits(1);
}

#[test]
fn an_assertion_never_divides_by_a_zero_that_no_test_passed() {
    let project = Project::with_lib(
        "pub fn area(a: u32, b: u32) -> u32 {\n    a * b\n}\n\
         #[test] fn runs() { for n in 0..99 { area(n % 13 + 2, n % 17 + 2); } }",
    );
    project.invmine([]).finds("area", &["result % a == 0"]);

    project.writing(&["suggest", "--invariants", "area", "--apply", "--no-explore"]).exits(0);

    let source = project.read("src/lib.rs");
    assert!(source.contains("if a != 0 {\n        debug_assert!(result % a == 0);"), "{source}");
}
