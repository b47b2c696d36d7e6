//! What the explorer starts from, and what it finds.

use super::{Api, Code, Obstacle, Runtime};
use invmine_model::{Keys, MutantKey, Origin, Witness};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Seeds {
    pub rows: Vec<Row>,
    /// Short texts that stand side by side, as the patterns of one `match` do.
    pub keywords: Vec<Vec<Arc<[i64]>>>,
    pub integers: Vec<i128>,
    /// Characters and bytes.
    pub symbols: Vec<i64>,
    /// Every name in the package's code and docs.
    pub words: BTreeSet<String>,
    /// The names that stand before `<`, each with what follows if that is plain.
    pub type_arguments: BTreeSet<(String, Vec<String>)>,
    /// The crates whose `test` attribute it uses.
    pub test_macros: BTreeSet<String>,
}

impl Seeds {
    pub fn joined(&self, other: &Self) -> Self {
        fn both<T: Clone + Ord>(own: &[T], theirs: &[T]) -> Vec<T> {
            BTreeSet::from_iter(own.iter().chain(theirs)).into_iter().cloned().collect()
        }
        Self {
            rows: both(&self.rows, &other.rows),
            keywords: both(&self.keywords, &other.keywords),
            integers: both(&self.integers, &other.integers),
            symbols: both(&self.symbols, &other.symbols),
            ..self.clone()
        }
    }
}

/// Texts that stand together in the source, as the arguments of one call do.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    /// Of the function or macro that takes them.
    pub name: String,
    pub texts: Vec<Arc<[i64]>>,
}

/// A sequence as statements of a test.
#[derive(Clone, Default)]
pub struct Example {
    pub lines: Vec<Code>,
    /// Its one line is the call of a macro that makes a test. The name stands at the binding.
    pub is_item: bool,
    /// The mutants that it exposes, the surest first.
    pub kills: Vec<MutantKey>,
    /// Those whose code it runs, whether or not it exposes them.
    pub reached: Keys,
    pub origin: Origin,
    /// If it is async.
    pub runtime: Option<Runtime>,
    pub traits: Vec<String>,
    /// Its `cfg` attributes.
    pub conditions: Vec<String>,
    pub allowed_lints: BTreeSet<String>,
    /// The function that it is about, and the file that declares it.
    pub function: String,
    pub file: String,
    /// Examples with one topic share a test, and it starts the test's name.
    pub topic: String,
    /// What is special about its input, and what stands for that where a test's examples differ.
    pub detail: String,
    pub any_detail: &'static str,
}

impl Example {
    /// With `assert_eq!` in place of a last `assert!` of an equation.
    pub fn with_assert_eq(&self) -> Self {
        let mut example = self.clone();
        if let Some(last) = example.lines.last_mut()
            && let [Code::Text(start), equation, _] = last.parts()
            && start == "assert!("
            && equation.form() == Some(super::Form::Binary(" == "))
        {
            *last = crate::code!["assert_eq!(", Code::list(equation.parts().to_vec()), ");"];
        }
        example
    }

    pub fn on_one_line(&self) -> String {
        let text = Vec::from_iter(self.lines.iter().map(Code::readable)).join("\n");
        Vec::from_iter(text.lines().map(str::trim)).join(" ")
    }
}

#[derive(Default)]
pub struct Explored {
    /// By package: few examples that together kill the most.
    /// Those with the same kills are ways to write one, the best first.
    pub examples: BTreeMap<String, Vec<Example>>,
    pub witnesses: BTreeMap<MutantKey, Witness>,
    /// For each mutant that was sought: the sequences that reached it, and those that were run with it.
    pub tries: BTreeMap<MutantKey, [u64; 2]>,
    pub bugs: Vec<super::Bug>,
    /// The functions that ran soundly.
    pub called: BTreeSet<String>,
    /// Every line of the project at which a generated call panicked, rightly or not.
    pub panicked_at: BTreeSet<(String, usize)>,
    pub uncalled: Vec<(String, Obstacle)>,
}

impl Explored {
    /// What one search could not call, the next may. The first reason for each is kept.
    pub fn add_uncalled(&mut self, api: &Api, uncalled: Vec<(String, Obstacle)>, called: BTreeSet<String>) {
        if api.origin == Origin::Library {
            self.uncalled.extend(uncalled);
        } else {
            // Values from the tests may have got further than the library's own.
            for (function, obstacle) in
                self.uncalled.iter_mut().filter(|it| matches!(it.1, Obstacle::Needs(_) | Obstacle::NeedsBarred { .. }))
            {
                uncalled.iter().filter(|it| it.0 == *function).for_each(|it| *obstacle = it.1.clone());
            }
        }
        self.uncalled.retain(|(function, _)| !called.contains(function));
    }

    /// Whether no generated call is known to have run its code.
    pub fn is_out_of_reach(&self, key: &MutantKey) -> bool {
        self.tries.get(key).is_none_or(|[reached, _]| *reached == 0)
    }
}
