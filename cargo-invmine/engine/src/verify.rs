//! Checks a verdict with none of the machinery that made it.

use anyhow::Result;
use invmine_model::{End, Outcome, PlainEdit, Program, SourceFile};
use invmine_run::CargoTest;
use serde::Serialize;

/// What `cargo test` does with one plain edit.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Plainly {
    Fails,
    Passes,
    DoesNotCompile,
}

impl Plainly {
    pub fn agrees_with(self, outcome: Outcome) -> bool {
        match self {
            Self::Fails => outcome.is_kill(),
            Self::Passes => outcome.is_missed(),
            Self::DoesNotCompile => outcome == Outcome::Unviable,
        }
    }
}

pub fn try_edit(cargo: &CargoTest, program: &Program, PlainEdit { file, range, to }: &PlainEdit) -> Result<Plainly> {
    let SourceFile { path, text, .. } = program.source(*file);
    cargo.copy.restore()?;
    cargo.copy.write(path, Some(&[&text[..range.start], to, &text[range.end..]].concat()))?;
    let built = cargo.build()?;
    let plainly = if !built.end.ran_out() && (!built.compiled || !built.certain_panics(cargo.copy).is_empty()) {
        Plainly::DoesNotCompile
    } else if built.compiled && cargo.test(&[])?.end == End::Passed {
        Plainly::Passes
    } else {
        Plainly::Fails
    };
    cargo.copy.write(path, Some(text)).map(|()| plainly)
}
