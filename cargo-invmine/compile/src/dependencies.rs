//! Starts a new build folder with copies of the dependencies that another one holds, such as the user's own `target`.
//!
//! Their fingerprints come too, so it is cargo that decides whether each will do. A link would let a mutant reach the originals.

use super::Toolchain;
use anyhow::{Context, Result};
use filetime::FileTime;
use invmine_source::Project;
use invmine_system::{check_stop, remove};
use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

const FINGERPRINTS: &str = ".fingerprint";
/// Of one package, the newest so many are copied: its script, the script's run and its library, each in a few forms.
const UNITS: usize = 9;

pub fn borrow(project: &Project, toolchain: &Toolchain, build_folder: &Path) -> Result<()> {
    let named = project.cargo_flag("--profile");
    let profile = match named.or(project.has_cargo_flag("--release").then_some("release")) {
        None | Some("dev" | "test") => "debug",
        Some("bench") => "release",
        Some(other) => other,
    };
    for folder in
        [Some(profile.into()), toolchain.target.as_ref().map(|it| Path::new(it).join(profile))].iter().flatten()
    {
        let (theirs, ours) = (project.reused_build.join::<&PathBuf>(folder), build_folder.join(folder));
        // While the user's cargo is at work there, a file may be half written.
        let lock = File::open(theirs.join(".cargo-lock")).ok().filter(|lock| lock.try_lock_shared().is_ok());
        if lock.is_some() && !ours.exists() && copy_units(&theirs, &ours, &published(project)).is_err() {
            remove(&ours).with_context(|| format!("cannot remove {}", ours.display()))?;
        }
    }
    check_stop()
}

/// The dependencies from registries and git, which are the same for any copy of the project.
fn published(project: &Project) -> HashSet<String> {
    let lock: toml::Table =
        fs::read_to_string(project.root.join("Cargo.lock")).ok().and_then(|it| it.parse().ok()).unwrap_or_default();
    let packages = lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    let (published, local): (Vec<_>, _) = packages.partition(|package| package.get("source").is_some());
    let names =
        |all: Vec<&toml::Value>| HashSet::from_iter(all.iter().filter_map(|it| Some(it.get("name")?.as_str()?.into())));
    &names(published) - &names(local)
}

/// Each entry that is named for a unit, with the start of its name and the unit's hash.
fn units(folder: &Path) -> impl Iterator<Item = (PathBuf, String, String)> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let (start, hash) = name.split('.').next()?.rsplit_once('-')?;
        Some((entry.path(), start.into(), hash.into()))
    })
}

fn copy_units(theirs: &Path, ours: &Path, packages: &HashSet<String>) -> Result<()> {
    let mut by_package = BTreeMap::<_, Vec<_>>::new();
    for (path, package, hash) in units(&theirs.join(FINGERPRINTS)).filter(|(_, package, _)| packages.contains(package))
    {
        // A tool such as CMake keeps a tree of its own there, whose files name the place where it was made.
        let out = fs::read_dir(theirs.join("build").join(format!("{package}-{hash}")).join("out"));
        if !out.into_iter().flatten().flatten().any(|entry| entry.path().is_dir()) {
            by_package.entry(package).or_default().push((path.metadata()?.modified()?, hash));
        }
    }
    by_package.values_mut().for_each(|units| units.sort());
    let hashes =
        HashSet::<_>::from_iter(by_package.values().flat_map(|it| it.iter().rev().take(UNITS)).map(|it| &it.1));
    // The fingerprints come last, so that an interruption leaves none for a file that is missing.
    let folders = ["deps", "build", FINGERPRINTS].map(|kind| theirs.join(kind));
    let wanted = folders.iter().flat_map(|folder| units(folder));
    for entry in wanted.filter(|(.., hash)| hashes.contains(hash)).flat_map(|(path, ..)| WalkDir::new(path)) {
        check_stop()?;
        let entry = entry?;
        let (copy, metadata) = (ours.join(entry.path().strip_prefix(theirs)?), entry.path().metadata()?);
        if !metadata.is_dir() {
            fs::create_dir_all(copy.parent().unwrap_or(ours))?;
            fs::copy(entry.path(), &copy)?;
            filetime::set_file_mtime(&copy, FileTime::from_last_modification_time(&metadata))?;
        } else {
            fs::create_dir_all(&copy)?;
        }
    }
    Ok(())
}
