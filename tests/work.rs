//! What a run is spared: builds, starts and baselines. Work is counted here, and timed only by the benchmarks.

use crate::support::{Project, manifest, text};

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
#[cfg(target_os = "linux")]
fn a_second_review_builds_nothing() {
    let project = Project::with_lib(SOURCE).committed();
    project.edit("src/lib.rs", "first + b", "b + first");
    let work =
        || ["invmine/build/debug/deps", "invmine/earlier/build/debug/deps"].map(|folder| written(&project, folder));
    project.text(["review", "HEAD", "--budget=0"]).exits(0);
    let first = work();

    project.text(["review", "HEAD", "--budget=0"]).exits(0);

    assert_eq!(work(), first);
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

/// Each run of a test adds a byte to the file of its name, in the folder outside.
const TALLY: &str = r#"#[cfg(test)] fn tally(name: &str) {
    let path = std::path::Path::new(&std::env::var("OUTSIDE").unwrap()).join(name);
    let file = std::fs::File::options().append(true).create(true).open(path);
    std::io::Write::write_all(&mut file.unwrap(), b".").unwrap();
}"#;

fn take_tally(project: &Project, name: &str) -> usize {
    let path = project.outside().join(name);
    let runs = std::fs::read(&path).unwrap().len();
    std::fs::remove_file(path).unwrap();
    runs
}

#[test]
fn a_gate_runs_a_heavy_test_once_unless_a_verdict_rests_on_it() {
    let source = r#"pub fn next(n: u32) -> u32 { n + 1 }
        pub fn least(n: u32) -> u32 { n.max(7) }
        #[test] fn light() { assert_eq!(next(2), 3); least(0); }
        #[test] fn heavy() { tally("heavy"); for n in 0..60_000 { next(n); assert!(least(n) >= n); } }"#;
    let project = Project::with_lib(&format!("{source}\n{TALLY}")).allowing_outside();
    project.writing(&["accept", "--no-explore"]).exits(0);
    let project = project.committed();
    take_tally(&project, "heavy");

    project.edit("src/lib.rs", "n + 1", "1 + n");
    project.text(["check"]).exits(0);
    assert_eq!(take_tally(&project, "heavy"), 1);
    let run = project.invmine(["--since", "HEAD", "--min-kill-rate", "100"]).exits(0);
    assert_eq!(take_tally(&project, "heavy"), 1);
    assert_eq!(run.list("functions")[0]["calls"], 60_001);
    assert!(text(&run.list("functions")[0]["no_invariant"]).ends_with("nothing was mined"));

    project.edit("src/lib.rs", "n.max(7)", "n.max(7_u32)");
    let run = project.invmine(["--since", "HEAD"]).exits(0);
    assert_eq!(run.mutant("n.max(7_u32)", "0")["test"], "heavy");

    project.edit("src/lib.rs", "1 + n", "if n > 100 { n } else { 1 + n }");
    take_tally(&project, "heavy");
    project.text(["check"]).exits(2);
    assert!(take_tally(&project, "heavy") > 1);
}

#[test]
fn a_swap_that_differs_only_after_many_evaluations_is_still_run() {
    let project = Project::with_lib(
        "pub fn is_early(n: u32) -> bool { n < 70_000 }
        pub fn is_late(n: u32) -> bool { n > 2_050_000 }
        #[test] fn early() { assert_eq!((0..80_000).filter(|&n| is_early(n)).count(), 70_000); }
        #[test] fn late() { assert_eq!((0..=2_050_005).filter(|&n| is_late(n)).count(), 5); }",
    );

    let run = project.invmine(["-F", "[<>]="]).exits(0);

    assert_eq!([run.outcome("<", "<="), run.outcome(">", ">=")], ["killed"; 2]);
}

#[test]
fn tests_that_share_a_program_are_run_together() {
    let program = r#"fn main() {
        let mut count = 0;
        for _ in std::io::stdin().lines() {
            count += 1;
            println!("{}", count > 2);
        }
    }"#;
    let tests = r#"use std::{io::*, process::*, sync::Mutex};
        static SHARED: Mutex<Option<Child>> = Mutex::new(None);
        fn ask() {
            let mut command = Command::new(env!("CARGO_BIN_EXE_subject"));
            let mut shared = SHARED.lock().unwrap();
            let child = shared.get_or_insert_with(|| command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
            writeln!(child.stdin.as_mut().unwrap()).unwrap();
            let mut answer = String::new();
            BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
            assert_eq!(answer, "false\n");
        }
        #[test] fn one() { ask() }
        #[test] fn two() { ask() }"#;
    let project = Project::with_lib("").file("src/main.rs", program).file("tests/cli.rs", tests);
    assert_eq!(project.invmine([]).exits(0).outcome(">", ">="), "killed");
}

