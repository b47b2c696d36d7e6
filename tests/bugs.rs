//! `bugs`: each oracle, what is no bug, and where the reports go.

use crate::support::{Project, Run, text};

fn titles(run: &Run) -> Vec<String> {
    let mut titles = Vec::from_iter(run.list("bugs").iter().map(|bug| text(&bug["title"])));
    titles.sort();
    titles
}

const FAULTY: &str = r#"
pub fn initial<const BLANK: char>(name: &str) -> &str { if name.trim_matches(BLANK).is_empty() { "" } else { &name[..1] } }

#[derive(Debug, Hash)]
pub struct Name(String);
impl Name { pub fn new(text: &str) -> Self { Self(text.into()) } }
impl PartialEq for Name { fn eq(&self, other: &Self) -> bool { self.0.len() == other.0.len() } }

pub struct Countdown(u8);
pub fn countdown(from: u8) -> Countdown { Countdown(from) }
impl Iterator for Countdown {
    type Item = u8;
    fn next(&mut self) -> Option<u8> { self.0 = self.0.checked_sub(1)?; Some(self.0) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, Some(usize::from(self.0).min(40))) }
}

pub fn encode(text: &str) -> String { text.replace('&', "&a").replace('<', "&l") }
pub fn decode(text: &str) -> String { text.replace("&a", "&").replace("&l", "<") }

#[derive(Default)]
pub struct Stack(Vec<u8>);
impl Stack {
    pub fn push(&mut self, item: u8) { self.0.push(item) }
    pub fn iter(&self) -> std::slice::Iter<'_, u8> { self.0.iter() }
    pub fn truncate(&mut self, len: usize) { if len != 2 { self.0.truncate(len) } }
}

#[derive(Default, Clone)]
pub struct Runs { count: u64, last: Option<u8> }
impl Runs {
    pub fn update(&mut self, bytes: &[u8]) {
        self.last = None;
        for &byte in bytes { self.count += u64::from(self.last.replace(byte) != Some(byte)) }
    }
    pub fn finish(&self) -> u64 { self.count }
}

#[derive(Default)]
pub struct Peak { last: u8, highest: u8 }
impl Peak {
    pub fn feed(&mut self, level: u8) { (self.last, self.highest) = (level, self.highest.max(level)) }
    pub fn reset(&mut self) { self.last = 0 }
    pub fn headroom(&self) -> u8 { self.highest - self.last }
}

pub fn words_str(text: &str) -> usize { text.split([' ', '~']).count() }
pub fn words_bytes(text: &[u8]) -> usize { text.split(|&byte| byte == b' ').count() }

pub fn likeness(a: &str, b: &str) -> f64 { a.len().min(b.len()) as f64 / a.len().max(b.len()) as f64 }

#[derive(Debug)]
pub struct Row(Vec<u8>);
impl Row { pub fn new(cells: &[u8]) -> Self { Self(cells.into()) } pub fn count(&self) -> usize { self.0.len() } }
impl PartialEq for Row { fn eq(&self, other: &Self) -> bool { self.0.iter().take(3).eq(other.0.iter().take(3)) } }
"#;

#[test]
fn each_oracle_finds_its_bug_once_and_each_test_fails() {
    let project = Project::with_lib(FAULTY);

    let run = project.invmine(["bugs"]).exits(2);

    let expected = [
        "`Countdown::size_hint` disagrees with `next`",
        "`Name::eq` disagrees with `hash`",
        "`Peak::reset` leaves behind a part of what `feed` did",
        "`Row::eq` holds for values that differ in `count`",
        "`Runs::update` treats input in two chunks otherwise than the same input whole",
        "`Stack::truncate` does not do what that of `Vec` does",
        "`decode` does not undo `encode`",
        "`initial` panics",
        "`likeness` gives NaN",
        "`words_bytes` disagrees with `words_str`",
    ];
    assert_eq!(titles(&run), expected);
    let modules =
        run.list("bugs").into_iter().enumerate().map(|(at, bug)| format!("mod t{at} {{ {} }}", text(&bug["test"])));
    project.write("tests/all.rs", String::from_iter(modules));
    Run::of(project.command("cargo").args(["test", "--test=all"]).output().unwrap()).prints("0 passed; 10 failed");
}

