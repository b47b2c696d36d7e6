//! Each mutant's verdict, with the code and the tests that it rests on.

use super::hash;
use super::outline::Outline;
use crate::build::plan::Unit;
use crate::build::suite::TestKind;
use crate::execute::learn::Learned;
use crate::execute::session::Session;
use crate::execute::worker::Reach;
use crate::mutate::{BlockId, FunctionId, MutantId, Program};
use crate::project::test_sources::doctest_place;
use crate::report::model::{Outcome, Verdict};
use crate::store::journal::{self, Journal};
use anyhow::Result;
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

/// The project as it was when the entries were written. One context has one list of functions.
#[derive(Serialize, Deserialize)]
struct Header {
    /// The hash of each one's code, and its line.
    functions: Vec<(String, usize)>,
    /// Their names hold their lines.
    doctests: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    id: String,
    verdict: Verdict,
    /// The functions that ran with the mutant, which may be others than run without it.
    #[serde(serialize_with = "write_set", deserialize_with = "read_set")]
    functions: FixedBitSet,
    /// A hash of the rest: see [`Verdicts::grounds`].
    grounds: String,
}

fn write_set<S: Serializer>(set: &FixedBitSet, output: S) -> Result<S::Ok, S::Error> {
    set.as_slice().serialize(output)
}

fn read_set<'de, D: Deserializer<'de>>(input: D) -> Result<FixedBitSet, D::Error> {
    let words = Vec::<usize>::deserialize(input)?;
    Ok(FixedBitSet::with_capacity_and_blocks(words.len() * usize::BITS as usize, words))
}

struct KnownTest {
    source: String,
    functions: FixedBitSet,
}

pub struct Verdicts {
    journal: Journal,
    entries: HashMap<String, Entry>,
    tests: Vec<KnownTest>,
    positions: HashMap<String, usize>,
    /// For each function, a hash of the invariants that its calls are held to.
    invariants: Vec<String>,
    /// The functions that may run unseen: inside the build, or with no markers.
    unseen: FixedBitSet,
    /// The tests that convicted a mutant in a run that finished, and so were tried for flakiness.
    pub(super) steady: HashSet<String>,
}

fn functions_of(program: &Program, blocks: impl IntoIterator<Item = BlockId>) -> FixedBitSet {
    let mut functions = FixedBitSet::with_capacity(program.functions.len());
    functions.extend(blocks.into_iter().map(|block| program.blocks[block].function));
    functions
}

impl Header {
    /// The entries whose functions are unchanged, with today's lines.
    fn carry_over(&self, old: &Self, entries: Vec<Entry>, program: &Program) -> HashMap<String, Entry> {
        if (old.functions.len(), old.doctests.len()) != (self.functions.len(), self.doctests.len()) {
            return HashMap::new();
        }
        let ids = 0..self.functions.len();
        let changed: FixedBitSet = ids.clone().filter(|&id| old.functions[id].0 != self.functions[id].0).collect();
        let file = |id: FunctionId| &*program.source(program.functions[id].file).name;
        let lines: HashMap<_, _> = ids.map(|id| ((file(id), old.functions[id].1), self.functions[id].1)).collect();
        let names: HashMap<_, _> = old.doctests.iter().zip(&self.doctests).collect();
        let mut entries: HashMap<_, _> = entries.into_iter().map(|entry| (entry.id.clone(), entry)).collect();
        entries.retain(|_, entry| entry.functions.is_disjoint(&changed));
        for Entry { verdict, .. } in entries.values_mut() {
            for lead in &mut verdict.evidence.leads {
                lead.line = lines.get(&(&*lead.file, lead.line)).copied().unwrap_or(lead.line);
            }
            if let Some((&before, &now)) = verdict.test.as_ref().and_then(|test| names.get_key_value(test)) {
                verdict.notes.iter_mut().for_each(|note| *note = note.replace(before, now));
                verdict.test = Some(now.clone());
            }
        }
        entries
    }
}

