//! The flags of each command.

use super::cargo_options::CargoOptions;
use super::groups::{BorrowedOptions, ChoiceOptions, ClusterOptions, ExploreOptions, GateOptions};
use super::groups::{LimitOptions, MutantOptions, PageOptions, SandboxOptions, TestOptions, TraceOptions};
use clap::{Args, ValueEnum};
use std::{num::NonZeroUsize, path::PathBuf};

#[derive(Args)]
pub struct RunOptions {
    /// Print every finding, not only the most useful
    #[arg(long)]
    pub all: bool,
    /// Also record every failure of every mutant, as a model for `locate`
    #[arg(long)]
    pub train: bool,
    /// Reuse no verdict of an earlier run
    #[arg(long)]
    pub fresh: bool,
    /// Generate calls, to show what each missed mutant does and to find panics
    #[arg(long)]
    pub explore: bool,
    /// The folder for the build, the cache and the reports [default: target/invmine]
    #[arg(long, value_name = "DIR")]
    pub work_dir: Option<PathBuf>,
    #[command(flatten)]
    pub limit: LimitOptions,
    #[command(flatten)]
    pub page: PageOptions,
    #[command(flatten)]
    pub gates: GateOptions,
    #[command(flatten)]
    pub mutants: MutantOptions,
    #[command(flatten)]
    pub choice: ChoiceOptions,
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
    #[command(flatten)]
    pub cluster: ClusterOptions,
    #[command(flatten)]
    pub exploring: ExploreOptions,
    #[command(flatten)]
    pub borrowed: BorrowedOptions,
}

#[derive(Args)]
pub struct ReviewOptions {
    /// The change starts where the working tree left this git revision [default: the default branch]
    #[arg(value_name = "REF")]
    pub revision: Option<String>,
    /// Print every finding, not only the first seven
    #[arg(long)]
    pub all: bool,
    /// Pass although some functions were not compared, or some mutants not judged
    #[arg(long)]
    pub allow_unjudged: bool,
    /// Search with generated calls for this long, and not for a number of steps
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=1_000_000))]
    pub budget: Option<u64>,
    #[command(flatten)]
    pub limit: LimitOptions,
    #[command(flatten)]
    pub page: PageOptions,
    #[command(flatten)]
    pub mutants: MutantOptions,
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
}

#[derive(Args)]
pub struct BugsOptions {
    /// Print every report, not only the likeliest five
    #[arg(long)]
    pub all: bool,
    /// Search for this long, and not for a number of steps
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=1_000_000))]
    pub budget: Option<u64>,
    #[command(flatten)]
    pub page: PageOptions,
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
}

#[derive(Args)]
pub struct MergeOptions {
    /// The report of each shard
    #[arg(value_name = "REPORT", required = true)]
    pub reports: Vec<PathBuf>,
    /// Print every finding, not only the most useful
    #[arg(long)]
    pub all: bool,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    #[command(flatten)]
    pub page: PageOptions,
    #[command(flatten)]
    pub gates: GateOptions,
}

#[derive(Args, Default)]
pub struct SuggestOptions {
    /// The mutants to catch; with none, all that the tests miss
    #[arg(value_name = "ID")]
    pub ids: Vec<String>,
    /// Add assertions to the library too: this function's invariants, or with no name those that catch mutants
    #[arg(long, value_name = "FUNCTION", num_args = 0..=1)]
    pub invariants: Option<Vec<String>>,
    /// Write the patch into the checkout
    #[arg(long)]
    pub apply: bool,
    /// Seed for generated calls [default: that of the last run]
    #[arg(long)]
    pub seed: Option<u64>,
    /// How many calls or tests to run at once [default: the number of CPUs]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    #[command(flatten)]
    pub sandbox: SandboxOptions,
    #[command(flatten)]
    pub explore: ExploreOptions,
}

#[derive(Args)]
pub struct AcceptOptions {
    /// The survivors to accept, or the bugs to dismiss; with none, all survivors
    #[arg(value_name = "ID")]
    pub ids: Vec<String>,
    /// Why the new survivors, or what is named, are acceptable
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    /// Reuse no verdict of an earlier run
    #[arg(long)]
    pub fresh: bool,
    #[command(flatten)]
    pub mutants: MutantOptions,
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
    #[command(flatten)]
    pub exploring: ExploreOptions,
}

