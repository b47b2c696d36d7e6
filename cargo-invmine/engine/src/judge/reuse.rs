//! Decides which verdicts of earlier runs still hold, from the code and the tests that each rests on.

use crate::{baseline::Baseline, learn::Learned, mining::Mining};
use anyhow::Result;
use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use invmine_model::{Blocks, Doubt, Evidence, Function, Instrumentation, MutantId, Outcome};
use invmine_model::{Program, Reach, TestId, TestName, Unit, Variables, Verdict, data_hash, was_read};
use invmine_run::{LIGHT_STEPS, Profile};
use invmine_runtime::switch::slot::{ANY_FILE, variable_bits};
use invmine_source::Outline;
use invmine_store::{Cache, LogEntry, VerdictLog, environment_hash};
use invmine_system::locked;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Mutex, OnceLock};

pub struct KnownVerdicts<'a> {
    program: &'a Program,
    pub outline: &'a Outline,
    instrumentation: &'a Instrumentation,
    log: VerdictLog,
    series: u64,
    by_name: HashMap<&'a TestName, &'a Profile>,
    /// For each test: a hash of its source, and the functions that it runs.
    tests: IndexVec<TestId, (String, FixedBitSet)>,
    mining: &'a Mining<'a>,
    invariants: OnceLock<Vec<String>>,
    /// The functions that may run unseen: inside the build, or with no markers.
    unseen: FixedBitSet,
    in_build: FixedBitSet,
    /// Those that were read with any mutant.
    variables: Mutex<Variables>,
    /// The tests that an earlier run has tried for flakiness.
    pub steady: HashSet<TestName>,
}

fn functions_of(program: &Program, blocks: &Blocks) -> FixedBitSet {
    blocks.iter().map(|&block| program.blocks[block].function.index()).collect()
}

/// For each function, a hash of the invariants that its calls are held to.
fn invariants_by_function(program: &Program, learned: &Learned) -> Vec<String> {
    let mut claims = HashMap::<&str, Vec<String>>::new();
    for invariant in learned.model.invariants.iter().filter(|it| it.guaranteed && !it.refuted) {
        claims.entry(invariant.point.name()).or_default().push(invariant.text());
    }
    let claims: HashMap<&str, String> = claims.into_iter().map(|(name, texts)| (name, data_hash(&texts))).collect();
    let held_to = |function: &Function| data_hash(&[&function.name, &function.owner_key].map(|it| claims.get(&**it)));
    program.functions.iter().map(held_to).collect()
}

impl<'a> KnownVerdicts<'a> {
    /// `tree` is a hash of the files that the tests can read.
    pub fn open(
        cache: &'a Cache,
        tree: &str,
        program: &'a Program,
        baseline: &'a Baseline,
        mining: &'a Mining,
    ) -> Result<Self> {
        let (Instrumentation { plan, run_in_build, .. }, tests) =
            (&baseline.instrumentation, baseline.tests.all.iter());
        let in_build = functions_of(program, &run_in_build.blocks);
        let mut unseen = in_build.clone();
        unseen
            .extend(program.functions.indices().filter(|&id| !plan.is_on(program, Unit::Blocks(id))).map(usize::from));
        let doctests = tests.clone().map(Profile::name).filter(|name| name.doctest().is_some());
        let of_test = |it: &Profile| (cache.outline.of_test(it.name()), functions_of(program, &it.reach.blocks));
        let (log, steady) = (cache.verdict_log(program, doctests.cloned().collect())?, cache.steady_tests());
        let by_name = tests.clone().map(|test| (test.name(), test)).collect();
        let (tests, invariants) = (tests.map(of_test).collect(), OnceLock::new());
        let (outline, instrumentation, variables) = (&cache.outline, &baseline.instrumentation, Mutex::default());
        Ok(Self {
            program,
            outline,
            instrumentation,
            log,
            series: cache.series(tree)?,
            by_name,
            tests,
            mining,
            invariants,
            unseen,
            in_build,
            variables,
            steady,
        })
    }

    /// The verdict that an earlier run gave, or why it need not hold. `reaching` gives the tests that run its code now.
    pub fn find(&self, id: MutantId, reaching: impl FnOnce() -> Vec<&'a Profile>) -> Option<Result<Verdict, Doubt>> {
        let LogEntry { verdict, functions, variables, grounds, series, lacks_invariants, .. } =
            self.log.entries.get(&self.program.mutants[id].key)?;
        let reaching = reaching();
        if *series == self.series_with(variables, &reaching) && (!lacks_invariants || self.mining.is_left_out()) {
            locked(&self.variables).extend(variables);
            return Some(Ok(verdict.clone()));
        }
        let is_covered = self.needed(id, verdict, &reaching).is_subset(functions);
        Some(match (&self.log.changed, self.grounds(id, verdict, functions, variables, &reaching)) {
            (Some(fact), _) => Err(Doubt::Changed(fact.clone())),
            (_, Err(doubt)) => Err(doubt),
            (_, Ok(now)) if !is_covered || Some(&now) != grounds.as_ref() => Err(Doubt::Edited),
            _ => {
                locked(&self.variables).extend(variables);
                Ok(verdict.clone())
            }
        })
    }

    /// The test that last failed with a mutant. Running it first can never give a stale verdict.
    pub fn hint(&self, id: MutantId) -> Option<TestId> {
        let verdict = &self.log.entries.get(&self.program.mutants[id].key)?.verdict;
        Some(self.by_name.get(verdict.killer().filter(|_| verdict.outcome() == Outcome::Killed)?)?.id)
    }

