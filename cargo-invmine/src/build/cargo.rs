//! Runs cargo on a working copy, and reads what it prints.

use super::shim;
use crate::model::End;
use crate::source::{Project, WorkingCopy, cargo_program};
use crate::system::{self, Limits, Output, empty_folder};
use anyhow::{Context, Result, ensure};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{Artifact, Message};
use std::{path::PathBuf, process::Command};

/// The project's cargo configuration, as far as invmine must follow it by itself.
pub struct Toolchain {
    pub rustc: PathBuf,
    pub rustdoc: PathBuf,
    pub version: String,
    /// The target that the configuration asks for, if any.
    pub target: Option<String>,
    /// The variable that sets the runner of test binaries.
    pub runner_variable: String,
    pub runner: Option<cargo_config2::PathAndArgs>,
    /// Holds this program under each of the names in [`shim`].
    pub shims: PathBuf,
}

impl Toolchain {
    pub fn find(project: &Project) -> Result<Self> {
        let config = cargo_config2::Config::load().context("cannot read cargo's configuration")?;
        let target = config.build_target_for_cli(None::<&str>)?.into_iter().next();
        let triple = target.as_deref().filter(|&name| name != "host-tuple").map_or_else(|| config.host_triple(), Ok)?;
        let target = target.is_some().then(|| triple.to_owned());
        let rustc = config.build.rustc.clone().unwrap_or_else(|| "rustc".into());
        let mut version = Command::new(&rustc);
        version.arg("-vV");
        let toolchain = Self {
            version: system::output(version, Limits::default())?.stdout,
            rustc,
            rustdoc: config.build.rustdoc.clone().unwrap_or_else(|| "rustdoc".into()),
            runner_variable: format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace(['-', '.'], "_")),
            runner: config.runner(triple)?,
            target,
            shims: project.output_folder.join("bin"),
        };
        empty_folder(&toolchain.shims)?;
        for name in [shim::RUSTC, shim::LENIENT_RUSTC, shim::RUSTDOC, shim::RECORDER] {
            let alias = toolchain.shim(name);
            system::alias_program(&std::env::current_exe()?, &alias)
                .with_context(|| format!("cannot create {}", alias.display()))?;
        }
        Ok(toolchain)
    }

    pub fn shim(&self, name: &str) -> PathBuf {
        self.shims.join(name).with_extension(std::env::consts::EXE_EXTENSION)
    }
}

/// `cargo test` on a copy. It runs in the user's own folder, so that cargo and rustup find the
/// user's configuration, and find it once.
pub fn cargo_test_command(project: &Project, copy: &WorkingCopy, build_folder: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(cargo_program());
    command.arg("test").arg("--manifest-path").arg(copy.path(&project.manifest)).args(&project.cargo_arguments);
    let build_folder = project.output_folder.join(build_folder);
    command.arg("--target-dir").arg(&build_folder).env("CARGO_BUILD_BUILD_DIR", build_folder);
    command.args(["--message-format=json", "--color=never"]).args(arguments);
    command.env("CARGO_TERM_QUIET", "false").env_remove("RUST_TEST_NOCAPTURE");
    command
}

#[derive(Default)]
pub struct CargoOutput {
    pub end: End,
    /// Whether everything compiled, whatever the tests then did.
    pub compiled: bool,
    pub diagnostics: Vec<Diagnostic>,
    pub artifacts: Vec<Artifact>,
    /// What the tests printed.
    pub stdout: String,
    pub stderr: String,
}

/// Inside a macro, the place that counts is the outermost call.
pub fn outermost_call(span: &DiagnosticSpan) -> &DiagnosticSpan {
    span.expansion.as_ref().map_or(span, |expansion| outermost_call(&expansion.span))
}

impl CargoOutput {
    pub fn read(Output { end, stdout, stderr }: Output) -> Result<Self> {
        let mut output = Self { end, stderr, ..Self::default() };
        for message in Message::parse_stream(stdout.as_bytes()) {
            match message? {
                Message::CompilerMessage(message) => output.diagnostics.push(message.message),
                Message::CompilerArtifact(artifact) => output.artifacts.push(artifact),
                Message::BuildFinished(build) => output.compiled = build.success,
                Message::TextLine(line) => output.stdout += &(line + "\n"),
                _ => {}
            }
        }
        // Such a failure says nothing about the code, and must never become a verdict.
        let is_full = ["No space left on device", "not enough space on the disk", "Disk quota exceeded"];
        let failure = if end == End::Passed { String::new() } else { output.failure() };
        let has_room = !is_full.iter().any(|message| failure.contains(message));
        ensure!(has_room, "the disk is full; free some space and run again\n{failure}");
        Ok(output)
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|it| matches!(it.level, DiagnosticLevel::Error | DiagnosticLevel::Ice))
    }

    /// The warnings that would be errors if lints were not capped, unless the project allows them.
    pub fn certain_panics(&self, copy: &WorkingCopy) -> Vec<&Diagnostic> {
        let is_one =
            |found: &&Diagnostic| found.code.as_ref().is_some_and(|lint| shim::CERTAIN_PANICS.contains(&&*lint.code));
        let found: Vec<&Diagnostic> = self.diagnostics.iter().filter(is_one).collect();
        let is_allowed =
            || copy.any_source(|_| true, |text| shim::CERTAIN_PANICS.iter().any(|lint| text.contains(lint)));
        if found.is_empty() || is_allowed() { Vec::new() } else { found }
    }

    /// What cargo would have shown, without its progress.
    pub fn failure(&self) -> String {
        let mut errors: Vec<&str> = Vec::new();
        for rendered in self.errors().filter_map(|error| error.rendered.as_deref()) {
            // A library and its unit tests report the same error.
            if !errors.contains(&rendered) {
                errors.push(rendered);
            }
        }
        let verbs =
            ["Compiling ", "Finished ", "Blocking ", "Locking ", "Updating ", "Download", "Executable ", "Adding "];
        let is_progress = |line: &str| verbs.iter().chain([&shim::RECORD_MARK]).any(|verb| line.starts_with(verb));
        let stderr = self.stderr.lines().filter(|line| !is_progress(line.trim_start()));
        format!("{}{}{}", errors.concat(), self.stdout, stderr.collect::<Vec<_>>().join("\n")).trim().to_owned()
    }
}