#[derive(Args)]
pub struct CheckOptions {
    /// Compare the tests' calls and generated ones with this git revision; it needs no lock
    #[arg(long, value_name = "REF")]
    pub against: Option<String>,
    /// With `--against`: search for this long, and not for a number of steps
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=1_000_000))]
    pub budget: Option<u64>,
    /// With `--against`: pass although some changed functions were not compared
    #[arg(long)]
    pub allow_unjudged: bool,
    /// Print every broken invariant or unreached block, not only the first few
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub page: PageOptions,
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
    /// Leave each test out of the mining in turn, and count those that then break an invariant; also explore ten times as long
    #[arg(long)]
    pub validate: bool,
    #[command(flatten)]
    pub traced: TraceOptions,
    #[command(flatten)]
    pub exploring: ExploreOptions,
}

#[derive(Args)]
pub struct ProtocolsOptions {
    /// Trace files, folders of them, or stored `.json` models; with none, the tests are traced
    pub paths: Vec<PathBuf>,
    /// Only this type
    #[arg(long = "type", value_name = "NAME")]
    pub types: Vec<String>,
    /// Add the counts to this file, and print what it then holds
    #[arg(long, value_name = "FILE")]
    pub store: Option<PathBuf>,
    /// How much is pruned of start methods, end methods and transitions, each from 0 to 1
    #[arg(long, value_name = "START,END,TRANSITION", value_delimiter = ',', default_value = "0.2,0.9,0.5")]
    pub factors: Vec<f64>,
    /// Print every possible misuse, not only the rarest
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub traced: TraceOptions,
}

#[derive(Args)]
pub struct TemporalOptions {
    /// A Texada log, or invmine's traces; with none, the tests are traced
    pub log: Option<PathBuf>,
    /// The template to mine, such as 'G(x -> XF y)' [default: a built-in set]
    #[arg(long, value_name = "F")]
    pub formula: Option<String>,
    /// A word of the formula that is a proposition, and no variable
    #[arg(short = 'e', long, value_name = "NAME")]
    pub constant: Vec<String>,
    /// The log has several propositions to an event, and `..` after each event
    #[arg(long)]
    pub multi_prop: bool,
    /// Keep the rules that nothing supports, and those that others imply
    #[arg(long)]
    pub vacuous: bool,
    /// The least support of a rule [default: 1; with `--vacuous`, 0]
    #[arg(long, value_name = "N")]
    pub support: Option<u64>,
    /// The least support, as a share of the support potential
    #[arg(long, value_name = "SHARE", default_value_t = 1.0)]
    pub confidence: f32,
    /// Only this type
    #[arg(long = "type", value_name = "NAME")]
    pub types: Vec<String>,
    /// Print every built-in rule, not only the best few
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub traced: TraceOptions,
}

#[derive(Args)]
pub struct ExportOptions {
    /// Trace files, or folders of them; with none, the project's tests are traced
    pub paths: Vec<PathBuf>,
    /// The file to write, packed if its name ends in `.gz` [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub traced: TraceOptions,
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
    pub exploring: ExploreOptions,
    #[command(flatten)]
    pub page: PageOptions,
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
    pub choice: ChoiceOptions,
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
}

#[derive(Args)]
pub struct ShowOptions {
    /// A mutant's id or the start of one, or a function's name
    #[arg(value_name = "ID|FUNCTION", required_unless_present_any = ["all", "open"])]
    pub subject: Option<String>,
    /// Print every finding of the last run
    #[arg(long, conflicts_with = "subject")]
    pub all: bool,
    #[command(flatten)]
    pub page: PageOptions,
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
    /// Run no test, and answer from this output of `cargo test` or nextest; `-` is stdin
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    /// How long to run mutants near the suspects
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u64).range(..=1_000_000))]
    pub budget: u64,
    /// The evidence to use
    #[arg(long, value_enum, default_value_t)]
    pub method: Method,
    /// The trained model [default: target/invmine/model.json, if it exists]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    pub page: PageOptions,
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
    #[command(flatten)]
    pub sandbox: SandboxOptions,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Method {
    /// All that there is, combined
    #[default]
    All,
    /// The functions on the stack
    Backtrace,
    /// Naive Bayes, from the trained model
    Bayes,
    /// Which tests run each block
    Ochiai,
}
