//! The packages that the user chose, and where they lie.

use super::{WorkingCopy, suite::package_flag};
use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{DependencyKind, Metadata, MetadataCommand, Package, Target, TargetKind};
use invmine_model::TestChoice;
use invmine_system::{side_by_side, write_atomically};
use std::path::{Component, Path, PathBuf};
use std::process::Command;

/// Keeps a folder out of copies and backups: <https://bford.info/cachedir/>.
const FOLDER_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n# Written by invmine.\n";

/// Plain and instrumented builds share it, so that dependencies are compiled once.
pub const BUILD_FOLDER: &str = "build";

#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    /// The manifest that cargo would start from.
    pub manifest: PathBuf,
    /// The folder in which cargo looks for its configuration.
    pub here: PathBuf,
    pub target_folder: PathBuf,
    /// A folder in which cargo may have built its dependencies already.
    pub reused_build: PathBuf,
    /// Where invmine keeps everything that it writes.
    pub output_folder: PathBuf,
    /// The packages to mutate.
    pub packages: Vec<Package>,
    /// Every package of the workspace.
    pub members: Vec<Package>,
    /// The flags that choose those packages and their features.
    pub cargo_arguments: Vec<String>,
    pub tests: TestChoice,
    /// What a function that gives a `Result` may be made to fail with.
    pub error_values: Vec<String>,
    /// Whether code in macros is traced and mutated. A lock from before it was knows none of that code.
    pub reads_macros: bool,
    /// Whether its functions are compared with those of another revision.
    pub is_compared: bool,
}

/// Which packages are meant, as cargo's flags say it.
#[derive(Default)]
pub struct Selection {
    pub manifest_path: Option<PathBuf>,
    pub is_whole_workspace: bool,
    pub packages: Vec<String>,
    pub excluded: Vec<String>,
    pub cargo_arguments: Vec<String>,
}

/// The project does not build or pass as it stands.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Broken(pub String);

pub fn cargo_program() -> PathBuf {
    std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()).into()
}

impl Project {
    pub fn open(selection: Selection) -> Result<Self> {
        let (given, mut command) = (selection.manifest_path.as_deref(), MetadataCommand::new());
        let given = given.map(given_manifest).transpose()?;
        if let Some(path) = &given {
            command.manifest_path(path);
        }
        // `--no-deps` keeps cargo from writing a lock file into the checkout.
        let (manifest, metadata) = side_by_side(|| given.map_or_else(find_manifest, Ok), || command.no_deps().exec())?;
        let manifest = manifest?;
        let metadata = match metadata {
            Err(cargo_metadata::Error::CargoMetadata { stderr }) => {
                bail!(Broken(format!("cargo cannot read {}:\n{}", manifest.display(), stderr.trim_end())))
            }
            read => read.context("cannot run `cargo metadata`")?,
        };
        let (packages, mut cargo_arguments) = (select(&metadata, &selection)?, selection.cargo_arguments);
        if !selection.excluded.is_empty() {
            cargo_arguments.retain(|flag| !is_package_flag(flag));
            cargo_arguments.extend(packages.iter().map(package_flag));
        }
        Ok(Self {
            packages,
            members: metadata.packages.clone(),
            root: metadata.workspace_root.into(),
            manifest,
            here: std::env::current_dir()?,
            output_folder: metadata.target_directory.join("invmine").into(),
            reused_build: metadata.target_directory.clone().into(),
            target_folder: metadata.target_directory.into(),
            cargo_arguments,
            tests: TestChoice::default(),
            error_values: Vec::new(),
            reads_macros: true,
            is_compared: false,
        })
    }

    /// Every package, for a command that looks up what an earlier run chose.
    pub fn whole_workspace(manifest_path: Option<PathBuf>) -> Result<Self> {
        Self::open(Selection { manifest_path, is_whole_workspace: true, ..Selection::default() })
    }

    pub fn with_all_members(&self) -> Self {
        let mut packages = self.members.clone();
        packages.sort_by(|a, b| a.manifest_path.cmp(&b.manifest_path));
        Self { packages, ..self.clone() }
    }

