//! `cargo invmine`: the commands, and the flags that all of them have.

mod arguments;
mod cargo_options;
mod commands;
mod console;
mod examples;
mod extra_arguments;
mod groups;
mod last_run;
mod mutants_toml;
mod options;
mod pipeline;
mod settings;
mod traces;

use self::console::Console;
use self::options::{
    AcceptOptions, BugsOptions, CheckOptions, ExportOptions, ListOptions, LocateOptions, MergeOptions, MineOptions,
    ProtocolsOptions, ReviewOptions, RunOptions, ShowOptions, StudyOptions, SuggestOptions, TemporalOptions,
    VerifyOptions,
};
use self::settings::Settled;
use anyhow::{Result, bail, ensure};
use clap::{Arg, ArgMatches, ColorChoice, CommandFactory};
use clap::{Parser, Subcommand, ValueEnum, builder::FalseyValueParser, parser::ValueSource};
use invmine_model::Status;
use invmine_report::{notices::Notice, progress::Progress};
use std::process::ExitCode;

fn main() -> ExitCode {
    let command = || invmine_system::side_by_side(run_command, || ())?.0.map(ExitCode::from);
    let result = invmine_compile::shim::dispatch().or_else(invmine_system::sandbox_helper).unwrap_or_else(command);
    result.unwrap_or_else(|error| {
        invmine_report::progress::error(&format!("{error:#}"));
        if error.is::<invmine_source::Broken>() { Status::Broken } else { Status::Error }.into()
    })
}

fn run_command() -> Result<Status> {
    let arguments = arguments::rewritten(std::env::args_os().collect(), &Cli::command());
    let matches = match command().try_get_matches_from(&arguments) {
        Ok(matches) => matches,
        Err(error) => {
            let _ = error.print();
            // clap would exit with 2, which here means a failed gate.
            return Ok(if error.use_stderr() { Status::Error } else { Status::Done });
        }
    };
    check_order(&matches)?;
    let Settled { cli, idle_keys } = settings::apply(arguments, &matches)?;
    match cli.color {
        ColorChoice::Auto => {}
        ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
    let (command, format) =
        (cli.command.unwrap_or(Command::Run { ids: Vec::new(), options: Box::new(cli.run) }), cli.format);
    let has_places = command.formats().contains(&Format::Sarif) || matches!(command, Command::Suggest(_));
    ensure!(has_places || cli.message_format.is_none(), "this command has no `--message-format`; try `--format json`");
    let name = |format: &Format| format!("{format:?}").to_lowercase();
    let known = Vec::from_iter([Format::Text].iter().chain(command.formats()).map(name));
    let (asked, choices) = (name(&format), known.join(", "));
    ensure!(known.contains(&asked), "this command has no `--format {asked}`; choose from {choices}");
    let console = Console {
        manifest_path: settings::manifest_path(&matches).cloned(),
        format,
        prints_messages: cli.message_format == Some(MessageFormat::Json),
        progress: Progress::new(cli.quiet, cli.verbose, cli.timings),
    };
    if let Some(idle_keys) = &idle_keys {
        console.progress.notice(Notice::ReadsMutantsToml { file: invmine_source::MUTANTS_SETTINGS_FILE, idle_keys });
    }
    let status = commands::dispatch(command, &console);
    console.progress.print_timings();
    status
}

/// What went wrong, without clap's usage.
fn first_line(error: &clap::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").into()
}

fn command() -> clap::Command {
    examples::add(Cli::command())
}

/// Finds the bugs that your tests would miss, and says what to add.
///
/// With no command, `run` is meant.
#[derive(Parser)]
#[command(name = "cargo-invmine", bin_name = "cargo invmine", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: RunOptions,
    /// How to print the result on stdout
    #[arg(long, global = true, help_heading = "Output", value_enum, default_value_t)]
    pub format: Format,
    /// Print findings as cargo prints the compiler's messages, for an editor; each has a test, unless `--no-explore`
    #[arg(long, global = true, help_heading = "Output", value_name = "FORMAT", conflicts_with = "format")]
    message_format: Option<MessageFormat>,
    /// Say which functions are traced only in part and why, and how long each build took
    #[arg(short, long, global = true, help_heading = "Output")]
    verbose: bool,
    /// Print no progress and no warning on stderr
    #[arg(short, long, global = true, help_heading = "Output", env = "CARGO_TERM_QUIET", value_parser = FalseyValueParser::new())]
    quiet: bool,
    /// Whether to use colour
    #[arg(long, global = true, help_heading = "Output", value_name = "WHEN")]
    #[arg(env = "CARGO_TERM_COLOR", default_value_t)]
    pub color: ColorChoice,
    /// Print the time that each phase took
    #[arg(long, global = true, help_heading = "Output")]
    pub timings: bool,
}

