//! Proposes assertions and tests for missed mutants. None is trusted yet.

use super::{CandidateId, Suggested, patch::Candidate, syntax::Trees};
use index_vec::IndexVec;
use invmine_analysis::invariant::Claim;
use invmine_model::{Event, Events, Expectation, FunctionId, Missed, Program};

pub struct Proposals<'a> {
    pub program: &'a Program,
    pub missed: &'a [Missed],
    pub candidates: IndexVec<CandidateId, Candidate>,
    /// For each missed mutant, the best first.
    pub for_mutants: Vec<Vec<CandidateId>>,
    /// Those that the user asked for, whether or not they kill.
    pub asked: Vec<CandidateId>,
    /// Those that a generated call has broken.
    refuted: Vec<CandidateId>,
}

impl<'a> Proposals<'a> {
    /// Missed mutants get assertions in the library only if it `may_assert`.
    pub fn new(program: &'a Program, missed: &'a [Missed], asked: &[(FunctionId, Claim)], may_assert: bool) -> Self {
        let mut all = Self {
            program,
            missed,
            candidates: IndexVec::new(),
            for_mutants: Vec::new(),
            asked: Vec::new(),
            refuted: Vec::new(),
        };
        let trees = Trees::parse(program);
        for mutant in missed {
            let mut proposed = Vec::new();
            for lead in &mutant.leads {
                let Some(subject) = trees.subject(lead.function) else { continue };
                if let (Expectation::Holds(claim), true) = (&lead.expectation, may_assert) {
                    proposed.extend(subject.assertions(claim).into_iter().map(|candidate| all.add(candidate)));
                }
                let is_taken = |name: &str| all.candidates.iter().any(|it| it.test.as_deref() == Some(name));
                proposed.extend(trees.test(&subject, lead, &is_taken).map(|candidate| all.add(candidate)));
            }
            all.for_mutants.push(proposed);
        }
        let firsts = asked.iter().filter_map(|(id, claim)| trees.subject(*id)?.assertions(claim).into_iter().next());
        all.asked = firsts.map(|candidate| all.add(candidate)).collect();
        all
    }

    pub fn standing(&self) -> impl Iterator<Item = CandidateId> {
        self.candidates.indices().filter(|id| !self.refuted.contains(id))
    }

    pub fn is_worth_verifying(&self) -> bool {
        self.standing().next().is_some()
    }

    /// Takes out every form of these assertions. Tells whether there was any.
    pub fn refute(&mut self, broken: &[&Suggested], events: &dyn Events) -> bool {
        for Suggested { function, code, .. } in broken {
            events.send(Event::BrokeAssertion(code));
            let is_it = |it: &Candidate| it.code == *code && self.program.functions[it.function].name == *function;
            self.refuted.extend(self.candidates.indices().filter(|&id| is_it(&self.candidates[id])));
        }
        !broken.is_empty()
    }

    /// One that is proposed again keeps its first id.
    fn add(&mut self, new: Candidate) -> CandidateId {
        let body = |candidate: &Candidate| candidate.test.as_ref().map(|name| candidate.code.replace(name, ""));
        let is_same =
            |known: &Candidate| known.insertions == new.insertions || (new.test.is_some() && body(known) == body(&new));
        self.candidates
            .position(|known| known.file == new.file && is_same(known))
            .unwrap_or_else(|| self.candidates.push(new))
    }
}
