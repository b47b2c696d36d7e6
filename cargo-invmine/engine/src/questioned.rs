//! Tells which tests of one tree another tree still has, as they were.

use index_vec::IndexVec;
use invmine_model::{FileId, FunctionId, Program, TestId, data_hash};
use invmine_run::{Profile, Suite};
use invmine_source::{Outline, Project};
use std::collections::BTreeSet;

/// For each test that can kill: a hash of its source, and the functions that it runs.
pub struct TestStates(IndexVec<TestId, Option<(String, BTreeSet<String>)>>);

impl TestStates {
    pub fn of(project: &Project, program: &Program, outline: &Outline, tests: &Suite) -> Self {
        // A helper's body is as much a part of a test as the test's own.
        let is_helper =
            IndexVec::<FileId, _>::from_iter(program.files.iter().map(|it| project.is_test_helper(&it.source.path)));
        let identity = |id: FunctionId| {
            let function = &program.functions[id];
            if is_helper[function.file] { outline.functions[id].clone() } else { function.name.clone() }
        };
        let state = |test: &Profile| {
            let functions = test.reach.blocks.iter().map(|&block| identity(program.blocks[block].function));
            (data_hash(&(&test.name().target, outline.of_test(test.name()))), functions.collect())
        };
        Self(tests.all.iter().map(|test| test.always_passes().then(|| state(test))).collect())
    }

    /// Whether one of these has the source of an earlier test, and runs all that it ran.
    pub fn keeps(&self, earlier: &Self, test: TestId) -> bool {
        let Some((hash, functions)) = &earlier.0[test] else { return true };
        self.0.iter().flatten().any(|(now, running)| now == hash && running.is_superset(functions))
    }
}