/// Flags of `run` that come before another command would be lost.
fn check_order(matches: &ArgMatches) -> Result<()> {
    let Some(name) = matches.subcommand_name() else { return Ok(()) };
    let root = Cli::command();
    let is_given = |flag: &&Arg| matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
    match root.get_arguments().filter(|flag| !flag.is_global_set()).find(is_given).and_then(Arg::get_long) {
        Some(flag) => bail!("put `--{flag}` after the command `{name}`"),
        None => Ok(()),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// A short summary for a pull request, from `review` and `run`
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// The report schema of Stryker's mutation-testing-elements
    Stryker,
    /// Daikon's text, for `mine`; its trace files, for `export`
    Daikon,
    /// The trained model's failures, for `export`
    Arff,
    /// Object histories as a log, for `export`
    Texada,
    /// A Graphviz graph, for `protocols`
    Dot,
    /// A Mermaid flowchart, for `protocols`
    Mermaid,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum MessageFormat {
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Trace the tests, mine invariants, run mutants and report
    Run {
        /// Judge only these findings or mutants again, and exit with 2 unless all are caught
        #[arg(value_name = "ID", conflicts_with_all = ["file", "re", "since", "in_diff", "shard", "on", "work_dir"])]
        #[arg(conflicts_with_all = ["min_kill_rate", "min_detection_rate", "deny_new_survivors", "train", "explore"])]
        ids: Vec<String>,
        #[command(flatten)]
        options: Box<RunOptions>,
    },
    /// For a pull request: what its change does that no test shows, leaves untested, or breaks
    Review(Box<ReviewOptions>),
    /// Look for bugs in the code as it stands, each with a test that fails
    Bugs(BugsOptions),
    /// Print invariants, from the project's tests or from trace files
    Mine(MineOptions),
    /// List the mutants without running them
    List(ListOptions),
    /// Show one mutant or function in full, from the last run
    Show(ShowOptions),
    /// Write tests that catch the last run's survivors, as a verified patch
    Suggest(SuggestOptions),
    /// Write the baseline `invmine.lock`: invariants, and the survivors that are known
    Accept(AcceptOptions),
    /// Judge the working tree's behaviour against `invmine.lock` or a git revision, with no mutants
    Check(CheckOptions),
    /// Rank the places that may make the project's tests fail
    Locate(LocateOptions),
    /// Print the order in which each type's methods are called, and the objects that depart from it
    Protocols(ProtocolsOptions),
    /// Mine LTL rules over calls and invariants, from the tests or from a Texada log
    Temporal(TemporalOptions),
    /// Check verdicts of the last run against a plain edit and `cargo test`
    Verify(VerifyOptions),
    /// Compare ways of clustering on this project, as in Pol's figures 14 and 15
    Study(StudyOptions),
    /// Join the JSON reports of all shards, and apply the gates
    Merge(MergeOptions),
    /// Write traces for Daikon or Texada, or the trained model as ARFF
    Export(ExportOptions),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// The formats that it prints, beside text.
    pub fn formats(&self) -> &'static [Format] {
        match self {
            Self::Run { .. } => &[Format::Json, Format::Markdown, Format::Sarif, Format::Stryker],
            Self::Review(_) => &[Format::Json, Format::Markdown, Format::Sarif],
            Self::Merge(_) | Self::Show(_) => &[Format::Json, Format::Sarif, Format::Stryker],
            Self::Bugs(_) | Self::Check(_) | Self::Locate(_) => &[Format::Json, Format::Sarif],
            Self::Completions { .. } => &[],
            Self::Mine(_) => &[Format::Json, Format::Daikon],
            Self::Export(_) => &[Format::Daikon, Format::Texada, Format::Arff],
            Self::Protocols(_) => &[Format::Json, Format::Dot, Format::Mermaid],
            _ => &[Format::Json],
        }
    }
}
