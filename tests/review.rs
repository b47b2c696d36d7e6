//! `review`: what a change does, leaves untested and breaks; and that no gate passes what it did not check.

use crate::support::{Project, Run, manifest, text};
use serde_json::Value;

/// With no generated call to speak of, so that the tests are the only witnesses.
fn review(project: &Project) -> Run {
    project.invmine(["review", "HEAD", "--budget=0"])
}

fn listed(run: &Run, key: &str) -> Vec<Value> {
    run.json()["check"][key].as_array().unwrap().clone()
}

fn only(run: &Run, key: &str, fields: &[&str]) -> Vec<String> {
    let [found] = &listed(run, key)[..] else { panic!("not one of `{key}` in {}", run.json()["check"]) };
    fields.iter().map(|field| text(&found[field])).collect()
}

/// A program with private, async code, and a type of another crate. Its test asserts little.
#[cfg(target_os = "linux")]
fn program() -> Project {
    let source = r#"use std::{collections::HashMap, net::IpAddr};
struct Log { hits: HashMap<IpAddr, u32> }
impl Log {
    async fn visit(&mut self, address: IpAddr) {
        *self.hits.entry(address).or_insert(0) += 1;
    }
    fn print(&self) {
        println!("{} visitors", self.hits.len());
    }
}
fn run() -> Log {
    let mut log = Log { hits: HashMap::new() };
    for last in [1, 2, 3, 1] {
        let visit = std::pin::pin!(log.visit([10, 0, 0, last].into()));
        assert!(visit.poll(&mut std::task::Context::from_waker(std::task::Waker::noop())).is_ready());
    }
    log.print();
    log
}
#[cfg(test)] #[test] fn visits() { assert_eq!(run().hits.len(), 3); }
fn main() {}
"#;
    Project::empty().file("Cargo.toml", manifest("2024", "")).file("src/main.rs", source).committed()
}

