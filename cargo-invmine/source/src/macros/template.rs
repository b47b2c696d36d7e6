//! Turns the body of a macro's rule into tokens that parse as Rust, each with its span in the rule.
//!
//! A variable becomes a stand-in of its kind, and a repetition is written once.

use super::{Declared, is, is_operand};
use invmine_model::SourceFile;
use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, Span, TokenStream, TokenTree};
use std::ops::Range;

/// Stands for the `$` in a name. It is a letter that has no case.
const MARK: &str = "ǂ";

/// Code that was printed from a template, as the rule would write it.
pub fn restored(code: &str) -> String {
    code.replace(&format!("'{MARK}"), "$").replace(MARK, "$")
}

struct Repetition {
    /// With its `$(` and `)*`, and without.
    outer: Range<usize>,
    inner: Range<usize>,
    /// How many there are around it.
    depth: usize,
    /// Whether an operator stands between its rounds.
    has_operator: bool,
}

/// Where the text of a rule is not what was parsed.
#[derive(Default)]
pub struct Gaps {
    repetitions: Vec<Repetition>,
    /// Each use of a variable, with how many repetitions its pattern has around it.
    variables: Vec<(usize, usize)>,
    /// The variables that are binary operators.
    operators: Vec<usize>,
}

fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

fn overlaps(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Gaps {
    fn crossed(&self, range: &Range<usize>) -> Option<&Repetition> {
        self.repetitions
            .iter()
            .find(|it| overlaps(&it.outer, range) && !holds(&it.inner, range) && !holds(range, &it.outer))
    }

    /// Whether text can go around it, or take its place.
    pub fn is_balanced(&self, range: &Range<usize>) -> bool {
        self.crossed(range).is_none()
    }

    /// With the whole of each repetition that it reaches into.
    pub fn widened(&self, mut range: Range<usize>) -> Range<usize> {
        while let Some(Repetition { outer, .. }) = self.crossed(&range) {
            range = range.start.min(outer.start)..range.end.max(outer.end);
        }
        range
    }

    /// Whether a part of it may be there any number of times.
    pub fn repeats_in(&self, range: &Range<usize>) -> bool {
        self.repetitions.iter().any(|it| overlaps(&it.outer, range) && !holds(&it.inner, range))
    }

    /// Whether brackets around an expression leave its grouping as it is.
    pub fn can_bracket(&self, range: &Range<usize>) -> bool {
        self.is_balanced(range) && !self.repetitions.iter().any(|it| it.has_operator && overlaps(&it.outer, range))
    }

    pub fn has_unknown_operator(&self, range: impl FnOnce() -> Range<usize>) -> bool {
        !self.operators.is_empty() && {
            let range = range();
            self.operators.iter().any(|at| range.contains(at))
        }
    }

    /// Whether each repetition around a range has a variable outside it, by which to count its rounds.
    pub fn can_spare(&self, range: &Range<usize>) -> bool {
        self.repetitions.iter().filter(|it| holds(&it.inner, range)).all(|it| {
            self.variables.iter().any(|(at, depth)| *depth > it.depth && it.inner.contains(at) && !range.contains(at))
        })
    }
}

struct Writer<'a> {
    source: &'a SourceFile,
    declared: &'a Declared,
    gaps: Gaps,
}

pub fn template(source: &SourceFile, declared: &Declared, body: TokenStream) -> (TokenStream, Gaps) {
    let (mut writer, mut output) = (Writer { source, declared, gaps: Gaps::default() }, Vec::new());
    writer.write(body, 0, false, &mut output);
    (output.into_iter().collect(), writer.gaps)
}

fn spanned(tree: impl Into<TokenTree>, span: Span) -> TokenTree {
    let mut tree = tree.into();
    tree.set_span(span);
    tree
}

fn word(name: &str, span: Span) -> TokenTree {
    Ident::new(&format!("{MARK}{}", name.trim_start_matches("r#")), span).into()
}

fn braces(span: Span) -> TokenTree {
    spanned(Group::new(Delimiter::Brace, TokenStream::new()), span)
}

/// It parses as an item, a statement, an expression, a pattern or a type.
fn macro_call(name: &str, span: Span) -> Vec<TokenTree> {
    vec![word(name, span), spanned(Punct::new('!', Spacing::Alone), span), braces(span)]
}

