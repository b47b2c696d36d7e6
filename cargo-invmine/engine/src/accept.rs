//! Works out the behaviour that `invmine.lock` holds a project to.

use super::conformance;
use super::learn::{self, Learned};
use anyhow::Result;
use invmine_analysis::change::Difference;
use invmine_analysis::invariant::{InvariantId, Model, Point};
use invmine_model::{Evidence, Program, VALUE_WIDTH, Verdict, call_text, shorten};
use invmine_run::{Runner, Suite};
use invmine_runtime::trace::Value;
use invmine_source::TestSources;
use invmine_store::{Lock, lock::Unasserted};
use std::collections::HashSet;

pub struct Acceptance<'a> {
    pub program: &'a Program,
    pub tests: &'a Suite,
    pub sources: TestSources,
}

impl Acceptance<'_> {
    /// The tests, functions and invariants of a new lock.
    pub fn behaviour(&self, runner: &Runner, learned: &Learned, old: &Lock) -> Result<Lock> {
        let (program, keys, mut lock) = (self.program, self.program.function_keys(), Lock::default());
        for test in self.tests.trusted() {
            let (key, fingerprint) = self.sources.identify(test.name());
            let known = old.thresholds.get(&key).copied().unwrap_or(0);
            let is_same = old.tests.get(&key) == Some(&fingerprint);
            let threshold = if is_same { known } else { learned.calibration.threshold(&[test.id]) };
            lock.thresholds.extend((threshold > 0).then(|| (key.clone(), threshold)));
            lock.tests.insert(key, fingerprint);
        }
        for id in learned.calls.sorted().into_iter().filter_map(|(signature, _)| program.function_of(signature)) {
            lock.functions.entry(keys[id].clone()).or_default().code = program.code_hash(id);
        }

        // Randomised tests give other invariants each time. While no code changes, the lock keeps its own.
        let is_same_code =
            lock.functions.iter().all(|(key, now)| old.functions.get(key).is_none_or(|it| it.code == now.code));
        let has_same_tests = lock.tests.iter().all(|(key, now)| old.tests.get(key) == Some(now));
        let is_unchanged = has_same_tests && is_same_code && !old.functions.is_empty();
        let (known, _) = conformance::locked_model(old, program, learned);
        let model = if is_unchanged { &known } else { &learned.model };
        let refuted = self.refuted_unthinned(runner, model)?;
        for (id, invariant) in model.invariants.iter_enumerated() {
            let can_be_checked = || learned.is_credible(id) && !learned.untested.contains(&id);
            let is_kept = !refuted.contains(&id) && (is_unchanged || can_be_checked());
            let list = match &invariant.point {
                point if !is_kept || point.parse(&invariant.text()).is_none() => continue,
                Point::Type(key) if invariant.guaranteed => &mut lock.types.entry(key.clone()).or_default().invariants,
                // A private function's inputs are its callers' to change.
                Point::Exit(signature) if invariant.guaranteed || signature.public => {
                    let function = program.function_of(signature).and_then(|id| lock.functions.get_mut(&keys[id]));
                    let Some(function) = function else { continue };
                    if invariant.guaranteed { &mut function.invariants } else { &mut function.observed }
                }
                _ => continue,
            };
            list.insert(invariant.text());
        }
        Ok(lock)
    }

    /// A refactoring shifts which calls are recorded, so the lock must hold with none thinned out.
    fn refuted_unthinned(&self, runner: &Runner, model: &Model) -> Result<HashSet<InvariantId>> {
        let broken = runner.launcher.map(self.tests.trusted(), |test| {
            let whole = learn::run_unthinned(runner, test)?;
            let runs = test.traces.iter().chain(&whole);
            runs.map(|run| learn::all_violations(model, test.id, run)).collect::<Result<Vec<_>>>()
        })?;
        Ok(broken.into_iter().flatten().flat_map(|violations| violations.0.into_keys()).collect())
    }

    /// A survivor that changes a value shows that no test asserts it. It is kept if it can be trusted to
    /// stay: a plain result of a call that a repeatable, self-contained test makes itself.
    pub fn with_unasserted(&self, mut lock: Lock, verdicts: &[Verdict]) -> Result<Lock> {
        let (keys, mut seen) = (self.program.function_keys(), HashSet::new());
        for Verdict { evidence, test, .. } in verdicts {
            let (Evidence::ChangedValue(changed), Some(name)) = (evidence, test) else { continue };
            let gives = match &changed.difference {
                Difference::Value(root, steps, [before, _]) if root == "result" => match before {
                    Value::Bool(truth) => format!("{}{root}{steps}", if *truth { "" } else { "!" }),
                    _ => format!("{root}{steps} == {}", shorten(&before.to_string(), VALUE_WIDTH)),
                },
                _ => continue,
            };
            let call = call_text(&changed.function, &changed.inputs);
            let test = self.tests.named(name).filter(|test| test.is_deterministic() && !test.does_io());
            let Some(test) = test.filter(|_| seen.insert((name, call.clone(), gives.clone()))) else { continue };
            let calls = test.traces[0].calls()?;
            if let Some((made, true)) = conformance::repeat(&calls, &call, &gives)
                && let Some(function) =
                    self.program.function_of(&made.function).and_then(|id| lock.functions.get_mut(&keys[id]))
            {
                function.unasserted.insert(Unasserted { test: self.sources.identify(name).0, call, gives });
            }
        }
        Ok(lock)
    }
}
