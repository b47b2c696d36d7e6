//! Temporal rules, as JSON and text.

use super::progress::count;
use super::text::{BOLD, printable, thousands};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many rules of one built-in pattern are shown for a type.
const FEW: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
pub struct Rule {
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub words: Option<String>,
}

pub fn text(rules: &[Rule], all: bool) -> String {
    let (mut text, mut shown) = (String::new(), 0);
    for of_type in rules.chunk_by(|a, b| a.type_name == b.type_name) {
        text.extend(
            (!of_type[0].type_name.is_empty()).then(|| format!("{BOLD}{}{BOLD:#}\n", printable(&of_type[0].type_name))),
        );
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
