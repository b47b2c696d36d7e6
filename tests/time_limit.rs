//! Runs that end at a limit, and those that go on from there.

use crate::support::{Project, Run, text};

/// While `$OUTSIDE/hold` exists, one mutant keeps its test waiting for longer than any limit here.
const SOURCE: &str = r#"pub fn first(a: u8) -> u8 { a + 1 }
    pub fn untested(a: u8) -> u8 { a * 3 }
    pub fn last(a: u8) -> u8 { a << 1 }
    #[test] fn checks() {
        let _socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let hold = std::path::Path::new(&std::env::var("OUTSIDE").unwrap()).join("hold");
        assert_eq!(first(1), 2);
        while last(8) == 4 && hold.exists() { std::thread::sleep(std::time::Duration::from_millis(20)) }
        assert_eq!(last(8), 16);
    }"#;

fn pending(run: &Run) -> Vec<String> {
    run.list("mutants").iter().filter(|mutant| mutant["pending"] == true).map(|mutant| text(&mutant["to"])).collect()
}

#[test]
fn a_run_ends_with_an_estimate_which_gates_go_by_and_the_next_goes_on() {
    let project = Project::with_lib(SOURCE).committed();
    let whole = project.invmine([]).exits(0);
    project.writing(&["accept", "--no-explore"]).exits(0);
    project.write("../outside/hold", "");

    let run = project.invmine(["--time-limit=8", "--shard=0/1", "--deny-new-survivors", "--allow-unjudged"]);

    let run = run.exits(1).says("the gate cannot decide, with 1 mutant pending");
    let summary = &run.json()["summary"];
    let [low, high] = ["low", "high"].map(|end| summary["estimate"][end].as_f64().unwrap());
    let rate = whole.json()["summary"]["kill_rate"].as_f64().unwrap();
    assert_eq!((pending(&run), &summary["pending"]), (vec![">>".to_owned()], &1.into()));
    assert!(low < rate && rate <= high && high - low < 15.0, "{summary}");
    project.text(["show", "--all"]).exits(0).prints("with 95% confidence").prints("1 pending");

    project.write("../outside/shard.json", &run.stdout);
    let gate = |least: f64| project.text(["merge", "../outside/shard.json", "--min-kill-rate", &least.to_string()]);
    gate(low - 0.2).exits(0);
    gate(low + 1.0).exits(1).says("cannot decide on a rate between");
    gate(high + 1.0).exits(2).says("the kill rate is at most");

    std::fs::remove_file(project.outside().join("hold")).unwrap();
    let rest = project.invmine(["--time-limit=200"]).exits(0).says("Reusing 6 verdicts");
    assert_eq!(crate::cache::verdicts(&rest), crate::cache::verdicts(&whole));
    assert_eq!(rest.json()["summary"].get("estimate"), None);
}

#[test]
fn a_limit_that_ends_the_build_still_gives_a_report_and_passes_no_gate() {
    let script = "fn main() { std::thread::sleep(std::time::Duration::from_secs(600)) }";
    let project = Project::with_lib(SOURCE).file("build.rs", script).committed();

    let run = project.invmine(["--time-limit=1"]).exits(0).says("the time limit came before the first mutant");

    assert_eq!(pending(&run).len(), run.list("mutants").len());
    assert_eq!(run.json()["summary"]["estimate"], serde_json::json!({ "low": 0.0, "high": 100.0 }));
    project.text(["--time-limit=1", "--min-kill-rate=1"]).exits(1);
    project.edit("src/lib.rs", "a + 1", "1 + a");
    let review = project.text(["review", "HEAD", "--time-limit=2", "--allow-unjudged"]);
    review.exits(1).prints("`first`: the time limit came first");
}
