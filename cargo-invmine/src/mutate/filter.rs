//! Which mutants the user asked for.

use super::operators::{OPERATORS, Operator};
use crate::cli::MutantOptions;
use anyhow::{Context, Result, bail};
use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;
use std::cell::Cell;
use std::collections::BTreeSet;

/// A pattern, and whether anything has matched it yet.
struct Pattern {
    flag: String,
    matcher: Matcher,
    keeps: bool,
    matched: Cell<bool>,
}

enum Matcher {
    File(GlobMatcher),
    Name(Regex),
}

#[derive(Default)]
pub struct Filter {
    /// `None` for the default set.
    named: Option<Vec<&'static Operator>>,
    patterns: Vec<Pattern>,
    ids: Option<BTreeSet<String>>,
}

impl Filter {
    pub fn new(options: &MutantOptions) -> Result<Self> {
        let mut patterns = Vec::new();
        let mut add = |flag: &str, text: &str, matcher, keeps| {
            patterns.push(Pattern { flag: format!("{flag} {text}"), matcher, keeps, matched: Cell::new(false) });
        };
        for (flag, globs, keeps) in [("--file", &options.file, true), ("--exclude", &options.exclude, false)] {
            for text in globs {
                add(
                    flag,
                    text,
                    Matcher::File(glob(text).with_context(|| format!("`{flag} {text}` is not a glob"))?),
                    keeps,
                );
            }
        }
        for (flag, expressions, keeps) in [("--re", &options.re, true), ("--exclude-re", &options.exclude_re, false)] {
            for text in expressions {
                let regex = Regex::new(text).with_context(|| format!("`{flag} {text}` is not a regular expression"))?;
                add(flag, text, Matcher::Name(regex), keeps);
            }
        }
        Ok(Self { named: named(&options.operators)?, patterns, ids: None })
    }

    pub fn every_operator() -> Self {
        Self { named: Some(OPERATORS.iter().collect()), ..Self::default() }
    }

    /// For commands that only trace.
    pub fn no_mutants() -> Self {
        Self { named: Some(Vec::new()), ..Self::default() }
    }

    /// Just these mutants, of those that this filter keeps.
    pub fn only(&self, ids: BTreeSet<String>) -> Self {
        Self { named: self.named.clone(), patterns: Vec::new(), ids: Some(ids) }
    }

    pub fn operators(&self) -> Vec<&'static Operator> {
        self.named.clone().unwrap_or_else(|| OPERATORS.iter().collect())
    }

    /// A named operator brings all its replacements; otherwise only the default ones are made.
    pub fn wants_every_replacement(&self) -> bool {
        self.named.is_some()
    }

    pub fn keeps(&self, id: &str, file: &str, description: impl Fn() -> String) -> bool {
        // For files, then names: whether there is a pattern to keep, and whether one matched.
        let (mut asked, mut kept, mut excluded) = ([false; 2], [false; 2], false);
        for pattern in &self.patterns {
            let (kind, matches) = match &pattern.matcher {
                Matcher::File(glob) => (0, std::path::Path::new(file).ancestors().any(|path| glob.is_match(path))),
                Matcher::Name(regex) => (1, regex.is_match(&description())),
            };
            pattern.matched.set(pattern.matched.get() || matches);
            asked[kind] |= pattern.keeps;
            kept[kind] |= pattern.keeps && matches;
            excluded |= !pattern.keeps && matches;
        }
        asked == kept && !excluded && self.ids.as_ref().is_none_or(|ids| ids.contains(id))
    }

    /// A typo in a filter must not pass a gate by testing nothing.
    pub fn check_matched(&self, mutants: usize) -> Result<()> {
        if let Some(pattern) = self.patterns.iter().find(|pattern| !pattern.matched.get()) {
            bail!("`{}` matches no mutant; `cargo invmine list` shows what there is to match", pattern.flag);
        }
        if mutants == 0 && (!self.patterns.is_empty() || self.named.is_some()) {
            bail!("no mutant passes all the filters; `cargo invmine list` shows what there is to match");
        }
        Ok(())
    }
}

/// As in cargo-mutants, a glob with no slash matches a name in any folder.
fn glob(text: &str) -> Result<GlobMatcher> {
    let text = text.replace('\\', "/");
    let path = text.trim_start_matches("./").trim_end_matches('/');
    let anchored = if path.contains('/') { path.to_owned() } else { format!("**/{path}") };
    Ok(GlobBuilder::new(&anchored).literal_separator(true).build()?.compile_matcher())
}

fn named(names: &[String]) -> Result<Option<Vec<&'static Operator>>> {
    let selects = |name: &str, operator: &Operator| {
        ["all", operator.name].iter().any(|known| name.trim().eq_ignore_ascii_case(known))
    };
    if let Some(unknown) = names.iter().find(|name| !OPERATORS.iter().any(|operator| selects(name, operator))) {
        let known: Vec<&str> = OPERATORS.iter().map(|operator| operator.name).collect();
        bail!("there is no operator `{unknown}`; choose from {}, or `all`", known.join(", "));
    }
    let chosen = OPERATORS.iter().filter(|operator| names.iter().any(|name| selects(name, operator)));
    Ok((!names.is_empty()).then(|| chosen.collect()))
}
