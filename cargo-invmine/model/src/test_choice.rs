//! Which tests the user asked for.

use serde::{Deserialize, Serialize};

/// libtest's flags that change only what it prints or in which order; the second kind takes a value.
const FOR_OUTPUT: [&str; 7] =
    ["--nocapture", "--no-capture", "--show-output", "-q", "--quiet", "--report-time", "--shuffle"];
const FOR_OUTPUT_WITH_VALUE: [&str; 5] = ["--test-threads", "--color", "--format", "--logfile", "--shuffle-seed"];

/// With nothing set, those that `cargo test` runs for the mutated packages.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestChoice {
    /// The members whose tests run instead.
    pub packages: Vec<String>,
    /// Cargo's flags, such as `--lib` or `--test=api`.
    pub targets: Vec<String>,
    /// What follows `--`.
    pub arguments: Vec<String>,
    /// If nextest chooses among the tests, its own flags for that.
    pub nextest: Option<Vec<String>>,
}

impl TestChoice {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_target(&self, flags: &[&str]) -> bool {
        self.targets.iter().any(|it| flags.contains(&&**it))
    }

    /// The arguments that tell libtest which tests to run.
    pub fn selecting(&self) -> Vec<String> {
        let (mut kept, mut words) = (Vec::new(), self.arguments.iter());
        while let Some(word) = words.next() {
            let name = word.split('=').next().unwrap_or_default();
            if FOR_OUTPUT_WITH_VALUE.contains(&&**word) {
                words.next();
            } else if !FOR_OUTPUT.contains(&name) && !FOR_OUTPUT_WITH_VALUE.contains(&name) {
                kept.push(word.clone());
            }
        }
        kept
    }
}

#[test]
fn flags_for_the_output_select_nothing() {
    let words = "--nocapture --skip slow --test-threads 1 --color=never parse --exact";
    let choice = TestChoice { arguments: words.split(' ').map(Into::into).collect(), ..TestChoice::default() };
    assert_eq!(choice.selecting(), ["--skip", "slow", "parse", "--exact"]);
}
