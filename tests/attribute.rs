//! `#[trace]` under plain `cargo test` and `cargo nextest run`.

use crate::support::{Project, Run, manifest, repository};
use invmine_runtime::trace::{Exit, Invocation, Reader};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const SOURCE: &str = r#"use invmine_runtime::{skip, trace};
    #[trace] pub enum Mode { Off, On { level: u8 } }
    #[trace] pub struct Lamp { pub mode: Mode, pub name: String }
    #[trace] impl Lamp {
        pub fn raise(&mut self, by: u8) -> u8 { self.mode = Mode::On { level: by }; self.hidden(); inner::twice(by) }
        #[skip] fn hidden(&self) {}
    }
    #[trace] mod inner { pub fn twice(x: u8) -> u8 { x.checked_mul(2).unwrap() } }
    #[trace] pub fn next(x: u32) -> u32 { x + 1 }
    pub fn unmarked() {}
    #[test] fn raises() { Lamp { mode: Mode::Off, name: "desk".into() }.raise(3); unmarked(); }
    #[test] #[should_panic] fn overflows() { inner::twice(200); }
    #[test] fn counts() { std::thread::spawn(|| (0..40).for_each(|x| drop(next(x)))).join().unwrap(); }"#;

/// The projects share a build folder, so that `syn` is compiled once, and so they take turns.
static BUILD_FOLDER: Mutex<()> = Mutex::new(());

fn annotated(source: &str) -> Project {
    let path = format!("path = {:?}", repository().join("invmine-runtime"));
    let dependencies = format!(
        "[dependencies]\ninvmine-runtime = {{ {path} }}
         [dev-dependencies]\ninvmine-runtime = {{ {path}, features = [\"record\"] }}"
    );
    Project::with_lib(source).file("Cargo.toml", manifest("2021", &dependencies))
}

fn build_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("annotated")
}

/// Gives the library that it built too.
fn cargo(project: &Project, arguments: &[&str]) -> (Run, Vec<u8>) {
    let _turn = BUILD_FOLDER.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    // Cargo goes by the time of a change, and another project may have been built since.
    project.write("src/lib.rs", project.read("src/lib.rs"));
    let mut command = project.command(env!("CARGO"));
    command.args(arguments).env("CARGO_TARGET_DIR", build_folder()).env("INVMINE_TRACE", project.root.join("traces"));
    let run = Run::of(command.output().unwrap());
    (run, std::fs::read(build_folder().join("debug/libsubject.rlib")).unwrap_or_default())
}

fn trace_files(project: &Project) -> Vec<PathBuf> {
    std::fs::read_dir(project.root.join("traces")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn describe(call: &Invocation) -> String {
    let list = |values: &[_]| values.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let exit = if let Exit::Returned(outputs) = &call.exit { list(outputs) } else { format!("{:?}", call.exit) };
    format!("{}: {}({}) -> {exit}", call.test, call.function.name, list(&call.inputs))
}

fn check_traces(project: &Project) {
    let readers = trace_files(project).into_iter().map(|path| Reader::new(std::fs::File::open(path).unwrap()).unwrap());
    let mut calls: Vec<String> = readers.flatten().map(|call| describe(&call.unwrap())).collect();
    calls.sort();
    assert_eq!(
        calls[40..],
        [
            "overflows: twice(200) -> Panicked",
            r#"raises: Lamp::raise(Lamp { mode: Mode::Off, name: "desk" }, 3) -> 6, Lamp { mode: Mode::On { level: 3 }, name: "desk" }"#,
            "raises: twice(3) -> 6",
        ]
    );
    assert!(calls[0].ends_with(": next(0) -> 1"));
    // Only Linux passes a thread's name on to the threads that it starts.
    assert!(calls[0].starts_with("counts") || !cfg!(target_os = "linux"));
}

#[test]
fn cargo_test_writes_traces_that_mine_reads_even_when_cut() {
    let project = annotated(SOURCE);

    cargo(&project, &["test", "--lib"]).0.exits(0);

    check_traces(&project);
    let elsewhere = Project::empty();
    elsewhere
        .invmine(["mine", "--no-explore", project.root.join("traces").to_str().unwrap()])
        .finds("next", &["result == x + 1"]);
    let whole = std::fs::read(&trace_files(&project)[0]).unwrap();
    elsewhere.write("cut.trace", &whole[..whole.len() - 31]);
    elsewhere.invmine(["mine", "--no-explore", "cut.trace"]).exits(0).finds("next", &["result == x + 1"]);
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_writes_the_same_calls() {
    let project = annotated(SOURCE);

    cargo(&project, &["nextest", "run"]).0.exits(0);

    check_traces(&project);
}

#[test]
fn a_normal_build_gains_no_code() {
    let (run, library) = cargo(&annotated(SOURCE), &["build"]);

    let holds = |word: &str| memchr::memmem::find(&library, word.as_bytes()).is_some();
    assert!(!run.exits(0).stderr.contains("warning"));
    assert!(holds("unmarked") && !holds("__INVMINE") && !holds("__invmine"));
}

#[test]
fn a_misplaced_attribute_is_a_clear_error() {
    let project = annotated(
        "use invmine_runtime::trace;
         #[trace] pub const LIMIT: u8 = 1;
         #[trace] pub const fn limit() -> u8 { LIMIT }
         #[trace(fast)] pub fn f() {}",
    );

    cargo(&project, &["build"])
        .0
        .says("`#[trace]` belongs on a function with a body")
        .says("`#[trace]` cannot record a `const fn`")
        .says("unknown option")
        .says("due to 3 previous errors");
}
