//! Proposes assertions and tests from a report's evidence. None is trusted yet.

use super::new_test::Expectation;
use super::patch::Candidate;
use super::syntax::Trees;
use crate::mutate::{FunctionId, Program};
use crate::report::invariants::HANDFUL;
use crate::report::model::{Function, Lead, Mutant, Report};
use invmine_analysis::invariant::{Claim, Scope, Term};
use invmine_runtime::trace::Parameter;

pub struct Proposer<'a> {
    trees: Trees<'a>,
    report: &'a Report,
    pub candidates: Vec<Candidate>,
}

impl<'a> Proposer<'a> {
    pub fn new(program: &'a Program, report: &'a Report) -> Self {
        Self { trees: Trees::parse(program), report, candidates: Vec::new() }
    }

    fn find(&self, file: &str, line: usize) -> Option<(FunctionId, &'a Function)> {
        let traced =
            self.report.functions.iter().flatten().find(|function| function.file == file && function.line == line)?;
        Some((self.trees.program.function_at(file, line, &traced.name)?, traced))
    }

    /// Gives the ids of the candidates. One that is proposed again keeps its first id.
    fn add(&mut self, proposed: Vec<Candidate>) -> Vec<usize> {
        let body = |candidate: &Candidate| candidate.test.as_ref().map(|name| candidate.code.replace(name, ""));
        let id = |candidate: Candidate| {
            let is_same = |known: &Candidate| {
                known.file == candidate.file
                    && (known.insertions == candidate.insertions
                        || body(known).is_some_and(|it| Some(it) == body(&candidate)))
            };
            self.candidates.iter().position(is_same).unwrap_or_else(|| {
                self.candidates.push(candidate);
                self.candidates.len() - 1
            })
        };
        proposed.into_iter().map(id).collect()
    }

    pub fn for_mutant(&mut self, mutant: &Mutant) -> Vec<usize> {
        let leads = mutant.verdict.iter().flat_map(|verdict| &verdict.evidence.leads).enumerate();
        let proposed = leads
            .flat_map(|(index, lead)| self.follow(lead, &format!("{}{index}", &mutant.id[..6])).unwrap_or_default())
            .collect();
        self.add(proposed)
    }

    fn follow(&self, lead: &Lead, tag: &str) -> Option<Vec<Candidate>> {
        let (id, function) = self.find(&lead.file, lead.line)?;
        let subject = self.trees.subject(id)?;
        let claim = lead.invariant.as_ref().and_then(|text| claim(function, text, lead.of_type));
        let mut found: Vec<Candidate> =
            claim.iter().flat_map(|claim| subject.assertions(&function.name, claim)).collect();
        let equality =
            lead.value.as_ref().zip(lead.expected.as_ref()).map(|(term, value)| Expectation::Equals(term, value));
        let test = claim.as_ref().map(Expectation::Holds).or(equality).zip(lead.arguments.as_ref());
        found.extend(test.and_then(|(expectation, arguments)| {
            self.trees.test(&subject, &function.name, arguments, expectation, tag)
        }));
        Some(found)
    }

    /// One for each of the best guaranteed invariants of the function.
    pub fn for_function(&mut self, function: &Function) -> Vec<usize> {
        let Some(subject) = self.find(&function.file, function.line).and_then(|(id, _)| self.trees.subject(id)) else {
            return Vec::new();
        };
        let guaranteed =
            function.invariants.iter().filter(|invariant| invariant.never_tried.is_none()).take(HANDFUL[0]);
        let claims = guaranteed.filter_map(|invariant| claim(function, &invariant.text, false));
        let proposed =
            claims.filter_map(|claim| subject.assertions(&function.name, &claim).into_iter().next()).collect();
        self.add(proposed)
    }
}

/// An invariant as a claim about the function's exit. A type's speaks of `self`, or of the result.
fn claim(function: &Function, text: &str, of_type: bool) -> Option<Claim> {
    let [inputs, outputs] = [&function.inputs, &function.outputs]
        .map(|labels| labels.iter().map(|label| Parameter::from(&**label)).collect::<Vec<_>>());
    if !of_type {
        return Scope { inputs: &inputs, outputs: &outputs, at_exit: true }.parse(text);
    }
    let object = inputs.first().filter(|input| input.name == "self" && input.by_reference).or(outputs.first())?;
    let general = Scope { inputs: &["self".into()], outputs: &[], at_exit: false }.parse(text)?;
    general.map(&|term| {
        term.with_roots(&|root| Some(Term { is_output: true, root: object.clone().into(), ..root.clone() }))
    })
}
