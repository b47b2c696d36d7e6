//! One cargo run on the instrumented copy: the files go in, and errors or test commands come out.

use super::doctests::{self, Doctests};
use super::render::{self, Variant};
use super::{CargoOutput, Launch, Toolchain, cargo_test_command};
use super::{DOCTESTS_FOLDER, fast_paths, runtime::Runtime, secrets, shim, source_map::SourceMap, stamp::Stamp};
use anyhow::Result;
use cargo_metadata::Package;
use invmine_model::{Plan, Program, data_hash};
use invmine_source::{Project, WorkingCopy};
use invmine_store::SlotFile;
use invmine_system::{AllowedWrites, LIBRARY_PATH, Limits, Outside, Sandbox, TempFolder, empty_folder, locked};
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{ffi::OsString, path::Path, process::Command, sync::Mutex};

const WORKSPACE_WRAPPER: &str = "RUSTC_WORKSPACE_WRAPPER";
/// rustc's own stack, and ample room for each switch inside another.
const USUAL_STACK_BYTES: usize = 8 << 20;
const STACK_BYTES_PER_SWITCH: usize = 192 << 10;

/// By the names that their runner printed.
pub type Launches = BTreeMap<String, Launch>;
type Recorded = (CargoOutput, Launches);

pub struct InstrumentedCopy<'a> {
    pub project: &'a Project,
    pub program: &'a Program,
    pub toolchain: &'a Toolchain,
    pub files: &'a WorkingCopy,
    pub runtime: Runtime,
    /// The words that the user's configuration puts before a test binary.
    pub runner: Vec<OsString>,
    pub sandbox: Sandbox,
    /// What builds with no mutant changed outside the copy.
    pub allowed_writes: Mutex<AllowedWrites>,
    /// Where code that runs inside the build records what it reaches.
    pub slot: SlotFile,
    pub keeps_debug_information: bool,
    /// Whether there are examples, which a test may run, and they are not known to be broken.
    pub builds_examples: AtomicBool,
    pub stamp: Stamp,
    /// Whether the compiler also checks the code with no instrumentation.
    pub checks_plainly: bool,
    /// The shim that compiles the workspace's own crates.
    pub wrapper: &'static str,
    /// Whether the project has a constant that takes long to evaluate with no mutant.
    pub has_slow_constant: AtomicBool,
    /// Those that only benchmarks need, each as `NAME@VERSION`.
    pub unused_packages: Vec<String>,
}

