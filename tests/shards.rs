//! `--shard` and `merge`.

use crate::support::{Project, text};
use std::collections::BTreeSet;

pub const LIBRARY: &str = "pub fn area(w: u32, h: u32) -> u32 { w * h }
    pub fn is_full(len: u32) -> bool { len >= 8 }
    pub fn middle(a: u32, b: u32) -> u32 { a + (b - a) / 2 }
    #[test] fn areas() { assert_eq!(area(2, 3), 6); }
    #[test] fn far_from_the_limit() { assert!(is_full(20) && !is_full(1)); }
    #[test] fn middles() { assert_eq!(middle(4, 10), 7); }\n";

fn save_shard(project: &Project, shard: &str, name: &str, flags: &[&str]) {
    let run = project.run(&[&["--shard", shard, "--format", "json"], flags].concat()).exits(0);
    project.write(format!("../outside/{name}"), run.stdout);
}

#[test]
fn shards_are_balanced_and_an_edit_moves_no_other_function() {
    let functions: String = (0..40).map(|n| format!("pub fn f{n}(a: u32) -> u32 {{ a * {n} + a / 7 }}\n")).collect();
    let project = Project::with_lib(&functions);
    let ids = |shard| -> BTreeSet<String> {
        project.invmine(["list", "--shard", shard]).list("mutants").iter().map(|it| text(&it["id"])).collect()
    };

    let shards = ["0/3", "1/3", "2/3"].map(ids);

    let all = ids("0/1");
    assert_eq!(shards.iter().map(BTreeSet::len).sum::<usize>(), all.len());
    assert_eq!(shards.iter().flatten().cloned().collect::<BTreeSet<_>>(), all);
    assert!(shards.iter().all(|shard| shard.len().abs_diff(all.len() / 3) <= all.len() / 30));
    project.write("src/lib.rs", format!("pub fn new(a: u8) -> u8 {{ a + 1 }}\n{functions}"));
    assert!(ids("1/3").is_superset(&shards[1]));
    project.text(["--shard", "3/3"]).exits(1).says("K from 0 to N - 1");
}

#[test]
fn merged_shards_equal_one_run_and_meet_the_gates_together() {
    let project = Project::with_lib(LIBRARY).file(".cargo/invmine.toml", "min-kill-rate = 100");
    let whole = project.invmine(["--train"]).exits(2);
    let rows =
        || project.text(["export", "--format", "arff"]).stdout.lines().map(String::from).collect::<BTreeSet<_>>();
    let trained = rows();
    save_shard(&project, "0/2", "0.json", &["--train"]);
    save_shard(&project, "1/2", "1.json", &["--train"]);
    assert_ne!(rows(), trained);

    let merged =
        project.invmine(["merge", "../outside/1.json", "../outside/0.json"]).exits(2).says("below `--min-kill");

    assert_eq!((merged.list("mutants"), &merged.json()["summary"]), (whole.list("mutants"), &whole.json()["summary"]));
    assert_eq!(rows(), trained);
    let elsewhere =
        ["0", "1"].iter().fold(Project::empty(), |it, n| it.file(n, project.read(&format!("../outside/{n}.json"))));
    elsewhere
        .text(["merge", "0", "1", "--min-kill-rate", "50"])
        .exits(0)
        .prints("src/lib.rs:2:44: `>=` replaced with `>`");
}

#[test]
fn merge_refuses_missing_repeated_and_mismatched_shards() {
    let project = Project::with_lib(LIBRARY);
    save_shard(&project, "0/2", "first", &[]);
    save_shard(&project, "1/3", "third", &[]);
    save_shard(&project, "1/2", "filtered", &["--operators", "AOR"]);
    project.write("../outside/whole", project.invmine([]).stdout);
    project.write("../outside/torn", &project.read("../outside/first")[..200]);
    project.edit("src/lib.rs", "is_full(20)", "is_full(8)");
    save_shard(&project, "1/2", "edited", &[]);

    project.text(["merge", "../outside/first"]).exits(1).says("missing shards: 1/2");
    for (other, cause) in [
        ("first", "shard 0/2 is repeated"),
        ("third", "its own number of shards"),
        ("filtered", "its own choice of mutants"),
        ("edited", "its own source"),
        ("whole", "whole is not a finished shard"),
        ("torn", "cannot read the report ../outside/torn"),
    ] {
        project.text(["merge", "../outside/first", &format!("../outside/{other}")]).exits(1).says(cause);
    }
}

#[test]
fn a_work_folder_is_never_one_that_holds_other_files() {
    let project = Project::with_lib(LIBRARY).cleaned();

    project.text(["--work-dir", "src"]).exits(1).says("src holds other files");
    project.text(["--work-dir", "../outside/work"]).exits(0);

    assert!(project.read("../outside/work/report.json").contains("kill_rate") && !project.root.join("target").exists());
}
