//! Daikon's files, in and out.

use crate::examples::example;
use crate::support::Project;

const DECLARATIONS: &str = "DECLARE\nstd.twice(int):::ENTER\nx\nint # isParam=true\nint\n1\n\n\
                            DECLARE\nstd.twice(int):::EXIT1\nx\nint # isParam=true\nint\n1\nreturn\nint\nint\n1\n";

fn samples() -> String {
    let call = |x: i32| {
        format!("std.twice(int):::ENTER\nx\n{x}\n1\n\nstd.twice(int):::EXIT1\nx\n{x}\n1\nreturn\n{}\n1\n\n", 2 * x)
    };
    (10..30).map(call).collect()
}

#[test]
fn daikons_files_are_mined_with_no_project_and_in_any_order() {
    let project = Project::empty().file("my run.dtrace", samples()).file("my run.decls", DECLARATIONS);

    let line = "std.twice(int):::EXIT\nreturn - 2 * orig(x) == 0\n";
    project.text(["mine", "--no-explore", "--format", "daikon", "my run.dtrace", "my run.decls"]).exits(0).prints(line);
    project.invmine(["mine", "--no-explore", "."]).finds("std.twice(int)", &["return - 2 * orig(x) == 0"]);
    project
        .text(["mine", "--no-explore", "my run.dtrace"])
        .exits(1)
        .says("my run.dtrace:1: `std.twice(int):::ENTER` is not declared");
    project.text(["mine", "--no-explore", "my run.decls"]).exits(1).says("holds no finished call");
}

#[test]
fn an_export_reads_back_and_a_cut_one_names_its_line() {
    let project = example("queue");
    let path = project.outside().join("queue.dtrace.gz");
    let name = path.to_str().unwrap();

    project.text(["export", "-o", name]).exits(0);

    project
        .text(["mine", "--no-explore", "--format", "daikon", name])
        .exits(0)
        .prints("Queue:::OBJECT\n")
        .prints("self.capacity > self.front\n");
    let bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
    project
        .text(["mine", "--no-explore", name])
        .exits(1)
        .says("queue.dtrace.gz:")
        .says("the file is cut off or damaged here");
}

#[test]
fn an_exported_list_is_the_contents_of_a_variable() {
    let project = Project::with_lib("pub fn first(all: &[u8]) -> u8 { all[0] }\n#[test] fn one() { first(&[4, 5]); }");

    let run = project.text(["export"]).exits(0);

    run.prints("variable all\n  var-kind variable\n  dec-type long[]\n  rep-type hashcode\n")
        .prints("variable all[..]\n  var-kind array\n  enclosing-var all\n  array 1\n")
        .prints("all\nnonsensical\n2\nall[..]\n[4 5]\n1\n");
}

#[test]
fn a_format_that_a_command_lacks_is_refused() {
    Project::empty().text(["list", "--format", "daikon"]).exits(1).says("choose from text, json");
}
