//! Builds what runs generated calls against the switched code, and drops the calls that the compiler rejects.

use super::text::{self, Part};
use crate::api::with_item;
use crate::model::{Api, CallId};
use anyhow::{Context, Result, ensure};
use cargo_metadata::{Package, Target};
use invmine_compile::{Blame, Builder, CargoOutput, Launch, Rustdoc, Variant, outermost_call};
use invmine_model::{Event, Events, Form, Instrumentation, Plan, Program, Secret, TestModulePath, Unit};
use invmine_runtime::driver::alone::SIZES;
use invmine_source::is_product;
use invmine_system::read_text;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{sync::Arc, time::Instant};

/// Examples, since cargo would build the package's programs for a test.
const DRIVER: &str = "invmine_driver";
const TRIAL: &str = "invmine_trial";
/// An empty test, for just that reason.
const PROGRAMS: &str = "invmine_programs";

pub struct Driver {
    pub launch: Arc<Launch>,
    pub instrumentation: Instrumentation,
    /// With the compiler's message.
    pub rejected: BTreeMap<CallId, String>,
    /// The calls whose views do not compile.
    pub unseen: BTreeSet<CallId>,
}

/// The compiler rejects something that is neither a call nor a switch.
#[derive(Debug, thiserror::Error)]
#[error("cannot build generated calls to `{name}`; `--no-explore` does without\n\n{failure}")]
pub struct DoesNotBuild {
    pub name: String,
    pub failure: String,
}

/// A generated test would pin it.
#[derive(Debug, thiserror::Error)]
#[error("the build reads a variable of yours or a file that git ignores, so generated calls could show a secret")]
pub struct HoldsSecret(pub Secret);

type Built = (CargoOutput, Option<Arc<Launch>>);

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

/// It has no const copies: a switch that left the constants as they were would show less than its mutant does.
fn first_plan(program: &Program) -> Plan {
    let const_copies = Plan::default().units(program).into_iter().filter(|unit| unit.never_runs());
    let scopes = program.sites.iter_enumerated().filter(|(_, site)| site.form == Form::Scope);
    Plan {
        steps: const_copies.chain(scopes.map(|(id, _)| Unit::Site(id))).map(|unit| (unit, usize::MAX)).collect(),
        is_optimised: true,
        forgoes_fast_paths: true,
        ..Plan::default()
    }
}

fn file_of(package: &Package, target: &str) -> PathBuf {
    package.manifest_path.as_std_path().with_file_name(format!("{target}.rs"))
}

/// A manifest with more targets. Each has its table, its name, whether it has a harness, and its edition.
/// Its file has that name, and stands beside the manifest.
pub fn with_targets(manifest: &str, targets: &[(&str, &str, bool, &str)]) -> Result<String> {
    let mut manifest: toml::Table = manifest.parse().context("cannot read the package's manifest")?;
    for &(kind, name, has_harness, edition) in targets {
        let fields = [
            ("name", name.into()),
            ("path", format!("{name}.rs").into()),
            ("harness", has_harness.into()),
            ("edition", edition.into()),
        ];
        let target = toml::Table::from_iter(fields.map(|(key, value)| (key.to_owned(), value)));
        let listed = manifest.entry(kind).or_insert(toml::Value::Array(Vec::new()));
        listed.as_array_mut().with_context(|| format!("`{kind}` is no array"))?.push(target.into());
    }
    Ok(manifest.to_string())
}

impl Driver {
    /// With a copy of its program in `folder`, which later builds leave alone.
    pub fn set_aside(self, folder: &Path) -> Result<Self> {
        let mut launch = Arc::unwrap_or_clone(self.launch);
        let program = match launch.arguments.iter_mut().rfind(|word| Path::new(word).is_absolute()) {
            // A runner stands before it, and the words for libtest after.
            Some(last) => last,
            None => launch.program.as_mut_os_string(),
        };
        let copy = folder.join(Path::new(program).file_name().unwrap_or_default());
        std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::copy(&*program, &copy))
            .with_context(|| format!("cannot write {}", copy.display()))?;
        *program = copy.into();
        Ok(Self { launch: launch.into(), ..self })
    }
}

