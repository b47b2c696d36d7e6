//! All that a user reads, word for word. `cargo insta review` shows a change.

use crate::released::example;
use crate::support::{Project, text};
use insta::assert_snapshot;

/// The exit status and both streams, without what depends on the clock or on how `std` allocates.
fn transcript(project: &Project, arguments: &str) -> String {
    let run = project.writing(&Vec::from_iter(arguments.split_whitespace()));
    let streams = format!("--- stderr\n{}--- stdout\n{}", run.stderr, run.stdout);
    let timed = regex::Regex::new(
        r"(?m)^.* done, about .* left\n|\b\d+\.\d+ ?s\b| \(\d+\)( panicked)|-[0-9a-f]{16}|(Explored ).*|[\d,]+ (generated calls)",
    );
    let steady = timed.unwrap().replace_all(&streams, "$1$2$3");
    format!("$ cargo invmine {arguments}\nexit {}\n{steady}", run.exit_code.unwrap())
}

#[test]
fn a_run_and_what_follows_it() {
    let project = example();

    assert_snapshot!("list", transcript(&project, "list"));
    assert_snapshot!("run", transcript(&project, "--min-kill-rate 90"));
    assert_snapshot!("show_all", transcript(&project, "show --all"));
    assert_snapshot!("show_function", transcript(&project, "show Till::add"));
    let mutants = project.invmine(["show", "--all"]).list("mutants");
    let caught_or_left_out = ["killed", "hung", "skipped"].map(|outcome| {
        let mutant = mutants.iter().find(|mutant| mutant["outcome"] == outcome).unwrap();
        transcript(&project, &format!("show {}", text(&mutant["id"])))
    });
    assert_snapshot!("show_mutants", caught_or_left_out.concat());
    assert_snapshot!("sarif", transcript(&project, "show is_bulk --format sarif"));
    assert_snapshot!("suggest", transcript(&project, "suggest"));
    assert_snapshot!("verify", transcript(&project, "verify --sample 2"));
    assert_snapshot!("accept", transcript(&project, "accept --no-explore"));
    assert_snapshot!("lock", project.read("invmine.lock"));

    project.edit("src/lib.rs", "self.rung += 1", "self.rung += count + 1");
    project.edit("src/lib.rs", "fn label(name", "fn label(name @ _");
    project.edit("src/lib.rs", "fn print(&self)", "fn show(&self)");
    project.edit("src/lib.rs", "till.print()", "till.show()");
    assert_snapshot!("check", transcript(&project, "check"));
    assert_snapshot!("new_survivors", transcript(&project, "--deny-new-survivors -F Till"));
}

#[test]
fn what_is_mined() {
    let project = example();

    assert_snapshot!("mine", transcript(&project, "mine --no-explore --validate --no-doctests"));
    assert_snapshot!("protocols", transcript(&project, "protocols --no-doctests"));
    assert_snapshot!("temporal", transcript(&project, "temporal --no-doctests"));
    assert_snapshot!(
        "study",
        transcript(&project, "study --no-explore -k 3 --runs 2 --sample 9 --controls 1 --no-doctests")
    );
}

#[test]
fn suspects() {
    let project = example().committed();
    project.edit("src/lib.rs", "self.items += count", "self.items *= count");

    assert_snapshot!("locate", transcript(&project, "locate --no-doctests"));
}

#[test]
fn help() {
    assert_snapshot!("help", transcript(&Project::empty(), "-h"));
}
