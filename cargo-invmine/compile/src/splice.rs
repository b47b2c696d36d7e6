//! Splices text into a source file by span, and remembers who wrote each piece.

use std::{cmp::Reverse, iter::Peekable, ops::Range};

pub enum Part<Owner> {
    New(Owner, String),
    /// Original text, with the splices inside it applied.
    Original(Range<usize>),
}

/// What stands in the place of `range`. Splices must nest.
pub struct Splice<Owner> {
    pub range: Range<usize>,
    /// Of two splices with one range, the lower layer encloses the higher.
    pub layer: u8,
    pub parts: Vec<Part<Owner>>,
}

pub struct Piece<Owner> {
    /// Where it starts in the new text.
    start: usize,
    /// Where it, or the splice that made it, starts in the original.
    original: usize,
    owner: Option<Owner>,
}

pub struct Spliced<Owner> {
    pub text: String,
    pieces: Vec<Piece<Owner>>,
}

struct Tree<Owner> {
    splice: Splice<Owner>,
    children: Vec<Tree<Owner>>,
}

pub fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

fn nest<Owner>(within: &Range<usize>, sorted: &mut Peekable<impl Iterator<Item = Splice<Owner>>>) -> Vec<Tree<Owner>> {
    let mut trees = Vec::new();
    while let Some(splice) = sorted.next_if(|splice| contains(within, &splice.range)) {
        trees.push(Tree { children: nest(&splice.range, sorted), splice });
    }
    trees
}

impl<Owner: Copy> Spliced<Owner> {
    pub fn new(original: &str, mut splices: Vec<Splice<Owner>>) -> Self {
        splices.sort_by_key(|splice| (splice.range.start, Reverse(splice.range.end), splice.layer));
        let whole = 0..original.len();
        let mut spliced = Self { text: String::new(), pieces: Vec::new() };
        spliced.keep(original, &whole, &nest(&whole, &mut splices.into_iter().peekable()));
        spliced
    }

    fn keep(&mut self, original: &str, range: &Range<usize>, trees: &[Tree<Owner>]) {
        let mut at = range.start;
        for Tree { splice, children } in trees.iter().filter(|tree| contains(range, &tree.splice.range)) {
            self.push(None, at, original.get(at..splice.range.start).unwrap_or_default());
            let start = self.text.len();
            for part in &splice.parts {
                match part {
                    Part::New(owner, text) => self.push(Some(*owner), splice.range.start, text),
                    Part::Original(inner) => self.keep(original, inner, children),
                }
            }
            // Text that was dropped leaves its line breaks, so that no later line moves.
            if !splice.parts.iter().any(|part| matches!(part, Part::Original(_))) {
                let [before, after] =
                    [&original[splice.range.clone()], &self.text[start..]].map(|it| it.matches('\n').count());
                self.text += &"\n".repeat(before.saturating_sub(after));
            }
            at = splice.range.end;
        }
        self.push(None, at, &original[at..range.end]);
    }

    pub fn push(&mut self, owner: Option<Owner>, original: usize, text: &str) {
        if !text.is_empty() {
            self.pieces.push(Piece { start: self.text.len(), original, owner });
            self.text += text;
        }
    }

    /// Who wrote a byte of the new text, and where in the original it belongs.
    pub fn origin(&self, offset: usize) -> (Option<Owner>, usize) {
        match self.pieces[..self.pieces.partition_point(|piece| piece.start <= offset)].last() {
            Some(Piece { owner: None, start, original }) => (None, original + (offset - start)),
            Some(piece) => (piece.owner, piece.original),
            None => (None, 0),
        }
    }
}

#[test]
fn splices_nest_move_and_keep_lines() {
    let new = |owner, text: &str| Part::New(owner, text.to_owned());
    let spliced = Spliced::new(
        "a += b;\n#[x\n] c",
        vec![
            Splice { range: 0..1, layer: 0, parts: vec![new('i', "["), Part::Original(0..1), new('i', "]")] },
            Splice { range: 0..6, layer: 1, parts: vec![Part::Original(5..6), new('m', ","), Part::Original(0..1)] },
            Splice { range: 0..6, layer: 0, parts: vec![new('o', "("), Part::Original(0..6), new('o', ")")] },
            Splice { range: 8..13, layer: 0, parts: Vec::new() },
        ],
    );
    assert_eq!(spliced.text, "(b,[a]);\n\n c");
    assert_eq!(
        [0, 1, 3, 4, 11].map(|at| spliced.origin(at)),
        [(Some('o'), 0), (None, 5), (Some('i'), 0), (None, 0), (None, 14)]
    );
}
