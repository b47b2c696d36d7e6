//! Reads a formula. Capitals are operators, a lower-case word is a variable, and a constant is quoted.

use super::formula::{Atom, Binary, Formula, Node, Unary};

/// Parsing and checking recurse once for each.
const MAX_OPERATORS: usize = 200;
/// Each doubles the size of the normal form.
const MAX_EQUIVALENCES: usize = 6;

/// Longer symbols come before those that they start with.
const UNARY: [(&str, Unary); 6] = [
    ("!", Unary::Not),
    ("X", Unary::Next),
    ("G", Unary::Always),
    ("[]", Unary::Always),
    ("F", Unary::Eventually),
    ("<>", Unary::Eventually),
];
const BINARY: [(&str, Binary); 12] = {
    use Binary::*;
    [
        ("<->", Iff),
        ("->", Implies),
        ("=>", Implies),
        ("||", Or),
        ("|", Or),
        ("&&", And),
        ("&", And),
        ("U", Until),
        ("W", WeakUntil),
        ("R", Release),
        ("V", Release),
        ("M", StrongRelease),
    ]
};

/// Why a formula cannot be read.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{cause}")]
pub struct SyntaxError {
    /// In bytes.
    pub offset: usize,
    /// What was expected.
    pub cause: &'static str,
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    atoms: Vec<Atom>,
    operators: usize,
    equivalences: usize,
}

impl std::str::FromStr for Formula {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let mut parser = Parser { text, rest: text.trim_start(), atoms: Vec::new(), operators: 0, equivalences: 0 };
        let root = parser.binary(0)?;
        match parser.rest.chars().next() {
            None => Ok(Self { root, atoms: parser.atoms }),
            Some(')') => Err(parser.error("this closes no bracket")),
            Some(_) => {
                Err(parser.error("expected an operator such as `&`, `->` or `U`; a constant goes in double quotes"))
            }
        }
    }
}

impl Parser<'_> {
    fn error(&self, cause: &'static str) -> SyntaxError {
        SyntaxError { offset: self.text.len() - self.rest.len(), cause }
    }

    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    fn operator(&mut self, symbol: &str) -> Result<(), SyntaxError> {
        self.operators += 1;
        self.equivalences += usize::from(symbol == "<->");
        if self.operators > MAX_OPERATORS || self.equivalences > MAX_EQUIVALENCES {
            return Err(self.error("a formula may have 200 operators and brackets, 6 of them `<->`"));
        }
        self.advance(symbol.len());
        Ok(())
    }

    fn binary(&mut self, loosest: u8) -> Result<Node, SyntaxError> {
        let mut left = self.unary()?;
        while let Some(&(symbol, operator)) =
            BINARY.iter().find(|(symbol, _)| self.rest.starts_with(symbol)).filter(|(_, it)| it.precedence() >= loosest)
        {
            self.operator(symbol)?;
            let groups_left = matches!(operator, Binary::And | Binary::Or);
            left = left.join(operator, self.binary(operator.precedence() + u8::from(groups_left))?);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Node, SyntaxError> {
        if let Some(&(symbol, operator)) = UNARY.iter().find(|(symbol, _)| self.rest.starts_with(symbol)) {
            self.operator(symbol)?;
            return Ok(Node::Unary(operator, self.unary()?.into()));
        }
        let atom = match self.rest.chars().next() {
            Some('(') => {
                self.operator("(")?;
                let inner = self.binary(0)?;
                return if self.rest.starts_with(')') {
                    self.operator(")").map(|()| inner)
                } else {
                    Err(self.error("expected an operator or `)`"))
                };
            }
            Some('"') => Atom { name: self.quoted()?, is_constant: true },
            Some(first) if first.is_lowercase() => {
                let is_in_word = |c: char| c.is_lowercase() || c.is_numeric() || c == '_';
                let len = self.rest.find(|c| !is_in_word(c)).unwrap_or(self.rest.len());
                let name = self.rest[..len].to_owned();
                self.advance(len);
                if let Ok(value) = name.parse() {
                    return Ok(Node::Truth(value));
                }
                Atom { name, is_constant: false }
            }
            _ => return Err(self.error("expected a variable such as `x`, a \"constant\", `(`, `!`, `G`, `F` or `X`")),
        };
        let index = self.atoms.iter().position(|known| *known == atom).unwrap_or(self.atoms.len());
        self.atoms.extend((index == self.atoms.len()).then_some(atom));
        Ok(Node::Atom(index))
    }

    fn quoted(&mut self) -> Result<String, SyntaxError> {
        let (mut name, mut characters) = (String::new(), self.rest.char_indices().skip(1));
        while let Some((position, character)) = characters.next() {
            match character {
                '"' => {
                    self.advance(position + 1);
                    return Ok(name);
                }
                '\\' => name.extend(characters.next().map(|(_, escaped)| escaped)),
                _ => name.push(character),
            }
        }
        Err(self.error("this quote is never closed"))
    }
}
