//! Recent changes in git, as a prior (Hulette, section 8.2.1).

use invmine_model::{BlockId, File, Program};
use invmine_source::{Diff, Project};
use std::collections::BTreeMap;

/// How far back to look. The weight halves with each.
const REVISIONS: [&str; 4] = ["HEAD", "HEAD~1", "HEAD~3", "HEAD~10"];

/// For the innermost block around each changed line: a weight, and the revision after which it
/// changed, unless it is not committed.
pub type Changes = BTreeMap<BlockId, (f64, Option<&'static str>)>;

/// There are none outside a repository.
pub fn changes(project: &Project, program: &Program) -> Changes {
    let mut changed = Changes::new();
    for (age, diff) in REVISIONS.iter().map_while(|revision| Diff::since(revision, project).ok()).enumerate() {
        for File { source, .. } in program.files.iter().filter(|file| diff.before.contains_key(&file.source.path)) {
            let blocks = program.blocks.indices().filter(|&id| program.block_source(id).name == source.name);
            let blocks = Vec::from_iter(blocks.map(|id| (id, program.block_lines(id))));
            for line in diff.changed_lines(&source.path, &source.text) {
                // A line that opens a block holds its condition, which belongs to the block outside.
                let holds_line = |&&(id, [first, last]): &&(BlockId, [usize; 2])| {
                    (first..=last).contains(&line)
                        && (first < line || first == last || program.blocks[id].parent.is_none())
                };
                let Some(&(id, _)) = blocks.iter().rfind(holds_line) else { continue };
                changed.entry(id).or_insert((0.5f64.powi(age as i32), (age > 0).then_some(REVISIONS[age])));
            }
        }
    }
    changed
}
