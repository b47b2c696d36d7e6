//! Finds the dependencies that only benchmarks use. Cargo builds those for the tests too, so the shim puts an empty
//! crate in the place of each. The manifests stay as they are, and with them the features of all other crates.

use cargo_metadata::{DependencyKind, Package};
use invmine_source::{Project, WorkingCopy};
use serde::Deserialize;
use std::collections::HashSet;
use std::path::Path;

#[derive(Default, Deserialize)]
struct Lock {
    package: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    version: String,
    /// A package on this machine has none.
    source: Option<String>,
    /// Each is a name, with a version after it where that is needed.
    #[serde(default)]
    dependencies: Vec<String>,
}

impl Locked {
    fn is(&self, dependency: &str) -> bool {
        let mut words = dependency.split(' ');
        words.next() == Some(&self.name) && words.next().is_none_or(|version| version == self.version)
    }
}

/// Each as `NAME@VERSION`. The compiler refuses a build for which this is wrong.
pub fn packages_only_for(project: &Project, copy: &WorkingCopy) -> Vec<String> {
    let runs_benchmarks =
        project.tests.targets.iter().any(|flag| flag.starts_with("--bench") || flag == "--all-targets");
    let unused = Vec::from_iter(project.members.iter().map(|member| dependencies_only_for(member, copy)));
    if runs_benchmarks || unused.iter().all(Vec::is_empty) {
        return Vec::new();
    }
    let text = std::fs::read_to_string(copy.path(&project.root.join("Cargo.lock"))).unwrap_or_default();
    let lock: Lock = toml::from_str(&text).unwrap_or_default();
    let mut open = Vec::from_iter(lock.package.iter().filter(|package| package.source.is_none()));
    let mut needed = HashSet::new();
    while let Some(package) = open.pop() {
        if needed.insert((&package.name, &package.version)) {
            let member =
                project.members.iter().position(|member| package.source.is_none() && *member.name == package.name);
            let is_unused = |other: &Locked| member.is_some_and(|index| unused[index].contains(&&*other.name));
            let named = lock.package.iter().filter(|other| package.dependencies.iter().any(|name| other.is(name)));
            open.extend(named.filter(|other| !is_unused(other)));
        }
    }
    let rest = lock.package.iter().filter(|package| !needed.contains(&(&package.name, &package.version)));
    rest.map(|package| format!("{}@{}", package.name, package.version)).collect()
}

/// The names of the dev-dependencies that a package's benchmarks mention, and that nothing else does.
fn dependencies_only_for<'p>(package: &'p Package, copy: &WorkingCopy) -> Vec<&'p str> {
    let folder = package.manifest_path.as_std_path().with_file_name("benches");
    let is_tested = package.targets.iter().any(|target| target.test && target.src_path.starts_with(&folder));
    let is_text = |path: &&Path| path.extension().is_some_and(|extension| extension == "rs" || extension == "md");
    let (benchmarks, others): (Vec<&Path>, _) =
        copy.files().iter().map(AsRef::as_ref).filter(is_text).partition(|path| path.starts_with(&folder));
    if is_tested || benchmarks.is_empty() {
        return Vec::new();
    }
    let read = |files: Vec<&Path>| Vec::from_iter(files.into_iter().flat_map(std::fs::read_to_string));
    let benchmarks = read(benchmarks);
    let others = read(others);
    let is_only_theirs = |name: &&str| {
        let mut entries = package.dependencies.iter().filter(|dependency| dependency.name == *name);
        entries.all(|dependency| {
            let word = dependency.rename.as_ref().unwrap_or(&dependency.name).replace('-', "_");
            let uses = [format!("{word}::"), format!("use {word}"), format!("crate {word}")];
            let is_used = |text: &String| uses.iter().any(|way| text.contains(way));
            dependency.kind == DependencyKind::Development
                && benchmarks.iter().any(is_used)
                && !others.iter().any(is_used)
        })
    };
    package.dependencies.iter().map(|dependency| &*dependency.name).filter(is_only_theirs).collect()
}