    /// The same packages, as a copy holds them.
    pub fn in_copy(&self, copy: &WorkingCopy) -> Result<Self> {
        let mut other = Self::whole_workspace(Some(copy.path(&self.manifest)))?;
        other.packages.retain(|theirs| self.packages.iter().any(|ours| ours.name == theirs.name));
        let mut target_folder = self.target_folder.clone();
        if target_folder.starts_with(copy.checkout()) {
            target_folder = copy.path(&target_folder);
        }
        let Self { root, manifest, packages, members, .. } = other;
        let here = copy.path(&self.here);
        let mut project = Self { root, manifest, packages, members, target_folder, here, ..self.clone() };
        project.cargo_arguments = self.cargo_arguments.iter().filter_map(|flag| project.known_part(flag)).collect();
        if self.cargo_arguments.iter().any(|flag| flag.starts_with("--package=")) {
            project.cargo_arguments.extend(project.packages.iter().map(package_flag));
        }
        Ok(project)
    }

    /// What these members understand of a flag that was given for another revision.
    fn known_part(&self, flag: &str) -> Option<String> {
        let Some(features) = flag.strip_prefix("--features=") else {
            return (!flag.starts_with("--package=")).then(|| flag.into());
        };
        let is_known = |feature: &&str| match feature.split_once('/') {
            Some((name, own)) => match self.members.iter().find(|it| it.name.as_str() == name) {
                Some(member) => member.features.contains_key(own),
                None => self.members.iter().flat_map(|it| &it.dependencies).any(|it| it.name == name),
            },
            None => self.members.iter().any(|member| member.features.contains_key(*feature)),
        };
        Some(format!("--features={}", Vec::from_iter(features.split([',', ' ']).filter(is_known)).join(",")))
    }

