//! Works out, from rustdoc's output, which doctest each kept binary is.
//!
//! Each binary was kept by a runner that fails. rustdoc then shows the runner's output under the
//! doctest's name, unless the doctest was meant to panic.

use super::shim::{MERGED_INDEX, RECORD_MARK};
use super::{CargoOutput, Launch, Test, instrumented::Launches};
use invmine_model::{Case, ConditionId, End, LeftOut, TestName, TestTarget};
use std::{ffi::OsString, time::Duration};

#[derive(Default)]
pub struct Doctests {
    pub tests: Vec<Test>,
    /// Those that failed before they could be kept, and what rustdoc said of them.
    pub lost: Vec<LeftOut>,
    pub errors: String,
    /// The conditions that `cfg` kept in their build, and how long that took.
    pub compiled: Vec<ConditionId>,
    pub took: Duration,
}

/// From such as `src/lib.rs - Queue::push (line 12)`.
fn name(printed: &str) -> TestName {
    let printed = printed.replace('\\', "/");
    let (title, rest) = printed.rsplit_once(" (line ").unwrap_or((&printed, ""));
    let line = rest.split(')').next().and_then(|line| line.parse().ok()).unwrap_or(0);
    let file = printed.split(" - ").next().unwrap_or_default().to_owned();
    TestName { file, target: TestTarget::Doc, case: Case::Doctest { title: title.into(), line }, has_namesake: false }
}

pub fn identify(output: &CargoOutput, mut launches: Launches, runner: &[OsString]) -> Doctests {
    let (mut tests, mut lost, mut errors) = (Vec::new(), Vec::new(), String::new());
    let test = |name, launch: Launch, should_panic| Test {
        name,
        launch: launch.behind_runner(runner),
        should_panic,
        ..Test::default()
    };
    for (printed, text) in output.stdout.split("\n---- ").skip(1).filter_map(|it| it.split_once(" stdout ----")) {
        match text.split_once(RECORD_MARK).and_then(|(_, rest)| launches.remove(rest.split_whitespace().next()?)) {
            Some(launch) => tests.push(test(name(printed), launch, false)),
            None => {
                lost.push(name(printed));
                errors += text;
            }
        }
    }

    let passed = output.stdout.lines().filter_map(|line| line.strip_prefix("test ")?.strip_suffix(" ... ok"));
    let panicking = passed.map(|name| name.trim_end_matches(" - should panic")).filter(|name| name.ends_with(')'));
    let (mut panicking, mut rest) = (Vec::from_iter(panicking.map(name)), Vec::from_iter(launches.into_values()));
    panicking.sort_by_cached_key(TestName::to_string);
    rest.sort_by_cached_key(|launch| (merged_index(launch).is_none(), launch.folder.clone(), merged_index(launch)));
    // Those that name themselves first; rustdoc numbers the others in the order of their names.
    for is_exact in [true, false] {
        panicking.retain(|name| {
            let found = rest.iter().position(|launch| !is_exact || holds_doctest(launch, name));
            tests.extend(found.map(|index| test(name.clone(), rest.remove(index), true)));
            found.is_none()
        });
    }

    tests.sort_by(|a, b| a.name.doctest().cmp(&b.name.doctest()));
    lost.sort_by_cached_key(TestName::to_string);
    let has_lost_all = output.end != End::Passed && tests.is_empty() && lost.is_empty();
    let lost = lost.into_iter().map(LeftOut::Test).chain(has_lost_all.then_some(LeftOut::EveryDoctest)).collect();
    Doctests { tests, lost, errors, ..Doctests::default() }
}

fn merged_index(launch: &Launch) -> Option<usize> {
    launch.environment.iter().find(|(name, _)| name == MERGED_INDEX)?.1.to_str()?.parse().ok()
}

/// rustdoc wraps a doctest that has no `main` in a function named for its file and line.
fn holds_doctest(launch: &Launch, name: &TestName) -> bool {
    let (file, line) = name.doctest().unwrap_or_default();
    let symbol = format!("_doctest_main_{}_{line}_", file.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    merged_index(launch).is_none()
        && std::fs::read(&launch.program).is_ok_and(|bytes| memchr::memmem::find(&bytes, symbol.as_bytes()).is_some())
}