    /// `entered` is what ran while the mutant was tried.
    pub fn record(&self, id: MutantId, verdict: &Verdict, reaching: &[&Profile], entered: &Reach) -> Result<()> {
        let functions = &functions_of(self.program, &entered.blocks) | &self.needed(id, verdict, reaching);
        let (key, variables) = (self.program.mutants[id].key.clone(), entered.variables.clone());
        let grounds = self.grounds(id, verdict, &functions, &variables, reaching).ok();
        locked(&self.variables).extend(&variables);
        if verdict.is_unjudged() {
            // What the sandbox refuses depends on what is outside, so no report is reused either.
            locked(&self.variables).extend(variable_bits(ANY_FILE.as_bytes()));
        }
        if verdict.outcome() == Outcome::Statistical || verdict.is_unjudged() {
            return Ok(());
        }
        let series = self.series_with(&variables, reaching);
        let lacks_invariants = verdict.outcome() == Outcome::Survived && self.mining.is_left_out();
        self.log.append(&LogEntry {
            key,
            verdict: verdict.clone(),
            functions,
            variables,
            grounds,
            series,
            lacks_invariants,
        })
    }

    fn series_with(&self, read: &Variables, reaching: &[&Profile]) -> String {
        let variables = reaching.iter().flat_map(|test| &test.reach.variables).chain(read).copied().collect();
        data_hash(&(self.series, environment_hash(&variables)))
    }

    /// All the variables that the verdicts rest on. `None` if a test may depend on more than it is seen to.
    pub fn variables(&self) -> Option<Variables> {
        let of_tests = self.by_name.values().flat_map(|test| &test.reach.variables);
        let all = of_tests.chain(&*locked(&self.variables)).copied().collect();
        (self.by_name.values().all(|test| test.is_repeatable()) && !was_read(&all, ANY_FILE.as_bytes())).then_some(all)
    }

    /// The functions that a verdict rests on, whatever ran with the mutant.
    fn needed(&self, id: MutantId, verdict: &Verdict, reaching: &[&Profile]) -> FixedBitSet {
        let (mutant, mut functions) = (&self.program.mutants[id], self.unseen.clone());
        functions.extend(mutant.function.map(usize::from));
        // A hang is measured against the correct run, and a survivor is compared with it.
        let compared = self.witnesses(verdict, reaching).ok().filter(|_| verdict.outcome() != Outcome::Killed);
        for test in compared.into_iter().flatten() {
            functions.union_with(&self.tests[test.id].1);
        }
        functions
    }

    /// For a kill, the test that failed. For a hang, also the light tests, of which none failed. For a miss, all
    /// that run the mutant.
    fn witnesses<'t>(&'t self, verdict: &Verdict, reaching: &[&'t Profile]) -> Result<Vec<&'t Profile>, Doubt> {
        let killer = verdict.killer().map(|name| self.by_name.get(name).copied().ok_or(Doubt::Edited)).transpose()?;
        let is_witness = |test: &&Profile| match verdict.outcome() {
            Outcome::Killed | Outcome::Unviable => false,
            Outcome::Hung => test.steps <= LIGHT_STEPS && !test.waits_long(),
            _ => true,
        };
        Ok(reaching.iter().copied().filter(is_witness).chain(killer).collect())
    }

    /// Its witnesses, and for a miss the invariants that it kept.
    fn grounds(
        &self,
        id: MutantId,
        verdict: &Verdict,
        ran: &FixedBitSet,
        read: &Variables,
        reaching: &[&Profile],
    ) -> Result<String, Doubt> {
        let (killer, tests) = (verdict.killer(), self.witnesses(verdict, reaching)?);
        if was_read(read, ANY_FILE.as_bytes()) || !tests.iter().all(|test| test.is_repeatable()) {
            return Err(Doubt::Unrepeatable);
        }
        let variables = tests.iter().flat_map(|test| &test.reach.variables).chain(read).copied().collect();
        let tests =
            BTreeSet::from_iter(tests.iter().map(|it| (&self.tests[it.id].0, killer.is_none().then_some(it.steps))));
        let mut invariants = BTreeSet::new();
        if verdict.outcome().is_missed() {
            // The diagnosis that then follows meets the same error, and reports it.
            let learned = self.mining.learned().map_err(|_| Doubt::Edited)?;
            let all = self.invariants.get_or_init(|| invariants_by_function(self.program, learned));
            invariants.extend(ran.ones().map(|function| all.get(function)));
        }
        let mutant = &self.program.mutants[id];
        let users = match self.instrumentation.switch(self.program, id) {
            Some(_) if mutant.function.is_none_or(|it| self.program.functions[it].const_copy.is_none()) => {
                String::new()
            }
            // What uses a macro does not name the functions that expand it.
            None if mutant.function.is_some_and(|function| self.in_build.contains(function.index())) => {
                self.outline.exact.clone()
            }
            None if matches!(verdict.evidence, Evidence::DoctestDoesNotCompile | Evidence::BuildRanOut) => {
                self.outline.exact.clone()
            }
            // Its name is its macro's, or one that a caller of that gives.
            None if mutant.item.contains(['!', '$']) => self.outline.exact.clone(),
            _ => self.outline.of_users(mutant.short_item()),
        };
        Ok(data_hash(&(tests, invariants, users, environment_hash(&variables))))
    }
}
