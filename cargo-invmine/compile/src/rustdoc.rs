//! Asks rustdoc for a crate's items as JSON. It is given the libraries that a build has made, so it builds nothing.
//!
//! Its arguments come from cargo's messages, which tell of a crate even if an earlier build compiled it.

use super::{CargoOutput, instrumented::InstrumentedCopy};
use anyhow::{Context, Result};
use cargo_metadata::{Artifact, DependencyKind, MetadataCommand, Package, PackageId, Target, semver::Version};
use invmine_model::{End, data_hash};
use invmine_source::cargo_program;
use invmine_system::{Limits, Outside, TempFolder, write_atomically};
use std::collections::BTreeMap;
use std::{path::Path, process::Command};

/// Those that cargo gives to every crate, after `CARGO_PKG_`. Macros read them, and no signature depends on them.
#[rustfmt::skip]
const DESCRIPTIONS: [&str; 13] = [
    "VERSION", "VERSION_MAJOR", "VERSION_MINOR", "VERSION_PATCH", "VERSION_PRE", "AUTHORS", "DESCRIPTION", "HOMEPAGE",
    "REPOSITORY", "LICENSE", "LICENSE_FILE", "RUST_VERSION", "README",
];

pub struct Rustdoc<'a> {
    pub copy: &'a InstrumentedCopy<'a>,
    /// It has built the package's dependencies. `None` if there are none, and no build script.
    pub build: Option<CargoOutput>,
}

#[derive(Debug, thiserror::Error)]
#[error("rustdoc cannot read `{name}`\n\n{failure}")]
pub struct Undocumented {
    pub name: String,
    pub failure: String,
}

/// From a package id specification, such as `registry+URL#name@1.0.0` or `path+URL/name#1.0.0`.
fn name_and_version(id: &PackageId) -> Option<(&str, Version)> {
    let (url, fragment) = id.repr.rsplit_once('#')?;
    let (name, version) =
        fragment.split_once('@').or_else(|| Some((url.split('?').next()?.rsplit('/').next()?, fragment)))?;
    Some((name, version.parse().ok()?))
}

fn crate_name(target: &Target) -> String {
    target.name.replace('-', "_")
}

fn file_of(library: &Artifact) -> Option<&Path> {
    let is_linked = |path: &&Path| path.extension().is_some_and(|it| it == "rlib");
    let files = library.filenames.iter().map(|path| path.as_std_path());
    files.clone().find(is_linked).or(files.into_iter().next())
}

