//! One cargo run on the instrumented copy: the files go in, and errors or test commands come out.

use super::blame::{Fault, Spot};
use super::cargo::{self, CargoOutput, Toolchain};
use super::plain::BUILD_FOLDER;
use super::render::Owner;
use super::runtime::Runtime;
use super::shim::{self, Kept};
use super::splice::Spliced;
use crate::mutate::{ConditionId, FileId, MutantId, Program};
use crate::process::Limits;
use crate::project::Project;
use crate::project::mirror::Mirror;
use anyhow::Result;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct Instrumented<'a> {
    pub project: &'a Project,
    pub toolchain: &'a Toolchain,
    pub mirror: &'a Mirror,
    pub runtime: Runtime,
    /// Where code that runs inside the build records what it reaches.
    pub slot: PathBuf,
    pub keeps_debug_information: bool,
    pub is_optimised: bool,
    pub files: Vec<Spliced<Owner>>,
    /// By their real path in the copy.
    pub file_ids: HashMap<PathBuf, FileId>,
}

pub struct Round {
    pub output: CargoOutput,
    /// By the names that their runner printed.
    pub kept: BTreeMap<String, Kept>,
}

impl Instrumented<'_> {
    pub fn write(&mut self, program: &Program, files: Vec<Spliced<Owner>>) -> Result<()> {
        for (id, (file, spliced)) in program.files.iter().zip(&files).enumerate() {
            self.mirror.write(&file.source.path, &spliced.text)?;
            self.file_ids.insert(dunce::canonicalize(self.mirror.path(&file.source.path))?, id);
        }
        self.files = files;
        Ok(())
    }

    /// Builds the chosen targets and notes how their tests would run. Doctest binaries are kept
    /// in `doctests`.
    pub fn cargo(&self, targets: &[&str], doctests: Option<&Path>, limits: Limits) -> Result<Round> {
        // The records hold the whole environment, secrets included, so they stay out of `target`.
        let records = tempfile::tempdir()?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(std::env::split_paths(&inherited).chain([self.toolchain.shims.clone()]))?;
        let mut ours: Vec<(&str, OsString)> = vec![
            ("RUSTC_WORKSPACE_WRAPPER", self.toolchain.shim(shim::RUSTC).into()),
            ("RUSTDOC", self.toolchain.shim(shim::RUSTDOC).into()),
            // Found through the PATH, because cargo splits this variable at spaces.
            (&self.toolchain.runner_variable, shim::KEEP.into()),
            (shim::RUSTC_VARIABLE, self.toolchain.rustc.clone().into()),
            (shim::RUSTDOC_VARIABLE, self.toolchain.rustdoc.clone().into()),
            (shim::RECORDS_VARIABLE, records.path().into()),
            ("INVMINE_SLOT", self.slot.clone().into()),
        ];
        ours.extend(doctests.map(|folder| (shim::DOCTESTS_VARIABLE, folder.into())));
        ours.extend(self.keeps_debug_information.then(|| (shim::DEBUG_VARIABLE, "1".into())));
        ours.extend(self.is_optimised.then(|| (shim::OPTIMISE_VARIABLE, "1".into())));
        let mut command = cargo::test_command(self.project, self.mirror, BUILD_FOLDER);
        command.arg("--no-fail-fast").args(targets).envs(ours.iter().cloned()).env("PATH", path);
        // A cache such as sccache would skip the code that runs inside the build.
        command.env("RUSTC_WRAPPER", "").env(shim::RUNTIME_VARIABLE, &self.runtime.0);
        let output = cargo::run(&mut command, limits)?;

        let mut kept = BTreeMap::new();
        for entry in std::fs::read_dir(records.path())? {
            let entry = entry?;
            let mut record: Kept = serde_json::from_slice(&std::fs::read(entry.path())?)?;
            record
                .environment
                .retain(|(name, _)| name != "CARGO_BUILD_BUILD_DIR" && ours.iter().all(|(own, _)| name != own));
            record.environment.iter_mut().for_each(|(name, value)| self.adapt(name, value));
            kept.insert(entry.file_name().to_string_lossy().into_owned(), record);
        }
        Ok(Round { output, kept })
    }

    fn adapt(&self, name: &OsString, value: &mut OsString) {
        let path = Path::new(value);
        let is_from_cargo = std::env::var_os(name).as_ref() != Some(value);
        if name == "RUSTC_WRAPPER" {
            // A test that runs cargo on the copy needs the runtime too.
            *value = self.toolchain.shim(shim::RUSTC).into();
        } else if name == "RUST_BACKTRACE" && !self.keeps_debug_information {
            // Printing one takes far longer than most tests do.
            *value = "0".into();
        } else if name != "PATH"
            && is_from_cargo
            && path.starts_with(&self.project.root)
            && !path.starts_with(&self.project.target_folder)
        {
            // A relative path in `[env]` would lead a mutant into the checkout.
            *value = self.mirror.path(path).into();
        }
    }

    /// Inside a macro, the place that counts is the outermost call.
    fn spot(&self, span: &DiagnosticSpan) -> Option<Spot> {
        let uses = std::iter::successors(Some(span), |span| span.expansion.as_ref().map(|expansion| &expansion.span));
        uses.last().and_then(|span| {
            let path = dunce::canonicalize(self.mirror.path(&self.project.root).join(&span.file_name)).ok()?;
            let file = *self.file_ids.get(&path)?;
            let ends = [span.byte_start, span.byte_end.saturating_sub(1).max(span.byte_start)];
            let [(first, start), (last, end)] = ends.map(|offset| self.files[file].origin(offset as usize));
            Some(Spot { file, owners: [first, last], range: start..end.saturating_add(1).max(start) })
        })
    }

    pub fn faults(&self, output: &CargoOutput) -> Vec<Fault> {
        let errors = output.errors().filter(|error| !error.message.starts_with("aborting due to"));
        let faults = errors.map(|error| {
            let all = error.spans.iter().chain(error.children.iter().flat_map(|child| &child.spans));
            Fault {
                code: error.code.as_ref().map(|code| code.code.clone()).unwrap_or_default(),
                message: error.message.clone(),
                compares_closures: error
                    .rendered
                    .as_deref()
                    .is_some_and(|text| text.contains("no two closures") || text.contains("no two async")),
                primary: error.spans.iter().filter(|span| span.is_primary).find_map(|span| self.spot(span)),
                others: all.filter_map(|span| self.spot(span)).collect(),
            }
        });
        let mut faults: Vec<Fault> = faults.collect();
        if faults.is_empty() && !output.compiled {
            // A build script failed, say, which prints no diagnostic.
            let message =
                output.stderr.lines().find(|line| line.starts_with("error")).unwrap_or("the build fails").to_owned();
            faults.push(Fault {
                code: String::new(),
                message,
                compares_closures: false,
                primary: None,
                others: Vec::new(),
            });
        }
        faults
    }

    pub fn certain_panics(&self, output: &CargoOutput) -> Vec<MutantId> {
        let warnings = output.certain_panics(self.mirror).into_iter();
        warnings.filter_map(|warning| Some(self.mutant_at(warning)?.0)).collect()
    }

    /// The mutant whose text a diagnostic points at.
    pub fn mutant_at<'d>(&self, diagnostic: &'d Diagnostic) -> Option<(MutantId, &'d DiagnosticSpan)> {
        diagnostic.spans.iter().find_map(|span| match self.spot(span)?.owners[0]? {
            Owner::Mutant(mutant) => Some((mutant, span)),
            _ => None,
        })
    }

    pub fn built_conditions(&self, output: &CargoOutput) -> Vec<ConditionId> {
        let warnings = output.diagnostics.iter().filter(|diagnostic| diagnostic.message.contains("BUILT"));
        let owners = warnings.flat_map(|warning| &warning.spans).filter_map(|span| self.spot(span)?.owners[0]);
        owners.filter_map(|owner| if let Owner::Marker(condition) = owner { Some(condition) } else { None }).collect()
    }
}
