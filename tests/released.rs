//! The two promises: what a release stored opens whole, and what it offered is still offered.
//!
//! Each folder in `released/` but `example` holds what one release wrote for that example.

use crate::support::{Project, Run, repository, text};
use serde_json::Value;
use std::collections::BTreeSet;

const RELEASE: &str = "tests/released/format-1";

pub fn example() -> Project {
    Project::copy_of("tests/released/example")
}

fn stored(name: &str) -> String {
    std::fs::read_to_string(repository().join(RELEASE).join(name)).unwrap()
}

fn stored_json(name: &str) -> Value {
    serde_json::from_str(&stored(name)).unwrap()
}

fn path(name: &str) -> String {
    repository().join(RELEASE).join(name).display().to_string()
}

/// Fields may be added, and nothing else may differ.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            for (key, then) in fields {
                assert_keeps(&now[key], then, &format!("{place}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (now, then) in now.iter().zip(then) {
                assert_keeps(now, then, &format!("{place}[]"));
            }
        }
        // Reading a float back may change its last digit.
        (Value::Number(now), Value::Number(then)) => {
            assert!((now.as_f64().unwrap() - then.as_f64().unwrap()).abs() < 1e-9, "{place}: {now} was {then}");
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn a_report_is_shown_whole_and_still_yields_its_patch() {
    let project = example().file("target/invmine/report.json", stored("report.json"));

    assert_keeps(&project.invmine(["show", "--all"]).exits(0).json(), &stored_json("report.json"), "report");

    let fixed = |suggested: &Value| -> BTreeSet<String> {
        let suggestions = suggested["suggestions"].as_array().unwrap();
        suggestions.iter().flat_map(|it| it["kills"].as_array().unwrap()).map(text).collect()
    };
    let (now, then) =
        (fixed(&project.invmine(["suggest", "--invariants"]).exits(0).json()), fixed(&stored_json("suggested.json")));
    assert!(then.len() > 3 && now.is_superset(&then), "{now:?} lacks some of {then:?}");
}

#[test]
fn a_lock_passes_both_gates_catches_a_change_and_keeps_its_reasons() {
    let project = example().file("invmine.lock", stored("invmine.lock"));

    let check = project.invmine(["check"]).exits(0).json();
    for count in ["invariants", "judged_tests", "unjudged_tests"] {
        assert_eq!(check["check"][count], stored_json("checked.json")["check"][count], "{count}");
    }
    project.text(["--deny-new-survivors"]).exits(0);
    project.writing(&["accept", "--no-explore"]).exits(0);
    let reasons = |lock: String| lock.matches("reason = \"from the start\"").count();
    assert_eq!(reasons(project.read("invmine.lock")), reasons(stored("invmine.lock")));

    project.write("invmine.lock", stored("invmine.lock"));
    project.edit("src/lib.rs", "self.rung += 1", "self.rung += 2");
    project.edit("src/lib.rs", "as i8 - discount", "as i8 + discount");
    project.text(["check"]).exits(2).prints("self.rung == old(self.rung) + 1").prints("result == \"tea: 3\"");
}

#[test]
fn a_lock_of_the_third_generation_follows_its_survivors_and_holds_every_invariant() {
    let lock = std::fs::read_to_string(repository().join("tests/released/generation-3/invmine.lock")).unwrap();
    let project = example().file("invmine.lock", lock);

    let check = project.invmine(["check"]).exits(0).json();
    assert_eq!(check["check"]["invariants"], 8);

    // Its mutants get other ids.
    project.write("src/lib.rs", project.read("src/lib.rs").replace("fn refund", "fn pay_back"));
    let mutants = project.invmine(["--deny-new-survivors"]).exits(0).list("mutants");
    assert_eq!(mutants.iter().filter(|it| it["known"] == true).count(), 22);
}

#[test]
fn shards_merge_with_their_trained_models() {
    let project = example();

    let merged = project.invmine(["merge", &path("shard-0.json"), &path("shard-1.json")]).exits(0).json();

    assert_keeps(&merged, &stored_json("merged.json"), "merged");
    let model = serde_json::from_str(&project.read("target/invmine/model.json")).unwrap();
    assert_keeps(&model, &stored_json("model.json"), "model");
}

#[test]
fn a_trained_model_is_exported_whole_and_names_todays_blocks() {
    let project = example().file("../outside/log", stored("failure.log"));

    assert_eq!(project.text(["export", "--format", "arff", &path("model.json")]).stdout, stored("model.arff"));

    let located =
        project.invmine(["locate", "--from", "../outside/log", "--method", "bayes", "--model", &path("model.json")]);
    assert_keeps(&located.json(), &stored_json("located.json"), "located");
}

#[test]
fn traces_and_a_protocol_store_give_every_call() {
    let project = Project::empty();

    let calls = |report: &Value| -> Vec<String> {
        report["functions"].as_array().unwrap().iter().map(|it| format!("{} {}", it["name"], it["calls"])).collect()
    };
    let mined = project.invmine(["mine", "--no-explore", &path("traces")]).exits(0);
    assert_eq!(calls(&mined.json()), calls(&stored_json("mined.json")));
    mined.finds("Till::add", &["self.rung == old(self.rung) + 1"]);

    for source in ["traces", "protocols.json"] {
        let protocols = project.invmine(["protocols", &path(source)]).exits(0).list("protocols");
        assert_eq!(protocols[0]["counts"], stored_json("protocols.json")["types"]["Till"], "{source}");
    }
}

#[test]
fn settings_take_effect() {
    let project = example();
    project.write(".cargo/invmine.toml", stored("invmine.toml"));

    let listed = project.text(["list"]).exits(0).prints("in Till::add").stdout;

    assert!(!listed.contains("in unwanted") && !listed.contains("delete"), "{listed}");
    project.text(["merge", &path("shard-0.json"), &path("shard-1.json")]).exits(2).says("--min-kill-rate 99");
}

/// Each command's flags and the values that they list, from `--help`.
fn flags(project: &Project) -> BTreeSet<String> {
    let overview = project.text(["-h"]).stdout;
    let commands = overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|it| !it.is_empty());
    let mut flags = BTreeSet::new();
    for command in commands.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help") {
        for line in project.text([command, "-h"]).stdout.lines().map(str::trim).filter(|line| line.starts_with('-')) {
            let names: Vec<&str> = line.split([' ', ',']).filter(|word| !word.is_empty()).collect();
            let names: Vec<&str> = names.into_iter().take_while(|word| word.starts_with('-')).collect();
            flags.extend(names.iter().map(|name| format!("{command} {name}")));
            let values = line.split_once("[possible values: ").map_or("", |(_, rest)| rest.trim_end_matches(']'));
            flags.extend(values.split_terminator(", ").map(|value| format!("{command} {}={value}", names[0])));
        }
    }
    flags
}

