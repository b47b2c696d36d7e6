//! What a verdict may depend on beside the Rust source.

use crate::build::plain::Plain;
use crate::execute::session::Workspace;
use crate::project::{Project, mirror, normalize};
use crate::store::lock;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The starts of the names of variables that steer the compiler or common test frameworks.
const STEERING: [&str; 12] = [
    "CARGO_BUILD_RUST",
    "CARGO_ENCODED_",
    "CARGO_PROFILE_",
    "CARGO_TARGET_",
    "INSTA_",
    "PROPTEST_",
    "QUICKCHECK_",
    "RUSTC_BOOTSTRAP",
    "RUSTDOCFLAGS",
    "RUSTFLAGS",
    "RUST_MIN_STACK",
    "TZ",
];
/// A folder outside the checkout that holds more is taken to have changed.
const MAX_FILES: usize = 20_000;

/// One line for each fact. No line holds the checkout's own path, so the cache can move with it.
pub fn describe(
    project: &Project,
    workspace: &Workspace,
    plain: &Plain,
    literals: &BTreeSet<(String, PathBuf)>,
) -> Result<Vec<String>> {
    let names: BTreeSet<&str> = literals.iter().map(|(text, _)| &**text).collect();
    let variables = std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy();
        names.contains(&*name) || (name != "CARGO_TARGET_DIR" && STEERING.iter().any(|it| name.starts_with(it)))
    });
    let mut facts: Vec<String> = variables.map(|variable| format!("{variable:?}")).collect();
    facts.sort();
    let release = (env!("CARGO_PKG_VERSION"), std::env::current_exe()?.metadata()?.len());
    facts.push(format!("{:?}", (release, &workspace.toolchain.version, &project.cargo_arguments)));
    facts.extend(project.packages.iter().map(|package| package.name.to_string()));

    let is_inert = |path: &PathBuf| {
        let name = project.relative(path);
        let is_notes = !name.contains('/') && name.ends_with(".md") && !names.iter().any(|it| it.ends_with(&name));
        is_notes || name.ends_with(".rs") || [lock::FILE_NAME, "Cargo.lock", ".cargo/invmine.toml"].contains(&&*name)
    };
    let mut files: BTreeSet<PathBuf> = workspace.mirror.files().into_iter().filter(|path| !is_inert(path)).collect();
    let mut budget = MAX_FILES;
    for path in outside(project, workspace, plain, literals) {
        walk(path, &mut files, &mut budget);
    }
    facts.extend((budget == 0).then(|| fastrand::u64(..).to_string()));
    facts.extend(files.iter().map(|path| format!("{} {:?}", project.relative(path), mirror::digest(path).ok())));

    // Cargo writes the lock file in the copy, where the checkout has none.
    let resolved = plain.mirror.path(&project.root.join("Cargo.lock"));
    let here = std::env::current_dir()?;
    let of_cargo = cargo_config2::Walk::new(&here).chain([resolved]);
    facts.extend(of_cargo.map(|path| format!("{:?}", mirror::digest(&path).ok())));
    Ok(facts)
}

/// What lies outside the checkout, and is a dependency, the end of a link, or named in a string.
fn outside(
    project: &Project,
    workspace: &Workspace,
    plain: &Plain,
    literals: &BTreeSet<(String, PathBuf)>,
) -> BTreeSet<PathBuf> {
    let packages: Vec<&Path> =
        project.packages.iter().filter_map(|it| it.manifest_path.as_std_path().parent()).collect();
    let named = literals.iter().filter(|(text, _)| text.contains("../")).flat_map(|(text, folder)| {
        let bases = packages.iter().copied().chain([&**folder]);
        bases.map(|base| normalize(&base.join(text.trim_start_matches('/'))))
    });
    let all = named.chain(plain.local_packages.iter().cloned()).chain(workspace.mirror.links());
    let real = all.filter_map(|path| dunce::canonicalize(path).ok());
    let (root, output) = (dunce::canonicalize(&project.root).unwrap_or_default(), project.output_folder());
    real.filter(|path| !path.starts_with(&root) && !root.starts_with(path) && !path.starts_with(&output)).collect()
}

fn walk(path: PathBuf, files: &mut BTreeSet<PathBuf>, budget: &mut usize) {
    *budget = budget.saturating_sub(1);
    if path.is_file() {
        files.insert(path);
    } else if *budget > 0 && !path.ends_with(".git") && !path.join("CACHEDIR.TAG").exists() {
        std::fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| walk(entry.path(), files, budget));
    }
}
