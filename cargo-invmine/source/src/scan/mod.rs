//! Reads a project's source into a [`Program`]: its functions, blocks and mutants.

mod anchors;
mod bodies;
mod chains;
mod constants;
pub(super) mod facts;
mod initialisers;
mod items;
mod macro_calls;
mod macro_rules;
mod needs;
mod scanner;
mod skips;
mod text;

mod types;

pub use text::scan_text;

use super::{OperatorChoice, Project, modules::Finder};
use facts::Facts;
use invmine_model::{Function, Program, TypePath};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

/// The name that the injected runtime has in the user's crates.
pub const RUNTIME_CRATE: &str = "__invmine";
/// Stands for a type's key in a probe, until every package is scanned and its namesakes are known.
const OWNER_MARK: &str = "__invmine_owner";

pub fn scan(project: &Project, operators: &OperatorChoice) -> Program {
    scan_with(project, operators, HashMap::new())
}

/// As if some files, named by their real paths, had other contents.
pub fn scan_with(project: &Project, operators: &OperatorChoice, contents: HashMap<PathBuf, Vec<u8>>) -> Program {
    let mut program = Program { names_operators: operators.makes_every_replacement, ..Program::default() };
    let mut finder = Finder::with_contents(contents);
    for package in &project.packages {
        let modules = finder.modules(project, package);
        let facts = Facts::gather(project, package, &modules);
        for module in &modules {
            items::scan(module, &facts, operators, &mut program);
        }
    }
    program.warnings.extend(finder.unreadable);
    key_owners(&mut program);
    super::const_calls::settle_const_copies(&mut program);
    program.group_sites();
    program
}

fn key_owners(program: &mut Program) {
    let mut declared = HashMap::<String, HashSet<TypePath>>::new();
    for Function { owner, .. } in program.functions.iter().filter(|function| function.owner.0.len() > 1) {
        declared.entry(owner.name().into()).or_default().insert(owner.clone());
    }
    for Function { owner, owner_key, probes, .. } in &mut program.functions {
        let has_namesake = declared.get(owner.name()).is_some_and(|paths| paths.len() > 1);
        *owner_key = if has_namesake { owner.0.join("::") } else { owner.name().into() };
        for probe in probes {
            for open in probe.split_open.iter_mut().chain([&mut probe.open]) {
                *open = open.replace(OWNER_MARK, &owner_key.escape_default().to_string());
            }
        }
    }
}
