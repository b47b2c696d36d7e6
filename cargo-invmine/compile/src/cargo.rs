//! Runs cargo on a working copy, and reads what it prints.

use super::shim;
use anyhow::{Result, ensure};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{Artifact, BuildScript, Message, TargetKind};
use invmine_model::End;
use invmine_runtime::order;
use invmine_source::{Project, WorkingCopy, cargo_program, is_package_flag};
use invmine_store::redaction::redact_output;
use invmine_system::{Effects, Output};
use std::process::Command;

pub(super) const NEXTEST: &str = "nextest";
/// The starts of the names of variables that keep their paths, even into the checkout.
const TOOL_VARIABLES: [&str; 7] = ["CARGO", "RUST", "HOME", "PATH", "TMP", "TEMP", "INVMINE"];
/// How cargo, rustc and a linker tell that a program of theirs was ended from outside.
const KILLED: [&str; 6] =
    ["(signal: 9,", "(signal: 9 ", "(signal: 15,", "(signal: 15 ", "terminated with signal 9", "(exit status: 137)"];

/// `cargo test` on a copy.
pub fn cargo_test_command(project: &Project, copy: &WorkingCopy, arguments: &[impl AsRef<str>]) -> Command {
    cargo_command(project, copy, &["test", "--message-format=json"], arguments)
}

/// What runs the chosen tests with nothing added: `cargo test`, or nextest.
pub fn suite_command(project: &Project, copy: &WorkingCopy, with_doctests: bool, flags: &[&str]) -> Command {
    let arguments = project.suite_flags(with_doctests, flags);
    match &project.tests.nextest {
        Some(own) => cargo_command(project, copy, &[NEXTEST, "run"], &[own.clone(), arguments].concat()),
        None => cargo_test_command(project, copy, &arguments),
    }
}

/// It runs in the copy, so that paths in cargo's configuration lead there. Packages that `arguments` name take the
/// place of the project's.
pub(super) fn cargo_command(
    project: &Project,
    copy: &WorkingCopy,
    subcommand: &[&str],
    arguments: &[impl AsRef<str>],
) -> Command {
    let (mut command, arguments) = (Command::new(cargo_program()), Vec::from_iter(arguments.iter().map(AsRef::as_ref)));
    let names_packages = arguments.iter().take_while(|&&it| it != "--").any(|it| is_package_flag(it));
    let shared = project.cargo_arguments.iter().filter(|flag| !(names_packages && is_package_flag(flag)));
    let shared = shared.map(|flag| match flag.strip_prefix("--profile=") {
        Some(profile) if subcommand[0] == NEXTEST => format!("--cargo-profile={profile}"),
        _ => flag.clone(),
    });
    if let Some(folder) = Some(copy.path(&project.here)).filter(|folder| folder.is_dir()) {
        command.current_dir(folder);
    }
    for (name, value) in std::env::vars_os() {
        let is_for_tools = TOOL_VARIABLES.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()));
        command.envs(copy.moved(project, value.as_ref()).filter(|_| !is_for_tools).map(|path| (name, path)));
    }
    command.args(subcommand).arg("--manifest-path").arg(copy.path(&project.manifest)).args(shared);
    command.arg("--target-dir").arg(&copy.build_folder).env("CARGO_BUILD_BUILD_DIR", &copy.build_folder);
    // A test that looks there for a program, or runs cargo itself, must not find the user's own build.
    if std::env::var_os("CARGO_TARGET_DIR").is_some() || !project.target_folder.starts_with(copy.checkout()) {
        command.env("CARGO_TARGET_DIR", &copy.build_folder);
    }
    command.arg("--color=never").args(arguments);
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
    pub scripts: Vec<BuildScript>,
    /// What the tests printed.
    pub stdout: String,
    pub stderr: String,
    pub effects: Effects,
}

/// Inside a macro, the place that counts is the outermost call.
pub fn outermost_call(span: &DiagnosticSpan) -> &DiagnosticSpan {
    span.expansion.as_ref().map_or(span, |expansion| outermost_call(&expansion.span))
}

impl CargoOutput {
    pub fn read(Output { end, stdout, stderr, effects, .. }: Output) -> Result<Self> {
        let mut output = Self { end, stderr, effects, ..Self::default() };
        for message in Message::parse_stream(stdout.as_bytes()) {
            match message? {
                Message::CompilerMessage(message) => output.diagnostics.push(message.message),
                Message::CompilerArtifact(artifact) => output.artifacts.push(artifact),
                Message::BuildScriptExecuted(script) => output.scripts.push(script),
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
        let was_killed = !output.compiled && KILLED.iter().any(|message| failure.contains(message));
        ensure!(!was_killed, "the compiler was killed, perhaps for lack of memory; free some and run again\n{failure}");
        Ok(output)
    }

    /// Fails if a mutant's build failed, and neither the compiler nor a build script says why.
    pub fn check_explained(&self, project: &Project) -> Result<()> {
        let has_error = self.errors().any(|error| error.level != DiagnosticLevel::Ice);
        // A mutant that runs inside the compiler can bring it down.
        let may_crash = project.has_target(TargetKind::ProcMacro) && self.stderr.contains("could not compile");
        let is_explained = has_error || may_crash || self.stderr.contains("failed to run custom build command");
        let advice = "run again, or leave it out with `// invmine: skip: REASON`";
        let is_sound = self.compiled || self.end != End::Failed || is_explained || self.effects.refused.is_some();
        ensure!(is_sound, "a mutant's build failed with no error in its code; {advice}\n{}", self.failure());
        Ok(())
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

    /// The warnings that a mutant asks for an order which its operands lack.
    pub fn missing_orders(&self) -> impl Iterator<Item = &Diagnostic> {
        let is_deprecation = |it: &&Diagnostic| it.code.as_ref().is_some_and(|lint| lint.code == "deprecated");
        self.diagnostics.iter().filter(is_deprecation).filter(|it| it.message.contains(order::METHOD))
    }

    /// Whether a crate seems not to compile without its instrumentation.
    pub fn fails_plain_check(&self) -> bool {
        self.diagnostics.iter().any(|it| it.message == super::plain_check::FAILED)
    }

    /// Whether a crate that has errors was seen to have none without its instrumentation.
    pub fn passes_plain_check(&self) -> bool {
        self.diagnostics.iter().any(|it| it.message == super::plain_check::PASSED)
    }

    pub fn has_slow_constant(&self) -> bool {
        self.diagnostics.iter().any(|it| it.code.as_ref().is_some_and(|lint| lint.code == shim::SLOW_CONSTANT))
    }

    /// As [`failure`](Self::failure), without what the tests printed.
    pub fn redacted_failure(&self) -> String {
        if self.compiled { redact_output(&self.failure()) } else { self.failure() }
    }

    /// Whether libtest names the test as passed.
    pub fn has_passed(&self, test: &str) -> bool {
        self.stdout.contains(&format!("test {test} ... ok"))
    }

    /// The tests that libtest or nextest names as failed.
    pub fn failed_tests(&self) -> impl Iterator<Item = &str> {
        let by_libtest = self.stdout.lines().filter_map(|line| line.strip_prefix("test ")?.strip_suffix(" ... FAILED"));
        let by_nextest = self.stderr.lines().filter_map(|line| line.trim().strip_prefix("FAIL [")?.rsplit(' ').next());
        by_libtest.map(|name| name.trim_end_matches(" - should panic")).chain(by_nextest)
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
