//! What `mine` finds in an unannotated project.

use crate::support::{Project, manifest};

#[test]
fn every_kind_of_value_is_traced() {
    let project = Project::with_lib(
        r#"use std::collections::{BTreeMap, HashSet, VecDeque};
        pub enum Shape { Dot, Line(u32) }
        pub fn float(x: f64) -> f64 { x }
        pub fn letter(_n: u8) -> char { 'é' }
        pub fn text(text: &str) -> String { format!("{text}!") }
        pub fn tuple(x: i64) -> (i64, bool) { (2 * x + 1, true) }
        pub fn parse(x: u8) -> Result<u8, String> { Ok(x) }
        pub fn shape(x: u32) -> Shape { Shape::Line(x) }
        pub fn copy(items: &[u8]) -> VecDeque<u8> { items.iter().copied().chain([0]).collect() }
        pub fn insert(set: &mut HashSet<u8>, map: &BTreeMap<u8, u8>) { set.insert(map.len() as u8); }
        pub fn generic<T>(value: T) -> Option<T> { Some(value) }
        #[cfg(test)] fn work(from: u8) {
            let (mut set, mut map) = (HashSet::new(), BTreeMap::new());
            for n in from..from + 30 {
                let _ = (float(f64::from(n) / 3.0), letter(n), text(&"a".repeat(n.into())), tuple(n.into()), parse(n));
                let _ = (shape(n.into()), copy(&vec![n; n.into()]), generic(i16::from(n)));
                map.insert(n, n);
                insert(&mut set, &map);
            }
        }
        #[test] fn low() { work(2) }
        #[test] fn high() { work(40) }"#,
    );

    let run = project.invmine(["mine"]).exits(0);

    run.finds("float", &["result == x"]);
    run.finds("letter", &["result == 'é'"]);
    run.finds("text", &["result.len() == text.len() + 1"]);
    run.finds("tuple", &["result.0 == 2 * x + 1", "result.1"]);
    run.finds("parse", &["result.is_ok()", "result.unwrap() == x"]);
    run.finds("shape", &["matches!(result, Shape::Line(..))"]);
    run.finds("copy", &["result.len() == items.len() + 1"]);
    run.finds("insert", &["set.len() == old(set.len()) + 1"]);
    run.finds("generic", &["result.unwrap() == value"]);
    assert_eq!(run.function("float")["calls"], 60);
}

#[test]
fn calls_on_other_threads_and_calls_that_panic_are_counted() {
    let project = Project::with_lib(
        "pub fn check(n: u32) -> u32 { assert!(n % 10 != 0); n + 1 }
         #[test] fn threads() {
             let threads: Vec<_> = (0..50).map(|n| std::thread::spawn(move || check(n))).collect();
             assert_eq!(threads.into_iter().filter_map(|thread| thread.join().err()).count(), 5);
         }",
    );

    let run = project.invmine(["mine"]);

    assert_eq!(run.function("check")["calls"], 50);
    run.finds("check", &["result == n + 1"]);
}

#[test]
fn a_file_that_is_no_trace_is_named() {
    let project = Project::empty().file("notes.trace", "some notes").file("folder/other", "");

    project.text(["mine", "notes.trace"]).exits(1).says("notes.trace").says("it is not an invmine trace");
    project.text(["mine", "folder"]).exits(1).says("folder holds no trace");
    project.text(["mine", "absent"]).exits(1).says("there is no absent");
}

#[test]
fn exit_state_is_traced_in_every_edition() {
    for edition in ["2015", "2018", "2021"] {
        let project = Project::empty().file("Cargo.toml", manifest(edition, "")).file(
            "src/lib.rs",
            "pub struct Counter { count: u32 }
             impl Counter { pub fn bump(&mut self) { self.count += 1 } }
             #[test] fn counts() { let mut counter = Counter { count: 0 }; for _ in 0..40 { counter.bump() } }",
        );

        project.invmine(["mine", "--no-doctests"]).finds("Counter::bump", &["self.count == old(self.count) + 1"]);
    }
}
