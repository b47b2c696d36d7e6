//! Gates, diffs, settings, skip comments and GitHub's formats.

use crate::support::{BINARY, Project, Run, text};
use std::collections::BTreeSet;

pub const SOURCE: &str = "pub fn add(a: u8, b: u8) -> u8 {\n    a + b\n}\npub fn double(a: u8) -> u8 {\n    a * 2\n}\n\
                      pub fn untested(a: u8) -> u8 {\n    a - 1\n}\n";
const TESTS: &str = "#[test]\nfn adds() {\n    assert_eq!(subject::add(3, 2), 5);\n}\n\
                     #[test]\nfn doubles() {\n    assert_eq!(subject::double(5), 10);\n}\n";

fn project() -> Project {
    Project::with_lib(SOURCE).file("tests/all.rs", TESTS)
}

pub fn functions(run: &Run) -> Vec<String> {
    run.list("mutants").iter().map(|mutant| text(&mutant["function"])).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn known_survivors_pass_and_a_deleted_assertion_does_not() {
    let project = project();
    project.text(["--deny-new-survivors"]).exits(1).says("cargo invmine accept");
    project.writing(&["accept", "--no-explore"]).exits(0);
    let project = project.committed();
    project.text(["--deny-new-survivors"]).exits(0).prints("4 survivors that invmine.lock knows");

    project.edit("tests/all.rs", "assert_eq!(subject::add(3, 2), 5);", "subject::add(3, 2);");

    let run = project.invmine(["--deny-new-survivors", "--since", "HEAD"]).exits(2);
    assert_eq!(functions(&run), ["add"]);
    assert_eq!(run.mutant("+", "-")["diagnosis"], "changed-value");
    assert!(!run.stdout.contains("nothing was mined"));
    run.says("the tests miss 4 mutants that invmine.lock does not know")
        .says("src/lib.rs:2:7: `+` replaced with `-` in add");
}

#[test]
fn a_diff_selects_changed_lines_and_what_a_deleted_test_killed() {
    let project = project().committed();
    let in_diff = |diff: String| {
        let path = project.outside().join("my change.diff");
        std::fs::write(&path, diff).unwrap();
        project.invmine(["list", "--in-diff", path.to_str().unwrap()])
    };
    assert!(functions(&in_diff(String::new()).exits(0)).is_empty());

    project.edit("src/lib.rs", "a - 1", "a - 2");
    project.write("tests/all.rs", format!("{TESTS}#[test]\nfn more() {{}}\n"));
    let diff = project.git(&["diff"]);
    assert_eq!(functions(&in_diff(format!("\u{feff}{}", diff.replace('\n', "\r\n")))), ["untested"]);

    project.write("tests/all.rs", TESTS.split("#[test]\nfn doubles").next().unwrap());
    assert_eq!(functions(&in_diff(project.git(&["diff", "-U0"]))), ["double", "untested"]);
    std::fs::remove_file(project.root.join("tests/all.rs")).unwrap();
    assert_eq!(functions(&in_diff(project.git(&["diff"]))), ["add", "double", "untested"]);

    project.edit("src/lib.rs", "a - 2", "a - 3");
    in_diff(diff).exits(1).says("my change.diff").says("line 8 differs");
    in_diff("not a diff".into()).exits(1).says("make it with `git diff`");
    project.text(["--since", "nowhere"]).exits(1).says("cannot compare with `nowhere`");
}

#[test]
fn settings_are_flags_that_the_command_line_overrides() {
    let settings =
        "\u{feff}version = 1\r\noperators = [\"AOR\"]\r\nexclude_re = \"untested\"\r\nmin-kill-rate = 50\r\n";
    let project = project().file(".cargo/invmine.toml", settings);

    assert_eq!(functions(&project.invmine(["list"])), ["add", "double"]);
    assert_eq!(functions(&project.invmine(["list", "-E", "add"])), ["double", "untested"]);
    let faults = [
        ("min-kil-rate = 5", "did you mean `min-kill-rate`?"),
        ("min-kill-rate = 500", "expected a number from 0 to 100"),
        ("no-doctests = \"yes\"", "must be `true` or `false`"),
        ("version = 9", "it has version 9"),
    ];
    for (setting, cause) in faults {
        project.write(".cargo/invmine.toml", setting);
        project.text([]).exits(1).says("invmine.toml").says(cause);
    }
}

#[test]
fn a_comment_skips_a_line_or_an_operator_and_a_stale_one_is_reported() {
    let project = Project::with_lib(
        "pub fn f(a: u8, s: &str) -> bool {
            let b = a + 1; // invmine: skip: any step will do
            // invmine: skip ROR: the limit is arbitrary
            let c = b * 2 < 9;
            let d = c; // invmine: skip: nothing here
            let e = a / 3; // invmine: skip
            d && e == 0 && s != \"// invmine: skip: only text\"
        }",
    );

    let run = project.invmine([]).exits(0);

    assert_eq!(run.mutant("+", "-")["notes"][0], "a comment skips it: any step will do");
    let outcomes = [("<", "<="), ("*", "+"), ("/", "*"), ("!=", "==")].map(|(from, to)| run.outcome(from, to));
    assert_eq!(outcomes, ["skipped", "unreached", "unreached", "unreached"]);
    assert_eq!(run.list("warnings").len(), 2);
    run.says("src/lib.rs:5: this skip is stale").says("src/lib.rs:6: this skip is ignored, since it gives no reason");
}

#[test]
fn on_github_findings_become_annotations_and_a_summary() {
    let project = project();
    let summary = project.outside().join("summary.md");
    let mut command = project.command(BINARY);
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", &summary);
    command.env("GITHUB_WORKSPACE", dunce::canonicalize(project.root.parent().unwrap()).unwrap());

    Run::of(command.output().unwrap())
        .exits(0)
        .prints("\n::warning file=my project/src/lib.rs,line=7,title=no test calls `untested`::");

    assert!(std::fs::read_to_string(summary).unwrap().contains("| src/lib.rs:7 | no test calls <code>untested</code>"));
}