impl InstrumentedCopy<'_> {
    pub fn write(&self, plan: &Plan, variant: Variant) -> Result<SourceMap> {
        // Cargo does not see what the shim adds, so the text must change with it.
        let stamp =
            data_hash(&(self.stamp.number, plan.is_optimised, self.keeps_debug_information, self.runtime.name()));
        let texts = render::render(self.program, plan, &self.slot.numbering, variant, &stamp);
        let mut ids = HashMap::new();
        for (id, file) in self.program.files.iter_enumerated() {
            self.files.write_instrumented(&file.source.path, &texts[id].text)?;
            ids.insert(dunce::canonicalize(self.files.path(&file.source.path))?, id);
        }
        Ok(SourceMap { root: self.files.path(&self.project.root), ids, texts })
    }

    /// Only a build that holds a mutant has `limits`.
    pub fn tests(&self, plan: &Plan, flags: &[&str], limits: Option<Limits>) -> Result<Recorded> {
        // No flag builds the examples without also running them as tests, but `--no-run` alone does.
        let with_examples = || self.cargo(plan, &self.project.of_tested(&["--no-run"]), None, limits);
        match self.builds_examples.load(SeqCst).then(with_examples).transpose()? {
            Some(built) if !built.0.compiled || flags == ["--no-run"] => Ok(built),
            built => {
                let (mut output, launches) = self.cargo(plan, &self.project.binary_flags(flags), None, limits)?;
                let artifacts = built.into_iter().flat_map(|(with_examples, _)| with_examples.artifacts);
                output.artifacts.extend(artifacts.filter(|it| it.target.is_example() && !it.profile.test));
                Ok((output, launches))
            }
        }
    }

    pub fn doctests(&self, plan: &Plan, limits: Option<Limits>) -> Result<(CargoOutput, Doctests)> {
        let folder = self.project.output_folder.join(DOCTESTS_FOLDER);
        empty_folder(&folder)?;
        let mut flags = self.project.of_tested(&["--doc", "--"]);
        flags.extend(self.project.tests.selecting());
        let (output, launches) = self.cargo(plan, &flags, Some(&folder), limits)?;
        let doctests = doctests::identify(&output, launches, &self.runner);
        Ok((output, doctests))
    }

    /// What the shims are told, and the tests are not.
    fn shim_variables(&self, plan: &Plan, records: &Path, doctests: Option<&Path>) -> Vec<(&str, OsString)> {
        let toolchain = self.toolchain;
        let mut ours: Vec<(&str, OsString)> = vec![
            ("RUSTDOC", toolchain.shim(shim::RUSTDOC).into()),
            // Found through the PATH, because cargo splits this variable at spaces.
            (&toolchain.runner_variable, shim::RECORDER.into()),
            (shim::RUSTC_VARIABLE, toolchain.rustc.clone().into()),
            (shim::RUSTDOC_VARIABLE, toolchain.rustdoc.clone().into()),
            (shim::RELEASE_VARIABLE, toolchain.release.to_string().into()),
            (
                shim::DOCTESTED_VARIABLE,
                names(self.project.members.iter().filter(|it| it.targets.iter().any(|target| target.doctest))),
            ),
            (shim::RECORDS_VARIABLE, records.into()),
            ("INVMINE_SLOT", self.slot.path.clone().into()),
        ];
        ours.extend(
            (!self.unused_packages.is_empty()).then(|| (shim::UNUSED_VARIABLE, self.unused_packages.join(",").into())),
        );
        ours.extend(doctests.map(|folder| (shim::DOCTESTS_VARIABLE, folder.into())));
        ours.extend(self.keeps_debug_information.then(|| (shim::DEBUG_VARIABLE, "1".into())));
        let stack = self.program.site_nesting() * STACK_BYTES_PER_SWITCH;
        ours.extend((stack > USUAL_STACK_BYTES).then(|| (shim::STACK_VARIABLE, stack.to_string().into())));
        // Fast paths need more inlining than the first level does.
        let level = if fast_paths::pay(self.program, plan) { "2" } else { "1" };
        ours.extend(plan.is_optimised.then(|| (shim::OPTIMISE_VARIABLE, level.into())));
        ours
    }

    /// Builds the targets and notes how their tests would run. Doctest binaries are kept in `doctests`.
    pub fn cargo(
        &self,
        plan: &Plan,
        targets: &[impl AsRef<str>],
        doctests: Option<&Path>,
        limits: Option<Limits>,
    ) -> Result<Recorded> {
        let flags = ["--no-fail-fast"].into_iter().chain(profile_flag(plan));
        let flags = Vec::from_iter(flags.chain(targets.iter().map(AsRef::as_ref)));
        self.with_shims(cargo_test_command(self.project, self.files, &flags), plan, doctests, limits)
    }

    /// A runner that the command has is left as it is.
    pub fn with_shims(
        &self,
        mut command: Command,
        plan: &Plan,
        doctests: Option<&Path>,
        limits: Option<Limits>,
    ) -> Result<Recorded> {
        // The records hold the whole environment, secrets included, so they stay out of `target`.
        let temp = TempFolder::new()?;
        let records = temp.0.join("records");
        empty_folder(&records)?;
        let mut ours = self.shim_variables(plan, &records, doctests);
        let may_loop = limits.is_some() && !self.has_slow_constant.load(SeqCst);
        ours.extend(may_loop.then(|| (shim::MAY_LOOP_VARIABLE, "1".into())));
        let checks_plainly = self.checks_plainly && limits.is_none();
        ours.extend(checks_plainly.then(|| (shim::CHECKOUT_VARIABLE, self.project.root.clone().into())));
        // The markers are warnings.
        ours.push(("CARGO_BUILD_WARNINGS", "warn".into()));
        ours.retain(|(name, _)| {
            *name != self.toolchain.runner_variable || command.get_envs().all(|(own, _)| own != *name)
        });
        command.envs(ours.iter().cloned()).env(shim::RUNTIME_VARIABLE, &self.runtime.0);
        // The user's own wrapper is left out: a cache such as sccache would skip the code that runs inside the build.
        command
            .env("RUSTC_WRAPPER", self.toolchain.shim(shim::ANY_RUSTC))
            .env(WORKSPACE_WRAPPER, self.toolchain.shim(self.wrapper));
        let libraries = self.runtime.shared_folders(self.toolchain.target.as_deref());
        let mut searched = BTreeMap::from([("PATH", vec![self.toolchain.shims.clone()])]);
        searched.entry(LIBRARY_PATH).or_default().extend(libraries);
        for (name, added) in searched.into_iter().filter(|(_, added)| !added.is_empty()) {
            let inherited = std::env::var_os(name);
            command.env(name, std::env::join_paths(inherited.iter().flat_map(std::env::split_paths).chain(added))?);
        }

        let mut allowed_writes = locked(&self.allowed_writes);
        let may_run_mutant = limits.is_some() && self.project.runs_own_code_to_build();
        let outside = if may_run_mutant { Outside::Shut(&allowed_writes) } else { Outside::OpenToBuild };
        let mut output =
            CargoOutput::read(self.sandbox.cargo(command, limits.unwrap_or_default(), &temp.0, outside)?)?;
        if !may_run_mutant {
            allowed_writes.add(&output.effects.allowed_writes);
            output.effects.refused = None;
        }
        let secret = secrets::in_build(self.files, &output)?;

        let mut launches = Launches::new();
        for entry in std::fs::read_dir(records)? {
            let entry = entry?;
            let mut launch: Launch = serde_json::from_slice(&std::fs::read(entry.path())?)?;
            launch.environment.retain_mut(|(name, value)| {
                self.adapt(name, value);
                name != "CARGO_BUILD_BUILD_DIR" && ours.iter().all(|(own, _)| name != own)
            });
            // A test that runs cargo on the copy needs the runtime too.
            launch.environment.push((shim::MEMBERS_VARIABLE.into(), names(self.project.members.iter())));
            launch.secret.clone_from(&secret);
            launches.insert(entry.file_name().to_string_lossy().into_owned(), launch);
        }
        Ok((output, launches))
    }

    fn adapt(&self, name: &OsString, value: &mut OsString) {
        let is_from_cargo = name != "PATH" && std::env::var_os(name).as_ref() != Some(value);
        if name == WORKSPACE_WRAPPER {
            // Cargo keeps each wrapper's builds apart, so a test's own builds replace none of ours.
            *value = self.toolchain.shim(shim::PLAIN_RUSTC).into();
        } else if name == "RUST_BACKTRACE" && !self.keeps_debug_information {
            // Printing one takes far longer than most tests do.
            *value = "0".into();
        } else if is_from_cargo && let Some(path) = self.files.moved(self.project, value.as_ref()) {
            // An absolute path in `[env]` would lead a mutant into the checkout.
            *value = path.into();
        }
    }
}

/// Cargo keeps such a build apart from the others. A profile that does not optimise is `dev`, or inherits from it.
pub(super) fn profile_flag<'a>(plan: &Plan) -> Option<&'a str> {
    plan.optimises_dependencies.then_some("--config=profile.dev.package.'*'.opt-level=1")
}

fn names<'a>(packages: impl Iterator<Item = &'a Package>) -> OsString {
    Vec::from_iter(packages.map(|package| package.name.as_str())).join(",").into()
}

impl Drop for InstrumentedCopy<'_> {
    fn drop(&mut self) {
        super::incremental::drop_old_sessions(&self.files.build_folder);
    }
}
