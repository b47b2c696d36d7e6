//! Temporal rules, as JSON and text.

use super::text::{BOLD, count, printable, thousands};
use invmine_analysis::invariant::Invariant;
use invmine_analysis::temporal::{Formula, Log, Rule, builtin::Pattern};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::collections::BTreeMap;

/// How many rules of one built-in pattern are shown for a type.
const FEW: usize = 3;

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RuleRecord {
    pub text: String,
    pub support: u64,
    pub support_potential: u64,
    pub confidence: f64,
    /// The proposition that each variable stands for.
    pub bindings: BTreeMap<String, String>,
    /// Empty for a log.
    #[serde(rename = "type")]
    pub type_name: String,
    /// For a built-in template: its name, and the rule in words.
    pub pattern: Option<String>,
    pub words: Option<String>,
}

impl RuleRecord {
    /// `formula` is the user's, or that of the `pattern`.
    pub fn new(type_name: &str, log: &Log, formula: &Formula, pattern: Option<Pattern>, rule: &Rule) -> Self {
        let names = Vec::from_iter(rule.binding.iter().map(|&proposition| log.propositions[proposition].name.clone()));
        let variables = formula.atoms.iter().zip(&names).filter(|(atom, _)| !atom.is_constant);
        let Rule { support, potential, confidence, .. } = *rule;
        Self {
            text: formula.text_with(&names),
            support,
            support_potential: potential,
            confidence: if support == potential { confidence.into() } else { support as f64 / potential as f64 },
            bindings: variables.map(|(atom, name)| (atom.name.clone(), name.clone())).collect(),
            type_name: type_name.into(),
            pattern: pattern.map(|pattern| format!("{pattern:?}").to_lowercase()),
            words: pattern.map(|pattern| pattern.words(&names)),
        }
    }

    /// `None` unless the invariant is a rule on call order.
    pub fn of_invariant(invariant: &Invariant) -> Option<Self> {
        let (words, text, support) = (invariant.rule()?.words(), invariant.text(), invariant.support);
        let type_name = invariant.point.name().to_owned();
        Some(Self { words, text, support, support_potential: support, confidence: 1.0, type_name, ..Self::default() })
    }
}

pub fn text(rules: &[RuleRecord], all: bool) -> String {
    let (mut text, mut shown) = (String::new(), 0);
    for of_type in rules.chunk_by(|a, b| a.type_name == b.type_name) {
        let name = printable(&of_type[0].type_name);
        text.extend((!name.is_empty()).then(|| format!("{BOLD}{name}{BOLD:#}\n")));
        let limit = if all || of_type[0].pattern.is_none() { usize::MAX } else { FEW };
        for rule in of_type.chunk_by(|a, b| a.pattern == b.pattern).flat_map(|alike| alike.iter().take(limit)) {
            let doubt =
                if rule.confidence < 1.0 { format!(", confidence {:.3}", rule.confidence) } else { String::new() };
            let words = rule.words.as_ref().map_or(String::new(), |words| format!("{words}\n      "));
            text += &printable(&format!("  {words}{}  (support {}{doubt})\n", rule.text, thousands(rule.support)));
            shown += 1;
        }
        text += "\n";
    }
    text + &match rules.len() - shown {
        0 if shown == 0 => "No rule meets the thresholds; `--confidence 0.9` allows exceptions.\n".into(),
        0 => format!("{}.\n", count(shown, "rule")),
        hidden => format!("{}; `--all` shows the other {hidden}.\n", count(rules.len(), "rule")),
    }
}
