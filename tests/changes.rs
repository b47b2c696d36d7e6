//! What a diff or a revision is read to mean.

use crate::gates::{SOURCE, functions};
use crate::support::{Project, Run, manifest};

fn package(name: &str) -> String {
    format!("[package]\nname = '{name}'\nedition = '2021'\n")
}

fn in_diff(project: &Project, diff: impl AsRef<[u8]>) -> Run {
    std::fs::write(project.outside().join("change"), diff).unwrap();
    project.invmine(["list", "--in-diff", project.outside().join("change").to_str().unwrap()])
}

#[test]
fn a_series_of_commits_and_a_diff_with_no_last_line_break_are_read_and_others_refused() {
    let project = Project::with_lib(SOURCE).committed();
    for (from, to) in [("a + b", "b + a"), ("a - 1", "a - 2")] {
        project.edit("src/lib.rs", from, to);
        project.git(&["commit", "-qam", "Edit"]);
    }
    let diff = project.git(&["diff", "HEAD~2"]);

    for form in [
        &project.git(&["format-patch", "--stdout", "HEAD~2"]),
        diff.trim_end(),
        &project.git(&["diff", "--no-prefix", "HEAD~2"]),
    ] {
        assert_eq!(functions(&in_diff(&project, form).exits(0)), ["add", "untested"], "{form}");
    }
    in_diff(&project, diff.replace('\n', " \n")).exits(1).says("cannot use the diff");
    in_diff(&project, "*** old.rs\n--- src/lib.rs\n***************\n*** 1 ****\n! a\n--- 1 ----\n! b\n")
        .exits(1)
        .says("cannot use the diff");
}

#[test]
fn names_are_read_from_where_the_diff_fits_and_an_edit_to_no_test_builds_nothing() {
    let mut project = Project::with_lib("pub fn top() {}\n")
        .file("inner/Cargo.toml", manifest("2024", "") + "members = ['b', '../beside']")
        .file("inner/src/lib.rs", SOURCE)
        .file("inner/b/Cargo.toml", package("b"))
        .file("inner/b/src/lib.rs", "pub fn in_b(a: u8) -> u8 { a + 1 }\n#[test] fn t() {}\n")
        .file("beside/Cargo.toml", package("beside") + "workspace = '../inner'")
        .file("beside/src/lib.rs", "pub fn beside(a: u8) -> u8 { a + 1 }\n")
        .file(".gitattributes", "beside/src/lib.rs -diff\n")
        .committed();
    project.edit("inner/src/lib.rs", "a - 1", "a - 2");
    project.root.push("inner");

    for flags in [&["diff"][..], &["diff", "--relative"]] {
        assert_eq!(functions(&in_diff(&project, project.git(flags)).exits(0)), ["untested"]);
    }
    project.edit("b/src/lib.rs", "a + 1", "a + 2");
    project.edit("../beside/src/lib.rs", "a + 1", "a + 2");
    let run = project.invmine(["list", "--workspace", "--since", "HEAD"]).exits(0);
    assert_eq!(functions(&run), ["beside", "in_b", "untested"]);
    assert!(!run.stderr.contains("Building"), "{}", run.stderr);
}

#[test]
fn a_member_may_be_a_submodule_or_move() {
    let inner = Project::empty()
        .file("Cargo.toml", package("inner"))
        .file("src/lib.rs", "pub fn inner(a: u8) -> u8 { a + 1 }\n")
        .committed();
    let project = Project::with_lib(&format!("{SOURCE}#[test] fn adds() {{ assert_eq!(add(1, 2), 3) }}"))
        .file("Cargo.toml", manifest("2024", "") + "members = ['inner', 'old']")
        .file("old/Cargo.toml", package("helper"))
        .file("old/src/lib.rs", "pub fn help(a: u8) -> u8 { a + 1 }\n")
        .committed();
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.root.to_str().unwrap(), "inner"]);
    project.git(&["commit", "-qam", "Add a member"]);
    let listed = || functions(&project.invmine(["list", "--workspace", "--no-doctests", "--since", "HEAD"]).exits(0));

    project.edit("inner/src/lib.rs", "a + 1", "a + 2");
    assert_eq!(listed(), ["inner"]);

    project.git(&["mv", "old", "new"]);
    project.edit("Cargo.toml", "'old'", "'new'");
    assert_eq!(listed(), ["help", "inner"]);
}

#[test]
fn a_member_that_helps_the_tests_is_test_code() {
    let project = Project::with_lib(&format!("{SOURCE}#[test] fn adds() {{ helper::same(add(3, 2), 5) }}"))
        .file("Cargo.toml", manifest("2024", "[dev-dependencies]\nhelper = { path = 'helper' }"))
        .file("helper/Cargo.toml", package("helper"))
        .file("helper/src/lib.rs", "pub fn same(a: u8, b: u8) { assert_eq!(a, b); }\n")
        .committed();

    project.edit("helper/src/lib.rs", "assert_eq!", "_ = ");

    for flags in [&[][..], &["--workspace"]] {
        let run = project.run(&[&["list", "--no-doctests", "--since", "HEAD", "--format", "json"], flags].concat());
        assert_eq!(functions(&run.exits(0))[0], "add");
    }
}