#[test]
#[cfg(target_os = "linux")]
fn the_tests_compare_private_async_code_by_its_state_and_its_output() {
    let project = program();
    project.edit("src/main.rs", "or_insert(0)", "or_default()");
    let run = review(&project).exits(0);
    let compared = &listed(&run, "compared")[0];
    assert_eq!((text(&compared["function"]), &compared["test_calls"]), ("Log::visit".into(), &4.into()));

    project.edit("src/main.rs", "or_default()", "or_insert(7)");
    let found = only(&review(&project).exits(2), "differences", &["function", "called_by", "before", "after"]);
    assert_eq!(found[..2], ["Log::visit", "visits"]);
    assert!(found[2].starts_with("self.hits[10.0.0.") && found[3].ends_with("] is 8"), "{found:?}");

    project.git(&["checkout", "src"]);
    project.edit("src/main.rs", "visitors", "guests");
    let found = only(&review(&project).exits(2), "differences", &["function", "after"]);
    assert_eq!(found, ["Log::print", r#"standard output: "3 guests\n""#]);
}

#[test]
fn chance_in_a_test_or_in_the_code_is_no_difference() {
    let source = "use std::hash::{BuildHasher, RandomState};
fn random() -> u64 { RandomState::new().hash_one(0) }
fn is_even(n: u64) -> bool { n % 2 == 0 }
fn toss() -> bool { random() % 2 < 1 }
#[test] fn tosses() { for _ in 0..300 { is_even(random()); toss(); } assert!(is_even(4)); }";
    let project = Project::with_lib(source).committed();
    project.edit("src/lib.rs", "% 2", "& 1");

    let run = project.invmine(["check", "--against=HEAD", "--allow-unjudged"]).exits(0);

    let compared = listed(&run, "compared");
    assert_eq!((text(&compared[0]["function"]), &compared[0]["test_calls"]), ("is_even".into(), &1.into()));
    assert_eq!(only(&run, "uncompared", &["function"]), ["toss"]);
}

#[test]
fn a_deadline_is_compared_by_its_distance() {
    let source = "use std::time::{Duration, Instant};
fn deadline(seconds: u64) -> Instant { Instant::now() + Duration::from_secs(seconds) }
#[test] fn is_later() { assert!(deadline(30) > Instant::now()); }";
    let project = Project::with_lib(source).committed();
    project.edit("src/lib.rs", "from_secs(seconds)", "new(seconds, 0)");
    project.text(["check", "--against=HEAD"]).exits(0);

    project.edit("src/lib.rs", "(seconds, 0)", "(seconds * 60, 0)");
    let run = project.invmine(["check", "--against=HEAD"]).exits(2);
    assert_eq!(only(&run, "differences", &["before", "after"]), ["now+30s", "now+1800s"]);
}

#[test]
fn what_was_not_compared_is_named_and_fails_unless_allowed() {
    let source = "pub struct Sink<W>(pub W);
impl<W: std::io::Write> Sink<W> {
    pub(crate) fn put(&mut self) { _ = self.0.write_all(b\"a\"); }
}
#[cfg(feature = \"extra\")] pub fn fee(n: u8) -> u8 { n / 10 }
#[cfg(target_os = \"haiku\")] pub fn home() -> u8 { 1 }
#[test] fn puts() { let mut sink = Sink(Vec::new()); sink.put(); assert_eq!(sink.0.len(), 1); }";
    let project = Project::with_lib(source).file("Cargo.toml", manifest("2024", "[features]\nextra = []")).committed();
    project.edit("src/lib.rs", "{ 1 }", "{ 2 }");
    project.text(["review", "HEAD", "--budget=0"]).exits(0).prints("`home`, which `cfg` leaves out here");

    project.edit("src/lib.rs", "b\"a\"", "b\"b\"");
    project.edit("src/lib.rs", "n / 10", "n / 11");
    let run = review(&project).exits(1).says("2 changed functions not compared");
    let reasons = Vec::from_iter(listed(&run, "uncompared").iter().map(|it| text(&it["reason"])));
    assert!(reasons[0].contains("`Sink::put` ran the change, but what it does to `self` could not"), "{reasons:?}");
    assert!(reasons[1].ends_with("pass `--features extra`"), "{reasons:?}");
    assert!(run.json()["summary"]["unjudged"].as_u64() > Some(0));
    project.text(["review", "HEAD", "--budget=0", "--allow-unjudged"]).exits(0);
    project.text(["--since", "HEAD", "--min-kill-rate", "0"]).exits(1).says("the feature `extra`");
}

const PRICES: &str = "pub enum Plan { Basic, Pro }
pub fn price(plan: Plan) -> u32 {
    match plan {
        Plan::Basic => 500,
        Plan::Pro => 2000,
    }
}
#[test] fn basic() { assert_eq!(price(Plan::Basic), 500); }
#[test] fn pro() { assert!(price(Plan::Pro) > 1); }
";

#[test]
fn a_test_excuses_only_the_difference_that_it_shows() {
    let project = Project::with_lib(PRICES).committed();
    project.edit("src/lib.rs", "500", "600");
    assert_eq!(only(&review(&project).exits(0), "intended", &["function", "pinned_by"]), ["price", "basic"]);

    project.edit("src/lib.rs", "2000", "200");
    assert_eq!(only(&review(&project).exits(2), "differences", &["before", "after"]), ["2000", "200"]);
}

#[test]
fn a_function_is_followed_into_a_module_of_another_name() {
    let project = Project::with_lib("mod old; pub use old::fee;")
        .file("src/old.rs", "pub fn fee(cents: u8) -> u8 { if cents > 99 { 9 } else { 0 } }")
        .committed();
    project.git(&["mv", "src/old.rs", "src/new.rs"]);
    project.edit("src/new.rs", "{ 9 }", "{ 8 }");
    project.write("src/lib.rs", "mod new; pub use new::fee; #[test] fn free() { assert_eq!(fee(1), 0); }");

    let run = project.invmine(["check", "--against", "HEAD"]).exits(2);

    assert_eq!(only(&run, "differences", &["call", "before", "after"]), ["fee(100)", "9", "8"]);
}

#[test]
fn survivors_stay_accepted_through_a_rewrite_with_a_lock_or_without() {
    let source = "pub fn allows(limit: Option<u32>, size: u32) -> bool {
    limit.map(|most| size * 2 < most).unwrap_or(true)
}
#[test] fn small() { assert!(allows(Some(90), 3)); }";
    let project = Project::with_lib(source).committed();
    let rewrite = || {
        project.edit(
            "src/lib.rs",
            ".map(|most| size * 2 < most).unwrap_or(true)",
            ".map_or(true, |most| fits(size, most))",
        );
        project.edit("src/lib.rs", "#[test]", "fn fits(size: u32, most: u32) -> bool { most > size * 2 }\n#[test]");
    };
    rewrite();
    let run = review(&project).exits(0);
    assert!(run.list("mutants").iter().any(|it| it["function"] == "fits" && it["known"] == true));

    project.git(&["checkout", "src"]);
    project.writing(&["accept", "--no-explore"]).exits(0);
    rewrite();
    project.text(["--deny-new-survivors"]).exits(0);

    project.edit("src/lib.rs", "{ most >", "{ size == 7_654_321 && most == 3 || size > most + 1 && size < 1 || most >");
    assert!(review(&project).exits(2).list("findings").iter().any(|it| it["known"] == false));
}

#[test]
fn deleting_a_branch_that_no_test_ran_is_a_difference() {
    let source = "fn fee(cents: u32) -> u32 {\n    if cents > 50_000 { return 5_000; }\n    cents / 10\n}
#[test] fn tenth() { assert_eq!(fee(70), 7); }";
    let project = Project::with_lib(source).committed();
    project.edit("src/lib.rs", "if cents > 50_000 { return 5_000; }", "");

    let run = project.text(["review", "HEAD", "--format", "markdown"]).exits(2);

    run.prints("| a branch of <code>fee</code> is deleted, and no test shows it |")
        .prints("<code>cents &#62; 50&#95;000</code>");

    let twins = "fn size(n: u32) -> u32 { match n { 7 => n + 1, 70_001 => n + 1, _ => 0 } }
#[test] fn seven() { assert_eq!([size(7), size(8)], [8, 0]); }";
    let project = Project::with_lib(twins).committed();
    project.edit("src/lib.rs", "70_001 => n + 1, ", "");
    project.text(["check", "--against=HEAD", "--budget=0"]).exits(2).prints("70_001");
    project.edit("src/lib.rs", "7 =>", "7 | 70_001 =>");
    project.text(["check", "--against=HEAD", "--budget=0"]).exits(0);

    let untested =
        "pub fn size(n: u32, name: &str) -> u32 { match name.len() { 70_001 => 0, _ => n } } #[test] fn runs() {}";
    let project = Project::with_lib(untested).committed();
    project.edit("src/lib.rs", "70_001 => 0, ", "");
    project.text(["check", "--against=HEAD", "--budget=0"]).exits(2).prints("70_001");
}

#[test]
fn a_weakened_test_and_a_broken_invariant_fail_and_seven_findings_are_shown() {
    let source = "pub fn next(n: u32) -> u32 { n + 1 }
pub fn half(n: u32) -> u32 { n / 2 }
#[test] fn runs() { (0..40).for_each(|n| assert!(next(n) > n)); }
#[test] fn halves() { assert_eq!(half(9), 4); }\n";
    let project = Project::with_lib(source);
    project.writing(&["accept", "--no-explore"]).exits(0);
    let project = project.committed();
    project.git(&["branch", "-M", "main"]);
    project.git(&["checkout", "-qb", "topic"]);
    project.edit("src/lib.rs", "assert_eq!(half(9), 4)", "half(9)");
    project.git(&["commit", "-qam", "Weaken"]);
    let run = project.invmine(["review"]).exits(2);
    assert!(run.list("mutants").iter().all(|it| it["function"] == "half" && it["outcome"] != "killed"));

    project.edit("src/lib.rs", "n + 1", "1 + n + n");
    let untested = String::from_iter(
        (0..9).map(|n| format!("pub fn f{n}(a: u8) -> u8 {{ a + 2 }}\n#[test] fn t{n}() {{ f{n}(5); }}\n")),
    );
    project.write("src/lib.rs", project.read("src/lib.rs") + &untested);
    let run = project.text(["review", "--budget=0"]).exits(2).prints("`next` breaks `").prints("`--all` shows them");
    assert_eq!(run.stdout.lines().filter(|it| it.starts_with("error") || it.starts_with("warning")).count(), 7);
}

#[test]
fn a_member_that_the_change_affects_is_reviewed_and_a_broken_tree_is_no_pass() {
    let own = "members = ['engine']\n[dependencies]\nengine = { path = 'engine' }";
    let project = Project::with_lib("pub use engine::half;")
        .file("Cargo.toml", manifest("2024", "") + own)
        .file("engine/Cargo.toml", "[package]\nname = 'engine'\nedition = '2024'")
        .file("engine/src/lib.rs", "pub fn half(n: u8) -> u8 { n / 2 }\n#[test] fn t() { assert!(half(9) < 9); }\n")
        .committed();
    project.edit("engine/src/lib.rs", "n / 2", "n / 3");
    assert_eq!(only(&review(&project).exits(2), "differences", &["function"]), ["half"]);
    project.text(["review", "HEAD", "-p", "subject"]).says("the change also affects `engine`");

    project.git(&["checkout", "engine"]);
    for broken in ["pub struct S(Missing);", "#[test] fn fails() { panic!() }", "#![deny(warnings)]\nfn unused() {}"] {
        project.write("src/lib.rs", broken);
        project.text(["review", "HEAD"]).exits(4);
        project.text(["--since", "HEAD", "--min-kill-rate", "100"]).exits(4);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_difference_shows_no_secret() {
    let source = r#"fn header() -> String { format!("Bearer {}", std::env::var("API_TOKEN").unwrap()) }
#[test] fn is_long() { assert!(header().len() > 12); }"#;
    let project = Project::with_lib(source).committed();
    project.edit("src/lib.rs", "Bearer", "Basic");
    let mut command = project.command(crate::support::BINARY);

    let run = Run::of(command.args(["review", "HEAD"]).env("API_TOKEN", "hunter2-hunter2").output().unwrap());

    let run = run.exits(2).prints("`header` gives another result");
    assert!(![run.stdout, run.stderr, project.read("target/invmine/report.json")].concat().contains("hunter2"));
}

#[test]
fn a_program_is_compared_with_an_option_that_no_test_passes() {
    let main = r#"fn main() {
        let is_bare = std::env::args().any(|word| word == "--bare");
        let text = std::io::read_to_string(std::io::stdin()).unwrap_or_default();
        print!("{text}");
        if !is_bare && text.starts_with('a') { println!(); }
    }"#;
    let test = r#"#[test] fn runs() { assert!(std::process::Command::new(env!("CARGO_BIN_EXE_subject")).output().unwrap().status.success()); }"#;
    let project = Project::empty().file("Cargo.toml", crate::support::manifest("2024", ""));
    let project = project.file("src/main.rs", main).file("tests/runs.rs", test).committed();
    project.edit("src/main.rs", "!is_bare && ", "(!is_bare || text.len() > 1) && ");

    project.text(["review", "HEAD"]).exits(2).prints("--bare");
}

#[test]
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), ignore = "only there are a program's runs seen")]
fn a_program_is_compared_on_the_input_that_its_tests_give_it() {
    let main = r#"fn main() {
        let is_loud = std::env::args().any(|word| word == "--loud");
        let text = std::io::read_to_string(std::io::stdin()).unwrap_or_default();
        let sum = text.bytes().fold(0u64, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        if sum.to_le_bytes().starts_with(&include!("../sum.txt")) && is_loud { println!("hello") }
    }"#;
    // No literal holds the input.
    let test = r#"#[test] fn runs() {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_subject"));
        let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
        std::io::Write::write_all(&mut child.stdin.take().unwrap(), 7u64.pow(19).to_string().as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
    }"#;
    let sum = 7u64.pow(19).to_string().bytes().fold(0u64, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    let project = Project::empty().file("Cargo.toml", manifest("2024", ""));
    let project = project.file("sum.txt", format!("{:?}", sum.to_le_bytes()));
    let project = project.file("src/main.rs", main).file("tests/runs.rs", test).committed();
    project.edit("src/main.rs", "hello", "bye");

    project.text(["check", "--against", "HEAD"]).exits(2).prints("--loud").prints("11398895185373143");
}

#[test]
fn a_loop_that_outlasts_its_test_is_not_compared() {
    let project = Project::with_lib(
        "fn serve(ready: std::sync::mpsc::Sender<u8>) { _ = ready.send(1); loop { std::thread::park() } }
#[test] fn starts() {
    let (sender, ready) = std::sync::mpsc::channel();
    std::thread::spawn(|| serve(sender));
    assert_eq!(ready.recv(), Ok(1));
}",
    );
    let project = project.committed();
    project.edit("src/lib.rs", "_ = ready.send(1);", "ready.send(1).ok();");

    project.text(["check", "--against=HEAD", "--budget=0"]).exits(1).prints("no call of it ends before its test does");
}

#[test]
fn calls_that_would_not_notice_a_bug_compare_nothing() {
    let main = r#"fn request(key: &str) -> String { format!("GET {key}") }
    fn usage(count: usize) -> usize { count + 1 }
    fn main() {
        let request = request(&std::env::args().nth(1).unwrap_or_default());
        println!("{}", usage(std::env::args().count()));
        if let Ok(token) = std::env::var("TOKEN") { println!("{request} {token}") }
    }
    #[test] fn builds() {}"#;
    let project = Project::empty().file("Cargo.toml", crate::support::manifest("2024", ""));
    let project = project.file("src/main.rs", main).committed();
    project.edit("src/main.rs", "count + 1", "1 + count");
    project.edit("src/main.rs", "GET", "DELETE");

    let run = project.invmine(["check", "--against=HEAD", "--budget=0"]).exits(1);

    let uncompared = run.json()["check"]["uncompared"].as_array().unwrap().clone();
    assert_eq!((uncompared.len(), &uncompared[0]["function"]), (1, &"request".into()));
    run.says("would not notice a bug there");

    // The mutants of the first only panic, and the second has none.
    let main = r#"struct Key(&'static str);
    const NAMES: [&str; 2] = ["a", "b"];
    fn name(index: usize) -> Key { Key(NAMES[index / 2]) }
    fn first() -> &'static str { NAMES[0] }
    fn last() -> &'static str { NAMES[1] }
    fn key() -> Key { Key(first()) }
    fn main() {
        let keys = [name(2 + std::env::args().count() % 2), key(), Key(first()), Key(last())];
        if std::env::var("TOKEN").is_ok() { keys.iter().for_each(|key| println!("{}", key.0)) }
    }
    #[test] fn builds() {}"#;
    let project = Project::empty().file("Cargo.toml", crate::support::manifest("2024", ""));
    let project = project.file("src/main.rs", main).committed();
    project.edit("src/main.rs", "index / 2", "index % 2");
    project.edit("src/main.rs", "{ Key(first()) }", "{ Key(last()) }");
    let run = project.invmine(["check", "--against=HEAD", "--budget=0"]).exits(1);
    assert_eq!(run.json()["check"]["uncompared"].as_array().unwrap().len(), 2);

    let source = "pub fn size(n: u8, log: bool) -> u8 { if log { note(n); } n } pub fn note(_: u8) {}
        #[test] fn quiet() { assert_eq!(size(3, false), 3); }";
    let project = Project::with_lib(source).committed();
    project.edit("src/lib.rs", "if log { note(n); } ", "");
    project.text(["check", "--against=HEAD", "--budget=0"]).exits(1).says("has lost a branch");
}