#[test]
fn a_mutant_in_a_build_of_its_own_is_not_hung_for_being_unoptimised() {
    // With this many mutants, a test of these steps has the first build optimised, and no other.
    let uncalled = String::from_iter((0..130).map(|n| format!("pub fn f{n}(a: u8, b: u8) -> u8 {{ a + b }}\n")));
    let source = "pub static LEVEL: [u8; 1] = [1 << 2];
        pub fn idle() {}
        #[test] fn heavy() {
            for _ in 0..9_000_000 { idle() }
            let mut count = 0u64;
            while count < 1 << 50 { count += 1 }
            assert!(count > LEVEL[0].into());
        }";
    let project = Project::with_lib(&format!("{uncalled}{source}"));

    let run = project.invmine(["--no-doctests", "--operators", "AOR,SOR"]).exits(0);

    assert_eq!(run.says("Optimising the build").outcome("<<", ">>"), "survived");
}

#[test]
fn comparisons_that_choose_alike_on_some_operands_keep_their_own_verdicts() {
    let source = "pub fn is_less(a: u8, b: u8) -> bool { a < b }
        pub fn is_more(a: u8, b: u8) -> bool { a > b }
        #[test] fn apart() { assert!(is_less(1, 2) || is_less(2, 1)); }
        #[test] fn level() { assert!(is_more(1, 2) != is_more(2, 1) && !is_more(2, 2)); }";

    let run = Project::with_lib(source).invmine(["--no-doctests", "--operators", "ROR"]).exits(0);

    let is_killed = |from, to| run.outcome(from, to) == "killed";
    assert_eq!([">", ">=", "==", "!="].map(|to| is_killed("<", to)), [false, false, true, false]);
    assert_eq!(["<", "<=", ">=", "!="].map(|to| is_killed(">", to)), [false, true, true, true]);
}

#[test]
#[cfg(target_os = "linux")]
fn large_ignored_data_is_linked_and_stays_as_it_is() {
    let source = r#"pub fn next(n: u8) -> u8 { n + 1 }
        #[test] fn uses_data() {
            assert!(std::path::Path::new("data").is_symlink());
            assert_eq!(std::fs::read_to_string("data/7").unwrap(), "mine");
            std::fs::write("data/7", "theirs").unwrap();
            assert_eq!(next(1), 2);
        }"#;
    let project = Project::with_lib(source).committed().file(".gitignore", "target\ndata/");
    (0..1000).for_each(|number| project.write(format!("data/{number}"), "mine"));

    let run = project.invmine([]).exits(0);

    assert_eq!(run.outcome("+", "-"), "killed");
    assert!(text(&run.json()["hidden"]).contains("reads `7`"));

    project
        .write("src/lib.rs", "pub fn key() -> &'static str { include_str!(\"../data/8\") } #[test] fn t() { key(); }");
    assert!(text(&project.invmine([]).exits(0).json()["hidden"]).contains("reads `8`"));
}

#[test]
fn a_dependency_is_not_built_while_only_benchmarks_use_it() {
    let project = Project::with_lib("pub fn next(n: u8) -> u8 { n + 1 } #[test] fn t() { assert_eq!(next(1), 2); }")
        .file("Cargo.toml", manifest("2021", "[lib]\ndoctest = false\n[dev-dependencies]\nfastrand = '2'"))
        .file("benches/speed.rs", "#[test] fn speed() { subject::next(fastrand::u8(..9)); }");
    assert!(project.command("cargo").args(["generate-lockfile", "--offline"]).output().unwrap().status.success());
    let is_built = || {
        let files = crate::support::files(&project.root.join("target/invmine/build/debug/deps"));
        let (_, library) = files.iter().find(|(path, _)| path.to_string_lossy().starts_with("libfastrand")).unwrap();
        String::from_utf8_lossy(library).contains("with_seed")
    };

    assert_eq!(project.invmine(["--offline"]).exits(0).outcome("+", "-"), "killed");
    assert!(!is_built());

    project.edit("src/lib.rs", "next(1)", "next(fastrand::u8(1..2))");
    assert_eq!(project.invmine(["--offline"]).exits(0).outcome("+", "-"), "killed");
    assert!(is_built());
}
