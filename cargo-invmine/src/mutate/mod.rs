//! Reads a project's source into a [`Program`]: its functions, blocks and mutants.

mod bodies;
mod facts;
pub mod filter;
mod items;
pub mod one_line;
pub mod operators;
mod program;
mod scanner;
mod skips;

pub use program::*;

use crate::project::Project;
use crate::project::modules::Finder;
use facts::Facts;
use filter::Filter;

/// The name that the injected runtime has in the user's crates.
pub const RUNTIME_CRATE: &str = "__invmine";

pub fn scan(project: &Project, filter: &Filter) -> Program {
    let (mut program, mut finder) = (Program::default(), Finder::default());
    for package in &project.packages {
        let modules = finder.modules(project, package);
        let facts = Facts::gather(package, &modules);
        for module in &modules {
            items::scan(module, &facts, filter, &mut program);
        }
    }
    program.warnings.extend(finder.unreadable);
    program
}
