//! Which of the mutants the user asked for.

use super::{OperatorChoice, Project, scan};
use anyhow::{Context, Result, bail, ensure};
use globset::{GlobBuilder, GlobMatcher};
use invmine_model::{Mutant, MutantKey, Program, ScanWarning};
use regex::Regex;
use std::path::Path;

/// A mutant's line in `list`, and its line in that of cargo-mutants.
pub type Wordings = [fn(&Program, &Mutant) -> String; 2];

/// Each pair holds the patterns to keep, and those to leave out.
#[derive(Clone, Copy)]
pub struct Patterns<'a> {
    pub files: [&'a [String]; 2],
    pub lines: [&'a [String]; 2],
}

struct Pattern {
    /// As the user typed it.
    flag: String,
    matcher: Matcher,
    keeps: bool,
    /// It is from cargo-mutants' settings, and means just what it does there.
    is_borrowed: bool,
}

enum Matcher {
    /// It may match a folder above the file too, if so marked.
    File(GlobMatcher, bool),
    Line(Regex),
}

pub struct Filter {
    pub operators: OperatorChoice,
    patterns: Vec<Pattern>,
    wordings: Wordings,
}

impl Filter {
    pub fn new(operators: OperatorChoice, own: Patterns, borrowed: Patterns, wordings: Wordings) -> Result<Self> {
        let mut patterns = Vec::new();
        for (given, is_borrowed, names) in [
            (own, false, ["--file", "--exclude", "--re", "--exclude-re"]),
            (borrowed, true, ["examine_globs", "exclude_globs", "examine_re", "exclude_re"]),
        ] {
            let place = if is_borrowed { " in .cargo/mutants.toml" } else { "" };
            for (index, texts) in [given.files, given.lines].concat().into_iter().enumerate() {
                for text in texts {
                    let flag = format!("`{} {text}`{place}", names[index]);
                    let matcher = match index < 2 {
                        true => glob(text, is_borrowed).with_context(|| format!("{flag} is not a glob"))?,
                        false => Matcher::Line(
                            Regex::new(text).with_context(|| format!("{flag} is not a regular expression"))?,
                        ),
                    };
                    patterns.push(Pattern { flag, matcher, keeps: index % 2 == 0, is_borrowed });
                }
            }
        }
        Ok(Self { operators, patterns, wordings })
    }

    /// The program with the mutants that pass.
    pub fn scan(&self, project: &Project) -> Result<Program> {
        self.apply(&scan(project, &self.operators))
    }

    pub fn apply(&self, whole: &Program) -> Result<Program> {
        let mut is_used = vec![false; self.patterns.len()];
        let has_lines = self.patterns.iter().any(|it| matches!(it.matcher, Matcher::Line(_)));
        let mut program = whole.with_mutants(|mutant| {
            let lines = has_lines.then(|| (&mutant.key, self.wordings.map(|wording| wording(whole, mutant))));
            self.passes(&whole.source(mutant.file).name, lines, &mut is_used)
        });
        program.out_of_reach.retain(|it| self.passes(&whole.source(it.file).name, None, &mut is_used));
        for (pattern, _) in self.patterns.iter().zip(is_used).filter(|(it, is_used)| !is_used && !it.is_borrowed) {
            // A typo in a filter must not pass a gate by testing nothing.
            ensure!(
                !pattern.keeps,
                "{} matches no mutant; `cargo invmine list` shows what there is to match",
                pattern.flag
            );
            program.warnings.push((String::new(), ScanWarning::IdlePattern { flag: pattern.flag.clone() }));
        }
        if program.mutants.is_empty() && (!self.patterns.is_empty() || self.operators.makes_every_replacement) {
            bail!("no mutant passes all the filters; `cargo invmine list` shows what there is to match");
        }
        Ok(program)
    }

    /// With no `lines`, only the file counts.
    fn passes(&self, file: &str, lines: Option<(&MutantKey, [String; 2])>, is_used: &mut [bool]) -> bool {
        // For files, then lines: whether there is a pattern to keep, and whether one matched.
        let (mut asked, mut kept, mut is_excluded) = ([false; 2], [false; 2], false);
        for (pattern, is_used) in self.patterns.iter().zip(is_used) {
            let (kind, matches) = match (&pattern.matcher, &lines) {
                (Matcher::File(glob, true), _) => (0, Path::new(file).ancestors().any(|path| glob.is_match(path))),
                (Matcher::File(glob, false), _) => (0, glob.is_match(file)),
                (Matcher::Line(regex), Some((key, [ours, theirs]))) => {
                    // A word such as `add` must not match by chance, so only a whole id counts.
                    let is_id = |id: &str| regex.as_str().contains(id) && regex.is_match(id);
                    let is_ours = regex.is_match(ours) || is_id(key.short()) || is_id(&key.0);
                    (1, regex.is_match(theirs) || (!pattern.is_borrowed && is_ours))
                }
                (Matcher::Line(_), None) => continue,
            };
            *is_used |= matches;
            asked[kind] |= pattern.keeps;
            kept[kind] |= pattern.keeps && matches;
            is_excluded |= !pattern.keeps && matches;
        }
        asked == kept && !is_excluded
    }
}

/// As in cargo-mutants, a glob with no slash matches a name in any folder. There, one with a slash must match the whole path.
fn glob(text: &str, is_borrowed: bool) -> Result<Matcher> {
    let text = text.replace('\\', "/");
    let path = if is_borrowed { &text } else { text.trim_start_matches("./").trim_end_matches('/') };
    let anchored = if path.contains('/') { path.to_owned() } else { format!("**/{path}") };
    let glob = GlobBuilder::new(&anchored).literal_separator(true).build()?.compile_matcher();
    Ok(Matcher::File(glob, !is_borrowed || !path.contains('/')))
}
