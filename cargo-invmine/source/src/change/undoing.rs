//! The working tree's files with a part of a change undone.

use invmine_model::{Change, HunkId, ItemKind, NEW, Names, OLD, Program, Span};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The files in which a tree differs from the working tree. `None` for one that it lacks.
pub type Files = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// What the old code needs and the change has removed is put back too.
pub fn undoing(change: &Change, new: &Program, hunks: &[HunkId]) -> Files {
    let mut edits = Vec::<(&Span, &str)>::new();
    let mut needed = Names::new();
    for hunk in hunks.iter().map(|&id| &change.hunks[id]) {
        edits.extend(hunk.spans[NEW].as_ref().zip(hunk.old_text.as_deref()));
        needed.extend(change.items[hunk.item].mentions[OLD].iter().cloned());
    }
    let mut removed = Vec::from_iter(change.items.iter().filter_map(|it| Some((it, it.restoration.as_ref()?))));
    // Another crate's trait may be needed though nothing names it.
    let is_foreign = |names: &Names| ["crate", "super", "self"].iter().all(|own| !names.contains(*own));
    while let Some(index) = removed.iter().position(|(item, _)| {
        !item.names.is_disjoint(&needed) || (item.kind == ItemKind::Import && is_foreign(&item.mentions[OLD]))
    }) {
        let (item, (text, place)) = removed.swap_remove(index);
        needed.extend(item.mentions[OLD].iter().cloned());
        edits.push((place, text));
    }
    edits.sort_by_key(|(span, _)| std::cmp::Reverse((span.bytes.start, span.bytes.end)));
    let mut texts = BTreeMap::<PathBuf, String>::new();
    for (span, old) in edits {
        let Some(source) = new.source_named(&span.file) else { continue };
        let text = texts.entry(source.path.clone()).or_insert_with(|| source.text.clone());
        text.replace_range(span.bytes.clone(), &format!(" {old} "));
    }
    texts.into_iter().map(|(path, text)| (path, Some(text.into_bytes()))).collect()
}

#[test]
fn undoing_all_hunks_gives_the_old_code_and_undoing_any_leaves_the_brackets_balanced() {
    use {crate::scan_text, invmine_model::token_hash};
    fn code(rng: &mut fastrand::Rng, depth: u8) -> String {
        let statement = |rng: &mut fastrand::Rng| match rng.u8(..if depth < 2 { 4 } else { 2 }) {
            0 => format!("f({});", rng.u8(..3)),
            1 => format!("a <= {};", rng.u8(..3)),
            2 => format!("if a {{ {} }}", code(rng, depth + 1)),
            _ => format!("g(|| {{ {} }});", code(rng, depth + 1)),
        };
        (0..rng.usize(..4)).map(|_| statement(rng)).collect()
    }
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let texts = [(); 2].map(|()| format!("fn main() {{ {} }}", code(&mut rng, 0)));
        let [old, new] = texts.each_ref().map(|text| scan_text("lib.rs".as_ref(), text, ""));
        let change = super::between([&old, &new]);
        let undone = |hunks: &[HunkId]| {
            let text = undoing(&change, &new, hunks).into_values().flatten().next();
            token_hash(text.map_or(texts[NEW].clone(), |it| String::from_utf8(it).unwrap()).parse().unwrap())
        };

        assert_eq!(
            undone(&Vec::from_iter(change.hunks.indices())),
            token_hash(texts[OLD].parse().unwrap()),
            "{texts:?}"
        );
        for hunk in change.hunks.indices() {
            assert_ne!(undone(&[hunk]), undone(&[]), "{texts:?}");
        }
    }
}
