//! Write a test, and ask whether a finding is closed.

use crate::support::{Project, text};

const SHOP: &str = "pub fn postage(weight: u32) -> u32 {
    if weight > 20 {
        return weight * 3 + 7;
    }
    5
}
pub fn double(n: u32) -> u32 { n * 2 }
#[test] fn light() { assert_eq!(postage(1), 5); assert_eq!(double(5), 10); }
";

#[test]
fn a_finding_keeps_its_id_as_its_mutants_die_and_the_report_keeps_the_rest() {
    let project = Project::with_lib(SHOP).file(".cargo/invmine.toml", "operators = ['AOR']");
    let first = project.invmine([]).exits(0);
    let finding = &first.list("findings")[0];
    let (id, all) = (&text(&finding["id"])[..8], finding["mutants"].as_array().unwrap().len());
    let stored = || serde_json::from_str::<serde_json::Value>(&project.read("target/invmine/report.json")).unwrap();
    assert!(!project.text(["show", id]).exits(0).stdout.contains("out of date"));

    project.write("tests/heavy.rs", "#[test] fn heavy() { assert!(subject::postage(30) > 60); }");

    project.text(["show", id]).exits(0).prints("out of date");
    let partly = project.text(["run", id]).exits(2).prints(&format!("of {all} caught"));
    assert!(!partly.stdout.contains(&format!("{id}: 0 of")), "{}", partly.stdout);
    assert_eq!(stored()["mutants"].as_array().unwrap().len(), first.list("mutants").len());
    assert!(!project.text(["show", id]).exits(0).stdout.contains("out of date"));

    project.edit("tests/heavy.rs", "> 60", "== 97");
    project.text(["run", id]).exits(0).prints(&format!("{id}: {all} of {all} caught"));
    assert_eq!(stored()["findings"], serde_json::json!([]));
    project.text(["run", id, "--min-kill-rate=90"]).exits(1).says("cannot be used with");
    project.text(["run", "0123abcd"]).exits(1).says("no finding or mutant has the id `0123abcd`");
}

#[test]
fn a_narrowed_run_keeps_the_other_verdicts_and_takes_an_id() {
    let project = Project::with_lib(SHOP).file(".cargo/invmine.toml", "operators = ['AOR']");
    let first = project.invmine([]).exits(0);
    let id = text(&first.list("mutants")[0]["id"]);

    let narrowed = project.invmine(["-F", &id[..8]]).exits(0);

    assert_eq!(Vec::from_iter(narrowed.list("mutants").iter().map(|mutant| text(&mutant["id"]))), [id]);
    project.text(["show", "double"]).exits(0).prints("Tests catch 6 of its 6 mutants");
}
