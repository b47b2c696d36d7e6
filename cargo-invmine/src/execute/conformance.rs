//! Holds the tests' traces to the invariants in `invmine.lock`.

use super::diagnose::{describe_call, describe_values};
use super::learn::{self, Learned};
use super::session::Session;
use crate::mutate::{FunctionId, Program};
use crate::project::test_sources::TestSources;
use crate::report::check::{Check, Violation};
use crate::report::model::Suspect;
use crate::store::lock::Lock;
use anyhow::Result;
use invmine_analysis::invariant::{Claim, Frame, Invariant, InvariantId, Model, Point, Tally};
use invmine_analysis::kill::{self, Violations};
use invmine_analysis::locate::{self, Source, ochiai};
use invmine_runtime::trace::{Invocation, Signature};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// Each function's name in the lock: its title, with its file if it has namesakes.
pub fn keys(program: &Program) -> Vec<String> {
    let mut namesakes = HashMap::<&str, usize>::new();
    program.functions.iter().for_each(|function| *namesakes.entry(&function.title).or_default() += 1);
    let mut seen = HashMap::<String, usize>::new();
    let key = |function: &crate::mutate::Function| {
        let file = &program.source(function.file).name;
        let key = if namesakes[&*function.title] > 1 {
            format!("{} ({file})", function.title)
        } else {
            function.title.clone()
        };
        let count = seen.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 { format!("{key} #{count}") } else { key }
    };
    program.functions.iter().map(key).collect()
}

/// One of a test's own calls that reads as `text`, and whether each such call keeps a claim.
pub fn repeat<'a>(calls: &'a [Invocation], text: &str, claim: &str) -> Option<(&'a Invocation, bool)> {
    let matching = calls
        .iter()
        .filter(|call| call.depth == 0 && text.starts_with(&call.function.name) && describe_call(call) == text);
    let judged = matching
        .filter_map(|call| Some((call, Point::Exit(call.function.clone()).parse(claim)?.holds(Frame::of(call))?)));
    judged.min_by_key(|(_, holds)| *holds)
}

/// The lock's invariants, as they apply to the program as it now stands.
pub struct Baseline {
    pub model: Model,
    /// What the lock speaks of that is gone.
    pub gone: Vec<String>,
}

