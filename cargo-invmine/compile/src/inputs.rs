//! What a build was made from, as cargo and the compiler tell it.

use super::{Builder, CargoOutput, Compiled, instrumented::InstrumentedCopy};
use cargo_metadata::Artifact;
use invmine_model::{Fact, Facts, SourceFile, data_hash, text_hash};
use invmine_source::{Input, ItemTarget, normalize};
use invmine_system::file_digest;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The starts of the names of variables that steer the compiler, and that no artifact shows.
const STEERING: [&str; 8] = [
    "CARGO_BUILD_RUST",
    "CARGO_ENCODED_",
    "CARGO_PROFILE_",
    "CARGO_TARGET_",
    "RUSTC_BOOTSTRAP",
    "RUSTDOCFLAGS",
    "RUSTFLAGS",
    "RUST_MIN_STACK",
];

/// One line of rustc's dep-info.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dependency {
    File(PathBuf),
    /// The source of a procedural macro, which may turn any code into any other.
    Macro(PathBuf),
    /// `NAME=value`, or the name alone if it is unset.
    Variable(String),
}

pub(super) fn is_local(package: &cargo_metadata::PackageId) -> bool {
    package.repr.starts_with("path+")
}

fn target(artifact: &Artifact) -> ItemTarget {
    let target = &artifact.target;
    (target.is_test() || target.is_example() || target.is_bench()).then(|| target.name.clone())
}

/// The dep-info beside an artifact. For a program that cargo has linked elsewhere, that is cargo's own summary.
pub(super) fn dependencies(artifact: &Artifact) -> Vec<Dependency> {
    let mut listings = Vec::new();
    for file in artifact.filenames.iter().map(|file| file.as_std_path()) {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        listings.extend(
            [&*stem, stem.strip_prefix("lib").unwrap_or(&stem)].map(|stem| file.with_file_name(format!("{stem}.d"))),
        );
    }
    let text: String = listings.iter().flat_map(std::fs::read_to_string).collect();
    let mut found = vec![Dependency::File(artifact.target.src_path.clone().into())];
    for line in text.lines() {
        if let Some(variable) = line.strip_prefix("# env-dep:") {
            found.push(Dependency::Variable(variable.into()));
        } else if let Some((_, files)) = line.split_once(": ").filter(|_| !line.starts_with('#')) {
            let files = files.replace("\\ ", "\0");
            found.extend(files.split_whitespace().map(|file| Dependency::File(file.replace('\0', " ").into())));
        }
    }
    found
}

