//! Random series of edits. After each, the cache must agree with `--fresh`, and `--since` with the full gate.

use crate::cache::verdicts;
use crate::support::{Project, manifest};

const LIB: &str = "src/lib.rs";
const ALL: &str = "tests/all.rs";
const LIBRARY: &str = r#"const LIMIT: u32 = 8;
pub fn is_full(len: u32) -> bool { len >= LIMIT }
/// ```
/// assert_eq!(subject::half(8), 4);
/// ```
pub fn half(n: u32) -> u32 { n / 2 }
/** ```
assert_eq!(subject::third(9), 3);
``` */
pub fn third(n: u32) -> u32 { n / 3 }
pub fn area(w: u32, h: u32) -> u32 { w * h }
pub fn sum(a: u32, b: u32) -> u32 { a + b }
pub fn less(n: u32) -> u32 { n - 3 }
pub fn shifted(n: u32) -> u32 { n << 1 }
pub fn masked(n: u32) -> u32 { n & 6 }
fn inner(n: u32) -> u32 { n % 7 }
pub fn outer(n: u32) -> u32 { inner(n) }
pub fn untested(n: u32) -> u32 { n + 9 }
#[cfg(test)]
mod unit;
"#;
const TESTS: &str = r#"macro_rules! case { ($name:ident, $got:expr, $want:expr) => { #[test] fn $name() { assert_eq!($got, $want); } } }
fn check(got: u32, want: u32) { assert!(got == want); }
case!(sums, subject::sum(2, 3), 5);
#[test] fn areas() { check(subject::area(3, 4), 12); }
#[test] fn fills() { assert!(subject::is_full(8) && !subject::is_full(1)); }
#[test] fn wraps() { assert_eq!(subject::outer(9), 2); }
#[test] fn masks() { subject::masked(5); #[cfg(feature = "strict")] assert_eq!(subject::masked(5), 4); }
#[test] fn shifts() {
    let n: u32 = std::fs::read_to_string("input.txt").unwrap().parse().unwrap();
    assert_eq!(subject::shifted(n), n * 2);
}
"#;

/// Each replaces some text in a file, and is undone when it is drawn again. True if the tests then miss more.
const EDITS: [(&str, &str, &str, bool); 18] = [
    (ALL, "#[test] fn areas", "#[test] #[ignore] fn areas", true),
    (ALL, "assert!(got == want);", "drop((got, want));", true),
    (ALL, "assert_eq!($got, $want);", "drop(($got, $want));", true),
    (ALL, "#[test] fn fills", "#[cfg(any())] #[test] fn fills", true),
    (LIB, "/// ```\n/// assert", "/// ```no_run\n/// assert", true),
    (LIB, "assert_eq!(subject::third(9), 3);", "drop(subject::third(9));", true),
    (LIB, "#[cfg(test)]\nmod unit;", "// no unit tests", true),
    (LIB, "LIMIT: u32 = 8", "LIMIT: u32 = 5", true),
    (LIB, "{ inner(n) }", "{ n.rem_euclid(7) }", true),
    (LIB, "n + 9", "n + 10", true),
    ("Cargo.toml", "default = ['strict']", "default = []", true),
    ("Cargo.toml", "test = true", "test = false", true),
    ("input.txt", "4", "0", true),
    (LIB, "fn untested", "fn renamed", false),
    (LIB, "pub fn area", "/// The area.\npub fn area", false),
    (LIB, "pub fn less", "pub struct Spare;\npub fn less", false),
    (ALL, "case!(sums,", "case!(more, subject::sum(1, 1), 2);\ncase!(sums,", false),
    ("src/unit.rs", "#[test]", "// A comment.\n#[test]", false),
];

fn accepted() -> Project {
    let rest = "[lib]\ntest = true\n[features]\nstrict = []\ndefault = ['strict']";
    let project = Project::with_lib(LIBRARY)
        .file("Cargo.toml", manifest("2021", rest))
        .file("src/unit.rs", "#[test] fn lessens() { assert_eq!(crate::less(5), 2); }")
        .file(ALL, TESTS)
        .file("input.txt", "4");
    project.writing(&["accept", "--no-explore"]).exits(0);
    project.committed()
}

/// Gives the exit code of the gates.
fn compare(project: &Project, edit: &str) -> i32 {
    let cached = project.invmine(["--deny-new-survivors"]);
    let since = project.invmine(["--deny-new-survivors", "--since", "HEAD", "--work-dir", "target/since"]);
    let fresh = project.invmine(["--deny-new-survivors", "--fresh", "--work-dir", "target/fresh"]);
    assert_eq!(verdicts(&cached), verdicts(&fresh), "after `{edit}`\n{}", cached.stderr);
    assert_eq!(
        (since.exit_code, cached.exit_code),
        (fresh.exit_code, fresh.exit_code),
        "after `{edit}`\n{}{}",
        since.stderr,
        fresh.stderr
    );
    fresh.exit_code.unwrap()
}

/// `INVMINE_EDITS` and `INVMINE_SEED` ask for another series.
#[test]
fn a_seeded_series_of_edits() {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (project, mut random) = (accepted(), fastrand::Rng::with_seed(number("INVMINE_SEED", 1)));
    for _ in 0..number("INVMINE_EDITS", 2) {
        let (file, old, new, _) = EDITS[random.usize(..EDITS.len())];
        let (from, to) = if project.read(file).contains(new) { (new, old) } else { (old, new) };
        project.edit(file, from, to);

        if compare(&project, to) != 0 {
            project.writing(&["accept", "--no-explore"]).exits(0);
        }
        project.git(&["commit", "-qam", "Edit"]);
    }
}

#[test]
fn whatever_weakens_a_test_fails_the_gate_on_the_change() {
    let project = accepted();
    for (file, old, new, weakens) in EDITS {
        project.edit(file, old, new);

        let run = project.text(["--deny-new-survivors", "--since", "HEAD"]);

        assert_eq!(run.exit_code, Some(if weakens { 2 } else { 0 }), "`{new}`\n{}", run.stderr);
        assert!(!new.contains("#[ignore]") || run.stderr.contains("test `areas` killed it before this change"));
        project.edit(file, new, old);
    }
}
