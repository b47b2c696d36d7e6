//! Scans a text with no project around it, for the tests of this crate and of others.

use super::{facts::Facts, items};
use crate::modules::{Lineage, Module};
use crate::{OperatorChoice, parse_source};
use invmine_model::{Program, SourceFile};
use std::path::Path;

/// `operators` are separated by commas. None means the default set.
pub fn scan_text(path: &Path, text: &str, operators: &str) -> Program {
    let source = SourceFile::new("lib.rs".into(), path.into(), text.into());
    let ((syntax, tokens), mut program) = (parse_source(&source).unwrap(), Program::default());
    let lineage = Lineage { path: vec!["lib".into()], ..Lineage::default() };
    let (modules, mut facts) = ([Module { source, syntax, tokens, lineage }], Facts::default());
    (facts.runtime, facts.has_logger, facts.reads_macros) = (Some(super::RUNTIME_CRATE.into()), true, true);
    let operators = OperatorChoice::named(&Vec::from_iter(operators.split_terminator(',').map(String::from))).unwrap();
    items::scan(&modules[0], &facts.with_items_of(&modules), &operators, &mut program);
    program.group_sites();
    program
}
