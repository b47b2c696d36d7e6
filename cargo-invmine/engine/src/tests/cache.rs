use super::{Judged, Subject, fails_if};
use invmine_model::Outcome::*;

const SOURCE: &str = "fn sum(a: W, b: W) -> W { a + b }
    fn mask(a: W, b: W) -> W { a & b }
    fn detour() -> W { first }
    fn apart() -> W { second }
    #[test] fn sums() { third }
    #[test] fn masks() { fourth }";

/// `sums` kills `-`, and `|` survives. With either, a test runs `detour`.
fn judge(subject: &Subject, more_tests: &[&str]) -> Judged {
    let mut tests = vec![subject.test("sums", 5, &["sum"]), subject.test("masks", 5, &["mask"])];
    tests.extend(more_tests.iter().map(|name| subject.test(name, 50, &["sum", "mask"])));
    let judged = subject.judge_entering(&["detour"], tests, |run| fails_if(run.mutant == "-"));
    assert_eq!(judged.outcomes(), [(Killed, Some("sums")), (Survived, None)]);
    judged
}

fn rerun(judged: &Judged) -> Vec<&'static str> {
    ["-", "|"].into_iter().filter(|mutant| !judged.tests_run_with(mutant).is_empty()).collect()
}

fn rerun_after_replacing(old: &str, new: &str) -> Vec<&'static str> {
    let mut subject = Subject::new("", SOURCE);
    assert_eq!(rerun(&judge(&subject, &[])), ["-", "|"]);
    subject.rewrite("", &SOURCE.replace(old, new));
    rerun(&judge(&subject, &[]))
}

#[test]
fn an_unchanged_project_starts_no_test() {
    let subject = Subject::new("", SOURCE);
    judge(&subject, &[]);
    assert_eq!(judge(&subject, &[]).runs, []);
}

#[test]
fn an_edit_reruns_the_mutants_that_ran_the_code() {
    assert_eq!(rerun_after_replacing("second", "edited"), [""; 0]);
    assert_eq!(rerun_after_replacing("{ a + b }", "{\n// why\na + b }"), [""; 0]);
    assert_eq!(rerun_after_replacing("{ a + b }", "{ let _ = a; a + b }"), ["-"]);
    assert_eq!(rerun_after_replacing("first", "edited"), ["-", "|"]);
}

#[test]
fn an_edited_test_reruns_its_own_verdicts() {
    assert_eq!(rerun_after_replacing("third", "edited"), ["-"]);
    assert_eq!(rerun_after_replacing("fourth", "edited"), ["|"]);
}

#[test]
fn an_item_counts_for_the_code_that_names_it() {
    let adding = |item: &str| rerun_after_replacing("fn apart", &format!("{item} fn apart"));
    assert_eq!(adding("type W = u8;"), ["-", "|"]);
    assert_eq!(adding("const third: u8 = 1;"), ["-"]);
    assert_eq!(adding("impl Drop for W { fn drop(&mut self) {} }"), ["-", "|"]);
    assert_eq!(adding("type Unused = u8; fn new() {} /** More. */"), [""; 0]);
    assert_eq!(adding("macro_rules! case { ($name:ident) => { #[test] fn $name() { sum() } } } case!(more);"), [""; 0]);
}

#[test]
fn a_new_test_reruns_survivors_and_no_kill() {
    let subject = Subject::new("", SOURCE);
    judge(&subject, &[]);
    assert_eq!(rerun(&judge(&subject, &["both"])), ["|"]);
}

#[test]
fn a_torn_log_loses_only_its_last_verdict() {
    let subject = Subject::new("", SOURCE);
    let first = judge(&subject, &[]);
    let last = first.runs.iter().rfind(|(_, mutant)| !mutant.is_empty()).unwrap();
    let context = std::fs::read_dir(&subject.project.output_folder).unwrap().next().unwrap().unwrap();
    let log = std::fs::File::options().write(true).open(context.path().join("verdicts.jsonl")).unwrap();
    log.set_len(log.metadata().unwrap().len() - 9).unwrap();
    assert_eq!(rerun(&judge(&subject, &[])), [&last.1]);
}
