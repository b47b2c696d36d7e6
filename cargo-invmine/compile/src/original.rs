//! The project as it stands, with nothing added: the judge of whose fault a failure is.

use super::{CargoOutput, SandboxSettings, cargo_command, cargo_test_command, suite_command};
use anyhow::{Result, bail};
use invmine_model::{End, Refusal};
use invmine_source::{Broken, LargeData, Project, WorkingCopy};
use invmine_system::{Limits, Outside, Sandbox, TempFolder};
use std::{ffi::OsString, time::Duration};

pub struct Original {
    project: Project,
    copy: WorkingCopy,
    /// Whether there are examples, which a test may run. Those that do not compile stop no run.
    pub builds_examples: bool,
    sandbox: Sandbox,
}

impl Original {
    /// Fails with [`Broken`] if the project does not compile.
    pub fn build(project: &Project, sandbox_settings: &SandboxSettings) -> Result<Self> {
        let large_data = LargeData::for_plain_builds(sandbox_settings.protection, project);
        let copy = WorkingCopy::create(project, "plain", project.plain_build_folder(), large_data)?;
        let builds_examples = project.builds_examples();
        let mut original =
            Self { project: project.clone(), sandbox: sandbox_settings.around(project, &copy), copy, builds_examples };
        let mut output = original.compile()?;
        if builds_examples && !output.compiled {
            original.builds_examples = false;
            output = original.compile()?;
        }
        if let Some(failure) = original.failure(&output) {
            bail!(Broken(format!("the project does not build, so there is nothing to mutate\n\n{failure}")));
        }
        original.copy.adopt_build()?;
        Ok(original)
    }

    /// It is outside the sandbox, since it may start a server such as sccache's, which outlives us.
    fn compile(&self) -> Result<CargoOutput> {
        let flags = if self.builds_examples { Project::of_tested } else { Project::binary_flags };
        let command = cargo_test_command(&self.project, &self.copy, &flags(&self.project, &["--no-run"]));
        CargoOutput::read(invmine_system::output(command, Limits::default())?)
    }

    /// The words that cargo puts before a test binary, with the checkout's paths.
    pub(super) fn runner(&self) -> Result<Vec<OsString>> {
        let command =
            cargo_command(&self.project, &self.copy, &["test"], &self.project.binary_flags(&["--no-run", "--verbose"]));
        let output = invmine_system::output(command, Limits::default())?;
        let shown = output.stderr.lines().find_map(|line| line.trim().strip_prefix("Executable `")?.strip_suffix('`'));
        let mut words = shown.and_then(shlex::split).unwrap_or_default();
        words.pop();
        Ok(words.into_iter().map(|word| self.copy.original(word.as_ref()).unwrap_or(word.into()).into()).collect())
    }

    /// What `cargo test` prints if it fails. It swaps the project's programs in the build folder for plain ones.
    pub fn test(&self, with_doctests: bool, time: Option<Duration>) -> Result<Option<String>> {
        let lacks_examples = !self.builds_examples && self.project.builds_examples();
        let stages: &[(bool, &[&str])] = match (with_doctests, lacks_examples) {
            (true, true) => &[(false, &[]), (true, &["--doc"])],
            _ => &[(with_doctests, &[])],
        };
        let (sandbox, temp) = (&self.sandbox, TempFolder::new()?);
        self.copy.restore()?;
        self.compile()?;
        for &(with_doctests, flags) in stages {
            let command = suite_command(&self.project, &self.copy, with_doctests, flags);
            let mut output =
                CargoOutput::read(sandbox.cargo(command, Limits { time, memory: None }, &temp.0, Outside::Open)?)?;
            // The binaries that passed would bury the one that did not.
            if let Some((_, rest)) =
                output.stdout.rsplit_once("\ntest result: ok.").and_then(|(_, rest)| rest.split_once('\n'))
            {
                output.stdout = rest.into();
            }
            if let Some(failure) = self.failure(&output) {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    /// What cargo printed, with the checkout's paths, unless it succeeded.
    fn failure(&self, output: &CargoOutput) -> Option<String> {
        let (top, copy) = (self.copy.checkout().to_string_lossy(), self.copy.path(self.copy.checkout()));
        let mut failure = output.failure().replace(&*copy.to_string_lossy(), &top);
        if let Some(Refusal::File(path)) = &output.effects.refused
            && path.starts_with(self.copy.checkout())
        {
            let advice = "`--allow-write` lets tests and mutants change it";
            failure += &format!("\n\nnote: invmine kept the tests from writing to {}; {advice}", path.display());
        }
        (output.end != End::Passed).then_some(failure)
    }
}
