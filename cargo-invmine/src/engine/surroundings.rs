//! What a verdict may depend on beside the Rust source.

use crate::build::{Original, Toolchain};
use crate::source::{Outline, normalize};
use crate::store::lock;
use crate::system::file_digest;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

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
pub fn describe(original: &Original, toolchain: &Toolchain, outline: &Outline) -> Result<Vec<String>> {
    let Original { project, copy, .. } = original;
    let names: BTreeSet<&str> = outline.literals.iter().map(|(text, _)| &**text).collect();
    let variables = std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy();
        names.contains(&*name) || (name != "CARGO_TARGET_DIR" && STEERING.iter().any(|it| name.starts_with(it)))
    });
    let mut facts: Vec<String> = variables.map(|variable| format!("{variable:?}")).collect();
    facts.sort();
    let release = (env!("CARGO_PKG_VERSION"), std::env::current_exe()?.metadata()?.len());
    facts.push(format!("{:?}", (release, &toolchain.version, &project.cargo_arguments)));
    facts.extend(project.packages.iter().map(|package| package.name.to_string()));

    let is_inert = |path: &PathBuf| {
        let name = project.relative(path);
        let is_notes = !name.contains('/') && name.ends_with(".md") && !names.iter().any(|it| it.ends_with(&name));
        is_notes || name.ends_with(".rs") || [lock::FILE_NAME, "Cargo.lock", ".cargo/invmine.toml"].contains(&&*name)
    };
    let mut files: BTreeSet<PathBuf> = copy.files().iter().filter(|path| !is_inert(path)).cloned().collect();
    let is_source =
        |entry: &walkdir::DirEntry| entry.file_name() != ".git" && !entry.path().join("CACHEDIR.TAG").exists();
    let walk = |path| WalkDir::new(path).follow_links(true).into_iter().filter_entry(is_source).flatten();
    let entries = Vec::from_iter(outside(original, &outline.literals).into_iter().flat_map(walk).take(MAX_FILES));
    facts.extend((entries.len() == MAX_FILES).then(|| fastrand::u64(..).to_string()));
    files.extend(entries.into_iter().filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()));
    facts.extend(files.iter().map(|path| format!("{} {:?}", project.relative(path), file_digest(path).ok())));

    // Cargo writes the lock file in the copy, where the checkout has none.
    let resolved = original.copy.path(&project.root.join("Cargo.lock"));
    let here = std::env::current_dir()?;
    let of_cargo = cargo_config2::Walk::new(&here).chain([resolved]);
    facts.extend(of_cargo.map(|path| format!("{:?}", file_digest(&path).ok())));
    Ok(facts)
}

/// What lies outside the checkout, and is a dependency, the end of a link, or named in a string.
fn outside(original: &Original, literals: &BTreeSet<(String, PathBuf)>) -> BTreeSet<PathBuf> {
    let project = original.project;
    let packages: Vec<&Path> =
        project.packages.iter().filter_map(|it| it.manifest_path.as_std_path().parent()).collect();
    let named = literals.iter().filter(|(text, _)| text.contains("../")).flat_map(|(text, folder)| {
        let bases = packages.iter().copied().chain([&**folder]);
        bases.map(|base| normalize(&base.join(text.trim_start_matches('/'))))
    });
    let all = named.chain(original.local_packages.iter().cloned()).chain(original.copy.links().iter().cloned());
    let real = all.filter_map(|path| dunce::canonicalize(path).ok());
    let (root, output) = (dunce::canonicalize(&project.root).unwrap_or_default(), &project.output_folder);
    real.filter(|path| !path.starts_with(&root) && !root.starts_with(path) && !path.starts_with(output)).collect()
}
