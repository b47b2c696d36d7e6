//! One source file: its bytes as saved, and positions in them.

use super::edition_2015;
use anyhow::{Result, anyhow, ensure};
use proc_macro2::{Span, TokenStream, TokenTree};
use std::ops::Range;
use std::path::{Path, PathBuf};
use syn::spanned::Spanned;

const MAX_BYTES: u64 = 8 << 20;
const MAX_NESTING: usize = 256;
const BOM: char = '\u{feff}';

#[derive(Clone)]
pub struct SourceFile {
    /// As reports show it.
    pub name: String,
    /// Where in the checkout an edit would go.
    pub path: PathBuf,
    pub text: String,
    line_starts: Vec<usize>,
    /// The length of the BOM and shebang, which the lexer does not see.
    preamble: usize,
}

impl SourceFile {
    pub fn read(name: String, path: &Path) -> Result<Self> {
        ensure!(path.metadata()?.len() <= MAX_BYTES, "it is larger than {} MB", MAX_BYTES >> 20);
        Ok(Self::new(name, path.to_owned(), std::fs::read_to_string(path)?))
    }

    pub fn new(name: String, path: PathBuf, text: String) -> Self {
        let code = text.trim_start_matches(BOM);
        let bom = text.len() - code.len();
        let has_shebang = code.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('['));
        let preamble = bom + if has_shebang { code.find('\n').unwrap_or(code.len()) } else { 0 };
        let line_starts = [bom].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { name, path, text, line_starts, preamble }
    }

    /// Without a byte order mark.
    pub fn code(&self) -> &str {
        &self.text[self.line_starts[0]..]
    }

    pub fn parse(&self) -> Result<(syn::File, TokenStream)> {
        let at = |span: Span| self.position(span.byte_range().start + self.preamble).0;
        let tokens = self.text[self.preamble..].parse::<TokenStream>();
        let tokens = tokens.map_err(|error| anyhow!("line {}: {error}", at(error.span())))?;
        ensure!(is_shallower(tokens.clone(), MAX_NESTING), "its brackets nest more than {MAX_NESTING} deep");
        let file = syn::parse2(tokens.clone()).or_else(|error| {
            syn::parse2(edition_2015::modernize(tokens.clone()))
                .map_err(|_| anyhow!("line {}: {error}", at(error.span())))
        })?;
        Ok((file, tokens))
    }

    pub fn range(&self, node: &impl Spanned) -> Range<usize> {
        let range = node.span().byte_range();
        range.start + self.preamble..range.end + self.preamble
    }

    pub fn text_of(&self, node: &impl Spanned) -> &str {
        &self.text[self.range(node)]
    }

    /// The line and the column in characters, both from 1.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let line = self.line(offset);
        (line, self.text.get(self.line_starts[line - 1]..offset).map_or(0, |before| before.chars().count()) + 1)
    }

    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset).max(1)
    }

    /// The bytes of these lines, without the last line's ending.
    pub fn lines(&self, first: usize, last: usize) -> Range<usize> {
        let end = self.line_starts.get(last).copied().unwrap_or(self.text.len());
        let start = self.line_starts.get(first - 1).copied().unwrap_or(end);
        start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()
    }

    /// The offset of a [`position`](Self::position).
    pub fn offset(&self, line: usize, column: usize) -> usize {
        let bytes = self.lines(line, line);
        self.text[bytes.clone()].char_indices().nth(column - 1).map_or(bytes.end, |(at, _)| bytes.start + at)
    }

    /// The code as one short line, for a message.
    pub fn excerpt(&self, range: Range<usize>) -> String {
        crate::report::text::code(&self.text[range])
    }
}

fn is_shallower(tokens: TokenStream, limit: usize) -> bool {
    tokens.into_iter().all(|tree| match tree {
        TokenTree::Group(group) => limit > 0 && is_shallower(group.stream(), limit - 1),
        _ => true,
    })
}

#[test]
fn positions_count_characters_and_ignore_a_bom() {
    let file = SourceFile::new(String::new(), PathBuf::new(), "\u{feff}é + a\r\n\t🦀 - b".into());
    let [plus, minus] = ['+', '-'].map(|operator| file.text.find(operator).unwrap());
    assert_eq!([file.position(plus), file.position(minus)], [(1, 3), (2, 4)]);
    assert_eq!([file.offset(1, 3), file.offset(2, 4)], [plus, minus]);
    assert_eq!(&file.text[file.lines(1, 1)], "é + a");
}