#[test]
fn what_was_never_promised_is_no_bug() {
    let project = Project::with_lib(
        r#"/// # Panics
           /// If there is none.
           pub fn first(items: &[u8]) -> u8 { items[0] }
           pub fn ratio(part: u8, whole: u8) -> u8 { assert!(whole > 0, "of nothing"); part / whole }
           pub trait Step {
               /// It may panic at the end of the range.
               fn back(&self) -> u32;
           }
           impl Step for u32 { fn back(&self) -> u32 { *self - 1 } }
           pub fn next(n: u8) -> u8 { n + 2 }
           pub fn digits(n: usize) -> String { format!("{:.n$}", 1.5) }
           pub struct Share(u8);
           impl Share {
               pub fn new_unchecked(parts: u8) -> Self { Self(parts) }
               pub fn size(&self) -> u8 { 100 / self.0 }
           }
           pub struct Id(usize);
           #[derive(Default)]
           pub struct Store(Vec<bool>);
           impl Store {
               pub fn add(&mut self) -> Id { self.0.push(true); Id(self.0.len() - 1) }
               pub fn is_live(&self, id: &Id) -> bool { self.0[id.0] }
           }
           pub fn area(side: u64) -> u64 { side * side }
           pub fn blank(width: usize) -> String { " ".repeat(width) }
           pub fn to_label(text: &str) -> String { text.to_lowercase() }
           pub fn from_label(text: &str) -> String { text.into() }"#,
    );

    assert_eq!(titles(&project.invmine(["bugs"]).exits(0)), [""; 0]);

    project.write("src/lib.rs", "pub fn broken() -> u8 { \"\" }");
    project.text(["bugs"]).exits(4);
}

#[test]
fn a_bug_is_shown_in_every_form_until_it_is_dismissed() {
    let project = Project::with_lib("pub fn initial(name: &str) -> &str {\n    &name[..name.len().min(1)]\n}\n");
    let run =
        project.text(["bugs"]).exits(2).prints("`initial` panics").prints("src/lib.rs:2").prints("this test fails:");
    let id = run.stdout.split(['[', ']']).nth(1).unwrap();
    assert!(project.read("target/invmine/bugs.json").contains(id));
    let sarif = project.text(["bugs", "--budget=0", "--format=sarif"]).exits(2).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "bug");
    assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], 2);

    project.text(["accept", id]).exits(1).says("--reason");
    project.writing(&["accept", id, "--reason", "Names are ASCII."]).exits(0).prints("1 report dismissed");

    assert!(project.read("invmine.lock").contains("Names are ASCII."));
    project.write("src/lib.rs", "\n\n".to_owned() + &project.read("src/lib.rs"));
    project.text(["bugs", "--budget=0"]).exits(0).prints("none found, beside 1 that invmine.lock dismisses");
}

#[test]
fn a_review_reports_only_the_bugs_that_a_change_brings_in() {
    let old = "pub fn initial(name: &str) -> &str { &name[..name.len().min(1)] }\n";
    let test = "#[test] fn cuts() { assert_eq!([initial(\"ab\"), initial(\"\")], [\"a\", \"\"]); }\n";
    let project = Project::with_lib(&format!("{old}{test}")).committed();
    let new =
        "pub fn rest(name: &str) -> &str { &name[1..] }\n#[test] fn rests() { assert_eq!(rest(\"abc\"), \"bc\"); }";
    project.write("src/lib.rs", format!("{old}{test}{new}"));

    assert_eq!(titles(&project.invmine(["review", "HEAD"]).exits(2)), ["`rest` panics"]);
}
