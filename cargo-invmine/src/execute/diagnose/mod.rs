//! Says why the tests miss a mutant, and what would catch it.

mod same_result;
mod traced;
mod unreached;

use super::learn::Learned;
use super::trial::{Pass, Trial};
use super::worker::SiteView;
use crate::mutate::{Form, Mutant, Program};
use crate::report::model::{Diagnosis, Outcome, Verdict};
use anyhow::Result;
use invmine_runtime::switch::{operator, slot::SiteRecord};

pub use traced::{describe_call, describe_values, describe_violation};

pub struct Diagnoser<'a> {
    pub program: &'a Program,
    pub learned: &'a Learned,
    pub trial: &'a Trial<'a>,
    pub mutant: &'a Mutant,
    /// How its switch is written, if it has one.
    pub form: Option<Form>,
}

impl Diagnoser<'_> {
    /// `reaching` are the tests that run the mutant's code; those in `passed` were run with it.
    pub fn diagnose(&self, reaching: &[usize], passed: &[Pass]) -> Result<Verdict> {
        let tests = &self.trial.bench.tests;
        if reaching.is_empty() {
            return Ok(self.unreached());
        }
        if reaching.iter().all(|&test| tests[test].is_flaky()) {
            let notes = vec![format!(
                "only flaky tests run it, such as `{}`, and they convict nothing",
                self.name(reaching[0])
            )];
            return Ok(Verdict {
                notes,
                help: Some("make that test reliable".into()),
                ..self.survived(Diagnosis::Masked, reaching[0])
            });
        }
        let differences: Vec<_> =
            passed.iter().map(|pass| (pass.test, self.gave_another_value(pass.test, &pass.view))).collect();
        let mut affected: Vec<_> = differences.into_iter().filter(|(_, differs)| *differs != Some(false)).collect();
        affected.sort_by_key(|&(test, differs)| (differs.is_none(), tests[test].is_repeat, tests[test].steps, test));
        let Some(&(example, differs)) = affected.first() else {
            return Ok(self.left_to_chance(passed).unwrap_or_else(|| self.same_result(reaching)));
        };
        let affected: Vec<usize> = affected.into_iter().map(|(test, _)| test).collect();
        let agrees_while_watched = passed.iter().all(|pass| self.swap_differs(&pass.view) == Some(false));
        Ok(match self.traced(&affected, passed)? {
            Some(verdict) => verdict,
            None if agrees_while_watched => self.left_to_chance(passed).unwrap_or_else(|| self.same_result(reaching)),
            None => self.masked(example, differs.is_some()),
        })
    }

    /// For a mutant that a randomised test could notice in some runs, but not in this one.
    fn left_to_chance(&self, passed: &[Pass]) -> Option<Verdict> {
        let (tests, (site, _)) = (&self.trial.bench.tests, self.trial.switch?);
        let could_differ = |test: usize| tests[test].reach.sites.get(&site).and_then(|view| self.swap_differs(view));
        let never_ran = passed.iter().all(|pass| pass.view.hits == 0);
        let test = passed
            .iter()
            .map(|pass| pass.test)
            .find(|&test| tests[test].varies && (never_ran || could_differ(test) == Some(true)))?;
        Some(Verdict {
            notes: vec![format!("test `{}` varies, and only some of its runs could notice this", self.name(test))],
            help: Some("add a test with a fixed input that gets here".into()),
            ..self.survived(Diagnosis::Masked, test)
        })
    }

    /// For a swapped operator on primitives: whether any watched evaluation gives another value.
    fn swap_differs(&self, view: &SiteView) -> Option<bool> {
        let is_swap = matches!(self.form, Some(Form::Operands { .. })) && view.flags & SiteRecord::OPAQUE == 0;
        Some(view.differing >> operator::code(&self.mutant.to).filter(|_| is_swap)? & 1 == 1)
    }

    fn name(&self, test: usize) -> &str {
        &self.trial.bench.tests[test].test.name
    }

    fn survived(&self, diagnosis: Diagnosis, test: usize) -> Verdict {
        Verdict {
            diagnosis: Some(diagnosis),
            test: Some(self.name(test).to_owned()),
            ..Verdict::new(Outcome::Survived)
        }
    }

    /// Whether the mutated expression had another value in this run; `None` if that is not known.
    fn gave_another_value(&self, test: usize, view: &SiteView) -> Option<bool> {
        let profile = &self.trial.bench.tests[test];
        let correct = profile.reach.sites.get(&self.trial.switch?.0)?;
        let differs = if let Some(differs) = self.swap_differs(view) {
            differs
        } else if view.flags & SiteRecord::HAS_DIGEST != 0 && !profile.varies {
            (view.hits, view.digest) != (correct.hits, correct.digest)
        } else {
            return None;
        };
        (differs || view.is_complete()).then_some(differs)
    }

    fn masked(&self, test: usize, is_known_to_differ: bool) -> Verdict {
        let name = self.name(test);
        let note = match &self.form {
            _ if is_known_to_differ => {
                format!("in test `{name}` it gives another value, yet no traced argument, result or state changes")
            }
            Some(Form::Statement | Form::Guard { .. }) => {
                format!("test `{name}` runs this, yet no traced argument, result or state changes without it")
            }
            Some(_) => format!("test `{name}` runs this, yet no traced argument, result or state changes"),
            None => "no traced argument, result or state changes".to_owned(),
        };
        Verdict { notes: vec![note], help: Some(self.unless_harmless()), ..self.survived(Diagnosis::Masked, test) }
    }

    /// The advice for a mutant that may be equivalent.
    fn unless_harmless(&self) -> String {
        match self.mutant.function {
            Some(_) if self.form == Some(Form::Statement) => format!(
                "assert on this statement's effect after a call of `{}`; if no caller can see one, the mutant is harmless",
                self.mutant.item
            ),
            Some(_) => format!(
                "test an input for which this decides what `{}` does; if there is none, the mutant is harmless",
                self.mutant.item
            ),
            None => format!(
                "test something that depends on the value of `{}`; if nothing does, the mutant is harmless",
                self.mutant.item
            ),
        }
    }
}