impl Session<'_> {
    pub fn baseline(&self, lock: &Lock, learned: &Learned) -> Baseline {
        let signatures: Vec<Arc<Signature>> = learned.calls.sorted().into_iter().map(|(it, _)| it.clone()).collect();
        let traced: HashMap<FunctionId, &Arc<Signature>> =
            signatures.iter().filter_map(|it| Some((self.program.function_of(it)?, it))).collect();
        let ids: HashMap<String, FunctionId> = keys(self.program).into_iter().zip(0..).collect();
        let (mut stored, mut gone) = (Vec::new(), Vec::new());
        for (key, function) in &lock.functions {
            let texts = function
                .invariants
                .iter()
                .map(|text| (text, true))
                .chain(function.observed.iter().map(|text| (text, false)));
            match ids.get(key).map(|id| traced.get(id)) {
                None => gone.push(format!("`{key}` is renamed or removed")),
                Some(None) => {}
                Some(Some(&signature)) => stored.extend(texts.map(|text| (Point::Exit(signature.clone()), text))),
            }
        }
        stored.extend(
            lock.types
                .iter()
                .flat_map(|(name, of)| of.invariants.iter().map(|text| (Point::Type(name.clone()), (text, true)))),
        );
        let mut invariants = Vec::new();
        for (point, (text, guaranteed)) in stored {
            let exists = |method: &str| {
                self.program.functions.iter().any(|it| it.owner() == Some(point.name()) && it.short_name() == method)
            };
            match point.parse(text) {
                Some(Claim::Order(rule)) if !rule.atoms.iter().all(|atom| exists(&atom.name)) => {
                    gone.push(format!("`{text}` names a method of `{}` that is renamed or removed", point.name()));
                }
                Some(claim) => invariants.push(Invariant { point, claim, guaranteed, support: 0, refuted: false }),
                None => gone.push(format!("`{text}` does not fit the signature of `{}`", point.name())),
            }
        }
        Baseline { model: Model::of(invariants, &signatures), gone }
    }

    /// Pol's statistical kill, on the tests whose source is as the lock knows it.
    pub fn check(&self, lock: &Lock, sources: &TestSources) -> Result<(Check, Vec<Suspect>)> {
        let Baseline { mut model, gone } = self.baseline(lock, &learn::unmined(&self.trusted_runs())?);
        let (mut check, mut broken) =
            (Check { gone, invariants: model.invariants.len(), ..Check::default() }, BTreeMap::new());
        let (mut tally, mut verdicts) = (Tally::default(), Vec::new());
        for (test, runs) in self.trusted_runs() {
            let name = &self.bench.tests[test].test.name;
            let (key, fingerprint) = sources.identify(name);
            let (histories, _) = learn::read_linked(&runs[0], |call| model.confirm(&call, &mut tally))?;
            model.confirm_order(&histories, &mut tally);
            if lock.tests.get(&key) != Some(&fingerprint) {
                check.unjudged_tests.push(name.clone());
                continue;
            }
            let runs =
                runs.iter().map(|run| learn::all_violations(&model, test, run)).collect::<Result<Vec<Violations>>>()?;
            let convicting = kill::recurring(&runs, lock.thresholds.get(&key).copied().unwrap_or(0));
            let changed = self.changed_results(lock, test, &key)?;
            verdicts.push((test, !convicting.is_empty() || !changed.is_empty()));
            check.violations.extend(changed);
            convicting.into_iter().for_each(|(id, violation)| _ = broken.entry(id).or_insert(violation.clone()));
        }
        model.settle(&tally, true);
        let is_unused = |invariant: &&Invariant| invariant.support == 0 && !invariant.refuted;
        let unused = model.invariants.iter().filter(is_unused);
        check.gone.extend(unused.map(|it| {
            format!("`{}` applies to no call of `{}`; was a field renamed or removed?", it.text(), it.point.name())
        }));
        let mut broken: Vec<(InvariantId, kill::Violation)> = broken.into_iter().collect();
        broken.sort_by_key(|(_, violation)| (violation.order, violation.test));
        check.judged_tests = verdicts.len();
        check
            .violations
            .splice(0..0, broken.iter().map(|(id, violation)| self.violation(&model.invariants[*id], violation)));
        let breaking =
            broken.iter().filter_map(|(_, violation)| self.program.function_of(&violation.call.function)).collect();
        Ok((check, self.changed_suspects(lock, &verdicts, &breaking)))
    }

    fn changed_results(&self, lock: &Lock, test: usize, key: &str) -> Result<Vec<Violation>> {
        let profile = &self.bench.tests[test];
        let known: Vec<_> = lock
            .functions
            .values()
            .flat_map(|it| &it.unasserted)
            .filter(|it| it.test == key && !profile.varies)
            .collect();
        let calls = if known.is_empty() { Vec::new() } else { profile.traces[0].calls()? };
        let changed = known.into_iter().filter_map(|known| {
            let (call, _) = repeat(&calls, &known.call, &known.gives).filter(|(_, holds)| !holds)?;
            let point = Point::Exit(call.function.clone());
            let invariant =
                Invariant { claim: point.parse(&known.gives)?, point, guaranteed: false, support: 0, refuted: false };
            Some(self.violation(&invariant, &kill::Violation::new(0, test, call, &invariant, Frame::of(call))))
        });
        Ok(changed.collect())
    }

    fn violation(&self, invariant: &Invariant, violation: &kill::Violation) -> Violation {
        let function = &violation.call.function;
        Violation {
            function: function.name.clone(),
            file: function.file.clone(),
            line: function.line as usize,
            at: invariant.point.place().into(),
            invariant: invariant.text(),
            test: self.bench.tests[violation.test].test.name.clone(),
            call: describe_call(&violation.call),
            values: describe_values(violation),
        }
    }

    /// The functions that were edited or that broke an invariant, ranked by which tests run them.
    /// `verdicts` tells for each judged test whether it left the baseline.
    fn changed_suspects(
        &self,
        lock: &Lock,
        verdicts: &[(usize, bool)],
        breaking: &BTreeSet<FunctionId>,
    ) -> Vec<Suspect> {
        let (program, keys, mut suspects) = (self.program, keys(self.program), Vec::new());
        for (block, body) in program.blocks.iter().enumerate().filter(|(_, block)| block.parent.is_none()) {
            let (id, function) = (body.function, &program.functions[body.function]);
            let is_edited = lock.functions.get(&keys[id]).is_none_or(|known| known.code != program.code_hash(id));
            let running = verdicts.iter().filter(|(test, _)| self.bench.tests[*test].reach.blocks.contains(&block));
            let (failing, passing): (Vec<&(usize, bool)>, Vec<_>) = running.partition(|(_, left)| *left);
            if failing.is_empty() || !(is_edited || breaking.contains(&id)) {
                continue;
            }
            let spectrum =
                ochiai(failing.len() as f64, passing.len() as f64, verdicts.iter().filter(|(_, left)| *left).count());
            let evidence = [
                (Source::Spectrum, spectrum),
                (Source::Changes, is_edited.into()),
                (Source::Invariants, breaking.contains(&id).into()),
            ];
            suspects.push(Suspect {
                function: function.name.clone(),
                file: program.source(function.file).name.clone(),
                lines: [function.line, program.source(function.file).line(function.range.end)],
                cause: 1,
                evidence: evidence.into(),
                failing_tests: failing.iter().map(|(test, _)| self.bench.tests[*test].test.name.clone()).collect(),
                passing_tests: passing.len(),
                notes: is_edited.then(|| "it was edited after the baseline was accepted".into()).into_iter().collect(),
                ..Suspect::default()
            });
        }
        let scores = locate::combine(&suspects.iter().map(|suspect| suspect.evidence.clone()).collect::<Vec<_>>());
        suspects.iter_mut().zip(scores).for_each(|(suspect, score)| suspect.score = score);
        suspects.sort_by(|a, b| b.score.total_cmp(&a.score));
        suspects
    }
}