impl Builder<'_> {
    /// The text without the paths that differ from one machine to the next.
    fn portable(&self, text: &str) -> String {
        let InstrumentedCopy { project, files, .. } = &self.copy;
        let folders = [&project.output_folder, &files.path(files.checkout()), files.checkout()];
        folders.iter().fold(text.to_owned(), |text, folder| text.replace(&*folder.to_string_lossy(), ""))
    }

    /// The files and variables that the compiler read for the local packages, without their instrumentation.
    pub fn inputs(&self, compiled: &Compiled) -> Vec<Input> {
        let InstrumentedCopy { project, program, files, .. } = &self.copy;
        let (root, mut all) = (files.path(&project.root), BTreeMap::<Dependency, BTreeSet<ItemTarget>>::new());
        // A build script counts by what it gives.
        for artifact in
            compiled.output.artifacts.iter().filter(|it| is_local(&it.package_id) && !it.target.is_custom_build())
        {
            for dependency in dependencies(artifact) {
                let dependency = match dependency {
                    Dependency::File(path) => {
                        let path = normalize(&root.join(path));
                        let kind = if artifact.target.is_proc_macro() { Dependency::Macro } else { Dependency::File };
                        kind(files.original(&path).unwrap_or(path))
                    }
                    Dependency::Macro(_) => dependency,
                    Dependency::Variable(text) => Dependency::Variable(self.portable(&text)),
                };
                all.entry(dependency).or_default().insert(target(artifact));
            }
        }
        // `cfg` may keep a file for doctests alone.
        for file in &program.files {
            all.entry(Dependency::File(file.source.path.clone())).or_default().insert(None);
        }
        let read = |path: &Path| {
            let scanned = program.files.iter().find(|file| file.source.path == path);
            let copied = || std::fs::read(files.path(path)).ok();
            scanned.map(|file| file.source.text.clone().into_bytes()).or_else(copied).unwrap_or_default()
        };
        let mut inputs = Vec::new();
        for (dependency, targets) in all {
            let (name, path, bytes) = match dependency {
                Dependency::Variable(text) => {
                    (format!("${}", text.split('=').next().unwrap_or_default()), PathBuf::new(), text.into_bytes())
                }
                Dependency::Macro(path) => (project.relative(&path), PathBuf::new(), read(&path)),
                Dependency::File(path) => (project.relative(&path), path.clone(), read(&path)),
            };
            let text = if invmine_source::is_rust(&path) || path.extension().is_some_and(|it| it == "md") {
                String::from_utf8_lossy(&bytes).into_owned()
            } else {
                String::new()
            };
            let targets = if targets.contains(&None) { [None].into() } else { targets };
            inputs.push(Input { source: SourceFile::new(name, path, text), digest: text_hash(bytes), targets });
        }
        inputs
    }

    /// All else that decides what is built.
    pub fn facts(&self, compiled: &Compiled) -> Facts {
        let (CargoOutput { artifacts, scripts, .. }, toolchain) = (&compiled.output, self.copy.toolchain);
        let crates = artifacts.iter().filter(|it| target(it).is_none() && !it.profile.test).map(|it| {
            let id = if is_local(&it.package_id) { "" } else { &*it.package_id.repr };
            data_hash(&(id, &it.target.name, &it.target.edition))
        });
        let own = artifacts.iter().filter(|it| !it.target.is_custom_build() && !it.features.is_empty());
        let features = own.map(|it| (it.manifest_path.parent().and_then(|it| it.file_name()), &it.features));
        let profiles = artifacts
            .iter()
            .filter(|it| it.profile.test)
            .map(|it| (&it.profile.opt_level, it.profile.debug_assertions, it.profile.overflow_checks));
        let outputs = scripts.iter().map(|script| {
            let made =
                walkdir::WalkDir::new(&script.out_dir).into_iter().flatten().filter(|_| is_local(&script.package_id));
            let made = BTreeSet::from_iter(made.filter_map(|it| Some(file_digest(it.path()).ok()?.to_string())));
            self.portable(&format!("{:?}", (&script.cfgs, &script.env, &script.linked_libs, made)))
        });
        Facts::from([
            (Fact::Compiler, data_hash(&(&toolchain.version, &toolchain.target))),
            (Fact::Dependencies, data_hash(&BTreeSet::from_iter(crates))),
            (Fact::Features, data_hash(&(BTreeSet::from_iter(features), BTreeSet::from_iter(profiles)))),
            (Fact::BuildScripts, data_hash(&BTreeSet::from_iter(outputs))),
            (Fact::Configuration, self.configuration()),
        ])
    }

    fn configuration(&self) -> String {
        let here = self.copy.files.path(&self.copy.project.here);
        let is_steering =
            |name: &str| name != "CARGO_TARGET_DIR" && STEERING.iter().any(|start| name.starts_with(start));
        let variables =
            std::env::vars_os().filter(|(name, _)| is_steering(&name.to_string_lossy())).map(|it| format!("{it:?}"));
        let files = cargo_config2::Walk::new(&here).map(|it| digest_of(&it));
        data_hash(&(BTreeSet::from_iter(files), BTreeSet::from_iter(variables)))
    }

    /// The same for two builds only if cargo wrote no file between them, and no file of the project changed.
    pub(super) fn identity(&self, output: &CargoOutput) -> String {
        let files = output.artifacts.iter().flat_map(|artifact| &artifact.filenames);
        let files = BTreeSet::from_iter(files.map(|file| (file, file.metadata().and_then(|it| it.modified()).ok())));
        data_hash(&(files, &self.copy.files.digest, &self.copy.project.cargo_arguments, self.configuration()))
    }
}

fn digest_of(file: &Path) -> Option<String> {
    file_digest(file).ok().map(|digest| digest.to_string())
}
