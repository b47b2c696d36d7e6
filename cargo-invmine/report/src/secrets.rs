//! Says which tests' values are hidden, and why.

use invmine_model::Secret;
use invmine_run::Suite;
use std::path::Path;

/// What a test or a build did, such as "reads the variable `TOKEN`".
pub fn reading(secret: &Secret) -> String {
    let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
    match secret {
        Secret::Variable(variable) => format!("reads the variable `{variable}`"),
        Secret::AllVariables => "can list all variables".into(),
        Secret::File(path) => format!("reads `{}`, which git does not track", name(path)),
        Secret::Program(path) => format!("runs `{}`, which can read any variable", name(path)),
        Secret::Server => "talks to an outside server".into(),
        Secret::Unseen => "may read variables or files unseen".into(),
    }
}

pub fn hidden(tests: &Suite) -> Option<String> {
    let own = tests.all.iter().filter(|test| !test.is_repeat && !test.reach.blocks.is_empty());
    let hidden = Vec::from_iter(own.filter_map(|test| Some((test.name(), test.secret.as_ref()?))));
    let (name, secret) = hidden.first()?;
    let tests = super::text::count(hidden.len(), "test");
    Some(format!("the texts, bytes and large numbers of {tests}, which may be secrets: `{name}` {}", reading(secret)))
}
