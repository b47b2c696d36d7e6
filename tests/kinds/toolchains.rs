//! Other releases of Rust, and what users put around the compiler and the tests.

use super::check;
use crate::support::{BINARY, Project, Run, manifest, text};

const WEAK: &str = "pub fn double(n: u32) -> u32 { n * 2 } //~ * + missed //~ * / missed
    pub fn triple(n: u32) -> u32 { n * 3 } //~ * + killed
    pub fn shout(text: String) -> String { text + \"!\" } //~ + - unviable
    #[test] fn runs() { double(4); assert_eq!(triple(2), 6); }";

const PANICKING: &str = "/// ```should_panic\n/// subject::zeta(1);\n/// ```
    pub fn zeta(n: u8) { assert!(n > 1, \"small\"); if n < 9 { return } }
    /// ```should_panic\n/// subject::alpha(1);\n/// ```
    pub fn alpha(n: u8) { if n < 2 { panic!() } } //~ < >= killed";

fn run_with(project: &Project, variables: &[(&str, &std::ffi::OsStr)]) -> Run {
    Run::of(
        project.command(BINARY).args(["--format", "json", "--fresh"]).envs(variables.iter().copied()).output().unwrap(),
    )
}

/// `INVMINE_OLDEST_RUST` names the `bin` folder of Rust 1.85.
#[test]
#[ignore = "needs Rust 1.85"]
fn the_oldest_release_gives_the_same_verdicts() {
    let folder = std::env::var_os("INVMINE_OLDEST_RUST").expect("INVMINE_OLDEST_RUST is set");
    let inherited = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([(&folder).into()].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
    let cargo = std::path::Path::new(&folder).join("cargo");
    let verdicts = |run: Run| {
        Vec::from_iter(
            run.exits(0).list("mutants").iter().map(|it| (text(&it["id"]), it["outcome"].clone(), it["test"].clone())),
        )
    };
    let project = Project::with_lib(&format!(
        "{PANICKING}\n/// ```\n/// assert_eq!(subject::half(8), 4);\n/// ```\npub fn half(n: u8) -> u8 {{ n / 2 }}\n{WEAK}"
    ));
    let old = [("PATH", &*path), ("CARGO", cargo.as_os_str()), ("RUSTC_BOOTSTRAP", "other_crate".as_ref())];

    assert_eq!(verdicts(run_with(&project, &old)), verdicts(run_with(&project, &[])));
    assert_eq!(run_with(&crate::examples::example("queue"), &old).exits(0).outcome("self.len += 1;", ""), "killed");
    let attributed = Project::with_lib(&format!("#[invmine_runtime::trace] {WEAK}"));
    let runtime = crate::support::repository().join("invmine-runtime");
    attributed.write(
        "Cargo.toml",
        manifest("2024", &format!("[dependencies]\ninvmine-runtime = {{ path = {runtime:?}, features = ['record'] }}")),
    );
    assert_eq!(run_with(&attributed, &old).exits(0).function("double")["calls"], 1);
}

#[test]
#[cfg(unix)]
fn an_older_release_is_refused_by_name() {
    let project = Project::with_lib(WEAK);
    let rustc = project
        .script("rustc", r#"[ "$1" = -vV ] || exec rustc "$@"; rustc -vV | sed 's/^release: .*/release: 1.84.1/'"#);

    run_with(&project, &[("RUSTC", rustc.as_ref())])
        .exits(1)
        .says("the project uses Rust 1.84.1, and invmine needs 1.85 or later");
}

#[test]
#[cfg(unix)]
fn a_cargo_that_names_no_folder_of_dependencies() {
    let project = Project::with_lib(WEAK);
    let stripper = project.script(
        "strip",
        r#"for word; do shift; case $word in dependency=*) unset held;; -L) held=1;; *) set -- "$@" ${held:+-L} "$word"; unset held;; esac; done
        exec "$INNER" "$@""#,
    );
    let wraps =
        format!(r#"[ -z "$RUSTC_WRAPPER" ] || export INNER="$RUSTC_WRAPPER" RUSTC_WRAPPER='{}'"#, stripper.display());
    let cargo = project.script("cargo", &format!("{wraps}\nexec '{}' \"$@\"", env!("CARGO")));

    let run = run_with(&project, &[("CARGO", cargo.as_ref())]).exits(0);

    assert_eq!(run.function("triple")["calls"], 1);
}

#[test]
fn remapped_paths_hide_no_mutant() {
    let flags = "[build]\nrustflags = ['--remap-path-prefix=src=x/src']";
    let project = Project::with_lib(&format!("{WEAK}\npub mod other;"))
        .file("src/other.rs", WEAK)
        .file(".cargo/config.toml", flags);

    check(&project, &[]);

    project.text(["--min-kill-rate", "90"]).exits(2);
}

#[test]
fn doctests_that_should_panic_keep_their_names() {
    let run = check(&Project::with_lib(PANICKING), &["-F", "alpha"]);

    assert_eq!(run.mutant("<", ">=")["test"], "src/lib.rs - alpha (line 5)");
}

#[test]
fn a_member_with_doctests_off_has_none() {
    let off = "/// ```\n/// assert_eq!(off::half(8), 4);\n/// ```\n/// ```\n/// no Rust\n/// ```\npub fn half(n: u8) -> u8 { n / 2 } //~ / * unreached";
    let project = Project::with_lib(PANICKING)
        .file("Cargo.toml", manifest("2024", "") + "members = ['off']")
        .file("off/Cargo.toml", "[package]\nname = 'off'\nedition = '2021'\n[lib]\ndoctest = false")
        .file("off/src/lib.rs", off);

    check(&project, &["--workspace"]);
}

#[test]
#[cfg(unix)]
fn an_included_runner_uncaptured_output_and_a_work_folder_in_the_checkout() {
    let needs_runner = r#"#[test] fn is_wrapped() { std::env::var("WRAPPED").unwrap(); }"#;
    let project = Project::with_lib(&format!("{PANICKING}\n/// ```\n/// assert_eq!(subject::half(8), 4);\n/// ```\npub fn half(n: u8) -> u8 {{ n / 2 }}\n{needs_runner}"))
        .file(".cargo/config.toml", "include = ['more.toml']\n[env]\nRUST_TEST_NOCAPTURE = '1'")
        .file(".cargo/more.toml", "[target.'cfg(all())']\nrunner = ['env', 'WRAPPED=a b']");
    let mut command = project.command(BINARY);
    command.args(["--format", "json", "--work-dir", "target/x"]).env("CARGO_TARGET_DIR", project.outside());

    let run = Run::of(command.output().unwrap()).exits(0);

    assert_eq!((&*run.outcome("/", "*"), run.json().get("warnings")), ("killed", None));
}
