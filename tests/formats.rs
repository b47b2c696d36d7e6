//! SARIF and Stryker's schema.

use crate::support::{Project, Run, manifest, repository};
use serde_json::json;

const SOURCE: &str = "\u{feff}pub fn is_full(len: u32) -> bool { let _ = '🦀'; len >= 8 }\r
    pub fn unused(items: [u8; 2]) -> u8 { items[0] + 1 }\r
    #[test] fn far_from_the_limit() { assert!(is_full(20) && !is_full(1)); }";

fn project() -> Project {
    Project::empty().file("Cargo.toml", manifest("2024", "[lib]\npath = 'my lïb.rs'")).file("my lïb.rs", SOURCE)
}

/// `.ci/tools` fetches the published schemas.
#[test]
#[ignore = "needs jsonschema and the schemas"]
fn sarif_and_strykers_report_fit_their_schemas() {
    let project = project();
    let assert_valid = |run: Run, schema: &str| {
        let schema = repository().join("target/ci-tools").join(schema);
        project.write("../outside/document.json", &run.stdout);
        let mut check = project.command("jsonschema");
        Run::of(check.args(["-i", "../outside/document.json"]).arg(schema).output().unwrap()).exits(0);
    };

    assert_valid(project.text(["--format", "sarif"]).exits(0), "sarif.json");
    assert_valid(project.text(["--format", "stryker"]).exits(0), "stryker.json");
    project.edit("my lïb.rs", ">= 8", "< 8");
    assert_valid(project.text(["--format", "sarif"]).exits(4), "sarif.json");
}

#[test]
fn sarif_has_paths_from_the_repository_and_all_that_github_requires() {
    let mut project = Project::empty()
        .file("server/Cargo.toml", crate::support::manifest("2024", ""))
        .file("server/src/lib.rs", "pub fn one() -> u8 { 2 }\n#[test] fn fails() { assert_eq!(one(), 1) }")
        .committed();
    project.root.push("server");

    let run = &project.text(["locate", "--format", "sarif"]).exits(0).json()["runs"][0];

    let place = &run["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "server/src/lib.rs");
    assert_eq!(place["region"], json!({ "startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 25 }));
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        assert!(rule["fullDescription"]["text"].is_string() && rule["help"]["text"].is_string(), "{rule}");
    }
}

#[test]
fn sarif_holds_what_there_is_to_act_on() {
    let project = project();

    let run = project.text(["--format", "sarif", "--min-kill-rate", "100"]).exits(2);

    let results = &run.json()["runs"][0]["results"];
    assert_eq!([&results[0]["ruleId"], &results[1]["ruleId"]], ["unreached", "same-result"]);
    let place = &results[1]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20l%C3%AFb.rs");
    assert_eq!(place["region"], json!({ "startLine": 1, "startColumn": 53, "endLine": 1, "endColumn": 55 }));

    project.writing(&["accept", "--no-explore"]).exits(0);
    assert_eq!(project.text(["show", "--all", "--format", "sarif"]).json()["runs"][0]["results"], json!([]));
    project.edit("my lïb.rs", ">= 8", "< 8");
    let failing = project.text(["--format", "sarif"]).exits(4);
    assert_eq!(failing.json()["runs"][0]["results"][0]["ruleId"], "suspect");
}

#[test]
fn strykers_report_holds_every_mutant_at_its_place() {
    let project = project();

    let run = project.text(["--format", "stryker"]).exits(0);

    let file = &run.json()["files"]["my lïb.rs"];
    let mutants = file["mutants"].as_array().unwrap();
    let with = |replacement: &str| mutants.iter().find(|mutant| mutant["replacement"] == replacement).unwrap();
    assert_eq!([">", "<", "-"].map(|to| &with(to)["status"]), ["Survived", "Killed", "NoCoverage"]);
    assert_eq!(
        with(">")["location"],
        json!({ "start": { "line": 1, "column": 54 }, "end": { "line": 1, "column": 56 } })
    );
    assert_eq!(
        (mutants.len(), file["source"].as_str()),
        (project.invmine([]).list("mutants").len(), Some(&SOURCE[3..]))
    );
}
