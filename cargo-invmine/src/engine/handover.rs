//! Hands the baseline of `check` to the run that follows it, if that has the very same build.

use crate::model::{Reach, Secret, TestName, was_read};
use crate::run::{Profile, Suite};
use crate::source::Project;
use crate::store::environment_hash;
use crate::system::write_atomically;
use anyhow::Result;
use invmine_runtime::switch::slot::{ANY_FILE, PROOF};
use serde::{Deserialize, Serialize};
use std::{collections::HashMap, path::PathBuf, time::Duration};

const FILE: &str = "baseline.json";
/// A test may read the clock.
const LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handover {
    Gives,
    Takes,
    Neither,
}

/// A test that always passed, and opened no file or socket.
#[derive(Serialize, Deserialize)]
pub struct Known {
    name: TestName,
    /// Of those that it read.
    variables: String,
    reach: Reach,
    steps: u64,
    elapsed: Duration,
    peak_memory: u64,
    stack_bytes: u64,
    pub traces: Vec<Vec<PathBuf>>,
    varies: bool,
    steps_vary: bool,
    is_postponed: bool,
    secret: Option<Secret>,
}

/// One that is postponed has not been sealed, so this rests on what its one run was seen to do.
fn keeps_to_itself(test: &Profile) -> bool {
    let [is_observed, opens] = [PROOF, ANY_FILE].map(|name| was_read(&test.reach.variables, name.as_bytes()));
    !test.may_read_files() || (test.is_postponed && test.is_contained && test.processes == 1 && is_observed && !opens)
}

pub fn save(project: &Project, build: &str, tests: &Suite) -> Result<()> {
    let known = |test: &Profile| {
        let &Profile { steps, elapsed, peak_memory, stack_bytes, varies, steps_vary, is_postponed, .. } = test;
        let (name, variables, reach) =
            (test.name().clone(), environment_hash(&test.reach.variables), test.reach.clone());
        let traces = test.traces.iter().map(|run| run.files.clone()).collect();
        Known {
            name,
            variables,
            reach,
            steps,
            elapsed,
            peak_memory,
            stack_bytes,
            traces,
            varies,
            steps_vary,
            is_postponed,
            secret: test.secret.clone(),
        }
    };
    let known = Vec::from_iter(
        tests.all.iter().filter(|it| it.always_passes() && it.need.is_none() && keeps_to_itself(it)).map(known),
    );
    write_atomically(&project.output_folder.join(FILE), &serde_json::to_vec(&(build, known))?)
}

/// Any baseline replaces the traces, so the file goes whether or not it is wanted.
pub fn take(project: &Project, build: &str, handover: Handover) -> HashMap<TestName, Known> {
    let path = project.output_folder.join(FILE);
    let is_recent =
        path.metadata().and_then(|it| it.modified()).is_ok_and(|it| it.elapsed().is_ok_and(|age| age < LIFETIME));
    let bytes = std::fs::read(&path).ok().filter(|_| std::fs::remove_file(&path).is_ok());
    let bytes = bytes.filter(|_| is_recent && handover == Handover::Takes).unwrap_or_default();
    let (theirs, known): (String, Vec<Known>) = serde_json::from_slice(&bytes).unwrap_or_default();
    let holds = |it: &Known| theirs == build && it.variables == environment_hash(&it.reach.variables);
    known.into_iter().filter(holds).map(|it| (it.name.clone(), it)).collect()
}

impl Known {
    /// Its kills get controls of their own. Only for a heavy test does its earlier pass count beside them.
    pub fn fill(self, profile: &mut Profile) {
        (profile.reach, profile.steps, profile.elapsed) = (self.reach, self.steps, self.elapsed);
        (profile.peak_memory, profile.stack_bytes) = (self.peak_memory, self.stack_bytes);
        [profile.shares, profile.is_contained, profile.is_postponed] = [self.is_postponed; 3];
        (profile.varies, profile.steps_vary) = (self.varies, self.steps_vary);
        profile.secret = self.secret;
        if self.is_postponed {
            profile.count_pass();
        }
        profile.traces = self.traces.into_iter().map(Into::into).collect();
    }
}