fn add_fields(value: &Value, place: &str, fields: &mut BTreeSet<String>) {
    /// Their keys are the project's names.
    const MAPS: [&str; 5] = ["sources", "methods", "next", "breaking", "bindings"];
    let kind = match value {
        Value::Object(object) => {
            let is_map = MAPS.iter().any(|name| place.ends_with(name));
            for (key, value) in object {
                add_fields(value, &format!("{place}.{}", if is_map { "*" } else { key }), fields);
            }
            return;
        }
        Value::Array(items) => {
            items.iter().for_each(|item| add_fields(item, &format!("{place}[]"), fields));
            "list"
        }
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
    };
    fields.insert(format!("{place}: {kind}"));
}

/// The flags, and the JSON fields that each command prints for the example.
fn interface() -> BTreeSet<String> {
    let project = example();
    let mut offered = flags(&project);
    let mut note = |arguments: &str| {
        let arguments: Vec<&str> = arguments.split(' ').chain(["--format", "json"]).collect();
        // Generated calls add no field that the release had, and cost two builds.
        let quick = ["accept", "mine", "study"].contains(&arguments[0]).then_some("--no-explore");
        let run = project.writing(&[&arguments[..], quick.as_slice()].concat());
        offered.insert(format!("{} exits with {}", arguments.join(" "), run.exit_code.unwrap()));
        add_fields(&run.json(), &format!("{} ", arguments[0]), &mut offered);
    };
    for arguments in [
        "list",
        "run --timings --train --shard 0/1 --min-kill-rate 100",
        "suggest --no-explore --invariants",
        "suggest",
        "verify --sample 1",
        "accept",
        "show Till::add",
        "mine --validate --no-doctests",
        "protocols --no-doctests",
        "temporal --no-doctests",
        "study -k 3 --runs 2 --sample 20 --controls 1 --no-doctests",
    ] {
        note(arguments);
    }
    // A sample need not hold an unreached mutant, which has more fields.
    note(&format!("verify {}", text(&project.invmine(["list", "-F", "refund"]).list("mutants")[0]["id"])));
    project.edit("src/lib.rs", "self.rung += 1", "self.rung += 2");
    note("check --no-doctests");
    project.edit("src/lib.rs", "self.items += count", "self.items *= count");
    note("locate --no-doctests");
    note("run --no-doctests");
    offered
}

