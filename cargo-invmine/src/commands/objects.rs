//! The object histories that `protocols`, `temporal` and `export` work from.

use super::traced;
use crate::cli::{CargoOptions, TestOptions};
use crate::execute::learn;
use crate::mutate::filter::Filter;
use crate::project::Project;
use crate::report::progress;
use crate::store::{inputs::Inputs, traces::Traces};
use anyhow::{Result, bail, ensure};
use invmine_analysis::history::{Histories, Linker};
use invmine_analysis::invariant::{Model, Places};
use invmine_analysis::temporal::Log;
use invmine_analysis::temporal::objects::{self, Answers};
use invmine_runtime::trace::call;
use std::path::PathBuf;

#[derive(Default)]
pub struct Objects {
    pub histories: Histories,
    answers: Answers,
    model: Model,
}

/// What to gather, beside the order of the calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    CallsOnly,
    Values,
}

impl Objects {
    /// From trace files, or else from the project's tests. `types` are the ones to keep, if any.
    pub fn gather(
        paths: &[PathBuf],
        types: &[String],
        detail: Detail,
        cargo: &CargoOptions,
        tests: &TestOptions,
    ) -> Result<Self> {
        let mut objects = Self::default();
        if paths.is_empty() {
            traced::with_session(&Project::open(cargo)?, tests, &Filter::no_mutants(), |session| {
                for (test, runs) in session.trusted_runs() {
                    let whole = session.run_unthinned(session.pool.first(), test)?;
                    objects.add(
                        whole.as_ref().unwrap_or(&runs[0]),
                        &session.bench.tests[test].test.name,
                        call::UNTHINNED_CALLS,
                        detail,
                    )?;
                }
                objects.model =
                    if detail == Detail::Values { session.learn(tests.seed)?.model } else { Model::default() };
                Ok(())
            })?;
        } else {
            let Inputs::Own(files) = Inputs::read(paths)? else {
                bail!("{} is a file of Daikon's; this takes invmine's traces", paths[0].display())
            };
            files.iter().try_for_each(|file| {
                objects.add(file, &file.files[0].display().to_string(), call::WHOLE_CALLS, detail)
            })?;
            if detail == Detail::Values {
                objects.model = learn::learn(&traced::as_runs(&files), Places::new(), tests.seed)?.model;
            }
        }
        let known = || objects.histories.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        for name in types {
            ensure!(
                objects.histories.contains_key(name),
                "no object of type `{name}` was traced; there are: {}",
                known()
            );
        }
        objects.histories.retain(|name, _| types.is_empty() || types.contains(name));
        progress::detail(|| {
            format!("linked {}", progress::count(objects.histories.values().map(Vec::len).sum(), "object"))
        });
        Ok(objects)
    }

    fn add(&mut self, run: &Traces, test: &str, whole_calls: u32, detail: Detail) -> Result<()> {
        // Each process has addresses of its own.
        for file in &run.files {
            let mut linker = Linker::new(whole_calls, detail == Detail::Values);
            Traces::from(vec![file.clone()]).read(|call| {
                linker.add(&call);
                self.answers.add(&call);
            })?;
            for (name, mut histories) in linker.finish() {
                histories
                    .iter_mut()
                    .filter(|history| history.test.is_empty())
                    .for_each(|history| history.test = test.into());
                self.histories.entry(name).or_default().extend(histories);
            }
        }
        Ok(())
    }

    /// For each type. `constants` are predicates to evaluate, beside the mined ones.
    pub fn logs(&self, constants: &[&str]) -> Vec<(String, Log)> {
        self.histories
            .iter()
            .map(|(name, all)| (name.clone(), objects::log(name, all, &self.model, &self.answers, constants)))
            .collect()
    }
}
