//! The projects in `projects/`, each with the verdicts that a plain edit and `cargo test` give.

use crate::support::{Project, text};
use serde::Deserialize;

#[derive(Deserialize)]
struct Expectation {
    dir: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    links: std::collections::BTreeMap<String, String>,
    exit: i32,
    traced: Vec<String>,
    #[serde(default)]
    mutant: Vec<Edit>,
}

#[derive(Debug, Deserialize)]
struct Edit {
    file: String,
    line: u64,
    from: String,
    to: String,
    tests: String,
}

fn check(name: &str) {
    let mut project = Project::copy_of(&format!("tests/projects/{name}"));
    let expected: Expectation = toml::from_str(&project.read("expect.toml")).unwrap();
    for (link, target) in &expected.links {
        #[cfg(unix)]
        use std::os::unix::fs::symlink;
        #[cfg(windows)]
        use std::os::windows::fs::symlink_dir as symlink;
        symlink(target, project.root.join(link)).unwrap();
    }
    let (top, before) = (project.root.clone(), project.snapshot());
    project.root.extend(expected.dir);

    let arguments = ["--format", "json"].into_iter().chain(expected.args.iter().map(String::as_str));
    let run = project.run(&arguments.collect::<Vec<_>>()).exits(expected.exit);

    assert!(crate::support::files(&top) == before, "a file beside the workspace changed");
    for name in &expected.traced {
        assert_ne!(run.function(name)["calls"], 0, "{name} is not traced");
    }
    for edit in &expected.mutant {
        let mut found = run.list("mutants");
        found.retain(|m| {
            m["file"] == edit.file && m["line"] == edit.line && m["from"] == edit.from && m["to"] == edit.to
        });
        let allowed: &[&str] = match edit.tests.as_str() {
            "catch" => &["killed", "hung"],
            "miss" => &["survived", "statistical"],
            "unreached" => &["unreached"],
            _ => &["unviable", "skipped"],
        };
        assert!(!found.is_empty() || edit.tests == "unbuilt", "no mutant for {edit:?}");
        assert!(found.iter().all(|mutant| allowed.contains(&&*text(&mutant["outcome"]))), "{edit:?}: {found:#?}");
    }
}

macro_rules! projects {
    ($($(#[$condition:meta])? $test:ident: $folder:literal,)*) => {$(
        #[test]
        $(#[$condition])?
        fn $test() {
            check($folder);
        }
    )*};
}

projects! {
    already_failing: "already-failing",
    async_tasks: "async-tasks",
    borrowed_returns: "borrowed-returns",
    build_script: "build-script",
    caller_location: "caller-location",
    cargo_config: "cargo-config",
    cfg_if_modules: "cfg-if-modules",
    cli_binary: "cli-binary",
    config_patch: "config-patch",
    const_no_std: "const-no-std",
    doctests_only: "doctests-only",
    does_not_compile: "does-not-compile",
    drop_order: "drop-order",
    early_exits: "early-exits",
    edition_2015: "edition-2015",
    example_via_helper: "example-via-helper",
    heavy_calls: "heavy-calls",
    look_dont_touch: "look-dont-touch",
    nested_cargo_lints: "nested-cargo-lints",
    no_tests: "no-tests",
    nondeterministic: "nondeterministic",
    odd_bytes: "odd bytes",
    odd_values: "odd-values",
    proc_macro: "proc-macro",
    process_exits: "process-exits",
    receivers_generics: "receivers-generics",
    runaway_mutants: "runaway-mutants",
    scratch_in_target: "scratch-in-target",
    #[cfg(unix)]
    socket_path_length: "socket-path-length",
    target_tmpdir_leftover: "target-tmpdir-leftover",
    two_dylibs: "two-dylibs",
    unsafe_layout: "unsafe-layout",
    workspace_outside_dep: "workspace-outside-dep",
    writes_beside_workspace: "writes-beside-workspace",
    zero_alloc: "zero-alloc",
}
