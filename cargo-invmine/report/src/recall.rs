//! Turns the records of a stored report back into what `suggest` and `verify` work from.

use super::document::{FunctionRecord, Report};
use super::invariants::SHOWN_GUARANTEED;
use super::mutant::{CandidateRecord, MutantRecord};
use anyhow::{Context, Result, ensure};
use invmine_analysis::invariant::{Claim, Scope, Term};
use invmine_model::{CandidateAssertion, Expectation, FunctionId, Missed, PlainEdit, Program};
use invmine_runtime::trace::Parameter;

pub fn edit(program: &Program, mutant: &MutantRecord) -> Result<PlainEdit> {
    let file = program.files.position(|file| file.source.name == mutant.file);
    let file = file.with_context(|| format!("{} is not part of the project", mutant.file))?;
    let (source, start) = (program.source(file), program.source(file).offset(mutant.line.max(1), mutant.column.max(1)));
    ensure!(source.text[start..].starts_with(&mutant.from), "mutant {} does not fit {}", mutant.id.0, mutant.file);
    Ok(PlainEdit { file, range: start..start + mutant.from.len(), to: mutant.to.clone() })
}

pub fn missed(program: &Program, report: &Report, mutant: &MutantRecord) -> Result<Missed> {
    let lead = |CandidateRecord { file, line, invariant, of_type, inputs, equals, .. }: &CandidateRecord| {
        let called = report.functions.iter().flatten().find(|it| it.file == *file && it.line == *line)?;
        let holds = invariant.as_ref().and_then(|text| claim(called, text, *of_type)).map(Expectation::Holds);
        let expectation = holds.or(equals.clone().map(Expectation::Equals))?;
        Some(CandidateAssertion {
            function: program.function_at(file, *line, &called.name)?,
            arguments: inputs.clone(),
            expectation,
        })
    };
    let (leads, test_function) =
        (mutant.evidence.leads.iter().filter_map(lead).collect(), mutant.evidence.test_function.clone());
    Ok(Missed { key: mutant.id.clone(), edit: edit(program, mutant)?, test_function, leads })
}

/// A function's best guaranteed invariants.
pub fn claims(program: &Program, function: &FunctionRecord) -> Vec<(FunctionId, Claim)> {
    let id = program.function_at(&function.file, function.line, &function.name);
    let guaranteed = function.invariants.iter().filter(|it| it.never_tried.is_none()).take(SHOWN_GUARANTEED);
    guaranteed.filter_map(|invariant| id.zip(claim(function, &invariant.text, false))).collect()
}

/// An invariant as a claim about the function's exit. A type's speaks of `self`, or of the result.
fn claim(function: &FunctionRecord, text: &str, of_type: bool) -> Option<Claim> {
    let parameters = |labels: &[String]| Vec::from_iter(labels.iter().map(|label| Parameter::from(&**label)));
    let (inputs, outputs) = (parameters(&function.inputs), parameters(&function.outputs));
    if !of_type {
        return Scope { inputs: &inputs, outputs: &outputs, at_exit: true }.parse(text);
    }
    let object = inputs.first().filter(|input| input.name == "self" && input.by_reference).or(outputs.first())?;
    let as_object = |root: &Term| Some(Term { is_output: true, root: object.clone().into(), ..root.clone() });
    Scope { inputs: &["self".into()], outputs: &[], at_exit: false }
        .parse(text)?
        .map(&|term| term.with_roots(&as_object))
}
