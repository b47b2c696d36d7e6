//! Words each event of the steps, and each notice of the commands.

use super::document::{FunctionRecord, MacroRecord, Report};
use super::{mutant::describe, progress::Progress, suspects::SuspectRecord, text::count};
use indicatif::HumanDuration;
use invmine_engine::conformance::Unfit;
use invmine_model::{Doubt, Event, Events, Fact, Origin, Phase, Shard, Task};
use invmine_store::TrainedModel;
use invmine_system::locked;
use std::collections::HashSet;
use std::time::{Duration, Instant};

const FIRST_SUSPECTS: usize = 3;
const MINUTE: Duration = Duration::from_secs(60);
const LONG_RUN: Duration = Duration::from_secs(600);
const SOONER: &str = "for a result sooner, pass `--time-limit 300` or `-f FILE`, or run `review` on a change. \
    Ctrl-C reports what is done";
const NO_SANDBOX: &str = "`--no-sandbox` makes them with all your rights";
const CANNOT_REWIND: &str =
    "the diff changes tests, and the project did not build or pass before it, so every mutant is run";

/// What a command has to tell, beside its result.
pub enum Notice<'a> {
    DropsSecrets(usize),
    Hides(&'a str),
    ReadsMutantsToml { file: &'a str, idle_keys: &'a [String] },
    HasNoGate,
    LockIsUnfit(&'a Unfit),
    ReusesReport,
    Trained { path: &'a str, model: &'a TrainedModel },
    OwnTestsFail(&'a str),
    Finished { elapsed: Duration, page: &'a str },
    Merged { shards: usize, page: &'a str },
    ShardsHadOther(&'a str),
    ModelNotSaved,
    NoModel,
    FirstSuspects(&'a [SuspectRecord]),
    UnfinishedCalls(usize),
    LinkedObjects(usize),
    LogHasEventEnds,
}

impl Progress {
    pub fn notice(&self, notice: Notice) {
        match notice {
            Notice::Hides(values) => self.status("Hiding", values),
            Notice::DropsSecrets(0) => {}
            Notice::DropsSecrets(values) => self.warn(&format!(
                "dropped {} from invmine.lock that may hold a secret; if the lock was committed, look at `git diff`, and change any secret that it shows",
                count(values, "value")
            )),
            Notice::ReadsMutantsToml { file, idle_keys } => {
                self.status("Reading", &format!("{file}, since there is no invmine.toml"));
                let keys = Vec::from_iter(idle_keys.iter().map(|key| format!("`{key}`"))).join(", ");
                if !keys.is_empty() {
                    self.warn(&format!("{keys} in {file} {} no effect here", if idle_keys.len() > 1 { "have" } else { "has" }));
                }
            }
            Notice::LockIsUnfit(unfit) => self.warn(&format!("no invariant is checked: {unfit}")),
            Notice::HasNoGate => {
                self.warn("unlike in cargo-mutants, missed mutants alone fail nothing; add `--min-kill-rate 100` for that")
            }
            Notice::ReusesReport => {
                self.status("Reusing", "the last run, since nothing changed; `--fresh` runs it again")
            }
            Notice::Trained { path, model } => {
                let failures = model.mutants.iter().map(|example| example.failures.len()).sum();
                self.status("Trained", &format!("{path} on {}", count(failures, "failure")))
            }
            Notice::OwnTestsFail(how) => {
                let advice = "mend them, or leave them out with `-- --skip NAME`";
                super::progress::error(&format!("the project's own tests fail, so no mutant was run; {advice}\n\n{how}\n"))
            }
            Notice::Finished { elapsed, page } => {
                self.status("Finished", &format!("in {:.1} s; the whole report is in {page}\n", elapsed.as_secs_f64()))
            }
            Notice::Merged { shards, page } => {
                self.status("Merged", &format!("{}; the whole report is in {page}\n", count(shards, "shard")))
            }
            Notice::ShardsHadOther(file) => self.warn(&format!("the shards had another {file}, so no source is shown")),
            Notice::ModelNotSaved => self.warn("the trained model is not saved; merge in the project to keep it"),
            Notice::NoModel => {
                self.warn("there is no trained model, so only backtraces are used; `cargo invmine --train` makes one")
            }
            Notice::FirstSuspects(suspects) => {
                let mut named = HashSet::new();
                for it in suspects.iter().filter(|it| named.insert((&it.file, &it.function))).take(FIRST_SUSPECTS) {
                    self.status("So far", &format!("{}:{}: `{}`", it.file, it.lines[0], it.function));
                }
            }
            Notice::UnfinishedCalls(0) => {}
            Notice::UnfinishedCalls(calls) => {
                self.status("Ignoring", &format!("{} that did not return", count(calls, "call")))
            }
            Notice::LinkedObjects(objects) => self.detail(&format!("linked {}", count(objects, "object"))),
            Notice::LogHasEventEnds => {
                self.warn("the log has lines of `..`, which end an event only with `--multi-prop`")
            }
        }
    }

    /// Says why each probe records less than it might, and which macros were not read.
    pub fn explain_reduced_tracing(&self, report: &Report) {
        for FunctionRecord { file, line, name, stepped_down, .. } in report.functions.iter().flatten() {
            if let Some(text) = stepped_down {
                self.detail(&format!("{file}:{line}: `{name}` {text}"));
            }
        }
        for MacroRecord { name, file, lines } in report.summary.iter().flat_map(|summary| &summary.out_of_reach) {
            self.detail(&format!("{file}:{}: the code in `{name}!` is out of reach", lines[0]));
        }
    }

    fn start(&self, task: Task, total: usize) {
        let (verb, noun, rest) = match task {
            Task::Exploring(name) => {
                self.status("Exploring", &format!("`{name}` with generated calls"));
                return self.start_bar("Exploring", total);
            }
            Task::ProvingTests => ("Verifying", "new test", ", each against a plain edit"),
            Task::TracingDifferences => ("Verifying", "difference", ", and undoing parts of the change"),
            Task::Refuting => ("Checking", "invariant", " against generated calls"),
            Task::Judging => ("Testing", "mutant", ""),
            Task::Rebuilding => ("Rebuilding", "mutant", " that must be built in"),
            Task::Timing => ("Timing", "mutant", " that ran out of steps"),
            Task::Comparing => ("Comparing", "test", " on both revisions"),
            Task::Training => ("Training", "mutant", ", each against every test that runs it"),
            Task::Probing => ("Probing", "mutant", " that the failing tests run"),
            Task::Studying => ("Tracing", "run", ""),
            Task::TestingCandidates => ("Testing", "mutant", " against them"),
            Task::Verifying => ("Verifying", "mutant", ", each as a plain edit"),
        };
        self.status(verb, &(count(total, noun) + rest));
        self.start_bar(verb, total);
    }
}

fn name_of(fact: &Fact) -> &str {
    match fact {
        Fact::Release => "invmine",
        Fact::Compiler => "the compiler or its target",
        Fact::Configuration => "cargo's configuration or flags",
        Fact::Dependencies => "a dependency",
        Fact::Features => "the features or the profile",
        Fact::BuildScripts => "a build script's output",
        Fact::Flags => "the choice of doctests or sandbox",
        Fact::Input(name) => name,
    }
}

fn doubted((doubt, verdicts): (&Doubt, &usize)) -> String {
    let verdicts = count(*verdicts, "verdict");
    match doubt {
        Doubt::Changed(fact) => format!("{verdicts}, since {} changed", name_of(fact)),
        Doubt::Edited => format!("{verdicts} whose code, tests or variables changed"),
        Doubt::Unrepeatable => format!("{verdicts} whose tests open files or vary"),
    }
}

fn expectation(time: Duration, left: Option<Duration>) -> String {
    let whole = if time < MINUTE { "under a minute".into() } else { format!("about {}", HumanDuration(time)) };
    match left {
        Some(left) if left < time => format!("{whole} for all mutants, so the time limit will leave some pending"),
        None if time > LONG_RUN => format!("{whole} for the mutants; {SOONER}"),
        _ => format!("{whole} for the mutants"),
    }
}

fn name(phase: Phase) -> &'static str {
    match phase {
        Phase::OriginalBuild => "plain build",
        Phase::Cache => "cache",
        Phase::InstrumentedBuild => "instrumented build",
        Phase::Tracing => "tracing",
        Phase::Mining => "mining",
        Phase::Training => "training",
        Phase::Mutants => "mutants",
        Phase::Rebuilds => "rebuilds",
        Phase::DriverBuild => "driver build",
        Phase::Search => "search",
        Phase::Shrinking => "shrinking",
        Phase::Comparing => "comparing",
        Phase::Proving => "verifying",
        Phase::Report => "report",
    }
}

impl Events for Progress {
    fn send(&self, event: Event) {
        let (verb, text) = match event {
            Event::Phase(phase) => return locked(&self.phases).push((name(phase), Instant::now())),
            Event::Started(_, 0) | Event::ReusesVerdicts(0) => return,
            Event::DoubtsVerdicts(doubts) if doubts.is_empty() => return,
            Event::DoubtsVerdicts(doubts) => ("Redoing", Vec::from_iter(doubts.iter().map(doubted)).join("; ")),
            Event::Started(task, total) => return self.start(task, total),
            Event::Advanced => return self.advance(),
            Event::Expects { time, .. } if time.is_zero() => return,
            Event::Expects { time, left } => ("Expecting", expectation(time, left)),
            Event::ExpectsAfterwards(time) => return *locked(&self.afterwards) = time,
            Event::Survives(_, mutant) if mutant.harmless.is_some() => return,
            Event::Survives(program, mutant) => return self.preview(&mutant.item, || describe(program, mutant)),
            Event::BuildEnded { elapsed, errors } => {
                return self.detail(&format!("a build took {:.1} s and had {errors} errors", elapsed.as_secs_f64()));
            }
            Event::TracedTests(time) => {
                return self.detail(&format!("traced, the tests take {:.3} s", time.as_secs_f64()));
            }
            Event::CorrectRunBreaks(invariant) => {
                let (text, name) = (invariant.text(), invariant.point.name());
                return self.detail(&format!("a correct run breaks `{text}` of `{name}`, which raises the threshold"));
            }
            Event::DroppedCandidate { code, diagnostic } => {
                return self.detail(&format!("dropped `{code}`: {diagnostic}"));
            }
            Event::LostShard(Shard { index, count }) => {
                return self.warn(&format!("shard {index}/{count} was lost, and is submitted again"));
            }
            Event::Cancelled { jobs, failure: Some(error) } => {
                return self.warn(&format!("{error:#}\nrun `scancel --name={jobs}` yourself"));
            }
            Event::Cancelled { .. } => ("Cancelled", "the jobs that were left".into()),
            Event::WaitsForOtherRun { on_slurm: true } => ("Blocking", "waiting for another run on Slurm".into()),
            Event::WaitsForOtherRun { .. } => ("Blocking", "waiting for another run of invmine in this project".into()),
            Event::LeavesOutMembers([]) => return,
            Event::LeavesOutMembers(names) => {
                let names = names.join("`, `");
                return self
                    .warn(&format!("the change also affects `{names}`, which the choice of packages leaves out"));
            }
            Event::Selects { of } => ("Selecting", format!("the mutants that the diff affects, of {of}")),
            Event::Rewinds => ("Rewinding", "the diff, to see what the tests that it changes killed".into()),
            Event::CannotRewind => return self.warn(CANNOT_REWIND),
            Event::CannotUndo(path) => {
                return self.warn(&format!("what {path} was before the change is not known, so every mutant is run"));
            }
            Event::ChangesEverything(fact) => ("Selecting", format!("every mutant, since {} changed", name_of(fact))),
            Event::CannotConfine => {
                let warning = format!("this system has no sandbox for generated calls, so none is made; {NO_SANDBOX}");
                return self.warned_of_sandbox.call_once(|| self.warn(&warning));
            }
            Event::BuildHoldsSecret(secret) => {
                let reads = super::secrets::reading(secret);
                return self.warn(&format!("the build {reads}, so no call is generated: its result could be a secret"));
            }
            Event::DriverDoesNotBuild { name, failure } => {
                let problem = format!("generated calls to `{name}` do not build, so there are none");
                return self.warn(&format!("{problem}; please report this\n\n{failure}"));
            }
            Event::DriverDoesNotStart(name) => {
                let problem = format!("generated calls to `{name}` cannot start in the sandbox, as behind a runner");
                return self.warn(&format!("{problem}; {NO_SANDBOX}"));
            }
            Event::BuildsOriginal => ("Building", "the project as it stands".into()),
            Event::SkipsOutsideTests(tests) => ("Skipping", count(tests, "test") + " that the sandbox would fail"),
            Event::TestsOriginal => ("Testing", "the project as it stands".into()),
            Event::BuildsInstrumented(program) => {
                let functions = count(program.functions.len(), "function");
                let mutants = count(program.mutants.len(), "mutant");
                ("Building", format!("with tracing in {functions}, and {mutants}"))
            }
            Event::BuildsDriver { name, origin, calls } => match origin {
                Origin::Library => ("Building", format!("calls to {} of `{name}`", count(calls, "public function"))),
                Origin::Program { .. } => ("Building", format!("the program `{name}`, for generated command lines")),
                Origin::Tests(_) => ("Building", format!("calls among the tests in {name}")),
            },
            Event::Explored { sequences, runs, elapsed, is_cut_short } => {
                if is_cut_short {
                    self.warn("the calls are slow, so the clock ended the search, and a second run may find others; `--budget` sets the time");
                }
                let sequences = count(sequences as usize, "sequence");
                let runs = count(runs as usize, "run");
                ("Explored", format!("{sequences} of calls in {runs}, in {:.1} s", elapsed.as_secs_f64()))
            }
            Event::BuildsRevision(revision) => ("Rewinding", format!("to `{revision}`")),
            Event::UndoesEdits(edits) => ("Undoing", count(edits, "edit") + ", to see which the tests need"),
            Event::JudgesEarlier(mutants) => {
                ("Testing", count(mutants, "mutant") + " of the earlier revision, to tell which survivors are new")
            }
            Event::CannotFormat => {
                return self.warn("rustfmt did not run, so the new tests are not formatted; run `cargo fmt`");
            }
            Event::BrokeAssertion(code) => ("Dropping", format!("`{code}`, which a test or a generated call breaks")),
            Event::TracesTests(tests) => ("Tracing", count(tests, "test")),
            Event::Optimises { heavy: Some(test), with_dependencies: false } => {
                ("Optimising", format!("the build, since test `{test}` computes for long"))
            }
            Event::Optimises { with_dependencies, .. } => {
                let what = if with_dependencies { "the build and its dependencies" } else { "the build" };
                ("Optimising", format!("{what}, since the tests will run many times"))
            }
            Event::AdjustsFor(test) => ("Adjusting", format!("the instrumentation, which makes `{test}` fail")),
            Event::RunsInOrderFor(test) => {
                ("Running", format!("whole binaries in cargo's order, since `{test}` needs those before it"))
            }
            Event::MinesInvariants => ("Mining", "invariants".into()),
            Event::ReusesVerdicts(verdicts) => ("Reusing", count(verdicts, "verdict")),
            Event::ChecksCandidates(all) => ("Checking", count(all, "candidate") + " on the code as it stands"),
            Event::ValidatesTests(tests) => ("Validating", format!("without each of {} in turn", count(tests, "test"))),
            Event::StudiesSettings(settings) => ("Studying", count(settings, "setting")),
            Event::Submitted { shards, job } => ("Submitted", format!("{} as job {job}", count(shards, "shard"))),
            Event::WaitsForShards { done, count, running, queued } => {
                ("Waiting", format!("{done} of {count} shards done, {running} running, {queued} queued"))
            }
        };
        self.status(verb, &text);
    }
}
