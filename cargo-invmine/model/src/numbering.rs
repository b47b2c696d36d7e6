//! The numbers by which instrumented code knows its blocks and sites.

use super::{BlockId, FileId, Program, SiteId};
use index_vec::{Idx, IndexVec};

/// The least room that a file gets.
const LEAST_ROOM: u32 = 16;

#[derive(Clone)]
pub struct Numbering {
    pub blocks: Numbers<BlockId>,
    pub sites: Numbers<SiteId>,
}

#[derive(Clone)]
pub struct Numbers<I: Idx> {
    pub of: IndexVec<I, u32>,
    /// Every number is below this.
    pub end: u32,
}

impl Numbering {
    /// Each file has room to grow. An edit then seldom changes the text of other files, which the compiler would build again.
    pub fn spaced(program: &Program) -> Self {
        let files = program.files.len();
        Self {
            blocks: Numbers::spaced(program.blocks.iter().map(|it| program.functions[it.function].file), files),
            sites: Numbers::spaced(program.sites.iter().map(|it| it.file), files),
        }
    }

    /// Each number is the id, as drivers have it.
    pub fn dense(program: &Program) -> Self {
        Self { blocks: Numbers::dense(program.blocks.len() as u32), sites: Numbers::dense(program.sites.len() as u32) }
    }
}

impl<I: Idx> Numbers<I> {
    fn dense(end: u32) -> Self {
        Self { of: (0..end).collect(), end }
    }

    fn spaced(files: impl Iterator<Item = FileId> + Clone, file_count: usize) -> Self {
        let mut counts = IndexVec::<FileId, u32>::from_vec(vec![0; file_count]);
        files.clone().for_each(|file| counts[file] += 1);
        let mut end = 0;
        let mut ranges = IndexVec::<FileId, _>::from_iter(counts.iter().map(|count| {
            let first = end;
            end += count.next_power_of_two().max(LEAST_ROOM);
            first..end
        }));
        Self { of: files.filter_map(|file| ranges[file].next()).collect(), end }
    }
}

#[test]
fn a_file_that_grows_within_its_room_moves_no_other() {
    let spaced = |counts: [usize; 3]| {
        let files = (0..3).flat_map(|file| vec![FileId::new(file); counts[file]]);
        let Numbers::<BlockId> { of, end } = Numbers::spaced(files, 3);
        assert!(of.raw.is_sorted_by(|a, b| a < b) && of.iter().all(|&it| it < end));
        assert_eq!(of.len(), counts.iter().sum::<usize>());
        of.raw[counts[0] + counts[1]..].to_vec()
    };

    assert_eq!(spaced([0, 33, 2]), spaced([16, 64, 2]));
    assert_ne!(spaced([0, 33, 2]), spaced([0, 65, 2]));
}