    /// The members that were not chosen, though these files lie in them or in one that they depend on.
    pub fn others_affected_by<'p>(&self, paths: impl Iterator<Item = &'p PathBuf>) -> Vec<&Package> {
        let is_for_all = |path: &Path| path.parent() == Some(&self.root) && !super::is_rust(path);
        let owners = Vec::from_iter(paths.filter(|path| !is_for_all(path)).filter_map(|path| self.package_of(path)));
        let names = self.dependents(&owners);
        self.members.iter().filter(|it| names.contains(&it.name.as_str()) && !self.packages.contains(it)).collect()
    }

    pub fn with_more_packages(&self, more: &[&Package]) -> Self {
        let mut project = self.clone();
        if !more.is_empty() {
            project.packages.extend(more.iter().copied().cloned());
            project.packages.sort_by(|a, b| a.manifest_path.cmp(&b.manifest_path));
            project.cargo_arguments.extend(project.packages.iter().map(package_flag));
        }
        project
    }

    /// Whether one folder can hold several kinds of build. Cargo puts no hash into the name of a library for other
    /// languages, so that each kind would take the other's for its own.
    pub fn keeps_builds_apart(&self) -> bool {
        ![TargetKind::CDyLib, TargetKind::DyLib, TargetKind::StaticLib].into_iter().any(|kind| self.has_target(kind))
    }

    /// The folder for builds with no instrumentation.
    pub fn plain_build_folder(&self) -> &'static str {
        if self.keeps_builds_apart() { BUILD_FOLDER } else { "plain-build" }
    }

    /// Makes another folder the output folder. Its contents are ours to delete, so it must be new or ours already.
    pub fn work_in(&mut self, folder: &Path) -> Result<()> {
        self.output_folder = normalize(&std::path::absolute(folder)?);
        let (tag, is_ours) = (self.output_folder.join("CACHEDIR.TAG"), is_work_folder(&self.output_folder));
        let has_files = std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
        let advice = "give `--work-dir` a new or empty folder";
        ensure!(is_ours || !has_files, "{} holds other files; {advice}", folder.display());
        write_atomically(&tag, FOLDER_TAG.as_bytes())
    }

    /// A hash of the choice of packages, features and tests.
    pub fn context(&self) -> String {
        let names = Vec::from_iter(self.packages.iter().map(|it| &it.name));
        invmine_model::data_hash(&(&self.cargo_arguments, names, &self.tests))
    }

    pub fn has_cargo_flag(&self, flag: &str) -> bool {
        self.cargo_arguments.iter().any(|it| it == flag)
    }

    /// The value of one of the flags for cargo.
    pub fn cargo_flag(&self, name: &str) -> Option<&str> {
        self.cargo_arguments.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('='))
    }

    /// The members that these specifications name.
    pub fn members_named(&self, specs: &[String]) -> Result<Vec<&Package>> {
        named(&Vec::from_iter(&self.members), specs)
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.packages.iter().flat_map(|package| &package.targets)
    }

    pub fn cargo_home(&self) -> Option<PathBuf> {
        cargo_config2::Config::load().ok()?.cargo_home().map(Into::into)
    }

    /// The member in whose folder a file lies.
    pub fn package_of(&self, path: &Path) -> Option<&Package> {
        let holds = |package: &&Package| package.manifest_path.parent().is_some_and(|folder| path.starts_with(folder));
        self.members.iter().filter(holds).max_by_key(|it| it.manifest_path.as_str().len())
    }

    /// The names of these packages, and of every member that depends on them.
    pub fn dependents<'a>(&'a self, packages: &[&'a Package]) -> Vec<&'a str> {
        let mut names = Vec::from_iter(packages.iter().map(|it| it.name.as_str()));
        let depends = |member: &Package, names: &[&str]| {
            member.dependencies.iter().any(|it| it.path.is_some() && names.contains(&&*it.name))
        };
        while let Some(next) = self.members.iter().find(|it| !names.contains(&it.name.as_str()) && depends(it, &names))
        {
            names.push(&next.name);
        }
        names
    }

    /// With cargo told to test all of those too.
    pub fn with_dependents(&self, packages: &[&Package]) -> Self {
        let (names, mut project) = (self.dependents(packages), self.clone());
        if names.len() > packages.len() && !self.has_cargo_flag("--workspace") {
            project.cargo_arguments.extend(names.iter().map(|name| format!("--package={name}")));
        }
        project
    }

    /// Whether a file is in a member that is there for its tests alone, or for another's.
    pub fn is_test_helper(&self, path: &Path) -> bool {
        let Some(owner) = self.package_of(path) else { return false };
        let mut dependencies = self.packages.iter().filter(|it| it.id != owner.id).flat_map(|it| &it.dependencies);
        dependencies.any(|it| it.kind == DependencyKind::Development && it.name == *owner.name)
            || (self.tests.packages.contains(&owner.name) && !self.packages.contains(owner))
    }

    /// Whether any package of the workspace has such a target.
    pub fn has_target(&self, kind: TargetKind) -> bool {
        self.members.iter().flat_map(|package| &package.targets).any(|target| target.kind.contains(&kind))
    }

    /// Whether a build may run the workspace's product code: as a procedural macro, or from a build script.
    pub fn runs_own_code_to_build(&self) -> bool {
        let mut dependencies = self.members.iter().flat_map(|package| &package.dependencies);
        self.has_target(TargetKind::ProcMacro)
            || dependencies.any(|it| it.kind == cargo_metadata::DependencyKind::Build && it.path.is_some())
    }

    /// Whether a file lies in a chosen package's folder, or beside one of its targets.
    pub fn is_in_packages(&self, path: &Path) -> bool {
        let manifests = self.packages.iter().chain(self.tested()).map(|package| &package.manifest_path);
        let files = manifests.chain(self.targets().map(|target| &target.src_path));
        files.filter_map(|file| file.parent()).any(|folder| path.starts_with(normalize(folder.as_ref())))
    }

    /// A path as reports show it: from the workspace root, with forward slashes.
    pub fn relative(&self, path: &Path) -> String {
        relative(&self.root, path)
    }

    /// The same path from the top of the git repository, if there is one.
    pub fn in_repository(&self, name: &str) -> String {
        let top = self.root.ancestors().find(|folder| folder.join(".git").exists());
        relative(top.unwrap_or(&self.root), &normalize(&self.root.join(name)))
    }
}