impl Writer<'_> {
    fn write(&mut self, tokens: TokenStream, depth: usize, is_attribute: bool, output: &mut Vec<TokenTree>) {
        let trees = Vec::from_iter(tokens);
        let mut rest = &trees[..];
        while let [tree, after @ ..] = rest {
            rest = after;
            match (tree, after) {
                (_, [TokenTree::Ident(name), after @ ..]) if is(tree, "$") => {
                    let span = tree.span().join(name.span()).unwrap_or(name.span());
                    let stand_in = self.variable(&name.to_string(), span, output.last(), after.first());
                    output.extend(stand_in);
                    rest = after;
                }
                (_, [TokenTree::Group(group), after @ ..]) if is(tree, "$") && !after.is_empty() => {
                    let length = separator_length(after);
                    let span = tree.span().join(after[length].span()).unwrap_or(group.span());
                    let (outer, whole) = (self.source.range(&span), self.source.range(&group.span()));
                    let has_operator = length > 0 && !is(&after[0], ",;");
                    self.gaps.repetitions.push(Repetition {
                        outer,
                        inner: whole.start + 1..whole.end - 1,
                        depth,
                        has_operator,
                    });
                    let first = output.len();
                    self.write(group.stream(), depth + 1, is_attribute, output);
                    if length == 0 && !is_attribute && self.is_any_tokens(group) {
                        output.truncate(first);
                        output.extend(any_tokens(span, output.last()));
                    }
                    rest = &after[length + 1..];
                }
                (TokenTree::Group(group), _) => {
                    let (is_attribute, mut inner) =
                        (is_attribute || output.last().is_some_and(|it| is(it, "#")), Vec::new());
                    self.write(group.stream(), depth, is_attribute, &mut inner);
                    output.push(spanned(Group::new(group.delimiter(), inner.into_iter().collect()), group.span()));
                }
                // It may have been joined to a `$`.
                (TokenTree::Punct(sign), [next, ..]) if is(next, "$") => {
                    output.push(spanned(Punct::new(sign.as_char(), Spacing::Alone), sign.span()))
                }
                _ => output.push(tree.clone()),
            }
        }
    }

    /// Whether it is such as the inside of `$($rest)*`.
    fn is_any_tokens(&self, repeated: &Group) -> bool {
        matches!(&Vec::from_iter(repeated.stream())[..], [_, name] if self.declared.get(&name.to_string()).is_some_and(|it| it.0 == "tt"))
    }

    fn variable(
        &mut self,
        name: &str,
        span: Span,
        before: Option<&TokenTree>,
        after: Option<&TokenTree>,
    ) -> Vec<TokenTree> {
        let (kind, depth) = self.declared.get(name).map_or(("", 0), |(kind, depth)| (kind, *depth));
        let at = self.source.range(&span).start;
        self.gaps.variables.push((at, depth));
        match kind {
            "vis" => vec![Ident::new("pub", span).into()],
            "block" => vec![braces(span)],
            "item" => macro_call(name, span),
            "lifetime" => vec![spanned(Punct::new('\'', Spacing::Joint), span), word(name, span)],
            "tt" if before.is_some_and(is_operand) && after.is_some_and(|it| is_operand(it) || is(it, "$*&")) => {
                self.gaps.operators.push(at);
                vec![spanned(Punct::new('+', Spacing::Alone), span)]
            }
            _ => vec![word(name, span)],
        }
    }
}

/// How many tokens stand before a repetition's `*`, `+` or `?`.
fn separator_length(after: &[TokenTree]) -> usize {
    let is_end = |at: usize| after.get(at).is_some_and(|it| is(it, "*+?"));
    let is_joined = matches!(&after[0], TokenTree::Punct(it) if it.spacing() == Spacing::Joint);
    if is_end(0) { usize::from(is_joined && is_end(1)) } else { (1..after.len()).find(|&at| is_end(at)).unwrap_or(0) }
}

fn any_tokens(span: Span, before: Option<&TokenTree>) -> Vec<TokenTree> {
    match before {
        Some(TokenTree::Ident(keyword)) if keyword == "where" || keyword == "impl" => Vec::new(),
        Some(sign) if is(sign, "<:.") => vec![word("tokens", span)],
        _ => macro_call("tokens", span),
    }
}
