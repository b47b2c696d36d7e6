//! Mutants in the words of cargo-mutants, for its patterns and its lists.

use super::document::Report;
use anyhow::Result;
use invmine_model::{Function, Mutant, Outcome, Program, Subject};
use invmine_system::write_atomically;
use std::{collections::HashMap, path::Path};

/// Each file in `mutants.out`, and whether it lists an outcome.
type List = (&'static str, fn(Outcome) -> bool);
const LISTS: [List; 4] = [
    ("caught.txt", |it| it == Outcome::Killed),
    ("missed.txt", Outcome::is_missed),
    ("timeout.txt", |it| it == Outcome::Hung),
    ("unviable.txt", |it| it == Outcome::Unviable),
];

/// A kind that only invmine has is worded alike. It quotes no more than an operator, so that a pattern for one function
/// does not match its callers.
pub fn describe(program: &Program, mutant: &Mutant) -> String {
    let (function, from) = (mutant.enclosing.map(|id| &program.functions[id]), program.original_text(mutant));
    let ((line, column), to) = (program.source(mutant.file).position(mutant.range.start), &mutant.to);
    let place = format!("{}:{line}:{column}:", program.source(mutant.file).name);
    let is_sign = from.chars().all(|it| it.is_ascii_punctuation());
    let change = match (&mutant.subject, function) {
        (Subject::Value(value), Some(Function { path_in_file, output, .. })) => {
            return format!(
                "{place} replace {path_in_file}{}{output} with {value}",
                if output.is_empty() { "" } else { " " }
            );
        }
        (Subject::Arm(pattern), _) => format!("delete match arm {pattern}"),
        (Subject::Guard, _) => {
            format!("replace match guard {} with {to}", Vec::from_iter(from.lines().map(str::trim)).join(" "))
        }
        (Subject::Field { name, of }, _) => format!("delete field {name} from struct {of} expression"),
        _ if to.is_empty() => format!("delete {}", if is_sign { from } else { "statement" }),
        _ if is_sign => format!("replace {from} with {to}"),
        _ => format!("replace expression by {}", mutant.operator),
    };
    format!("{place} {change}{}", function.map(|it| format!(" in {}", it.path_in_file)).unwrap_or_default())
}

pub fn write_lists(folder: &Path, report: &Report, program: &Program) -> Result<()> {
    let mutants = HashMap::<_, _>::from_iter(program.mutants.iter().map(|mutant| (&mutant.key, mutant)));
    for (name, is_listed) in LISTS {
        let listed = report.mutants().iter().filter(|it| it.outcome.is_some_and(is_listed));
        let lines = listed.filter_map(|it| Some(describe(program, mutants.get(&it.id)?) + "\n"));
        write_atomically(&folder.join("mutants.out").join(name), String::from_iter(lines).as_bytes())?;
    }
    Ok(())
}
