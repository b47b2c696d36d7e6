//! Judges the mutants that no switch can hold, each in a build of its own.

use super::campaign::Campaign;
use super::trial::{Finding, Trial};
use super::worker::Reach;
use crate::build::Alone;
use crate::build::constants::Value;
use crate::build::suite::TestKind;
use crate::mutate::MutantId;
use crate::report::model::{Diagnosis, Outcome, Verdict};
use crate::report::progress::Bar;
use crate::report::timings;
use anyhow::Result;
use std::collections::HashMap;

impl Campaign<'_, '_> {
    /// This replaces the test binaries, so it comes last.
    pub(super) fn run_rebuilt(&mut self, mutants: &[MutantId], in_build: &Reach) -> Result<Vec<(MutantId, Verdict)>> {
        timings::enter("rebuilds");
        let bar = Bar::new("Rebuilding", mutants.len(), "mutant", " that no switch can hold");
        let (program, worker) = (self.session.program, self.session.pool.first());
        let heaviest = self.session.bench.tests.iter().map(|profile| profile.steps).max();
        self.session.builder.favour_compiling(heaviest.unwrap_or(0));
        let (values, mut twins) = (self.session.builder.constant_values(mutants)?, HashMap::new());
        let judge = |&id: &MutantId| {
            let (mutant, reaching) = (&program.mutants[id], self.reaching(id, in_build));
            let key = mutant.constant.zip(values.get(&id));
            worker.take_entered();
            let (verdict, entered) = match (key, key.and_then(|key| twins.get(&key))) {
                (_, Some(twin)) => Clone::clone(twin),
                (Some((_, Value::Unviable)), _) => (Verdict::new(Outcome::Unviable), Vec::new()),
                (Some((_, Value::Same)), _) if !reaching.is_empty() => (same_value(&mutant.item), Vec::new()),
                _ => (self.run_alone(id, &reaching)?, worker.take_entered()),
            };
            // The advice for a statistical kill names its mutant.
            if let Some(key) = key.filter(|_| verdict.outcome != Outcome::Statistical) {
                twins.insert(key, (verdict.clone(), entered.clone()));
            }
            self.record(id, &verdict, &reaching, entered)?;
            bar.advance();
            Ok((id, verdict))
        };
        mutants.iter().map(judge).collect()
    }

    /// Builds a mutant as a plain edit.
    fn run_alone(&mut self, id: MutantId, reaching: &[usize]) -> Result<Verdict> {
        let hung =
            || Verdict { notes: vec!["the build ran out of time or memory".into()], ..Verdict::new(Outcome::Hung) };
        match self.session.builder.build_alone(id)? {
            Alone::Built(()) => {}
            Alone::Failed => return Ok(Verdict::new(Outcome::Unviable)),
            Alone::Hung => return Ok(hung()),
        }
        let (doctests, others): (Vec<usize>, Vec<usize>) = reaching
            .iter()
            .partition(|&&test| matches!(self.session.bench.tests[test].test.kind, TestKind::Doctest { .. }));

        let mut finding = self.trial_alone().run(&others)?;
        if let (Finding::Passed(passed), false) = (&mut finding, doctests.is_empty()) {
            let rebuilt = match self.session.builder.doctests_alone()? {
                Alone::Built(rebuilt) => rebuilt,
                Alone::Failed => {
                    return Ok(Verdict {
                        notes: vec!["a doctest does not compile with it".into()],
                        ..Verdict::new(Outcome::Killed)
                    });
                }
                Alone::Hung => return Ok(hung()),
            };
            for test in rebuilt {
                let known = self.session.bench.tests.iter_mut().find(|profile| profile.test.name == test.name);
                known.into_iter().for_each(|profile| profile.test = test.clone());
            }
            match self.trial_alone().run(&doctests)? {
                Finding::Passed(more) => passed.extend(more),
                caught => finding = caught,
            }
        }
        self.verdict(&self.trial_alone(), id, finding, reaching)
    }

    pub(super) fn trial_alone(&self) -> Trial<'_> {
        Trial { bench: &self.session.bench, worker: self.session.pool.first(), switch: None }
    }
}

fn same_value(constant: &str) -> Verdict {
    Verdict {
        diagnosis: Some(Diagnosis::SameResult),
        notes: vec![format!("`{constant}` has the same value with it, on this target")],
        help: Some("no test can catch it here; `cargo invmine accept` records it as known".into()),
        ..Verdict::new(Outcome::Survived)
    }
}
