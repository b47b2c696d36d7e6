//! The groups of flags that several commands share.

use crate::{cargo_options::CargoOptions, console::Console};
use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use invmine_engine::{exploring::CallSettings, request::Request};
use invmine_model::{Program, Shard, Status};
use invmine_report::{document::Report, gates, mutant, progress, shards::MAX_SHARDS};
use invmine_source::{Diff, Filter, OperatorChoice, Patterns, Project};
use invmine_store::Lock;
use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

#[derive(Args)]
pub struct PageOptions {
    /// Open report.html in a browser
    #[arg(long)]
    pub open: bool,
}

#[derive(Args)]
pub struct LimitOptions {
    /// End within this time, with what has been judged; the next run goes on from there
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    pub time_limit: Option<u64>,
}

impl LimitOptions {
    pub fn start_clock(&self) {
        /// One such part of the time is kept for the report.
        const PARTS: u32 = 20;
        const KEPT: [Duration; 2] = [Duration::from_millis(300), Duration::from_secs(20)];
        if let Some(limit) = self.time_limit.map(Duration::from_secs) {
            invmine_system::stop_after(limit - (limit / PARTS).clamp(KEPT[0], KEPT[1]));
        }
    }
}

#[derive(Args)]
pub struct TraceOptions {
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Generated calls")]
pub struct ExploreOptions {
    /// Generate no calls
    #[arg(long)]
    pub no_explore: bool,
    /// Search for this long, and not for a number of steps
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=1_000_000))]
    pub budget: Option<u64>,
}

#[derive(Args)]
#[command(next_help_heading = "As in cargo-mutants")]
pub struct BorrowedOptions {
    /// Also write the lists of caught and missed mutants, into DIR/mutants.out
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// No effect: the checkout is never mutated
    #[arg(long)]
    in_place: bool,
    /// No effect: the order changes no verdict
    #[arg(long, alias = "shuffle")]
    no_shuffle: bool,
    /// No effect: the unmutated tests always run, to be traced
    #[arg(long, value_name = "WHEN", value_parser = ["run", "skip"])]
    baseline: Option<String>,
    // Hangs are counted, lints are capped, the whole repository is copied, and verdicts are reused.
    #[arg(long, hide = true)]
    #[arg(aliases = ["timeout-multiplier", "build-timeout", "build-timeout-multiplier", "sharding", "annotations"])]
    #[arg(aliases = ["cap-lints", "copy-vcs", "copy-target", "gitignore", "jobserver", "jobserver-tasks"])]
    minimum_test_timeout: Vec<String>,
    #[arg(long, hide = true, action = clap::ArgAction::Count, aliases = ["caught", "unviable", "no-times", "all-logs"])]
    iterate: u8,
}

impl BorrowedOptions {
    /// Whether the command line was written for cargo-mutants.
    pub fn are_given(&self) -> bool {
        let has_value = self.output.is_some() || self.baseline.is_some() || !self.minimum_test_timeout.is_empty();
        has_value || self.in_place || self.no_shuffle || self.iterate > 0
    }
}

#[derive(Args)]
#[command(next_help_heading = "Gates")]
pub struct GateOptions {
    /// Exit with 2 if fewer mutants than this fail a test
    #[arg(long, value_name = "PCT", value_parser = percentage)]
    pub min_kill_rate: Option<f64>,
    /// Exit with 2 if fewer mutants than this fail a test or break an invariant
    #[arg(long, value_name = "PCT", value_parser = percentage)]
    pub min_detection_rate: Option<f64>,
    /// Exit with 2 if the tests miss a mutant that `invmine.lock` does not know
    #[arg(long)]
    pub deny_new_survivors: bool,
    /// Let a gate pass although some mutants were not judged
    #[arg(long)]
    pub allow_unjudged: bool,
}

impl GateOptions {
    /// `None` if the project has no lock, and no gate needs one.
    pub fn lock(&self, project: &Project) -> Result<Option<Lock>> {
        if self.deny_new_survivors { Lock::require(project).map(Some) } else { Lock::load(project) }
    }

    /// Prints why each gate that fails does so. `is_whole` unless a diff or a shard limits the run.
    pub fn apply(&self, report: &Report, is_whole: bool) -> Result<Status> {
        let (summary, mut status) = (report.summary.as_ref(), Status::Done);
        let failures = [
            summary.zip(self.min_kill_rate).and_then(|(summary, least)| gates::kill_rate(summary, least)),
            summary.zip(self.min_detection_rate).and_then(|(summary, least)| gates::detection_rate(summary, least)),
            gates::new_survivors(report).filter(|_| self.deny_new_survivors),
        ];
        for failure in failures.into_iter().flatten() {
            progress::error(&failure);
            status = Status::GateFailed;
        }
        if let Some(summary) = summary.filter(|_| status == Status::Done) {
            gates::check_estimate(summary.estimate, self.min_kill_rate)?;
            gates::check_estimate(summary.detection_estimate, self.min_detection_rate)?;
            if self.deny_new_survivors {
                gates::check_finished(report)?;
            }
        }
        if self.has_gate() && !self.allow_unjudged {
            gates::check_judged(report)?;
        }
        gates::check_measured(report, is_whole, self.has_gate() && status == Status::Done).map(|()| status)
    }

    pub fn has_gate(&self) -> bool {
        self.min_kill_rate.or(self.min_detection_rate).is_some() || self.deny_new_survivors
    }
}

