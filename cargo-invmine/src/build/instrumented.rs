//! One cargo run on the instrumented copy: the files go in, and errors or test commands come out.

use super::doctests::{self, Doctests};
use super::render::{self, Variant};
use super::{CargoOutput, Launch, Toolchain, cargo_test_command};
use super::{original::BUILD_FOLDER, runtime::Runtime, shim, source_map::SourceMap};
use crate::model::{Plan, Program};
use crate::source::{Project, WorkingCopy};
use crate::store::SlotFile;
use crate::system::{self, Limits, empty_folder};
use anyhow::Result;
use std::collections::{BTreeMap, HashMap};
use std::{ffi::OsString, path::Path};

/// By the names that their runner printed.
pub type Launches = BTreeMap<String, Launch>;
type Recorded = (CargoOutput, Launches);

pub struct InstrumentedCopy<'a> {
    pub project: &'a Project,
    pub program: &'a Program,
    pub toolchain: &'a Toolchain,
    pub files: &'a WorkingCopy,
    pub runtime: Runtime,
    /// Where code that runs inside the build records what it reaches.
    pub slot: SlotFile,
    pub keeps_debug_information: bool,
    pub builds_examples: bool,
    /// Differs for each run, so that code which runs inside the build is seen to run.
    pub stamp: u64,
}

impl InstrumentedCopy<'_> {
    pub fn write(&self, plan: &Plan, variant: Variant) -> Result<SourceMap> {
        // Cargo does not see that the shim optimises, so the text must change.
        let texts = render::render(self.program, plan, variant, &format!("{:x} {}", self.stamp, plan.is_optimised));
        let mut ids = HashMap::new();
        for (id, file) in self.program.files.iter_enumerated() {
            self.files.write(&file.source.path, &texts[id].text)?;
            ids.insert(dunce::canonicalize(self.files.path(&file.source.path))?, id);
        }
        Ok(SourceMap { root: self.files.path(&self.project.root), ids, texts })
    }

    pub fn tests(&self, plan: &Plan, flags: &[&str], limits: Limits) -> Result<Recorded> {
        // No flag builds the examples without also running them as tests, but `--no-run` alone does.
        match self.builds_examples.then(|| self.cargo(plan, &["--no-run"], None, limits)).transpose()? {
            Some(failed) if !failed.0.compiled => Ok(failed),
            _ => self.cargo(plan, &[flags, &["--tests"]].concat(), None, limits),
        }
    }

    pub fn doctests(&self, plan: &Plan, limits: Limits) -> Result<(CargoOutput, Doctests)> {
        let folder = self.project.output_folder.join("doctests");
        empty_folder(&folder)?;
        let (output, launches) = self.cargo(plan, &["--doc"], Some(&folder), limits)?;
        let doctests = doctests::identify(&output, launches, self.toolchain);
        Ok((output, doctests))
    }

    /// Builds the targets and notes how their tests would run. Doctest binaries are kept in `doctests`.
    fn cargo(&self, plan: &Plan, targets: &[&str], doctests: Option<&Path>, limits: Limits) -> Result<Recorded> {
        // The records hold the whole environment, secrets included, so they stay out of `target`.
        let records = tempfile::tempdir()?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(std::env::split_paths(&inherited).chain([self.toolchain.shims.clone()]))?;
        let mut ours: Vec<(&str, OsString)> = vec![
            ("RUSTC_WORKSPACE_WRAPPER", self.toolchain.shim(shim::RUSTC).into()),
            ("RUSTDOC", self.toolchain.shim(shim::RUSTDOC).into()),
            // Found through the PATH, because cargo splits this variable at spaces.
            (&self.toolchain.runner_variable, shim::RECORDER.into()),
            (shim::RUSTC_VARIABLE, self.toolchain.rustc.clone().into()),
            (shim::RUSTDOC_VARIABLE, self.toolchain.rustdoc.clone().into()),
            (shim::RECORDS_VARIABLE, records.path().into()),
            ("INVMINE_SLOT", self.slot.path.clone().into()),
        ];
        ours.extend(doctests.map(|folder| (shim::DOCTESTS_VARIABLE, folder.into())));
        ours.extend(self.keeps_debug_information.then(|| (shim::DEBUG_VARIABLE, "1".into())));
        ours.extend(plan.is_optimised.then(|| (shim::OPTIMISE_VARIABLE, "1".into())));
        let mut command = cargo_test_command(self.project, self.files, BUILD_FOLDER, targets);
        command.arg("--no-fail-fast").envs(ours.iter().cloned()).env("PATH", path);
        // A cache such as sccache would skip the code that runs inside the build.
        command.env("RUSTC_WRAPPER", "").env(shim::RUNTIME_VARIABLE, &self.runtime.0);
        let (output, mut launches) = (CargoOutput::read(system::output(command, limits)?)?, Launches::new());

        for entry in std::fs::read_dir(records.path())? {
            let entry = entry?;
            let mut launch: Launch = serde_json::from_slice(&std::fs::read(entry.path())?)?;
            launch.environment.retain_mut(|(name, value)| {
                self.adapt(name, value);
                name != "CARGO_BUILD_BUILD_DIR" && ours.iter().all(|(own, _)| name != own)
            });
            launches.insert(entry.file_name().to_string_lossy().into_owned(), launch);
        }
        Ok((output, launches))
    }

    fn adapt(&self, name: &OsString, value: &mut OsString) {
        let path = Path::new(value);
        let is_from_cargo = name != "PATH" && std::env::var_os(name).as_ref() != Some(value);
        if name == "RUSTC_WRAPPER" {
            // A test that runs cargo on the copy needs the runtime too.
            *value = self.toolchain.shim(shim::RUSTC).into();
        } else if name == "RUST_BACKTRACE" && !self.keeps_debug_information {
            // Printing one takes far longer than most tests do.
            *value = "0".into();
        } else if is_from_cargo
            && path.starts_with(&self.project.root)
            && !path.starts_with(&self.project.target_folder)
        {
            // A relative path in `[env]` would lead a mutant into the checkout.
            *value = self.files.path(path).into();
        }
    }
}
