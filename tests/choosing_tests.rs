//! Tests are chosen as in cargo, and every later command keeps to the choice.

use crate::support::{Project, Run, manifest, text};

/// Each function has one test, in a place of its own. `online` fails.
fn scattered() -> Project {
    Project::with_lib(
        "pub fn unit(n: u8) -> u8 { n + 1 }
        pub fn api(n: u8) -> u8 { n + 1 }
        pub fn slow(n: u8) -> u8 { n + 1 }
        /// ```
        /// assert_eq!(subject::doc(1), 2);
        /// ```
        pub fn doc(n: u8) -> u8 { n + 1 }
        pub fn rare(n: u8) -> u8 { n + 1 }
        #[test] fn of_unit() { assert_eq!(unit(1), 2); }
        #[test] #[ignore] fn of_rare() { assert_eq!(rare(1), 2); }",
    )
    .file(
        "src/main.rs",
        "fn program(n: u8) -> u8 { n + 1 } fn main() {} #[test] fn of_program() { assert_eq!(program(1), 2); }",
    )
    .file(
        "tests/api.rs",
        "#[test] fn of_api() { assert_eq!(subject::api(1), 2); }
        #[test] fn slow() { assert_eq!(subject::slow(1), 2); }
        #[test] fn online() { panic!(\"no network\") }",
    )
}

fn swaps(project: &Project, flags: &str) -> Run {
    let flags = Vec::from_iter(flags.split_whitespace());
    project.run(&[&["--format=json", "-F", r"replace \+ with -"], &flags[..]].concat())
}

/// The functions whose mutant is killed. Every other is unreached.
#[track_caller]
fn killed(project: &Project, flags: &str) -> Vec<String> {
    let mut mutants = swaps(project, flags).exits(0).list("mutants");
    mutants.retain(|mutant| mutant["outcome"] != "unreached");
    assert!(mutants.iter().all(|mutant| mutant["outcome"] == "killed"), "{mutants:?}");
    mutants.iter().map(|mutant| text(&mutant["function"])).collect()
}

#[test]
fn targets_and_names_choose_as_in_cargo() {
    let project = scattered();

    assert_eq!(killed(&project, "--lib"), ["unit"]);
    assert_eq!(killed(&project, "--bins"), ["program"]);
    assert_eq!(killed(&project, "--doc"), ["doc"]);
    assert_eq!(killed(&project, "--lib -- --ignored --nocapture"), ["rare"]);
    assert_eq!(killed(&project, "-- --skip online --test-threads 1"), ["unit", "api", "slow", "doc", "program"]);
    assert_eq!(killed(&project, "-- --all-targets -- of_"), ["unit", "api", "program"]);
    assert_eq!(killed(&project, "--test api -- --skip online --skip slow"), ["api"]);
    project.text(["verify", "--sample=3"]).exits(0);
    swaps(&project, "--lib -- nothing").exits(1).says("no test is chosen");
}

#[test]
fn each_choice_is_a_setting_that_the_command_line_replaces() {
    let project = scattered().file(".cargo/invmine.toml", "test = ['api']\ntest-args = ['--skip', 'online']");
    let version = Run::of(project.command("rustc").arg("-vV").output().unwrap()).stdout;
    let host = version.lines().find_map(|line| line.strip_prefix("host: ")).unwrap();

    assert_eq!(killed(&project, ""), ["api", "slow"]);
    assert_eq!(killed(&project, &format!("--lib --target {host}")), ["unit"]);
    assert!(project.root.join("target/invmine/build").join(host).exists());
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_chooses_by_its_default_filter() {
    let filter = "[profile.default]\ndefault-filter = 'not test(online) and not kind(bin)'";
    let project = scattered().file(".config/nextest.toml", filter);
    assert_eq!(killed(&project, "--test-tool nextest -C -E -C test(of_)"), ["unit", "api"]);
    assert_eq!(killed(&project, "--test-tool nextest"), ["unit", "api", "slow"]);
    project.text(["verify", "--sample=3"]).exits(0);
}

#[test]
fn other_packages_can_test_a_mutant_or_be_left_out() {
    let member = |name: &str, rest: &str| manifest("2024", rest).replace("subject", name).replace("[workspace]", "");
    let project = Project::empty()
        .file("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['inner', 'outer', 'broken']")
        .file("inner/Cargo.toml", member("inner", ""))
        .file("inner/src/lib.rs", "pub fn next(n: u8) -> u8 { n + 1 } #[test] fn nothing() {}")
        .file("outer/Cargo.toml", member("outer", "[dependencies]\ninner.path = '../inner'"))
        .file("outer/src/lib.rs", "#[test] fn uses_it() { assert_eq!(inner::next(1), 2); }")
        .file("broken/Cargo.toml", member("broken", ""))
        .file("broken/src/lib.rs", "pub fn broken(n: u8) -> u8 { n + missing }");

    assert!(killed(&project, "-p inner").is_empty());
    assert_eq!(killed(&project, "--exclude-package broken"), ["next"]);
    assert_eq!(killed(&project, "-p inner --test-workspace=true --exclude-package broken"), ["next"]);
    assert_eq!(killed(&project, "-p inner --test-package outer"), ["next"]);
    project.text(["verify"]).exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn the_action_fails_a_change_that_skips_a_test_in_the_settings() {
    let upstream = Project::with_lib(
        "pub fn next(n: u8) -> u8 { n + 1 } #[test] fn exact() { assert_eq!(next(2), 3); } #[test] fn runs() { next(1); }",
    );
    upstream.writing(&["accept", "--no-explore"]).exits(0);
    let upstream = upstream.committed();
    upstream.git(&["branch", "base"]);
    upstream.write(".cargo/invmine.toml", "test-args = ['--skip', 'exact']");
    upstream.git(&["add", "."]);
    upstream.git(&["commit", "-qm", "Skip"]);
    let project = Project::empty();
    project.git(&["init", "-q"]);
    project.git(&["remote", "add", "origin", upstream.root.to_str().unwrap()]);
    project.git(&["pull", "-q", "--depth=1", "origin", "HEAD"]);

    let folder = std::path::Path::new(crate::support::BINARY).parent().unwrap();
    let mut gates = project.command("bash");
    gates.arg(crate::support::repository().join(".github/action/gates.sh"));
    gates.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    let run = Run::of(gates.envs([("INVMINE_BASE", "origin/base"), ("INVMINE_ARGS", "--lib")]).output().unwrap());

    run.exits(2).prints("`next`").prints("new survivors");
}
