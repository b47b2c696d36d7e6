//! Recent changes in git, as a prior (Hulette, section 8.2.1).

use crate::mutate::{BlockId, Program};
use crate::project::Project;
use crate::project::diff::Diff;
use std::collections::BTreeMap;

/// How far back to look. The weight halves with each.
const REVISIONS: [&str; 4] = ["HEAD", "HEAD~1", "HEAD~3", "HEAD~10"];

/// For the innermost block around each changed line: a weight, and when it changed. It is empty
/// outside a repository.
pub fn changes(project: &Project, program: &Program) -> BTreeMap<BlockId, (f64, String)> {
    let mut changed = BTreeMap::new();
    for (age, diff) in REVISIONS.iter().map_while(|revision| Diff::since(revision, project).ok()).enumerate() {
        let when = if age == 0 {
            "it has changes that are not committed".into()
        } else {
            format!("it changed after `{}`", REVISIONS[age])
        };
        for (file, lines) in &diff.lines {
            let blocks: Vec<(BlockId, [usize; 2])> = (0..program.blocks.len())
                .filter(|&id| program.block_source(id).name == *file)
                .map(|id| (id, program.block_lines(id)))
                .collect();
            for line in lines {
                // A line that opens a block holds its condition, which belongs to the block outside.
                let mut around = blocks.iter().filter(|(id, [first, last])| {
                    (first < line || (first == line && (first == last || program.blocks[*id].parent.is_none())))
                        && line <= last
                });
                around
                    .next_back()
                    .into_iter()
                    .for_each(|(id, _)| _ = changed.entry(*id).or_insert((0.5f64.powi(age as i32), when.clone())));
            }
        }
    }
    changed
}
