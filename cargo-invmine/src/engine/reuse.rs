//! Decides which verdicts of earlier runs still hold, from the code and the tests that each rests on.

use super::{baseline::Baseline, learn::Learned};
use crate::model::{Blocks, Function, Instrumentation, MutantId, Outcome};
use crate::model::{Program, TestId, TestName, Unit, Verdict, data_hash};
use crate::run::Profile;
use crate::store::{Cache, LogEntry, VerdictLog};
use anyhow::Result;
use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use std::collections::{HashMap, HashSet};

pub struct KnownVerdicts<'a> {
    program: &'a Program,
    log: VerdictLog,
    by_name: HashMap<&'a TestName, &'a Profile>,
    /// For each test: a hash of its source, and the functions that it runs.
    tests: IndexVec<TestId, (String, FixedBitSet)>,
    /// For each function, a hash of the invariants that its calls are held to.
    invariants: Vec<String>,
    /// The functions that may run unseen: inside the build, or with no markers.
    unseen: FixedBitSet,
    /// The tests that an earlier run has tried for flakiness.
    pub steady: HashSet<TestName>,
}

fn functions_of(program: &Program, blocks: &Blocks) -> FixedBitSet {
    blocks.iter().map(|&block| program.blocks[block].function.index()).collect()
}

impl<'a> KnownVerdicts<'a> {
    pub fn open(cache: &Cache, program: &'a Program, baseline: &'a Baseline, learned: &Learned) -> Result<Self> {
        let mut claims = HashMap::<&str, Vec<String>>::new();
        for invariant in learned.model.invariants.iter().filter(|it| it.guaranteed && !it.refuted) {
            claims.entry(invariant.point.name()).or_default().push(invariant.text());
        }
        let claims: HashMap<&str, String> = claims.into_iter().map(|(name, texts)| (name, data_hash(&texts))).collect();
        let held_to =
            |function: &Function| data_hash(&[&function.name, &function.owner_key].map(|it| claims.get(&**it)));

        let (Instrumentation { plan, run_in_build, .. }, tests) =
            (&baseline.instrumentation, baseline.tests.all.iter());
        let mut unseen = functions_of(program, &run_in_build.blocks);
        unseen
            .extend(program.functions.indices().filter(|&id| !plan.is_on(program, Unit::Blocks(id))).map(usize::from));
        let doctests = tests.clone().map(Profile::name).filter(|name| name.doctest().is_some());
        let of_test = |it: &Profile| (cache.outline.of_test(it.name()), functions_of(program, &it.reach.blocks));
        let (log, steady) = (cache.verdict_log(program, doctests.cloned().collect())?, cache.steady_tests());
        let by_name = tests.clone().map(|test| (test.name(), test)).collect();
        let (tests, invariants) = (tests.map(of_test).collect(), program.functions.iter().map(held_to).collect());
        Ok(Self { program, log, by_name, tests, invariants, unseen, steady })
    }

    /// `reaching` gives the tests that run the mutant's code now.
    pub fn find(&self, id: MutantId, reaching: impl FnOnce() -> Vec<&'a Profile>) -> Option<Verdict> {
        let LogEntry { verdict, functions, grounds, .. } = self.log.entries.get(&self.program.mutants[id].key)?;
        let reaching = reaching();
        let is_covered = self.needed(id, verdict, &reaching).is_subset(functions);
        (is_covered && self.grounds(verdict, functions, &reaching)? == *grounds).then(|| verdict.clone())
    }

    /// `entered` are the blocks that ran while the mutant was tried.
    pub fn record(&self, id: MutantId, verdict: &Verdict, reaching: &[&Profile], entered: &Blocks) -> Result<()> {
        let functions = &functions_of(self.program, entered) | &self.needed(id, verdict, reaching);
        let Some(grounds) = self.grounds(verdict, &functions, reaching) else { return Ok(()) };
        let key = self.program.mutants[id].key.clone();
        self.log.append(&LogEntry { key, verdict: verdict.clone(), functions, grounds })
    }

    /// The functions that a verdict rests on, whatever ran with the mutant.
    fn needed(&self, id: MutantId, verdict: &Verdict, reaching: &[&Profile]) -> FixedBitSet {
        let (program, mutant, mut functions) = (self.program, &self.program.mutants[id], self.unseen.clone());
        functions.extend(mutant.function.map(usize::from));
        // A hang is measured against the correct run, and a survivor is compared with it.
        let killer = verdict.killer().and_then(|name| self.by_name.get(name).copied());
        let compared = match verdict.outcome() {
            Outcome::Killed => &[],
            Outcome::Hung => killer.as_slice(),
            _ => reaching,
        };
        for test in compared {
            functions.union_with(&self.tests[test.id].1);
        }
        // Whether a changed constant compiles is decided where it is used.
        if mutant.site.is_none() {
            let name = mutant.item.rsplit("::").next().unwrap_or_default();
            let may_use =
                |it: &Function| verdict.test.is_none() || program.source(it.file).text[it.range.clone()].contains(name);
            functions
                .extend(program.functions.indices().filter(|&id| may_use(&program.functions[id])).map(usize::from));
        }
        functions
    }

    /// For a kill, the test that failed. For a miss, every test that runs the mutant, and the
    /// invariants that it kept. `None` for a verdict that is not worth the doubt.
    fn grounds(&self, verdict: &Verdict, ran: &FixedBitSet, reaching: &[&Profile]) -> Option<String> {
        if let Some(name) = verdict.killer() {
            return self.by_name.get(name).filter(|test| !test.is_flaky()).map(|test| self.tests[test.id].0.clone());
        }
        let tests = reaching.iter().map(|it| (&self.tests[it.id].0, it.is_flaky(), (!it.varies).then_some(it.steps)));
        let invariants = ran.ones().map(|function| self.invariants.get(function));
        (verdict.outcome() != Outcome::Statistical)
            .then(|| data_hash(&(Vec::from_iter(tests), Vec::from_iter(invariants))))
    }
}
