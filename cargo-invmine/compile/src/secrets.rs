//! Finds out whether a binary may hold a secret from its build, or can read any without that being seen.

use super::CargoOutput;
use super::inputs::{Dependency, dependencies, is_local};
use anyhow::Result;
use cargo_metadata::BuildScript;
use invmine_model::Secret;
use invmine_source::WorkingCopy;
use invmine_system::{locked, may_hold_secret, remove, write_atomically};
use object::{Object, ObjectSymbol};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{sync::Mutex, time::SystemTime};

/// In the build folder, so that CI can tell not to upload that. A build that is reused reads no file again, so this also
/// remembers the one that was read.
const MARK: &str = "holds-a-secret";

/// A variable of the user's or an ignored file, which the compiler, a macro or a build script has read.
pub(super) fn in_build(copy: &WorkingCopy, output: &CargoOutput) -> Result<Option<Secret>> {
    let mark = copy.build_folder.join(MARK);
    let earlier = std::fs::read(&mark).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let earlier = earlier.filter(|secret| matches!(secret, Secret::File(path) if copy.untracked.is_ignored(path)));

    let mut variables =
        Vec::from_iter(output.scripts.iter().filter(|it| is_local(&it.package_id)).flat_map(variables_of));
    let mut file = None;
    for dependency in output.artifacts.iter().filter(|it| is_local(&it.package_id)).flat_map(dependencies) {
        match dependency {
            Dependency::Variable(text) => variables.extend(text.split('=').next().map(str::to_owned)),
            Dependency::File(path) | Dependency::Macro(path) => {
                let path = invmine_source::normalize(&copy.path(copy.root()).join(path));
                file = file.or(copy.untracked.is_ignored(&path).then_some(Secret::File(path)));
            }
        }
    }
    let is_users = |name: &String| std::env::var_os(name).is_some_and(|value| may_hold_secret(name.as_ref(), &value));
    let variable = variables.into_iter().find(is_users).map(Secret::Variable);
    let secret = output.effects.secret.clone().or(earlier).or(file).or(variable);
    match &secret {
        Some(secret) => write_atomically(&mark, &serde_json::to_vec(secret)?)?,
        None if output.compiled => remove(&mark)?,
        None => {}
    }
    Ok(secret)
}

/// Those that it asks cargo to watch, and those that it sets for the compiler.
fn variables_of(script: &BuildScript) -> Vec<String> {
    let printed = std::fs::read_to_string(script.out_dir.with_file_name("output")).unwrap_or_default();
    let watched = printed.lines().filter_map(|line| Some(line.split_once(":rerun-if-env-changed=")?.1.to_owned()));
    watched.chain(script.env.iter().map(|(name, _)| name.clone())).collect()
}

/// Whether a program can go through all the variables. `std::env::vars` asks the C library for none of them.
pub fn lists_variables(program: &Path) -> bool {
    static KNOWN: Mutex<BTreeMap<(PathBuf, Option<SystemTime>), bool>> = Mutex::new(BTreeMap::new());
    let key = (program.to_owned(), program.metadata().and_then(|file| file.modified()).ok());
    if let Some(&known) = locked(&KNOWN).get(&key) {
        return known;
    }
    let lists = std::fs::read(program).ok().and_then(|bytes| has_iterator_of_variables(&bytes)).unwrap_or(true);
    locked(&KNOWN).insert(key, lists);
    lists
}

/// The linker keeps only what is called. `None` if the symbols are stripped, or the standard library may be inlined.
fn has_iterator_of_variables(binary: &[u8]) -> Option<bool> {
    let file = object::File::parse(binary).ok()?;
    let mut is_linked_as_it_is = false;
    for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
        let name = symbol.name().unwrap_or_default();
        if name.contains("Vars") {
            let path = format!("{:#}", rustc_demangle::demangle(name));
            if path.starts_with("<std::env::Vars") && path.ends_with("::next") {
                return Some(true);
            }
        }
        is_linked_as_it_is |= name.contains("3std") && name.contains("lang_start_internal");
    }
    is_linked_as_it_is.then_some(false)
}
