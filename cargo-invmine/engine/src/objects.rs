//! The object histories that `protocols`, `temporal` and `export` work from.

use super::learn;
use anyhow::Result;
use invmine_analysis::history::{Histories, Linker};
use invmine_analysis::temporal::objects::{self, Answers};
use invmine_analysis::{invariant::Model, temporal::Log};
use invmine_run::{Runner, Suite};
use invmine_runtime::trace::call;
use invmine_store::Traces;

#[derive(Default)]
pub struct Objects {
    pub histories: Histories,
    answers: Answers,
    /// It gives the predicates over values. Without one, no value is kept.
    model: Option<Model>,
}

impl Objects {
    pub fn of_tests(tests: &Suite, runner: &Runner, model: Option<Model>) -> Result<Self> {
        let mut objects = Self { model, ..Self::default() };
        for test in tests.trusted() {
            let (whole, name) = (learn::run_unthinned(runner, test)?, test.name().to_string());
            objects.add(whole.as_ref().unwrap_or(&test.traces[0]), &name, call::UNTHINNED_CALLS)?;
        }
        Ok(objects)
    }

    pub fn of_files(files: &[Traces], model: Option<Model>) -> Result<Self> {
        let mut objects = Self { model, ..Self::default() };
        for file in files {
            objects.add(file, &file.files[0].display().to_string(), call::WHOLE_CALLS)?;
        }
        Ok(objects)
    }

    fn add(&mut self, run: &Traces, test: &str, whole_calls: u32) -> Result<()> {
        // Each process has addresses of its own.
        for file in &run.files {
            let mut linker = Linker::new(whole_calls, self.model.is_some());
            Traces::from(vec![file.clone()]).read(|call| {
                linker.add(&call);
                self.answers.add(&call);
            })?;
            for (name, mut histories) in linker.finish() {
                for history in histories.iter_mut().filter(|history| history.test.is_empty()) {
                    history.test = test.into();
                }
                self.histories.entry(name).or_default().extend(histories);
            }
        }
        Ok(())
    }

    /// For each type. `constants` are predicates to evaluate, beside the mined ones.
    pub fn logs(&self, constants: &[&str]) -> Vec<(String, Log)> {
        let Some(model) = &self.model else { return Vec::new() };
        let log = |key, histories| objects::log(key, histories, model, &self.answers, constants);
        self.histories.iter().map(|(key, histories)| (key.clone(), log(key, histories))).collect()
    }
}
