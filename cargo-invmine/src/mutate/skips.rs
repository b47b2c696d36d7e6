//! Comments that leave mutants out: `// invmine: skip: REASON`, or `// invmine: skip ROR: REASON`.
//!
//! One at the end of a line is for that line. One on a line of its own is for the next line of code.

use super::operators::{OPERATORS, Operator};
use crate::project::source::SourceFile;
use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

pub struct Skip {
    comment_line: usize,
    line: usize,
    /// Empty for every operator.
    operators: Vec<String>,
    reason: String,
    is_used: bool,
}

#[derive(Default)]
pub struct Skips(Vec<Skip>);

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
            skips.push(Skip {
                comment_line,
                line: (comment_line..).find(|line| !is_comment(line)).unwrap_or(comment_line),
                operators: comment[1]
                    .split([',', ' ', '\t'])
                    .filter(|name| !name.is_empty())
                    .map(str::to_uppercase)
                    .collect(),
                reason: comment[2].trim().to_owned(),
                is_used: false,
            });
        }
        Self(skips)
    }

    /// Why a mutant is left out, if it is.
    pub fn reason(&mut self, line: usize, operator: &Operator) -> Option<String> {
        let applies = |skip: &&mut Skip| skip.line == line && skip.covers(operator) && !skip.reason.is_empty();
        self.0.iter_mut().filter(applies).fold(None, |_, skip| {
            skip.is_used = true;
            Some(skip.reason.clone())
        })
    }

    /// A comment is called stale only if every operator that it covers was tried.
    pub fn warnings(&self, file: &str, tried: &[&Operator]) -> Vec<String> {
        let fault = |skip: &Skip| {
            let unknown = skip.operators.iter().find(|name| OPERATORS.iter().all(|operator| operator.name != *name));
            let was_tried = OPERATORS
                .iter()
                .all(|operator| !skip.covers(operator) || tried.iter().any(|it| it.name == operator.name));
            match unknown {
                _ if skip.reason.is_empty() => {
                    Some("this skip is ignored, since it gives no reason; write `// invmine: skip: REASON`".into())
                }
                Some(name) => Some(format!(
                    "this skip names `{name}`, which is no operator; write `// invmine: skip ROR: REASON`"
                )),
                None => (was_tried && !skip.is_used)
                    .then(|| format!("this skip is stale: line {} has no such mutant; remove it", skip.line)),
            }
        };
        self.0.iter().filter_map(|skip| Some(format!("{file}:{}: {}", skip.comment_line, fault(skip)?))).collect()
    }
}

impl Skip {
    fn covers(&self, operator: &Operator) -> bool {
        self.operators.is_empty() || self.operators.iter().any(|name| name == operator.name)
    }
}
