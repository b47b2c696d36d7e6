//! The hunks of a change that lie in product code, the blocks that they touch, and the files without some of them.

use super::{Diff, plain};
use crate::model::{Hunk, Mark, Program, SourceFile};
use crate::source::parse_source;
use diffy::DiffOptions;
use invmine_codegen::marks;
use std::collections::BTreeSet;
use std::{ops::Range, path::Path};
use syn::Item;

/// The lines of the top-level tests and test modules.
fn test_lines(source: &SourceFile) -> Vec<Range<usize>> {
    let is_test = |item: &&Item| match item {
        Item::Mod(it) => marks::is_test_code(&it.attrs),
        Item::Fn(it) => marks::is_test_code(&it.attrs),
        _ => false,
    };
    let items = parse_source(source).map(|(file, _)| file.items).unwrap_or_default();
    items
        .iter()
        .filter(is_test)
        .map(|item| source.range(item))
        .map(|it| source.line(it.start)..source.line(it.end) + 1)
        .collect()
}

/// Whether any of these lines holds code that is no test's.
fn has_code(source: &SourceFile, tests: &[Range<usize>], mut lines: Range<usize>) -> bool {
    lines.any(|line| {
        let text = source.text[source.lines(line, line)].trim();
        !text.is_empty() && !text.starts_with("//") && !tests.iter().any(|test| test.contains(&line))
    })
}

impl Diff {
    fn text_before(&self, path: &Path) -> Option<String> {
        Some(plain(&String::from_utf8_lossy(self.before.get(path)?.as_deref().unwrap_or_default())))
    }

    /// Also tells whether anything else changed that may be a test, an example in the docs included.
    pub fn hunks(&self, program: &Program) -> (Vec<Hunk>, bool) {
        let mut hunks = Vec::new();
        let mut touches_tests = self.before.keys().any(|path| program.files.iter().all(|it| it.source.path != *path));
        for (id, file) in program.files.iter_enumerated() {
            let (now, Some(before)) = (&file.source, self.text_before(&file.source.path)) else { continue };
            let (then, text) = (SourceFile::new(String::new(), now.path.clone(), before), plain(&now.text));
            let (old_tests, new_tests) = (test_lines(&then), test_lines(now));
            for hunk in DiffOptions::new().set_context_len(0).create_patch(&then.text, &text).hunks() {
                // A range with no line is given by the line before it.
                let lines = |it: diffy::HunkRange| {
                    it.start() + usize::from(it.is_empty())..it.end() + usize::from(it.is_empty())
                };
                let (old, new) = (lines(hunk.old_range()), lines(hunk.new_range()));
                touches_tests |= new.clone().any(|line| !has_code(now, &new_tests, line..line + 1));
                if has_code(&then, &old_tests, old.clone()) || has_code(now, &new_tests, new.clone()) {
                    let is_around =
                        |range: &Range<usize>| now.line(range.start) <= new.start && new.end <= now.line(range.end) + 1;
                    let is_in_function = program.functions.iter().any(|it| it.file == id && is_around(&it.range));
                    hunks.push(Hunk { file: now.name.clone(), path: now.path.clone(), old, new, is_in_function });
                }
            }
        }
        (hunks, touches_tests)
    }

    /// A file's present text, with these of its hunks undone. They are in order.
    pub fn undoing(&self, source: &SourceFile, hunks: &[&Hunk]) -> String {
        let (before, now) = (self.text_before(&source.path).unwrap_or_default(), plain(&source.text));
        let (before, mut lines) = (Vec::from_iter(before.lines()), Vec::from_iter(now.lines()));
        for Hunk { old, new, .. } in hunks.iter().rev().filter(|hunk| hunk.path == source.path) {
            lines.splice(new.start - 1..new.end - 1, before[old.start - 1..old.end - 1].iter().copied());
        }
        lines.join("\n") + "\n"
    }
}

/// The innermost block at each changed line of one revision, and those that start there.
/// A function whose tokens are as in the `other` revision has none.
pub fn marks(program: &Program, other: &Program, hunks: &[Hunk], lines: fn(&Hunk) -> Range<usize>) -> Vec<Mark> {
    let unchanged = BTreeSet::from_iter(other.functions.indices().map(|id| other.code_hash(id)));
    let mut marks = BTreeSet::new();
    for (index, hunk) in hunks.iter().enumerate() {
        let Some(source) = program.source_named(&hunk.file) else { continue };
        let extent = |block: &crate::model::Block| {
            if block.parent.is_some() { block.range.clone() } else { program.functions[block.function].range.clone() }
        };
        let own = Vec::from_iter(
            program.blocks.iter_enumerated().filter(|(id, _)| program.block_source(*id).name == hunk.file),
        );
        let lines = lines(hunk);
        for line in lines.start..lines.end.max(lines.start + 1) {
            let bytes = source.lines(line, line);
            let first = bytes.end - source.text[bytes.clone()].trim_start().len();
            let around =
                own.iter().filter(|(_, it)| extent(it).contains(&first)).min_by_key(|(_, it)| extent(it).len());
            let starting = own.iter().filter(|(_, it)| !lines.is_empty() && bytes.contains(&extent(it).start));
            marks.extend(around.into_iter().chain(starting).map(|(id, _)| (*id, index)));
        }
    }
    marks.into_iter().filter(|(id, _)| !unchanged.contains(&program.code_hash(program.blocks[*id].function))).collect()
}

#[test]
fn undoing_every_hunk_gives_the_old_text_and_undoing_none_the_new() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let [old, new] = [(); 2]
            .map(|()| String::from_iter((0..rng.usize(1..9)).map(|_| format!("const A{}: u8 = 0;\n", rng.u8(..4)))));
        let program = crate::source::scan_text("lib.rs".as_ref(), &new, "");
        let diff = Diff { before: [("lib.rs".into(), Some(old.clone().into_bytes()))].into(), unknown: None };

        let (hunks, source) = (diff.hunks(&program).0, &program.files[0].source);

        assert_eq!([diff.undoing(source, &Vec::from_iter(&hunks)), diff.undoing(source, &[])], [old, new]);
    }
}
