//! Holds the tests' traces to the invariants in `invmine.lock`.

use super::learn::{self, Learned};
use super::locate::{Clue, Suspect};
use super::lock_secrets::spells_hidden_value;
use crate::workspace::Traced;
use anyhow::{Result, ensure};
use index_vec::IndexVec;
use invmine_analysis::invariant::{Claim, Frame, Invariant, Model, Point, Tally};
use invmine_analysis::is_type_named;
use invmine_analysis::kill::{self, Violation, Violations};
use invmine_analysis::locate::{self, Source, ochiai};
use invmine_model::{Block, Breach, FunctionId, Program, TestName, call_text};
use invmine_run::{Profile, Stability, Suite};
use invmine_runtime::trace::{Invocation, Signature};
use invmine_source::{OperatorChoice, TestSources, scan};
use invmine_store::{Lock, LockPart};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

#[derive(Default)]
pub struct Conformance {
    pub invariants: usize,
    pub judged_tests: usize,
    /// New or edited since the lock was written.
    pub unjudged_tests: Vec<TestName>,
    pub gone: Vec<Gone>,
    /// The first to happen comes first.
    pub breaches: Vec<Breach>,
    pub suspects: Vec<Suspect>,
}

/// Why a lock says nothing about the tests as they are.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("no test calls a traced function, so nothing can be checked")]
    Uncalled,
    #[error("the lock knows none of these functions; run `cargo invmine accept` with the same packages")]
    OtherFunctions,
    #[error(
        "every test is new or edited, so no invariant of the lock can be judged; run `cargo invmine accept` if the change is meant"
    )]
    OtherTests,
    #[error(
        "no invariant of the lock applies to a call that the tests make; run `cargo invmine accept` if the change is meant"
    )]
    Inapplicable,
}

/// What the lock speaks of that is renamed or removed. `of` is a function or a type.
pub enum Gone {
    Function(String),
    Method { invariant: String, of: String },
    Parameter { invariant: String, of: String },
    Field { invariant: String, of: String },
}

/// One of a test's own calls that reads as `text`, and whether each such call keeps a claim.
pub fn repeat<'a>(calls: &'a [Invocation], text: &str, claim: &str) -> Option<(&'a Invocation, bool)> {
    let own = calls.iter().filter(|call| call.depth == 0 && text.starts_with(&call.function.name));
    let matching = own.filter(|call| call_text(&call.function.name, &call.inputs) == text);
    let holds = |call: &Invocation| Point::Exit(call.function.clone()).parse(claim)?.holds(Frame::of(call));
    matching.filter_map(|call| Some((call, holds(call)?))).min_by_key(|(_, holds)| *holds)
}

/// The lock's invariants, as they apply to the program as it now stands.
pub fn locked_model(lock: &Lock, program: &Program, learned: &Learned) -> (Model, Vec<Gone>) {
    let signatures: Vec<Arc<Signature>> = learned.calls.sorted().into_iter().map(|(it, _)| it.clone()).collect();
    let traced: HashMap<_, _> = signatures.iter().filter_map(|it| Some((program.function_of(it)?, it))).collect();
    let ids: HashMap<String, FunctionId> =
        program.function_keys().into_iter().zip(program.functions.indices()).collect();
    let (mut stored, mut gone, mut invariants) = (Vec::new(), Vec::new(), IndexVec::new());
    for (key, function) in &lock.functions {
        gone.extend((!ids.contains_key(key)).then(|| Gone::Function(key.clone())));
        let Some(&signature) = ids.get(key).and_then(|id| traced.get(id)) else { continue };
        for (texts, guaranteed) in [(&function.invariants, true), (&function.observed, false)] {
            stored.extend(texts.iter().map(|text| (Point::Exit(signature.clone()), text, guaranteed)));
        }
    }
    for (key, of_type) in &lock.types {
        // A type's key is shorter once its namesakes are gone.
        let now = program.functions.iter().find(|it| it.owner.0.join("::") == *key).map_or(key, |it| &it.owner_key);
        stored.extend(of_type.invariants.iter().map(|text| (Point::Type(now.clone()), text, true)));
    }
    for (point, text, guaranteed) in stored {
        let methods = program.functions.iter().filter(|it| is_type_named(&it.owner_key, point.name()));
        let (invariant, of) = (text.clone(), point.name().to_owned());
        match point.parse(text) {
            Some(Claim::Order(rule))
                if !rule.atoms.iter().all(|atom| methods.clone().any(|it| it.short_name == atom.name)) =>
            {
                gone.push(Gone::Method { invariant, of })
            }
            Some(claim) => drop(invariants.push(Invariant { point, claim, guaranteed, support: 0, refuted: false })),
            None => gone.push(Gone::Parameter { invariant, of }),
        }
    }
    (Model::of(invariants, &signatures), gone)
}

