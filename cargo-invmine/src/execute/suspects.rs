//! Where the fault may be, when the project's own tests fail.

use super::bench::Profile;
use super::diagnose::describe_violation;
use super::learn::{self, Learned};
use super::session::Session;
use crate::report::model::Suspect;
use anyhow::Result;
use invmine_analysis::locate::Evidence;
use std::collections::{BTreeMap, BTreeSet};

impl Session<'_> {
    /// Every block that a failing test runs, best first.
    pub fn suspects(&self, learned: &Learned) -> Result<Vec<Suspect>> {
        let trusted = self
            .bench
            .tests
            .iter()
            .filter(|profile| !profile.is_flaky() && (!profile.is_repeat || profile.failure.is_some()));
        let (failing, passing): (Vec<&Profile>, Vec<&Profile>) = trusted.partition(|profile| profile.failure.is_some());

        // By a function's file and line: the failing tests that broke one of its invariants.
        let mut breaches: BTreeMap<(String, usize), (BTreeSet<usize>, [String; 2])> = BTreeMap::new();
        for (test, profile) in failing.iter().enumerate() {
            let Some(traces) = profile.traces.last() else { continue };
            let violations = learn::all_violations(&learned.model, test, traces)?;
            for (id, violation) in violations.in_order().into_iter().filter(|(id, _)| learned.is_credible(*id)) {
                let (function, first) = (&violation.call.function, || {
                    describe_violation(&learned.model.invariants[id], violation, &profile.test.name)
                });
                breaches
                    .entry((function.file.clone(), function.line as usize))
                    .or_insert_with(|| (BTreeSet::new(), first()))
                    .0
                    .insert(test);
            }
        }

        let mut suspects = Vec::new();
        for &id in failing.iter().flat_map(|profile| &profile.reach.blocks).collect::<BTreeSet<_>>() {
            let block = &self.program.blocks[id];
            let function = &self.program.functions[block.function];
            let source = self.program.source(function.file);
            let reaching = |tests: &[&Profile]| {
                tests
                    .iter()
                    .filter(|profile| profile.reach.blocks.contains(&id))
                    .map(|p| p.test.name.clone())
                    .collect::<Vec<_>>()
            };
            let (failing_tests, breach) = (reaching(&failing), breaches.get(&(source.name.clone(), function.line)));
            let evidence = Evidence {
                failing: failing_tests.len(),
                passing: reaching(&passing).len(),
                breaking: breach.map_or(0, |(tests, _)| tests.len()),
            };
            let first_line = if block.parent.is_some() { source.line(block.range.start) } else { function.line };
            suspects.push(Suspect {
                function: function.name.clone(),
                file: source.name.clone(),
                lines: [first_line, source.line(block.range.end)],
                score: (evidence.score(failing.len()) * 1000.0).round() / 1000.0,
                failing_tests,
                passing_tests: evidence.passing,
                notes: breach.map(|(_, notes)| notes.to_vec()).unwrap_or_default(),
            });
        }
        // Of blocks that score alike, the smaller tells more.
        suspects.sort_by(|a, b| {
            b.score.total_cmp(&a.score).then((a.lines[1] - a.lines[0]).cmp(&(b.lines[1] - b.lines[0])))
        });
        Ok(suspects)
    }
}
