//! Works out, from rustdoc's output, which doctest each kept binary is.
//!
//! Each binary was kept by a runner that fails. rustdoc then shows the runner's output under the
//! doctest's name, unless the doctest was meant to panic.

use super::cargo::Toolchain;
use super::shim::{KEPT_MARK, Kept, MERGED_INDEX};
use super::suite::{Test, TestKind};
use crate::project::test_sources::doctest_place;
use std::collections::BTreeMap;

pub struct Doctests {
    pub tests: Vec<Test>,
    /// What rustdoc said of each doctest that failed before it could be kept.
    pub failures: Vec<String>,
}

fn place(name: &str) -> (&str, usize) {
    doctest_place(name).unwrap_or((name, 0))
}

pub fn identify(stdout: &str, mut kept: BTreeMap<String, Kept>, toolchain: &Toolchain) -> Doctests {
    let (mut named, mut failures) = (Vec::new(), Vec::new());
    for section in stdout.split("\n---- ").skip(1) {
        let Some((name, text)) = section.split_once(" stdout ----") else { continue };
        let record = text.split_once(KEPT_MARK).and_then(|(_, rest)| kept.remove(rest.split_whitespace().next()?));
        match record {
            Some(record) => named.push((name, record, false)),
            None => failures.push(format!("{name}{text}")),
        }
    }

    let passed = stdout.lines().filter_map(|line| line.strip_prefix("test ")?.strip_suffix(" ... ok"));
    let mut panicking: Vec<&str> =
        passed.map(|name| name.trim_end_matches(" - should panic")).filter(|name| name.ends_with(')')).collect();
    panicking.sort_by_key(|&name| place(name));
    let mut rest: Vec<Kept> = kept.into_values().collect();
    rest.sort_by_cached_key(|record| (merged_index(record).is_none(), record.folder.clone(), merged_index(record)));
    // Those that name themselves first; the others are then in the order of their lines.
    for exact in [true, false] {
        panicking.retain(|&name| {
            let found = rest.iter().position(|record| !exact || holds_doctest(record, name));
            named.extend(found.map(|index| (name, rest.remove(index), true)));
            found.is_none()
        });
    }

    named.sort_by_key(|&(name, ..)| place(name));
    let test = |(name, record, should_panic): (&str, Kept, bool)| Test {
        name: name.replace('\\', "/"),
        kind: TestKind::Doctest { should_panic },
        launch: record.behind_runner(toolchain).into(),
        arguments: Vec::new(),
        target_flags: vec!["--doc".into()],
    };
    Doctests { tests: named.into_iter().map(test).collect(), failures }
}

fn merged_index(record: &Kept) -> Option<usize> {
    record.environment.iter().find(|(name, _)| name == MERGED_INDEX)?.1.to_str()?.parse().ok()
}

/// rustdoc wraps a doctest that has no `main` in a function named for its file and line.
fn holds_doctest(record: &Kept, name: &str) -> bool {
    let (file, line) = place(name);
    let symbol = format!("_doctest_main_{}_{line}_", file.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    merged_index(record).is_none()
        && std::fs::read(&record.program).is_ok_and(|bytes| memchr::memmem::find(&bytes, symbol.as_bytes()).is_some())
}
