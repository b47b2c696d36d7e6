//! What a run is spared: builds, starts and baselines. Work is counted here, and timed only by the benchmarks.

use crate::support::{Project, manifest};

const SOURCE: &str = r#"/// ```
/// assert_eq!(subject::half(8), 4);
/// ```
pub fn half(n: u32) -> u32 {
    n / 2
}
pub fn sum(a: u32, b: u32) -> u32 {
    let first = a + 1;

    first + b
}
#[test] fn sums() { assert_eq!(sum(2, 3), 6); }
"#;

/// The files below a folder of `target`, each with its time.
fn written(project: &Project, folder: &str) -> Vec<(std::path::PathBuf, std::time::SystemTime)> {
    let entries = std::fs::read_dir(project.root.join("target").join(folder)).unwrap().flatten();
    let mut files = Vec::from_iter(entries.map(|it| (it.path(), it.metadata().unwrap().modified().unwrap())));
    files.sort();
    files
}

#[test]
fn the_project_is_built_as_it_stands_only_when_something_fails() {
    let project = Project::with_lib(SOURCE);
    assert!(!project.text(["--timings"]).exits(0).stderr.contains("as it stands"));

    project.edit("src/lib.rs", "first + b", "first + missing");
    let run = project.text([]).exits(4).says("the project does not build").says("first + missing");
    assert!(!run.stderr.contains("__invmine"), "{}", run.stderr);
}

#[test]
fn a_gate_on_a_change_takes_over_the_build_and_the_baseline_of_check() {
    let project = Project::with_lib(SOURCE);
    project.writing(&["accept"]).exits(0);
    let project = project.committed();
    project.edit("src/lib.rs", "first + b", "b + first");
    let work =
        || ["invmine/build/debug/deps", "invmine/doctests", "invmine/traces"].map(|folder| written(&project, folder));

    project.text(["check"]).exits(0);
    let after_check = work();
    let run = project.invmine(["--since", "HEAD", "--deny-new-survivors"]).exits(0);

    assert_eq!(run.outcome("+", "-"), "killed");
    assert!(run.list("mutants").iter().all(|it| it["line"] != 8 || it["from"] != "+"), "a spare mutant is reported");
    assert!(after_check.iter().all(|files| !files.is_empty()));
    // Only a test that cannot be sealed is run again.
    let compared = if cfg!(unix) { 3 } else { 2 };
    assert_eq!(work()[..compared], after_check[..compared]);

    project.text(["check"]).exits(0);
    project.edit("src/lib.rs", "half(8), 4", "half(8), 5");
    project.text(["--since", "HEAD"]).exits(4);
}

#[test]
fn a_diff_that_affects_no_mutant_builds_nothing() {
    let project = Project::with_lib(SOURCE).committed();
    project.edit("src/lib.rs", "#[test]", "\n// A comment.\n#[test]");

    let run = project.invmine(["--since", "HEAD", "--min-kill-rate", "90"]).exits(0);

    assert!(run.list("mutants").is_empty());
    assert!(!project.root.join("target/invmine/build/debug").exists(), "{}", run.stderr);
}

#[test]
fn dependencies_are_copied_from_the_users_own_build_which_stays_as_it_was() {
    let project = Project::with_lib("pub fn f(n: u8) -> u8 { fastrand::u8(..1) + n } #[test] fn t() { f(1); }")
        .file("Cargo.toml", manifest("2021", "[dependencies]\nfastrand = '2'"));
    assert!(project.command("cargo").args(["test", "--offline"]).output().unwrap().status.success());
    let own = written(&project, "debug/deps");

    project.text(["--offline"]).exits(0);

    let time = |files: Vec<(std::path::PathBuf, _)>| {
        let is_it = |name: &str| name.contains("libfastrand") && name.ends_with(".rlib");
        Vec::from_iter(files.into_iter().filter(|(path, _)| is_it(&path.to_string_lossy())).map(|(_, time)| time))
    };
    assert_eq!(written(&project, "debug/deps"), own);
    assert_eq!(time(own.clone()).len(), 1);
    assert_eq!(time(written(&project, "invmine/build/debug/deps")), time(own));
}

/// The test fails with a mutant only in a fork, whose parent has the same name as the test's own process.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn mutants_run_in_forks_and_one_that_writes_gets_a_start_of_its_own() {
    let project = Project::with_lib(
        r#"
pub fn sum(a: u8, b: u8) -> u8 { a + b }
pub fn save(n: u8) { if n == 0 { std::fs::write("saved", "").unwrap(); } }
#[test] fn notices_a_fork() {
    if sum(3, 2) != 5 {
        let name = |id: String| std::fs::read(format!("/proc/{id}/comm")).unwrap();
        assert_ne!(name(std::os::unix::process::parent_id().to_string()), name("self".into()));
    }
}
#[test] fn saves_nothing() { save(1); }
"#,
    );

    let run = project.invmine([]).exits(0);

    assert_eq!([run.outcome("+", "-"), run.outcome("==", "!=")], ["killed", "survived"]);
}

#[test]
fn a_binary_that_is_run_whole_does_not_keep_its_survivors_from_the_cache() {
    let project = Project::with_lib(
        "pub struct Sum(u8);
        impl Sum { pub fn add(&mut self, n: u8) { self.0 += n } }
        #[cfg(test)] static RUNS: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(0);
        #[cfg(test)] fn adds() { RUNS.fetch_add(1, std::sync::atomic::Ordering::SeqCst); Box::new(Sum(5)).add(1) }
        #[test] fn one() { adds() } #[test] fn two() { adds() } #[test] fn three() { adds() }",
    );
    assert_eq!(project.invmine([]).exits(0).outcome("+=", "-="), "survived");
    project.edit("src/lib.rs", "pub struct", "/// A sum.\npub struct");

    let run = project.text([]).exits(0).says("Reusing");

    assert!(cfg!(windows) || !run.stderr.contains("Redoing"), "{}", run.stderr);
}
