//! Traces a survivor, to find the invariant that it breaks or the value that it changes.

use super::Diagnoser;
use crate::execute::bench::Patience;
use crate::execute::learn;
use crate::execute::trial::{Pass, TRACED_TESTS};
use crate::execute::worker::{End, Orders};
use crate::report::model::{Diagnosis, Evidence, Lead, Outcome, Verdict};
use crate::report::terminal::SHORT_ID;
use crate::report::text::{shorten, thousands};
use crate::store::traces::Traces;
use crate::system::locked;
use anyhow::Result;
use invmine_analysis::change::{Change, Comparison};
use invmine_analysis::invariant::{Invariant, InvariantId, Point};
use invmine_analysis::kill::{self, Violation, Violations};
use invmine_runtime::trace::{Invocation, Value, call};

/// About this much is traced of a survivor.
const MAX_BYTES: u64 = 400_000;
const MAX_LEADS: usize = 4;

impl Diagnoser<'_> {
    /// `None` if no traced value changed.
    pub(super) fn traced(&self, affected: &[usize], passed: &[Pass]) -> Result<Option<Verdict>> {
        let tests = &self.trial.bench.tests;
        let mut bytes = 0;
        let affordable =
            affected.iter().copied().filter(|&test| !tests[test].is_repeat).take(TRACED_TESTS).take_while(|&test| {
                let before = bytes;
                bytes += tests[test].traces.first().map_or(0, Traces::bytes);
                before == 0 || bytes <= MAX_BYTES
            });
        let chosen: Vec<usize> = affordable.collect();

        // The depth of the changed call, and whether only its arguments changed, rank the evidence.
        let mut changed: Option<((bool, u32), Verdict)> = None;
        let mut repeatable = None;
        let (first, comparisons) = self.violations(&chosen, passed, true)?;
        for (test, comparison) in comparisons {
            if repeatable.is_some() && changed.as_ref().is_some_and(|(rank, _)| *rank == (false, 0)) {
                break;
            }
            let correct = tests[test].usual_calls(&comparison.wants())?;
            repeatable = repeatable.or_else(|| {
                let change = comparison.repeatable(&correct)?;
                let difference = change.difference()?;
                Some(Lead { value: Some(difference.name), expected: Some(difference.before), ..lead(change.before) })
            });
            if let Some(change) = comparison.best(&correct) {
                let rank = (change.is_in_arguments(), change.after.depth);
                if changed.as_ref().is_none_or(|(best, _)| rank < *best) {
                    changed = self.changed_value(test, &change).map(|verdict| (rank, verdict));
                }
            }
        }
        let mut verdict = self.statistical(&chosen, &first)?.or(changed.map(|(_, verdict)| verdict));
        verdict.iter_mut().for_each(|verdict| verdict.evidence.leads.extend(repeatable.take()));
        Ok(verdict)
    }

    /// Runs the tests traced, unless `passed` has their traces. If it `compares`, each trace that is
    /// not the usual one gets a comparison.
    fn violations(
        &self,
        tests: &[usize],
        passed: &[Pass],
        compares: bool,
    ) -> Result<(Violations, Vec<(usize, Comparison<'_>)>)> {
        let (mut violations, mut comparisons) = (Violations::default(), Vec::new());
        for &test in tests {
            let profile = &self.trial.bench.tests[test];
            let orders = Orders { trace: true, ..self.trial.orders(profile, Patience::Long) };
            let traces = match passed.iter().find(|pass| pass.test == test).and_then(|pass| pass.traces.clone()) {
                Some(traces) => traces,
                None => match self.trial.bench.run(self.trial.worker, profile, &orders)? {
                    ran if ran.end == End::Passed => ran.traces,
                    _ => continue,
                },
            };
            if !profile.traces.first().is_some_and(|correct| traces.is_copy_of(correct)) {
                let mut comparison = compares.then(|| profile.usual()).transpose()?.map(Comparison::new);
                let (histories, _) = learn::read_linked(&traces, |call| {
                    violations.check(&self.learned.model, test, &call);
                    comparison.iter_mut().for_each(|comparison| comparison.add(&call));
                })?;
                violations.check_order(&self.learned.model, test, &histories);
                comparisons.extend(comparison.map(|comparison| (test, comparison)));
            }
        }
        Ok((violations, comparisons))
    }

    fn statistical(&self, tests: &[usize], first: &Violations) -> Result<Option<Verdict>> {
        let calibration = &self.learned.calibration;
        if first.0.len() <= calibration.threshold(tests) {
            return Ok(None);
        }
        let mut again = tests.to_vec();
        again.retain(|&test| {
            self.trial.bench.tests[test].varies || first.0.values().any(|violation| violation.test == test)
        });
        let convicting = calibration.convicting(tests, first, &self.violations(&again, &[], false)?.0);
        for &id in &convicting {
            if self.holds_unthinned(id, &first.0[&id])? {
                let mut verdict = self.broke_invariant(id, &first.0[&id], convicting.len());
                let broken = |id: &InvariantId| {
                    let invariant = &self.learned.model.invariants[*id];
                    Lead {
                        invariant: Some(invariant.text()),
                        of_type: matches!(invariant.point, Point::Type(_)),
                        ..lead(&first.0[id].call)
                    }
                };
                verdict.evidence.leads = convicting.iter().take(MAX_LEADS).map(broken).collect();
                return Ok(Some(verdict));
            }
        }
        Ok(None)
    }

    /// A mutant can shift which calls are sampled, and so expose a call that breaks the invariant
    /// without it too.
    fn holds_unthinned(&self, id: InvariantId, violation: &Violation) -> Result<bool> {
        let (profile, function) = (&self.trial.bench.tests[violation.test], &violation.call.function);
        let calls =
            self.learned.calls_by_test.get(&violation.test).and_then(|calls| calls.get(function)).copied().unwrap_or(0);
        if calls <= call::WHOLE_CALLS.into() {
            return Ok(true);
        }
        // A built-in mutant cannot be switched off.
        if calls > call::UNTHINNED_CALLS.into() || self.trial.switch.is_none() {
            return Ok(false);
        }
        let key = (violation.test, function.line);
        let known = locked(&self.learned.unthinned).get(&key).cloned();
        let broken = match known {
            Some(broken) => broken,
            None => {
                let orders = Orders {
                    trace: true,
                    unthinned_line: function.line,
                    ..self.trial.bench.orders(profile, Patience::Long)
                };
                let ran = self.trial.bench.run(self.trial.worker, profile, &orders)?;
                learn::violations(&self.learned.model, violation.test, &ran.traces)?.0.into_keys().collect()
            }
        };
        let holds = !broken.contains(&id);
        locked(&self.learned.unthinned).insert(key, broken);
        Ok(holds)
    }

    fn broke_invariant(&self, id: InvariantId, violation: &Violation, broken: usize) -> Verdict {
        let invariant = &self.learned.model.invariants[id];
        let (text, function) = (invariant.text(), &violation.call.function.name);
        let mut notes = describe_violation(invariant, violation, self.name(violation.test)).to_vec();
        notes.extend((broken > 1).then(|| format!("that is the first of {broken} invariants that it breaks")));
        let help = match invariant.rule() {
            Some(_) => format!(
                "have `{}` track the order of these calls, and `debug_assert!` it in `{function}`",
                invariant.point.name()
            ),
            None => format!(
                "`cargo invmine suggest {}` writes an assertion of it for `{function}`",
                &self.mutant.id[..SHORT_ID]
            ),
        };
        let call = Some(describe_call(&violation.call));
        let evidence =
            Evidence { call, invariant: Some(text), support: Some(invariant.support), ..Evidence::default() };
        Verdict {
            outcome: Outcome::Statistical,
            notes,
            help: Some(help),
            evidence,
            ..self.survived(Diagnosis::BrokeInvariant, violation.test)
        }
    }

    fn changed_value(&self, test: usize, change: &Change) -> Option<Verdict> {
        let (difference, call, name) = (change.difference()?, describe_call(change.before), self.name(test));
        let [before, after] = [&difference.before, &difference.after].map(|value| shorten(value, 100));
        let (function, value) = (&change.before.function.name, &difference.name);
        let (note, help) = if change.is_in_arguments() {
            (
                format!("`{value}` is now passed as `{after}` instead of `{before}`, but no call's result shows it"),
                self.unless_harmless(),
            )
        } else {
            let help = match change.before.depth {
                0 => format!("in that test, assert that `{value}` is `{before}` after the call"),
                _ => format!("test `{function}` on those arguments, and assert that `{value}` is `{before}`"),
            };
            (format!("after it, `{value}` is now `{after}` instead of `{before}`"), help)
        };
        let notes = vec![format!("test `{name}` makes the call `{call}`"), note];
        let evidence = Evidence {
            call: Some(call),
            value: Some(difference.name),
            before: Some(before),
            after: Some(after),
            is_argument: change.is_in_arguments(),
            ..Evidence::default()
        };
        Some(Verdict { notes, help: Some(help), evidence, ..self.survived(Diagnosis::ChangedValue, test) })
    }
}

