//! Finds what a lock holds of values that are hidden now, and so may be secrets.

use super::learn::Learned;
use invmine_analysis::is_type_named;
use invmine_model::{LEAST_SECRET_NUMBER, Program};
use invmine_run::Suite;
use invmine_store::Lock;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeSet, HashSet};

/// Whether the text has a literal of a kind that is redacted.
pub fn spells_hidden_value(text: &str) -> bool {
    // Only a text that was cut off leaves a quote open.
    text.parse().map_or(true, has_hidden_literal)
}

fn has_hidden_literal(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Literal(literal) => match syn::Lit::new(literal) {
            syn::Lit::Int(number) => !number.base10_parse().is_ok_and(|size: u16| size < LEAST_SECRET_NUMBER),
            syn::Lit::Str(text) => !text.value().is_empty(),
            _ => true,
        },
        TokenTree::Group(group) => {
            let literals = group.stream().into_iter().filter(|token| matches!(token, TokenTree::Literal(_))).count();
            (group.delimiter() == Delimiter::Bracket && literals > 1) || has_hidden_literal(group.stream())
        }
        _ => false,
    })
}

/// The lock's texts that spell such a value, speak of code that a test with a secret runs, and are not learned from the
/// other tests.
pub fn find(lock: &Lock, program: &Program, tests: &Suite, learned: &Learned) -> BTreeSet<String> {
    let blocks = tests.all.iter().filter(|test| test.secret.is_some()).flat_map(|test| &test.reach.blocks);
    let functions = HashSet::<_>::from_iter(blocks.map(|&block| program.blocks[block].function));
    let (keys, mut texts) = (program.function_keys(), BTreeSet::new());
    for function in functions.iter().filter_map(|&id| lock.functions.get(&keys[id])) {
        texts.extend(function.invariants.iter().chain(&function.observed));
        texts.extend(function.unasserted.iter().flat_map(|result| [&result.call, &result.gives]));
    }
    for (key, of_type) in &lock.types {
        if functions.iter().any(|&id| is_type_named(&program.functions[id].owner_key, key)) {
            texts.extend(&of_type.invariants);
        }
    }
    texts.retain(|text| spells_hidden_value(text));
    if !texts.is_empty() {
        for invariant in &learned.model.invariants {
            texts.remove(&invariant.text());
        }
    }
    texts.into_iter().cloned().collect()
}

#[test]
fn only_what_redaction_hides_counts() {
    let hidden = [r#"result == "key""#, "result == 482913", "c == 'k'", "result == [107, 101]", r#"f("cut…)"#];
    let shown = ["result == old(self.len) + 1", "result[0] <= 999", r#"f("".. (21 bytes))"#];
    assert_eq!((hidden.map(spells_hidden_value), shown.map(spells_hidden_value)), ([true; 5], [false; 3]));
}
