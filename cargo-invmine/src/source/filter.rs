//! Which of the mutants the user asked for.

use super::{OperatorChoice, Project, scan};
use crate::model::{Mutant, Program};
use anyhow::{Context, Result, bail};
use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;
use std::path::Path;

struct Pattern {
    /// As the user typed it.
    flag: String,
    matcher: Matcher,
    keeps: bool,
}

enum Matcher {
    File(GlobMatcher),
    Description(Regex),
}

pub struct Filter {
    pub operators: OperatorChoice,
    patterns: Vec<Pattern>,
}

impl Filter {
    /// Each pair holds the patterns to keep, and those to leave out.
    pub fn new(operators: &[String], files: [&[String]; 2], descriptions: [&[String]; 2]) -> Result<Self> {
        let mut patterns = Vec::new();
        for (flag, texts, keeps) in [("--file", files[0], true), ("--exclude", files[1], false)] {
            for text in texts {
                let glob = glob(text).with_context(|| format!("`{flag} {text}` is not a glob"))?;
                patterns.push(Pattern { flag: format!("{flag} {text}"), matcher: Matcher::File(glob), keeps });
            }
        }
        for (flag, texts, keeps) in [("--re", descriptions[0], true), ("--exclude-re", descriptions[1], false)] {
            for text in texts {
                let regex = Regex::new(text).with_context(|| format!("`{flag} {text}` is not a regular expression"))?;
                patterns.push(Pattern { flag: format!("{flag} {text}"), matcher: Matcher::Description(regex), keeps });
            }
        }
        Ok(Self { operators: OperatorChoice::named(operators)?, patterns })
    }

    /// The program with the mutants that pass. `describe` gives the line that `list` prints for one.
    pub fn scan(&self, project: &Project, describe: fn(&Program, &Mutant) -> String) -> Result<Program> {
        let (whole, mut is_used) = (scan(project, &self.operators), vec![false; self.patterns.len()]);
        let program = whole.with_mutants(|mutant| {
            // For files, then descriptions: whether there is a pattern to keep, and whether one matched.
            let (mut asked, mut kept, mut is_excluded) = ([false; 2], [false; 2], false);
            let file = Path::new(&whole.source(mutant.file).name);
            for (pattern, is_used) in self.patterns.iter().zip(&mut is_used) {
                let (kind, matches) = match &pattern.matcher {
                    Matcher::File(glob) => (0, file.ancestors().any(|path| glob.is_match(path))),
                    Matcher::Description(regex) => (1, regex.is_match(&describe(&whole, mutant))),
                };
                *is_used |= matches;
                asked[kind] |= pattern.keeps;
                kept[kind] |= pattern.keeps && matches;
                is_excluded |= !pattern.keeps && matches;
            }
            asked == kept && !is_excluded
        });
        // A typo in a filter must not pass a gate by testing nothing.
        if let Some((pattern, _)) = self.patterns.iter().zip(is_used).find(|(_, is_used)| !is_used) {
            bail!("`{}` matches no mutant; `cargo invmine list` shows what there is to match", pattern.flag);
        }
        if program.mutants.is_empty() && (!self.patterns.is_empty() || self.operators.makes_every_replacement) {
            bail!("no mutant passes all the filters; `cargo invmine list` shows what there is to match");
        }
        Ok(program)
    }
}

/// As in cargo-mutants, a glob with no slash matches a name in any folder.
fn glob(text: &str) -> Result<GlobMatcher> {
    let text = text.replace('\\', "/");
    let path = text.trim_start_matches("./").trim_end_matches('/');
    let anchored = if path.contains('/') { path.to_owned() } else { format!("**/{path}") };
    Ok(GlobBuilder::new(&anchored).literal_separator(true).build()?.compile_matcher())
}