fn lead(call: &Invocation) -> Lead {
    let arguments = call.inputs.iter().all(Value::is_whole).then(|| call.inputs.iter().map(Value::to_string).collect());
    Lead { file: call.function.file.clone(), line: call.function.line as usize, arguments, ..Lead::default() }
}

/// Such as "`self.len` is 0, `result` is true".
pub fn describe_values(violation: &Violation) -> String {
    let values = violation.values.iter().map(|(term, value)| match &**term {
        kill::ORDER => format!("{term} is {}", shorten(value, 120)),
        _ => format!("`{term}` is {}", shorten(value, 40)),
    });
    values.collect::<Vec<_>>().join(", ")
}

/// Such as `Queue::push(Queue { len: 0 }, 7)`.
pub fn describe_call(call: &Invocation) -> String {
    let room = 150 / call.inputs.len().max(1);
    let arguments: Vec<String> = call.inputs.iter().map(|value| shorten(&value.to_string(), room.max(24))).collect();
    format!("{}({})", call.function.name, arguments.join(", "))
}

/// What always held, and the values that broke it.
pub fn describe_violation(invariant: &Invariant, violation: &Violation, test: &str) -> [String; 2] {
    let (text, support) = (invariant.text(), thousands(invariant.support));
    if let Some(rule) = invariant.rule() {
        let (name, words) = (invariant.point.name(), rule.words().map_or(String::new(), |words| format!(": {words}")));
        return [
            format!("all {support} traced `{name}` objects kept `{text}`{words}"),
            format!("in test `{test}`, one breaks it: {}", describe_values(violation)),
        ];
    }
    let held = match &invariant.point {
        Point::Entry(function) => {
            format!("`{}` was entered with `{text}` in all {support} traced calls", function.name)
        }
        Point::Exit(function) => format!("`{}` kept `{text}` in all {support} traced calls", function.name),
        Point::Type(name) => format!("`{name}` kept `{text}` in all {support} traced states"),
    };
    [
        held,
        format!(
            "in test `{test}`, a call of `{}` breaks it: {}",
            violation.call.function.name,
            describe_values(violation)
        ),
    ]
}
