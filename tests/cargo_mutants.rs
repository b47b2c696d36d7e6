//! A project that is set up for cargo-mutants runs unchanged.

use crate::support::{Project, manifest, text};

const SETTINGS: &str = r#"
exclude_globs = ["src/generated/*.rs", "no/such/file.rs"]
exclude_re = ['impl std::fmt::Debug', 'replace Limit::name -> String with String::new\(\)', 'replace < with (==|>) in', 'stale']
skip_calls = ["reserve_for"]
error_values = ["Error::Mutated"]
features = ["parse"]
additional_cargo_test_args = ["--lib", "--", "--skip", "online"]
timeout_multiplier = 3.0
"#;

fn configured() -> Project {
    Project::with_lib(
        "mod generated;
        pub struct Limit(pub u8);
        pub enum Error { Mutated }
        impl Limit {
            pub fn allows(&self, n: u8) -> bool { reserve_for(n + 1); n < self.0 }
            pub fn name(&self) -> String { String::with_capacity(2 * 4) }
        }
        impl std::fmt::Debug for Limit {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, \"{}\", self.0 + 1) }
        }
        fn reserve_for(_: u8) {}
        #[cfg(feature = \"parse\")] pub fn check() -> Result<(), Error> { Ok(()) }
        #[test] fn allows() { assert!(Limit(3).allows(1) && !Limit(3).allows(5) && check().is_ok()); }
        #[test] fn online() { panic!() }",
    )
    .file("Cargo.toml", manifest("2024", "[features]\nparse = []"))
    .file("src/generated/mod.rs", "pub fn table(n: u8) -> u8 { n * 2 }")
    .file(".cargo/mutants.toml", SETTINGS)
}

#[test]
fn its_settings_and_its_recipe_for_ci_are_followed() {
    let project = configured();
    let folder = project.outside();

    project
        .text([
            "--no-shuffle",
            "-vV",
            "--in-place",
            "--baseline=skip",
            "--timeout",
            "300",
            "-o",
            folder.to_str().unwrap(),
        ])
        .exits(0)
        .says("Reading .cargo/mutants.toml")
        .says("`timeout_multiplier` in .cargo/mutants.toml has no effect here")
        .says("add `--min-kill-rate 100`");

    let list = |name: &str| std::fs::read_to_string(folder.join("mutants.out").join(name)).unwrap();
    assert_eq!(
        list("missed.txt"),
        "src/lib.rs:5:73: replace < with <= in Limit::allows\n\
         src/lib.rs:6:44: replace Limit::name -> String with \"xyzzy\".into()\n"
    );
    assert_eq!(
        list("caught.txt"),
        "src/lib.rs:5:51: replace Limit::allows -> bool with false\n\
         src/lib.rs:5:51: replace Limit::allows -> bool with true\n\
         src/lib.rs:5:73: replace < with >= in Limit::allows\n\
         src/lib.rs:12:73: replace check -> Result<(), Error> with Err(Error::Mutated)\n"
    );
}

#[test]
fn a_survivor_with_the_projects_own_error_stays_accepted() {
    let project = configured();
    project.edit("src/lib.rs", " && check().is_ok()", "");

    project.writing(&["accept", "--no-explore"]).exits(0);

    assert!(project.read("invmine.lock").contains("Err(Error::Mutated)"));
    project.text(["--deny-new-survivors"]).exits(0);
}

#[test]
fn our_own_settings_come_first_and_flags_match_both_wordings() {
    let project = configured().file(".cargo/invmine.toml", "");

    let run = project.invmine(["list", "-F", "impl std::fmt::Debug for Limit>::fmt$"]).exits(0);

    assert!(!run.stderr.contains("mutants.toml"));
    assert_eq!(Vec::from_iter(run.list("mutants").iter().map(|mutant| text(&mutant["to"]))), ["*", "-"]);
}

#[test]
fn a_setting_that_cannot_be_followed_names_its_file() {
    for (settings, cause) in [
        ("exclude_re = ['(']", "`exclude_re (` in .cargo/mutants.toml is not a regular expression"),
        ("additional_cargo_args = ['--no-such-flag']", "unexpected argument '--no-such-flag'"),
        ("all_features = 'yes'", "must be `true` or `false`"),
        ("error_values = ['a b']", "the error value `a b` is no expression"),
        ("exclude_re = [", "mutants.toml: TOML parse error"),
    ] {
        configured().file(".cargo/mutants.toml", settings).text(["list"]).exits(1).says(cause);
    }
}