impl Rustdoc<'_> {
    fn libraries(&self) -> impl Iterator<Item = &Artifact> {
        let is_library =
            |it: &&Artifact| it.executable.is_none() && !it.target.is_custom_build() && !it.target.is_example();
        self.build.iter().flat_map(|build| &build.artifacts).filter(is_library)
    }

    /// The libraries that a package's code or tests can name, by those names.
    pub fn externs(&self, package: &Package) -> BTreeMap<String, &Artifact> {
        let mut externs = BTreeMap::new();
        for dependency in package.dependencies.iter().filter(|it| it.kind != DependencyKind::Build) {
            let is_it = |library: &&Artifact| {
                name_and_version(&library.package_id).is_some_and(|(name, version)| {
                    name == dependency.name
                        && (dependency.req.comparators.is_empty() || dependency.req.matches(&version))
                })
            };
            // A build script's copy of a library may have fewer features.
            if let Some(library) = self.libraries().filter(is_it).max_by_key(|library| library.features.len()) {
                let name =
                    dependency.rename.as_ref().map_or(crate_name(&library.target), |name| name.replace('-', "_"));
                externs.insert(name, library);
            }
        }
        externs
    }

    /// With its private items.
    pub fn of_target(&self, package: &Package, target: &Target) -> Result<Vec<u8>> {
        let is_built = |it: &&Artifact| it.manifest_path == self.copy.files.path(package.manifest_path.as_ref());
        let own = self.build.iter().flat_map(|build| &build.artifacts).filter(is_built);
        let mut command = self.command(package, target, own.max_by_key(|it| it.features.len()))?;
        command.arg("--document-private-items");
        if let Some(library) = self.libraries().find(is_built).filter(|_| target.is_bin()) {
            command.args(
                file_of(library).map(|file| format!("--extern={}={}", crate_name(&library.target), file.display())),
            );
        }
        self.run(command, target)
    }

    /// Of the crate with this name that `user` depends on, at best directly. `None` if the build has none.
    pub fn of_dependency(&self, user: &Package, name: &str) -> Result<Option<Vec<u8>>> {
        let direct = self.externs(user).into_values();
        let Some(library) = direct.chain(self.libraries()).find(|it| crate_name(&it.target) == name) else {
            return Ok(None);
        };
        let InstrumentedCopy { project, files, toolchain, .. } = self.copy;
        if let Some(member) =
            project.members.iter().find(|it| library.manifest_path == files.path(it.manifest_path.as_ref()))
        {
            let target = invmine_source::library(member).context("a library is not in its manifest")?;
            return self.run(self.command(member, target, Some(library))?, target).map(Some);
        }
        // What is published never changes.
        let key = data_hash(&(&library.package_id, &library.features, &toolchain.version, &toolchain.cfg_flags));
        let kept = project.output_folder.join("docs").join(format!("{name}-{key}.json"));
        if let Ok(json) = std::fs::read(&kept) {
            return Ok(Some(json));
        }
        let failed = |error: cargo_metadata::Error| Undocumented { name: name.into(), failure: error.to_string() };
        let mut metadata = MetadataCommand::new();
        let metadata = metadata
            .cargo_path(cargo_program())
            .manifest_path(&library.manifest_path)
            .no_deps()
            .exec()
            .map_err(failed)?;
        let package = metadata.packages.iter().find(|it| it.manifest_path == library.manifest_path);
        let package = package.context("cargo does not list a dependency's own package")?;
        let json = self.run(self.command(package, &library.target, Some(library))?, &library.target)?;
        if !library.package_id.repr.starts_with("path+") {
            write_atomically(&kept, &json)?;
        }
        Ok(Some(json))
    }

    fn command(&self, package: &Package, target: &Target, built: Option<&Artifact>) -> Result<Command> {
        let InstrumentedCopy { project, files, toolchain, runtime, .. } = self.copy;
        let mut command = Command::new(&toolchain.rustdoc);
        command.arg(&target.src_path).args(["--crate-name", &crate_name(target), "--edition", target.edition.as_str()]);
        command.args(["--crate-type", if target.is_bin() { "bin" } else { "lib" }]).args(&toolchain.cfg_flags);
        command.args(toolchain.target.iter().map(|triple| format!("--target={triple}")));
        command.args(built.iter().flat_map(|it| &it.features).map(|name| format!("--cfg=feature={name:?}")));
        let folders = self.libraries().flat_map(|library| &library.filenames).filter_map(|file| file.parent());
        let mut folders = Vec::from_iter(folders.flat_map(|folder| [folder.into(), folder.as_std_path().join("deps")]));
        folders.push(runtime.folder(toolchain.target.as_deref()));
        folders.sort();
        folders.dedup();
        command.args(folders.iter().map(|folder| format!("-Ldependency={}", folder.display())));
        for (name, library) in self.externs(package) {
            command.args(file_of(library).map(|file| format!("--extern={name}={}", file.display())));
        }

        command.envs(DESCRIPTIONS.map(|name| (format!("CARGO_PKG_{name}"), "0"))).envs(toolchain.variables.clone());
        command.env("CARGO_PKG_NAME", &*package.name).env("CARGO_CRATE_NAME", crate_name(target));
        command.env("CARGO_BIN_NAME", &target.name).env("CARGO", cargo_program());
        command.env("CARGO_MANIFEST_PATH", &package.manifest_path);
        command.env("CARGO_MANIFEST_DIR", package.manifest_path.parent().context("a manifest is in no folder")?);
        let mut scripts = self.build.iter().flat_map(|build| &build.scripts);
        if let Some(script) = scripts.find(|script| built.is_some_and(|it| it.package_id == script.package_id)) {
            command.args(script.cfgs.iter().map(|cfg| format!("--cfg={cfg}")));
            command.env("OUT_DIR", &script.out_dir).envs(script.env.clone());
        }
        command.current_dir(files.path(&project.root));
        Ok(command)
    }

    fn run(&self, mut command: Command, target: &Target) -> Result<Vec<u8>> {
        let folder = TempFolder::new()?;
        // The format is unstable, and this lets a stable rustdoc write it. No build sees the variable.
        command.env("RUSTC_BOOTSTRAP", "1").args(["-Zunstable-options", "--output-format=json"]);
        command.args(["--document-hidden-items", "--cap-lints=allow", "--output"]).arg(&folder.0);
        let output = self.copy.sandbox.cargo(command, Limits::default(), &folder.0, Outside::OpenToBuild)?;
        let json =
            std::fs::read(folder.0.join(crate_name(target) + ".json")).ok().filter(|_| output.end == End::Passed);
        Ok(json.ok_or(Undocumented { name: target.name.clone(), failure: output.stderr })?)
    }
}