impl Verdicts {
    pub(super) fn open(path: PathBuf, outline: &Outline, session: &Session, learned: &Learned) -> Result<Self> {
        let (program, tests) = (session.program, &session.bench.tests);
        let doctests = tests.iter().filter(|it| matches!(it.test.kind, TestKind::Doctest { .. }));
        let mut doctests: Vec<String> = doctests.map(|it| it.test.name.clone()).collect();
        doctests.sort_by(|a, b| (doctest_place(a), a).cmp(&(doctest_place(b), b)));
        let functions = outline.functions.iter().cloned().zip(program.functions.iter().map(|it| it.line)).collect();
        let header = Header { functions, doctests };
        let entries =
            journal::read(&path).map(|(old, entries)| header.carry_over(&old, entries, program)).unwrap_or_default();

        let mut claims = HashMap::<&str, Vec<String>>::new();
        for invariant in learned.model.invariants.iter().filter(|it| it.guaranteed && !it.refuted) {
            claims.entry(invariant.point.name()).or_default().push(invariant.text());
        }
        let claims: HashMap<&str, String> = claims.into_iter().map(|(name, texts)| (name, hash(&texts))).collect();
        let invariants = program
            .functions
            .iter()
            .map(|function| hash(&[Some(&*function.name), function.owner()].map(|name| claims.get(name?))));
        let mut unseen = functions_of(program, Reach::of(session.pool.build_slot.1).blocks);
        unseen
            .extend((0..program.functions.len()).filter(|&id| !session.builder.plan.is_on(program, Unit::Blocks(id))));
        let known = tests.iter().map(|profile| KnownTest {
            source: outline.of_test(&profile.test),
            functions: functions_of(program, profile.reach.blocks.iter().copied()),
        });
        Ok(Self {
            journal: Journal::create(path, &header, entries.values())?,
            entries,
            tests: known.collect(),
            positions: tests.iter().map(|profile| profile.test.name.clone()).zip(0..).collect(),
            invariants: invariants.collect(),
            unseen,
            steady: HashSet::new(),
        })
    }

    pub fn is_steady(&self, verdict: &Verdict) -> bool {
        verdict.test.as_ref().is_some_and(|test| self.steady.contains(test))
    }

    pub fn has(&self, session: &Session, id: MutantId) -> bool {
        self.entries.contains_key(&session.program.mutants[id].id)
    }

    /// `reaching` are the tests that run the mutant's code now.
    pub fn find(&self, session: &Session, id: MutantId, reaching: &[usize]) -> Option<Verdict> {
        let entry = self.entries.get(&session.program.mutants[id].id)?;
        let is_covered = self.needed(session, id, &entry.verdict, reaching).is_subset(&entry.functions);
        (is_covered && self.grounds(session, &entry.verdict, &entry.functions, reaching)? == entry.grounds)
            .then(|| entry.verdict.clone())
    }

    /// `entered` are the blocks that ran while the mutant was tried.
    pub fn record(
        &self,
        session: &Session,
        id: MutantId,
        verdict: &Verdict,
        reaching: &[usize],
        entered: Vec<BlockId>,
    ) -> Result<()> {
        let functions = &functions_of(session.program, entered) | &self.needed(session, id, verdict, reaching);
        let Some(grounds) = self.grounds(session, verdict, &functions, reaching) else { return Ok(()) };
        let id = session.program.mutants[id].id.clone();
        self.journal.append(&Entry { id, verdict: verdict.clone(), functions, grounds })
    }

    /// The functions that a verdict rests on, whatever ran with the mutant.
    fn needed(&self, session: &Session, id: MutantId, verdict: &Verdict, reaching: &[usize]) -> FixedBitSet {
        let (program, mut functions) = (session.program, self.unseen.clone());
        let mutant = &program.mutants[id];
        functions.extend(mutant.function);
        // A hang is measured against the correct run, and a survivor is compared with it.
        if verdict.outcome != Outcome::Killed {
            let killer = verdict.test.iter().filter_map(|name| self.positions.get(name));
            let tests: Vec<&usize> =
                if verdict.outcome.is_kill() { killer.collect() } else { reaching.iter().collect() };
            tests.into_iter().for_each(|&test| functions.union_with(&self.tests[test].functions));
        }
        // Whether a changed constant compiles is decided where it is used.
        if mutant.site.is_none() {
            let name = mutant.item.rsplit("::").next().unwrap_or_default();
            let uses = |it: &crate::mutate::Function| program.source(it.file).text[it.range.clone()].contains(name);
            let is_unknown = verdict.test.is_none();
            functions.extend((0..program.functions.len()).filter(|&id| is_unknown || uses(&program.functions[id])));
        }
        functions
    }

    /// For a kill, the test that failed. For a miss, every test that runs the mutant, and the
    /// invariants that it kept. `None` for a verdict that is not worth the doubt.
    fn grounds(&self, session: &Session, verdict: &Verdict, ran: &FixedBitSet, reaching: &[usize]) -> Option<String> {
        let profiles = &session.bench.tests;
        match (verdict.outcome, &verdict.test) {
            (Outcome::Statistical, _) => None,
            (Outcome::Killed | Outcome::Hung, Some(name)) => {
                let test = *self.positions.get(name).filter(|&&test| !profiles[test].is_flaky())?;
                Some(self.tests[test].source.clone())
            }
            _ => {
                let of_test = |&test: &usize| {
                    let profile = &profiles[test];
                    (&self.tests[test].source, profile.is_flaky(), (!profile.varies).then_some(profile.steps))
                };
                let invariants = ran.ones().map(|function| self.invariants.get(function));
                Some(hash(&(Vec::from_iter(reaching.iter().map(of_test)), Vec::from_iter(invariants))))
            }
        }
    }
}
