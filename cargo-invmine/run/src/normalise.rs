//! Makes the output of two copies of a project comparable.

use regex::Regex;
use std::sync::LazyLock;

/// Without what tells one copy of the project from another: its `folders`, temporary names, and places in the source.
pub fn normalised(text: &str, folders: &[String]) -> String {
    static INCIDENTAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\.tmp)[A-Za-z0-9]{6}|(\.rs):\d+(?::\d+)?").expect("a valid pattern"));
    let text = folders.iter().fold(text.to_owned(), |text, folder| text.replace(folder, "…"));
    INCIDENTAL.replace_all(&text, "$1$2").into_owned()
}