/// Makes the drivers of one package. Each replaces the one before it.
pub struct DriverBuilder<'a> {
    builder: &'a Builder<'a>,
    package: &'a Package,
    events: &'a dyn Events,
    /// What the builds so far have shown to compile.
    plan: Plan,
    /// That of the last driver.
    output: Option<CargoOutput>,
}

impl<'a> DriverBuilder<'a> {
    /// It builds with every switch and marker, and no probe.
    pub fn new(builder: &'a Builder<'a>, package: &'a Package, events: &'a dyn Events) -> Result<Self> {
        let (program, files) = (builder.copy.program, builder.copy.files);
        let mut plan = first_plan(program);
        plan.steps.extend(program.functions.iter_enumerated().map(|(id, it)| (Unit::Probe(id), it.probes.len())));
        plan.steps.extend(program.types.indices().map(|id| (Unit::Type(id), 1)));

        let path = package.manifest_path.as_std_path();
        let targets =
            [("example", DRIVER, false, "2021"), ("example", TRIAL, true, "2021"), ("test", PROGRAMS, true, "2021")];
        targets.iter().try_for_each(|(_, name, ..)| files.write(&file_of(package, name), Some("")))?;
        files.write(path, Some(with_targets(&read_text(&files.path(path))?, &targets)?))?;
        Ok(Self { builder, package, events, plan, output: None })
    }

    pub fn with_probes(self) -> Self {
        Self { plan: first_plan(self.builder.copy.program), ..self }
    }

    fn cargo(&self, targets: &[&str]) -> Result<Built> {
        let copy = &self.builder.copy;
        let (output, launches) = copy.cargo(&self.plan, targets, None, None)?;
        let launch = launches.into_values().next();
        if let Some(secret) = launch.as_ref().and_then(|launch| launch.secret.clone()) {
            return Err(HoldsSecret(secret).into());
        }
        Ok((output, launch.map(|launch| launch.behind_runner(&copy.runner))))
    }

    fn write(&self, target: &str, text: &str) -> Result<()> {
        self.builder.copy.files.write(&file_of(self.package, target), Some(text))
    }

    /// Builds with another text in one file.
    fn cargo_with(&self, path: &Path, change: impl Fn(&str) -> String, targets: &[&str]) -> Result<Built> {
        let files = self.builder.copy.files;
        let text = read_text(&files.path(path))?;
        files.write(path, Some(change(&text)))?;
        let built = self.cargo(targets);
        files.write(path, Some(text)).and(built)
    }

    /// `build` gets the driver's text, without what has failed to compile.
    fn settle(&mut self, api: &Api, build: impl Fn(&Self, &str) -> Result<Built>) -> Result<Driver> {
        let (copy, mut blame, mut left_out) = (&self.builder.copy, Blame::default(), BTreeMap::<Part, String>::new());
        loop {
            self.plan.muted = blame.muted().collect();
            let (map, started) = (copy.write(&self.plan, Variant::Switches)?, Instant::now());
            let lines = text::lines(api, copy.program, |part| left_out.contains_key(part));
            let (output, launch) = build(self, &String::from_iter(lines.iter().map(|(_, line)| format!("{line}\n"))))?;
            self.events.send(Event::BuildEnded { elapsed: started.elapsed(), errors: output.errors().count() });
            let (before, failure) = (left_out.len(), output.failure());
            for (line, error) in errors_in(&output, DRIVER) {
                left_out.extend(lines.get(line).and_then(|(part, _)| part.clone()).map(|part| (part, error)));
            }
            // These are reported with no span.
            for (part, sign) in [(Part::Allocator, "#[global_allocator]"), (Part::Clock, "clock_gettime")] {
                left_out.extend((!output.compiled && failure.contains(sign)).then(|| (part, String::new())));
            }
            self.plan.muted.clear();
            if left_out.len() > before {
                continue;
            }
            let (faults, name) = (map.faults(&output), api.name.clone());
            if !faults.is_empty() || blame.is_searching() {
                let is_ours = !errors_in(&output, DRIVER).is_empty();
                ensure!(
                    !is_ours && blame.digest(&faults, copy.program, &mut self.plan).is_ok(),
                    DoesNotBuild { name, failure }
                );
                continue;
            }
            let unseen =
                left_out.keys().filter_map(|part| if let Part::View(id) = part { Some(*id) } else { None }).collect();
            let rejected = left_out
                .into_iter()
                .filter_map(|(part, error)| if let Part::Call(id) = part { Some((id, error)) } else { None });
            let (mut plan, compiled) = (self.plan.clone(), map.compiled_conditions(&output).into_iter().collect());
            plan.rejected.extend(map.unviable(&output, copy.files));
            let run_in_build = copy.slot.reach(None);
            let instrumentation = Instrumentation { plan, compiled, run_in_build, ..Instrumentation::default() };
            self.builder.keep_stamp()?;
            self.output = Some(output);
            return Ok(Driver {
                launch: launch.ok_or(DoesNotBuild { name, failure })?,
                instrumentation,
                rejected: rejected.collect(),
                unseen,
            });
        }
    }

