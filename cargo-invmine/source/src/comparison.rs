//! What can be told of a change from the two trees alone, with no build.

use super::source_items::{self, Kind, SourceItem};
use super::{Diff, examples::examples, is_rust, parse_source};
use invmine_model::{FunctionId, Names, Program, SourceFile};
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

/// No test can depend on it.
const LOCK: &str = "invmine.lock";

#[derive(Default)]
pub struct Comparison {
    /// Whether a test may catch less than it did. Adding one does not count.
    pub may_weaken_tests: bool,
    /// Whether the source of any test is new or other than it was, and whether that of a doctest is.
    pub edits_test_code: bool,
    pub edits_doctests: bool,
    /// The changed files that are not mutated. A test may read them.
    pub other_files: Vec<PathBuf>,
    /// Constants and macros that are not as they were.
    values: Names,
    /// What edited code has stopped naming.
    dropped: Names,
}

fn cut(path: &Path, bytes: Option<&[u8]>, is_product: bool) -> Option<(Vec<SourceItem>, Vec<String>)> {
    let source =
        SourceFile::new(String::new(), path.into(), String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned());
    let mut found = Vec::new();
    examples(parse_source(&source).ok()?.1, &mut found);
    Some((source_items::source_items(&source, !is_product)?, found))
}

impl Comparison {
    /// `is_product` tells whether a file of the checkout was or is mutated.
    pub fn of(diff: &Diff, is_product: impl Fn(&Path) -> bool) -> Self {
        let mut found =
            Self { may_weaken_tests: !diff.unknown.is_empty(), other_files: diff.unknown.clone(), ..Self::default() };
        for (path, before) in diff.before.iter().filter(|(path, _)| !path.ends_with(LOCK)) {
            let (now, is_product) = (std::fs::read(path).ok(), is_product(path));
            let is_new_lock = before.is_none() && path.ends_with("Cargo.lock");
            found.other_files.extend((!is_product && !is_new_lock).then(|| path.clone()));
            let both = is_rust(path)
                .then(|| cut(path, before.as_deref(), is_product).zip(cut(path, now.as_deref(), is_product)));
            match both.flatten() {
                Some(((old, old_examples), (new, new_examples))) => {
                    found.add(&old, &new);
                    found.edits_doctests |= old_examples != new_examples;
                    // With no item changed, it can matter only as a test's data.
                    let is_data = !is_product
                        && before.is_some()
                        && old.iter().map(|it| &it.code.hash).eq(new.iter().map(|it| &it.code.hash));
                    found.may_weaken_tests |= is_data
                        || path.ends_with("build.rs")
                        || old_examples.iter().any(|it| !new_examples.contains(it));
                }
                None => {
                    found.may_weaken_tests |= !is_new_lock;
                    found.edits_test_code |= is_rust(path);
                }
            }
        }
        found.edits_test_code |= found.edits_doctests;
        found
    }

    fn add(&mut self, old: &[SourceItem], new: &[SourceItem]) {
        let only = |these: &[SourceItem], those: &[SourceItem]| {
            let hashes = HashSet::<_>::from_iter(those.iter().map(|it| &it.code.hash));
            Vec::from_iter((0..these.len()).filter(|&index| !hashes.contains(&these[index].code.hash)))
        };
        let has_other_tests =
            |these: &[SourceItem], those| only(these, those).into_iter().any(|index| these[index].is_test_code);
        self.edits_test_code |= has_other_tests(new, old) || has_other_tests(old, new);
        let mentioned = Names::from_iter(old.iter().flat_map(|it| it.code.mentions.clone()));
        for item in only(old, new).into_iter().map(|index| &old[index]) {
            self.may_weaken_tests |=
                item.is_test_code || !matches!(item.kind, Kind::Function | Kind::Value | Kind::Other);
            if matches!(item.kind, Kind::Value | Kind::Macro) {
                self.values.extend(item.names.iter().cloned());
            }
            let successors = Vec::from_iter(new.iter().filter(|it| it.names == item.names));
            // A function that is renamed or moved still calls what it did.
            let successors = if successors.is_empty() {
                Vec::from_iter(only(new, old).into_iter().map(|index| &new[index]))
            } else {
                successors
            };
            let is_dropped = |name: &&String| {
                !item.names.contains(*name) && successors.iter().all(|it| !it.code.mentions.contains(*name))
            };
            self.dropped.extend(item.code.mentions.iter().filter(|_| !item.is_test_code).filter(is_dropped).cloned());
        }
        for item in only(new, old).into_iter().map(|index| &new[index]).filter(|_| !old.is_empty()) {
            let shadows = (item.is_test_code || item.kind == Kind::Macro)
                && item.kind != Kind::Test
                && !item.names.is_disjoint(&mentioned);
            self.may_weaken_tests |= shadows
                || matches!(item.kind, Kind::Global)
                || (item.kind == Kind::Scope && item.code.mentions.contains("cfg"));
        }
    }

    /// Those that use a changed constant or macro, and those that may have lost a caller.
    pub fn affected_functions(&self, program: &Program) -> BTreeSet<FunctionId> {
        let lost = program.with_callees(self.dropped.clone());
        let is_lost = |id: &FunctionId| lost.contains(&program.functions[*id].short_name);
        let mut affected = BTreeSet::from_iter(program.functions.indices().filter(is_lost));
        if !self.values.is_empty() {
            let cut = |(file, it): (_, &invmine_model::File)| {
                source_items::source_items(&it.source, false).into_iter().flatten().map(move |item| (file, item))
            };
            let all = Vec::from_iter(program.files.iter_enumerated().flat_map(cut));
            let is_through = |kind| matches!(kind, Kind::Value | Kind::Macro);
            for (file, item) in source_items::users(all.iter().map(|it| &it.1), self.values.clone(), is_through)
                .into_iter()
                .map(|index| &all[index])
            {
                let start = item.signature.as_ref().map(|(start, _)| *start);
                affected.extend(program.functions.position(|it| it.file == *file && Some(it.range.start) == start));
            }
        }
        affected
    }
}