fn relative(root: &Path, path: &Path) -> String {
    let shared = root.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = root.components().skip(shared).map(|_| "..".into());
    let down = path.components().skip(shared).map(|part| part.as_os_str().to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join("/")
}

/// Whether cargo or rustup reads a file of this name to decide what to build, and how.
pub fn steers_build(path: &Path) -> bool {
    let names =
        ["Cargo.toml", "Cargo.lock", ".cargo/config.toml", ".cargo/config", "rust-toolchain.toml", "rust-toolchain"];
    names.iter().any(|name| path.ends_with(name))
}

pub fn is_package_flag(flag: &str) -> bool {
    flag == "--workspace" || flag.starts_with("--package=")
}

pub fn is_work_folder(folder: &Path) -> bool {
    std::fs::read(folder.join("CACHEDIR.TAG")).is_ok_and(|text| text == FOLDER_TAG.as_bytes())
}

pub fn library(package: &Package) -> Option<&Target> {
    package.targets.iter().find(|it| is_product(it) && (it.is_lib() || it.is_rlib() || it.is_dylib()))
}

/// Whether the target is a library or a binary, rather than something that exercises one.
pub fn is_product(target: &Target) -> bool {
    let others = [TargetKind::Test, TargetKind::Bench, TargetKind::Example, TargetKind::CustomBuild];
    !target.kind.iter().any(|kind| others.contains(kind))
}

/// Resolves `.` and `..` without asking the file system, as cargo does.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            Component::CurDir => {}
            other => normal.push(other),
        }
    }
    normal
}

fn given_manifest(path: &Path) -> Result<PathBuf> {
    ensure!(path.is_file(), "there is no manifest at {}: give `--manifest-path` a Cargo.toml", path.display());
    Ok(normalize(&std::path::absolute(path)?))
}

fn find_manifest() -> Result<PathBuf> {
    let found = Command::new(cargo_program()).args(["locate-project", "--message-format", "plain"]).output();
    let found = found.context("cannot run cargo: is it on the PATH?")?;
    let reason = String::from_utf8_lossy(&found.stderr);
    let reason = reason.trim().trim_start_matches("error: ");
    ensure!(found.status.success(), "{reason}\nrun this in a Cargo project, or pass `--manifest-path`");
    Ok(String::from_utf8(found.stdout)?.trim_end_matches(['\r', '\n']).into())
}

fn named<'a>(members: &[&'a Package], specs: &[String]) -> Result<Vec<&'a Package>> {
    let mut found = Vec::new();
    for spec in specs {
        let name = globset::Glob::new(spec.split('@').next().unwrap_or(spec))?.compile_matcher();
        let before = found.len();
        found.extend(members.iter().copied().filter(|package| name.is_match(package.name.as_str())));
        let names: Vec<&str> = members.iter().map(|package| package.name.as_str()).collect();
        ensure!(found.len() > before, "no package matches `{spec}`; the workspace has: {}", names.join(", "));
    }
    Ok(found)
}

fn select(metadata: &Metadata, selection: &Selection) -> Result<Vec<Package>> {
    let members = metadata.workspace_packages();
    let mut chosen = match (selection.is_whole_workspace, selection.packages.is_empty()) {
        (true, _) => members.clone(),
        (false, true) => metadata.workspace_default_packages(),
        (false, false) => named(&members, &selection.packages)?,
    };
    let excluded = named(&members, &selection.excluded)?;
    chosen.retain(|package| !excluded.contains(package));
    ensure!(!chosen.is_empty() || excluded.is_empty(), "`--exclude-package` leaves no package; exclude fewer");
    chosen.sort_by_key(|package| &package.manifest_path);
    chosen.dedup_by_key(|package| &package.id);
    Ok(chosen.into_iter().cloned().collect())
}
