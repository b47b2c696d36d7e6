//! Builds a driver against the switched library, and drops the calls that the compiler rejects.

use super::blame::Blame;
use super::driver_text::{self, Part};
use super::{Builder, CargoOutput, Launch, outermost_call, render::Variant, source_map::SourceMap};
use crate::model::{Api, CallId, Event, Events, Instrumentation, Plan, Unit};
use anyhow::{Context, Result, ensure};
use cargo_metadata::Package;
use std::collections::BTreeMap;
use std::{sync::Arc, time::Instant};

/// Examples, since cargo would build the package's programs for a test.
const DRIVER: &str = "invmine_driver";
const TRIAL: &str = "invmine_trial";

pub struct Driver {
    pub launch: Arc<Launch>,
    pub instrumentation: Instrumentation,
    /// With the compiler's message.
    pub rejected: BTreeMap<CallId, String>,
}

/// The message of each error in a generated file, by its line from 0.
fn errors_in(output: &CargoOutput, target: &str) -> BTreeMap<usize, String> {
    let mut errors = BTreeMap::new();
    for error in output.errors() {
        let spans = error.spans.iter().filter(|span| span.is_primary).map(outermost_call);
        let own = spans.filter(|span| span.file_name.ends_with(&format!("{target}.rs")));
        errors.extend(own.map(|span| (span.line_start - 1, error.message.clone())));
    }
    errors
}

impl Builder<'_> {
    /// A plan with every switch and marker, and no probe.
    fn plan_for_driver(&self) -> Plan {
        let (program, mut plan) = (self.copy.program, Plan { is_optimised: true, ..Plan::default() });
        plan.steps.extend(program.functions.iter_enumerated().map(|(id, it)| (Unit::Probe(id), it.probes.len())));
        plan.steps.extend(program.types.indices().map(|id| (Unit::Type(id), 1)));
        plan
    }

    fn add_targets(&self, package: &Package) -> Result<()> {
        let path = package.manifest_path.as_std_path();
        let text = crate::system::read_text(&self.copy.files.path(path))?;
        let mut manifest: toml::Table = text.parse().with_context(|| format!("cannot read {}", path.display()))?;
        let examples = manifest.entry("example").or_insert(toml::Value::Array(Vec::new()));
        for (name, has_harness) in [(DRIVER, false), (TRIAL, true)] {
            let file = format!("{name}.rs");
            let target = toml::toml! { name = name
            path = (file.as_str())
            harness = has_harness
            edition = "2021" };
            examples.as_array_mut().context("`example` is no array")?.push(target.into());
            self.copy.files.write(&path.with_file_name(file), Some(""))?;
        }
        self.copy.files.write(path, Some(manifest.to_string()))
    }

    fn build_target(
        &self,
        package: &Package,
        name: &str,
        text: &str,
        plan: &Plan,
    ) -> Result<(CargoOutput, Option<Arc<Launch>>)> {
        self.copy.files.write(&package.manifest_path.as_std_path().with_file_name(format!("{name}.rs")), Some(text))?;
        let (output, launches) = self.copy.cargo(plan, &["--example", name], None, None)?;
        Ok((output, launches.into_values().next().map(|launch| launch.behind_runner(&self.copy.runner))))
    }

    pub fn driver(&self, package: &Package, api: &Api, events: &dyn Events) -> Result<Driver> {
        let (program, mut plan, mut blame) = (self.copy.program, self.plan_for_driver(), Blame::default());
        let mut left_out = BTreeMap::<Part, String>::new();
        self.add_targets(package)?;
        loop {
            plan.muted = blame.muted().collect();
            let (map, started): (SourceMap, _) = (self.copy.write(&plan, Variant::Switches)?, Instant::now());
            let lines = driver_text::lines(api, program, |part| left_out.contains_key(part));
            let text: String = lines.iter().map(|(_, line)| format!("{line}\n")).collect();
            let (output, launch) = self.build_target(package, DRIVER, &text, &plan)?;
            events.send(Event::BuildEnded { elapsed: started.elapsed(), errors: output.errors().count() });
            let at_fault = errors_in(&output, DRIVER)
                .into_iter()
                .filter_map(|(line, error)| Some((lines.get(line)?.0.clone()?, error)));
            let (before, failure) = (left_out.len(), output.failure());
            left_out.extend(at_fault);
            // These are reported with no span.
            for (part, sign) in [(Part::Allocator, "#[global_allocator]"), (Part::Clock, "clock_gettime")] {
                left_out.extend((!output.compiled && failure.contains(sign)).then(|| (part, String::new())));
            }
            if left_out.len() > before {
                continue;
            }
            let faults = map.faults(&output);
            plan.muted.clear();
            if !faults.is_empty() || blame.is_searching() {
                let is_library_built = output.artifacts.iter().any(|it| it.target.name.replace('-', "_") == api.name);
                let is_explained =
                    (output.compiled || !is_library_built) && blame.digest(&faults, program, &mut plan).is_ok();
                ensure!(
                    is_explained,
                    "cannot build generated calls to `{}`; `--no-explore` does without\n\n{failure}",
                    api.name
                );
                continue;
            }
            let calls = left_out
                .into_iter()
                .filter_map(|(part, error)| if let Part::Call(id) = part { Some((id, error)) } else { None });
            let instrumentation = Instrumentation {
                plan,
                compiled: map.compiled_conditions(&output).into_iter().collect(),
                run_in_build: self.copy.slot.reach(None),
            };
            let launch =
                launch.with_context(|| format!("cargo did not hand over the generated program:\n{failure}"))?;
            return Ok(Driver { launch, instrumentation, rejected: calls.collect() });
        }
    }

    /// Builds whole test files against the driver's library, each as a module `t0`, `t1` and so on.
    /// Those that do not compile are left out.
    pub fn trial(&self, package: &Package, driver: &Driver, files: &[&str]) -> Result<Option<Arc<Launch>>> {
        let mut files =
            Vec::from_iter(files.iter().enumerate().map(|(index, text)| format!("mod t{index} {{\n{text}\n}}\n")));
        loop {
            let (output, launch) = self.build_target(package, TRIAL, &files.concat(), &driver.instrumentation.plan)?;
            let (errors, before, mut end) = (errors_in(&output, TRIAL), files.len(), 0);
            files.retain(|text| {
                let start = std::mem::replace(&mut end, 0);
                end = start + text.lines().count();
                errors.range(start..end).next().is_none()
            });
            if files.len() == before {
                return Ok(launch);
            }
        }
    }
}
