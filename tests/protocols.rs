//! `protocols` and `temporal`.

use crate::examples::example;
use crate::support::{Project, text};
use serde_json::json;

#[test]
fn objects_are_followed_through_boxes_and_threads_and_a_missing_close_is_listed() {
    let project = Project::with_lib(
        "pub struct Log { lines: Vec<u32> }
         impl Log {
             pub fn open() -> Option<Self> { Some(Self { lines: Vec::new() }) }
             pub fn write(&mut self, line: u32) { self.reserve(); self.lines.push(line) }
             fn reserve(&mut self) { self.lines.reserve(1) }
             pub fn close(self) {}
         }
         #[test] fn careful() {
             for n in 0..200 {
                 let mut log = Log::open().unwrap();
                 log.write(n);
                 let mut boxed = Box::new(log);
                 boxed.write(n);
                 std::thread::spawn(move || boxed.close()).join().unwrap();
             }
         }
         #[test] fn careless() { Log::open().unwrap().write(1) }",
    );
    let store = project.outside().join("model.json");
    let store = store.to_str().unwrap();

    let log = project.invmine(["protocols", "--store", store]).exits(0).list("protocols").remove(0);

    assert_eq!([&log["type"], &log["start"], &log["end"]], [&json!("Log"), &json!(["open"]), &json!(["close"])]);
    assert_eq!(log["transitions"], json!([["open", "write"], ["write", "close"], ["write", "write"]]));
    let misuse = json!({ "text": "it ends after `write`, with no `close`", "objects": 1, "test": "careless", "calls": ["open", "write"], "is_common": false });
    assert_eq!(log["misuses"], json!([misuse]));
    assert_eq!(project.invmine(["protocols", store, store]).list("protocols")[0]["counts"]["histories"], 402);
    project.text(["protocols", store, "--format", "dot"]).prints("n0_2 -> n0_0;");
    project.text(["protocols", store, "--format", "mermaid"]).prints("n0_0[\"close\"]");
    project.text(["protocols", store, "--factors", "1,2"]).exits(1).says("three numbers");
}

#[test]
fn the_queue_is_not_full_until_its_length_is_its_capacity() {
    let project = example("queue");

    let rules = project.invmine(["temporal"]).exits(0).list("rules");

    assert!(rules.iter().any(|rule| rule["text"] == "!self.is_full() W self.len == self.capacity"), "{rules:#?}");
    let own = project.invmine(["temporal", "--formula", r#"G("self.len == 0" -> "self.len < 10")"#]).list("rules");
    assert_eq!((own.len(), &own[0]["confidence"]), (1, &json!(1.0)));
    project.text(["export", "--format", "texada"]).exits(0).prints("Queue: new\n").prints("..\n--\n");
}

#[test]
fn a_log_needs_no_project_and_a_bad_formula_gets_a_caret() {
    let project = Project::empty().file("my log", "\u{feff}lock\r\nünlock\r\n--\r\nwait\r\nlock\r\nünlock\r\n");
    let texts = |arguments: &[&str]| {
        let run = project.run(&[&["temporal", "my log", "--format", "json"], arguments].concat());
        run.list("rules").iter().map(|rule| text(&rule["text"])).collect::<Vec<_>>()
    };

    assert_eq!(texts(&["--formula", "G(x -> X y)"]), ["G(lock -> X ünlock)", "G(wait -> X lock)"]);
    assert_eq!(texts(&["--formula", "G(wait -> X y)", "-e", "wait"]), ["G(wait -> X lock)"]);
    let never = ["--formula", "G(x & y -> X z)"];
    assert_eq!((texts(&never).len(), texts(&[&never[..], &["--vacuous"]].concat()).len()), (0, 6));
    project
        .text(["temporal", "my log", "--formula", "G(x -> )"])
        .exits(1)
        .says("  G(x -> )\n         ^ expected a variable");
    project
        .text(["temporal", "my log", "--formula", "F \"open\""])
        .exits(1)
        .says("no event has the proposition \"open\"");
}
