//! The examples show what the README says that they do.

use crate::support::{Project, Run, repository, text};

pub fn example(name: &str) -> Project {
    let project = Project::copy_of(&format!("examples/{name}"));
    let runtime = format!("{:?}", repository().join("invmine-runtime"));
    project.write("Cargo.toml", project.read("Cargo.toml").replace("\"../../invmine-runtime\"", &runtime));
    project
}

/// The queue with no loop that a mutant can keep from ending, which takes seconds to prove in each run.
pub fn quick_queue() -> Project {
    let project = example("queue");
    project.edit("src/lib.rs", "while self.len > keep {", "for _ in (0..self.len).filter(|&held| held >= keep) {");
    project
}

fn of_type(run: &Run) -> Vec<String> {
    run.list("types")[0]["invariants"].as_array().unwrap().iter().map(|each| text(&each["text"])).collect()
}

#[test]
fn the_queue_needs_no_annotation() {
    let run = example("queue").invmine([]).exits(0);

    let deleted = run.mutant("self.pushed += 1;", "");
    assert_eq!((&deleted["outcome"], &deleted["diagnosis"]), (&"statistical".into(), &"broke-invariant".into()));
    assert!(of_type(&run).contains(&"self.len <= self.capacity".into()), "{:?}", of_type(&run));
    run.finds("Queue::pop", &["old(self.len) == 0 => result.is_none()"]);
    run.finds("Queue::len", &["result == self.len"]);
}

#[test]
fn the_stack_traces_what_is_marked() {
    let run = example("stack").invmine([]).exits(0);

    assert_eq!(run.outcome("self.peak = self.peak.max(self.len);", ""), "statistical");
    assert!(of_type(&run).contains(&"self.peak >= self.len".into()), "{:?}", of_type(&run));
    run.finds("Stack::top", &["self.len == 0 => result.is_none()"]);
    assert_eq!(run.function("Stack::dump")["calls"], 0);
    assert!(run.list("mutants").iter().all(|m| m["function"] != "Stack::dump" || m["outcome"] == "skipped"));
}

#[test]
fn on_the_stack_the_default_beats_one_cluster_and_kills_nothing_falsely() {
    let study =
        example("stack").invmine(["study", "--no-explore", "-k", "3", "--controls", "10"]).exits(0).json()["study"]
            .clone();

    let rows = study["rows"].as_array().unwrap();
    let (plain, own, number) = (&rows[0], &rows[8], |row: &serde_json::Value, key: &str| row[key].as_f64().unwrap());
    assert_eq!((rows.len(), &plain["k"], &own["algorithm"]), (9, &1.into(), &"invmine".into()));
    assert!(number(own, "detected") >= number(plain, "detected") && number(own, "implications") > 0.0, "{study:#}");
    assert!(number(&rows[3], "invariants_added") > 0.0 && number(&study, "false_kills") <= 1.0, "{study:#}");
}

#[test]
fn in_the_journal_only_the_order_of_calls_shows_a_missing_flush() {
    let project = example("journal");

    let deleted = project.invmine([]).exits(0).mutant("journal.flush()?;", "");

    assert_eq!(deleted["outcome"], "statistical");
    assert!(text(&deleted["notes"][1]).ends_with("the order of the calls is open, write, close"), "{deleted}");
    project.writing(&["accept", "--no-explore"]).exits(0);
    project.edit("src/lib.rs", "    journal.flush()?;\n", "");
    project.text(["check"]).exits(2).prints("the rule that `write` is always followed by `flush`");
}
