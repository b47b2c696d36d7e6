//! Words the mutants that are not worth a test.

use super::mutant::MutantRecord;
use super::text::{BOLD, printable};
use invmine_model::Harmless;
use std::collections::BTreeMap;

fn reason(rule: Harmless) -> &'static str {
    match rule {
        Harmless::Logging => "it only changes what is logged",
        Harmless::DebugOutput => "it only changes `Debug` output",
        Harmless::Capacity => "it only sets a capacity",
        Harmless::HashQuality => "it only makes a hash weaker",
        Harmless::PanicWording => "it only changes what a panic says",
        Harmless::Tie => "it is equivalent: both branches do the same when the operands are equal",
        Harmless::Identity => "it is equivalent: neither operator changes the value",
        Harmless::SameConstant => "the constant has the same value with it, on this target",
        Harmless::Withdrawn => "another release set it apart",
    }
}

impl MutantRecord {
    pub fn set_apart(&mut self, rule: Option<Harmless>) {
        (self.harmless, self.harmless_rule) = (rule.map(|rule| reason(rule).into()), rule);
    }
}

/// Under each reason, a line for each mutant.
pub fn list(mutants: &[MutantRecord]) -> String {
    let mut by_reason = BTreeMap::<&str, String>::new();
    for (mutant, reason) in mutants.iter().filter_map(|it| Some((it, it.harmless.as_deref()?))) {
        let line = format!("  {}  {}: {} in {}\n", mutant.id.short(), mutant.place(), mutant.edit(), mutant.function);
        by_reason.entry(reason).or_default().push_str(&printable(&line));
    }
    by_reason
        .into_iter()
        .map(|(reason, lines)| format!("{BOLD}harmless{BOLD:#}: {}\n{lines}\n", printable(reason)))
        .collect()
}