/// Adds what the lock guarantees of the functions that are as it knows them.
pub fn adopt_locked(lock: &Lock, program: &Program, tests: &Suite, learned: &mut Learned) -> Result<()> {
    let mut lock = lock.clone();
    for (id, key) in program.function_keys().iter_enumerated() {
        if lock.functions.get(key).is_none_or(|known| known.code != program.code_hash(id)) {
            lock.functions.remove(key);
            lock.types.remove(&program.functions[id].owner_key);
        }
    }
    // The tests show the rules on call order by themselves.
    for of_type in lock.types.values_mut() {
        of_type
            .invariants
            .retain(|text| Point::Type(String::new()).parse(text).is_some_and(|it| !matches!(it, Claim::Order(_))));
    }
    learned.adopt(locked_model(&lock, program, learned).0, tests)
}

/// Pol's statistical kill, on the tests whose source is as the lock knows it.
pub fn check(lock: &Lock, program: &Program, tests: &Suite, sources: &TestSources) -> Result<Conformance> {
    let learned = learn::counted(&tests.trusted_runs())?;
    ensure!(!learned.calls.sorted().is_empty(), Unfit::Uncalled);
    let is_known = program.function_keys().iter().any(|key| lock.functions.contains_key(key));
    ensure!(is_known, Unfit::OtherFunctions);
    let (mut model, gone) = locked_model(lock, program, &learned);
    let mut found = Conformance { gone, invariants: model.invariants.len(), ..Conformance::default() };
    let (mut tally, mut broken, mut judged, mut results) = (Tally::default(), BTreeMap::new(), Vec::new(), Vec::new());
    for batch in Vec::from_iter(tests.trusted()).chunks(learn::BATCH) {
        let checked = batch.par_iter().map(|test| check_runs(&model, test)).collect::<Result<Vec<_>>>()?;
        for (&test, (own, runs)) in batch.iter().zip(checked) {
            tally.absorb(&own);
            let Some(key) = sources.key_in(&lock.tests, test.name()) else {
                found.unjudged_tests.push(test.name().clone());
                continue;
            };
            let convicting = kill::recurring(&runs, lock.thresholds.get(&key).copied().unwrap_or(0));
            let changed = changed_results(lock, test, &key)?;
            judged.push((test, !convicting.is_empty() || !changed.is_empty()));
            results.extend(changed);
            for (id, violation) in convicting {
                broken.entry(id).or_insert_with(|| learn::breach(&model.invariants[id], violation, tests));
            }
        }
    }
    model.settle(&tally, true);
    let is_unused = |invariant: &&Invariant| invariant.support == 0 && !invariant.refuted && invariant.rule().is_none();
    let is_owed = lock.functions.values().any(|it| !it.invariants.is_empty() || !it.observed.is_empty());
    ensure!(!judged.is_empty(), Unfit::OtherTests);
    let is_judged =
        !is_owed || !results.is_empty() || !broken.is_empty() || model.invariants.iter().any(|it| !is_unused(&it));
    ensure!(is_judged, Unfit::Inapplicable);
    // It may lack support because its values are hidden now.
    let has_secrets = tests.all.iter().any(|test| test.secret.is_some());
    let may_be_shown = |invariant: &&Invariant| !has_secrets || !spells_hidden_value(&invariant.text());
    for unused in model.invariants.iter().filter(is_unused).filter(may_be_shown) {
        found.gone.push(Gone::Field { invariant: unused.text(), of: unused.point.name().to_owned() });
    }
    let mut breaches = Vec::from_iter(broken.into_values());
    breaches.sort_by_key(|Breach { violation, .. }| (violation.order, violation.test));
    let breaking: Vec<_> =
        breaches.iter().filter_map(|breach| program.function_of(&breach.violation.function)).collect();
    breaches.extend(results);
    let suspects = suspects(lock, program, &judged, &breaking);
    Ok(Conformance { judged_tests: judged.len(), breaches, suspects, ..found })
}

