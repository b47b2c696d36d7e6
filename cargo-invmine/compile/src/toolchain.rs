//! The project's compiler and cargo configuration, as far as invmine must follow them by itself.

use super::shim;
use anyhow::{Context, Result, ensure};
use invmine_source::Project;
use invmine_system::{Limits, empty_folder};
use std::path::{Path, PathBuf};
use std::{ffi::OsString, process::Command};

/// Rust 1.85 brought the edition that the runtime is written in.
const OLDEST_RELEASE: u32 = 85;

pub struct Toolchain {
    pub rustc: PathBuf,
    pub rustdoc: PathBuf,
    /// All that `rustc -vV` prints.
    pub version: String,
    /// Such as 95, for Rust 1.95.
    pub release: u32,
    /// The target that a flag or the configuration asks for, if any.
    pub target: Option<String>,
    /// The variable that sets the runner of test binaries.
    pub runner_variable: String,
    /// The words that go before a test binary. `None` if only cargo can tell.
    pub runner: Option<Vec<OsString>>,
    /// Whether the configuration puts a program such as sccache before rustc.
    pub has_wrapper: bool,
    /// The `--cfg` flags and the variables that the configuration gives to every crate.
    pub cfg_flags: Vec<String>,
    pub variables: Vec<(String, OsString)>,
    /// Holds this program under each of the names in [`shim`].
    pub shims: PathBuf,
}

/// `cargo_config2` does not follow an `include`.
fn has_include(configuration: &Path) -> bool {
    let table = std::fs::read_to_string(configuration).ok().and_then(|text| text.parse::<toml::Table>().ok());
    table.is_some_and(|table| table.contains_key("include"))
}

/// What `rustc -vV` prints, and the release. Fails if that is too old.
fn version(rustc: &Path) -> Result<(String, u32)> {
    let mut command = Command::new(rustc);
    command.arg("-vV");
    let output = invmine_system::output(command, Limits::default())?;
    let named = output.stdout.lines().find_map(|line| line.strip_prefix("release: "));
    let (named, release) = named
        .and_then(|named| Some((named, named.split('.').nth(1)?.parse().ok()?)))
        .with_context(|| format!("`{} -vV` names no release of Rust\n{}", rustc.display(), output.stderr))?;
    let advice = "choose a newer one for this run, as in `cargo +stable invmine`";
    ensure!(
        release >= OLDEST_RELEASE,
        "the project uses Rust {named}, and invmine needs 1.{OLDEST_RELEASE} or later; {advice}"
    );
    Ok((output.stdout, release))
}

impl Toolchain {
    pub fn find(project: &Project) -> Result<Self> {
        let config = cargo_config2::Config::load().context("cannot read cargo's configuration")?;
        let rustc = config.build.rustc.clone().unwrap_or_else(|| "rustc".into());
        let (version, release) = version(&rustc)?;
        let target = config.build_target_for_cli(project.cargo_flag("--target"))?.into_iter().next();
        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let triple = target.as_deref().filter(|&name| name != "host-tuple").or(host);
        let triple = &triple.with_context(|| format!("`{} -vV` names no host", rustc.display()))?.to_owned();
        let runner = config.runner(triple)?.into_iter().flat_map(|it| [it.path.into()].into_iter().chain(it.args));
        let is_all_read = !cargo_config2::Walk::new(&std::env::current_dir()?).any(|file| has_include(&file));
        let flags = config.rustflags(triple)?.map(|flags| flags.flags).unwrap_or_default();
        let apart = flags.windows(2).filter(|pair| pair[0] == "--cfg").map(|pair| pair.join("="));
        let toolchain = Self {
            cfg_flags: apart.chain(flags.iter().filter(|flag| flag.starts_with("--cfg=")).cloned()).collect(),
            variables: config.env.iter().map(|(name, variable)| (name.clone(), variable.value.clone())).collect(),
            rustc,
            rustdoc: config.build.rustdoc.clone().unwrap_or_else(|| "rustdoc".into()),
            version,
            release,
            target: target.is_some().then(|| triple.to_owned()),
            runner_variable: format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace(['-', '.'], "_")),
            runner: is_all_read.then(|| runner.collect()),
            has_wrapper: config.build.rustc_wrapper.is_some(),
            shims: project.output_folder.join("bin"),
        };
        empty_folder(&toolchain.shims)?;
        for alias in shim::ALL.map(|name| toolchain.shim(name)) {
            invmine_system::alias_program(&std::env::current_exe()?, &alias)
                .with_context(|| format!("cannot create {}", alias.display()))?;
        }
        Ok(toolchain)
    }

    pub fn shim(&self, name: &str) -> PathBuf {
        self.shims.join(name).with_extension(std::env::consts::EXE_EXTENSION)
    }
}
