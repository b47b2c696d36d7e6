//! Which test is meant.

use serde::{Deserialize, Serialize};
use std::fmt;

/// It prints as the name under which reports and the lock store the test.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TestName {
    /// The root file of its target, or the file that holds a doctest.
    pub file: String,
    pub target: TestTarget,
    pub case: Case,
    /// Whether a test of another binary has the same name.
    pub has_namesake: bool,
}

/// What `cargo test` must be asked for, to run a test.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TestTarget {
    #[default]
    Lib,
    Doc,
    /// `kind` is the manifest's table for it, such as `test` or `bin`.
    Named {
        kind: String,
        name: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Case {
    /// One test of a libtest binary, by its path.
    Function(String),
    /// All the tests of a libtest binary in one process, where they can share state.
    AllFunctions,
    /// Every binary in cargo's order, each on the files that those before it left.
    AllBinaries,
    #[default]
    OwnHarness,
    /// `title` is such as `src/lib.rs - Queue::push`.
    Doctest { title: String, line: usize },
}

impl Case {
    /// A test that no binary has.
    pub fn none() -> Self {
        Self::Function("?".into())
    }
}

impl TestTarget {
    pub fn flag(&self) -> String {
        match self {
            Self::Lib => "--lib".into(),
            Self::Doc => "--doc".into(),
            Self::Named { kind, name } => format!("--{kind}={name}"),
        }
    }

    pub fn is_integration(&self) -> bool {
        matches!(self, Self::Named { kind, .. } if kind == "test")
    }
}

impl TestName {
    /// Without its binary or its line, which a log lacks or an edit changes.
    pub fn in_log(&self) -> String {
        match &self.case {
            Case::Function(name) | Case::Doctest { title: name, .. } => name.clone(),
            Case::AllFunctions => format!("all of {}", self.file),
            Case::AllBinaries => "all tests in cargo's order".into(),
            Case::OwnHarness => self.file.clone(),
        }
    }

    pub fn function(&self) -> Option<&str> {
        if let Case::Function(path) = &self.case { Some(path) } else { None }
    }

    /// Its file and line, if it is a doctest.
    pub fn doctest(&self) -> Option<(&str, usize)> {
        if let Case::Doctest { line, .. } = self.case { Some((&self.file, line)) } else { None }
    }
}

impl fmt::Display for TestName {
    fn fmt(&self, output: &mut fmt::Formatter) -> fmt::Result {
        match self.doctest() {
            Some((_, line)) => write!(output, "{} (line {line})", self.in_log()),
            None if self.has_namesake => write!(output, "{} ({})", self.in_log(), self.file),
            None => output.write_str(&self.in_log()),
        }
    }
}

/// What passes only without instrumentation.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum LeftOut {
    Test(TestName),
    EveryDoctest,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, output: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Test(name) => name.fmt(output),
            Self::EveryDoctest => output.write_str("every doctest"),
        }
    }
}