    /// It builds a driver with no call, if rustdoc needs what that build makes or tells.
    pub fn rustdoc(&mut self) -> Result<Rustdoc<'a>> {
        let Package { name, dependencies, features, targets, .. } = self.package;
        let compiled_first = targets.iter().filter(|target| target.is_custom_build() || is_product(target));
        if !dependencies.is_empty() || !features.is_empty() || compiled_first.count() > 1 {
            self.for_library(&Api { name: name.to_string(), ..Api::default() })?;
        }
        Ok(Rustdoc { copy: &self.builder.copy, build: self.output.take() })
    }

    pub fn for_library(&mut self, api: &Api) -> Result<Driver> {
        self.settle(api, |own, text| own.write(DRIVER, text).and_then(|()| own.cargo(&["--example", DRIVER])))
    }

    /// The driver is a test of its own inside that module, and so sees all that the tests there do.
    pub fn for_tests(&mut self, api: &Api, module: &TestModulePath) -> Result<Driver> {
        let path = self.builder.copy.files.path(&file_of(self.package, DRIVER));
        let declaration = format!("#[path = {:?}] mod {DRIVER};", path.to_string_lossy());
        self.settle(api, |own, text| {
            own.write(DRIVER, text)?;
            let (output, launch) =
                own.cargo_with(&module.path, |text| with_item(module, text, &declaration), &[&module.target.flag()])?;
            let mut launch = launch.map(Arc::unwrap_or_clone);
            let words = ["--exact", &format!("{}{DRIVER}::main", module.prefix), "--nocapture", "--test-threads=1"]
                .map(Into::into);
            launch.iter_mut().for_each(|launch| launch.arguments.extend(words.clone()));
            Ok((output, launch.map(Arc::new)))
        })
    }

    /// The program itself, with no variables but the sizes that its runtime needs.
    pub fn for_program(&mut self, target: &Target) -> Result<Driver> {
        let (program, name) = (self.builder.copy.program, target.name.clone());
        let sizes = (SIZES.to_str()?.into(), format!("{} {}", program.blocks.len(), program.sites.len()).into());
        let origin = invmine_model::Origin::Program { name: name.clone(), fixtures: Vec::new() };
        self.settle(&Api { name, origin, ..Api::default() }, |own, text| {
            let (output, test) =
                own.cargo_with(target.src_path.as_ref(), |own| format!("{own}\n{text}\n"), &["--test", PROGRAMS])?;
            let built = output.artifacts.iter().filter(|it| it.target.name == target.name && it.target.is_bin());
            let launch = built.filter_map(|it| it.executable.clone()).next().zip(test).map(|(program, test)| {
                let (folder, environment) = (test.folder.clone(), vec![sizes.clone()]);
                Launch { program: program.into(), folder, environment, ..Launch::default() }
            });
            Ok((output, launch.map(Arc::new)))
        })
    }

    /// Builds whole test files against the library, each as a module `t0`, `t1` and so on.
    /// Those that do not compile are left out.
    pub fn trial(&self, files: &[&str]) -> Result<Option<Arc<Launch>>> {
        let mut files =
            Vec::from_iter(files.iter().enumerate().map(|(index, text)| format!("mod t{index} {{\n{text}\n}}\n")));
        loop {
            self.write(TRIAL, &files.concat())?;
            let (output, launch) = self.cargo(&["--example", TRIAL])?;
            let (errors, before, mut end) = (errors_in(&output, TRIAL), files.len(), 0);
            files.retain(|text| {
                let start = end;
                end += text.lines().count();
                errors.range(start..end).next().is_none()
            });
            if files.len() == before {
                return Ok(launch);
            }
        }
    }
}
