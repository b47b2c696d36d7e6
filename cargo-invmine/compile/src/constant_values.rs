//! Code that makes the compiler say what a mutant makes of a constant, so that one build answers for all.

use invmine_model::{Constant, ConstantKind, Mutant, Program};
use invmine_source::one_line::flatten;

/// An item on one line, in three parts of which the middle one may call a `const fn`.
pub fn question(program: &Program, constant: &Constant, mutant: &Mutant) -> [String; 3] {
    let (cfgs, text) = (&program.conditions[mutant.condition].attributes, &program.source(mutant.file).text);
    let edited = flatten(&program.edited(mutant, constant.value.clone()));
    match &constant.kind {
        ConstantKind::Scalar { name, scalar } => [
            format!(" {cfgs} const _: fn() -> u128 = || {{ const __INVMINE: {scalar} = "),
            edited,
            format!("; (__INVMINE as u128 ^ {name} as u128) / 0 }};"),
        ],
        ConstantKind::Discriminant { repr, variants } => {
            let variants = variants.iter().map(|(name, value)| match value {
                Some(value) if *value == constant.value => format!("{name} = {edited}, "),
                Some(value) => format!("{name} = {}, ", flatten(&text[value.clone()])),
                None => format!("{name}, "),
            });
            [format!(" {cfgs} const _: () = {{ {repr} enum __Invmine {{ "), variants.collect(), "} };".into()]
        }
    }
}

/// From the label of the warning that a scalar's question draws: the bits in which the mutant differs.
pub fn shown_difference(label: &str) -> Option<&str> {
    label.strip_prefix("attempt to divide `")?.strip_suffix("` by zero")
}

/// Whether an error in a question is one that the plain edit has too: the evaluation fails, two variants have one
/// number, or the next variant's number overflows.
pub fn refuses(code: &str) -> bool {
    ["E0080", "E0081", "E0370"].contains(&code)
}
