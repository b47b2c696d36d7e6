//! Proposes assertions and tests from the leads of missed mutants. None is trusted yet.

use super::{CandidateId, patch::Candidate, syntax::Trees};
use crate::model::{Expectation, FunctionId, Missed, Program};
use index_vec::IndexVec;
use invmine_analysis::invariant::Claim;

/// So many digits of a mutant's key keep the names of new tests apart.
const TAG_DIGITS: usize = 6;

pub struct Proposals<'a> {
    pub program: &'a Program,
    pub missed: &'a [Missed],
    pub candidates: IndexVec<CandidateId, Candidate>,
    /// For each missed mutant, the best first.
    pub for_mutants: Vec<Vec<CandidateId>>,
    /// Those that the user asked for, whether or not they kill.
    pub asked: Vec<CandidateId>,
}

impl<'a> Proposals<'a> {
    pub fn new(program: &'a Program, missed: &'a [Missed], asked: &[(FunctionId, Claim)]) -> Self {
        let mut all = Self { program, missed, candidates: IndexVec::new(), for_mutants: Vec::new(), asked: Vec::new() };
        let trees = Trees::parse(program);
        for mutant in missed {
            let mut proposed = Vec::new();
            for (index, lead) in mutant.leads.iter().enumerate() {
                let Some(subject) = trees.subject(lead.function) else { continue };
                if let Expectation::Holds(claim) = &lead.expectation {
                    proposed.extend(subject.assertions(claim));
                }
                proposed.extend(trees.test(&subject, lead, &format!("{:.TAG_DIGITS$}{index}", mutant.key.0)));
            }
            let ids = proposed.into_iter().map(|candidate| all.add(candidate)).collect();
            all.for_mutants.push(ids);
        }
        let firsts = asked.iter().filter_map(|(id, claim)| trees.subject(*id)?.assertions(claim).into_iter().next());
        all.asked = firsts.map(|candidate| all.add(candidate)).collect();
        all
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
