//! Comments that leave mutants out: `// invmine: skip: REASON`, or `// invmine: skip ROR: REASON`.
//!
//! One at the end of a line is for that line. One on a line of its own is for the next line of code.

use crate::operators::{OPERATORS, Operator};
use invmine_model::{ScanWarning, SourceFile};
use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;
use std::{ops::Range, sync::LazyLock};

struct Comment {
    comment_line: usize,
    line: usize,
    /// Empty for every operator.
    operators: Vec<String>,
    reason: String,
    is_used: bool,
}

#[derive(Default)]
pub struct Skips(Vec<Comment>);

fn literals(source: &SourceFile, tokens: TokenStream, found: &mut Vec<Range<usize>>) {
    for tree in tokens {
        match tree {
            TokenTree::Group(group) => literals(source, group.stream(), found),
            TokenTree::Literal(literal) => found.push(source.range(&literal)),
            _ => {}
        }
    }
}

impl Skips {
    pub fn find(source: &SourceFile, tokens: &TokenStream) -> Self {
        static COMMENT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"//\s*invmine:\s*skip\b([^:\r\n]*):?([^\r\n]*)").expect("a valid pattern"));
        let (mut skips, mut quoted) = (Vec::new(), Vec::new());
        if COMMENT.is_match(&source.text) {
            // Doc comments are literals to the lexer, so they are passed over too.
            literals(source, tokens.clone(), &mut quoted);
        }
        for comment in COMMENT.captures_iter(&source.text) {
            let start = comment.get_match().start();
            if quoted.iter().any(|literal| literal.contains(&start)) {
                continue;
            }
            let comment_line = source.line(start);
            let is_comment = |line: &usize| source.text[source.lines(*line, *line)].trim_start().starts_with("//");
            let line = (comment_line..).find(|line| !is_comment(line)).unwrap_or(comment_line);
            let names = comment[1].split([',', ' ', '\t']).filter(|name| !name.is_empty());
            let (operators, reason) = (names.map(str::to_uppercase).collect(), comment[2].trim().to_owned());
            skips.push(Comment { comment_line, line, operators, reason, is_used: false });
        }
        Self(skips)
    }

    /// Why a mutant is left out, if it is.
    pub fn reason(&mut self, line: usize, operator: &Operator) -> Option<String> {
        let mut reason = None;
        for skip in self.0.iter_mut().filter(|it| it.line == line && it.covers(operator) && !it.reason.is_empty()) {
            (skip.is_used, reason) = (true, Some(skip.reason.clone()));
        }
        reason
    }

    /// A comment is called stale only if every operator that it covers was tried.
    pub fn warnings(&self, tried: &[&Operator]) -> Vec<ScanWarning> {
        let warning = |skip: &Comment| {
            let unknown = skip.operators.iter().find(|name| OPERATORS.iter().all(|operator| operator.name != *name));
            let mut covered = OPERATORS.iter().filter(|operator| skip.covers(operator));
            let (was_tried, line) = (covered.all(|own| tried.iter().any(|it| it.name == own.name)), skip.comment_line);
            match unknown {
                _ if skip.reason.is_empty() => Some(ScanWarning::SkipWithoutReason { line }),
                Some(name) => Some(ScanWarning::SkipOfUnknownOperator { line, name: name.clone() }),
                None => (was_tried && !skip.is_used).then_some(ScanWarning::StaleSkip { line, target: skip.line }),
            }
        };
        self.0.iter().filter_map(warning).collect()
    }
}

impl Comment {
    fn covers(&self, operator: &Operator) -> bool {
        self.operators.is_empty() || self.operators.iter().any(|name| name == operator.name)
    }
}