#[test]
fn every_flag_and_json_field_is_still_offered() {
    let (released, offered) = (stored("interface.txt"), interface());

    let lost: Vec<&str> = released.lines().filter(|line| !offered.contains(*line)).collect();

    assert!(released.lines().count() > 500 && lost.is_empty(), "{lost:#?}");
}

/// At a release that starts a format version: `cargo test record_a_release -- --ignored`, and give
/// the new folder a name and tests.
#[test]
#[ignore = "it writes fixtures"]
fn record_a_release() {
    let (project, folder) = (example(), repository().join("tests/released/new"));
    std::fs::create_dir_all(folder.join("traces")).unwrap();
    let keep = |name: &str, contents: &str| std::fs::write(folder.join(name), contents).unwrap();
    let kept = |name: &str| folder.join(name).display().to_string();

    keep("report.json", &project.invmine([]).exits(0).stdout);
    for trace in std::fs::read_dir(project.root.join("target/invmine/traces")).unwrap().map(Result::unwrap) {
        std::fs::copy(trace.path(), folder.join("traces").join(trace.file_name())).unwrap();
    }
    keep("suggested.json", &project.invmine(["suggest"]).exits(0).stdout);
    keep("mined.json", &project.invmine(["mine", "--no-explore", &kept("traces")]).exits(0).stdout);
    project.text(["protocols", "--store", &kept("protocols.json")]).exits(0);
    keep("shard-0.json", &project.invmine(["--train", "--shard", "0/2"]).exits(0).stdout);
    keep("shard-1.json", &project.invmine(["--train", "--shard", "1/2"]).exits(0).stdout);
    keep("merged.json", &project.invmine(["merge", &kept("shard-0.json"), &kept("shard-1.json")]).exits(0).stdout);
    keep("model.json", &project.read("target/invmine/model.json"));
    keep("model.arff", &project.text(["export", "--format", "arff"]).exits(0).stdout);
    project.writing(&["accept", "--no-explore", "--reason", "from the start"]).exits(0);
    keep("invmine.lock", &project.read("invmine.lock"));
    keep("checked.json", &project.invmine(["check"]).exits(0).stdout);

    project.edit("src/lib.rs", "boxes |= 1", "boxes |= 2");
    keep("failure.log", &Run::of(project.command("cargo").args(["test", "-q"]).output().unwrap()).stdout);
    project.edit("src/lib.rs", "boxes |= 2", "boxes |= 1");
    keep("located.json", &project.invmine(["locate", "--from", &kept("failure.log"), "--method", "bayes"]).stdout);

    let settings = "version = 1\nexclude_re = [\"in unwanted\"]\noperators = [\"AOR\", \"ASR\"]\n\
        no-doctests = true\njobs = 2\nmin-kill-rate = 99\n";
    project.write(".cargo/invmine.toml", settings);
    project.text(["list"]).exits(0);
    keep("invmine.toml", settings);
    keep("interface.txt", &interface().into_iter().map(|line| line + "\n").collect::<String>());
}