#[derive(Args)]
#[command(next_help_heading = "Choosing mutants")]
pub struct ChoiceOptions {
    /// Only on the lines that this diff changes, and those that a test it changes killed; `-` is stdin
    #[arg(short = 'D', long, value_name = "FILE")]
    pub in_diff: Option<PathBuf>,
    /// As `--in-diff`, for the working tree against where it left this git revision
    #[arg(long, value_name = "REF", conflicts_with = "in_diff")]
    pub since: Option<String>,
    /// Only the K-th of N like parts, with K from 0; `merge` joins their reports
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub shard: Option<Shard>,
}

#[derive(Args)]
#[command(next_help_heading = "Many machines")]
pub struct ClusterOptions {
    /// Run the mutants as a job array, on nodes that share this folder
    #[arg(long, value_name = "SCHEDULER", conflicts_with_all = ["shard", "time_limit"])]
    pub on: Option<Scheduler>,
    /// The size of the array
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub shards: u16,
    /// A flag for `sbatch`, such as `--sbatch=--partition=short`
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    pub sbatch: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Scheduler {
    Slurm,
}

impl ChoiceOptions {
    pub fn diff(&self, project: &Project) -> Result<Option<Diff>> {
        let given = self.in_diff.as_ref().map(|path| Diff::read(path, project));
        given.or_else(|| self.since.as_ref().map(|revision| Diff::since(revision, project))).transpose()
    }
}

#[derive(Args)]
#[command(next_help_heading = "Choosing mutants")]
pub struct MutantOptions {
    /// Only in files that match
    #[arg(short, long, value_name = "GLOB")]
    pub file: Vec<String>,
    /// Not in files that match
    #[arg(short, long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Only those whose line in `list` matches
    #[arg(short = 'F', long, value_name = "REGEX")]
    pub re: Vec<String>,
    /// Not those whose line in `list` matches
    #[arg(short = 'E', long, value_name = "REGEX")]
    pub exclude_re: Vec<String>,
    /// These operators, each with all its replacements, such as AOR,ROR or `all`
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub operators: Vec<String>,
    /// Not in calls of functions or methods with these names
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub skip_calls: Vec<String>,
    /// Also make each function that gives a `Result` fail with this expression
    #[arg(long, value_name = "EXPR")]
    pub error: Vec<String>,
    // The patterns of `.cargo/mutants.toml`, which follow cargo-mutants' rules.
    #[arg(long, hide = true)]
    examine_globs: Vec<String>,
    #[arg(long, hide = true)]
    exclude_globs: Vec<String>,
    #[arg(long, hide = true)]
    examine_names: Vec<String>,
    #[arg(long, hide = true)]
    exclude_names: Vec<String>,
}

impl MutantOptions {
    /// Whether they leave out some of the code.
    pub fn is_partial(&self) -> bool {
        [&self.file, &self.exclude, &self.re, &self.exclude_re].iter().any(|patterns| !patterns.is_empty())
    }

    pub fn filter(&self) -> Result<Filter> {
        let own = Patterns { files: [&self.file, &self.exclude], lines: [&self.re, &self.exclude_re] };
        let borrowed = Patterns {
            files: [&self.examine_globs, &self.exclude_globs],
            lines: [&self.examine_names, &self.exclude_names],
        };
        Filter::new(
            OperatorChoice::named(&self.operators)?.skipping_calls(&self.skip_calls),
            own,
            borrowed,
            mutant::WORDINGS,
        )
    }

    pub fn project(&self, cargo: &CargoOptions) -> Result<Project> {
        for value in &self.error {
            syn::parse_str::<syn::Expr>(value)
                .with_context(|| format!("the error value `{value}` is no expression"))?;
        }
        Ok(Project { error_values: self.error.clone(), ..cargo.project()? })
    }

    pub fn scan(&self, project: &Project) -> Result<Program> {
        self.filter()?.scan(project)
    }
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Running tests")]
pub struct TestOptions {
    /// How many tests to run at once [default: the number of CPUs]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Leave doctests out
    #[arg(long)]
    pub no_doctests: bool,
    /// Seed for clustering, generated calls and the order of the mutants
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// How long one test may take with no mutant [default: 300; for `locate`, 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    pub timeout: Option<u64>,
    #[command(flatten)]
    pub sandbox: SandboxOptions,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Running tests")]
pub struct SandboxOptions {
    /// Run mutants and generated calls with all your rights
    #[arg(long)]
    pub no_sandbox: bool,
    /// Let tests and mutants change this file, or anything in this folder
    #[arg(long, value_name = "PATH")]
    pub allow_write: Vec<PathBuf>,
    /// Let mutants reach servers that their test did not start
    #[arg(long)]
    pub allow_network: bool,
}

impl TestOptions {
    pub fn request<'a>(&'a self, project: &'a Project, console: &'a Console) -> Request<'a> {
        Request {
            project,
            events: &console.progress,
            jobs: self.jobs,
            doctests: !self.no_doctests,
            seed: self.seed,
            timeout: self.timeout.map(Duration::from_secs),
            no_sandbox: self.sandbox.no_sandbox,
            allow_network: self.sandbox.allow_network,
            allow_write: &self.sandbox.allow_write,
        }
    }
}

impl ExploreOptions {
    pub fn settings(&self) -> CallSettings {
        CallSettings { is_enabled: !self.no_explore, budget: self.budget.map(Duration::from_secs) }
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|value| (0.0..=100.0).contains(value)).ok_or("expected a number from 0 to 100")
}

fn shard(text: &str) -> Result<Shard, String> {
    match text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok())) {
        Some((index, count)) if index < count && count <= MAX_SHARDS => Ok(Shard { index, count }),
        _ => Err(format!("expected K/N such as 0/4, with K from 0 to N - 1, and N at most {MAX_SHARDS}")),
    }
}
