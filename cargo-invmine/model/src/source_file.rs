//! One source file: its bytes as saved, and positions in them.

use std::{ops::Range, path::PathBuf};
use syn::{Expr, spanned::Spanned};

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
    pub preamble: usize,
}

impl SourceFile {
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

    pub fn range(&self, node: &impl Spanned) -> Range<usize> {
        let range = node.span().byte_range();
        range.start + self.preamble..range.end + self.preamble
    }

    /// As [`range`](Self::range), which would print all of the expression to find its ends.
    pub fn expr_range(&self, expr: &Expr) -> Range<usize> {
        self.start_of(expr)..self.end_of(expr)
    }

    fn start_of(&self, mut expr: &Expr) -> usize {
        loop {
            expr = match expr {
                Expr::Binary(it) if it.attrs.is_empty() => &it.left,
                Expr::Call(it) if it.attrs.is_empty() => &it.func,
                Expr::Field(it) if it.attrs.is_empty() => &it.base,
                Expr::Index(it) if it.attrs.is_empty() => &it.expr,
                Expr::MethodCall(it) if it.attrs.is_empty() => &it.receiver,
                Expr::Paren(it) if it.attrs.is_empty() => return self.range(&it.paren_token.span).start,
                _ => return self.range(expr).start,
            }
        }
    }

    fn end_of(&self, mut expr: &Expr) -> usize {
        let brackets = loop {
            expr = match expr {
                Expr::Binary(it) => &it.right,
                Expr::Reference(it) => &it.expr,
                Expr::Unary(it) => &it.expr,
                Expr::Call(it) => break it.paren_token.span,
                Expr::Index(it) => break it.bracket_token.span,
                Expr::MethodCall(it) => break it.paren_token.span,
                Expr::Paren(it) => break it.paren_token.span,
                Expr::Field(it) => return self.range(&it.member).end,
                _ => return self.range(expr).end,
            }
        };
        self.range(&brackets).end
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
        excerpt(&self.text[range])
    }
}

/// Code in a message is cut to this, so that the words around it fit on the line.
const EXCERPT_WIDTH: usize = 70;

/// At most `limit` characters.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().count() <= limit { text.to_owned() } else { text.chars().take(limit - 1).chain(['…']).collect() }
}

/// Source code as one short line.
pub fn excerpt(text: &str) -> String {
    let mut line = String::new();
    for part in text.lines().map(str::trim).filter(|part| !part.starts_with("//")) {
        line += if line.is_empty() || part.starts_with(['.', ')']) || line.ends_with('(') { "" } else { " " };
        line += part;
    }
    shorten(&line, EXCERPT_WIDTH)
}

#[test]
fn positions_count_characters_and_ignore_a_bom() {
    let file = SourceFile::new(String::new(), PathBuf::new(), "\u{feff}é + a\r\n\t🦀 - b".into());
    let [plus, minus] = ['+', '-'].map(|operator| file.text.find(operator).unwrap());
    assert_eq!([file.position(plus), file.position(minus)], [(1, 3), (2, 4)]);
    assert_eq!([file.offset(1, 3), file.offset(2, 4)], [plus, minus]);
    assert_eq!(&file.text[file.lines(1, 1)], "é + a");
}

#[test]
fn code_is_joined_and_shortened() {
    assert_eq!(excerpt("f(\r\n    a, // why\n).g()\n    .h()"), "f(a, // why).g().h()");
    assert_eq!(shorten("größer", 4), "grö…");
}
