//! What a report takes over from the one before it: the ids of findings, and the verdicts that a narrowed run left out.

use super::document::{Report, Settings};
use super::findings;
use super::mutant::{MutantRecord, SHORTEST_ID, find_by_id, in_order};
use anyhow::Result;
use invmine_model::{Keys, MutantKey, Program, text_hash};
use invmine_source::Project;
use std::collections::{BTreeSet, HashMap};

impl Settings {
    /// Whether two runs chose the same tests and kinds of mutants.
    fn is_like(&self, other: &Self) -> bool {
        let choices = |it: &Self| (it.cargo_arguments.clone(), it.tests.clone(), it.error_values.clone(), it.doctests);
        choices(self) == choices(other)
    }

    /// The first of the tests' files that is not as the run had it.
    pub fn changed_test_file(&self, project: &Project) -> Option<&String> {
        let is_changed = |(name, hash): &(&String, &String)| {
            std::fs::read(project.root.join(name)).map(text_hash).ok().as_ref() != Some(hash)
        };
        self.test_sources.iter().find(is_changed).map(|(name, _)| name)
    }

    /// Whether a target of tests has been written since the report was.
    fn lacks_a_test_file(&self, project: &Project) -> bool {
        let written = |path: &std::path::Path| path.metadata().and_then(|file| file.modified()).ok();
        let reported = written(&project.output_folder.join(invmine_store::REPORT_FILE));
        let mut targets = project.members.iter().flat_map(|member| &member.targets).filter(|target| target.is_test());
        targets.any(|target| {
            let path = target.src_path.as_std_path();
            !self.test_sources.contains_key(&project.relative(path)) && written(path) > reported
        })
    }
}

impl MutantRecord {
    /// At the place that it has now.
    fn moved(mut self, now: &Self) -> Self {
        let shift = |line: &mut usize| *line = (*line + now.line).saturating_sub(self.line).max(1);
        if let Some(region) = &mut self.region {
            [&mut region.line, &mut region.end_line].into_iter().chain(&mut region.lines).for_each(shift);
        }
        // What it says of other places cannot be followed.
        if self.line != now.line {
            self.evidence.leads.clear();
            self.cause.iter_mut().for_each(|cause| cause.place = None);
        }
        Self {
            line: now.line,
            column: now.column,
            end_line: now.end_line,
            end_column: now.end_column,
            from: now.from.clone(),
            ..self
        }
    }
}

impl Report {
    /// Its mutants that `program` still has, each marked if the project has changed since.
    pub fn current_mutants(&self, project: &Project, program: &Program) -> Vec<MutantRecord> {
        let has_other_tests = |it: &Settings| it.changed_test_file(project).is_some() || it.lacks_a_test_file(project);
        let has_changed =
            !self.changed_files(program).is_empty() || self.settings.as_ref().is_some_and(has_other_tests);
        let present = HashMap::<_, _>::from_iter(program.mutants.iter().map(|mutant| (&mutant.key, mutant)));
        let current = |record: &MutantRecord| {
            let moved = record.clone().moved(&MutantRecord::new(program, present.get(&record.id)?));
            Some(MutantRecord { is_out_of_date: record.is_out_of_date || has_changed, ..moved })
        };
        self.mutants().iter().filter_map(current).collect()
    }

    /// Gives each missed mutant the id of its finding. One that had an id in the `last` report keeps that.
    pub fn name_findings(&mut self, last: &[MutantRecord]) {
        let mut ids = HashMap::<MutantKey, MutantKey>::new();
        ids.extend(last.iter().filter_map(|mutant| Some((mutant.id.clone(), mutant.finding.clone()?))));
        self.mutants.iter_mut().flatten().for_each(|mutant| mutant.finding = ids.get(&mutant.id).cloned());
        for finding in findings::group(self.mutants()) {
            ids.extend(
                finding.mutants().filter(|it| it.finding.is_none()).map(|it| (it.id.clone(), finding.id().clone())),
            );
        }
        self.mutants.iter_mut().flatten().for_each(|mutant| mutant.finding = ids.remove(&mutant.id));
    }

    /// With the mutants of the `last` report that this one lacks. `program` has every mutant.
    pub fn with_rest_of(&self, last: &Self, project: &Project, program: &Program) -> Result<Self> {
        let mut whole: Self = serde_json::from_value(serde_json::to_value(self)?)?;
        if !self.settings.as_ref().zip(last.settings.as_ref()).is_some_and(|(own, theirs)| own.is_like(theirs)) {
            return Ok(whole);
        }
        let judged = Keys::from_iter(self.mutants().iter().map(|mutant| mutant.id.clone()));
        let rest =
            last.current_mutants(project, program).into_iter().filter(|it| !judged.contains(&it.id) && !it.pending);
        let rest = rest.map(|mutant| MutantRecord { is_earlier: true, ..mutant });
        whole.mutants = Some(in_order(self.mutants().iter().cloned().chain(rest)));
        whole.summary = whole.summary.take().map(|summary| summary.with_outcomes(whole.mutants()));
        Ok(whole)
    }
}

/// The mutants of the finding whose id starts so, caught or not; or else the one mutant whose id does.
pub fn named_by<'a>(mutants: &'a [MutantRecord], start: &str) -> Result<Vec<&'a MutantRecord>> {
    let is_named = |id: &MutantKey| start.len() >= SHORTEST_ID && id.0.starts_with(start);
    let of_finding = Vec::from_iter(mutants.iter().filter(|mutant| mutant.finding.as_ref().is_some_and(is_named)));
    if BTreeSet::from_iter(of_finding.iter().map(|mutant| &mutant.finding)).len() == 1 {
        return Ok(of_finding);
    }
    Ok(Vec::from_iter(find_by_id(&Vec::from_iter(mutants), start)?))
}
