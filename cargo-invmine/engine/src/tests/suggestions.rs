use super::{Silent, Subject};
use crate::suggest::{candidates, trial::Trial, verification};
use anyhow::Result;
use invmine_compile::Test;
use invmine_model::*;
use invmine_run::{CargoTest, Launcher, Orders, Ran, Rights};
use invmine_source::WorkingCopy;
use invmine_system::{Limits, Output, Outside, Protection};
use serde_json::json;
use std::{path::PathBuf, process::Command};

const SOURCE: &str = "fn sum(a: W, b: W) -> W {\n    a + b\n}\n";

/// Stands in for cargo. Its script sees the file as it then is, and names the code that goes wrong.
struct Cargo {
    file: PathBuf,
    does_not_compile: &'static str,
    panics_at: fn(&str) -> Option<&'static str>,
}

impl Launcher for Cargo {
    fn workers(&self) -> usize {
        1
    }

    fn protection(&self) -> Protection {
        Protection::default()
    }

    fn test(&self, _: &Test, _: &Orders, _: Rights) -> Result<Ran> {
        panic!("a suggestion was tried with instrumentation")
    }

    fn command(&self, command: Command, _: Limits, _: Outside) -> Result<Output> {
        let source = SourceFile::new(String::new(), PathBuf::new(), std::fs::read_to_string(&self.file)?);
        let finished = |success: bool| json!({ "reason": "build-finished", "success": success });
        let failed = |stdout| Ok(Output { end: End::Failed, stdout, ..Output::default() });
        if let Some(at) = source.text.find(self.does_not_compile) {
            return failed(format!("{}\n{}\n", error_at(at), finished(false)));
        }
        let is_run = command.get_args().all(|argument| argument != "--no-run");
        let failing = (self.panics_at)(&source.text).filter(|_| is_run).and_then(|code| source.text.find(code));
        let name_at = |at: usize| source.text[..at].rsplit("fn ").next().and_then(|rest| rest.split('(').next());
        let mut output = Output { stdout: format!("{}\n", finished(true)), ..Output::default() };
        for path in command.get_args().filter_map(|word| word.to_str()).filter(|word| word.starts_with("tests::")) {
            if failing.and_then(name_at).is_none_or(|name| !path.ends_with(name)) {
                output.stdout += &format!("test {path} ... ok\n");
            }
        }
        output.end = if failing.is_some() { End::Failed } else { End::Passed };
        Ok(output)
    }

    fn converse(&self, _: Command) -> Result<invmine_system::Conversation> {
        panic!("calls were generated")
    }

    fn confined(&self, _: Command, _: &[u8], _: Limits, _: &std::path::Path) -> Result<Output> {
        panic!("calls were generated")
    }

    fn reset_files(&self) -> Result<()> {
        Ok(())
    }
}

fn error_at(byte: usize) -> serde_json::Value {
    let span = json!({
        "file_name": "lib.rs", "byte_start": byte, "byte_end": byte + 1, "is_primary": true, "text": [],
        "line_start": 1, "line_end": 1, "column_start": 1, "column_end": 1,
    });
    json!({
        "reason": "compiler-message", "package_id": "subject",
        "target": { "name": "subject", "kind": ["lib"], "src_path": "lib.rs" },
        "message": { "message": "mismatched types", "level": "error", "spans": [span], "children": [] },
    })
}

/// Proposes that `sum(1, 2)` is 3, and that `sum(40, 50)` is 90. Gives the code of each suggestion that is kept.
fn verified(does_not_compile: &'static str, panics_at: fn(&str) -> Option<&'static str>) -> Result<Vec<String>> {
    let Subject { project, program, .. } = &Subject::new("", SOURCE);
    let number = |number: u8| Literal::Integer(number.to_string());
    let lead = |(a, b)| CandidateAssertion {
        function: FunctionId::new(0),
        arguments: Some(vec![number(a), number(b)]),
        expectation: Expectation::Equals(Equality {
            root: "result".into(),
            steps: String::new(),
            value: number(a + b),
        }),
    };
    let Mutant { key, file, range, to, .. } = program.mutants[0].clone();
    let leads = [(1, 2), (40, 50)].map(lead).into();
    let missed = [Missed { key: key.clone(), edit: PlainEdit { file, range, to }, test_function: None, leads }];

    let copy = &WorkingCopy::create(project, "verify", "build", invmine_source::LargeData::Copied)?;
    let launcher = &Cargo { file: copy.path(&program.source(file).path), does_not_compile, panics_at };
    let cargo = &CargoTest::new(launcher, project, copy, PathBuf::new());
    let source = program.source(file);
    let test_modules = &[invmine_calls::api::TestModule::new_beside(source, TestTarget::Lib, &["tests".into()])];
    let candidates = candidates::from_traces(program, test_modules, &[&missed[0]], None);
    let verified = verification::verify(
        &Trial { cargo, program, test_modules, events: &Silent, dropped: &Default::default() },
        candidates,
        &missed,
        None,
    )?
    .suggestions;
    assert_eq!(std::fs::read_to_string(&program.source(file).path)?, SOURCE);
    assert!(verified.iter().all(|it| it.kills == [key.clone()]));
    let assertion = |code: &str| code.lines().rev().nth(1).unwrap().trim().to_owned();
    Ok(verified.iter().map(|candidate| assertion(&candidate.code)).collect())
}

const SMALL: &str = "assert_eq!(result, 3);";
const LARGE: &str = "assert_eq!(result, 90);";

/// The first assertion that is there fails with the mutant.
fn first_kills(text: &str) -> Option<&'static str> {
    [SMALL, LARGE].into_iter().find(|code| text.contains("a - b") && text.contains(code))
}

#[test]
fn one_test_is_enough_for_one_mutant() {
    assert_eq!(verified("nothing", first_kills).unwrap(), [SMALL]);
}

#[test]
fn a_test_that_passes_with_the_mutant_is_dropped() {
    assert_eq!(verified("nothing", |text| text.contains("a - b").then_some(LARGE)).unwrap(), [LARGE]);
    assert_eq!(verified("nothing", |_| None).unwrap(), [""; 0]);
}

#[test]
fn a_test_that_fails_without_the_mutant_is_dropped() {
    let small_is_wrong = |text: &str| if text.contains(SMALL) { Some(SMALL) } else { first_kills(text) };
    assert_eq!(verified("nothing", small_is_wrong).unwrap(), [LARGE]);
}

#[test]
fn a_test_that_does_not_compile_is_dropped() {
    assert_eq!(verified(SMALL, first_kills).unwrap(), [LARGE]);
}

#[test]
fn a_failure_that_is_no_suggestions_fault_is_an_error() {
    let error = verified("nothing", |_| Some("a + b")).unwrap_err().to_string();
    assert!(error.starts_with("the tests fail with the suggestions in, and not at any of them"), "{error}");
}
