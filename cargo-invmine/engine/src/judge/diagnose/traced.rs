//! Traces a survivor, to find the invariant that it breaks or the value that it changes.

use super::Diagnoser;
use crate::judge::attempt::{TRACED_BYTES, TRACED_TESTS};
use crate::learn;
use anyhow::Result;
use invmine_analysis::change::{Change, Comparison};
use invmine_analysis::invariant::InvariantId;
use invmine_analysis::kill::{Violation, Violations};
use invmine_model::{ChangedCall, End, Evidence, Verdict};
use invmine_run::{Orders, Patience, Profile, Stability};
use invmine_runtime::trace::{Invocation, call};
use invmine_store::Traces;
use invmine_system::locked;

type Compared<'a> = (&'a Profile, Comparison<'a>);

impl<'a> Diagnoser<'a> {
    /// `None` if no traced value changed in the affected tests.
    pub(super) fn traced(&self, affected: impl Iterator<Item = &'a Profile>) -> Result<Option<Verdict>> {
        let (mut chosen, mut bytes) = (Vec::new(), 0);
        // One run of a postponed test does not tell what differs anyway.
        for test in affected.filter(|test| !test.is_repeat && test.stability() != Stability::Unknown).take(TRACED_TESTS)
        {
            let own = test.traces.first().map_or(0, Traces::bytes);
            if bytes > 0 && bytes + own > TRACED_BYTES {
                break;
            }
            bytes += own;
            chosen.push(test);
        }

        // A result is better evidence than an argument, and a call that the test makes is the best.
        let (mut best, mut best_rank, mut repeatable) = (None, (true, u32::MAX), None);
        let (first, comparisons) = self.violations(&chosen, true)?;
        for (test, comparison) in comparisons {
            if repeatable.is_some() && best_rank == (false, 0) {
                break;
            }
            let correct = test.usual_calls(&comparison.wants())?;
            repeatable = repeatable.or_else(|| changed_call(&comparison.repeatable(&correct)?));
            let Some(change) = comparison.best(&correct) else { continue };
            let rank = (change.is_in_arguments(), change.after.depth);
            if let Some(call) = changed_call(&change).filter(|_| rank < best_rank) {
                (best, best_rank) = (Some(Verdict::from_test(test.name(), Evidence::ChangedValue(call))), rank);
            }
        }
        Ok(self.statistical(&chosen, &first)?.or(best).map(|verdict| Verdict { repeatable, ..verdict }))
    }

    /// Runs the tests traced. The first time, it takes the traces that they may have already, and
    /// compares each that is not the usual one.
    fn violations(&self, tests: &[&'a Profile], is_first: bool) -> Result<(Violations, Vec<Compared<'a>>)> {
        let (model, mut violations, mut comparisons) = (&self.learned.model, Violations::default(), Vec::new());
        for &test in tests {
            let orders =
                Orders { trace: true, ..self.attempt.runner.orders(test, self.attempt.switch, Patience::Long) };
            let pass = self.passed.iter().find(|pass| is_first && pass.test.id == test.id);
            let traces = match pass.and_then(|pass| pass.traces.clone()) {
                Some(traces) => traces,
                None => match self.attempt.run(test, &orders, false)? {
                    ran if ran.end == End::Passed => ran.traces,
                    _ => continue,
                },
            };
            if test.traces.first().is_some_and(|correct| traces.is_copy_of(correct)) {
                continue;
            }
            let mut comparison = is_first.then(|| test.usual()).transpose()?.map(Comparison::new);
            let (histories, _) = learn::read_linked(&traces, |call| {
                violations.check(model, test.id, &call);
                if let Some(comparison) = &mut comparison {
                    comparison.add(&call);
                }
            })?;
            violations.check_order(model, test.id, &histories);
            comparisons.extend(comparison.map(|comparison| (test, comparison)));
        }
        Ok((violations, comparisons))
    }

    fn statistical(&self, tests: &[&'a Profile], first: &Violations) -> Result<Option<Verdict>> {
        let (calibration, ids) = (&self.learned.calibration, Vec::from_iter(tests.iter().map(|test| test.id)));
        if first.0.len() <= calibration.threshold(&ids) {
            return Ok(None);
        }
        let mut again = tests.to_vec();
        again.retain(|test| test.varies() || first.0.values().any(|violation| violation.test == test.id));
        let convicting = calibration.convicting(&ids, first, &self.violations(&again, false)?.0);
        let breach = |id: &InvariantId| learn::breach(&self.learned.model.invariants[*id], &first.0[id], self.tests);
        for id in &convicting {
            if self.holds_unthinned(*id, &first.0[id])? {
                let evidence = Evidence::BrokeInvariants(breach(id).into(), convicting.iter().map(breach).collect());
                return Ok(Some(Verdict::from_test(self.tests.all[first.0[id].test].name(), evidence)));
            }
        }
        Ok(None)
    }

    /// A mutant can shift which calls are sampled, and so expose a call that breaks the invariant
    /// without it too.
    fn holds_unthinned(&self, id: InvariantId, Violation { test, function, .. }: &Violation) -> Result<bool> {
        let calls = self.learned.calls_by_test.get(test).and_then(|calls| calls.get(function)).copied().unwrap_or(0);
        if calls <= call::WHOLE_CALLS.into() {
            return Ok(true);
        }
        // A built-in mutant cannot be switched off.
        if calls > call::UNTHINNED_CALLS.into() || self.attempt.switch.is_none() {
            return Ok(false);
        }
        let (key, profile) = ((*test, function.line), &self.tests.all[*test]);
        if !locked(&self.learned.unthinned).contains_key(&key) {
            let usual = self.attempt.runner.orders(profile, None, Patience::Long);
            let ran =
                self.attempt.run(profile, &Orders { trace: true, unthinned_line: function.line, ..usual }, false)?;
            let broken = learn::violations(&self.learned.model, *test, &ran.traces)?.0.into_keys().collect();
            locked(&self.learned.unthinned).insert(key, broken);
        }
        Ok(!locked(&self.learned.unthinned)[&key].contains(&id))
    }
}

fn changed_call(change: &Change) -> Option<Box<ChangedCall>> {
    let Invocation { function, inputs, depth, .. } = change.before;
    let (difference, is_argument, is_direct) = (change.difference()?, change.is_in_arguments(), *depth == 0);
    let (function, file, line) = (function.name.clone(), function.file.clone(), function.line as usize);
    Some(ChangedCall { function, file, line, inputs: inputs.clone(), difference, is_argument, is_direct }.into())
}
