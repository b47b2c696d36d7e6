//! Generated calls: what they reach, what they may not do, and the tests that are written from them.

mod ordinary;

use crate::support::{Project, Run, manifest, text};
use serde_json::Value;
use std::collections::BTreeSet;

fn column(records: &[Value], key: &str) -> BTreeSet<String> {
    records.iter().map(|record| text(&record[key])).collect()
}

fn cargo(project: &Project, arguments: &[&str]) -> Run {
    Run::of(project.command("cargo").args(arguments).output().unwrap())
}

/// Generated calls get no variables, so the path is written out.
fn with_outside(project: &Project, source: &str) -> String {
    source.replace("OUTSIDE", project.outside().to_str().unwrap())
}

fn still_missed(run: &Run) -> BTreeSet<String> {
    let mut mutants = run.list("mutants");
    mutants.retain(|it| it["outcome"] == "survived" || it["outcome"] == "uncovered");
    column(&mutants, "function")
}

#[test]
fn every_kind_of_function_gets_a_test_and_no_call_does_harm() {
    let project = Project::with_lib("").file("rustfmt.toml", "use_small_heuristics = 'Max'");
    let source = with_outside(&project, &include_str!("library.rs").replace("\r\n", "\n"));
    project.write("src/lib.rs", &source);
    std::fs::write(project.outside().join("kept"), "").unwrap();

    let run = project.invmine(["run", "--explore"]).exits(0);

    let witness = &run.mutant("<", "<=")["witness"];
    assert_eq!([&witness["call"], &witness["before"], &witness["after"]], ["fee(73219)", "7321", "0"]);
    assert!(run.mutant(">", ">=")["generated_calls"].as_u64().unwrap() > 100, "an equivalent mutant is only counted");
    let panics = run.list("panics");
    assert_eq!(column(&panics, "call"), ["initial(\"é\")".into(), "spin(7)".into()].into());
    let uncalled = run.list("uncalled");
    let reason = |name: &str| text(&uncalled.iter().find(|it| it["function"] == name).unwrap()["reason"]);
    assert_eq!(reason("peek"), "it is `unsafe`");
    for name in ["wipe", "start", "listen", "key"] {
        assert_eq!(reason(name), "it uses a file, a port or a program that is not its own");
    }
    assert!(project.outside().join("kept").exists() && !project.outside().join("made").exists());

    let patch = project.text(["suggest", "-j1"]).exits(0).says("possible bug: `initial`").stdout;
    std::fs::remove_file(project.root.join("target/invmine/cache/patch.json")).unwrap();
    assert_eq!(project.writing(&["suggest", "-j2", "--apply"]).exits(0).stdout, patch, "one seed gives one result");

    let (patched, library) = (project.read("src/lib.rs"), source.split("#[cfg(test)]").next().unwrap());
    insta::assert_snapshot!(patched.strip_prefix(library).expect("the library is as it was"));
    cargo(&project, &["fmt", "--check"]).exits(0);
    cargo(&project, &["clippy", "--all-targets", "--", "-Dwarnings"]).exits(0);
    let left = ["key", "larger", "listen", "peek", "start", "wipe"];
    assert!(still_missed(&project.invmine([]).exits(0)).iter().all(|name| left.contains(&&**name)));
    project.write("tests/bug.rs", text(&panics.iter().find(|it| it["function"] == "initial").unwrap()["test"]));
    cargo(&project, &["test", "--test=bug"]).exits(101).prints("is not a char boundary");
}

const PROGRAM: &str = r#"
fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let input = std::io::read_to_string(std::io::stdin()).unwrap_or_default();
    match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--help"] => println!("Options:\n  --times <N>\n  --clean"),
        ["--times", count] => println!("{}", input.len() * usize::from(count.parse::<u8>().unwrap())),
        ["--clean"] => _ = std::fs::remove_file("OUTSIDE/kept"),
        _ => std::process::exit(2),
    }
}

#[cfg_attr(not(test), allow(dead_code))]
struct Till(u32);

