//! `accept` and `check`.

use crate::examples::example;
use crate::support::Project;

const LIB: &str = "src/lib.rs";
const TESTS: &str = "tests/random.rs";

fn accepted_queue() -> Project {
    let project = example("queue");
    project.writing(&["accept", "--no-explore"]).exits(0).prints("Wrote invmine.lock");
    project
}

#[test]
fn harmless_edits_pass() {
    let project = accepted_queue();
    // Each builds on those before it. Those that edit tests come last, so the others are judged in full.
    let edits = [
        (LIB, "//! A first-in", "//! Overview.\n//!\n//! A first-in"),
        (LIB, "self.len += 1;", "self.len = self.len + 1; // one more"),
        (LIB, "self.len == 0\n", "self.len < 1\n"),
        (LIB, "self.len == self.capacity\n", "self.len >= self.slots.len()\n"),
        (LIB, "        self.pushed += 1;\n", "        self.count_push();\n"),
        (LIB, "let back = (self.front + self.len) % self.capacity;", "let back = self.wrap(self.front + self.len);"),
        (LIB, "(self.front + 1) % self.capacity", "if self.front + 1 == self.capacity { 0 } else { self.front + 1 }"),
        (
            LIB,
            "self.slots.get(self.front)?.as_ref()",
            "if self.is_empty() { None } else { self.slots[self.front].as_ref() }",
        ),
        (LIB, "if self.is_full() {", "if self.len == self.capacity {"),
        (LIB, "dropped", "removed"),
        (LIB, "item", "value"),
        (LIB, "front", "head"),
        (LIB, "is_full", "has_no_room"),
        (
            LIB,
            "    slots: Vec<Option<T>>,\n    capacity: usize,\n",
            "    capacity: usize,\n    slots: Vec<Option<T>>,\n",
        ),
        (LIB, "pushed: u64", "pushed: u64, _spare: bool"),
        (LIB, "std::iter::repeat_with(|| None).take(capacity)", "(0..capacity).map(|_| None)"),
        (LIB, "    ", "\t"),
        (
            TESTS,
            "#[test]\nfn congestion",
            "#[test]\nfn no_room() { assert!(Queue::new(0).push(1).is_err()); }\n#[test]\nfn congestion",
        ),
        (TESTS, "fn wraps_around", "fn goes_round"),
        (TESTS, "2 + random(12)", "random(40)"),
    ];
    let helpers = "impl<T> Queue<T> { fn count_push(&mut self) { self.pushed += 1 } fn wrap(&self, at: usize) -> usize { at % self.capacity } }";
    for (file, from, to) in edits {
        project.edit(file, from, to);
        if to.contains("count_push") {
            project.write(LIB, project.read(LIB) + helpers);
        } else if to.contains("_spare") {
            project.edit(LIB, "pushed: 0", "pushed: 0, _spare: false");
        }
        let run = project.text(["check", "--no-doctests", "--all"]).exits(0);
        match to {
            "has_no_room" => run.prints("`Queue::is_full` is renamed or removed").prints("in 5 unchanged tests"),
            "head" => run.prints("`self.front < self.capacity` applies to no call of `Queue`"),
            "value" => run.prints("does not fit the signature of `Queue::push`"),
            "random(40)" => run.prints("in 2 unchanged tests").prints("Not judged: 4"),
            _ => run,
        };
    }
}

#[test]
fn a_change_that_no_test_asserts_fails_with_its_call_and_place() {
    let project = accepted_queue();
    project.edit(LIB, "self.pushed += 1", "self.pushed += 2");

    let run = project.invmine(["check"]).exits(2);

    let violation = &run.json()["check"]["violations"][0];
    assert_eq!(violation["invariant"], "old(self.len) < self.capacity => self.pushed == old(self.pushed) + 1");
    assert_eq!(
        (&violation["function"], &run.list("suspects")[0]["function"]),
        (&"Queue::push".into(), &"Queue::push".into())
    );
    project.writing(&["accept", "--no-explore"]).exits(0);
    project.text(["check"]).exits(0);

    project.edit(LIB, "dropped += 1", "dropped += 2");
    project.text(["check"]).exits(2).prints("`Queue::trim` breaks `result == 3`").prints("`result` is 6");
}

#[test]
fn the_lock_stays_when_lines_move_and_keeps_reasons() {
    let project = accepted_queue();
    let id = project.read("invmine.lock").split("[survivors.").nth(1).unwrap()[..8].to_owned();
    project.writing(&["accept", "--no-explore", &id, "--reason", "only a statistic"]).exits(0);
    let lock = project.read("invmine.lock");
    project.write(LIB, format!("\n\n// moved\n{}", project.read(LIB)));
    project.write(TESTS, project.read(TESTS).replace("\n\n", "\n\n\n").replace('\n', "\r\n"));
    project.write("invmine.lock", format!("\u{feff}{}", lock.replace('\n', "\r\n")));

    project.writing(&["accept", "--no-explore"]).exits(0);

    assert!(lock.contains("reason = \"only a statistic\""));
    assert_eq!(project.read("invmine.lock"), lock);
}

#[test]
fn a_lock_that_cannot_be_read_is_named_and_left_alone() {
    let project = Project::with_lib("");
    project.text(["check"]).exits(1).says("`cargo invmine accept` writes it");
    let faults = [
        ("version = 1\n<<<<<<< HEAD\n=======\n>>>>>>> other\n", "line 2 is in a merge conflict"),
        ("version = 2\n", "it has version 2"),
        ("version = 1\n[tests\n", "line 2"),
        ("", "it has no `version`"),
    ];
    for (text, cause) in faults {
        project.write("invmine.lock", text);
        project.text(["accept", "--no-explore"]).exits(1).says("invmine.lock").says(cause);
    }
}
