//! What the other steps are told of generated calls.

use super::TestTarget;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What is called.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// Its public API.
    #[default]
    Library,
    /// Each call is a part of its command line, which may name these files.
    Program { name: String, fixtures: Vec<String> },
    /// What can be called from there, and parts of those tests with other literals.
    Tests(TestModulePath),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestModulePath {
    pub file: String,
    pub path: PathBuf,
    pub target: TestTarget,
    /// The start of its tests' paths, such as `date::tests::`.
    pub prefix: String,
    /// It is not the whole file.
    pub is_nested: bool,
}

impl TestModulePath {
    pub fn items<'f>(&self, file: &'f syn::File) -> Option<&'f [syn::Item]> {
        if !self.is_nested {
            return Some(&file.items);
        }
        let name = self.prefix.rsplit("::").nth(1)?;
        file.items.iter().find_map(|item| match item {
            syn::Item::Mod(module) if module.ident == name => Some(&*module.content.as_ref()?.1),
            _ => None,
        })
    }
}

/// One run of a program of the project's, by one of its tests.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProgramRun {
    pub program: String,
    /// Each with what its file held, if it names one.
    pub words: Vec<(String, Option<Vec<u8>>)>,
    pub input: Vec<u8>,
}

/// A file's text before and after a patch. A new file has none before.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileEdit {
    /// As a patch names it.
    pub name: String,
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

/// The source of one new test, which holds its own imports.
#[derive(Clone)]
pub struct TestText {
    pub name: String,
    pub text: String,
}

/// What a call gave.
#[derive(Clone, PartialEq, Eq)]
pub enum Gave {
    /// As code.
    Value(String),
    /// Nothing that a caller can look at.
    Return,
    Panic(String),
    Printed(String),
    /// It tried what the sandbox does not let a generated call do.
    Refused,
    Hang,
    Crash,
}

/// The smallest known call on which a mutant behaves differently.
#[derive(Clone)]
pub struct Witness {
    pub call: String,
    pub before: Gave,
    pub after: Gave,
}