#[cfg_attr(not(test), allow(dead_code))]
impl Till {
    fn pay(&mut self, cents: u32) -> Option<u32> {
        if cents > 500 { None } else { Some(self.0 + cents) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opened() -> Till {
        Till(100)
    }

    #[test]
    fn pays() {
        let mut till = opened();
        assert_eq!(till.pay(20), Some(120));
    }
}
"#;

#[test]
fn a_program_gets_command_lines_and_private_code_a_varied_test() {
    let unlisted = manifest("2021", "").replace("[package]", "[package]\nautotests = false");
    let project = Project::empty().file("Cargo.toml", unlisted);
    project.write("src/main.rs", with_outside(&project, PROGRAM));
    std::fs::write(project.outside().join("kept"), "").unwrap();
    project.invmine(["--operators", "AOR,ROR"]).exits(0);

    let run = project.writing(&["suggest", "--apply", "--format=json"]).exits(0);

    assert!(project.outside().join("kept").exists());
    assert_eq!(column(&run.list("panics"), "call"), [r#"Command::new("subject").args(["--times", ""])"#.into()].into());
    assert!(project.read("tests/cli.rs").contains(r#"subject_output(&["--times", "#), "{}", run.stdout);
    let varied = "let mut till = opened();\n        assert_eq!(till.pay(500), Some(600));";
    assert!(project.read("src/main.rs").contains(varied), "{}", run.stdout);
    assert_eq!(still_missed(&project.invmine(["--operators", "AOR,ROR"]).exits(0)), [].into());
}

#[test]
fn an_old_library_with_no_std_gets_tests_and_none_pins_a_hash_order() {
    let source = "#![no_std]\npub mod units {\n    pub struct Grams(pub u16);\n    impl ::core::fmt::Display for Grams {\n        \
                  fn fmt(&self, f: &mut ::core::fmt::Formatter) -> ::core::fmt::Result { write!(f, \"{} kg\", self.0 / 1000) }\n    \
                  }\n}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn makes() { assert_eq!(::units::Grams(1).0, 1); }\n}\n";
    let unordered = "pub mod sets {\n    extern crate std;\n    pub fn any(items: &[u8]) -> Option<u8> {\n        \
                     items.iter().collect::<self::std::collections::HashSet<_>>().into_iter().next().cloned()\n    }\n}\n";
    let project =
        Project::empty().file("Cargo.toml", manifest("2015", "")).file("src/lib.rs", [source, unordered].concat());
    project.invmine([]).exits(0);

    let run = project.invmine(["suggest", "-v"]).exits(0);

    assert!(column(&run.list("mutants"), "function").iter().all(|name| name == "any"), "{}", run.stderr);
    let patch = text(&run.json()["patch"]);
    assert!(patch.contains("Grams(1).to_string(), \"0 kg\""), "{patch}");
    let of_sets = Vec::from_iter(patch.lines().filter(|line| line.contains("(any(")));
    assert_eq!(of_sets, [r#"+        assert_eq!(any(b"a"), Some(97));"#]);
}

#[test]
fn an_assertion_must_outlast_generated_calls_and_the_tests_of_dependents() {
    let library = "pub fn longest(a: u8, b: u8) -> u8 {\n    a.max(b)\n}\n\
                   pub fn size(file: Option<std::fs::File>, n: u8) -> u8 {\n    if file.is_some() { 0 } else { n }\n}\n\
                   pub fn same(n: u8) -> u8 {\n    n\n}\n\
                   #[test] fn runs() { for n in 0..60 { longest(n + n % 7, n); size(None, n); same(n); } }";
    let user = "#[test] fn opens() { assert_eq!(inner::size(std::fs::File::open(\"Cargo.toml\").ok(), 5), 0); }";
    let project = Project::empty()
        .file("Cargo.toml", manifest("2021", "[dependencies]\ninner = { path = 'inner' }"))
        .file("src/lib.rs", user)
        .file("inner/Cargo.toml", "[package]\nname = 'inner'\nversion = '0.1.0'\nedition = '2021'")
        .file("inner/src/lib.rs", library);
    let run = project.invmine(["-p", "inner"]);
    run.finds("longest", &["result == a"]);
    run.finds("size", &["result == n"]);

    let run = project.invmine(["suggest", "--invariants", "longest", "--invariants", "size", "--invariants", "same"]);

    let run = run.exits(0).says("`debug_assert!(result == a);`, which a test or a generated call breaks");
    let kept = Vec::from_iter(run.list("suggestions").iter().map(|it| format!("{} {}", it["function"], it["code"])));
    assert!(kept.contains(&r#""same" "debug_assert!(result == n);""#.into()), "{kept:?}");
    assert!(
        !kept.iter().any(|it| it.contains("result == a") || it.starts_with(r#""size" "debug_assert!(result == n"#)),
        "{kept:?}"
    );
}

const ECHOING: &str = r#"
#[derive(Default)]
pub struct Record { pub calls: u32, longest: usize, shortest: usize }

impl Record {
    pub fn add(&mut self, length: usize) { self.longest = self.longest.max(length); }
}

#[derive(Default)]
pub struct Set([Option<u8>; 2]);

impl Set {
    pub fn put(&mut self, key: u8) { self.0[usize::from(key % 2)] = Some(key); }
    pub fn take(&mut self, key: u8) -> Option<u8> { self.0[usize::from(key % 2)].take() }
    pub fn has(&self, key: u8) -> bool { self.0[usize::from(key % 2)].is_some() }
    pub fn is_huge(&self) -> bool { self.0.len() > 100 }
}

pub fn next(n: u32) -> u32 { if n == 4_321 { 0 } else { n + 1 } }
pub fn twice(n: u32) -> u32 { n * 2 }
pub fn gap(a: u8, b: u8) -> u8 { a.abs_diff(b) }
pub fn minus(a: u8, b: u8) -> u8 { a.saturating_sub(b) }

#[derive(PartialEq)]
pub struct Code(pub u16);

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, "{}", self.0 + u16::from(self.0 == 777)) }
}

pub fn decode(text: &str) -> Option<Code> { text.parse().ok().map(Code) }

#[test]
fn runs() {
    let mut record = Record::default();
    for n in 0..60 {
        record.add(n * n + n % 3);
        next(n as u32);
    }
    assert_eq!(record.shortest, 0);
}
"#;

#[test]
fn generated_calls_break_what_only_the_tests_uphold_and_find_laws() {
    let project = Project::with_lib(ECHOING);
    let find = |run: &Run, name: &str, text: &str| {
        run.function(name)["invariants"].as_array().unwrap().iter().find(|it| it["text"] == text).unwrap().clone()
    };
    assert!(find(&project.invmine(["mine", "--no-explore"]), "next", "result == n + 1")["never_tried"].is_null());

    let run = project.invmine(["mine", "--seed", "0", "--validate"]).exits(0);

    let challenge = &run.json()["holdout"]["generated"];
    assert!(challenge["invariants"].as_u64() > Some(3) && challenge["broken"] == serde_json::json!({}), "{challenge}");
    assert_eq!(find(&run, "next", "result == n + 1")["broken_by"], "next(4321)");
    assert!(find(&run, "Record::add", "self.longest == length")["never_tried"].is_string());
    assert!(find(&run, "twice", "result == 2 * n")["never_tried"].is_null(), "no test calls it");
    let laws = Vec::from_iter(run.list("laws").iter().map(|it| format!("{} {}", text(&it["text"]), it["broken_by"])));
    let is_broken = |law: &String| law.starts_with("`decode` undoes `Code::to_string`") && law.contains("777");
    assert!(laws.iter().any(is_broken) && laws.contains(&"`gap` is symmetric null".into()), "{laws:#?}");
    let of_set = Vec::from_iter(laws.iter().filter(|law| law.starts_with("`Set::")));
    assert_eq!(
        of_set,
        [
            "`Set::put` leaves `has` true null",
            "`Set::take` leaves `has` false null",
            "`Set::take` gives `Some` just if `has` was true null"
        ]
    );
    let is_false =
        |law: &String| law.starts_with("`minus` is symmetric") || law.starts_with("`Code::to_string` undoes");
    assert!(!laws.iter().any(is_false), "{laws:#?}");

    let run = project.text(["run", "--explore", "-F", "gap"]).exits(0).prints("likely bug: `decode` undoes");
    project.text(["show", "Record::add"]).prints("leaves alone: self.calls, self.shortest");
    let patch = project.text(["suggest", "--invariants", "gap"]).exits(0).stdout;
    assert!(patch.contains("fn gap_is_symmetric() {"), "{patch}{}", run.stderr);
}