/// What the test's first run supports, and what each run breaks.
fn check_runs(model: &Model, test: &Profile) -> Result<(Tally, Vec<Violations>)> {
    let (mut tally, mut first) = (Tally::default(), Violations::default());
    let (histories, _) = learn::read_linked(&test.traces[0], |call| {
        model.confirm(&call, &mut tally);
        first.check_those(|_| true, model, test.id, &call);
    })?;
    model.confirm_order(&histories, &mut tally);
    first.check_order(model, test.id, &histories);
    let others = test.traces[1..].iter().map(|run| learn::all_violations(model, test.id, run));
    Ok((tally, [Ok(first)].into_iter().chain(others).collect::<Result<_>>()?))
}

fn changed_results(lock: &Lock, test: &Profile, key: &str) -> Result<Vec<Breach>> {
    let known = Vec::from_iter(lock.functions.values().flat_map(|it| &it.unasserted).filter(|it| it.test == key));
    let calls = if known.is_empty() || test.varies() { Vec::new() } else { test.traces[0].calls()? };
    let changed = known.into_iter().filter_map(|known| {
        let (call, _) = repeat(&calls, &known.call, &known.gives).filter(|(_, holds)| !holds)?;
        let point = Point::Exit(call.function.clone());
        let invariant =
            Invariant { claim: point.parse(&known.gives)?, point, guaranteed: false, support: 0, refuted: false };
        let violation = Violation::new(0, test.id, call, &invariant, Frame::of(call));
        Some(Breach { invariant, violation, test: test.name().clone() })
    });
    Ok(changed.collect())
}

/// The functions that were edited or that broke an invariant, ranked by which tests run them.
/// `judged` tells for each test whether it left the baseline.
fn suspects(lock: &Lock, program: &Program, judged: &[(&Profile, bool)], breaking: &[FunctionId]) -> Vec<Suspect> {
    let (keys, all_failing, mut suspects) =
        (program.function_keys(), judged.iter().filter(|it| it.1).count(), Vec::new());
    for (block, &Block { function, .. }) in program.blocks.iter_enumerated().filter(|(_, it)| it.parent.is_none()) {
        let is_edited =
            lock.functions.get(&keys[function]).is_none_or(|known| known.code != program.code_hash(function));
        let running = judged.iter().filter(|(test, _)| test.reach.blocks.contains(&block));
        let (failing, passing): (Vec<&(&Profile, bool)>, Vec<_>) = running.partition(|(_, left)| *left);
        if failing.is_empty() || !(is_edited || breaking.contains(&function)) {
            continue;
        }
        let evidence = locate::Evidence::from([
            (Source::Spectrum, ochiai(failing.len() as f64, passing.len() as f64, all_failing)),
            (Source::Changes, is_edited.into()),
            (Source::Invariants, breaking.contains(&function).into()),
        ]);
        let failing_tests = failing.iter().map(|(test, _)| test.name().to_string()).collect();
        let (clues, passing_tests) = (Vec::from_iter(is_edited.then_some(Clue::EditedSinceLock)), passing.len());
        suspects.push(Suspect { evidence, failing_tests, passing_tests, clues, ..Suspect::new(block) });
    }
    let scores = locate::combine(&Vec::from_iter(suspects.iter().map(|suspect| suspect.evidence.clone())));
    let mut suspects = Vec::from_iter(suspects.into_iter().zip(scores).map(|(it, score)| Suspect { score, ..it }));
    suspects.sort_by(|a, b| b.score.total_cmp(&a.score));
    suspects
}

impl Traced<'_> {
    /// A heavy test's one trace holds a large sample of its calls. It is run again only to tell a breach from chance.
    pub fn check(mut self, lock: &Lock) -> Result<(Self, Result<Conformance, Unfit>)> {
        let project = self.workspace.request.project;
        let program = self.workspace.program;
        let sources = self.workspace.test_sources();
        let is_partial = project.packages.len() < project.members.len();
        let whole = is_partial.then(|| scan(&project.with_all_members(), OperatorChoice::NONE));
        let lock = &LockPart::new(program, whole.as_ref().unwrap_or(program), |_| true).of(lock);
        let mut found = check(lock, program, &self.baseline.tests, &sources);
        let has_breaches = found.as_ref().is_ok_and(|found| !found.breaches.is_empty());
        if has_breaches && self.baseline.tests.all.iter().any(|test| test.stability() == Stability::Unknown) {
            self = self.deepen()?;
            found = check(lock, program, &self.baseline.tests, &sources);
        }
        Ok((self, found.map(Ok).or_else(|error| error.downcast().map(Err))?))
    }
}
