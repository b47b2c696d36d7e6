//! Projects that are hard to instrument or to run, by kind.
//!
//! A comment such as `//~ + - killed` gives an edit on its line and the outcome, which is what a
//! plain edit and `cargo test` give. `missed` is `survived` or `statistical`, and `_` is nothing.

mod constants;
mod growth;
mod language;
mod layout;
mod macros;
mod processes;
mod sharing;
mod toolchains;

use crate::support::{Project, Run, files, manifest, text};

fn with_edition(edition: &str, source: &str) -> Project {
    Project::with_lib(source).file("Cargo.toml", manifest(edition, ""))
}

/// Runs invmine, and checks every marked edit and that no test was left out.
#[track_caller]
pub fn check(project: &Project, arguments: &[&str]) -> Run {
    check_marks(project, project.run(&[&["--format", "json"], arguments].concat()).exits(0))
}

/// Likewise, and gives the number of texts that the run compiled. The build script runs once for each.
#[track_caller]
fn check_and_count_builds(project: Project, arguments: &[&str]) -> usize {
    let script = r#"fn main() {
        let path = std::path::Path::new(&std::env::var_os("OUT_DIR").unwrap()).join("builds");
        std::fs::write(&path, std::fs::read_to_string(&path).unwrap_or_default() + "x").unwrap();
    }"#;
    let project = project.file("build.rs", script);
    let run = project.run(&[&["--format", "json"], arguments].concat()).exits(0);
    let outputs = files(&project.root.join("target/invmine/build/debug/build"));
    check_marks(&project, run);
    outputs.iter().filter(|(path, _)| path.ends_with("out/builds")).map(|(_, marks)| marks.len()).sum()
}

#[track_caller]
fn check_marks(project: &Project, run: Run) -> Run {
    assert_eq!(run.json().get("warnings"), None);
    let (mutants, mut verify) = (run.list("mutants"), vec!["verify".to_owned()]);
    for (path, bytes) in project.snapshot() {
        let file = path.to_str().unwrap().replace('\\', "/");
        for (line, number) in String::from_utf8_lossy(&bytes).lines().zip(1..) {
            for mark in line.split("//~").skip(1) {
                let [from, to, expected] = mark.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{line}") };
                let is_marked = |m: &&serde_json::Value| {
                    m["file"] == file
                        && m["line"] == number
                        && m["from"] == from
                        && m["to"] == to.trim_start_matches('_')
                };
                let outcomes = mutants.iter().filter(is_marked).map(|mutant| text(&mutant["outcome"]));
                let outcomes = outcomes.map(|name| name.replace("survived", "missed").replace("statistical", "missed"));
                assert_eq!(outcomes.collect::<Vec<_>>(), [expected], "{file}:{number}: {}", line.trim());
                verify.extend(
                    mutants.iter().filter(is_marked).filter(|_| expected != "skipped").map(|it| text(&it["id"])),
                );
            }
        }
    }
    assert!(verify.len() > 1, "no edit is marked");
    // Only `benches/marks` holds the marks themselves to plain edits, since that takes a build for each.
    if std::env::var_os("INVMINE_VERIFY_MARKS").is_some() {
        project.run(&Vec::from_iter(verify.iter().map(String::as_str))).exits(0);
    }
    run
}

#[track_caller]
fn check_all_traced(project: &Project) -> Run {
    let run = check(project, &[]);
    let summary = &run.json()["summary"];
    assert_eq!(summary["traced_functions"], summary["called_functions"]);
    run
}
