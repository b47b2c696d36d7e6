//! `.cargo/mutants.toml`: cargo-mutants' settings, as ours.

use invmine_source::{MUTANTS_SETTINGS_FILE, Project};
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// Each key, and the setting that it becomes.
const KEYS: [(&str, &str); 15] = [
    ("additional_cargo_args", "cargo-arg"),
    ("additional_cargo_test_args", "cargo-test-arg"),
    ("all_features", "all-features"),
    ("error_values", "error"),
    ("examine_globs", "examine-globs"),
    ("examine_re", "examine-names"),
    ("exclude_globs", "exclude-globs"),
    ("exclude_re", "exclude-names"),
    ("features", "features"),
    ("no_default_features", "no-default-features"),
    ("profile", "profile"),
    ("skip_calls", "skip-calls"),
    ("test_package", "test-package"),
    ("test_tool", "test-tool"),
    ("test_workspace", "test-workspace"),
];
/// The command line adds to these, and replaces the others.
pub const ADDED_TO: [&str; 5] = ["cargo-arg", "cargo-test-arg", "error", "features", "skip-calls"];
/// Skipped unless `skip_calls_defaults` is off.
const USUALLY_SKIPPED: &str = "with_capacity";

/// It counts only at the root of the workspace.
pub fn find(start: &Path, manifest_path: Option<&PathBuf>) -> Option<PathBuf> {
    start.ancestors().find(|folder| folder.join(MUTANTS_SETTINGS_FILE).is_file())?;
    Some(Project::whole_workspace(manifest_path.cloned()).ok()?.root.join(MUTANTS_SETTINGS_FILE))
        .filter(|path| path.is_file())
}

/// Also gives the keys that have no effect here.
pub fn translate(mut theirs: Table) -> (Table, Vec<String>) {
    if theirs.remove("skip_calls_defaults") != Some(Value::Boolean(false))
        && let Value::Array(names) = theirs.entry("skip_calls").or_insert(Value::Array(Vec::new()))
    {
        names.push(USUALLY_SKIPPED.into());
    }
    // The first overrides the second, but only if it is on.
    theirs.remove(if theirs.get("test_workspace") == Some(&true.into()) { "test_package" } else { "test_workspace" });
    let ours = KEYS.iter().filter_map(|&(key, setting)| Some((setting.to_owned(), theirs.remove(key)?))).collect();
    (ours, theirs.into_iter().map(|(key, _)| key).collect())
}
