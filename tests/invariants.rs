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

    let run = project.invmine(["mine", "--no-explore"]).exits(0);

    run.finds("float", &["result == x"]);
    run.finds("letter", &["result == 'é'"]);
    run.finds("text", &["result.len() == text.len() + 1"]);
    run.finds("tuple", &["result.0 == 2 * x + 1", "result.1"]);
    run.finds("parse", &["result.is_ok()", "result.is_ok() => result.unwrap() == x"]);
    run.finds("shape", &["matches!(result, Shape::Line(..))"]);
    run.finds("copy", &["result.len() == items.len() + 1"]);
    run.finds("insert", &["set.len() == old(set.len()) + 1"]);
    run.finds("generic", &["result.is_some() => result.unwrap() == value"]);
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

    let run = project.invmine(["mine", "--no-explore"]);

    assert_eq!(run.function("check")["calls"], 50);
    run.finds("check", &["result == n + 1"]);
}

#[test]
fn a_file_that_is_no_trace_is_named() {
    let project = Project::empty().file("notes.trace", "some notes").file("folder/other", "");

    project
        .text(["mine", "--no-explore", "notes.trace"])
        .exits(1)
        .says("notes.trace")
        .says("it is not an invmine trace");
    project.text(["mine", "--no-explore", "folder"]).exits(1).says("folder holds no trace");
    project.text(["mine", "--no-explore", "absent"]).exits(1).says("there is no absent");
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

        project
            .invmine(["mine", "--no-explore", "--no-doctests"])
            .finds("Counter::bump", &["self.count == old(self.count) + 1"]);
    }
}

#[test]
fn what_an_untested_branch_would_break_is_shown_as_never_tried() {
    let project = Project::with_lib(
        "pub fn half(n: i32) -> Option<i32> { if n < 0 { return None; } Some(n / 2) }
         pub fn next(n: i32) -> i32 { n + 1 }
         #[test] fn low() { for n in 0..30 { half(n); next(n); } }
         #[test] fn high() { for n in (0..3).chain(50..80) { half(n); next(n); } }",
    );

    let run = project.text(["mine", "--no-explore", "--validate"]).exits(0);

    run.prints("never tried: an input that gives result.is_none()")
        .prints("exit   result == n + 1")
        .prints("0 of 2 tests");
}

#[test]
fn validation_names_a_test_that_the_others_do_not_predict() {
    let project = Project::with_lib(
        "pub fn next(n: u8) -> u8 { n.wrapping_add(1) }
         #[test] fn low() { for n in 0..40 { next(n); } }
         #[test] fn top() { next(255); }",
    );

    let holdout = &project.invmine(["mine", "--no-explore", "--validate"]).json()["holdout"];

    assert_eq!(*holdout, serde_json::json!({ "tests": 2, "breaking": { "top": ["next: result == n + 1"] } }));
}

#[test]
fn types_of_one_name_each_keep_their_own_invariants() {
    let module = |name: &str, step: &str| {
        format!(
            "pub mod {name} {{
                pub struct Range {{ a: i32, b: i32 }}
                impl Range {{
                    pub fn new(a: i32, by: i32) -> Self {{ Self {{ a, b: a {step} by }} }}
                    pub fn shift(&mut self, by: i32) {{ self.a += by; self.b += by; }}
                }}
                #[test] fn few() {{ for n in 1..30 {{ Range::new(n * 7 % 11, n).shift(n % 5); }} }}
                #[test] fn more() {{ for n in 30..70 {{ Range::new(n * 5 % 13, n).shift(n % 7); }} }}
            }}"
        )
    };
    let project = Project::with_lib(&(module("up", "+") + &module("down", "-")));

    let types = project.invmine(["mine", "--no-explore"]).exits(0).list("types");
    let mined = Vec::from_iter(
        types
            .iter()
            .map(|it| format!("{} {}", it["name"], it["invariants"].as_array().unwrap().last().unwrap()["text"])),
    );
    assert_eq!(mined, [r#""subject::down::Range" "self.b < self.a""#, r#""subject::up::Range" "self.b > self.a""#]);
    assert_eq!(project.invmine(["protocols", "--type", "Range"]).exits(0).list("protocols").len(), 2);
    assert_eq!(project.invmine(["protocols", "--type", "up::Range"]).exits(0).list("protocols").len(), 1);
}

#[test]
fn free_locks_other_crates_types_and_the_exit_state_of_async_functions_are_traced() {
    let source = "use std::sync::{Arc, Mutex};
        pub struct Tally { shared: Arc<Mutex<u32>>, own: u32 }
        impl Tally {
            pub fn count(&self) { *self.shared.lock().unwrap() += 1; }
            pub fn peek(&self) -> u32 { self.own }
            pub async fn later(&mut self) { self.own += 1; }
        }
        pub fn size(text: &bytes::Bytes) -> usize { text.len() }
        #[test] fn counts() {
            let mut tally = Tally { shared: Arc::default(), own: 0 };
            for n in 0..40 {
                tally.count();
                let waker = &mut std::task::Context::from_waker(std::task::Waker::noop());
                assert!(std::pin::pin!(tally.later()).poll(waker).is_ready());
                assert_eq!(size(&vec![7; n].into()), n);
                // Tracing must not wait for it.
                let _held = tally.shared.lock().unwrap();
                tally.peek();
            }
        }";
    let project = Project::with_lib(source);
    project.edit(
        "Cargo.toml",
        "[workspace]",
        "[dependencies]
bytes = '1'
[workspace]",
    );

    let run = project.invmine(["mine", "--no-explore"]).exits(0);

    run.finds("Tally::count", &["self.shared.lock() == old(self.shared.lock()) + 1"]);
    run.finds("Tally::later", &["self.own == old(self.own) + 1"]);
    run.finds("size", &["result == text.len()"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_and_what_only_its_unit_tests_name_get_invariants_from_generated_calls() {
    let main = r#"fn framed(word: &str) -> String { format!("[{word}]") }
        #[allow(dead_code)]
        fn day(n: u32) -> u32 { n % 7 }
        fn main() { std::env::args().skip(1).for_each(|word| println!("{}", framed(&word))) }
        #[cfg(test)] mod tests { use super::*; #[test] fn once() { assert_eq!(day(8), 1); } }"#;
    let project = Project::empty().file("Cargo.toml", manifest("2024", "")).file("src/main.rs", main);

    let run = project.invmine(["mine"]).exits(0);

    run.finds("framed", &["result.len() == word.len() + 2"]);
    run.finds("day", &["result <= n"]);
}
