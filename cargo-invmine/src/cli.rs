//! The command line.

use clap::{Args, Parser, Subcommand, ValueEnum};
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Finds the bugs that your tests would miss, and says what to add.
///
/// With no command, `run` is meant.
#[derive(Parser)]
#[command(name = "cargo-invmine", bin_name = "cargo invmine", version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: RunOptions,
    /// Say which probes stepped down and why, and how long each build took
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// How to print the result on stdout
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// Daikon's text, for `mine`; its trace files, for `export`
    Daikon,
}

#[derive(Subcommand)]
pub enum Command {
    /// Trace the tests, mine invariants, run mutants and report
    Run(RunOptions),
    /// Print invariants, from the project's tests or from trace files
    Mine(MineOptions),
    /// List the mutants without running them
    List(ListOptions),
    /// Show one mutant or function in full, from the last run
    Show(ShowOptions),
    /// Rank the places that may make the project's tests fail
    Locate(LocateOptions),
    /// Check verdicts of the last run against a plain edit and `cargo test`
    Verify(VerifyOptions),
    /// Compare ways of clustering on this project, as in Pol's figures 14 and 15
    Study(StudyOptions),
    /// Write traces as a `.dtrace` file for Daikon
    Export(ExportOptions),
}

impl Command {
    /// The formats that it prints, beside text.
    pub fn formats(&self) -> &'static [Format] {
        match self {
            Self::Mine(_) => &[Format::Json, Format::Daikon],
            Self::Export(_) => &[Format::Daikon],
            _ => &[Format::Json],
        }
    }
}

#[derive(Args)]
pub struct RunOptions {
    /// Print every finding, not only the most useful
    #[arg(long)]
    pub all: bool,
    /// Exit with 2 if fewer mutants than this fail a test
    #[arg(long, value_name = "PCT", value_parser = percentage)]
    pub min_kill_rate: Option<f64>,
    /// Exit with 2 if fewer mutants than this fail a test or break an invariant
    #[arg(long, value_name = "PCT", value_parser = percentage)]
    pub min_detection_rate: Option<f64>,
    #[command(flatten)]
    pub mutants: MutantOptions,
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
}

#[derive(Args)]
pub struct MineOptions {
    /// Trace files (invmine's, `.dtrace` or `.decls`) or folders; with none, the tests are traced
    pub paths: Vec<PathBuf>,
    /// Print every invariant, not only a handful for each function
    #[arg(long)]
    pub all: bool,
    /// Leave each test out of the mining in turn, and count those that then break an invariant
    #[arg(long)]
    pub validate: bool,
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
}

#[derive(Args)]
pub struct ExportOptions {
    /// Trace files, or folders of them; with none, the project's tests are traced
    pub paths: Vec<PathBuf>,
    /// The file to write, packed if its name ends in `.gz` [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
}

#[derive(Args)]
pub struct StudyOptions {
    /// The numbers of clusters to set against 1
    #[arg(short = 'k', long, value_name = "K", value_delimiter = ',', default_value = "3,5,7,9,11,13,15,17,19")]
    pub clusters: Vec<u8>,
    /// Runs of the correct program: one to learn from, and the rest to count false positives
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u8).range(2..))]
    pub runs: u8,
    /// At most this many mutants, drawn at random
    #[arg(long, value_name = "N", default_value = "100")]
    pub sample: NonZeroUsize,
    /// Further runs with no change, to count false statistical kills
    #[arg(long, value_name = "N", default_value_t = 20)]
    pub controls: usize,
    #[command(flatten)]
    pub mutants: MutantOptions,
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
}

#[derive(Args)]
pub struct ListOptions {
    #[command(flatten)]
    pub mutants: MutantOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
}

#[derive(Args)]
pub struct ShowOptions {
    /// A mutant's id or the start of one, or a function's name
    #[arg(value_name = "ID|FUNCTION", required_unless_present = "all")]
    pub subject: Option<String>,
    /// Print every finding of the last run
    #[arg(long, conflicts_with = "subject")]
    pub all: bool,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
}

#[derive(Args)]
pub struct LocateOptions {
    /// How many suspects to print
    #[arg(long, value_name = "K", default_value_t = 5)]
    pub top: usize,
    /// Use no knowledge of what was edited
    #[arg(long)]
    pub ignore_changes: bool,
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
}

#[derive(Args)]
pub struct VerifyOptions {
    /// The mutants to check; with none, a random sample is drawn
    #[arg(value_name = "ID")]
    pub ids: Vec<String>,
    /// The size of the sample
    #[arg(long, value_name = "N", default_value = "30", conflicts_with = "ids")]
    pub sample: NonZeroUsize,
    /// Seed for drawing the sample
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
}

#[derive(Args, Default)]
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
}

#[derive(Args)]
#[command(next_help_heading = "Running tests")]
pub struct TestOptions {
    /// How many tests to run at once [default: the number of CPUs]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Leave doctests out
    #[arg(long)]
    pub no_doctests: bool,
    /// Seed for clustering
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// How long one test may take with no mutant
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    pub timeout: u64,
}

impl TestOptions {
    pub fn jobs(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "As in cargo")]
pub struct CargoOptions {
    /// The packages to mutate and test
    #[arg(short, long, value_name = "SPEC")]
    pub package: Vec<String>,
    /// Every package in the workspace
    #[arg(long)]
    pub workspace: bool,
    /// Features to turn on, separated by commas or spaces
    #[arg(long, value_name = "FEATURES")]
    pub features: Vec<String>,
    /// Turn every feature on
    #[arg(long)]
    pub all_features: bool,
    /// Leave the `default` feature off
    #[arg(long)]
    pub no_default_features: bool,
    /// The profile to build with
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Build with the `release` profile
    #[arg(long, conflicts_with = "profile")]
    pub release: bool,
    /// Require Cargo.lock to be up to date
    #[arg(long)]
    pub locked: bool,
    /// Do not use the network
    #[arg(long)]
    pub offline: bool,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
}

impl CargoOptions {
    /// These options as flags for cargo, all but the manifest's path.
    pub fn arguments(&self) -> Vec<String> {
        let switches = [
            ("--workspace", self.workspace),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--release", self.release),
            ("--locked", self.locked),
            ("--offline", self.offline),
        ];
        let values =
            [("--package", &self.package[..]), ("--features", &self.features), ("--profile", self.profile.as_slice())];
        let valued =
            values.into_iter().flat_map(|(flag, values)| values.iter().map(move |value| format!("{flag}={value}")));
        switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned()).chain(valued).collect()
    }

    /// Every package, for a command that looks up what an earlier run chose.
    pub fn whole_workspace(manifest_path: Option<PathBuf>) -> Self {
        Self { workspace: true, manifest_path, ..Self::default() }
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|value| (0.0..=100.0).contains(value))
        .ok_or("expected a number from 0 to 100")
}
