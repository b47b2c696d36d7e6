//! `list` and `show`.

use crate::support::{Project, text};

const SOURCE: &str = "pub fn half(a: u8) -> u8 { a / 2 }\n#[test] fn runs() { half(8); }\n";

#[test]
fn ids_survive_edits_elsewhere() {
    let ids = |source: &str| {
        let mut mutants = Project::with_lib(source).invmine(["list"]).list("mutants");
        mutants.retain(|mutant| mutant["function"] == "half");
        mutants.iter().map(|mutant| text(&mutant["id"])).collect::<Vec<_>>()
    };
    let edited =
        "\u{feff}//! Notes.\r\nfn other(a: u8) -> u8 { a / 2 }\r\n\r\npub fn half(a: u8) -> u8 {\r\n    a/2\r\n}";

    assert_eq!(ids(SOURCE).len(), 4);
    assert_eq!(ids(SOURCE), ids(edited));
    assert_ne!(ids(SOURCE), ids(&SOURCE.replace("/ 2", "/ 3")));
}

#[test]
fn list_builds_nothing() {
    let project = Project::with_lib(SOURCE).cleaned();

    project.text(["list"]).exits(0).prints("src/lib.rs:1:30: replace / with * in half");

    assert!(!project.root.join("target").exists());
}

#[test]
fn show_prints_a_mutant_or_a_function() {
    let project = Project::with_lib(SOURCE);
    let id = text(&project.invmine(["list"]).mutant("/", "*")["id"]);
    project.text(["show", &id[..6]]).exits(0).prints("with no verdict yet");
    project.text(["show", "half"]).exits(1).says("run `cargo invmine` first");

    project.text([]).exits(0);

    project.text(["show", &id[..6]]).prints("`result` is now `16` instead of `4`");
    project.text(["show", "half"]).prints("src/lib.rs:1, 1 call").prints("Tests catch 0 of its 4 mutants");
    project.text(["show", "third"]).exits(1).says("no mutant or function is called `third`");
}

#[test]
fn show_never_speaks_of_a_file_that_has_changed() {
    let project = Project::with_lib(SOURCE);
    project.text([]).exits(0);
    project.write("src/lib.rs", "// é\n");

    let run = project.text(["show", "--all"]).exits(0).says("src/lib.rs changed since the last run");

    assert!(!run.stdout.contains("half"));
}

#[test]
fn a_damaged_or_later_report_is_named() {
    let project = Project::with_lib(SOURCE);

    project.write("target/invmine/report.json", "{ \"format\": 1, ");
    project.text(["show", "--all"]).exits(1).says("report.json").says("writes it anew");
    project.write("target/invmine/report.json", "{ \"format\": 99 }");
    project.text(["show", "--all"]).exits(1).says("it has format 99");
}
